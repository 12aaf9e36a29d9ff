"""What the ranked pass over the index finds."""

from pydantic import BaseModel, Field

from state.evidence import Statement


class FileEntry(BaseModel):
    path: str
    line: int = Field(1, description="The line that matters most.")
    role: str
    why: str
    score: float = 0
    symbols: list[str] = Field([], description="Its definitions that match the request, best first.")
    tests: list[str] = []
    callers: list[str] = Field([], description="Each as path:line.")
    generated_by: str | None = Field(None, description="For a generated file, what regenerates it.")
    evidence: list[str] = []


class Match(BaseModel):
    path: str
    lines: list[int] = []


class Precedent(BaseModel):
    commit: str
    subject: str
    date: str = ""
    files: list[str] = Field([], description="Under their present names.")
    evidence: list[str] = []


class Absence(BaseModel):
    terms: list[str]
    files_searched: int


class FileFindings(BaseModel):
    """What the ranked pass over the index gives."""

    files: list[FileEntry] = Field([], description="Ten at most, likeliest to change first.")
    confident: bool = Field(False, description="The best files stand clearly above the rest.")
    likely_files: int = Field(0, description="How many files the change probably touches.")
    matches: list[Match] = []
    matches_command: str | None = Field(None, description="A command that finds all the matches.")
    precedents: list[Precedent] = []
    precedents_agree: bool = Field(False, description="Two or more share most of their files.")
    shared_files: list[str] = Field([], description="The files that the precedents share.")
    pattern_changed: Statement | None = Field(None, description="A later commit that changed the precedents' way.")
    absences: list[Absence] = []
    already_exists: Statement | None = Field(None, description="The feature seems to be there already.")
    observations: list[Statement] = Field([], description="What exists, in sentences, most useful first.")
    trace_libraries: list[str] = Field([], description="Installed packages that a stack trace runs through.")
