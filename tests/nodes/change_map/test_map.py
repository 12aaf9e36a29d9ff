import pytest

from tests.support.cli import blueprint, brief_of

FOODS = "Mark the foods that I have at home"


@pytest.fixture
def scout(git_repo, added):
    return lambda *arguments: brief_of("scout", *arguments, "--repo", git_repo.path)["scout"]


def places(report):
    return {place["path"]: place for place in report["siblings"][0]["places"]}


def paths(report):
    return [file["path"] for file in report["files"]]


@pytest.mark.parametrize("like", ["Tool.on_hand", "Tool.onHand", "`Tool.on_hand`"])
def test_a_field_is_followed_through_every_layer_and_its_namesake_is_left_out(scout, like):
    assert {path: place["line"] for path, place in places(scout(FOODS, "--like", like)).items()} == {
        "app/models/tool.py": 3,
        "app/schema/tool.py": 3,
        "app/migrations/0003_tool.py": 2,
        "web/types/tool.ts": 3,
        "web/pages/tool.vue": 3,
    }


def test_a_stored_field_brings_its_commit_and_a_migration(scout, added):
    report = scout(FOODS, "--like", "Tool.on_hand")

    assert (report["precedents"][0]["commit"], report["precedents"][0]["is_checklist"]) == (added["on_hand"], True)
    [new] = report["new_files"]
    assert (new["path"].startswith("app/migrations/<name>.py"), new["like"]) == (True, "app/migrations/0003_tool.py")


@pytest.mark.parametrize("like", ["--like=--squeeze-blank", "--like=squeezeBlank", "--like=SQUEEZE_BLANK"])
def test_a_flag_is_found_in_any_spelling(scout, added, like):
    report = scout("Add a --squeeze-limit option", like)
    assert set(places(report)) == {"app/cli.py", "completions/pantry.fish"} <= set(paths(report))
    assert (report["siblings"][0]["added_by"], report["new_files"]) == (added["squeeze-blank"], [])


def test_a_new_name_finds_its_family_with_no_hint(scout, added):
    report = scout("Send alerts to Feishu")

    assert report["siblings"][0]["family"] == {"kind": "folders", "name": "app/services/*/", "size": 5}
    assert {"app/channels.py", "app/urls.py"} <= set(paths(report)[:4])
    assert {"app/services/feishu/transport.py", "app/services/feishu/views.py"} == {
        new["path"] for new in report["new_files"]
    }
    assert added["zulip"] in [each["commit"] for each in report["precedents"]]


def test_a_sibling_that_is_not_there_is_reported(scout):
    assert "Tool.colour_code" in scout(FOODS, "--like", "Tool.colour_code")["unmatched"]


def test_the_candidates_begin_with_the_files_and_quote_their_lines(scout, git_repo):
    report = scout("Show a food's shelf code")
    assert [each["path"] for each in report["candidates"]][: len(report["files"])] == paths(report)
    for each in report["candidates"]:
        assert (git_repo.path / each["path"]).read_text().split("\n")[each["line"] - 1].strip() == each["text"]


def test_a_request_for_another_application_is_not_ready(git_repo, added):
    git_repo.commit({f"app/recipes/step_{n}.py": f"def stir_{n}(food):\n    return food.label\n" for n in range(40)})
    request = "Show the lap timer and the tyre pressure of each racing driver on the circuit map"

    brief = brief_of(request, "--repo", git_repo.path, "--offline")

    assert (brief["scout"]["located"], brief["ready_for_architecture"]) == (False, False)
    assert "lap timer" in brief["scout"]["unmatched"]
    assert "--term" in brief["not_ready_because"][0]


def test_the_page_says_what_to_change_before_the_history(git_repo, added):
    page = blueprint("scout", FOODS, "--like", "Tool.on_hand", "--repo", git_repo.path).stdout
    assert (
        page.index("## What to copy")
        < page.index("`Tool.on_hand` is at")
        < page.index(added["on_hand"][:8], page.index("## How it was done"))
    )


def test_a_commit_that_only_moved_the_sibling_did_not_add_it(scout, git_repo):
    git_repo.commit(
        {"app/cli.py": "def build(parser):\n    pass\n", "app/options.py": "import argparse\n"}, "Make room"
    )
    git_repo.commit({"app/people.py": "def read_theme():\n    pass\n"}, "Read the theme")
    git_repo.commit(
        {"app/people.py": "", "app/options.py": "import argparse\ndef read_theme():\n    pass\n"}, "Sort it out"
    )
    assert scout("Read the pager too", "--like", "read_theme")["siblings"][0]["added_by"] is None


def test_a_function_with_a_longer_name_is_not_part_of_a_footprint(scout, git_repo):
    store = "class Store:\n" + "".join(f"    def {name}(self): ...\n" for name in ("get_memo", "put_memo", "drop_memo"))
    uses = {"app/show.py": "store.get_memo()\n", "app/hide.py": "store.get_memo_visibility()\n"}
    git_repo.commit({"app/store.py": store} | uses)
    assert set(places(scout("Count the memos", "--like", "Store.get_memo"))) == {"app/store.py", "app/show.py"}


def test_the_file_with_most_of_a_terms_lines_leads(scout, git_repo):
    views = "".join(f"class View{number}:\n    paginate_by = 20\n\n\n" for number in range(14))
    pager = "class Paginator:\n    def show_more_rows(self):\n        return self.paginate_by\n"
    git_repo.commit({"app/lists.py": views, "app/pagination.py": pager})

    assert paths(scout("Show more rows of foods at once", "--term", "paginate"))[0] == "app/lists.py"


def test_without_a_sibling_no_commit_is_called_a_checklist(scout):
    report = scout("Let me see where a tool is kept")

    assert {each["is_checklist"] for each in report["precedents"]} == {False}
