"""What a model is shown: statements with their quotes, each under an id by which alone it can be cited."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Generic, TypeVar

from pydantic import BeforeValidator

from configs.parsing import as_list
from nodes.agents.models.model import Schema, as_data, many, one_of, record, text
from nodes.agents.verification import LONGEST_SENTENCE, flaw_in, tidied
from nodes.common.evidence import Ledger, clip
from nodes.common.wording import counted
from state.conclusion import Claim
from state.evidence import Evidence, Statement

# In characters. With the task around it, it fits a context of 8,192 tokens.
ROOM = 14_000
_MOST_CITED = 3
_QUOTES_SHOWN = 3

Fact = TypeVar("Fact", bound=Statement)

logger = logging.getLogger("blueprint")


def _ids(value: object) -> list[str]:
    return re.findall(r"[A-Z]\d+", " ".join(map(str, as_list(value))).upper())


Ids = Annotated[list[str], BeforeValidator(_ids)]


def _as_claim(written: object) -> object:
    """Turn a model's `{"ids", "text"}` into the fields of a `Claim`. Any other key that it wrote is ignored."""
    if not isinstance(written, dict):
        return written
    return {"text": written.get("text", ""), "cites": _ids(written.get("ids", []))}


Claims = list[Annotated[Claim, BeforeValidator(_as_claim)]]
"""The type of the claims in a model's reply."""


class Facts(Generic[Fact]):
    def __init__(self, letter: str, evidence: Mapping[str, Evidence], facts: Iterable[Fact] = ()) -> None:
        self._letter, self._evidence = letter, evidence
        self.by_id: dict[str, Fact] = {}
        self.dropped = 0
        for fact in facts:
            self.add(fact)

    def __len__(self) -> int:
        return len(self.by_id)

    def add(self, fact: Fact) -> None:
        if fact not in self.by_id.values() and self._quotes(fact):
            self.by_id[f"{self._letter}{len(self) + 1}"] = fact

    def shown(self, room: int = ROOM) -> str:
        """Each fact in a block of its own. Short ones leave their share of the room to the long ones."""
        texts = {name: self.text_of(fact) for name, fact in self.by_id.items()}
        for rank, name in enumerate(sorted(texts, key=lambda name: len(texts[name]))):
            texts[name] = clip(texts[name], room // (len(texts) - rank))
            room -= len(texts[name])
        return "\n".join(as_data(each, name) for name, each in texts.items()) or "(none)"

    def text_of(self, fact: Statement) -> str:
        quotes = self._quotes(fact)[:_QUOTES_SHOWN]
        return "\n".join([fact.text, *(f"From {item.place}:\n{item.quote}" for item in quotes)]).strip()

    def claims(self, most: int) -> Schema:
        # The ids come first, so that a model has chosen its evidence before it writes. The length lies above what is
        # accepted, so that a sentence that the server cuts off is dropped.
        return many(record(ids=many(one_of(self.by_id), _MOST_CITED, 1), text=text(LONGEST_SENTENCE + 40)), most)

    def cited(self, claim: Claim) -> list[Fact]:
        return [self.by_id[name] for name in dict.fromkeys(claim.cites) if name in self.by_id][:_MOST_CITED]

    def statement(self, claim: Claim, background: str) -> Statement | None:
        """The claim with the evidence of the facts that it cites, if it keeps to them."""
        sentence, cited = tidied(claim.text), self.cited(claim)
        quotes = "\n".join(map(self.text_of, cited))
        flaw = (
            flaw_in(sentence, quotes, background, is_question=sentence.endswith("?"))
            if cited
            else "it cites nothing shown"
        )
        if flaw:
            logger.debug("dropped a statement, since %s: %s", flaw, sentence)
            self.dropped += 1
            return None
        return Statement(text=sentence, evidence=list(dict.fromkeys(key for fact in cited for key in fact.evidence)))

    def statements(self, claims: Sequence[Claim], background: str) -> list[Statement]:
        kept = filter(None, (self.statement(claim, background) for claim in claims))
        return list({statement.text: statement for statement in kept}.values())

    def report_dropped(self, ledger: Ledger, where: str) -> None:
        if self.dropped:
            ledger.warn(f"Left out {counted(self.dropped, 'statement')} by the model {where}: not in the evidence.")

    def _quotes(self, fact: Statement) -> list[Evidence]:
        return [self._evidence[key] for key in fact.evidence if key in self._evidence]
