"""An agent hands in its reading of a brief."""

import json

import pytest

from tests.support.cli import REQUEST, blueprint, brief_of

CLAIM = {"text": "`cancel` refunds the whole order.", "cites": ["shop/orders.py:4-5"]}


@pytest.fixture
def first(shop):
    return brief_of(REQUEST, "--repo", shop.path, "--offline")


@pytest.fixture
def conclude(shop, first):
    def conclude(**reading):
        return brief_of("conclude", first["run_id"], "--repo", shop.path, stdin=json.dumps(reading))

    return conclude


def paths(brief):
    return [file["path"] for file in brief["scout"]["files"]]


def test_chosen_files_lead_and_dropped_ones_go(conclude):
    chosen = [
        {"path": "shop/catalogue.py", "line": 2, "why": "lists what is refunded"},
        {"path": "./shop/refunds.py:5"},
    ]
    brief = conclude(files=chosen, drop=["shop/orders.py", "never/listed.py"])

    assert [(file["path"], file["line"]) for file in brief["scout"]["files"][:2]] == [
        ("shop/catalogue.py", 2),
        ("shop/refunds.py", 5),
    ]
    assert "shop/orders.py" not in paths(brief)
    assert brief["scout"]["files"][1]["tests"] == ["tests/test_refunds.py"]
    assert brief["rejected"] == []


def test_a_claim_is_quoted_by_code_and_marked_as_the_readers(shop, first, conclude):
    brief = conclude(claims=[CLAIM], questions=[{"text": "May a refund be sent twice?"}])

    [answer] = brief["answer"]
    assert (answer["text"], answer["by_reader"]) == (CLAIM["text"], True)
    assert brief["evidence"][answer["evidence"][0]]["quote"] == "def cancel(order):\n    refund(order)"
    assert "May a refund be sent twice?" in [each["text"] for each in brief["spec_findings"]["questions"]]
    for command in ("resume", "check"):
        assert "reading is not" in blueprint(command, first["run_id"], "--repo", shop.path).stdout


def test_it_can_be_called_again_from_another_process_and_keeps_what_is_left_out(shop, first, conclude):
    conclude(claims=[CLAIM])
    reading = json.dumps({"files": [{"path": "shop/catalogue.py"}]})
    brief = brief_of("conclude", first["run_id"], "--repo", shop.path, stdin=reading, process=True)
    assert (paths(brief)[0], brief["answer"][0]["text"]) == ("shop/catalogue.py", CLAIM["text"])


def test_a_feature_that_the_reader_found_is_not_ready(conclude):
    brief = conclude(already_exists=CLAIM)
    assert (brief["ready_for_architecture"], brief["scout"]["already_exists"]["text"]) == (False, CLAIM["text"])


def test_a_reader_that_invents_everything_gets_nothing_into_the_evidence(shop, first, conclude, tmp_path):
    (tmp_path / "outside.txt").write_text("kept outside\n")
    (shop.path / "link.txt").symlink_to(tmp_path / "outside.txt")
    shop.write({".env": "kept outside\n"})
    refused = {
        "shop/payments.py:1": "not among the files",
        "shop/orders.py:90": "has lines 1 to 5",
        f"{tmp_path}/outside.txt:1": "outside the repository",
        "link.txt:1": "refused",
        ".env:1": "may hold secrets",
        "E99": "no such id",
    }
    brief = conclude(
        files=[{"path": "../outside.txt"}],
        claims=[{"text": "It is so.", "cites": [cite]} for cite in refused],
        questions=[{"text": "Is it so?", "cites": ["abcdef123456"]}],
        already_exists={"text": "`retry_forever` does it.", "cites": ["shop/orders.py:4"]},
    )

    reasons = [each["reason"] for each in brief["rejected"]]
    expected = ["outside the repository", *refused.values(), "no such commit", "is in none of the files"]
    assert [part for part, reason in zip(expected, reasons, strict=True) if part not in reason] == []
    assert (brief["answer"], paths(brief), brief["scout"]["already_exists"]) == ([], paths(first), None)
    assert {each["quote"] for each in brief["evidence"].values()} == {
        each["quote"] for each in first["evidence"].values()
    }
    assert "kept outside" not in json.dumps(brief)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{files", "JSON"), ('{"file": []}', "file"), ('{"claims": ["It is so."]}', "claims"), ("[]", "object")],
)
def test_input_of_the_wrong_shape_is_explained_and_loses_nothing(shop, first, text, cause):
    done = blueprint("conclude", first["run_id"], "--repo", shop.path, stdin=text)
    assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert brief_of("resume", first["run_id"], "--repo", shop.path) == first


def test_a_blocker_cannot_be_dropped(shop):
    shop.commit({"AGENTS.md": "Never use `celery`.\n"})
    brief = brief_of("Send refunds with `celery`", "--repo", shop.path, "--offline")
    [blocker] = [rule for rule in brief["scout"]["rules"] if rule["blocker"]]

    reading = json.dumps({"drop": [*blocker["evidence"], "AGENTS.md"]})
    after = brief_of("conclude", brief["run_id"], "--repo", shop.path, stdin=reading)

    assert (after["ready_for_architecture"], after["not_ready_because"]) == (False, brief["not_ready_because"])
    assert "cannot be dropped" in after["rejected"][0]["reason"]


def test_terms_steer_the_search_and_nothing_else(shop):
    brief = brief_of("Tidy the list", "--repo", shop.path, "--offline", "--term", "refund", "--term", "OAuthPassword")
    assert "shop/refunds.py" in paths(brief)
    assert (brief["request"], brief["scout"]["absences"], brief["research"]) == ("Tidy the list", [], [])
