"""What a piece of work gathers beside its result."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal, NamedTuple

from nodes.common.masking import MASK, mask
from state.evidence import QUOTE_LIMIT, Evidence

# Finding lines in a text, and cutting quotes from it.


def clip(text: str, limit: int = QUOTE_LIMIT) -> str:
    """The start of `text`, cut after a whole line if it has one, and never inside a mask."""
    if len(text) <= limit:
        return text
    end = text.rfind("\n", 0, limit + 1)
    if end <= 0 or not text[:end].strip():
        mask_start = text.find(MASK, max(limit - len(MASK) + 1, 0), limit + len(MASK) - 1)
        end = mask_start if mask_start >= 0 else limit
    return text[:end]


def quote_lines(text: str, first: int, last: int) -> tuple[str, list[int]] | None:
    """A quote of those lines within the limit, and the lines that it really covers. None if they are blank."""
    first = max(first, 1)
    lines = text.split("\n", last)[first - 1 : last]
    while lines and not lines[0].strip():
        lines, first = lines[1:], first + 1
    if not lines:
        return None
    joined = "\n".join(lines)
    quote = clip(joined if joined[:QUOTE_LIMIT].strip() else joined.lstrip()).rstrip()
    return quote, [first, first + quote.count("\n")]


def line_of(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def matches_with_lines(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Each match with its line."""
    line, position = 1, 0
    for match in pattern.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        yield line, match


def lines_containing(text: str, literal: str, limit: int = 40) -> Iterator[tuple[int, str]]:
    """The first lines in which `literal` stands, each with its number."""
    number, counted, position = 1, 0, text.find(literal)
    while position >= 0 and (limit := limit - 1) >= 0:
        start, end = text.rfind("\n", 0, position) + 1, text.find("\n", position)
        number, counted = number + text.count("\n", counted, start), start
        yield number, text[start : end if end >= 0 else None]
        position = text.find(literal, end) if end >= 0 else -1


# The one verifier: does a quote stand at its source?


_SAME_PASSAGE = 0.5

QuoteStatus = Literal["holds", "moved", "changed", "gone"]


class Verdict(NamedTuple):
    standing: QuoteStatus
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
    matches_with_lines = [
        (number, squeezed) for number, raw in enumerate(text.split("\n"), 1) if (squeezed := _squeezed(raw))
    ]
    whole, wanted = " ".join(squeezed for _, squeezed in matches_with_lines), _squeezed(quote)
    if wanted not in whole:
        return None
    starts = [0, *accumulate(len(squeezed) + 1 for _, squeezed in matches_with_lines)]
    places = (
        [matches_with_lines[bisect_right(starts, offset) - 1][0] for offset in (found.start(), found.end() - 1)]
        for found in re.finditer(re.escape(wanted), whole)
    )
    return min(places, key=lambda place: abs(place[0] - line))


def _has_remains(quote: str, text: str) -> bool:
    """Whether some stretch of the text still has most of the quote's words."""
    wanted, span = set(re.findall(r"\w+", quote)), quote.count("\n") + 1
    lines = [wanted.intersection(re.findall(r"\w+", line)) for line in text.split("\n")]
    stretches = (set().union(*lines[start : start + span]) for start, found in enumerate(lines) if found)
    return any(len(stretch) >= _SAME_PASSAGE * len(wanted) for stretch in stretches)


@dataclass
class Ledger:
    """Evidence by key, warnings, and what was not covered. Each `cite` gives a list, ready for an `evidence` field."""

    evidence: dict[str, Evidence] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    not_covered: list[str] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)

    def add(self, item: Evidence) -> str:
        self.evidence.setdefault(item.key, item)
        return item.key

    def cite(self, path: str, text: str, first: int, last: int | None = None) -> list[str]:
        """Quote lines of the repository's file `path`, whose masked text is `text`. Blank lines give nothing."""
        quoted = quote_lines(text, first, last or first)
        return [self.add(Evidence(kind="file", path=path, quote=quoted[0], lines=quoted[1]))] if quoted else []

    def cite_commit(self, commit: str, quote: str) -> list[str]:
        quote = clip(quote.strip())
        return [self.add(Evidence(kind="commit", commit=commit, quote=quote))] if quote else []

    def warn(self, problem: object) -> None:
        if (text := mask(str(problem))) not in self.warnings:
            self.warnings.append(text)

    def mark_partial(self, cause: object) -> None:
        """Something failed or ran out: the brief is partial, and `resume` does this work again."""
        if (text := mask(str(cause))) not in self.shortfalls:
            self.shortfalls.append(text)

    def record_not_covered(self, what: str) -> None:
        if what not in self.not_covered:
            self.not_covered.append(what)
