"""The known patterns, kept as data in `configs/data/scout/patterns/`, one file for each family of languages."""

from dataclasses import dataclass, field
from functools import cache

from configs.data_files import DATA
from configs.reading import parse_toml

_FOLDER = DATA / "scout" / "patterns"
_FILE_NAMES = {"C#": "dotnet"}


@dataclass
class KnownPattern:
    """The fields are described in the data's README."""

    name: str
    paths: list[str] = field(default_factory=list)
    contains: list[str] = field(default_factory=list)
    kind: str = "source"
    needs: list[str] = field(default_factory=list)
    exclusive: bool = False


@cache
def patterns_for(family: str) -> list[KnownPattern]:
    path = _FOLDER / f"{_FILE_NAMES.get(family, family.lower())}.toml"
    entries = parse_toml(path.read_text(encoding="utf-8"), path.name)["pattern"] if path.is_file() else []
    return [KnownPattern(**entry) for entry in entries]
