"""The project's `.agents.yml`, with `.agents.local.yml` laid over it."""

import os
from dataclasses import dataclass, field

from configs.reading import FileProblem
from nodes.common.evidence.ledger import Ledger
from nodes.repository.repository import Repository
from nodes.team.documents import Document, read_yaml
from nodes.team.hooks import Hook, hooks_in

SHARED, LOCAL = ".agents.yml", ".agents.local.yml"


@dataclass
class AgentsFile:
    tech_stack: list[str] = field(default_factory=list)
    lessons_path: str | None = None
    """None if it is not set; empty if it is `false`."""

    hooks: list[Hook] = field(default_factory=list)
    coding_styles: list[str] | None = None
    styles_from: Document | None = None


def read_agents_file(repository: Repository, ledger: Ledger) -> AgentsFile:
    settings = AgentsFile()
    other = os.environ.get("AGENTS_CONFIG")
    for name in [other] if other else [SHARED, LOCAL]:
        if other or os.path.lexists(repository.root / name):
            try:
                _lay_over(settings, read_yaml(name, repository.load(name), ledger), repository)
            except FileProblem as problem:
                ledger.warn(problem)
    return settings


def _lay_over(settings: AgentsFile, document: Document, repository: Repository) -> None:
    """Maps merge key by key, a list replaces a list, `false` clears a value, and null or "" leaves it."""
    fields = document.fields
    if isinstance(stack := fields.get("tech_stack"), dict):
        settings.tech_stack = document.names(stack, "type") or settings.tech_stack
    elif stack not in (None, ""):
        settings.tech_stack = document.names(fields, "tech_stack")
    if fields.get("lessons_path") is False:
        settings.lessons_path = ""
    elif folder := _lessons_folder(document, repository):
        settings.lessons_path = folder

    toolbox = document.table(fields, "toolbox")
    task = document.table(toolbox, "build_task")
    if fields.get("toolbox") is False or toolbox.get("build_task") is False:
        settings.hooks, settings.coding_styles = [], None
    if task.get("research_hooks") not in (None, ""):
        settings.hooks = hooks_in(document, task, document.name)
    if task.get("coding_styles") not in (None, ""):
        settings.coding_styles, settings.styles_from = document.strings(task, "coding_styles"), document


def _lessons_folder(document: Document, repository: Repository) -> str | None:
    written = next(iter(document.strings(document.fields, "lessons_path")), "").strip().replace("\\", "/")
    if not written:
        return None
    if written.isprintable() and not written.startswith("~"):
        folder = os.path.relpath(os.path.realpath(repository.root / written), repository.root).replace(os.sep, "/")
        if folder.split("/")[0] != "..":
            return folder
    document.complain("lessons_path:", "`lessons_path` leads out of the repository, so it is ignored")
    return None
