"""Whether to look outside the repository: the first row of the table that holds wins."""

from configs.settings import Settings
from nodes.project.library_names import libraries_named
from state.brief import Decision
from state.request import Purpose, Request
from state.scout import ScoutReport
from state.signals import Signals

SIMPLE_CHANGE_FILES = 5

_ASKED_FOR = {
    "fresh": "fresh research",
    "deep": "deep research",
    "research_only": "research only",
    "libraries": "a library",
    "questions": "an answer from the libraries",
}


def decide_on_research(
    request: Request, settings: Settings, signals: Signals, report: ScoutReport | None
) -> tuple[Decision, str]:
    found, may_skip, because = report or ScoutReport(), settings.research.skip_conditions, signals.because
    if not settings.research.researcher.enabled:
        return "SKIP_EXTERNAL", "researchers are off"
    if asked := [words for option, words in _ASKED_FOR.items() if getattr(settings.options, option)]:
        return "RUN_EXTERNAL", f"{asked[0]} was asked for"
    if signals.topic_risk == "high":
        return "RUN_EXTERNAL", f"high risk ({because['topic_risk']})"
    if signals.uncertainty_level == "high":
        return "RUN_EXTERNAL", f"high uncertainty ({because['uncertainty_level']})"
    if signals.user_familiarity == "low":
        return "RUN_EXTERNAL", f"low familiarity ({because['user_familiarity']})"
    if may_skip.debug_mode and request.purpose == Purpose.BUG:
        sign = f'"{request.bug_sign}"' if request.bug_sign else "a stack trace"
        return "SKIP_EXTERNAL", f"a bug to fix ({sign})"
    if may_skip.quick_mode_eligible and signals.user_intent != "thoroughness" and _is_simple(request, found):
        return "SKIP_EXTERNAL", "a simple change, to few files and with no library named"
    if len(found.precedents) >= 2 and found.precedents_agree and signals.user_familiarity == "high":
        return "SKIP_EXTERNAL", "earlier commits agree on the way, and familiarity is high"
    if signals.user_intent == "speed" and (found.precedents or found.confident):
        return "SKIP_EXTERNAL", "speed was asked for, and local patterns are adequate"
    return "RUN_EXTERNAL", "the repository alone may not settle it"


def _is_simple(request: Request, report: ScoutReport) -> bool:
    names_a_library = any(use.named for use in report.libraries) or libraries_named(request.searched)
    return report.confident and report.likely_files <= SIMPLE_CHANGE_FILES and not names_a_library
