"""Fit the ranking's weights, and validate them: python -m benchmarks.fit --repos FOLDER --work FOLDER STEP ...

Steps run in the order given:
  dump      run the ranking on all cases with the present weights, and keep the signals
  write     fit every model to the dumps, and write configs/data/ranking/weights.json
  validate  measure each repository with a model that was fitted without it
  signals   measure each signal alone, and the ranking without each family of signals
  semantic  dump a sample with the embedding model, and fit how far to follow it

A later round's signals depend on the earlier rounds' weights, so after a change run: dump write dump write validate
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.corpus import HELD_OUT, MINED, Corpus, add_corpus_options, origin
from benchmarks.dump import dump
from benchmarks.training import Example, Net, Recipe, fit_ranking, fit_topicality, load, measures
from nodes.ranking.model import WEIGHTS
from state.stores.files import write_atomically

SETS = MINED + HELD_OUT
IMPORTANCE = {"mined_commits": 1, "mined_plain": 3, "files_swebench_lite": 2}
"""No commit message reads like a bug report, so the issues are fitted on too. The other sets never are."""

RECIPES = {
    "opening": Recipe(units=12, epochs=10, decay=0.01),
    "commits": Recipe(units=6, epochs=10, decay=0.01, any_one=0),
    "patterns": Recipe(units=5, members=2, epochs=20, decay=0.01),
    "final": Recipe(units=10, members=3, epochs=14, decay=0.015),
    "semantic": Recipe(units=0, epochs=60, decay=0.001, rate=0.03),
}
SEMANTIC_SAMPLE = {"mined_plain": 3, "mined_commits": 30, "files_swebench_lite": 6}
"""One case in so many."""

FAMILIES = {
    "content": ("content", "best_l", "best_p", "best_w", "word_", "exact", "title_odds", "repeat_odds", "request_cov"),
    "definitions": ("definition", "best_definition", "defines"),
    "paths": ("path_", "name_", "folder_", "module_"),
    "traces": ("in_trace", "trace"),
    "commit messages": ("commit_", "recent_commit", "best_commit", "first_commit", "last_commit"),
    "activity": ("last_change", "just_", "lately", "often", "youth", "changes", "changed_", "fixes", "busy", "never"),
    "precedents and ties": ("precedent", "pattern", "addition", "added_by", "top_files"),
}
FROM_HISTORY = (*FAMILIES["commit messages"], *FAMILIES["activity"], "request_momentum")
SHOWN = ("hit@1", "hit@5", "all@10")


def importance(case: dict) -> float:
    """A commit that goes on with the files of the last few is easy, and nobody asks for a brief on it."""
    return IMPORTANCE.get(case["set"], 0) * (0.5 if case["follows_up"] else 1)


def importance_as_pattern(case: dict) -> float:
    return importance(case) * (0.3 * (case["wanted"] >= 3) + case["adds"] * (case["wanted"] >= 2))


def write(work: Path) -> None:
    signals, examples = load(work, SETS, "terms")
    models = {"terms": fit_topicality(examples, importance).as_json(signals)}
    for stage in ("opening", "commits", "patterns", "final"):
        signals, examples = load(work, SETS, "commits" if stage == "patterns" else stage)
        weigh = importance_as_pattern if stage == "patterns" else importance
        models[stage] = fit_ranking(examples, weigh, RECIPES[stage]).as_json(signals)
    signals, examples = without(*load(work, SETS, "opening"), FROM_HISTORY)
    models["no_history"] = fit_ranking(examples, importance, RECIPES["opening"]).as_json(signals)
    save(models, list(IMPORTANCE))


def without(signals: list[str], examples: list[Example], marks: tuple[str, ...]) -> tuple[list[str], list[Example]]:
    kept = [column for column, name in enumerate(signals) if not (name.startswith(marks) or name.endswith(marks))]
    return [signals[column] for column in kept], [Example(e.case, e.values[:, kept], e.labels) for e in examples]


def semantic(corpus: Corpus, work: Path) -> None:
    for name, every in SEMANTIC_SAMPLE.items():
        dump(name, corpus, work, semantic_every=every)
    signals, examples = load(work, [f"{name}.semantic" for name in SEMANTIC_SAMPLE], "semantic")
    net = fit_ranking(examples, lambda _: 1, RECIPES["semantic"])
    print_figures("without", examples, lambda example: example.values[:, signals.index("share")])
    print_figures("with --semantic", examples, lambda example: net.scores(example.values))
    save({"semantic": net.as_json(signals)}, list(SEMANTIC_SAMPLE))


def save(models: dict[str, dict], cases: list[str]) -> None:
    """Write these models among the others, each with the commit and the case files that made it."""
    stages = json.loads(WEIGHTS.read_text())
    stages |= {stage: {"origin": origin(cases)} | model for stage, model in models.items()}
    lines = [f"{json.dumps(stage)}: {json.dumps(model, separators=(',', ':'))}" for stage, model in stages.items()]
    write_atomically(WEIGHTS, "{\n" + ",\n".join(lines) + "\n}\n")


def validate(work: Path) -> None:
    _, examples = load(work, SETS, "final")
    fitted_on = sorted({example.case["repo"] for example in examples if importance(example.case)})
    nets: dict[str, Net] = {
        repo: fit_ranking([e for e in examples if e.case["repo"] != repo], importance, RECIPES["final"])
        for repo in [*fitted_on, ""]
    }
    print_figures("one repository left out", examples, lambda e: nets.get(e.case["repo"], nets[""]).scores(e.values))


def signals_alone(work: Path) -> None:
    signals, examples = load(work, MINED, "final")
    for column, name in enumerate(signals):
        if any(np.ptp(example.values[:, column]) for example in examples if len(example.values)):
            print_figures(name, examples, lambda example, column=column: example.values[:, column])
    repos = sorted({example.case["repo"] for example in examples})
    for family, marks in {"nothing": (), **FAMILIES, "history": FROM_HISTORY + FAMILIES["precedents and ties"]}.items():
        _, fewer = without(signals, examples, marks)
        nets = {}
        for fold in (repos[start::4] for start in range(4)):
            net = fit_ranking([e for e in fewer if e.case["repo"] not in fold], importance, RECIPES["opening"])
            nets |= dict.fromkeys(fold, net)
        print_figures(f"without {family}", fewer, lambda e, nets=nets: nets[e.case["repo"]].scores(e.values))


def print_figures(title: str, examples: list[Example], scores: Callable[[Example], np.ndarray]) -> None:
    by_set = defaultdict(list)
    for example in examples:
        by_set[example.case["set"]].append(measures(example, scores(example)))
    figures = (
        f"{name} " + "/".join(f"{100 * np.mean([row[measure] for row in rows]):.1f}" for measure in SHOWN)
        for name, rows in by_set.items()
    )
    print(f"{title:<30}{'  '.join(figures)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "steps", nargs="+", choices=["dump", "write", "validate", "signals", "semantic"], metavar="STEP"
    )
    add_corpus_options(parser)
    parser.add_argument("--work", type=Path, required=True, help="where indexes and dumps are kept")
    options = parser.parse_args()
    corpus, work = Corpus(options.repos, options.clone), options.work
    steps = {
        "dump": lambda: [dump(name, corpus, work) for name in SETS],
        "write": lambda: write(work),
        "validate": lambda: validate(work),
        "signals": lambda: signals_alone(work),
        "semantic": lambda: semantic(corpus, work),
    }
    for step in options.steps:
        steps[step]()


if __name__ == "__main__":
    main()
