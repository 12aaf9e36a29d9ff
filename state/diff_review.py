"""How well the scout and the review do on real commits."""

from statistics import mean

from pydantic import BaseModel, Field

from state.evidence import Evidence
from state.project import Command

# What a change that is being made still lacks.


MAX_MISSING = 10


class Missing(BaseModel):
    path: str
    line: int = 1
    why: str
    sure: bool = Field(False, description="It is an alarm.")
    evidence: list[str] = []


class ChangeReview(BaseModel):
    format: int = 1
    base: str | None = Field(None, description="The commit that the work was compared with.")
    changed: list[str] = []
    reviewed: bool = Field(True, description="False if the change has too many files, so that nothing was checked.")
    missing: list[Missing] = Field([], description="Likeliest first, and ten at most.")
    commands: list[Command] = Field([], description="The narrowest that verify the change.")
    evidence: dict[str, Evidence] = {}
    warnings: list[str] = []


class OmissionTrial(BaseModel):
    """The review of a commit with one file left out, and of the whole commit."""

    left_out: str
    named: list[str]
    alarms: list[str]
    alarms_on_the_whole: list[str]

    def marks(self) -> dict[str, list[float]]:
        found, caught = self.left_out in self.named[:3], self.left_out in self.alarms
        return {"found@3": [found], "caught": [caught], "quiet": [not self.alarms_on_the_whole]}


class Replay(BaseModel):
    commit: str
    title: str
    changed: list[str]
    listed: list[str]
    sure: list[str] = []
    confident: bool
    review: OmissionTrial | None = Field(None, description="Only for a commit of several source files.")

    @property
    def first_hit(self) -> int | None:
        return next((place for place, path in enumerate(self.listed, 1) if path in self.changed), None)

    def marks(self) -> dict[str, list[float]]:
        hit, changed = self.first_hit, set(self.changed)
        marks: dict[str, list[float]] = {
            "hit@1": [hit == 1],
            "hit@5": [bool(hit and hit <= 5)],
            "all@10": [changed <= set(self.listed)],
            "recall@10": [len(changed.intersection(self.listed)) / len(changed)],
            "sure-right": [path in changed for path in self.sure],
            "sure-recall": [len(changed.intersection(self.sure)) / len(changed)],
        }
        return marks | (self.review.marks() if self.review else {})


class Measurement(BaseModel):
    format: int = 1
    commits: int
    measures: dict[str, float] = Field(description="In per cent. One that no commit gave a mark for is left out.")
    replays: list[Replay]

    @classmethod
    def of(cls, replays: list[Replay]) -> "Measurement":
        marks: dict[str, list[float]] = {}
        for name, values in (item for replay in replays for item in replay.marks().items()):
            marks.setdefault(name, []).extend(values)
        measures = {name: round(100 * mean(map(float, values)), 1) for name, values in marks.items() if values}
        return cls(commits=len(replays), measures=measures, replays=replays)
