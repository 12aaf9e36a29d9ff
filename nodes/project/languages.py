"""The languages of a repository, by amount of source."""

import os

from nodes.repository.kinds import language_of
from nodes.repository.repository import Repository
from state.project import Language

_SAMPLE = 600
_LARGEST = 40_000
"""A file counts for no more bytes than this, so that one bundle or table cannot decide."""

_WEIGHT_OF_KIND = {"source": 1.0, "test": 0.5, "example": 0.1, "doc": 0.05}
_SUPPORTING = {"HTML": 0.1, "CSS": 0.1, "SQL": 0.1, "Shell": 0.2}


def measure_languages(repository: Repository) -> list[Language]:
    """The primary one first. Sizes come from an even sample."""
    by_language: dict[str, list[str]] = {}
    for path in repository.paths:
        if language := language_of(path):
            by_language.setdefault(language, []).append(path)
    amounts, counts = {}, {}
    for language, paths in by_language.items():
        step = len(paths) // _SAMPLE + 1
        sizes = [_amount(repository, path) for path in paths[::step]]
        amounts[language] = sum(sizes) * step * _SUPPORTING.get(language, 1)
        counts[language] = len(paths)
    ranked = sorted((name for name in amounts if amounts[name]), key=lambda name: (-amounts[name], name))
    return [Language(name=name, files=counts[name]) for name in ranked]


def _amount(repository: Repository, path: str) -> float:
    weight = 0 if repository.classifier.is_foreign(path) else _WEIGHT_OF_KIND.get(repository.kind_of(path), 0)
    try:
        return weight and weight * min(os.lstat(f"{repository.root}/{path}").st_size + 1, _LARGEST)
    except OSError:
        return 0
