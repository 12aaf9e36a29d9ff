"""Listing every match, for EXHAUSTIVE, BOUNDED and `audit`."""

from collections import Counter

from nodes.common.wording import counted
from nodes.scout.inquiry.inquiry import Answer, ScoutContext
from nodes.scout.inquiry.subjects import Subject, subjects_of
from state.findings import DefinitionCount, FileDefinitions, MatchCount
from state.ranked import Match, Observation

_FILES_DESCRIBED = 8


def list_matches(context: ScoutContext, wider: bool) -> Answer:
    question, answer = context.question, Answer("every file that may hold a match was searched")
    if not question.names and not question.words:
        return _list_definitions(context)
    for subject in subjects_of(question, context.repository, context.budget, wider):
        matches, markers = _sweep(subject, context)
        if matches:
            answer.observations.append(_summary(subject, matches, markers, context))
            answer.matches_command = None if answer.matches else subject.command(question.scope)
            answer.matches = _united(answer.matches, matches)
            answer.answered = True
            if not subject.literal:
                break
    return answer


def _sweep(subject: Subject, context: ScoutContext) -> tuple[list[Match], Counter[str]]:
    """Find every matching line, and count the texts that the subject's marker matched."""
    matches, markers = [], Counter[str]()
    paths = context.source_first(subject.paths)
    for place, path in enumerate(paths):
        if not context.budget.take_swept(path):
            left = counted(len(paths) - place, "file")
            context.ledger.leave_out(f"{left} that may hold {subject.label} ({context.budget.cut_short})")
            context.budget.is_cut_reported = True
            break
        if found := list(subject.lines(context.repository.unmasked_text(path))):
            matches.append(Match(path=path, lines=[number for number, _ in found]))
            markers.update(subject.shape(line) for _, line in found if subject.marker)
    return matches, markers


def _summary(subject: Subject, matches: list[Match], markers: Counter[str], context: ScoutContext) -> Observation:
    total = sum(len(match.lines) for match in matches)
    in_tests = sum(len(match.lines) for match in matches if context.repository.index.kind_of(match.path) == "test")
    finding = MatchCount(
        subject=subject.label,
        lines=total,
        lines_in_tests=in_tests,
        files=len(matches),
        forms=dict(markers.most_common()),
    )
    first = matches[0]
    return Observation(finding=finding, evidence=context.repository.cite(context.ledger, first.path, first.lines[0]))


def _list_definitions(context: ScoutContext) -> Answer:
    """With no subject, what exists is the files and what they define; the most changed first."""
    answer, total = Answer("every source file was listed", noun="definition"), 0
    index = context.repository.index
    paths = context.order.sources or context.order.paths
    for path in sorted(
        paths, key=lambda path: (-len(index.history.touching.get(path, ())), -index.by_path[path].names)
    ):
        if not context.budget.take_swept(path):
            break
        definitions = [(found.line, found.name) for found in index.symbols(path)]
        answer.matches.append(Match(path=path, lines=[line for line, _ in definitions]))
        total += len(definitions)
        if definitions and len(answer.observations) < _FILES_DESCRIBED:
            defined = FileDefinitions(path=path, names=[name for _, name in definitions])
            answer.observations.append(
                Observation(finding=defined, evidence=context.repository.cite(context.ledger, path, definitions[0][0]))
            )
    if answer.observations:
        count = DefinitionCount(definitions=total, files=len(answer.matches), folders=context.question.scope)
        answer.observations.insert(0, Observation(finding=count, evidence=list(answer.observations[0].evidence)))
    answer.answered = bool(answer.matches)
    return answer


def _united(earlier: list[Match], later: list[Match]) -> list[Match]:
    lines: dict[str, set[int]] = {}
    for match in earlier + later:
        lines.setdefault(match.path, set()).update(match.lines)
    return [Match(path=path, lines=sorted(numbers)) for path, numbers in lines.items()]
