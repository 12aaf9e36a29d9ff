"""The team's written rules that bear on one change."""

import re

from nodes.common.evidence import Ledger
from nodes.common.wording import one_line, sentences
from nodes.common.words import terms
from nodes.repository.paths import glob_covers
from nodes.repository.repository import Repository
from nodes.team.blockers import forbids
from nodes.team.documents import ProseBlock, distinctive_terms, listed_stems, prose_blocks, strip_markup, title_of
from nodes.team.rule_files import RuleFile, find_rule_files
from nodes.team.rule_relevance import ENOUGH, TEXT_LIMIT, Candidate, Change, candidates_in
from state.findings import DecisionRecord, Reviewers, WrittenRule
from state.project import Rule
from state.ranked import FileEntry
from state.request import Request

# Who must review the likely files, by CODEOWNERS.


PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_EVERYTHING = ("*", "**", "/**", "**/*", "/")
_FIELD = re.compile(r"(?:\\.|[^\s\\])+")
_SECTION = re.compile(r"\^?\[[^\]]+\](?:\[\d+\])?(?:\s+(.*)|$)")


def owner_rules(repository: Repository, paths: list[str], ledger: Ledger) -> list[Rule]:
    """An owner of the whole repository says nothing about this change, and is left out."""
    name = next((place for place in PLACES if place in repository), None)
    text = repository.read(name) if name else None
    if not name or not text:
        return []
    entries = _entries(text)[::-1]
    owned: dict[tuple[str, ...], list[tuple[str, int]]] = {}
    for path in paths:
        line, pattern, owners = next((entry for entry in entries if glob_covers(entry[1], path)), (0, "*", ()))
        if owners and pattern not in _EVERYTHING:
            owned.setdefault(owners, []).append((path, line))
    rules = []
    for owners, files in list(owned.items())[:2]:
        line = files[0][1]
        finding = Reviewers(files=[path for path, _ in files], owners=list(owners), path=name, line=line)
        rules.append(Rule(finding=finding, path=name, evidence=ledger.cite(name, text, line)))
    return rules


def _entries(text: str) -> list[tuple[int, str, tuple[str, ...]]]:
    entries = []
    section_owners: list[str] = []
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.partition(" #")[0].strip()
        if section := _SECTION.fullmatch(line):
            section_owners = (section[1] or "").split()
        elif not line.startswith(("#", "!")) and (fields := _FIELD.findall(line)):
            entries.append((number, fields[0].replace("\\", ""), tuple(fields[1:] or section_owners)))
    return entries


# Architecture decision records that bear on a change.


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
    prose = prose_blocks(file.text)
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
    said = one_line(" ".join(sentences(strip_markup(best.text))[:2]), 220)
    record = DecisionRecord(
        title=one_line(title, 80), decision=said, is_accepted=status in _IN_FORCE, path=file.path, line=best.first
    )
    return Candidate(file, f"{record.title} {said}", best.first, best.last, points, finding=record)


def _blocker(file: RuleFile, decided: list[ProseBlock], change: Change) -> Candidate | None:
    for block in decided:
        for sentence in sentences(strip_markup(block.text)):
            if any(forbids(sentence, block, wish) for wish in change.wishes):
                return Candidate(file, one_line(sentence, TEXT_LIMIT), block.first, block.last, 10, blocker=True)
    return None


MOST_RULES = 5


def find_rules(request: Request, repository: Repository, files: list[FileEntry], ledger: Ledger) -> list[Rule]:
    """Blockers first, then the rules that bear most, then who reviews the likely files."""
    change = Change(request, repository, files)
    found: list[Candidate] = []
    for file in find_rule_files(repository, change.paths, ledger):
        if not file.decision:
            found += candidates_in(file, change)
            continue
        if (decision := decision_in(file, change)) and decision.points >= ENOUGH:
            found.append(decision)
    owners = [] if change.is_question else owner_rules(repository, change.paths[:3], ledger)
    return [_rule(candidate, ledger) for candidate in _best(found, MOST_RULES - bool(owners))] + owners


def _best(found: list[Candidate], limit: int) -> list[Candidate]:
    """Few on one subject, and nothing twice, though teams restate their rules for each tool."""
    kept: list[Candidate] = []
    for candidate in sorted(found, key=lambda candidate: (not candidate.blocker, -candidate.points)):
        enough = candidate.subject and sum(other.subject == candidate.subject for other in kept) >= candidate.most
        if len(kept) < limit and not enough and not any(_repeats(candidate, other) for other in kept):
            kept.append(candidate)
    return kept


def _repeats(one: Candidate, other: Candidate) -> bool:
    if one.file.path == other.file.path and other.first <= one.first <= other.last:
        return True
    if len(_code_terms(one.text) & _code_terms(other.text)) >= 3 and not one.blocker:
        return True
    ours, theirs = set(terms(one.text)), set(terms(other.text))
    if one.file.path == other.file.path:
        return len(ours & theirs) >= 0.8 * len(ours | theirs)
    shorter = min(len(ours), len(theirs))
    return ours == theirs or len(ours & theirs) >= max(0.75 * shorter, 5)


def _code_terms(text: str) -> set[str]:
    """The words of the code that a rule names, but not of its paths, on which many rules may be made."""
    return set(terms(" ".join(span for span in text.split("`")[1::2] if "/" not in span)))


def _rule(candidate: Candidate, ledger: Ledger) -> Rule:
    file = candidate.file
    evidence = ledger.cite(file.path, file.text, candidate.first, candidate.last)
    finding = candidate.finding or WrittenRule(words=candidate.text, path=file.path, line=candidate.first)
    return Rule(finding=finding, path=file.path, blocker=candidate.blocker, evidence=evidence)
