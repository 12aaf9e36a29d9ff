"""The brief: the one value that every output format renders."""

from typing import Literal

from pydantic import BaseModel, Field

from state.conclusion import Rejection
from state.evidence import Evidence, Statement
from state.metrics import Metrics
from state.project import Lesson, Toolbox
from state.research import Review, Sent, Signals, SpecFindings, TopicResult
from state.scout import ScoutReport

BRIEF_FORMAT = 1

Decision = Literal["RUN_EXTERNAL", "SKIP_EXTERNAL"]
Status = Literal["complete", "partial", "skipped"]


class RepositoryState(BaseModel):
    root: str | None = None
    commit: str | None = None
    dirty: bool = False


class Coverage(BaseModel):
    not_covered: list[str] = []
    about_research: list[str] = Field([], description="The entries of not_covered about research that did not run.")
    web_needs: str = Field("", description="What to do so that the web is used, if the research wanted it.")
    sent: list[Sent] = Field([], description="What left the machine.")


class ScoutBrief(BaseModel):
    """What `blueprint scout` gives: a brief without the keys of the later steps."""

    format: int = BRIEF_FORMAT
    run_id: str
    command: Literal["run", "ask", "scout"] = "run"
    created: str = Field("", description="ISO time.")
    status: Status = Field("complete", description="partial: something failed or ran out.")
    partial_because: list[str] = []
    request: str
    title: str = ""
    repository: RepositoryState = Field(default_factory=RepositoryState)
    scout: ScoutReport | None = None
    evidence: dict[str, Evidence] = {}
    coverage: Coverage = Field(default_factory=Coverage)
    warnings: list[str] = []
    research_metrics: Metrics = Field(default_factory=Metrics)


class Brief(ScoutBrief):
    """The research on one request. Paths are relative to the repository's root; lines count from 1."""

    decided: list[str] = []
    signals: Signals = Field(default_factory=Signals)
    research_decision: Decision = "SKIP_EXTERNAL"
    research_decision_reason: str = ""
    toolbox: Toolbox = Field(default_factory=Toolbox)
    lessons: list[Lesson] = []
    research: list[TopicResult] = []
    answer: list[Statement] = Field([], description="A reader's short answer, sentence by sentence.")
    rejected: list[Rejection] = Field([], description="What was refused of the reader's latest conclusion.")
    review: Review = Field(default_factory=Review)
    spec_findings: SpecFindings = Field(default_factory=SpecFindings)
    skill_content: str = ""
    research_only: bool = Field(False, description="The user asked for research with no plan to follow.")
    ready_for_architecture: bool = False
    not_ready_because: list[str] = []

    @property
    def open_questions(self) -> list[Statement]:
        """List what the scout could not settle, and then the questions of the spec review."""
        unsettled = self.scout.open_questions if self.scout else []
        return [*(Statement(text=text) for text in unsettled), *self.spec_findings.questions]

    @property
    def has_agent_text(self) -> bool:
        """Whether an agent or a model wrote any of its sentences."""
        report = self.scout or ScoutReport()
        raised = [*(item for _, items in self.spec_findings for item in items), *filter(None, [report.already_exists])]
        return bool(self.answer) or any(each.by_reader for each in raised) or any(each.chosen for each in report.files)


# Whether an old brief is still true.


CheckStatus = Literal["holds", "moved", "changed", "gone", "unchecked"]


class CheckedItem(BaseModel):
    kind: Literal["evidence", "absence", "occurrence", "version"]
    id: str = Field(description="The evidence's id, the absent term, the counted name, or the package.")
    place: str
    standing: CheckStatus = Field(description="unchecked: a tool's reply, or a page without --web.")
    note: str = ""


class Recheck(BaseModel):
    run_id: str
    commit_then: str | None = None
    commit_now: str | None = None
    still_true: bool = Field(description="Nothing has changed or is gone.")
    items: list[CheckedItem] = []
    warnings: list[str] = []
    note: str = Field("", description="What the check cannot tell.")
