"""Where a command's request and options come from, and where its result goes."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from configs.errors import InputError
from configs.parsing import FileProblem, decode, read_text

if TYPE_CHECKING:
    from configs.options import Options
    from state.brief import Brief

NOT_READY = 3
_STDIN_LIMIT = 1024 * 1024


def request_from(words: tuple[str, ...], flags: dict[str, Any], default: str | None = None) -> str:
    if words and flags.get("request_file"):
        raise InputError("give the request as an argument or with --request-file, not both")
    if words == ("-",) or flags.get("request_file") == "-":
        return text_from_stdin("the request")
    if words:
        return " ".join(words)
    if flags.get("request_file"):
        try:
            return read_text(Path(flags["request_file"]))
        except FileProblem as problem:
            raise InputError(str(problem)) from problem
    if flags.get("task"):
        from configs.gem_task import load_task

        return load_task(Path(flags["task"])).objective
    if default is None:
        raise InputError('give a request, as in: blueprint "Rate-limit the login endpoint"')
    return default


def text_from_stdin(what: str) -> str:
    text = decode(sys.stdin.buffer.read(_STDIN_LIMIT))
    if text is None:
        raise InputError(f"{what} on stdin is not text")
    return text


def options_from(flags: dict[str, Any]) -> "Options":
    from configs.options import Options
    from configs.settings import parse_sources

    given = {name: value for name, value in flags.items() if name in Options.model_fields and value not in (None, ())}
    if "sources" in given:
        given["sources"] = parse_sources(given["sources"], "--sources")
    if "tech_stack" in given:
        given["tech_stack"] = given["tech_stack"].replace(",", " ").split()
    # A request or brief that lies in the repository would seem to be the feature that it asks for.
    given["not_read"] = [os.path.realpath(flags[name]) for name in ("request_file", "out", "task") if flags.get(name)]
    return Options.model_validate(given)


def check_output(flags: dict[str, Any]) -> None:
    """Refuse before the work is done, not after."""
    if flags.get("as_json") and flags.get("format") not in (None, "json"):
        raise InputError(f"--json and --format {flags['format']} ask for different things")
    if flags.get("out") and not Path(flags["out"]).absolute().parent.is_dir():
        raise InputError(f"--out: the folder {Path(flags['out']).parent} does not exist")


def print_brief(brief: "Brief", flags: dict[str, Any]) -> int:
    """Print it as the flags ask, and give the exit code."""
    from nodes.briefs.formats import render

    format = "json" if flags.get("as_json") else flags.get("format")
    if not format and not flags.get("out") and is_terminal(sys.stdout):
        from graphs.blueprint.cli.terminal import show_brief

        show_brief(brief)
    else:
        print_result(render(brief, format or "markdown"), flags)
    return NOT_READY if flags.get("strict") and not brief.ready_for_architecture else 0


def print_result(text: str, flags: dict[str, Any]) -> None:
    if not flags.get("out"):
        sys.stdout.write(text)
        sys.stdout.flush()
    elif (path := Path(flags["out"])).exists() and not path.is_file():
        path.write_text(text, encoding="utf-8")  # A device or pipe cannot be replaced.
    else:
        from state.stores.files import write_atomically

        write_atomically(path.resolve(), text)


def print_data(data: Any, text: str, flags: dict[str, Any]) -> None:
    """A result that is no brief: `data` as JSON if that is asked for, or else `text`."""
    from nodes.briefs.text import json_text

    check_output(flags)
    print_result(json_text(data) if flags.get("as_json") or flags.get("format") == "json" else text, flags)


def table_text(rows: Sequence[tuple[str, ...]]) -> str:
    from nodes.common.wording import one_line

    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in cells)
    return "".join(f"{line.rstrip()}\n" for line in lines)


def tell(text: str) -> None:
    """One line on stderr."""
    from nodes.common.wording import one_line

    print(one_line(text), file=sys.stderr, flush=True)


def tell_warning(warning: str) -> None:
    tell(f"warning: {warning}")


def tell_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        tell_warning(warning)


def is_terminal(stream: Any) -> bool:
    return bool(stream.isatty()) and os.environ.get("TERM") != "dumb"
