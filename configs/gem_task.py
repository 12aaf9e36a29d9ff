"""Reading the task file (--task) that the Gem team of coding agents (not Ruby's gems) hands to its researcher.

A model writes that file, so only the objective is required, and an invalid field is ignored with a warning.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from configs.errors import InputError
from configs.options import Mode
from configs.parsing import FileProblem, as_list, parse_json, parse_yaml, read_text, table

BUDGETS = ("max_searches", "max_files_to_read", "max_depth")
_MAX_BUDGET_DIGITS = 9
# The keys under which versions of the format put what earlier research found.
_SNAPSHOT_KEYS = ("context_envelope_snapshot", "context_snapshot", "plan_context_snapshot", "context_envelope")
_CODE_FENCE = re.compile(r"^```\w*+[ \t]*+$", re.M)
# In older tasks a note lists its subjects under these keys. The value is whether they may be relied on.
_OLDER_TRUST_KEYS = {"safe_to_assume": True, "do_not_re_read": True, "verify_before_use": False}


@dataclass
class GemTask:
    """A research task from the Gem team of coding agents: its objective, its limits, and what is already known."""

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
    """Read a task file of the Gem team of coding agents, in any version of the format, as JSON or, if the file is named
    so, YAML.
    """
    parse = parse_yaml if path.suffix.lower() in (".yaml", ".yml") else parse_json
    try:
        document = table(parse(_CODE_FENCE.sub("", read_text(path)), str(path)))
    except FileProblem as problem:
        raise InputError(str(problem)) from problem
    definition = table(document, "task_definition")
    fields = document | {key: value for key, value in definition.items() if value not in (None, "")}
    objective = " ".join(_nested_texts(fields.get("objective"), numbers=False))
    if not objective:
        raise InputError(f"{path}: has no `objective`, at the top level or in `task_definition`")
    handoff = table(fields, "handoff")
    task = GemTask(
        objective=objective,
        plan_id=next(_nested_texts(fields.get("plan_id")), ""),
        task_id=next(_nested_texts([document.get("task_id"), definition.get("task_id"), definition.get("id")]), ""),
        focus_area=list(_nested_texts(fields.get("focus_area"))),
        research_questions=list(_nested_texts(fields.get("research_questions"))),
        constraints=list(_nested_texts([fields.get("constraints"), handoff.get("constraints")])),
        relevant_context=list(_nested_texts(handoff.get("relevant_context"))),
    )
    _read_mode(task, fields.get("exploration_mode"), path)
    _read_budgets(task, fields, path)
    for name in _SNAPSHOT_KEYS:
        snapshot = table(fields, name)
        _read_snapshot(task, table(snapshot, "context_envelope") or snapshot)
    return task


def _read_mode(task: GemTask, value: Any, path: Path) -> None:
    """Set the task's exploration mode from `value`, or add a warning if it is not a known mode."""
    task.mode = next((mode for mode in get_args(Mode) if mode == str(value).strip(" .").lower()), None)
    if value and not task.mode:
        task.warnings.append(f"{path}: exploration_mode must be one of {', '.join(get_args(Mode))}; it is ignored")


def _read_budgets(task: GemTask, fields: dict[str, Any], path: Path) -> None:
    """Copy the limits on searches, files and depth into the task. One that is no positive integer adds a warning."""
    for name in BUDGETS:
        if fields.get(name) in (None, ""):
            continue
        digits = str(fields[name]).strip().removesuffix(".0")
        if digits.isdecimal() and len(digits) <= _MAX_BUDGET_DIGITS and int(digits):
            task.budgets[name] = int(digits)
        else:
            task.warnings.append(f"{path}: {name} must be a whole number from 1 up; it is ignored")


def _read_snapshot(task: GemTask, snapshot: dict[str, Any]) -> None:
    """Copy from a snapshot of earlier research the relevant files, and which of them may be relied on, into the task.

    A file is trusted only if every note about it says so.
    """
    for entry in as_list(table(snapshot, "research_digest").get("relevant_files")):
        task.relevant_files += _nested_texts(entry.get("path") if isinstance(entry, dict) else entry)
    for note in as_list(snapshot.get("reuse_notes")):
        details = note if isinstance(note, dict) else {"path": note}
        statements = [(details.get("path"), str(details.get("trust")).strip().lower() == "high")]
        statements += [(details.get(key), trusted) for key, trusted in _OLDER_TRUST_KEYS.items()]
        for subjects, trusted in statements:
            for subject in _nested_texts(subjects):
                task.trust[subject] = trusted and task.trust.get(subject, True)


def _nested_texts(value: Any, numbers: bool = True) -> Iterator[str]:
    """Yield every non-empty string in a JSON value, however it is nested, and with `numbers` each number as text."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        for item in items:
            yield from _nested_texts(item, numbers)
    elif isinstance(value, str) or (numbers and value is not None and not isinstance(value, bool)):
        text = str(value).encode("utf-8", "replace").decode().strip()
        if text:
            yield text
