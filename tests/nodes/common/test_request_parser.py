import random

import pytest

from nodes.common.request_parser import parse_request


def upgrades(text):
    return [(each.package, each.from_version, each.to_version) for each in parse_request(text).upgrades]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Please upgrade click", [("click", None, None)]),
        ("migrate click to 9", [("click", None, "9")]),
        ("update click from 8.1 to 8.2", [("click", "8.1", "8.2")]),
        ("Bump @scope/kit from 1 to 2 in /web", [("@scope/kit", "1", "2")]),
        ("fix(deps): update dependency vite to v6.0.1", [("vite", None, "6.0.1")]),
        ("Update click requirement from ~=8.1 to ~=8.2", [("click", "8.1", "8.2")]),
        ("Upgrade flask to 2 and click to 3", [("flask", None, "2"), ("click", None, "3")]),
        ("Upgrade react and react-dom to 19.x", [("react", None, "19"), ("react-dom", None, "19")]),
        ("Bump com.google.guava:guava to 33.4.0-android", [("com.google.guava:guava", None, "33.4.0-android")]),
        ("Upgrade Python to 3.13", [("Python", None, "3.13")]),
        ("Upgrade from Vue 2 to Vue 3", [("Vue", "2", "3")]),
        ("Migrate the models to Pydantic v2", [("Pydantic", None, "2")]),
        ("Upgrade click to 8.2 and fix tests", [("click", None, "8.2")]),
    ],
)
def test_an_upgrade_is_read_with_its_versions(text, expected):
    assert upgrades(text) == expected
    assert parse_request(text).purpose == "upgrade"


@pytest.mark.parametrize(
    "text",
    [
        "Update the Redis timeout to 30",
        "migrate users to the new table",
        "Bump timeout to 30 seconds",
        "Upgrade users to the paid plan",
        "Show an upgrade button",
    ],
)
def test_a_setting_or_a_data_migration_is_no_upgrade(text):
    assert upgrades(text) == []


def test_an_upgrade_that_is_only_mentioned_is_not_the_purpose():
    request = parse_request("Login crashes after upgrading to Django 5")

    assert request.purpose == "bug"
    assert [upgrade.is_main for upgrade in request.upgrades] == [False]


def test_names_paths_quotes_and_urls_are_kept_as_written():
    request = parse_request(
        "Make `total` and getMemo() honour --dry-run and/or Order.save in src/cart.py, so that it doesn't say "
        "\"Cart is empty\" or 'Can't pay'. See https://example.com/a_b."
    )

    assert request.names == ["total", "getMemo", "--dry-run", "Order.save"]
    assert request.paths == ["src/cart.py"]
    assert request.quoted == ["Cart is empty", "Can't pay"]
    assert request.urls == ["https://example.com/a_b"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Rename the `total` field to amount", ("rename", "total", "amount")),
        ("Could you remove the --legacy flag?", ("remove", "--legacy", None)),
        ("Replace moment with dayjs.", ("replace", "moment", "dayjs")),
    ],
)
def test_a_rename_or_removal_has_a_target(text, expected):
    target = parse_request(text).target

    assert (target.action, target.name, target.new_name) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Where is VAT rounded?", True),
        ("could you please explain how login works", True),
        ("Can you find code that parses dates?", True),
        ("Could you add a dark mode?", False),
        ("My eyes hurt at night. Can you add a dark mode?", False),
        ("I log in by email. Could I use a token instead?", False),
        ("The total is wrong. Where is VAT rounded?", True),
        ("We need to list all invoices", False),
    ],
)
def test_a_polite_order_is_not_a_question(text, expected):
    assert parse_request(text).is_question is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Which library should I use to generate QR codes?", True),
        ("what's the best PDF library for us?", True),
        ("Is there a crate for parsing dates?", True),
        ("Add QR codes to invoices. Which library should I use?", False),
        ("Which library generates our QR codes?", False),
        ("Which package should I put the new handler in?", False),
    ],
)
def test_a_choice_of_library_is_told_from_a_question_about_the_code(text, expected):
    assert parse_request(text).asks_for_library is expected


ORDERS = [
    "upgrade {click}",
    "migrate {click} to 9",
    "update {click} from 8.1 to 8.2",
    "bump {vite} from 1 to 2 in /web",
    "upgrade {flask} to 2 and {guava} to 33.4.0-android",
    "update the {redis} timeout to 30",
    "migrate {users} to the new table",
    "rename {full_name} to {display_name}",
    "remove the {--legacy} flag",
    "add a {due_date} to invoices",
    "fix the rounding in {cart.py}",
    "avoid a second query for each order",
]
FRAMES = ["{}", "{}.", "Please {}", "{}, please.", "Could you {}?", "Can you please {}", "We need to {}.", "Let's {}"]
LABELS = ["", "", "chore(deps): ", "[backend] "]


def meaning(text):
    request = parse_request(text)
    target = request.target and (request.target.action, request.target.name, request.target.new_name)
    return str((request.purpose, request.is_question, request.upgrades, target)).lower()


@pytest.mark.parametrize("order", ORDERS)
def test_framing_case_and_backticks_do_not_change_the_meaning(order):
    chance = random.Random(order)
    plain = order.replace("{", "").replace("}", "")
    for _ in range(60):
        tick = chance.choice(["", "`"])
        text = chance.choice(LABELS) + chance.choice(FRAMES).format(order.replace("{", tick).replace("}", tick))
        text = chance.choice([str, str.lower, str.upper, str.capitalize])(text)

        assert meaning(text) == meaning(plain), text


@pytest.mark.parametrize("text", ["Let me edit and delete a journal", "Allow admins to rename a project"])
def test_what_users_do_with_their_data_is_no_rename_or_removal(text):
    assert parse_request(text).target is None


@pytest.mark.parametrize(
    ("text", "upgrades"),
    [
        ("Upgrade axios from 1.2 to 2.0 and zod from 3 to 4", [("axios", "1.2", "2.0"), ("zod", "3", "4")]),
        ("⬆️ Bump open from 7 to 8 in /frontend", [("open", "7", "8")]),
        ("Bump which from 3 to 4", [("which", "3", "4")]),
        ("build(deps-dev): bump @types/react from 17.0.1 to 18.2.0", [("@types/react", "17.0.1", "18.2.0")]),
        ("chore(deps): update react monorepo to v19 (major)", [("react", None, "19")]),
        ("Upgrade pydantic 1.10 -> 2.0", [("pydantic", "1.10", "2.0")]),
        ("Update requests requirement from <3,>=2.1 to >=2.1,<4", [("requests", None, None)]),
        (
            "Bump the npm group with 2 updates\n\nUpdates `axios` from 1.0 to 1.2\n- Bump other from 1 to 2\n\n"
            "Updates `@a/b` from 3.0 to 4.0",
            [("axios", "1.0", "1.2"), ("@a/b", "3.0", "4.0")],
        ),
        (
            "chore(deps): update all dependencies\n\n| Package | Change |\n|---|---|\n"
            "| [zod](https://example.test) | [`^3.0.0` -> `^4.0.0`](https://example.test) |",
            [("zod", "3.0.0", "4.0.0")],
        ),
    ],
)
def test_the_upgrades_of_people_and_of_update_bots_are_read(text, upgrades):
    request = parse_request(text)
    assert [(each.package, each.from_version, each.to_version) for each in request.upgrades] == upgrades
    assert request.purpose == "upgrade"
