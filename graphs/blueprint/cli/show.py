from typing import Any

import click

from graphs.blueprint.cli.flags import OUTPUT, PLACE, with_flags
from graphs.blueprint.cli.streams import check_output, options_from, print_brief, tell_warning


@click.command("show")
@click.argument("run_id", required=False)
@with_flags(*PLACE, *OUTPUT, "strict")
def command(run_id: str | None, **flags: Any) -> int:
    """Print a brief again, by default this repository's latest.

    \b
    Examples:
      blueprint show
      blueprint show 20260301-093000-4f2a1c --format html --out brief.html
    """
    from graphs.blueprint.stored import find_brief

    check_output(flags)
    return print_brief(find_brief(run_id, options_from(flags), tell_warning), flags)
