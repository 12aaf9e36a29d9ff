"""Run the ranking on cases and keep every signal, so that fitting and ablation need no repository."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.corpus import Corpus, read_cases
from nodes.code.indexing import open_index
from nodes.common.evidence import EvidenceLog
from nodes.common.request_parser import parse_request
from nodes.ranking.query import parse_query
from nodes.ranking.ranker import Ranking, rank
from nodes.ranking.semantic import semantic_features
from nodes.ranking.signals.similar_commits import shape_of, shape_similarity
from nodes.repository.index import store
from nodes.repository.index.history import read_commits
from nodes.repository.index.index import SearchIndex
from nodes.repository.kinds import RANKED_KINDS, kind_of
from nodes.repository.listing import FileListing
from nodes.repository.snapshots import Snapshot

CASES_PER_INDEX = 13
ALIKE = 0.3


class RankedFilesOnly(Snapshot):
    """No signal looks at tests or documents, so they need not be indexed."""

    def _list(self) -> FileListing:
        return FileListing(
            {
                path: blob
                for path, blob in super()._list().blobs.items()
                if kind_of(path) in (*RANKED_KINDS, "translation")
            }
        )


def dump(name: str, corpus: Corpus, work: Path, semantic_every: int = 0) -> None:
    """With `semantic_every`, only a sample is run, and only what the embedding model says is kept."""
    cases, arrays, stem = [], {}, f"{name}.semantic" if semantic_every else name
    for number, (case, folder) in enumerate(list(with_index_folders(name, corpus, work))[:: semantic_every or 1]):
        query = parse_query(parse_request(corpus.request(case)))
        with (
            RankedFilesOnly(corpus.git(case["repo"]), case["base"]) as before,
            open_index(before, folder, EvidenceLog()) as indexed,
        ):
            ranking = rank(query, indexed)
            if semantic_every:
                shortlist = semantic_features(query, ranking, indexed)
                stages = {"semantic": (list(shortlist.values()), [float(path in case["files"]) for path in shortlist])}
            else:
                stages = labelled_rows(case, ranking, indexed.index, corpus)
        record = {"id": case["id"], "repo": case["repo"], "set": name, "wanted": len(case["files"]), "signals": {}}
        for stage, (rows, labels) in stages.items():
            record["signals"][stage] = names = sorted({signal for row in rows for signal in row})
            values = [[row.get(signal, 0) for signal in names] for row in rows]
            arrays[f"{number}.{stage}"] = np.array(values, dtype=np.float32).reshape(len(rows), len(names))
            record[stage] = labels
        record |= {"paths": list(ranking.features), "adds": "+" in shape_of([], case.get("added", []))}
        record["follows_up"] = any(ranking.features.get(p, {}).get("just_changed", 0) > 0.3 for p in case["files"])
        cases.append(record)
    np.savez(work / f"{stem}.npz", **arrays)
    (work / f"{stem}.json").write_text(json.dumps(cases))


def with_index_folders(name: str, corpus: Corpus, work: Path) -> Iterator[tuple[dict, Path]]:
    """Cases that are near in history share an index, which is kept for the next run."""
    store.OUTDATED_WORDS_ALLOWED = 10**9  # These indexes serve many commits, many times.

    def place(case: dict) -> tuple[str, int]:
        return case["repo"], int(corpus.git(case["repo"]).run("log", "-1", "--format=%ct", case["base"]))

    cases, seen = read_cases(name), Counter[str]()
    for case in cases if "period" in cases[0] else sorted(cases, key=place):
        part = case.get("period", f"{name}-{seen[case['repo']] // CASES_PER_INDEX}")
        seen[case["repo"]] += 1
        folder = work / "indexes" / f"{case['repo'].replace('/', '+')}-{part}"
        folder.mkdir(parents=True, exist_ok=True)
        yield case, folder


def labelled_rows(case: dict, ranking: Ranking, index: SearchIndex, corpus: Corpus) -> dict[str, tuple[list, list]]:
    wanted = set(case["files"])
    ids = [index.by_path[path].id for path in case["files"] if path in index.by_path]
    terms = [term for term in ranking.terms if term.code.counts]
    held = [(sum(n in t.code.counts or n in t.paths.counts for n in ids) / (len(ids) or 1), t.spread) for t in terms]
    commits = [index.history.commits[number] for number in ranking.commit_features]
    if "precedents" in case:
        alike = [float(commit.sha in case["precedents"]) for commit in commits]
    else:
        added = case.get("added")
        if added is None:
            made = read_commits(corpus.git(case["repo"]), [case["commit"]] if "commit" in case else [], None)
            added = [path for commit in made for path in commit.added]
        shape = shape_of(case["files"], added)
        alike = [shape_similarity(shape, shape_of(commit.changed, commit.added)) for commit in commits]
    return {
        "terms": ([term.features for term in terms], held),
        "opening": (
            list(ranking.first_round_features.values()),
            [float(p in wanted) for p in ranking.first_round_features],
        ),
        "commits": (list(ranking.commit_features.values()), [value**3 * (value >= ALIKE) for value in alike]),
        "final": (list(ranking.features.values()), [float(path in wanted) for path in ranking.features]),
    }
