from typing import Any

import click

from graphs.blueprint.cli.flags import PLACE, with_flags
from graphs.blueprint.cli.streams import options_from, print_result, tell_warning


@click.command("graph")
@click.argument("run_id", required=False)
@with_flags(*PLACE, "out")
def command(run_id: str | None, **flags: Any) -> None:
    """Print the graph as Mermaid; with a RUN_ID, the path that the run took, with its times.

    \b
    Examples:
      blueprint graph
      blueprint graph 20260301-093000-4f2a1c
    """
    if run_id:
        from graphs.blueprint.stored import find_brief
        from nodes.briefs.mermaid import draw_path

        print_result(draw_path(find_brief(run_id, options_from(flags), tell_warning)), flags)
    else:
        from graphs.blueprint.graph import build_graph

        print_result(build_graph().get_graph().draw_mermaid(), flags)
