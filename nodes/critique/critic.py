"""The critic's code checks. They always run, and no model can overrule them."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence

from nodes.common.evidence import verify
from nodes.common.words import STOP_WORDS, terms, words
from nodes.passages.source import Source, SourceFailure, SourceUnavailable
from nodes.repository.freshness import LOCAL_KINDS, verify_local
from nodes.repository.repository import Repository
from nodes.research.researcher import TopicResearch
from state.evidence import Evidence
from state.research import Finding, Objection, TopicResult

# A finding that fails one of these is left out of the brief, however the loop ends.
DISQUALIFYING = ("quote", "evidence", "version")
_SHORT_REPLY = 400


async def broken_quotes(
    results: Sequence[TopicResult],
    evidence: Mapping[str, Evidence],
    sources: Sequence[Source],
    repository: Repository | None,
) -> set[str]:
    """The keys of the cited quotes that do not stand at their source."""
    keys = {key for result in results for finding in result.findings for key in finding.evidence}
    cited = {key: evidence[key] for key in sorted(keys) if key in evidence}
    local = await asyncio.to_thread(verify_local, cited, repository) if repository else {}
    broken = {key for key, verdict in local.items() if not verdict.now}
    for key, item in cited.items():
        if item.kind not in LOCAL_KINDS and not await _stands(item, sources):
            broken.add(key)
    return broken


def objections_by_code(
    results: Sequence[TopicResult], evidence: Mapping[str, Evidence], broken: set[str]
) -> list[Objection]:
    objections, said = [], dict[str, str]()
    for result in results:
        name = result.package or result.subject or result.question
        if result.status == "answered" and not result.findings:
            objections.append(
                Objection(topic=result.id, check="unanswered", text=f"{name}: no finding and no admitted gap.")
            )
        for rank, finding in enumerate(result.findings):
            faults = list(_faults(result, finding, evidence, broken))
            if not faults:
                gist = " ".join(f"{finding.text} {evidence[finding.evidence[0]].quote}".split())
                # Two topics may share their best finding: taking it from one would make a gap that is none.
                if gist in said and (rank > 0 or said[gist] == result.id):
                    faults.append(("repeated", "is said twice"))
                said.setdefault(gist, result.id)
            objections += [
                Objection(topic=result.id, check=check, text=f'{name}: "{finding.text[:80]}" {fault}.', finding=rank)
                for check, fault in faults[:1]
            ]
    return objections


def without_disqualified(result: TopicResult, objections: Sequence[Objection]) -> TopicResult:
    """The result as it may be shown when the loop ends with objections open."""
    out = {each.finding for each in objections if each.topic == result.id and each.check in DISQUALIFYING}
    if not out:
        return result
    kept = [finding for rank, finding in enumerate(result.findings) if rank not in out]
    return result.model_copy(update={"findings": kept, "status": result.status if kept else "gap"})


def _faults(
    result: TopicResult, finding: Finding, evidence: Mapping[str, Evidence], broken: set[str]
) -> Iterator[tuple[str, str]]:
    if not finding.evidence or not all(key in evidence for key in finding.evidence):
        yield "evidence", "has no evidence"
        return
    items = [evidence[key] for key in finding.evidence]
    if broken.intersection(finding.evidence):
        yield "quote", "has a quote that does not stand at its source"
    if _is_of_another_version(result, items[0]):
        yield "version", f"quotes version {items[0].version}, not {result.version}"
    if not _bears_on(result, finding, items[0]):
        yield "relevance", "does not bear on the question"
    if finding.deprecated and not any(word in finding.text.lower() for word in ("deprecat", "removed")):
        yield "deprecated", "recommends what is deprecated at this version"


def _is_of_another_version(result: TopicResult, item: Evidence) -> bool:
    if item.kind != "package" or (item.package or "").lower() != (result.package or "").lower():
        return False
    is_open_start = result.purpose == "upgrade" and result.current_version is None
    return not is_open_start and item.version not in (result.version, result.current_version)


def _bears_on(result: TopicResult, finding: Finding, item: Evidence) -> bool:
    # These answer without repeating the question: a release's facts, an advisory, a tool's short reply.
    if result.purpose != "usage" or finding.source == "advisories" or finding.deprecated:
        return True
    if item.kind == "tool" and len(item.quote) <= _SHORT_REPLY:
        return True
    return not set(terms(result.question)).isdisjoint(terms(f"{item.place} {item.quote} {finding.text}"))


async def _stands(item: Evidence, sources: Sequence[Source]) -> bool:
    for source in sources:
        try:
            text = await source.text_at(item)
        except (SourceFailure, SourceUnavailable):
            return True  # A source that is out of reach says nothing against a quote that was cut from it.
        if text is not None:
            return verify(item, text).standing == "holds"
    # A page or reply that an earlier process read was verified then. A release can always be read again.
    return item.kind != "package" or not any(source.kind == "packages" for source in sources)


# The refiner by rules: it rewrites or drops what was objected to, and searches again for a topic left empty.


_FEWEST_WORDS = 4


async def refine_by_rules(
    topic_research: TopicResearch, result: TopicResult, objections: Sequence[Objection]
) -> list[Finding]:
    checks = {objection.finding: objection.check for objection in objections}
    kept = []
    for rank, finding in enumerate(result.findings):
        if rank not in checks:
            kept.append(finding)
        elif checks[rank] == "deprecated":
            topic_research.note(f"marks as deprecated: {finding.text}")
            kept.append(marked_deprecated(finding))
        else:
            topic_research.note(f"drops ({checks[rank]}): {finding.text}")
    if kept and None not in checks:
        return kept
    seen = {finding.evidence[0] for finding in result.findings if finding.evidence}
    return kept + await _search_again(topic_research, seen)


def marked_deprecated(finding: Finding) -> Finding:
    return finding.model_copy(update={"text": f"Deprecated at this version: {finding.text}"})


async def _search_again(topic_research: TopicResearch, seen: set[str]) -> list[Finding]:
    """The next source with the same words, and then each source with others."""
    for query in _wordings(topic_research.topic.question):
        for source in topic_research.sources:
            # A release is searched whole, so fewer words would only let weaker passages pass.
            takes_it = query == topic_research.topic.question or source.kind not in ("packages", "advisories")
            if takes_it and topic_research.queries_left > 0 and not topic_research.has_asked(source, query):
                passages = [
                    passage
                    for passage in await topic_research.search(source, query)
                    if passage.evidence.key not in seen
                ]
                if passages:
                    return [topic_research.finding(passage) for passage in passages]
    return []


def _wordings(question: str) -> Iterator[str]:
    yield question
    meaningful = list(dict.fromkeys(word for word in words(question) if word not in STOP_WORDS))
    if meaningful:
        yield " ".join(meaningful)
    if len(meaningful) > _FEWEST_WORDS:
        longest = sorted(meaningful, key=len, reverse=True)[: max(_FEWEST_WORDS, len(meaningful) // 2)]
        yield " ".join(word for word in meaningful if word in longest)
