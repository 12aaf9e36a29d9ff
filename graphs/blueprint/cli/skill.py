from pathlib import Path

import click

from configs.data_files import DATA
from graphs.blueprint.cli.streams import print_result, tell
from state.stores.files import write_atomically

SKILL = DATA / "skill" / "blueprint" / "SKILL.md"


@click.command("skill")
@click.argument("folder", required=False, type=click.Path(file_okay=False))
@click.option("--force", is_flag=True, help="Replace a copy that differs.")
@click.option("--debug", is_flag=True, expose_value=False, help="Show tracebacks.")
def command(folder: str | None, force: bool) -> None:
    """Install the Agent Skill in FOLDER, where your agent looks for skills. With no FOLDER, print it.

    \b
    Examples:
      blueprint skill ~/.claude/skills
      blueprint skill .agents/skills
    """
    text = SKILL.read_text(encoding="utf-8")
    if not folder:
        return print_result(text, {})
    if folder.isalpha() and folder != "skills":
        raise click.UsageError(f"to install the skill in that folder, write ./{folder}")
    path = Path(folder).expanduser() / SKILL.parent.name / SKILL.name
    if not force and path.exists() and path.read_bytes() != text.encode():
        raise click.UsageError(f"{path} is there already, and differs; --force replaces it")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text)
    return tell(f"Wrote {path}")
