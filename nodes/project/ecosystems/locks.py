"""Finding the lock file that serves a manifest, and the version that it gives each dependency."""

import posixpath
from collections.abc import Iterator

from nodes.project.ecosystems.files import ProjectFiles, project_folder
from nodes.project.ecosystems.model import Declared, Lock, Locked, Manifest, Reader, package_key, version_order
from nodes.repository.paths import folders_above


class Locks:
    """One ecosystem's lock files, each parsed when first needed."""

    def __init__(self, files: ProjectFiles, reader: Reader) -> None:
        self._files, self._reader = files, reader
        self._parsers = files.matching(reader.locks)
        self._parsed: dict[str, Lock] = {}
        self._by_folder: dict[str, list[str]] = {}
        for path in self._parsers:
            self._by_folder.setdefault(project_folder(path), []).append(path)

    def __iter__(self) -> Iterator[Lock]:
        return map(self._lock, sorted(self._parsers, key=lambda path: (self._files.is_aside(path), path.count("/"))))

    def resolve(self, manifest: Manifest, entry: Declared, shared: bool) -> Locked | None:
        """`shared`: the manifest belongs to a workspace, so a lock file above it may be its own."""
        home = project_folder(manifest.path)
        folders = [home, *folders_above(home)] if shared else [home]
        paths = [path for folder in folders for path in self._by_folder.get(folder, [])]
        compiled = f"{posixpath.splitext(manifest.path)[0]}.txt"
        for lock in map(self._lock, sorted(paths, key=lambda path: path != compiled)):
            if lock.path != manifest.path and (found := self._choose(lock, manifest, entry)):
                return found
        return None

    def _choose(self, lock: Lock, manifest: Manifest, entry: Declared) -> Locked | None:
        name = entry.alias or entry.name
        inside = manifest.folder.removeprefix(posixpath.dirname(lock.path)).lstrip("/")
        for key in [(name, entry.declared), *((folder, name) for folder in (inside, *folders_above(inside)))]:
            if key in lock.chosen:
                return lock.chosen[key]
        candidates = lock.packages.get(package_key(manifest.ecosystem, entry.name), [])
        if entry.version and lock.path.endswith(".txt"):
            candidates = [candidate for candidate in candidates if candidate.version == entry.version]
        if len(candidates) > 1 and (fits := self._reader.fits):
            candidates = [each for each in candidates if fits(each.version or "", entry.declared)] or candidates
        return max(candidates, key=lambda candidate: version_order(candidate.version), default=None)

    def _lock(self, path: str) -> Lock:
        if path not in self._parsed:
            self._parsed[path] = Lock(path)
            with self._files.tolerating():
                self._parsed[path] = self._parsers[path](self._files, path)
        return self._parsed[path]
