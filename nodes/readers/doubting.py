"""The model's critic on a reader's sentences. It sees the lines around each quote, which the writer chose."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from nodes.common.evidence.quoting import clip
from nodes.readers.facts import ROOM, Ids
from nodes.readers.models.prompts import as_data
from nodes.readers.models.shapes import many, one_of, record
from nodes.readers.panel import Panel
from nodes.repository.repository import Repository
from state.evidence import Evidence, Statement

_LINES_BEFORE, _LINES_AFTER = 8, 14


class _Verdict(BaseModel):
    sentence: Ids
    verdict: str


class _Review(BaseModel):
    verdicts: list[_Verdict]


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
    review = await panel.model.value(prompt, record(verdicts=many(verdict, len(by_id), 1)), _Review)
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
