import pytest

from configs.options import Options
from nodes.common.request_parser import parse_request
from nodes.repository.repository import Repository
from nodes.scout.questions.question import read_question


@pytest.fixture
def read(git_repo):
    git_repo.write({"src/billing/tax.py": "", "users/models.py": "", "app/main.py": "", "my docs/a.py": ""})
    return lambda text, **flags: read_question(parse_request(text), Options(**flags), Repository(git_repo.path))


@pytest.mark.parametrize(
    ("text", "strategy"),
    [
        ("Where is VAT rounded?", "NEEDLE"),
        ("WHERE’S the tax table", "NEEDLE"),
        ("locate round_vat", "NEEDLE"),
        ("Which file sends mail", "NEEDLE"),
        ("Give an overview of the architecture", "SURVEY"),
        ("architecture", "SURVEY"),
        ("How does it handle errors?", "PATTERN"),
        ("convention for logging", "PATTERN"),
        ("What is in src/billing?", "BOUNDED"),
        ("Find all uses of round_vat", "EXHAUSTIVE"),
        ("every call of round_vat", "EXHAUSTIVE"),
        ("What does everyone allocate?", "SURVEY"),
    ],
)
def test_a_question_gets_the_strategy_that_its_whole_words_sound_like(read, text, strategy):
    question = read(text)

    assert (question.is_question, question.strategy) == (True, strategy)


@pytest.mark.parametrize(
    "text",
    [
        "Log every request in src/billing",
        "Show where the parcel is",
        "Where possible, cache the rates",
        "Can you add a CSV export?",
        "Add a convention for naming files",
        "survey: fix the contrast of prompts",
        "Find button is broken",
        "List all feeds in the sidebar",
        "Summarize the order in the email",
        "How-to page is blank",
        "Find and replace the old logo",
        "Why is the total wrong?\n\n" + "It goes wrong when the basket is empty. " * 20,
    ],
)
def test_a_change_request_gets_survey_and_no_scope(read, text):
    question = read(text)

    assert (question.is_question, question.strategy, question.scope) == (False, "SURVEY", [])


@pytest.mark.parametrize(
    ("text", "scope"),
    [
        ("Where is VAT rounded in src/billing/?", ["src/billing"]),
        ("Where is VAT rounded in the billing folder?", ["src/billing"]),
        ("Find all models in users", ["users"]),
        ("What is in `my docs`?", ["my docs"]),
        ("Where are logged in users?", []),
        ("Where is VAT rounded in the app?", []),
        ("Where is VAT rounded in Spain?", []),
    ],
)
def test_only_a_real_folder_bounds_a_question(read, text, scope):
    assert read(text).scope == scope


def test_the_subject_is_what_is_left_without_the_asking(read):
    question = read("Which file in `src` calls Tax.round() for the refund totals?")

    assert (question.names, question.words, question.asks_uses) == (["Tax.round"], ["refund", "totals"], True)


def test_flags_set_the_strategy_and_bound_any_other(read):
    assert read("Where is VAT?", strategy="PATTERN").strategy == "PATTERN"
    assert read("Round the VAT", paths=["src"]).strategy == "BOUNDED"
    assert (read("Where is VAT?", paths=["src"]).strategy, read("Where is VAT?", paths=["src"]).scope) == (
        "NEEDLE",
        ["src"],
    )
