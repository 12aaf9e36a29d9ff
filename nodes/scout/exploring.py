"""All that the scout does after the ranked pass: answering, following, close reading, and judging when to stop."""

from nodes.common.words import root_of, words
from nodes.scout.inquiry.answering import answer_aside, answer_round, files_for
from nodes.scout.inquiry.confidence import Progress, confidence, reason_to_stop
from nodes.scout.inquiry.inquiry import Answer, Inquiry
from nodes.scout.inquiry.task import Assignment
from nodes.scout.neighbours import add_named_tests, add_neighbours
from nodes.scout.patterns.tally import Tally
from nodes.scout.reading.chunks import HEAD, CloseReading, Pass
from state.scout import ScoutReport

_LEADING_FILES = 3


def answer_request(report: ScoutReport, inquiry: Inquiry, assignment: Assignment) -> Answer:
    """The first round, and a second with wider terms if confidence calls for one."""
    question, record = inquiry.question, report.search
    is_plain = question.strategy in ("SURVEY", "BOUNDED") and assignment.mode == "scan" and not assignment.questions
    if is_plain and not question.is_question:
        record.round_reason = "the ranking answers the request" if report.files else "nothing is left to resolve"
        return Answer()
    answer = answer_round(inquiry, assignment.mode, wider=False)
    progress = progress_of(report, inquiry, answer)
    has_wider_terms = bool(question.names or question.words[1:]) and not inquiry.reader.budget.cut_short
    reason = reason_to_stop(confidence(assignment.mode, progress)[0], progress, has_wider_terms)
    if not reason:
        record.rounds += 1
        answer = answer_round(inquiry, assignment.mode, wider=True)
        for first in answer.observations[:1]:
            first.text = f"Nothing matches {question.subject} as it was asked. With wider terms: {first.text}"
        reason = "wider terms answered the question" if answer.answered else "nothing is left to resolve"
    record.round_reason = reason
    if question.is_question:
        report.files = files_for(answer, inquiry, assignment.mode)
        if not answer.answered and not question.is_overview:
            report.open_questions.append(f"Nothing was found for {question.subject}: what does the code call it?")
    for text in assignment.questions:
        aside = answer_aside(text, inquiry)
        answer.observations += [aside] if aside else []
        report.open_questions += [] if aside else [text]
    report.observations = answer.observations + ([] if question.is_question else report.observations)
    if answer.matches and (question.is_question or not report.matches):
        report.matches, report.matches_command = answer.matches, answer.matches_command
    report.hops = answer.hops
    return answer


def relate_files(report: ScoutReport, inquiry: Inquiry) -> None:
    """A change request gets one hop in any mode; a question only in the modes that map relationships."""
    add_named_tests(report.files, inquiry.code)
    if not inquiry.question.is_question or report.mode == "deep":
        callees = add_neighbours(report.files, inquiry.code, inquiry.reader)
        if not report.hops:
            report.hops = callees


def read_closely(report: ScoutReport, inquiry: Inquiry, reading: CloseReading, tally: Tally, request: str) -> Pass:
    """Find the patterns. SURVEY and BOUNDED read for them; the other strategies use what they have opened."""
    reader = inquiry.reader
    for place, entry in enumerate(report.files):
        for path in [entry.path, *entry.tests[:1]]:
            may_open = path in reader.budget.files or report.strategy in ("SURVEY", "BOUNDED")
            if may_open and path not in reader.trusted:
                text = reader.skim(path)[: 5 * HEAD if place < _LEADING_FILES and path == entry.path else HEAD // 2]
                reader.budget.characters += len(text)
                tally.see(path, text)
    done = Pass()
    if report.strategy in ("SURVEY", "BOUNDED"):
        done = reading.survey() if report.strategy == "SURVEY" else reading.whole()
    report.patterns = tally.patterns("" if inquiry.question.is_question else request, report.files)
    report.search.findings_seen = len(inquiry.order.paths) + tally.instances
    return done


def progress_of(report: ScoutReport, inquiry: Inquiry, answer: Answer) -> Progress:
    question, budget = inquiry.question, inquiry.reader.budget
    needs_answer = question.is_question and not question.is_overview
    answered = answer.answered or (not needs_answer and bool(report.files))
    texts = [inquiry.reader.repository.read(entry.path) or "" for entry in report.files[:_LEADING_FILES] if answered]
    found = "\n".join(texts).lower()
    asked = [word for name in [*question.names, *question.words] for word in words(name)]
    sure = [pattern for pattern in report.patterns if pattern.confidence != "LOW"]
    return Progress(
        answered=answered,
        components=len(answer.observations) + len(sure) if answered else 0,
        documented=bool(report.stack.dependencies or inquiry.reader.repository.named("ARCHITECTURE.md")),
        coverage_percent=100 * sum(root_of(word) in found for word in asked) // len(asked) if asked else 0,
        items=sum(len(match.lines) or 1 for match in answer.matches),
        hops=len(answer.hops),
        blocked=bool(budget.cut_short) or any(rule.blocker for rule in report.rules),
        unblocked=answered and report.search.rounds > 1,
        critical_question=not answered,
    )
