"""What a model is shown: statements with their quotes, each under an id by which alone it can be cited."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Generic, TypeVar

from pydantic import BeforeValidator

from configs.parsing import as_list
from nodes.agents.models.model import Schema, array_schema, as_data, enum_schema, object_schema, string_schema
from nodes.agents.verification import MAX_SENTENCE_CHARS, reason_to_reject, tidy_sentence
from nodes.common.evidence import EvidenceLog, clip
from nodes.common.wording import counted
from state.conclusion import Claim
from state.evidence import Evidence, Statement

# In characters. With the task around it, it fits a context of 8,192 tokens.
MAX_FACTS_CHARS = 14_000
_MAX_FACTS_PER_CLAIM = 3
_MAX_QUOTES_PER_FACT = 3

Fact = TypeVar("Fact", bound=Statement)

logger = logging.getLogger("blueprint")


def _parse_ids(value: object) -> list[str]:
    """Extract ids such as `E3` from whatever a model wrote in their place: a string or a list, in either case."""
    return re.findall(r"[A-Z]\d+", " ".join(map(str, as_list(value))).upper())


Ids = Annotated[list[str], BeforeValidator(_parse_ids)]


def _as_claim(written: object) -> object:
    """Turn a model's `{"ids", "text"}` into the fields of a `Claim`. Any other key that it wrote is ignored."""
    if not isinstance(written, dict):
        return written
    return {"text": written.get("text", ""), "cites": _parse_ids(written.get("ids", []))}


Claims = list[Annotated[Claim, BeforeValidator(_as_claim)]]
"""The type of the claims in a model's reply."""


class CitableFacts(Generic[Fact]):
    """The statements that a model is shown, each under an id such as `E1`, and the check of its claims against them."""

    def __init__(self, letter: str, evidence: Mapping[str, Evidence], facts: Iterable[Fact] = ()) -> None:
        """Number the facts with ids that start with `letter`. `evidence` has the quotes that they cite, by key."""
        self._letter = letter
        self._evidence = evidence
        self.by_id: dict[str, Fact] = {}
        self.dropped = 0
        for fact in facts:
            self.add(fact)

    def __len__(self) -> int:
        return len(self.by_id)

    def add(self, fact: Fact) -> None:
        """Give the fact the next id, unless it is already here or has no quote."""
        if fact not in self.by_id.values() and self._quotes(fact):
            self.by_id[f"{self._letter}{len(self) + 1}"] = fact

    def render(self, max_chars: int = MAX_FACTS_CHARS) -> str:
        """Render the facts for a prompt within `max_chars`. Short ones leave their unused share to the long ones."""
        texts = {name: self.text_of(fact) for name, fact in self.by_id.items()}
        for rank, name in enumerate(sorted(texts, key=lambda name: len(texts[name]))):
            texts[name] = clip(texts[name], max_chars // (len(texts) - rank))
            max_chars -= len(texts[name])
        return "\n".join(as_data(fact_text, name) for name, fact_text in texts.items()) or "(none)"

    def text_of(self, fact: Statement) -> str:
        """Return the fact's sentence followed by its first few quotes."""
        quotes = self._quotes(fact)[:_MAX_QUOTES_PER_FACT]
        return "\n".join([fact.text, *(f"From {item.place}:\n{item.quote}" for item in quotes)]).strip()

    def claims_schema(self, max_claims: int) -> Schema:
        """Return the JSON Schema for a reply of at most `max_claims` sentences, each of which cites some of these
        facts.
        """
        # The ids come first, so that a model has chosen its evidence before it writes. The length lies above what is
        # accepted, so that a sentence that the server cuts off is dropped.
        return array_schema(
            object_schema(
                ids=array_schema(enum_schema(self.by_id), _MAX_FACTS_PER_CLAIM, 1),
                text=string_schema(MAX_SENTENCE_CHARS + 40),
            ),
            max_claims,
        )

    def cited(self, claim: Claim) -> list[Fact]:
        """Return the facts that a model's claim cites. Unknown ids are ignored."""
        return [self.by_id[name] for name in dict.fromkeys(claim.cites) if name in self.by_id][:_MAX_FACTS_PER_CLAIM]

    def statement(self, claim: Claim, background: str) -> Statement | None:
        """Turn a model's claim into a cited statement, or count it as dropped if the cited facts do not support it.

        `background` is further text whose names the claim may use.
        """
        sentence = tidy_sentence(claim.text)
        cited = self.cited(claim)
        quotes = "\n".join(map(self.text_of, cited))
        flaw = (
            reason_to_reject(sentence, quotes, background, is_question=sentence.endswith("?"))
            if cited
            else "it cites nothing shown"
        )
        if flaw:
            logger.debug("dropped a statement, since %s: %s", flaw, sentence)
            self.dropped += 1
            return None
        return Statement(text=sentence, evidence=list(dict.fromkeys(key for fact in cited for key in fact.evidence)))

    def statements(self, claims: Sequence[Claim], background: str) -> list[Statement]:
        """Turn the claims that their facts support into cited statements, without duplicates."""
        kept = filter(None, (self.statement(claim, background) for claim in claims))
        return list({statement.text: statement for statement in kept}.values())

    def report_dropped(self, evidence_log: EvidenceLog, where: str) -> None:
        """Warn the user of how many of the model's statements were dropped for lack of evidence, if any were."""
        if self.dropped:
            evidence_log.warn(
                f"Left out {counted(self.dropped, 'statement')} by the model {where}: not in the evidence."
            )

    def _quotes(self, fact: Statement) -> list[Evidence]:
        """Return the pieces of evidence that the fact cites."""
        return [self._evidence[key] for key in fact.evidence if key in self._evidence]
