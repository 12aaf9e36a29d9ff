"""WebSearch: a provider finds pages, which are then fetched and quoted."""

import re
from dataclasses import dataclass

from configs.options import SourceName
from nodes.common.http import PrivateAddress
from nodes.common.masking import mask
from nodes.common.words import mentions
from nodes.research.passages.sections.splitting import split_passages
from nodes.research.sources.documents import Quoter, Text, now
from nodes.research.sources.source import Passage, Reply, SourceFailure, SourceUnavailable
from nodes.research.sources.web.pages import Pages, Visit, may_pass, urls_in, without_urls
from nodes.research.sources.web.providers import Hit, Provider
from state.evidence import Evidence
from state.research import Topic

PAGES_READ = 5


@dataclass
class WebSearch:
    providers: list[Provider]
    pages: Pages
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
