import json

import pytest

from nodes.briefs.gem import render_gem
from tests.support.cli import blueprint
from tests.support.scouted import CHECKOUT, said, scouted


@pytest.fixture
def shop(git_repo):
    git_repo.commit(CHECKOUT)
    return git_repo


@pytest.fixture
def task_file(tmp_path):
    def write(definition, **snapshot):
        task = {"plan_id": "vat-fix", "task_id": "look-1", "task_definition": definition, "context_snapshot": snapshot}
        (tmp_path / "task.json").write_text(json.dumps(task))
        return str(tmp_path / "task.json")

    return write


def result(*arguments, **flags):
    return json.loads(render_gem(scouted(*arguments, **flags)))


def test_a_task_goes_in_and_a_result_comes_out(shop, task_file):
    task = task_file(
        {"objective": "Where is VAT rounded?", "exploration_mode": "trace", "max_searches": 6, "max_depth": 2}
    )

    gem = json.loads(blueprint("scout", "--task", task, "--format", "gem", cwd=shop.path).stdout)

    assert list(gem) == ["status", "plan_id", "task_id", "mode", "tldr", "evidence", "budget"]
    assert (gem["status"], gem["plan_id"], gem["task_id"], gem["mode"]) == ("completed", "vat-fix", "look-1", "trace")
    assert (
        gem["tldr"]
        == "`round_vat` is defined at `shop/tax.py:1`. One chain: `place_order` → `total_price` → `round_vat`."
    )
    assert [(item["type"], item["file"], item["line"]) for item in gem["evidence"][:3]] == [
        ("match", "shop/tax.py", 1),
        ("dependency", "shop/pricing.py", 5),
        ("dependency", "shop/orders.py", 5),
    ]
    assert (gem["budget"]["depth_hops"], gem["budget"]["exhausted"]) == (2, True)


def test_trusted_files_are_not_read_again_and_the_others_are_verified(shop, task_file):
    digest = {"relevant_files": ["./shop/tax.py", "admin\\reports.py", "gone.py"]}
    task = task_file({"objective": "-"}, research_digest=digest, reuse_notes=[{"path": "shop/tax.py", "trust": "high"}])

    brief = scouted(shop, "Where is round_vat?", task=task)

    echo = brief.scout.task
    assert (echo.trusted, echo.verified, echo.missing) == (["shop/tax.py"], ["admin/reports.py"], ["gone.py"])
    assert brief.scout.search.budget.files_read == 1
    assert brief.warnings == ["The task lists gone.py, which is not among the files scouted."]


def test_the_focus_adds_terms_further_questions_are_answered_and_flags_win(shop, task_file):
    questions = ["Where is place_order?", "Where are the zebras?"]
    task = task_file(
        {"objective": "-", "focus_area": "yearly reports", "research_questions": questions, "exploration_mode": "deep"}
    )

    brief = scouted(shop, "Make it faster", task=task, mode="scan")

    assert (brief.scout.files[0].path, brief.scout.mode) == ("admin/reports.py", "scan")
    assert 'On "Where is place_order?": `place_order` is defined at `shop/orders.py:4`.' in said(brief)
    assert json.loads(render_gem(brief))["next_questions"] == ["Where are the zebras?"]


def test_only_a_change_gets_a_complexity_hint_and_only_a_budget_is_reported(shop):
    change = result(shop, "Make round_vat round down")

    assert list(change) == ["status", "mode", "workflow_complexity_hint", "tldr", "evidence"]
    assert 3 <= len(change["evidence"]) <= 8
    assert "workflow_complexity_hint" not in result(shop, "Where is round_vat?")


def test_an_inventory_is_not_cut_to_eight(shop):
    shop.write({"shop/many.py": "round_vat(1)\n" * 10})

    assert len(result(shop, "Which lines mention round_vat?", mode="audit")["evidence"]) == 17


def test_no_answer_needs_revision(shop):
    gem = result(shop, "Where is zebra_stripes?")

    assert (gem["status"], gem["fail"]) == ("needs_revision", "needs_replan")
