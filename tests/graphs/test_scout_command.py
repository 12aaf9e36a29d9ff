import json
import subprocess

import pytest

from tests.support.cli import PROGRAM, SHOP, blueprint, brief_of


def test_a_reader_that_leaves_early_gets_no_complaint(git_repo):
    git_repo.commit(SHOP)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*PROGRAM, "scout", "refund"], cwd=git_repo.path, **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_a_folder_that_git_ignores_is_scouted_on_its_own(git_repo):
    git_repo.commit(SHOP | {".gitignore": "scratch/\n"})
    git_repo.write({"scratch/refund.py": "def refund():\n    pass\n"})
    brief = brief_of("scout", "refund", cwd=git_repo.path / "scratch")

    assert ([entry["path"] for entry in brief["scout"]["files"]], brief["repository"]["commit"]) == (
        ["refund.py"],
        None,
    )


@pytest.mark.parametrize(
    ("change", "dirty"), [({}, False), ({"shop/new.py": ""}, True), ({"shop/orders.py": ""}, True)]
)
def test_uncommitted_work_is_told(git_repo, change, dirty):
    head = git_repo.commit(SHOP)
    git_repo.write(change)
    told = json.loads(blueprint("scout", "refund", "--json", cwd=git_repo.path).stdout)["repository"]

    assert (told["commit"], told["dirty"]) == (head, dirty)
