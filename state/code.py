"""What a source file defines."""

from dataclasses import dataclass

UNNAMED = "?"
"""The placeholder for an unnamed owner or receiver: a function around a definition, or `find()` in `find().save()`."""

TYPE_KINDS = ("class", "type", "module")
MEMBER_KINDS = ("field", "member")


@dataclass(frozen=True, slots=True)
class Definition:
    """A named thing that a source file defines, such as a class, a function or a field."""

    name: str
    path: str
    line: int
    """The line on which its name is written."""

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
        """Whether it defines a class, a type or a module."""
        return self.kind in TYPE_KINDS

    @property
    def is_major(self) -> bool:
        """Whether this is a main definition of its file, such as a class or a function, and not a mere field."""
        return self.kind not in (*MEMBER_KINDS, "namespace", "prototype")

    @property
    def place(self) -> str:
        """The definition's location, as `path:line`."""
        return f"{self.path}:{self.line}"

    @property
    def label(self) -> str:
        """The name to show: `Owner.name` if it has a named owner, and otherwise the bare name."""
        return f"{self.owner}.{self.name}" if self.owner not in (None, UNNAMED, self.name) else self.name
