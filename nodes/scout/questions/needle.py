"""Answer "where is it?" (the NEEDLE strategy): by an exact name, then by a similar one, then by matching lines."""

import re
from difflib import SequenceMatcher

from nodes.common.spellings import casings_of, spelling_key
from nodes.common.words import terms
from nodes.repository.kinds import language_of
from nodes.repository.paths import stem_of
from nodes.scout.questions.question import Answer, ScoutContext, SearchTarget, search_targets
from state.code import Definition
from state.findings import DefinedAt, FileExists, MatchingLine, Place, SimilarName
from state.ranked import Match, Observation

_MAX_PLACES = 3
_FILES_FOR_SIMILAR_NAMES = 5
_FILES_FOR_CONTENT = 20
_MIN_SPELLING_SIMILARITY = 0.8
_MIN_SIMILARITY = 0.25
_WRAPPER_LINES = 5  # A shorter definition probably only passes the call on.


def find_needle(context: ScoutContext, wider: bool) -> Answer:
    """Find where something is: by its exact name, by a similar name, or by lines that match. `wider` loosens the
    terms.
    """
    if not wider and (exact := _find_exact_name(context)).answered:
        return exact
    near = None if wider else _find_similar_names(context)
    if near and not context.question.names:
        return near
    # A name that occurs in the code just as it was asked for is no misspelling of another.
    return _find_in_content(context, wider) or near or Answer("no matching name or line was found")


def _find_exact_name(context: ScoutContext) -> Answer:
    """Find the definitions, or else the files, that have exactly a name of the question."""
    question = context.question
    answer = Answer("a match of quality 0.9 or more: an exact name or definition")
    for spellings in [[name] for name in question.names] or [_spellings(question.words)]:
        if not spellings or not context.budget.take_search(f"the name {spellings[0]}"):
            continue
        defined = [symbol for name in spellings for symbol in _definitions_named(name, context)]
        files = [Definition("", path, 1) for path in _files_named(spellings, context)]
        found = _best_first(defined or files, context)
        answer.observations += [_observe_place(symbol, context) for symbol in found[:_MAX_PLACES]]
        answer.places += found[:_MAX_PLACES]
        answer.starts += [symbol for symbol in found[: 1 if question.names[1:] else _MAX_PLACES] if symbol.name]
        answer.matches += _as_matches(found)
    answer.answered = bool(answer.places)
    return answer


def _spellings(parts: list[str]) -> list[str]:
    """List the names that the question's words may stand for. One capitalised word is taken as it is written."""
    if not parts or (len(parts) == 1 and parts[0].istitle()):
        return list(parts)
    return casings_of("_".join(parts))


def _definitions_named(written: str, context: ScoutContext) -> list[Definition]:
    """Find the definitions of a name, which may be qualified by its class or module, as in `Cart.total`."""
    *qualifiers, name = re.split(r"\.|::|#|->", written)
    if qualifiers and language_of(written):
        return []
    places = [
        found
        for found in context.repository.index.definitions(name)
        if found.name == name and found.path in context.repository
    ]
    if not qualifiers:
        return [found for found in places if found.is_major] or places
    owned = [symbol for symbol in places if symbol.owner == qualifiers[-1]]
    return owned or [symbol for symbol in places if qualifiers[-1] in re.split(r"[/.]", symbol.path)]


def _files_named(spellings: list[str], context: ScoutContext) -> list[str]:
    """Find the files whose path ends with one of the spellings, or else the source files named so without an
    extension.
    """
    wanted = {name.lower() for name in spellings} | {name.lower().replace("_", "-") for name in spellings}
    endings = tuple(f"/{name.removeprefix('./')}" for name in wanted)
    paths = context.repository.paths
    whole = [path for path in paths if f"/{path.lower()}".endswith(endings)]
    return whole or [
        path for path in paths if stem_of(path).lower() in wanted and context.repository.index.kind_of(path) == "source"
    ]


def _best_first(symbols: list[Definition], context: ScoutContext) -> list[Definition]:
    """Sort definitions with source before tests. Among those that will be shown, short wrappers come last."""
    ranks = {path: place for place, path in enumerate(context.source_first([symbol.path for symbol in symbols]))}
    ordered = sorted(symbols, key=lambda symbol: (ranks[symbol.path], symbol.line))
    shown = ordered[:_MAX_PLACES]
    shown.sort(key=lambda symbol: (context.repository.index.kind_of(symbol.path) != "source", _is_wrapper(symbol)))
    return shown + ordered[_MAX_PLACES:]


def _is_wrapper(symbol: Definition) -> bool:
    return bool(symbol.name) and symbol.last_line - symbol.line < _WRAPPER_LINES


def _observe_place(symbol: Definition, context: ScoutContext) -> Observation:
    """Make the finding that a definition is at its line, with a quote. One with no name means the whole file."""
    if not symbol.name:
        return Observation(
            finding=FileExists(path=symbol.path),
            evidence=context.repository.cite(context.evidence_log, symbol.path, 1, 3),
        )
    return Observation(
        finding=_defined_at(symbol), evidence=context.repository.cite(context.evidence_log, symbol.path, symbol.line)
    )


def _defined_at(symbol: Definition) -> DefinedAt:
    return DefinedAt(symbol=symbol.label, path=symbol.path, line=symbol.line)


def _find_similar_names(context: ScoutContext) -> Answer | None:
    """Find definitions in the top files whose names are spelt nearly like the question's, or hold its words."""
    question, scored = context.question, []
    if not context.budget.take_search(f"names near {question.subject}"):
        return None
    for place, entry in enumerate(context.files[:_FILES_FOR_SIMILAR_NAMES]):
        for symbol in context.repository.index.symbols(entry.path):
            quality = _similarity(symbol.name, entry.path, question.names, question.words)
            if quality >= _MIN_SIMILARITY and not symbol.is_test:
                scored.append((-quality, place, symbol.line, symbol))
    found = [item[-1] for item in sorted(scored, key=lambda item: item[:3])][:_MAX_PLACES]
    if not found:
        return None
    observations = [_observe_place(symbol, context) for symbol in found]
    if question.names:
        observations[0].finding = SimilarName(asked=question.searched, found=_defined_at(found[0]))
    return Answer("similar names were found", True, observations, _as_matches(found), places=found, starts=found[:1])


def _similarity(name: str, path: str, names: list[str], asked: list[str]) -> float:
    """Score from 0 to 1 how like the question a defined name is: by spelling if it gives `names`, and otherwise by
    the words in common. Every asked word must be in the name or the path.
    """
    if names:
        ratio = max(SequenceMatcher(None, spelling_key(name), spelling_key(other)).ratio() for other in names)
        return ratio if ratio >= _MIN_SPELLING_SIMILARITY else 0
    wanted = set(terms(" ".join(asked)))
    in_name = set(terms(name))
    if not wanted & in_name or not wanted <= in_name | set(terms(path)):
        return 0
    return len(wanted & in_name) / len(wanted | in_name)


def _find_in_content(context: ScoutContext, wider: bool) -> Answer | None:
    """Answer with the first files that have matching lines, from the strictest search that finds any."""
    for subject in search_targets(context.question, context.repository, context.budget, wider):
        if matches := _first_matches(subject, context):
            enclosing = [context.code.outline(match.path).around(match.lines[0]) for match in matches]
            observations = [_observe_line(subject, *pair, context) for pair in zip(matches, enclosing, strict=True)]
            starts = [symbol for symbol in enclosing if symbol][:1]
            return Answer("matching lines were found, but no definition", True, observations, matches, starts=starts)
    return None


def _first_matches(subject: SearchTarget, context: ScoutContext) -> list[Match]:
    """Find the matching lines of the first few files that have any, leaving out test code.

    An import only leads to where something is done, so imports count only if no other line matches.
    """
    matches: list[Match] = []
    imports: list[Match] = []
    # A plain word turns up by chance in the hashes of a lock file, so only an exact name is sought in generated files.
    paths = [path for path in subject.paths if subject.literal or context.repository.index.kind_of(path) != "generated"]
    for path in context.source_first(paths)[:_FILES_FOR_CONTENT]:
        outline = context.code.outline(path)
        found = [(number, line) for number, line in subject.lines(outline.text) if not outline.is_test(number)]
        if lines := [number for number, _ in found if not outline.is_import(number)]:
            matches.append(Match(path=path, lines=lines))
        elif found:
            imports.append(Match(path=path, lines=[number for number, _ in found]))
        if len(matches) == _MAX_PLACES:
            break
    return matches or imports[:_MAX_PLACES]


def _observe_line(
    subject: SearchTarget, match: Match, definition: Definition | None, context: ScoutContext
) -> Observation:
    """Make the finding for a file's first matching line, with the definition around it and a quote."""
    place = Place(path=match.path, line=match.lines[0], symbol=definition.label if definition else "")
    line = context.budget.skim(context.repository, match.path).split("\n")[match.lines[0] - 1]
    what = f"`{subject.shape(line)}`" if subject.marker else subject.label
    return Observation(
        finding=MatchingLine(place=place, match=what),
        evidence=context.repository.cite(context.evidence_log, match.path, match.lines[0]),
    )


def _as_matches(symbols: list[Definition]) -> list[Match]:
    """Group definitions into one match for each file."""
    lines: dict[str, list[int]] = {}
    for symbol in symbols:
        lines.setdefault(symbol.path, []).append(symbol.line)
    return [Match(path=path, lines=numbers) for path, numbers in lines.items()]
