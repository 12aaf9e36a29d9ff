"""Comparing files that have a clean filter with git's index, without running the filter.

Git stores what such a filter prints. With filters turned off, it takes any such file with a new timestamp for edited.
"""

import hashlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from nodes.repository.git import Git

_LFS_POINTER = re.compile(rb"\Aversion \S+\noid sha256:([0-9a-f]{64})\nsize (\d+)\n\Z")
_LARGEST_LFS_POINTER = 1024
_RECORDED_SIZE = re.compile(r"([^\0]+)\0(?:  .*\n)*?  size: (\d+)\t.*\n")
_RECORDED_SIZE_WRAPS_AT = 2**32


@dataclass
class FilteredFiles:
    unchanged: set[str] = field(default_factory=set)
    undecided: set[str] = field(default_factory=set)
    """Their size is as git recorded it, and only their filter could tell whether their content is."""


def compare_filtered(git: Git, modified: dict[str, str]) -> FilteredFiles:
    """Find the files that only their filter makes look modified. `modified` has each path's blob in the index."""
    result = FilteredFiles()
    paths = _with_a_filter(git, list(modified))
    if not paths:
        return result
    pointers = _lfs_pointers(git, {modified[path] for path in paths})
    recorded = dict(_RECORDED_SIZE.findall(os.fsdecode(git.run("ls-files", "-z", "--debug"))))
    for path in paths:
        try:
            size = (git.root / path).stat().st_size
            if pointer := pointers.get(modified[path]):
                if size == int(pointer[2]) and _sha256(git.root / path) == pointer[1].decode():
                    result.unchanged.add(path)
            # Git records a size of 0 when it does not trust a file's timestamp.
            elif int(recorded.get(path, 0)) in (0, size % _RECORDED_SIZE_WRAPS_AT):
                result.undecided.add(path)
        except OSError:
            continue
    return result


def _with_a_filter(git: Git, paths: list[str]) -> list[str]:
    if not (paths and git.filters):
        return []
    fields = git.names("check-attr", "-z", "--stdin", "filter", stdin=os.fsencode("\0".join([*paths, ""])))
    return [path for path, name in zip(fields[::3], fields[2::3], strict=True) if f"filter.{name}" in git.filters]


def _lfs_pointers(git: Git, blobs: set[str]) -> dict[str, re.Match[bytes]]:
    """Read the blobs that are Git LFS pointers, each of which has the hash and the size of its file."""
    sizes = git.run("cat-file", "--batch-check", stdin="\n".join(blobs).encode()).decode().splitlines()
    small = [line.split()[0] for line in sizes if " blob " in line and int(line.split()[2]) <= _LARGEST_LFS_POINTER]
    return {blob: match for blob, content in git.blobs(small).items() if (match := _LFS_POINTER.match(content))}


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
