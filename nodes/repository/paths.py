"""Paths from the root of a repository, with `/`. The root itself is the empty string."""

import posixpath
from bisect import bisect_left
from collections.abc import Iterable, Iterator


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


def nearness(path: str, other: str) -> int:
    """How many folders the two paths begin with in common."""
    return posixpath.commonprefix([path, other]).count("/")


def nearest_first(paths: list[str], origin: str) -> list[str]:
    ordered: dict[str, None] = {}
    for folder in prefixes_above(origin):
        ordered.update(dict.fromkeys([path for path in paths if path.startswith(folder)]))
    return list(ordered)
