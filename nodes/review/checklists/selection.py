"""Which items of which checklists apply to a request."""

import re
from dataclasses import dataclass

from nodes.common.phrasing import Phrasing
from nodes.common.request_parser import without_quotes
from nodes.common.sentences import sentences
from nodes.review.checklists.facts import Fact, Facts
from nodes.review.checklists.library import Checklist, Item
from nodes.team.vocabulary import distinctive_terms
from state.request import Purpose, Request

SHORT_REQUEST = 60
"""In a request of more words than this, one passing mention does not make a kind of change."""

_OPEN = re.compile(r"\?\s*$|\b(?:tbd|undecided|not sure|unsure|don't know)\b", re.I)


@dataclass(frozen=True)
class Applied:
    item: Item
    facts: dict[str, Fact]
    text: str
    priority: int


def applicable(request: Request, decided: list[str], checklists: list[Checklist], facts: Facts) -> list[Applied]:
    """The most pressing first. Of items with one id, the first that applies stands for them all."""
    if request.asks_about_code or request.is_repair:
        return []
    title, prose = Phrasing(without_quotes(request.title)), Phrasing(request.prose)
    # "Should the counters be in Redis?" names Redis and answers nothing.
    said = (part for line in request.searched.split("\n") for part in sentences(line))
    stated = Phrasing(" ".join(part for part in said if not _OPEN.search(part)))
    decisions = [Phrasing(decision) for decision in decided]
    fitting = [(fit, checklist) for checklist in checklists if (fit := _fit(checklist, request.purpose, title, prose))]
    chosen: dict[str, Applied | None] = {}
    for fit, checklist in sorted(fitting, key=lambda entry: -entry[0]):
        for item in checklist.items:
            if item.id in chosen:
                continue
            if (applied := _apply(item, fit, facts)) is not None:
                settled = any(decision.has_any([*item.answered_by, *item.about]) for decision in decisions)
                chosen[item.id] = None if settled or stated.has_any(item.answered_by) else applied
    found = sorted(filter(None, chosen.values()), key=lambda applied: -applied.priority)
    return [applied for applied in found if not any(_echoes(decision, applied) for decision in decided)]


def _fit(checklist: Checklist, purpose: Purpose, title: Phrasing, prose: Phrasing) -> int:
    if purpose in checklist.purposes:
        return 1
    if title.has_any(checklist.when):
        return 3
    mentions = sum(map(prose.has, checklist.when))
    return int(mentions >= (1 if len(prose.words) <= SHORT_REQUEST else 3))


def _apply(item: Item, fit: int, facts: Facts) -> Applied | None:
    found = {}
    for name in item.needs:
        if (fact := facts.find(name)) is None:
            return None
        found[name] = fact
    text = item.text.format(**found)
    return Applied(item, found, text[0].upper() + text[1:], item.weight + fit)


def _echoes(decision: str, applied: Applied) -> bool:
    """A decision that repeats most of a question's own words answers it, whatever it says."""
    asked = distinctive_terms(re.split(r"[:.] ", applied.text)[-1]).keys()
    shared = asked & distinctive_terms(decision).keys()
    return applied.item.kind == "question" and len(shared) >= max(2, 0.6 * len(asked))
