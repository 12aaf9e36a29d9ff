"""Whether an old brief is still true."""

from typing import Literal

from pydantic import BaseModel, Field

Standing = Literal["holds", "moved", "changed", "gone", "unchecked"]


class Checked(BaseModel):
    kind: Literal["evidence", "absence", "occurrence", "version"]
    id: str = Field(description="The evidence's id, the absent term, the counted name, or the package.")
    place: str
    standing: Standing = Field(description="unchecked: a tool's reply, or a page without --web.")
    note: str = ""


class Recheck(BaseModel):
    run_id: str
    commit_then: str | None = None
    commit_now: str | None = None
    still_true: bool = Field(description="Nothing has changed or is gone.")
    items: list[Checked] = []
    warnings: list[str] = []
    note: str = Field("", description="What the check cannot tell.")
