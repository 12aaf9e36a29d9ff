import json

from configs.options import Options
from graphs.blueprint.stored import check_brief
from tests.support.cli import REQUEST, SHOP, blueprint
from tests.support.running import run
from tests.support.scouted import scouted


def standings(repo, target=None, **options):
    result = check_brief(target and str(target), Options(repo=str(repo.path), **options), print)
    return {item.place: (item.standing, item.note) for item in result.items}


def write_brief(path, evidence, absent=()):
    scout = {"absences": [{"terms": list(absent), "files_searched": 5}]}
    path.write_text(
        json.dumps(
            {"format": 1, "run_id": "old", "request": REQUEST, "scout": scout, "evidence": dict(enumerate(evidence))},
            indent=2,
        )
    )
    return path


def test_evidence_holds_has_moved_has_changed_or_is_gone(git_repo, tmp_path):
    line = "def refund(order, amount, reason):"
    kept = git_repo.commit(
        dict.fromkeys(["holds.py", "moved.py", "changed.py", "emptied.py", "deleted.py"], line + "\n"), "Add refunds"
    )
    dropped = git_repo.commit({}, "Try something")
    git_repo.git("reset", "--hard", "HEAD~")
    git_repo.write(
        {
            "moved.py": f"import os\n\n{line}\n",
            "changed.py": "def refund(order, amount):\n",
            "emptied.py": "pass\n",
            "deleted.py": None,
        }
    )
    files = [
        {"kind": "file", "path": f"{name}.py", "lines": [1, 1], "quote": line}
        for name in ("holds", "moved", "changed", "emptied", "deleted")
    ]
    commits = [
        {"kind": "commit", "commit": kept, "quote": "Add refunds"},
        {"kind": "commit", "commit": dropped, "quote": "Try something"},
    ]

    assert standings(git_repo, write_brief(tmp_path / "brief.json", files + commits)) == {
        "holds.py:1": ("holds", ""),
        "moved.py:1": ("moved", "now at moved.py:3"),
        "changed.py:1": ("changed", ""),
        "emptied.py:1": ("gone", ""),
        "deleted.py:1": ("gone", ""),
        f"commit {kept[:8]}": ("holds", ""),
        f"commit {dropped[:8]}": ("gone", "no longer in this branch's history"),
    }


def test_an_absence_ends_but_not_by_the_briefs_own_words(shop):
    brief = write_brief(shop.path / "brief.json", [], ["rate limit", "redis"])
    shop.write({"shop/limits.py": "class RateLimiter: ...\n"})
    assert standings(shop, brief) == {
        'no "rate limit"': ("changed", "now in shop/limits.py"),
        'no "redis"': ("holds", ""),
    }


def test_a_changed_locked_version_outdates_its_passages(shop, archives):
    run(REQUEST, shop, libraries=["payclient", "jobqueue"])
    fresh = blueprint("check", cwd=shop.path)
    assert fresh.returncode == 0 and fresh.stdout.splitlines()[-1].startswith("Still true")

    shop.write(
        {"requirements.txt": SHOP["requirements.txt"].replace("1.2.0", "1.3.0").replace("jobqueue==2.0.0\n", "")}
    )

    found = standings(shop)
    assert found["payclient 1.2.0"] == ("changed", "now 1.3.0")
    assert found["jobqueue 2.0.0"] == ("gone", "no longer a dependency")
    assert {value for place, value in found.items() if place.startswith("payclient 1.2.0, README.md")} == {
        ("changed", "now 1.3.0")
    }
    assert blueprint("check", cwd=shop.path).returncode == 1


def test_pages_are_read_again_only_with_web(shop, server, tmp_path):
    server.routes["/same"] = "<main><p>Refunds take five days.</p></main>"
    pages = [
        {"kind": "web", "url": f"{server.url}/{name}", "quote": "Refunds take five days."}
        for name in ("same", "removed")
    ]
    brief = write_brief(tmp_path / "brief.json", pages)

    assert [standing for standing, _ in standings(shop, brief).values()] == ["unchecked", "unchecked"]
    assert server.received == []
    assert [standing for standing, _ in standings(shop, brief, web=True, allow_hosts=[server.host]).values()] == [
        "holds",
        "gone",
    ]


def test_a_name_that_another_file_now_uses_has_changed(git_repo, tmp_path):
    git_repo.commit({"tax.py": "def round_vat(): ...\n", "cart.py": "round_vat()\n"})
    saved = tmp_path / "brief.json"
    saved.write_text(scouted(git_repo, "Make `round_vat` round down").model_dump_json())
    place = 'the files with "round_vat"'
    assert standings(git_repo, saved)[place] == ("holds", "")

    git_repo.write({"cart.py": "round_vat()\nround_vat()\n"})
    assert standings(git_repo, saved)[place] == ("moved", "the same files, with other counts")

    git_repo.write({"invoice.py": "round_vat()\n"})
    assert standings(git_repo, saved)[place] == ("changed", "now also in invoice.py")
