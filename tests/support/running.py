"""Run the whole graph in this process, which is quicker than starting the program."""

import asyncio

from configs.options import Options
from graphs.blueprint.runner import new_run, run_to_resume


def run(request, repo=None, listen=lambda _: None, **options):
    """Run a request to the end, and return its brief. `listen` receives the progress."""
    flags = Options(repo=repo and str(getattr(repo, "path", repo)), **options)
    return asyncio.run(new_run(request, flags, print).finish(listen))


def resume(run_id=None, repo=None, listen=lambda _: None, **options):
    """Resume a stored run to the end, and return its brief."""
    flags = Options(repo=repo and str(getattr(repo, "path", repo)), **options)
    return asyncio.run(run_to_resume(run_id, flags, print).finish(listen))


def statuses(brief):
    """Return the status of each package's research in a brief, by package name."""
    return {result.package: result.status for result in brief.research if result.package}
