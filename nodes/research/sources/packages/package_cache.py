"""The user's cache of package archives and passage indexes.

Each entry is one file that is written atomically and read whole, so processes share the folder without locks.
"""

import contextlib
import hashlib
import os
import time
from pathlib import Path
from urllib.parse import quote, unquote

from configs.folders import user_cache_folder
from configs.reading import MIB
from state.stores.files import safe_name, write_atomically

ARCHIVE, PASSAGES, METADATA = "archive", "passages", "metadata"
SIZE_VARIABLE = "BLUEPRINT_PACKAGE_CACHE_MB"
DEFAULT_SIZE_MB = 1024
_ABANDONED_SECONDS = 3600


class PackageCache:
    def __init__(self) -> None:
        self.folder = user_cache_folder() / "packages"
        size = os.environ.get(SIZE_VARIABLE, "").strip()
        self.size_limit = (int(size) if size.isdecimal() else DEFAULT_SIZE_MB) * MIB

    def entry(self, origin: str, name: str, version: str, kind: str) -> Path:
        """`origin` tells apart the indexes, or the installed copies, that may hold the same name and version."""
        return self.folder / f"{_prefix(origin, name)}{quote(version, safe='')[:100]}.{kind}"

    def versions(self, origin: str, name: str) -> set[str]:
        prefix = _prefix(origin, name)
        paths = (path for path, _ in self._entries() if path.name.startswith(prefix) and path.suffix[1:] != METADATA)
        return {unquote(path.stem.removeprefix(prefix)) for path in paths}

    def read(self, entry: Path) -> bytes | None:
        try:
            data = None if entry.is_symlink() else entry.read_bytes()
        except OSError:
            return None
        with contextlib.suppress(OSError):
            os.utime(entry)
        return data

    def write(self, entry: Path, data: bytes) -> None:
        if len(data) <= self.size_limit:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(entry, data)
        self._trim()

    def usage(self) -> tuple[int, int]:
        """How many releases are kept, and their size in bytes."""
        entries = self._entries()
        return len({path.stem for path, _ in entries}), sum(status.st_size for _, status in entries)

    def clear(self) -> None:
        for path, _ in self._entries():
            path.unlink(missing_ok=True)

    def _trim(self) -> None:
        """Drop the least recently used entries past the cap, and what a killed process left half written."""
        room = self.size_limit
        for path, status in sorted(self._entries(), key=lambda entry: -entry[1].st_mtime):
            if path.suffix == ".partial":
                is_stale = time.time() - status.st_mtime > _ABANDONED_SECONDS
            else:
                room -= status.st_size
                is_stale = room < 0
            if is_stale:
                path.unlink(missing_ok=True)

    def _entries(self) -> list[tuple[Path, os.stat_result]]:
        entries = []
        with contextlib.suppress(OSError):
            for path in self.folder.iterdir():
                with contextlib.suppress(OSError):
                    entries += [(path, path.lstat())] if path.is_file() else []
        return entries


def _prefix(origin: str, name: str) -> str:
    return f"{safe_name(name)}-{hashlib.sha256(ascii((origin, name)).encode()).hexdigest()[:12]}-"
