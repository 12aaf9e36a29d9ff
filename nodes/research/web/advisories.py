"""Known vulnerabilities of the release that a topic is about."""

import os
import re
from typing import Any
from urllib.parse import quote

from packaging.utils import canonicalize_name
from pydantic import BaseModel, ValidationError

from configs.options import SourceName
from nodes.common.evidence import clip
from nodes.common.http import Http, HttpFailure, host_of
from nodes.common.masking import mask
from nodes.common.versions import version_key
from nodes.common.wording import one_line
from nodes.common.words import terms
from nodes.passages.source import Passage, Reply, SourceFailure
from nodes.research.documents import Quoter, now
from state.evidence import Evidence
from state.project import Ecosystem
from state.research import Topic

# The OSV database's advisories for one release.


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
        return min((fix for fix in fixes if version_key(fix) > version_key(version)), key=version_key, default=None)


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


SHOWN = 2


class Advisories:
    name = "advisories"
    kind: SourceName = "advisories"
    description = "Lists the known vulnerabilities of a library's exact version, from the OSV database."

    def __init__(self, http: Http, quoter: Quoter) -> None:
        self._http, self._quoter = http, quoter
        self._known: dict[tuple[str, str, str], list[Advisory]] = {}

    def serves(self, topic: Topic) -> bool:
        return bool(topic.public and topic.ecosystem and topic.package and topic.version)

    async def search(self, topic: Topic, query: str) -> Reply:
        """The gravest advisories, and among equals those nearest to the query. The last claim counts them all."""
        if not (topic.public and topic.ecosystem and topic.package and topic.version):
            return Reply()
        release = (topic.ecosystem, topic.package, topic.version)
        if release not in self._known:
            self._known[release] = await advisories_for(self._http, *release)
        wanted = set(terms(query)) - set(terms(topic.package))
        advisories = sorted(
            self._known[release],
            key=lambda advisory: (
                (*SEVERITIES, "").index(advisory.severity),
                -len(wanted & set(terms(advisory.summary))),
            ),
        )
        claims = [_claim(advisory, topic.package, topic.version) for advisory in advisories[:SHOWN]]
        if len(advisories) > SHOWN:
            claims[-1] += _the_rest(advisories, topic.package, topic.version)
        return Reply([self._passage(*pair) for pair in zip(advisories, claims, strict=False)])

    async def text_at(self, evidence: Evidence) -> str | None:
        return self._quoter.text_at(evidence) if evidence.kind == "web" else None

    def _passage(self, advisory: Advisory, claim: str) -> Passage:
        text = mask(f"{advisory.summary}\n\n{advisory.details}".replace("\r\n", "\n").strip() or advisory.id)
        url = f"https://osv.dev/vulnerability/{quote(advisory.id, safe='')}"
        evidence = Evidence(kind="web", url=url, retrieved=now(), quote=clip(text, 600).rstrip())
        self._quoter.keep(evidence, text)
        return Passage(evidence, mask(claim))


def _claim(advisory: Advisory, package: str, version: str) -> str:
    name = next((alias for alias in advisory.aliases if alias.startswith("CVE-")), advisory.id)
    severity = f" ({advisory.severity})" if advisory.severity else ""
    summary = one_line(mask(advisory.summary or advisory.details), 160).rstrip(".")
    fix = advisory.fixed_after(package, version)
    ending = f"Fixed in {fix}." if fix else "No fixed release is listed."
    return one_line(f"Advisory {name}{severity} affects this version{': ' * bool(summary)}{summary}. {ending}", 400)


def _the_rest(advisories: list[Advisory], package: str, version: str) -> str:
    fixes = [fix for advisory in advisories if (fix := advisory.fixed_after(package, version))]
    all_fixed = f", all fixed by {one_line(max(fixes, key=version_key), 40)}" if len(fixes) == len(advisories) else ""
    return f" OSV lists {len(advisories)} advisories for it{all_fixed}."
