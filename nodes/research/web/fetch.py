"""WebFetch: the pages that a question names, and the documentation site of its package."""

import asyncio
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from configs.options import SourceName
from configs.parsing import as_list
from nodes.common.http import HttpFailure, PrivateAddress
from nodes.common.masking import mask
from nodes.common.words import terms
from nodes.passages.source import Reply, SourceFailure, SourceUnavailable
from nodes.research.documents import Link, Quoter, absolute, text_of, without_tags
from nodes.research.web.pages import Page, PageFetcher, Visit, may_pass, urls_in, without_urls
from state.evidence import Evidence
from state.research import Topic

# Choosing the pages of a documentation site that may answer a query, without crawling it.


TITLE_WEIGHT = 3.0
_SPHINX_CALL = "Search.setIndex("
_UNQUOTED_KEY = re.compile(r'"(?>[^"\\]|\\.)*+"?|(?<=[{,])(\w++)(?=:)')
_HISTORY = re.compile(r"/(?:whatsnew|releases?|release-notes|changelog|changes|news|blog)\b", re.I)
_NOT_PROSE = re.compile(
    r"/(?:_modules|_sources|_images|_static)/|/(?:genindex|py-modindex|search)\b|\.(?:zip|gz|pdf|epub|png)$"
)


@dataclass(frozen=True)
class SiteIndex:
    """For each term, the pages that have it, and how much that says about each."""

    pages: dict[str, dict[str, float]]

    def best(self, query: str, limit: int) -> list[str]:
        sizes = Counter(url for found in self.pages.values() for url in found)
        scores: dict[str, float] = defaultdict(float)
        for term in sorted(set(terms(query))):
            found = self.pages.get(term, {})
            for url, weight in found.items():
                scores[url] += weight * math.log(1 + len(sizes) / len(found))
        # A long page has every word, and release notes mention every feature.
        for url in scores:
            scores[url] /= math.log(20 + sizes[url]) * (2 if _HISTORY.search(url) else 1)
        prose = [url for url in scores if not _NOT_PROSE.search(url)]
        return sorted(prose, key=lambda url: (-scores[url], url))[:limit]


def index_of_links(links: Iterable[Link]) -> SiteIndex:
    """From the words of each link and of its address."""
    return _index((link.url, f"{link.text} {unquote(urlsplit(link.url).path)}", 1) for link in links)


def read_search_index(text: str, url: str) -> SiteIndex | None:
    """The index that Sphinx or MkDocs writes for a site's own search box. None if `text` is not one."""
    try:
        if text.startswith(_SPHINX_CALL):
            return _index(_sphinx_entries(_sphinx_data(text), url))
        return _index(_mkdocs_entries(json.loads(text), url))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _index(entries: Iterable[tuple[str | None, str, float]]) -> SiteIndex:
    pages: dict[str, dict[str, float]] = defaultdict(dict)
    known: dict[str, list[str]] = {}
    for url, text, weight in entries:
        if url:
            for term in known.get(text) or known.setdefault(text, terms(text)):
                pages[term][url] = max(weight, pages[term].get(url, 0))
    return SiteIndex(dict(pages))


def _sphinx_data(text: str) -> Any:
    body = text.removeprefix(_SPHINX_CALL).rstrip().removesuffix(";").removesuffix(")")
    if not body.startswith('{"'):  # Before version 5, Sphinx left keys unquoted.
        body = _UNQUOTED_KEY.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], body)
    return json.loads(body)


def _sphinx_entries(data: Any, url: str) -> Iterable[tuple[str | None, str, float]]:
    urls = [absolute(url, f"{name}.html") for name in data["docnames"]]
    for field, weight in (("terms", 1), ("titleterms", TITLE_WEIGHT)):
        for term, numbers in data[field].items():
            yield from ((urls[number], term, weight) for number in as_list(numbers))
    yield from ((page, without_tags(title), 2 * TITLE_WEIGHT) for page, title in zip(urls, data["titles"], strict=True))


def _mkdocs_entries(data: Any, url: str) -> Iterable[tuple[str | None, str, float]]:
    for section in data["docs"]:
        page = absolute(url, f"../{section['location']}")
        yield page, without_tags(section["text"]), 1
        yield page, section["title"], TITLE_WEIGHT * (1 if "#" in section["location"] else 2)


# Reading the right few pages of a documentation site.


PAGES_PER_STEP = 4
_CONTENTS = {"index", "general index", "contents", "table of contents", "docs", "documentation", "api reference"}


class Sites:
    def __init__(self, pages: PageFetcher) -> None:
        self._pages = pages
        self._indexes: dict[str, SiteIndex | None] = {}

    async def visit(self, home: Page, query: str) -> Visit:
        """The site's pages on `query`: by its own search index, or else its llms.txt, or else its links."""
        if index := await self._search_index(home):
            visit = await self._read_indexed(await asyncio.to_thread(index.best, query, PAGES_PER_STEP))
        elif listing := await self._llms_txt(home):
            visit = await self._follow(listing.document.links, query)
            if not listing.document.links:
                visit.pages.append(listing)
        else:
            visit = await self._follow_twice(home, query)
        visit.pages.append(home)
        return visit

    async def _search_index(self, home: Page) -> SiteIndex | None:
        url = home.document.search_index
        if url and url not in self._indexes:
            try:
                response = await self._pages.get(url)
                self._indexes[url] = await asyncio.to_thread(read_search_index, text_of(response), response.url)
            except HttpFailure:
                self._indexes[url] = None
        return self._indexes.get(url or "")

    async def _read_indexed(self, urls: list[str]) -> Visit:
        """Sphinx's index does not say whether a page is `name.html` or `name/`."""
        visit = await self._pages.visit(urls)
        missing = [url for url, failure in visit.failures.items() if failure.status == 404 and url.endswith(".html")]
        if not missing or visit.pages:
            return visit
        return await self._pages.visit(url.removesuffix(".html").removesuffix("/index") + "/" for url in missing)

    async def _llms_txt(self, home: Page) -> Page | None:
        for url in dict.fromkeys([_folder(home.url) + "llms.txt", urljoin(home.url, "/llms.txt")]):
            try:
                listing = await self._pages.read(url)
            except HttpFailure as failure:
                if may_pass(failure):
                    return None
                continue
            # Some sites answer every address with their home page, and a shared host's file is about the host.
            is_ours = url.startswith(_folder(home.url)) or _links_within([listing], _folder(home.url))
            if not listing.is_html and is_ours:
                return listing
        return None

    async def _follow(self, links: tuple[Link, ...], query: str) -> Visit:
        return await self._pages.visit(await asyncio.to_thread(_best_links, links, query))

    async def _follow_twice(self, home: Page, query: str) -> Visit:
        """A home page often leads only to overviews, so their links are weighed together with its own."""
        folder = _folder(home.url)
        own = _links_within([home], folder)
        likely = await asyncio.to_thread(_best_links, own, query)
        contents = [link.url for link in own if link.text.lower() in _CONTENTS]
        overviews = await self._pages.visit([*list(dict.fromkeys(contents))[:2], *likely[:2]])
        return await self._follow(own + _links_within(overviews.pages, folder), query)


def _best_links(links: tuple[Link, ...], query: str) -> list[str]:
    return index_of_links(links).best(query, PAGES_PER_STEP)


def _folder(url: str) -> str:
    parts = urlsplit(url)
    parent, _, last = parts.path.rpartition("/")
    path = parent if not last or last.endswith((".html", ".htm", ".md", ".txt", ".php")) else parts.path
    return f"{parts.scheme}://{parts.netloc}{path}/"


def _links_within(pages: list[Page], folder: str) -> tuple[Link, ...]:
    return tuple(link for page in pages for link in page.document.links if link.url.startswith(folder))


URL_LIMIT = 5

DocsUrl = Callable[[Topic], Awaitable[str | None]]


@dataclass
class WebFetch:
    pages: PageFetcher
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
