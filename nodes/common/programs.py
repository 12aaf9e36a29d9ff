"""Starting one of the user's programs so that nothing of the repository runs.

A repository can reach a program in three ways: through a folder on PATH, through a variable such as the RUBYOPT that
`bundle exec` sets, and through a settings file in or above the working folder. This module closes all three.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

_COMMON_VARIABLES = (
    "PATH",
    "HOME",
    "USER",
    "LANG",
    "LC_*",
    "XDG_*_HOME",
    "*_PROXY",
    "SSL_CERT_*",
    "CURL_CA_BUNDLE",
    "NETRC",
    "SSH_AUTH_SOCK",
    # A version manager's shim needs these to find the real program.
    "ASDF_DIR",
    "ASDF_DATA_DIR",
    "ASDF_*_VERSION",
    "MISE_DATA_DIR",
    "MISE_*_VERSION",
)
_SYSTEM_TEMPORARY_FOLDER = "/tmp"
_NETWORK_URL = re.compile(r"://[^/\s]\S*")
_PATH_IN_A_VALUE = re.compile(r"/[^\s:;,\"']*")


def is_inside(path: str | Path, repository: Path | None) -> bool:
    """Tell whether the path, or a folder that it passes through, is in the repository once links are followed."""
    if repository is None:
        return False
    root, absolute = os.path.realpath(repository), Path(path).absolute()
    return any(Path(os.path.realpath(step)).is_relative_to(root) for step in (absolute, *absolute.parents))


def search_path(repository: Path | None) -> list[str]:
    """List the folders of PATH, without relative ones and those in the repository."""
    return [folder for folder in os.get_exec_path() if os.path.isabs(folder) and not is_inside(folder, repository)]


def find_program(name: str, repository: Path | None) -> str | None:
    """Find the first program of this name on PATH that is not the repository's."""
    programs = (shutil.which(name, path=folder) for folder in search_path(repository))
    return next((program for program in programs if program and not is_inside(program, repository)), None)


def empty_folder(repository: Path | None) -> "tempfile.TemporaryDirectory[str]":
    """Make a temporary folder outside the repository, even if TMPDIR is inside it."""
    parent = tempfile.gettempdir()
    if is_inside(parent, repository):
        parent = _SYSTEM_TEMPORARY_FOLDER
    return tempfile.TemporaryDirectory(prefix="blueprint-", dir=parent, ignore_cleanup_errors=True)


def inherited_environment(repository: Path | None) -> dict[str, str]:
    """Copy this process's environment, without the repository on PATH or any variable that holds a path into it."""
    passed = {name: value for name, value in os.environ.items() if not _leads_into(value, repository)}
    return passed | {"PATH": os.pathsep.join(search_path(repository))}


def environment_for(allowed: Iterable[str], repository: Path | None) -> dict[str, str]:
    """Narrow the inherited environment to the common variables and the allowed ones, such as `CARGO_NET_*`."""
    patterns = (*_COMMON_VARIABLES, *allowed)
    return {
        name: value
        for name, value in inherited_environment(repository).items()
        if any(fnmatchcase(name.upper(), pattern) for pattern in patterns)
    }


def _leads_into(value: str, repository: Path | None) -> bool:
    """Tell whether an environment variable's value has a path into the repository.

    The value may be one path, a list of paths, or a command line. A URL's host is not a folder.
    """
    paths = (value, *_PATH_IN_A_VALUE.findall(_NETWORK_URL.sub("", value)))
    return any(os.path.isabs(path) and is_inside(path, repository) for path in paths)
