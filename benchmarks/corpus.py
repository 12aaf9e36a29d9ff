"""The case files, and the local copies of the repositories that they name."""

import argparse
import json
import subprocess
from functools import cache
from pathlib import Path

from nodes.measuring import request_from_message
from nodes.repository.git import Git

CASES = Path(__file__).parent / "cases"
MINED = ["mined_commits", "mined_plain"]
HELD_OUT = ["files_plain", "files_commits", "files_swebench_lite", "files_precedents"]
ISSUE_TEXTS = (
    "aorwall/moatless-tools",
    "8ec5d5193b6dce88ec6273c7ec31f9ea3a0bba6f:moatless/benchmark/swebench_lite_all_evaluations.json",
)


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repos", type=Path, required=True, help="a folder of git copies named owner+name")
    parser.add_argument("--clone", action="store_true", help="download the copies that are missing from GitHub")


def read_cases(name: str) -> list[dict]:
    return [json.loads(line) for line in (CASES / f"{name}.jsonl").read_text().splitlines()]


def origin(cases: list[str]) -> dict:
    """Say what a fit is made from: this checkout's commit, and the names of the case files."""
    return {"commit": Git(CASES.parents[1]).text("rev-parse", "--short", "HEAD").strip(), "cases": cases}


class Corpus:
    """A folder of git copies named owner+name. One that is missing is cloned from GitHub if `clone` allows it."""

    def __init__(self, folder: Path, clone: bool = False) -> None:
        self.folder, self.clone = folder.resolve(), clone
        self._gits: dict[str, Git] = {}

    def git(self, repo: str) -> Git:
        if repo not in self._gits:
            self._gits[repo] = self._open(repo)
        return self._gits[repo]

    def _open(self, repo: str) -> Git:
        home = self.folder / repo.replace("/", "+")
        if not home.exists():
            if not self.clone:
                raise SystemExit(f"{self.folder} has no copy of {repo}; --clone downloads it")
            subprocess.run(["git", "clone", "--bare", f"https://github.com/{repo}", str(home)], check=True)
        return Git(next((inner for inner in (home / "repo", home / ".git") if (inner / "objects").is_dir()), home))

    def request(self, case: dict) -> str:
        if "request" in case:
            return case["request"]
        if "commit" in case:
            lines = self.git(case["repo"]).text("log", "-1", "--format=%B", case["commit"]).split("\n")
            return request_from_message("\n".join(line for line in lines if "-by:" not in line.lower()))
        return _issue_texts(self)[case["id"]]


@cache
def _issue_texts(corpus: Corpus) -> dict[str, str]:
    repo, file = ISSUE_TEXTS
    return {row["instance_id"]: row["problem_statement"] for row in json.loads(corpus.git(repo).run("show", file))}
