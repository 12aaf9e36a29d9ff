"""Reads a project's named tasks (package scripts, Make, just and Task targets, shell scripts), and splits
shell text.
"""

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

_MAX_MANIFESTS = 400
_MAX_SCRIPTS = 150
# For each manifest: the runner, how it is called, and the key of its tasks.
_TASK_SECTIONS = {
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

_MAX_COMMAND_CHARS = 600
_QUOTED_OR_SEPARATOR = re.compile(r""""[^"]*+"|'[^']*+'|\$\{\{[^{}]*+\}\}|\$\([^()]*+\)|(&&|;|\s#.*)""")
_OPENS_BLOCK = re.compile(r"(?:if|for|while|until|case)\s|(?:function )?[\w-]+ ?\(\) ?\{")
_CLOSES_BLOCK = re.compile(r"(?:fi|done|esac|\})(?!\w)")
_HERE_DOCUMENT = re.compile(r"""<<-?\s*["']?(\w+)""")
_ASSIGNMENT = re.compile(r"""(?:export )?(\w+)=("[^"]*"|'[^']*'|\$\(.*\)|\S*)""")
_OUTPUT_HANDLING = re.compile(r"\s(?:2>&1|\|\s*(?:tee|cs2pr|reviewdog|xcpretty)\b|\|\|)(?:\s.*)?$")
_MAX_SCRIPT_LINES = 400
_MAX_KEY_CHARS = 200


@dataclass(frozen=True)
class Task:
    """A named command that the project defines, such as an npm script, a Make target or a shell script."""

    runner: str
    """npm (also for pnpm, Yarn and Bun), composer, make, just, task, poe, pdm, pipenv or script."""

    name: str
    folder: str
    command: str
    """How a person runs it, in `folder`."""

    body: str
    path: str
    line: int
    ecosystem: str | None = None


def read_tasks(files: ProjectFiles, inventory: Inventory) -> list[Task]:
    """Read the tasks in the project's manifests, Makefiles, justfiles, Taskfiles and script folders."""
    tasks: list[Task] = []
    for manifest in inventory.product_manifests()[:_MAX_MANIFESTS]:
        tasks += _manifest_tasks(files, manifest.path, manifest.ecosystem)
    for path in product_files(files, "Makefile", "makefile", "GNUmakefile", "justfile", "Justfile", ".justfile"):
        tasks += _make_or_just_tasks(files, path, "just" if "ustfile" in path else "make")
    for path in product_files(files, "Taskfile.y*ml", "taskfile.y*ml"):
        tasks += _tasks_in_section(files, path, "task", "task", "tasks")
    scriptlike = [path for path in files.repository.paths if extension_of(path) in ("", "sh")]
    candidates = filter(_SCRIPT_PATH.search, scriptlike)
    scripts = [path for path in candidates if not files.is_auxiliary(path.replace(".ci/", ""))]
    scripts.sort(key=lambda path: path.count("/"))
    return tasks + [task for path in scripts[:_MAX_SCRIPTS] if (task := script_task(files, path))]


def script_task(files: ProjectFiles, path: str) -> Task | None:
    """Describe a shell script as a task that runs from the folder above its own, such as the parent of `scripts/`.

    Return None if the file is not a shell script, or if it requires an argument.
    """
    text = files.read(path)
    shebang = text.partition("\n")[0] if text.startswith("#!") else ""
    if not text or not (path.endswith(".sh") or shebang.endswith("sh") or "sh -" in shebang):
        return None
    if _REQUIRED_ARGUMENT.search(text):
        return None
    folder = posixpath.dirname(posixpath.dirname(path))
    shell = "sh" if re.search(r"[/ ]sh", shebang) else "bash"
    return Task(
        runner="script",
        name=posixpath.basename(path).removesuffix(".sh"),
        folder=folder,
        command=f"{shell} {path.removeprefix(f'{folder}/')}",
        body=text,
        path=path,
        line=1,
    )


def _manifest_tasks(files: ProjectFiles, path: str, ecosystem: str) -> Iterator[Task]:
    """Yield the scripts that a package.json, composer.json, Pipfile or pyproject.toml defines."""
    for runner, prefix, section in _TASK_SECTIONS.get(posixpath.basename(path), ()):
        prefix = f"{package_manager(files, path)} run" if runner == "npm" else prefix
        yield from _tasks_in_section(files, path, runner, prefix, section, ecosystem)


def _tasks_in_section(
    files: ProjectFiles, path: str, runner: str, prefix: str, section: str, ecosystem: str | None = None
) -> Iterator[Task]:
    """Yield the tasks under the dotted key `section` of a JSON, TOML or YAML file. Each is run as `prefix` and its
    name.
    """
    document = files.toml(path) if runner == "pipenv" else files.parse_or_empty(path)
    entries = table(document, *section.split("."))
    if not entries:
        return
    text = files.read(path)
    folder = posixpath.dirname(path)
    start = LineFinder(text).find(section) or 1
    lines: dict[str, int] = {}
    for number, row in enumerate(text.split("\n")[start - 1 :], start):
        if key := re.match(r"""\s*+["']?([\w:.-]+?)["']?\s*(?:=|:(?!\w))""", row[:_MAX_KEY_CHARS]):
            lines.setdefault(key[1], number)
    for name, value in entries.items():
        if re.fullmatch(r"\w[\w:.-]*", name):
            yield Task(
                runner=runner,
                name=name,
                folder=folder,
                command=f"{prefix} {name}",
                body=_task_shell_text(value, prefix),
                path=path,
                line=lines.get(name, start),
                ecosystem=ecosystem,
            )


def _task_shell_text(task: Any, prefix: str) -> str:
    """Convert a task's definition (a string, a list or a table) to shell text.

    In Composer's scripts, `@name` calls another task and `@php` runs PHP.
    """
    definitions = [table(task), *tables(table(task).get("cmds"))]
    commands = strings(task)
    commands += [
        text for definition in definitions for key in ("cmds", "cmd", "shell") for text in strings(definition.get(key))
    ]
    commands += [f"task {string(definition['task'])}" for definition in definitions if "task" in definition]
    cd_commands = [f"cd {folder}" for folder in strings(table(task).get("dir"))]
    plain = [re.sub(r"^@(?:php |(?=\w))", "" if "@php" in command else f"{prefix} ", command) for command in commands]
    return "\n".join(cd_commands + plain)


def _make_or_just_tasks(files: ProjectFiles, path: str, runner: str) -> Iterator[Task]:
    """Yield the targets of a Makefile or justfile as tasks, except for file targets and recipes that need arguments."""
    text = files.read(path)
    variables = {"MAKE": "make"} | dict(_MAKE_VARIABLE.findall(text))
    for line, target in matches_with_lines(_TARGET, text):
        name, parameters, prerequisites, recipe = target.groups()
        if "." in name or "=" in prerequisites or (runner == "just" and re.search(r"(?:^|\s)\w+(?:\s|$)", parameters)):
            continue
        recipe = re.sub(r"\$[({](\w+)[)}]", lambda match: variables.get(match[1], match[1].lower()).strip(), recipe)
        body = [f"{runner} {prerequisite}" for prerequisite in prerequisites.split()]
        body += [row.strip().lstrip("@-+ ") for row in recipe.split("\n")]
        yield Task(
            runner=runner,
            name=name,
            folder=posixpath.dirname(path),
            command=f"{runner} {name}",
            body="\n".join(body),
            path=path,
            line=line,
        )


# Splitting shell text into plain commands


@dataclass(frozen=True)
class ShellCommand:
    """One plain shell command, with the folder and exported variables that it runs with, and its place in a file."""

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
) -> Iterator[ShellCommand]:
    """Split a shell script into plain commands, keeping track of `cd` and `export`.

    Commands inside a condition, a loop or a function are marked `conditional`.
    """
    variables = dict(variables or {})
    depth = 0
    for number, span, line in _logical_lines(text):
        in_subshell = line.startswith("(") and line.endswith(")")
        folder = cwd
        for command in _split_commands(line[1:-1] if in_subshell else line):
            depth = max(depth + bool(_OPENS_BLOCK.match(command)) - bool(_CLOSES_BLOCK.match(command)), 0)
            if cd := re.fullmatch(r"(?:cd|pushd) (\S+)", command):
                target = cd[1].strip("\"'")
                is_outside_or_unknown = "$" in target or target == "-" or target.startswith(("/", "~"))
                if not is_outside_or_unknown:
                    folder = join(folder, target)
            elif assigned := _ASSIGNMENT.fullmatch(command):
                if command.startswith("export") and not depth:
                    variables[assigned[1]] = assigned[2].strip("\"'")
            elif not _OPENS_BLOCK.match(command) and not _CLOSES_BLOCK.match(command):
                yield ShellCommand(
                    command=_OUTPUT_HANDLING.sub("", command),
                    cwd=folder,
                    path=path,
                    line=first_line + number,
                    variables=dict(variables),
                    conditional=depth > 0,
                    span=span,
                )
        cwd = cwd if in_subshell else folder


def _logical_lines(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield each complete line of a shell script as (line offset, number of continuation lines, text).

    Continued lines are joined. Comments, here-documents and very long lines are left out.
    """
    pending = ""
    start = 0
    heredoc_end = ""
    for number, raw in enumerate(text.split("\n")[:_MAX_SCRIPT_LINES]):
        line = raw.strip()
        if heredoc_end:
            heredoc_end = "" if line == heredoc_end else heredoc_end
        elif not line.startswith("#"):
            start = start if pending else number
            pending += line.removesuffix("\\").rstrip() + " "
            unclosed = pending.count('"') % 2 and len(pending) < _MAX_COMMAND_CHARS
            if not line.endswith(("\\", "&&", "|")) and not unclosed:
                if heredoc := _HERE_DOCUMENT.search(pending):
                    heredoc_end = heredoc[1]
                elif 1 < len(pending) < _MAX_COMMAND_CHARS:
                    yield start, number - start, pending.strip()
                pending = ""


def _split_commands(line: str) -> list[str]:
    """Split a shell line at `&&` and `;` outside quotes, and drop a leading `then`, `do` or `else` from
    each command.
    """
    parts = _QUOTED_OR_SEPARATOR.sub(lambda piece: "\n" if piece[1] else piece[0], line).split("\n")
    commands = (re.sub(r"^(?:then|do|else)(?: |$)", "", " ".join(part.split())) for part in parts)
    return [command for command in commands if command]
