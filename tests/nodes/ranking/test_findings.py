import subprocess
import time

import pytest

from nodes.change_map.change_map import SearchHints, map_change
from nodes.code.indexing import open_index
from nodes.common.evidence import EvidenceLog
from nodes.common.request_parser import parse_request
from nodes.repository.repository import Repository
from state.ranked import AgentChoices
from tests.support.scouted import in_words

SHOP = {
    "shop/main.py": "app = App()\n\napp.add_middleware(Cors)\n",
    "shop/routes/login.py": 'from shop.users import check\n\n\n@router.post("/login")\ndef login_user(form):\n    return check(form)\n',
    "shop/users.py": "def check(form):\n    return form.full_name\n",
    "shop/invoices.py": "import decimal\n\n\ndef print_label():\n    pass\n\n\ndef round_vat(amount):\n    return round(amount, 2)\n",
    "shop/models.py": "class Order:\n    full_name = Column()\n    total = Column()\n",
    "shop/migrations/0001_orders.py": "create_table('order', 'total')\n",
    "shop/avatars.py": "def store_avatar(image):\n    pass\n",
    "tests/test_invoices.py": "def test_round_vat():\n    assert round_vat(vat) == vat.full_name\n",
    "README.md": "# Shop\n\nVAT is rounded on each invoice.\n",
}


@pytest.fixture
def evidence_log():
    return EvidenceLog()


@pytest.fixture
def ask(git_repo, tmp_path, evidence_log):
    git_repo.commit(SHOP, "Open the shop")

    def asking(text, deadline=None, **options):
        repository = Repository(git_repo.path)
        with open_index(repository, tmp_path, evidence_log, deadline) as indexed:
            return in_words(map_change(parse_request(text), indexed, evidence_log, SearchHints(**options)))

    return asking


def paths(found):
    return [entry.path for entry in found.files]


def add_integrations(git_repo, *names):
    git_repo.commit(
        {"shop/dispatch.py": "def send(): ...\n", "shop/forms.py": "FIELDS = []\n", "shop/prefs.html": "<form>\n"},
        "Prepare",
    )
    commits = []
    for number, name in enumerate(names):
        edits = {
            path: f"{(git_repo.path / path).read_text()}{name}\n"
            for path in ("shop/dispatch.py", "shop/forms.py", "shop/prefs.html")
        }
        commits.append(
            git_repo.commit(
                edits | {f"shop/integrations/{name}.py": f"class Client:\n    url = '{name}'\n"},
                f"Add {name.title()} integration",
            )
        )
        git_repo.commit(
            {"shop/avatars.py": f"def store_avatar(image):\n    return {number}\n"}, "Fix the size of avatars"
        )
    return commits


def test_the_source_comes_first_with_its_line_of_code(ask, evidence_log):
    found = ask("VAT is rounded the wrong way")
    first = found.files[0]
    assert (first.path, first.line, first.why, first.symbols) == (
        "shop/invoices.py",
        8,
        "`def round_vat(amount):`",
        ["round_vat"],
    )
    assert evidence_log.evidence[first.evidence[0]].quote == "def round_vat(amount):\n    return round(amount, 2)"
    assert paths(found) == ["shop/invoices.py"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_file_saved_on_windows_gives_the_same_entry(ask, git_repo, evidence_log, encoding):
    git_repo.write({"shop/invoices.py": f"{SHOP['shop/invoices.py']}\n# é".replace("\n", "\r\n").encode(encoding)})
    first = ask("VAT is rounded the wrong way").files[0]
    assert (first.path, first.line) == ("shop/invoices.py", 8)
    assert evidence_log.evidence[first.evidence[0]].quote == "def round_vat(amount):\n    return round(amount, 2)"


def test_it_is_confident_only_of_a_clear_leader(ask):
    assert ask("`round_vat` in invoices.py rounds the amount wrongly").confident
    assert not ask("Log the form, the image and the total").confident


def test_everyday_words_find_what_code_calls_otherwise(ask):
    assert paths(ask("My profile picture is blurred"))[0] == "shop/avatars.py"


def test_history_leads_to_a_file_that_has_none_of_the_words(ask, git_repo):
    git_repo.commit({"shop/users.py": "def check(form):\n    return None\n"}, "Stop the flicker on Tuesdays")
    first = ask("The flicker is back").files[0]
    assert first.path == "shop/users.py"
    assert first.why == "`def check(form):`"


@pytest.mark.parametrize(
    ("request_text", "first"),
    [
        ("Add tests for VAT rounding", "tests/test_invoices.py"),
        ("Explain VAT in the README", "README.md"),
        ("Speed up shop.users.check", "shop/users.py"),
    ],
)
def test_a_request_may_ask_for_another_kind_of_file_or_name_one(ask, request_text, first):
    assert paths(ask(request_text))[0] == first


def test_words_that_occur_nowhere_give_no_files(ask):
    found = ask("Zebras gallop")
    assert (found.files, found.precedents, found.confident) == ([], [], False)


def test_nothing_is_absent_that_any_file_holds_in_any_spelling(ask, git_repo):
    assert [absence.terms for absence in ask("Sign in with GitLab").absences] == [["GitLab"]]
    git_repo.write({"docs/ideas.md": "Perhaps gitlab.\n"})
    assert ask("Sign in with GitLab").absences == []


def test_no_absence_is_claimed_from_an_incomplete_index(ask):
    assert ask("Sign in with GitLab", deadline=time.monotonic() - 1).absences == []


def test_another_one_of_a_kind_gets_its_precedents_and_their_files(ask, git_repo):
    commits = add_integrations(git_repo, "pocket", "matrix", "ntfy")
    moved = {path: (git_repo.path / path).read_text() for path in ("shop/dispatch.py", "shop/forms.py")}
    git_repo.commit(
        dict.fromkeys(moved) | {path.replace("shop/", "shop/core/"): text for path, text in moved.items()},
        "Make a core package",
    )

    found = ask("Add a Gotify integration")

    assert {precedent.commit for precedent in found.precedents} == set(commits)
    assert found.precedents_agree
    assert found.shared_files == ["shop/core/dispatch.py", "shop/core/forms.py", "shop/prefs.html"]
    assert set(found.shared_files) <= set(paths(found))
    followed = ask("Add a Gotify integration", reading=AgentChoices(like=["ntfy"]))
    assert followed.pattern_changed.text.endswith('("Make a core package") moved 2 of its files.')
    assert (found.already_exists, found.likely_files) == (None, 4)


@pytest.mark.parametrize("request_text", ["Add a Matrix integration", "Implement VAT rounding", "Add avatars"])
def test_matching_words_are_no_claim_that_the_feature_exists(ask, git_repo, request_text):
    add_integrations(git_repo, "matrix")
    assert ask(request_text).already_exists is None


def test_a_trace_puts_the_own_frame_first_and_names_its_commit_and_libraries(ask, git_repo):
    commit = git_repo.commit({"shop/users.py": "def check(form):\n    return form.get()\n"}, "Read the form lazily")
    found = ask(
        'It crashes\n\nTraceback (most recent call last):\n  File "/srv/app/shop/users.py", line 2, in check\n'
        '  File "/srv/venv/lib/python3.11/site-packages/wtforms/form.py", line 70, in get\nKeyError: 1'
    )
    assert (found.files[0].path, found.files[0].line, found.trace_libraries) == ("shop/users.py", 2, ["wtforms"])
    assert found.observations[0].text.endswith(
        f'`shop/users.py:2`, last changed by `{commit[:8]}` ("Read the form lazily").'
    )


@pytest.mark.parametrize(
    "request_text",
    ["Rename full_name to display_name", "Remove the `full_name` field", "Rename Order.full_name to name"],
)
def test_a_rename_or_removal_lists_every_match_as_its_command_does(ask, git_repo, request_text):
    git_repo.write({"shop/new.py": "full_names = fullName\n\nprint(full_name)\n"})
    found = ask(request_text)
    expected = ["shop/models.py:2", "shop/new.py:1", "shop/new.py:3", "shop/users.py:2", "tests/test_invoices.py:2"]
    assert [f"{match.path}:{line}" for match in found.matches for line in match.lines] == expected
    printed = subprocess.run(
        found.matches_command, shell=True, cwd=git_repo.path, capture_output=True, text=True
    ).stdout
    assert [":".join(line.split(":")[:2]) for line in printed.splitlines()] == expected
    assert set(paths(found)[:3]) == {"shop/models.py", "shop/new.py", "shop/users.py"}


def test_removing_something_that_is_only_described_lists_no_matches(ask):
    assert ask("Remove the delay before the total is shown").matches == []


def test_an_existing_migration_is_marked_and_does_not_lead(ask):
    files = ask("Add a discount column to the order table").files
    assert files[0].path == "shop/models.py"
    assert [entry.why.rpartition("; ")[2] for entry in files if entry.role == "migration"] == [
        "an existing migration, not to be edited"
    ]


def test_a_definition_that_the_request_spells_out_is_pointed_at(ask, git_repo):
    git_repo.write({"shop/db.py": "import sqlite3\n\n\ndef backup_database():\n    pass\n"})
    found = ask("Add a command to back up the SQLite database")
    assert (found.files[0].path, found.files[0].line, found.files[0].why) == (
        "shop/db.py",
        4,
        "`def backup_database():`",
    )


def test_an_upgrade_starts_at_the_manifest(ask, git_repo):
    git_repo.write(
        {
            "package.json": '{\n"scripts": {"dev": "next dev"},\n"dependencies": {"next-auth": "4.0.0",\n"next": "13.3.2"}}\n',
            "next.config.js": "next\n",
        }
    )
    first = ask("Upgrade next to 15.0.0").files[0]
    assert (first.path, first.line, first.why) == ("package.json", 4, "declares `next`")


def test_an_upgrade_lists_who_imports_the_package_and_its_earlier_upgrades(ask, git_repo):
    manifest = '{"dependencies": {"next": "%s", "next-auth": "%s"}}\n'
    files = {
        "package.json": manifest % ("12.0.0", "3.0.0"),
        "app/hook.ts": 'import { headers } from "next/headers"\n',
        "app/same.ts": 'import { headers } from "next/headers"\n',
        "app/auth.ts": 'import Auth from "next-auth"\n',
        "app/plans.ts": 'export const hint = "Upgrade to the next plan"\n',
    }
    git_repo.commit(files, "Add the site")
    earlier = git_repo.commit({"package.json": manifest % ("13.0.0", "3.0.0")}, "Upgrade to Next.js 13")
    git_repo.commit({"package.json": manifest % ("13.0.0", "4.0.0")}, "Bump next-auth")
    found = ask("Upgrade next to 15.0.0")

    assert [(entry.path, entry.why.partition(";")[0]) for entry in found.files] == [
        ("package.json", "declares `next`"),
        ("app/hook.ts", "imports `headers` from `next/headers`"),
    ]
    assert [precedent.commit for precedent in found.precedents] == [earlier]


@pytest.mark.parametrize(
    ("manifest", "text"),
    [
        ("Gemfile", '\ngem "tally"\n'),
        ("Cargo.toml", "\n[dependencies.tally]\n"),
        ("requirements.txt", "tally-ho\ntally\n"),
    ],
)
def test_a_package_may_be_declared_with_no_version_beside_it(ask, git_repo, manifest, text):
    git_repo.write({manifest: text})
    assert [(entry.path, entry.line) for entry in ask("Upgrade tally to 2.0").files] == [(manifest, 2)]


@pytest.mark.parametrize(
    "request_text", ["Update invoices to show the label", "Update invoices", "Upgrade invoices to 2"]
)
def test_a_word_in_a_manifest_is_not_a_package_for_that(ask, git_repo, request_text):
    git_repo.write(
        {
            "pyproject.toml": '# invoices 2023\nkeywords = [\n  "invoices",\n]\n',
            "package.json": '{"scripts": {"invoices": "serve --port 3000"}}\n',
        }
    )
    assert paths(ask(request_text))[0] == "shop/invoices.py"


def test_a_go_module_is_declared_in_go_mod(ask, git_repo):
    git_repo.write({"go.mod": "module shop\n\nrequire example.com/lib/pq v1.10.0\n"})
    assert [(entry.path, entry.line) for entry in ask("Upgrade example.com/lib/pq to v1.11").files] == [("go.mod", 3)]


def test_the_last_change_to_the_leading_files_together_is_a_precedent(ask, git_repo):
    both = {path: f"{SHOP[path]}# Hardened.\n" for path in ("shop/routes/login.py", "shop/users.py")}
    joint = git_repo.commit(both, "Take constant time")
    git_repo.commit({path: f"{text}\n" for path, text in both.items()}, "Format the code")

    assert ask("Rate-limit the login endpoint").precedents[0].commit == joint


def test_the_users_who_ask_for_a_change_are_not_its_subject(ask):
    found = ask("Let users set a reminder on an invoice")

    assert "shop/users.py" not in paths(found)


def test_a_reason_shows_the_line_that_has_a_part_of_a_products_name(ask, git_repo):
    git_repo.write({"shop/ledger.py": "send(books, quick)\n", "shop/sums.py": "print(quick)\n"})
    reasons = {entry.path: entry.why for entry in ask("Send the total to QuickBooks").files}

    assert (reasons["shop/ledger.py"], reasons["shop/sums.py"]) == ("`send(books, quick)`", "`print(quick)`")


def test_a_shortlist_and_extra_terms_are_heeded(ask):
    found = ask(
        "VAT is rounded the wrong way", shortlist=["README.md", "missing.py"], reading=AgentChoices(terms=["avatar"])
    )
    assert {"README.md", "shop/avatars.py", "shop/invoices.py"} <= set(paths(found))


def test_the_result_does_not_depend_on_what_the_index_held_before(ask, git_repo, tmp_path):
    fresh = ask("VAT on an order's invoice")
    git_repo.write({"shop/models.py": "vat invoice " * 500})
    ask("VAT")
    git_repo.git("restore", ".")
    assert ask("VAT on an order's invoice") == fresh


@pytest.mark.parametrize(
    "request_text",
    ["", "?!", '" OR * NEAR(', "a." * 40_000, "at " + "/x" * 40_000, "'" * 90_000, "税 округление"],
    ids=range(7),
)
def test_an_odd_request_finds_nothing_and_breaks_nothing(ask, request_text):
    assert ask(request_text).files == []


def test_a_piece_of_a_dotted_name_is_not_taken_for_an_unrelated_definition(ask, git_repo):
    busy = {f"shop/invoice_{n}.py": "def invoice_sent_event():\n    send('invoice.sent')\n" for n in range(12)}
    git_repo.commit(busy | {"web/print.js": "function invoice() {}\n"})
    found = ask("Send an invoice.sent event when an invoice is sent")

    assert "web/print.js" not in paths(found)
    assert not any("web/print.js" in said.text for said in found.observations)
