"""How often passages answer in Go, Rust, Ruby, PHP, Java and .NET.

python -m benchmarks.passages.ecosystems --repos FOLDER --dotnet FOLDER [--misses]

Each release is made from its tag's source, or from the XML docs in the .NET 8 SDK, and is served from loopback to the
ecosystem's own tool.
"""

import argparse
import os
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.corpus import Corpus, add_corpus_options
from benchmarks.passages.cases import cases_with_releases, read_cases
from benchmarks.passages.measure import marks, summary
from benchmarks.releases import SOURCES, tagged_files
from nodes.packages.project import Project
from nodes.packages.usage import usage_passages
from tests.support.mirrors import Mirrors
from tests.support.server import Server

CASES = "docs_ecosystems"


def files_of(package: str, version: str, corpus: Corpus, dotnet: Path) -> dict[str, bytes]:
    """Return the files of a release: from its git tag, or for a .NET package from the SDK's XML docs."""
    if package in SOURCES:
        return tagged_files(package, version, corpus)
    return {f"lib/net8.0/{package}.xml": next(dotnet.rglob(f"ref/net8.0/{package}.xml")).read_bytes()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_corpus_options(parser)
    parser.add_argument("--dotnet", type=Path, required=True, help="a folder that holds the .NET 8 SDK")
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    corpus = Corpus(options.repos, options.clone)
    tallies = defaultdict[str, dict](lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as home:
        mirrors = Mirrors(Server(), Path(home))
        for ecosystem, package, version in {(case.ecosystem, case.package, case.version) for case in read_cases(CASES)}:
            mirrors.publish(ecosystem, package, version, files_of(package, version, corpus, options.dotnet))
        os.environ.update(mirrors.environment, XDG_CACHE_HOME=home)
        for case, release in cases_with_releases(CASES):
            passages = usage_passages(case.request, [], release, Project(None, None), True, None)
            marked = marks(case, [passage.evidence.quote for passage in passages])
            for measure, passed in marked.items():
                tallies[case.ecosystem][measure].append(passed)
            if options.misses and not marked["answered"]:
                print(f"{case.id}: {case.request} {case.markers}", *(each.claim for each in passages), sep="\n    ")
    for ecosystem, tally in tallies.items():
        print(f"{ecosystem}: {summary(tally)}")


if __name__ == "__main__":
    main()
