"""Mine cases from public histories: python -m benchmarks.mine --repos FOLDER owner/name ..."""

import argparse
import json
import random

from benchmarks.corpus import CASES, Corpus, add_corpus_options
from nodes.measuring import Case, cases_before

COMMITS_READ = 5000
PERIODS = 4
"""Cases come from a few periods of each history, since neighbouring commits share most of an index."""

PERIOD_LENGTH = 250
CHANGES, ADDITIONS = 20, 7


def sample(cases: list[Case]) -> list[tuple[int, Case]]:
    """From each period some ordinary changes, and some that add a source file."""
    chance, chosen = random.Random(0), []
    step = len(cases) * 9 // 10 // PERIODS
    for period in range(PERIODS):
        pool = cases[period * step :][: min(step, PERIOD_LENGTH)]
        changes, additions = [case for case in pool if not case.added], [case for case in pool if case.added]
        picked = chance.sample(changes, min(CHANGES, len(changes)))
        picked += chance.sample(additions, min(ADDITIONS, len(additions)))
        chosen += [(period, case) for case in reversed(pool) if case in picked]
    return chosen


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", metavar="owner/name")
    add_corpus_options(parser)
    options = parser.parse_args(arguments)
    corpus = Corpus(options.repos, options.clone)
    with (CASES / "mined_commits.jsonl").open("w") as out:
        for repo in options.names:
            for period, case in sample(list(cases_before(corpus.git(repo), "HEAD", COMMITS_READ))):
                row = {"id": f"{repo.partition('/')[2]}-{case.commit[:10]}", "repo": repo, "period": period}
                row |= {"base": case.base, "commit": case.commit, "files": case.files, "added": case.added}
                print(json.dumps(row), file=out)


if __name__ == "__main__":
    main()
