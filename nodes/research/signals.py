"""Reading the four signals from flags and the request's prose."""

import re

from configs.options import Options
from state.request import Request
from state.signals import Signals


def _any_of(*alternatives: str) -> re.Pattern[str]:
    """Whole words, but not those of a file's name."""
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
    signals, prose = Signals(), request.prose
    if risky := _HIGH_RISK.search(prose):
        signals.topic_risk, signals.because["topic_risk"] = "high", f'"{risky[0].lower()}"'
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


def on_greenfield(signals: Signals) -> Signals:
    if "uncertainty_level" in signals.because:
        return signals
    because = signals.because | {"uncertainty_level": "greenfield"}
    return signals.model_copy(update={"uncertainty_level": "high", "because": because})
