"""Resolve the settings and the signals, and end the run if research is not wanted."""

import asyncio
import time

from langgraph.runtime import Runtime
from langgraph.types import Overwrite
from pydantic_core import to_jsonable_python

from configs.options import Options
from configs.settings import Settings
from nodes.research.decision import read_signals
from nodes.research.topics import parse_library
from nodes.scout.intake import apply_server_limits, prepare_run
from nodes.steps.services import attempt
from nodes.steps.work import Update, working
from state.run import RunState

_ACCUMULATED = ("results", "evidence", "notes", "visits")


async def decide(state: RunState, runtime: Runtime[Options]) -> Update:
    # As a subgraph it inherits its parent's context, which is not meant for it.
    flags = runtime.context if isinstance(runtime.context, Options) else Options()
    flags = flags.model_copy(update={"repo": state.repo or flags.repo})
    intake = await asyncio.to_thread(
        lambda: prepare_run(state.request, flags if attempt.get() else apply_server_limits(flags))
    )
    settings, options = intake.settings, intake.settings.options
    for library in options.libraries:
        parse_library(library)
    fresh = RunState(
        request=intake.request.text,
        repo=options.repo,
        parsed=intake.request,
        settings=settings,
        created=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        skipped_because=_reason_to_skip(settings),
        signals=read_signals(intake.request, options),
    )
    async with working("decide", fresh) as work:
        for warning in (*intake.warnings, *work.services.agents.warnings):
            work.ledger.warn(warning)
        if options.model and options.offline:
            work.ledger.warn(f"The run is offline, so the rules stand in for {options.model}.")
        summary = f"skipped: {fresh.skipped_because}" if fresh.skipped_because else f"{fresh.signals.topic_risk} risk"
        # A server's thread may hold an earlier run, so every field is written anew.
        update: Update = {"step_summary": summary} | to_jsonable_python(fresh) | work.finish(summary)
        return update | {name: Overwrite(update[name]) for name in _ACCUMULATED}


def _reason_to_skip(settings: Settings) -> str:
    if not settings.research.enabled:
        return f"research is turned off ({settings.origins['research.enabled']})"
    if settings.options.skip_research:
        origin = settings.origins["skip_research"]
        return f"you asked for it ({'--skip-research' if origin == 'flag' else origin})"
    return ""
