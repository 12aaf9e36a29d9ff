"""The interface of the steps that need judgement, and its implementation by rules."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from nodes.common.evidence import Ledger
from nodes.critique.critic import refine_by_rules
from nodes.passages.source import Source
from nodes.repository.indexed import IndexedRepository
from nodes.repository.repository import Repository
from nodes.research.researcher import Inquiry, research_by_rules
from nodes.research.topics import split_question
from state.conclusion import Conclusion, Lookup
from state.evidence import Statement
from state.metrics import ModelUsage
from state.research import Finding, Objection, SpecFindings, Topic, TopicResult
from state.run import RunState

OpenTerrain = Callable[[], AbstractContextManager[IndexedRepository]]


class Judgement:
    """Judgement by rules, the default. A model's overrides each method, and calls this one when it fails."""

    async def search_terms(self, state: RunState, paths: Sequence[str], ledger: Ledger) -> list[str]:
        """Words to add to the scout's search."""
        return []

    async def read_on(self, state: RunState, open_repository: OpenTerrain, ledger: Ledger) -> list[Lookup] | Conclusion:
        """All that has been looked up in the repository after one more turn, or else the conclusion."""
        return Conclusion()

    async def doubted(
        self, state: RunState, sentences: Sequence[Statement], repository: Repository | None, ledger: Ledger
    ) -> list[Statement]:
        """The reader's sentences that say more than their quotes show. Code cannot tell that."""
        return []

    async def questions(self, state: RunState, sources: Sequence[Source], ledger: Ledger) -> list[Topic]:
        """The lead's sub-questions."""
        return split_question(state.parsed) if state.settings.options.ask else []

    async def research(self, inquiry: Inquiry) -> list[Finding]:
        return await research_by_rules(inquiry)

    async def objections(self, state: RunState, results: Sequence[TopicResult], ledger: Ledger) -> list[Objection]:
        """Objections beyond those of the code checks."""
        return []

    async def refine(
        self, state: RunState, inquiry: Inquiry, result: TopicResult, objections: Sequence[Objection]
    ) -> list[Finding]:
        """The topic's findings, once the objections are met."""
        return await refine_by_rules(inquiry, result, objections)

    async def review_spec(self, state: RunState, by_checklists: SpecFindings, ledger: Ledger) -> SpecFindings:
        return by_checklists

    async def answer(self, state: RunState, ledger: Ledger) -> list[Statement]:
        """A short answer from the findings, each sentence with its evidence."""
        return []

    def take_usage(self) -> ModelUsage:
        """The calls and tokens since this was last asked."""
        return ModelUsage()

    async def close(self) -> None:
        """Let go of connections."""
