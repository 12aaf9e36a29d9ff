"""The Maven mirror in the user's settings.xml. `mvn` itself is never run, since it runs plugins."""

import asyncio
from pathlib import Path

from lxml import etree

from nodes.common.http import Http, HttpFailure, host_of
from nodes.research.sources.packages.indexes.index import (
    LISTING_LIMIT,
    WHAT_IS_SENT,
    Archive,
    NoIndex,
    Published,
    basic_authorization,
    split_credentials,
)
from nodes.research.sources.packages.indexes.xml_settings import expanded, parsed, settings_in
from nodes.research.sources.source import SourceFailure

_COVERS_CENTRAL = {"*", "central", "external:*"}


class MavenIndex:
    def __init__(self, http: Http) -> None:
        self._http = http

    def origin(self, name: str) -> str:
        return f"maven {_mirror()[0]}"

    async def releases(self, name: str, dated: bool, alone: bool) -> list[Published]:
        mirror, headers = await asyncio.to_thread(_mirror)
        group, _, artifact = name.partition(":")
        folder = f"{mirror}/{group.replace('.', '/')}/{artifact}"
        try:
            reply = await self._http.get(
                f"{folder}/maven-metadata.xml", what=WHAT_IS_SENT, headers=headers, limit=LISTING_LIMIT
            )
            versions = [expanded(each.text) for each in parsed(reply.body).iterfind(".//{*}versions/{*}version")]
        except etree.XMLSyntaxError as error:
            raise SourceFailure(f"{host_of(mirror)} did not answer with a list of releases for {name}") from error
        except HttpFailure as failure:
            raise (
                SourceFailure(f"{host_of(mirror)} has no package named {name}") if failure.status == 404 else failure
            ) from None
        jars = {version: f"{folder}/{version}/{artifact}-{version}-sources.jar" for version in versions}
        return [Published(version, [Archive(jar, [], None, headers, f"{jar}.sha1")]) for version, jar in jars.items()]


def _mirror() -> tuple[str, dict[str, str]]:
    settings = settings_in(Path.home() / ".m2" / "settings.xml")
    for mirror in settings.iterfind("{*}mirrors/{*}mirror"):
        covered = {part.strip() for part in expanded(mirror.findtext("{*}mirrorOf")).split(",")}
        if covered & _COVERS_CENTRAL and "!central" not in covered:
            address, headers = split_credentials(expanded(mirror.findtext("{*}url")).rstrip("/"))
            for server in settings.iterfind("{*}servers/{*}server"):
                if server.findtext("{*}id") == mirror.findtext("{*}id") and server.findtext("{*}username"):
                    headers = basic_authorization(
                        *(expanded(server.findtext(f"{{*}}{part}")) for part in ("username", "password"))
                    )
            return address, headers
    raise NoIndex("settings.xml names no mirror")
