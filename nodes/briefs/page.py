"""Selection: what of a brief belongs on its one page. Markdown, HTML and the terminal all render this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from nodes.briefs import page_repository, page_research
from nodes.briefs.page_repository import occurrence_items
from nodes.briefs.text import Item, Section, code, items_of
from nodes.common.wording import counted, listed, one_line
from state.brief import Brief
from state.evidence import AGENT_TEXT_NOTICE, Evidence, Statement
from state.scout import ScoutReport

LINE_LIMIT = 80
_TITLE_LIMIT = 140
_READING = "The reader's account"
_LINES_AROUND_SECTIONS = 5


@dataclass
class Page:
    title: str
    verdict: str
    caveats: list[str]
    """What the line of the verdict adds to it."""

    state: Literal["ready", "not ready", "neutral"]
    sections: list[Section] = field(default_factory=list)
    closing: str = ""

    @property
    def summary(self) -> str:
        """Join the verdict and its caveats into the line under the title."""
        return " · ".join([self.verdict, *self.caveats])

    @property
    def cited(self) -> list[str]:
        """The evidence that the page points to, in reading order."""
        return list(dict.fromkeys(key for section in self.sections for item in section.items for key in item.evidence))

    def outside_quotes(self, evidence: Mapping[str, Evidence]) -> dict[str, Evidence]:
        """Pick the cited quotes that a reader cannot look up in the repository."""
        return {name: evidence[name] for name in self.cited if name in evidence and not evidence[name].is_local}


def page_of(brief: Brief) -> Page:
    sections = _answer_sections(brief) if brief.command == "ask" else _change_sections(brief)
    judged = brief.command == "run" and brief.status != "skipped"
    return Page(
        title=one_line(brief.title or brief.request, _TITLE_LIMIT),
        verdict=_verdict(brief),
        caveats=[caveat for caveat in (_location(brief), _decision(brief)) if caveat],
        state="neutral" if not judged else "ready" if brief.ready_for_architecture else "not ready",
        sections=_fitted([section for section in sections if section.items]),
        closing=_closing(brief),
    )


def _change_sections(brief: Brief) -> list[Section]:
    findings = brief.spec_findings
    return [
        Section(_READING, _plain(brief.answer), "prose", keep=6),
        Section("The reader found that this exists", page_repository.already_there(brief)),
        Section("Rules and blockers", page_research.blockers(brief) + page_repository.rules(brief), keep=5),
        Section("Decided", [Item(decision) for decision in brief.decided], keep=5),
        Section(_facts_title(brief), page_repository.facts(brief), keep=6),
        Section("Matches", page_repository.matches(brief), keep=3),
        *_file_sections(brief),
        Section("How it was done before", page_repository.precedents(brief), keep=3),
        Section("Constraints", page_repository.constraints(brief), keep=3),
        Section(
            "Lessons",
            [Item(f"{lesson.text} ({code(lesson.path)})", lesson.evidence) for lesson in brief.lessons],
            keep=2,
        ),
        Section("Libraries, at your versions", page_research.libraries(brief), keep=3),
        *page_research.upgrades(brief),
        Section("From other sources", page_research.other_sources(brief), keep=2),
        Section("Verify with", page_repository.commands(brief), keep=2),
        Section("Watch for", items_of([*findings.gaps, *findings.edge_cases])[:6], keep=2),
        Section("Open questions", items_of(brief.open_questions), "numbered", keep=5),
        *_trouble_sections(brief),
    ]


def _facts_title(brief: Brief) -> str:
    """The title says what the counts under it leave out."""
    has_counts = brief.scout and occurrence_items(brief.scout)
    return "In the code (counts are of source and configuration)" if has_counts else "In the code"


def _file_sections(brief: Brief) -> list[Section]:
    if not (report := brief.scout):
        return []
    return [
        Section("What to copy", page_repository.sibling_items(report), keep=14, has_diagram=True),
        Section(
            "Files" if report.search.is_question else "Suggested files", page_repository.file_items(report), keep=12
        ),
    ]


def _answer_sections(brief: Brief) -> list[Section]:
    best = [result.findings[0] for result in brief.research if result.findings]
    return [
        Section("Answer", _plain(brief.answer), "prose", keep=6),
        Section("Best passages", [] if brief.answer else items_of(best), keep=4),
        *page_research.workers(brief),
        *_trouble_sections(brief),
    ]


def _plain(sentences: list[Statement]) -> list[Item]:
    return [Item(sentence.text, sentence.evidence) for sentence in sentences]


def _trouble_sections(brief: Brief) -> list[Section]:
    problems = list(dict.fromkeys([*brief.partial_because, *brief.warnings]))
    return [
        Section("Open objections", [Item(objection.text) for objection in brief.review.open], keep=2),
        Section("Warnings", [Item(problem) for problem in problems], keep=3),
    ]


def _verdict(brief: Brief) -> str:
    if brief.status == "skipped":
        return f"Skipped: {brief.research_decision_reason}"
    if brief.command == "scout" and brief.scout:
        read = f"Scouted {counted(brief.scout.files_scanned, 'file')} ({brief.scout.strategy}, {brief.scout.mode})"
        return read + (", in part" if brief.status == "partial" else "")
    if brief.command == "ask":
        answered = sum(result.status == "answered" for result in brief.research)
        found = f"Found evidence for {answered} of {counted(len(brief.research), 'question')}"
        return found + (", and is partial" if brief.status == "partial" else "")
    if brief.research_only and len(brief.not_ready_because) == 1:  # Nothing else stands in the way.
        return "Research only"
    if not brief.ready_for_architecture:
        reasons = [one_line(reason, 200).rstrip(".") for reason in brief.not_ready_because]
        return "Not ready: " + "; ".join(reasons[:3]) + (f"; and {len(reasons) - 3} more" if reasons[3:] else "")
    questions = len(brief.open_questions)
    return f"Ready, with {counted(questions, 'open question')}" if questions else "Ready"


def _location(brief: Brief) -> str:
    """A run says this as its reason for not being ready, and the scout alone has no verdict."""
    report = brief.scout
    is_lost = brief.command == "scout" and report and not report.located and not report.search.is_question
    return not_located(report) if report and is_lost else ""


def not_located(report: ScoutReport) -> str:
    missing = listed([f"“{phrase}”" for phrase in report.unmatched], 4)
    detail = f", and the code has no {missing}" if missing else ""
    return f"no file clearly matches the request{detail} (add --term with a name that the code uses)"


def _decision(brief: Brief) -> str:
    statuses = {result.status for result in brief.research}
    has_failed = brief.command == "run" and "failed" in statuses and statuses.isdisjoint({"answered", "gap"})
    return f"external research failed: {brief.research_decision_reason}" if has_failed else ""


def _closing(brief: Brief) -> str:
    left_out = [one_line(entry, 220).rstrip(".") for entry in page_research.not_covered(brief)]
    more = f"; and {len(left_out) - 4} more in the JSON" if left_out[4:] else ""
    sent = "; ".join(dict.fromkeys(entry.what for entry in brief.coverage.sent))
    sentences = [
        f"Not covered: {'; '.join(left_out[:4])}{more}." if left_out else "",
        f"Sent out: {sent}." if sent else "",
        AGENT_TEXT_NOTICE if brief.has_agent_text else "",
    ]
    return " ".join(filter(None, sentences))


def _fitted(sections: list[Section]) -> list[Section]:
    """Take lines from whichever section has most to spare, until the page is within its limit."""
    while _LINES_AROUND_SECTIONS + sum(section.height for section in sections) > LINE_LIMIT:
        if shrinkable := [section for section in sections if section.style != "prose" and len(section.items) > 1]:
            longest = max(reversed(shrinkable), key=lambda section: len(section.items) / section.keep)
            longest.items.pop()
            longest.left_out += 1
        else:
            sections.pop()
    return sections
