"""The page's lines about what was found outside the repository."""

from nodes.briefs.text import PageItem, PageSection, items_of
from nodes.common.wording import listed, one_line
from state.brief import Brief
from state.research import TopicResult

_MAX_USAGE_FINDINGS = 3
_MAX_FINDING_LENGTH = 320
_MAX_QUESTION_LENGTH = 140
_MAX_LABEL_LENGTH = 80
_MAX_SUBJECTS_PER_GAP = 4


def blocker_items(brief: Brief) -> list[PageItem]:
    """List the research findings that block the requested change."""
    findings = (finding for result in brief.research for finding in result.findings if finding.blocker)
    return [PageItem(f"Blocker: {finding.text}", finding.evidence) for finding in findings]


def library_items(brief: Brief) -> list[PageItem]:
    """List what research found about specific packages."""
    shown_elsewhere = brief.upgrades if brief.is_upgrade else []
    return _finding_items([result for result in brief.research if result.package and result not in shown_elsewhere])


def other_source_items(brief: Brief) -> list[PageItem]:
    """List what research found on topics (questions) that are not about a specific package."""
    return _finding_items([result for result in brief.research if not result.package])


def topic_sections(brief: Brief) -> list[PageSection]:
    """Return a section for each researched question, with its findings or the reason why it has none."""
    return [
        PageSection(
            f"{result.worker}: {one_line(result.question, _MAX_QUESTION_LENGTH)}"
            + (f" ({topic_label(result)})" if result.package else ""),
            items_of(result.findings) or [PageItem(result.cause or "Nothing found.")],
            keep=3,
        )
        for result in brief.research
    ]


def not_covered(brief: Brief) -> list[str]:
    """List what the run did not cover, for the page. Outside research that nobody asked for is left to the JSON."""
    coverage = brief.coverage
    if not coverage.about_research:
        return coverage.not_covered
    shown_elsewhere = brief.upgrades if brief.is_upgrade else []
    asked = [result for result in brief.research if _was_asked_for(result, brief) and result not in shown_elsewhere]
    subjects_by_cause: dict[str, set[str]] = {}
    for result in asked:
        # One entry about the web, below, covers every topic that only needs web access.
        if result.status == "deferred" and result.cause != coverage.web_needs:
            subjects_by_cause.setdefault(result.cause, set()).add(result.package or result.subject or "a question")
    gaps = [
        f"{listed(sorted(subjects)[:_MAX_SUBJECTS_PER_GAP])} ({cause})" for cause, subjects in subjects_by_cause.items()
    ]
    if asked and coverage.web_needs:
        gaps.append(web_gap(coverage.web_needs))
    return gaps + [entry for entry in coverage.not_covered if entry not in coverage.about_research]


def web_gap(remedy: str) -> str:
    """Say that the web was not used, and what to do about it."""
    return f"the web ({remedy})"


def _was_asked_for(result: TopicResult, brief: Brief) -> bool:
    """Whether the user or the request asked for this topic (one research question), as opposed to Blueprint adding it
    as background.
    """
    if brief.command == "ask" or result.kind in ("question", "stack_specific"):
        return True
    return result.kind == "docs" and result.addressed


def topic_label(result: TopicResult) -> str:
    """Name a researched topic (one question) in a few words: its package and version, or else its subject."""
    if not result.package:
        return one_line(result.subject or result.question, _MAX_LABEL_LENGTH)
    if result.purpose == "upgrade":
        return f"{result.package} {result.current_version or 'now'} → {result.version or 'newest'}"
    name = f"{result.package} {result.version or ''}".strip()
    if result.purpose == "adoption":
        return f"{name} (new here)"
    return name if result.locked else f"{name} (not locked)"


def _finding_items(results: list[TopicResult]) -> list[PageItem]:
    """List the research topics' findings without repeats, and then name the topics on which nothing was found.

    Every topic's best finding comes before any second one, so that a crowded page loses the weakest first.
    """
    ranked = []
    for result in results:
        about = topic_label(result) + (f", on {result.subject}" if result.package and result.subject else "")
        shown = [finding for finding in result.findings if not finding.blocker]
        if result.purpose == "usage":
            shown = shown[:_MAX_USAGE_FINDINGS]
        for rank, finding in enumerate(shown):
            ranked.append((rank, PageItem(f"{about}: {one_line(finding.text, _MAX_FINDING_LENGTH)}", finding.evidence)))
    distinct: dict[str, PageItem] = {}
    for _, item in sorted(ranked, key=lambda pair: pair[0]):
        distinct.setdefault(item.evidence[0] if item.evidence else item.text, item)
    items = list(distinct.values())
    unanswered = [result for result in results if result.status == "gap" and result.addressed]
    gaps = [
        topic_label(result) + (f" on {result.subject}" if result.package and result.subject else "")
        for result in unanswered
    ]
    return items + ([PageItem(f"Nothing found for this request: {', '.join(dict.fromkeys(gaps))}.")] if gaps else [])
