from typing import Any

import click

from configs.errors import InputError
from graphs.blueprint.cli.flags import PLACE, with_flags
from graphs.blueprint.cli.streams import NOT_READY, check_output, options_from, print_data, tell_warning


@click.command("review")
@click.argument("brief", required=False, metavar="[RUN_ID]")
@click.option("--base", metavar="REF", help="Review all since the merge base with REF, and not only uncommitted work.")
@click.option("--staged", is_flag=True, help="Review only what git would commit: no unstaged edits or untracked files.")
@click.option("--strict", is_flag=True, help="Exit 3 if anything is surely missing, and 2 if it was not reviewed.")
@click.option(
    "--format", type=click.Choice(["text", "json", "github"]), help="github prints annotations. Default: text."
)
@with_flags(*PLACE, "as_json", "out")
def command(brief: str | None, base: str | None, staged: bool, **flags: Any) -> int:
    """Tell what a change still lacks: a place where its siblings stand, a migration, a use of a removed name, a
    changelog entry. With RUN_ID it is held against that brief too. It runs none of the repository's code.

    \b
    Examples:
      blueprint review
      blueprint review --staged
      blueprint review --base origin/main --strict
    """
    from graphs.blueprint.reviewing import review_work
    from nodes.briefs.review_page import render_annotations, render_review
    from nodes.diff_review.review import MOST_CHANGED

    check_output(flags)
    review = review_work(base, brief, options_from(flags), tell_warning, staged=staged)
    render = render_annotations if flags["format"] == "github" else render_review
    for warning in review.warnings if flags["format"] == "github" else ():
        tell_warning(warning)
    print_data(review.model_dump(), render(review), flags)
    if flags["strict"] and not review.reviewed:
        raise InputError(f"--strict: the change was not reviewed, since it has more than {MOST_CHANGED} files")
    return NOT_READY if flags["strict"] and any(each.sure for each in review.missing) else 0
