"""What a source file defines."""

from dataclasses import dataclass

UNNAMED = "?"
"""Stands for an owner or a receiver with no name: a function around a definition, or `find()` in `find().save()`."""

TYPE_KINDS = ("class", "type", "module")
MEMBER_KINDS = ("field", "member")


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    path: str
    line: int
    """Where its name stands."""

    kind: str = ""
    """class, type, module, namespace, function, prototype, constant, field, member (of an enum), table or selector."""

    owner: str | None = None
    """The type, table or constant of which it is a part."""

    first_line: int = 0
    """Where it begins, with its decorators."""

    last_line: int = 0
    is_test: bool = False
    """It is test code inside a source file."""

    @property
    def is_type(self) -> bool:
        return self.kind in TYPE_KINDS

    @property
    def is_major(self) -> bool:
        """Whether it says what its file is about, as a class or a function does and a single field does not."""
        return self.kind not in (*MEMBER_KINDS, "namespace", "prototype")

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"

    @property
    def label(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner not in (None, UNNAMED, self.name) else self.name
