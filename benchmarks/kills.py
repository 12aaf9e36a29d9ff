"""Kill a real run many times at random moments, and resume it: python -m benchmarks.kills [--times 100] [--seed 1]"""

import argparse
import random
import signal
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.isolation import isolate
from tests.support.kills import Killings
from tests.support.server import Server

SIGNALS = [signal.SIGKILL] * 8 + [signal.SIGINT, signal.SIGTERM]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    seeded = random.Random(arguments.seed)
    with tempfile.TemporaryDirectory() as folder:
        isolate(Path(folder))
        killings = Killings(Path(folder), Server())
        hit = Counter(killings.trial(seeded, seeded.choice(SIGNALS)) for _ in range(arguments.times))
    print(f"{arguments.times} kills: each resumed to the same brief, with no finished step or topic repeated.")
    print("Killed during: " + ", ".join(f"{step} {count}" for step, count in hit.most_common()))


if __name__ == "__main__":
    main()
