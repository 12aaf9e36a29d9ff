"""The definitions that the request names, and the places that call, extend, read or write them."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal

from nodes.code.code_map import CodeMap
from nodes.common.evidence.ledger import Ledger
from state.change import Subject, Tie
from state.occurrences import Occurrence

MAX_SUBJECTS = 3
MAX_TIES_EACH = 5
MAX_FILES_PARSED = 8


def find_subjects(occurrences: list[Occurrence]) -> list[Subject]:
    """List the names that the request gives and that have exactly one definition."""
    named = [each for each in occurrences if each.in_request and not each.is_longer and len(each.definitions) == 1]
    return [
        Subject(**each.definitions[0].model_dump(), phrase=each.asked[0], evidence=each.evidence[:1])
        for each in named[:MAX_SUBJECTS]
    ]


def find_ties(subjects: list[Subject], occurrences: list[Occurrence], code: CodeMap, ledger: Ledger) -> list[Tie]:
    """Say how the files that have a subject's name use it, where the parser can tell."""
    by_label = {each.definitions[0].name: each for each in occurrences if len(each.definitions) == 1}
    ties = [
        tie for subject in subjects for tie in islice(_ties_of(subject, by_label[subject.name], code), MAX_TIES_EACH)
    ]
    for tie in ties:
        around = code.outline(tie.path).around(tie.line)
        tie.symbol = tie.symbol or (around.label if around else "")
        tie.evidence = ledger.cite(tie.path, code.repository.read(tie.path) or "", tie.line)
    return ties


def _ties_of(subject: Subject, found: Occurrence, code: CodeMap) -> Iterator[Tie]:
    def tie(relation: Literal["writes", "reads", "calls", "extends"], path: str, line: int, symbol: str = "") -> Tie:
        return Tie(subject=subject.name, relation=relation, path=path, line=line, symbol=symbol)

    definition = code.outline(subject.path).named(subject.name.rpartition(".")[2], subject.line)
    if not definition:
        return
    uses = [use for use in found.files if use.kind == "source"][:MAX_FILES_PARSED]
    if definition.is_type:
        for link in code.heirs(definition):
            if code.repository.index.kind_of(link.path) == "source":
                yield tie("extends", link.path, link.line, link.target.name)
    elif definition.kind == "function":
        links = code.callers(definition, [use.path for use in uses])
        yield from (tie("calls", link.path, link.line) for link in links if link.called)
    else:
        yield from (tie("writes", use.path, use.assigns[0]) for use in found.files if use.assigns)
        for use in uses:
            references = () if use.assigns else code.outline(use.path).references_to(definition.name)
            if read := next((each for each in references if each.access == "read"), None):
                yield tie("reads", use.path, read.line)
