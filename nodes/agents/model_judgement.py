"""Judgement by a model. A step at which it fails is handed to the rules, and the brief says so."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from configs.agents import AgentSet
from configs.settings import Settings
from nodes.agents import conclusion, critic, lead, repository_reader, researcher
from nodes.agents.context import Panel, request_of
from nodes.agents.judgement import Judgement, OpenTerrain
from nodes.agents.models.connection import Connection, Fault, ModelFailure, Unusable
from nodes.agents.models.model import Model, Prompts
from nodes.agents.models.providers import choose
from nodes.agents.researcher import Desk
from nodes.common.evidence import Ledger
from nodes.common.http import Http
from nodes.passages.source import Source
from nodes.repository.repository import Repository
from nodes.research.researcher import Inquiry
from state.conclusion import Conclusion, Lookup
from state.evidence import Statement
from state.metrics import ModelUsage
from state.research import MISSING, Finding, Objection, SpecFindings, Topic, TopicResult
from state.run import RunState

logger = logging.getLogger("blueprint")


def judgement_by_model(settings: Settings, agents: AgentSet, http: Http, deadline: float | None) -> Judgement:
    """It reads files and imports the provider's library. Raises InputError that says what to set or install."""
    options = settings.options
    what = "the question and passages" if options.ask else "the request, excerpts of the repository, and passages"
    connection = Connection(
        choose(options.model or ""), what, lambda sent: http.record(sent.host, sent.what), options.max_tokens, deadline
    )
    at_once = settings.research.researcher.max_researchers_parallel if agents.enable_parallel_workers else 1
    return ModelJudgement(Panel(Model(connection), Prompts(), agents), min(at_once, agents.worker_count or at_once))


class ModelJudgement(Judgement):
    def __init__(self, panel: Panel, at_once: int) -> None:
        self._panel, self._connection = panel, panel.model.connection
        self._critics = asyncio.Semaphore(at_once)
        self._reviewed: dict[tuple[str, str], list[Objection]] = {}

    async def search_terms(self, state: RunState, paths: Sequence[str], ledger: Ledger) -> list[str]:
        with self._or_rules("widening the search", ledger):
            return await repository_reader.search_terms(self._panel, state, paths)
        return await super().search_terms(state, paths, ledger)

    async def read_on(self, state: RunState, open_repository: OpenTerrain, ledger: Ledger) -> list[Lookup] | Conclusion:
        if state.scout and state.scout.kind != "greenfield":
            with self._or_rules("reading the repository", ledger):
                return await repository_reader.read_on(self._panel, state, state.scout, open_repository, ledger)
        return await super().read_on(state, open_repository, ledger)

    async def doubted(
        self, state: RunState, sentences: Sequence[Statement], repository: Repository | None, ledger: Ledger
    ) -> list[Statement]:
        """If the critic fails, no sentence has passed it."""
        with self._or_rules("checking the sentences", ledger):
            return await critic.doubted(self._panel, request_of(state), sentences, state.evidence, repository)
        return list(sentences)

    async def questions(self, state: RunState, sources: Sequence[Source], ledger: Ledger) -> list[Topic]:
        if offers := await asyncio.to_thread(lead.offers_for, state, sources, self._panel.agents):
            with self._or_rules("planning", ledger):
                return await lead.questions(self._panel, state, offers)
        return await super().questions(state, sources, ledger)

    async def research(self, inquiry: Inquiry) -> list[Finding]:
        desk = Desk(inquiry)
        with self._or_rules("research", inquiry.ledger, inquiry):
            return await researcher.research(self._panel, desk)
        findings = await super().research(inquiry)
        # Where the model has spent the queries, what it had gathered is all that the rules can have.
        return findings or desk.with_kept(list(desk.passages.by_id.values()) if inquiry.queries_left <= 0 else [])

    async def objections(self, state: RunState, results: Sequence[TopicResult], ledger: Ledger) -> list[Objection]:
        trusts_cache = state.settings.research.skip_conditions.all_tech_cached
        fresh = [result for result in results if not (result.cached and trusts_cache)]
        reviews = await asyncio.gather(*(self._objections_to(result, state, ledger) for result in fresh))
        raised = [objection for review in reviews for objection in review]
        searched_for = [objection for objection in raised if objection.check == MISSING and state.review.rounds]
        for objection in searched_for:
            ledger.record_not_covered(objection.text)
        return [objection for objection in raised if objection not in searched_for]

    async def refine(
        self, state: RunState, inquiry: Inquiry, result: TopicResult, objections: Sequence[Objection]
    ) -> list[Finding]:
        with self._or_rules("refining", inquiry.ledger, inquiry):
            return await critic.refine(self._panel, inquiry, result, objections, state.evidence)
        return await super().refine(state, inquiry, result, objections)

    async def review_spec(self, state: RunState, by_checklists: SpecFindings, ledger: Ledger) -> SpecFindings:
        with self._or_rules("reviewing the request", ledger):
            return await conclusion.review_spec(self._panel, state, by_checklists, ledger)
        return await super().review_spec(state, by_checklists, ledger)

    async def answer(self, state: RunState, ledger: Ledger) -> list[Statement]:
        with self._or_rules("writing the answer", ledger):
            return await conclusion.answer(self._panel, state, ledger)
        return await super().answer(state, ledger)

    def take_usage(self) -> ModelUsage:
        return self._connection.budget.take_usage()

    async def close(self) -> None:
        await self._connection.close()

    async def _objections_to(self, result: TopicResult, state: RunState, ledger: Ledger) -> list[Objection]:
        """A topic that has not changed since the last round is not paid for again."""
        key = result.id, result.model_dump_json(include={"findings"})
        if key not in self._reviewed:
            async with self._critics:
                with self._or_rules("reviewing the findings", ledger):
                    self._reviewed[key] = await critic.objections(self._panel, result, state.evidence)
        return self._reviewed.get(key, [])

    @contextmanager
    def _or_rules(self, step: str, ledger: Ledger, inquiry: Inquiry | None = None) -> Iterator[None]:
        """If the model fails within the block, that is noted, and the code after the block goes on."""
        try:
            yield
        except ModelFailure as failure:
            # A lasting fault is worded alike at every step, so that the brief names it once.
            where = "" if isinstance(failure, Fault) and failure.lasting else f" in {step}"
            notice = f"The rules stood in for {self._connection.choice}{where}: {failure}."
            ledger.warn(notice)
            if not isinstance(failure, Unusable):
                ledger.mark_partial(notice)
            if inquiry:
                inquiry.sources = list(filter(researcher.rules_may_ask, inquiry.sources))
            (inquiry.note if inquiry else logger.debug)(f"{step} is handed to the rules: {failure}")
