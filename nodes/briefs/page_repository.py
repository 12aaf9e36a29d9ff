"""The page's lines about the repository."""

from collections import Counter

from nodes.briefs.text import READER, Item, code, items_of
from nodes.code.named_tests import is_test_case
from nodes.common.text_patterns import LOOKS_LIKE_CODE
from nodes.common.wording import counted, listed, one_line
from nodes.common.words import words
from nodes.repository.kinds import language_of
from state.brief import Brief
from state.project import Command
from state.ranked import FileEntry, FileUse, NewFile, Occurrence, Sibling, SiblingUse
from state.scout import ScoutReport

# The page's lines about the files of a change: what to copy, what to create, and what is only suggested.


MAX_LESS_LIKELY = 5
MAX_OTHER_PLACES = 12
MAX_TESTS = 2


def shown_siblings(report: ScoutReport) -> list[Sibling]:
    """List the siblings that the caller named, or else the one whose family takes the request's new name."""
    given = [sibling for sibling in report.siblings if sibling.given]
    return given or [sibling for sibling in report.siblings[:1] if report.located]


def sibling_items(report: ScoutReport) -> list[Item]:
    """Say what to copy, where it occurs, and which files to create."""
    items = []
    for sibling in shown_siblings(report):
        entries = _entries_with(sibling, report)
        items.append(Item(_sibling_sentence(sibling), sibling.evidence))
        items += [_file_item(entry, with_reason=False) for entry in entries]
        items += _other_places(sibling, entries, report)
    return items + [_new_file_item(file) for file in new_files(report)]


def file_items(report: ScoutReport) -> list[Item]:
    """List the likely files, each with its line of code, and then name the less likely ones and the tests."""
    told = {entry.path for sibling in shown_siblings(report) for entry in _entries_with(sibling, report)}
    likely = likely_entries(report)
    items = [_file_item(entry) for entry in likely if entry.path not in told]
    if told:
        return items
    if others := [entry for entry in report.files if entry not in likely][:MAX_LESS_LIKELY]:
        lead = "Less likely" if likely else "No file stands out. The nearest are"
        items.append(Item(f"{lead}: {', '.join(_place(entry) for entry in others)}."))
    if tests := list(dict.fromkeys(test for entry in likely[:1] for test in entry.tests))[:MAX_TESTS]:
        items.append(Item(f"Related tests: {', '.join(map(code, tests))}."))
    return items


def likely_entries(report: ScoutReport) -> list[FileEntry]:
    """Pick the files that get a line of their own."""
    if report.search.is_question:
        return report.files
    if not report.located:
        return []
    if any(entry.chosen for entry in report.files):
        return [entry for entry in report.files if entry.sure]
    return [entry for entry in report.files if entry.is_likely or (entry.has_reason and entry.role != "migration")]


def new_files(report: ScoutReport) -> list[NewFile]:
    """List the sibling's own files under the new name. Whether a migration is needed is too often a guess."""
    return [file for file in report.new_files if file.kind != "migration"] if shown_siblings(report) else []


def _entries_with(sibling: Sibling, report: ScoutReport) -> list[FileEntry]:
    """Pick the likely files that are listed for a line on which the sibling occurs."""
    lines = {place.path: place.lines for place in sibling.places if not place.own}
    return [entry for entry in likely_entries(report) if entry.line in lines.get(entry.path, [])]


def _sibling_sentence(sibling: Sibling) -> str:
    sentence = f"{code(sibling.name)} is at {code(f'{sibling.path}:{sibling.line}')}"
    if sibling.family and sibling.family.kind in ("folders", "files"):
        sentence += f", one of {sibling.family.size} {sibling.family.kind} {code(sibling.family.name)}"
    translations = sum(place.role == "translation" for place in sibling.places)
    # Comments and other owners' namesakes are left out, so this is not a count of every match.
    sentence += f". It was traced to {counted(len(sibling.places) - translations, 'file')}"
    if translations:
        sentence += f" and {counted(translations, 'translation')}"
    if sibling.added_by:
        sentence += f", and {code(sibling.added_by[:8])} added it"
    return f"{sentence}."


def _other_places(sibling: Sibling, entries: list[FileEntry], report: ScoutReport) -> list[Item]:
    """Name the sibling's files that have no line of their own, so that its occurrences are complete."""
    told = {entry.path for entry in entries} | {file.like for file in new_files(report)}
    rest = [place for place in sibling.places if place.path not in told and place.role != "translation"]
    rest.sort(key=lambda place: (is_test_case(place.path), -len(place.lines)))
    if not rest:
        return []
    return [Item(f"{'Also in' if entries else 'In'} {listed(list(map(_counted_place, rest)), MAX_OTHER_PLACES)}.")]


def _counted_place(place: SiblingUse) -> str:
    count = f" ({len(place.lines)} lines)" if len(place.lines) > 1 else ""
    return code(f"{place.path}:{place.line}") + count


def _new_file_item(file: NewFile) -> Item:
    return Item(f"New file, like {code(file.like or '')}: {code(file.path)}.", file.evidence[:1])


def _file_item(entry: FileEntry, *, with_reason: bool = True) -> Item:
    """Give a file's line of code, and the exact fact or the reader's sentence for which it is listed."""
    notes = []
    if entry.chosen:
        notes.append(f"{READER}: {entry.why.rstrip('.')}")
    elif entry.has_reason and (with_reason or not entry.code):
        notes.append(entry.why.rstrip("."))
    if entry.generated_by:
        notes.append(f"generated by {code(entry.generated_by.strip('`'))}")
    line = f": {code(entry.code)}" if entry.code else ""
    return Item(_place(entry) + line + (f" ({'; '.join(notes)})" if notes else ""), entry.evidence[:1])


def _place(entry: FileEntry) -> str:
    return code(f"{entry.path}:{entry.line}")


# The page's lines on where the request's names, its quotations and the caller's terms occur.


MAX_NAMES = 4
MAX_TERMS = 2
MAX_FILES = 5
PAGE_OCCURRENCES_MAX_TESTS = 2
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
        sentences.append(f"Tests: {listed([code(use.path) for use in found.tests], PAGE_OCCURRENCES_MAX_TESTS)}.")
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
        return f"{extent}, in {_page_occurrences_place(found.files[0], with_count=False)}"
    places = listed([_page_occurrences_place(use, with_count=True) for use in found.files], MAX_FILES)
    return f"{extent} in {counted(len(found.files), 'file')}: {places}"


def _page_occurrences_place(use: FileUse, *, with_count: bool) -> str:
    notes = [str(use.count)] if with_count else []
    if use.assigns:
        notes.append(f"assigned on line {use.assigns[0]}")
    place = f"{use.path}:{use.lines[0]}" if with_count or use.count == 1 else use.path
    return code(place) + (f" ({', '.join(notes)})" if notes else "")


_MATCHES_SHOWN = 10
MAX_PRECEDENTS = 2
MAX_PRECEDENT_FILES = 10


def already_there(brief: Brief) -> list[Item]:
    claim = brief.scout.already_exists if brief.scout else None
    return items_of([claim]) if claim and claim.by_reader else []


def rules(brief: Brief) -> list[Item]:
    found = sorted(brief.scout.rules if brief.scout else [], key=lambda rule: not rule.blocker)
    return [Item(("Blocker: " if rule.blocker else "") + rule.text, rule.evidence) for rule in found[:5]]


def facts(brief: Brief) -> list[Item]:
    """Say where the request's names occur, and which occur nowhere."""
    if not brief.scout:
        return []
    items = occurrence_items(brief.scout) + items_of(brief.scout.observations)
    items += _absences(brief.scout)
    if unseen := brief.scout.inspect_by_hand:
        items.insert(0, Item(f"Not read, so inspect by hand: {', '.join(map(code, unseen[:6]))}."))
    return items


def _absences(report: ScoutReport) -> list[Item]:
    """Say what occurs nowhere. That a plain word is missing matters only to a question, or for a new family member."""
    absent = {term.lower(): term for absence in report.absences for term in absence.terms}
    takes_plain_words = report.search.is_question or bool(report.siblings)
    shown = [term for term in absent.values() if takes_plain_words or LOOKS_LIKE_CODE.search(term)]
    if not shown:
        return []
    searched = counted(min(absence.files_searched for absence in report.absences), "file")
    return [Item(f"Not found in {searched}: {', '.join(shown)}.")]


def precedents(brief: Brief) -> list[Item]:
    """List the earlier commits whose files are a checklist for this change."""
    if not brief.scout or not brief.scout.located:
        return []
    items = []
    for precedent in [each for each in brief.scout.precedents if each.is_checklist][:MAX_PRECEDENTS]:
        when = f" ({precedent.date[:10]})" if precedent.date else ""
        changed = f": {_file_names(precedent.files, MAX_PRECEDENT_FILES)}" if precedent.files else ""
        text = f"{code(precedent.commit[:8])} {one_line(precedent.subject, 100).rstrip('.')}{when}{changed}."
        items.append(Item(text, precedent.evidence))
    return items + items_of([brief.scout.pattern_changed]) if items else []


def matches(brief: Brief) -> list[Item]:
    if not brief.scout or not brief.scout.matches:
        return []
    found, command = brief.scout.matches, brief.scout.matches_command
    lines = counted(sum(len(match.lines) for match in found), "line")
    text = f"{min(len(found), _MATCHES_SHOWN)} of {counted(len(found), 'file')}, with {lines} in all"
    shown = ", ".join(code(f"{m.path}:{m.lines[0]}" if m.lines else m.path) for m in found[:_MATCHES_SHOWN])
    rest = [Item(f"All of them: {code(command)}")] if command else []
    in_the_table = {match.path for match in found} <= {entry.path for entry in brief.scout.files}
    return rest if brief.scout.search.is_question and in_the_table else [Item(f"{text}: {shown}."), *rest]


def constraints(brief: Brief) -> list[Item]:
    if not brief.scout:
        return []
    bearing = [constraint for constraint in brief.scout.constraints if constraint.relevant]
    return items_of(bearing[:6])


def commands(brief: Brief) -> list[Item]:
    if not brief.scout or not brief.scout.located:
        return []
    if brief.scout.search.is_question and brief.scout.strategy != "SURVEY":
        return []
    items, prepared = [], set[str]()
    for command in [command for command in brief.scout.commands if command.relevant][:4]:
        items.append(Item(how_to_run(command, prepared), command.evidence[:1]))
    return items


def how_to_run(command: Command, prepared: set[str]) -> str:
    """`prepared` has the steps that earlier lines have told, and gains those of this one."""
    steps = [code(step) for step in command.before if step not in prepared]
    prepared.update(command.before)
    place = "" if command.cwd in ("", ".") else f"in {code(command.cwd + '/')}: "
    lead = command.purpose.capitalize()
    if command.services:
        lead += f", with {listed([code(service) for service in command.services])} running"
    if command.variables:
        lead += f" (it sets {listed([code(name) for name in command.variables[:3]])})"
    if steps:
        return f"{lead}: {', '.join(steps)}, then {place}{code(command.narrowed or command.command)}."
    after = " (set up as above)" if command.before else ""
    return f"{lead}{after}{', ' if place else ': '}{place}{code(command.narrowed or command.command)}."


def _file_names(paths: list[str], limit: int) -> str:
    """Bare names where they are unambiguous, since the page has little room."""
    uses = Counter(path.rpartition("/")[2] for path in paths)
    names = [code(name if uses[name := path.rpartition("/")[2]] == 1 else path) for path in paths[:limit]]
    return listed(names + ([f"{len(paths) - limit} more"] if paths[limit:] else []))
