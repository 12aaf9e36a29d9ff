"""The RECON report's account of the search itself."""

from nodes.briefs.recon_parts import bullets, section, table
from nodes.briefs.text import code
from nodes.common.wording import counted
from state.brief import Brief
from state.scout import ScoutReport, SearchRecord, Spending

_LIMITS = {"max_searches": "searches", "max_files_to_read": "files read", "max_depth": "hops"}


def confidence_notes(brief: Brief, report: ScoutReport) -> str:
    record = report.search
    notes = [
        f"{record.confidence:.2f}, a measure of when to stop, not a probability: {'; '.join(record.confidence_notes)}."
    ]
    if report.task:
        groups = {"Trusted, and not read closely again": report.task.trusted, "Verified": report.task.verified}
        notes += [f"{label}: {', '.join(map(code, paths))}." for label, paths in groups.items() if paths]
    notes += [f"Not covered: {entry}." for entry in brief.coverage.not_covered]
    return bullets([*notes, *(f"Warning: {warning}" for warning in brief.warnings)])


def how_it_went(report: ScoutReport) -> list[str]:
    record = report.search
    folders = ([code(folder.path), str(folder.score), f"{folder.files:,}"] for folder in record.folders)
    strategy = f"{report.strategy} ({record.strategy_reason}), in mode {code(report.mode)}."
    verb = "sampled" if report.strategy == "SURVEY" else "opened"
    chunks = [f"{record.chunks_read} of {counted(record.chunks, 'chunk')} {verb}; merges: {record.merges}."]
    termination = [
        f"Reading stopped: {record.stop_reason}.",
        f"After {counted(record.rounds, 'round')}: {record.round_reason}.",
    ]
    if model := record.model_reading:
        rounds = counted(model.rounds, "round")
        termination.append(f"The model stopped after {rounds}, at {model.confidence:.2f}: {model.reason}.")
    return [
        section("### Strategy", bullets([strategy, f"The index covers {counted(report.files_scanned, 'file')}."])),
        section("### Folder Priority", table(["folder", "score", "files"], folders)),
        section(
            "### Chunks", bullets(chunks if record.chunks else []), section("#### Overflow", bullets(record.overflow))
        ),
        section("### Termination", bullets(termination)),
        section("### Budget", bullets([_spent(record.budget)])),
        section("### Compression", bullets(_compression(record))),
    ]


def _spent(budget: Spending) -> str:
    used = dict(zip(_LIMITS, (budget.searches, budget.files_read, budget.depth_hops), strict=True))
    parts = [
        f"{label}: {used[name]:,}" + (f" of {budget.limits[name]:,}" if name in budget.limits else "")
        for name, label in _LIMITS.items()
    ]
    spent = " A spent budget cut the work short." if budget.exhausted else ""
    return f"{'; '.join(parts).capitalize()}; characters read closely: {budget.characters:,}.{spent}"


def _compression(record: SearchRecord) -> list[str]:
    if not record.findings_kept:
        return []
    seen = f"{record.findings_seen:,} files and instances of patterns"
    return [f"Of {seen}, {record.findings_kept:,} key files and patterns were kept."]
