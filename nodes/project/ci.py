"""The jobs of a project's CI, as the commands that they run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from configs.parsing import string, strings, table, tables
from nodes.common.evidence import line_of
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.tasks import Step, split_steps
from nodes.repository.paths import join

# One job of a CI service, and where its commands stand in its file.


@dataclass
class Job:
    path: str
    name: str
    steps: list[Step] = field(default_factory=list)
    services: list[str] = field(default_factory=list)
    on_linux: bool = True
    checks_changes: bool = True
    """It runs on each change, and not only for a release, by hand or on a schedule."""


class Locator:
    """Splits a parsed script into steps, at the lines where it stands in its file. Scripts must come in order."""

    def __init__(self, files: ProjectFiles, path: str) -> None:
        self._text, self._path, self._position = files.read(path), path, 0

    def move_to(self, key: str) -> None:
        if found := re.search(rf"""^ {{0,4}}["']?{re.escape(key)}["']?:""", self._text, re.M):
            self._position = found.start()

    def steps(self, script: str, cwd: str, variables: dict[str, str], written: str = "") -> Iterator[Step]:
        start = (written or script).strip().partition("\n")[0]
        for opening in (start, start[:25], start.partition(" ")[0]):
            pattern = re.compile(
                rf"""(?:(?<!name):[ \t]++|^[ \t]*+(?:- )?)["']?({re.escape(opening)})(?![\w-]+:)""", re.M
            )
            if found := pattern.search(self._text, self._position) or pattern.search(self._text):
                self._position = found.end()
                yield from split_steps(script.strip(), cwd, self._path, line_of(self._text, found.start(1)), variables)
                return


def known_images(images: list[str]) -> list[str]:
    """Without those that only CI can fill in."""
    return [image for image in images if image and "$" not in image]


# Pipelines of GitLab, CircleCI, Travis, Azure, Bitbucket, Drone and the like.


_SCRIPT_KEYS = ("before_install", "install", "before_script", "script", "commands", "command", "run", "bash")


def pipeline_jobs(files: ProjectFiles, path: str) -> Iterator[Job]:
    """All these services keep scripts under a few keys."""
    document, locator = table(files.parse_or_empty(path)), Locator(files, path)
    if "gitlab" in path:
        holders = _gitlab_jobs(document)
    else:
        holders = _separate_jobs(document, steps_apart=bool(re.search("drone|woodpecker|buildkite", path)))
    for name, holder in holders.items():
        locator.move_to(name)
        variables = {
            key: string(value) for name in ("variables", "environment") for key, value in table(holder, name).items()
        }
        job, cwd = Job(path, name), ""
        for script, folder in _scripts(holder):
            steps = list(locator.steps(f"{script}\n:", join("", folder) if folder else cwd, variables))
            job.steps += [replace(step, command=_fill_azure(step.command, variables)) for step in steps[:-1]]
            cwd = steps[-1].cwd if steps and re.search("gitlab|travis", path) else ""  # These keep one shell.
        job.services = _services(holder)
        yield job


def _gitlab_jobs(document: dict[str, Any]) -> dict[str, Any]:
    """Each job by name, with the defaults and what it extends."""
    shared = {key: document.get(key) or table(document, "default").get(key) for key in ("before_script", "services")}
    jobs = {}
    for name in document:
        job = table(document, name)
        if not name.startswith(".") and ("script" in job or "extends" in job):
            bases = [table(document, base) for base in strings(job.get("extends"))]
            jobs[name] = shared | {key: value for base in bases for key, value in base.items()} | job
    return jobs


def _separate_jobs(document: dict[str, Any], steps_apart: bool) -> dict[str, Any]:
    """The parts of a pipeline that run on machines of their own, by name. With `steps_apart`, each step does."""
    stages = [*tables(document.get("stages")), document]
    listed = [stage.get(key) for stage in stages for key in (("steps", "pipeline") if steps_apart else ("jobs",))]
    jobs = {name: job for value in listed for name, job in table(value).items() if isinstance(job, dict)}
    for number, job in enumerate(job for value in listed if isinstance(value, list) for job in tables(value)):
        jobs[string(job.get("name") or job.get("job") or job.get("label")) or str(number)] = job
    shared = {key: document.get(key) for key in ("variables", "services")}
    return {name: shared | job for name, job in jobs.items()} or {"ci": document}


def _services(job: dict[str, Any]) -> list[str]:
    """Of CircleCI's `docker` images, the first is the job's own."""
    services = list(table(job, "services").values()) or job.get("services")
    described = tables(services) + tables(job.get("docker"))[1:]
    return known_images(strings(services) + [string(each.get("image") or each.get("name")) for each in described])


def _scripts(value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, list):
        for item in value:
            yield from _scripts(item)
    elif isinstance(value, dict):
        folder = string(value.get("working_directory") or value.get("workingDirectory"))
        for key in _SCRIPT_KEYS:
            nested = value.get(key) if isinstance(value.get(key), list) else [value.get(key)]
            yield from (
                (script, "" if folder.startswith(("~", "/", "$")) else folder)
                for item in nested or []
                for script in strings(item)
            )
        for key, item in value.items():
            if key not in ("services", "docker", "deploy", "after_script", "after_success"):
                yield from _scripts(item)


def _fill_azure(text: str, variables: dict[str, str]) -> str:
    return re.sub(r"\$\((\w+)\)", lambda match: variables.get(match[1], match[0]), text)


# Workflows of GitHub Actions, and of the forges that share their format.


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
        self._files, self._path, self._document = files, path, files.parse_or_empty(path)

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
                    if inner := table(self._files.parse_or_empty(path), "runs").get("steps"):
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


_WORKFLOWS = (".github/workflows/", ".gitea/workflows/", ".forgejo/workflows/")
_PIPELINES = re.compile(
    r"\.(?:gitlab-ci|travis|drone|woodpecker(?:/[^/]+)?|circleci/config|buildkite/pipeline)\.ya?ml"
    r"|(?:azure|bitbucket)-pipelines\.ya?ml"
)


def read_jobs(files: ProjectFiles) -> list[Job]:
    jobs: list[Job] = []
    for path in files.repository.named("*.yml", "*.yaml"):
        if path.startswith(_WORKFLOWS):
            jobs += Workflow(files, path).jobs()
        elif _PIPELINES.fullmatch(path):
            jobs += pipeline_jobs(files, path)
    return jobs
