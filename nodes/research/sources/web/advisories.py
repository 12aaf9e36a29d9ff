"""Known vulnerabilities of the release that a topic is about."""

from urllib.parse import quote

from configs.options import SourceName
from nodes.common.evidence.quoting import clip
from nodes.common.http import Http
from nodes.common.masking import mask
from nodes.common.versions import order
from nodes.common.wording import one_line
from nodes.common.words import terms
from nodes.research.sources.documents import Quoter, now
from nodes.research.sources.source import Passage, Reply
from nodes.research.sources.web.osv import SEVERITIES, Advisory, advisories_for
from state.evidence import Evidence
from state.research import Topic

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
    all_fixed = f", all fixed by {one_line(max(fixes, key=order), 40)}" if len(fixes) == len(advisories) else ""
    return f" OSV lists {len(advisories)} advisories for it{all_fixed}."
