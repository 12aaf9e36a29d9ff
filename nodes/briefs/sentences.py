"""The English sentence for each kind of finding in a scout's report."""

from nodes.common.wording import counted, listed, listed_as_code
from state import findings
from state.ranked import WHY_FOR_A_FILE_WITHOUT_TEXT, FileEntry
from state.scout import ScoutReport

_MAX_PLACES = 5
_MAX_VARIABLES = 6
_MAX_COMMIT_SUBJECT_LENGTH = 60
_RUNTIME_NAMES = {"node": "Node", "php": "PHP", "dotnet": ".NET"}
_RUNTIME_SENTENCE_STARTS = {"Docker image": "The Docker image uses", "CI": "CI uses", "development": "Development uses"}


def write_sentences(report: ScoutReport) -> None:
    """Fill in each `text` and `why` of a report, and its open questions, from the findings that they carry."""
    for entry in report.files:
        entry.why = why_listed(entry)
    for observation in [*report.observations, report.pattern_changed]:
        if observation and observation.finding:
            observation.text = _describe_observation(observation.finding)
    for hop in report.hops:
        if hop.finding:
            hop.text = f"{_describe_hop(hop.finding)}."
    for pattern in report.patterns:
        if pattern.finding:
            pattern.text = _describe_pattern(pattern.finding)
    for constraint in report.constraints:
        if constraint.finding:
            constraint.text = _describe_constraint(constraint.finding)
    for rule in report.rules:
        if rule.finding:
            rule.text = f"{_describe_rule(rule.finding).rstrip('.:; ')} (`{rule.finding.path}:{rule.finding.line}`)."
    report.open_questions = [_describe_open_question(question) for question in report.unsettled]
    # The length of the patterns is known only now that they are in words.
    kept = [*report.tree, *(file.path for file in report.key_files), *(pattern.text for pattern in report.patterns)]
    report.search.characters_kept = sum(map(len, kept))


def why_listed(entry: FileEntry) -> str:
    """Say why a file is listed. A file that only the ranking lists shows its line of code instead."""
    if entry.reasons:
        return "; ".join(map(_describe_file_reason, entry.reasons))
    return f"`{entry.code}`" if entry.code else WHY_FOR_A_FILE_WITHOUT_TEXT


def _describe_file_reason(reason: findings.FileReason) -> str:
    """Put one reason for listing a file into a short phrase, such as "the request names it"."""
    match reason:
        case findings.NamedInRequest():
            return "the request names it"
        case findings.InStackTrace(is_innermost=True):
            return "the innermost of this project's frames in the trace"
        case findings.InStackTrace():
            return "in the stack trace"
        case findings.ChangedByPrecedents():
            return "every precedent changed it"
        case findings.NamedForSibling():
            return f"is named for `{reason.sibling}`"
        case findings.HasSibling():
            return f"has `{reason.spelling}`"
        case findings.HasName(defines_it=True):
            return f"defines `{reason.name}`, and has it on {counted(reason.lines, 'line')}"
        case findings.HasName():
            return f"has `{reason.name}` on {counted(reason.lines, 'line')}"
        case findings.StatesRuntime():
            return f"states the version of {reason.runtime}"
        case findings.DeclaresPackage():
            return f"declares `{reason.package}`"
        case findings.ConfiguresPackage():
            return f"configures `{reason.package}`"
        case findings.ImportsPackage():
            names = f"{listed_as_code(reason.names, 3)} from " if reason.names else ""
            return f"imports {names}`{reason.module}`"
        case findings.BrokenByUpgrade():
            return f"uses {listed_as_code(reason.names, 3)}, which the upgrade breaks"
        case findings.ExistingMigration():
            return "an existing migration, not to be edited"
        case findings.ChosenByReader():
            return reason.why or "an agent chose it"
        case findings.AskedFor():
            return f"defines `{reason.symbol}`" if reason.symbol else "has the name asked for"
        case findings.HasMatches():
            inside = f", in {listed_as_code(reason.inside, 4)}" if reason.inside else ""
            return counted(reason.count, reason.counted) + inside
        case findings.KeyFileSummary():
            parts = [f"defines {listed_as_code(reason.defines, 3)}"] if reason.defines else []
            if reason.commits > 1:
                parts.append(f"changed in at least {reason.commits:,} commits")
            return "; ".join(parts)
        case findings.StoredReason():
            return reason.text
        case findings.Callee() | findings.Caller() | findings.Importer():
            return _describe_hop(reason)


def _describe_observation(finding: findings.ObservationFinding) -> str:
    """Write the English sentence for something that the scout saw in the code or its history."""
    match finding:
        case findings.FileExists():
            return f"There is a file `{finding.path}`."
        case findings.DefinedAt():
            return f"`{finding.symbol}` is defined at `{finding.path}:{finding.line}`."
        case findings.SimilarName():
            asked = _format_searched(finding.asked)
            return f"No definition named {asked} was found, but {_describe_observation(finding.found)}"
        case findings.MatchingLine():
            inside = f", in `{finding.place.symbol}`," if finding.place.symbol else ""
            return f"`{finding.place.path}:{finding.place.line}`{inside} has {finding.match}."
        case findings.MatchCount():
            return _describe_match_count(finding)
        case findings.FileDefinitions():
            return f"`{finding.path}` defines {listed_as_code(finding.names, 5)}."
        case findings.DefinitionCount():
            where = f" under {listed_as_code(finding.folders, 3)}" if finding.folders else ""
            definitions = counted(finding.definitions, "definition")
            return f"Listed {definitions} in {counted(finding.files, 'source file')}{where}."
        case findings.ConventionSample():
            # The sample is small and not random, so it cannot tell which way is the usual one.
            sample = counted(sum(finding.forms.values()), "line")
            forms = listed(_format_counts(finding.forms), 5)
            return f"A search for {finding.subject} matched, in a sample of {sample}: {forms}."
        case findings.ConventionExample():
            inside = f", in `{finding.place.symbol}`" if finding.place.symbol else ""
            return f"Example: `{finding.form}` at `{finding.place.path}:{finding.place.line}`{inside}."
        case findings.Chain():
            chain = "One chain: " + " → ".join(f"`{symbol}`" for symbol in finding.symbols)
            if finding.missed_goal:
                return f"No chain of calls was found from `{finding.start}` to `{finding.missed_goal}`. {chain}."
            return f"{chain}."
        case findings.ChainStep():
            return f"Step {finding.number}: {_describe_hop(finding.hop)}."
        case findings.Users(is_direct=True):
            return f"`{finding.symbol}` is used by {_format_places(finding.places)}."
        case findings.Users():
            return f"Its users are in turn used by {_format_places(finding.places)}."
        case findings.Uses(is_direct=True):
            return f"`{finding.symbol}` uses {_format_places(finding.places)}."
        case findings.Uses():
            return f"One or more steps further, it uses {_format_places(finding.places)}."
        case findings.Importers():
            return f"`{finding.imported}` is imported by {_format_places(finding.places)}."
        case findings.TestsUsing():
            paths = listed_as_code(finding.paths, _MAX_PLACES)
            return f"Tests that use `{finding.symbol}`, directly or through its users: {paths}."
        case findings.Subtypes():
            return f"`{finding.symbol}` is extended or implemented by {_format_places(finding.places)}."
        case findings.TemplateUses():
            return f"`{finding.template}` is used at {_format_places(finding.places)}."
        case findings.LargestFolders():
            folders = ", ".join(_format_counts(finding.folders))
            return f"Of {counted(finding.source_files, 'source file')}, the most are in {folders}."
        case findings.ProjectPattern():
            return f"On {finding.name}: {_describe_pattern(finding.pattern)}"
        case findings.NoSourceCode():
            git = "git is set up" if finding.has_git else "git is not set up"
            return f"There is no source code yet: the folder has {counted(finding.files, 'file')}, and {git}."
        case findings.InnermostFrame():
            changed = f", last changed by {_format_commit(finding.last_change)}" if finding.last_change else ""
            return f"The trace's innermost frame in this project is `{finding.path}:{finding.line}`{changed}."
        case findings.PrecedentMoved():
            commit = _format_commit(finding.moved_by)
            return f"After `{finding.precedent[:8]}`, {commit} moved {finding.files} of its files."
        case findings.SideAnswer():
            return f'On "{" ".join(finding.question.split())}": {_describe_observation(finding.found)}'
        case findings.FoundWithWiderTerms():
            asked = _format_searched(finding.asked)
            result = _describe_observation(finding.found)
            return f"Nothing was found for {asked} as it was asked. With wider terms: {result}"


def _describe_match_count(finding: findings.MatchCount) -> str:
    """Say on how many lines, and in how many files, a search matched, and in which spellings."""
    extent = f"{counted(finding.lines, 'line')} of {counted(finding.files, 'file')}"
    if finding.lines_in_tests:
        extent += f" ({finding.lines_in_tests:,} in tests)"
    if not finding.forms:
        return f"Found {finding.subject} on {extent}."
    forms = listed(_format_counts(finding.forms), 4)
    return f"A search for common ways to write {finding.subject} matched {extent}: {forms}."


def _describe_hop(hop: findings.HopFinding) -> str:
    """Describe one call, use or import. It has no full stop, so that it can also be a file's reason."""
    if isinstance(hop, findings.Importer):
        return f"`{hop.path}:{hop.line}` imports `{hop.imported}`"
    verb = "calls" if hop.is_call else "uses"
    if isinstance(hop, findings.Callee):
        return f"`{hop.user}` {verb} {_format_places([hop.target])} at `{hop.used_at}`"
    user = f"`{hop.user}`" if hop.user else "Top-level code"
    return f"{user} {verb} `{hop.target}` at `{hop.used_at}`"


def _describe_pattern(finding: findings.PatternFinding) -> str:
    """Write the sentence for a convention in the code: a style of file names, or a string that many files share."""
    if isinstance(finding, findings.NamingStyle):
        return (
            f"Of {finding.sampled} sampled file names of several words, "
            f"{finding.matching} are in {finding.style}, as in `{finding.example}`."
        )
    marks = " or ".join(f"`{mark}`" for mark in finding.marks)
    files = counted(finding.files, f"{finding.file_kind} file")
    return f"{marks} is in the path of {files}." if finding.in_path else f"{marks} was seen in {files} of a sample."


def _describe_open_question(question: findings.OpenQuestion) -> str:
    """Write the question to ask the user about something that the scout could not resolve."""
    match question:
        case findings.NothingFound():
            return f"Nothing was found for {_format_searched(question.asked)}: what does the code call it?"
        case findings.UnansweredQuestion():
            return question.question
        case findings.MissingPath():
            return f"The request names `{question.path}`, which does not exist: is it a new file?"
        case findings.AmbiguousSibling():
            others = " or ".join(f"`{name}`" for name in question.others)
            return f"The places are those of `{question.chosen}`. Did `--like` mean {others} instead?"


def _describe_constraint(finding: findings.ConstraintFinding) -> str:
    """Write the sentence for something that a plan must keep working, such as a schema, a generated file or a pinned
    version.
    """
    match finding:
        case findings.SchemaFiles():
            orm = f" with {finding.orm}" if finding.orm else ""
            return f"The database schema is defined{orm} in {listed_as_code(finding.paths, 2)}."
        case findings.MigrationFolder():
            return (
                f"A schema change needs a new migration in `{finding.folder}/`; the existing ones are not to be edited."
            )
        case findings.MigrationFile():
            rule = "a new one is appended, and the earlier ones are not edited"
            return f"Migrations stand one after another in `{finding.path}`: {rule}."
        case findings.TableScripts():
            scripts = listed_as_code(finding.paths, 3)
            return f"No migrations were found: the tables are made by {scripts}, which must follow the models."
        case findings.GeneratedFiles():
            return _describe_generated_files(finding)
        case findings.ConfigFile():
            return _describe_config_file(finding)
        case findings.ExampleVariables():
            return f"`{finding.path}` lists {listed_as_code(finding.variables, _MAX_VARIABLES)}."
        case findings.ApiContract():
            paths = listed_as_code(finding.paths, 2)
            return f"The API has a contract in {finding.language}, which its clients rely on: {paths}."
        case findings.Routes():
            noun = "routes" if len(finding.routes) > 1 else "route"
            return (
                f"`{finding.path}` defines the {noun} {listed_as_code(finding.routes, 4)}, which clients may rely on."
            )
        case findings.PinnedPackage():
            return f"`{finding.package}` is pinned to `{finding.version}` (`{finding.path}:{finding.line}`)."
        case findings.RuntimeVersion():
            start = _RUNTIME_SENTENCE_STARTS.get(finding.environment, "The project asks for")
            runtime = _RUNTIME_NAMES.get(finding.runtime, finding.runtime.title())
            return f"{start} {runtime} `{finding.version}` (`{finding.path}:{finding.line}`)."


def _describe_generated_files(finding: findings.GeneratedFiles) -> str:
    """Say that a file, a group of files or a folder is generated, and by what."""
    subjects = {
        "file": f"`{finding.path}` is",
        "files": f"`{finding.path}` and others like it are",
        "folder": f"`{finding.path}/` is",
    }
    source = " from the API" if finding.from_api else ""
    generator = f"`{finding.command}`" if finding.command else finding.tool or "a tool"
    return f"{subjects[finding.extent]} generated{source} by {generator}."


def _describe_config_file(finding: findings.ConfigFile) -> str:
    """Say that a file is a config file, and name its required variables, or else any that it reads."""
    lead = f"`{finding.path}` is a config file"
    if finding.required:
        return f"{lead}, which names {listed_as_code(finding.required, _MAX_VARIABLES)} with no default."
    if finding.variables:
        return f"{lead}, which names {listed_as_code(finding.variables, _MAX_VARIABLES)}."
    return f"{lead}."


def _describe_rule(rule: findings.RuleFinding) -> str:
    """State a rule, without the place where it is written."""
    match rule:
        case findings.WrittenRule():
            return rule.words
        case findings.Guide():
            points = f", which lists {rule.points} points" if rule.points > 2 else ""
            opening = f": {rule.opening}" if rule.opening else ""
            return f'Follow "{rule.heading}"{points}{opening}'
        case findings.DecisionRecord():
            verdict = "Decided in" if rule.is_accepted else "Proposed and rejected in"
            return f'{verdict} "{rule.title}": {rule.decision}'
        case findings.Reviewers():
            files = " and ".join(f"`{path}`" for path in rule.files[:2])
            owners = ", ".join(f"`{owner}`" for owner in rule.owners[:4])
            return f"Changes to {files} are reviewed by {owners}"


def _format_searched(asked: findings.Searched) -> str:
    """Show what was searched for: its names as code, or else its words in quotation marks."""
    return ", ".join(f"`{name}`" for name in asked.names) or f'"{" ".join(asked.words)}"'


def _format_places(places: list[findings.Place]) -> str:
    """List the first few places in prose, each as `path:line` after the name that is defined there, if any."""
    shown = []
    for place in places:
        line = f"`{place.path}:{place.line}`"
        shown.append(f"`{place.symbol}` ({line})" if place.symbol else line)
    return listed(shown, _MAX_PLACES)


def _format_counts(counts: dict[str, int]) -> list[str]:
    """Format each name as code, with its count in brackets."""
    return [f"`{name}` ({count:,})" for name, count in counts.items()]


def _format_commit(commit: findings.CommitTitle) -> str:
    """Show a commit as its short hash and its subject, cut at a word if it is long."""
    subject = commit.subject.replace("`", "")
    if len(subject) > _MAX_COMMIT_SUBJECT_LENGTH:
        subject = subject[:_MAX_COMMIT_SUBJECT_LENGTH].rpartition(" ")[0] + "…"
    return f'`{commit.sha[:8]}` ("{subject}")'
