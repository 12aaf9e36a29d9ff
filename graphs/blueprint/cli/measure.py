import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from graphs.blueprint.cli.flags import DATA, PLACE, with_flags
from graphs.blueprint.cli.streams import check_output, is_terminal, options_from, print_data, tell, tell_warnings

if TYPE_CHECKING:
    from state.diff_review import Measurement

_MEANINGS = {
    "hit@1": "the first file listed was changed",
    "hit@5": "one of the first five was changed",
    "all@10": "every changed file was among the ten",
    "recall@10": "of the changed files were among the ten",
    "sure-right": "of the files called sure were changed",
    "sure-recall": "of the changed files were called sure",
    "found@3": "`review` named a left-out file among its first three",
    "caught": "`review` raised an alarm for it",
    "quiet": "`review` raised no alarm on the whole commit",
}


@click.command("measure")
@click.option("--commits", type=click.IntRange(min=1), default=30, metavar="N", help="How many to replay. Default: 30.")
@click.option("--misses", is_flag=True, help="List the commits with no changed file among the first five.")
@with_flags(*PLACE, "paths", *DATA, "semantic", "offline")
def command(commits: int, misses: bool, **flags: Any) -> int:
    """Measure how often the scout finds the right files here, and how often `review` notices one that is left out.

    Each recent commit's message is given as a request to the repository as it was just before that commit. Nothing is
    checked out. Merges, releases, tidy-ups and sweeping commits are passed over.

    \b
    Examples:
      blueprint measure
      blueprint measure --commits 100 --misses
    """
    from nodes.measuring import measure
    from nodes.repository.repository import Repository
    from nodes.scout.intake import take_in
    from state.stores.layout import Layout

    check_output(flags)
    intake = take_in("measure", options_from(flags))
    tell_warnings(intake.warnings)
    options = intake.settings.options
    repository = Repository(Path(options.repo or "."), intake.settings.research.scout.skip_dirs, options.paths)
    scratch = Layout(Path(options.state_dir or ".")).scout
    result = measure(repository, commits, scratch, semantic=options.semantic, tell=_progress)
    print_data(result.model_dump(), _as_text(result, misses), flags)
    return 0


def _progress(number: int, total: int) -> None:
    if is_terminal(sys.stderr):
        print(
            f"replaying commit {number} of {total}", end="\r" if number < total else "\n", file=sys.stderr, flush=True
        )
    elif number == 1:
        tell(f"replaying {total} commit{'s' * (total > 1)}")


def _as_text(result: "Measurement", misses: bool) -> str:
    from nodes.common.wording import counted, one_line

    lines = [f"{counted(result.commits, 'recent commit')}, each asked for by its message:"]
    lines += [f"  {name:<12}{value:4.0f}%  {_MEANINGS[name]}" for name, value in result.measures.items()]
    margin = 100 / result.commits**0.5
    lines.append(f"With this many commits a figure may be off by {margin:.0f} points.")
    lines.append("Commit messages use the code's own words, so expect less from a plain sentence.")
    for replay in [replay for replay in result.replays if misses and not replay.marks()["hit@5"][0]]:
        lines += ["", one_line(f"{replay.commit[:8]} {replay.title}", 100)]
        lines.append(f"  changed: {one_line(', '.join(replay.changed))}")
        lines.append(f"  listed:  {one_line(', '.join(replay.listed[:3])) or 'nothing'}")
    return "\n".join(lines) + "\n"
