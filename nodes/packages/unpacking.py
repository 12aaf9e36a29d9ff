"""Write a release's text files into a folder, for a type checker or an agent to read. Every function here blocks.

Only regular files are created, with no executable bit, so no later member can be led out of the folder by a link.
"""

import errno
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from configs.parsing import is_binary
from nodes.packages.archives import FILE_SIZE_LIMIT, Member
from nodes.packages.release import Coordinates
from nodes.repository.repository import is_secret_file

# A coding agent that opens a file in a folder also obeys these files of that folder.
_AGENT_FILE = re.compile(
    r"(?:agents?|claude|gemini|qwen|crush|warp|skill|copilot-instructions)(?:\.\w+)?\.md"
    r"|.*\.(?:mdc|instructions\.md)|(?:opencode|crush)\.jsonc?",
    re.I,
)
_NATIVE_MODULES = (".so", ".pyd", ".node")
_SOURCE_MAPS = (".js.map", ".mjs.map", ".cjs.map", ".ts.map", ".mts.map", ".cts.map", ".css.map")
_WHEEL_LIBRARY_FOLDER = re.compile(r"^[^/]+\.data/(?:pure|plat)lib/")  # An installer moves its files to the root.

# These come from a member's own name: it is too long or not valid here, or is both a file and a folder.
_NAME_ERRORS = (errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ)


@dataclass(frozen=True)
class UnpackedRelease:
    """A release whose text files are in a folder of the cache. Other runs share the folder, so never write to it."""

    coordinates: Coordinates
    folder: Path
    too_large: tuple[str, ...] = ()
    """The text files that were left out because of their size."""

    is_installed_copy: bool = False
    """The files were copied from this machine, and not taken from the published archive."""


def may_be_unpacked(path: str) -> bool:
    """Tell whether a path stays inside its folder on every system, and is no secret, hidden file or agent rule file."""
    parts = path.split("/")
    if not path.isprintable() or "\\" in path or ":" in path:
        return False
    if any(not part or part.startswith(".") or part.endswith((".", " ")) or part == "__pycache__" for part in parts):
        return False
    return not (_AGENT_FILE.fullmatch(parts[-1]) or is_secret_file(path) or path.endswith(_SOURCE_MAPS))


def write_text_files(members: Iterable[Member], folder: Path) -> tuple[int, list[str]]:
    """Write the text files among the members into a new folder. Return their size, and the paths that were too large.

    A native extension module is written as an empty file, so that a type checker knows that the module exists.
    """
    folder.mkdir()
    total_size, too_large = 0, []
    for packed_path, size, read in members:
        path = _WHEEL_LIBRARY_FOLDER.sub("", packed_path)
        if not may_be_unpacked(path):
            continue
        if path.endswith(_NATIVE_MODULES):
            _write_new_file(folder / path, b"")
        elif is_binary(data := read()):
            continue
        elif size > FILE_SIZE_LIMIT:
            too_large.append(path)
        else:
            _write_new_file(folder / path, data)
            total_size += len(data)
    return total_size, too_large


def _write_new_file(path: Path, data: bytes) -> None:
    """Create a file and its folders. A name that is taken, or that this file system cannot hold, is skipped."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(data)
    except OSError as error:
        if error.errno not in _NAME_ERRORS:
            raise
