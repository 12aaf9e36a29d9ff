"""The OSV database's advisories for one release."""

import os
import re
from typing import Any

from packaging.utils import canonicalize_name
from pydantic import BaseModel, ValidationError

from nodes.common.http import Http, HttpFailure, host_of
from nodes.common.versions import order
from nodes.research.sources.source import SourceFailure
from state.project import Ecosystem

ENDPOINT_VARIABLE = "BLUEPRINT_OSV_URL"
DEFAULT_ENDPOINT = "https://api.osv.dev"
PAGE_LIMIT = 10
SEVERITIES = ("critical", "high", "moderate", "medium", "low")

_ECOSYSTEMS = {
    "pypi": "PyPI",
    "npm": "npm",
    "go": "Go",
    "gem": "RubyGems",
    "maven": "Maven",
    "composer": "Packagist",
    "nuget": "NuGet",
}
"""OSV's names for them. It lowercases a package URL, and so would miss a Go module with capitals. A crate is asked for
by its package URL."""


class _Range(BaseModel):
    type: str = ""
    events: list[dict[str, str]] = []


class _Affected(BaseModel):
    package: dict[str, str] = {}
    ranges: list[_Range] = []


class Advisory(BaseModel):
    id: str
    summary: str = ""
    details: str = ""
    aliases: list[str] = []
    withdrawn: str | None = None
    affected: list[_Affected] = []
    database_specific: dict[str, Any] = {}

    @property
    def severity(self) -> str:
        severity = str(self.database_specific.get("severity", "")).lower()
        return severity if severity in SEVERITIES else ""

    def fixed_after(self, package: str, version: str) -> str | None:
        """The first later release with the fix. An advisory lists one for each maintained branch."""
        fixes = [
            event["fixed"]
            for affected in self.affected
            if canonicalize_name(affected.package.get("name", package)) == canonicalize_name(package)
            for span in affected.ranges
            for event in span.events
            if span.type != "GIT" and "fixed" in event
        ]
        return min((fix for fix in fixes if order(fix) > order(version)), key=order, default=None)


def endpoint() -> str:
    return (os.environ.get(ENDPOINT_VARIABLE) or DEFAULT_ENDPOINT).rstrip("/").removesuffix("/v1/query") + "/v1/query"


def _identity(ecosystem: Ecosystem, package: str) -> dict[str, str]:
    if ecosystem in _ECOSYSTEMS:
        return {"name": package, "ecosystem": _ECOSYSTEMS[ecosystem]}
    return {"purl": f"pkg:{ecosystem}/{package}"}


async def advisories_for(http: Http, ecosystem: Ecosystem, package: str, version: str) -> list[Advisory]:
    """Each vulnerability once, though several databases report it."""
    query: dict[str, Any] = {
        "package": _identity(ecosystem, package),
        "version": re.sub(r"^v(?=\d)", "", version),
    }
    found: list[Advisory] = []
    for _ in range(PAGE_LIMIT):
        page = await _page(http, query)
        found += [advisory for entry in page.get("vulns") or [] if (advisory := _advisory(entry))]
        # A page may be empty and still not the last.
        if not (token := page.get("next_page_token")):
            return _distinct(found)
        query |= {"page_token": token}
    raise SourceFailure(f"OSV sent more than the limit of {PAGE_LIMIT} pages for {package} {version}")


async def _page(http: Http, query: dict[str, Any]) -> dict[str, Any]:
    try:
        response = await http.request("POST", endpoint(), what="package names and versions", body=query)
        if response.status != 200:
            raise HttpFailure(f"{host_of(response.url)} answered {response.status}")
        page = response.json()
    except HttpFailure as failure:
        raise SourceFailure(f"OSV: {failure}") from failure
    if not isinstance(page, dict) or not isinstance(page.get("vulns") or [], list):
        raise SourceFailure("OSV did not answer with a list of advisories")
    return page


def _advisory(entry: Any) -> Advisory | None:
    try:
        advisory = Advisory.model_validate(entry)
    except ValidationError:
        # An odd field must not hide that the advisory exists.
        plain = (
            {key: value for key, value in entry.items() if isinstance(value, str)} if isinstance(entry, dict) else {}
        )
        fields = {key: plain[key] for key in ("id", "summary", "details", "withdrawn") if key in plain}
        if "id" not in fields:
            return None
        advisory = Advisory.model_validate(fields)
    return None if advisory.withdrawn else advisory


def _distinct(advisories: list[Advisory]) -> list[Advisory]:
    seen: set[str] = set()
    distinct = []
    for advisory in sorted(advisories, key=lambda advisory: (not advisory.severity, not advisory.summary, advisory.id)):
        names = {advisory.id, *advisory.aliases}
        if not names & seen:
            distinct.append(advisory)
        seen |= names
    return distinct
