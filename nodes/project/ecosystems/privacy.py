"""The rule that says which package names may be sent to a public index."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from configs.catalogue import libraries
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.model import Lock, Manifest, package_key
from nodes.project.ecosystems.other_sources import OtherSource, other_sources
from state.project import Ecosystem

# These state versions and are read as lock files, but no package manager has recorded a source in them.
_PINS_ONLY = (".txt", ".in", "go.mod")


class PrivacyRule:
    """Tells the public names of one ecosystem from those that may be private.

    If the project names any other source, a name is public only when a lock file ties it to the public index, or when
    the built-in catalogue lists it and the project does not tie it elsewhere.
    """

    def __init__(
        self, files: ProjectFiles, ecosystem: Ecosystem, manifests: list[Manifest], locks: Iterable[Lock]
    ) -> None:
        self._ecosystem = ecosystem
        self._catalogue = {self._key(each.package) for each in libraries() if each.ecosystem == ecosystem}
        self._sources = other_sources(files, ecosystem, manifests)
        self._tied_elsewhere: dict[str, OtherSource] = {}
        self._own: dict[str, OtherSource] = {}
        self._locked_as_public: set[str] = set()
        self._locked_by_default: set[str] = set()
        for manifest in manifests:
            if not manifest.aside:
                self._note_manifest(manifest)
        for lock in locks:
            if not files.is_aside(lock.path):
                self._note_lock(lock)
        # A lock file repeats its index for every package.
        self._sources = list(dict.fromkeys(self._sources))
        if any(source.hides_behind_lock for source in self._sources):
            self._locked_as_public.clear()

    def private_source(self, name: str) -> OtherSource | None:
        """Return where else the package may come from, or None if its name may be sent to a public index."""
        key = self._key(name)
        if key in self._locked_as_public:
            return None
        sources = [each for each in self._sources if not each.serves or fnmatchcase(key, self._key(each.serves))]
        if not sources and key in self._locked_by_default:
            return None
        if tie := self._tied_elsewhere.get(key) or next((each for each in sources if each.serves), None):
            return tie
        if key in self._catalogue:
            return None
        return next(iter(sources), None) or self._own.get(key)

    def _note_manifest(self, manifest: Manifest) -> None:
        if manifest.name:
            self._own[self._key(manifest.name)] = OtherSource(manifest.path, origin="workspace")
        for entry in manifest.dependencies:
            if entry.origin != "registry":
                source = OtherSource(manifest.path, entry.index, origin=entry.origin)
                self._tied_elsewhere.setdefault(self._key(entry.name), source)

    def _note_lock(self, lock: Lock) -> None:
        for key, entries in lock.packages.items():
            for entry in entries:
                if entry.is_from_public_index:
                    self._locked_as_public.add(key)
                elif entry.origin != "registry":
                    self._tied_elsewhere.setdefault(key, OtherSource(lock.path, entry.index, origin=entry.origin))
                elif not lock.path.endswith(_PINS_ONLY):
                    self._locked_by_default.add(key)
                if entry.origin == "other index":
                    scope = f"{key.partition('/')[0]}/*" if key.startswith("@") else None
                    self._sources.append(OtherSource(lock.path, entry.index, scope))

    def _key(self, name: str) -> str:
        return package_key(self._ecosystem, name)
