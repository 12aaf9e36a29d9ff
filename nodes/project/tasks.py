"""The named tasks of a project: package scripts, Make, just and Task targets, and shell scripts."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from configs.parsing import string, strings, table, tables
from nodes.common.evidence import matches_with_lines
from nodes.project.ecosystems.files import LineFinder, ProjectFiles
from nodes.project.ecosystems.inventory import Inventory
from nodes.project.ecosystems.javascript import package_manager
from nodes.project.settings_files import product_files
from nodes.repository.kinds import extension_of
from nodes.repository.paths import join

_REQUIRED_ARGUMENT = re.compile(r"""^\w+=["']?\$(?:1\b|\{1(?:\}|:?\?))""", re.M)
"""A script that starts from its first argument, with no default, cannot be run by its name alone."""

_PACKAGES = 400
_SCRIPTS = 150
# For each manifest: the runner, how it is called, and the key of its tasks.
_SECTIONS = {
    "package.json": [("npm", "npm run", "scripts")],
    "composer.json": [("composer", "composer run", "scripts")],
    "Pipfile": [("pipenv", "pipenv run", "scripts")],
    "pyproject.toml": [("poe", "poe", "tool.poe.tasks"), ("pdm", "pdm run", "tool.pdm.scripts")],
}
_TARGET = re.compile(
    r"^@?([A-Za-z][\w./-]*+)([^\n:=]*+):(?![=:])([^\n#]*+)[^\n]*+((?>\n(?:[ \t][^\n]*+|(?=\n[ \t])))*+)", re.M
)
_MAKE_VARIABLE = re.compile(r"^(\w++)[ \t]*+[:?]?=[ \t]*+([^\n#$]{1,100})$", re.M)
_SCRIPT_PATH = re.compile(r"(?:^|/)(?:scripts?|bin|tools|hack|ci|\.ci)/[\w-]+(?:\.sh)?$|^[\w-]+\.sh$")


@dataclass(frozen=True)
class Task:
    runner: str
    """npm (for any of its kin), composer, make, just, task, poe, pdm, pipenv or script."""

    name: str
    folder: str
    command: str
    """How a person runs it, in `folder`."""

    body: str
    path: str
    line: int
    ecosystem: str | None = None


def read_tasks(files: ProjectFiles, inventory: Inventory) -> list[Task]:
    tasks: list[Task] = []
    for manifest in inventory.product_manifests()[:_PACKAGES]:
        tasks += _manifest_tasks(files, manifest.path, manifest.ecosystem)
    for path in product_files(files, "Makefile", "makefile", "GNUmakefile", "justfile", "Justfile", ".justfile"):
        tasks += _targets(files, path, "just" if "ustfile" in path else "make")
    for path in product_files(files, "Taskfile.y*ml", "taskfile.y*ml"):
        tasks += _named(files, path, "task", "task", "tasks")
    scriptlike = [path for path in files.repository.paths if extension_of(path) in ("", "sh")]
    candidates = filter(_SCRIPT_PATH.search, scriptlike)
    scripts = [path for path in candidates if not files.is_aside(path.replace(".ci/", ""))]
    scripts.sort(key=lambda path: path.count("/"))
    return tasks + [task for path in scripts[:_SCRIPTS] if (task := script_task(files, path))]


def script_task(files: ProjectFiles, path: str) -> Task | None:
    """A shell script, run from the folder that holds its `scripts/` or `bin/`."""
    text = files.read(path)
    shebang = text.partition("\n")[0] if text.startswith("#!") else ""
    if not text or not (path.endswith(".sh") or shebang.endswith("sh") or "sh -" in shebang):
        return None
    if _REQUIRED_ARGUMENT.search(text):
        return None
    folder = posixpath.dirname(posixpath.dirname(path))
    command = f"{'sh' if re.search(r'[/ ]sh', shebang) else 'bash'} {path.removeprefix(f'{folder}/')}"
    return Task("script", posixpath.basename(path).removesuffix(".sh"), folder, command, text, path, 1)


def _manifest_tasks(files: ProjectFiles, path: str, ecosystem: str) -> Iterator[Task]:
    for runner, prefix, section in _SECTIONS.get(posixpath.basename(path), ()):
        prefix = f"{package_manager(files, path)} run" if runner == "npm" else prefix
        yield from _named(files, path, runner, prefix, section, ecosystem)


def _named(
    files: ProjectFiles, path: str, runner: str, prefix: str, section: str, ecosystem: str | None = None
) -> Iterator[Task]:
    """The tasks under the dotted key `section`. Each is run as `prefix` and its name."""
    document = files.toml(path) if runner == "pipenv" else files.parse_or_empty(path)
    entries = table(document, *section.split("."))
    if not entries:
        return
    text, folder = files.read(path), posixpath.dirname(path)
    start = LineFinder(text).find(section) or 1
    lines: dict[str, int] = {}
    for number, row in enumerate(text.split("\n")[start - 1 :], start):
        if key := re.match(r"""\s*+["']?([\w:.-]+?)["']?\s*(?:=|:(?!\w))""", row[:200]):
            lines.setdefault(key[1], number)
    for name, value in entries.items():
        if re.fullmatch(r"\w[\w:.-]*", name):
            body = _body(value, prefix)
            yield Task(runner, name, folder, f"{prefix} {name}", body, path, lines.get(name, start), ecosystem)


def _body(task: Any, prefix: str) -> str:
    """A task as shell text. In Composer's, `@name` calls another task and `@php` runs PHP."""
    holders = [table(task), *tables(table(task).get("cmds"))]
    commands = strings(task)
    commands += [text for each in holders for key in ("cmds", "cmd", "shell") for text in strings(each.get(key))]
    commands += [f"task {string(each['task'])}" for each in holders if "task" in each]
    moves = [f"cd {folder}" for folder in strings(table(task).get("dir"))]
    plain = [re.sub(r"^@(?:php |(?=\w))", "" if "@php" in each else f"{prefix} ", each) for each in commands]
    return "\n".join(moves + plain)


def _targets(files: ProjectFiles, path: str, runner: str) -> Iterator[Task]:
    text = files.read(path)
    variables = {"MAKE": "make"} | dict(_MAKE_VARIABLE.findall(text))
    for line, target in matches_with_lines(_TARGET, text):
        name, parameters, needs, recipe = target.groups()
        if "." in name or "=" in needs or (runner == "just" and re.search(r"(?:^|\s)\w+(?:\s|$)", parameters)):
            continue
        recipe = re.sub(r"\$[({](\w+)[)}]", lambda match: variables.get(match[1], match[1].lower()).strip(), recipe)
        body = [f"{runner} {need}" for need in needs.split()]
        body += [row.strip().lstrip("@-+ ") for row in recipe.split("\n")]
        yield Task(runner, name, posixpath.dirname(path), f"{runner} {name}", "\n".join(body), path, line)


# Shell text as a list of plain commands, each with its folder and variables.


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
