"""The settings of the user's pip. Nothing here comes from the repository."""

import configparser
import os
import sys
from pathlib import Path

from configs.parsing import FileProblem, read_text


def pip_settings() -> dict[str, str]:
    """Read the user's pip settings from its config files and PIP_* variables, which win. Raises `FileProblem`."""
    variables = {
        name.removeprefix("PIP_"): value for name, value in os.environ.items() if name.startswith("PIP_") and value
    }
    return _file_settings() | {name.lower().replace("_", "-"): value for name, value in variables.items()}


def _file_settings() -> dict[str, str]:
    """Merge the [global] and [install] sections of pip's config files. Later files win, and [install] wins."""
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in filter(os.path.isfile, _config_files()):
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_file(read_text(path).splitlines())
        except (FileProblem, configparser.Error) as error:
            raise FileProblem(str(path), "cannot be read") from error  # The error's own text may quote a password.
        for name in sections.keys() & set(parser.sections()):
            sections[name] |= {key.replace("_", "-").removeprefix("--"): value for key, value in parser.items(name)}
    return sections["global"] | sections["install"]


def _config_files() -> list[Path]:
    """List the paths where pip looks for config files on this platform, lowest priority first.

    A virtual environment's own file is left out, since it may come from the repository.
    """
    explicit_file = os.environ.get("PIP_CONFIG_FILE", "")
    home = Path.home()
    if explicit_file == os.devnull:
        return []
    if sys.platform == "win32":
        system = [Path(os.environ.get("PROGRAMDATA", "C:/ProgramData"), "pip/pip.ini")]
        user = [home / "pip/pip.ini", Path(os.environ.get("APPDATA", home), "pip/pip.ini")]
    else:
        shared = os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg"
        system = [*(Path(folder, "pip/pip.conf") for folder in shared.split(os.pathsep)), Path("/etc/pip.conf")]
        user = [home / ".pip/pip.conf", Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "pip/pip.conf")]
    if sys.platform == "darwin":
        system.append(Path("/Library/Application Support/pip/pip.conf"))
        user.append(home / "Library/Application Support/pip/pip.conf")
    return [*system, Path(explicit_file)] if os.path.isfile(explicit_file) else [*system, *user]
