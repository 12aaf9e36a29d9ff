"""The page's lines about the repository."""

from collections import Counter

from nodes.briefs.page_occurrences import occurrence_items
from nodes.briefs.page_parts import Item, items_of
from nodes.briefs.text import code
from nodes.common.text_patterns import LOOKS_LIKE_CODE
from nodes.common.wording import counted, listed, one_line
from state.brief import Brief
from state.project import Command
from state.scout import ScoutReport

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
