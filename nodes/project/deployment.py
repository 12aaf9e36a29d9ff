"""How the application runs: worker processes, proxies, serverless hosts, queues and schedules."""

import re
from collections.abc import Iterator

from configs.catalogue import rows
from nodes.common.wording import in_words
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.statements import own_files, statements
from nodes.project.technologies import Found
from state.project import Constraint

_LAUNCH = (
    "Dockerfile* *.Dockerfile Containerfile Procfile* *compose*.y*ml *entry*.sh *start*.sh run*.sh"
    " boot*.sh supervisor*.conf *.service fly.toml render.yaml app.yaml"
)
_PLACES = (
    (r"(?:Docker|Container)file", "Docker image", "The Docker image"),
    (r"compose", "Compose", "Compose"),
    (r"Procfile", "Procfile", "The Procfile"),
    (r"\.service$", "systemd", "The systemd unit"),
    (r"\.sh$", "start script", "The start script"),
    (r"fly\.toml", "Fly.io", "The Fly.io deployment"),
    (r"vercel", "Vercel", "Vercel"),
    (r"(?:deployment|ingress|values|cron).*\.ya?ml$", "Kubernetes", "The Kubernetes deployment"),
    (r"", "deployment", "The deployment"),
)
_SENTENCES = {
    "proxy": ("Compose", "In Compose the application stands behind {}"),
    "serverless": (
        "{}",
        "The project deploys to {}, where functions share no memory between instances and have a time limit",
    ),
    "queue": ("everywhere", "Background work goes through {}"),
    "broker": ("everywhere", "The project has a client for the message broker {}"),
    "scheduler": ("everywhere", "Scheduled work uses {}"),
}


def deployment_constraints(files: ProjectFiles, found: Found) -> list[Constraint]:
    unique: dict[tuple[str, str], Constraint] = {}
    for constraint in (*_from_catalogue(files, found), *_from_files(files)):
        unique.setdefault((constraint.kind, constraint.subject), constraint)
    return sorted(unique.values(), key=lambda each: (each.kind != "workers", each.text.startswith("In one offered")))


def _from_catalogue(files: ProjectFiles, found: Found) -> Iterator[Constraint]:
    serves = any("server" in each.flags for each in found)
    for technology, (mark, *_) in found.items():
        if technology.category not in _SENTENCES:
            continue
        if technology.category == "serverless" and (
            not serves or re.search(r'base ?= ?"\W*docs|mkdocs|sphinx', files.read(mark.path))
        ):
            continue  # The host serves a static site.
        environment, sentence = _SENTENCES["broker" if "broker" in technology.flags else technology.category]
        yield Constraint(
            kind=technology.category.replace("scheduler", "schedule"),
            subject=technology.name,
            text=_located(sentence.format(technology.name), mark.path, mark.line or 1),
            environment="Compose" if mark.kind == "image" else environment.format(technology.name),
            paths=[mark.path],
            evidence=files.cite(mark.path, mark.line, 3 if mark.kind == "file" else None),
        )


def _located(sentence: str, path: str, line: int) -> str:
    """What a project merely offers its users as one way to deploy is said to be so."""
    if re.search(r"(?:^|/)contrib/|/.*compose[.-](?!prod|override|ya?ml)", path):
        sentence = "In one offered setup, " + re.sub(r"^The ", "the ", sentence.removeprefix("In Compose "))
    return f"{sentence} (`{path}:{line}`)."


def _from_files(files: ProjectFiles) -> Iterator[Constraint]:
    for kind, (patterns, expression, subject, sentence) in rows("deployment.txt", " :: "):
        for path in own_files(files, *patterns.replace("LAUNCH", _LAUNCH).split()):
            for line, match in statements(files, path, re.compile(expression, re.M)):
                value = match[1][:60]
                if kind == "workers" and value in ("0", "1"):
                    continue
                name = path.rpartition("/")[2]
                environment, where = next(place[1:] for place in _PLACES if re.search(place[0], name))
                yield Constraint(
                    kind=kind,
                    subject=subject.format("", value),
                    text=_located(sentence.format("", value, count=in_words(value), where=where), path, line),
                    environment=environment,
                    paths=[path],
                    evidence=files.cite(path, line),
                )
                break
