import time
from typing import Any

import click

from graphs.blueprint.cli.flags import DATA, PLACE, with_flags
from graphs.blueprint.cli.streams import options_from, print_data, table_text, tell_warning


@click.command("runs")
@click.argument("action", type=click.Choice(["list", "prune"]), default="list")
@click.option(
    "--older-than", type=click.FloatRange(min=0), default=30, metavar="DAYS", help="Prune what is older. Default: 30."
)
@click.option(
    "--keep", type=click.IntRange(min=0), default=0, metavar="N", help="Keep the newest N runs whatever their age."
)
@click.option("--unfinished", is_flag=True, help="Prune unfinished and partial runs too.")
@click.option("--ask", is_flag=True, help="Prune the runs of `blueprint ask`, not the repository's.")
@with_flags(*PLACE, *DATA)
def command(action: str, older_than: float, keep: int, unfinished: bool, **flags: Any) -> None:
    """List the runs, newest first; or prune old runs with their briefs, and old logs.

    \b
    Examples:
      blueprint runs
      blueprint runs prune --older-than 7 --keep 10
    """
    from graphs.blueprint.stored import prune, runs_in, stores_for
    from nodes.common.wording import counted, one_line

    stores = stores_for(options_from(flags), tell_warning)
    if action == "prune":
        pruned = stores[-1:] if flags["ask"] or flags["state_dir"] else stores[:-1]
        removed, logs = prune(pruned, time.time() - older_than * 86_400, keep, unfinished)
        folders = [str(store.layout.root) for store in pruned if store is pruned[0] or store.layout.root.is_dir()]
        summary = f"Removed {counted(len(removed), 'run')} and {counted(logs, 'log')} from {' and '.join(folders)}.\n"
        print_data({"runs": removed, "logs": logs}, summary, flags)
        return
    rows = [
        {
            "run_id": record.run_id,
            "created": time.strftime("%Y-%m-%d %H:%M", time.localtime(record.created)),
            "status": "running" if record.resumable and store.is_live(record.run_id) else record.status,
            "command": "ask" if record.flags.ask else "run",
            "request": record.request,
        }
        for store, record in runs_in(stores)
    ]
    cells = [tuple(one_line(value, 60 if key == "request" else None) for key, value in row.items()) for row in rows]
    table = table_text([("RUN", "CREATED", "STATUS", "COMMAND", "REQUEST"), *cells])
    print_data(rows, table if rows else f"No runs in {stores[0].layout.root}.\n", flags)
