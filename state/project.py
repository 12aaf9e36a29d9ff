"""What the scout learns about the project as a whole."""

from typing import Literal

from pydantic import BaseModel, Field

from configs.options import Ecosystem as Ecosystem
from state.evidence import Statement
from state.findings import ConstraintFinding, PatternFinding, RuleFinding

Origin = Literal["registry", "path", "workspace", "git", "url", "other index"]
Purpose = Literal["test", "lint", "typecheck", "build", "migrate", "generate"]


class Language(BaseModel):
    name: str
    files: int


class Technology(BaseModel):
    """A framework or tool."""

    name: str
    category: str = Field("", description="framework, orm, queue, or a kind of tool such as test or lint.")
    version: str | None = None
    ecosystem: Ecosystem | None = None
    package: str | None = Field(None, description="The dependency that marks it.")
    evidence: list[str] = []


class Database(BaseModel):
    name: str
    orm: str | None = None
    schema_path: str | None = None
    driver_only: bool = Field(False, description="Only a dependency points to it, and no setting or container.")
    evidence: list[str] = []

    @property
    def label(self) -> str:
        """Return the name to show. A driver alone does not prove that the project keeps its data there."""
        return f"{self.name} driver" if self.driver_only else self.name


class Dependency(BaseModel):
    ecosystem: Ecosystem
    name: str
    version: str | None = Field(None, description="The locked version; null if it is not locked.")
    declared: str = ""
    manifest: str = Field("", description="The file that declares it; for an indirect one, its lock file.")
    line: int | None = None
    development: bool = False
    origin: Origin = Field("registry", description="Only one from the registry is ever asked of a public index.")
    index: str | None = Field(None, description="The address or name of the other index, where the project gives it.")


class WorkspacePackage(BaseModel):
    name: str
    path: str
    stack: list[str] = []


class Workspace(BaseModel):
    tools: list[str] = []
    packages: list[WorkspacePackage] = []
    shared: list[str] = Field([], description="Dependencies that several packages have.")


class Runtime(BaseModel):
    """A version of Python, Node and so on that the project runs on, as one file states it."""

    name: str = Field(description="In lower case: python, node, go, rust, ruby, java, php, dotnet.")
    version: str = Field(description="A version or a range, as written.")
    path: str
    evidence: list[str] = []


class Stack(BaseModel):
    languages: list[Language] = Field([], description="The primary one first.")
    frameworks: list[Technology] = Field([], description="The main one first.")
    databases: list[Database] = []
    tools: list[Technology] = []
    runtimes: list[Runtime] = []
    dependencies: list[Dependency] = Field([], description="Direct ones.")
    workspace: Workspace = Field(default_factory=Workspace)


class Command(BaseModel):
    purpose: Purpose
    command: str
    narrowed: str | None = Field(None, description="The same, for only the tests of the listed files.")
    cwd: str = "."
    before: list[str] = Field([], description="What must run first, each from the repository's root.")
    services: list[str] = Field([], description="The images that CI starts beside it, such as postgres:16.")
    variables: list[str] = Field([], description="Variables that CI sets for it, beside those in the command.")
    origin: str = Field("", description="ci, or the task runner or manifest that names it.")
    relevant: bool = Field(False, description="It bears on this request, and so belongs on the page.")
    evidence: list[str] = []


class Rule(Statement):
    finding: RuleFinding | None = Field(None, description="The facts that `text` states.")
    path: str = ""
    blocker: bool = False


class Constraint(Statement):
    finding: ConstraintFinding | None = Field(None, description="The facts that `text` states.")
    kind: str = Field(
        "",
        description="schema, migrations, routes, contract, generated, config, variables, runtime or pin. "
        "A brief that an older version stored may have others.",
    )
    subject: str = Field("", description="Its subject in a word: a product's name, a package, a count.")
    paths: list[str] = Field([], description="The files or folders that it is about.")
    environment: str = Field("", description="Where it holds, such as Docker image, Compose or CI.")
    relevant: bool = Field(False, description="It bears on this request, and so belongs on the page.")


class Pattern(Statement):
    finding: PatternFinding | None = Field(None, description="The facts that `text` states.")
    name: str = ""
    confidence: Literal["HIGH", "MEDIUM", "LOW"] = "LOW"
    examples: list[str] = []
    relevant: bool = Field(False, description="It bears on this request, and so belongs on the page.")


class LibraryUse(BaseModel):
    """A direct dependency that the request names, or that the top files import."""

    ecosystem: Ecosystem
    package: str
    named: bool = Field(False, description="The request names it.")
    paths: list[str] = Field([], description="The top files that import it, best first.")
    names: list[str] = Field([], description="What they import from it.")
    evidence: list[str] = []


class ResearchNeed(BaseModel):
    """Something unfamiliar near the top files, which research may clear up."""

    topic: str
    query: str
    ecosystem: Ecosystem | None = None
    package: str | None = None


class ProjectFacts(BaseModel):
    kind: Literal["project", "monorepo", "greenfield"] = "project"
    stack: Stack = Field(default_factory=Stack)
    commands: list[Command] = []
    constraints: list[Constraint] = []
    libraries: list[LibraryUse] = []
    research_needed: list[ResearchNeed] = []


# What the team has written down for whoever works here next.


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
