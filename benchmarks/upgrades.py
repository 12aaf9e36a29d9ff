"""Replay real upgrades: python -m benchmarks.upgrades --repos FOLDER [--misses] [--only TEXT]

It tells how many of the source files that each commit edited have one of the brief's places. The `served` releases
come from loopback, and so the lock file's hashes are taken out.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.corpus import Corpus, add_corpus_options, read_cases
from benchmarks.releases import tagged_files
from nodes.project.ecosystems.providers import ecosystem_of
from nodes.repository.git import Git
from tests.support.mirrors import Mirrors
from tests.support.server import Server

_HASHES = re.compile(r"^(?:checksum = .*|.* h1:.*)\n", re.M)


def places_of(case: dict, corpus: Corpus, work: Path) -> list[str]:
    copy, environment = work / "repo", dict(os.environ)
    subprocess.run(
        ["git", "clone", "--quiet", "--shared", "--no-checkout", corpus.git(case["repo"]).root, copy], check=True
    )
    Git(copy).run("checkout", "--quiet", f"{case['commit']}~")
    if case["served"]:
        mirrors = Mirrors(Server(), work / "home")
        environment |= mirrors.environment
        for package, version in case["served"]:
            mirrors.publish(case["ecosystem"], package, version, tagged_files(package, version, corpus))
        for lock in filter(Path.exists, [copy / "Cargo.lock", copy / "go.sum"]):
            lock.write_text(_HASHES.sub("", lock.read_text()))
    command = [sys.executable, "-P", "-m", "graphs.blueprint", case["request"], "--repo", copy, "--json"]
    brief = json.loads(subprocess.run(command, env=environment, capture_output=True).stdout)
    return [place for result in brief["research"] for change in result["changes"] for place in change["places"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_corpus_options(parser)
    parser.add_argument("--misses", action="store_true")
    parser.add_argument("--only", default="", help="replay only the requests that hold this text")
    options = parser.parse_args()
    corpus = Corpus(options.repos, options.clone)
    for case in (case for case in read_cases("upgrades") if options.only in case["request"]):
        with tempfile.TemporaryDirectory() as work:
            files = [place.rpartition(":")[0] for place in places_of(case, corpus, Path(work))]
        edited = corpus.git(case["repo"]).names(
            "diff-tree", "-r", "-z", "--name-only", "--diff-filter=MD", f"{case['commit']}~", case["commit"]
        )
        wanted = {path for path in edited if ecosystem_of(path) == case["ecosystem"] and not path.endswith(".css")}
        false_matches = [path for path in files if path not in edited]
        print(
            f"{case['request']}: covers {len(wanted.intersection(files))} of {len(wanted)} files; "
            f"{len(false_matches)} of {len(files)} places are in files that were not changed"
        )
        if options.misses:
            print("  missed:", *sorted(wanted.difference(files)), "\n  false matches:", *sorted(set(false_matches)))


if __name__ == "__main__":
    main()
