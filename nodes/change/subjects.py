"""The things in the code that the request speaks of, and what stands one hop from them."""

from collections.abc import Iterator
from itertools import islice

from nodes.code.code_map import CodeMap
from nodes.common.evidence.ledger import Ledger
from nodes.common.words import stems_of, words
from nodes.ranking.entries import Search
from nodes.ranking.vocabulary import plain_stems
from nodes.repository.kinds import is_markup, is_migration, language_of
from state.change import Subject, Tie
from state.code import UNNAMED, Definition
from state.ranked import FileEntry

_FILES, _MOST_SUBJECTS, _FILES_OPENED, _TIES_EACH = 5, 3, 8, 5


def find_subjects(entries: list[FileEntry], search: Search) -> list[Subject]:
    """The definitions in the leading files whose whole name is in the request."""
    said = words(search.query.text)
    stems, weights = stems_of(search.query.text), {term.word.stem: term.weight for term in search.ranking.terms}
    found: dict[tuple[str, ...], tuple[float, Definition, str]] = {}
    for entry in [entry for entry in entries[:_FILES] if not is_migration(entry.path)]:
        for definition in search.index.defined_in(entry.path):
            name = stems_of(definition.name)
            is_telling = len(name) > 1 or (definition.is_type and not plain_stems().intersection(name))
            start = (
                _start_of(name, stems)
                if is_telling and definition.owner != UNNAMED and definition.kind != "selector"
                else None
            )
            if start is not None and not definition.is_test and definition.kind != "namespace":
                merit = sum(weights.get(stem, 0) for stem in name) * (entry.score + 0.1)
                found.setdefault(tuple(name), (merit, definition, " ".join(said[start : start + len(name)])))
    best = sorted(found.values(), key=lambda each: -each[0])[:_MOST_SUBJECTS]
    return [
        Subject(
            name=it.label,
            kind=it.kind,
            path=it.path,
            line=it.line,
            phrase=phrase,
            evidence=search.cite(it.path, it.line),
        )
        for _, it, phrase in best
    ]


def find_ties(subjects: list[Subject], entries: list[FileEntry], code: CodeMap, ledger: Ledger) -> list[Tie]:
    ties = [tie for subject in subjects for tie in islice(_ties_of(subject, code), _TIES_EACH)]
    for entry in entries[:2]:
        if is_markup(entry.path) and language_of(entry.path) == "HTML":
            including = islice(code.including(entry.path), _TIES_EACH)
            ties += [Tie(subject=entry.path, relation="includes", path=path, line=key.line) for path, key in including]
    for tie in ties:
        around = code.outline(tie.path).around(tie.line)
        tie.symbol = tie.symbol or (around.label if around else "")
        tie.evidence = ledger.cite(tie.path, code.sources.repository.read(tie.path) or "", tie.line)
    return ties


def _ties_of(subject: Subject, code: CodeMap) -> Iterator[Tie]:
    definition = code.outline(subject.path).named(subject.name.rpartition(".")[2], subject.line)
    if definition and definition.is_type:
        for link in code.heirs(definition):
            if code.sources.index.kind_of(link.path) == "source":
                yield Tie(
                    subject=subject.name, relation="extends", path=link.path, line=link.line, symbol=link.target.name
                )
    elif definition and definition.kind == "function":
        for link in code.callers(definition, code.mentioning(definition, in_tests=False)[:_FILES_OPENED]):
            yield Tie(subject=subject.name, relation="calls", path=link.path, line=link.line)
    elif definition and len(code.sources.index.definitions(definition.name, in_tests=False)) == 1:
        # With no types, a read or a write can be told to be this field's only if it has no namesake.
        yield from sorted(_accesses(subject, definition, code), key=lambda tie: tie.relation != "writes")


def _accesses(subject: Subject, definition: Definition, code: CodeMap) -> Iterator[Tie]:
    for path in [definition.path, *code.mentioning(definition, in_tests=False)[:_FILES_OPENED]]:
        uses = [] if is_migration(path) else list(code.outline(path).references_to(definition.name))
        if use := max(uses, key=lambda use: use.access == "write", default=None):
            yield Tie(
                subject=subject.name, relation="writes" if use.access == "write" else "reads", path=path, line=use.line
            )


def _start_of(part: list[str], whole: list[str]) -> int | None:
    return (
        next((start for start in range(len(whole)) if whole[start : start + len(part)] == part), None)
        if part and part[0] in whole
        else None
    )
