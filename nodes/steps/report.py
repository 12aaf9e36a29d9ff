"""Assemble the brief, save it, and cache what was reviewed."""

import asyncio

from pydantic_core import to_jsonable_python

from nodes.briefs.assembly import assemble, metrics_of, save
from nodes.briefs.citations import finalize_citations
from nodes.briefs.formats import render
from nodes.repository.freshness import fingerprint_of
from nodes.research.caching import packed
from nodes.steps.services import release_services
from nodes.steps.work import Update, Work, announce, working
from state.brief import Brief
from state.metrics import ModelUsage, Progress
from state.run import RunState, notes_key
from state.stores.cache import CachedTopic

CHANGED = "The repository changed after it was read; its quotes were verified again."


async def report(state: RunState) -> Update:
    async with working("report", state) as work:
        brief, markdown = await asyncio.to_thread(_write, state, work)
    await release_services(state.settings)
    announce(Progress(step="report", summary=brief.status, failed=brief.status == "partial"))
    return {"step_summary": brief.status, "markdown": markdown, "brief": to_jsonable_python(brief)}


def _write(state: RunState, work: Work) -> tuple[Brief, str]:
    services, ledger = work.services, work.ledger
    repository = services.repository if state.scout else None
    if repository and fingerprint_of(repository) != state.fingerprint:
        ledger.warn(CHANGED)
    evictions, sizes = _cache(state, work)
    state = state.model_copy(deep=True, update={"settings": services.settings})
    state.visits.append(work.visit(ModelUsage()))
    brief = assemble(state, ledger.warnings)
    brief.research_metrics = metrics_of(state, evictions, sizes)
    finalize_citations(brief, state.evidence, repository)
    markdown = render(brief)
    if not state.skipped_because:
        save(services.layout, brief, markdown)
    return brief, markdown


def _cache(state: RunState, work: Work) -> tuple[int, list[int]]:
    """Store the reviewed answers and gaps. Gives the number of evictions, and the size of each entry left."""
    if not state.topics or not state.settings.research.cache.enabled:
        return 0, []
    # An answer that was found offline must not stand for the one that every source would give.
    entries = {} if work.services.settings.options.offline else _reviewed(state)
    cache = work.services.cache(work.ledger)
    return cache.put(entries), [entry.size for entry in cache.entries()]


def _reviewed(state: RunState) -> dict[str, CachedTopic]:
    """By cache key, the new answers and gaps that were researched whole and drew no objection."""
    if any(notes.shortfalls for key, notes in state.notes.items() if key.startswith(("plan", "critic", "refine"))):
        return {}
    # A cached topic is not reviewed again, so one whose review fell back to the rules would lose the warning.
    if any(notes.warnings for key, notes in state.notes.items() if key.startswith(("critic", "refine"))):
        return {}
    objected = {objection.topic for objection in state.review.open}
    entries = {}
    for result in state.research:
        notes = state.notes.get(notes_key("research", result.id))
        is_new = result.status in ("answered", "gap") and not result.cached
        # What an upgrade touches depends on every line of the project, so it is worked out anew each time.
        if is_new and result.purpose != "upgrade" and notes and not notes.shortfalls and result.id not in objected:
            entries[state.cache_keys[result.id]] = packed(result, state.evidence, notes.warnings)
    return entries
