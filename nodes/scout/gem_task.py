"""What a Gem task means for the scout: a shortlist, files to trust or verify, and more terms."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from configs.gem_task import BUDGETS, GemTask, load_task
from configs.options import Mode, Options
from nodes.common.evidence import Ledger
from nodes.common.masking import mask
from nodes.repository.indexed import IndexedRepository
from nodes.repository.repository import Repository
from nodes.scout.budget import Budget
from state.scout import TaskEcho

_PATH_IN_TEXT = re.compile(r"[\w@./\\-]++")
_LINE_SUFFIX = re.compile(r"(?::\d+(?:-\d+)?|#L\d+)$")
_MOST_QUESTIONS = 8


@dataclass
class Assignment:
    """The flags, and under them the task."""

    mode: Mode
    limits: dict[str, int]
    shortlist: list[str] = field(default_factory=list)
    extra_terms: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    echo: TaskEcho | None = None

    @property
    def trusted(self) -> frozenset[str]:
        return frozenset(self.echo.trusted if self.echo else ())

    def verify(self, repository: IndexedRepository, budget: Budget) -> None:
        """Open the shortlisted files that are not trusted."""
        if self.echo:
            self.echo.verified = [
                path for path in self.shortlist if path not in self.trusted and budget.read(repository, path)
            ]


def assignment_for(options: Options, repository: Repository, ledger: Ledger) -> Assignment:
    task = load_task(Path(options.task)) if options.task else GemTask("")
    flagged = {name: limit for name in BUDGETS if (limit := getattr(options, name))}
    assignment = Assignment(options.mode or ("deep" if options.deep else task.mode or "scan"), task.budgets | flagged)
    if not options.task:
        return assignment
    listed = {written: _path_of(written, repository) for written in task.relevant_files}
    trust = [(path, high) for note, high in task.trust.items() for path in _paths_in(note, repository)]
    doubted = [path for path, high in trust if not high]
    mentioned = [path for text in task.relevant_context for path in _paths_in(text, repository)]
    assignment.shortlist = list(dict.fromkeys([*filter(None, listed.values()), *mentioned, *doubted]))
    assignment.extra_terms = [mask(text) for text in task.focus_area]
    assignment.questions = [mask(text) for text in task.research_questions[:_MOST_QUESTIONS]]
    assignment.echo = TaskEcho(
        plan_id=mask(task.plan_id),
        task_id=mask(task.task_id),
        trusted=list(dict.fromkeys(path for path, _ in trust if path not in doubted)),
        missing=[mask(written) for written, path in listed.items() if not path],
        constraints=[mask(text) for text in task.constraints],
    )
    for warning in task.warnings:
        ledger.warn(warning)
    for written in assignment.echo.missing[:5]:
        ledger.warn(f"The task lists {written}, which is not among the files scouted.")
    return assignment


def _path_of(written: str, repository: Repository) -> str | None:
    path = _LINE_SUFFIX.sub("", written.replace("\\", "/")).removeprefix(f"{repository.root}/").removeprefix("./")
    return path if path in repository else None


def _paths_in(note: str, repository: Repository) -> list[str]:
    """A note is a path, or a sentence that may name some."""
    if path := _path_of(note, repository):
        return [path]
    return [path for word in _PATH_IN_TEXT.findall(note) if (path := _path_of(word.rstrip("."), repository))]
