"""Answer a question from many matches: list them all, or sample them to show a convention."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from nodes.code.outline import outline_of
from nodes.common.wording import counted
from nodes.repository.kinds import is_migration, language_of
from nodes.scout.folders import across_folders
from nodes.scout.questions.question import Answer, ScoutContext, SearchTarget, search_targets
from state.findings import ConventionExample, ConventionSample, DefinitionCount, FileDefinitions, MatchCount, Place
from state.ranked import Match, Observation

_FILES_DESCRIBED = 8
_MAX_EXAMPLES = 20
_MIN_EXAMPLES = 5
_AGREEING_PERCENT = 80
_EXAMPLES_SHOWN = 5
_SEVERAL_FILES = 3


def list_matches(context: ScoutContext, wider: bool) -> Answer:
    """List every line that matches the question. With nothing to search for, list every definition."""
    question, answer = context.question, Answer("every file that may hold a match was searched")
    if not question.names and not question.words:
        return _list_definitions(context)
    for subject in search_targets(question, context.repository, context.budget, wider):
        matches, markers = _find_all(subject, context)
        if matches:
            answer.observations.append(_summary(subject, matches, markers, context))
            answer.matches_command = None if answer.matches else subject.command(question.scope)
            answer.matches = _merge_matches(answer.matches, matches)
            answer.answered = True
            if not subject.literal:
                break
    return answer


def _find_all(subject: SearchTarget, context: ScoutContext) -> tuple[list[Match], Counter[str]]:
    """Find every matching line, and count the texts that the subject's marker matched."""
    matches, markers = [], Counter[str]()
    paths = context.source_first(subject.paths)
    for place, path in enumerate(paths):
        if not context.budget.take_swept(path):
            left = counted(len(paths) - place, "file")
            context.evidence_log.record_not_covered(
                f"{left} that may hold {subject.label} ({context.budget.cut_short})"
            )
            context.budget.is_cut_reported = True
            break
        if found := list(subject.lines(context.repository.unmasked_text(path))):
            matches.append(Match(path=path, lines=[number for number, _ in found]))
            markers.update(subject.shape(line) for _, line in found if subject.marker)
    return matches, markers


def _summary(subject: SearchTarget, matches: list[Match], markers: Counter[str], context: ScoutContext) -> Observation:
    """Count the matching lines and files in one finding, which quotes the first match."""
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
    return Observation(
        finding=finding, evidence=context.repository.cite(context.evidence_log, first.path, first.lines[0])
    )


def _list_definitions(context: ScoutContext) -> Answer:
    """List what each source file defines, the most often changed files first."""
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
                Observation(
                    finding=defined, evidence=context.repository.cite(context.evidence_log, path, definitions[0][0])
                )
            )
    if answer.observations:
        count = DefinitionCount(definitions=total, files=len(answer.matches), folders=context.question.scope)
        answer.observations.insert(0, Observation(finding=count, evidence=list(answer.observations[0].evidence)))
    answer.answered = bool(answer.matches)
    return answer


def _merge_matches(earlier: list[Match], later: list[Match]) -> list[Match]:
    """Merge two lists of matches into one entry for each file."""
    lines: dict[str, set[int]] = {}
    for match in earlier + later:
        lines.setdefault(match.path, set()).update(match.lines)
    return [Match(path=path, lines=sorted(numbers)) for path, numbers in lines.items()]


# Conventions


@dataclass(frozen=True)
class _Example:
    """A line that may show a convention. `shape` is the part by which examples are compared."""

    path: str
    line: int
    shape: str


def find_convention(context: ScoutContext, wider: bool) -> Answer:
    """Show how the project usually does something, from examples of the first search that finds any."""
    for subject in search_targets(context.question, context.repository, context.budget, wider):
        examples, stop_reason = _collect_until_they_agree(_examples(subject, context))
        if examples:
            return _describe_convention(subject, examples, stop_reason, context)
    return Answer("no example was found")


def _examples(subject: SearchTarget, context: ScoutContext) -> Iterator[_Example]:
    """Yield examples, one from each folder and file before a second from any.

    That keeps a local habit from passing for the project's. Where several files have examples, none gives more
    than two.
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
            later += list(enumerate(found[1:_MAX_EXAMPLES]))
    later.sort(key=lambda pair: pair[0])
    yield from (example for turn, example in later if not turn or files < _SEVERAL_FILES)


def _collect_until_they_agree(candidates: Iterator[_Example]) -> tuple[list[_Example], str]:
    """Take examples until enough of them agree or the limit is reached. Returns them, and why it stopped."""
    examples: list[_Example] = []
    for example in candidates:
        examples.append(example)
        agreeing = max(Counter(example.shape for example in examples).values())
        if len(examples) >= _MIN_EXAMPLES and 100 * agreeing >= _AGREEING_PERCENT * len(examples):
            return examples, f"{agreeing} of {len(examples)} examples agree"
        if len(examples) == _MAX_EXAMPLES:
            return examples, f"{_MAX_EXAMPLES} examples were collected"
    return examples, "no more examples were found"


def _describe_convention(
    subject: SearchTarget, examples: list[_Example], stop_reason: str, context: ScoutContext
) -> Answer:
    """Make the answer from the examples: how often each form occurs, and a few places of the commonest."""
    counts = Counter(example.shape for example in examples)
    shown = _from_each_file_first(sorted(examples, key=lambda example: -counts[example.shape]))[:_EXAMPLES_SHOWN]
    sample = ConventionSample(subject=subject.label, forms=dict(counts.most_common()))
    observations = [
        Observation(
            finding=sample, evidence=context.repository.cite(context.evidence_log, shown[0].path, shown[0].line)
        )
    ]
    enclosing = [context.code.outline(example.path).around(example.line) for example in shown]
    for example, definition in zip(shown, enclosing, strict=True):
        place = Place(path=example.path, line=example.line, symbol=definition.label if definition else "")
        finding = ConventionExample(form=example.shape, place=place)
        observations.append(
            Observation(
                finding=finding, evidence=context.repository.cite(context.evidence_log, example.path, example.line)
            )
        )
    paths = dict.fromkeys(example.path for example in examples)
    matches = [Match(path=path, lines=sorted(e.line for e in examples if e.path == path)) for path in paths]
    return Answer(
        stop_reason,
        True,
        observations,
        matches,
        noun="example",
        starts=[definition for definition in enclosing if definition][:1],
    )


def _from_each_file_first(examples: list[_Example]) -> list[_Example]:
    """Reorder the examples so that each file's first one comes before any file's second."""
    firsts = {example.path: example for example in reversed(examples)}
    return sorted(examples, key=lambda example: example != firsts[example.path])
