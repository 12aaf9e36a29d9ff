"""The RECON report: everything that the scout found, as Markdown. The brief's page has only the most relevant part.

Each function here returns empty text if it has nothing to show, so that empty sections are left out.
"""

from collections.abc import Iterable

from nodes.briefs.page_repository import occurrence_items
from nodes.briefs.text import cell, code, fenced, inline, json_text
from nodes.common.wording import counted, listed, one_line
from state.brief import Brief
from state.evidence import Statement
from state.project import Constraint, Technology
from state.scout import BudgetUsage, ScoutReport, SearchRecord

_MAX_DEPENDENCIES = 60
_MAX_MATCHES = 30
_MAX_LIBRARIES = 5
_MAX_REQUEST_LENGTH = 200
_MIN_PERCENT_FOR_MEDIUM = 60
_MIN_PERCENT_FOR_HIGH = 70
_KINDS_NOT_TO_EDIT = ("generated", "migrations")
_BUDGET_LABELS = {"max_searches": "searches", "max_files_to_read": "files read", "max_depth": "steps followed"}


def _section(heading: str, *blocks: str) -> str:
    """Join a Markdown heading and its blocks, or return "" if every block is empty."""
    return "\n\n".join([heading, *filter(None, blocks)]) if any(blocks) else ""


def _bullets(lines: Iterable[str]) -> str:
    """Render the lines as an escaped Markdown list."""
    return "\n".join(f"- {inline(line)}" for line in lines)


def _table(columns: list[str], rows: Iterable[list[str]]) -> str:
    """Render a Markdown table without its empty columns, or return "" if there are no rows."""
    filled = list(rows)
    used = [column for column in range(len(columns)) if any(row[column] for row in filled)]
    lines = [f"| {' | '.join(cell(row[column]) for column in used)} |" for row in [columns, *filled]]
    return "\n".join([lines[0], "|---" * len(used) + "|", *lines[1:]]) if filled else ""


def _with_source(statement: Statement, brief: Brief) -> str:
    """Return a statement's text, with the source of its first quote added unless the text names it already."""
    quotes = [brief.evidence[key] for key in statement.evidence if key in brief.evidence]
    if not quotes or any(f"{quote.path}:" in statement.text for quote in quotes):
        return statement.text
    return f"{statement.text.removesuffix('.')} ({code(quotes[0].place)})."


def _confidence_notes(brief: Brief, report: ScoutReport) -> str:
    """List how far the search can be trusted: its confidence, the files taken on trust, what it did not cover, and
    warnings.
    """
    record = report.search
    notes = [
        f"{record.confidence:.2f}, a measure of when to stop, not a probability: {'; '.join(record.confidence_notes)}."
    ]
    if report.task:
        groups = {"Trusted, and not read closely again": report.task.trusted, "Verified": report.task.verified}
        notes += [f"{label}: {', '.join(map(code, paths))}." for label, paths in groups.items() if paths]
    notes += [f"Not covered: {entry}." for entry in brief.coverage.not_covered]
    return _bullets([*notes, *(f"Warning: {warning}" for warning in brief.warnings)])


def _search_sections(report: ScoutReport) -> list[str]:
    """Describe how the search went, in sections: strategy, order of folders, why it stopped, and what it cost."""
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
        _section("### Strategy", _bullets([strategy, f"The index covers {counted(report.files_scanned, 'file')}."])),
        _section("### Folder Priority", _table(["folder", "score", "files"], folders)),
        _section(
            "### Chunks",
            _bullets(chunks if record.chunks else []),
            _section("#### Overflow", _bullets(record.overflow)),
        ),
        _section("### Termination", _bullets(termination)),
        _section("### Budget", _bullets([_budget_sentence(record.budget)])),
        _section("### Compression", _bullets(_compression_lines(record))),
    ]


def _budget_sentence(budget: BudgetUsage) -> str:
    """Say how many searches, file reads and steps along calls or imports the scout used, out of any limits that the
    caller set.
    """
    used = dict(zip(_BUDGET_LABELS, (budget.searches, budget.files_read, budget.depth_hops), strict=True))
    parts = [
        f"{label}: {used[name]:,}" + (f" of {budget.limits[name]:,}" if name in budget.limits else "")
        for name, label in _BUDGET_LABELS.items()
    ]
    spent = " A spent budget cut the work short." if budget.exhausted else ""
    return f"{'; '.join(parts).capitalize()}; characters read closely: {budget.characters:,}.{spent}"


def _compression_lines(record: SearchRecord) -> list[str]:
    """Say how many of the files and patterns that the scout saw were kept for the report."""
    if not record.findings_kept:
        return []
    seen = f"{record.findings_seen:,} files and instances of patterns"
    return [f"Of {seen}, {record.findings_kept:,} key files and patterns were kept."]


def render_recon(brief: Brief) -> str:
    """Render everything that the scout found as a long Markdown report, with YAML front matter."""
    report = brief.scout
    if report is None:
        return f"# RECON\n\nThe scout did not run for: {inline(one_line(brief.title or brief.request, 140))}\n"
    body = _greenfield_sections(brief, report) if report.kind == "greenfield" else _project_sections(brief, report)
    blocks = [_front_matter(brief, report), *_heading(brief, report), *body]
    return "\n\n".join(filter(None, blocks)) + "\n"


def confidence_label(report: ScoutReport) -> str:
    """Grade the scout's confidence as LOW, MEDIUM or HIGH. A partial scan is LOW, and a project with no code HIGH."""
    if report.partial:
        return "LOW"
    percent = round(100 * report.search.confidence)
    if report.kind == "greenfield" or percent >= _MIN_PERCENT_FOR_HIGH:
        return "HIGH"
    return "MEDIUM" if percent >= _MIN_PERCENT_FOR_MEDIUM else "LOW"


def _front_matter(brief: Brief, report: ScoutReport) -> str:
    """Render the report's YAML front matter: the run's id, the repository, the duration and the confidence."""
    fields = {
        "scout_id": brief.run_id,
        "project_root": brief.repository.root or report.root,
        "scan_duration": f"{report.duration_ms / 1000:.2f}s",
    }
    lines = [f"{name}: {_yaml_string(value)}" for name, value in fields.items()]
    return "\n".join(["---", *lines, f"confidence: {confidence_label(report)}", "---"])


def _yaml_string(text: str) -> str:
    """Quote text as a YAML string. A JSON string is one too, and importing a YAML library would slow every scout."""
    return json_text(text.replace("\ufffe", "").replace("\uffff", "")).strip()


def _heading(brief: Brief, report: ScoutReport) -> list[str]:
    """Return the report's title. For an incomplete scan, add the cause and the paths to inspect by hand."""
    form = {"project": "", "monorepo": " (monorepo)", "greenfield": " (greenfield)"}[report.kind]
    title = f"# {'SCOUT INCOMPLETE' if report.partial else 'RECON'}: {inline(report.root)}{form}"
    if not report.partial:
        return [title]
    cause = "The time ran out" if report.timed_out else "Not every folder could be read"
    return [
        f"{title}\n{cause}. What follows is what the scout had found by then.",
        _section("## Inspect by Hand", _bullets(map(code, report.inspect_by_hand))),
    ]


def _project_sections(brief: Brief, report: ScoutReport) -> list[str]:
    """List the report's sections for a project that has source code."""
    return [
        _section("## Executive Summary", _summary(brief, report)),
        _section("## Workspace", *_workspace_blocks(report)),
        _stack_section(report),
        _section("## Directory Structure", _folder_tree(report)),
        _section("## Detected Patterns", _pattern_table(report)),
        _constraints_section(brief, report),
        _section("## Key Files", *_key_file_blocks(brief, report)),
        _recommendations_section(brief, report),
        _section("## Confidence Notes", _confidence_notes(brief, report)),
        _research_needed_section(report),
        _section("## How the Search Went", *_search_sections(report)),
    ]


def _greenfield_sections(brief: Brief, report: ScoutReport) -> list[str]:
    """List the report's sections for a new project that has no source code yet."""
    state = [
        f"Request: {one_line(brief.title or brief.request, _MAX_REQUEST_LENGTH)}",
        *(statement.text for statement in report.observations),
    ]
    choices = ["Which language and framework is it to be built with?"] if not report.stack.frameworks else []
    first = [] if report.has_git else ["Set up git before the first change."]
    return [
        _section("## Executive Summary", _bullets(state)),
        _stack_section(report),
        _constraints_section(brief, report),
        _section(
            "## Recommendations for Planner",
            _bullets(["No existing code constrains the design.", *first]),
            _section("### Questions for User", _bullets(choices + _questions(brief, report))),
        ),
        _research_needed_section(report),
    ]


def _summary(brief: Brief, report: ScoutReport) -> str:
    """Summarize in bullets: the request, what the project is built with, and what was and was not found."""
    stack = report.stack
    languages = listed([language.name for language in stack.languages[:2]])
    built = listed([item.name for item in stack.frameworks[:4]] + [item.label for item in stack.databases[:2]])
    what = f"A {report.kind}" + (f" in {languages}" if languages else "") + (f", built with {built}" if built else "")
    where = f" under {listed([code(folder) for folder in report.search.scope])}" if report.search.scope else ""
    statements = [statement for statement in (report.already_exists, *report.observations) if statement]
    absent = (
        f"Not found in {counted(absence.files_searched, 'file')}: {', '.join(absence.terms)}."
        for absence in report.absences
    )
    return _bullets(
        [
            f"Request: {one_line(brief.title or brief.request, _MAX_REQUEST_LENGTH)}",
            f"{what}. It has {counted(report.files_total, 'file')}{where}.",
            *(_with_source(statement, brief) for statement in statements),
            *absent,
        ]
    )


def _workspace_blocks(report: ScoutReport) -> list[str]:
    """Describe a monorepo: a table of its packages, its tools, and the dependencies that they share."""
    workspace = report.stack.workspace
    packages = ([item.name, code(item.path), ", ".join(item.stack)] for item in workspace.packages)
    facts = [f"Managed with {listed(workspace.tools)}."] if workspace.tools else []
    facts += [f"Shared by several packages: {', '.join(map(code, workspace.shared))}."] if workspace.shared else []
    return [_table(["package", "path", "stack"], packages), _bullets(facts)]


def _stack_section(report: ScoutReport) -> str:
    """Render the project's languages, frameworks, databases, tools, runtimes and commands."""
    stack = report.stack
    databases = (
        [item.label, item.orm or "", code(item.schema_path) if item.schema_path else ""] for item in stack.databases
    )
    commands = (
        [item.purpose, code(item.command), code(item.cwd), ", ".join(map(code, item.before))]
        for item in report.commands
    )
    runtimes = (f"{item.name} {code(item.version)} ({code(item.path)})" for item in stack.runtimes)
    return _section(
        "## Technology Stack",
        _section(
            "### Languages",
            _table(["language", "files"], ([language.name, f"{language.files:,}"] for language in stack.languages)),
        ),
        _section("### Frameworks", _technology_table("framework", stack.frameworks)),
        _section("### Databases", _table(["database", "ORM", "schema"], databases)),
        _section("### Tools", _technology_table("tool", stack.tools)),
        _section("### Runtimes", _bullets(runtimes)),
        _section("### Commands", _table(["purpose", "command", "in", "after"], commands)),
    )


def _technology_table(heading: str, technologies: list[Technology]) -> str:
    """Render a table of names and versions, whose first column is called `heading`."""
    return _table([heading, "version"], ([item.name, item.version or ""] for item in technologies))


def _folder_tree(report: ScoutReport) -> str:
    """Render the tree of folders as a code block."""
    return fenced("\n".join(line.replace("\n", " ") for line in report.tree)) if report.tree else ""


def _pattern_table(report: ScoutReport) -> str:
    """Render a table of the conventions that were detected in the code."""
    rows = ([item.name, item.text, item.confidence, ", ".join(map(code, item.examples))] for item in report.patterns)
    return _table(["topic", "pattern", "confidence", "examples"], rows)


def _constraints_section(brief: Brief, report: ScoutReport) -> str:
    """Render what a plan must respect: things to preserve, locked dependencies, and the team's rules."""
    kept = [item for item in report.constraints if item.kind not in (*_KINDS_NOT_TO_EDIT, "pin")]
    given = [f"From the task: {text}" for text in (report.task.constraints if report.task else [])]
    locked = sorted((item for item in report.stack.dependencies if item.version), key=lambda item: item.development)
    rows = (
        [code(item.name), item.version or "", code(item.declared) if item.declared else "", code(item.manifest)]
        for item in locked
    )
    more = f"{len(locked) - _MAX_DEPENDENCIES:,} more are in the JSON." if locked[_MAX_DEPENDENCIES:] else ""
    return _section(
        "## Constraints for Planning",
        _section("### Must Preserve", _bullets([*given, *_constraint_lines(kept, brief)])),
        _section(
            "### Locked Dependencies",
            _bullets(_constraint_lines((item for item in report.constraints if item.kind == "pin"), brief)),
            _table(["package", "locked", "declared", "in"], list(rows)[:_MAX_DEPENDENCIES]),
            more,
        ),
        _section(
            "### Existing Conventions", _bullets(_with_source(rule, brief) for rule in report.rules if not rule.blocker)
        ),
    )


def _constraint_lines(constraints: Iterable[Constraint], brief: Brief) -> list[str]:
    """Describe each thing that a plan must keep working, with its source, those relevant to the request first."""
    return [_with_source(item, brief) for item in sorted(constraints, key=lambda item: not item.relevant)]


def _key_file_blocks(brief: Brief, report: ScoutReport) -> list[str]:
    """Render the files for this request, the project's central files, and the occurrences, calls and matches."""
    rows = (
        [
            code(f"{file.path}:{file.line}"),
            file.role,
            file.why,
            ", ".join(map(code, file.tests)),
            ", ".join(map(code, file.callers)),
        ]
        for file in report.files
    )
    by_role: dict[str, list[str]] = {}
    for file in report.key_files:
        by_role.setdefault(file.role, []).append(code(file.path))
    matches = [f"{code(match.path)}: {counted(len(match.lines), 'line')}" for match in report.matches[:_MAX_MATCHES]]
    more = [f"{len(report.matches) - len(matches):,} more are in the JSON."] if report.matches[len(matches) :] else []
    return [
        _table(["file", "role", "why", "tests", "callers"], rows),
        _section(
            "### Landmarks",
            "Suggested by their names, and by how often they changed." if by_role else "",
            _bullets(f"{role.capitalize()}: {', '.join(paths)}" for role, paths in by_role.items()),
        ),
        _section("### Occurrences", _bullets(item.text for item in occurrence_items(report))),
        _section("### Calls", _bullets(_with_source(hop, brief) for hop in report.hops[:_MAX_MATCHES])),
        _section("### Matches", _bullets(matches + more)),
    ]


def _recommendations_section(brief: Brief, report: ScoutReport) -> str:
    """Render advice for the planner: commits and libraries to build on, what to avoid, and what to ask."""
    build = [
        f"Compare with commit {code(item.commit[:8])}: {one_line(item.subject, 120)}" for item in report.precedents
    ]
    build += [
        f"{code(use.package)}, which {code(use.paths[0])} already imports."
        for use in report.libraries[:_MAX_LIBRARIES]
        if use.paths
    ]
    avoid = [f"Blocker: {_with_source(rule, brief)}" for rule in report.rules if rule.blocker]
    avoid += _constraint_lines((item for item in report.constraints if item.kind in _KINDS_NOT_TO_EDIT), brief)
    avoid += [_with_source(report.pattern_changed, brief)] if report.pattern_changed else []
    return _section(
        "## Recommendations for Planner",
        _section("### Build With", _bullets(build)),
        _section("### Avoid", _bullets(avoid)),
        _section("### Questions for User", _bullets(_questions(brief, report))),
    )


def _questions(brief: Brief, report: ScoutReport) -> list[str]:
    """List the questions for the user: those that the scout could not answer, and those about the request."""
    return [*report.open_questions, *(question.text for question in brief.spec_findings.questions)]


def _research_needed_section(report: ScoutReport) -> str:
    """Render the topics (research questions) that need research outside the repository, as a block of YAML."""
    entries = [
        f"  - topic: {_yaml_string(item.topic)}\n    query: {_yaml_string(item.query)}"
        for item in report.research_needed
    ]
    block = fenced("\n".join(["research_needed:", *entries])).replace("`\n", "`yaml\n", 1)
    return _section("## research_needed", block if entries else "")
