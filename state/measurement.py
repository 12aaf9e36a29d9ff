"""How often the scout listed the files that real commits changed."""

from pydantic import BaseModel, Field


class Replay(BaseModel):
    commit: str
    title: str
    changed: list[str]
    listed: list[str]
    confident: bool

    @property
    def first_hit(self) -> int | None:
        return next((place for place, path in enumerate(self.listed, 1) if path in self.changed), None)

    def marks(self) -> dict[str, bool]:
        hit = self.first_hit
        return {"hit@1": hit == 1, "hit@5": bool(hit and hit <= 5), "all@10": set(self.changed) <= set(self.listed)}


class Measurement(BaseModel):
    format: int = 1
    commits: int
    measures: dict[str, float] = Field(description="hit@1, hit@5 and all@10, in per cent.")
    replays: list[Replay]

    @classmethod
    def of(cls, replays: list[Replay]) -> "Measurement":
        marks = [replay.marks() for replay in replays]
        measures = {name: round(100 * sum(mark[name] for mark in marks) / len(marks), 1) for name in marks[0]}
        return cls(commits=len(replays), measures=measures, replays=replays)
