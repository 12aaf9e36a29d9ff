"""The commands, and finding the one that is meant."""

import shlex
import sys
from importlib import import_module
from itertools import takewhile

import click

from graphs.blueprint.cli.exiting import INTERRUPTED, fail

# Each is the `command` of the module of its name, which is imported only when it is run.
COMMANDS = {
    "run": "Research a change request. This is the default command.",
    "scout": "Read the repository only: no checkpoint, no network.",
    "ask": "Research a question without a repository.",
    "conclude": "Complete a brief from your own reading of it.",
    "review": "Tell what the change in the work tree still lacks.",
    "resume": "Finish an interrupted or partial run.",
    "runs": "List runs, or prune old ones.",
    "show": "Print a brief again.",
    "check": "Tell whether an old brief is still true.",
    "measure": "Measure how often the scout finds the right files here.",
    "cache": "List or clear the research cache.",
    "config": "Show each setting and where it came from.",
    "doctor": "Test git, the sources, the tools and the model.",
    "graph": "Print the graph, or a run's path, as Mermaid.",
    "studio": "Open the graph in LangGraph Studio.",
    "mcp": "Serve MCP on stdio, for coding agents.",
    "skill": "Install the Agent Skill, which tells an agent how to use Blueprint.",
    "completion": "Print the script for shell completion.",
}

_EXAMPLES = """\b
Examples:
  blueprint "Rate-limit the login endpoint"
  blueprint run --request-file issue.md --repo ../shop --json
  blueprint scout "Where is VAT rounded?"
  blueprint resume
"""


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"graphs.blueprint.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[:1] == ["help"] and set(args[1:]) <= set(COMMANDS):
            args = [*args[1:2], "--help"]
        if args and not ctx.resilient_parsing and args[0] not in (*COMMANDS, "--help", "-h", "--version"):
            _refuse_misspelt_command(args[0])
            args = self._command_first(ctx, args)
        return super().parse_args(ctx, args)

    def _command_first(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Options may stand before the command. With no command it is `run`."""
        run = self.get_command(ctx, "run")
        assert run
        with_value = {name for each in run.params if not getattr(each, "is_flag", True) for name in each.opts}
        position = 0
        while position < len(args) and args[position].startswith("--") and args[position] != "--":
            position += 2 if args[position] in with_value else 1
        if args[position : position + 1] and args[position] in COMMANDS:
            return [args[position], *args[:position], *args[position + 1 :]]
        return ["run", *args]


@click.group(cls=Commands, epilog=_EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="blueprint-research", prog_name="blueprint")
def blueprint() -> None:
    """The research that should come before a plan: a change request and a repository in, a cited brief out."""


def run_command() -> int:
    try:
        return blueprint.main(prog_name="blueprint", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        fail(error.format_message() + _hint_for_a_request(sys.argv[1:]), error.exit_code, error)
    except click.Abort:
        fail("interrupted", INTERRUPTED)


def _hint_for_a_request(arguments: list[str]) -> str:
    """A request may begin with a command's name, or with a dash."""
    words = list(takewhile(lambda word: not word.startswith("-") or " " in word, arguments))
    is_a_sentence = len(" ".join(words).split()) > 1 and words[0] not in ("run", "scout", "ask")
    if not is_a_sentence or not (words[0] in COMMANDS or words[0].startswith("-")):
        return ""
    return f" (to research it as a request: blueprint run -- {shlex.quote(' '.join(words))})"


def _refuse_misspelt_command(word: str) -> None:
    if word.isalpha():
        from difflib import get_close_matches

        if close := get_close_matches(word, COMMANDS, 1, cutoff=0.8):
            raise click.UsageError(
                f"there is no command {word!r}; did you mean {close[0]}? To research it: blueprint run {word}"
            )
