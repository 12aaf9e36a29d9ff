"""Looking one package up in a repository's lock files, whether it is a direct dependency or not."""

import threading
from typing import cast
from weakref import WeakKeyDictionary

from nodes.common.evidence.ledger import Ledger
from nodes.common.versions import order
from nodes.project.ecosystems.files import ProjectFiles, fit_to_keep
from nodes.project.ecosystems.inventory import read_inventory
from nodes.project.ecosystems.locks import Locks
from nodes.project.ecosystems.model import Lock, package_key
from nodes.project.ecosystems.other_sources import OtherSource
from nodes.project.ecosystems.privacy import PrivacyRule
from nodes.project.ecosystems.readers import READERS
from nodes.repository.repository import Repository
from state.project import Dependency, Ecosystem

_Contents = tuple[list[Dependency], list[Lock], PrivacyRule]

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
            entry = max(entries, key=lambda candidate: order(candidate.version or ""))
            source = rule.private_source(name) if entry.origin == "registry" else None
            origin, index = (source.origin, source.address) if source else (entry.origin, entry.index)
            return Dependency(
                ecosystem=ecosystem,
                name=fit_to_keep(entry.name),
                version=fit_to_keep(entry.version or ""),
                manifest=lock.path,
                origin=origin,
                index=index and fit_to_keep(index),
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
            locks = [lock for reader in READERS if reader.ecosystem == ecosystem for lock in Locks(files, reader)]
            inventory = read_inventory(files, ecosystem)
            rule = PrivacyRule(files, ecosystem, inventory.manifests, locks)
            known[ecosystem] = inventory.dependencies(), locks, rule
        return known[ecosystem]
