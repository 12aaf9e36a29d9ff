from typing import Any

import click

from graphs.blueprint.cli.flags import DATA, PLACE, SOURCES, with_flags
from graphs.blueprint.cli.streams import options_from, print_data, table_text


@click.command("doctor")
@with_flags(*PLACE, *SOURCES, *DATA)
def command(**flags: Any) -> int:
    """Test git, the folders, the sources, the tools and the model, as a run with these options would use them.

    Each allowed source gets one trial question, and nothing from the repository. Exit 1 if a check fails.

    \b
    Examples:
      blueprint doctor
      blueprint doctor --web --model ollama:qwen3
      blueprint doctor --tools tools.json --sources tools
    """
    from graphs.blueprint.doctor import examine

    checks = examine(options_from(flags))
    print_data({"checks": [check._asdict() for check in checks]}, table_text(checks), flags)
    return int(any(check.status == "failed" for check in checks))
