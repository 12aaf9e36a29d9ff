"""All of a repository's manifests, with each dependency at its locked version."""

import posixpath
import re
import threading
from dataclasses import dataclass
from typing import cast
from weakref import WeakKeyDictionary

from nodes.common.evidence import Ledger
from nodes.common.versions import version_key
from nodes.common.wording import listed
from nodes.project.ecosystems.bundler import BUNDLER
from nodes.project.ecosystems.cargo import CARGO
from nodes.project.ecosystems.composer import COMPOSER
from nodes.project.ecosystems.files import LineFinder, ProjectFiles, sanitize
from nodes.project.ecosystems.go import GO
from nodes.project.ecosystems.javascript import JAVASCRIPT
from nodes.project.ecosystems.locks import LockResolver
from nodes.project.ecosystems.maven import MAVEN
from nodes.project.ecosystems.model import (
    DeclaredDependency,
    EcosystemParsers,
    LockedPackage,
    LockFile,
    Manifest,
    package_key,
)
from nodes.project.ecosystems.nuget import NUGET
from nodes.project.ecosystems.privacy import OtherSource, PrivacyRule
from nodes.project.ecosystems.python import PYTHON
from nodes.project.ecosystems.python_requirements import marker_applies, python_version_for
from nodes.repository.paths import folders_above, join, matches_glob
from nodes.repository.repository import Repository
from state.project import Dependency, Ecosystem

# The ecosystems that Blueprint reads. A new one is a module with a `Reader`, and an entry here.


READERS = (PYTHON, JAVASCRIPT, GO, CARGO, BUNDLER, MAVEN, COMPOSER, NUGET)


MANIFEST_LIMIT = 3000
MAX_PLACES_NAMED = 20

_NOT_READ = """mix.exs rebar.config pubspec.yaml Package.swift Podfile build.sbt deps.edn project.clj *.cabal stack.yaml
    conanfile.* vcpkg.json deno.json deno.jsonc bun.lockb pixi.toml conda-lock.yml MODULE.bazel paket.dependencies
    ivy.xml Project.toml renv.lock cpanfile *.rockspec shard.yml build.zig.zon *.opam
    deno.lock pixi.lock package.json5 Gopkg.toml glide.yaml pom.yaml"""
_SUPPORTING = re.compile(r"(?:docs?|tests?|e2e)/(?:requirements/)?[^/]+", re.I)
_WILDCARD = re.compile(r"[*?\[{]")
_PACKAGE_NAME = re.compile(r"@?[\w.~+-]+(?:[:/][\w.~+-]+)*")
_UNRESOLVED = re.compile(r"\$|[@%]\(|^catalog:|^@.*@$")  # What is left of a reference whose value was not found.


@dataclass
class Inventory:
    manifests: list[Manifest]
    members: dict[str, list[Manifest]]
    """The packages of each workspace, by the path of the file that declares it."""

    def product_manifests(self) -> list[Manifest]:
        return [manifest for manifest in self.manifests if not manifest.aside]

    def dependencies(self) -> list[Dependency]:
        """One entry for each package and version; what the product needs comes before what development needs."""
        pairs = [(manifest, entry) for manifest in self.manifests for entry in manifest.dependencies]
        pairs.sort(key=lambda pair: (pair[0].aside, pair[1].development, pair[1].version is None))
        found: dict[tuple[str, str, str | None], Dependency] = {}
        names: set[tuple[str, str]] = set()
        for manifest, entry in pairs:
            name = manifest.ecosystem, package_key(manifest.ecosystem, entry.name)
            if (*name, entry.version) not in found and (entry.version or name not in names):
                found[*name, entry.version] = _as_dependency(manifest, entry)
                names.add(name)
        return list(found.values())


def read_inventory(files: ProjectFiles, only: Ecosystem | None = None) -> Inventory:
    inventory = Inventory([], {})
    for reader in READERS:
        if only in (None, reader.ecosystem):
            manifests, members = _read_ecosystem(files, reader)
            inventory.manifests += manifests
            inventory.members |= members
    if files.not_understood:
        places = sorted(files.not_understood, key=lambda place: (place[0].count("/"), place[0], place[1] or 0))
        named = [f"{path}:{line}" if line else path for path, line in places]
        files.ledger.record_not_covered(f"dependencies not understood at {listed(named, MAX_PLACES_NAMED)}")
    if unread := [path for path in files.repository.named(*_NOT_READ.split()) if not files.is_aside(path)]:
        files.ledger.record_not_covered(
            f"the dependencies in {listed(unread, 3)} (Blueprint does not read that kind of file)"
        )
    inventory.manifests.sort(key=lambda manifest: manifest.path.count("/"))
    return inventory


def _as_dependency(manifest: Manifest, entry: DeclaredDependency) -> Dependency:
    return Dependency(
        ecosystem=manifest.ecosystem,
        name=sanitize(entry.name),
        version=entry.version and sanitize(entry.version),
        declared=sanitize(entry.declared),
        manifest=manifest.path,
        line=entry.line,
        development=entry.development or manifest.aside,
        origin=entry.origin,
        index=entry.index and sanitize(entry.index),
    )


def _read_ecosystem(files: ProjectFiles, reader: EcosystemParsers) -> tuple[list[Manifest], dict[str, list[Manifest]]]:
    """Shallow files come first, so that a workspace is known before its packages are met."""
    found = sorted(
        files.matching(reader.manifests).items(), key=lambda pair: (files.is_aside(pair[0]), pair[0].count("/"))
    )
    if len(found) > MANIFEST_LIMIT:
        files.ledger.record_not_covered(
            f"{len(found) - MANIFEST_LIMIT} {reader.ecosystem} manifests past the limit of {MANIFEST_LIMIT}"
        )
    manifests: list[Manifest] = []
    workspaces = _Workspaces()
    pending = found[:MANIFEST_LIMIT]
    seen = {path for path, _ in pending}
    for path, parse in pending:
        aside = files.is_aside(path)
        if aside and not _SUPPORTING.fullmatch(path) and not workspaces.containing(path):
            continue
        with files.warn_on_file_problem():
            if manifest := parse(files, path):
                manifest.aside = aside
                manifests.append(manifest)
                _skip_unreadable_parts(files, manifest)
                included = [file for file in manifest.includes if file in files.repository and file not in seen]
                seen.update(included)
                pending += [(file, reader.included) for file in included if reader.included]
                if manifest.members and not aside:
                    workspaces.add(manifest)
    members: dict[str, list[Manifest]] = {root: [] for root in workspaces.roots}
    for package in (each for each in manifests if each.is_package):
        for root in workspaces.containing(package.path):
            members[root].append(package)
    locks = LockResolver(files, reader)
    _settle(files, manifests, locks, {each.path for packages in members.values() for each in packages})
    if manifests:
        _mark_private(manifests, PrivacyRule(files, reader.ecosystem, manifests, locks.beside(manifests)))
    manifests = [part for manifest in manifests for part in _split_by_file(manifest)]
    for manifest in manifests:
        for entry in filter(_has_unknown_version, manifest.dependencies):
            files.mark_not_understood(manifest.path, entry.line)
    return manifests, members


class _Workspaces:
    """Finds the workspaces that a package belongs to, without trying every member of every workspace."""

    def __init__(self) -> None:
        self.roots: list[str] = []
        self._by_fixed_folder: dict[str, list[tuple[str, str, bool]]] = {}

    def add(self, root: Manifest) -> None:
        self.roots.append(root.path)
        for member in root.members:
            glob = join(root.folder, member.lstrip("!").rstrip("/"))
            fixed = posixpath.dirname(_WILDCARD.split(glob)[0]) if _WILDCARD.search(glob) else glob
            self._by_fixed_folder.setdefault(fixed, []).append((root.path, glob, member.startswith("!")))

    def containing(self, path: str) -> set[str]:
        """Return the paths of the files that declare those workspaces."""
        folder = posixpath.dirname(path)
        fitting = [
            (root, excludes)
            for above in folders_above(path)
            for root, glob, excludes in self._by_fixed_folder.get(above, [])
            if (matches_glob(glob, folder) if _WILDCARD.search(glob) else glob == folder)
        ]
        return {root for root, _ in fitting} - {root for root, excludes in fitting if excludes}


def _skip_unreadable_parts(files: ProjectFiles, manifest: Manifest) -> None:
    """Skip includes that are not in the repository, and entries whose name could not be a package's."""
    for included in manifest.includes:
        if included not in files.repository:
            files.mark_not_understood(
                manifest.path, LineFinder(files.text(manifest.path)).line_containing(posixpath.basename(included))
            )
    named = []
    for entry in manifest.dependencies:
        if _PACKAGE_NAME.fullmatch(entry.name):
            named.append(entry)
        else:
            files.mark_not_understood(entry.included_file or manifest.path, entry.line)
    manifest.dependencies = named


def _has_unknown_version(entry: DeclaredDependency) -> bool:
    """Tell whether the manifest states a version that neither its reader nor a lock file could work out."""
    is_from_an_index = entry.origin in ("registry", "other index")
    return is_from_an_index and not entry.version and (entry.computed or bool(_UNRESOLVED.search(entry.declared)))


def _split_by_file(manifest: Manifest) -> list[Manifest]:
    """Give each included file a manifest of its own, so that a dependency is cited where it is stated."""
    by_file: dict[str, list[DeclaredDependency]] = {}
    for entry in manifest.dependencies:
        by_file.setdefault(entry.included_file or manifest.path, []).append(entry)
    manifest.dependencies = by_file.pop(manifest.path, [])
    included = [
        Manifest(manifest.ecosystem, path, dependencies=entries, is_package=False, aside=manifest.aside)
        for path, entries in by_file.items()
    ]
    return [manifest, *included]


def _settle(files: ProjectFiles, manifests: list[Manifest], locks: LockResolver, shared: set[str]) -> None:
    """Give each dependency its locked version and its true origin."""
    own = {package_key(each.ecosystem, each.name) for each in manifests if each.name and not each.aside}
    for manifest in manifests:
        if any(entry.marker for entry in manifest.dependencies):
            python = python_version_for(files, manifest.path)
            needed = [entry for entry in manifest.dependencies if marker_applies(entry.marker, python)]
            names = {entry.name for entry in needed}
            manifest.dependencies = needed + [entry for entry in manifest.dependencies if entry.name not in names]
        for entry in manifest.dependencies:
            entry.overridden |= bool(entry.marker) and not python_version_for(files, manifest.path)
            locked = locks.resolve(manifest, entry, manifest.path in shared)
            is_own = package_key(manifest.ecosystem, entry.name) in own
            if locked:
                entry.version = locked.version or entry.version
                if _lock_knows_origin(manifest, entry, locked):
                    entry.origin, entry.index = locked.origin, locked.index
            if is_own and (entry.origin == "path" or not locked):
                entry.origin = "workspace"


def _mark_private(manifests: list[Manifest], rule: PrivacyRule) -> None:
    for manifest in manifests:
        for entry in manifest.dependencies:
            if entry.origin == "registry" and (source := rule.private_source(entry.name)):
                entry.origin, entry.index = source.origin, source.address


def _lock_knows_origin(manifest: Manifest, entry: DeclaredDependency, locked: LockedPackage) -> bool:
    """A Python manifest may only offer another index; the lock file may show which one the package came from."""
    if entry.origin == "other index" and manifest.ecosystem == "pypi" and locked.is_from_public_index:
        return True
    return locked.origin != "registry" and entry.origin in ("registry", "other index")


# Looking one package up in a repository's lock files, whether it is a direct dependency or not.


_Contents = tuple[list[Dependency], list[LockFile], PrivacyRule]

_known: WeakKeyDictionary[Repository, dict[str, _Contents]] = WeakKeyDictionary()
_reading = threading.Lock()


def find_locked(repository: Repository, ecosystem: Ecosystem, name: str) -> Dependency | None:
    """None if no lock file or exact pin has it. Of an indirect package's versions, the newest."""
    direct, locks, rule = _contents(repository, ecosystem)
    key = package_key(ecosystem, name)
    for dependency in direct:
        if dependency.version and package_key(ecosystem, dependency.name) == key:
            return dependency.model_copy()
    for lock in locks:
        if entries := [entry for entry in lock.packages.get(key, []) if entry.version]:
            entry = max(entries, key=lambda candidate: version_key(candidate.version or ""))
            source = rule.private_source(name) if entry.origin == "registry" else None
            origin, index = (source.origin, source.address) if source else (entry.origin, entry.index)
            return Dependency(
                ecosystem=ecosystem,
                name=sanitize(entry.name),
                version=sanitize(entry.version or ""),
                manifest=lock.path,
                origin=origin,
                index=index and sanitize(index),
            )
    return None


def private_source(repository: Repository | None, ecosystem: str, name: str) -> OtherSource | None:
    """Return where else the package may come from, or None if its name may be sent to a public index."""
    return _contents(repository, cast(Ecosystem, ecosystem))[2].private_source(name) if repository else None


def lock_hashes(repository: Repository, ecosystem: Ecosystem, name: str, version: str) -> list[str]:
    """The hashes of that release's archives, as `sha256:<hex>` or `sha512-<base64>`."""
    key = package_key(ecosystem, name)
    entries = (entry for lock in _contents(repository, ecosystem)[1] for entry in lock.packages.get(key, []))
    return list(dict.fromkeys(digest for entry in entries if entry.version == version for digest in entry.hashes))


def _contents(repository: Repository, ecosystem: Ecosystem) -> _Contents:
    with _reading:
        known = _known.setdefault(repository, {})
        if ecosystem not in known:
            files = ProjectFiles(repository, Ledger())  # The scout has already warned of broken files.
            locks = [
                lock for reader in READERS if reader.ecosystem == ecosystem for lock in LockResolver(files, reader)
            ]
            inventory = read_inventory(files, ecosystem)
            rule = PrivacyRule(files, ecosystem, inventory.manifests, locks)
            known[ecosystem] = inventory.dependencies(), locks, rule
        return known[ecosystem]
