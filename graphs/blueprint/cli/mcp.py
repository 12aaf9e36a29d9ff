from pathlib import Path
from typing import Any

import click

from graphs.blueprint.cli.exiting import leave_now
from graphs.blueprint.cli.flags import BUDGETS, PLACE, SOURCES, with_flags
from graphs.blueprint.cli.streams import options_from


@click.command("mcp")
@with_flags(*PLACE, *SOURCES, *BUDGETS)
def command(**flags: Any) -> None:
    """Serve Blueprint's tools over MCP, on stdio. The options hold for every call.

    \b
    Examples:
      claude mcp add blueprint -- blueprint mcp
      codex mcp add blueprint -- blueprint mcp --time-limit 50
    """
    from graphs.blueprint.api import Options
    from graphs.blueprint.mcp_server import build_server
    from nodes.common.event_loop import new_event_loop
    from nodes.repository.repository import find_root

    options = Options(**options_from(flags).model_dump(exclude_defaults=True))
    find_root(Path(options.repo or ".").expanduser())
    # Not run_coroutine, which would wait for threads that a cancelled call has left behind.
    new_event_loop().run_until_complete(build_server(options).run_stdio_async())
    leave_now(0)
