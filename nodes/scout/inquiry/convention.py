"""PATTERN: collect examples, count what they have in common, show five."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from nodes.code.outline import outline_of
from nodes.repository.kinds import is_migration, language_of
from nodes.scout.folders import across_folders
from nodes.scout.inquiry.inquiry import Answer, ScoutContext
from nodes.scout.inquiry.subjects import Subject, subjects_of
from state.findings import ConventionExample, ConventionSample, Place
from state.ranked import Match, Observation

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
