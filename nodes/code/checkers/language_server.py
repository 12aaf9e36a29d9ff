"""A minimal client for a type checker that speaks the Language Server Protocol on its standard streams."""

import contextlib
import json
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from nodes.code.checkers.checker import TIME_LIMIT_SECONDS, CheckFailed, limit_memory


class LanguageServer:
    """Sends one message at a time to a running server."""

    def __init__(self, to_server: IO[bytes], from_server: IO[bytes]) -> None:
        self._to_server = to_server
        self._from_server = from_server
        self._last_id = 0

    def notify(self, method: str, parameters: Mapping[str, Any]) -> None:
        """Send a message that has no reply."""
        self._send({"method": method, "params": parameters})

    def request(self, method: str, parameters: Mapping[str, Any]) -> Any:
        """Send a request and return its result. Whatever the server asks meanwhile gets an empty reply."""
        self._last_id += 1
        self._send({"id": self._last_id, "method": method, "params": parameters})
        while "method" in (message := self._receive()):
            if "id" in message:
                self._send({"id": message["id"], "result": None})
        if "error" in message:
            raise CheckFailed("the type checker failed with an internal error")
        return message["result"]

    def _send(self, message: dict[str, Any]) -> None:
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self._to_server.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._to_server.flush()

    def _receive(self) -> Any:
        length = 0
        while header := self._from_server.readline().strip():
            name, _, value = header.partition(b":")
            if name.lower() == b"content-length":
                length = int(value)
        return json.loads(self._from_server.read(length))


@contextlib.contextmanager
def language_server(
    command: Sequence[str | Path], folder: Path, variables: Mapping[str, str]
) -> Iterator[LanguageServer]:
    """Run a server in `folder` with no environment but `variables`, under every checker's limits on time and memory.

    Raise `CheckFailed` if it cannot start, or stops before the block ends.
    """
    try:
        process = subprocess.Popen(
            command, cwd=folder, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
    except OSError as error:
        raise CheckFailed(f"the type checker could not be started ({error.strerror})") from error
    assert process.stdin is not None
    assert process.stdout is not None
    deadline = time.monotonic() + TIME_LIMIT_SECONDS
    timer = threading.Timer(TIME_LIMIT_SECONDS, process.kill)
    timer.daemon = True
    try:
        timer.start()
        limit_memory(process.pid)
        yield LanguageServer(process.stdin, process.stdout)
    except (OSError, json.JSONDecodeError) as error:
        if time.monotonic() >= deadline:
            raise CheckFailed(f"the type checker ran past its limit of {TIME_LIMIT_SECONDS} seconds") from error
        raise CheckFailed("the type checker crashed or ran out of memory") from error
    finally:
        timer.cancel()
        process.kill()
        process.wait()
        process.stdout.close()
        with contextlib.suppress(OSError):  # A message that a dead server never read is still in the buffer.
            process.stdin.close()
