"""The critic and the refiner, by a model. The critic only adds to what the code checks have found."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from nodes.common.wording import one_line
from nodes.readers.facts import Facts, Ids
from nodes.readers.grounding import invented_in, tidied
from nodes.readers.models.prompts import as_data
from nodes.readers.models.shapes import BOOLEAN, many, one_of, record, text
from nodes.readers.notebook import Desk
from nodes.readers.panel import Panel
from nodes.readers.situation import is_settled, question_shown
from nodes.readers.worker import work
from nodes.research.inquiry import Inquiry
from nodes.review.refiner import marked_deprecated
from state.evidence import Evidence
from state.research import Finding, TopicResult
from state.review import MISSING, Objection

_FAULTS = {"unsupported": "claims more than its quotes show", "off_topic": "does not bear on the question"}
_REASON_LIMIT = 240


class _Verdict(BaseModel):
    finding: Ids
    verdict: str
    reason: str | None = None


class _Review(BaseModel):
    verdicts: list[_Verdict]
    complete: bool = True
    missing: str | None = None


async def objections(panel: Panel, result: TopicResult, evidence: Mapping[str, Evidence]) -> list[Objection]:
    settled = [finding for finding in result.findings if is_settled(result, finding)]
    facts = Facts("F", evidence, (finding for finding in result.findings if finding not in settled))
    if not facts:
        return []
    prompt = panel.prompts.prompt(
        "critic",
        panel.agents.critic.system_prompt,
        question=as_data(question_shown(result)),
        recorded=as_data("\n".join(one_line(finding.text, 300) for finding in settled)),
        findings=facts.shown(),
    )
    reason = text(_REASON_LIMIT)
    verdict = record(finding=one_of(facts.by_id), verdict=one_of(["supported", *_FAULTS]), reason=reason)
    schema = record(verdicts=many(verdict, len(facts), 1), complete=BOOLEAN, missing=reason)
    # The critics of existing agents.json files are told to approve with this one word.
    review = await panel.model.value(prompt, schema, _Review, plain={"approved": _Review(verdicts=[])})
    known = "\n".join([question_shown(result), *map(facts.text_of, result.findings)])
    name, found = result.package or result.subject or result.question, dict[int | None, Objection]()
    for each in review.verdicts:
        check = each.verdict.lower()
        if check in _FAULTS and (finding := facts.by_id.get("".join(each.finding[:1]))):
            said = f'{name}: "{one_line(finding.text, 80)}" {_FAULTS[check]}{_because(each.reason, known)}'
            rank = result.findings.index(finding)
            found.setdefault(rank, Objection(topic=result.id, check=check, text=said, finding=rank))
    # Any other topic puts the whole request to one source, which is not expected to cover it.
    if not review.complete and result.kind == "question":
        said = f"{name}: a part of the question is not answered{_because(review.missing, known)}"
        found[None] = Objection(topic=result.id, check=MISSING, text=said)
    return list(found.values())


def _because(reason: str | None, known: str) -> str:
    """An open objection is printed, so its reason may invent no more than a finding may."""
    reason = one_line(tidied(reason or ""), _REASON_LIMIT).rstrip(".")
    return f": {reason}." if reason and not invented_in(reason, known) else "."


async def refine(
    panel: Panel, inquiry: Inquiry, result: TopicResult, raised: Sequence[Objection], evidence: Mapping[str, Evidence]
) -> list[Finding]:
    """What fails a code check is marked or dropped by code. The model mends the rest, and may search again."""
    checks = {objection.finding: objection.check for objection in raised}
    kept, disputed, barred = [], [], []
    for rank, finding in enumerate(result.findings):
        if rank not in checks or checks[rank] == "deprecated":
            kept.append(marked_deprecated(finding) if rank in checks else finding)
        elif checks[rank] in _FAULTS:
            disputed.append(finding)
        else:
            inquiry.note(f"drops ({checks[rank]}): {finding.text}")
            barred += finding.evidence[:1]
    if kept and not disputed and None not in checks:
        return kept
    desk = Desk(inquiry, kept, barred)
    for finding in disputed:
        inquiry.ledger.evidence |= {key: evidence[key] for key in finding.evidence}
        # Without its words, which are what is in dispute and must not vouch for the new ones.
        desk.passages.add(finding.model_copy(update={"text": ""}))
    return await work(panel, desk, [objection.text for objection in raised])
