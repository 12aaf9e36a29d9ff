"""Rules, lessons and commands as teams write them."""

import pytest

from tests.support.running import run
from tests.support.scouted import scouted

SESSIONS = {"src/sessions.py": "def load_session(key):\n    return {}\n"}
REQUEST, BAN = "Cache sessions in Redis", "- Do not use Redis.\n"


def about_redis(brief):
    return [rule.blocker for rule in brief.scout.rules if "Redis" in rule.text]


@pytest.mark.parametrize(
    "text",
    [
        # One rule to a line.
        "Use type hints everywhere\nDo not use Redis\nPrefer small functions\n",
        "Rules:\nKeep functions short\nNever use Redis\n",
        "    Keep functions short\n    No Redis\n",
        "• Keep functions short\n• Don’t use Redis\n",
        # Everyday forms.
        "- Use Postgres, not Redis.\n",
        "| Rule | Why |\n|---|---|\n| Never use Redis | cost |\n",
        "- Use the database instead of Redis.\n",
        "## Forbidden\n\n- Redis\n- MongoDB\n",
        "<rules>\nDo not use Redis.\n</rules>\n",
        "> **Important:** never use Redis.\n",
        # Headings that only sort the rules.
        f"# Rules\n\n## Infrastructure\n\n{BAN}",
        f"# Shop\n\n## Data stores\n\n{BAN}",
        f"# Shop\n\n## Things we learnt\n\n### Operations\n\n{BAN}",
        f"Shop\n====\n\nTooling\n~~~~~~~\n\n{BAN}",
        # Line ends.
        "# Team rules\r\r- Do not use Redis.\r",
        "# Team rules\r\n\r\n- Do not use Redis.\r\n",
        "\ufeff# Team rules\r- Keep it simple.\r- Do not use Redis.",
        "Keep it simple\rDo not use Redis\r",
    ],
)
def test_an_unconditional_ban_blocks(brief_for, text):
    assert about_redis(brief_for(SESSIONS | {"AGENTS.md": text}, REQUEST)) == [True]


@pytest.mark.parametrize(
    "text", ["- Avoid Redis.\n", "- Prefer Postgres over Redis.\n", "❌ Redis\n", f"# Rules\n\n## Frontend\n\n{BAN}"]
)
def test_advice_against_it_is_shown_and_does_not_block(brief_for, text):
    assert about_redis(brief_for(SESSIONS | {"AGENTS.md": text}, REQUEST)) == [False]


@pytest.mark.parametrize(
    "text",
    [
        "The linter prints:\n\n    Never use Redis.\n",
        "```text\nNever use Redis.\n```\n",
        "- The linter prints:\n\n  ~~~\n  Never use Redis.\n  ~~~\n",
        "````md\n```\nNever use Redis.\n```\n````\n\n<!--\nNever use Redis.\n-->\n",
    ],
)
def test_code_and_comments_are_no_rules(brief_for, text):
    assert about_redis(brief_for(SESSIONS | {"AGENTS.md": f"# Examples\n\n{text}"}, REQUEST)) == []


@pytest.mark.parametrize(
    ("request_text", "blocks"),
    [
        ("Logins are slow\n\nWe should cache sessions in Redis.", True),
        ("Speed up sessions\n\n## Proposal\n\n- Store sessions in Redis\n- Measure it", True),
        ("Sessions are slow. Please use Redis.", True),
        ("Logins are slow\n\nWould Redis help with the sessions?", False),
        ("---\ntitle: Cache sessions in Redis\n---\nLogins are slow.", True),
    ],
)
def test_a_rule_is_held_against_the_whole_request(brief_for, request_text, blocks):
    assert about_redis(brief_for(SESSIONS | {"AGENTS.md": BAN}, request_text)) == [blocks]


@pytest.mark.parametrize("is_ignored", [False, True])
@pytest.mark.parametrize(
    "path", ["CLAUDE.md", "CLAUDE.local.md", "src/AGENTS.override.md", ".roo/rules/stack.md", ".kiro/steering/tech.md"]
)
def test_every_file_that_agents_load_is_read(git_repo, path, is_ignored):
    git_repo.commit(SESSIONS | {".gitignore": f"{path}\n" * is_ignored, path: BAN})

    assert about_redis(scouted(git_repo, REQUEST)) == [True]


@pytest.mark.parametrize(
    "matter",
    [
        "---\nKeywords: [invoice, rounding]\nSeverity: high\n---\n",
        "\n---\nkeywords: [invoice, rounding]\nseverity: high\n---\n",
        "---\nkeywords:\n\t- invoice\n\t- rounding\nseverity: high\n---\n",
        "--- \nkeywords:[invoice, rounding]\nseverity:high\n---\n",
    ],
)
def test_a_lessons_front_matter_survives_a_small_slip(git_repo, matter):
    lesson = f"{matter}# One cent off\n\n## Solution\n\nSum first, then cut to cents.\n"
    git_repo.commit({"src/tax.py": "def round_vat(invoice): ...\n", ".agents/lessons/cent.md": lesson})

    assert [each.path for each in run("Fix VAT rounding on the invoice", git_repo, offline=True).lessons] == [
        ".agents/lessons/cent.md"
    ]


@pytest.mark.parametrize(
    ("path", "text", "command"),
    [
        (
            "AGENTS.md",
            "Run tests with `docker compose run app pytest`. Never run pytest directly.",
            "docker compose run app pytest",
        ),
        (
            "CLAUDE.md",
            "## Commands\n\n```sh\nuv run pytest -q  # all tests\nuv run pytest tests/test_x.py\n```",
            "uv run pytest -q",
        ),
        (
            "AGENTS.md",
            "- Do not run `pytest` for tests.\n- Test: `python -m pytest -p no:cacheprovider`",
            "python -m pytest -p no:cacheprovider",
        ),
        (
            "CONTRIBUTING.md",
            "## Testing\n\n    $ docker compose exec -T web pytest\n",
            "docker compose exec -T web pytest",
        ),
    ],
)
def test_the_test_command_that_the_team_states_is_given(brief_for, path, text, command):
    files = {"src/cart.py": "def cart_total(): ...\n", "tests/test_cart.py": "", "requirements.txt": "pytest==8.0.0\n"}
    commands = brief_for(files | {path: text}, "Fix cart_total").scout.commands

    assert [each.command for each in commands if each.relevant and each.purpose == "test"] == [command]


def test_a_rule_is_shown_as_its_demand_and_not_as_the_exception(brief_for):
    text = (
        "## Changelog\n\nHowever, not every change requires a changelog entry.\n\n"
        "Always update the changelog if you change how sessions behave.\n"
    )
    brief = brief_for(SESSIONS | {"CONTRIBUTING.md": text, "CHANGELOG.md": "# Changelog\n"}, "Add expiry to sessions")
    assert [rule.text.partition(" if")[0] for rule in brief.scout.rules] == ["Always update the changelog"]
