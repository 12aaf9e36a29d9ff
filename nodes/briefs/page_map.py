"""The page's lines about the files of a change: what to copy, what to create, and what is only suggested."""

from nodes.briefs.page_parts import READER, Item
from nodes.briefs.text import code
from nodes.code.named_tests import is_test_case
from nodes.common.wording import counted, listed
from state.change import NewFile, Place, Sibling
from state.ranked import FileEntry
from state.scout import ScoutReport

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


def _counted_place(place: Place) -> str:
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
