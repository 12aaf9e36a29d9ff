"""Reading documents in other processes when there are many."""

import marshal
import os
import subprocess
import sys
from collections.abc import Generator
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Queue

from nodes.common.background import Background
from nodes.common.forking import read_message, widen
from nodes.repository.index import worker
from nodes.repository.index.documents import Document

_START_WORKER = "import sys; sys.path[:] = sys.argv[2:]; import {0} as module; module.serve(sys.argv[1])"
_BATCHES_WAITING = 40
_NEIGHBOURS = 50
"""So many files in a row go to one worker, which then looks at their folders only once."""


def from_workers(root: Path, paths: list[str], count: int, may_postpone: bool) -> Generator[Document, None, None]:
    """The documents roughly in order. Those of a worker that fails are missing."""
    # Not multiprocessing: forking is unsafe beside threads, and spawning runs the caller's main module again.
    search_path = [folder for folder in sys.path if os.path.isabs(folder)]
    command = [sys.executable, "-P", "-c", _START_WORKER.format(worker.__name__), str(root), *search_path]
    batches: Queue[bytes | None] = Queue(maxsize=_BATCHES_WAITING)
    processes = []
    with suppress(OSError):
        for _ in range(count):
            pipe = subprocess.PIPE
            processes.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL))
    for number, process in enumerate(processes):
        share = [path for place, path in enumerate(paths) if place // _NEIGHBOURS % count == number]
        Background(partial(_relay, process, marshal.dumps((share, may_postpone)), batches))
    running = len(processes)
    try:
        while running:
            if (batch := batches.get()) is None:
                running -= 1
            else:
                yield from map(Document._make, marshal.loads(batch))
    finally:
        for process in processes:
            process.kill()
        while running:
            running -= batches.get() is None


def _relay(process: "subprocess.Popen[bytes]", task: bytes, batches: "Queue[bytes | None]") -> None:
    try:
        with suppress(OSError, EOFError), process:
            assert process.stdin and process.stdout
            widen(process.stdout)
            process.stdin.write(task)
            process.stdin.close()
            while True:
                batches.put(read_message(process.stdout))
    finally:
        batches.put(None)
