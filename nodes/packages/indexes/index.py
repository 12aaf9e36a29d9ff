"""The interface of a package index client, its result types, and helpers for credentials and XML."""

import base64
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote, urlsplit, urlunsplit

from lxml import etree

from configs.parsing import MIB
from nodes.common.http import Http, HttpFailure, Response
from nodes.passages.source import SourceUnavailable

LISTING_LIMIT = 100 * MIB
"""A popular package's list of releases is larger than any other reply may be."""

WHAT_IS_SENT = "package names and versions"


@dataclass(frozen=True)
class Archive:
    """A file of a release that can be downloaded, with the hashes that its index gives."""

    url: str = field(repr=False)
    hashes: list[str]
    size: int | None = None
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    sha1_url: str = field(default="", repr=False)
    """Where the index keeps its hash, if the listing does not have it. Not every index keeps one."""


class NoIndex(Exception):
    """The user's settings name no package index. The message says which settings."""


@dataclass
class PublishedRelease:
    """One release as an index lists it."""

    version: str
    archives: list[Archive]
    """The most useful first."""

    runtime: str = ""
    date: str = ""
    withdrawn: str = ""
    """Why it is yanked or deprecated, if it is."""

    tags: list[str] = field(default_factory=list)
    peers: dict[str, str] = field(default_factory=dict)
    metadata: Archive | None = None
    """The cheapest way to a wheel's metadata: that file alone, or else the wheel."""


@dataclass
class ReleaseListing:
    """The releases that the user's indexes have of one package."""

    groups: list[list[PublishedRelease]]
    """A release is taken from the first group that has one that fits. Most tools pool all their indexes in one."""

    incomplete_because: Exception | None = None
    """Why an index was not read. A release that is not listed may then exist all the same."""

    @property
    def releases(self) -> list[PublishedRelease]:
        return [release for group in self.groups for release in group]


class IndexClient(Protocol):
    """Lists the releases of a package, in one ecosystem."""

    def origin(self, name: str) -> str:
        """Return the ecosystem, a space, and the index's address without credentials. It sends nothing."""

    async def releases(self, name: str, dated: bool, alone: bool, version: str) -> ReleaseListing:
        """List the releases. `dated` asks for the longer listing that has the dates; `alone`, no extra index.

        If `version` is not empty, only that one is needed, and the others may be left out once it is found.
        """


def merge_releases(groups: list[list[PublishedRelease]]) -> list[PublishedRelease]:
    """Join the releases of several indexes. A version that several have is taken from the first."""
    by_version: dict[str, PublishedRelease] = {}
    for group in groups:
        for release in group:
            by_version.setdefault(release.version, release)
    return list(by_version.values())


async def get_if_present(http: Http, url: str, headers: dict[str, str]) -> Response | None:
    """Get a file of an index, or None if the index answers 404."""
    try:
        return await http.get(url, what=WHAT_IS_SENT, headers=headers, limit=LISTING_LIMIT)
    except HttpFailure as failure:
        if failure.status == 404:
            return None
        raise


def basic_authorization(user: str, password: str) -> dict[str, str]:
    """Return the HTTP header for Basic authentication."""
    return {"authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


def split_credentials(url: str) -> tuple[str, dict[str, str]]:
    """Split a URL into the address without its user and password, and the header that carries them instead."""
    parts = urlsplit(url)
    credentials, _, host = parts.netloc.rpartition("@")
    user, _, password = credentials.partition(":")
    headers = basic_authorization(unquote(user), unquote(password)) if credentials else {}
    return urlunsplit(parts._replace(netloc=host)), headers


def same_host(one: str, other: str) -> bool:
    """Tell whether two URLs have the same host and port, whatever their schemes and credentials."""
    hosts = {url.partition("://")[2].partition("/")[0].rpartition("@")[2].lower() for url in (one, other)}
    return len(hosts) == 1 and "" not in hosts


def same_origin(one: str, other: str) -> bool:
    """Tell whether two URLs have the same scheme, host and port, so that they may share credentials."""
    return urlsplit(one)[:2] == urlsplit(other)[:2]


# XML settings and replies


_VARIABLE = re.compile(r"\$\{env\.(\w+)\}|%(\w+)%")


def parse_xml(data: bytes) -> etree._Element:
    """Parse XML with no entity resolved and nothing fetched. Raises `etree.XMLSyntaxError`."""
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False, no_network=True))


def read_xml_settings(file: Path) -> etree._Element:
    """Parse one of the user's XML settings files. A missing file gives an empty element."""
    try:
        return parse_xml(file.read_bytes() if file.is_file() else b"<none/>")
    except (OSError, etree.XMLSyntaxError) as error:
        raise SourceUnavailable(f"the settings in {file} cannot be read; fix that file") from error


def expand_variables(value: str | None) -> str:
    """Replace Maven's `${env.NAME}` and NuGet's `%NAME%` by the environment variable, where it is set."""
    return _VARIABLE.sub(lambda found: os.environ.get(found[1] or found[2], found[0]), (value or "").strip())
