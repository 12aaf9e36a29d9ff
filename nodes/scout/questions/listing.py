"""Listing every match, for EXHAUSTIVE, BOUNDED and `audit`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from nodes.code.outline import outline_of
from nodes.common.wording import counted
from nodes.repository.kinds import is_migration, language_of
from nodes.scout.folders import across_folders
from nodes.scout.questions.question import Answer, ScoutContext, Subject, subjects_of
from state.findings import ConventionExample, ConventionSample, DefinitionCount, FileDefinitions, MatchCount, Place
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
            context.ledger.record_not_covered(f"{left} that may hold {subject.label} ({context.budget.cut_short})")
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


# PATTERN: collect examples, count what they have in common, show five.


MOST_EXAMPLES = 20
FEWEST_EXAMPLES = 5
AGREEING_PERCENT = 80
_SHOWN = 5
_SEVERAL_FILES = 3


@dataclass(frozen=True)
class _Example:
    path: str
    line: int
    shape: str


def find_convention(context: ScoutContext, wider: bool) -> Answer:
    for subject in subjects_of(context.question, context.repository, context.budget, wider):
        examples, stop_reason = _collect(_examples(subject, context))
        if examples:
            return _stated(subject, examples, stop_reason, context)
    return Answer("no example was found")


def _examples(subject: Subject, context: ScoutContext) -> Iterator[_Example]:
    """One from each folder and file before a second from any, so that a local habit is not taken for the project's.

    Where several files have examples, none gives more than two.
    """
    later, files = [], 0
    code = [path for path in subject.paths if language_of(path) and not is_migration(path)]
    sources = [path for path in code if context.repository.index.kind_of(path) == "source"]
    for path in across_folders(context.best_first(sources or code)):
        if not context.budget.take_swept(path):
            break
        if any(subject.lines(context.repository.unmasked_text(path))):
            outline = outline_of(path, context.budget.read(context.repository, path))
            lines = (found for found in subject.lines(outline.text) if not outline.is_comment(found[0]))
            found = [_Example(path, number, shape) for number, line in lines if (shape := subject.shape(line))]
            counts = Counter(example.shape for example in found)
            found.sort(key=lambda example: -counts[example.shape])
            files += bool(found)
            yield from found[:1]
            later += list(enumerate(found[1:MOST_EXAMPLES]))
    later.sort(key=lambda pair: pair[0])
    yield from (example for turn, example in later if not turn or files < _SEVERAL_FILES)


def _collect(candidates: Iterator[_Example]) -> tuple[list[_Example], str]:
    examples: list[_Example] = []
    for example in candidates:
        examples.append(example)
        agreeing = max(Counter(example.shape for example in examples).values())
        if len(examples) >= FEWEST_EXAMPLES and 100 * agreeing >= AGREEING_PERCENT * len(examples):
            return examples, f"{agreeing} of {len(examples)} examples agree"
        if len(examples) == MOST_EXAMPLES:
            return examples, f"{MOST_EXAMPLES} examples were collected"
    return examples, "no more examples were found"


def _stated(subject: Subject, examples: list[_Example], stop_reason: str, context: ScoutContext) -> Answer:
    counts = Counter(example.shape for example in examples)
    shown = _from_each_file_first(sorted(examples, key=lambda example: -counts[example.shape]))[:_SHOWN]
    sample = ConventionSample(subject=subject.label, forms=dict(counts.most_common()))
    observations = [
        Observation(finding=sample, evidence=context.repository.cite(context.ledger, shown[0].path, shown[0].line))
    ]
    holders = [context.code.outline(example.path).around(example.line) for example in shown]
    for example, holder in zip(shown, holders, strict=True):
        place = Place(path=example.path, line=example.line, symbol=holder.label if holder else "")
        finding = ConventionExample(form=example.shape, place=place)
        observations.append(
            Observation(finding=finding, evidence=context.repository.cite(context.ledger, example.path, example.line))
        )
    paths = dict.fromkeys(example.path for example in examples)
    matches = [Match(path=path, lines=sorted(e.line for e in examples if e.path == path)) for path in paths]
    return Answer(
        stop_reason, True, observations, matches, noun="example", starts=[holder for holder in holders if holder][:1]
    )


def _from_each_file_first(examples: list[_Example]) -> list[_Example]:
    firsts = {example.path: example for example in reversed(examples)}
    return sorted(examples, key=lambda example: example != firsts[example.path])
