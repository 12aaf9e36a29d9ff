"""What the team has written down for whoever works here next."""

from pydantic import BaseModel, Field

from state.evidence import Statement


class Lesson(Statement):
    path: str
    score: int = 0
    reason: str = ""


class ResearchHook(BaseModel):
    id: str
    agent: str = ""
    context: str = ""
    mode: str = "auto"
    triggered: bool = False
    origin: str = Field("", description="The preset, plugin or file that it comes from.")


class Toolbox(BaseModel):
    tech_stack: list[str] = []
    research_hooks: list[ResearchHook] = Field([], description="The team's own first, then plugins', then presets'.")
    coding_styles: list[str] = []


class TeamContext(BaseModel):
    toolbox: Toolbox = Field(default_factory=Toolbox)
    lessons: list[Lesson] = []
    skill_content: str = ""
