"""Turning archives and installed copies into releases, and keeping those in the user's cache. All of it blocks."""

import hashlib
from pathlib import Path

from configs.reading import MIB
from nodes.research.sources.packages.archives import ARCHIVE_LIMIT, Hashes, agrees, digests_of, read_archive
from nodes.research.sources.packages.installed import Copy
from nodes.research.sources.packages.package_cache import ARCHIVE, PASSAGES, PackageCache
from nodes.research.sources.packages.release import Coordinates, Release
from nodes.research.sources.source import SourceFailure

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
