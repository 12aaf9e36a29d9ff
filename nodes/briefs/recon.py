"""The RECON report: all that the scout found, where the page has only what bears on the request."""

from collections.abc import Iterable

from nodes.briefs.page_repository import occurrence_items
from nodes.briefs.text import cell, code, fenced, inline, json_text
from nodes.common.wording import counted, listed, one_line
from state.brief import Brief
from state.evidence import Statement
from state.project import Constraint, Technology
from state.scout import BudgetUsage, ScoutReport, SearchRecord

# The RECON report's Markdown. Each part is empty if it has nothing to hold, so that empty sections are left out.


def section(heading: str, *blocks: str) -> str:
    return "\n\n".join([heading, *filter(None, blocks)]) if any(blocks) else ""


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {inline(line)}" for line in lines)


def table(columns: list[str], rows: Iterable[list[str]]) -> str:
    """Columns with nothing in them are left out."""
    filled = list(rows)
    used = [place for place in range(len(columns)) if any(row[place] for row in filled)]
    lines = [f"| {' | '.join(cell(row[place]) for place in used)} |" for row in [columns, *filled]]
    return "\n".join([lines[0], "|---" * len(used) + "|", *lines[1:]]) if filled else ""


def cited(statement: Statement, brief: Brief) -> str:
    """The report has no list of evidence, so a statement that does not name its place is given it."""
    quotes = [brief.evidence[key] for key in statement.evidence if key in brief.evidence]
    if not quotes or any(f"{quote.path}:" in statement.text for quote in quotes):
        return statement.text
    return f"{statement.text.removesuffix('.')} ({code(quotes[0].place)})."


# The RECON report's account of the search itself.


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


def _spent(budget: BudgetUsage) -> str:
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


_MOST_DEPENDENCIES = 60
_MOST_MATCHES = 30
_NOT_TO_EDIT = ("generated", "migrations")


def render_recon(brief: Brief) -> str:
    report = brief.scout
    if report is None:
        return f"# RECON\n\nThe scout did not run for: {inline(one_line(brief.title or brief.request, 140))}\n"
    body = _greenfield(brief, report) if report.kind == "greenfield" else _project(brief, report)
    blocks = [_front_matter(brief, report), *_heading(brief, report), *body]
    return "\n\n".join(filter(None, blocks)) + "\n"


def confidence_label(report: ScoutReport) -> str:
    points = round(100 * report.search.confidence)
    if report.kind == "greenfield" and not report.partial:
        return "HIGH"
    return "LOW" if report.partial or points < 60 else "MEDIUM" if points < 70 else "HIGH"


def _front_matter(brief: Brief, report: ScoutReport) -> str:
    fields = {
        "scout_id": brief.run_id,
        "project_root": brief.repository.root or report.root,
        "scan_duration": f"{report.duration_ms / 1000:.2f}s",
    }
    lines = [f"{name}: {_scalar(value)}" for name, value in fields.items()]
    return "\n".join(["---", *lines, f"confidence: {confidence_label(report)}", "---"])


def _scalar(text: str) -> str:
    """A JSON string is a YAML string too, and loading a YAML library would slow every scout."""
    return json_text(text.replace("\ufffe", "").replace("\uffff", "")).strip()


def _heading(brief: Brief, report: ScoutReport) -> list[str]:
    form = {"project": "", "monorepo": " (monorepo)", "greenfield": " (greenfield)"}[report.kind]
    title = f"# {'SCOUT INCOMPLETE' if report.partial else 'RECON'}: {inline(report.root)}{form}"
    if not report.partial:
        return [title]
    cause = "The time ran out" if report.timed_out else "Not every folder could be read"
    return [
        f"{title}\n{cause}. What follows is what the scout had found by then.",
        section("## Inspect by Hand", bullets(map(code, report.inspect_by_hand))),
    ]


def _project(brief: Brief, report: ScoutReport) -> list[str]:
    return [
        section("## Executive Summary", _summary(brief, report)),
        section("## Workspace", *_workspace(report)),
        _stack(report),
        section("## Directory Structure", _tree(report)),
        section("## Detected Patterns", _patterns(report)),
        _constraints(brief, report),
        section("## Key Files", *_key_files(brief, report)),
        _recommendations(brief, report),
        section("## Confidence Notes", confidence_notes(brief, report)),
        _research_needed(report),
        section("## How the Search Went", *how_it_went(report)),
    ]


def _greenfield(brief: Brief, report: ScoutReport) -> list[str]:
    state = [f"Request: {one_line(brief.title or brief.request, 200)}", *(said.text for said in report.observations)]
    choices = ["Which language and framework is it to be built with?"] if not report.stack.frameworks else []
    first = [] if report.has_git else ["Set up git before the first change."]
    return [
        section("## Executive Summary", bullets(state)),
        _stack(report),
        _constraints(brief, report),
        section(
            "## Recommendations for Planner",
            bullets(["No existing code constrains the design.", *first]),
            section("### Questions for User", bullets(choices + _questions(brief, report))),
        ),
        _research_needed(report),
    ]


def _summary(brief: Brief, report: ScoutReport) -> str:
    stack = report.stack
    languages = listed([language.name for language in stack.languages[:2]])
    built = listed([item.name for item in stack.frameworks[:4]] + [item.label for item in stack.databases[:2]])
    what = f"A {report.kind}" + (f" in {languages}" if languages else "") + (f", built with {built}" if built else "")
    where = f" under {listed([code(folder) for folder in report.search.scope])}" if report.search.scope else ""
    statements = [said for said in (report.already_exists, *report.observations) if said]
    absent = (f"Not found in {counted(a.files_searched, 'file')}: {', '.join(a.terms)}." for a in report.absences)
    return bullets(
        [
            f"Request: {one_line(brief.title or brief.request, 200)}",
            f"{what}. It has {counted(report.files_total, 'file')}{where}.",
            *(cited(said, brief) for said in statements),
            *absent,
        ]
    )


def _workspace(report: ScoutReport) -> list[str]:
    workspace = report.stack.workspace
    packages = ([item.name, code(item.path), ", ".join(item.stack)] for item in workspace.packages)
    facts = [f"Managed with {listed(workspace.tools)}."] if workspace.tools else []
    facts += [f"Shared by several packages: {', '.join(map(code, workspace.shared))}."] if workspace.shared else []
    return [table(["package", "path", "stack"], packages), bullets(facts)]


def _stack(report: ScoutReport) -> str:
    stack = report.stack
    databases = (
        [item.label, item.orm or "", code(item.schema_path) if item.schema_path else ""] for item in stack.databases
    )
    commands = (
        [item.purpose, code(item.command), code(item.cwd), ", ".join(map(code, item.before))]
        for item in report.commands
    )
    runtimes = (f"{item.name} {code(item.version)} ({code(item.path)})" for item in stack.runtimes)
    return section(
        "## Technology Stack",
        section("### Languages", table(["language", "files"], ([i.name, f"{i.files:,}"] for i in stack.languages))),
        section("### Frameworks", _technologies("framework", stack.frameworks)),
        section("### Databases", table(["database", "ORM", "schema"], databases)),
        section("### Tools", _technologies("tool", stack.tools)),
        section("### Runtimes", bullets(runtimes)),
        section("### Commands", table(["purpose", "command", "in", "after"], commands)),
    )


def _technologies(heading: str, found: list[Technology]) -> str:
    return table([heading, "version"], ([item.name, item.version or ""] for item in found))


def _tree(report: ScoutReport) -> str:
    return fenced("\n".join(line.replace("\n", " ") for line in report.tree)) if report.tree else ""


def _patterns(report: ScoutReport) -> str:
    rows = ([item.name, item.text, item.confidence, ", ".join(map(code, item.examples))] for item in report.patterns)
    return table(["topic", "pattern", "confidence", "examples"], rows)


def _constraints(brief: Brief, report: ScoutReport) -> str:
    kept = [item for item in report.constraints if item.kind not in (*_NOT_TO_EDIT, "pin")]
    given = [f"From the task: {text}" for text in (report.task.constraints if report.task else [])]
    locked = sorted((item for item in report.stack.dependencies if item.version), key=lambda item: item.development)
    rows = ([code(i.name), i.version or "", code(i.declared) if i.declared else "", code(i.manifest)] for i in locked)
    more = f"{len(locked) - _MOST_DEPENDENCIES:,} more are in the JSON." if locked[_MOST_DEPENDENCIES:] else ""
    return section(
        "## Constraints for Planning",
        section("### Must Preserve", bullets([*given, *_constraint_lines(kept, brief)])),
        section(
            "### Locked Dependencies",
            bullets(_constraint_lines((item for item in report.constraints if item.kind == "pin"), brief)),
            table(["package", "locked", "declared", "in"], list(rows)[:_MOST_DEPENDENCIES]),
            more,
        ),
        section("### Existing Conventions", bullets(cited(rule, brief) for rule in report.rules if not rule.blocker)),
    )


def _constraint_lines(constraints: Iterable[Constraint], brief: Brief) -> list[str]:
    return [cited(item, brief) for item in sorted(constraints, key=lambda item: not item.relevant)]


def _key_files(brief: Brief, report: ScoutReport) -> list[str]:
    rows = (
        [code(f"{f.path}:{f.line}"), f.role, f.why, ", ".join(map(code, f.tests)), ", ".join(map(code, f.callers))]
        for f in report.files
    )
    by_role: dict[str, list[str]] = {}
    for file in report.key_files:
        by_role.setdefault(file.role, []).append(code(file.path))
    matches = [f"{code(match.path)}: {counted(len(match.lines), 'line')}" for match in report.matches[:_MOST_MATCHES]]
    more = [f"{len(report.matches) - len(matches):,} more are in the JSON."] if report.matches[len(matches) :] else []
    return [
        table(["file", "role", "why", "tests", "callers"], rows),
        section(
            "### Landmarks",
            "Suggested by their names, and by how often they changed." if by_role else "",
            bullets(f"{role.capitalize()}: {', '.join(paths)}" for role, paths in by_role.items()),
        ),
        section("### Occurrences", bullets(item.text for item in occurrence_items(report))),
        section("### Calls", bullets(cited(hop, brief) for hop in report.hops[:_MOST_MATCHES])),
        section("### Matches", bullets(matches + more)),
    ]


def _recommendations(brief: Brief, report: ScoutReport) -> str:
    build = [
        f"Compare with commit {code(item.commit[:8])}: {one_line(item.subject, 120)}" for item in report.precedents
    ]
    build += [
        f"{code(use.package)}, which {code(use.paths[0])} already imports." for use in report.libraries[:5] if use.paths
    ]
    avoid = [f"Blocker: {cited(rule, brief)}" for rule in report.rules if rule.blocker]
    avoid += _constraint_lines((item for item in report.constraints if item.kind in _NOT_TO_EDIT), brief)
    avoid += [cited(report.pattern_changed, brief)] if report.pattern_changed else []
    return section(
        "## Recommendations for Planner",
        section("### Build With", bullets(build)),
        section("### Avoid", bullets(avoid)),
        section("### Questions for User", bullets(_questions(brief, report))),
    )


def _questions(brief: Brief, report: ScoutReport) -> list[str]:
    return [*report.open_questions, *(question.text for question in brief.spec_findings.questions)]


def _research_needed(report: ScoutReport) -> str:
    entries = [f"  - topic: {_scalar(item.topic)}\n    query: {_scalar(item.query)}" for item in report.research_needed]
    block = fenced("\n".join(["research_needed:", *entries])).replace("`\n", "`yaml\n", 1)
    return section("## research_needed", block if entries else "")
