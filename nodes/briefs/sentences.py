"""The English sentence for each kind of finding in a scout's report."""

from nodes.common.wording import counted, listed, listed_as_code
from state import findings
from state.ranked import NO_TEXT, FileEntry
from state.scout import ScoutReport

_PLACES_SHOWN = 5
_VARIABLES_SHOWN = 6
_COMMIT_SUBJECT_LIMIT = 60
_RUNTIME_NAMES = {"node": "Node", "php": "PHP", "dotnet": ".NET"}
_RUNTIME_USERS = {"Docker image": "The Docker image uses", "CI": "CI uses", "development": "Development uses"}


def write_sentences(report: ScoutReport) -> None:
    """Fill in each `text` and `why` of a report, and its open questions, from the findings that they carry."""
    for entry in report.files:
        entry.why = why_listed(entry)
    for observation in [*report.observations, report.pattern_changed]:
        if observation and observation.finding:
            observation.text = _observation(observation.finding)
    for hop in report.hops:
        if hop.finding:
            hop.text = f"{_hop(hop.finding)}."
    for pattern in report.patterns:
        if pattern.finding:
            pattern.text = _pattern(pattern.finding)
    for constraint in report.constraints:
        if constraint.finding:
            constraint.text = _constraint(constraint.finding)
    for rule in report.rules:
        if rule.finding:
            rule.text = f"{_rule(rule.finding).rstrip('.:; ')} (`{rule.finding.path}:{rule.finding.line}`)."
    report.open_questions = [_open_question(question) for question in report.unsettled]
    # The length of the patterns is known only now that they are in words.
    kept = [*report.tree, *(file.path for file in report.key_files), *(pattern.text for pattern in report.patterns)]
    report.search.characters_kept = sum(map(len, kept))


def why_listed(entry: FileEntry) -> str:
    """Say why a file is listed. A file that only the ranking lists shows its line of code instead."""
    if entry.reasons:
        return "; ".join(map(_file_reason, entry.reasons))
    return f"`{entry.code}`" if entry.code else NO_TEXT


def _file_reason(reason: findings.FileReason) -> str:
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
        case findings.ExistingMigration():
            return "an existing migration, not to be edited"
        case findings.ChosenByReader():
            return reason.why or "a reader chose it"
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
            return _hop(reason)


def _observation(found: findings.ObservationFinding) -> str:
    match found:
        case findings.FileExists():
            return f"There is a file `{found.path}`."
        case findings.DefinedAt():
            return f"`{found.symbol}` is defined at `{found.path}:{found.line}`."
        case findings.SimilarName():
            return f"No definition named {_searched(found.asked)} was found, but {_observation(found.found)}"
        case findings.MatchingLine():
            inside = f", in `{found.place.symbol}`," if found.place.symbol else ""
            return f"`{found.place.path}:{found.place.line}`{inside} has {found.match}."
        case findings.MatchCount():
            return _match_count(found)
        case findings.FileDefinitions():
            return f"`{found.path}` defines {listed_as_code(found.names, 5)}."
        case findings.DefinitionCount():
            where = f" under {listed_as_code(found.folders, 3)}" if found.folders else ""
            return f"Listed {counted(found.definitions, 'definition')} in {counted(found.files, 'source file')}{where}."
        case findings.ConventionSample():
            # The sample is small and not random, so it cannot tell which way is the usual one.
            sample = counted(sum(found.forms.values()), "line")
            return f"A search for {found.subject} matched, in a sample of {sample}: {listed(_counts(found.forms), 5)}."
        case findings.ConventionExample():
            inside = f", in `{found.place.symbol}`" if found.place.symbol else ""
            return f"Example: `{found.form}` at `{found.place.path}:{found.place.line}`{inside}."
        case findings.Chain():
            chain = "One chain: " + " → ".join(f"`{symbol}`" for symbol in found.symbols)
            if found.missed_goal:
                return f"No chain of calls was found from `{found.start}` to `{found.missed_goal}`. {chain}."
            return f"{chain}."
        case findings.ChainStep():
            return f"Hop {found.number}: {_hop(found.hop)}."
        case findings.Users(is_direct=True):
            return f"`{found.symbol}` is used by {_places(found.places)}."
        case findings.Users():
            return f"Its users are in turn used by {_places(found.places)}."
        case findings.Uses(is_direct=True):
            return f"`{found.symbol}` uses {_places(found.places)}."
        case findings.Uses():
            return f"One or more hops further, it uses {_places(found.places)}."
        case findings.Importers():
            return f"`{found.imported}` is imported by {_places(found.places)}."
        case findings.TestsUsing():
            paths = listed_as_code(found.paths, _PLACES_SHOWN)
            return f"Tests that use `{found.symbol}`, directly or through its users: {paths}."
        case findings.Subtypes():
            return f"`{found.symbol}` is extended or implemented by {_places(found.places)}."
        case findings.TemplateUses():
            return f"`{found.template}` is used at {_places(found.places)}."
        case findings.LargestFolders():
            folders = ", ".join(_counts(found.folders))
            return f"Of {counted(found.source_files, 'source file')}, the most are in {folders}."
        case findings.ProjectPattern():
            return f"On {found.name}: {_pattern(found.pattern)}"
        case findings.NoSourceCode():
            git = "git is set up" if found.has_git else "git is not set up"
            return f"There is no source code yet: the folder has {counted(found.files, 'file')}, and {git}."
        case findings.InnermostFrame():
            changed = f", last changed by {_commit(found.last_change)}" if found.last_change else ""
            return f"The trace's innermost frame in this project is `{found.path}:{found.line}`{changed}."
        case findings.PrecedentMoved():
            return f"After `{found.precedent[:8]}`, {_commit(found.moved_by)} moved {found.files} of its files."
        case findings.SideAnswer():
            return f'On "{" ".join(found.question.split())}": {_observation(found.found)}'
        case findings.FoundWithWiderTerms():
            asked = _searched(found.asked)
            return f"Nothing was found for {asked} as it was asked. With wider terms: {_observation(found.found)}"


def _match_count(found: findings.MatchCount) -> str:
    extent = f"{counted(found.lines, 'line')} of {counted(found.files, 'file')}"
    if found.lines_in_tests:
        extent += f" ({found.lines_in_tests:,} in tests)"
    if not found.forms:
        return f"Found {found.subject} on {extent}."
    return f"A search for common ways to write {found.subject} matched {extent}: {listed(_counts(found.forms), 4)}."


def _hop(hop: findings.HopFinding) -> str:
    """Describe a hop with no full stop, so that it can also be a file's reason."""
    if isinstance(hop, findings.Importer):
        return f"`{hop.path}:{hop.line}` imports `{hop.imported}`"
    verb = "calls" if hop.is_call else "uses"
    if isinstance(hop, findings.Callee):
        return f"`{hop.user}` {verb} {_places([hop.target])} at `{hop.used_at}`"
    user = f"`{hop.user}`" if hop.user else "Top-level code"
    return f"{user} {verb} `{hop.target}` at `{hop.used_at}`"


def _pattern(found: findings.PatternFinding) -> str:
    if isinstance(found, findings.NamingStyle):
        return (
            f"Of {found.sampled} sampled file names of several words, "
            f"{found.matching} are in {found.style}, as in `{found.example}`."
        )
    marks = " or ".join(f"`{mark}`" for mark in found.marks)
    files = counted(found.files, f"{found.file_kind} file")
    return f"{marks} is in the path of {files}." if found.in_path else f"{marks} was seen in {files} of a sample."


def _open_question(question: findings.OpenQuestion) -> str:
    match question:
        case findings.NothingFound():
            return f"Nothing was found for {_searched(question.asked)}: what does the code call it?"
        case findings.UnansweredQuestion():
            return question.question
        case findings.MissingPath():
            return f"The request names `{question.path}`, which does not exist: is it a new file?"
        case findings.AmbiguousSibling():
            others = " or ".join(f"`{name}`" for name in question.others)
            return f"The places are those of `{question.chosen}`. Did `--like` mean {others} instead?"


def _constraint(found: findings.ConstraintFinding) -> str:
    match found:
        case findings.SchemaFiles():
            orm = f" with {found.orm}" if found.orm else ""
            return f"The database schema is defined{orm} in {listed_as_code(found.paths, 2)}."
        case findings.MigrationFolder():
            return (
                f"A schema change needs a new migration in `{found.folder}/`; the existing ones are not to be edited."
            )
        case findings.MigrationFile():
            rule = "a new one is appended, and the earlier ones are not edited"
            return f"Migrations stand one after another in `{found.path}`: {rule}."
        case findings.TableScripts():
            scripts = listed_as_code(found.paths, 3)
            return f"No migrations were found: the tables are made by {scripts}, which must follow the models."
        case findings.GeneratedFiles():
            return _generated(found)
        case findings.ConfigFile():
            return _config_file(found)
        case findings.ExampleVariables():
            return f"`{found.path}` lists {listed_as_code(found.variables, _VARIABLES_SHOWN)}."
        case findings.ApiContract():
            paths = listed_as_code(found.paths, 2)
            return f"The API has a contract in {found.language}, which its clients rely on: {paths}."
        case findings.Routes():
            noun = "routes" if len(found.routes) > 1 else "route"
            return f"`{found.path}` defines the {noun} {listed_as_code(found.routes, 4)}, which clients may rely on."
        case findings.PinnedPackage():
            return f"`{found.package}` is pinned to `{found.version}` (`{found.path}:{found.line}`)."
        case findings.RuntimeVersion():
            user = _RUNTIME_USERS.get(found.environment, "The project asks for")
            runtime = _RUNTIME_NAMES.get(found.runtime, found.runtime.title())
            return f"{user} {runtime} `{found.version}` (`{found.path}:{found.line}`)."


def _generated(found: findings.GeneratedFiles) -> str:
    subjects = {
        "file": f"`{found.path}` is",
        "files": f"`{found.path}` and others like it are",
        "folder": f"`{found.path}/` is",
    }
    source = " from the API" if found.from_api else ""
    generator = f"`{found.command}`" if found.command else found.tool or "a tool"
    return f"{subjects[found.extent]} generated{source} by {generator}."


def _config_file(found: findings.ConfigFile) -> str:
    lead = f"`{found.path}` is a config file"
    if found.required:
        return f"{lead}, which names {listed_as_code(found.required, _VARIABLES_SHOWN)} with no default."
    if found.variables:
        return f"{lead}, which names {listed_as_code(found.variables, _VARIABLES_SHOWN)}."
    return f"{lead}."


def _rule(rule: findings.RuleFinding) -> str:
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


def _searched(asked: findings.Searched) -> str:
    return ", ".join(f"`{name}`" for name in asked.names) or f'"{" ".join(asked.words)}"'


def _places(places: list[findings.Place]) -> str:
    shown = []
    for place in places:
        line = f"`{place.path}:{place.line}`"
        shown.append(f"`{place.symbol}` ({line})" if place.symbol else line)
    return listed(shown, _PLACES_SHOWN)


def _counts(counts: dict[str, int]) -> list[str]:
    return [f"`{name}` ({count:,})" for name, count in counts.items()]


def _commit(commit: findings.CommitTitle) -> str:
    subject = commit.subject.replace("`", "")
    if len(subject) > _COMMIT_SUBJECT_LIMIT:
        subject = subject[:_COMMIT_SUBJECT_LIMIT].rpartition(" ")[0] + "…"
    return f'`{commit.sha[:8]}` ("{subject}")'
