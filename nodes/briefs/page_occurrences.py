"""The page's lines on where the request's names, its quotations and the caller's terms occur."""

from nodes.briefs.page_parts import Item
from nodes.briefs.text import code
from nodes.common.wording import counted, listed, one_line
from nodes.common.words import words
from nodes.repository.kinds import language_of
from state.occurrences import FileUse, Occurrence
from state.scout import ScoutReport

MAX_NAMES = 4
MAX_TERMS = 2
MAX_FILES = 5
MAX_TESTS = 2
MAX_DEFINITIONS = 2
MAX_TEXT_LENGTH = 60
TOP_FILES = 3
LEAST_SHARE = 0.25  # A term is shown only if this share of its lines is in the top files.
MAX_FILES_OF_A_TERM = 12
MAX_FILES_OF_A_WORD = 5  # A single word in more files than this has several meanings.
COMMON_FILES = 15  # A name in more files than this, and in more than COMMON_SHARE of all, says nothing.
COMMON_SHARE = 0.05


def occurrence_items(report: ScoutReport) -> list[Item]:
    """Write one line for each of the few names that tell where the change is."""
    return [occurrence_item(each) for each in _worth_showing(report)]


def occurrence_item(found: Occurrence) -> Item:
    """Say where a name is defined, which files have it on how many lines, and which tests name it."""
    sentences = [f"{_subject(found)} {_defined(found)}is {_uses(found)}."]
    if found.tests:
        sentences.append(f"Tests: {listed([code(use.path) for use in found.tests], MAX_TESTS)}.")
    if generated := [code(use.path) for use in found.others if use.kind == "generated" and language_of(use.path)]:
        sentences.append(f"Generated: {listed(generated, 1)}.")
    if apart := [f"{kind}s" for kind in ("migration", "translation") if any(use.kind == kind for use in found.others)]:
        sentences.append(f"Also in {listed(apart)}.")
    return Item(" ".join(sentences), found.evidence)


def _worth_showing(report: ScoutReport) -> list[Occurrence]:
    """Choose the request's own names first, and then the terms that are most concentrated in the top files."""
    top = [entry.path for entry in report.files[:TOP_FILES]]
    most_files = max(COMMON_FILES, COMMON_SHARE * report.files_scanned)
    rare = [each for each in report.occurrences if each.evidence and 0 < len(each.files) <= most_files]
    asked = [each for each in rare if _is_asked_about(each, top, report.occurrences)]
    hinted = [each for each in rare if each not in asked and _locates_the_change(each, top, report.occurrences)]
    hinted.sort(key=lambda each: -_share_in(top, each) - _share_in(top[:1], each))
    # The answer to a question already says where its names are.
    shown = [] if report.search.is_question else _with_new_files(asked, [])
    return [*shown, *_with_new_files(hinted, shown)[:MAX_TERMS]][:MAX_NAMES]


def _with_new_files(candidates: list[Occurrence], shown: list[Occurrence]) -> list[Occurrence]:
    """Keep each name that leads to a file which no earlier line has named."""
    named = {use.path for each in shown for use in each.files[:MAX_FILES]}
    kept = []
    for candidate in candidates:
        paths = {use.path for use in candidate.files[:MAX_FILES]}
        # A name that the request gives is still worth a line for its definition.
        if not paths <= named or (candidate.in_request and candidate.definitions and not shown):
            kept.append(candidate)
            named |= paths
    return kept


def _is_asked_about(found: Occurrence, top: list[str], everything: list[Occurrence]) -> bool:
    """Say whether the request means this very name or text. What it quotes may be only an example of data."""
    if not found.in_request or found.is_longer:
        return False
    if found.kind == "text":
        has_key = any(each.kind == "key" and found.name in each.asked for each in everything)
        # The line on its key tells where a message is used.
        return not has_key and _share_in(top, found) > 0
    return len(words(found.name)) > 1 or len(found.definitions) == 1 or len(found.files) <= MAX_FILES_OF_A_WORD


def _locates_the_change(found: Occurrence, top: list[str], everything: list[Occurrence]) -> bool:
    """Say whether a guessed term is rare, lies largely in the top files, and is more than a lone definition."""
    if found.is_longer:
        # It stands for a term only if it is that term's commonest name, and the term is not itself defined.
        rivals = [each for each in everything if each.asked[0] == found.asked[0] and each is not found]
        if any(each.line_count > found.line_count or (each.definitions and not each.is_longer) for each in rivals):
            return False
    is_plain_word = len(words(found.name)) == 1
    is_rare = len(found.files) <= (MAX_FILES_OF_A_WORD if is_plain_word else MAX_FILES_OF_A_TERM)
    is_used = found.line_count > len(found.definitions) or bool(found.tests)
    return is_rare and is_used and _share_in(top, found) >= LEAST_SHARE


def _share_in(paths: list[str], found: Occurrence) -> float:
    return sum(use.count for use in found.files if use.path in paths) / found.line_count


def _subject(found: Occurrence) -> str:
    if found.kind == "text":
        return f'"{one_line(found.name, MAX_TEXT_LENGTH)}"'
    if found.kind == "key":
        return f'{code(found.name)}, the key of "{one_line(found.asked[0], MAX_TEXT_LENGTH)}",'
    others = [code(spelling) for spelling in found.spellings[1:]]
    return code(found.name) + (f" (with {listed(others, 2)})" if others else "")


def _defined(found: Occurrence) -> str:
    places = [code(f"{each.path}:{each.line}") for each in found.definitions]
    if len(places) > MAX_DEFINITIONS:
        return f"has {len(places)} definitions, which may be unrelated, and "
    if len(places) > 1:
        return f"is defined at both {listed(places)}, and "
    return f"is defined at {places[0]}, and " if places else ""


def _uses(found: Occurrence) -> str:
    bound = "" if found.complete else "at least "
    extent = f"on {bound}{counted(found.line_count, 'line')}"
    if len(found.files) == 1:
        return f"{extent}, in {_place(found.files[0], with_count=False)}"
    places = listed([_place(use, with_count=True) for use in found.files], MAX_FILES)
    return f"{extent} in {counted(len(found.files), 'file')}: {places}"


def _place(use: FileUse, *, with_count: bool) -> str:
    notes = [str(use.count)] if with_count else []
    if use.assigns:
        notes.append(f"assigned on line {use.assigns[0]}")
    place = f"{use.path}:{use.lines[0]}" if with_count or use.count == 1 else use.path
    return code(place) + (f" ({', '.join(notes)})" if notes else "")
