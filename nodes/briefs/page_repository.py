"""The page's lines about the repository: files to change, code to copy, occurrences, rules and commands.

A sibling is an existing thing of the kind that the request adds, such as another parser. A precedent is an earlier
commit that made a similar change.
"""

from collections import Counter
from posixpath import basename

from nodes.briefs.text import AGENT_LABEL, PageItem, code, items_of
from nodes.code.named_tests import is_test_case
from nodes.common.text_patterns import LOOKS_LIKE_CODE
from nodes.common.wording import counted, listed, one_line
from nodes.common.words import words
from nodes.repository.kinds import language_of
from state.brief import Brief
from state.project import Command
from state.ranked import FileEntry, FileUse, NewFile, Occurrence, Sibling, SiblingUse
from state.scout import ScoutReport

# How much of each list the page shows.
_MAX_LESS_LIKELY_FILES = 5
_MAX_OTHER_PLACES = 12
_MAX_TESTS = 2
_MAX_OCCURRENCE_LINES = 4
_MAX_TERM_LINES = 2
_MAX_FILES_PER_NAME = 5
_MAX_DEFINITIONS = 2
_MAX_OTHER_SPELLINGS = 2
_MAX_QUOTED_LENGTH = 60
_MAX_RULES = 5
_MAX_UNREAD_PATHS = 6
_MAX_MATCHES = 10
_MAX_PRECEDENTS = 2
_MAX_PRECEDENT_FILES = 10
_MAX_COMMIT_SUBJECT_LENGTH = 100
_MAX_CONSTRAINTS = 6
_MAX_COMMANDS = 4
_MAX_VARIABLES = 3

# Which names and search terms are specific enough to get a line.
_TOP_FILE_COUNT = 3
_MIN_SHARE_IN_TOP_FILES = 0.25  # A term is shown only if this share of its lines is in the top files.
_MAX_FILES_OF_A_TERM = 12
_MAX_FILES_OF_A_WORD = 5  # A single word in more files than this has several meanings.
_COMMON_NAME_FILES = 15  # A name in more files than this, and in more than the share below, says nothing.
_COMMON_NAME_SHARE = 0.05

# The files of a change: what to copy, what to create, and what is only suggested.


def shown_siblings(report: ScoutReport) -> list[Sibling]:
    """List the existing things that the page offers as models to copy.

    They are those that the caller named with `--like`. Otherwise it is the best one found, if the request matched the
    code.
    """
    given = [sibling for sibling in report.siblings if sibling.given]
    return given or [sibling for sibling in report.siblings[:1] if report.located]


def sibling_items(report: ScoutReport) -> list[PageItem]:
    """Say what to copy, where it occurs, and which files to create."""
    items = []
    for sibling in shown_siblings(report):
        entries = _entries_with_sibling(sibling, report)
        items.append(PageItem(_sibling_sentence(sibling), sibling.evidence))
        items += [_file_item(entry, with_reason=False) for entry in entries]
        items += _other_sibling_places(sibling, entries, report)
    return items + [_new_file_item(file) for file in new_files(report)]


def file_items(report: ScoutReport) -> list[PageItem]:
    """List the likely files, each with its line of code, and then name the less likely ones and the tests."""
    already_listed = {
        entry.path for sibling in shown_siblings(report) for entry in _entries_with_sibling(sibling, report)
    }
    likely = likely_entries(report)
    items = [_file_item(entry) for entry in likely if entry.path not in already_listed]
    if already_listed:
        return items
    if others := [entry for entry in report.files if entry not in likely][:_MAX_LESS_LIKELY_FILES]:
        lead = "Less likely" if likely else "No file stands out. The nearest are"
        items.append(PageItem(f"{lead}: {', '.join(_entry_place(entry) for entry in others)}."))
    if tests := list(dict.fromkeys(test for entry in likely[:1] for test in entry.tests))[:_MAX_TESTS]:
        items.append(PageItem(f"Related tests: {', '.join(map(code, tests))}."))
    return items


def chosen_file_items(brief: Brief) -> list[PageItem]:
    """List the files that an agent or a model chose, each with its reason."""
    return [_file_item(entry) for entry in (brief.scout.files if brief.scout else []) if entry.chosen]


def likely_entries(report: ScoutReport) -> list[FileEntry]:
    """Pick the files that are likely enough to change, or that answer the question, to get a line of their own."""
    if report.search.is_question:
        return report.files
    if not report.located:
        return []
    if any(entry.chosen for entry in report.files):
        return [entry for entry in report.files if entry.sure]
    return [entry for entry in report.files if entry.is_likely or (entry.has_reason and entry.role != "migration")]


def new_files(report: ScoutReport) -> list[NewFile]:
    """List the files to create, which mirror those of the existing thing that the change copies.

    Migrations are left out, since whether one is needed is too often a guess.
    """
    return [file for file in report.new_files if file.kind != "migration"] if shown_siblings(report) else []


def _entries_with_sibling(sibling: Sibling, report: ScoutReport) -> list[FileEntry]:
    """Pick the likely files whose listed line contains the sibling, the existing thing that the change copies."""
    lines = {place.path: place.lines for place in sibling.places if not place.own}
    return [entry for entry in likely_entries(report) if entry.line in lines.get(entry.path, [])]


def _sibling_sentence(sibling: Sibling) -> str:
    """Say where the existing thing to copy is defined, in how many files it occurs, and which commit added it."""
    sentence = f"{code(sibling.name)} is at {code(f'{sibling.path}:{sibling.line}')}"
    if sibling.family and sibling.family.kind in ("folders", "files"):
        sentence += f", one of {sibling.family.size} {sibling.family.kind} {code(sibling.family.name)}"
    translations = sum(place.role == "translation" for place in sibling.places)
    # Comments and unrelated things of the same name are left out, so this is not a count of every match.
    sentence += f". It was traced to {counted(len(sibling.places) - translations, 'file')}"
    if translations:
        sentence += f" and {counted(translations, 'translation')}"
    if sibling.added_by:
        sentence += f", and {code(sibling.added_by[:8])} added it"
    return f"{sentence}."


def _other_sibling_places(sibling: Sibling, entries: list[FileEntry], report: ScoutReport) -> list[PageItem]:
    """Name the remaining files in which the thing to copy occurs, tests last, so that the page's list is complete."""
    already_listed = {entry.path for entry in entries} | {file.like for file in new_files(report)}
    rest = [place for place in sibling.places if place.path not in already_listed and place.role != "translation"]
    rest.sort(key=lambda place: (is_test_case(place.path), -len(place.lines)))
    if not rest:
        return []
    return [
        PageItem(f"{'Also in' if entries else 'In'} {listed(list(map(_place_with_count, rest)), _MAX_OTHER_PLACES)}.")
    ]


def _place_with_count(place: SiblingUse) -> str:
    """Format a place as `path:line`, with the number of matching lines if there are several."""
    count = f" ({len(place.lines)} lines)" if len(place.lines) > 1 else ""
    return code(f"{place.path}:{place.line}") + count


def _new_file_item(file: NewFile) -> PageItem:
    """Propose a new file, and name the existing file to model it on."""
    return PageItem(f"New file, like {code(file.like or '')}: {code(file.path)}.", file.evidence[:1])


def _file_item(entry: FileEntry, *, with_reason: bool = True) -> PageItem:
    """Give a file's line of code, and the exact fact or the agent's sentence for which it is listed."""
    notes = []
    if entry.chosen:
        notes.append(f"{AGENT_LABEL}: {entry.why.rstrip('.')}")
    elif entry.has_reason and (with_reason or not entry.code):
        notes.append(entry.why.rstrip("."))
    if entry.generated_by:
        notes.append(f"generated by {code(entry.generated_by.strip('`'))}")
    line = f": {code(entry.code)}" if entry.code else ""
    return PageItem(_entry_place(entry) + line + (f" ({'; '.join(notes)})" if notes else ""), entry.evidence[:1])


def _entry_place(entry: FileEntry) -> str:
    """Format a listed file as `path:line`, in a code span."""
    return code(f"{entry.path}:{entry.line}")


# Where the request's names, its quotations and the caller's search terms occur.


def occurrence_items(report: ScoutReport) -> list[PageItem]:
    """Write one line for each of the few names that tell where the change is."""
    return [_occurrence_item(occurrence) for occurrence in _occurrences_to_show(report)]


def _occurrence_item(occurrence: Occurrence) -> PageItem:
    """Say where a name is defined, which files have it on how many lines, and which tests name it."""
    sentences = [f"{_name_phrase(occurrence)} {_definitions_phrase(occurrence)}is {_uses_phrase(occurrence)}."]
    if occurrence.tests:
        sentences.append(f"Tests: {listed([code(use.path) for use in occurrence.tests], _MAX_TESTS)}.")
    if generated := [code(use.path) for use in occurrence.others if use.kind == "generated" and language_of(use.path)]:
        sentences.append(f"Generated: {listed(generated, 1)}.")
    if other_kinds := [
        f"{kind}s" for kind in ("migration", "translation") if any(use.kind == kind for use in occurrence.others)
    ]:
        sentences.append(f"Also in {listed(other_kinds)}.")
    return PageItem(" ".join(sentences), occurrence.evidence)


def _occurrences_to_show(report: ScoutReport) -> list[Occurrence]:
    """Choose the request's own names first, and then the terms that are most concentrated in the top files."""
    top_paths = [entry.path for entry in report.files[:_TOP_FILE_COUNT]]
    max_files = max(_COMMON_NAME_FILES, _COMMON_NAME_SHARE * report.files_scanned)
    rare = [
        occurrence
        for occurrence in report.occurrences
        if occurrence.evidence and 0 < len(occurrence.files) <= max_files
    ]
    asked = [occurrence for occurrence in rare if _is_asked_about(occurrence, top_paths, report.occurrences)]
    terms = [
        occurrence
        for occurrence in rare
        if occurrence not in asked and _locates_the_change(occurrence, top_paths, report.occurrences)
    ]
    terms.sort(
        key=lambda occurrence: (
            -_share_of_lines_in(top_paths, occurrence) - _share_of_lines_in(top_paths[:1], occurrence)
        )
    )
    # The answer to a question already says where its names are.
    shown = [] if report.search.is_question else _with_new_files(asked, [])
    return [*shown, *_with_new_files(terms, shown)[:_MAX_TERM_LINES]][:_MAX_OCCURRENCE_LINES]


def _with_new_files(candidates: list[Occurrence], shown: list[Occurrence]) -> list[Occurrence]:
    """Keep each candidate name that occurs in a file which neither `shown` nor an earlier candidate has named."""
    named = {use.path for occurrence in shown for use in occurrence.files[:_MAX_FILES_PER_NAME]}
    kept = []
    for candidate in candidates:
        paths = {use.path for use in candidate.files[:_MAX_FILES_PER_NAME]}
        # A name that the request gives is still worth a line for its definition.
        if not paths <= named or (candidate.in_request and candidate.definitions and not shown):
            kept.append(candidate)
            named |= paths
    return kept


def _is_asked_about(occurrence: Occurrence, top_paths: list[str], all_occurrences: list[Occurrence]) -> bool:
    """Whether the request means this very name or text, and not a common word or a quoted example of data."""
    if not occurrence.in_request or occurrence.is_longer:
        return False
    if occurrence.kind == "text":
        has_key = any(other.kind == "key" and occurrence.name in other.asked for other in all_occurrences)
        # A translated message is shown by its key instead, since the key is what the code uses.
        return not has_key and _share_of_lines_in(top_paths, occurrence) > 0
    return (
        len(words(occurrence.name)) > 1
        or len(occurrence.definitions) == 1
        or len(occurrence.files) <= _MAX_FILES_OF_A_WORD
    )


def _locates_the_change(occurrence: Occurrence, top_paths: list[str], all_occurrences: list[Occurrence]) -> bool:
    """Say whether a guessed term is rare, lies largely in the top files, and is more than a lone definition."""
    if occurrence.is_longer:
        # This name only contains the term. Use it if it is the commonest such name, and the term is not defined.
        rivals = [
            other for other in all_occurrences if other.asked[0] == occurrence.asked[0] and other is not occurrence
        ]
        if any(
            other.line_count > occurrence.line_count or (other.definitions and not other.is_longer) for other in rivals
        ):
            return False
    is_plain_word = len(words(occurrence.name)) == 1
    is_rare = len(occurrence.files) <= (_MAX_FILES_OF_A_WORD if is_plain_word else _MAX_FILES_OF_A_TERM)
    is_used = occurrence.line_count > len(occurrence.definitions) or bool(occurrence.tests)
    return is_rare and is_used and _share_of_lines_in(top_paths, occurrence) >= _MIN_SHARE_IN_TOP_FILES


def _share_of_lines_in(paths: list[str], occurrence: Occurrence) -> float:
    """Return the fraction of the source lines with this name that are in the given files."""
    return sum(use.count for use in occurrence.files if use.path in paths) / occurrence.line_count


def _name_phrase(occurrence: Occurrence) -> str:
    """Open a sentence with the name or text that was searched for, and its other spellings."""
    if occurrence.kind == "text":
        return f'"{one_line(occurrence.name, _MAX_QUOTED_LENGTH)}"'
    if occurrence.kind == "key":
        return f'{code(occurrence.name)}, the key of "{one_line(occurrence.asked[0], _MAX_QUOTED_LENGTH)}",'
    others = [code(spelling) for spelling in occurrence.spellings[1:]]
    return code(occurrence.name) + (f" (with {listed(others, _MAX_OTHER_SPELLINGS)})" if others else "")


def _definitions_phrase(occurrence: Occurrence) -> str:
    """Write the part of a sentence that says where a name is defined. It is empty if there is no definition."""
    places = [code(f"{definition.path}:{definition.line}") for definition in occurrence.definitions]
    if len(places) > _MAX_DEFINITIONS:
        return f"has {len(places)} definitions, which may be unrelated, and "
    if len(places) > 1:
        return f"is defined at both {listed(places)}, and "
    return f"is defined at {places[0]}, and " if places else ""


def _uses_phrase(occurrence: Occurrence) -> str:
    """Write the part of a sentence that says on how many lines, and in which files, a name occurs."""
    bound = "" if occurrence.complete else "at least "
    extent = f"on {bound}{counted(occurrence.line_count, 'line')}"
    if len(occurrence.files) == 1:
        return f"{extent}, in {_file_use_phrase(occurrence.files[0], with_count=False)}"
    places = listed([_file_use_phrase(use, with_count=True) for use in occurrence.files], _MAX_FILES_PER_NAME)
    return f"{extent} in {counted(len(occurrence.files), 'file')}: {places}"


def _file_use_phrase(use: FileUse, *, with_count: bool) -> str:
    """Name a file in which a name occurs, optionally with its count of lines, and the line that assigns to it."""
    notes = [str(use.count)] if with_count else []
    if use.assigns:
        notes.append(f"assigned on line {use.assigns[0]}")
    place = f"{use.path}:{use.lines[0]}" if with_count or use.count == 1 else use.path
    return code(place) + (f" ({', '.join(notes)})" if notes else "")


# The other sections about the repository.


def already_exists_items(brief: Brief) -> list[PageItem]:
    """Return an agent's claim that the requested feature exists already, if it made one."""
    claim = brief.scout.already_exists if brief.scout else None
    return items_of([claim]) if claim and claim.by_reader else []


def rule_items(brief: Brief) -> list[PageItem]:
    """List the team's written rules that apply to the request, blockers first."""
    rules = sorted(brief.scout.rules if brief.scout else [], key=lambda rule: not rule.blocker)
    return [PageItem(("Blocker: " if rule.blocker else "") + rule.text, rule.evidence) for rule in rules[:_MAX_RULES]]


def fact_items(brief: Brief) -> list[PageItem]:
    """Say where the request's names occur, and which occur nowhere."""
    if not brief.scout:
        return []
    items = occurrence_items(brief.scout) + items_of(brief.scout.observations)
    items += _absence_items(brief.scout)
    if unseen := brief.scout.inspect_by_hand:
        items.insert(0, PageItem(f"Not read, so inspect by hand: {', '.join(map(code, unseen[:_MAX_UNREAD_PATHS]))}."))
    return items


def _absence_items(report: ScoutReport) -> list[PageItem]:
    """Say which search terms occur in no file.

    A missing plain word matters only to a question, or when the change adds one more of an existing kind of thing.
    """
    absent = {term.lower(): term for absence in report.absences for term in absence.terms}
    takes_plain_words = report.search.is_question or bool(report.siblings)
    shown = [term for term in absent.values() if takes_plain_words or LOOKS_LIKE_CODE.search(term)]
    if not shown:
        return []
    searched = counted(min(absence.files_searched for absence in report.absences), "file")
    return [PageItem(f"Not found in {searched}: {', '.join(shown)}.")]


def precedent_items(brief: Brief) -> list[PageItem]:
    """List the earlier commits whose files are a checklist for this change."""
    if not brief.scout or not brief.scout.located:
        return []
    items = []
    checklists = [precedent for precedent in brief.scout.precedents if precedent.is_checklist]
    for precedent in checklists[:_MAX_PRECEDENTS]:
        subject = one_line(precedent.subject, _MAX_COMMIT_SUBJECT_LENGTH).rstrip(".")
        when = f" ({precedent.date[:10]})" if precedent.date else ""
        changed = f": {_file_names(precedent.files, _MAX_PRECEDENT_FILES)}" if precedent.files else ""
        text = f"{code(precedent.commit[:8])} {subject}{when}{changed}."
        items.append(PageItem(text, precedent.evidence))
    return items + items_of([brief.scout.pattern_changed]) if items else []


def match_items(brief: Brief) -> list[PageItem]:
    """List the first files that match the search, and a command that finds all the matches."""
    report = brief.scout
    if not report or not report.matches:
        return []
    command = [PageItem(f"All of them: {code(report.matches_command)}")] if report.matches_command else []
    are_all_listed = {match.path for match in report.matches} <= {entry.path for entry in report.files}
    if report.search.is_question and are_all_listed:
        return command
    shown = report.matches[:_MAX_MATCHES]
    lines = counted(sum(len(match.lines) for match in report.matches), "line")
    totals = f"{len(shown)} of {counted(len(report.matches), 'file')}, with {lines} in all"
    places = ", ".join(code(f"{match.path}:{match.lines[0]}" if match.lines else match.path) for match in shown)
    return [PageItem(f"{totals}: {places}."), *command]


def constraint_items(brief: Brief) -> list[PageItem]:
    """List the things that a plan must keep working, such as schemas and pinned versions, if relevant."""
    if not brief.scout:
        return []
    relevant = [constraint for constraint in brief.scout.constraints if constraint.relevant]
    return items_of(relevant[:_MAX_CONSTRAINTS])


def command_items(brief: Brief) -> list[PageItem]:
    """List the commands that verify the change. A question gets none, unless it asks for an overview."""
    if not brief.scout or not brief.scout.located:
        return []
    if brief.scout.search.is_question and brief.scout.strategy != "SURVEY":
        return []
    commands = [command for command in brief.scout.commands if command.relevant][:_MAX_COMMANDS]
    shown_setup: set[str] = set()
    return [PageItem(how_to_run(command, shown_setup), command.evidence[:1]) for command in commands]


def how_to_run(command: Command, shown_setup: set[str]) -> str:
    """Say in a sentence how to run a command: its folder, the services that it needs, and what must run first.

    `shown_setup` holds the setup steps that earlier sentences gave. They are not repeated, and this command's are
    added.
    """
    steps = [code(step) for step in command.before if step not in shown_setup]
    shown_setup.update(command.before)
    place = "" if command.cwd in ("", ".") else f"in {code(command.cwd + '/')}: "
    lead = command.purpose.capitalize()
    if command.services:
        lead += f", with {listed([code(service) for service in command.services])} running"
    if command.variables:
        lead += f" (it sets {listed([code(name) for name in command.variables[:_MAX_VARIABLES]])})"
    if steps:
        return f"{lead}: {', '.join(steps)}, then {place}{code(command.narrowed or command.command)}."
    after = " (set up as above)" if command.before else ""
    return f"{lead}{after}{', ' if place else ': '}{place}{code(command.narrowed or command.command)}."


def _file_names(paths: list[str], limit: int) -> str:
    """List up to `limit` files in prose. To save room, a file whose name is unique is shown without its folder."""
    name_counts = Counter(basename(path) for path in paths)
    names = [code(basename(path) if name_counts[basename(path)] == 1 else path) for path in paths[:limit]]
    if len(paths) > limit:
        names.append(f"{len(paths) - limit} more")
    return listed(names)
