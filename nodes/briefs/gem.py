"""The output format for the Gem team of coding agents (not Ruby's gems): compact JSON with no null, empty or zero
values.
"""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from nodes.briefs.text import json_text
from nodes.common.wording import counted, one_line
from state.brief import Brief
from state.evidence import Statement
from state.findings import ChainStep
from state.scout import ScoutReport

_MAX_EVIDENCE = 8
_MAX_LIST_ITEMS = 3
_MAX_NOTE_LENGTH = 240
_MAX_SUMMARY_LENGTH = 720
_MAX_FILES_OF_LOW_COMPLEXITY = 3
_MAX_FILES_OF_MEDIUM_COMPLEXITY = 8
_COMPLEXITY_LEVELS = ("TRIVIAL", "LOW", "MEDIUM", "HIGH")
_RISKY_CONSTRAINTS = ("schema", "migrations", "contract")

EvidenceEntry = dict[str, Any]


def render_gem(brief: Brief) -> str:
    """Render the brief as compact JSON for the Gem team of coding agents: status, summary, evidence and blockers."""
    report = brief.scout or ScoutReport()
    blockers = _blockers(brief, report)
    status, fail = _status_and_failure(brief, report, blockers)
    budget = report.search.budget
    result = {
        "status": status,
        "plan_id": report.task and report.task.plan_id,
        "task_id": report.task and report.task.task_id,
        "mode": report.mode,
        "workflow_complexity_hint": _complexity(report),
        "tldr": _tldr(brief, report),
        "evidence": _evidence_entries(brief, report),
        "blockers": blockers[:_MAX_LIST_ITEMS],
        "next_questions": [question.text for question in brief.open_questions][:_MAX_LIST_ITEMS],
        "budget": (budget.limits or budget.exhausted)
        and budget.model_dump(include={"searches", "files_read", "depth_hops", "exhausted"}),
        "fail": fail,
    }
    return json_text(_without_empty(result))


def _blockers(brief: Brief, report: ScoutReport) -> list[str]:
    """List what blocks the change, one line each: the team's rules, research findings, and why the run is partial."""
    from_research = [finding.text for result in brief.research for finding in result.findings if finding.blocker]
    texts = [rule.text for rule in report.rules if rule.blocker] + from_research + brief.partial_because
    return [one_line(text, _MAX_NOTE_LENGTH) for text in texts]


def _status_and_failure(brief: Brief, report: ScoutReport, blockers: list[str]) -> tuple[str, str | None]:
    """Return the `status` of a result for the Gem agents, and the kind of failure (None on success) that tells the
    caller what to do next.
    """
    if not brief.scout:
        has_findings = any(result.findings for result in brief.research)
        return ("completed", None) if has_findings else ("failed", "needs_replan")
    if brief.status == "partial":
        status = "needs_revision" if report.search.answered else "failed"
        needs_access = report.partial and not report.timed_out
        return status, ("fixable" if needs_access else "transient")
    if blockers:
        return "needs_revision", "escalate"
    if report.search.answered or report.kind == "greenfield" or (report.absences and not report.search.is_question):
        return "completed", None
    return "needs_revision", ("fixable" if report.search.budget.exhausted else "needs_replan")


def _complexity(report: ScoutReport) -> str | None:
    """Rate a change from TRIVIAL to HIGH by how many files it will probably touch. A question has no rating.

    A database schema or an API contract makes it one level harder.
    """
    if report.search.is_question or not report.files:
        return None
    files = max(report.likely_files, len(report.shared_files), len(report.matches), 1)
    is_risky = any(item.relevant and item.kind in _RISKY_CONSTRAINTS for item in report.constraints)
    if files == 1 and report.confident:
        level = "TRIVIAL"
    elif files <= _MAX_FILES_OF_LOW_COMPLEXITY:
        level = "LOW"
    elif files <= _MAX_FILES_OF_MEDIUM_COMPLEXITY:
        level = "MEDIUM"
    else:
        level = "HIGH"
    if is_risky and level != "HIGH":
        return _COMPLEXITY_LEVELS[_COMPLEXITY_LEVELS.index(level) + 1]
    return level


def _tldr(brief: Brief, report: ScoutReport) -> str:
    """Summarize the brief on one line: the answer or the first observation, and for a change the top file."""
    if brief.status == "skipped":
        return f"Skipped: {brief.research_decision_reason}"
    statements = brief.answer or list(filter(None, [report.already_exists, *report.observations[:1]]))
    sentences = [statement.text for statement in statements]
    if report.files and not report.search.is_question:
        best = report.files[0]
        sentences.append(f"The first suggestion is `{best.path}:{best.line}`.")
    elif report.hops and report.observations[1:]:
        sentences += [
            statement.text for statement in report.observations[1:3] if not isinstance(statement.finding, ChainStep)
        ]
    return one_line(" ".join(sentences), _MAX_SUMMARY_LENGTH) or "The scout found nothing for the objective."


def _evidence_entries(brief: Brief, report: ScoutReport) -> list[EvidenceEntry]:
    """Choose the evidence for the Gem agents: blockers first, then the best few places. An audit lists every match."""
    entries = [_evidence_entry("blocker", rule, brief) for rule in report.rules if rule.blocker]
    if report.mode == "audit" or report.strategy == "EXHAUSTIVE":
        note = ", ".join(report.search.terms) or "a definition"
        listed = ((match.path, line) for match in report.matches for line in match.lines or [0])
        if inventory := [{"type": "match", "file": path, "line": line, "note": note} for path, line in listed]:
            return entries + inventory
    entries += _answer_entries(brief, report) if report.search.is_question else []
    # Take one entry from each list in turn, so that the limit leaves some of each.
    entries += [entry for turn in zip_longest(*_change_entries(brief, report)) for entry in turn if entry]
    unique: dict[tuple[str, int] | str, EvidenceEntry] = {}
    for entry in entries:
        unique.setdefault((entry["file"], entry["line"]) if entry.get("file") else entry["note"], entry)
    return list(unique.values())[:_MAX_EVIDENCE]


def _answer_entries(brief: Brief, report: ScoutReport) -> Iterator[EvidenceEntry]:
    """Yield the evidence entries that answer a question: the observations, and then the calls and imports."""
    kind = "pattern" if report.strategy == "PATTERN" else "match" if report.search.terms else "architecture"
    hop_keys = {key for hop in report.hops for key in hop.evidence}
    yield from (
        _evidence_entry(kind, statement, brief)
        for statement in report.observations
        if not hop_keys.intersection(statement.evidence)
    )
    yield from (_evidence_entry("dependency", hop, brief) for hop in report.hops)


def _change_entries(brief: Brief, report: ScoutReport) -> list[list[EvidenceEntry]]:
    """Return the evidence entries for a change request as four lists: two of files, and two of absences and context.

    The caller takes one entry from each list in turn, so files get half of the places.
    """
    files: list[EvidenceEntry] = [
        {"type": "match", "file": file.path, "line": file.line, "note": one_line(file.why, _MAX_NOTE_LENGTH)}
        for file in report.files
    ]
    gaps: list[EvidenceEntry] = [
        {"type": "gap", "note": f"Not found in {counted(absence.files_searched, 'file')}: {', '.join(absence.terms)}."}
        for absence in report.absences[:1]
    ]
    gaps += [
        {"type": "gap", "file": path, "line": 0, "note": "Listed in the task, but not found."}
        for path in (report.task.missing[:2] if report.task else [])
    ]
    context = [_evidence_entry("architecture", item, brief) for item in report.constraints if item.relevant][:2]
    context += [_evidence_entry("dependency", hop, brief) for hop in report.hops[:2]]
    others = gaps + context
    return [files[0::2], files[1::2], others[0::2], others[1::2]]


def _evidence_entry(kind: str, statement: Statement, brief: Brief) -> EvidenceEntry:
    """Turn a statement into an evidence entry, located at the first line of a file that it quotes, if any."""
    quotes = (brief.evidence[key] for key in statement.evidence if key in brief.evidence)
    places = ((quote.path, quote.lines[0]) for quote in quotes if quote.kind == "file" and quote.lines)
    path, line = next(places, (None, 0))
    return {"type": kind, "file": path, "line": line, "note": one_line(statement.text, _MAX_NOTE_LENGTH)}


def _without_empty(value: Any) -> Any:
    """Return JSON data without its null, false, zero and empty values, at any depth."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _without_empty(item))}
    if isinstance(value, list):
        return [kept for item in value if (kept := _without_empty(item))]
    return value
