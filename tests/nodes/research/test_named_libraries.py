"""Whole runs on requests that name libraries."""

import json

import pytest

from tests.support.package_index import PackageIndex
from tests.support.package_source import README
from tests.support.running import resume, run, statuses

APP = {"app.py": "from kettle import boil\n\nboil()\n"}


@pytest.fixture
def index(server, monkeypatch):
    return PackageIndex(server).use(monkeypatch)


@pytest.fixture
def kettles(index):
    index.publish_pypi("kettle", "1.0.0", {"kettle/__init__.py": "def boil(): ...\ndef whistle(): ...\n"})
    index.publish_pypi("kettle", "2.0.0", {"kettle/__init__.py": "def boil(): ...\n"})


@pytest.mark.parametrize(("python", "is_ready"), [("3.10", False), ("3.12", True)])
def test_a_range_under_a_marker_blocks_an_upgrade_on_that_python(index, kettles, git_repo, python, is_ready):
    needs = 'Requires-Dist: kettle<2; python_version < "3.11"\nRequires-Dist: kettle>=1; python_version >= "3.11"'
    index.publish_pypi("teapot", "1.0.0", {}, wheel=True, metadata=needs)
    git_repo.commit(APP | {"requirements.txt": "kettle==1.0.0\nteapot==1.0.0\n", ".python-version": python})

    brief = run("Upgrade kettle to 2.0.0", git_repo)

    assert (brief.ready_for_architecture, "teapot" in " ".join(brief.not_ready_because)) == (is_ready, not is_ready)


def test_an_upgrade_is_compared_again_after_the_code_has_changed(kettles, git_repo):
    git_repo.commit(APP | {"requirements.txt": "kettle==1.0.0\n"})
    assert run("Upgrade kettle to 2.0.0", git_repo).research[0].changes == []
    git_repo.commit({"loud.py": "from kettle import whistle\n"})
    assert [each.name for each in run("Upgrade kettle to 2.0.0", git_repo).research[0].changes] == ["kettle.whistle"]


def test_each_of_three_named_libraries_answers_its_own_part(index, git_repo):
    parts = {
        "fetchlib": "send traffic through a proxy",
        "sheetlib": "freeze the header row",
        "maillib": "attach a file",
    }
    for name, part in parts.items():
        text = f"# {name}\n\n## Installing\n\nUse pip.\n\n## How to {part}\n\nTo {part}, call `{name}.do_it()`.\n"
        index.publish_pypi(name, "1.0.0", {"README.md": text})
    git_repo.commit({"app.py": "import os\n", "requirements.txt": "".join(f"{name}==1.0.0\n" for name in parts)})

    brief = run(", and ".join(f"{part} with {name}" for name, part in parts.items()).capitalize(), git_repo)

    assert statuses(brief) == dict.fromkeys(parts, "answered")


def test_a_product_is_found_in_the_variant_that_the_project_has(index, git_repo):
    index.publish_npm("puppeteer-core", "22.0.0", {"README.md": README})
    git_repo.commit({"package.json": json.dumps({"dependencies": {"puppeteer-core": "22.0.0"}}), "app.js": "run()\n"})
    assert statuses(run("Send Puppeteer's traffic through a proxy", git_repo)) == {"puppeteer-core": "answered"}


def test_an_extra_index_holds_back_only_what_may_come_from_it(index, git_repo):
    for name in ("httpx", "ourlib"):
        index.publish_pypi(name, "1.0.0", {"README.md": README})
    requirements = "--extra-index-url https://wheels.example.test/simple\nhttpx==1.0.0\nourlib==1.0.0\n"
    git_repo.commit({"requirements.txt": requirements, "app.py": "import httpx, ourlib\n"})

    brief = run("Send traffic through a proxy", git_repo, libraries=["httpx", "ourlib"])

    assert statuses(brief) == {"httpx": "answered", "ourlib": "deferred"}
    assert "leaves room for another source" in next(r.cause for r in brief.research if r.package == "ourlib")


def test_a_wheel_is_downloaded_once_from_an_index_that_serves_no_metadata(index, server, git_repo):
    routes = [
        index.publish_pypi(name, version, {f"{name}/__init__.py": "def boil(): ...\n"}, wheel=True)
        for name, version in [("kettle", "1.0.0"), ("kettle", "2.0.0"), ("teapot", "1.0.0")]
    ]
    git_repo.commit(APP | {"requirements.txt": "kettle==1.0.0\nteapot==1.0.0\n"})

    resume(run("Upgrade kettle to 2.0.0", git_repo).run_id, git_repo)
    run("Upgrade kettle to 2.0.0", git_repo)

    assert [server.paths.count(route) for route in routes] == [1, 1, 1]
