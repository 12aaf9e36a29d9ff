"""The refiner by rules: it rewrites or drops what was objected to, and searches again for a topic left empty."""

from collections.abc import Iterator, Sequence

from nodes.common.words import STOP_WORDS, words
from nodes.research.inquiry import Inquiry
from state.research import Finding, TopicResult
from state.review import Objection

_FEWEST_WORDS = 4


async def refine_by_rules(inquiry: Inquiry, result: TopicResult, objections: Sequence[Objection]) -> list[Finding]:
    checks = {objection.finding: objection.check for objection in objections}
    kept = []
    for rank, finding in enumerate(result.findings):
        if rank not in checks:
            kept.append(finding)
        elif checks[rank] == "deprecated":
            inquiry.note(f"marks as deprecated: {finding.text}")
            kept.append(marked_deprecated(finding))
        else:
            inquiry.note(f"drops ({checks[rank]}): {finding.text}")
    if kept and None not in checks:
        return kept
    seen = {finding.evidence[0] for finding in result.findings if finding.evidence}
    return kept + await _search_again(inquiry, seen)


def marked_deprecated(finding: Finding) -> Finding:
    return finding.model_copy(update={"text": f"Deprecated at this version: {finding.text}"})


async def _search_again(inquiry: Inquiry, seen: set[str]) -> list[Finding]:
    """The next source with the same words, and then each source with others."""
    for query in _wordings(inquiry.topic.question):
        for source in inquiry.sources:
            # A release is searched whole, so fewer words would only let weaker passages pass.
            takes_it = query == inquiry.topic.question or source.kind not in ("packages", "advisories")
            if takes_it and inquiry.queries_left > 0 and not inquiry.has_asked(source, query):
                passages = [
                    passage for passage in await inquiry.search(source, query) if passage.evidence.key not in seen
                ]
                if passages:
                    return [inquiry.finding(passage) for passage in passages]
    return []


def _wordings(question: str) -> Iterator[str]:
    yield question
    meaningful = list(dict.fromkeys(word for word in words(question) if word not in STOP_WORDS))
    if meaningful:
        yield " ".join(meaningful)
    if len(meaningful) > _FEWEST_WORDS:
        longest = sorted(meaningful, key=len, reverse=True)[: max(_FEWEST_WORDS, len(meaningful) // 2)]
        yield " ".join(word for word in meaningful if word in longest)
