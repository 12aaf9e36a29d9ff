"""Answering a question: the strategy reads until its own stop, and then the mode does its listing or its hops."""

from configs.options import Mode
from nodes.ranking.roles import role_of
from nodes.repository.kinds import is_markup
from nodes.scout.inquiry.convention import find_convention
from nodes.scout.inquiry.following import impact, included_by, trace
from nodes.scout.inquiry.inquiry import Answer, ScoutContext
from nodes.scout.inquiry.listing import list_matches
from nodes.scout.inquiry.needle import find_needle
from nodes.scout.inquiry.question import Question, subject_of
from nodes.scout.inquiry.task import Assignment
from nodes.scout.neighbours import focus_of
from state.code import Definition
from state.findings import (
    AskedFor,
    DefinedAt,
    FileExists,
    FileReason,
    FoundWithWiderTerms,
    HasMatches,
    MatchingLine,
    MatchKind,
    NothingFound,
    SideAnswer,
    SimilarName,
    UnansweredQuestion,
)
from state.ranked import FileEntry, Match, Observation
from state.scout import ScoutReport

MOST_FILES = 10
FOCUSED_FILES = 3
_STARTS = 3
_FILES_WITH_AN_ANSWER = 5


def answer_request(report: ScoutReport, context: ScoutContext, assignment: Assignment) -> Answer:
    """Answer the request, with wider terms if its own find nothing, and put the answer in the report."""
    question, record = context.question, report.search
    is_plain = question.strategy in ("SURVEY", "BOUNDED") and assignment.mode == "scan" and not assignment.questions
    if is_plain and not question.is_question:
        record.round_reason = "a change request gets one ranked pass"
        return Answer()
    answer = answer_round(context, assignment.mode, wider=False)
    has_wider_terms = bool(question.names or question.words[1:]) and not context.budget.cut_short
    if has_wider_terms and not answer.answered and (question.is_question or not report.files):
        record.rounds += 1
        answer = answer_round(context, assignment.mode, wider=True)
        for first in answer.observations[:1]:
            assert first.finding and not isinstance(first.finding, FoundWithWiderTerms)
            first.finding = FoundWithWiderTerms(asked=question.searched, found=first.finding)
    record.round_reason = "the question is answered" if answer.answered else "nothing is left to resolve"
    if question.is_question:
        report.files = files_for(answer, context, assignment.mode)
        if not answer.answered and not question.is_overview:
            report.unsettled.append(NothingFound(asked=question.searched))
    for text in assignment.questions:
        if aside := answer_aside(text, context):
            answer.observations.append(aside)
        else:
            report.unsettled.append(UnansweredQuestion(question=text))
    report.observations = answer.observations + ([] if question.is_question else report.observations)
    if answer.matches and (question.is_question or not report.matches):
        report.matches, report.matches_command = answer.matches, answer.matches_command
    report.hops = answer.hops
    return answer


def answer_round(context: ScoutContext, mode: Mode, wider: bool) -> Answer:
    answer = _by_strategy(context, mode, wider)
    follows_uses = context.question.asks_uses and context.question.strategy != "EXHAUSTIVE" and bool(answer.places)
    templates = [place.path for place in answer.places if not place.name and is_markup(place.path)]
    if templates and (follows_uses or mode == "deep") and (users := included_by(context, templates[0])):
        answer.observations = users + answer.observations
    elif (mode in ("trace", "deep") or follows_uses) and (starts := _starts(context, answer)):
        followed = trace(context, starts) if mode == "trace" else impact(context, starts, 1 if mode != "deep" else None)
        answer.hops, answer.answered = followed.hops, answer.answered or followed.answered
        answer.observations = answer.observations[:_STARTS] + followed.observations
        answer.stop_reason = "; ".join(filter(None, [answer.stop_reason, followed.stop_reason]))
    if mode == "question":
        answer.observations = answer.observations[: 2 if answer.hops else 1]
    return answer


def answer_aside(text: str, context: ScoutContext) -> Observation | None:
    """The best place for one of a task's further questions."""
    names, words = subject_of(text[:400])
    asked = context._replace(question=Question("NEEDLE", is_question=True, names=names, words=words))
    for best in find_needle(asked, wider=False).observations:
        if isinstance(best.finding, FileExists | DefinedAt | SimilarName | MatchingLine):
            return Observation(finding=SideAnswer(question=text, found=best.finding), evidence=best.evidence)
    return None


def files_for(answer: Answer, context: ScoutContext, mode: Mode) -> list[FileEntry]:
    """For a question, the files that answer it come first, and the ranked ones after."""
    leads: list[tuple[str, int, FileReason]] = [
        (place.path, place.line, AskedFor(symbol=place.label if place.name else "")) for place in answer.places
    ]
    for hop in sorted(answer.hops, key=lambda hop: (hop.in_test, hop.depth)):
        if hop.finding:
            leads.append((hop.path, hop.line, hop.finding))
    listed = [match for match in answer.matches if match.lines][:MOST_FILES]
    leads += [(match.path, match.lines[0], _matched(match, answer.noun, context)) for match in listed]
    ranked, chosen = {entry.path: entry for entry in context.files}, dict[str, FileEntry]()
    for path, line, reason in leads:
        if path not in chosen and len(chosen) < MOST_FILES:
            role = role_of(path, context.repository.index.kind_of(path), context.repository.read(path) or "")
            known = ranked.get(path) or FileEntry(path=path, role=role)
            evidence = context.repository.cite(context.ledger, path, line) or context.repository.cite(
                context.ledger, path, line, line + 5
            )
            symbols = [place.name for place in answer.places if place.path == path and place.name] or known.symbols
            chosen[path] = known.model_copy(
                update={"line": line, "reasons": [reason], "evidence": evidence, "symbols": symbols}
            )
    if mode == "question":
        return list((chosen or ranked).values())[:FOCUSED_FILES]
    is_listing = mode == "audit" or context.question.strategy in ("EXHAUSTIVE", "BOUNDED", "PATTERN")
    is_open_ended = context.question.strategy == "SURVEY" and not context.question.names and not is_listing
    room = (
        MOST_FILES if is_open_ended or not chosen else 0 if is_listing else max(_FILES_WITH_AN_ANSWER - len(chosen), 0)
    )
    return [*chosen.values(), *[entry for entry in context.files if entry.path not in chosen][:room]]


def _matched(match: Match, noun: MatchKind, context: ScoutContext) -> HasMatches:
    """How many lines of a file match, and the definitions that hold them."""
    found = HasMatches(count=len(match.lines), counted=noun)
    if match.path not in context.budget.files | context.budget.swept or noun == "definition":
        return found
    outline = context.code.outline(match.path)
    found.inside = list(dict.fromkeys(symbol.label for line in match.lines[:200] if (symbol := outline.around(line))))
    return found


def _by_strategy(context: ScoutContext, mode: Mode, wider: bool) -> Answer:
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


def _starts(context: ScoutContext, answer: Answer) -> list[Definition]:
    """What the answer names, else what the request names in its best files, else their best definition."""
    if answer.starts:
        return answer.starts[:_STARTS]
    if context.question.is_question and context.question.names and not answer.answered:
        return []
    sources = [entry for entry in context.files if context.repository.index.kind_of(entry.path) == "source"]
    names = [name.rpartition(".")[2] for name in context.question.names or context.question.words]
    named = (context.code.outline(entry.path).named(name) for name in names for entry in sources[:FOCUSED_FILES])
    focused = (symbol for entry in sources for symbol in focus_of(entry, context.code))
    return [symbol for symbol in named if symbol][:_STARTS] or list(filter(None, [next(focused, None)]))
