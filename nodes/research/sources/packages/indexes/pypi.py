"""Python package indexes, through the simple API in its JSON or HTML form."""

import asyncio
import os
import re
from typing import TYPE_CHECKING
from urllib.parse import unquote

from packaging.utils import canonicalize_name

from configs.reading import MIB
from nodes.common.http import Http, HttpFailure, Response, host_of
from nodes.research.sources.packages.indexes.index import (
    Archive,
    Listing,
    Published,
    get_if_present,
    pooled,
    same_origin,
    split_credentials,
)
from nodes.research.sources.packages.indexes.python_settings import (
    FIRST_INDEX,
    FIRST_MATCH,
    PythonIndexes,
    netrc_authorization,
    python_indexes,
)
from nodes.research.sources.source import SourceFailure, SourceUnavailable

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage

_ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"
_LARGE_SOURCE_ARCHIVE = 40 * MIB


class PythonIndex:
    def __init__(self, http: Http, uses_uv: bool = False) -> None:
        self._http, self._uses_uv = http, uses_uv

    def origin(self, name: str) -> str:
        return "pypi " + " ".join(
            split_credentials(url)[0].rstrip("/") for url in python_indexes(uses_uv=self._uses_uv).addresses[:1]
        )

    async def releases(self, name: str, dated: bool, alone: bool, version: str) -> Listing:
        settings = await asyncio.to_thread(python_indexes, uses_uv=self._uses_uv)
        addresses = await asyncio.to_thread(_addresses, settings, alone)
        groups: list[list[Published]] = []
        gap: Exception | None = None
        for address in addresses:
            if settings.strategy == FIRST_INDEX and (groups or gap):
                break
            try:
                if found := await self._releases_in(address, name):
                    groups.append(found)
            except (HttpFailure, SourceUnavailable) as failure:
                gap = gap or failure
        if settings.has_find_links and not gap:
            gap = SourceUnavailable(f"that release of {name} may be in your find-links, which are not read; install it")
        if not groups:
            raise gap or SourceFailure(f"{host_of(next(filter(_is_http, addresses)))} has no package named {name}")
        return Listing(groups if settings.strategy == FIRST_MATCH else [pooled(groups)], gap)

    async def _releases_in(self, address: str, name: str) -> list[Published]:
        project = canonicalize_name(name)
        if not _is_http(address):
            if await asyncio.to_thread(os.path.isdir, f"{unquote(address.removeprefix('file://'))}/{project}"):
                raise SourceUnavailable(f"{name} is in an index that is a folder, which is not read; install it")
            return []
        url, authorization = split_credentials(address)
        authorization = authorization or await asyncio.to_thread(netrc_authorization, url)
        page, headers = f"{url.rstrip('/')}/{project}/", {"accept": _ACCEPT} | authorization
        reply = await get_if_present(self._http, page, headers)
        return await asyncio.to_thread(_parse, reply, name, url, authorization) if reply else []


def _addresses(settings: PythonIndexes, alone: bool) -> list[str]:
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    addresses = [url or PYPI_SIMPLE_ENDPOINT for url in dict.fromkeys(settings.addresses[: 1 if alone else None])]
    if not any(map(_is_http, addresses)):
        raise SourceUnavailable("pip is set to no HTTP index; install the package, or set PIP_INDEX_URL")
    return addresses


def _is_http(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def _parse(reply: Response, name: str, index: str, authorization: dict[str, str]) -> list[Published]:
    from pypi_simple import ProjectPage, UnsupportedRepoVersionError

    try:
        if reply.body.lstrip().startswith(b"{"):
            page = ProjectPage.from_json_data({"meta": {"api-version": "1.0"}, "name": name} | reply.json(), reply.url)
        else:
            page = ProjectPage.from_html(name, reply.body, reply.url)
    except (ValueError, TypeError, UnsupportedRepoVersionError) as error:
        raise SourceFailure(f"{host_of(index)} did not answer with a list of releases for {name}") from error
    releases: dict[str, Published] = {}
    for file in sorted(page.packages, key=_preference):
        if file.version and file.filename.endswith((".tar.gz", ".tgz", ".zip", ".whl")):
            url, own = split_credentials(file.url)
            archive = Archive(
                url, _hashes(file.digests), file.size, own or (authorization if same_origin(url, index) else {})
            )
            date = file.upload_time.date().isoformat() if file.upload_time else ""
            withdrawn = (file.yanked_reason or "yanked") if file.is_yanked else ""
            release = releases.setdefault(
                file.version, Published(file.version, [], file.requires_python or "", date, withdrawn)
            )
            release.archives.append(archive)
            if file.filename.endswith(".whl") and release.metadata is None:
                alone = Archive(f"{url}.metadata", _hashes(file.metadata_digests or {}), None, archive.headers)
                release.metadata = alone if file.has_metadata else archive
    return list(releases.values())


def _hashes(digests: dict[str, str]) -> list[str]:
    return [f"{algorithm}:{digest}" for algorithm, digest in digests.items()]


def _preference(file: "DistributionPackage") -> tuple[bool, int, int, str]:
    """The source archive has the docs. Where it is large or missing, a pure wheel, and then the smallest."""
    if not file.filename.endswith(".whl"):
        rank = 0 if (file.size or 0) <= _LARGE_SOURCE_ARCHIVE else 2
    else:
        rank = 1 if re.search(r"-none-any\.whl$", file.filename) else 2
    return file.is_yanked, rank, file.size or 0, file.filename
