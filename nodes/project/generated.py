"""Generated files, and what regenerates them."""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass

from configs.catalogue import rows
from nodes.common.evidence.quoting import line_of
from nodes.project.command_purposes import Interpreter, purpose_by_name
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.providers import ecosystem_of
from nodes.project.notices import find_notice
from nodes.project.profile import Generated
from nodes.project.tasks import Task
from nodes.project.toolchains import from_root
from nodes.repository.paths import common_folder, folders_above, is_within
from nodes.repository.repository import Repository
from state.findings import GeneratedFiles
from state.project import Constraint

_CANDIDATES = 300
_PER_FOLDER = 3
_LIKELY = re.compile(
    r"(?i)(?:^|[/._-])(?:gen|generated|codegen|__generated__|pb|pb2|openapi|swagger|sqlc|mocks?|client"
    r"|sdk|schema|types|ent|db|api)[/._-]"
)
_FROM_THE_API = re.compile(r"(?i)openapi|swagger|orval|nswag|oapi")


@dataclass
class _Output:
    tool: str
    pattern: str
    fallback: str
    lines: dict[str, int]
    """The files that were seen, each with the line of its notice."""


def likely_generated(repository: Repository) -> set[str]:
    """Judged by the path alone."""
    return {path for path in repository.paths if ecosystem_of(path) and _LIKELY.search(path)}


def find_generated(
    files: ProjectFiles, suspects: set[str], likely: set[str], tasks: list[Task], interpreter: Interpreter
) -> list[Generated]:
    """One entry for each tool and top folder."""
    outputs: dict[tuple[str, str], _Output] = {}
    generators = [cells for _, cells in rows("generators.txt", "::")]
    for path in _candidates(files, suspects, likely):
        text = files.read(path)
        if notice := find_notice(text):
            known = next((row for row in generators if re.search(row[1], text[:1500])), None)
            tool, _, pattern, fallback = known or (notice.tool, "", re.escape(posixpath.basename(notice.tool)), "")
            output = outputs.setdefault((tool, path.partition("/")[0]), _Output(tool, pattern, fallback, {}))
            output.lines[path] = line_of(text, notice.offset)
    return [_described(files, output, tasks, interpreter) for output in list(outputs.values())[:20]]


def _candidates(files: ProjectFiles, suspects: set[str], likely: set[str]) -> list[str]:
    """A few files from each folder that the index or their path marks as generated, the strongest hints first."""
    paths = [
        path
        for path in files.repository.paths
        if (path in suspects or path in likely) and ecosystem_of(path) and not files.is_aside(path)
    ]
    paths.sort(key=lambda path: (path not in suspects, path.count("/")))
    taken: Counter[str] = Counter()
    chosen = []
    for path in paths:
        taken[posixpath.dirname(path)] += 1
        if taken[posixpath.dirname(path)] <= _PER_FOLDER and not re.search(r"(?i)migrat|\.min\.", path):
            chosen.append(path)
    return sorted(chosen[:_CANDIDATES], key=lambda path: path.count("/"))


def _described(files: ProjectFiles, output: _Output, tasks: list[Task], interpreter: Interpreter) -> Generated:
    first = next(iter(output.lines))
    evidence = files.cite(first, output.lines[first])
    if task := _generating_task(output, first, tasks, interpreter):
        command = from_root(task.command, task.folder)
        evidence += files.cite(task.path, task.line, task.line + 15 * (task.runner == "script"))
    else:
        command = output.fallback or _usual_command(files, output.tool, first)
    folder = common_folder(list(output.lines))
    whole = _is_all_generated(files, folder)
    paths = [folder] if whole else list(output.lines)
    finding = GeneratedFiles(
        path=folder if whole else first,
        extent="file" if len(paths) == 1 else "files",
        tool=output.tool,
        command=task.path if task and task.runner == "script" else command,
        from_api=bool(_FROM_THE_API.search(output.tool)),
    )
    if whole:
        finding.extent = "folder"
    constraint = Constraint(
        kind="generated",
        subject=output.tool,
        finding=finding,
        paths=paths,
        environment="development",
        evidence=evidence,
    )
    return Generated(constraint=constraint, command=command or output.tool)


def _is_all_generated(files: ProjectFiles, folder: str) -> bool:
    inside = [path for path in files.repository.paths if path.startswith(f"{folder}/") and ecosystem_of(path)]
    sample = inside[:: len(inside) // 20 + 1]
    return len(sample) > 1 and sum(bool(find_notice(files.read(path))) for path in sample) >= 0.9 * len(sample)


def _usual_command(files: ProjectFiles, tool: str, path: str) -> str:
    if tool == "protoc" and (settings := files.repository.named("buf.gen.yaml")):
        return from_root("buf generate", posixpath.dirname(settings[0]))
    near = list(folders_above(path))[:2]
    sources = [each for each in files.repository.paths if each.endswith(".go") and posixpath.dirname(each) in near]
    return "go generate ./..." if any("//go:generate" in files.read(each) for each in sources[:60]) else ""


def _generating_task(output: _Output, path: str, tasks: list[Task], interpreter: Interpreter) -> Task | None:
    """Of the tasks that run the tool, the one meant for generating that does the most: it prepares the input too."""
    if len(output.pattern) < 3:
        return None
    pattern = re.compile(output.pattern)
    running = [task for task in tasks if any(map(pattern.search, interpreter.of_task(task).runs))]
    meant = [task for task in running if purpose_by_name(task.name) in ("generate", "migrate")]
    direct = [
        task
        for task in running
        if pattern.search(task.body)
        and task.runner != "script"
        and interpreter.of_task(task).purpose not in ("test", "lint")
    ]
    near = [task for task in meant or direct if is_within(path, task.folder)] or meant or direct
    return max(near, key=lambda task: len(interpreter.of_task(task).runs) * (1 if meant else -1), default=None)
