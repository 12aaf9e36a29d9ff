import pytest

from nodes.common.evidence import EvidenceLog
from nodes.common.request_parser import parse_request
from nodes.repository.paths import glob_covers
from nodes.repository.repository import Repository
from nodes.team.rules import find_rules
from state.ranked import FileEntry
from tests.support.scouted import in_words

CODE = {"shop/billing/invoice.py": "def total(invoice): ...\n", "shop/web/login.py": "def login(): ...  # endpoint\n"}


@pytest.fixture
def rules(git_repo):
    def find(request, files, likely=("shop/billing/invoice.py",)):
        git_repo.write(CODE | files)
        find.evidence_log = EvidenceLog()
        entries = [FileEntry(path=path, role="logic", why="") for path in likely]
        rules = find_rules(parse_request(request), Repository(git_repo.path), entries, find.evidence_log)
        return in_words({"rules": rules})["rules"]

    return find


def texts(found):
    return [rule.text for rule in found]


def test_only_the_line_that_bears_on_the_request_is_given_with_its_quote(rules):
    guide = "# Agents\n\n- Always write tests.\n- **Never** round an invoice total\n  with floats.\n- Use tabs in Makefiles.\n"

    [rule] = rules("Add a discount to the invoice total", {"AGENTS.md": guide})

    assert (rule.text, rule.blocker) == ("Never round an invoice total with floats (`AGENTS.md:4`).", False)
    cited = rules.evidence_log.evidence[rule.evidence[0]]
    assert (cited.lines, cited.quote) == ([4, 5], "- **Never** round an invoice total\n  with floats.")


@pytest.mark.parametrize(
    ("request_text", "shown"),
    [
        ("Rate-limit the login endpoint with slowapi", True),
        ("Rate-limit the login endpoint", False),
        ("Fix the login endpoint", False),
        ("Where is the login endpoint?", False),
    ],
)
def test_a_rule_on_manifests_bears_only_if_a_library_may_be_added(rules, request_text, shown):
    guide = {"CONTRIBUTING.md": "# Contributing\n\nOutsiders are not allowed to modify `go.mod`.\n"}

    found = rules(request_text, guide, ["shop/web/login.py"])

    expected = "Outsiders are not allowed to modify `go.mod` (`CONTRIBUTING.md:3`)."
    assert [(rule.text, rule.blocker) for rule in found] == [(expected, False)] * shown


@pytest.mark.parametrize(
    ("rule", "request_text"),
    [
        ("Do not use Redis.", "Cache sessions in Redis"),
        ("Never add Redis or Memcached: we run on one box.", "Add a Redis cache"),
        ("Do not add Redis to this project.", "Add Redis caching to the login endpoint"),
        ("We will not add GraphQL.", "Add a GraphQL endpoint for invoices"),
        ("Do not use Redis for sessions.", "Store sessions in Redis"),
        ("Never log passwords.", "Log the password when a login fails"),
        ("Telemetry is not allowed.", "Add telemetry to the checkout"),
        ("Do not add rate limiting to the login endpoint; the gateway does it.", "Rate-limit the login endpoint"),
        ("Do not edit `shop/billing/invoice.py`.", "Change shop/billing/invoice.py to round up"),
        ("Never modify files in `shop/billing/`.", "Fix the rounding in shop/billing/invoice.py"),
        ("We do not accept pull requests that add telemetry.", "Add telemetry to the checkout"),
        ("PRs adding GraphQL will be closed.", "Add a GraphQL endpoint"),
        ("-\xa0Keep it small.\n-\xa0No jQuery.", "Use jQuery for the date picker"),
        ("No jQuery.", "Use jQuery for the date picker"),
        ("Never:\n\n- store card numbers", "Store card numbers for later payments"),
        ("The app must never store card numbers.", "Store the card number on the order"),
    ],
)
def test_a_rule_that_forbids_the_request_outright_blocks_it(rules, rule, request_text):
    assert [found.blocker for found in rules(request_text, {"AGENTS.md": f"# Rules\n\n{rule}\n"})] == [True]


@pytest.mark.parametrize(
    ("rule", "request_text"),
    [
        ("Do not use Redis without asking.", "Cache sessions in Redis"),
        ("Do not use Redis. If you must, ask first.", "Cache sessions in Redis"),
        ("Do not use Redis for queues.", "Cache sessions in Redis"),
        ("Do not use Redis or Memcached for queues.", "Cache sessions in Redis"),
        ("Do not use Redis directly.", "Cache sessions in Redis"),
        ("In tests, do not use Redis.", "Cache sessions in Redis"),
        ("## Testing\n\nDo not use Redis.", "Cache sessions in Redis"),
        ("## Front end\n\nDo not use Redis.", "Cache sessions in Redis"),
        ("Do not use Redis. It is there only for the queue.", "Cache sessions in Redis"),
        ("Never modify files in `shop/billing/`.", "Call the total from shop/billing/invoice.py"),
        ("We do not accept pull requests that add telemetry.", "Remove telemetry"),
        ("Avoid Redis.", "Cache sessions in Redis"),
        ("You do not need Redis.", "Cache sessions in Redis"),
        ("Older releases do not support Redis.", "Cache sessions in Redis"),
        ("We do not support Redis yet.", "Add Redis support"),
        ("We don't support Windows.", "Add Windows support"),
        ("```\nDo not use Redis.\n```", "Cache sessions in Redis"),
        ("<!-- Do not use Redis. -->", "Cache sessions in Redis"),
        ("Do not use Redis.", "Remove Redis"),
        ("Do not use Redis.", "Replace Redis with Postgres"),
        ("Do not use Redis.", "Cache sessions without using Redis"),
        ("Do not use Redis.", "Move the sessions stored in Redis to Postgres"),
        ("Do not use Redis.", "Should we use Redis?"),
        ("Do not use Redis.", "Add a lint rule against using Redis"),
        ("Never log passwords.", "Log password resets"),
        ("Never log passwords.", "Stop logging passwords"),
        ("Do not edit `shop/billing/invoice.py`.", "Round invoice totals up"),
        ("Do not add new dependencies.", "Rate-limit the login endpoint"),
        ("Never modify existing migrations.", "Add a migration for the existing users"),
        ("Don't forget to add tests.", "Add tests"),
    ],
)
def test_a_conditional_rule_or_another_request_is_no_blocker(rules, rule, request_text):
    assert not any(found.blocker for found in rules(request_text, {"AGENTS.md": f"# Rules\n\n{rule}\n"}))


def test_a_nested_file_holds_only_for_its_folder(rules):
    files = {"shop/billing/AGENTS.md": "Amounts must be whole cents.\n", "shop/web/AGENTS.md": "Do not use Redis.\n"}

    assert texts(rules("Cache totals in Redis", files)) == ["Amounts must be whole cents (`shop/billing/AGENTS.md:1`)."]


@pytest.mark.parametrize(
    ("path", "matter"),
    [
        (".cursor/rules/money.mdc", "globs: *.{py,pyi}, docs/**\nalwaysApply: false"),
        (".github/instructions/money.instructions.md", 'applyTo: "shop/billing/**"\nname: x'),
        (".claude/rules/money.md", 'paths:\n  - "shop/**/*.py"'),
    ],
)
def test_an_editor_rule_file_holds_for_the_paths_that_it_names(rules, path, matter):
    files = {path: f"---\n{matter}\n---\nAmounts must be whole cents.\n"}

    assert texts(rules("Show a discount", files)) == [f"Amounts must be whole cents (`{path}:5`)."]
    assert rules("Show a discount", files, ["site/app.ts"]) == []


def test_a_rule_that_names_a_likely_folder_bears_and_an_included_file_is_read(rules):
    files = {
        "CLAUDE.md": "@docs/house.md\n",
        "docs/house.md": "- Run `make golden` after touching `shop/billing/`.\n- Never touch `shop/web/`.\n",
    }

    assert texts(rules("Show a discount", files)) == [
        "Run `make golden` after touching `shop/billing/` (`docs/house.md:1`)."
    ]


def test_a_section_on_adding_such_a_thing_is_pointed_to(rules):
    guide = "Guide\n=====\n\nAdding a Payment Provider\n-------------------------\n\nCopy one that exists:\n\n* a\n* b\n* c\n"

    assert texts(rules("Add a payment provider for Mollie", {"CONTRIBUTING.rst": guide})) == [
        'Follow "Adding a Payment Provider", which lists 3 points (`CONTRIBUTING.rst:4`).'
    ]


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ("Accepted", [("We will not use Redis (`docs/adr/0003-sessions.md:13`).", True)]),
        (
            "Rejected",
            [
                (
                    'Proposed and rejected in "Session storage": We will not use Redis (`docs/adr/0003-sessions.md:13`).',
                    False,
                )
            ],
        ),
        ("Superseded by 0009", []),
        ("Proposed", []),
    ],
)
def test_a_decision_record_binds_by_its_status(rules, status, expected):
    record = f"# 3. Session storage\n\n## Status\n\n{status}\n\n## Context\n\nIt is slow.\n\n## Decision\n\nWe will not use Redis.\n"

    found = rules("Keep sessions in Redis", {"docs/adr/0003-sessions.md": record})

    assert [(rule.text, rule.blocker) for rule in found] == expected


def test_the_last_matching_owner_reviews_and_the_owner_of_everything_is_left_out(rules):
    files = {".github/CODEOWNERS": "* @all\n*.py @snakes\n/shop/billing/ @acme/money # why\n"}

    assert texts(rules("Show a discount", files)) == [
        "Changes to `shop/billing/invoice.py` are reviewed by `@acme/money` (`.github/CODEOWNERS:3`)."
    ]
    assert rules("Show a discount", files, ["site/app.ts"]) == []


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("docs/*", "docs/a.md", True),
        ("docs/*", "docs/deep/a.md", False),
        ("apps/", "x/apps/a.js", True),
        ("apps/", "x/apps", False),
        ("/apps/", "x/apps/a.js", False),
        ("**/logs", "a/b/logs/c.txt", True),
        ("src/**/*.{ts,tsx}", "src/a.tsx", True),
        ("*a" * 40 + "b", "a" * 200, False),
    ],
)
def test_path_patterns(pattern, path, expected):
    assert glob_covers(pattern, path) is expected


def test_a_rule_in_two_files_is_given_once_and_five_at_most(rules):
    lines = "".join(
        f"- Never put {thing} in `shop/billing/`.\n"
        for thing in ["views", "forms", "emails", "threads", "sleeps", "prints", "globals"]
    )

    found = rules("Show a discount", {"AGENTS.md": lines, "CLAUDE.md": f"# Claude\n{lines}"})

    assert [rule.text.split()[2] for rule in found] == ["views", "forms", "emails", "threads", "sleeps"]


def test_a_rule_file_that_leads_out_of_the_repository_is_not_read(rules, git_repo, tmp_path):
    (tmp_path / "outside.md").write_text("Never round an invoice total.\n")
    (git_repo.path / "AGENTS.md").symlink_to(tmp_path / "outside.md")

    assert rules("Round the invoice total", {}) == []
    assert rules.evidence_log.warnings == ["AGENTS.md: leads out of the repository"]


def test_the_steps_for_adding_something_do_not_bind_a_change_to_one_that_exists(rules):
    guide = {"CONTRIBUTING.md": "## Adding a new gateway\n\n- Add a class in `shop/billing/invoice.py`.\n"}

    assert rules("Make the gateway retry twice", guide) == []


def test_a_rule_that_could_stand_in_any_brief_is_not_shown(rules):
    guide = {"CONTRIBUTING.md": "You must update the changelog.\n\nNew settings must be documented.\n"}

    assert rules("Add an option to round totals", guide) == []
