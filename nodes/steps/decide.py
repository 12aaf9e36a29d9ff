"""The `decide` step."""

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
from nodes.steps.context import Update, step_context
from nodes.steps.services import current_attempt
from state.run import RunState

# State fields to which updates are added, unless they are wrapped in `Overwrite`.
_ACCUMULATED_FIELDS = ("results", "evidence", "notes", "visits")


async def decide(state: RunState, runtime: Runtime[Options]) -> Update:
    """Start a run: parse the request, resolve the settings, estimate the risk, and note if research is skipped."""
    # As a subgraph it inherits its parent's context, which is not meant for it.
    flags = runtime.context if isinstance(runtime.context, Options) else Options()
    flags = flags.model_copy(update={"repo": state.repo or flags.repo})
    if not current_attempt.get():  # On a server, the host limits what a caller may set.
        flags = await asyncio.to_thread(apply_server_limits, flags)
    intake = await asyncio.to_thread(prepare_run, state.request, flags)
    settings = intake.settings
    options = settings.options
    for library in options.libraries:
        parse_library(library)  # A malformed --library fails here, before any work is done.
    initial = RunState(
        request=intake.request.text,
        repo=options.repo,
        parsed=intake.request,
        settings=settings,
        created=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        skipped_because=_reason_to_skip(settings),
        signals=read_signals(intake.request, options),
    )
    async with step_context("decide", initial) as context:
        for warning in (*intake.warnings, *context.services.agents.warnings):
            context.evidence_log.warn(warning)
        if options.model and options.offline:
            context.evidence_log.warn(f"The run is offline, so the built-in logic stands in for {options.model}.")
        summary = (
            f"skipped: {initial.skipped_because}" if initial.skipped_because else f"{initial.signals.topic_risk} risk"
        )
        # A server's thread may hold an earlier run, so every field is written anew.
        update: Update = {"step_summary": summary} | to_jsonable_python(initial) | context.finish(summary)
        return update | {name: Overwrite(update[name]) for name in _ACCUMULATED_FIELDS}


def _reason_to_skip(settings: Settings) -> str:
    """Return why research is skipped, naming the setting that says so, or "" if it is not."""
    if not settings.research.enabled:
        return f"research is turned off ({settings.origins['research.enabled']})"
    if settings.options.skip_research:
        origin = settings.origins["skip_research"]
        return f"you asked for it ({'--skip-research' if origin == 'flag' else origin})"
    return ""
