"""The command line's output: results on stdout or in a file, messages on stderr, and exit codes."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from configs.errors import InputError

if TYPE_CHECKING:
    from state.brief import Brief

EXIT_NOT_READY = 3  # With --strict: the brief is not ready, or the change surely lacks something.
EXIT_INTERRUPTED = 130  # What shells report for Ctrl-C.


def check_output_flags(flags: dict[str, Any]) -> None:
    """Raise `InputError` if the output flags conflict or --out has no folder, so that no work is done in vain."""
    if flags.get("as_json") and flags.get("format") not in (None, "json"):
        raise InputError(f"--json and --format {flags['format']} ask for different things")
    if flags.get("out") and not Path(flags["out"]).absolute().parent.is_dir():
        raise InputError(f"--out: the folder {Path(flags['out']).parent} does not exist")


def print_brief(brief: "Brief", flags: dict[str, Any]) -> int:
    """Print a brief in the format that the flags ask for, and return the command's exit code."""
    from nodes.briefs.formats import render

    output_format = "json" if flags.get("as_json") else flags.get("format")
    if not output_format and not flags.get("out") and is_terminal(sys.stdout):
        from graphs.blueprint.cli.terminal import show_brief

        show_brief(brief)
    else:
        print_result(render(brief, output_format or "markdown"), flags)
    return EXIT_NOT_READY if flags.get("strict") and not brief.ready_for_architecture else 0


def print_result(text: str, flags: dict[str, Any]) -> None:
    """Write a command's result to stdout, or to the file given with --out."""
    if not flags.get("out"):
        sys.stdout.write(text)
        sys.stdout.flush()
    elif (path := Path(flags["out"])).exists() and not path.is_file():
        path.write_text(text, encoding="utf-8")  # A device or pipe cannot be replaced.
    else:
        from state.stores.files import write_atomically

        write_atomically(path.resolve(), text)


def print_data(data: Any, text: str, flags: dict[str, Any]) -> None:
    """Print `data` as JSON if the flags ask for JSON, and otherwise print `text`."""
    from nodes.briefs.text import json_text

    check_output_flags(flags)
    print_result(json_text(data) if flags.get("as_json") or flags.get("format") == "json" else text, flags)


def format_table(rows: Sequence[tuple[str, ...]]) -> str:
    """Format rows as lines of text, with their columns aligned."""
    from nodes.common.wording import one_line

    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in cells)
    return "".join(f"{line.rstrip()}\n" for line in lines)


def print_status(text: str) -> None:
    """Print one line on stderr."""
    from nodes.common.wording import one_line

    print(one_line(text), file=sys.stderr, flush=True)


def print_warning(warning: str) -> None:
    print_status(f"warning: {warning}")


def print_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        print_warning(warning)


def is_terminal(stream: Any) -> bool:
    """Tell whether the stream is a terminal that can show colours and redraw lines."""
    return bool(stream.isatty()) and os.environ.get("TERM") != "dumb"


def exit_with_error(message: str, exit_code: int, error: Exception | None = None) -> NoReturn:
    """Print the message on stderr as one line with secrets masked, and exit. --debug adds the error's traceback."""
    from configs.errors import Advice
    from nodes.common.masking import mask
    from nodes.common.wording import one_line, printable

    if error and "--debug" in sys.argv:
        import traceback

        sys.stderr.write(printable(mask("".join(traceback.format_exception(error)))))
    notes = "".join(f". {note}" for note in getattr(error, "__notes__", []) if isinstance(note, Advice))
    sys.stderr.write(f"blueprint: {one_line(mask(message + notes))}\n")
    if exit_code == EXIT_INTERRUPTED:
        exit_immediately(exit_code)
    sys.exit(exit_code)


def exit_immediately(exit_code: int) -> NoReturn:
    """Exit without freeing each object or waiting for background threads. That is safe, as their writes are atomic."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(exit_code)
