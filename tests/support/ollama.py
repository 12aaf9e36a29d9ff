"""A real Ollama on loopback. Run as a program, it imports the tests' model into the folder named."""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.cli import wait_until

FOLDER = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "blueprint-tests" / "ollama"
MODEL = "smollm2-360m"
SOURCE = "HuggingFaceTB/SmolLM2-360M-Instruct"


@contextmanager
def ollama_server(folder=FOLDER):
    """Start Ollama, and yield the environment that leads to it. Its cloud features are off, so it contacts nothing."""
    program = folder / "program" / "bin" / "ollama"
    assert program.exists(), f"{program} not found: run scripts/test-real, which installs it"
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{probe.getsockname()[1]}"
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
    with (folder / "server.log").open("w") as log:
        process = subprocess.Popen([program, "serve"], env=environment, stdout=log, stderr=log)
    try:
        wait_until(lambda: process.poll() is not None or _is_up(host))
        assert process.poll() is None, (folder / "server.log").read_text()
        yield environment
    finally:
        process.terminate()
        process.wait()


def _is_up(host):
    """Return whether Ollama answers at `host` yet."""
    try:
        return httpx.get(f"http://{host}/api/version", trust_env=False).is_success
    except httpx.TransportError:
        return False


def _import_model(folder):
    """Download the tests' small model, and import it into the Ollama in `folder`."""
    from huggingface_hub import snapshot_download

    with tempfile.TemporaryDirectory() as scratch, ollama_server(folder) as environment:
        snapshot_download(SOURCE, local_dir=scratch, allow_patterns=["*.json", "model.safetensors", "merges.txt"])
        # With more threads than idle cores it slows to a crawl.
        Path(scratch, "Modelfile").write_text("FROM .\nPARAMETER num_thread 1\n")
        command = [folder / "program" / "bin" / "ollama", "create", MODEL, "--quantize", "q8_0"]
        subprocess.run(command, cwd=scratch, env=environment, check=True)


if __name__ == "__main__":
    _import_model(Path(sys.argv[1]))
