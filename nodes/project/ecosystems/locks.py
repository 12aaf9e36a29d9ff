"""Finding the lock file that serves a manifest, and the version that it gives each dependency."""

import posixpath
import re
from collections.abc import Iterator

from nodes.common.versions import range_allows, version_key
from nodes.project.ecosystems.files import ProjectFiles, project_folder, sanitize
from nodes.project.ecosystems.model import (
    DeclaredDependency,
    EcosystemParsers,
    LockedPackage,
    LockFile,
    Manifest,
    package_key,
)
from nodes.project.ecosystems.python_requirements import marker_applies, python_version_for
from nodes.repository.paths import folders_above

_RANGED = ("npm", "pypi", "cargo", "gem", "composer")


class LockResolver:
    """One ecosystem's lock files, each parsed when first needed."""

    def __init__(self, files: ProjectFiles, reader: EcosystemParsers) -> None:
        self._files, self._reader = files, reader
        self._parsers = files.matching(reader.locks)
        self._parsed: dict[str, LockFile] = {}
        self._broken: set[str] = set()
        self._by_folder: dict[str, list[str]] = {}
        for path in self._parsers:
            self._by_folder.setdefault(project_folder(path), []).append(path)

    def __iter__(self) -> Iterator[LockFile]:
        return map(self._lock, sorted(self._parsers, key=lambda path: (self._files.is_aside(path), path.count("/"))))

    def beside(self, manifests: list[Manifest]) -> list[LockFile]:
        """Return the lock files in the folders of these manifests."""
        folders = dict.fromkeys(project_folder(manifest.path) for manifest in manifests)
        return [self._lock(path) for folder in folders for path in self._by_folder.get(folder, [])]

    def resolve(self, manifest: Manifest, entry: DeclaredDependency, shared: bool) -> LockedPackage | None:
        """`shared`: the manifest belongs to a workspace, so a lock file above it may be its own."""
        home = project_folder(manifest.path)
        folders = [home, *folders_above(home)] if shared else [home]
        paths = [path for folder in folders for path in self._by_folder.get(folder, [])]
        own = [path for path in paths if posixpath.basename(path) in manifest.preferred_locks]
        compiled, stale = f"{posixpath.splitext(manifest.path)[0]}.txt", None
        for lock in map(self._lock, sorted(own or paths, key=lambda path: path != compiled)):
            if not lock.packages and _should_be_in(lock, entry):
                self._skip_unless_named(lock.path)
            if lock.path == manifest.path or not (found := self._choose(lock, manifest, entry)):
                continue
            if not _is_ruled_out(found, manifest, entry):
                return found
            stale = stale or (None if lock.path.endswith(".txt") else (lock.path, found.version or ""))
        if stale:
            self._files.ledger.warn(
                f"{stale[0]} is out of date: it locks {sanitize(entry.name)} at {sanitize(stale[1])}, "
                f"and {manifest.path} asks for {sanitize(entry.declared)}"
            )
        return None

    def _skip_unless_named(self, path: str) -> None:
        if path not in self._broken:
            self._files.mark_not_understood(path, 1)

    def _choose(self, lock: LockFile, manifest: Manifest, entry: DeclaredDependency) -> LockedPackage | None:
        name = entry.alias or entry.name
        inside = manifest.folder.removeprefix(posixpath.dirname(lock.path)).lstrip("/")
        for key in [(name, entry.declared), *((folder, name) for folder in (inside, *folders_above(inside)))]:
            if key in lock.chosen:
                return lock.chosen[key]
        candidates = lock.packages.get(package_key(manifest.ecosystem, entry.name), [])
        if entry.version and lock.path.endswith(".txt"):
            candidates = [candidate for candidate in candidates if candidate.version == entry.version]
        if len(candidates) < 2:
            return next(iter(candidates), None)
        python = python_version_for(self._files, manifest.path) if manifest.ecosystem == "pypi" else None
        used = lock.used_by.get(manifest.name or "", set())

        def merit(candidate: LockedPackage) -> tuple[object, ...]:
            is_installed = any(marker_applies(marker, python) for marker in candidate.markers or [""])
            is_used, fits = (candidate.name, candidate.version) in used, not _is_ruled_out(candidate, manifest, entry)
            # A manifest need not say which index a package comes from.
            has_its_origin = candidate.origin == entry.origin
            is_from_an_index = {candidate.origin, entry.origin} <= {"registry", "other index"}
            return fits, is_used, is_installed, has_its_origin, is_from_an_index, version_key(candidate.version or "")

        return max(candidates, key=merit)

    def _lock(self, path: str) -> LockFile:
        if path not in self._parsed:
            self._parsed[path] = LockFile(path)
            self._broken.add(path)
            with self._files.warn_on_file_problem():
                self._parsed[path] = self._parsers[path](self._files, path)
                self._broken.remove(path)
            if "" in self._parsed[path].packages:  # An entry has no name.
                self._files.mark_not_understood(path, None)
        return self._parsed[path]


def _should_be_in(lock: LockFile, entry: DeclaredDependency) -> bool:
    """Tell whether the lock file must list this dependency. If it then lists nothing, its format is not understood."""
    is_needed = entry.origin == "registry" and not (entry.development or entry.optional or entry.overridden)
    return is_needed and bool(entry.declared) and not lock.path.endswith(".txt")


def _is_ruled_out(locked: LockedPackage, manifest: Manifest, entry: DeclaredDependency) -> bool:
    """Whether the manifest's range surely excludes the locked version."""
    if manifest.ecosystem not in _RANGED or entry.overridden or not locked.version or not entry.declared[:1].strip():
        return False
    is_plain = entry.origin in ("registry", "other index") and not version_key(locked.version).is_prerelease
    is_a_range = not re.search(r"[:/#]|^[A-Za-z]{2}", entry.declared)
    return is_plain and is_a_range and range_allows(manifest.ecosystem, entry.declared, locked.version) is False
