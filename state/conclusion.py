"""What a calling agent or a model makes of a brief, and what code refuses of it."""

from pydantic import BaseModel, ConfigDict, Field

from state.evidence import Statement
from state.ranked import AgentChoices, ChosenFile


class Claim(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str
    cites: list[str] = Field(
        [],
        description='Each is "path:line", "path:first-last" (20 at most), a commit, or an id such as "E3".',
    )


class Conclusion(BaseModel):
    """As the reader gives it. A key that is left out keeps what an earlier conclusion said."""

    model_config = ConfigDict(extra="forbid")

    run_id: str | None = None
    files: list[ChosenFile] | None = Field(None, description="The files to change, the most important first.")
    drop: list[str] | None = Field(None, description="Noise to remove: paths, commits or evidence ids.")
    like: list[str] | None = Field(None, description="Existing things that the change resembles.")
    claims: list[Claim] | None = Field(None, description="How the code works today, or what causes the bug.")
    questions: list[Claim] | None = Field(None, description="What the requester must decide first.")
    already_exists: Claim | None = Field(None, description="Where the feature is there already.")


class Rejection(BaseModel):
    item: str = Field(description="Its place in the conclusion, such as claims[0].")
    value: str
    reason: str = Field(description="Why it was refused, and how to mend it.")


class VerifiedConclusion(BaseModel):
    """What stands of the conclusions so far. Its sentences cite evidence that code has read."""

    reading: AgentChoices = Field(default_factory=AgentChoices)
    dropped_evidence: list[str] = []
    claims: list[Statement] = []
    questions: list[Statement] = []
    already_exists: Statement | None = None
    rejected: list[Rejection] = Field([], description="Of the latest conclusion.")

    @property
    def sentences(self) -> list[Statement]:
        return [*self.claims, *self.questions, *filter(None, [self.already_exists])]

    def without(self, unsupported_sentences: list[Statement]) -> "VerifiedConclusion":
        kept = {
            name: [each for each in getattr(self, name) if each not in unsupported_sentences]
            for name in ("claims", "questions")
        }
        return self.model_copy(
            update=kept | ({"already_exists": None} if self.already_exists in unsupported_sentences else {})
        )


class Lookup(BaseModel):
    """One use of a tool by a model that reads the repository."""

    turn: int
    tool: str
    argument: str
    result: str
