"""Running the whole graph in this process, which is quicker than starting the program."""

import asyncio

from configs.options import Options
from graphs.blueprint.runner import new_run, run_to_resume


def run(request, repo=None, listen=lambda _: None, **options):
    flags = Options(repo=repo and str(getattr(repo, "path", repo)), **options)
    return asyncio.run(new_run(request, flags, print).finish(listen))


def resume(run_id=None, repo=None, listen=lambda _: None, **options):
    flags = Options(repo=repo and str(getattr(repo, "path", repo)), **options)
    return asyncio.run(run_to_resume(run_id, flags, print).finish(listen))


def statuses(brief):
    return {result.package: result.status for result in brief.research if result.package}
