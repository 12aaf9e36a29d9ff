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
from nodes.research.documents import (
    MAX_READ_CHARS,
    PageLink,
    ParsedPage,
    SourceText,
    absolute_url,
    now,
    read_html,
    response_text,
)
from state.evidence import Evidence

PAGE_TIMEOUT = 45
MAX_CACHED_CHARS = 16 * MIB
_MAX_REDIRECT_PAGE_CHARS = 500

_ACCEPT = {"accept": "text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.1"}
_MARKDOWN_LINK = re.compile(r"\[([^\[\]\n]{1,300})\]\(([^()\s]{1,2000})\)([^\[\n]{0,300})")
_TITLE_PARTS = re.compile(r" [—–|·-] ")
_HTML = re.compile(r"\s*+<(?:!doctype html|html|head|body|main|div|h1|p)\b", re.I)


@dataclass(frozen=True)
class WebPage:
    """A fetched page: its final URL, its title and links in `document`, and its quotable text in `content`."""

    url: str
    document: ParsedPage
    content: SourceText
    is_html: bool


@dataclass
class FetchedPages:
    """The outcome of fetching several URLs: the pages that were read, and the failure of each of the others."""

    pages: list[WebPage] = field(default_factory=list)
    failures: dict[str, HttpFailure] = field(default_factory=dict)

    @property
    def texts(self) -> list[SourceText]:
        """The quotable text of each page that was read."""
        return [page.content for page in self.pages]

    @property
    def warnings(self) -> list[str]:
        """A warning for each page that was not read, or was cut at the size limit."""
        unread = [mask(f"{url} was not read: {failure}") for url, failure in self.failures.items()]
        return unread + [warning for text in self.texts for warning in text.warnings]


def is_temporary(failure: HttpFailure) -> bool:
    """Tell whether trying again later could work: after a network error, a 429 or a 5xx."""
    return not isinstance(failure, PrivateAddress) and (failure.status or 500) in (429, *range(500, 600))


def urls_in(text: str) -> list[str]:
    """Return the distinct http(s) URLs in a text, without fragments or the punctuation around them."""
    urls = [absolute_url("", _trim_punctuation(written)) for written in URL_WITH_BRACKETS.findall(text)]
    return list(dict.fromkeys(url for url in urls if url))


def without_urls(text: str) -> str:
    """Remove the URLs from a text, and collapse its white space."""
    return " ".join(URL_WITH_BRACKETS.sub(" ", text).split())


class PageFetcher:
    """Fetches web pages as masked Markdown, and caches them for the run."""

    def __init__(self, http: Http, typed: Iterable[str] = ()) -> None:
        """Take in `typed` the URLs that the user wrote.

        Only they may be on a private network without `--allow-host`.
        """
        self._http = http
        self.typed = set(typed)
        self._cache: OrderedDict[str, WebPage] = OrderedDict()
        self._locks: dict[str, asyncio.Lock] = {}

    async def read(self, url: str) -> WebPage:
        """Return the page from the cache, or fetch it.

        The oldest pages are evicted when the cache is over its limit.
        """
        async with self._locks.setdefault(url, asyncio.Lock()):
            page = self._cache.get(url) or await self._fetch(url)
            self._cache[url] = page
            while sum(len(kept.content.text) for kept in self._cache.values()) > MAX_CACHED_CHARS:
                self._cache.popitem(last=False)
            return page

    async def visit(self, urls: Iterable[str]) -> FetchedPages:
        """Fetch the pages in parallel, and return those that were read together with the failures of the rest."""

        async def attempt(url: str) -> WebPage | HttpFailure:
            try:
                return await self.read(url)
            except HttpFailure as failure:
                return failure

        wanted = list(dict.fromkeys(urls))
        outcomes = dict(zip(wanted, await asyncio.gather(*map(attempt, wanted)), strict=True))
        return FetchedPages(
            [page for page in outcomes.values() if isinstance(page, WebPage)],
            {url: failure for url, failure in outcomes.items() if isinstance(failure, HttpFailure)},
        )

    async def get(self, url: str, trusted_host: str | None = None) -> Response:
        """GET an untrusted URL within the time limit. It may lead to a private address only on `trusted_host`."""
        try:
            async with asyncio.timeout(PAGE_TIMEOUT):
                return await self._http.get(
                    url, what="page addresses", headers=_ACCEPT, untrusted=True, trusted_host=trusted_host
                )
        except TimeoutError:
            raise HttpFailure(f"{host_of(url)} did not answer in {PAGE_TIMEOUT} s") from None

    async def _fetch(self, url: str) -> WebPage:
        """Fetch and parse a page.

        If it is a short page that redirects with `<meta http-equiv=refresh>`, follow that once.
        """
        trusted_host = _host(url) if url in self.typed else None
        page = await asyncio.to_thread(_parse_page, await self.get(url, trusted_host))
        if page.document.moved_to and len(page.content.text) < _MAX_REDIRECT_PAGE_CHARS:
            return await asyncio.to_thread(_parse_page, await self.get(page.document.moved_to, trusted_host))
        return page


def _parse_page(response: Response) -> WebPage:
    """Turn an HTTP reply, HTML or Markdown, into a page of quotable sections, with any secrets masked."""
    url = response.url
    whole = response_text(response)
    content_type = response.headers.get("content-type", "")
    text = whole[:MAX_READ_CHARS]
    is_html = bool(_HTML.match(text)) or ("html" in content_type and "</" in text and not text.startswith("#"))
    document = read_html(text, url) if is_html else ParsedPage("", text, _markdown_links(text, url))
    masked = mask(document.text)
    sections = split_passages(mask(url), masked)
    site = _TITLE_PARTS.split(mask(document.title))[-1]
    label = one_line(site, 70) or mask(f"{host_of(url)}{urlsplit(url).path}")
    origin = Evidence(kind="web", url=mask(url), retrieved=now(), quote="")
    content = SourceText(label, masked, sections, origin, cut=len(whole) > len(text))
    return WebPage(url, replace(document, text=""), content, is_html)


def _markdown_links(text: str, url: str) -> tuple[PageLink, ...]:
    """Extract the links of a Markdown text, each with the note that follows it on its line, as in llms.txt."""
    matches = _MARKDOWN_LINK.findall(text)
    return tuple(
        PageLink(target, title + note) for title, reference, note in matches if (target := absolute_url(url, reference))
    )


def _host(url: str) -> str | None:
    """Return the URL's host, or None if the URL is malformed."""
    try:
        return host_of(url)
    except (httpx.InvalidURL, UnicodeError):
        return None


def _trim_punctuation(url: str) -> str:
    """Strip from a URL's end the punctuation and unbalanced brackets of the sentence or Markdown link around it."""
    while url[-1] in ".,;:!?*" or any(
        url[-1] == end and url.count(end) > url.count(start) for start, end in ("()", "[]")
    ):
        url = url[:-1]
    return url
