"""Where a name or a quoted text occurs in the repository."""

from typing import Literal

from pydantic import BaseModel, Field

FileKind = Literal[
    "source", "config", "test", "translation", "migration", "doc", "example", "generated", "vendored", "other"
]


class Defined(BaseModel):
    """One definition of a name."""

    name: str = Field(description="As it is spelled there, after its owner if it has one: `Order.total`.")
    kind: str
    path: str
    line: int


class FileUse(BaseModel):
    """One file that has a name or a text."""

    path: str
    kind: FileKind
    count: int = Field(description="How many of its lines have it.")
    lines: list[int] = Field(description="Those lines, up to the first 50.")
    assigns: list[int] = Field([], description="The lines that assign to it as a field, in the first 30 files.")


class Occurrence(BaseModel):
    """A name or a text, with every file that has it as a whole word."""

    name: str = Field(description="Its most frequent spelling in the code.")
    kind: Literal["name", "text", "key"] = Field("name", description="A key is that of a quoted message.")
    asked: list[str] = Field(description="The terms, or the request's names and quotations, that led to it.")
    in_request: bool = Field(False, description="The request gives it as code or in quotation marks.")
    is_longer: bool = Field(False, description="What was asked for is only a part of this name.")
    spellings: list[str] = Field([], description="All that were counted, the most frequent first.")
    definitions: list[Defined] = Field([], description="In the project's own source. They may be unrelated.")
    files: list[FileUse] = Field([], description="Source and configuration, the file with the most lines first.")
    tests: list[FileUse] = []
    others: list[FileUse] = Field([], description="Translations, migrations, docs, generated and vendored files.")
    complete: bool = Field(True, description="If false, some files were not searched, and counts are lower bounds.")
    over_limit: bool = Field(False, description="Over 400 files have its words, so some or all were not counted.")
    evidence: list[str] = []

    @property
    def line_count(self) -> int:
        """The number of lines of source and configuration that have it."""
        return sum(file.count for file in self.files)
