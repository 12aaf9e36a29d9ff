"""The Gem result: compact JSON for an orchestrating model, with no null, empty or zero values."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from nodes.briefs.text import json_text
from nodes.common.wording import counted, one_line
from state.brief import Brief
from state.evidence import Statement
from state.findings import ChainStep
from state.scout import ScoutReport

MOST_EVIDENCE = 8
MOST_LISTED = 3
_NOTE_LIMIT = 240
_RISKY_CONSTRAINTS = ("schema", "migrations", "contract")

Entry = dict[str, Any]


def render_gem(brief: Brief) -> str:
    report = brief.scout or ScoutReport()
    blockers = _blockers(brief, report)
    status, fail = _outcome(brief, report, blockers)
    spending = report.search.budget
    result = {
        "status": status,
        "plan_id": report.task and report.task.plan_id,
        "task_id": report.task and report.task.task_id,
        "mode": report.mode,
        "workflow_complexity_hint": _complexity(report),
        "tldr": _tldr(brief, report),
        "evidence": _evidence(brief, report),
        "blockers": blockers[:MOST_LISTED],
        "next_questions": [*report.open_questions, *(q.text for q in brief.spec_findings.questions)][:MOST_LISTED],
        "budget": (spending.limits or spending.exhausted)
        and spending.model_dump(include={"searches", "files_read", "depth_hops", "exhausted"}),
        "fail": fail,
    }
    return json_text(_without_empty(result))


def _blockers(brief: Brief, report: ScoutReport) -> list[str]:
    found = [finding.text for result in brief.research for finding in result.findings if finding.blocker]
    stated = [rule.text for rule in report.rules if rule.blocker] + found + brief.partial_because
    return [one_line(text, _NOTE_LIMIT) for text in stated]


def _outcome(brief: Brief, report: ScoutReport, blockers: list[str]) -> tuple[str, str | None]:
    if not brief.scout:
        return ("completed", None) if any(result.findings for result in brief.research) else ("failed", "needs_replan")
    if brief.status == "partial":
        needs_access = report.partial and not report.timed_out
        return "needs_revision" if report.search.answered else "failed", "fixable" if needs_access else "transient"
    if blockers:
        return "needs_revision", "escalate"
    if report.search.answered or report.kind == "greenfield" or (report.absences and not report.search.is_question):
        return "completed", None
    return "needs_revision", "fixable" if report.search.budget.exhausted else "needs_replan"


def _complexity(report: ScoutReport) -> str | None:
    """From the number of files that will probably change; a schema or a contract makes it one step harder."""
    if report.search.is_question or not report.files:
        return None
    files = max(report.likely_files, len(report.shared_files), len(report.matches), 1)
    is_risky = any(item.relevant and item.kind in _RISKY_CONSTRAINTS for item in report.constraints)
    step = 0 if files == 1 and report.confident else 1 if files <= 3 else 2 if files <= 8 else 3
    return ("TRIVIAL", "LOW", "MEDIUM", "HIGH")[min(step + is_risky, 3)]


def _tldr(brief: Brief, report: ScoutReport) -> str:
    if brief.status == "skipped":
        return f"Skipped: {brief.research_decision_reason}"
    said = brief.answer or [statement for statement in (report.already_exists, *report.observations[:1]) if statement]
    sentences = [statement.text for statement in said]
    if report.files and not report.search.is_question:
        best = report.files[0]
        sentences.append(f"The first suggestion is `{best.path}:{best.line}`.")
    elif report.hops and report.observations[1:]:
        sentences += [
            statement.text for statement in report.observations[1:3] if not isinstance(statement.finding, ChainStep)
        ]
    return one_line(" ".join(sentences), 3 * _NOTE_LIMIT) or "The scout found nothing for the objective."


def _evidence(brief: Brief, report: ScoutReport) -> list[Entry]:
    entries = [_entry("blocker", rule, brief) for rule in report.rules if rule.blocker]
    if report.mode == "audit" or report.strategy == "EXHAUSTIVE":
        note = ", ".join(report.search.terms) or "a definition"
        listed = ((match.path, line) for match in report.matches for line in match.lines or [0])
        if inventory := [{"type": "match", "file": path, "line": line, "note": note} for path, line in listed]:
            return entries + inventory
    entries += _answering(brief, report) if report.search.is_question else []
    entries += [entry for turn in zip_longest(*_about_the_change(brief, report)) for entry in turn if entry]
    unique: dict[tuple[str, int] | str, Entry] = {}
    for entry in entries:
        unique.setdefault((entry["file"], entry["line"]) if entry.get("file") else entry["note"], entry)
    return list(unique.values())[:MOST_EVIDENCE]


def _answering(brief: Brief, report: ScoutReport) -> Iterator[Entry]:
    kind = "pattern" if report.strategy == "PATTERN" else "match" if report.search.terms else "architecture"
    hop_keys = {key for hop in report.hops for key in hop.evidence}
    yield from (_entry(kind, said, brief) for said in report.observations if not hop_keys.intersection(said.evidence))
    yield from (_entry("dependency", hop, brief) for hop in report.hops)


def _about_the_change(brief: Brief, report: ScoutReport) -> list[list[Entry]]:
    """Lists from which the best of each is taken in turn; the files get every other place."""
    files: list[Entry] = [
        {"type": "match", "file": f.path, "line": f.line, "note": one_line(f.why, _NOTE_LIMIT)} for f in report.files
    ]
    gaps: list[Entry] = [
        {"type": "gap", "note": f"Not found in {counted(absence.files_searched, 'file')}: {', '.join(absence.terms)}."}
        for absence in report.absences[:1]
    ]
    gaps += [
        {"type": "gap", "file": path, "line": 0, "note": "Listed in the task, but not found."}
        for path in (report.task.missing[:2] if report.task else [])
    ]
    context = [_entry("architecture", item, brief) for item in report.constraints if item.relevant][:2]
    context += [_entry("dependency", hop, brief) for hop in report.hops[:2]]
    others = gaps + context
    return [files[0::2], files[1::2], others[0::2], others[1::2]]


def _entry(kind: str, statement: Statement, brief: Brief) -> Entry:
    quotes = (brief.evidence[key] for key in statement.evidence if key in brief.evidence)
    place = next(((item.path, item.lines[0]) for item in quotes if item.kind == "file" and item.lines), (None, 0))
    return {"type": kind, "file": place[0], "line": place[1], "note": one_line(statement.text, _NOTE_LIMIT)}


def _without_empty(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _without_empty(item))}
    if isinstance(value, list):
        return [kept for item in value if (kept := _without_empty(item))]
    return value
