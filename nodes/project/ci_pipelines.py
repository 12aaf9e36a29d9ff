"""Pipelines of GitLab, CircleCI, Travis, Azure, Bitbucket, Drone and the like."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from configs.reading import string, strings, table, tables
from nodes.project.ci_job import Job, Locator, known_images
from nodes.project.ecosystems.files import ProjectFiles
from nodes.repository.paths import join

_SCRIPT_KEYS = ("before_install", "install", "before_script", "script", "commands", "command", "run", "bash")


def pipeline_jobs(files: ProjectFiles, path: str) -> Iterator[Job]:
    """All these services keep scripts under a few keys."""
    document, locator = table(files.optional(path)), Locator(files, path)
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
