"""The formats that give the brief as data: `json` and `research-result`."""

from typing import Any

from nodes.briefs.text import json_text, yaml_text
from state.brief import Brief, ScoutBrief
from state.scout import ScoutReport

_REPOSITORY_KEYS = {"kind", "files", "absences", "already_exists", "commands", "rules", "constraints", "patterns"}
_TOPIC_KEYS = {"question", "worker", "package", "version", "status", "cause", "cached", "findings"}
# An agent reads the sentences, so the findings behind them would only say everything twice.
_TYPED_FINDINGS: dict[str, Any] = {
    "files": {"__all__": {"reasons"}},
    "rules": {"__all__": {"finding"}},
    "constraints": {"__all__": {"finding"}},
    "patterns": {"__all__": {"finding"}},
    "pattern_changed": {"finding"},
}


def render_json(brief: Brief) -> str:
    """Render the brief as JSON. That of `blueprint scout` leaves out the keys of the steps that did not run."""
    keys = set(ScoutBrief.model_fields) if brief.command == "scout" else None
    return json_text(brief.model_dump(mode="json", include=keys))


def render_research_result(brief: Brief) -> str:
    """Render the brief as the YAML document `research_result`, which planning agents read."""
    report = brief.scout or ScoutReport()
    stack = report.stack.model_dump(mode="json", include={"languages", "frameworks", "databases"})
    result = {
        "toolbox": brief.toolbox.model_dump(mode="json", include={"research_hooks", "coding_styles"}),
        "lessons_context": [lesson.model_dump(mode="json") for lesson in brief.lessons],
        "research_decision": brief.research_decision,
        "research_decision_reason": brief.research_decision_reason,
        "research_findings": {
            "local": {
                "git": report.model_dump(
                    mode="json", include={"precedents", "shared_files", "pattern_changed"}, exclude=_TYPED_FINDINGS
                ),
                "repo": report.model_dump(mode="json", include=_REPOSITORY_KEYS, exclude=_TYPED_FINDINGS)
                | {"stack": stack},
            },
            "external": _research_by_kind(brief) if brief.research_decision == "RUN_EXTERNAL" else None,
        },
        "spec_findings": brief.spec_findings.model_dump(mode="json"),
        "skill_content": brief.skill_content,
        "ready_for_architecture": brief.ready_for_architecture,
        "not_ready_because": brief.not_ready_because,
        "evidence": {name: item.model_dump(mode="json") for name, item in brief.evidence.items()},
    }
    return yaml_text({"research_result": result})


def _research_by_kind(brief: Brief) -> dict[str, list[Any]]:
    """Sort the researched questions, as JSON, into the three groups that the `research_result` format has."""
    groups: dict[str, list[Any]] = {"docs": [], "best_practices": [], "stack_specific": []}
    for result in brief.research:
        kind = result.kind
        if kind not in groups:
            kind = "docs" if result.package else "best_practices"
        groups[kind].append(result.model_dump(mode="json", include=_TOPIC_KEYS))
    return groups
