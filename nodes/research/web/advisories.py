"""Known vulnerabilities of the release that a topic (one research question) is about, from the OSV database."""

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

ENDPOINT_VARIABLE = "BLUEPRINT_OSV_URL"
DEFAULT_ENDPOINT = "https://api.osv.dev"
MAX_PAGES = 10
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

MAX_ADVISORIES_SHOWN = 2


class _Range(BaseModel):
    """A range of affected versions in an OSV record, as events such as `introduced` and `fixed`."""

    type: str = ""
    events: list[dict[str, str]] = []


class _Affected(BaseModel):
    """A package that an OSV record affects, with its ranges of versions."""

    package: dict[str, str] = {}
    ranges: list[_Range] = []


class Advisory(BaseModel):
    """One vulnerability, with the fields of OSV's record that are used here."""

    id: str
    summary: str = ""
    details: str = ""
    aliases: list[str] = []
    withdrawn: str | None = None
    affected: list[_Affected] = []
    database_specific: dict[str, Any] = {}

    @property
    def severity(self) -> str:
        """The severity in lower case, or "" if the record gives no known one."""
        severity = str(self.database_specific.get("severity", "")).lower()
        return severity if severity in SEVERITIES else ""

    def fixed_after(self, package: str, version: str) -> str | None:
        """Return the first release after `version` that has the fix, if any.

        An advisory lists one for each maintained branch.
        """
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
    """Return the URL of OSV's query API, whose host an environment variable can replace."""
    return (os.environ.get(ENDPOINT_VARIABLE) or DEFAULT_ENDPOINT).rstrip("/").removesuffix("/v1/query") + "/v1/query"


def _osv_package(ecosystem: Ecosystem, package: str) -> dict[str, str]:
    """Identify a package as OSV's query expects: by name and ecosystem, or else by package URL."""
    if ecosystem in _ECOSYSTEMS:
        return {"name": package, "ecosystem": _ECOSYSTEMS[ecosystem]}
    return {"purl": f"pkg:{ecosystem}/{package}"}


async def advisories_for(http: Http, ecosystem: Ecosystem, package: str, version: str) -> list[Advisory]:
    """Fetch from OSV the vulnerabilities of one release, each once though several databases report it."""
    query: dict[str, Any] = {
        "package": _osv_package(ecosystem, package),
        "version": re.sub(r"^v(?=\d)", "", version),
    }
    advisories: list[Advisory] = []
    for _ in range(MAX_PAGES):
        page = await _fetch_page(http, query)
        advisories += [advisory for entry in page.get("vulns") or [] if (advisory := _parse_advisory(entry))]
        # A page may be empty and still not the last.
        if not (token := page.get("next_page_token")):
            return _distinct(advisories)
        query |= {"page_token": token}
    raise SourceFailure(f"OSV sent more than the limit of {MAX_PAGES} pages for {package} {version}")


async def _fetch_page(http: Http, query: dict[str, Any]) -> dict[str, Any]:
    """Send one query to OSV, and return its page of results. Raise SourceFailure on an error or a malformed reply."""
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


def _parse_advisory(entry: Any) -> Advisory | None:
    """Parse one OSV record, from its text fields alone if it is malformed.

    Return None if it is withdrawn or has no id.
    """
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
    """Keep one of the advisories that are aliases of each other, preferring one with a severity and a summary."""
    seen: set[str] = set()
    distinct = []
    for advisory in sorted(advisories, key=lambda advisory: (not advisory.severity, not advisory.summary, advisory.id)):
        names = {advisory.id, *advisory.aliases}
        if not names & seen:
            distinct.append(advisory)
        seen |= names
    return distinct


class Advisories:
    """The research source that reports the known vulnerabilities of a topic's release."""

    name = "advisories"
    kind: SourceName = "advisories"
    description = "Lists the known vulnerabilities of a library's exact version, from the OSV database."

    def __init__(self, http: Http, quoter: Quoter) -> None:
        self._http = http
        self._quoter = quoter
        self._known: dict[tuple[str, str, str], list[Advisory]] = {}

    def serves(self, topic: Topic) -> bool:
        """Tell whether the topic (one research question) is about a known version of a public package."""
        return bool(topic.public and topic.ecosystem and topic.package and topic.version)

    async def search(self, topic: Topic, query: str) -> Reply:
        """Return the release's most severe advisories, and among equals those nearest to the query.

        The last one says how many there are in all.
        """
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
        claims = [
            _describe_advisory(advisory, topic.package, topic.version) for advisory in advisories[:MAX_ADVISORIES_SHOWN]
        ]
        if len(advisories) > MAX_ADVISORIES_SHOWN:
            claims[-1] += _describe_total(advisories, topic.package, topic.version)
        return Reply([self._passage(*pair) for pair in zip(advisories, claims, strict=False)])

    async def text_at(self, evidence: Evidence) -> str | None:
        """Return the text of the advisory that the evidence quotes, if it is still kept."""
        return self._quoter.text_at(evidence) if evidence.kind == "web" else None

    def _passage(self, advisory: Advisory, claim: str) -> Passage:
        """Make a passage that quotes the start of the advisory, and links to its page at OSV."""
        text = mask(f"{advisory.summary}\n\n{advisory.details}".replace("\r\n", "\n").strip() or advisory.id)
        url = f"https://osv.dev/vulnerability/{quote(advisory.id, safe='')}"
        evidence = Evidence(kind="web", url=url, retrieved=now(), quote=clip(text, 600).rstrip())
        self._quoter.keep(evidence, text)
        return Passage(evidence, mask(claim))


def _describe_advisory(advisory: Advisory, package: str, version: str) -> str:
    """Describe an advisory in one line: its CVE or other id, severity, summary, and the release that fixes it."""
    name = next((alias for alias in advisory.aliases if alias.startswith("CVE-")), advisory.id)
    severity = f" ({advisory.severity})" if advisory.severity else ""
    summary = one_line(mask(advisory.summary or advisory.details), 160).rstrip(".")
    fix = advisory.fixed_after(package, version)
    ending = f"Fixed in {fix}." if fix else "No fixed release is listed."
    return one_line(f"Advisory {name}{severity} affects this version{': ' * bool(summary)}{summary}. {ending}", 400)


def _describe_total(advisories: list[Advisory], package: str, version: str) -> str:
    """Say how many advisories the release has, and which later release fixes them all, if one does."""
    fixes = [fix for advisory in advisories if (fix := advisory.fixed_after(package, version))]
    all_fixed = f", all fixed by {one_line(max(fixes, key=version_key), 40)}" if len(fixes) == len(advisories) else ""
    return f" OSV lists {len(advisories)} advisories for it{all_fixed}."
