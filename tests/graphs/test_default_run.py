"""Which run a command takes when it is given no id."""

import pytest

from graphs.blueprint import api
from graphs.blueprint.mcp_server import build_server
from tests.graphs.test_mcp import talk
from tests.support.cli import REQUEST, SHOP, blueprint, brief_of
from tests.support.git_repo import GitRepo
from tests.support.running import run


def ask(run_id="answer", **options):
    """The index is a closed port, so the run is partial, and every command could take it."""
    return run("How do I retry?", ask=True, run_id=run_id, libraries=["pypi:payclient@1.2.0"], **options)


@pytest.fixture(autouse=True)
def no_retries(monkeypatch):
    monkeypatch.setattr("nodes.common.http.RETRIES", 0)


def test_a_later_answer_does_not_displace_the_repositorys_brief(shop, monkeypatch):
    run(REQUEST, shop, run_id="brief", offline=True)
    assert ask().status == "partial"
    monkeypatch.chdir(shop.path)

    assert brief_of("show")["run_id"] == "brief"
    assert brief_of("check")["run_id"] == "brief"
    assert brief_of("conclude", stdin="{}")["run_id"] == "brief"
    assert api.check().run_id == "brief"
    assert "there is no unfinished or partial run" in blueprint("resume").stderr
    assert brief_of("show", "answer")["run_id"] == "answer"


def test_a_folder_with_no_run_shows_the_answer_and_says_so(shop):
    ask()

    shown = blueprint("show", cwd=shop.path)

    assert (shown.returncode, "run answer of `ask` is used" in shown.stderr) == (0, True)
    assert blueprint("show", "--repo", shop.path).returncode == 2
    assert "a conclusion needs a run on a repository" in blueprint("conclude", cwd=shop.path, stdin="{}").stderr


def test_an_mcp_tool_never_takes_an_answer(shop, monkeypatch):
    ask()
    monkeypatch.chdir(shop.path)

    result = talk(build_server(api.Options()), lambda client: client.call_tool("check"))

    assert "there is no finished run" in result.content[0].text


def test_a_change_is_not_reviewed_against_an_answer(shop):
    ask()
    assert "run answer is of `ask`" in blueprint("review", "answer", cwd=shop.path).stderr


def test_an_id_that_ask_also_used_names_the_repositorys_run(shop):
    run(REQUEST, shop, run_id="one", offline=True)
    ask("one")

    assert brief_of("show", "one", cwd=shop.path)["request"] == REQUEST


def test_repositories_that_share_a_state_folder_each_get_their_own_run(shop, tmp_path):
    other, state = GitRepo(tmp_path / "other"), str(tmp_path / "state")
    other.commit(SHOP)
    run(REQUEST, shop, run_id="of-shop", offline=True, state_dir=state)
    run(REQUEST, other, run_id="of-other", offline=True, state_dir=state)
    ask(state_dir=state)

    assert brief_of("show", "--state-dir", state, cwd=shop.path / "shop")["run_id"] == "of-shop"
    assert brief_of("check", "--state-dir", state, "--repo", other.path)["run_id"] == "of-other"
