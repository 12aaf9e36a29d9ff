"""The `spec_review` step, which checks the request for omissions and open questions.

It is no part of `blueprint review`.
"""

import asyncio

from nodes.common.wording import counted
from nodes.critique.checklists import MAX_ITEMS_BY_KIND, find_request_omissions
from nodes.critique.critic import without_disqualified
from nodes.steps.context import StepContext, Update, step_context
from state.research import SpecFindings
from state.run import RunState


async def spec_review(state: RunState) -> Update:
    """Compare the request with what was found, to list what it leaves open, and write the brief's answer.

    Findings that the critic disqualified are dropped first. A model's sentence is left out unless its citations support
    it.
    """
    async with step_context("spec_review", state) as context:
        judgement = context.services.judgement
        results = {result.id: without_disqualified(result, state.review.open) for result in state.research}
        state = state.model_copy(update={"results": results})
        state = state.model_copy(update={"spec_findings": await asyncio.to_thread(_checklist_findings, state, context)})
        state.evidence = state.evidence | context.evidence_log.evidence
        findings = state.spec_findings
        if not state.settings.options.ask:
            findings = await judgement.find_request_omissions(state, findings, context.evidence_log)
        answer = [] if state.verified.claims else await judgement.answer(state, context.evidence_log)
        model_sentences = [*answer, *(item for _, items in findings for item in items if item.by_reader)]
        if unsupported := await judgement.unsupported_sentences(
            state, model_sentences, context.services.repository, context.evidence_log
        ):
            context.evidence_log.warn(
                f"Left out {counted(len(unsupported), 'sentence')} by the model: the critic did not pass them."
            )
        answer = state.verified.claims or [sentence for sentence in answer if sentence not in unsupported]
        findings = SpecFindings(
            **{kind: [item for item in items if item not in unsupported] for kind, items in findings}
        )
        summary = counted(len(findings.questions), "open question")
        return context.finish(summary, spec_findings=findings, answer=answer, scout=state.scout, results=results)


def _checklist_findings(state: RunState, context: StepContext) -> SpecFindings:
    """Return what the built-in checklists find open in the request.

    Questions from an agent that read the code come first.
    """
    repository = context.services.repository
    decided = state.settings.options.decided
    if not repository or not state.scout:
        return SpecFindings()
    if state.is_upgrade:  # The checklists are about features, and know nothing of a release.
        return SpecFindings(questions=state.verified.questions[: MAX_ITEMS_BY_KIND["question"]])
    with context.services.indexed_repository() as indexed:
        findings = find_request_omissions(
            state.parsed, indexed, state.scout, state.research, decided, context.evidence_log
        )
    findings.questions = [*state.verified.questions, *findings.questions][: MAX_ITEMS_BY_KIND["question"]]
    return findings
