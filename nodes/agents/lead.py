"""A model as the lead agent: it splits the request into questions, and gives each to a worker with a source for it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from configs.agents import Agent, AgentSet
from nodes.agents.context import ModelContext, background_for_prompt, request_for_prompt
from nodes.agents.models.connection import UnusableReply
from nodes.agents.models.model import array_schema, as_data, enum_schema, object_schema, string_schema
from nodes.agents.verification import find_invented_source
from nodes.common.wording import one_line
from nodes.common.words import terms
from nodes.passages.source import Source
from nodes.research.topics import LibraryTopics, question_of, split_question
from state.research import Topic
from state.run import RunState

MAX_QUESTIONS = 3
_MAX_LIBRARIES = 25
_MAX_TOOLS = 40
_MAX_QUESTION_CHARS = 300
_MAX_SUBJECT_CHARS = 50

logger = logging.getLogger("blueprint")


class _PlannedQuestion(BaseModel):
    """One question of the model's plan, with the source and the worker agent that it chose."""

    question: str
    subject: str = ""
    source: str = ""
    worker: str = ""


class _PlanReply(BaseModel):
    """The model's research plan."""

    questions: list[_PlannedQuestion]


@dataclass(frozen=True)
class SourceOption:
    """A source that the planning model may direct a question to: a tool, or a library's documentation."""

    source: Source
    description: str
    topic: Topic


async def plan_questions(context: ModelContext, state: RunState, offers: dict[str, SourceOption]) -> list[Topic]:
    """Ask the model to split the request into research questions, each with a source and a worker agent.

    Questions that are unrelated to the request are dropped. Raises UnusableReply if that leaves none.
    """
    is_ask = state.settings.options.ask
    agents = context.agents
    known = background_for_prompt(state)
    prompt = context.prompts.prompt(
        "plan",
        agents.lead.system_prompt,
        request=as_data(request_for_prompt(state)),
        known=as_data(known),
        sources=as_data("\n".join(f"- {name}: {offer.description}" for name, offer in offers.items())),
        workers="\n".join(_describe_worker(worker, offers) for worker in agents.workers),
        how_many=context.prompts.text("plan_question" if is_ask else "plan_change"),
    )
    # The schema allows more than is accepted, so that text which the server cut off can be recognised.
    question = object_schema(
        question=string_schema(_MAX_QUESTION_CHARS + 40),
        subject=string_schema(_MAX_SUBJECT_CHARS + 10),
        source=enum_schema(offers),
        worker=enum_schema(worker.name for worker in agents.workers),
    )
    plan = await context.model.ask_for_json(
        prompt, object_schema(questions=array_schema(question, MAX_QUESTIONS, 1)), _PlanReply
    )
    known_text = "\n".join([state.parsed.text, known, *offers])
    libraries = [offer.topic.package or "" for offer in offers.values()]
    request_terms = set(
        terms(state.parsed.searched if is_ask else " ".join([state.parsed.searched, known, *libraries]))
    )
    usable = [planned for planned in plan.questions if _is_usable(planned, known_text, request_terms)]
    topics = list({topic.id: topic for topic in (_to_topic(planned, offers, agents) for planned in usable)}.values())
    if not topics and (is_ask or plan.questions):
        raise UnusableReply("it gave no question that keeps to the request")
    topics = topics[:MAX_QUESTIONS]
    for topic in topics:
        logger.debug("%s asks %s: %s", agents.lead.name, topic.worker, topic.question)
    return topics + (_parts_left_out(state, topics) if is_ask else [])


def source_options(state: RunState, sources: Sequence[Source], agents: AgentSet) -> dict[str, SourceOption]:
    """List by name the tools and libraries that the planning model may direct questions to.

    A library is listed only if the project has it or the user named it, so a name that a model made up is never looked
    up.
    """
    usable = [source for source in sources if agents.worker_for_source(source.name)]
    general_topic = Topic(question=question_of(state.parsed), kind="question")
    tools = [source for source in usable if source.serves(general_topic)][:_MAX_TOOLS]
    offers = {source.name: SourceOption(source, one_line(source.description, 200), general_topic) for source in tools}
    for topic in _library_topics(state):
        if package_source := next(
            (source for source in usable if source.kind == "packages" and source.serves(topic)), None
        ):
            version = f" at {topic.version}" if topic.version else ""
            offers.setdefault(
                f"library {topic.package}", SourceOption(package_source, f"its own documentation{version}", topic)
            )
    return offers


def _library_topics(state: RunState) -> list[Topic]:
    """Make a topic (one research question) for each library that may be asked about: those that the user named, then
    the project's dependencies.
    """
    library_topics = LibraryTopics("", None, state.scout)
    topics = library_topics.given(state.settings.options.libraries) + library_topics.named(state.parsed.searched)
    if report := state.scout:
        dependencies = {(dependency.ecosystem, dependency.name): dependency for dependency in report.stack.dependencies}
        by_relevance = [(use.ecosystem, use.package) for use in report.libraries]
        by_relevance += [
            (entry.ecosystem, entry.package) for entry in report.stack.frameworks if entry.ecosystem and entry.package
        ]
        by_relevance += [key for key, dependency in dependencies.items() if not dependency.development]
        # The plan weighs a library that the project lacks by itself, at the release that fits the project.
        topics = [topic for topic in topics if (topic.ecosystem, topic.package) in dependencies]
        topics += [
            library_topics.about(*key, "")
            for key in list(dict.fromkeys(by_relevance))[:_MAX_LIBRARIES]
            if key in dependencies
        ]
    return topics


def _describe_worker(worker: Agent, offers: dict[str, SourceOption]) -> str:
    """Describe a worker agent for the planning prompt, with the sources that it may use."""
    names = [name for name, offer in offers.items() if worker.may_use(offer.source.name)]
    usable = "all" if names == list(offers) else ", ".join(names) or "none"
    return f"- {worker.name}: {worker.description} May use: {usable}."


def _is_usable(planned: _PlannedQuestion, known_text: str, request_terms: set[str]) -> bool:
    """Tell whether a planned question is short, shares a word with the request, and invents no path, URL or quote."""
    question_terms = set(terms(planned.question))
    is_unrelated = question_terms.isdisjoint(request_terms)
    flaw = find_invented_source(
        f"{planned.question[:_MAX_QUESTION_CHARS]} {one_line(planned.subject, _MAX_SUBJECT_CHARS)}", known_text
    )
    if flaw or is_unrelated or len(planned.question) > _MAX_QUESTION_CHARS:
        logger.debug("dropped a question for %s: %s", flaw or "not keeping to the request", one_line(planned.question))
        return False
    return True


def _to_topic(planned: _PlannedQuestion, offers: dict[str, SourceOption], agents: AgentSet) -> Topic:
    """Turn a planned question into a research topic. If its worker may not use its source, choose one who may."""
    offer = offers.get(planned.source) or offers.get(f"library {planned.source}")
    worker = agents.worker_for(planned.worker)
    if offer and not worker.may_use(offer.source.name):
        worker = agents.worker_for_source(offer.source.name) or worker
    subject = one_line(planned.subject, _MAX_SUBJECT_CHARS)
    wording = {"question": one_line(planned.question), "subject": subject, "worker": worker.name}
    base = offer.topic if offer else Topic(question="", kind="question")
    return base.model_copy(update=wording | {"kind": "question", "reason": "the lead asks it"})


def _parts_left_out(state: RunState, topics: list[Topic]) -> list[Topic]:
    """Return the parts of the user's question of whose words the planned topics cover less than a third."""
    covered = {term for topic in topics for term in terms(topic.question)}
    parts = ((part, set(terms(part.question))) for part in split_question(state.parsed))
    return [part for part, part_terms in parts if 3 * len(part_terms & covered) < len(part_terms)]
