"""Architecture decision records that bear on a change."""

import re

from nodes.common.sentences import sentences
from nodes.common.wording import one_line
from nodes.common.words import terms
from nodes.team.prose import Block, blocks, plain, title_of
from nodes.team.rulebook.blockers import forbids
from nodes.team.rulebook.change import Change
from nodes.team.rulebook.files import RuleFile
from nodes.team.rulebook.rule_relevance import TEXT_LIMIT, Candidate
from nodes.team.vocabulary import distinctive_terms, listed_stems
from state.findings import DecisionRecord

_STATUS = re.compile(
    r"\bstatus\b\W{1,20}(accepted|approved|adopted|proposed|draft|rejected|declined|superseded|superceded|deprecated|obsolete)",
    re.I,
)
_REPLACED = re.compile(r"^\W{0,6}super[sc]eded by\b", re.I | re.M)
_NUMBER = re.compile(r"^(?:adr)?[\s\d.:#_-]+", re.I)
_IN_FORCE = ("accepted", "approved", "adopted", "")


def decision_in(file: RuleFile, change: Change) -> Candidate | None:
    """What a record decided, if it is in force or was turned down. A draft or a replaced one binds nobody."""
    lowered = file.text.lower()
    if not any(term.rstrip("i") in lowered for term in change.all_terms):
        return None
    status = match[1].lower() if (match := _STATUS.search(file.text)) else ""
    if status not in (*_IN_FORCE, "rejected", "declined") or _REPLACED.search(file.text):
        return None
    prose = blocks(file.text)
    title = _NUMBER.sub("", title_of(prose))
    decided = [block for block in prose if re.match(r"(?:the )?(?:decision(?! driver)|outcome)", block.heading, re.I)]
    decided = decided or [block for block in prose if re.search(r"\bwe (?:will|decided|chose)\b", block.text, re.I)]
    if not decided:
        return None
    if status in _IN_FORCE and not change.is_question and (blocker := _blocker(file, decided, change)):
        return blocker
    about = distinctive_terms(title).keys()
    in_title = (change.terms.keys() & about) - listed_stems("ambiguous")
    best = max(decided, key=lambda block: len(change.terms.keys() & set(terms(block.text))))
    in_text = (change.terms.keys() & set(terms(best.text))) - listed_stems("ambiguous")
    points = (4 if len(about) <= 4 else 3) * len(in_title) + 2 * len(in_text - in_title) + 0.5 * len(in_text)
    said = one_line(" ".join(sentences(plain(best.text))[:2]), 220)
    record = DecisionRecord(
        title=one_line(title, 80), decision=said, is_accepted=status in _IN_FORCE, path=file.path, line=best.first
    )
    return Candidate(file, f"{record.title} {said}", best.first, best.last, points, finding=record)


def _blocker(file: RuleFile, decided: list[Block], change: Change) -> Candidate | None:
    for block in decided:
        for sentence in sentences(plain(block.text)):
            if any(forbids(sentence, block, wish) for wish in change.wishes):
                return Candidate(file, one_line(sentence, TEXT_LIMIT), block.first, block.last, 10, blocker=True)
    return None
