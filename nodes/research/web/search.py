"""WebSearch: a provider finds pages, which are then fetched and quoted."""

import re
from dataclasses import dataclass
from typing import Any

from configs.options import SourceName
from configs.search_providers import SearchProvider, search_providers
from configs.tools import ApiKeys
from nodes.common.http import Http, PrivateAddress
from nodes.common.masking import mask
from nodes.common.wording import one_line
from nodes.common.words import mentions
from nodes.passages.source import CAUSE_LIMIT, Passage, Reply, SourceFailure, SourceUnavailable
from nodes.passages.splitting import split_passages
from nodes.research.documents import Quoter, Text, absolute, now, without_tags
from nodes.research.tools.http_client import HttpToolClient, ToolFailure
from nodes.research.web.pages import PageFetcher, Visit, may_pass, urls_in, without_urls
from state.evidence import Evidence
from state.research import Topic

# Asking one search provider.


# Brave's limits, which are the tightest.
QUERY_CHARACTERS = 400
QUERY_WORDS = 50


@dataclass(frozen=True)
class Hit:
    url: str
    excerpt: str


class SearchClient:
    def __init__(self, entry: SearchProvider, keys: ApiKeys, http: Http) -> None:
        self.name, self._entry = entry.name, entry
        self._client = HttpToolClient(entry.as_tool(keys), keys, http, "search queries")
        self.endpoint = self._client.tool.endpoint

    async def search(self, query: str) -> list[Hit]:
        """The first page of results, which holds more than are read."""
        entry = self._entry
        (parameter,) = self._client.input_schema["required"]
        try:
            reply = await self._client.call({parameter: _within_limits(query, entry.operators)})
        except ToolFailure as failure:
            hint = entry.hints.get(failure.status or 0)
            raise SourceFailure(f"{failure}; {hint}" if hint else str(failure)) from None
        results = _results(reply, entry.results)
        if not isinstance(results, list):
            raise SourceFailure(f"{self.name} did not answer with search results")
        hits = [hit for result in results if (hit := self._hit(result))]
        if not hits and (trouble := reply.get(entry.trouble)):
            cause = one_line(self._client.secrets.hide(str(trouble)), CAUSE_LIMIT)
            raise SourceFailure(f"{self.name} could not search: {cause}")
        return hits

    def _hit(self, result: Any) -> Hit | None:
        hide = self._client.secrets.hide
        if not isinstance(result, dict) or not (url := absolute("", hide(str(result.get("url"))))):
            return None
        excerpt = result.get(self._entry.excerpt)
        text = excerpt.encode(errors="replace").decode() if isinstance(excerpt, str) else ""
        return Hit(url, hide(without_tags(text)))


def configured_providers(keys: ApiKeys, http: Http, warnings: list[str]) -> list[SearchClient]:
    providers = []
    for entry in search_providers():
        try:
            providers += [SearchClient(entry, keys, http)] if keys.get(entry.variable) else []
        except ValueError:
            warnings.append(
                f"{entry.name} was left out: {entry.base_variable} should be an http:// or https:// address"
            )
    return providers


def how_to_set_up() -> str:
    *others, last = (entry.variable for entry in search_providers())
    return f"set {', '.join(others)} or {last}"


def _within_limits(query: str, operators: str) -> str:
    words = [plain for word in query.split() if (plain := word.lstrip(operators))]
    text = " ".join(words[:QUERY_WORDS])
    return text if len(text) <= QUERY_CHARACTERS else text[: QUERY_CHARACTERS + 1].rsplit(" ", 1)[0][:QUERY_CHARACTERS]


def _results(reply: Any, path: str) -> Any:
    *groups, last = path.split(".")
    for group in groups:
        reply = reply.get(group, {last: []}) if isinstance(reply, dict) else None
    return reply.get(last) if isinstance(reply, dict) else None


PAGES_READ = 5


@dataclass
class WebSearch:
    providers: list[SearchClient]
    pages: PageFetcher
    quoter: Quoter
    name: str = "WebSearch"
    kind: SourceName = "search"
    description: str = "Searches the web, and quotes the pages that it finds."

    def serves(self, topic: Topic) -> bool:
        is_linked_page = topic.kind == "docs" and not topic.package and bool(urls_in(topic.question))
        return topic.public and bool(without_urls(topic.question)) and not is_linked_page

    async def search(self, topic: Topic, query: str) -> Reply:
        if not topic.public:
            raise SourceUnavailable(f"{topic.package} is private, and is not named to a search provider")
        words = mask(without_urls(query)) or without_urls(topic.question)
        named = not topic.package or mentions(words, topic.package)
        hits, warnings = await self._hits(words if named else f"{topic.package} {words}")
        hits = list({hit.url: hit for hit in hits}.values())[:PAGES_READ]
        if topic.kind == "best_practices":
            # The words before the colon steer the search. A passage need not repeat them.
            words = words.partition(": ")[2] or words
        visit = await self.pages.visit(hit.url for hit in hits)
        passages = await self._best(topic, words, visit.texts) or await self._best(
            topic, words, self._excerpts(hits, visit)
        )
        if not passages and hits and not visit.pages:
            if all(isinstance(failure, PrivateAddress) for failure in visit.failures.values()):
                raise SourceUnavailable(visit.warnings[0])
            if any(map(may_pass, visit.failures.values())):
                raise SourceFailure(f"no page that the search found could be read; {visit.warnings[0]}")
        return Reply(passages, warnings=warnings + visit.warnings)

    async def text_at(self, evidence: Evidence) -> str | None:
        return self.quoter.text_at(evidence) if evidence.url else None

    async def _best(self, topic: Topic, words: str, texts: list[Text]) -> list[Passage]:
        """A page that never names the topic's package is about something else, however well its words fit."""
        name = re.sub(r"/v\d+$", "", topic.package or "").replace(":", "/").rpartition("/")[2]
        pattern = re.compile(".?".join(map(re.escape, re.split(r"[-_.]", name))), re.I)
        on_topic = [text for text in texts if pattern.search(f"{text.label} {text.origin.url} {text.text}")]
        return await self.quoter.best(topic, words, on_topic)

    async def _hits(self, query: str) -> tuple[list[Hit], list[str]]:
        """The results of the first provider that answers, and why those before it did not."""
        causes: list[str] = []
        for provider in self.providers:
            try:
                return await provider.search(query), causes
            except SourceFailure as failure:
                causes.append(str(failure))
        raise SourceFailure("; ".join(causes))

    def _excerpts(self, hits: list[Hit], visit: Visit) -> list[Text]:
        """Many sites turn programs away. The provider's excerpt is then quoted as the provider's, not the page's."""
        unread = {url for url, failure in visit.failures.items() if not isinstance(failure, PrivateAddress)}
        return [
            Text(
                f"A search excerpt of {hit.url} (the page itself was not read)",
                hit.excerpt,
                split_passages(hit.url, hit.excerpt),
                Evidence(kind="tool", tool=self.name, url=hit.url, retrieved=now(), quote=""),
            )
            for hit in hits
            if hit.url in unread
        ]
