"""Lists of words that several parts share."""

from functools import cache

from configs.data_files import DATA


@cache
def ordinary_stems() -> frozenset[str]:
    """The stems of everyday English."""
    lines = (DATA / "passages" / "ordinary_stems.txt").read_text(encoding="utf-8").split("\n")
    return frozenset(stem for line in lines if not line.startswith("#") for stem in line.split())
