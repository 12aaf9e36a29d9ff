"""Where files and commits are read while the index is written."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager

_MOST_PROCESSES = 6


@contextmanager
def reading_pool(*, much_to_read: bool) -> Iterator[Executor]:
    """Processes if there is much to read and this one can be forked safely. Otherwise threads.

    A process that is spawned instead would run the caller's main module again, from the repository's folder.
    """
    pool: Executor = ThreadPoolExecutor(2)
    if much_to_read and sys.platform == "linux" and threading.active_count() == 1:
        processes = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)
        pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _live_with_the_parent)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _live_with_the_parent() -> None:
    """Ctrl-C is the parent's to handle. If the parent is killed, a pool's workers would wait for ever."""

    def end_with_it() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_it, daemon=True).start()
