import random
import subprocess

import pytest

from nodes.briefs.page_repository import occurrence_items
from tests.support.scouted import scouted

SHOP = {
    "shop/models.py": "class Order:\n    gift_note = Column()\n",
    "shop/views.py": "def save(order, form):\n    order.gift_note = form.text\n    log(order.gift_note)\n",
    "shop/mail.py": "def body(order):\n    return render(gift_note=order.gift_note)\n",
    "web/order.js": "show(order.giftNote);\n",
    "shop/migrations/0002_note.py": "add_column('gift_note')\n",
    "shop/api_pb2.py": "FIELDS = ['gift_note']\n",
    "docs/orders.md": "An order has a gift_note.\n",
    "tests/test_views.py": "def test_save():\n    assert order.gift_note\n",
}


def report_on(git_repo, files, request, **flags):
    git_repo.commit(files)
    return scouted(git_repo, request, **flags).scout


def lines_of(report):
    return [item.text for item in occurrence_items(report)]


def test_a_name_has_its_definition_its_files_its_writers_and_its_tests(git_repo):
    report = report_on(git_repo, SHOP, "Trim `gift_note`")

    assert lines_of(report) == [
        "`gift_note` (with `giftNote`) is defined at `shop/models.py:2`, and is on 5 lines in 4 files: "
        "`shop/views.py:2` (2, assigned on line 2), `shop/mail.py:2` (1), `shop/models.py:2` (1) and "
        "`web/order.js:1` (1). Tests: `tests/test_views.py`. Generated: `shop/api_pb2.py`. Also in migrations."
    ]
    assert {use.kind for use in report.occurrences[0].others} == {"doc", "generated", "migration"}
    assert [subject.name for subject in report.subjects] == ["Order.gift_note"]
    assert [(tie.relation, tie.path) for tie in report.ties][:2] == [
        ("writes", "shop/views.py"),
        ("reads", "shop/mail.py"),
    ]


def test_terms_that_lead_to_one_name_are_merged_under_a_spelling_that_is_there(git_repo):
    report = report_on(git_repo, SHOP, "Trim the note", terms=["GIFT_NOTE", "gift-note", "Order.gift_note"])

    assert [(each.name, each.asked) for each in report.occurrences] == [
        ("gift_note", ["GIFT_NOTE", "gift-note", "Order.gift_note"])
    ]


def test_a_term_inside_a_longer_name_is_reported_by_that_name(git_repo):
    lists = "".join(f"class List{n}:\n    paginate_by = 25\n" for n in range(14))
    files = {"a/views.py": lists, "b/list.html": "{{ view.paginate_by }}\n", "a/pagination.py": "class Pager: ...\n"}

    report = report_on(git_repo, files, "Let me choose how many rows a list has", terms=["paginate"])

    assert lines_of(report) == [
        "`paginate_by` has 14 definitions, which may be unrelated, and is on 15 lines in 2 files: "
        "`a/views.py:2` (14) and `b/list.html:1` (1)."
    ]
    assert report.files[0].path == "a/views.py"


@pytest.mark.parametrize(
    ("path", "catalogue", "key"),
    [
        ("locales/en.json", '{\n  "cart": {\n    "empty": "Nothing here yet"\n  }\n}\n', "cart.empty"),
        ("config/locales/en.yml", "en:\n  cart:\n    empty: Nothing here yet\n", "cart.empty"),
        (
            "res/values/strings.xml",
            '<resources>\n  <string name="cart_empty">Nothing here yet</string>\n',
            "cart_empty",
        ),
    ],
)
def test_a_quoted_message_leads_to_the_files_that_use_its_key(git_repo, path, catalogue, key):
    files = {path: catalogue, "web/cart.js": f"show(t('{key}'));\n", "web/list.js": "const empty = [];\n"}

    report = report_on(git_repo, files, 'Reword "Nothing here yet"')

    assert [(each.kind, each.name) for each in report.occurrences] == [("text", "Nothing here yet"), ("key", key)]
    assert "web/cart.js" in [use.path for use in report.occurrences[1].files]
    assert "web/list.js" not in [use.path for use in report.occurrences[1].files]


def test_a_common_word_is_counted_but_is_not_on_the_page(git_repo):
    report = report_on(git_repo, {f"app/m{n}.py": "handler = 1\n" for n in range(20)}, "Log in each `handler`")

    assert len(report.occurrences[0].files) == 20
    assert lines_of(report) == []


def test_a_name_over_the_limit_says_so_and_has_no_counts(git_repo):
    report = report_on(git_repo, {f"app/m{n}.py": "handler()\n" for n in range(401)}, "Log in each `handler`")

    assert [(each.over_limit, each.complete, each.files) for each in report.occurrences] == [(True, False, [])]


def test_a_file_that_is_too_large_for_the_index_is_counted(git_repo):
    files = SHOP | {"shop/table.py": "rows = 1\n" * 130_000 + "print(gift_note)\n"}

    (found,) = report_on(git_repo, files, "Trim `gift_note`").occurrences

    assert [use.lines for use in found.files if use.path == "shop/table.py"] == [[130_001]]


def test_a_count_is_a_lower_bound_when_a_file_may_not_be_opened(git_repo):
    report = report_on(git_repo, SHOP | {".env": "GIFT_NOTE=1\n"}, "Trim `gift_note`")

    assert "is on at least 5 lines" in lines_of(report)[0]


def test_a_secret_is_never_given_as_a_longer_name(git_repo):
    files = {"app/settings.py": 'password = "walrus_Zx81Qp47Lm02Vt"\n', "app/zoo.py": "walrus_count = 1\n"}

    report = report_on(git_repo, files, "Count the animals", terms=["walrus"])

    assert [each.name for each in report.occurrences] == ["walrus_count"]


@pytest.mark.parametrize("seed", range(4))
def test_counts_agree_with_git_grep(git_repo, seed):
    chance = random.Random(seed)
    spellings = ["page_size", "pageSize", "PageSize", "PAGE_SIZE", "page-size", "pagesize"]
    near_misses = ["page_sizes", "max_page_size", "pageSize2", "_page_size", "page size", "rampageSize", "page"]
    gaps = [" ", ".", "(", "\n", "\n", "\r\n", "\f", '"', " = ", "-"]
    files = {
        f"{folder}/m{number}.txt.py": "".join(
            chance.choice(spellings + near_misses * 3) + chance.choice(gaps) for _ in range(chance.randrange(25))
        )
        for folder in ("app", "tests", "docs")
        for number in range(8)
    }

    found = report_on(git_repo, files, "Make lists longer", terms=["page_size"]).occurrences[0]

    command = ["git", "grep", "-c", "-w", "-F", *(f"-e{spelling}" for spelling in found.spellings)]
    expected = subprocess.check_output(command, cwd=git_repo.path, text=True).split()
    assert sorted(f"{use.path}:{use.count}" for use in found.files + found.tests + found.others) == sorted(expected)
    assert sorted(found.spellings) == sorted(spellings)


@pytest.mark.parametrize(
    ("request_text", "terms", "absent"),
    [
        ("A file called résumé.pdf cannot be uploaded", [], []),
        ("Uploading resume.pdf fails in Safari", [], []),
        ("Uploading my script.py fails with an error", [], []),
        ("Show the label called 'Payment' in bold", [], []),
        ("Rate-limit the orders", [], []),
        ("Import orders from Recipe Keeper", [], ["Recipe Keeper"]),
        ("Add a `wrap_fee` to each order", [], ["wrap_fee"]),
        ("Send a reminder for each order", ["reminder", "scheduler"], ["reminder"]),
    ],
)
def test_only_a_thing_that_the_request_gives_is_called_absent(git_repo, request_text, terms, absent):
    report = report_on(git_repo, SHOP, request_text, terms=terms)

    assert [term for absence in report.absences for term in absence.terms] == absent
    assert report.missing_paths == []
