from typing import Any

import click

from graphs.blueprint.cli.flags import BUDGETS, HINTS, OUTPUT, PLACE, SCOUTING, SOURCES, STEERING, with_flags
from graphs.blueprint.cli.streams import check_output, options_from, request_from, tell_warning


@click.command("run")
@click.argument("request", nargs=-1)
@with_flags(
    *PLACE,
    "request_file",
    *OUTPUT,
    "strict",
    "run_id",
    "decided",
    *HINTS,
    "tech_stack",
    "libraries",
    *SOURCES,
    *STEERING,
    *SCOUTING,
    *BUDGETS,
)
def command(request: tuple[str, ...], **flags: Any) -> None:
    """Research a change request, and print the brief. - reads the request from stdin.

    \b
    Examples:
      blueprint "Rate-limit the login endpoint"
      blueprint "Rate-limit the login endpoint" --decided "Counters live in PostgreSQL"
      blueprint "Add Gotify alerts" --term transport --term notify --like Pushover
      blueprint run --request-file issue.md --repo ../shop --json --strict
    """
    from graphs.blueprint.cli.running import see_through
    from graphs.blueprint.runner import new_run

    check_output(flags)
    see_through(new_run(request_from(request, flags), options_from(flags), tell_warning), flags)
