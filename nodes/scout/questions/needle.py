"""NEEDLE: an exact file name or symbol, then near names, then content."""

import re
from difflib import SequenceMatcher

from nodes.common.spellings import casings_of, spelling_key
from nodes.common.words import terms
from nodes.repository.kinds import language_of
from nodes.repository.paths import stem_of
from nodes.scout.questions.question import Answer, ScoutContext, Subject, subjects_of
from state.code import Definition
from state.findings import DefinedAt, FileExists, MatchingLine, Place, SimilarName
from state.ranked import Match, Observation

_SHOWN = 3
_FILES_TRIED = 5
_NEAR_SPELLING = 0.8
_NEAR_WORDS = 0.25
_THIN_BODY = 5


def find_needle(context: ScoutContext, wider: bool) -> Answer:
    if not wider and (exact := find_exact(context)).answered:
        return exact
    near = None if wider else _near_names(context)
    if near and not context.question.names:
        return near
    # A name that stands in the code just as it was asked for is no misspelling of another.
    return _in_content(context, wider) or near or Answer("no matching name or line was found")


def find_exact(context: ScoutContext) -> Answer:
    question = context.question
    answer = Answer("a match of quality 0.9 or more: an exact name or definition")
    for spellings in [[name] for name in question.names] or [_spellings(question.words)]:
        if not spellings or not context.budget.take_search(f"the name {spellings[0]}"):
            continue
        defined = [symbol for name in spellings for symbol in _defined_as(name, context)]
        files = [Definition("", path, 1) for path in _files_called(spellings, context)]
        found = _best_first(defined or files, context)
        answer.observations += [_located(symbol, context) for symbol in found[:_SHOWN]]
        answer.places += found[:_SHOWN]
        answer.starts += [symbol for symbol in found[: 1 if question.names[1:] else _SHOWN] if symbol.name]
        answer.matches += _as_matches(found)
    answer.answered = bool(answer.places)
    return answer


def _spellings(parts: list[str]) -> list[str]:
    """List the names that the question's words may stand for. One capitalised word is taken as it is written."""
    if not parts or (len(parts) == 1 and parts[0].istitle()):
        return list(parts)
    return casings_of("_".join(parts))


def _defined_as(written: str, context: ScoutContext) -> list[Definition]:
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


def _files_called(spellings: list[str], context: ScoutContext) -> list[str]:
    wanted = {name.lower() for name in spellings} | {name.lower().replace("_", "-") for name in spellings}
    endings = tuple(f"/{name.removeprefix('./')}" for name in wanted)
    paths = context.repository.paths
    whole = [path for path in paths if f"/{path.lower()}".endswith(endings)]
    return whole or [
        path for path in paths if stem_of(path).lower() in wanted and context.repository.index.kind_of(path) == "source"
    ]


def _best_first(symbols: list[Definition], context: ScoutContext) -> list[Definition]:
    """Source before tests. Of those that are shown, mere wrappers come last."""
    ranks = {path: place for place, path in enumerate(context.source_first([symbol.path for symbol in symbols]))}
    ordered = sorted(symbols, key=lambda symbol: (ranks[symbol.path], symbol.line))
    shown = ordered[:_SHOWN]
    shown.sort(key=lambda symbol: (context.repository.index.kind_of(symbol.path) != "source", _is_thin(symbol)))
    return shown + ordered[_SHOWN:]


def _is_thin(symbol: Definition) -> bool:
    return bool(symbol.name) and symbol.last_line - symbol.line < _THIN_BODY


def _located(symbol: Definition, context: ScoutContext) -> Observation:
    if not symbol.name:
        return Observation(
            finding=FileExists(path=symbol.path), evidence=context.repository.cite(context.ledger, symbol.path, 1, 3)
        )
    return Observation(
        finding=_defined_at(symbol), evidence=context.repository.cite(context.ledger, symbol.path, symbol.line)
    )


def _defined_at(symbol: Definition) -> DefinedAt:
    return DefinedAt(symbol=symbol.label, path=symbol.path, line=symbol.line)


def _near_names(context: ScoutContext) -> Answer | None:
    """Definitions in the best files whose names are spelt nearly so, or hold the question's words."""
    question, scored = context.question, []
    if not context.budget.take_search(f"names near {question.subject}"):
        return None
    for place, entry in enumerate(context.files[:_FILES_TRIED]):
        for symbol in context.repository.index.symbols(entry.path):
            quality = _nearness(symbol.name, entry.path, question.names, question.words)
            if quality >= _NEAR_WORDS and not symbol.is_test:
                scored.append((-quality, place, symbol.line, symbol))
    found = [item[-1] for item in sorted(scored, key=lambda item: item[:3])][:_SHOWN]
    if not found:
        return None
    observations = [_located(symbol, context) for symbol in found]
    if question.names:
        observations[0].finding = SimilarName(asked=question.searched, found=_defined_at(found[0]))
    return Answer("similar names were found", True, observations, _as_matches(found), places=found, starts=found[:1])


def _nearness(name: str, path: str, names: list[str], asked: list[str]) -> float:
    if names:
        ratio = max(SequenceMatcher(None, spelling_key(name), spelling_key(other)).ratio() for other in names)
        return ratio if ratio >= _NEAR_SPELLING else 0
    wanted, own = set(terms(" ".join(asked))), set(terms(name))
    return len(wanted & own) / len(wanted | own) if wanted & own and wanted <= own | set(terms(path)) else 0


def _in_content(context: ScoutContext, wider: bool) -> Answer | None:
    for subject in subjects_of(context.question, context.repository, context.budget, wider):
        if matches := _first_matches(subject, context):
            holders = [context.code.outline(match.path).around(match.lines[0]) for match in matches]
            observations = [_seen(subject, *pair, context) for pair in zip(matches, holders, strict=True)]
            starts = [symbol for symbol in holders if symbol][:1]
            return Answer("matching lines were found, but no definition", True, observations, matches, starts=starts)
    return None


def _first_matches(subject: Subject, context: ScoutContext) -> list[Match]:
    """An import only leads to where something is done, so imports count only if no other line matches."""
    matches: list[Match] = []
    imports: list[Match] = []
    # A plain word turns up by chance in the hashes of a lock file, so only an exact name is sought in generated files.
    paths = [path for path in subject.paths if subject.literal or context.repository.index.kind_of(path) != "generated"]
    for path in context.source_first(paths)[: 4 * _FILES_TRIED]:
        outline = context.code.outline(path)
        found = [(number, line) for number, line in subject.lines(outline.text) if not outline.is_test(number)]
        if lines := [number for number, _ in found if not outline.is_import(number)]:
            matches.append(Match(path=path, lines=lines))
        elif found:
            imports.append(Match(path=path, lines=[number for number, _ in found]))
        if len(matches) == _SHOWN:
            break
    return matches or imports[:_SHOWN]


def _seen(subject: Subject, match: Match, holder: Definition | None, context: ScoutContext) -> Observation:
    place = Place(path=match.path, line=match.lines[0], symbol=holder.label if holder else "")
    line = context.budget.skim(context.repository, match.path).split("\n")[match.lines[0] - 1]
    what = f"`{subject.shape(line)}`" if subject.marker else subject.label
    return Observation(
        finding=MatchingLine(place=place, match=what),
        evidence=context.repository.cite(context.ledger, match.path, match.lines[0]),
    )


def _as_matches(symbols: list[Definition]) -> list[Match]:
    lines: dict[str, list[int]] = {}
    for symbol in symbols:
        lines.setdefault(symbol.path, []).append(symbol.line)
    return [Match(path=path, lines=numbers) for path, numbers in lines.items()]
