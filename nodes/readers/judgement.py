"""The interface of the steps that need judgement, and its implementation by rules."""

from collections.abc import Sequence

from nodes.common.evidence.ledger import Ledger
from nodes.research.inquiry import Inquiry
from nodes.research.researcher import research_by_rules
from nodes.research.sources.source import Source
from nodes.research.topics import split_question
from nodes.review.refiner import refine_by_rules
from state.evidence import Statement
from state.metrics import ModelUsage
from state.research import Finding, Topic, TopicResult
from state.review import Objection, SpecFindings
from state.run import RunState
from state.scout import ScoutReport


class Judgement:
    """Judgement by rules, the default. A model's overrides each method, and calls this one when it fails."""

    async def search_terms(self, state: RunState, ledger: Ledger) -> list[str]:
        """Words to add to the scout's search."""
        return []

    async def rerank(self, state: RunState, report: ScoutReport, ledger: Ledger) -> ScoutReport:
        """The report with its files in a better order. Their quotes are in `ledger`."""
        return report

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
