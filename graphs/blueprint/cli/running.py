"""Seeing a run through from the command line: progress, signals, and the result."""

import asyncio
import contextlib
import logging
import signal
import sys
from typing import Any, NoReturn

from graphs.blueprint.cli.exiting import INTERRUPTED, leave_now
from graphs.blueprint.cli.streams import is_terminal, print_brief, tell, tell_warnings
from graphs.blueprint.runner import Listener, Run
from nodes.common.event_loop import new_event_loop
from nodes.common.masking import mask
from nodes.common.wording import printable
from state.brief import Brief
from state.metrics import Progress

_SECONDS_TO_STOP = 3


def see_through(run: Run, flags: dict[str, Any]) -> NoReturn:
    if flags.get("debug"):
        _show_debug_lines()
    with _progress(live=is_terminal(sys.stderr) and not flags.get("debug")) as listen:
        # Not run_coroutine, which would wait for threads that a time-out or a signal has left behind.
        outcome = new_event_loop().run_until_complete(_until_signalled(run, listen))
    if isinstance(outcome, signal.Signals):
        tell(
            "Interrupted. The earlier brief stands."
            if run.conclusion
            else f"Interrupted. To go on: {run.resume_command}"
        )
        leave_now(INTERRUPTED if outcome == signal.SIGINT else 128 + outcome)
    tell_warnings(list(dict.fromkeys(outcome.partial_because + outcome.warnings)))
    for each in outcome.rejected if run.conclusion else ():
        tell(f"rejected {each.item} ({each.value}): {each.reason}")
    if outcome.status == "partial":
        has_budget = run.record.flags.time_limit or run.record.flags.max_tokens
        advice = " (--time-limit and --max-tokens give it another budget)" if has_budget else ""
        tell(f"The brief is partial. To try again{advice}: {run.resume_command}")
    leave_now(print_brief(outcome, flags))


async def _until_signalled(run: Run, listen: Listener) -> Brief | signal.Signals:
    loop, received = asyncio.get_running_loop(), asyncio.Queue[signal.Signals]()

    def on_signal(number: int, _: object) -> None:
        loop.call_soon_threadsafe(received.put_nowait, signal.Signals(number))

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    work, stop = asyncio.create_task(run.finish(listen)), asyncio.create_task(received.get())
    await asyncio.wait([work, stop], return_when=asyncio.FIRST_COMPLETED)
    if stop.cancel():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        return work.result()
    work.cancel()
    await asyncio.wait([work], timeout=_SECONDS_TO_STOP)
    return stop.result()


def _progress(live: bool) -> contextlib.AbstractContextManager[Listener]:
    if not live:
        return contextlib.nullcontext(_print_line)
    from graphs.blueprint.cli.terminal import live_progress

    return live_progress()


def _print_line(progress: Progress) -> None:
    if progress.done:
        tell(f"{progress.step}{f' [{progress.topic}]' if progress.topic else ''}: {progress.summary}")


class _SafeFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"debug: {printable(mask(super().format(record)))}"


def _show_debug_lines() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_SafeFormatter())
    logger = logging.getLogger("blueprint")
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    logger.propagate = False
