"""Find the team's written rules that are relevant to one change: rule files, decision records and CODEOWNERS."""

import re

from nodes.common.evidence import EvidenceLog
from nodes.common.wording import one_line, sentences
from nodes.common.words import terms
from nodes.repository.paths import glob_covers
from nodes.repository.repository import Repository
from nodes.team.blockers import forbids
from nodes.team.documents import ProseBlock, distinctive_terms, listed_stems, prose_blocks, strip_markup, title_of
from nodes.team.rule_files import RuleFile, find_rule_files
from nodes.team.rule_relevance import MAX_RULE_CHARS, MIN_RULE_SCORE, PlannedChange, ScoredRule, score_rules_in
from state.findings import DecisionRecord, Reviewers, WrittenRule
from state.project import Rule
from state.ranked import FileEntry
from state.request import Request

_MAX_RULES = 5
_MAX_FILES_FOR_OWNERS = 3
_MAX_OWNER_RULES = 2
_BLOCKING_DECISION_SCORE = 10

_CODEOWNERS_PATHS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_MATCH_ALL_PATTERNS = ("*", "**", "/**", "**/*", "/")
_CODEOWNERS_FIELD = re.compile(r"(?:\\.|[^\s\\])+")
_CODEOWNERS_SECTION = re.compile(r"\^?\[[^\]]+\](?:\[\d+\])?(?:\s+(.*)|$)")

_STATUS = re.compile(
    r"\bstatus\b\W{1,20}(accepted|approved|adopted|proposed|draft|rejected|declined|superseded|superceded|deprecated|obsolete)",
    re.I,
)
_REPLACED = re.compile(r"^\W{0,6}super[sc]eded by\b", re.I | re.M)
_RECORD_NUMBER = re.compile(r"^(?:adr)?[\s\d.:#_-]+", re.I)
_ACCEPTED_STATUSES = ("accepted", "approved", "adopted", "")


def find_rules(
    request: Request, repository: Repository, files: list[FileEntry], evidence_log: EvidenceLog
) -> list[Rule]:
    """Find the team's written rules that are relevant to a request and to the `files` that it is likely to change.

    Rules that forbid the request come first, then the most relevant ones, then who must review the files.
    """
    change = PlannedChange(request, repository, files)
    scored: list[ScoredRule] = []
    for file in find_rule_files(repository, change.paths, evidence_log):
        if not file.decision:
            scored += score_rules_in(file, change)
            continue
        decision = _score_decision_record(file, change)
        if decision and decision.score >= MIN_RULE_SCORE:
            scored.append(decision)
    reviewers = (
        [] if change.is_question else _reviewer_rules(repository, change.paths[:_MAX_FILES_FOR_OWNERS], evidence_log)
    )
    limit = _MAX_RULES - 1 if reviewers else _MAX_RULES
    return [_cite_rule(rule, evidence_log) for rule in _select_rules(scored, limit)] + reviewers


def _select_rules(scored: list[ScoredRule], limit: int) -> list[ScoredRule]:
    """Select up to `limit` rules, blockers first and then by score, with few on one topic and no duplicates.

    Duplicates are common, because teams restate their rules for each coding tool.
    """
    selected: list[ScoredRule] = []
    for rule in sorted(scored, key=lambda rule: (not rule.blocker, -rule.score)):
        is_topic_full = rule.topic and sum(other.topic == rule.topic for other in selected) >= rule.max_per_topic
        if len(selected) < limit and not is_topic_full and not any(_is_duplicate(rule, other) for other in selected):
            selected.append(rule)
    return selected


def _is_duplicate(rule: ScoredRule, other: ScoredRule) -> bool:
    """Return whether `rule` repeats `other`: it lies within its lines, names the same code, or shares most words."""
    is_same_file = rule.file.path == other.file.path
    if is_same_file and other.first_line <= rule.first_line <= other.last_line:
        return True
    if len(_code_terms(rule.text) & _code_terms(other.text)) >= 3 and not rule.blocker:
        return True
    rule_terms = set(terms(rule.text))
    other_terms = set(terms(other.text))
    shared_count = len(rule_terms & other_terms)
    if is_same_file:  # One file seldom says a thing twice, so the match must be closer.
        return shared_count >= 0.8 * len(rule_terms | other_terms)
    shorter_count = min(len(rule_terms), len(other_terms))
    return rule_terms == other_terms or shared_count >= max(0.75 * shorter_count, 5)


def _code_terms(text: str) -> set[str]:
    """Return the stems of the code that a rule puts in backticks, except paths, which many different rules share."""
    return set(terms(" ".join(span for span in text.split("`")[1::2] if "/" not in span)))


def _cite_rule(rule: ScoredRule, evidence_log: EvidenceLog) -> Rule:
    """Turn a scored rule into a rule of the brief, and record its lines as evidence."""
    file = rule.file
    evidence = evidence_log.cite(file.path, file.text, rule.first_line, rule.last_line)
    finding = rule.finding or WrittenRule(words=rule.text, path=file.path, line=rule.first_line)
    return Rule(finding=finding, path=file.path, blocker=rule.blocker, evidence=evidence)


# CODEOWNERS


def _reviewer_rules(repository: Repository, paths: list[str], evidence_log: EvidenceLog) -> list[Rule]:
    """Return rules that say who must review `paths`, according to the CODEOWNERS file.

    An owner of the whole repository says nothing about this change, and is left out.
    """
    codeowners = next((path for path in _CODEOWNERS_PATHS if path in repository), None)
    text = repository.read(codeowners) if codeowners else None
    if not codeowners or not text:
        return []
    entries = _parse_codeowners(text)[::-1]  # The last matching entry wins.
    files_by_owners: dict[tuple[str, ...], list[tuple[str, int]]] = {}
    for path in paths:
        for line, pattern, owners in entries:
            if glob_covers(pattern, path):
                if owners and pattern not in _MATCH_ALL_PATTERNS:
                    files_by_owners.setdefault(owners, []).append((path, line))
                break
    rules = []
    for owners, files in list(files_by_owners.items())[:_MAX_OWNER_RULES]:
        _, line = files[0]
        finding = Reviewers(files=[path for path, _ in files], owners=list(owners), path=codeowners, line=line)
        rules.append(Rule(finding=finding, path=codeowners, evidence=evidence_log.cite(codeowners, text, line)))
    return rules


def _parse_codeowners(text: str) -> list[tuple[int, str, tuple[str, ...]]]:
    """Parse a CODEOWNERS file into (line number, path pattern, owners).

    An entry with no owners of its own takes those of its GitLab `[Section]`.
    """
    entries = []
    section_owners: list[str] = []
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.partition(" #")[0].strip()
        if section := _CODEOWNERS_SECTION.fullmatch(line):
            section_owners = (section[1] or "").split()
        elif not line.startswith(("#", "!")) and (fields := _CODEOWNERS_FIELD.findall(line)):
            entries.append((number, fields[0].replace("\\", ""), tuple(fields[1:] or section_owners)))
    return entries


# Architecture decision records


def _score_decision_record(file: RuleFile, change: PlannedChange) -> ScoredRule | None:
    """Return what an architecture decision record decided, scored for its relevance to the change.

    Only an accepted or a rejected record counts: a draft or a superseded one gives None.
    """
    lowered = file.text.lower()
    # A stem such as "librari" does not occur in "library", so its final "i" is dropped.
    if not any(term.rstrip("i") in lowered for term in change.all_terms):
        return None
    status_match = _STATUS.search(file.text)
    status = status_match[1].lower() if status_match else ""
    is_accepted = status in _ACCEPTED_STATUSES
    if not (is_accepted or status in ("rejected", "declined")) or _REPLACED.search(file.text):
        return None
    blocks = prose_blocks(file.text)
    decisions = _decision_blocks(blocks)
    if not decisions:
        return None
    if is_accepted and not change.is_question and (blocker := _find_blocking_decision(file, decisions, change)):
        return blocker

    title = _RECORD_NUMBER.sub("", title_of(blocks))
    title_terms = distinctive_terms(title).keys()
    shared_with_title = (change.terms.keys() & title_terms) - listed_stems("ambiguous")
    best = max(decisions, key=lambda block: len(change.terms.keys() & set(terms(block.text))))
    shared_with_text = (change.terms.keys() & set(terms(best.text))) - listed_stems("ambiguous")
    title_weight = 4 if len(title_terms) <= 4 else 3  # One word of a short title is enough for the record to be shown.
    score = (
        title_weight * len(shared_with_title)
        + 2 * len(shared_with_text - shared_with_title)
        + 0.5 * len(shared_with_text)
    )
    summary = one_line(" ".join(sentences(strip_markup(best.text))[:2]), 220)
    record = DecisionRecord(
        title=one_line(title, 80), decision=summary, is_accepted=is_accepted, path=file.path, line=best.first
    )
    text = f"{record.title} {summary}"
    return ScoredRule(file, text, first_line=best.first, last_line=best.last, score=score, finding=record)


def _decision_blocks(blocks: list[ProseBlock]) -> list[ProseBlock]:
    """Return the blocks of a record's "Decision" or "Outcome" section, or else those that say "we will" or the like."""
    section = [block for block in blocks if re.match(r"(?:the )?(?:decision(?! driver)|outcome)", block.heading, re.I)]
    return section or [block for block in blocks if re.search(r"\bwe (?:will|decided|chose)\b", block.text, re.I)]


def _find_blocking_decision(file: RuleFile, decisions: list[ProseBlock], change: PlannedChange) -> ScoredRule | None:
    """Return the first sentence of a record's decision that forbids the request outright, or None."""
    for block in decisions:
        for sentence in sentences(strip_markup(block.text)):
            if any(forbids(sentence, block, asked) for asked in change.asking_sentences):
                return ScoredRule(
                    file=file,
                    text=one_line(sentence, MAX_RULE_CHARS),
                    first_line=block.first,
                    last_line=block.last,
                    score=_BLOCKING_DECISION_SCORE,
                    blocker=True,
                )
    return None
