"""The `library` command, which reads one release of a package."""

from typing import Any

import click

from graphs.blueprint.cli.options import DATA_OUTPUT_FLAGS, options_from, with_flags
from graphs.blueprint.cli.output import check_output_flags, print_data


@click.command("library")
@click.argument("package", metavar="[ECOSYSTEM:]NAME[@VERSION]")
@click.argument("symbol", required=False)
@click.option("--since", metavar="VERSION", help="Also print the changelog's entries after this version.")
@with_flags("repo", *DATA_OUTPUT_FLAGS, "offline")
def library_command(package: str, symbol: str | None, since: str | None, **flags: Any) -> None:
    """Give a folder of a library's docs and source, by default at the project's locked version. With SYMBOL, print its
    declaration, docs and import path too.

    \b
    Examples:
      blueprint library httpx Client.stream
      blueprint library npm:zod@3.23.8 z.object --json
      blueprint library flask@latest --since 2.3.0
    """
    from graphs.blueprint.library_lookup import look_up_library
    from nodes.briefs.library_page import render_library
    from nodes.common.event_loop import run_coroutine

    check_output_flags(flags)
    library = run_coroutine(look_up_library(package, symbol, since, options_from(flags)))
    print_data(library.model_dump(), render_library(library), flags)
