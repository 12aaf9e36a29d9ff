from collections import Counter
from typing import Any

import click

from graphs.blueprint.cli.flags import DATA, PLACE, with_flags
from graphs.blueprint.cli.streams import options_from, print_data, table_text, tell_warning, tell_warnings


@click.command("check")
@click.argument("target", required=False, metavar="[RUN_ID | FILE.json]")
@with_flags(*PLACE, *DATA, "web", "offline", "allow_hosts")
def command(target: str | None, **flags: Any) -> int:
    """Tell whether a brief is still true: each quote, absence and locked version holds, has moved, has changed or
    is gone. Exits 1 if any has changed or is gone.

    \b
    Examples:
      blueprint check
      blueprint check brief.json --repo ../shop
    """
    from graphs.blueprint.stored import check_brief

    result = check_brief(target, options_from(flags), tell_warning)
    tell_warnings(result.warnings)
    rows = [
        (item.standing, item.id if item.kind == "evidence" else item.kind, item.place, item.note)
        for item in result.items
    ]
    tally = ", ".join(f"{count} {standing}" for standing, count in Counter(row[0] for row in rows).items())
    holds = "Its quotes still stand" if result.note else "Still true"
    verdict = (
        f"{holds if result.still_true else 'Out of date'}: {tally or 'it cites nothing'}. {result.note}".strip() + "\n"
    )
    print_data(result.model_dump(), table_text([row for row in rows if row[0] != "holds"]) + verdict, flags)
    return 0 if result.still_true else 1
