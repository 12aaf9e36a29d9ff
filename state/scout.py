"""The report of the scout, the step that searches the repository for what a request needs."""

from typing import Literal

from pydantic import BaseModel, Field

from configs.options import Mode, Strategy
from state.evidence import Statement
from state.findings import HopFinding, OpenQuestion
from state.project import Command, Constraint, LibraryUse, Pattern, ResearchNeed, Rule, Stack
from state.ranked import FileFindings

KeyRole = Literal["entry point", "core", "config", "schema", "test", "utility"]


class KeyFile(BaseModel):
    """A file that is central to the project, whatever the request."""

    path: str
    role: KeyRole


class Hop(Statement):
    """One use of a definition, or one import of a file."""

    finding: HopFinding | None = Field(None, description="The facts that `text` states.")
    relation: Literal["callee", "caller", "dependent"]
    depth: int = Field(description="How many calls or imports from the start.")
    path: str = Field(description="The file that this step reaches.")
    line: int
    symbol: str = Field("", description="The definition that it reaches.")
    origin: str = Field("", description="The definition that it starts from.")
    in_test: bool = False


class FolderScore(BaseModel):
    """A folder, and its priority in the order of reading."""

    path: str
    score: int
    files: int


class BudgetUsage(BaseModel):
    """How much searching and reading the scout did, and the limits that applied."""

    searches: int = 0
    files_read: int = 0
    depth_hops: int = 0
    characters: int = Field(0, description="The number of characters that were read closely.")
    limits: dict[str, int] = Field({}, description="The budgets that the caller set.")
    exhausted: bool = Field(False, description="A spent budget cut the work short.")


class ModelReading(BaseModel):
    """How many rounds a model spent reading the repository, and why it stopped."""

    rounds: int
    confidence: float
    reason: str


class SearchRecord(BaseModel):
    """How the scout searched: its terms, its rounds, and why it stopped."""

    is_question: bool = Field(False, description="False for a change request.")
    answered: bool = False
    strategy_reason: str = ""
    scope: list[str] = []
    terms: list[str] = []
    rounds: int = 1
    stop_reason: str = Field("", description="Why the strategy stopped reading.")
    round_reason: str = Field("", description="Why the scout did not search again with wider terms.")
    confidence: float = Field(0, description="From 0 to 1. It says when to stop, and is not a probability.")
    confidence_notes: list[str] = []
    model_reading: ModelReading | None = None
    folders: list[FolderScore] = Field([], description="The first in the order of reading.")
    chunks: int = 0
    chunks_read: int = 0
    merges: int = 0
    overflow: list[str] = Field([], description="What the overflow pass saw, 50 lines at most.")
    budget: BudgetUsage = Field(default_factory=BudgetUsage)
    findings_seen: int = Field(0, description="Files and instances of patterns, before compression.")
    findings_kept: int = 0
    characters_kept: int = Field(0, description="The length of the findings that were kept.")


class TaskEcho(BaseModel):
    """The ids, files and constraints of a task from the Gem team of coding agents, which its result must repeat."""

    plan_id: str = ""
    task_id: str = ""
    trusted: list[str] = Field([], description="Files that were relied on, and not read closely again.")
    verified: list[str] = Field([], description="Its other files, which were found and read.")
    missing: list[str] = Field([], description="Its files that are not in the repository.")
    constraints: list[str] = []


class ScoutReport(FileFindings):
    """Everything that the scout found in the repository for one request."""

    kind: Literal["project", "monorepo", "greenfield"] = "project"
    strategy: Strategy = "SURVEY"
    mode: Mode = "scan"
    partial: bool = Field(False, description="The time ran out, or a folder could not be read.")
    timed_out: bool = False
    inspect_by_hand: list[str] = Field([], description="For a partial scan, what was not seen.")
    stack: Stack = Field(default_factory=Stack)
    commands: list[Command] = []
    rules: list[Rule] = []
    constraints: list[Constraint] = []
    patterns: list[Pattern] = []
    libraries: list[LibraryUse] = []
    research_needed: list[ResearchNeed] = []
    hops: list[Hop] = Field([], description="What `trace` and `deep` followed, in order.")
    open_questions: list[str] = Field([], description="The questions that the scout could not answer.")
    unsettled: list[OpenQuestion] = Field([], description="The facts behind `open_questions`.")
    tree: list[str] = Field([], description="The folders, in 30 lines at most.")
    key_files: list[KeyFile] = []
    search: SearchRecord = Field(default_factory=SearchRecord)
    task: TaskEcho | None = None
    root: str = Field("", description="The name of the repository's folder.")
    has_git: bool = False
    files_total: int = 0
    files_scanned: int = 0
    duration_ms: int = 0
