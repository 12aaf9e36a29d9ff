"""Listing every match, for EXHAUSTIVE, BOUNDED and `audit`."""

from collections import Counter

from nodes.common.wording import counted, listed_as_code
from nodes.scout.inquiry.inquiry import Answer, Inquiry
from nodes.scout.inquiry.subjects import Subject, subjects_of
from state.evidence import Statement
from state.ranked import Match

_FILES_DESCRIBED = 8
_KINDS = {"source": "in source", "test": "in tests", "doc": "in docs", "generated": "in generated files"}


def list_matches(inquiry: Inquiry, wider: bool) -> Answer:
    question, answer = inquiry.question, Answer("every file that may hold a match was searched")
    if not question.names and not question.words:
        return _list_definitions(inquiry)
    for subject in subjects_of(question, inquiry.reader, wider):
        if matches := _sweep(subject, inquiry):
            answer.observations.append(_summary(subject, matches, inquiry))
            answer.matches_command = None if answer.matches else subject.command(question.scope)
            answer.matches = _united(answer.matches, matches)
            answer.answered = True
            if not subject.literal:
                break
    return answer


def _sweep(subject: Subject, inquiry: Inquiry) -> list[Match]:
    reader, matches = inquiry.reader, []
    paths = inquiry.source_first(subject.paths)
    for place, path in enumerate(paths):
        if not reader.budget.take_swept(path):
            left = counted(len(paths) - place, "file")
            inquiry.reader.ledger.leave_out(f"{left} that may hold {subject.label} ({reader.budget.cut_short})")
            break
        if lines := [number for number, _ in subject.lines(reader.scan(path))]:
            matches.append(Match(path=path, lines=lines))
    return matches


def _summary(subject: Subject, matches: list[Match], inquiry: Inquiry) -> Statement:
    kinds = Counter(
        _KINDS.get(inquiry.reader.kind_of(match.path), "elsewhere") for match in matches for _ in match.lines
    )
    split = f" ({', '.join(f'{count:,} {where}' for where, count in kinds.most_common())})" if len(kinds) > 1 else ""
    extent = f"{counted(kinds.total(), 'line')} of {counted(len(matches), 'file')}{split}"
    first = matches[0]
    return Statement(
        text=f"Found {subject.label} on {extent}.", evidence=inquiry.reader.cite(first.path, first.lines[0])
    )


def _list_definitions(inquiry: Inquiry) -> Answer:
    """With no subject, what exists is the files and what they define; the most changed first."""
    answer, total = Answer("every source file was listed", noun="definition"), 0
    index = inquiry.reader.index
    paths = inquiry.order.sources or inquiry.order.paths
    for path in sorted(
        paths, key=lambda path: (-len(index.history.touching.get(path, ())), -index.by_path[path].names)
    ):
        if not inquiry.reader.budget.take_swept(path):
            break
        definitions = [(found.line, found.name) for found in index.symbols(path)]
        answer.matches.append(Match(path=path, lines=[line for line, _ in definitions]))
        total += len(definitions)
        if definitions and len(answer.observations) < _FILES_DESCRIBED:
            text = f"`{path}` defines {listed_as_code([name for _, name in definitions], 5)}."
            answer.observations.append(Statement(text=text, evidence=inquiry.reader.cite(path, definitions[0][0])))
    if answer.observations:
        where = f" under {listed_as_code(inquiry.question.scope, 3)}" if inquiry.question.scope else ""
        text = f"Listed {counted(total, 'definition')} in {counted(len(answer.matches), 'source file')}{where}."
        answer.observations.insert(0, Statement(text=text, evidence=list(answer.observations[0].evidence)))
    answer.answered = bool(answer.matches)
    return answer


def _united(earlier: list[Match], later: list[Match]) -> list[Match]:
    lines: dict[str, set[int]] = {}
    for match in earlier + later:
        lines.setdefault(match.path, set()).update(match.lines)
    return [Match(path=path, lines=sorted(numbers)) for path, numbers in lines.items()]
