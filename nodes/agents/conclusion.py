"""What a model writes from all that was found: its review of the request, and the short answer."""

from collections.abc import Sequence

from pydantic import BaseModel

from nodes.agents.context import ModelContext, background_for_prompt, citable_statements, request_for_prompt
from nodes.agents.facts import CitableFacts, Claims
from nodes.agents.models.model import as_data, object_schema
from nodes.common.evidence import EvidenceLog
from nodes.common.words import terms
from state.evidence import Statement
from state.research import SpecFindings
from state.run import RunState

MAX_ANSWER_SENTENCES = 4
MAX_OPEN_QUESTIONS = 5
_MAX_ITEMS_PER_KIND = 2
_REPEAT_OVERLAP = 0.75  # A statement that shares this much of its words with an earlier one repeats it.


class _SpecReviewReply(BaseModel):
    """The model's review of the request."""

    gaps: Claims = []
    edge_cases: Claims = []
    questions: Claims = []


class _AnswerReply(BaseModel):
    """The model's short answer."""

    sentences: Claims


async def find_request_omissions(
    context: ModelContext, state: RunState, by_checklists: SpecFindings, evidence_log: EvidenceLog
) -> SpecFindings:
    """Ask the model for omissions, edge cases and questions in the request, and add them after the checklists'."""
    facts = CitableFacts("E", state.evidence, citable_statements(state))
    if not facts:
        return by_checklists
    checklist_texts = [item.text for _, items in by_checklists for item in items]
    prompt = context.prompts.prompt(
        "spec_review",
        context.agents.spec_reviewer.system_prompt,
        **_shared_prompt_values(state, facts),
        raised=as_data("\n".join(checklist_texts)),
        most=str(_MAX_ITEMS_PER_KIND),
    )
    schema = object_schema(**dict.fromkeys(_SpecReviewReply.model_fields, facts.claims_schema(_MAX_ITEMS_PER_KIND)))
    reply = await context.model.ask_for_json(prompt, schema, _SpecReviewReply)
    already_stated = [
        *checklist_texts,
        request_for_prompt(state),
        *state.settings.options.decided,
        *(fact.text for fact in facts.by_id.values()),
    ]
    merged = by_checklists.model_copy(deep=True)
    for kind in ("questions", "gaps", "edge_cases"):
        added = _without_repeats(
            facts.statements(getattr(reply, kind), _background_text(state, facts)), already_stated
        )[:_MAX_ITEMS_PER_KIND]
        getattr(merged, kind).extend(map(_mark_as_model_written, added))
        already_stated += [item.text for item in added]
    facts.report_dropped(evidence_log, "in its review of the request")
    return merged.model_copy(update={"questions": merged.questions[:MAX_OPEN_QUESTIONS]})


async def write_answer(context: ModelContext, state: RunState, evidence_log: EvidenceLog) -> list[Statement]:
    """Ask the model for a short cited answer. For a change, drop the sentences that only repeat the request."""
    facts = CitableFacts("E", state.evidence, citable_statements(state))
    if not facts:
        return []
    is_question = state.settings.options.ask or bool(state.scout and state.scout.search.is_question)
    aim = context.prompts.text("answer_question" if is_question else "answer_change")
    prompt = context.prompts.prompt(
        "answer", "", **_shared_prompt_values(state, facts), aim=aim, most=str(MAX_ANSWER_SENTENCES)
    )
    reply = await context.model.ask_for_json(
        prompt, object_schema(sentences=facts.claims_schema(MAX_ANSWER_SENTENCES)), _AnswerReply
    )
    sentences = facts.statements(reply.sentences, _background_text(state, facts))
    facts.report_dropped(evidence_log, "in its answer")
    request_terms = set(terms(state.parsed.searched))
    informative = [
        sentence for sentence in sentences if not request_terms.issuperset(terms(sentence.text)) or is_question
    ]
    return list(map(_mark_as_model_written, informative[:MAX_ANSWER_SENTENCES]))


def _mark_as_model_written(statement: Statement) -> Statement:
    """Return a copy of the statement that the brief will attribute to the model, and not to code."""
    return statement.model_copy(update={"by_reader": True})


def _shared_prompt_values(state: RunState, facts: CitableFacts[Statement]) -> dict[str, str]:
    """Return the values that both prompts take: the request, the uncited background and the citable facts."""
    return {
        "request": as_data(request_for_prompt(state)),
        "known": as_data(background_for_prompt(state)),
        "facts": facts.render(),
    }


def _background_text(state: RunState, facts: CitableFacts[Statement]) -> str:
    """Return the text whose names and paths the model may mention without citing them."""
    places = (
        state.evidence[key].place for fact in facts.by_id.values() for key in fact.evidence if key in state.evidence
    )
    return "\n".join([request_for_prompt(state), background_for_prompt(state), *places])


def _without_repeats(items: Sequence[Statement], earlier_texts: Sequence[str]) -> list[Statement]:
    """Drop each statement that mostly repeats the words of an earlier text or of an earlier statement."""
    earlier, kept = [set(terms(text)) for text in earlier_texts], []
    for item in items:
        item_terms = set(terms(item.text))
        if all(len(item_terms & other) < _REPEAT_OVERLAP * len(item_terms) for other in earlier):
            earlier.append(item_terms)
            kept.append(item)
    return kept
