"""What a change that is being made still lacks."""

from pydantic import BaseModel, Field

from state.evidence import Evidence
from state.project import Command

MOST_MISSING = 10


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
