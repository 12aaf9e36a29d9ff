import pytest

from configs.options import Options
from configs.settings import Settings
from nodes.common.request_parser import parse_request
from nodes.research.decision import decide_on_research, read_signals
from state.scout import ScoutReport

CONFIDENT = {"confident": True, "likely_files": 2}
PRECEDENT = {"commit": "a" * 40, "subject": "Add a report"}
AGREEING = {"precedents": [PRECEDENT, PRECEDENT], "precedents_agree": True}
SIMPLE = "a simple change, to few files and with no library named"
OTHERWISE = "RUN_EXTERNAL", "the repository alone may not settle it"


def decide(text="Add a sales report", research=None, found=None, **flags):
    request, settings = parse_request(text), Settings(research=research or {}, options=Options(**flags))
    return decide_on_research(request, settings, read_signals(request, settings.options), ScoutReport(**found or {}))


@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        (
            {"research": {"researcher": {"enabled": False}}, "fresh": True, "risk": "high"},
            ("SKIP_EXTERNAL", "researchers are off"),
        ),
        ({"fresh": True, "risk": "high"}, ("RUN_EXTERNAL", "fresh research was asked for")),
        ({"deep": True, "found": CONFIDENT}, ("RUN_EXTERNAL", "deep research was asked for")),
        ({"research_only": True, "found": CONFIDENT}, ("RUN_EXTERNAL", "research only was asked for")),
        ({"libraries": ["httpx"], "found": CONFIDENT}, ("RUN_EXTERNAL", "a library was asked for")),
        ({"text": "Fix the login bug", "uncertainty": "high"}, ("RUN_EXTERNAL", 'high risk ("login")')),
        ({"text": "Fix the report. Should we cache it?"}, ("RUN_EXTERNAL", 'high uncertainty ("should we")')),
        ({"text": "Fix the report", "familiarity": "low"}, ("RUN_EXTERNAL", "low familiarity (--familiarity)")),
        ({"text": "Fix the report", "found": CONFIDENT}, ("SKIP_EXTERNAL", 'a bug to fix ("fix")')),
        ({"text": "The report crashes on Mondays"}, ("SKIP_EXTERNAL", 'a bug to fix ("crashes")')),
        ({"text": "Fix the report", "research": {"skip_conditions": {"debug_mode": False}}}, OTHERWISE),
        ({"text": "Add a debug page"}, OTHERWISE),
        ({"text": "Upgrade the bundler and fix what breaks"}, ("RUN_EXTERNAL", "an upgrade was asked for")),
        ({"found": CONFIDENT}, ("SKIP_EXTERNAL", SIMPLE)),
        ({"found": CONFIDENT, "research": {"skip_conditions": {"quick_mode_eligible": False}}}, OTHERWISE),
        ({"found": CONFIDENT, "intent": "thoroughness"}, OTHERWISE),
        ({"found": CONFIDENT | {"likely_files": 6}}, OTHERWISE),
        (
            {"found": CONFIDENT | {"libraries": [{"ecosystem": "pypi", "package": "reportkit", "named": True}]}},
            OTHERWISE,
        ),
        (
            {"found": AGREEING, "familiarity": "high"},
            ("SKIP_EXTERNAL", "earlier commits agree on the way, and familiarity is high"),
        ),
        ({"found": AGREEING}, OTHERWISE),
        ({"found": AGREEING | {"precedents_agree": False}, "familiarity": "high"}, OTHERWISE),
        (
            {"found": {"precedents": [PRECEDENT]}, "intent": "speed"},
            ("SKIP_EXTERNAL", "speed was asked for, and local patterns are adequate"),
        ),
        ({"intent": "speed"}, OTHERWISE),
        ({}, OTHERWISE),
    ],
)
def test_the_first_row_that_holds_wins(case, outcome):
    assert decide(**case) == outcome


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("Prevent XSS in comments", "xss"),
        ("Let users sign in with a link", "sign in"),
        ("Handle the charge.refunded Stripe webhook", "stripe"),
        ("Export all personal data of a member", "personal data"),
        ("Backfill the slugs", "backfill"),
        ("Call a third-party API for rates", "third-party api"),
        ("Add a forgot-password flow", "password"),
        ("Rate-limit /api/login", "login"),
        ("Call the GitHub API", "github api"),
        ("Page the REST API", None),
        ("Show the author of each post", None),
        ("Rename `login` to `enter`", None),
        ("Tidy up app/auth/login.py", None),
        ("It fails:\n```\nPasswordError: login\n```", None),
        ('Oops\nTraceback (most recent call last):\n  File "a.py", line 1, in login\n    check(password)', None),
    ],
)
def test_risk_is_read_from_prose_alone(text, word):
    signals = read_signals(parse_request(text), Options())
    assert (signals.topic_risk, signals.because.get("topic_risk")) == (
        ("high", f'"{word}"') if word else ("medium", None)
    )


def test_flags_beat_what_is_inferred():
    signals = read_signals(
        parse_request("Which queue should login use?"),
        Options(risk="low", uncertainty="low", familiarity="high", intent="speed"),
    )
    assert (signals.topic_risk, signals.uncertainty_level, signals.user_familiarity, signals.user_intent) == (
        "low",
        "low",
        "high",
        "speed",
    )


def test_an_open_choice_is_uncertain_but_a_relative_clause_is_not():
    assert read_signals(parse_request("Add jobs. Which queue fits us?"), Options()).uncertainty_level == "high"
    assert read_signals(parse_request("Add a page which lists jobs"), Options()).uncertainty_level == "medium"
