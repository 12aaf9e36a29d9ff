"""Answer a question about the code, and rate the scout's confidence in the answer.

The strategy decides how to search and when to stop. The mode then decides how far calls are followed.
"""

from typing import NamedTuple

from configs.options import Mode
from nodes.common.evidence import EvidenceLog
from nodes.ranking.entries import line_of_code, role_of
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import is_markup
from nodes.scout.folders import FolderOrder, top_folders
from nodes.scout.gem_task import ScoutTask
from nodes.scout.neighbours import listed_definitions
from nodes.scout.questions.listing import find_convention, list_matches
from nodes.scout.questions.needle import find_needle
from nodes.scout.questions.question import Answer, ScoutContext, ScoutQuestion, names_and_words
from nodes.scout.questions.tracing import impact, included_by, trace
from state.code import Definition
from state.findings import (
    AskedFor,
    DefinedAt,
    FileExists,
    FileReason,
    FoundWithWiderTerms,
    HasMatches,
    KeyFileSummary,
    LargestFolders,
    MatchingLine,
    MatchKind,
    NothingFound,
    ProjectPattern,
    SideAnswer,
    SimilarName,
    UnansweredQuestion,
)
from state.project import Pattern
from state.ranked import FileEntry, Match, Observation
from state.scout import KeyFile, ScoutReport

_MAX_FILES = 10
_FOCUSED_FILES = 3
_MAX_STARTS = 3
_FILES_WITH_AN_ANSWER = 5

# Confidence is counted in whole points out of 100, so that these compare exactly.
_ENOUGH_CONFIDENCE = 70
_ENOUGH_IF_NOTHING_IS_OPEN = 60

_OVERVIEW_FILES_BY_ROLE = {"entry point": 2, "schema": 2, "core": 6}
_OVERVIEW_FOLDERS = 5
_OVERVIEW_PATTERNS = 5


def answer_request(report: ScoutReport, context: ScoutContext, task: ScoutTask) -> Answer:
    """Answer the request, with wider terms if its own find nothing, and put the answer in the report."""
    question, record = context.question, report.search
    is_plain = question.strategy in ("SURVEY", "BOUNDED") and task.mode == "scan" and not task.questions
    if is_plain and not question.is_question:
        record.round_reason = "a change request gets one ranked pass"
        return Answer()
    answer = _search_once(context, task.mode, wider=False)
    has_wider_terms = bool(question.names or question.words[1:]) and not context.budget.cut_short
    if has_wider_terms and not answer.answered and (question.is_question or not report.files):
        record.rounds += 1
        answer = _search_once(context, task.mode, wider=True)
        for first in answer.observations[:1]:
            assert first.finding and not isinstance(first.finding, FoundWithWiderTerms)
            first.finding = FoundWithWiderTerms(asked=question.searched, found=first.finding)
    record.round_reason = "the question is answered" if answer.answered else "nothing is left to resolve"
    if question.is_question:
        report.files = _files_for_answer(answer, context, task.mode)
        if not answer.answered and not question.is_overview:
            report.unsettled.append(NothingFound(asked=question.searched))
    for text in task.questions:
        if side_answer := _answer_side_question(text, context):
            answer.observations.append(side_answer)
        else:
            report.unsettled.append(UnansweredQuestion(question=text))
    report.observations = answer.observations + ([] if question.is_question else report.observations)
    if answer.matches and (question.is_question or not report.matches):
        report.matches, report.matches_command = answer.matches, answer.matches_command
    report.hops = answer.hops
    return answer


def _search_once(context: ScoutContext, mode: Mode, wider: bool) -> Answer:
    """Search by the question's strategy, and then follow callers or callees if the mode or the question asks for it.

    With `wider`, the search takes looser terms.
    """
    answer = _search_by_strategy(context, mode, wider)
    follows_uses = context.question.asks_uses and context.question.strategy != "EXHAUSTIVE" and bool(answer.places)
    templates = [place.path for place in answer.places if not place.name and is_markup(place.path)]
    if templates and (follows_uses or mode == "deep") and (users := included_by(context, templates[0])):
        answer.observations = users + answer.observations
    elif (mode in ("trace", "deep") or follows_uses) and (starts := _starting_definitions(context, answer)):
        if mode == "trace":
            followed = trace(context, starts)
        else:
            followed = impact(context, starts, depth=None if mode == "deep" else 1)
        answer.hops = followed.hops
        answer.answered = answer.answered or followed.answered
        answer.observations = answer.observations[:_MAX_STARTS] + followed.observations
        answer.stop_reason = "; ".join(filter(None, [answer.stop_reason, followed.stop_reason]))
    if mode == "question":
        answer.observations = answer.observations[: 2 if answer.hops else 1]
    return answer


def _answer_side_question(text: str, context: ScoutContext) -> Observation | None:
    """Find the one best place for a further question that a task file asks."""
    names, words = names_and_words(text[:400])
    asked = context._replace(question=ScoutQuestion("NEEDLE", is_question=True, names=names, words=words))
    for best in find_needle(asked, wider=False).observations:
        if isinstance(best.finding, FileExists | DefinedAt | SimilarName | MatchingLine):
            return Observation(finding=SideAnswer(question=text, found=best.finding), evidence=best.evidence)
    return None


def _files_for_answer(answer: Answer, context: ScoutContext, mode: Mode) -> list[FileEntry]:
    """List the files for a question: those that answer it first, and then ranked ones as far as there is room."""
    answering: list[tuple[str, int, FileReason]] = [
        (place.path, place.line, AskedFor(symbol=place.label if place.name else "")) for place in answer.places
    ]
    for hop in sorted(answer.hops, key=lambda hop: (hop.in_test, hop.depth)):
        if hop.finding:
            answering.append((hop.path, hop.line, hop.finding))
    listed = [match for match in answer.matches if match.lines][:_MAX_FILES]
    answering += [(match.path, match.lines[0], _count_matches(match, answer.noun, context)) for match in listed]
    ranked = {entry.path: entry for entry in context.files}
    chosen: dict[str, FileEntry] = {}
    for path, line, reason in answering:
        if path not in chosen and len(chosen) < _MAX_FILES:
            role = role_of(path, context.repository.index.kind_of(path), context.repository.read(path) or "")
            known = ranked.get(path) or FileEntry(path=path, role=role)
            evidence = context.repository.cite(context.evidence_log, path, line) or context.repository.cite(
                context.evidence_log, path, line, line + 5
            )
            symbols = [place.name for place in answer.places if place.path == path and place.name] or known.symbols
            code = line_of_code(path, line, context.repository)
            chosen[path] = known.model_copy(
                update={"line": line, "code": code, "reasons": [reason], "evidence": evidence, "symbols": symbols}
            )
    if mode == "question":
        return list((chosen or ranked).values())[:_FOCUSED_FILES]
    is_listing = mode == "audit" or context.question.strategy in ("EXHAUSTIVE", "BOUNDED", "PATTERN")
    is_open_ended = context.question.strategy == "SURVEY" and not context.question.names and not is_listing
    if is_open_ended or not chosen:
        room = _MAX_FILES
    elif is_listing:
        room = 0
    else:
        room = max(_FILES_WITH_AN_ANSWER - len(chosen), 0)
    return [*chosen.values(), *[entry for entry in context.files if entry.path not in chosen][:room]]


def _count_matches(match: Match, noun: MatchKind, context: ScoutContext) -> HasMatches:
    """Count a file's matching lines, and name the definitions that hold them if the file was opened anyway."""
    found = HasMatches(count=len(match.lines), counted=noun)
    if match.path not in context.budget.files | context.budget.swept or noun == "definition":
        return found
    outline = context.code.outline(match.path)
    found.inside = list(dict.fromkeys(symbol.label for line in match.lines[:200] if (symbol := outline.around(line))))
    return found


def _search_by_strategy(context: ScoutContext, mode: Mode, wider: bool) -> Answer:
    """Run the search that the question's strategy calls for: a listing, a convention, or one exact place."""
    question = context.question
    has_subject = bool(question.names or question.words)
    is_bounded_listing = question.strategy == "BOUNDED" and question.is_question and mode not in ("trace", "deep")
    if mode == "audit" or question.strategy == "EXHAUSTIVE" or is_bounded_listing:
        return list_matches(context, wider)
    if question.strategy == "PATTERN" and has_subject:
        return find_convention(context, wider)
    if question.strategy == "NEEDLE" or (question.is_question and has_subject):
        return find_needle(context, wider)
    return Answer()


def _starting_definitions(context: ScoutContext, answer: Answer) -> list[Definition]:
    """Pick the definitions from which calls are followed.

    They are those that the answer found, or else those that the request names in its top files, or else the
    definition for which the top file is listed.
    """
    if answer.starts:
        return answer.starts[:_MAX_STARTS]
    if context.question.is_question and context.question.names and not answer.answered:
        return []
    sources = [entry for entry in context.files if context.repository.index.kind_of(entry.path) == "source"]
    names = [name.rpartition(".")[2] for name in context.question.names or context.question.words]
    named = (context.code.outline(entry.path).named(name) for name in names for entry in sources[:_FOCUSED_FILES])
    focused = (symbol for entry in sources for symbol in listed_definitions(entry, context.code))
    return [symbol for symbol in named if symbol][:_MAX_STARTS] or list(filter(None, [next(focused, None)]))


# Confidence


class ScoutProgress(NamedTuple):
    """What the scout has found so far, as the counts from which its confidence is worked out."""

    answered: bool = False
    components: int = 0
    documented: bool = False
    coverage_percent: int = 0
    items: int = 0
    hops: int = 0
    blocked: bool = False
    unblocked: bool = False
    critical_question: bool = False


def confidence(mode: Mode, progress: ScoutProgress) -> tuple[int, list[str]]:
    """Rate the scout's confidence out of 100, and explain each part of the sum. It says when to stop, and is no
    probability.
    """
    base = 60 if mode in ("scan", "question") else 50
    if mode == "audit":
        gains = {"items in the inventory": 5 * progress.items}
    elif mode == "trace":
        gains = {"hops followed": min(10 * progress.hops, 30)}
    else:
        gains = {
            "major components or patterns": min(10 * progress.components, 30),
            "architecture or dependencies are documented": 10 * progress.documented,
            "the first files have 80% of the request's words": 10 * (progress.coverage_percent >= 80),
            "a second round found the answer": 5 * progress.unblocked,
        }
    cap = 20 if mode in ("scan", "question") else 50
    gained = min(sum(gains.values()), cap)
    lost = 10 * progress.critical_question
    notes = [f"{base / 100:.2f} for the mode `{mode}`"]
    notes += [f"+{points / 100:.2f}: {what}" for what, points in gains.items() if points]
    if sum(gains.values()) > cap:
        notes.append(f"the gains count up to +{cap / 100:.2f}")
    if lost:
        notes.append("-0.10: a critical question is open")
    return base + gained - lost, notes


def reason_to_stop(points: int, progress: ScoutProgress, can_go_on: bool) -> str | None:
    """Say why a model that reads should not go round again with wider terms, or return None if it should."""
    if progress.answered:
        return "the question is answered"
    if points >= _ENOUGH_CONFIDENCE:
        return "confidence is 0.70 or more"
    if points >= _ENOUGH_IF_NOTHING_IS_OPEN and not progress.blocked and not progress.critical_question:
        return "confidence is 0.60 or more, with no blocker and no critical question"
    return None if can_go_on else "no round is left"


# An overview of the project


def overview_files(
    key_files: list[KeyFile], repository: IndexedRepository, evidence_log: EvidenceLog
) -> list[FileEntry]:
    """List a few key files for an overview: entry points, schemas and the most changed source."""
    entries = []
    for role, limit in _OVERVIEW_FILES_BY_ROLE.items():
        for path in [file.path for file in key_files if file.role == role][:limit]:
            defined = [found for found in repository.index.symbols(path) if found.kind != "constant"]
            commits = len(repository.history.touching.get(path, ()))
            summary = KeyFileSummary(defines=list(dict.fromkeys(found.name for found in defined)), commits=commits)
            line = defined[0].line if defined else 1
            if evidence := repository.cite(evidence_log, path, line, line if defined else 3):
                entries.append(FileEntry(path=path, line=line, role=role, reasons=[summary], evidence=evidence))
    return entries


def overview_observations(
    order: FolderOrder, patterns: list[Pattern], repository: IndexedRepository, evidence_log: EvidenceLog
) -> list[Observation]:
    """Describe the project for an overview: its largest folders, and its best established patterns."""
    sources = order.sources
    largest = _largest_folders(sources)
    if not largest:
        return []
    folders = LargestFolders(source_files=len(sources), folders={folder: len(paths) for folder, paths in largest})
    layout = Observation(finding=folders, evidence=repository.cite(evidence_log, largest[0][1][0], 1, 3))
    sure = [pattern for pattern in patterns if pattern.confidence != "LOW"] or patterns
    stated = (
        Observation(finding=ProjectPattern(name=each.name, pattern=each.finding), evidence=list(each.evidence))
        for each in sure[:_OVERVIEW_PATTERNS]
        if each.finding
    )
    return [layout, *stated]


def _largest_folders(sources: list[str]) -> list[tuple[str, list[str]]]:
    """Find the folders with most source. One with more than half of it says little, so its subfolders are listed
    instead.
    """
    groups = top_folders(sources, 1)
    while groups:
        folder = max(groups, key=lambda name: len(groups[name]))
        inner = top_folders(groups[folder], folder.count("/") + 1)
        if 2 * len(groups[folder]) <= len(sources) or inner.keys() == {folder}:
            break
        del groups[folder]
        groups |= inner
    return sorted(groups.items(), key=lambda group: -len(group[1]))[:_OVERVIEW_FOLDERS]
