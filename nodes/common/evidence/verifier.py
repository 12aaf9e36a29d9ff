"""The one verifier: does a quote stand at its source?"""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import Literal, NamedTuple

from state.evidence import Evidence

_SAME_PASSAGE = 0.5

Standing = Literal["holds", "moved", "changed", "gone"]


class Verdict(NamedTuple):
    standing: Standing
    now: Evidence | None = None
    """The evidence at its present place, if it holds or has moved."""


def verify(item: Evidence, text: str | None) -> Verdict:
    """Hold `item` against the masked text of its source; None if that is no more. White space does not count."""
    quote = _squeezed(item.quote)
    if text is None or not quote:
        return Verdict("gone")
    if item.lines is None:
        return Verdict("holds", item) if quote in _squeezed(text) else Verdict("changed")
    first, last = item.lines
    if first >= 1 and quote in _squeezed("\n".join(text.split("\n", last)[first - 1 : last])):
        return Verdict("holds", item)
    if lines := _nearest_place(item.quote, text, first):
        return Verdict("moved", item.model_copy(update={"lines": lines}))
    return Verdict("changed" if _has_remains(item.quote, text) else "gone")


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def _nearest_place(quote: str, text: str, line: int) -> list[int] | None:
    """The lines nearest to `line` at which the quote now stands."""
    numbered = [(number, squeezed) for number, raw in enumerate(text.split("\n"), 1) if (squeezed := _squeezed(raw))]
    whole, wanted = " ".join(squeezed for _, squeezed in numbered), _squeezed(quote)
    if wanted not in whole:
        return None
    starts = [0, *accumulate(len(squeezed) + 1 for _, squeezed in numbered)]
    places = (
        [numbered[bisect_right(starts, offset) - 1][0] for offset in (found.start(), found.end() - 1)]
        for found in re.finditer(re.escape(wanted), whole)
    )
    return min(places, key=lambda place: abs(place[0] - line))


def _has_remains(quote: str, text: str) -> bool:
    """Whether some stretch of the text still has most of the quote's words."""
    wanted, span = set(re.findall(r"\w+", quote)), quote.count("\n") + 1
    lines = [wanted.intersection(re.findall(r"\w+", line)) for line in text.split("\n")]
    stretches = (set().union(*lines[start : start + span]) for start, found in enumerate(lines) if found)
    return any(len(stretch) >= _SAME_PASSAGE * len(wanted) for stretch in stretches)
