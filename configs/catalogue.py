"""The built-in catalogues: what marks a framework, database or tool, and which libraries a request may name."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple, cast

from configs.data_files import DATA
from configs.options import Ecosystem


class KnownLibrary(NamedTuple):
    """A well-known library, with the spellings by which a request may name it."""

    ecosystem: Ecosystem
    package: str
    name: str
    spellings: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    """What the code imports, where that differs from the package's name."""

    plain_word: bool = False
    """Its name is also an ordinary word, so it counts only where the text treats it as a name."""


class KnownTechnology(NamedTuple):
    """A framework, database or tool, with the markers that show that a project uses it."""

    name: str
    category: str
    markers: tuple[str, ...]
    flags: tuple[str, ...] = ()


def read_stack_table(name: str, separator: str = "|") -> Iterator[tuple[str, list[str]]]:
    """Yield each row of a table under `data/stack/`, as the name of its [section] and its cells."""
    section = ""
    for line in (DATA / "stack" / name).read_text(encoding="utf-8").split("\n"):
        if line.startswith("[") and line.endswith("]"):
            section = line[1:-1]
        elif line and not line.startswith("#"):
            yield section, [cell.strip() for cell in line.split(separator)]


@cache
def known_technologies() -> list[KnownTechnology]:
    """Load the built-in list of frameworks, databases and tools that can be detected in a project."""
    return [
        KnownTechnology(name, category, tuple(markers.split()), tuple("".join(flags).split()))
        for category, (name, markers, *flags) in read_stack_table("technologies.txt")
    ]


@cache
def known_libraries() -> list[KnownLibrary]:
    """Load the built-in list of well-known libraries."""
    catalogue = []
    for ecosystem, cells in read_stack_table("libraries.txt"):
        package_cell, spellings_cell, modules_cell = [*cells, "", ""][:3]  # The last two cells are optional.
        package = package_cell.rstrip("?")
        spellings = tuple(filter(None, map(str.strip, spellings_cell.split(","))))
        catalogue.append(
            KnownLibrary(
                ecosystem=cast(Ecosystem, ecosystem),
                package=package,
                name=spellings[0] if spellings else package,
                spellings=spellings,
                modules=tuple(modules_cell.split()),
                plain_word=package_cell.endswith("?"),
            )
        )
    return catalogue
