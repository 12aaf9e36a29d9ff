"""Giving each topic to a worker who has a source for it, and deferring the rest."""

from collections.abc import Sequence

from configs.agents import Agent, AgentSet
from configs.settings import Settings
from nodes.common.words import terms
from nodes.passages.source import Source
from state.research import GENERAL_WORKER, Topic, TopicResult

FEWEST_SLOTS = 4
_MOST_NAMED = 10
"""A library that was asked for by name gets a slot of its own."""

ADD_WEB = "add --web"
GO_ONLINE = "run without --offline"
_SET_UP_SEARCH = "set SEARXNG_URL, TAVILY_API_KEY, BRAVE_API_KEY or EXA_API_KEY"


def assign_topics(
    topics: list[Topic], sources: Sequence[Source], agents: AgentSet, settings: Settings
) -> tuple[list[Topic], list[TopicResult]]:
    """Every topic with its worker, and a `deferred` result for each one that is not to run."""
    assigned, causes = [], {}
    for topic in topics:
        worker = _worker_for(topic, sources, agents)
        assigned.append(topic.model_copy(update={"worker": (worker or agents.general).name}))
        if not worker:
            causes[topic.id] = _what_would_serve(topic, sources, settings)
    slots = max(FEWEST_SLOTS, settings.research.researcher.max_researchers_parallel)
    servable = [topic for topic in assigned if topic.id not in causes]
    slots += max(sum(bool(topic.package) and topic.addressed for topic in servable[:_MOST_NAMED]) - FEWEST_SLOTS + 1, 0)
    reserved = [next((t for t in servable if t.kind == kind), None) for kind in ("best_practices", "stack_specific")]
    in_turn = dict.fromkeys(topic.id for topic in (*reserved, *servable) if topic)
    causes |= dict.fromkeys(list(in_turn)[slots:], f"only {slots} topics run; raise max_researchers_parallel")
    deferred = [TopicResult(**dict(t), status="deferred", cause=causes[t.id]) for t in assigned if t.id in causes]
    return assigned, deferred


def sources_for(topic: Topic, agent: Agent, sources: Sequence[Source]) -> list[Source]:
    """The agent's sources that serve the topic, in the order of preference. A tool made for the question leads."""
    usable = [source for source in sources if agent.may_use(source.name) and source.serves(topic)]
    return sorted(usable, key=lambda source: -_fit(topic, source))


def _fit(topic: Topic, source: Source) -> int:
    if source.kind != "tools" or topic.kind != "question":
        return 0
    return len(set(terms(topic.question)) & set(terms(f"{source.name} {source.description}")))


def _worker_for(topic: Topic, sources: Sequence[Source], agents: AgentSet) -> Agent | None:
    if topic.kind == "stack_specific" or topic.worker != GENERAL_WORKER:
        named = agents.worker_for(topic.worker)
        if sources_for(topic, named, sources):
            return named
    serving = sorted((source for source in sources if source.serves(topic)), key=lambda source: -_fit(topic, source))
    if serving and serving[0].kind == "packages" and agents.general.may_use(serving[0].name):
        return agents.general
    return next(filter(None, (agents.worker_for_source(source.name) for source in serving)), None)


def waits_for_network(topic: Topic, sources: Sequence[Source], settings: Settings) -> bool:
    """Tell whether `--offline` is why no source serves the topic."""
    if topic.package and "packages" not in settings.options.allowed_sources:
        return False
    return settings.options.offline and not any(source.serves(topic) for source in sources)


def _what_would_serve(topic: Topic, sources: Sequence[Source], settings: Settings) -> str:
    options = settings.options
    if any(source.serves(topic) for source in sources):
        return "no worker in agents.json has a tool for it"
    if topic.package and "packages" not in options.allowed_sources:
        return "add packages to --sources"
    if waits_for_network(topic, sources, settings):
        return GO_ONLINE
    if "search" in options.allowed_sources:
        return _SET_UP_SEARCH
    if options.ask:
        return f"name a library with --library, put a tool in tools.json, or {ADD_WEB} and {_SET_UP_SEARCH}"
    return ADD_WEB
