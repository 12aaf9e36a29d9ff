"""Reading the right few pages of a documentation site."""

import asyncio
from urllib.parse import urljoin, urlsplit

from nodes.common.http import HttpFailure
from nodes.research.sources.charsets import text_of
from nodes.research.sources.markup import Link
from nodes.research.sources.web.pages import Page, Pages, Visit, may_pass
from nodes.research.sources.web.site_indexes import SiteIndex, index_of_links, read_search_index

PAGES_PER_STEP = 4
_CONTENTS = {"index", "general index", "contents", "table of contents", "docs", "documentation", "api reference"}


class Sites:
    def __init__(self, pages: Pages) -> None:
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
