"""The results of searching the repository for a request: ranked files, occurrences, things to copy (siblings) and
precedents.
"""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from state.evidence import Statement
from state.findings import FileReason, ObservationFinding, StoredReason

MAX_CANDIDATES = 40
MAX_SIBLINGS = 3
MAX_NEW_FILES = 5

MIN_PRECEDENT_SCORE = 0.3
"""The score from which an earlier commit counts as similar to the request."""

LIKELY_SCORE = 0.5
"""From this score on, about three listed files in four really change."""

WHY_FOR_A_FILE_WITHOUT_TEXT = "has no text to show"

# Where a name or a quoted text occurs in the repository.


FileKind = Literal[
    "source", "config", "test", "translation", "migration", "doc", "example", "generated", "vendored", "other"
]


class NameDefinition(BaseModel):
    """One definition of a name."""

    name: str = Field(description="As it is spelled there, after its owner if it has one: `Order.total`.")
    kind: str
    path: str
    line: int


class FileUse(BaseModel):
    """One file that has a name or a text."""

    path: str
    kind: FileKind
    count: int = Field(description="How many of its lines have it.")
    lines: list[int] = Field(description="Those lines, up to the first 50.")
    assigns: list[int] = Field([], description="The lines that assign to it as a field, in the first 30 files.")


class Occurrence(BaseModel):
    """A name or a text, with every file that has it as a whole word."""

    name: str = Field(description="Its most frequent spelling in the code.")
    kind: Literal["name", "text", "key"] = Field("name", description="A key is that of a quoted message.")
    asked: list[str] = Field(description="The terms, or the request's names and quotations, that led to it.")
    in_request: bool = Field(False, description="The request gives it as code or in quotation marks.")
    is_longer: bool = Field(False, description="What was asked for is only a part of this name.")
    spellings: list[str] = Field([], description="All that were counted, the most frequent first.")
    definitions: list[NameDefinition] = Field([], description="In the project's own source. They may be unrelated.")
    files: list[FileUse] = Field([], description="Source and configuration, the file with the most lines first.")
    tests: list[FileUse] = []
    others: list[FileUse] = Field([], description="Translations, migrations, docs, generated and vendored files.")
    complete: bool = Field(True, description="If false, some files were not searched, and counts are lower bounds.")
    over_limit: bool = Field(False, description="Over 400 files have its words, so some or all were not counted.")
    evidence: list[str] = []

    @property
    def line_count(self) -> int:
        """The number of lines of source and configuration that have it."""
        return sum(file.count for file in self.files)


# The map of a change: what to copy, where it occurs, what to create, and which files an agent chose.


class Candidate(BaseModel):
    """A file that the change may touch."""

    path: str
    line: int = 1
    symbol: str = Field("", description="The definition around the line.")
    text: str = Field("", description="The line that matches.")


class Subject(BaseModel):
    """A thing in the code that the request mentions."""

    name: str
    kind: str
    path: str
    line: int
    phrase: str = Field("", description="The request's words for it.")
    evidence: list[str] = []


class SiblingUse(BaseModel):
    """One file in which the name of a sibling (the existing thing to copy) occurs."""

    path: str
    line: int
    role: str
    lines: list[int] = Field([], description="Every line that names it, outside comments.")
    spelling: str = Field("", description="The name as `line` writes it. Empty if only the path has it.")
    own: bool = Field(False, description="The file belongs to the thing to copy, so a new member gets one like it.")
    counterpart: str | None = Field(None, description="Always null in a new brief.")


class Family(BaseModel):
    """The group of similar things, such as parsers or enum members, to which the change adds one."""

    kind: Literal["folders", "files", "members", "keys"]
    name: str = Field(description="The owner of the members, or a pattern for the paths, such as `parsers/*.go`.")
    size: int


class Sibling(BaseModel):
    """An existing thing of the kind that is being added."""

    name: str
    path: str
    line: int
    places: list[SiblingUse] = Field([], description="Every file that names it, in any spelling.")
    family: Family | None = None
    given: bool = Field(False, description="The caller named it. Otherwise a new name joins the things like it.")
    score: float = Field(1, description="Always 1, except in a brief that an older version stored.")
    namesakes: list[str] = Field([], description="What else the given name could mean, as `Owner.name`.")
    added_by: str | None = Field(None, description="The commit that added it.")
    evidence: list[str] = []


class NewFile(BaseModel):
    """A file to create."""

    path: str = Field(description="A proposal. `<name>` stands for a name that the request does not give.")
    like: str | None = Field(None, description="The existing file to model it on.")
    kind: Literal["member", "migration", "test"] = "member"
    score: float = Field(1, description="Always 1, except in a brief that an older version stored.")
    command: str | None = Field(None, description="What creates it, if a tool does.")
    evidence: list[str] = []


class RelatedPlace(BaseModel):
    """A line that directly reads, writes, calls, extends or includes something that the request mentions."""

    subject: str
    relation: Literal["writes", "reads", "calls", "extends", "includes"]
    path: str
    line: int
    symbol: str = Field("", description="The definition around the line.")
    evidence: list[str] = []


class ChosenFile(BaseModel):
    """A file that an agent or a model says must change, and why."""

    model_config = ConfigDict(extra="forbid")

    path: str
    line: int | None = None
    why: str = ""


class AgentChoices(BaseModel):
    """The files and search terms that an agent or a model chose or dropped. The scout ranks again with them."""

    files: list[ChosenFile] = Field([], description="These files are listed first, in this order.")
    drop: list[str] = Field([], description="Paths and commit hashes, or prefixes of hashes, to leave out.")
    like: list[str] = []
    terms: list[str] = []


class Observation(Statement):
    """Something that the scout saw in the code or its history."""

    finding: ObservationFinding | None = Field(None, description="The facts that `text` states.")


class FileEntry(BaseModel):
    """A file that the brief lists, with its most relevant line and the reasons for listing it."""

    path: str
    line: int = Field(1, description="The line that matters most.")
    code: str = Field("", description="The text of that line.")
    role: str
    why: str = Field(
        "", description="An exact fact for which it is listed, or an agent's sentence. Otherwise its `code`."
    )
    reasons: list[FileReason] = Field([], description="The facts that `why` states.")
    score: float = Field(0, description="From 0 to 1: roughly the chance that it changes.")
    sure: bool = Field(False, description="It will almost certainly change.")
    chosen: bool = Field(False, description="An agent or a model chose it, and wrote `why`.")
    symbols: list[str] = Field([], description="Its definitions that match the request, best first.")
    tests: list[str] = []
    callers: list[str] = Field([], description="Each as path:line.")
    generated_by: str | None = Field(None, description="For a generated file, what regenerates it.")
    evidence: list[str] = []

    @model_validator(mode="after")
    def _upgrade_stored_entry(self) -> Self:
        """Give `reasons` to an entry that was stored before they existed, when `why` alone held the reason."""
        if "reasons" not in self.model_fields_set and self.why not in (
            "",
            f"`{self.code}`",
            WHY_FOR_A_FILE_WITHOUT_TEXT,
        ):
            self.reasons = [StoredReason(text=self.why)]
        return self

    @property
    def has_reason(self) -> bool:
        """Whether an exact fact or an agent's choice lists it, and not the ranking alone."""
        return bool(self.reasons)

    @property
    def is_likely(self) -> bool:
        """Whether the file is more likely to change than not."""
        return self.sure or self.score >= LIKELY_SCORE


class Match(BaseModel):
    """The lines of one file that match a search."""

    path: str
    lines: list[int] = []


class Precedent(BaseModel):
    """An earlier commit that made a change like the requested one."""

    commit: str
    subject: str
    date: str = ""
    files: list[str] = Field([], description="Under their present names.")
    score: float = Field(1, description="From 0 to 1: how much it resembles the change.")
    is_checklist: bool = Field(True, description="It can serve as a checklist for this change, so the page shows it.")
    evidence: list[str] = []


class Absence(BaseModel):
    """Terms that were searched for and found in no file."""

    terms: list[str]
    files_searched: int


class FileFindings(BaseModel):
    """Everything that the search of the repository's files and history found for a request."""

    files: list[FileEntry] = Field([], description="Ten at most, likeliest to change first.")
    candidates: list[Candidate] = Field([], description="Forty at most, beginning with `files`.")
    located: bool = Field(True, description="Enough of the request was found in this repository's code.")
    unmatched: list[str] = Field([], description="The request's phrases that match nothing in the code.")
    missing_paths: list[str] = Field([], description="Those of them that name a file.")
    occurrences: list[Occurrence] = Field([], description="Where the request's names and the terms are in the code.")
    subjects: list[Subject] = []
    siblings: list[Sibling] = Field([], description="Three at most, the best to copy first.")
    new_files: list[NewFile] = Field([], description="Five at most.")
    ties: list[RelatedPlace] = Field([], description="What else reads, writes, calls or extends the subjects.")
    confident: bool = Field(False, description="The top files score clearly higher than the rest.")
    likely_files: int = Field(0, description="How many files the change probably touches.")
    matches: list[Match] = []
    matches_command: str | None = Field(None, description="A command that finds all the matches.")
    precedents: list[Precedent] = []
    precedents_agree: bool = Field(False, description="Two or more share most of their files.")
    shared_files: list[str] = Field([], description="The files that the precedents share.")
    pattern_changed: Observation | None = Field(None, description="A later commit that moved the checklist's files.")
    absences: list[Absence] = []
    already_exists: Statement | None = Field(None, description="An agent's or a model's claim that it is there.")
    observations: list[Observation] = Field([], description="What exists, in sentences, most useful first.")
    trace_libraries: list[str] = Field([], description="Installed packages that a stack trace runs through.")
