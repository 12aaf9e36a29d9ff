"""Hold the request against what was found."""

import asyncio

from nodes.common.wording import counted
from nodes.critique.checklists import MAX_ITEMS_BY_KIND, review_spec
from nodes.critique.critic import without_disqualified
from nodes.steps.work import Update, Work, working
from state.research import SpecFindings
from state.run import RunState


async def spec_review(state: RunState) -> Update:
    async with working("spec_review", state) as work:
        judgement = work.services.judgement
        results = {result.id: without_disqualified(result, state.review.open) for result in state.research}
        state = state.model_copy(update={"results": results})
        state = state.model_copy(update={"spec_findings": await asyncio.to_thread(_by_checklists, state, work)})
        state.evidence = state.evidence | work.ledger.evidence
        findings = state.spec_findings
        if not state.settings.options.ask:
            findings = await judgement.review_spec(state, findings, work.ledger)
        answer = [] if state.verified.claims else await judgement.answer(state, work.ledger)
        new = [*answer, *(item for _, items in findings for item in items if item.by_reader)]
        if doubted := await judgement.doubted(state, new, work.services.repository, work.ledger):
            work.ledger.warn(
                f"Left out {counted(len(doubted), 'sentence')} by the model: the critic did not pass them."
            )
        answer = state.verified.claims or [sentence for sentence in answer if sentence not in doubted]
        findings = SpecFindings(**{kind: [item for item in items if item not in doubted] for kind, items in findings})
        summary = counted(len(findings.questions), "open question")
        return work.finish(summary, spec_findings=findings, answer=answer, scout=state.scout, results=results)


def _by_checklists(state: RunState, work: Work) -> SpecFindings:
    """Return the checklists' findings, after the questions that a reader of the code has raised."""
    repository, decided = work.services.repository, state.settings.options.decided
    if not repository or not state.scout:
        return SpecFindings()
    with work.services.indexed_repository() as indexed:
        findings = review_spec(state.parsed, indexed, state.scout, state.research, decided, work.ledger)
    findings.questions = [*state.verified.questions, *findings.questions][: MAX_ITEMS_BY_KIND["question"]]
    return findings
