import subprocess

import pytest

from nodes.briefs import page_repository
from tests.support.scouted import CHECKOUT, matched, said, scouted


@pytest.fixture
def shop(git_repo):
    git_repo.commit(CHECKOUT)
    return git_repo


def chain(brief):
    return [(hop.relation, hop.depth, hop.symbol) for hop in brief.scout.hops]


def test_needle_stops_at_an_exact_definition_and_reads_little(shop):
    brief = scouted(shop, "Where is round_vat defined?")

    assert said(brief) == ["`round_vat` is defined at `shop/tax.py:1`."]
    assert brief.evidence[brief.scout.observations[0].evidence[0]].quote == "def round_vat(amount):"
    assert (brief.scout.files[0].path, brief.scout.files[0].callers) == ("shop/tax.py", [])
    assert (brief.scout.search.budget.searches, brief.scout.search.budget.files_read) == (1, 0)
    assert "quality 0.9" in brief.scout.search.stop_reason


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Locate pricing.py", "There is a file `shop/pricing.py`."),
        ("Where is VAT rounded?", "`round_vat` is defined at `shop/tax.py:1`."),
        (
            "Where is totalPrice?",
            "No definition named `totalPrice` was found, but `total_price` is defined at `shop/pricing.py:4`.",
        ),
        ('Where is "amount * 1.2"?', "`shop/tax.py:2`, in `round_vat`, has `amount * 1.2`."),
    ],
)
def test_needle_tries_file_names_then_near_names_then_content(shop, question, answer):
    assert said(scouted(shop, question))[0] == answer


def test_an_unanswered_question_goes_round_once_more_and_stays_open(shop):
    report = scouted(shop, "Where is zebra_stripes?").scout

    assert (report.search.answered, report.search.rounds, report.search.confidence) == (False, 2, 0.6)
    assert report.search.round_reason == "nothing is left to resolve"
    assert report.open_questions == ["Nothing was found for `zebra_stripes`: what does the code call it?"]


def test_wider_terms_are_admitted_as_such(shop):
    brief = scouted(shop, "Find all yearly zebras")

    assert (
        said(brief)[0]
        == 'Nothing was found for "yearly zebras" as it was asked. With wider terms: Found a form of "yearly" on 1 line of 1 file.'
    )


def test_exhaustive_lists_every_line_and_its_command_finds_the_same(shop):
    shop.write({"shop/other.py": "round_vat_later = 1\n", "notes.md": "See round_vat.\n"})

    brief = scouted(shop, "Find all uses of round_vat")

    expected = {
        "shop/tax.py": [1],
        "shop/pricing.py": [1, 5],
        "admin/reports.py": [1, 5],
        "tests/test_tax.py": [1, 5],
        "notes.md": [1],
    }
    assert matched(brief) == expected
    printed = subprocess.run(
        brief.scout.matches_command, shell=True, cwd=shop.path, capture_output=True, text=True
    ).stdout
    assert len(printed.splitlines()) == 8


def test_a_folder_in_the_question_or_a_path_bounds_files_and_matches_but_not_the_stack(shop):
    for brief in (
        scouted(shop, "Find all uses of round_vat in admin"),
        scouted(shop, "Find all uses of round_vat", paths=["admin"]),
    ):
        assert matched(brief) == {"admin/reports.py": [1, 5]}
        assert [entry.path for entry in brief.scout.files] == ["admin/reports.py"]
        assert [item.name for item in brief.scout.stack.dependencies] == ["fastapi"]


def test_bounded_with_no_subject_lists_what_the_folder_defines(shop):
    brief = scouted(shop, "What is in admin?")

    assert said(brief) == [
        "Listed 1 definition in 1 source file under `admin`.",
        "`admin/reports.py` defines `yearly`.",
    ]


def test_audit_lists_things_by_their_kind_and_gains_by_the_item(shop):
    shop.write({"web/server.js": 'app.get("/health", ok)\nconst x = cache.get("key")\n'})

    brief = scouted(shop, "Which endpoints exist?", mode="audit")

    assert matched(brief) == {"shop/routes.py": [6], "web/server.js": [1]}
    assert brief.scout.search.confidence == 0.6
    assert said(brief) == [
        "A search for common ways to write routes matched 2 lines of 2 files: `@router.post` (1) and `app.get` (1)."
    ]


def test_a_go_method_of_one_word_is_not_tied_to_a_call_by_the_package_alone(git_repo):
    git_repo.commit(
        {
            "go.mod": "module shop\n",
            "store/session.go": "package store\n\ntype session struct{}\n\nfunc (s session) Scan() {}\n",
            "store/feed.go": "package store\n\nfunc LoadFeed(row *sql.Row) {\n\trow.Scan()\n}\n",
        }
    )

    assert chain(scouted(git_repo, "Trace LoadFeed", mode="trace")) == []


def test_a_kind_of_two_words_is_found_by_its_marks(shop):
    shop.write({"shop/settings.py": 'import os\n\n# The environment\nMODE = os.environ["MODE"]\n'})

    assert matched(scouted(shop, "Find every environment variable")) == {"shop/settings.py": [4]}


def test_pattern_stops_when_five_agree_and_shows_five(git_repo):
    git_repo.commit({f"app/m{n}.py": f"def f{n}():\n    raise ShopError({n})\n" for n in range(30)})

    brief = scouted(git_repo, "How does it handle errors?")

    assert said(brief)[0] == "A search for errors raised matched, in a sample of 5 lines: `raise ShopError` (5)."
    assert (len(said(brief)), brief.scout.search.budget.files_read) == (6, 5)


def test_pattern_stops_at_twenty_examples_that_do_not_agree(git_repo):
    git_repo.commit({f"app/m{n:02}.py": f"def f():\n    raise {'ABC'[n % 3]}Fault()\n" for n in range(30)})

    brief = scouted(git_repo, "How does it handle errors?")

    assert said(brief)[0].endswith("`raise AFault` (7), `raise BFault` (7) and `raise CFault` (6).")
    assert brief.scout.search.stop_reason == "20 examples were collected"


def test_trace_follows_calls_down_hop_by_hop(shop):
    brief = scouted(shop, "Trace checkout", mode="trace")

    assert "One chain: `checkout` → `place_order` → `total_price` → `round_vat`." in said(brief)
    assert [brief.evidence[hop.evidence[0]].place for hop in brief.scout.hops] == [
        "shop/routes.py:8",
        "shop/orders.py:5",
        "shop/pricing.py:5",
    ]
    assert (brief.scout.search.confidence, brief.scout.search.budget.exhausted) == (0.8, False)
    assert brief.scout.absences == []


def test_trace_goes_up_from_what_calls_nothing(shop):
    assert chain(scouted(shop, "Where is round_vat?", mode="trace")) == [
        ("caller", 1, "total_price"),
        ("caller", 2, "place_order"),
        ("caller", 3, "checkout"),
    ]


def test_trace_between_two_names_ends_at_the_second(shop):
    assert chain(scouted(shop, "Trace from `checkout` to total_price", mode="trace")) == [
        ("callee", 1, "place_order"),
        ("callee", 2, "total_price"),
    ]


@pytest.mark.parametrize(("depth", "hops", "exhausted"), [(2, 2, True), (3, 3, False)])
def test_max_depth_is_spent_only_if_a_hop_was_left(shop, depth, hops, exhausted):
    budget = scouted(shop, "Where is `checkout`?", mode="trace", max_depth=depth).scout.search.budget

    assert (budget.depth_hops, budget.exhausted) == (hops, exhausted)


def test_trace_ends_on_a_cycle(git_repo):
    git_repo.commit({"a.py": "def ping():\n    pong()\n\n\ndef pong():\n    ping()\n"})

    assert chain(scouted(git_repo, "Trace ping", mode="trace")) == [("callee", 1, "pong")]


def test_deep_gives_callers_callees_and_dependents(shop):
    assert chain(scouted(shop, "What depends on total_price?", mode="deep")) == [
        ("caller", 1, "place_order"),
        ("caller", 2, "checkout"),
        ("callee", 1, "round_vat"),
        ("dependent", 1, ""),
    ]


def test_question_mode_gives_one_answer(shop):
    shop.write({"admin/old.py": "def round_vat(amount):\n    return amount\n"})

    assert len(said(scouted(shop, "Where is round_vat?"))) == 2
    assert len(said(scouted(shop, "Where is round_vat?", mode="question"))) == 1


@pytest.mark.parametrize("mode", ["scan", "audit", "trace", "deep"])
@pytest.mark.parametrize("text", ["Find all uses of round_vat", "Round the VAT down at checkout"])
def test_budgets_hold_in_every_mode_and_what_they_cut_is_named(shop, mode, text):
    brief = scouted(shop, text, mode=mode, max_searches=1, max_files_to_read=2)

    budget = brief.scout.search.budget
    assert (budget.searches <= 1, budget.files_read, budget.exhausted) == (True, 2, True)
    assert any("is spent" in entry for entry in brief.coverage.not_covered)
    assert brief.status == "complete"


def test_needle_passes_over_imports_unless_nothing_else_matches(git_repo):
    imported = "from security import make_password_hash\n"
    git_repo.commit({"app/forms.py": imported})
    assert said(scouted(git_repo, "Where is the password hashed?")) == [
        '`app/forms.py:1` has a form of "password hashed".'
    ]

    git_repo.commit(
        {"app/users.py": f"{imported}\n\ndef keep(user, word):\n    user.secret = make_password_hash(word)\n"}
    )
    assert said(scouted(git_repo, "Where is the password hashed?")) == [
        '`app/users.py:5`, in `keep`, has a form of "password hashed".'
    ]


def test_one_files_habit_does_not_fill_the_sample(git_repo):
    files = {f"app/{name}.py": "def show():\n    abort(404)\n" for name in "abc"}
    files["app/cli.py"] = "def run():\n" + "    raise RuntimeError()\n" * 9
    files["app/migrations/0001_start.py"] = "def down():\n    raise RuntimeError()\n"
    git_repo.commit(files)

    assert said(scouted(git_repo, "How does it handle errors?")) == [
        "A search for errors raised matched, in a sample of 5 lines: `abort` (3) and `raise RuntimeError` (2).",
        "Example: `abort` at `app/a.py:2`, in `show`.",
        "Example: `abort` at `app/b.py:2`, in `show`.",
        "Example: `abort` at `app/c.py:2`, in `show`.",
        "Example: `raise RuntimeError` at `app/cli.py:2`, in `run`.",
        "Example: `raise RuntimeError` at `app/cli.py:3`, in `run`.",
    ]


def test_a_listing_names_each_file_once_with_the_definitions_that_hold_its_lines(shop):
    brief = scouted(shop, "Find all uses of round_vat in admin")

    assert said(brief) == ["Found `round_vat` on 2 lines of 1 file."]
    assert [entry.why for entry in brief.scout.files] == ["2 matching lines, in `yearly`"]
    assert [item.text.partition(":")[0] for item in page_repository.match_items(brief)] == ["All of them"]


def test_a_repository_that_git_cannot_read_is_scouted_with_a_warning(shop):
    (shop.path / ".git" / "HEAD").write_text("damaged\n")

    brief = scouted(shop, "Where is round_vat?")

    assert said(brief) == ["`round_vat` is defined at `shop/tax.py:1`."]
    assert [warning.partition(":")[0] for warning in brief.warnings] == [
        "git cannot read the repository, so its history is not used"
    ]


@pytest.mark.parametrize(
    ("package", "callers"),
    [
        ("login = LoginManager()\n", []),
        ("from app.routes import login\n", [("caller", 1, "enter")]),
        ("from app import routes\n\nlogin = routes.login\n", [("caller", 1, "enter")]),
    ],
)
def test_a_name_that_a_package_makes_itself_is_not_a_deeper_files(git_repo, package, callers):
    user = "from app import login\n\n\ndef enter():\n    return login()\n"
    git_repo.commit(
        {"app/__init__.py": package, "app/routes.py": "def login():\n    return 1\n", "app/models.py": user}
    )

    hops = scouted(git_repo, "Who calls `routes.login`?").scout.hops

    assert [(hop.relation, hop.depth, hop.symbol) for hop in hops if hop.path == "app/models.py"] == callers


def test_a_file_that_answers_a_question_shows_the_code_of_the_answering_line(git_repo):
    git_repo.commit(CHECKOUT)

    brief = scouted(git_repo, "Trace checkout", mode="trace")

    for entry in brief.scout.files:
        assert entry.code == CHECKOUT[entry.path].split("\n")[entry.line - 1].strip()
