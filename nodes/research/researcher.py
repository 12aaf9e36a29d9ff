"""The researcher by rules: it asks each source in turn until one has passages."""

from nodes.common.text_patterns import URL
from nodes.research.inquiry import MOST_FINDINGS, Inquiry
from nodes.research.sources.source import Passage, Source
from state.research import Finding

_ROOM_FOR_ADDED = 2


async def research_by_rules(inquiry: Inquiry) -> list[Finding]:
    passages: list[Passage] = []
    added: list[Passage] = []
    for source in inquiry.sources:
        if always_asked(source, inquiry):
            added += await inquiry.search(source, inquiry.topic.question)
        elif not passages:
            passages = await inquiry.search(source, inquiry.topic.question)
    added = added[: _ROOM_FOR_ADDED if passages else MOST_FINDINGS]
    return [inquiry.finding(passage) for passage in passages[: MOST_FINDINGS - len(added)] + added]


def always_asked(source: Source, inquiry: Inquiry) -> bool:
    """Advisories and a page that the user linked to matter whatever else was found."""
    is_linked_page = source.kind == "docs" and not inquiry.topic.package and bool(URL.search(inquiry.topic.question))
    return source.kind == "advisories" or is_linked_page
