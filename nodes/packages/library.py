"""Getting a release: from the installed copy, the user's cache, or the package index, in that order."""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import cast
from urllib.parse import urlsplit

from configs.parsing import MIB
from nodes.common.evidence import Ledger
from nodes.common.http import Http, HttpFailure, Offline, host_of
from nodes.common.versions import version_key
from nodes.packages.archives import ARCHIVE_LIMIT, Hashes, agrees, digests_of, parse_hashes, read_metadata
from nodes.packages.cache import METADATA, Keeper, PackageCache
from nodes.packages.indexes.index import (
    WHAT_IS_SENT,
    Archive,
    Index,
    Listing,
    NoIndex,
    Published,
    get_if_present,
    same_host,
)
from nodes.packages.indexes.maven import MavenIndex
from nodes.packages.indexes.npm import NpmIndex
from nodes.packages.indexes.nuget import NugetIndex, without_signature
from nodes.packages.indexes.pypi import PythonIndex
from nodes.packages.installed import PACKAGE_NAME, Copy, Place, copy_in, installed_copies
from nodes.packages.managers import MANAGERS, Fetched, fetch, mending
from nodes.packages.release import Coordinates, Release
from nodes.packages.versions import Wanted
from nodes.passages.source import NoSuchRelease, SourceFailure, SourceUnavailable
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.inventory import find_locked, lock_hashes, private_source
from nodes.project.ecosystems.javascript import package_manager
from nodes.project.ecosystems.privacy import OtherSource
from nodes.repository.repository import Repository
from state.project import Ecosystem

_PLAIN_NAME = r"(?:@\w[\w.~-]{0,100}/)?\w[\w.~-]{0,213}"
_PACKAGE_NAMES = dict.fromkeys(("go", "composer", "maven"), PACKAGE_NAME)
_FINDS_ONE_VERSION = ("maven", "nuget")  # The other indexes send their whole list in any case.


class Library:
    """The releases of one run. Each is read once, however many topics ask for it."""

    def __init__(self, http: Http, repository: Repository | None, project_folders: list[str]) -> None:
        self.warnings: list[str] = []
        self._http, self._repository, self._keeper = http, repository, Keeper(self.warnings)
        root = repository.root if repository else None
        self._projects = [Place(root / folder, root) for folder in project_folders] if root else []
        manifests = repository.named("package.json")[:1] if repository else []
        manager = (
            package_manager(ProjectFiles(repository, Ledger()), manifests[0]) if repository and manifests else "npm"
        )
        uses_uv = bool(repository and repository.named("uv.lock", "uv.toml"))
        self._indexes: dict[str, Index] = {
            "pypi": PythonIndex(http, uses_uv),
            "npm": NpmIndex(http, root, manager),
            "maven": MavenIndex(http, root),
            "nuget": NugetIndex(http),
        }
        self._releases: dict[tuple[Coordinates, Copy | None], Release] = {}
        self._listings: dict[tuple[str, str, bool, str], Listing] = {}
        self._private: set[str] = set()
        self._turns: defaultdict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)

    def take_warnings(self) -> list[str]:
        taken = [self.warnings.pop(0) for _ in range(len(self.warnings))]
        return list(dict.fromkeys(taken))

    async def release(self, wanted: Wanted) -> Release:
        """Read the installed copy, or else the published release. For a version such as `4`, the index comes first."""
        if wanted.is_exact or not wanted.version:
            return await self.installed(wanted) or await self.published(wanted)
        try:
            return await self.published(wanted)
        except (SourceFailure, SourceUnavailable):
            if not (installed := await self.installed(wanted)):
                raise
            self.warnings.append(f"{installed.coordinates} is the installed copy, and may not be the newest that fits.")
            return installed

    async def installed(self, wanted: Wanted) -> Release | None:
        if not (found := await self._copy(wanted)):
            return None
        async with self._turns[wanted.ecosystem, wanted.name]:
            if found not in self._releases:
                self._releases[found] = await asyncio.to_thread(self._keeper.from_copy, *found)
        return self._releases[found]

    async def published(self, wanted: Wanted) -> Release:
        async with self._asking(wanted) as origin:
            if wanted.ecosystem in MANAGERS:
                return await asyncio.to_thread(self._through_its_manager, wanted, origin)
            at = Coordinates(wanted.ecosystem, wanted.name, await self._version(wanted, origin))
            if (at, None) not in self._releases:
                self._releases[at, None] = await self._cached_or_downloaded(at, origin)
            return self._releases[at, None]

    async def installed_manifest(self, wanted: Wanted) -> Release | None:
        """The installed copy with no file but its manifest."""
        found = await self._copy(wanted)
        return Release.unindexed(found[0], await asyncio.to_thread(found[1].manifest)) if found else None

    async def published_metadata(self, wanted: Wanted) -> Release:
        """A Python release with no file but its wheel's metadata, which an old source archive does not have."""
        async with self._asking(wanted) as origin:
            at = Coordinates(wanted.ecosystem, wanted.name, await self._version(wanted, origin))
            if kept := await asyncio.to_thread(self._keeper.kept, at, origin, METADATA):
                return kept
            entry = await self._entry(at)
            archive = entry.metadata or entry.archives[0]
            is_the_release = archive == entry.archives[0]  # Then one download serves both purposes.
            data = await asyncio.to_thread(self._keeper.archive, at, origin) if is_the_release else b""
            if not data:
                data, digests = await self._download(at, archive, [], ARCHIVE_LIMIT)
                if is_the_release:
                    await asyncio.to_thread(self._keeper.keep_archive, at, origin, data, digests)
            release = Release.unindexed(at, await asyncio.to_thread(read_metadata, data, archive.url, str(at)))
            return await asyncio.to_thread(self._keeper.keep, release, origin, METADATA)

    async def entry(self, wanted: Wanted) -> Published:
        """What the index says of the release."""
        async with self._asking(wanted):
            return await self._find(wanted, dated=False)

    async def history(self, at: Coordinates) -> list[Published]:
        """Every release with its date; none if the index cannot be asked, since the release itself is at hand."""
        if at.ecosystem in MANAGERS:
            return []
        try:
            async with self._asking(Wanted(at.ecosystem, at.name)):
                return (await self._listing(at.ecosystem, at.name, dated=True)).releases
        except (SourceFailure, SourceUnavailable):
            return []

    async def _copy(self, wanted: Wanted) -> tuple[Coordinates, Copy] | None:
        if not (wanted.is_exact or wanted.takes_any_installed):
            return None
        source = await asyncio.to_thread(private_source, self._repository, wanted.ecosystem, wanted.name)
        for copy in await asyncio.to_thread(installed_copies, wanted.ecosystem, wanted.name, self._projects):
            if wanted.accepts(copy.version) and not self._may_be_a_namesake(copy, wanted, source):
                version = wanted.version if wanted.is_exact and wanted.version else copy.version
                return Coordinates(wanted.ecosystem, wanted.name, version), copy
        return None

    def _may_be_a_namesake(self, copy: Copy, wanted: Wanted, source: OtherSource | None) -> bool:
        """Tell whether a copy in a cache that all the user's projects share may be another package of the same name."""
        if source is None or copy.place in self._projects or wanted.ecosystem == "pypi":
            return False
        if source.origin != "other index":
            return True  # Such a cache holds only what came from an index.
        if wanted.ecosystem == "cargo":  # It keeps a folder for each registry, named after the host.
            host = urlsplit(source.address or "").hostname
            return not copy.folder.parent.name.startswith(f"{host}-")
        return False

    @asynccontextmanager
    async def _asking(self, wanted: Wanted) -> AsyncIterator[str]:
        """The one way to an index. It gives the index's origin, and turns failures into a source's."""
        label, index = wanted.label, self._indexes.get(wanted.ecosystem)
        if not re.fullmatch(_PACKAGE_NAMES.get(wanted.ecosystem, _PLAIN_NAME), wanted.name, re.A):
            raise SourceUnavailable(f"{wanted.name!r} is not a package name")
        try:
            async with self._turns[wanted.ecosystem, wanted.name]:
                origin = await asyncio.to_thread(index.origin, wanted.name) if index else f"{wanted.ecosystem} "
                source = await asyncio.to_thread(private_source, self._repository, wanted.ecosystem, wanted.name)
                if source or not wanted.public:
                    await asyncio.to_thread(self._require_own_index, wanted, origin, label)
                yield origin
        except NoIndex as cause:
            raise SourceUnavailable(f"{label} is not installed, and {cause}; run `{mending(wanted)}`") from cause
        except Offline as failure:
            raise SourceUnavailable(f"{label} is neither installed nor cached; run without --offline") from failure
        except HttpFailure as failure:
            raise SourceFailure(f"{wanted.name} could not be fetched: {failure}") from failure
        except ValueError as error:
            # The text of the error may hold the address, and with it a password.
            raise SourceFailure(f"{wanted.name} could not be fetched: an address of its index is not valid") from error

    def _require_own_index(self, wanted: Wanted, origin: str, label: str) -> None:
        """A package that the lock file ties to another index is asked of it only if that is the user's main one."""
        locked = (
            find_locked(self._repository, cast(Ecosystem, wanted.ecosystem), wanted.name) if self._repository else None
        )
        source = private_source(self._repository, wanted.ecosystem, wanted.name)
        kind, address = (
            (locked.origin, locked.index) if locked else (source.origin, source.address) if source else ("", "")
        )
        if kind != "other index" and (locked or source):
            raise SourceUnavailable(f"{label} does not come from the package index and is not installed; install it")
        if not same_host(address or "", origin.partition(" ")[2]):
            where = source.path if source else "the project"
            raise SourceUnavailable(
                f"{where} leaves room for another source of {label}, so no public index was asked; install it"
            )
        self._private.add(wanted.name)

    def _through_its_manager(self, wanted: Wanted, origin: str) -> Release:
        at = Coordinates(wanted.ecosystem, wanted.name, wanted.version or "")
        if (at, None) in self._releases:
            return self._releases[at, None]
        if not (release := self._keeper.from_cache(at, origin, self._locked_hashes(at)) if wanted.is_exact else None):
            if self._http.offline:
                raise Offline("the run is offline")
            root = self._repository.root if self._repository else None
            release = self._checked(
                fetch(wanted, root, lambda host: self._http.record(host, WHAT_IS_SENT)), wanted, origin
            )
        self._releases[at, None] = self._releases[release.coordinates, None] = release
        return release

    def _checked(self, fetched: Fetched, wanted: Wanted, origin: str) -> Release:
        at, digests = Coordinates(wanted.ecosystem, wanted.name, fetched.version), digests_of(fetched.data)
        sums = [each for each in self._locked(at) if each.startswith("h1:")]
        if (sums and fetched.go_sum not in sums) or not agrees(digests, self._locked_hashes(at)):
            raise SourceFailure(f"the archive of {at} does not have the hash that the lock file gives")
        if fetched.folder:
            return self._keeper.from_copy(at, copy_in(fetched.folder, at.version))
        return self._keeper.from_download(at, origin, fetched.data, digests)

    async def _listing(self, ecosystem: str, name: str, dated: bool, version: str = "") -> Listing:
        if self._http.offline:
            raise Offline("the run is offline")
        version = version if ecosystem in _FINDS_ONE_VERSION else ""
        key = (ecosystem, name, dated or ecosystem != "npm" or (ecosystem, name, True, "") in self._listings, version)
        if key not in self._listings:
            self._listings[key] = await self._indexes[ecosystem].releases(name, dated, name in self._private, version)
        return self._listings[key]

    async def _find(self, wanted: Wanted, dated: bool) -> Published:
        """Choose the wanted release among those of the user's indexes."""
        version = wanted.version or ""
        listing = await self._listing(wanted.ecosystem, wanted.name, dated, version if wanted.is_exact else "")
        chosen = next(filter(None, map(wanted.among, listing.groups)), None)
        if not chosen and wanted.ecosystem == "maven" and version and not wanted.locked:
            chosen = await self._find_in_maven(wanted, version)
        if not chosen:
            raise listing.gap or _missing(wanted, listing.releases)
        if listing.gap and not wanted.is_exact:
            self.warnings.append(f"Not every index was read, so {wanted.name} {chosen.version} may not be the newest.")
        return chosen

    async def _find_in_maven(self, wanted: Wanted, version: str) -> Published | None:
        """Find `2.5` though the list lacks it, and take `4.1.0` for `4.1.0.Final` or `4.1.0-jre`."""
        releases = (await self._listing("maven", wanted.name, False, version)).releases
        starting_so = [each for each in releases if re.match(rf"{re.escape(version)}(?:$|[.-][A-Za-z])", each.version)]
        stable = [each for each in starting_so if not version_key(each.version, "maven").is_prerelease]
        return Wanted("maven", wanted.name).among(stable)

    async def _version(self, wanted: Wanted, origin: str) -> str:
        may_lack_qualifier = wanted.ecosystem == "maven" and not wanted.locked and not self._http.offline
        if wanted.is_exact and wanted.version and not may_lack_qualifier:
            return wanted.version if wanted.locked else wanted.version.removeprefix("v")
        if self._http.offline:
            kept = await asyncio.to_thread(lambda: PackageCache().versions(origin, wanted.name))
            if chosen := wanted.among([Published(version, []) for version in kept]):
                self.warnings.append(f"Offline, so {wanted.name} {chosen.version} is only the newest in the cache.")
                return chosen.version
        return (await self._find(wanted, dated=True)).version

    async def _entry(self, at: Coordinates) -> Published:
        return await self._find(Wanted(at.ecosystem, at.name, at.version, locked=True), dated=False)

    async def _cached_or_downloaded(self, at: Coordinates, origin: str) -> Release:
        locked = await asyncio.to_thread(self._locked_hashes, at)
        if cached := await asyncio.to_thread(self._keeper.from_cache, at, origin, locked):
            return cached
        archives = (await self._entry(at)).archives
        archive = next((one for one in archives if set(parse_hashes(one.hashes)) & set(locked)), archives[0])
        data, digests = await self._download(at, archive, locked, ARCHIVE_LIMIT)
        return await asyncio.to_thread(self._keeper.from_download, at, origin, data, digests)

    async def _download(
        self, at: Coordinates, archive: Archive, locked: Hashes, limit: int
    ) -> tuple[bytes, dict[str, str]]:
        if (archive.size or 0) > limit:
            raise SourceFailure(f"the archive of {at} is larger than the limit of {limit // MIB} MiB")
        headers = {"accept-encoding": "identity"} | archive.headers
        try:
            data = (await self._http.get(archive.url, what=WHAT_IS_SENT, headers=headers, limit=limit)).body
        except HttpFailure as failure:
            if failure.status == 404 and at.ecosystem == "maven":  # Sources are optional, so trying again is no use.
                raise SourceUnavailable(f"{host_of(archive.url)} has no source jar of {at}") from failure
            raise
        stated = archive.hashes
        if archive.sha1_url and (sha1 := await get_if_present(self._http, archive.sha1_url, archive.headers)):
            stated = [f"sha1:{sha1.body.strip()[:40].decode(errors='replace')}"]
        if at.ecosystem == "nuget":
            data = await asyncio.to_thread(without_signature, data)
        digests = await asyncio.to_thread(digests_of, data)
        for hashes, whose in ((parse_hashes(stated), "the index"), (locked, "the lock file")):
            if not agrees(digests, hashes):
                raise SourceFailure(f"the archive of {at} does not have the hash that {whose} gives")
        return data, digests

    def _locked_hashes(self, at: Coordinates) -> Hashes:
        return parse_hashes(self._locked(at))

    def _locked(self, at: Coordinates) -> list[str]:
        ecosystem = cast(Ecosystem, at.ecosystem)
        return lock_hashes(self._repository, ecosystem, at.name, at.version) if self._repository else []


def _missing(wanted: Wanted, releases: list[Published]) -> Exception:
    """Make the error that says that the wanted release is not among these."""
    latest = Wanted(wanted.ecosystem, wanted.name).among(releases)
    hint = f"; its newest is {latest.version}" if latest else ""
    if "+" in (wanted.version or ""):
        return SourceUnavailable(f"{wanted.name} {wanted.version} is a local build that the index lacks; install it")
    return NoSuchRelease(f"the index has no release {wanted.version or wanted.declared} of {wanted.name}{hint}")
