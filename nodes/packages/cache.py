"""Turning archives and installed copies into releases, and keeping those in the user's cache. All of it blocks."""

import contextlib
import hashlib
import os
import time
from pathlib import Path
from urllib.parse import quote, unquote

from configs.parsing import MIB
from configs.user_files import user_cache_folder
from nodes.packages.archives import ARCHIVE_LIMIT, Hashes, agrees, digests_of, read_archive
from nodes.packages.installed import Copy
from nodes.packages.release import Coordinates, Release
from nodes.passages.source import SourceFailure
from state.stores.files import safe_name, write_atomically

# The user's cache of package archives and passage indexes.
#
# Each entry is one file that is written atomically and read whole, so processes share the folder without locks.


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


_CHECKSUM_LENGTH = 64


class Keeper:
    def __init__(self, warnings: list[str]) -> None:
        self._warnings = warnings

    def from_download(self, at: Coordinates, origin: str, data: bytes, digests: dict[str, str]) -> Release:
        release = Release.of(at, *read_archive(data, str(at)), digests)
        self.keep_archive(at, origin, data, digests)
        return self.keep(release, origin, PASSAGES)

    def from_cache(self, at: Coordinates, origin: str, locked: Hashes) -> Release | None:
        """None also if what is kept is not what the lock file has."""
        if release := self.kept(at, origin, PASSAGES):
            return release if agrees(release.digests, locked) else None
        digests = digests_of(data := self.archive(at, origin))
        if not data or not agrees(digests, locked):
            return None
        return self.keep(Release.of(at, *read_archive(data, str(at)), digests), origin, PASSAGES)

    def from_copy(self, at: Coordinates, copy: Copy) -> Release:
        """A copy may have been edited, so its passages are kept under its own files' state, never under its name."""
        if copy.is_an_archive:
            return self._from_local_archive(at, copy.folder)
        sizes, state = copy.survey()
        origin = f"installed {state}"
        return self.kept(at, origin, PASSAGES) or self.keep(Release.of(at, *copy.read(sizes), {}), origin, PASSAGES)

    def _from_local_archive(self, at: Coordinates, file: Path) -> Release:
        status = file.stat()
        if status.st_size > ARCHIVE_LIMIT:
            raise SourceFailure(f"the archive of {at} is larger than the limit of {ARCHIVE_LIMIT // MIB} MiB")
        origin = f"installed {file} {status.st_size} {status.st_mtime_ns}"
        return self.kept(at, origin, PASSAGES) or self.keep(
            Release.of(at, *read_archive(file.read_bytes(), str(at)), {}), origin, PASSAGES
        )

    def keep_archive(self, at: Coordinates, origin: str, data: bytes, digests: dict[str, str]) -> None:
        self._write(PackageCache().entry(origin, at.name, at.version, ARCHIVE), digests["sha256"].encode() + data)

    def archive(self, at: Coordinates, origin: str) -> bytes:
        """Empty if none is kept, or it is damaged."""
        cache = PackageCache()
        kept = cache.read(cache.entry(origin, at.name, at.version, ARCHIVE)) or b""
        checksum, data = kept[:_CHECKSUM_LENGTH], kept[_CHECKSUM_LENGTH:]
        return data if checksum == hashlib.sha256(data).hexdigest().encode() else b""

    def kept(self, at: Coordinates, origin: str, kind: str) -> Release | None:
        cache = PackageCache()
        data = cache.read(cache.entry(origin, at.name, at.version, kind))
        release = None if data is None else Release.from_bytes(at, data)
        if data is not None and release is None:
            self._warnings.append(f"The cached passage index of {at} was damaged or of another format, and is rebuilt.")
        return release

    def keep(self, release: Release, origin: str, kind: str) -> Release:
        at = release.coordinates
        self._write(PackageCache().entry(origin, at.name, at.version, kind), release.to_bytes())
        return release

    def _write(self, entry: Path, data: bytes) -> None:
        try:
            PackageCache().write(entry, data)
        except OSError as error:
            self._warnings.append(f"The package cache in {entry.parent} cannot be written ({error.strerror}).")
