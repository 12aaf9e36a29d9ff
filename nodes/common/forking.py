"""Work on another core, in a copy of this process, so that nothing has to be sent to it or loaded again."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, BinaryIO, NoReturn

from nodes.common.background import Background

is_allowed = False
"""Only a program that owns its process may set this. Elsewhere the caller does the work itself."""


when_a_copy_waits: list[Callable[[], None]] = []
"""Called in the copy, once it has loaded what it needs."""

Work = Callable[[Callable[[], bytes], Callable[[str], None]], None]
"""It is given a function that waits for the parent's message, and one that sends an answer."""

_PIPE_BYTES = 1024 * 1024


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Forked:
    """`work` must change nothing that the caller needs, and tells all in its answers."""

    def __init__(self, work: Work) -> None:
        self._pipe: BinaryIO | None = None
        self._outbox: BinaryIO | None = None
        # A copy has only the thread that made it, and on macOS the system's own libraries do not survive one.
        if not (is_allowed and sys.platform == "linux" and threading.active_count() == 1 and usable_cores() > 1):
            return
        (answers, answering), (inbox, outbox) = _pipe(), _pipe()
        with answering, inbox:
            try:
                child = os.fork()
            except OSError:
                return
            if not child:
                answers.close()
                outbox.close()
                _answer(work, inbox, answering)
        self._pipe, self._outbox = answers, outbox
        Background(lambda: os.waitpid(child, 0))

    def send(self, message: Callable[[], bytes | None]) -> None:
        """The one message that the copy waits for. With None it gives up."""
        if self._outbox:
            with suppress(BrokenPipeError):
                write_message(self._outbox, message() or b"")

    def next_answer(self) -> str | None:
        """None if there is no copy, or it failed in any way: the caller then does the work, and meets the error."""
        if not self._pipe:
            return None
        try:
            return read_message(self._pipe).decode()
        except EOFError:
            return None


def widen(pipe: IO[bytes]) -> None:
    """So that a large message is handed over at once, and its writer goes on."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


def _pipe() -> tuple[BinaryIO, BinaryIO]:
    reading, writing = os.pipe()
    ends = os.fdopen(reading, "rb"), os.fdopen(writing, "wb")
    widen(ends[0])
    return ends


def write_message(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(8, "big"))
    pipe.write(message)
    pipe.flush()


def read_message(pipe: IO[bytes]) -> bytes:
    """Raises `EOFError` if there is none, or it is empty or cut off."""
    size = int.from_bytes(pipe.read(8), "big")
    if not size or len(message := pipe.read(size)) < size:
        raise EOFError
    return message


def _answer(work: Work, inbox: BinaryIO, answering: BinaryIO) -> NoReturn:
    def wait() -> bytes:
        for chore in when_a_copy_waits:
            chore()
        message = read_message(inbox)
        Background(lambda: (inbox.read(), os._exit(0)))  # The pipe ends when the parent does, however it does.
        return message

    try:
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):  # Whoever reads the parent's output must not wait for the copy.
            os.dup2(nowhere, stream)
        work(wait, lambda answer: write_message(answering, answer.encode()))
    finally:
        os._exit(0)
