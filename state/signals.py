"""The four signals that decide whether to look outside the repository."""

from pydantic import BaseModel, Field

from configs.options import Intent, Level


class Signals(BaseModel):
    topic_risk: Level = "medium"
    user_familiarity: Level = "medium"
    user_intent: Intent | None = None
    uncertainty_level: Level = "medium"
    because: dict[str, str] = Field(
        {}, description="For each signal that is not a default, the flag or word that set it."
    )
