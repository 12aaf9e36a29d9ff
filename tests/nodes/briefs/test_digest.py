from nodes.briefs.digest import check_digest_of, digest_of
from state.brief import Brief
from state.evidence import Evidence, Statement
from state.ranked import FileEntry
from state.recheck import Checked, Recheck
from state.review import SpecFindings
from state.scout import ScoutReport


def test_quotes_from_outside_keep_their_place_when_the_budget_is_spent():
    evidence = {f"E{n}": Evidence(kind="file", path=f"{n}.py", lines=[1, 2], quote=str(n) * 1200) for n in range(1, 7)}
    evidence["E7"] = Evidence(kind="package", package="pay", version="1", path="README", quote="7" * 1200)
    files = [FileEntry(path=f"{n}.py", role="logic", why="", sure=True, evidence=[f"E{n}"]) for n in range(1, 7)]
    findings = SpecFindings(questions=[Statement(text="Which key?", evidence=["E7"])])

    digest = digest_of(
        Brief(run_id="1", request="x", scout=ScoutReport(files=files), spec_findings=findings, evidence=evidence)
    )

    assert [n for n in range(1, 8) if str(n) * 1200 in digest.page] == [1, 2, 3, 4, 7]
    assert all(f"`{n}.py:1`" in digest.page for n in (5, 6))
    assert len(digest.model_dump_json()) <= 8000
    assert digest.open_questions == ["Which key?"]


def test_a_huge_brief_is_cut():
    digest = digest_of(
        Brief(run_id="1", request="x", decided=["word " * 20_000], not_ready_because=["why " * 999] * 99)
    )

    assert len(digest.model_dump_json()) < 32_000


def test_a_check_lists_only_the_differences_worst_first():
    standings = ["holds"] * 50 + ["moved"] * 30 + ["changed", "gone"]
    items = [
        Checked(kind="evidence", id=f"E{n}", place="a.py", standing=standing) for n, standing in enumerate(standings)
    ]

    digest = check_digest_of(Recheck(run_id="1", still_true=False, items=items))

    assert digest.counts == {"holds": 50, "moved": 30, "changed": 1, "gone": 1}
    assert [item.standing for item in digest.differences] == ["gone", "changed"] + ["moved"] * 18
