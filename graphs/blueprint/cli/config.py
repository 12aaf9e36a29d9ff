import json
from dataclasses import asdict
from functools import reduce
from typing import Any

import click

from graphs.blueprint.cli.flags import BUDGETS, DATA, PLACE, SOURCES, STEERING, with_flags
from graphs.blueprint.cli.streams import options_from, print_data, table_text, tell_warnings

_OPTIONS_SHOWN = (
    "repo",
    "state_dir",
    "sources",
    "web",
    "offline",
    "semantic",
    "model",
    "tech_stack",
    *STEERING,
    *BUDGETS,
)


@click.command("config")
@with_flags(*PLACE, *DATA, *SOURCES, *STEERING, "tech_stack", *BUDGETS)
def command(**flags: Any) -> None:
    """Show each setting and where it came from, and the agents and tools by name.

    \b
    Examples:
      blueprint config
      blueprint config --tools tools.json --json
    """
    from configs.roster import load_roster
    from configs.settings import setting_fields
    from nodes.common.wording import one_line
    from nodes.scout.intake import settings_for

    warnings: list[str] = []
    settings = settings_for(options_from(flags), {}, warnings)
    values: dict[str, object] = {name: reduce(getattr, name.split("."), settings) for name in setting_fields()}
    values |= {name: getattr(settings.options, name) for name in _OPTIONS_SHOWN}
    values["sources"] = settings.options.allowed_sources
    shown = {name: {"value": value, "origin": settings.origins.get(name, "default")} for name, value in values.items()}
    held = load_roster(settings.options)
    warnings += held.warnings
    tell_warnings(warnings)
    rows = [
        (name, str(entry["origin"]), json.dumps(entry["value"], ensure_ascii=False)) for name, entry in shown.items()
    ]
    text = table_text([("SETTING", "FROM", "VALUE"), *rows])
    for title, origin, entries in (
        ("Agents", held.agents_origin, held.agents),
        ("Tools", held.tools_origin, held.tools),
    ):
        text += f"\n{title}: {one_line(origin)}\n"
        text += table_text([(entry.name, entry.kind, one_line(entry.detail, 120)) for entry in entries])
    print_data({"settings": shown} | asdict(held) | {"warnings": warnings}, text, flags)
