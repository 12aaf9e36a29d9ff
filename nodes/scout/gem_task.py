"""Apply a task file (`--task`, in the format of the Gem team of coding agents): a shortlist, files to trust, and more
terms.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

from configs.gem_task import BUDGETS, GemTask, load_task
from configs.options import Mode, Options
from nodes.common.evidence import EvidenceLog
from nodes.common.masking import mask
from nodes.repository.indexed import IndexedRepository
from nodes.repository.repository import Repository
from nodes.scout.budget import ScoutBudget
from state.scout import TaskEcho

_PATH_IN_TEXT = re.compile(r"[\w@./\\-]++")
_LINE_SUFFIX = re.compile(r"(?::\d+(?:-\d+)?|#L\d+)$")
_MAX_QUESTIONS = 8


@dataclass
class ScoutTask:
    """What the scout is told to do beyond the request: its mode, its limits, and what a task file adds."""

    mode: Mode
    limits: dict[str, int]
    shortlist: list[str] = field(default_factory=list)
    extra_terms: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    echo: TaskEcho | None = None

    @property
    def trusted(self) -> frozenset[str]:
        """The files that the task says were read already."""
        return frozenset(self.echo.trusted if self.echo else ())

    def verify(self, repository: IndexedRepository, budget: ScoutBudget) -> None:
        """Open the shortlisted files that are not trusted."""
        if self.echo:
            self.echo.verified = [
                path for path in self.shortlist if path not in self.trusted and budget.read(repository, path)
            ]


def read_task(options: Options, repository: Repository, evidence_log: EvidenceLog) -> ScoutTask:
    """Combine the flags with the task file, if there is one. A flag wins over the file."""
    task = load_task(Path(options.task)) if options.task else GemTask("")
    limits_from_flags = {name: limit for name in BUDGETS if (limit := getattr(options, name))}
    assignment = ScoutTask(
        options.mode or ("deep" if options.deep else task.mode or "scan"), task.budgets | limits_from_flags
    )
    if not options.task:
        return assignment
    listed = {written: _path_of(written, repository) for written in task.relevant_files}
    trust = [(path, is_trusted) for note, is_trusted in task.trust.items() for path in _paths_in(note, repository)]
    untrusted = [path for path, is_trusted in trust if not is_trusted]
    mentioned = [path for text in task.relevant_context for path in _paths_in(text, repository)]
    assignment.shortlist = list(dict.fromkeys([*filter(None, listed.values()), *mentioned, *untrusted]))
    assignment.extra_terms = [mask(text) for text in task.focus_area]
    assignment.questions = [mask(text) for text in task.research_questions[:_MAX_QUESTIONS]]
    assignment.echo = TaskEcho(
        plan_id=mask(task.plan_id),
        task_id=mask(task.task_id),
        trusted=list(dict.fromkeys(path for path, _ in trust if path not in untrusted)),
        missing=[mask(written) for written, path in listed.items() if not path],
        constraints=[mask(text) for text in task.constraints],
    )
    for warning in task.warnings:
        evidence_log.warn(warning)
    for written in assignment.echo.missing[:5]:
        evidence_log.warn(f"The task lists {written}, which is not among the files scouted.")
    return assignment


def _path_of(written: str, repository: Repository) -> str | None:
    """Turn a path as a task writes it, perhaps with a line number, into the repository's. None if it has no such
    file.
    """
    path = _LINE_SUFFIX.sub("", written.replace("\\", "/")).removeprefix(f"{repository.root}/").removeprefix("./")
    return path if path in repository else None


def _paths_in(note: str, repository: Repository) -> list[str]:
    """List the repository's files that a note names. The note is a path, or a sentence with paths in it."""
    if path := _path_of(note, repository):
        return [path]
    return [path for word in _PATH_IN_TEXT.findall(note) if (path := _path_of(word.rstrip("."), repository))]
