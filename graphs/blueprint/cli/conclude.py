from typing import Any

import click

from graphs.blueprint.cli.flags import BUDGETS, OUTPUT, PLACE, SOURCES, with_flags
from graphs.blueprint.cli.streams import check_output, options_from, tell_warning, text_from_stdin


@click.command("conclude")
@click.argument("run_id", required=False)
@with_flags(*PLACE, *OUTPUT, "strict", *SOURCES, *BUDGETS)
def command(run_id: str | None, **flags: Any) -> None:
    """Hand in your reading of a brief, by default this repository's latest, as JSON on stdin. It is then completed.

    The keys are files, drop, like, claims, questions and already_exists. What is refused is named on stderr.

    \b
    Examples:
      echo '{"files": [{"path": "shop/tax.py", "line": 2}], "like": ["round_vat"]}' | blueprint conclude
      blueprint conclude 20260301-093000-4f2a1c --json < reading.json
    """
    from configs.errors import InputError
    from configs.parsing import FileProblem, parse_json
    from graphs.blueprint.cli.running import see_through
    from graphs.blueprint.runner import parse_conclusion, run_to_conclude

    check_output(flags)
    try:
        conclusion = parse_conclusion(parse_json(text_from_stdin("the conclusion"), "the conclusion on stdin"))
    except FileProblem as problem:
        raise InputError(str(problem)) from problem
    see_through(run_to_conclude(run_id, conclusion, options_from(flags), tell_warning), flags)
