"""The page's lines about what was found outside the repository."""

from nodes.briefs.text import Item, Section, code, items_of
from nodes.common.wording import counted, listed, one_line
from state.brief import Brief
from state.research import ApiChange, TopicResult

_FINDINGS_SHOWN = 3
_CLAIM_LIMIT = 320


def blockers(brief: Brief) -> list[Item]:
    findings = (finding for result in brief.research for finding in result.findings if finding.blocker)
    return [Item(f"Blocker: {finding.text}", finding.evidence) for finding in findings]


def libraries(brief: Brief) -> list[Item]:
    return _findings([result for result in brief.research if result.package])


def upgrades(brief: Brief) -> list[Section]:
    changing = [result for result in brief.research if result.changes]
    return [
        Section(f"What {topic_label(each)} changes here", list(map(_change_line, each.changes)), keep=12)
        for each in changing
    ]


def _change_line(change: ApiChange) -> Item:
    files = len({place.rpartition(":")[0] for place in change.places})
    fate = change.how or {"removed": "is gone", "renamed": "is renamed", "deprecated": "is deprecated"}.get(change.kind)
    instead = f"; the release names {code(change.replacement)}" if change.replacement else ""
    uses = (
        f"{counted(change.count, 'use')}{' by name' * change.by_name} in {counted(files, 'file')}, first"
        if change.count > 1
        else "Used" + " by name" * change.by_name
    )
    return Item(f"{code(change.name)} {fate}{instead}. {uses} at {code(change.places[0])}.", change.evidence)


def other_sources(brief: Brief) -> list[Item]:
    return _findings([result for result in brief.research if not result.package])


def workers(brief: Brief) -> list[Section]:
    return [
        Section(
            f"{result.worker}: {one_line(result.question, 140)}"
            + (f" ({topic_label(result)})" if result.package else ""),
            items_of(result.findings) or [Item(result.cause or "Nothing found.")],
            keep=3,
        )
        for result in brief.research
    ]


def not_covered(brief: Brief) -> list[str]:
    """List the gaps for the page. Outside research that nobody asked for is left to the JSON."""
    coverage = brief.coverage
    if not coverage.about_research:
        return coverage.not_covered
    asked = [result for result in brief.research if _was_asked_for(result, brief)]
    subjects_by_cause: dict[str, set[str]] = {}
    for result in asked:
        # The entry for the web speaks for every topic that waits for the same thing.
        if result.status == "deferred" and result.cause != coverage.web_needs:
            subjects_by_cause.setdefault(result.cause, set()).add(result.package or result.subject or "a question")
    gaps = [f"{listed(sorted(subjects)[:4])} ({cause})" for cause, subjects in subjects_by_cause.items()]
    if asked and coverage.web_needs:
        gaps.append(web_gap(coverage.web_needs))
    return gaps + [entry for entry in coverage.not_covered if entry not in coverage.about_research]


def web_gap(remedy: str) -> str:
    """Say that the web was not used, and what to do about it."""
    return f"the web ({remedy})"


def _was_asked_for(result: TopicResult, brief: Brief) -> bool:
    if brief.command == "ask" or result.kind in ("question", "stack_specific"):
        return True
    return result.kind == "docs" and result.addressed


def topic_label(result: TopicResult) -> str:
    if not result.package:
        return one_line(result.subject or result.question, 80)
    name = f"{result.package} {result.version or ''}".strip()
    if result.purpose == "upgrade":
        return f"{result.package} {result.current_version or 'now'} → {result.version or 'newest'}"
    return f"{name} (new here)" if result.purpose == "adoption" else name if result.locked else f"{name} (not locked)"


def _findings(results: list[TopicResult]) -> list[Item]:
    """Each topic's best findings first, so that a crowded page loses the third of one before the first of another."""
    ranked = []
    for result in results:
        about = topic_label(result) + (f", on {result.subject}" if result.package and result.subject else "")
        shown = [finding for finding in result.findings if not finding.blocker]
        for rank, finding in enumerate(shown[: _FINDINGS_SHOWN if result.purpose == "usage" else None]):
            ranked.append((rank, Item(f"{about}: {one_line(finding.text, _CLAIM_LIMIT)}", finding.evidence)))
    distinct: dict[str, Item] = {}
    for _, item in sorted(ranked, key=lambda pair: pair[0]):
        distinct.setdefault(item.evidence[0] if item.evidence else item.text, item)
    items = list(distinct.values())
    unanswered = [result for result in results if result.status == "gap" and result.addressed]
    gaps = [topic_label(r) + (f" on {r.subject}" if r.package and r.subject else "") for r in unanswered]
    return items + ([Item(f"Nothing found for this request: {', '.join(dict.fromkeys(gaps))}.")] if gaps else [])
