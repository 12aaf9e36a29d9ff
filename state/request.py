"""The change request or question."""

import re

from pydantic import BaseModel

_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.M | re.S)
_INLINE_CODE = re.compile(r"`[^`\n]*`")
_URL = re.compile(r"https?://\S+")
_CODE_LINE = re.compile(
    r"^(?:(?: {4}|\t)(?![ \t]*(?:[-*+]|\d+\.) )|[ \t]*(?:Traceback \(|File \"|at \S+ ?\(|at \S+:\d|>>> |\$ )"
    r"|[\w.$]*(?:Error|Exception)(?::|$)).*",
    re.M,
)


class Request(BaseModel):
    text: str
    """As the user wrote it, masked."""

    searched: str
    """What it asks for, the title first: without an issue template's words, and phrases such as "fresh research"."""

    ruled_out: list[str] = []
    """The things that it says are not to be touched or used."""

    @classmethod
    def of(cls, text: str) -> "Request":
        return cls(text=text, searched=text)

    @property
    def title(self) -> str:
        """The first line that says something."""
        lines = (line.strip().lstrip("#").strip() for line in (self.searched or self.text).split("\n"))
        return next((line for line in lines if line.strip("`~")), "")

    @property
    def heading(self) -> str:
        """The title, or for a bare Python trace, which opens with a formula, the error that ends it."""
        errors = re.findall(r"^[\w.]+(?::.*)?$", self.searched, re.M) if self.title.startswith("Traceback (") else []
        return errors[-1] if errors else self.title

    @property
    def prose(self) -> str:
        """What the user says in words: no code, traces or URLs."""
        text = _CODE_LINE.sub("", _FENCED.sub("", self.searched))
        return _URL.sub(" ", _INLINE_CODE.sub(" ", text))
