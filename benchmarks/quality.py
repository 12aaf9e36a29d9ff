"""Measure the list of files and the precedents on case files: python -m benchmarks.quality --repos FOLDER [SET ...]"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from benchmarks.corpus import HELD_OUT, Corpus, add_corpus_options
from benchmarks.dump import with_index_folders
from nodes.change_map.change_map import SearchHints, map_change
from nodes.code.indexing import open_index
from nodes.common.evidence import EvidenceLog
from nodes.common.request_parser import parse_request
from nodes.repository.snapshots import Snapshot
from state.ranked import FileFindings
from state.request import Request


def marks(case: dict, found: FileFindings) -> dict[str, float]:
    wanted, listed = set(case["files"]), [entry.path for entry in found.files]
    marked = {
        "hit@1": bool(wanted & set(listed[:1])),
        "hit@5": bool(wanted & set(listed[:5])),
        "all@10": wanted <= set(listed),
        "recall@10": len(wanted & set(listed)) / len(wanted),
    }
    if "precedents" in case:
        marked["precedent@3"] = any(precedent.commit in case["precedents"] for precedent in found.precedents)
    return marked


def findings_on(
    name: str, corpus: Corpus, work: Path, *, semantic: bool = False
) -> Iterator[tuple[dict, Request, FileFindings]]:
    """Each case of a set, with what the ranked pass finds just before its change."""
    for case, folder in with_index_folders(name, corpus, work):
        request, evidence_log = parse_request(corpus.request(case)), EvidenceLog()
        with (
            Snapshot(corpus.git(case["repo"]), case["base"]) as before,
            open_index(before, folder, evidence_log) as indexed,
        ):
            found = map_change(request, indexed, evidence_log, SearchHints(semantic=semantic))
        yield case, request, found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=HELD_OUT, metavar="SET", help="names of files in benchmarks/cases")
    add_corpus_options(parser)
    parser.add_argument("--work", type=Path, help="keep the indexes here, which makes the next run much quicker")
    parser.add_argument("--semantic", action="store_true", help="rerank with the embedding model")
    parser.add_argument("--details", type=Path, help="write each case's findings to this file, one a line")
    options = parser.parse_args()
    corpus, details = Corpus(options.repos, options.clone), []
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.sets:
            marked = []
            work = options.work or Path(scratch)
            for case, request, found in findings_on(name, corpus, work, semantic=options.semantic):
                marked.append(marks(case, found))
                details.append({"set": name, **case, "title": request.title, "found": found.model_dump()})
            figures = ", ".join(f"{measure} {100 * mean(row[measure] for row in marked):.1f}" for measure in marked[0])
            print(f"{name}: {len(marked)} cases; {figures}", flush=True)
    if options.details:
        options.details.write_text("".join(f"{json.dumps(detail)}\n" for detail in details))


if __name__ == "__main__":
    main()
