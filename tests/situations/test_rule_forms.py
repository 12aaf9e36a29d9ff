"""Prohibitions, rule files and test settings in the many forms that teams give them."""

import pytest

SESSIONS = {"src/sessions.py": "def load_session(key):\n    return {}\n"}
CART = {"src/cart.py": "def cart_total(): ...\n", "tests/test_cart.py": "def test_total(): ...\n"}


@pytest.fixture
def rules_in(brief_for):
    def scout(text, path="AGENTS.md", request="Cache sessions in Redis"):
        return brief_for(SESSIONS | {path: text}, request).scout.rules

    return scout


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("- ❌ Use Redis\n- ✅ Use Postgres\n", "❌ Use Redis"),
        ("🚫 Redis for caching\n", "🚫 Redis for caching"),
        ("- ❌ Store sessions in Redis\n", "❌ Store sessions in Redis"),
        ("- :x: Redis\n- :white_check_mark: Postgres\n", ":x: Redis"),
        ("| Do | Don't |\n|---|---|\n| Use Postgres | Use Redis |\n", "Do: Use Postgres; Don't: Use Redis"),
        ("**Bad:** caching in Redis\n\n**Good:** caching in Postgres\n", "Bad: caching in Redis"),
        ("## Anti-patterns\n\n- Sessions in Redis\n", "Anti-patterns: Sessions in Redis"),
        ("## Never use Redis\n\nExcept for the queue.\n", "Never use Redis"),
        ("- Verwende niemals Redis.\n", "Verwende niemals Redis"),
        ("- N'utilisez pas Redis.\n", "N'utilisez pas Redis"),
        ("This project does not use Redis.", "This project does not use Redis"),
        ("## What not to do\n\n- Use Redis\n", "What not to do: Use Redis"),
        ("- ~~Redis~~\n", "~~Redis~~"),
        ("- 不要使用Redis\n", "不要使用Redis"),
    ],
)
def test_a_warning_is_shown_with_what_makes_it_one(rules_in, text, shown):
    assert [(rule.text.partition(" (`")[0], rule.blocker) for rule in rules_in(text)] == [(shown, False)]


def test_a_rule_and_a_request_in_chinese_meet_at_a_products_name(rules_in):
    assert [rule.text for rule in rules_in("- 禁止引入Redis\n", request="用Redis缓存会话")] == [
        "禁止引入Redis (`AGENTS.md:1`)."
    ]


@pytest.mark.parametrize(
    "text",
    [
        "---\n\n# Rules\n\n- Do not use Redis.\n\n---\n\n- Keep it short.\n",
        "---\nDo not use Redis.\n---\n",
        "---\n## Storage\nIMPORTANT: never use Redis.\n\n---\n## Style\nKeep it short.\n",
        "---\n- Do not use Redis.\n- Keep it short.\n---\n",
        "<rules>\n<rule>Do not use Redis.</rule>\n</rules>\n",
        "> [!WARNING]\n> Do not use Redis.\n",
        "## ❌ Don't\n\n- Use Redis\n- Commit secrets\n\n## ✅ Do\n\n- Use Postgres\n",
        "- ❌ Don't use Redis\n",
        "⚠️ Never use Redis.\n",
        "# Rules\n\n## Never use Redis\n\nIt costs too much.\n",
        "Redis is not allowed in this project.",
        "Redis is banned.",
        "Redis must not be used.",
        "Using Redis is strictly forbidden in this codebase.",
        "We don't use Redis here.",
        "Redis and Memcached are prohibited.",
        "You may not use Redis anywhere in the repo.",
        "Redis is off-limits.",
        "**Forbidden:** Redis, MongoDB",
        "| Tool | Status |\n|---|---|\n| Redis | Forbidden |\n",
        "The following are not allowed:\n\n- Redis\n",
        "IMPORTANT: Use of Redis is prohibited.",
        "Redis isn't allowed for sessions.",
        "In this project, never use Redis.",
        "You are not allowed to use Redis.",
    ],
)
def test_an_unconditional_ban_blocks(rules_in, text):
    assert [rule.blocker for rule in rules_in(text)] == [True]


@pytest.mark.parametrize(
    "text",
    [
        "Redis is not allowed in tests.",
        "Redis is not allowed in the app server.",
        "Redis is not allowed in this project without approval.",
        "Redis is banned for queues.",
        "Redis is no longer banned in this project.",
        "Redis was previously banned.",
        "Redis is rarely forbidden.",
        "## Frontend\n\nDo not use Redis.\n\n## Backend\n\nKeep it short.\n",
        "Using Redis and Kafka together is forbidden.",
        "# Shop\n\n## Billing\n\nDo not use Redis here.",
        "| Tool | In tests |\n|---|---|\n| Redis | Forbidden |\n",
        "Tests: never use Redis.",
        "| Area | Rule |\n|---|---|\n| Frontend | Never use Redis |\n",
        "❌ No Redis\n",
        "## No Redis? Install it\n",
        "## No Redis\n\nThe app falls back to memory.\n",
        "# Testing\n\n## Never use Redis\n",
        "# Rules\n\n## Frontend\n\n### Never use Redis\n",
        "---\ndescription: Never use Redis.\n---\n",
    ],
)
def test_a_narrow_or_lifted_ban_does_not_block(rules_in, text):
    assert [rule.text for rule in rules_in(text) if rule.blocker] == []


@pytest.mark.parametrize(
    "path",
    [
        ".specify/memory/constitution.md",
        "memory/constitution.md",
        "openspec/project.md",
        ".amazonq/rules/stack.md",
        ".trae/rules/project_rules.md",
        ".agent-os/standards/tech-stack.md",
        "src/.qoder/rules/stack.md",
    ],
)
def test_the_rules_of_other_tools_are_read(rules_in, path):
    assert [rule.path for rule in rules_in("# Constitution\n\nNever use Redis.\n", path)] == [path]


@pytest.mark.parametrize(
    ("path", "text", "commands"),
    [
        ("tox.ini", "[tox]\nenvlist = py311\n\n[testenv]\ndeps = pytest\ncommands = pytest\n", ["tox"]),
        ("tox.toml", 'env_list = ["3.11"]\n', ["tox"]),
        ("noxfile.py", "import nox\n\n@nox.session\ndef tests(session):\n    session.run('pytest')\n", ["nox"]),
        ("pytest.ini", "[pytest]\n", ["pytest"]),
        ("setup.cfg", "[tool:pytest]\ntestpaths = tests\n", ["pytest"]),
        ("pyproject.toml", '[tool.pytest.ini_options]\ntestpaths = ["tests"]\n', ["pytest"]),
        ("pyproject.toml", '[project]\nname = "shop"\n\n[tool.tox]\nenv_list = ["3.11"]\n', ["tox"]),
        (".github/workflows/ci.yml", "on: push\njobs:\n  test:\n    steps:\n      - run: pytest -q\n", ["pytest -q"]),
        (".junie/guidelines.md", "Run the tests with `pytest -x`.\n", ["pytest -x"]),
        ("tox.ini", "[flake8]\nmax-line-length = 100\n", []),
    ],
)
def test_the_test_command_follows_from_the_runners_settings(brief_for, path, text, commands):
    found = brief_for(CART | {path: text}, "Fix cart_total").scout.commands

    assert [each.command for each in found if each.purpose == "test"] == commands
