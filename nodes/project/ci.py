"""Reads a project's CI configuration into jobs, each with the commands that it runs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from configs.parsing import string, strings, table, tables
from nodes.common.evidence import line_of
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.tasks import ShellCommand, split_steps
from nodes.repository.paths import join

_SCRIPT_KEYS = ("before_install", "install", "before_script", "script", "commands", "command", "run", "bash")

_EXPRESSION = re.compile(r"\$\{\{\s*+([^{}]*?)\s*\}\}")
_COMMAND_OF_ACTION = {
    "golangci/golangci-lint-action": "golangci-lint run",
    "pre-commit/action": "pre-commit run --all-files",
    "astral-sh/ruff-action": "ruff check",
    "actions-rs/cargo": "cargo {command} {args}",
    "gradle/gradle-build-action": "./gradlew {arguments}",
    "nick-fields/retry": "{command}",
}
_SPECIAL_RUN_CONDITION = re.compile(
    r"(?i)failure\(\)|cancelled\(\)(?<!!cancelled\(\))|(?:==|contains\(|startsWith\()[^&"
    r"|]{0,40}(?:windows|macos|refs/tags|workflow_dispatch)"
)

_WORKFLOW_FOLDERS = (".github/workflows/", ".gitea/workflows/", ".forgejo/workflows/")
_PIPELINE_FILE = re.compile(
    r"\.(?:gitlab-ci|travis|drone|woodpecker(?:/[^/]+)?|circleci/config|buildkite/pipeline)\.ya?ml"
    r"|(?:azure|bitbucket)-pipelines\.ya?ml"
)
_SCRIPT_PREFIX_CHARS = 25
_MAX_ACTION_DEPTH = 2
_MAX_CONDITION_CHARS = 500
_MAX_EXPANDED_CHARS = 1000


@dataclass
class Job:
    """One job of a CI service: its commands, and the service containers that it starts."""

    path: str
    name: str
    steps: list[ShellCommand] = field(default_factory=list)
    services: list[str] = field(default_factory=list)
    on_linux: bool = True
    checks_changes: bool = True
    """It runs on each change, and not only for a release, by hand or on a schedule."""


class _StepLocator:
    """Finds the lines of a parsed CI script in its YAML file. It searches forwards, so scripts should come in order."""

    def __init__(self, files: ProjectFiles, path: str) -> None:
        self._text = files.read(path)
        self._path = path
        self._position = 0

    def move_to(self, key: str) -> None:
        """Continue the search from the YAML key with this name, such as a job's."""
        if match := re.search(rf"""^ {{0,4}}["']?{re.escape(key)}["']?:""", self._text, re.M):
            self._position = match.start()

    def steps(self, script: str, cwd: str, variables: dict[str, str], written: str = "") -> Iterator[ShellCommand]:
        """Split a script into steps with their line numbers. Nothing is yielded if it is not found in the file.

        `written` is the text to look for instead, where the file names an action and not the script itself.
        """
        start = (written or script).strip().partition("\n")[0]
        for prefix in (start, start[:_SCRIPT_PREFIX_CHARS], start.partition(" ")[0]):
            pattern = re.compile(
                rf"""(?:(?<!name):[ \t]++|^[ \t]*+(?:- )?)["']?({re.escape(prefix)})(?![\w-]+:)""", re.M
            )
            if match := pattern.search(self._text, self._position) or pattern.search(self._text):
                self._position = match.end()
                yield from split_steps(script.strip(), cwd, self._path, line_of(self._text, match.start(1)), variables)
                return


def _literal_images(images: list[str]) -> list[str]:
    """Drop the container images whose name is empty or holds a variable that only CI can fill in."""
    return [image for image in images if image and "$" not in image]


# Pipelines of GitLab, CircleCI, Travis, Azure, Bitbucket, Drone and the like


def _pipeline_jobs(files: ProjectFiles, path: str) -> Iterator[Job]:
    """Yield the jobs of a CI file other than GitHub's. All these services keep their scripts under the same
    few keys.
    """
    document = table(files.parse_or_empty(path))
    locator = _StepLocator(files, path)
    if "gitlab" in path:
        sections = _gitlab_jobs(document)
    else:
        sections = _separate_jobs(document, steps_are_jobs=bool(re.search("drone|woodpecker|buildkite", path)))
    for name, section in sections.items():
        locator.move_to(name)
        variables = {
            key: string(value) for name in ("variables", "environment") for key, value in table(section, name).items()
        }
        job = Job(path, name)
        cwd = ""
        for script, folder in _find_scripts(section):
            # The no-op `:` becomes a last step, which shows the folder in which the script ends.
            steps = list(locator.steps(f"{script}\n:", join("", folder) if folder else cwd, variables))
            job.steps += [
                replace(step, command=_expand_azure_variables(step.command, variables)) for step in steps[:-1]
            ]
            cwd = steps[-1].cwd if steps and re.search("gitlab|travis", path) else ""  # These keep one shell.
        job.services = _service_images(section)
        yield job


def _gitlab_jobs(document: dict[str, Any]) -> dict[str, Any]:
    """Return each GitLab job by name, merged with the defaults and with the jobs that it `extends`."""
    shared = {key: document.get(key) or table(document, "default").get(key) for key in ("before_script", "services")}
    jobs = {}
    for name in document:
        job = table(document, name)
        if not name.startswith(".") and ("script" in job or "extends" in job):
            bases = [table(document, base) for base in strings(job.get("extends"))]
            jobs[name] = shared | {key: value for base in bases for key, value in base.items()} | job
    return jobs


def _separate_jobs(document: dict[str, Any], steps_are_jobs: bool) -> dict[str, Any]:
    """Return, by name, the parts of a pipeline that each run on a machine of their own.

    With `steps_are_jobs` every step does, as in Drone and Buildkite. A file without jobs counts as one job.
    """
    stages = [*tables(document.get("stages")), document]
    keys = ("steps", "pipeline") if steps_are_jobs else ("jobs",)
    job_lists = [stage.get(key) for stage in stages for key in keys]
    jobs = {name: job for value in job_lists for name, job in table(value).items() if isinstance(job, dict)}
    for number, job in enumerate(job for value in job_lists if isinstance(value, list) for job in tables(value)):
        jobs[string(job.get("name") or job.get("job") or job.get("label")) or str(number)] = job
    shared = {key: document.get(key) for key in ("variables", "services")}
    return {name: shared | job for name, job in jobs.items()} or {"ci": document}


def _service_images(job: dict[str, Any]) -> list[str]:
    """Return the images of a job's service containers. Of CircleCI's `docker` images, the first is the job's own."""
    services = list(table(job, "services").values()) or job.get("services")
    service_tables = tables(services) + tables(job.get("docker"))[1:]
    return _literal_images(
        strings(services) + [string(service.get("image") or service.get("name")) for service in service_tables]
    )


def _find_scripts(value: Any) -> Iterator[tuple[str, str]]:
    """Yield each shell script, with its working folder, at any depth of a CI job's parsed YAML."""
    if isinstance(value, list):
        for item in value:
            yield from _find_scripts(item)
    elif isinstance(value, dict):
        folder = string(value.get("working_directory") or value.get("workingDirectory"))
        if folder.startswith(("~", "/", "$")):  # It is not a folder of the repository.
            folder = ""
        for key in _SCRIPT_KEYS:
            nested = value.get(key) if isinstance(value.get(key), list) else [value.get(key)]
            for item in nested or []:
                # In Travis, `skip` in place of a script means that there is none.
                yield from ((script, folder) for script in strings(item) if script != "skip")
        for key, item in value.items():
            if key not in ("services", "docker", "deploy", "after_script", "after_success"):
                yield from _find_scripts(item)


def _expand_azure_variables(text: str, variables: dict[str, str]) -> str:
    """Replace each `$(name)` of Azure Pipelines with the variable's value, if that is known."""
    return re.sub(r"\$\((\w+)\)", lambda match: variables.get(match[1], match[0]), text)


# Workflows of GitHub Actions, and of the forges that share their format


class _Workflow:
    """A workflow of GitHub Actions, with the first value of each matrix filled in."""

    def __init__(self, files: ProjectFiles, path: str) -> None:
        self._files = files
        self._path = path
        self._document = files.parse_or_empty(path)

    def jobs(self) -> Iterator[Job]:
        """Yield the workflow's jobs, each with its commands and service containers."""
        document = self._document
        locator = _StepLocator(self._files, self._path)
        triggers = table(document).get("on") or table(document).get("True")  # YAML reads a bare `on` as true.
        events = {*table(triggers), *strings(triggers)}
        tags_only = set(table(triggers, "push")) == {"tags"}
        checks_changes = bool(events & {"pull_request", "merge_group", "workflow_call"}) or (
            "push" in events and not tags_only
        )
        for name, value in table(document, "jobs").items():
            details = table(value)
            locator.move_to(name)
            context = _first_matrix_context(table(details, "strategy", "matrix"))
            variables = _env_variables(document, context) | _env_variables(details, context)
            context |= {f"env.{key}": value for key, value in variables.items()}
            defaults = table(document, "defaults", "run") | table(details, "defaults", "run")
            steps = self._steps(
                details.get("steps"), locator, string(defaults.get("working-directory")), variables, context
            )
            images = [
                _expand_expressions(string(table(service).get("image")), context)
                for service in table(details, "services").values()
            ]
            on_linux = not re.search(r"(?i)windows|macos", string(details.get("runs-on")))
            yield Job(
                self._path,
                name,
                steps=list(steps),
                services=_literal_images(images),
                on_linux=on_linux,
                checks_changes=checks_changes,
            )

    def _steps(
        self,
        steps: Any,
        locator: _StepLocator,
        cwd: str,
        variables: dict[str, str],
        context: dict[str, str],
        depth: int = 0,
    ) -> Iterator[ShellCommand]:
        """Yield the shell commands that a job's steps run: their scripts, well-known actions and local composite
        actions.

        `context` has the values of `${{ … }}` expressions. Steps that an ordinary run on Linux skips are left out.
        """
        for step in tables(steps):
            inputs = table(step, "with")
            folder = _expand_expressions(
                string(step.get("working-directory") or inputs.get("working-directory")) or cwd, context
            )
            is_other_shell = string(step.get("shell")).startswith(("python", "node", "pwsh", "cmd"))
            if "$" in folder or is_other_shell or _is_skipped(string(step.get("if")), context):
                continue
            uses = string(step.get("uses")).partition("@")[0]
            step_variables = variables | _env_variables(step, context)
            if script := string(step.get("run")):
                for located in locator.steps(script, join("", folder), step_variables):
                    yield replace(
                        located,
                        command=_expand_expressions(
                            located.command, context | {f"env.{k}": v for k, v in step_variables.items()}
                        ),
                    )
            elif uses in _COMMAND_OF_ACTION:
                arguments = {
                    key: _expand_expressions(string(inputs.get(key)), context)
                    for key in ("command", "args", "arguments")
                }
                yield from locator.steps(
                    _COMMAND_OF_ACTION[uses].format(**arguments), join("", folder), step_variables, written=uses
                )
            elif uses.startswith("./") and depth < _MAX_ACTION_DEPTH:
                for path in (join(uses, "action.yml"), join(uses, "action.yaml")):
                    if action_steps := table(self._files.parse_or_empty(path), "runs").get("steps"):
                        yield from self._steps(
                            action_steps, _StepLocator(self._files, path), "", step_variables, context, depth + 1
                        )


def _is_skipped(condition: str, context: dict[str, str]) -> bool:
    """Tell whether a step's `if:` condition leaves it out of an ordinary run, on Linux and with nothing cached."""
    comparison = re.fullmatch(r"(?:\$\{\{)? ?([\w.-]+) ([=!])= '([^']*)' ?(?:\}\})?", condition)
    is_unset = comparison and comparison[1].startswith("matrix.") and any(key.startswith("matrix.") for key in context)
    if comparison and (comparison[1] in context or is_unset or comparison[1].endswith("cache-hit")):
        return (context.get(comparison[1], "") == comparison[3]) != (comparison[2] == "=")
    return bool(_SPECIAL_RUN_CONDITION.search(condition[:_MAX_CONDITION_CHARS]))


def _first_matrix_context(matrix: dict[str, Any]) -> dict[str, str]:
    """Return the values of expressions such as `matrix.python` for the first combination of a job's matrix."""
    first = {key: value[0] for key, value in matrix.items() if isinstance(value, list) and value}
    included = table(first.pop("include", None))
    first.pop("exclude", None)
    if all(first.get(key, value) == value for key, value in included.items()):
        first = included | first
    context = {"github.workspace": "."}
    for key, value in first.items():
        fields = {f"matrix.{key}.{inner}": string(item) for inner, item in table(value).items()}
        context |= fields or {f"matrix.{key}": string(value)}
    return context


def _env_variables(section: dict[str, Any], context: dict[str, str]) -> dict[str, str]:
    """Return the `env` variables of a workflow, job or step, with their expressions expanded."""
    return {
        key: _expand_expressions(str(value).lower() if isinstance(value, bool) else string(value), context)
        for key, value in table(section, "env").items()
    }


def _expand_expressions(text: str, context: dict[str, str]) -> str:
    """Replace each GitHub Actions `${{ … }}` expression with its value in `context`, if it has one."""
    # A versioned program such as `python${{ matrix.version }}` is just `python` on a developer's machine.
    text = re.sub(r"^(php|python)\$\{\{[^{}]*\}\}", r"\1", text[:_MAX_EXPANDED_CHARS])
    return _EXPRESSION.sub(lambda match: context.get(match[1], match[0]), text)


# The entry point


def read_jobs(files: ProjectFiles) -> list[Job]:
    """Read the jobs of every CI configuration file in the repository."""
    jobs: list[Job] = []
    for path in files.repository.named("*.yml", "*.yaml"):
        if path.startswith(_WORKFLOW_FOLDERS):
            jobs += _Workflow(files, path).jobs()
        elif _PIPELINE_FILE.fullmatch(path):
            jobs += _pipeline_jobs(files, path)
    return jobs
