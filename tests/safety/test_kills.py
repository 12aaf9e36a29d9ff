"""A few kills. `python -m benchmarks.kills` makes a hundred."""

import random
import signal

from tests.support.kills import STEPS, Killings


def test_a_killed_run_resumes_to_the_same_brief(tmp_path, server):
    killings, seeded = Killings(tmp_path, server), random.Random(6)
    assert {name.split(" ")[0] for name in killings.steps} == set(STEPS)

    killings.trial(seeded, after=killings.steps.index("cache_check") + 2)
    killings.trial(seeded, signal.SIGINT)
