"""Start one of Blueprint's servers on loopback, and stop it."""

import os
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.support.cli import wait_until

PROJECT = Path(__file__).parents[2]


def free_port():
    """Return a loopback port that nothing listens on."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(command, port, log, health="/ok", **options):
    """Start a server with `command`, yield an HTTP client once `health` answers, and kill the server afterwards."""
    with log.open("w") as output, httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300) as client:
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            **options,
        )

        def is_up():
            assert process.poll() is None, log.read_text()
            with suppress(httpx.TransportError):
                return client.get(health).is_success

        try:
            wait_until(is_up, 300)
            yield client
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(60)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
