"""Blueprint's own data, shipped under `configs/data/`."""

from functools import cache
from pathlib import Path

DATA = Path(__file__).parent / "data"


def data_lines(path: str) -> list[str]:
    """Read the lines of a file under `configs/data/`, without comments and empty lines."""
    lines = (DATA / path).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


@cache
def ordinary_stems() -> frozenset[str]:
    """Load the stems of everyday English words."""
    lines = (DATA / "passages" / "ordinary_stems.txt").read_text(encoding="utf-8").split("\n")
    return frozenset(stem for line in lines if not line.startswith("#") for stem in line.split())
