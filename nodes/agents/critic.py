"""The model's critic on a reader's sentences. It sees the lines around each quote, which the writer chose."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from nodes.agents.context import Panel, is_settled, question_shown
from nodes.agents.facts import ROOM, Facts, Ids
from nodes.agents.models.model import BOOLEAN, as_data, many, one_of, record, text
from nodes.agents.researcher import Desk, work
from nodes.agents.verification import invented_in, tidied
from nodes.common.evidence import clip
from nodes.common.wording import one_line
from nodes.critique.critic import marked_deprecated
from nodes.repository.repository import Repository
from nodes.research.researcher import Inquiry
from state.evidence import Evidence, Statement
from state.research import MISSING, Finding, Objection, TopicResult

# The critic and the refiner, by a model. The critic only adds to what the code checks have found.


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


_LINES_BEFORE, _LINES_AFTER = 8, 14


class _DoubtingVerdict(BaseModel):
    sentence: Ids
    verdict: str


class _DoubtingReview(BaseModel):
    verdicts: list[_DoubtingVerdict]


async def doubted(
    panel: Panel,
    request: str,
    sentences: Sequence[Statement],
    evidence: Mapping[str, Evidence],
    repository: Repository | None,
) -> list[Statement]:
    """Those that the critic does not call supported."""
    by_id = {f"S{number}": each for number, each in enumerate(sentences, 1)}
    if not by_id:
        return []
    room = max(ROOM, panel.model.connection.choice.room_to_read) // len(by_id)
    shown = "\n".join(as_data(_with_quotes(each, evidence, repository, room), name) for name, each in by_id.items())
    prompt = panel.prompts.prompt("check", "", request=as_data(request), sentences=shown)
    verdict = record(sentence=one_of(by_id), verdict=one_of(["supported", "unsupported"]))
    review = await panel.model.value(prompt, record(verdicts=many(verdict, len(by_id), 1)), _DoubtingReview)
    supported = {name for each in review.verdicts if each.verdict.lower() == "supported" for name in each.sentence}
    return [each for name, each in by_id.items() if name not in supported]


def _with_quotes(
    sentence: Statement, evidence: Mapping[str, Evidence], repository: Repository | None, room: int
) -> str:
    quotes = [evidence[key] for key in sentence.evidence if key in evidence]
    shown = (clip(f"From {item.place}:\n{_in_context(item, repository)}", room // len(quotes)) for item in quotes)
    return "\n".join([sentence.text, *shown])


def _in_context(item: Evidence, repository: Repository | None) -> str:
    text = repository.read(item.path) if repository and item.kind == "file" and item.path else None
    if not text or not item.lines:
        return item.quote
    first = max(item.lines[0] - _LINES_BEFORE, 1)
    lines = text.split("\n")[first - 1 : item.lines[1] + _LINES_AFTER]
    return "\n".join(f"{number} {line[:200]}" for number, line in enumerate(lines, first))
