"""Answer topics from the cache, and leave the rest to researchers."""

import asyncio

from nodes.passages.source import Source
from nodes.research.assignment import waits_for_network
from nodes.research.caching import cache_key, recall
from nodes.steps.work import Update, Work, working
from state.research import Review, Topic, TopicResult
from state.run import RunState


async def cache_check(state: RunState) -> Update:
    async with working("cache_check", state) as work:
        sources = await work.services.sources(state.scout) if state.topics else []
        keys = {topic.id: cache_key(topic, work.services.setup, state.scout) for topic in state.topics}
        to_do = [topic for topic in state.topics if _is_open(state, topic)]
        deferred = [result for result in state.research if result.status == "deferred"]
        out_of_reach = [result for result in deferred if waits_for_network(result, sources, work.services.settings)]
        hits = await _hits(work, [*to_do, *out_of_reach], keys, sources)
        pending = [topic.id for topic in to_do if topic.id not in hits]
        summary = f"{len(hits)} cached, {len(pending)} to research"
        return work.finish(
            summary, cache_keys=keys, results=hits, pending=pending, review=Review(), refinement_changed=True
        )


def _is_open(state: RunState, topic: Topic) -> bool:
    """Not yet researched, or, in a partial run that is resumed, not researched whole."""
    result = state.results.get(topic.id)
    return not result or result.status == "failed" or state.was_partial("research", topic.id)


async def _hits(work: Work, topics: list[Topic], keys: dict[str, str], sources: list[Source]) -> dict[str, TopicResult]:
    settings = work.services.settings
    if not topics or not settings.research.cache.enabled or settings.options.fresh:
        return {}
    cache, hits = await asyncio.to_thread(work.services.cache, work.ledger), {}
    for topic in (topic for topic in topics if topic.purpose != "upgrade"):
        entry = await asyncio.to_thread(cache.get, keys[topic.id])
        if entry and (
            result := await recall(entry, keys[topic.id], topic, work.services.repository, sources, work.ledger)
        ):
            hits[topic.id] = result
    return hits
