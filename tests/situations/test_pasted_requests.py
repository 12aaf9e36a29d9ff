"""Requests as people paste them."""

import pytest

from nodes.common.request_parser import parse_request
from tests.support.running import run
from tests.support.scouted import matched

SHOP = {
    "shop/items.py": "class Item:\n    title = ''\n\n\ndef delete_item(item_id):\n    return ITEMS.pop(item_id)\n",
    "shop/login.py": 'def login(user, password):\n    """Auth."""\n\n\ndef reset_password(user):\n    user.items = None\n',
    "shop/search.py": 'def search(title, question):\n    """Find a similar question by a descriptive title."""\n',
    "shop/languages.py": 'LANGUAGES = ["de", "en", "la", "da"]\n',
}
WISH = "Deleting an item twice gives a 500."


def listed(brief):
    return [entry.path for entry in brief.scout.files]


@pytest.mark.parametrize(
    "pasted",
    [
        f"## Summary\n\n{WISH}",
        f"**Describe the bug**\nA clear and concise description of what the bug is.\n{WISH}\n\n**Screenshots**\nN/A",
        f"Description:\n{WISH}",
        f"Summary: {WISH}",
        f"Hi team,\n\n{WISH}\n\nThanks!",
        f"<!-- Please search for a similar question first -->\n{WISH}",
        f"---\ntitle: {WISH}\nlabels: search\n---\n",
        f'---\nname: Bug report\ntitle: "[BUG] "\n---\n\n### What happened?\n\n{WISH}',
        f"### First Check\n\n- [x] I added a descriptive title.\n\n### Description\n\n{WISH}\n\n### Operating System\n\nLinux",
        f"### Is there an existing issue?\n\n- [X] I have searched\n\n### Version\n\n2.1\n\n### Current behavior\n\n{WISH}",
        f"### Tell us more\n\n{WISH}\n\n### Anything else?\n\n_No response_\n\n### Browser\n\nFirefox",
        f"- [x] I used the search to find a similar question\n\n{WISH}",
    ],
)
def test_a_templates_words_are_neither_the_title_nor_searched(brief_for, pasted):
    brief = brief_for(SHOP, pasted)

    assert (brief.title, brief.request, listed(brief)[0]) == (WISH, pasted.strip(), "shop/items.py")
    assert "shop/search.py" not in listed(brief)


@pytest.mark.parametrize("log", ["```\nGET /x 500\n```", "2026-03-01 09:00:00 ERROR boom", "$ curl /x\nERROR boom"])
def test_after_a_log_the_users_own_words_are_the_title(log):
    assert parse_request(f"{log}\n\n{WISH}").title == WISH


def test_a_list_of_tasks_and_an_own_heading_stay():
    text = "# Archive items\n\n- [ ] Add an archive button\n- [x] Hide archived items"

    assert parse_request(text).searched == text


@pytest.mark.parametrize(
    "request_text",
    [
        "Add a due date to items. Do not touch auth or login.",
        "Add a due date to items, but don't change the login code",
        "Add a due date to items without touching `shop/login.py`.",
        "Add a due date to items. Leave login alone.",
        "Add a due date to items\n\n## Out of scope\n\n- Login\n- Passwords",
        "Don't touch login. Add a due date to items.",
    ],
)
def test_what_is_ruled_out_is_not_listed(brief_for, request_text):
    files = listed(brief_for(SHOP, request_text))

    assert (files[0], "shop/login.py" in files) == ("shop/items.py", False)


@pytest.mark.parametrize(
    "text",
    [
        "Don't use the login page for errors",
        "Archive items. Don't change the title when an item is archived.",
        "Do not touch login",
    ],
)
def test_a_wish_in_the_negative_stays_a_wish(text):
    assert (parse_request(text).searched, parse_request(text).ruled_out) == (text, [])


@pytest.mark.parametrize(
    ("request_text", "path"),
    [
        ("Fix the pasword resett", "shop/login.py"),
        ("Make the passwrod longer", "shop/login.py"),
        ("Speed up the serach", "shop/search.py"),
        ("Sort the langauges", "shop/languages.py"),
    ],
)
def test_a_typo_is_mended(brief_for, request_text, path):
    assert listed(brief_for(SHOP, request_text))[:1] == [path]


@pytest.mark.parametrize(
    "request_text",
    [
        "Añadir autenticación de dos factores",
        "Ajouter la pagination de la liste",
        "Adicionar exportação da fatura",
        "Voeg een knop toe aan de pagina",
    ],
)
def test_the_small_words_of_another_language_match_nothing(brief_for, request_text):
    assert listed(brief_for(SHOP, request_text)) == []


@pytest.mark.parametrize(
    "request_text",
    ["Kreditkartendaten verschlüsselt speichern", "Calibrate the telescope mount", "добавить корзину", "asdf qwer"],
)
def test_a_brief_that_found_nothing_is_not_ready(git_repo, request_text):
    git_repo.commit(SHOP)
    brief = run(request_text, git_repo, offline=True)

    assert (brief.scout.located, brief.ready_for_architecture) == (False, False)


@pytest.mark.parametrize(
    ("request_text", "missing"),
    [
        ("Lower the limit in src/pricing/discounts.py", ["src/pricing/discounts.py"]),
        ("Fix the total in `discounts.py`", ["discounts.py"]),
        ("Delete items faster\n\nSee lib/items.py for the loop.", ["lib/items.py"]),
        ("Raise the timeout in config\\app.yaml", ["config/app.yaml"]),
        ("Port items.py to Node.js, as in https://example.com/a/b.py", []),
    ],
)
def test_a_named_file_that_does_not_exist_is_pointed_out(brief_for, request_text, missing):
    report = brief_for(SHOP, request_text).scout

    assert report.unmatched == missing
    assert [question.split("`")[1] for question in report.open_questions] == missing


def test_search_in_a_folder_is_bounded(brief_for):
    report = brief_for(
        {"web/src/hooks/auth.ts": "login();\n", "api/auth.py": "login()\n"}, "Search in web/src/hooks for login"
    ).scout

    assert (report.strategy, [entry.path for entry in report.files]) == ("BOUNDED", ["web/src/hooks/auth.ts"])


def test_a_rename_finds_every_spelling(brief_for):
    files = {
        "a.go": "func GetMemoByShare() {}\n",
        "b.ts": "getMemoByShare();\n",
        "c.py": "get_memo_by_share()\nget_memo_by_shares()\n",
    }

    assert matched(brief_for(files, "Rename GetMemoByShare to GetSharedMemo")) == {
        "a.go": [1],
        "b.ts": [1],
        "c.py": [1],
    }


@pytest.mark.parametrize(
    ("request_text", "named"),
    [
        ("Retry a failed upload with alphaup", {"alphaup"}),
        ("Retry a failed upload with backoff, httpx and click, fresh research", {"backoff", "httpx", "click"}),
        ("Does alphaup retry uploads? Make sure that it does", {"alphaup"}),
        ("Retry uploads using alphaup, backoff, httpx and click", {"alphaup", "backoff", "httpx", "click"}),
    ],
)
def test_each_library_that_is_named_gets_a_topic(git_repo, request_text, named):
    pins = "alphaup==1.0\nbackoff==2.2.1\nhttpx==0.27.0\nclick==8.1.7\n"
    git_repo.commit({"requirements.txt": pins, "upload.py": "def upload(file):\n    pass\n"})

    assert {result.package for result in run(request_text, git_repo, offline=True).research} >= named


def test_no_locale_is_called_fixed_for_a_tag_that_code_may_change(git_repo):
    git_repo.commit(
        {"index.html": '<html lang="en">\n', "src/languages.ts": "document.documentElement.lang = language;\n"}
    )
    brief = run("Add Hebrew as a language", git_repo, offline=True)

    assert "locale" not in brief.spec_findings.model_dump_json()
