from pathlib import Path
from typing import Any

import click

from graphs.blueprint.cli.flags import DATA, PLACE, with_flags
from graphs.blueprint.cli.streams import options_from, print_data, table_text, tell_warning, tell_warnings


@click.command("cache")
@click.argument("action", type=click.Choice(["list", "clear"]), default="list")
@click.option("--ask", is_flag=True, help="The cache of `blueprint ask`, not the repository's.")
@click.option("--packages", is_flag=True, help="Your cache of package archives, which all projects share.")
@with_flags(*PLACE, *DATA)
def command(action: str, **flags: Any) -> None:
    """List or clear the cached findings.

    \b
    Examples:
      blueprint cache
      blueprint cache clear
      blueprint cache clear --packages
    """
    from nodes.common.wording import counted, one_line
    from nodes.scout.intake import settings_for
    from state.stores.cache import ResearchCache
    from state.stores.layout import Layout

    if flags["packages"]:
        _packages(action, flags)
        return
    warnings: list[str] = []
    settings = settings_for(options_from(flags), {}, warnings)
    tell_warnings(warnings)
    cache = ResearchCache(Layout(Path(settings.options.state_dir or ".")).cache, settings.research.cache, tell_warning)
    if action == "clear":
        removed = cache.clear()
        print_data({"removed": removed}, f"Removed {counted(removed, 'topic')}.\n", flags)
        return
    rows, cells = [], []
    for entry in cache.entries():
        result = entry.topic.result
        row = result.model_dump(include={"question", "package", "version", "status"})
        rows.append(row | {"age_seconds": entry.age_seconds, "bytes": entry.size})
        package = f"{result.package or '-'} {result.version or ''}"
        cells.append((f"{entry.age_seconds // 60} min", result.status, package, one_line(result.question, 70)))
    table = table_text([("AGE", "STATUS", "PACKAGE", "QUESTION"), *cells])
    print_data(rows, table if rows else "The cache is empty.\n", flags)


def _packages(action: str, flags: dict[str, Any]) -> None:
    from configs.parsing import MIB
    from nodes.common.wording import counted
    from nodes.packages.cache import PackageCache

    shelf = PackageCache()
    if action == "clear":
        shelf.clear()
    releases, size = shelf.usage()
    summary = f"{counted(releases, 'release')}, {size / MIB:.1f} MiB, in {shelf.folder}\n"
    print_data({"releases": releases, "bytes": size, "folder": str(shelf.folder)}, summary, flags)
