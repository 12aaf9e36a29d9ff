"""The user's cache of package archives, their search indexes and their unpacked files. Every function here blocks.

Each entry is a file or a folder that appears whole, by a rename, so processes share the cache without locks.
"""

import contextlib
import hashlib
import json
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote

from configs.parsing import MIB
from configs.user_files import user_cache_folder
from nodes.packages.archives import (
    ARCHIVE_LIMIT,
    Hashes,
    Member,
    archive_files,
    digests_of,
    hashes_match,
    read_archive,
    within_limits,
)
from nodes.packages.installed import InstalledCopy
from nodes.packages.release import Coordinates, Release
from nodes.packages.unpacking import UnpackedRelease, may_be_unpacked, write_text_files
from nodes.passages.source import SourceFailure
from state.stores.files import safe_name, write_atomically

# The kinds of entry, which are also their file extensions.
ARCHIVE = "archive"
PASSAGES = "passages"
METADATA = "metadata"
UNPACKED = "unpacked"
UNPACKED_WHEEL = "wheel"

SIZE_VARIABLE = "BLUEPRINT_PACKAGE_CACHE_MB"
DEFAULT_SIZE_MB = 1024
_ABANDONED_SECONDS = 3600
_IN_USE_SECONDS = 900
_CHECKSUM_LENGTH = 64
_FILES_FOLDER = "files"
_SUMMARY_FILE = "summary.json"


@dataclass(frozen=True)
class FolderSummary:
    """What is recorded beside the files of an unpacked release."""

    size: int
    too_large: list[str]
    digests: dict[str, str]
    """Those of the archive that the files came from."""

    @classmethod
    def read(cls, entry: Path) -> "FolderSummary | None":
        """Read the summary in a cache folder. Return None if it is missing or damaged."""
        try:
            stored = json.loads((entry / _SUMMARY_FILE).read_bytes())
            return cls(int(stored["size"]), list(stored["too_large"]), dict(stored["digests"]))
        except (OSError, ValueError, TypeError, LookupError):
            return None


class PackageCache:
    """The cache folder as a store of files, with a size limit that evicts the least recently used."""

    def __init__(self) -> None:
        self.folder = user_cache_folder() / "packages"
        size = os.environ.get(SIZE_VARIABLE, "").strip()
        self.size_limit = (int(size) if size.isdecimal() else DEFAULT_SIZE_MB) * MIB

    def entry(self, origin: str, name: str, version: str, kind: str) -> Path:
        """Return the path of the cache file for a release.

        `origin` tells apart the indexes, or the installed copies, that may hold the same name and version.
        """
        return self.folder / f"{_entry_prefix(origin, name)}{quote(version, safe='')[:100]}.{kind}"

    def versions(self, origin: str, name: str) -> set[str]:
        """List the versions of a package that are cached with their files, and not just their metadata."""
        prefix = _entry_prefix(origin, name)
        paths = (path for path, _ in self._entries() if path.name.startswith(prefix) and path.suffix[1:] != METADATA)
        return {unquote(path.stem.removeprefix(prefix)) for path in paths}

    def read(self, entry: Path) -> bytes | None:
        """Read a cache file and mark it as recently used. Return None if it is missing or is a symbolic link."""
        try:
            data = None if entry.is_symlink() else entry.read_bytes()
        except OSError:
            return None
        with contextlib.suppress(OSError):
            os.utime(entry)
        return data

    def write(self, entry: Path, data: bytes) -> None:
        """Write a cache file, unless it alone exceeds the size limit, and then evict old entries."""
        if len(data) <= self.size_limit:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(entry, data)
        self._evict()

    def read_folder(self, entry: Path) -> FolderSummary | None:
        """Mark an unpacked release as recently used, and return its summary. None if it is missing or damaged."""
        files = entry / _FILES_FOLDER
        if entry.is_symlink() or files.is_symlink() or not files.is_dir():
            return None
        with contextlib.suppress(OSError):
            os.utime(entry)
        return FolderSummary.read(entry)

    def write_folder(self, entry: Path, members: Iterable[Member], digests: dict[str, str]) -> FolderSummary:
        """Unpack a release's text files into a cache folder, and then evict old entries."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", ".", self.folder, ignore_cleanup_errors=True) as temporary:
            partial = Path(temporary, "entry")
            partial.mkdir()
            summary = FolderSummary(*write_text_files(members, partial / _FILES_FOLDER), digests)
            (partial / _SUMMARY_FILE).write_text(json.dumps(asdict(summary)))
            if os.path.lexists(entry) and self.read_folder(entry) != summary:
                self._remove(entry)
            try:
                partial.rename(entry)
            except OSError:
                if self.read_folder(entry) != summary:  # Otherwise another run has just unpacked the same files.
                    raise
        self._evict()
        return summary

    def usage(self) -> tuple[int, int]:
        """Return how many releases are cached, and their size in bytes."""
        entries = self._entries()
        return len({path.stem for path, _ in entries}), sum(_size_of(*entry) for entry in entries)

    def clear(self) -> None:
        """Remove every entry."""
        for path, _ in self._entries():
            self._remove(path)

    def _remove(self, entry: Path) -> None:
        """Remove an entry. A folder is first moved aside, so that no run takes a part of it for the whole."""
        if entry.is_symlink() or not entry.is_dir():
            entry.unlink(missing_ok=True)
            return
        aside = Path(tempfile.mkdtemp(".partial", ".", self.folder))
        with contextlib.suppress(FileNotFoundError):
            entry.rename(aside / "entry")
        shutil.rmtree(aside, ignore_errors=True)

    def _evict(self) -> None:
        """Drop the least recently used entries past the cap, and what a killed process left half written.

        A folder that was handed out in the last minutes stays, since a type checker or an agent may be reading it.
        """
        bytes_left = self.size_limit
        for path, status in sorted(self._entries(), key=lambda entry: -entry[1].st_mtime):
            age = time.time() - status.st_mtime
            if path.suffix == ".partial":
                is_stale = age > _ABANDONED_SECONDS
            else:
                bytes_left -= _size_of(path, status)
                is_stale = bytes_left < 0 and not (stat.S_ISDIR(status.st_mode) and age < _IN_USE_SECONDS)
            if is_stale:
                self._remove(path)

    def _entries(self) -> list[tuple[Path, os.stat_result]]:
        """List the cache's entries with their status, skipping any that another process removes meanwhile."""
        entries = []
        with contextlib.suppress(OSError):
            for path in self.folder.iterdir():
                with contextlib.suppress(OSError):
                    if path.is_file() or path.suffix[1:] in (UNPACKED, UNPACKED_WHEEL, "partial"):
                        entries.append((path, path.lstat()))
        return entries


def _size_of(entry: Path, status: os.stat_result) -> int:
    """Return the size in bytes of a cache file, or of the files in a cache folder."""
    summary = FolderSummary.read(entry) if stat.S_ISDIR(status.st_mode) else None
    return summary.size if summary else status.st_size


def _entry_prefix(origin: str, name: str) -> str:
    """Return the start of the cache file names of one package from one origin (an index or an installed copy)."""
    return f"{safe_name(name)}-{hashlib.sha256(ascii((origin, name)).encode()).hexdigest()[:12]}-"


class ReleaseStore:
    """Builds releases from archives and installed copies, and saves them in the package cache.

    `origin` always says where a release came from. A cache problem is added to `warnings`, and is not raised.
    """

    def __init__(self, warnings: list[str]) -> None:
        self._warnings = warnings

    def from_download(self, coordinates: Coordinates, origin: str, data: bytes, digests: dict[str, str]) -> Release:
        """Read a downloaded archive, and cache both the archive and the release."""
        release = _release_in_archive(coordinates, data, digests)
        self.save_archive(coordinates, origin, data, digests)
        return self.save(release, origin, PASSAGES)

    def from_cache(self, coordinates: Coordinates, origin: str, locked_hashes: Hashes) -> Release | None:
        """Load a release from its cached index, or else from its cached archive.

        Return None if neither is cached, or if the cached one does not have the hash that the lock file gives.
        """
        if release := self.load(coordinates, origin, PASSAGES):
            return release if hashes_match(release.digests, locked_hashes) else None
        data = self.load_archive(coordinates, origin)
        digests = digests_of(data)
        if not data or not hashes_match(digests, locked_hashes):
            return None
        return self.save(_release_in_archive(coordinates, data, digests), origin, PASSAGES)

    def from_copy(self, coordinates: Coordinates, copy: InstalledCopy) -> Release:
        """Read an installed copy, or load it from the cache.

        A copy may have been edited, so it is cached under a fingerprint of its files, never under its name alone.
        """
        if copy.is_an_archive:
            return self._from_local_archive(coordinates, copy.folder)
        sizes, fingerprint = copy.scan()
        origin = f"installed {fingerprint}"
        if cached := self.load(coordinates, origin, PASSAGES):
            return cached
        files, left_out = copy.read(sizes)
        return self.save(Release(coordinates, files, left_out=left_out), origin, PASSAGES)

    def _from_local_archive(self, coordinates: Coordinates, file: Path) -> Release:
        """Read a jar or NuGet package on this machine, or load it from the cache if the file has not changed."""
        origin = _local_archive_origin(coordinates, file)
        if cached := self.load(coordinates, origin, PASSAGES):
            return cached
        return self.save(_release_in_archive(coordinates, file.read_bytes(), digests={}), origin, PASSAGES)

    def save_archive(self, coordinates: Coordinates, origin: str, data: bytes, digests: dict[str, str]) -> None:
        """Cache an archive with its SHA-256 in front, so that damage is noticed on loading."""
        self._write(
            PackageCache().entry(origin, coordinates.name, coordinates.version, ARCHIVE),
            digests["sha256"].encode() + data,
        )

    def load_archive(self, coordinates: Coordinates, origin: str) -> bytes:
        """Return a release's cached archive; empty if there is none, or it is damaged."""
        cache = PackageCache()
        stored = cache.read(cache.entry(origin, coordinates.name, coordinates.version, ARCHIVE)) or b""
        checksum, data = stored[:_CHECKSUM_LENGTH], stored[_CHECKSUM_LENGTH:]
        return data if checksum == hashlib.sha256(data).hexdigest().encode() else b""

    def load(self, coordinates: Coordinates, origin: str, kind: str) -> Release | None:
        """Load a cached release. Return None if there is none, and also warn if it is damaged."""
        cache = PackageCache()
        data = cache.read(cache.entry(origin, coordinates.name, coordinates.version, kind))
        release = None if data is None else Release.from_bytes(coordinates, data)
        if data is not None and release is None:
            self._warnings.append(
                f"The cached passage index of {coordinates} was damaged or of another format, and is rebuilt."
            )
        if release:
            release.save_index = partial(self.save, release, origin, kind)
        return release

    def save(self, release: Release, origin: str, kind: str) -> Release:
        """Write a release to the cache, and return it. It is written again when its search index is built."""
        release.save_index = partial(self.save, release, origin, kind)
        coordinates = release.coordinates
        self._write(PackageCache().entry(origin, coordinates.name, coordinates.version, kind), release.to_bytes())
        return release

    def _write(self, entry: Path, data: bytes) -> None:
        """Write a cache file. A failure is only a warning, since the run can go on without the cache."""
        try:
            PackageCache().write(entry, data)
        except OSError as error:
            self._warnings.append(f"The package cache in {entry.parent} cannot be written ({error.strerror}).")


def _release_in_archive(coordinates: Coordinates, data: bytes, digests: dict[str, str]) -> Release:
    """Read the release that a package archive holds."""
    files, left_out = read_archive(data, str(coordinates))
    return Release(coordinates, files, digests=digests, left_out=left_out)


def _local_archive_origin(coordinates: Coordinates, file: Path) -> str:
    """Return the origin under which an archive on this machine is cached. Fail if the archive is too large."""
    status = file.stat()
    if status.st_size > ARCHIVE_LIMIT:
        raise SourceFailure(f"the archive of {coordinates} is larger than the limit of {ARCHIVE_LIMIT // MIB} MiB")
    return f"installed {file} {status.st_size} {status.st_mtime_ns}"


# Unpacked releases


def load_unpacked(coordinates: Coordinates, origin: str, kind: str, locked_hashes: Hashes) -> UnpackedRelease | None:
    """Find a release that is already unpacked. None if there is none, or it lacks the hash that the lock file gives."""
    cache = PackageCache()
    entry = cache.entry(origin, coordinates.name, coordinates.version, kind)
    summary = cache.read_folder(entry)
    if not summary or not hashes_match(summary.digests, locked_hashes):
        return None
    return UnpackedRelease(coordinates, entry / _FILES_FOLDER, tuple(summary.too_large))


def unpack_archive(coordinates: Coordinates, origin: str, kind: str, data: bytes) -> UnpackedRelease:
    """Unpack the text files of a verified archive into the cache."""
    return _unpack(coordinates, origin, kind, archive_files(data, str(coordinates)), digests_of(data))


def unpack_copy(coordinates: Coordinates, copy: InstalledCopy) -> UnpackedRelease:
    """Copy the text files of an installed copy into the cache, unless they are there and have not changed since."""
    if copy.is_an_archive:
        origin = _local_archive_origin(coordinates, copy.folder)
        cached = load_unpacked(coordinates, origin, UNPACKED, [])
        return cached or unpack_archive(coordinates, origin, UNPACKED, copy.folder.read_bytes())
    sizes, fingerprint = copy.scan(may_be_unpacked)
    origin = f"installed {fingerprint}"
    cached = load_unpacked(coordinates, origin, UNPACKED, [])
    return cached or _unpack(coordinates, origin, UNPACKED, within_limits(copy.members(sizes), str(coordinates)), {})


def _unpack(
    coordinates: Coordinates, origin: str, kind: str, members: Iterable[Member], digests: dict[str, str]
) -> UnpackedRelease:
    """Write a release's folder. Unlike the other entries it cannot be done without, so a failure is raised."""
    cache = PackageCache()
    entry = cache.entry(origin, coordinates.name, coordinates.version, kind)
    try:
        summary = cache.write_folder(entry, members, digests)
    except OSError as error:
        raise SourceFailure(f"{coordinates} cannot be unpacked into {cache.folder} ({error.strerror})") from error
    return UnpackedRelease(coordinates, entry / _FILES_FOLDER, tuple(summary.too_large))
