"""The indexes that the user's pip is set to. Nothing here comes from the repository."""

import configparser
import netrc
import os
import sys
from pathlib import Path
from urllib.parse import urlsplit

from configs.reading import FileProblem, read_text
from nodes.research.sources.packages.indexes.index import basic_authorization
from nodes.research.sources.source import SourceUnavailable


def pip_indexes() -> list[str]:
    """The main index and then the extra ones. An empty first entry stands for pip's default."""
    settings = _file_settings() | {
        name[4:].lower().replace("_", "-"): value
        for name, value in os.environ.items()
        if name.startswith("PIP_") and value
    }
    if settings.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        return []
    main = settings.get("index-url") or os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL") or ""
    return [main.strip(), *settings.get("extra-index-url", "").split()]


def netrc_authorization(url: str) -> dict[str, str]:
    try:
        entry = netrc.netrc(os.environ.get("NETRC")).hosts.get(urlsplit(url).hostname or "")
    except (OSError, ValueError, netrc.NetrcParseError):
        return {}
    return basic_authorization(entry[0], entry[2] or "") if entry else {}


def _file_settings() -> dict[str, str]:
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in filter(os.path.isfile, _config_files()):
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_file(read_text(path).splitlines())
        except (FileProblem, configparser.Error) as error:
            # The file may name a private index, so the default is no safe guess. The error may quote a password.
            raise SourceUnavailable(f"pip's settings in {path} cannot be read; mend that file") from error
        for name in sections.keys() & set(parser.sections()):
            sections[name] |= {key.replace("_", "-").removeprefix("--"): value for key, value in parser.items(name)}
    return sections["global"] | sections["install"]


def _config_files() -> list[Path]:
    """In pip's order, the weakest first. A virtual environment's own file is left out: it may be the repository's."""
    chosen, home = os.environ.get("PIP_CONFIG_FILE", ""), Path.home()
    if chosen == os.devnull:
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
    return [*system, Path(chosen)] if os.path.isfile(chosen) else [*system, *user]
