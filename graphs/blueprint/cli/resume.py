from typing import Any

import click

from graphs.blueprint.cli.flags import BUDGETS, OUTPUT, PLACE, SOURCES, with_flags
from graphs.blueprint.cli.streams import check_output, options_from, tell_warning


@click.command("resume")
@click.argument("run_id", required=False)
@with_flags(*PLACE, *OUTPUT, "strict", *SOURCES, "task", *BUDGETS)
def command(run_id: str | None, **flags: Any) -> None:
    """Finish a run, by default this repository's latest unfinished or partial one. No finished work is repeated.

    \b
    Examples:
      blueprint resume
      blueprint resume 20260301-093000-4f2a1c --time-limit 120
    """
    from graphs.blueprint.cli.running import see_through
    from graphs.blueprint.runner import run_to_resume

    check_output(flags)
    see_through(run_to_resume(run_id, options_from(flags), tell_warning), flags)
