"""The change request or question, as `nodes.common.request_parser.parse_request` reads it."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel


class Purpose(StrEnum):
    """What a request is for."""

    FEATURE = "feature"

    BUG = "bug"
    """It says outright that something is to be fixed."""

    COMPLAINT = "complaint"
    """It describes a fault."""

    ADJUSTMENT = "adjustment"
    """Something that exists is to behave otherwise."""

    TIDYING = "tidying"
    UPGRADE = "upgrade"


class Upgrade(BaseModel):
    """A change of version that the request asks for. Only a manifest can tell whether the name is a dependency."""

    package: str
    from_version: str | None = None
    to_version: str | None = None
    """None when the request gives no version, or asks for the latest."""

    is_main: bool = False
    """The title asks for it. Otherwise it is only mentioned, as in "Login fails after upgrading to Django 5"."""


class Target(BaseModel):
    """The one thing that the title renames, replaces or removes."""

    action: Literal["rename", "replace", "remove"]
    name: str
    new_name: str | None = None

    is_code: bool = False
    """It is in backticks, or spelt like an identifier or a flag."""

    is_described: bool = False
    """Words such as "the old" or "function" go with it."""


class Request(BaseModel):
    """Everything that is read from the request's text alone."""

    text: str = ""
    """As the user wrote it, with secrets masked."""

    searched: str = ""
    """The text to search for, title first. An issue template's words and phrases like "fresh research" are removed."""

    title: str = ""
    """The first line that says something."""

    plain_title: str = ""
    """The title without framing such as "Could you" or "chore(deps):", and without its final full stop."""

    heading: str = ""
    """The title, or for a bare Python trace the error that ends it."""

    prose: str = ""
    """What the user says in their own words: no code, traces, URLs or quoted text."""

    wishes: list[str] = []
    """The title and the sentences that ask for something, without framing. "Should we...?" keeps its own."""

    purpose: Purpose = Purpose.FEATURE

    bug_sign: str | None = None
    """For a bug, the words that say so. There are none if a stack trace does."""

    is_question: bool = False

    asks_about_code: bool = False
    """It is a question about the code as it is, and asks for neither a change nor advice."""

    asks_for_library: bool = False
    """It is a question about which library to choose."""

    names: list[str] = []
    """Identifiers and flags as written, without those in pasted code and traces."""

    quoted: list[str] = []
    """Quoted texts, without their quotation marks."""

    paths: list[str] = []
    """Words that are written like a file or folder. They need not exist."""

    urls: list[str] = []
    upgrades: list[Upgrade] = []
    target: Target | None = None

    ruled_out: list[str] = []
    """The things that it says are not to be touched or used."""

    @property
    def is_repair(self) -> bool:
        """Whether it reports a fault or asks for a fix."""
        return self.purpose in (Purpose.BUG, Purpose.COMPLAINT)
