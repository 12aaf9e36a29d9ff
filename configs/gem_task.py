"""The Gem researcher's input. A model writes it, so only the objective is required; a bad field costs only itself."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from configs.errors import InputError
from configs.options import Mode
from configs.parsing import FileProblem, as_list, parse_json, parse_yaml, read_text, table

BUDGETS = ("max_searches", "max_files_to_read", "max_depth")
_SNAPSHOTS = ("context_envelope_snapshot", "context_snapshot", "plan_context_snapshot", "context_envelope")
_FENCE = re.compile(r"^```\w*+[ \t]*+$", re.M)
_OLDER_TRUST = {"safe_to_assume": True, "do_not_re_read": True, "verify_before_use": False}


@dataclass
class GemTask:
    objective: str
    plan_id: str = ""
    task_id: str = ""
    mode: Mode | None = None
    budgets: dict[str, int] = field(default_factory=dict)
    focus_area: list[str] = field(default_factory=list)
    research_questions: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    relevant_files: list[str] = field(default_factory=list)

    relevant_context: list[str] = field(default_factory=list)
    """Free text, which may name files."""

    trust: dict[str, bool] = field(default_factory=dict)
    """Whether each path may be relied on. Older tasks have sentences here too."""

    warnings: list[str] = field(default_factory=list)


def load_task(path: Path) -> GemTask:
    """Read a task of any generation, from JSON or, if the file is named so, YAML."""
    parse = parse_yaml if path.suffix.lower() in (".yaml", ".yml") else parse_json
    try:
        document = table(parse(_FENCE.sub("", read_text(path)), str(path)))
    except FileProblem as problem:
        raise InputError(str(problem)) from problem
    definition = table(document, "task_definition")
    fields = document | {key: value for key, value in definition.items() if value not in (None, "")}
    objective = " ".join(_texts(fields.get("objective"), numbers=False))
    if not objective:
        raise InputError(f"{path}: has no `objective`, at the top level or in `task_definition`")
    handoff = table(fields, "handoff")
    task = GemTask(
        objective=objective,
        plan_id=next(_texts(fields.get("plan_id")), ""),
        task_id=next(_texts([document.get("task_id"), definition.get("task_id"), definition.get("id")]), ""),
        focus_area=list(_texts(fields.get("focus_area"))),
        research_questions=list(_texts(fields.get("research_questions"))),
        constraints=list(_texts([fields.get("constraints"), handoff.get("constraints")])),
        relevant_context=list(_texts(handoff.get("relevant_context"))),
    )
    _read_mode(task, fields.get("exploration_mode"), path)
    _read_budgets(task, fields, path)
    for name in _SNAPSHOTS:
        snapshot = table(fields, name)
        _read_snapshot(task, table(snapshot, "context_envelope") or snapshot)
    return task


def _read_mode(task: GemTask, value: Any, path: Path) -> None:
    task.mode = next((mode for mode in get_args(Mode) if mode == str(value).strip(" .").lower()), None)
    if value and not task.mode:
        task.warnings.append(f"{path}: exploration_mode must be one of {', '.join(get_args(Mode))}; it is ignored")


def _read_budgets(task: GemTask, fields: dict[str, Any], path: Path) -> None:
    for name in BUDGETS:
        if fields.get(name) in (None, ""):
            continue
        digits = str(fields[name]).strip().removesuffix(".0")
        if digits.isdecimal() and len(digits) < 10 and int(digits):
            task.budgets[name] = int(digits)
        else:
            task.warnings.append(f"{path}: {name} must be a whole number from 1 up; it is ignored")


def _read_snapshot(task: GemTask, snapshot: dict[str, Any]) -> None:
    for entry in as_list(table(snapshot, "research_digest").get("relevant_files")):
        task.relevant_files += _texts(entry.get("path") if isinstance(entry, dict) else entry)
    for note in as_list(snapshot.get("reuse_notes")):
        details = note if isinstance(note, dict) else {"path": note}
        stated = [(details.get("path"), str(details.get("trust")).strip().lower() == "high")]
        for subjects, trusted in stated + [(details.get(key), trusted) for key, trusted in _OLDER_TRUST.items()]:
            for subject in _texts(subjects):
                task.trust[subject] = trusted and task.trust.get(subject, True)


def _texts(value: Any, numbers: bool = True) -> Iterator[str]:
    """Every piece of text in `value`, however it is nested."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item, numbers)
    elif isinstance(value, str) or (numbers and value is not None and not isinstance(value, bool)):
        text = str(value).encode("utf-8", "replace").decode().strip()
        if text:
            yield text
