"""The page's lines about the map of the change: what to copy, what to change, and what to create."""

from collections import defaultdict

from nodes.briefs.page_parts import READER, Item
from nodes.briefs.text import code
from nodes.code.named_tests import is_test_case
from nodes.common.wording import counted, listed
from state.change import BELIEVED, NewFile, Place, Sibling, Subject, Tie
from state.ranked import FileEntry
from state.scout import ScoutReport

LAYERS = (
    "migration",
    "SQL",
    "model",
    "storage",
    "schema",
    "settings",
    "config",
    "logic",
    "service",
    "integration",
    "job",
    "mailer",
    "middleware",
    "route",
    "command",
    "entry point",
    "form",
    "view",
    "hook",
    "page",
    "component",
    "template",
    "style",
    "catalogue",
    "completions",
    "generated",
    "docs",
    "test",
)
"""From the stored data to what a person sees. Any other role stands with the logic."""

_WORTH_A_ROW, _BESIDE_A_READERS, _WORTH_A_MENTION = 0.3, 0.6, 0.1
_MOST_GUESSES = 3
_NOT_EDITED = ("migration", "translation", "generated", "example", "file")
_PLACES_SHOWN = 5
_VERBS = {"writes": "written", "reads": "read", "calls": "called", "extends": "extended", "includes": "used"}


def layer_order(role: str) -> int:
    return LAYERS.index(role if role in LAYERS else "logic")


def shown_siblings(report: ScoutReport) -> list[Sibling]:
    given = [sibling for sibling in report.siblings if sibling.given]
    return given or [sibling for sibling in report.siblings[:1] if sibling.score >= BELIEVED and report.located]


def is_a_guess(report: ScoutReport) -> bool:
    """Nearly any feature changes the catalogue, so being sure of that is no sign of being on the track."""
    has_sure = any(entry.sure and (entry.role != "catalogue" or entry.chosen) for entry in report.files)
    return bool(report.files) and not report.search.is_question and not has_sure


def to_copy(report: ScoutReport) -> list[Item]:
    return [Item(_copy_line(sibling), sibling.evidence) for sibling in shown_siblings(report)]


def subjects(report: ScoutReport) -> list[Item]:
    """A subject that only repeats a row of the table is left out."""
    ties: dict[str, list[Tie]] = defaultdict(list)
    for tie in report.ties:
        ties[tie.subject].append(tie)
    rows = {entry.path for entry in main_entries(report)}
    items = [_subject_line(each, ties[each.name]) for each in report.subjects if ties[each.name] and each.path in rows]
    templates = [path for path in ties if path in rows]
    return items + [Item(f"{code(path)} is {_relations(ties[path])}.", _cited(ties[path])) for path in templates]


def main_entries(report: ScoutReport) -> list[FileEntry]:
    """The files that get a row of their own."""
    files = report.files
    if report.search.is_question or report.matches:
        return files
    if any(entry.chosen for entry in files):
        return [entry for entry in files if entry.sure or (entry.score >= _BESIDE_A_READERS and shown_siblings(report))]
    least = min(_WORTH_A_ROW, 0.8 * files[0].score) if files else 0
    likely = [entry for place, entry in enumerate(files) if entry.sure or entry.score >= least or not place]
    return likely[:_MOST_GUESSES] if is_a_guess(report) and not shown_siblings(report) else likely


def rows(report: ScoutReport) -> list[Item]:
    """Sure files by layer, then likely ones, then new ones."""
    entries, asks = main_entries(report), report.search.is_question
    if not asks and not any(entry.chosen for entry in entries):
        entries = sorted(entries, key=lambda entry: (0, layer_order(entry.role)) if entry.sure else (1, 0))
    has_sure = any(entry.sure for entry in entries)
    items = [
        Item(
            _why(entry),
            entry.evidence[:1],
            (_place(entry), entry.role + (", likely" if has_sure and not entry.sure else "")),
        )
        for entry in entries
    ]
    return items + [_new_row(file) for file in new_files(report)]


def new_files(report: ScoutReport) -> list[NewFile]:
    """A file that has no family behind it is too much of a guess for the page."""
    own = {place.path for sibling in shown_siblings(report) for place in sibling.places if place.own}
    proposed = report.new_files if report.located else []
    return [
        file
        for file in proposed
        if (file.kind == "migration" and file.score >= BELIEVED and not is_a_guess(report)) or file.like in own
    ]


def beyond_the_rows(report: ScoutReport) -> list[Item]:
    entries = main_entries(report)
    told = {entry.path for entry in entries} | {file.like for file in new_files(report)}
    items = []
    for sibling in shown_siblings(report):
        if rest := [place for place in sibling.places if place.path not in told and _is_worth_telling(place)]:
            rest.sort(key=lambda place: layer_order(place.role))
            names = listed([code(f"{place.path}:{place.line}") for place in rest], _PLACES_SHOWN)
            items.append(Item(f"{code(sibling.name)} also stands in {names}."))
            told |= {place.path for place in rest[:_PLACES_SHOWN]}
    if tests := [test for test in _telling_tests(report) if test not in told][:3]:
        items.append(Item(f"Tests: {', '.join(map(code, tests))}."))
    others = [
        entry
        for entry in report.files
        if entry.path not in told and entry.role != "migration" and entry.score >= _WORTH_A_MENTION * entries[0].score
    ]
    return items + ([Item(f"Other candidates: {', '.join(map(_place, others))}.")] if others else [])


def _telling_tests(report: ScoutReport) -> list[str]:
    """Those that have the sibling. With none, those of the sure files, or else of the first."""
    of_siblings = [place.path for each in shown_siblings(report) for place in each.places if is_test_case(place.path)]
    entries = [entry for entry in report.files if entry.sure] or report.files[:1]
    return list(dict.fromkeys(of_siblings or [test for entry in entries for test in entry.tests]))


def _copy_line(sibling: Sibling) -> str:
    lead = "Copy" if sibling.given else "The nearest thing to copy seems to be"
    line = f"{lead} {code(sibling.name)} ({code(f'{sibling.path}:{sibling.line}')})"
    if (family := sibling.family) and family.kind in ("folders", "files"):
        line += f", one of {family.size} {family.kind} {code(family.name)}"
    line += f". It stands in {counted(len(sibling.places), 'file')}"
    return line + (f", and {code(sibling.added_by[:8])} added it." if sibling.added_by else ".")


def _subject_line(subject: Subject, ties: list[Tie]) -> Item:
    place = code(f"{subject.path}:{subject.line}")
    return Item(f"{code(subject.name)} ({place}) is {_relations(ties)}.", subject.evidence + _cited(ties))


def _relations(ties: list[Tie]) -> str:
    places: dict[str, list[str]] = defaultdict(list)
    for tie in ties:
        places[tie.relation].append(code(f"{tie.path}:{tie.line}"))
    # The search for ties stops early, so the rest is not counted.
    said = {relation: listed([*found[:3], *(["elsewhere"] if found[3:] else [])]) for relation, found in places.items()}
    return ", and ".join(f"{_VERBS[relation]} at {text}" for relation, text in said.items())


def _cited(ties: list[Tie]) -> list[str]:
    return [key for tie in ties[:2] for key in tie.evidence]


def _is_worth_telling(place: Place) -> bool:
    return not place.own and place.role not in _NOT_EDITED and "change" not in place.path.rpartition("/")[2].lower()


def _new_row(file: NewFile) -> Item:
    how = f"made by {code(file.command)}; the latest is" if file.command else "model it on"
    return Item(
        f"{how} {code(file.like or '')}",
        file.evidence[:1],
        (code(file.path), f"new {file.kind.replace('member', 'file')}"),
    )


def _place(entry: FileEntry) -> str:
    return code(f"{entry.path}:{entry.line}")


def _why(entry: FileEntry) -> str:
    why = f"{READER}: {entry.why.rstrip('.')}" if entry.chosen else entry.why.rstrip(".")
    return why + (f"; generated by {code(entry.generated_by.strip('`'))}" if entry.generated_by else "")
