"""Workflows of GitHub Actions, and of the forges that share their format."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from configs.reading import string, strings, table, tables
from nodes.project.ci_job import Job, Locator, known_images
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.shell import Step
from nodes.repository.paths import join

_EXPRESSION = re.compile(r"\$\{\{\s*+([^{}]*?)\s*\}\}")
_ACTIONS = {
    "golangci/golangci-lint-action": "golangci-lint run",
    "pre-commit/action": "pre-commit run --all-files",
    "astral-sh/ruff-action": "ruff check",
    "actions-rs/cargo": "cargo {command} {args}",
    "gradle/gradle-build-action": "./gradlew {arguments}",
    "nick-fields/retry": "{command}",
}
_ELSEWHERE = re.compile(
    r"(?i)failure\(\)|cancelled\(\)(?<!!cancelled\(\))|(?:==|contains\(|startsWith\()[^&"
    r"|]{0,40}(?:windows|macos|refs/tags|workflow_dispatch)"
)


class Workflow:
    """A workflow of GitHub Actions, with the first value of each matrix filled in."""

    def __init__(self, files: ProjectFiles, path: str) -> None:
        self._files, self._path, self._document = files, path, files.optional(path)

    def jobs(self) -> Iterator[Job]:
        document, locator = self._document, Locator(self._files, self._path)
        triggers = table(document).get("on") or table(document).get("True")  # YAML reads a bare `on` as true.
        events = {*table(triggers), *strings(triggers)}
        tags_only = set(table(triggers, "push")) == {"tags"}
        checks = bool(events & {"pull_request", "merge_group", "workflow_call"}) or ("push" in events and not tags_only)
        for name, value in table(document, "jobs").items():
            details = table(value)
            locator.move_to(name)
            known = _first_of_matrix(table(details, "strategy", "matrix"))
            variables = _variables(document, known) | _variables(details, known)
            known |= {f"env.{key}": value for key, value in variables.items()}
            defaults = table(document, "defaults", "run") | table(details, "defaults", "run")
            steps = self._steps(
                details.get("steps"), locator, string(defaults.get("working-directory")), variables, known
            )
            images = [
                _fill(string(table(service).get("image")), known) for service in table(details, "services").values()
            ]
            on_linux = not re.search(r"(?i)windows|macos", string(details.get("runs-on")))
            yield Job(self._path, name, list(steps), known_images(images), on_linux, checks)

    def _steps(
        self, steps: Any, locator: Locator, cwd: str, variables: dict[str, str], known: dict[str, str], depth: int = 0
    ) -> Iterator[Step]:
        for step in tables(steps):
            inputs = table(step, "with")
            folder = _fill(string(step.get("working-directory") or inputs.get("working-directory")) or cwd, known)
            is_foreign_shell = string(step.get("shell")).startswith(("python", "node", "pwsh", "cmd"))
            if "$" in folder or is_foreign_shell or _is_skipped(string(step.get("if")), known):
                continue
            uses, own = string(step.get("uses")).partition("@")[0], variables | _variables(step, known)
            if script := string(step.get("run")):
                for found in locator.steps(script, join("", folder), own):
                    yield replace(found, command=_fill(found.command, known | {f"env.{k}": v for k, v in own.items()}))
            elif uses in _ACTIONS:
                given = {key: _fill(string(inputs.get(key)), known) for key in ("command", "args", "arguments")}
                yield from locator.steps(_ACTIONS[uses].format(**given), join("", folder), own, written=uses)
            elif uses.startswith("./") and depth < 2:
                for path in (join(uses, "action.yml"), join(uses, "action.yaml")):
                    if inner := table(self._files.optional(path), "runs").get("steps"):
                        yield from self._steps(inner, Locator(self._files, path), "", own, known, depth + 1)


def _is_skipped(condition: str, known: dict[str, str]) -> bool:
    """Whether a step is left out of an ordinary run, on Linux and with nothing cached."""
    compared = re.fullmatch(r"(?:\$\{\{)? ?([\w.-]+) ([=!])= '([^']*)' ?(?:\}\})?", condition)
    is_unset = compared and compared[1].startswith("matrix.") and any(key.startswith("matrix.") for key in known)
    if compared and (compared[1] in known or is_unset or compared[1].endswith("cache-hit")):
        return (known.get(compared[1], "") == compared[3]) != (compared[2] == "=")
    return bool(_ELSEWHERE.search(condition[:500]))


def _first_of_matrix(matrix: dict[str, Any]) -> dict[str, str]:
    first = {key: value[0] for key, value in matrix.items() if isinstance(value, list) and value}
    included = table(first.pop("include", None))
    first.pop("exclude", None)
    if all(first.get(key, value) == value for key, value in included.items()):
        first = included | first
    known = {"github.workspace": "."}
    for key, value in first.items():
        known |= {f"matrix.{key}.{inner}": string(item) for inner, item in table(value).items()} or {
            f"matrix.{key}": string(value)
        }
    return known


def _variables(holder: dict[str, Any], known: dict[str, str]) -> dict[str, str]:
    return {
        key: _fill(str(value).lower() if isinstance(value, bool) else string(value), known)
        for key, value in table(holder, "env").items()
    }


def _fill(text: str, known: dict[str, str]) -> str:
    return _EXPRESSION.sub(
        lambda match: known.get(match[1], match[0]), re.sub(r"^(php|python)\$\{\{[^{}]*\}\}", r"\1", text[:1000])
    )
