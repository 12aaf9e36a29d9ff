"""Run the real program, and set up a small project and a package index to run it on."""

import contextlib
import io
import json
import logging
import os
import subprocess
import sys
import time
from unittest import mock

import pytest

from graphs.blueprint.cli.main import main
from tests.support.package_index import PackageIndex

PROGRAM = [sys.executable, "-P", "-m", "graphs.blueprint"]
_TEST_PROCESS, _EXIT = os.getpid(), os._exit

REQUEST = "Retry a failed refund with backoff"
LIBRARIES = ["--library", "pypi:payclient", "--library", "pypi:jobqueue", "--library", "pypi:ledgerlib"]

SHOP = {
    "requirements.txt": "payclient==1.2.0\njobqueue==2.0.0\nledgerlib==0.3.1\n",
    "shop/refunds.py": "import payclient\n\n\ndef refund(order):\n    return payclient.Client().refund(order.charge)\n",
    "shop/orders.py": "from shop.refunds import refund\n\n\ndef cancel(order):\n    refund(order)\n",
    "shop/catalogue.py": "def list_products():\n    return []\n",
    "tests/test_refunds.py": "from shop.refunds import refund\n\n\ndef test_refund():\n    assert refund\n",
}


def readme(name):
    """Return a README for the library `name`, with a section that answers `REQUEST`."""
    return (
        f"# {name}\n\n## Installing\n\nInstall it with pip, and import it.\n\n"
        f"## Retry a failed refund\n\nTo retry a failed refund with backoff, pass `max_retries` to the `{name}` client. "
        "Each retry of the failed refund waits longer: the backoff doubles.\n\n"
        f"```python\n{name}.Client(max_retries=3, backoff=2).refund(charge)\n```\n\n"
        "## Logging\n\nSet `verbose` to print every call.\n"
    )


def publish_shop_libraries(server, monkeypatch):
    """Publish the shop's three libraries on a loopback index, and return each archive's route by name."""
    index = PackageIndex(server).use(monkeypatch)
    versions = dict(line.split("==") for line in SHOP["requirements.txt"].split())
    return {name: index.publish_pypi(name, version, {"README.md": readme(name)}) for name, version in versions.items()}


def start(*arguments, cwd=None, **options):
    """Start `blueprint` as a child process with its output piped, and return without waiting."""
    return subprocess.Popen(
        [*PROGRAM, *map(str, arguments)],
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def blueprint(*arguments, cwd=None, stdin="", process=False, **options):
    """Run a command in this process. `process=True`, or any option of `subprocess.run`, gives it one of its own."""
    words = [*map(str, arguments)]
    if process or options:
        return subprocess.run(
            [*PROGRAM, *words], cwd=cwd, input=stdin, capture_output=True, text=True, timeout=300, **options
        )
    streams = {"stdin": _stream(stdin), "stdout": _stream(), "stderr": _stream()}
    with (
        contextlib.chdir(cwd or "."),
        mock.patch.multiple(sys, argv=["blueprint", *words], **streams),
        mock.patch.multiple(logging.getLogger("blueprint"), handlers=[], propagate=True),
        mock.patch("os._exit", _exit_only_children),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    logging.getLogger("blueprint").setLevel(logging.NOTSET)
    stdout, stderr = (streams[name].buffer.getvalue().decode() for name in ("stdout", "stderr"))
    return subprocess.CompletedProcess(words, ended.value.code or 0, stdout, stderr)


def _stream(text=""):
    """Return an in-memory text stream that has a `buffer`, as the standard streams do."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", write_through=True)


def _exit_only_children(code):
    """Replace `os._exit`: raise `SystemExit` in the test's own process, and really exit in a forked child."""
    (sys.exit if os.getpid() == _TEST_PROCESS else _EXIT)(code)


def brief_of(*arguments, cwd=None, **options):
    """Run a command with `--json`, check that it succeeds, and return the parsed brief."""
    done = blueprint(*arguments, "--json", cwd=cwd, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def wait_until(condition, seconds=120):
    """Poll until `condition()` is true, and fail the test if it is not in time."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)


def lasting(brief):
    """Return a JSON brief without what differs between two runs of one request: ids, clocks and counters."""
    if isinstance(brief, list):
        return [lasting(item) for item in brief]
    if not isinstance(brief, dict):
        return brief
    passing = {"run_id", "created", "research_metrics", "duration_ms", "cached_age_seconds", "retrieved"}
    return {key: lasting(value) for key, value in brief.items() if key not in passing}
