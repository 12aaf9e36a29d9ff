"""The page of an upgrade, rendered from stored results and from whole runs."""

import json

import pytest

from configs.options import Options
from nodes.briefs.digest import digest_of
from nodes.briefs.formats import render
from nodes.briefs.page import LINE_LIMIT
from nodes.critique.check import recheck
from nodes.critique.critic import objections_by_code, without_disqualified
from nodes.repository.repository import Repository
from state.brief import Brief
from state.research import ApiChange, Finding, Objection, TopicResult
from tests.support.package_index import PackageIndex
from tests.support.running import run

KETTLE = {"question": "Upgrade", "kind": "docs", "purpose": "upgrade", "ecosystem": "pypi", "package": "kettle"}
KETTLE |= {"current_version": "1.0", "version": "2.0", "status": "answered"}
CHECKED = KETTLE | {"checked_with": "ty 1.5.0", "checked_files": 3, "importers": ["a.py", "b.py", "c.py"]}
APP = {"app.py": "from kettle import boil\n\nboil()\n", "requirements.txt": "kettle==1.0.0\n"}
LOUD = {"z/loud.py": "from kettle import whistle\n"}


def change(name, kind, *places, **fields):
    return ApiChange(name=name, kind=kind, count=len(places), places=list(places), **fields)


def brief_with(*results):
    research = [TopicResult(**result) for result in results]
    return Brief(run_id="r", request="Upgrade", is_upgrade=True, ready_for_architecture=True, research=research)


def lines_of(brief):
    return render(brief).partition("\n## Evidence")[0].splitlines()


@pytest.fixture
def kettles(server, monkeypatch):
    index = PackageIndex(server).use(monkeypatch)
    for version in ("0.9.0", "1.0.0"):
        index.publish_pypi("kettle", version, {"kettle/__init__.py": "def boil(): ...\ndef whistle(): ...\n"})
    index.publish_pypi("kettle", "2.0.0", {"kettle/__init__.py": "def boil(): ...\n"})
    return index


def test_breaks_deprecations_and_mentions_each_have_their_section():
    changes = [
        change("whistle", "removed", "a.py:9", "a.py:1", replacement="sing"),
        change("boil", "changed", "a.py:4", how="No argument provided for `litres`"),
        change("pour", "deprecated", "b.py:2"),
        change("Lid", "mentioned", "b.py:7", how="`Lid` now locks."),
    ]
    page = lines_of(brief_with(CHECKED | {"changes": changes, "not_checked": ["Templates were not checked."]}))
    assert [line for line in page[1:-1] if line] == [
        "Ready to plan: 2 breaking changes found, in 1 file",
        "## What kettle 1.0 → 2.0 breaks",
        "- `whistle` is gone; the release names `sing`. At `a.py:1,9`.",
        "- `boil`: No argument provided for `litres`. At `a.py:4`.",
        "## Deprecated in kettle",
        "- `pour` is deprecated. At `b.py:2`.",
        "## To read: the changelog of kettle names these, which are not known to break",
        "- `Lid`: `Lid` now locks. At `b.py:7`.",
        "## Where it is used",
        "- Imported by 3 files. Nothing was reported in `c.py`.",
        "## What was checked",
        "- kettle 1.0 → 2.0: type-checked 3 files with ty 1.5.0.",
        "- Templates were not checked.",
        "- A type checker does not see changes in behaviour, so more may break than is listed.",
    ]


@pytest.mark.parametrize(
    ("result", "verdict"),
    [
        (CHECKED, "Ready to plan: no break was found, but a type checker does not see changes in behaviour"),
        (
            KETTLE | {"compared_names": 2},
            "Ready to plan: no break was found, but the only check was of 2 imported names",
        ),
    ],
)
def test_finding_nothing_is_no_all_clear(result, verdict):
    assert lines_of(brief_with(result))[1] == verdict


def test_a_crowded_page_keeps_to_its_limit_and_still_says_what_was_checked():
    changes = [change(f"name{number}", "removed", f"a.py:{number + 1}") for number in range(150)]
    page = lines_of(brief_with(CHECKED | {"changes": changes}))
    assert len(page) <= LINE_LIMIT
    assert "- kettle 1.0 → 2.0: type-checked 3 files with ty 1.5.0." in page


def test_a_group_of_many_packages_keeps_what_was_checked():
    kinds = ("removed", "deprecated", "mentioned")
    changes = [change("name", kind, "a.py:1") for kind in kinds]
    page = lines_of(brief_with(*(CHECKED | {"package": f"p{number}", "changes": changes} for number in range(30))))
    assert len(page) <= LINE_LIMIT
    assert any(line.startswith("## What was checked") for line in page)


@pytest.mark.parametrize(
    ("replacement", "line"),
    [
        (None, "- `pour` is deprecated. Use `serve` instead. At `a.py:1`."),
        ("serve", "- `pour` is deprecated; the release names `serve`. At `a.py:1`."),
    ],
)
def test_a_deprecation_is_said_once(replacement, line):
    how = "The function `pour` is deprecated: The `pour` method is deprecated; use `serve` instead."
    deprecation = change("pour", "deprecated", "a.py:1", how=how, replacement=replacement)
    assert line in lines_of(brief_with(CHECKED | {"changes": [deprecation]}))


def test_a_ranked_changelog_entry_is_left_off_a_type_checked_page():
    findings = [Finding(text=text, source="packages") for text in ("Changed in 2.0: Less steam.", "It has a guide.")]
    page = lines_of(
        brief_with(CHECKED | {"changes": [change("kettle.boil", "removed", "a.py:1")], "findings": findings})
    )
    assert ("- Changed in 2.0: Less steam." in page, "- It has a guide." in page) == (False, True)


def test_places_that_do_not_fit_are_counted():
    many = change("boil", "removed", *(f"{name}.py:1" for name in "abcdef"))
    line = "- `boil` is gone. On 6 lines in 6 files, such as `a.py:1`, `b.py:1`, `c.py:1`, `d.py:1`."
    assert line in lines_of(brief_with(CHECKED | {"changes": [many]}))


def test_the_html_page_has_the_breaks():
    html = render(brief_with(CHECKED | {"changes": [change("whistle", "removed", "a.py:1")]}), "html")
    assert "<code>whistle</code> is gone" in html


def test_a_result_stored_without_importers_is_not_said_to_have_none():
    page = "\n".join(lines_of(brief_with(KETTLE | {"findings": [Finding(text="It has a guide.")]})))
    assert "No import" not in page
    assert "did not record what it checked" in page


def test_the_critic_leaves_checked_changes_alone():
    result = TopicResult(**CHECKED, changes=[change("whistle", "removed", "a.py:1")])
    assert objections_by_code([result], {}, set()) == []
    result.findings = [Finding(text="It has a guide.")]
    kept = without_disqualified(result, [Objection(topic=result.id, check="quote", text="", finding=0)])
    assert (kept.status, len(kept.changes)) == ("answered", 1)


def test_a_run_leads_with_the_file_that_breaks(kettles, git_repo):
    git_repo.commit(APP | LOUD)
    brief = run("Upgrade kettle to 2.0.0", git_repo)
    assert lines_of(brief)[1] == "Ready to plan: 1 breaking change found, in 1 file"
    assert [file.path for file in digest_of(brief).files[:2]] == ["z/loud.py", "requirements.txt"]
    assert [result.purpose for result in brief.research] == ["upgrade"]


def test_the_stated_version_is_compared_and_the_locked_one_named(kettles, git_repo, tmp_path):
    git_repo.commit(APP)
    brief = run("Bump kettle from 0.9.0 to 2.0.0", git_repo)
    assert "- The request starts from 0.9.0, but the project has 1.0.0." in lines_of(brief)
    assert recheck(brief, Repository(git_repo.path), tmp_path / "index", Options()).still_true


def test_a_package_that_is_only_imported_is_compared(kettles, git_repo):
    git_repo.commit(LOUD)
    brief = run("Upgrade kettle from 1.0.0 to 2.0.0", git_repo)
    assert (brief.ready_for_architecture, len(brief.research[0].breaks)) == (True, 1)


def test_a_package_that_is_only_imported_may_be_private(kettles, git_repo):
    git_repo.commit(LOUD | {"requirements.txt": "--index-url https://wheels.example.test/simple\n"})
    brief = run("Upgrade kettle from 1.0.0 to 2.0.0", git_repo)
    assert (brief.research[0].public, brief.coverage.sent) == (False, [])


def test_an_upgrade_that_was_not_compared_is_not_ready(kettles, git_repo):
    git_repo.commit(APP)
    brief = run("Upgrade kettle to 2.0.0", git_repo, offline=True)
    assert lines_of(brief)[1] == "Not ready: nothing was compared for kettle"


def test_a_package_that_no_file_imports_is_said_to_be_so(kettles, git_repo):
    git_repo.commit(APP | {"app.py": "print()\n"})
    assert "no import of" in render(run("Upgrade kettle to 2.0.0", git_repo)).lower()


def test_a_name_that_the_project_lacks_is_not_passed_over(kettles, git_repo):
    git_repo.commit(APP)
    brief = run("Upgrade kettle to 2.0.0 and teapot to 3.0", git_repo)
    assert brief.not_ready_because == ["nothing was compared for teapot"]


def test_python_itself_is_looked_up_nowhere(kettles, git_repo):
    git_repo.commit({"app.py": "import imp\n", ".python-version": "3.8.2\n"})
    brief = run("Upgrade to Python 3.13", git_repo)
    assert [(each.package, each.current_version, each.version) for each in brief.research] == [
        ("python", "3.8.2", "3.13")
    ]
    assert brief.coverage.sent == []


def test_no_upgrade_is_deferred_for_want_of_a_slot(kettles, git_repo):
    names = [f"pot{number}" for number in range(12)]
    git_repo.commit({"package.json": json.dumps({"dependencies": dict.fromkeys(names, "1.0.0")})})
    body = "\n".join(f"Updates `{name}` from 1.0.0 to 2.0.0" for name in names)
    brief = run(f"Bump the npm group with 12 updates\n\n{body}", git_repo)
    assert [len(result.queries) for result in brief.research] == [1] * 12
