"""Paths from the root of a repository, with `/`. The root itself is the empty string."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from wcmatch import glob


def folders_above(path: str) -> Iterator[str]:
    """The nearest first, and the root last."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def join(folder: str, path: str) -> str:
    """`path`, given relative to `folder`, as a path from the root."""
    joined = posixpath.normpath(posixpath.join(folder, path.replace("\\", "/")))
    return "" if joined == "." else joined


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def count_below(paths: list[str], folder: str) -> int:
    """In sorted paths, those of a folder stand together: "0" is the character after "/"."""
    return bisect_left(paths, f"{folder}0") - bisect_left(paths, f"{folder}/")


def common_folder(paths: Iterable[str]) -> str:
    return posixpath.commonprefix([folder_prefix(path) for path in paths]).rpartition("/")[0]


def folder_prefix(path: str) -> str:
    """The folder of `path` with its last slash, so that a name can be appended."""
    return path[: path.rfind("/") + 1]


def prefixes_above(path: str) -> Iterator[str]:
    """As `folders_above`, each with its last slash."""
    while path:
        path = folder_prefix(path[:-1])
        yield path


def stem_of(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def shared_folder_depth(path: str, other: str) -> int:
    """How many folders the two paths begin with in common."""
    return posixpath.commonprefix([path, other]).count("/")


def nearest_first(paths: list[str], origin: str) -> list[str]:
    ordered: dict[str, None] = {}
    for folder in prefixes_above(origin):
        ordered.update(dict.fromkeys([path for path in paths if path.startswith(folder)]))
    return list(ordered)


# Path patterns as workspaces, CODEOWNERS and editors' rule files write them.


_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
_LONGEST, _MOST_WILDCARDS, _MOST_CHOICES = 500, 4, 64


def is_cheap_glob(pattern: str) -> bool:
    """Matching backtracks, which takes a power of the path's length for each further wildcard."""
    return len(pattern) <= _LONGEST and len(re.findall(r"\*+", pattern)) <= _MOST_WILDCARDS


def matches_glob(pattern: str, path: str) -> bool:
    """Whether the pattern names exactly this path. One that would cost too much names nothing."""
    if not is_cheap_glob(pattern) or pattern.count(",") > _MOST_CHOICES or pattern.count("{") > 3 or ".." in pattern:
        return False
    return glob.globmatch(path, pattern.replace(", ", ","), flags=_FLAGS, limit=0)


def glob_covers(pattern: str, path: str) -> bool:
    """Whether the pattern names the file or a folder above it. One with no inner slash holds at any depth."""
    pattern = pattern.removeprefix("./")
    whole = pattern.strip("/")
    ends = range(1 if pattern.endswith("/") else 0, 1 if pattern.endswith("/*") else path.count("/") + 1)
    places = (path.rsplit("/", above)[0] for above in ends)
    is_anchored = "/" in pattern.rstrip("/")
    return bool(whole) and any(
        matches_glob(whole, place if is_anchored else place.rpartition("/")[2]) for place in places
    )
