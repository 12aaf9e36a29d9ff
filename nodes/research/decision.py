"""Decides whether a request needs research outside the repository, from its risk, its uncertainty and the flags."""

import re

from configs.options import Options
from configs.settings import Settings
from nodes.project.libraries import libraries_named
from state.brief import Decision
from state.request import Purpose, Request
from state.research import Signals
from state.scout import ScoutReport

MAX_FILES_OF_A_SIMPLE_CHANGE = 5

_OPTIONS_THAT_FORCE_RESEARCH = {
    "fresh": "fresh research",
    "deep": "deep research",
    "research_only": "research only",
    "libraries": "a library",
    "questions": "an answer from the libraries",
}


def decide_on_research(
    request: Request, settings: Settings, signals: Signals, report: ScoutReport | None
) -> tuple[Decision, str]:
    """Decide whether to research outside the repository, and give the reason. The first rule that applies wins."""
    report = report or ScoutReport()
    may_skip = settings.research.skip_conditions
    because = signals.because
    if not settings.research.researcher.enabled:
        return "SKIP_EXTERNAL", "researchers are off"
    if asked := [words for option, words in _OPTIONS_THAT_FORCE_RESEARCH.items() if getattr(settings.options, option)]:
        return "RUN_EXTERNAL", f"{asked[0]} was asked for"
    if request.purpose == Purpose.UPGRADE:
        return "RUN_EXTERNAL", "an upgrade was asked for"
    if signals.topic_risk == "high":
        return "RUN_EXTERNAL", f"high risk ({because['topic_risk']})"
    if signals.uncertainty_level == "high":
        return "RUN_EXTERNAL", f"high uncertainty ({because['uncertainty_level']})"
    if signals.user_familiarity == "low":
        return "RUN_EXTERNAL", f"low familiarity ({because['user_familiarity']})"
    if may_skip.debug_mode and request.purpose == Purpose.BUG:
        sign = f'"{request.bug_sign}"' if request.bug_sign else "a stack trace"
        return "SKIP_EXTERNAL", f"a bug to fix ({sign})"
    if may_skip.quick_mode_eligible and signals.user_intent != "thoroughness" and _is_simple(request, report):
        return "SKIP_EXTERNAL", "a simple change, to few files and with no library named"
    if len(report.precedents) >= 2 and report.precedents_agree and signals.user_familiarity == "high":
        return "SKIP_EXTERNAL", "earlier commits agree on the way, and familiarity is high"
    if signals.user_intent == "speed" and (report.precedents or report.confident):
        return "SKIP_EXTERNAL", "speed was asked for, and local patterns are adequate"
    return "RUN_EXTERNAL", "the repository alone may not settle it"


def _is_simple(request: Request, report: ScoutReport) -> bool:
    """Tell whether the change is confidently located, touches few files and names no library."""
    names_a_library = any(use.named for use in report.libraries) or libraries_named(request.searched)
    return report.confident and report.likely_files <= MAX_FILES_OF_A_SIMPLE_CHANGE and not names_a_library


# Signals: risk, familiarity, intent and uncertainty.


def _any_of(*alternatives: str) -> re.Pattern[str]:
    """Compile a pattern that matches any of the alternatives as whole words, but not inside a file's name."""
    return re.compile(rf"(?<![\w.])(?:{'|'.join(alternatives)})(?![\w/-]{{0,80}}\.\w|\w)", re.I)


_HIGH_RISK = _any_of(
    # security
    r"security|insecure|vulnerab\w+|exploit\w*|cve-[\d-]+|xss|csrf|ssrf|cors|(?:sql|command|code) injection",
    r"(?:en|de)crypt\w*|crypto(?:graph\w+)?|secrets?|credentials?|api[ -]keys?|tls|ssl|certificates?|saniti[sz]\w+",
    r"csp|content security policy|path traversal|impersonat\w+|session (?:timeout|expiry|fixation)",
    # authentication
    r"auth[nz]?|authenticat\w+|authori[sz]\w+|log[ -]?ins?(?! (?:the|a) )|logged[ -]in|log[ -]?out",
    r"sign[ -]?(?:in|on|up)s?",
    r"passwords?|passkeys?|oauth2?|oidc|saml|sso|ldap|jwts?|2fa|mfa|totp|two-factor|webauthn|permissions?|rbac",
    r"access control|(?:access|refresh|api|bearer|session|reset) tokens?|session cookies?",
    # payments
    r"payments?|payouts?|billing|refund\w*|invoices?|credit cards?|chargebacks?",
    r"stripe|paypal|(?<!git )(?<!actions/)checkout",
    # personal data
    r"personal (?:data|information)|pii|gdpr|hipaa|ccpa|privacy|anonymi[sz]\w+|(?:account|user) (?:deletion|data)",
    r"delet\w+ (?:\w+ ){0,2}accounts?",
    r"(?:chang|updat|verif|confirm)\w* (?:\w+ ){0,2}(?:e-?mail address|phone number)(?:es|s)?",
    # data migrations
    r"(?:data|database|db|schema) migrations?|migrat\w+ (?:\w+ ){0,3}(?:data|database|tables?|records|rows|schema)",
    r"backfill\w*|drop (?:\w+ ){0,3}(?:column|table)",
    # external APIs
    r"(?:external|third[ -]party) (?:apis?|services?)|webhooks?",
    r"(?-i:(?<=[a-z] )(?!REST|JSON|HTTP|Web|Public|Admin)[A-Z][A-Za-z]+ API)",
)
_OPEN_CHOICE = re.compile(
    r"\b(should (?:we|i))\b|(?:^|[.!?:,;]\s+)(which)\b(?! files?\b)[^.?\n]{0,300}\?"
    r"|\b(best way|not sure (?:how|which|whether))\b",
    re.I | re.M,
)


def read_signals(request: Request, options: Options) -> Signals:
    """Read the risk and the uncertainty from the request's words.

    Flags override them, and set familiarity and intent.
    """
    signals = Signals()
    prose = request.prose
    if risky := _HIGH_RISK.search(prose):
        signals.topic_risk = "high"
        signals.because["topic_risk"] = f'"{risky[0].lower()}"'
    if choice := _OPEN_CHOICE.search(prose):
        signals.uncertainty_level = "high"
        signals.because["uncertainty_level"] = f'"{choice[choice.lastindex or 0].lower()}"'
    for name, flag in (
        ("topic_risk", "risk"),
        ("user_familiarity", "familiarity"),
        ("user_intent", "intent"),
        ("uncertainty_level", "uncertainty"),
    ):
        if value := getattr(options, flag):
            setattr(signals, name, value)
            signals.because[name] = f"--{flag}"
    return signals


def signals_for_greenfield(signals: Signals) -> Signals:
    """Return the signals for a project with no code: uncertainty is high, unless the request or a flag has set it."""
    if "uncertainty_level" in signals.because:
        return signals
    because = signals.because | {"uncertainty_level": "greenfield"}
    return signals.model_copy(update={"uncertainty_level": "high", "because": because})
