"""What the scout can find, as one small class for each kind of finding.

A finding holds facts and no sentence. `nodes.briefs.sentences` puts it into words.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

MatchKind = Literal["matching line", "definition", "example"]


# What answers a question.


class Searched(BaseModel):
    """What a question asks about: the names that it gives as code, or else its words."""

    names: list[str]
    words: list[str]


class Place(BaseModel):
    """A line of a file, and the definition there, if one is named."""

    path: str
    line: int
    symbol: str = ""


class FileExists(BaseModel):
    """A file has the name that was asked for."""

    kind: Literal["file_exists"] = "file_exists"
    path: str


class DefinedAt(BaseModel):
    """A name is defined at this place."""

    kind: Literal["defined_at"] = "defined_at"
    symbol: str
    path: str
    line: int


class SimilarName(BaseModel):
    """Nothing has the name that was asked for, but a definition has a similar one."""

    kind: Literal["similar_name"] = "similar_name"
    asked: Searched
    found: DefinedAt


class MatchingLine(BaseModel):
    """A line has what was searched for."""

    kind: Literal["matching_line"] = "matching_line"
    place: Place
    match: str


class MatchCount(BaseModel):
    """This many lines have what was searched for."""

    kind: Literal["match_count"] = "match_count"
    subject: str
    lines: int
    lines_in_tests: int
    files: int
    forms: dict[str, int] = Field(description="How often each way to write it occurs, the commonest first.")


class FileDefinitions(BaseModel):
    """A file defines these names."""

    kind: Literal["file_definitions"] = "file_definitions"
    path: str
    names: list[str]


class DefinitionCount(BaseModel):
    """The folders that were listed hold this many definitions."""

    kind: Literal["definition_count"] = "definition_count"
    definitions: int
    files: int
    folders: list[str]


class ConventionSample(BaseModel):
    """A sample of lines shows these ways to write something."""

    kind: Literal["convention_sample"] = "convention_sample"
    subject: str
    forms: dict[str, int] = Field(description="How often each way occurs, the commonest first.")


class ConventionExample(BaseModel):
    """One line shows a way to write something."""

    kind: Literal["convention_example"] = "convention_example"
    form: str
    place: Place


# How definitions use each other.


class Callee(BaseModel):
    """A step forwards in the call graph: the definition `user` calls or uses `target`."""

    kind: Literal["callee"] = "callee"
    user: str
    target: Place
    used_at: str
    is_call: bool


class Caller(BaseModel):
    """A step backwards in the call graph: the definition `target` is called or used by `user`."""

    kind: Literal["caller"] = "caller"
    user: str = Field(description="Empty for top-level code.")
    target: str
    used_at: str
    is_call: bool


class Importer(BaseModel):
    """A line imports a file."""

    kind: Literal["importer"] = "importer"
    path: str
    line: int
    imported: str


HopFinding = Annotated[Callee | Caller | Importer, Field(discriminator="kind")]


class Chain(BaseModel):
    """Each of these definitions uses the next."""

    kind: Literal["chain"] = "chain"
    symbols: list[str]
    start: str
    missed_goal: str = Field(description="The definition that was asked for and that no chain reaches, if any.")


class ChainStep(BaseModel):
    """This is one step in a chain of calls or imports."""

    kind: Literal["chain_step"] = "chain_step"
    number: int
    hop: HopFinding


class Users(BaseModel):
    """These places use a definition, directly or through its other users."""

    kind: Literal["users"] = "users"
    symbol: str
    places: list[Place]
    is_direct: bool


class Uses(BaseModel):
    """A definition uses these others, directly or further on."""

    kind: Literal["uses"] = "uses"
    symbol: str
    places: list[Place]
    is_direct: bool


class Importers(BaseModel):
    """These lines import a file."""

    kind: Literal["importers"] = "importers"
    imported: str
    places: list[Place]


class TestsUsing(BaseModel):
    """These test files use a definition, directly or through its users."""

    kind: Literal["tests_using"] = "tests_using"
    symbol: str
    paths: list[str]


class Subtypes(BaseModel):
    """These types extend or implement a type."""

    kind: Literal["subtypes"] = "subtypes"
    symbol: str
    places: list[Place]


class TemplateUses(BaseModel):
    """These lines include or render a template."""

    kind: Literal["template_uses"] = "template_uses"
    template: str
    places: list[Place]


# Patterns in the code.


class MarkInFiles(BaseModel):
    """Files contain one of the strings (`marks`) that indicate a pattern, in their text or in their path."""

    kind: Literal["mark_in_files"] = "mark_in_files"
    marks: list[str]
    files: int
    file_kind: str
    in_path: bool


class NamingStyle(BaseModel):
    """Most of the sampled file names of several words are written in one style."""

    kind: Literal["naming_style"] = "naming_style"
    style: str
    matching: int
    sampled: int
    example: str


PatternFinding = Annotated[MarkInFiles | NamingStyle, Field(discriminator="kind")]


# The project as a whole, and its history.


class LargestFolders(BaseModel):
    """These folders hold the most source files."""

    kind: Literal["largest_folders"] = "largest_folders"
    source_files: int
    folders: dict[str, int]


class ProjectPattern(BaseModel):
    """An overview of the project names one of its patterns."""

    kind: Literal["project_pattern"] = "project_pattern"
    name: str
    pattern: PatternFinding


class NoSourceCode(BaseModel):
    """The folder has no source code yet."""

    kind: Literal["no_source_code"] = "no_source_code"
    files: int
    has_git: bool


class CommitTitle(BaseModel):
    """A commit, with the first line of its message."""

    sha: str
    subject: str


class InnermostFrame(BaseModel):
    """A stack trace in the request leaves the project's code at this line."""

    kind: Literal["innermost_frame"] = "innermost_frame"
    path: str
    line: int
    last_change: CommitTitle | None = None


class PrecedentMoved(BaseModel):
    """A later commit moved some of the files that a precedent, a similar earlier commit, changed."""

    kind: Literal["precedent_moved"] = "precedent_moved"
    precedent: str
    moved_by: CommitTitle
    files: int


PlaceFinding = Annotated[FileExists | DefinedAt | SimilarName | MatchingLine, Field(discriminator="kind")]


class SideAnswer(BaseModel):
    """This place answers one of a task's further questions."""

    kind: Literal["side_answer"] = "side_answer"
    question: str
    found: PlaceFinding


DirectFinding = Annotated[
    FileExists
    | DefinedAt
    | SimilarName
    | MatchingLine
    | MatchCount
    | FileDefinitions
    | DefinitionCount
    | ConventionSample
    | ConventionExample
    | Chain
    | ChainStep
    | Users
    | Uses
    | Importers
    | TestsUsing
    | Subtypes
    | TemplateUses
    | LargestFolders
    | ProjectPattern
    | NoSourceCode
    | InnermostFrame
    | PrecedentMoved
    | SideAnswer,
    Field(discriminator="kind"),
]


class FoundWithWiderTerms(BaseModel):
    """The question's own terms found nothing, and wider ones found this."""

    kind: Literal["found_with_wider_terms"] = "found_with_wider_terms"
    asked: Searched
    found: DirectFinding


ObservationFinding = Annotated[DirectFinding | FoundWithWiderTerms, Field(discriminator="kind")]


# Questions that the scout could not answer.


class NothingFound(BaseModel):
    """Nothing in the code matches what the question asks about."""

    kind: Literal["nothing_found"] = "nothing_found"
    asked: Searched


class UnansweredQuestion(BaseModel):
    """One of a task's further questions found nothing."""

    kind: Literal["unanswered_question"] = "unanswered_question"
    question: str


class MissingPath(BaseModel):
    """The request names a file that does not exist."""

    kind: Literal["missing_path"] = "missing_path"
    path: str


class AmbiguousSibling(BaseModel):
    """The name given to `--like` also fits other definitions."""

    kind: Literal["ambiguous_sibling"] = "ambiguous_sibling"
    chosen: str
    others: list[str]


OpenQuestion = Annotated[
    NothingFound | UnansweredQuestion | MissingPath | AmbiguousSibling, Field(discriminator="kind")
]


# Why a file is listed.


class NamedInRequest(BaseModel):
    """The request names the file."""

    kind: Literal["named_in_request"] = "named_in_request"


class InStackTrace(BaseModel):
    """The file is in the request's stack trace."""

    kind: Literal["in_stack_trace"] = "in_stack_trace"
    is_innermost: bool


class ChangedByPrecedents(BaseModel):
    """Every precedent (a similar earlier commit) changed the file."""

    kind: Literal["changed_by_precedents"] = "changed_by_precedents"


class NamedForSibling(BaseModel):
    """The file is named for a sibling: an existing thing of the kind that the request adds."""

    kind: Literal["named_for_sibling"] = "named_for_sibling"
    sibling: str


class HasSibling(BaseModel):
    """The file has the name of the existing thing to copy, in this spelling."""

    kind: Literal["has_sibling"] = "has_sibling"
    spelling: str


class HasName(BaseModel):
    """The file has a name that the request renames or removes."""

    kind: Literal["has_name"] = "has_name"
    name: str
    lines: int
    defines_it: bool


class StatesRuntime(BaseModel):
    """The file states the version of a runtime that the request upgrades."""

    kind: Literal["states_runtime"] = "states_runtime"
    runtime: str


class DeclaresPackage(BaseModel):
    """The file declares a package that the request upgrades."""

    kind: Literal["declares_package"] = "declares_package"
    package: str


class ConfiguresPackage(BaseModel):
    """The file configures a package that the request upgrades."""

    kind: Literal["configures_package"] = "configures_package"
    package: str


class ImportsPackage(BaseModel):
    """The file imports from a package that the request upgrades."""

    kind: Literal["imports_package"] = "imports_package"
    module: str
    names: list[str]


class BrokenByUpgrade(BaseModel):
    """The file uses names that the upgrade removes or changes."""

    kind: Literal["broken_by_upgrade"] = "broken_by_upgrade"
    names: list[str]


class ExistingMigration(BaseModel):
    """The file is a migration that is already committed."""

    kind: Literal["existing_migration"] = "existing_migration"


class ChosenByReader(BaseModel):
    """An agent or a model chose the file."""

    kind: Literal["chosen_by_reader"] = "chosen_by_reader"
    why: str = Field(description="Its own sentence, if it gave one.")


class AskedFor(BaseModel):
    """The file has the name that a question asks for, or defines it."""

    kind: Literal["asked_for"] = "asked_for"
    symbol: str = Field(description="Empty if the file itself has the name.")


class HasMatches(BaseModel):
    """The file has lines that answer a question."""

    kind: Literal["has_matches"] = "has_matches"
    count: int
    counted: MatchKind
    inside: list[str] = Field([], description="The definitions that hold them.")


class KeyFileSummary(BaseModel):
    """An overview lists the file, with what it defines and how often it changed."""

    kind: Literal["key_file_summary"] = "key_file_summary"
    defines: list[str]
    commits: int


class StoredReason(BaseModel):
    """A brief that an older version stored gives the reason only as a sentence."""

    kind: Literal["stored_reason"] = "stored_reason"
    text: str


FileReason = Annotated[
    NamedInRequest
    | InStackTrace
    | ChangedByPrecedents
    | NamedForSibling
    | HasSibling
    | HasName
    | StatesRuntime
    | DeclaresPackage
    | ConfiguresPackage
    | ImportsPackage
    | BrokenByUpgrade
    | ExistingMigration
    | ChosenByReader
    | AskedFor
    | HasMatches
    | KeyFileSummary
    | StoredReason
    | Callee
    | Caller
    | Importer,
    Field(discriminator="kind"),
]


# Constraints that the project's files set.


class SchemaFiles(BaseModel):
    """These files define the database schema."""

    kind: Literal["schema_files"] = "schema_files"
    paths: list[str]
    orm: str | None


class MigrationFolder(BaseModel):
    """A schema change needs a new migration in this folder."""

    kind: Literal["migration_folder"] = "migration_folder"
    folder: str


class MigrationFile(BaseModel):
    """All migrations are in this one file, and a new one is appended."""

    kind: Literal["migration_file"] = "migration_file"
    path: str


class TableScripts(BaseModel):
    """The project has no migrations, and these scripts create its tables."""

    kind: Literal["table_scripts"] = "table_scripts"
    paths: list[str]


class GeneratedFiles(BaseModel):
    """A file, several like it, or a whole folder is generated."""

    kind: Literal["generated_files"] = "generated_files"
    path: str
    extent: Literal["file", "files", "folder"]
    tool: str
    command: str = Field(description="The command or script that generates it, if one is known.")
    from_api: bool


class ConfigFile(BaseModel):
    """A config file reads these variables."""

    kind: Literal["config_file"] = "config_file"
    path: str
    variables: list[str]
    required: list[str] = Field(description="Those that have no default.")


class ExampleVariables(BaseModel):
    """An example environment file lists these variables."""

    kind: Literal["example_variables"] = "example_variables"
    path: str
    variables: list[str]


class ApiContract(BaseModel):
    """These files describe the API for its clients."""

    kind: Literal["api_contract"] = "api_contract"
    language: str
    paths: list[str]


class Routes(BaseModel):
    """A file defines these HTTP routes."""

    kind: Literal["routes"] = "routes"
    path: str
    routes: list[str]


class PinnedPackage(BaseModel):
    """A manifest pins a package to one version."""

    kind: Literal["pinned_package"] = "pinned_package"
    package: str
    version: str
    path: str
    line: int


class RuntimeVersion(BaseModel):
    """A file asks for a version of a runtime, such as Python or Node."""

    kind: Literal["runtime_version"] = "runtime_version"
    runtime: str
    version: str
    environment: str
    path: str
    line: int


ConstraintFinding = Annotated[
    SchemaFiles
    | MigrationFolder
    | MigrationFile
    | TableScripts
    | GeneratedFiles
    | ConfigFile
    | ExampleVariables
    | ApiContract
    | Routes
    | PinnedPackage
    | RuntimeVersion,
    Field(discriminator="kind"),
]


# The team's written rules.


class WrittenRule(BaseModel):
    """The team wrote this rule, in these words."""

    kind: Literal["written_rule"] = "written_rule"
    words: str
    path: str
    line: int


class Guide(BaseModel):
    """A section of the team's docs explains how to make this kind of change."""

    kind: Literal["guide"] = "guide"
    heading: str
    points: int = Field(description="How many list items the section has.")
    opening: str
    path: str
    line: int


class DecisionRecord(BaseModel):
    """An architecture decision record accepted or rejected something."""

    kind: Literal["decision_record"] = "decision_record"
    title: str
    decision: str
    is_accepted: bool
    path: str
    line: int


class Reviewers(BaseModel):
    """A CODEOWNERS file names the reviewers of these files."""

    kind: Literal["reviewers"] = "reviewers"
    files: list[str]
    owners: list[str]
    path: str
    line: int


RuleFinding = Annotated[WrittenRule | Guide | DecisionRecord | Reviewers, Field(discriminator="kind")]
