"""The `Source` interface, which packages, the web and the user's tools implement, with its replies and errors."""

from dataclasses import dataclass, field, fields
from typing import Protocol

from configs.options import SourceName
from state.evidence import Evidence
from state.research import ApiChange, Topic, TopicResult

CAUSE_LIMIT = 220
"""How much of a server's own words a failure repeats."""


class SourceFailure(Exception):
    """A source could not be read.

    The message names the cause; the topic (one research question) fails, and `resume` tries it again.
    """


class SourceUnavailable(Exception):
    """A source cannot serve a topic (one research question) as things are set up.

    The message says what would serve it; it is deferred.
    """


class NoSuchRelease(SourceUnavailable):
    """The registry answered that it does not offer the release, so trying again will not help."""


@dataclass(frozen=True)
class Passage:
    """A quote that a source found, with a summary of what it shows."""

    evidence: Evidence
    """Masked, and within the quote limit."""

    claim: str
    """One line that says what the passage shows. Without a model it is the finding's text."""

    support: tuple[Evidence, ...] = ()
    """Further evidence for the claim, such as the repository's own use of the name."""

    blocker: bool = False
    deprecated: bool = False
    source: str = ""
    """The name of the source that gave it; the researcher fills it in."""


@dataclass(frozen=True)
class UpgradeCoverage:
    """How far the checks of an upgrade went. `TopicResult` describes each field."""

    importers: list[str] = field(default_factory=list)
    checked_with: str | None = None
    checked_files: int = 0
    compared_names: int = 0
    not_checked: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, result: TopicResult) -> "UpgradeCoverage":
        """Read the coverage back from an earlier result."""
        return cls(**{attribute.name: getattr(result, attribute.name) for attribute in fields(cls)})


@dataclass
class Reply:
    """What a source returns for one query."""

    passages: list[Passage] = field(default_factory=list)
    """Best first, and only those that are good enough to show: none is the right reply if nothing fits."""

    version: str | None = None
    """The release that was read, for a topic (one research question) whose version was open."""

    warnings: list[str] = field(default_factory=list)
    changes: list[tuple[ApiChange, tuple[Evidence, ...]]] = field(default_factory=list)
    """For an upgrade, each with its quotes."""

    coverage: UpgradeCoverage | None = None
    """For an upgrade, what was and was not checked."""


class Source(Protocol):
    """Something that research can search for passages, such as a package's own docs or a web search provider."""

    @property
    def name(self) -> str:
        """The name that `search_tool_preference` and `available_tools` use: packages, WebSearch, WebFetch, a tool's."""

    @property
    def kind(self) -> SourceName: ...

    @property
    def description(self) -> str:
        """What it can answer, for a model that chooses among sources."""

    def serves(self, topic: Topic) -> bool:
        """Tell whether this source could have something on the topic (one research question). Does no I/O."""

    async def search(self, topic: Topic, query: str) -> Reply:
        """Search for passages on the topic (one research question).

        Each call counts as one query against the topic's budget.
        """

    async def text_at(self, evidence: Evidence) -> str | None:
        """Return the masked text that the evidence was quoted from, or None if it came from another source."""
