"""Does the scout report the stack that a project really has, and how long does that part take?

    python -m benchmarks.stacks FOLDER_OF_GIT_COPIES [--clone]

The cases are ten applications in eight ecosystems, model-labelled.
"""

import argparse
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpus import Corpus, read_cases
from nodes.code.indexing import open_index
from nodes.common.evidence import EvidenceLog
from nodes.common.request_parser import parse_request
from nodes.project.ecosystems.model import package_key
from nodes.project.facts import facts_from
from nodes.project.profiling import current_profile
from nodes.repository.repository import Repository
from state.project import ProjectFacts

SAME_PRODUCT = {"sqlserver": "mssql", "csharp": "c#"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("copies", type=Path)
    parser.add_argument("--clone", action="store_true", help="download the repositories that are missing")
    arguments = parser.parse_args()
    corpus = Corpus(arguments.copies, arguments.clone)
    scores: dict[str, list[bool]] = {}
    for case in read_cases("stacks"):
        with tempfile.TemporaryDirectory() as scratch:
            tree = Path(scratch, "tree")
            tree.mkdir()
            archive = corpus.git(case["repo"]).run("archive", case["commit"])
            subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
            (_, first), (facts, later) = read(tree, Path(scratch)), read(tree, Path(scratch))
        print(f"{case['repo']}: {first:.0f} ms at first, {later:.0f} ms later")
        for measure, wanted, right in marks(case, facts):
            scores.setdefault(measure, []).append(right)
            if not right:
                print(f"  missed {measure}: {wanted}")
    for measure, results in scores.items():
        print(f"{measure}: {sum(results)} of {len(results)}")


def read(tree: Path, state: Path) -> tuple[ProjectFacts, float]:
    repository = Repository(tree)
    with open_index(repository, state, EvidenceLog()) as indexed:
        start = time.process_time()
        profile = current_profile(indexed, state, EvidenceLog())
        facts = facts_from(profile, parse_request("Give an overview"), indexed, [], EvidenceLog(), [])
        return facts, 1000 * (time.process_time() - start)


def marks(case: dict, facts: ProjectFacts) -> Iterator[tuple[str, object, bool]]:
    stack = facts.stack
    yield "language", case["primary_language"], plain(stack.languages[0].name) in map(plain, case["primary_language"])
    found = {plain(each.name) for each in (*stack.frameworks, *stack.databases)}
    for measure in ("frameworks", "databases"):
        yield from ((measure, name, plain(name) in found) for name in case[measure])
    yield from (("decoys left out", name, plain(name) not in found) for name in case["must_not"])
    locked = {(each.ecosystem, package_key(each.ecosystem, each.name), each.version) for each in stack.dependencies}
    for name, version in case["versions"].items():
        ecosystem, package = name.split(":", 1)
        yield "versions", name, (ecosystem, package_key(ecosystem, package), version) in locked
    if case["packages"]:
        yield "packages", case["packages"], {each.path for each in stack.workspace.packages} == set(case["packages"])
    tests = [each.command for each in facts.commands if each.purpose == "test"][:3]
    right = (
        any(part in test for test in tests for part in case["test_commands"]) if tests else not case["test_commands"]
    )
    yield "test command", case["test_commands"], right


def plain(name: str) -> str:
    name = re.sub(r"[^a-z0-9#]", "", name.lower())
    return SAME_PRODUCT.get(name, name)


if __name__ == "__main__":
    main()
