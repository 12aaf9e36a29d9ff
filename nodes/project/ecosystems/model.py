"""What every ecosystem's reader gives: manifests with their declared dependencies, and lock files."""

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from nodes.project.ecosystems.files import ProjectFiles
from state.project import Ecosystem, Origin


@dataclass
class Declared:
    """One dependency as a manifest states it. `version` is set if that is exact, and later from the lock file."""

    name: str
    declared: str = ""
    line: int | None = None
    version: str | None = None
    pinned: bool = False
    development: bool = False
    optional: bool = False
    origin: Origin = "registry"
    index: str | None = None
    features: tuple[str, ...] = ()
    alias: str | None = None
    """The name under which the project imports it, if that is not the package's own."""

    marker: str = ""
    """The condition on Python's version or the platform under which it is needed."""

    overridden: bool = False
    """The project forces another version than the declared one, so the lock file is right to differ."""

    computed: bool = False
    """Its version comes from code or a reference that was not followed, so only a lock file can give it."""

    included_file: str | None = None
    """The file that states it, if the manifest only includes that file."""


@dataclass(frozen=True)
class Stated:
    """A runtime's version, as a manifest states it."""

    name: str
    version: str
    line: int | None


@dataclass
class Manifest:
    ecosystem: Ecosystem
    path: str
    name: str | None = None
    dependencies: list[Declared] = field(default_factory=list)
    runtimes: list[Stated] = field(default_factory=list)
    is_package: bool = True
    """False for a file that only lists things, such as requirements.txt or a solution."""

    workspace_tool: str | None = None
    members: list[str] = field(default_factory=list)
    """Glob patterns of the workspace's folders, relative to this file. A leading `!` excludes."""

    includes: list[str] = field(default_factory=list)
    """Files of requirements that it takes in, whatever their names."""

    own_locks: tuple[str, ...] = ()
    """The names of its own package manager's lock files, where a stale one of another's may lie beside them."""

    aside: bool = False
    """It belongs to an example, a fixture or the docs, so it says nothing of the stack."""

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)


@dataclass(frozen=True, slots=True)
class Locked:
    name: str
    version: str | None
    origin: Origin = "registry"
    index: str | None = None
    hashes: tuple[str, ...] = ()
    markers: tuple[str, ...] = ()
    """It is installed where one of these holds, or everywhere if there is none."""

    is_from_public_index: bool = False
    """The lock file itself says so. Many lock files do not record where a package came from."""


@dataclass
class Lock:
    path: str
    packages: dict[str, list[Locked]] = field(default_factory=dict)
    """Every version of each package, by `package_key`."""

    chosen: dict[tuple[str, str], Locked] = field(default_factory=dict)
    """What the lock file picked, by (folder relative to it, name) or by (name, declared range)."""

    used_by: dict[str, set[tuple[str, str]]] = field(default_factory=dict)
    """For a package of the project's own, the names and versions that it takes where there are several."""

    def add(self, ecosystem: Ecosystem, entry: Locked) -> Locked:
        self.packages.setdefault(package_key(ecosystem, entry.name), []).append(entry)
        return entry


@dataclass(frozen=True)
class Reader:
    """One ecosystem: its parsers, each under the glob pattern of the file names that it reads."""

    ecosystem: Ecosystem
    manifests: Mapping[str, Callable[[ProjectFiles, str], Manifest | None]]
    locks: Mapping[str, Callable[[ProjectFiles, str], Lock]] = field(default_factory=dict)
    included: Callable[[ProjectFiles, str], Manifest | None] | None = None
    """The parser of a manifest's `includes`."""


def package_key(ecosystem: str, name: str) -> str:
    """One spelling for all the names that the ecosystem takes as the same."""
    return (re.sub(r"[-_.]+", "-", name) if ecosystem in ("pypi", "cargo") else name).lower()
