"""The map of a change: what to copy, where it stands, what to create, and what a reader makes of it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

MOST_CANDIDATES = 40
MOST_SIBLINGS = 3
MOST_NEW_FILES = 5
BELIEVED = 0.3
"""The score from which a precedent counts as alike."""


class Candidate(BaseModel):
    """A file that the change may touch."""

    path: str
    line: int = 1
    symbol: str = Field("", description="The definition around the line.")
    text: str = Field("", description="The line that matches.")


class Subject(BaseModel):
    """A thing in the code that the request speaks of."""

    name: str
    kind: str
    path: str
    line: int
    phrase: str = Field("", description="The request's words for it.")
    evidence: list[str] = []


class Place(BaseModel):
    """One file that names a sibling."""

    path: str
    line: int
    role: str
    lines: list[int] = Field([], description="Every line that names it, outside comments.")
    spelling: str = Field("", description="The name as `line` writes it. Empty if only the path has it.")
    own: bool = Field(False, description="The file is the sibling's own, so a new member gets one like it.")
    counterpart: str | None = Field(None, description="Always null in a new brief.")


class Family(BaseModel):
    """The things of which the change adds one more."""

    kind: Literal["folders", "files", "members", "keys"]
    name: str = Field(description="The owner of the members, or a pattern for the paths, such as `parsers/*.go`.")
    size: int


class Sibling(BaseModel):
    """An existing thing of the kind that is being added."""

    name: str
    path: str
    line: int
    places: list[Place] = Field([], description="Every file that names it, in any spelling.")
    family: Family | None = None
    given: bool = Field(False, description="The caller named it. Otherwise a new name joins its family.")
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


class Tie(BaseModel):
    """A place that is one hop from a subject."""

    subject: str
    relation: Literal["writes", "reads", "calls", "extends", "includes"]
    path: str
    line: int
    symbol: str = Field("", description="The definition around the line.")
    evidence: list[str] = []


class ChosenFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: str
    line: int | None = None
    why: str = ""


class Reading(BaseModel):
    """What a calling agent or a model has made of the candidates. The scout completes the map from it."""

    files: list[ChosenFile] = Field([], description="First in the list, in this order.")
    drop: list[str] = Field([], description="Paths, and commits or their beginnings.")
    like: list[str] = []
    terms: list[str] = []
