"""The commands that show or clean up what is stored: `runs`, `show`, `graph`, `cache` and `config`."""

import json
import time
from dataclasses import asdict
from functools import reduce
from pathlib import Path
from typing import Any

import click

from graphs.blueprint.cli.options import (
    BRIEF_OUTPUT_FLAGS,
    BUDGET_FLAGS,
    DATA_OUTPUT_FLAGS,
    DECISION_FLAGS,
    LOCATION_FLAGS,
    SOURCE_FLAGS,
    options_from,
    with_flags,
)
from graphs.blueprint.cli.output import (
    check_output_flags,
    format_table,
    print_brief,
    print_data,
    print_result,
    print_warning,
    print_warnings,
)

_SECONDS_PER_DAY = 86_400
# The options that `config` lists after the settings of the config file.
_OPTIONS_SHOWN = (
    "repo",
    "state_dir",
    "sources",
    "web",
    "offline",
    "semantic",
    "model",
    "tech_stack",
    *DECISION_FLAGS,
    *BUDGET_FLAGS,
)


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
@with_flags(*LOCATION_FLAGS, *DATA_OUTPUT_FLAGS)
def runs_command(action: str, older_than: float, keep: int, unfinished: bool, **flags: Any) -> None:
    """List the runs, newest first; or prune old runs with their briefs, and old logs.

    \b
    Examples:
      blueprint runs
      blueprint runs prune --older-than 7 --keep 10
    """
    from graphs.blueprint.stored import prune_runs, run_stores, runs_in
    from nodes.common.wording import counted, one_line

    stores = run_stores(options_from(flags), print_warning)
    if action == "prune":
        # The last store is the one of `ask`, or the only one if --state-dir is given.
        pruned = stores[-1:] if flags["ask"] or flags["state_dir"] else stores[:-1]
        removed, logs = prune_runs(pruned, time.time() - older_than * _SECONDS_PER_DAY, keep, unfinished)
        folders = [
            str(store.state_paths.root) for store in pruned if store is pruned[0] or store.state_paths.root.is_dir()
        ]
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
    table = format_table([("RUN", "CREATED", "STATUS", "COMMAND", "REQUEST"), *cells])
    print_data(rows, table if rows else f"No runs in {stores[0].state_paths.root}.\n", flags)


@click.command("show")
@click.argument("run_id", required=False)
@with_flags(*LOCATION_FLAGS, *BRIEF_OUTPUT_FLAGS, "strict")
def show_command(run_id: str | None, **flags: Any) -> int:
    """Print a brief again, by default this repository's latest.

    \b
    Examples:
      blueprint show
      blueprint show 20260301-093000-4f2a1c --format html --out brief.html
    """
    from graphs.blueprint.stored import find_brief

    check_output_flags(flags)
    return print_brief(find_brief(run_id, options_from(flags), print_warning), flags)


@click.command("graph")
@click.argument("run_id", required=False)
@with_flags(*LOCATION_FLAGS, "out")
def graph_command(run_id: str | None, **flags: Any) -> None:
    """Print the graph as Mermaid; with a RUN_ID, the path that the run took, with its times.

    \b
    Examples:
      blueprint graph
      blueprint graph 20260301-093000-4f2a1c
    """
    if run_id:
        from graphs.blueprint.stored import find_brief
        from nodes.briefs.mermaid import draw_path

        print_result(draw_path(find_brief(run_id, options_from(flags), print_warning)), flags)
    else:
        from graphs.blueprint.graph import build_graph

        print_result(build_graph().get_graph().draw_mermaid(), flags)


@click.command("cache")
@click.argument("action", type=click.Choice(["list", "clear"]), default="list")
@click.option("--ask", is_flag=True, help="The cache of `blueprint ask`, not the repository's.")
@click.option("--packages", is_flag=True, help="Your cache of package archives, which all projects share.")
@with_flags(*LOCATION_FLAGS, *DATA_OUTPUT_FLAGS)
def cache_command(action: str, **flags: Any) -> None:
    """List or clear the cached findings.

    \b
    Examples:
      blueprint cache
      blueprint cache clear
      blueprint cache clear --packages
    """
    from nodes.common.wording import counted, one_line
    from nodes.scout.intake import resolve_run_settings
    from state.stores.cache import ResearchCache
    from state.stores.paths import StatePaths

    if flags["packages"]:
        _show_or_clear_package_cache(action, flags)
        return
    warnings: list[str] = []
    settings = resolve_run_settings(options_from(flags), {}, warnings)
    print_warnings(warnings)
    cache = ResearchCache(
        StatePaths(Path(settings.options.state_dir or ".")).cache, settings.research.cache, print_warning
    )
    if action == "clear":
        removed = cache.clear()
        print_data({"removed": removed}, f"Removed {counted(removed, 'topic')}.\n", flags)
        return
    rows = []
    cells = []
    for entry in cache.entries():
        result = entry.topic.result
        row = result.model_dump(include={"question", "package", "version", "status"})
        rows.append(row | {"age_seconds": entry.age_seconds, "bytes": entry.size})
        package = f"{result.package or '-'} {result.version or ''}"
        cells.append((f"{entry.age_seconds // 60} min", result.status, package, one_line(result.question, 70)))
    table = format_table([("AGE", "STATUS", "PACKAGE", "QUESTION"), *cells])
    print_data(rows, table if rows else "The cache is empty.\n", flags)


def _show_or_clear_package_cache(action: str, flags: dict[str, Any]) -> None:
    """Print the size of the user's cache of package archives, after emptying it if `action` is "clear"."""
    from configs.parsing import MIB
    from nodes.common.wording import counted
    from nodes.packages.cache import PackageCache

    cache = PackageCache()
    if action == "clear":
        cache.clear()
    releases, size = cache.usage()
    summary = f"{counted(releases, 'release')}, {size / MIB:.1f} MiB, in {cache.folder}\n"
    print_data({"releases": releases, "bytes": size, "folder": str(cache.folder)}, summary, flags)


@click.command("config")
@with_flags(*LOCATION_FLAGS, *DATA_OUTPUT_FLAGS, *SOURCE_FLAGS, *DECISION_FLAGS, "tech_stack", *BUDGET_FLAGS)
def config_command(**flags: Any) -> None:
    """Show each setting and where it came from, and the agents and tools by name.

    \b
    Examples:
      blueprint config
      blueprint config --tools tools.json --json
    """
    from configs.roster import load_roster
    from configs.settings import setting_fields
    from nodes.common.wording import one_line
    from nodes.scout.intake import resolve_run_settings

    warnings: list[str] = []
    settings = resolve_run_settings(options_from(flags), {}, warnings)
    values: dict[str, object] = {name: reduce(getattr, name.split("."), settings) for name in setting_fields()}
    values |= {name: getattr(settings.options, name) for name in _OPTIONS_SHOWN}
    values["sources"] = settings.options.allowed_sources
    described = {
        name: {"value": value, "origin": settings.origins.get(name, "default")} for name, value in values.items()
    }
    roster = load_roster(settings.options)
    warnings += roster.warnings
    print_warnings(warnings)
    rows = [
        (name, str(entry["origin"]), json.dumps(entry["value"], ensure_ascii=False))
        for name, entry in described.items()
    ]
    text = format_table([("SETTING", "FROM", "VALUE"), *rows])
    for title, origin, entries in (
        ("Agents", roster.agents_origin, roster.agents),
        ("Tools", roster.tools_origin, roster.tools),
    ):
        text += f"\n{title}: {one_line(origin)}\n"
        text += format_table([(entry.name, entry.kind, one_line(entry.detail, 120)) for entry in entries])
    print_data({"settings": described} | asdict(roster) | {"warnings": warnings}, text, flags)
