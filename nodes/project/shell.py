"""Shell text as a list of plain commands, each with its folder and variables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from nodes.repository.paths import join

_LONGEST = 600
_PIECE = re.compile(r""""[^"]*+"|'[^']*+'|\$\{\{[^{}]*+\}\}|\$\([^()]*+\)|(&&|;|\s#.*)""")
_OPENS = re.compile(r"(?:if|for|while|until|case)\s|(?:function )?[\w-]+ ?\(\) ?\{")
_CLOSES = re.compile(r"(?:fi|done|esac|\})(?!\w)")
_HERE_DOCUMENT = re.compile(r"""<<-?\s*["']?(\w+)""")
_ASSIGNMENT = re.compile(r"""(?:export )?(\w+)=("[^"]*"|'[^']*'|\$\(.*\)|\S*)""")
_OUTPUT = re.compile(r"\s(?:2>&1|\|\s*(?:tee|cs2pr|reviewdog|xcpretty)\b|\|\|)(?:\s.*)?$")


@dataclass(frozen=True)
class Step:
    command: str
    cwd: str
    path: str
    line: int
    variables: dict[str, str] = field(default_factory=dict)
    conditional: bool = False
    span: int = 0
    """How many more lines it takes."""


def split_steps(
    text: str, cwd: str, path: str, first_line: int, variables: dict[str, str] | None = None
) -> Iterator[Step]:
    """Commands inside a condition, a loop or a function are marked `conditional`."""
    variables, depth = dict(variables or {}), 0
    for number, span, line in _logical_lines(text):
        in_subshell = line.startswith("(") and line.endswith(")")
        here = cwd
        for command in _commands(line[1:-1] if in_subshell else line):
            depth = max(depth + bool(_OPENS.match(command)) - bool(_CLOSES.match(command)), 0)
            if moved := re.fullmatch(r"(?:cd|pushd) (\S+)", command):
                target = moved[1].strip("\"'")
                here = here if "$" in target or target == "-" or target.startswith(("/", "~")) else join(here, target)
            elif assigned := _ASSIGNMENT.fullmatch(command):
                if command.startswith("export") and not depth:
                    variables[assigned[1]] = assigned[2].strip("\"'")
            elif not _OPENS.match(command) and not _CLOSES.match(command):
                yield Step(_OUTPUT.sub("", command), here, path, first_line + number, dict(variables), depth > 0, span)
        cwd = cwd if in_subshell else here


def _logical_lines(text: str) -> Iterator[tuple[int, int, str]]:
    pending, start, ending = "", 0, ""
    for number, raw in enumerate(text.split("\n")[:400]):
        line = raw.strip()
        if ending:
            ending = "" if line == ending else ending
        elif not line.startswith("#"):
            start = start if pending else number
            pending += line.removesuffix("\\").rstrip() + " "
            unclosed = pending.count('"') % 2 and len(pending) < _LONGEST
            if not line.endswith(("\\", "&&", "|")) and not unclosed:
                if document := _HERE_DOCUMENT.search(pending):
                    ending = document[1]
                elif 1 < len(pending) < _LONGEST:
                    yield start, number - start, pending.strip()
                pending = ""


def _commands(line: str) -> list[str]:
    parts = _PIECE.sub(lambda piece: "\n" if piece[1] else piece[0], line).split("\n")
    return [re.sub(r"^(?:then|do|else) ", "", " ".join(part.split())) for part in parts if part.strip()]
