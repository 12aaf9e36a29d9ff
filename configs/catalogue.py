"""The built-in catalogues: what marks a framework, database or tool, and which libraries a request may name."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple, cast

from configs.data_files import DATA
from configs.options import Ecosystem


class KnownLibrary(NamedTuple):
    ecosystem: Ecosystem
    package: str
    name: str
    spellings: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    """What the code imports, where that differs from the package's name."""

    plain_word: bool = False
    """Its name is also an ordinary word, so it counts only where the text treats it as a name."""


class KnownTechnology(NamedTuple):
    name: str
    category: str
    markers: tuple[str, ...]
    flags: tuple[str, ...] = ()


def read_stack_table(name: str, separator: str = "|") -> Iterator[tuple[str, list[str]]]:
    """The rows of a table under `data/stack/`, each with the [section] that it stands in."""
    section = ""
    for line in (DATA / "stack" / name).read_text(encoding="utf-8").split("\n"):
        if line.startswith("[") and line.endswith("]"):
            section = line[1:-1]
        elif line and not line.startswith("#"):
            yield section, [cell.strip() for cell in line.split(separator)]


@cache
def known_technologies() -> list[KnownTechnology]:
    return [
        KnownTechnology(name, category, tuple(markers.split()), tuple("".join(flags).split()))
        for category, (name, markers, *flags) in read_stack_table("technologies.txt")
    ]


@cache
def known_libraries() -> list[KnownLibrary]:
    found = []
    for ecosystem, cells in read_stack_table("libraries.txt"):
        package, spelled, modules = [*cells, "", ""][:3]
        spellings = tuple(filter(None, map(str.strip, spelled.split(","))))
        plain_word, package = package.endswith("?"), package.rstrip("?")
        name = spellings[0] if spellings else package
        found.append(
            KnownLibrary(cast(Ecosystem, ecosystem), package, name, spellings, tuple(modules.split()), plain_word)
        )
    return found
