"""The lead: it splits the request into questions, and gives each to a worker who has the source for it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from configs.agents import Agent, AgentSet
from nodes.agents.context import Panel, known_of, request_of
from nodes.agents.models.connection import Unusable
from nodes.agents.models.model import as_data, many, one_of, record, text
from nodes.agents.verification import invented_source
from nodes.common.wording import one_line
from nodes.common.words import terms
from nodes.passages.source import Source
from nodes.research.topics import LibraryTopics, question_of, split_question
from state.research import Topic
from state.run import RunState

MOST_QUESTIONS = 3
_MOST_LIBRARIES = 25
_MOST_TOOLS = 40
_QUESTION_LIMIT = 300
_SUBJECT_LIMIT = 50

logger = logging.getLogger("blueprint")


class _Question(BaseModel):
    question: str
    subject: str = ""
    source: str = ""
    worker: str = ""


class _Plan(BaseModel):
    questions: list[_Question]


@dataclass(frozen=True)
class Offer:
    """Something that the lead may have asked: a tool, or a library that is in play."""

    source: Source
    description: str
    topic: Topic


async def questions(panel: Panel, state: RunState, offers: dict[str, Offer]) -> list[Topic]:
    is_ask, agents, known = state.settings.options.ask, panel.agents, known_of(state)
    prompt = panel.prompts.prompt(
        "plan",
        agents.lead.system_prompt,
        request=as_data(request_of(state)),
        known=as_data(known),
        sources=as_data("\n".join(f"- {name}: {offer.description}" for name, offer in offers.items())),
        workers="\n".join(_described(worker, offers) for worker in agents.workers),
        how_many=panel.prompts.text("plan_question" if is_ask else "plan_change"),
    )
    question = record(
        question=text(_QUESTION_LIMIT + 40),
        subject=text(_SUBJECT_LIMIT + 10),
        source=one_of(offers),
        worker=one_of(worker.name for worker in agents.workers),
    )
    plan = await panel.model.value(prompt, record(questions=many(question, MOST_QUESTIONS, 1)), _Plan)
    allowed = "\n".join([state.parsed.text, known, *offers])
    libraries = [offer.topic.package or "" for offer in offers.values()]
    subject = set(terms(state.parsed.searched if is_ask else " ".join([state.parsed.searched, known, *libraries])))
    usable = [each for each in plan.questions if _is_usable(each, allowed, subject)]
    topics = list({topic.id: topic for topic in (_topic(each, offers, agents) for each in usable)}.values())
    if not topics and (is_ask or plan.questions):
        raise Unusable("it gave no question that keeps to the request")
    topics = topics[:MOST_QUESTIONS]
    for topic in topics:
        logger.debug("%s asks %s: %s", agents.lead.name, topic.worker, topic.question)
    return topics + (_parts_left_out(state, topics) if is_ask else [])


def offers_for(state: RunState, sources: Sequence[Source], agents: AgentSet) -> dict[str, Offer]:
    """A library is on offer only if the project has it or the user named it, so no word of a model's is looked up."""
    usable = [source for source in sources if agents.worker_for_source(source.name)]
    plain = Topic(question=question_of(state.parsed), kind="question")
    tools = [source for source in usable if source.serves(plain)][:_MOST_TOOLS]
    offers = {source.name: Offer(source, one_line(source.description, 200), plain) for source in tools}
    for topic in _libraries(state):
        if reader := next((source for source in usable if source.kind == "packages" and source.serves(topic)), None):
            version = f" at {topic.version}" if topic.version else ""
            offers.setdefault(f"library {topic.package}", Offer(reader, f"its own documentation{version}", topic))
    return offers


def _libraries(state: RunState) -> list[Topic]:
    in_play = LibraryTopics("", None, state.scout)
    topics = in_play.given(state.settings.options.libraries) + in_play.named(state.parsed.searched)
    if report := state.scout:
        held = {(each.ecosystem, each.name): each for each in report.stack.dependencies}
        near = [(use.ecosystem, use.package) for use in report.libraries]
        near += [
            (entry.ecosystem, entry.package) for entry in report.stack.frameworks if entry.ecosystem and entry.package
        ]
        near += [key for key, dependency in held.items() if not dependency.development]
        # The plan weighs a library that the project lacks by itself, at the release that fits the project.
        topics = [topic for topic in topics if (topic.ecosystem, topic.package) in held]
        topics += [in_play.about(*key, "") for key in list(dict.fromkeys(near))[:_MOST_LIBRARIES] if key in held]
    return topics


def _described(worker: Agent, offers: dict[str, Offer]) -> str:
    names = [name for name, offer in offers.items() if worker.may_use(offer.source.name)]
    usable = "all" if names == list(offers) else ", ".join(names) or "none"
    return f"- {worker.name}: {worker.description} May use: {usable}."


def _is_usable(asked: _Question, allowed: str, subject: set[str]) -> bool:
    said = set(terms(asked.question))
    strays = said.isdisjoint(subject)
    flaw = invented_source(f"{asked.question[:_QUESTION_LIMIT]} {one_line(asked.subject, _SUBJECT_LIMIT)}", allowed)
    if flaw or strays or len(asked.question) > _QUESTION_LIMIT:
        logger.debug("dropped a question for %s: %s", flaw or "not keeping to the request", one_line(asked.question))
        return False
    return True


def _topic(asked: _Question, offers: dict[str, Offer], agents: AgentSet) -> Topic:
    offer = offers.get(asked.source) or offers.get(f"library {asked.source}")
    worker = agents.worker_for(asked.worker)
    if offer and not worker.may_use(offer.source.name):
        worker = agents.worker_for_source(offer.source.name) or worker
    subject = one_line(asked.subject, _SUBJECT_LIMIT)
    wording = {"question": one_line(asked.question), "subject": subject, "worker": worker.name}
    base = offer.topic if offer else Topic(question="", kind="question")
    return base.model_copy(update=wording | {"kind": "question", "reason": "the lead asks it"})


def _parts_left_out(state: RunState, topics: list[Topic]) -> list[Topic]:
    """The parts of the user's question of which the lead has kept next to nothing."""
    covered = {term for topic in topics for term in terms(topic.question)}
    parts = ((part, set(terms(part.question))) for part in split_question(state.parsed))
    return [part for part, said in parts if 3 * len(said & covered) < len(said)]
