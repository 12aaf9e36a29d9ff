"""Kill a real run at a random moment, resume it, and compare the outcome with that of an uninterrupted run."""

import asyncio
import json
import os
import shutil
import signal
import time
from collections import Counter

from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from graphs.blueprint.graph import build_graph
from tests.support.cli import LIBRARIES, REQUEST, SHOP, blueprint, lasting, start
from tests.support.git_repo import GitRepo
from tests.support.package_index import PackageIndex

STEPS = ("decide", "scout", "lessons", "plan", "cache_check", "research", "critic", "refine", "spec_review", "report")

# Every library says the same two things, so the critic objects to the repetition and `refine` runs too.
README = "".join(
    f"## {title}\n\n{text} " + "See the guide for more. " * 30 + "\n\n"
    for title, text in {
        "Retry a failed refund": "To retry a failed refund with backoff, pass `max_retries` to the client.",
        "Backoff for a failed refund": "Set `backoff` to wait longer before each retry of a failed refund.",
    }.items()
)


def steps_in(lines):
    """Return the steps that progress lines announce as done, such as "scout" and "research [payclient]"."""
    names = (line.partition(": ")[0] for line in lines)
    return [name for name in names if name.split(" ")[0] in STEPS]


class Killings:
    """Sets up the shop and its package index, and records one uninterrupted run to compare killed runs with."""

    def __init__(self, folder, server):
        self.folder, self.trials = folder, 0
        self.repo = GitRepo(folder / "shop")
        self.repo.commit(SHOP, "Refund cancelled orders")
        index = PackageIndex(server)
        self.environment = os.environ | index.environment
        for turn, pin in enumerate(SHOP["requirements.txt"].split()):
            route = index.publish_pypi(*pin.split("=="), {"README.md": README})
            server.routes[route] = lambda _, archive=server.routes[route], wait=turn * 0.05: time.sleep(wait) or archive
        self.unbroken, self.steps, self.gaps = self._unbroken()

    def trial(self, random, number=signal.SIGKILL, after=None):
        """Kill a run with the signal `number`, resume it, and check that no work was lost or done twice.

        `after` counts the progress lines to wait for. Returns the step that was under way when the signal came.
        """
        process, state, environment = self._start()
        after = random.randrange(len(self.gaps)) if after is None else after
        lines = [process.stderr.readline() for _ in range(after + 1)]
        time.sleep(random.uniform(0, self.gaps[after]))
        process.send_signal(number)
        announced = steps_in([*lines, *process.stderr])
        process.communicate()
        finished = asyncio.run(self._finished(state))

        resumed = blueprint("resume", "one", "--json", "--state-dir", state, cwd=self.repo.path, env=environment)

        assert resumed.returncode == 0, resumed.stderr
        brief = lasting(json.loads(resumed.stdout))
        assert brief == self.unbroken, {
            key: (brief[key], value) for key, value in self.unbroken.items() if brief[key] != value
        }
        redone = steps_in(resumed.stderr.splitlines())
        assert Counter(finished) + Counter(redone) == Counter(self.steps), (finished, redone)
        # Only a step whose checkpoint was still being written may have been announced and not stored.
        lost = {name.split(" ")[0] for name in Counter(announced) - Counter(finished)}
        assert lost <= {name.split(" ")[0] for name in announced[-1:]}, (announced, finished)
        shutil.rmtree(state.parent)
        return redone[0].split(" ")[0] if redone else "after the report"

    def _start(self):
        """Start a run with its own state and cache, and return its process, state folder and environment."""
        self.trials += 1
        home = self.folder / f"trial-{self.trials}"
        environment = self.environment | {"XDG_CACHE_HOME": str(home / "cache")}
        process = start(
            REQUEST,
            *LIBRARIES,
            "--json",
            "--run-id",
            "one",
            "--state-dir",
            home / "state",
            "--out",
            self.folder / "brief.json",
            cwd=self.repo.path,
            env=environment,
        )
        return process, home / "state", environment

    def _unbroken(self):
        """Run to the end, and return the brief, the steps, and the seconds that follow each progress line."""
        process, _, _ = self._start()
        timed = [(line, time.monotonic()) for line in process.stderr]
        process.communicate()
        assert process.returncode == 0, timed
        times = [moment for _, moment in timed]
        gaps = [later - earlier for earlier, later in zip(times, [*times[1:], times[-1] + 0.02], strict=True)]
        return lasting(json.loads((self.folder / "brief.json").read_text())), steps_in(line for line, _ in timed), gaps

    async def _finished(self, state):
        """Return the steps that the checkpoint has as done, read from a copy so that `resume` finds it untouched."""
        copy = shutil.copytree(state / "runs", state.parent / "copy")
        async with AsyncSqliteSaver.from_conn_string(str(copy / "one.sqlite")) as saver:
            values = (await build_graph(saver).aget_state({"configurable": {"thread_id": "run"}})).values
        visits = [f"{visit['step']} [{visit['topic']}]".removesuffix(" []") for visit in values.get("visits", [])]
        return visits + (["report"] if values.get("brief") else [])
