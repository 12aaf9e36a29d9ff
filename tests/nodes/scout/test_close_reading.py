import os
from collections import Counter

import pytest

from nodes.scout.folders import folder_score, folder_tree
from tests.support.scouted import CHECKOUT, surveyed

BODY = "def handle_{0}(request) -> str:\n" + "    value = request.compute(alpha, beta, gamma)\n" * 10


@pytest.mark.parametrize(
    ("folder", "terms", "recent", "score"),
    [
        ("src", [], False, 88),
        ("src/components", [], False, 86),
        ("billing", [], False, 48),
        ("utils", [], True, 68),
        ("tests/models", [], False, 26),
        ("plugins/invoices", ["invoic"], False, 66),
        ("src/invoices", ["invoic"], True, 100),
        ("dist/a/b/c", [], False, 1),
        ("src/node_modules/invoices", ["invoic"], True, 0),
    ],
)
def test_folder_scores(folder, terms, recent, score):
    assert folder_score(folder, terms, recent) == score


def test_a_large_survey_stops_when_chunks_find_nothing_new(git_repo):
    git_repo.write({f"src/part{n // 50}/m{n}.py": BODY.format(n) for n in range(2600)})

    report, evidence_log = surveyed(git_repo, "Give an overview", {})

    record = report.search
    assert (record.chunks, record.chunks_read, record.merges) == (6, 4, 1)
    assert record.stop_reason == "three chunks in a row found 80% the same patterns as the one before"
    assert record.budget.characters >= 10 * record.characters_kept
    assert (record.budget.exhausted, evidence_log.not_covered) == (False, [])
    assert Counter(file.role for file in report.key_files) == {"core": 10}


def test_past_the_characters_an_overflow_pass_takes_the_rest_and_it_is_named(git_repo):
    git_repo.write({f"src/part{n // 5:03}/m{n}.py": BODY.format(n) * 3 for n in range(700)})

    report, evidence_log = surveyed(git_repo, "Speed up compute", {}, paths=["src"])

    assert 320_000 <= report.search.budget.characters <= 400_000
    assert (len(report.search.overflow), report.search.budget.exhausted, report.partial) == (50, True, False)
    assert [entry for entry in evidence_log.not_covered if entry.startswith("close reading of")]


def test_a_limit_on_files_cuts_off_the_least_important_folders(git_repo):
    git_repo.commit({f"{folder}/m{n}.py": BODY.format(n) for folder in ("app", "scripts") for n in range(3)})

    report, evidence_log = surveyed(git_repo, "Rename zebra", {"max_files_analyzed": 3}, strategy="BOUNDED")

    assert evidence_log.not_covered == [
        "close reading of 3 files in `scripts/` (`scout.max_files_analyzed` is reached)"
    ]
    assert report.files_scanned == 6


def test_the_survey_keeps_to_the_depth_limit_but_search_does_not(git_repo):
    files = {"a/x.py": "x = 1\n", "a/b/x.py": "x = 1\n", "a/b/c/x.py": "def zebra(): ...\n", "main.py": "x = 1\n"}
    git_repo.commit(files)

    assert surveyed(git_repo, "Paint nothing", {"depth_limit": 2})[0].search.budget.files_read == 3
    report, _ = surveyed(git_repo, "Where is zebra?", {"depth_limit": 2})
    assert (report.files[0].path, report.tree) == ("a/b/c/x.py", ["a/ (3 files)", "  b/ (2 files)"])


def test_the_tree_has_thirty_lines_at_most_and_joins_lone_folders():
    paths = [f"src/main/java/p{n % 40}/q{n % 7}/f{n}.java" for n in range(2000)]

    tree = folder_tree(paths, paths, 4)

    assert (len(tree) <= 30, tree[0], tree[-1]) == (True, "src/main/java/ (2,000 files)", "  … 28 more folders")


def test_a_time_out_gives_a_partial_report_with_what_to_inspect(git_repo):
    git_repo.commit(CHECKOUT)

    report, _ = surveyed(git_repo, "Round the VAT down", {"timeout_seconds": 0})

    assert (report.partial, report.timed_out, report.absences) == (True, True, [])
    assert "shop/" in report.inspect_by_hand
    assert report.search.stop_reason == "the time ran out"


def test_an_unreadable_folder_gives_a_partial_report(tmp_path, git_repo, monkeypatch):
    git_repo.write(CHECKOUT)
    (git_repo.path / ".git").rename(tmp_path / "no-git")
    scandir = os.scandir

    def refusing(path):
        """Permissions do not stop root, under which tests may run."""
        if str(path).endswith("/admin"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    report, evidence_log = surveyed(git_repo, "Round the VAT down", {})

    assert (report.partial, report.timed_out, report.inspect_by_hand) == (True, False, ["admin/"])
    assert "shop/tax.py" in [entry.path for entry in report.files]
    assert "`admin/` (cannot be read; inspect by hand)" in evidence_log.not_covered
