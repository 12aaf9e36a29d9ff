"""The critic's verdict, and the review of the request itself."""

from typing import Literal

from pydantic import BaseModel, Field

from state.evidence import Statement

MISSING = "missing"
"""A model's check: a part of the question is unanswered. Once that has been searched for, it is an admitted gap."""


class Objection(BaseModel):
    topic: str = Field(description="The id of the topic.")
    check: str = Field(description="The check that failed.")
    text: str
    finding: int | None = Field(None, description="Which of the topic's findings it is about, counted from 0.")


class Review(BaseModel):
    verdict: Literal["approved", "capped", "stalled"] | None = None
    rounds: int = 0
    open: list[Objection] = []


class SpecFindings(BaseModel):
    gaps: list[Statement] = []
    edge_cases: list[Statement] = []
    questions: list[Statement] = []
