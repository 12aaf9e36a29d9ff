"""Path patterns as workspaces, CODEOWNERS and editors' rule files write them."""

import re

from wcmatch import glob

_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
_LONGEST, _MOST_WILDCARDS, _MOST_CHOICES = 500, 4, 64


def is_cheap(pattern: str) -> bool:
    """Matching backtracks, which takes a power of the path's length for each further wildcard."""
    return len(pattern) <= _LONGEST and len(re.findall(r"\*+", pattern)) <= _MOST_WILDCARDS


def fits(pattern: str, path: str) -> bool:
    """Whether the pattern names exactly this path. One that would cost too much names nothing."""
    if not is_cheap(pattern) or pattern.count(",") > _MOST_CHOICES or pattern.count("{") > 3 or ".." in pattern:
        return False
    return glob.globmatch(path, pattern.replace(", ", ","), flags=_FLAGS, limit=0)


def covers(pattern: str, path: str) -> bool:
    """Whether the pattern names the file or a folder above it. One with no inner slash holds at any depth."""
    pattern = pattern.removeprefix("./")
    whole = pattern.strip("/")
    ends = range(1 if pattern.endswith("/") else 0, 1 if pattern.endswith("/*") else path.count("/") + 1)
    places = (path.rsplit("/", above)[0] for above in ends)
    is_anchored = "/" in pattern.rstrip("/")
    return bool(whole) and any(fits(whole, place if is_anchored else place.rpartition("/")[2]) for place in places)
