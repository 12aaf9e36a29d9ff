"""Well-known features that a request may ask for, from configs/data/ranking/features.txt."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from nodes.common.words import stem, words
from nodes.ranking.vocabulary import data_lines

_EXTENSIONS = {
    **{language: (language,) for language in ("py", "go", "rs", "rb", "php", "cs")},
    "js": ("js", "ts", "jsx", "tsx", "mjs", "vue", "svelte"),
    "jvm": ("java", "kt", "scala"),
}


class Feature(NamedTuple):
    names: list[str]
    signs: list[str]
    libraries: list[str]
    is_middleware: bool

    def libraries_for(self, extension: str, uses: Callable[[str], object]) -> list[str]:
        """Those that serve files of this extension, or a framework that the project `uses`."""
        entries = (library.lstrip("+").rpartition(":") for library in self.libraries)
        return [
            name
            for tag, _, name in entries
            if not tag or (extension in _EXTENSIONS[tag] if tag in _EXTENSIONS else uses(tag))
        ]

    def is_shown_by(self, library: str) -> bool:
        return any(entry.rpartition(":")[2] == library for entry in self.libraries if not entry.startswith("+"))


def features_in(text: str) -> list[tuple[str, Feature]]:
    """Each with the name by which the text calls it."""
    said = f" {' '.join(map(stem, words(text)))} "
    named = ((next((name for name, stems in names if stems in said), None), feature) for names, feature in _by_stems())
    return [(name, feature) for name, feature in named if name]


@cache
def _by_stems() -> list[tuple[list[tuple[str, str]], Feature]]:
    return [([(name, f" {' '.join(map(stem, words(name)))} ") for name in each.names], each) for each in _features()]


@cache
def _features() -> list[Feature]:
    features = []
    for line in data_lines("features.txt"):
        names, signs, libraries, place, *_ = (
            [entry.strip() for entry in field.split(",") if entry.strip()] for field in f"{line}|".split("|")
        )
        features.append(Feature(names, signs, libraries, place == ["middleware"]))
    return features
