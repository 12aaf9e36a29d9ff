"""The questions that are worth researching for a request, most pertinent first."""

import re
from functools import partial

from configs.options import Options
from nodes.common.request_parser import without_code
from nodes.common.text_patterns import URL
from nodes.common.words import mentions
from nodes.project.library_names import libraries_named
from nodes.repository.repository import Repository
from nodes.research.libraries import LibraryTopics
from state.request import Request
from state.research import Topic
from state.scout import ScoutReport
from state.team import Toolbox

QUESTION_LIMIT = 600

_CLAUSE_END = re.compile(r"[,;.](?: and| then)? | (?:and|then) ")
_PART_END = re.compile(
    r"(?<=\?)\s+(?:(?:and|also)\b,?\s*)*|\n\s*(?:[-*]|\d+[.)])\s+"
    r"|(?:[,;]?\s+and|;)\s+(?:also\s+)?(?=(?:what|which|who|when|where|why|how)\b)",
    re.I,
)


def question_of(request: Request) -> str:
    """The request as one short question. Of a long one, the prose: code and traces make poor search terms."""
    text = request.searched
    if len(text) > QUESTION_LIMIT:
        text = without_code(text).strip() or text
    line = " ".join(text.split())
    return line if len(line) <= QUESTION_LIMIT else line[:QUESTION_LIMIT].rsplit(" ", 1)[0]


def split_question(request: Request) -> list[Topic]:
    """The parts of a question that asks several things."""
    parts = [" ".join(part.split()) for part in _PART_END.split(request.searched)]
    # A part of a word or two ("and why?") means nothing apart from the rest.
    if len(parts) < 2 or any(len(part.split()) < 3 for part in parts[1:]):
        parts = [question_of(request)]
    return [
        Topic(question=part[:QUESTION_LIMIT], kind="question", reason="a part of the question")
        for part in parts
        if part and not (part.endswith(":") and len(parts) > 1)
    ]


def topics_for_question(request: Request, libraries: list[str], parts: list[Topic]) -> list[Topic]:
    """For `ask`: a part that names a library is put to that library."""
    topics = LibraryTopics(question_of(request), None, None).given(libraries)
    given = {(topic.package or "").lower() for topic in topics}
    for part in parts:
        named = LibraryTopics(part.question, None, None).named(part.question)
        topics += [topic for topic in named if (topic.package or "").lower() not in given]
        if not named and not (given and part.question == question_of(request)):
            topics.append(part)
    return _merged(topics)


def topics_for_change(
    request: Request,
    options: Options,
    repository: Repository | None,
    report: ScoutReport | None,
    toolbox: Toolbox,
    checklist_topics: list[Topic],
    sub_questions: list[Topic],
    *,
    is_cautious: bool = False,
) -> list[Topic]:
    """`is_cautious` has the main framework asked although the change does not plainly go through it."""
    question, libraries = question_of(request), options.libraries
    in_play = LibraryTopics(question, repository, report)
    upgrades = in_play.upgrades(request.upgrades)
    upgraded = {(topic.ecosystem, topic.package) for topic in upgrades}
    asked_for = in_play.given(libraries) + in_play.named(request.searched)
    asked_for = [topic for topic in asked_for if (topic.ecosystem, topic.package) not in upgraded]
    nearby = [] if upgrades or asked_for else in_play.nearby(with_the_framework=is_cautious)
    readers = [
        topic
        for text in options.questions
        for topic in _put_to_a_library(text, [*asked_for, *nearby], repository, report)
    ]
    taken = {topic.package for topic in readers}
    own = [*map(partial(_on_its_own_part, asked_for), asked_for)]
    about_libraries = [*readers, *(topic for topic in own if topic.package not in taken or topic.purpose != "usage")]
    return _merged(
        [
            *upgrades,
            *(topic.model_copy(update={"terms": options.terms}) for topic in about_libraries),
            *_linked_pages(request, question),
            *checklist_topics,
            *sub_questions,
            *(topic for topic in nearby if topic.package not in taken),
            *_unknowns(report, in_play, upgraded | {(topic.ecosystem, topic.package) for topic in asked_for}),
            *_hooks(toolbox, question),
            _best_practices(request, report),
        ]
    )


def _put_to_a_library(
    question: str, in_play: list[Topic], repository: Repository | None, report: ScoutReport | None
) -> list[Topic]:
    """A reader's question goes to the libraries that it names, or else to the first in play."""
    topics = LibraryTopics(question, repository, report)
    unnamed = [topic.model_copy(update={"question": question, "addressed": True}) for topic in in_play[:1]]
    found = (
        topics.named_in(question) or unnamed or topics.main_framework() or [Topic(question=question, kind="question")]
    )
    return [topic.model_copy(update={"reason": "the reader asked", "addressed": True}) for topic in found]


def _on_its_own_part(named: list[Topic], topic: Topic) -> Topic:
    """Of a request that names several libraries, each is asked the clause that has its name."""

    def has(clause: str, each: Topic) -> bool:
        package = each.package or ""
        spellings = [re.split(r"[/:]", package)[-1], package.partition("-")[0]]
        return any(mentions(clause, spelling) for spelling in spellings) or any(
            known.package == package for known in libraries_named(clause)
        )

    clauses = _CLAUSE_END.split(topic.question)
    own = [clause for clause in clauses if has(clause, topic) and len(clause.split()) > 2]
    is_shared = len({each.package for each in named}) > 1 and not any(
        has(clause, each) for clause in own for each in named if each.package != topic.package
    )
    return topic.model_copy(update={"question": " ".join(own)}) if own and is_shared else topic


def _linked_pages(request: Request, question: str) -> list[Topic]:
    urls = request.urls[:3]
    text = " ".join([question, *(url for url in urls if url not in question)])
    return (
        [Topic(question=text, kind="docs", subject="the linked page", reason="the request links to it")] if urls else []
    )


def _unknowns(report: ScoutReport | None, in_play: LibraryTopics, taken: set[tuple[object, object]]) -> list[Topic]:
    topics = []
    for unknown in report.research_needed if report else []:
        if not (unknown.ecosystem and unknown.package):
            topics.append(Topic(question=unknown.query, kind="docs", subject=unknown.topic, reason="unfamiliar"))
        elif (unknown.ecosystem, unknown.package) not in taken:
            topic = in_play.about(unknown.ecosystem, unknown.package, "an unfamiliar library near the top files")
            topics.append(topic.model_copy(update={"addressed": False}))
    return topics


def _hooks(toolbox: Toolbox, question: str) -> list[Topic]:
    return [
        Topic(
            question=f"{question} ({hook.context})" if hook.context else question,
            kind="stack_specific",
            subject=hook.id.replace("_", " "),
            worker=hook.agent,
            reason=f"the hook {hook.id}",
        )
        for hook in toolbox.research_hooks
        if hook.triggered
    ]


def _best_practices(request: Request, report: ScoutReport | None) -> Topic:
    stack = report.stack if report else None
    names = [*(entry.name for entry in stack.frameworks), *(entry.name for entry in stack.languages)] if stack else []
    question = f"Best practices{f' with {names[0]}' if names else ''}: {URL.sub('', request.title)[:200].strip()}"
    return Topic(question=question, kind="best_practices", subject="how others solve this", reason="always asked")


def _merged(topics: list[Topic]) -> list[Topic]:
    distinct: dict[str, Topic] = {}
    for topic in topics:
        distinct.setdefault(topic.id, topic)
    return list(distinct.values())
