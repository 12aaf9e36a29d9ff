"""Whether the request is about this repository at all."""

import re

from nodes.change.coverage import Coverage
from nodes.common.words import stems_of
from nodes.ranking.entries import RankingResult
from nodes.ranking.model import fitted
from nodes.repository.indexed import IndexedRepository

LOCATED = 0.3
"""The least chance. It is set so that few real requests are turned away; docs/figures.md has the figures."""

_FEWEST_WORDS = 4
"""With fewer, or in a small repository, one word that is found or missed would decide."""

_MOST_UNMATCHED = 4
_WRITTEN_WORD = re.compile(r"[^\s!-/:-@\[-^`{-~\u2000-\u206f\u3000-\u3004\u3008-\u303f\uff01-\uff0f\uff1a-\uff20]+")
"""A run of anything but spaces and punctuation. `\\w` would cut a Thai or Hindi word at each vowel mark."""


def is_located(coverage: Coverage, result: RankingResult, repository: IndexedRepository) -> bool:
    mentions = result.ranking.mentions
    names_code = mentions.paths or any(frame.path for frame in mentions.frames)
    names_code = names_code or any(result.query.names[name] >= 1 for name in mentions.definitions)
    is_small = repository.is_small or len(coverage.words) < _FEWEST_WORDS
    return bool(names_code) or is_small or fitted("located").chance(coverage.belonging()) >= LOCATED


def unmatched_phrases(coverage: Coverage, result: RankingResult) -> list[str]:
    """List the phrases of the request that no file has, as the request writes them.

    Words that stand side by side are one phrase. A script without spaces is indexed by pairs of characters, which need
    not be words, so there a whole run of characters is given, and only if the code has none of its pairs.
    """
    absent = {word.stem for word in coverage.absent()}
    searched = {word.stem for word in coverage.words}
    text, spans = result.query.text, list[tuple[int, int]]()
    for found in _WRITTEN_WORD.finditer(text):
        stems = searched.intersection(stems_of(found[0]))
        if stems and stems <= absent:
            follows = spans and text[spans[-1][1] : found.start()] == " "
            spans.append((spans.pop()[0] if follows else found.start(), found.end()))
    return list(dict.fromkeys(text[start:end] for start, end in spans))[:_MOST_UNMATCHED]
