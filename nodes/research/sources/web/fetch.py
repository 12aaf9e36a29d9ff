"""WebFetch: the pages that a question names, and the documentation site of its package."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from configs.options import SourceName
from nodes.common.http import HttpFailure, PrivateAddress
from nodes.common.masking import mask
from nodes.common.words import terms
from nodes.research.sources.documents import Quoter
from nodes.research.sources.source import Reply, SourceFailure, SourceUnavailable
from nodes.research.sources.web.pages import Pages, Visit, may_pass, urls_in, without_urls
from nodes.research.sources.web.sites import Sites
from state.evidence import Evidence
from state.research import Topic

URL_LIMIT = 5

DocsUrl = Callable[[Topic], Awaitable[str | None]]


@dataclass
class WebFetch:
    pages: Pages
    sites: Sites
    quoter: Quoter
    docs_url: DocsUrl | None
    name: str = "WebFetch"
    kind: SourceName = "docs"
    description: str = "Reads the pages whose addresses stand in the query, or a library's documentation site."

    def serves(self, topic: Topic) -> bool:
        return bool(self._urls(topic, topic.question) or (topic.package and self.docs_url))

    async def search(self, topic: Topic, query: str) -> Reply:
        words = without_urls(query) or without_urls(topic.question)
        urls = self._urls(topic, query) or self._urls(topic, topic.question)
        reply = await self._named_pages(topic, urls, words) if urls else Reply()
        if not reply.passages and topic.package and self.docs_url and (url := await self.docs_url(topic)):
            from_site = await self._docs_site(topic, url, words)
            return Reply(from_site.passages, warnings=reply.warnings + from_site.warnings)
        return reply

    async def text_at(self, evidence: Evidence) -> str | None:
        return self.quoter.text_at(evidence) if evidence.kind == "web" else None

    def _urls(self, topic: Topic, text: str) -> list[str]:
        """A hook's question holds text from the repository, which may not name an address to be contacted."""
        return [url for url in urls_in(text) if topic.kind != "stack_specific" or url in self.pages.typed]

    async def _named_pages(self, topic: Topic, urls: list[str], words: str) -> Reply:
        visit = await self.pages.visit(urls[:URL_LIMIT])
        if not visit.pages:
            refused = all(isinstance(failure, PrivateAddress) for failure in visit.failures.values())
            raise (SourceUnavailable if refused else SourceFailure)("; ".join(visit.warnings))
        passages = (
            await self.quoter.best(topic, words, visit.texts) if terms(words) else self.quoter.opening(visit.texts[0])
        )
        if not passages:
            _fail_if_mendable(visit)
            # The address may be a site's front door rather than the page with the answer.
            passages = await self.quoter.best(topic, words, (await self.sites.visit(visit.pages[0], words)).texts)
        unread = [mask(f"{url} was not read: a question may name {URL_LIMIT} pages") for url in urls[URL_LIMIT:]]
        return Reply(passages, warnings=visit.warnings + unread)

    async def _docs_site(self, topic: Topic, url: str, words: str) -> Reply:
        try:
            visit = await self.sites.visit(await self.pages.read(url), words)
        except HttpFailure as failure:
            visit = Visit(failures={url: failure})
        passages = await self.quoter.best(topic, words, visit.texts)
        if not passages:
            _fail_if_mendable(visit)
        return Reply(passages, warnings=visit.warnings)


def _fail_if_mendable(visit: Visit) -> None:
    """With a page missing for a passing cause, finding nothing is no gap."""
    if any(map(may_pass, visit.failures.values())):
        raise SourceFailure("; ".join(visit.warnings))
