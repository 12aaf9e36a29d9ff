"""The event loop that Blueprint runs its coroutines on.

A thread or a signal handler wakes asyncio's own loop with `send()` on a socket pair. A sandbox without network, such as
that of Codex on Linux, refuses every `send()`. asyncio ignores the error and sleeps on, so this loop also uses a pipe.
"""

import asyncio
import os
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from contextvars import Context
from typing import Any, TypeVar

_Result = TypeVar("_Result")


def run_coroutine(work: Coroutine[Any, Any, _Result]) -> _Result:
    """Run a coroutine to its end on a new loop. Use it in place of `asyncio.run`."""
    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        return runner.run(work)


def new_event_loop() -> asyncio.AbstractEventLoop:
    """Make a loop that can be woken in a sandbox. Windows cannot select on a pipe, and keeps asyncio's own."""
    return asyncio.new_event_loop() if sys.platform == "win32" else _LoopWokenByPipe()


class _LoopWokenByPipe(asyncio.SelectorEventLoop):
    """An event loop that other threads wake through a pipe, which works where a sandbox refuses sockets."""

    def __init__(self) -> None:
        super().__init__()
        read_end, write_end = os.pipe()
        os.set_blocking(read_end, False)
        os.set_blocking(write_end, False)
        self._pipe_reader = os.fdopen(read_end, "rb", buffering=0)
        self._pipe_writer = os.fdopen(write_end, "wb", buffering=0)
        self.add_reader(read_end, self._pipe_reader.readall)

    def call_soon_threadsafe(  # type: ignore[override]
        self, callback: Callable[..., object], *args: Any, context: Context | None = None
    ) -> asyncio.Handle:
        """Schedule a callback from another thread, and write to the pipe so that the loop wakes up."""
        handle = super().call_soon_threadsafe(callback, *args, context=context)
        with suppress(OSError, ValueError):  # Another thread may have closed the loop meanwhile.
            self._pipe_writer.write(b"\0")
        return handle

    def close(self) -> None:
        super().close()
        self._pipe_writer.close()
        self._pipe_reader.close()
