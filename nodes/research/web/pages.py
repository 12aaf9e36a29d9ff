"""Fetching pages, once each in a run, as masked Markdown."""

import asyncio
import re
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

import httpx

from configs.parsing import MIB
from nodes.common.http import Http, HttpFailure, PrivateAddress, Response, host_of
from nodes.common.masking import mask
from nodes.common.text_patterns import URL_WITH_BRACKETS
from nodes.common.wording import one_line
from nodes.passages.splitting import split_passages
from nodes.research.documents import READ_LIMIT, Document, Link, Text, absolute, now, read_html, text_of
from state.evidence import Evidence

PAGE_TIMEOUT = 45
MEMORY_LIMIT = 16 * MIB

_ACCEPT = {"accept": "text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.1"}
_MARKDOWN_LINK = re.compile(r"\[([^\[\]\n]{1,300})\]\(([^()\s]{1,2000})\)([^\[\n]{0,300})")
_TITLE_PARTS = re.compile(r" [—–|·-] ")
_HTML = re.compile(r"\s*+<(?:!doctype html|html|head|body|main|div|h1|p)\b", re.I)


@dataclass(frozen=True)
class Page:
    url: str
    document: Document
    content: Text
    is_html: bool


@dataclass
class Visit:
    """What came of fetching several pages."""

    pages: list[Page] = field(default_factory=list)
    failures: dict[str, HttpFailure] = field(default_factory=dict)

    @property
    def texts(self) -> list[Text]:
        return [page.content for page in self.pages]

    @property
    def warnings(self) -> list[str]:
        unread = [mask(f"{url} was not read: {failure}") for url, failure in self.failures.items()]
        return unread + [warning for text in self.texts for warning in text.warnings]


def may_pass(failure: HttpFailure) -> bool:
    """Whether trying again later could mend it."""
    return not isinstance(failure, PrivateAddress) and (failure.status or 500) in (429, *range(500, 600))


def urls_in(text: str) -> list[str]:
    urls = [absolute("", _trimmed(found)) for found in URL_WITH_BRACKETS.findall(text)]
    return list(dict.fromkeys(url for url in urls if url))


def without_urls(text: str) -> str:
    return " ".join(URL_WITH_BRACKETS.sub(" ", text).split())


class PageFetcher:
    def __init__(self, http: Http, typed: Iterable[str] = ()) -> None:
        """`typed` are the addresses that the user wrote. Only they may be private without `--allow-host`."""
        self._http, self.typed = http, set(typed)
        self._kept: OrderedDict[str, Page] = OrderedDict()
        self._locks: dict[str, asyncio.Lock] = {}

    async def read(self, url: str) -> Page:
        async with self._locks.setdefault(url, asyncio.Lock()):
            page = self._kept.get(url) or await self._fetch(url)
            self._kept[url] = page
            while sum(len(kept.content.text) for kept in self._kept.values()) > MEMORY_LIMIT:
                self._kept.popitem(last=False)
            return page

    async def visit(self, urls: Iterable[str]) -> Visit:
        """Read the pages side by side. One that fails costs only itself."""

        async def attempt(url: str) -> Page | HttpFailure:
            try:
                return await self.read(url)
            except HttpFailure as failure:
                return failure

        wanted = list(dict.fromkeys(urls))
        outcomes = dict(zip(wanted, await asyncio.gather(*map(attempt, wanted)), strict=True))
        return Visit(
            [page for page in outcomes.values() if isinstance(page, Page)],
            {url: failure for url, failure in outcomes.items() if isinstance(failure, HttpFailure)},
        )

    async def get(self, url: str, trusted_host: str | None = None) -> Response:
        try:
            async with asyncio.timeout(PAGE_TIMEOUT):
                return await self._http.get(
                    url, what="page addresses", headers=_ACCEPT, untrusted=True, trusted_host=trusted_host
                )
        except TimeoutError:
            raise HttpFailure(f"{host_of(url)} did not answer in {PAGE_TIMEOUT} s") from None

    async def _fetch(self, url: str) -> Page:
        trusted_host = _host(url) if url in self.typed else None
        page = await asyncio.to_thread(_page, await self.get(url, trusted_host))
        if page.document.moved_to and len(page.content.text) < 500:
            return await asyncio.to_thread(_page, await self.get(page.document.moved_to, trusted_host))
        return page


def _page(response: Response) -> Page:
    url, whole, kind = response.url, text_of(response), response.headers.get("content-type", "")
    text = whole[:READ_LIMIT]
    is_html = bool(_HTML.match(text)) or ("html" in kind and "</" in text and not text.startswith("#"))
    document = read_html(text, url) if is_html else Document("", text, _markdown_links(text, url))
    masked = mask(document.text)
    sections = split_passages(mask(url), masked)
    site = _TITLE_PARTS.split(mask(document.title))[-1]
    label = one_line(site, 70) or mask(f"{host_of(url)}{urlsplit(url).path}")
    origin = Evidence(kind="web", url=mask(url), retrieved=now(), quote="")
    return Page(url, replace(document, text=""), Text(label, masked, sections, origin, len(whole) > len(text)), is_html)


def _markdown_links(text: str, url: str) -> tuple[Link, ...]:
    found = _MARKDOWN_LINK.findall(text)
    return tuple(Link(target, title + note) for title, reference, note in found if (target := absolute(url, reference)))


def _host(url: str) -> str | None:
    try:
        return host_of(url)
    except (httpx.InvalidURL, UnicodeError):
        return None


def _trimmed(url: str) -> str:
    """Without the punctuation of the sentence or Markdown link around it."""
    while url[-1] in ".,;:!?*" or any(
        url[-1] == end and url.count(end) > url.count(start) for start, end in ("()", "[]")
    ):
        url = url[:-1]
    return url
