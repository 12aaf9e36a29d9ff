"""The jobs of a project's CI, as the commands that they run."""

import re

from nodes.project.ci_job import Job
from nodes.project.ci_pipelines import pipeline_jobs
from nodes.project.ci_workflows import Workflow
from nodes.project.ecosystems.files import ProjectFiles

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
