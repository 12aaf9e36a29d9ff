"""The named tasks of a project: package scripts, Make, just and Task targets, and shell scripts."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from configs.reading import string, strings, table, tables
from nodes.common.evidence.quoting import numbered
from nodes.project.ecosystems.files import Lines, ProjectFiles
from nodes.project.ecosystems.inventory import Inventory
from nodes.project.ecosystems.javascript import package_manager
from nodes.project.statements import own_files
from nodes.repository.kinds import extension_of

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
    for manifest in inventory.main()[:_PACKAGES]:
        tasks += _manifest_tasks(files, manifest.path, manifest.ecosystem)
    for path in own_files(files, "Makefile", "makefile", "GNUmakefile", "justfile", "Justfile", ".justfile"):
        tasks += _targets(files, path, "just" if "ustfile" in path else "make")
    for path in own_files(files, "Taskfile.y*ml", "taskfile.y*ml"):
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
    document = files.toml(path) if runner == "pipenv" else files.optional(path)
    entries = table(document, *section.split("."))
    if not entries:
        return
    text, folder = files.read(path), posixpath.dirname(path)
    start = Lines(text).of(section) or 1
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
    for line, target in numbered(_TARGET, text):
        name, parameters, needs, recipe = target.groups()
        if "." in name or "=" in needs or (runner == "just" and re.search(r"(?:^|\s)\w+(?:\s|$)", parameters)):
            continue
        recipe = re.sub(r"\$[({](\w+)[)}]", lambda match: variables.get(match[1], match[1].lower()).strip(), recipe)
        body = [f"{runner} {need}" for need in needs.split()]
        body += [row.strip().lstrip("@-+ ") for row in recipe.split("\n")]
        yield Task(runner, name, posixpath.dirname(path), f"{runner} {name}", "\n".join(body), path, line)
