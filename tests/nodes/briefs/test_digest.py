from nodes.briefs.digest import check_digest_of, digest_of
from state.brief import Brief, CheckedItem, Recheck
from state.evidence import Evidence, Statement
from state.research import SpecFindings


def test_quotes_from_outside_are_kept_while_they_fit_and_the_others_are_named():
    evidence = {
        f"E{n}": Evidence(kind="package", package="pay", version="1", path=f"{n}.md", quote=str(n) * 1200)
        for n in range(1, 8)
    }
    questions = [Statement(text="Which key?", evidence=[name]) for name in evidence]

    digest = digest_of(
        Brief(run_id="1", request="x", spec_findings=SpecFindings(questions=questions), evidence=evidence)
    )

    assert [n for n in range(1, 8) if str(n) * 1200 in digest.page] == [1, 2, 3, 4, 5]
    assert "Not quoted here, for length: E6 `pay 1, 6.md`, E7 `pay 1, 7.md`." in digest.page
    assert len(digest.model_dump_json()) <= 8000


def test_a_huge_brief_is_cut():
    digest = digest_of(
        Brief(run_id="1", request="x", decided=["word " * 20_000], not_ready_because=["why " * 999] * 99)
    )

    assert len(digest.model_dump_json()) < 32_000


def test_a_check_lists_only_the_differences_worst_first():
    standings = ["holds"] * 50 + ["moved"] * 30 + ["changed", "gone"]
    items = [
        CheckedItem(kind="evidence", id=f"E{n}", place="a.py", standing=standing)
        for n, standing in enumerate(standings)
    ]

    digest = check_digest_of(Recheck(run_id="1", still_true=False, items=items))

    assert digest.counts == {"holds": 50, "moved": 30, "changed": 1, "gone": 1}
    assert [item.standing for item in digest.differences] == ["gone", "changed"] + ["moved"] * 18
