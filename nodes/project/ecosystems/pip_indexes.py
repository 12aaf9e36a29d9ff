"""Which index pip would ask for the packages of a file of requirements."""

import posixpath
import re

from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.origins import index_origin
from nodes.repository.paths import join
from state.project import Origin

_OPTION = re.compile(
    r"^[ \t]*(?:-[if][ =]*|--(?:index-url|extra-index-url|find-links)[ =]+)(\S+)|^[ \t]*(--no-index)", re.M
)
_SETTING = re.compile(
    r"^(?:(?:extra[-_])?index[-_]url|find[-_]links) *[=:]\s*(\S+(?:\n[ \t]+\S+)*)|^(no[-_]index) *[=:] *[1ty]",
    re.M | re.I,
)
_REPLACES_THE_DEFAULT = re.compile(r"^[ \t]*(?:-i|--index-url|--no-index)", re.M)
_SETTINGS_FILES = ("pip.conf", "pip.ini", ".pip/pip.conf", ".config/pip/pip.conf")
_INCLUDE = {
    "r": re.compile(r"^[ \t]*(?:-r[ =]*|--requirement[ =]+)(\S+)", re.M),
    "c": re.compile(r"^[ \t]*(?:-c[ =]*|--constraint[ =]+)(\S+)", re.M),
}
_MOST_FILES = 100


def included_by(files: ProjectFiles, path: str, flag: str) -> list[str]:
    """The repository's files that `path` names with `-r` or `-c`."""
    named = (join(posixpath.dirname(path), name.strip("'\"")) for name in _INCLUDE[flag].findall(files.read(path)))
    return [file for file in dict.fromkeys(named) if file in files.repository and file != path][:_MOST_FILES]


def pip_origin(files: ProjectFiles, path: str) -> tuple[Origin, str | None]:
    """An option holds for all the files that are installed together, whichever of them states it."""
    options = [found for file in _installed_with(files, path) for found in _OPTION.findall(files.read(file))]
    addresses = [address or flag for address, flag in options] + configured_indexes(files, path)
    return next((origin for origin in map(index_origin, addresses) if origin[1]), ("registry", None))


def is_only_an_extra_index(files: ProjectFiles, path: str, index: str | None) -> bool:
    """Then the default index is asked as well, and a well-known library is taken to come from there."""
    texts = [files.read(file) for file in _installed_with(files, path)]
    is_extra = any(re.search(rf"--extra-index-url[ =]+{re.escape(index or '')}", text) for text in texts)
    return bool(index) and is_extra and not any(_REPLACES_THE_DEFAULT.search(text) for text in texts)


def configured_indexes(files: ProjectFiles, path: str) -> list[str]:
    """Those that the repository's own pip.conf names."""
    texts = (files.read(source) for name in _SETTINGS_FILES for source in files.above(path, name))
    return [address for text in texts for found in _SETTING.findall(text) for address in "".join(found).split()]


def _installed_with(files: ProjectFiles, path: str) -> list[str]:
    others = files.repository.named("*requirements*.txt", "*requirements*.in")[:_MOST_FILES]
    others += [file for file in files.repository.named("*.txt", "*.in")[: 10 * _MOST_FILES] if "requirements/" in file]
    together = [path, *(other for other in others if other != path and path in included_by(files, other, "r"))]
    for file in together:
        named = included_by(files, file, "r") + included_by(files, file, "c")
        together += [each for each in named if each not in together and len(together) < _MOST_FILES]
    return together
