"""Looking one package up in a repository's lock files, whether it is a direct dependency or not."""

import threading
from weakref import WeakKeyDictionary

from nodes.common.evidence.ledger import Ledger
from nodes.common.versions import order
from nodes.project.ecosystems.files import ProjectFiles, fit_to_keep
from nodes.project.ecosystems.inventory import read_inventory
from nodes.project.ecosystems.locks import Locks
from nodes.project.ecosystems.model import Lock, package_key
from nodes.project.ecosystems.readers import READERS
from nodes.repository.repository import Repository
from state.project import Dependency, Ecosystem

_Contents = tuple[list[Dependency], list[Lock]]

_known: WeakKeyDictionary[Repository, dict[str, _Contents]] = WeakKeyDictionary()
_reading = threading.Lock()


def find_locked(repository: Repository, ecosystem: Ecosystem, name: str) -> Dependency | None:
    """None if no lock file or exact pin has it. Of an indirect package's versions, the newest."""
    direct, locks = _contents(repository, ecosystem)
    key = package_key(ecosystem, name)
    for dependency in direct:
        if dependency.version and package_key(ecosystem, dependency.name) == key:
            return dependency.model_copy()
    for lock in locks:
        if entries := [entry for entry in lock.packages.get(key, []) if entry.version]:
            entry = max(entries, key=lambda candidate: order(candidate.version or ""))
            return Dependency(
                ecosystem=ecosystem,
                name=fit_to_keep(entry.name),
                version=fit_to_keep(entry.version or ""),
                manifest=lock.path,
                origin=entry.origin,
                index=entry.index and fit_to_keep(entry.index),
            )
    return None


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
            known[ecosystem] = read_inventory(files, ecosystem).dependencies(), locks
        return known[ecosystem]
