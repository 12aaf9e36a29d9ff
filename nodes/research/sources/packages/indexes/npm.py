"""npm registries."""

import asyncio
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from configs.reading import string, table
from nodes.common.http import Http, HttpFailure, Response, host_of
from nodes.research.sources.packages.indexes.index import (
    LISTING_LIMIT,
    WHAT_IS_SENT,
    Archive,
    Listing,
    Published,
    same_origin,
    split_credentials,
)
from nodes.research.sources.packages.indexes.npm_settings import (
    ask_npm,
    configured_registry,
    npm_authorization,
    npm_settings,
)
from nodes.research.sources.source import SourceFailure, SourceUnavailable

_ABBREVIATED = "application/vnd.npm.install-v1+json, application/json;q=0.8"


class NpmIndex:
    def __init__(self, http: Http, repository: Path | None, manager: str = "npm") -> None:
        self._http, self._repository, self._manager = http, repository, manager
        self._npm_answers: dict[str, str] = {}

    def origin(self, name: str) -> str:
        return "npm " + split_credentials(configured_registry(npm_settings(self._manager), name))[0].rstrip("/")

    async def releases(self, name: str, dated: bool, alone: bool, version: str) -> Listing:
        registry, authorization = await asyncio.to_thread(self._registry, name)
        headers = {"accept": "application/json" if dated else _ABBREVIATED} | authorization
        page = registry + name.replace("/", "%2f")
        try:
            reply = await self._http.get(page, what=WHAT_IS_SENT, headers=headers, limit=LISTING_LIMIT)
        except HttpFailure as failure:
            if failure.status == 404:
                raise SourceFailure(f"{host_of(registry)} has no package named {name}") from failure
            raise
        return Listing([await asyncio.to_thread(_parse, reply, name, registry, authorization)])

    def _registry(self, name: str) -> tuple[str, dict[str, str]]:
        settings, scope = npm_settings(self._manager), name.rpartition("/")[0]
        address = configured_registry(settings, name) or self._npm_answers.get(scope)
        if not address:
            address = self._npm_answers[scope] = ask_npm(name, self._repository)
        if not address.lower().startswith(("http://", "https://")):
            raise SourceUnavailable("no npm registry is set; set NPM_CONFIG_REGISTRY, or `registry` in your .npmrc")
        registry, authorization = split_credentials(address.rstrip("/") + "/")
        return registry, authorization or npm_authorization(settings, registry)


def _parse(reply: Response, name: str, registry: str, authorization: dict[str, str]) -> list[Published]:
    listing, releases = reply.json(), []
    tags, dates = table(listing, "dist-tags"), table(listing, "time")
    for version, manifest in table(listing, "versions").items():
        distribution = table(manifest, "dist")
        if tarball := string(distribution.get("tarball")):
            url = _archive_address(tarball, name, registry)
            legacy = string(distribution.get("shasum"))
            hashes = [string(distribution.get("integrity")), f"sha1:{legacy}" if legacy else ""]
            archive = Archive(url, hashes, headers=authorization if same_origin(url, registry) else {})
            runtime, date = string(table(manifest, "engines").get("node")), string(dates.get(version))[:10]
            own_tags = [tag for tag, tagged in tags.items() if tagged == version]
            peers = {
                peer: needed for peer, needed in table(manifest, "peerDependencies").items() if isinstance(needed, str)
            }
            releases.append(
                Published(version, [archive], runtime, date, string(table(manifest).get("deprecated")), own_tags, peers)
            )
    if not releases:
        raise SourceFailure(f"{host_of(registry)} lists no release of {name}")
    return releases


def _archive_address(tarball: str, name: str, registry: str) -> str:
    """A mirror may pass on its upstream's addresses. As npm does, ask the mirror for the archive all the same."""
    path = urlsplit(tarball).path
    if path.startswith(f"/{name}/-/") and not same_origin(tarball, registry):
        return registry + path[1:]
    return urljoin(registry, tarball)
