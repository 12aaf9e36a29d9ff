"""What a model writes from all that was found: its review of the request, and the short answer."""

from collections.abc import Sequence

from pydantic import BaseModel

from nodes.agents.context import Panel, facts_of, known_of, request_of
from nodes.agents.facts import Claims, Facts
from nodes.agents.models.model import as_data, record
from nodes.common.evidence import Ledger
from nodes.common.words import terms
from state.evidence import Statement
from state.research import SpecFindings
from state.run import RunState

MOST_SENTENCES = 4
MOST_QUESTIONS = 5
_MOST_ITEMS = 2
_SAME = 0.75


class _Items(BaseModel):
    gaps: Claims = []
    edge_cases: Claims = []
    questions: Claims = []


class _Answer(BaseModel):
    sentences: Claims


async def review_spec(panel: Panel, state: RunState, by_checklists: SpecFindings, ledger: Ledger) -> SpecFindings:
    """The checklists' items, and after them the model's."""
    facts = Facts("E", state.evidence, facts_of(state))
    if not facts:
        return by_checklists
    raised = [item.text for _, items in by_checklists for item in items]
    prompt = panel.prompts.prompt(
        "spec_review",
        panel.agents.spec_reviewer.system_prompt,
        **_situation(state, facts),
        raised=as_data("\n".join(raised)),
        most=str(_MOST_ITEMS),
    )
    schema = record(**dict.fromkeys(_Items.model_fields, facts.claims(_MOST_ITEMS)))
    reply = await panel.model.value(prompt, schema, _Items)
    said = [*raised, request_of(state), *state.settings.options.decided, *(fact.text for fact in facts.by_id.values())]
    merged = by_checklists.model_copy(deep=True)
    for kind in ("questions", "gaps", "edge_cases"):
        added = _new(facts.statements(getattr(reply, kind), _background(state, facts)), said)[:_MOST_ITEMS]
        getattr(merged, kind).extend(map(_as_the_readers, added))
        said += [item.text for item in added]
    facts.report_dropped(ledger, "in its review of the request")
    return merged.model_copy(update={"questions": merged.questions[:MOST_QUESTIONS]})


async def answer(panel: Panel, state: RunState, ledger: Ledger) -> list[Statement]:
    facts = Facts("E", state.evidence, facts_of(state))
    if not facts:
        return []
    is_question = state.settings.options.ask or bool(state.scout and state.scout.search.is_question)
    aim = panel.prompts.text("answer_question" if is_question else "answer_change")
    prompt = panel.prompts.prompt("answer", "", **_situation(state, facts), aim=aim, most=str(MOST_SENTENCES))
    reply = await panel.model.value(prompt, record(sentences=facts.claims(MOST_SENTENCES)), _Answer)
    sentences = facts.statements(reply.sentences, _background(state, facts))
    facts.report_dropped(ledger, "in its answer")
    asked = set(terms(state.parsed.searched))
    telling = [each for each in sentences if not asked.issuperset(terms(each.text)) or is_question]
    return list(map(_as_the_readers, telling[:MOST_SENTENCES]))


def _as_the_readers(statement: Statement) -> Statement:
    return statement.model_copy(update={"by_reader": True})


def _situation(state: RunState, facts: Facts[Statement]) -> dict[str, str]:
    return {"request": as_data(request_of(state)), "known": as_data(known_of(state)), "facts": facts.shown()}


def _background(state: RunState, facts: Facts[Statement]) -> str:
    places = (
        state.evidence[key].place for fact in facts.by_id.values() for key in fact.evidence if key in state.evidence
    )
    return "\n".join([request_of(state), known_of(state), *places])


def _new(items: Sequence[Statement], said: Sequence[str]) -> list[Statement]:
    """Without those that have little but the words of something said before."""
    earlier, kept = [set(terms(text)) for text in said], []
    for item in items:
        own = set(terms(item.text))
        if all(len(own & other) < _SAME * len(own) for other in earlier):
            earlier.append(own)
            kept.append(item)
    return kept
