"""The indexes that the user's pip or uv is set to. Nothing here comes from the repository."""

import netrc
import os
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from configs.pip_settings import pip_settings
from configs.reading import FileProblem, parse_toml, read_text, string, strings, table, tables
from nodes.research.sources.packages.indexes.index import basic_authorization
from nodes.research.sources.source import SourceUnavailable

DEFAULT_INDEX = ""
FIRST_INDEX = "first-index"  # Only the first index that has the package counts. It is uv's default.
FIRST_MATCH = "unsafe-first-match"  # The first index that has a fitting version counts.
BEST_MATCH = "unsafe-best-match"  # The releases of all indexes are pooled, as pip does.


class PythonIndexes(NamedTuple):
    addresses: list[str]
    """In the order in which they are asked."""

    strategy: str = BEST_MATCH
    """How several indexes are combined, by uv's names for it."""

    has_find_links: bool = False


def python_indexes(*, uses_uv: bool) -> PythonIndexes:
    """Those of the project's own tool, or of the other if only that is set to any."""
    try:
        pip, uv = _of_pip(), _of_uv()
    except FileProblem as problem:  # The file may name a private index, so the default is no safe guess.
        tool = "uv" if problem.name.endswith(".toml") else "pip"
        raise SourceUnavailable(f"{tool}'s settings in {problem.name} cannot be read; mend that file") from problem
    own, other = (uv, pip) if uses_uv else (pip, uv)
    return other if own.addresses == [DEFAULT_INDEX] != other.addresses else own


def netrc_authorization(url: str) -> dict[str, str]:
    """The file is named, since the parser refuses its own default if others may read it, and pip does not."""
    names = [os.environ["NETRC"]] if os.environ.get("NETRC") else ["~/.netrc", "~/_netrc"]
    try:
        file = next(filter(os.path.isfile, map(os.path.expanduser, names)), None)
        entry = netrc.netrc(file).hosts.get(urlsplit(url).hostname or "") if file else None
    except (OSError, ValueError, netrc.NetrcParseError):
        return {}
    return basic_authorization(entry[0], entry[2] or "") if entry else {}


def _of_pip() -> PythonIndexes:
    settings = pip_settings()
    if settings.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        return PythonIndexes([])
    return PythonIndexes(
        [settings.get("index-url", DEFAULT_INDEX).strip(), *settings.get("extra-index-url", "").split()],
        has_find_links=bool(settings.get("find-links")),
    )


def _of_uv() -> PythonIndexes:
    def variable(name: str) -> list[str]:
        named = (re.fullmatch(r"(?:([\w.-]+)=)?(.+)", entry) for entry in os.environ.get(name, "").split())
        return [_with_credentials(entry[1] or "", entry[2]) for entry in named if entry]

    extra = variable("UV_INDEX") + variable("UV_EXTRA_INDEX_URL")
    default = variable("UV_DEFAULT_INDEX") + variable("UV_INDEX_URL")
    strategy = os.environ.get("UV_INDEX_STRATEGY", "")
    has_find_links = bool(os.environ.get("UV_FIND_LINKS"))
    for settings in (each for file in _uv_files() for each in (file, table(file, "pip"))):
        if settings.get("no-index") is True:
            return PythonIndexes([])
        for index in tables(settings.get("index")):
            address = _with_credentials(string(index.get("name")), string(index.get("url")))
            (default if index.get("default") else extra).extend([] if index.get("explicit") else [address])
        extra += strings(settings.get("extra-index-url"))
        default += strings(settings.get("index-url"))
        strategy = strategy or string(settings.get("index-strategy"))
        has_find_links = has_find_links or bool(settings.get("find-links"))
    if strategy not in (FIRST_MATCH, BEST_MATCH):
        strategy = FIRST_INDEX
    return PythonIndexes([*extra, next(iter(default), DEFAULT_INDEX)], strategy, has_find_links)


def _uv_files() -> list[dict[str, Any]]:
    """The strongest first."""
    user = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    folders = [user, *map(Path, (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)), Path("/etc")]
    chosen = os.environ.get("UV_CONFIG_FILE")
    paths = [Path(chosen)] if chosen else [folder / "uv" / "uv.toml" for folder in folders]
    return [parse_toml(read_text(path), str(path)) for path in paths if os.path.isfile(path)]


def _with_credentials(name: str, address: str) -> str:
    prefix = f"UV_INDEX_{re.sub(r'[^A-Z0-9]', '_', name.upper())}_"
    user, password = (quote(os.environ.get(prefix + part, ""), safe="") for part in ("USERNAME", "PASSWORD"))
    return address.replace("://", f"://{user}:{password}@", 1) if name and (user or password) else address
