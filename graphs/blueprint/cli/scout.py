import sys
from typing import Any, NoReturn

import click

from graphs.blueprint.cli import streams
from graphs.blueprint.cli.flags import HINTS, OUTPUT, PLACE, SCOUTING, with_flags

OVERVIEW = "Give an overview of the architecture"


@click.command("scout")
@click.argument("question", nargs=-1)
@with_flags(*PLACE, "request_file", *OUTPUT, *HINTS, *SCOUTING, "deep", "semantic", "offline", "run_id", "time_limit")
def command(question: tuple[str, ...], **flags: Any) -> NoReturn:
    """Read the repository for a request or a question: no graph, no checkpoint, no network.

    With no QUESTION it gives an overview; - reads it from stdin.

    \b
    Examples:
      blueprint scout "Add a Gotify integration"
      blueprint scout "Where is VAT rounded?" --mode trace
      blueprint scout --format recon
    """
    from nodes.briefs.scout_brief import scout_alone

    streams.check_output(flags)
    brief = scout_alone(streams.request_from(question, flags, OVERVIEW), streams.options_from(flags))
    streams.tell_warnings(brief.partial_because + brief.warnings)
    sys.exit(streams.print_brief(brief, flags))
