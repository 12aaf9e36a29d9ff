"""Turns pages and tool replies into text, and chooses and quotes the passages that answer a query."""

import asyncio
import codecs
import re
import warnings
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from html import unescape
from typing import Any
from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup, MarkupResemblesLocatorWarning, Tag, XMLParsedAsHTMLWarning
from markdownify import MarkdownConverter

from configs.parsing import MIB, decode
from nodes.common.http import HttpFailure, Response, host_of
from nodes.common.wording import one_line, sentences
from nodes.common.words import terms
from nodes.passages.answers import Rerank, SearchRequest, find_answers
from nodes.passages.section import TITLE_SEPARATOR, Corpus, FileSection
from nodes.passages.source import Passage
from state.evidence import Evidence
from state.research import Topic

MAX_PASSAGES = 5
MAX_CLAIM_CHARS = 220
MAX_READ_CHARS = 2 * MIB
MAX_KEPT_CHARS = 32 * MIB

_SIGNATURE_TAIL = re.compile(r"(?<=\w)\(.*")
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.S)
_NEXT_FIELD = re.compile(r"\n(?=[\w.]+: |\|)")
_LINE_END = re.compile(r"(?<![.:;,!?\n])\n+(?=[\w.]+: )")

# From the most to the least certain sign of a page's own content.
_MAIN_CONTENT_SELECTORS = ("main article", "[role=main]", "main", "article", "#content, #main, #docContent", "body")
_UNSEEN_TAGS = {"script", "style", "noscript", "template", "svg", "iframe", "button", "select", "head", "title"}
_NAVIGATION_TAGS = {"nav", "footer"}
_NAVIGATION_ROLES = {"navigation", "search", "banner", "contentinfo", "complementary"}
_NAVIGATION_CLASSES = {"headerlink", "hash-link", "toctree-wrapper", "toc", "navheader", "navfooter", "viewcode-link"}
_MAX_NUMBERED_LIST_ITEMS = 200
_HIDDEN_STYLE = re.compile(r"display: *none|visibility: *hidden", re.I)
_REFRESH = re.compile(r"url *= *['\"]?([^'\"]+)", re.I)
_TAG = re.compile(r"<[^<>]*>")

_CHARSET = re.compile(rb"""charset\s{0,5}=\s{0,5}["']?([\w-]{1,40})""", re.I)
_NOT_TEXT = ("image/", "audio/", "video/", "font/", "application/pdf", "application/zip", "application/gzip")


# Quoting passages.


@dataclass(frozen=True)
class SourceText:
    """The text of a page or a tool's reply, with secrets masked, split into sections that can be quoted."""

    label: str
    """What a finding calls it."""

    text: str
    sections: Sequence[FileSection]
    origin: Evidence
    """Its place, with no quote yet."""

    cut: bool = False

    @property
    def warnings(self) -> list[str]:
        """A warning if the text was cut at the size limit."""
        return (
            [f"{self.origin.place} was searched only up to the limit of {MAX_READ_CHARS // MIB} MiB"]
            if self.cut
            else []
        )


class Quoter:
    """Makes passages, and keeps the texts that they came from, so that the critic can verify each quote."""

    def __init__(self, rerank: Rerank | None = None, limit: int = MAX_KEPT_CHARS) -> None:
        """Take an optional reranker, and the `limit` on the characters of text kept for verifying quotes."""
        self._rerank = rerank
        self._chars_left = limit
        self._quoted: OrderedDict[str, set[str]] = OrderedDict()

    async def best(self, topic: Topic, query: str, texts: Sequence[SourceText]) -> list[Passage]:
        """Find and quote the passages of these texts that answer `query`, best first. There may be none."""
        text_of_section = {id(section): text for text in texts for section in text.sections}
        # Mirrors and versions of a page repeat each other's sections.
        sections = list({section.text: section for text in reversed(texts) for section in text.sections}.values())
        passage_query = SearchRequest(
            query, [topic.package] if topic.package else [], topic.addressed or not topic.package
        )
        answers = await asyncio.to_thread(
            lambda: find_answers(passage_query, Corpus.of(sections), MAX_PASSAGES, self._rerank)
        )
        return [self.quote(text_of_section[id(answer.section)], answer.section, query) for answer in answers]

    def opening(self, text: SourceText, query: str = "") -> list[Passage]:
        """Quote the first few sections of the text, whatever they are about."""
        return [self.quote(text, section, query) for section in text.sections[:MAX_PASSAGES]]

    def quote(self, text: SourceText, section: FileSection, query: str) -> Passage:
        """Make a passage of a section: its text as evidence, and as its claim the heading and the most relevant
        sentence.
        """
        evidence = text.origin.model_copy(update={"quote": section.text.strip("\n")})
        self.keep(evidence, text.text)
        heading = one_line(_SIGNATURE_TAIL.sub("", section.title.rpartition(TITLE_SEPARATOR)[2].replace("`", "")), 70)
        where = f"{text.label}, “{heading}”" if heading and heading not in text.label else text.label
        return Passage(evidence, f"{where}: {key_sentence(query, section.text)}")

    def keep(self, evidence: Evidence, text: str) -> None:
        """Remember the text that a quote came from, forgetting the least recently quoted texts when over the limit."""
        if text not in self._quoted:
            self._chars_left -= len(text)
        self._quoted.setdefault(text, set()).add(evidence.key)
        self._quoted.move_to_end(text)
        while self._chars_left < 0 and len(self._quoted) > 1:
            self._chars_left += len(self._quoted.popitem(last=False)[0])

    def text_at(self, evidence: Evidence) -> str | None:
        """Return the whole text that this evidence was quoted from, if it is still kept."""
        key = evidence.key
        return next((text for text, keys in self._quoted.items() if key in keys), None)


def now() -> str:
    """Return the current UTC time in ISO 8601, to the second."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def key_sentence(query: str, passage: str) -> str:
    """Return the passage's sentence that is most relevant to `query`, on one line.

    A short passage is returned whole.
    """
    query_terms = set(terms(query))
    prose = [line.strip().removeprefix("- ") for line in _FENCED.sub("", passage).split("\n")]
    body = "\n".join(line for line in prose if not line.startswith("#")).strip() or passage.replace("```", "")
    if len(body) <= MAX_CLAIM_CHARS:
        return one_line(_LINE_END.sub("; ", body.strip()), MAX_CLAIM_CHARS)
    candidates = [sentence for field in _NEXT_FIELD.split(body) for sentence in sentences(field) if sentence]

    def relevance(sentence: str) -> tuple[bool, float]:
        """Rank statements above questions and fragments, then by shared words, with a bonus for naming code."""
        is_statement = len(sentence.split()) > 4 and not sentence.endswith(("?", "|"))
        return is_statement, len(query_terms.intersection(terms(sentence))) + 1.5 * ("`" in sentence)

    return one_line(max(candidates, key=relevance), MAX_CLAIM_CHARS).removesuffix(":")


warnings.filterwarnings("ignore", category=MarkupResemblesLocatorWarning)
warnings.filterwarnings("ignore", category=XMLParsedAsHTMLWarning)


# HTML to Markdown.


@dataclass(frozen=True)
class PageLink:
    """A link on a page: its absolute address and its text."""

    url: str
    text: str


@dataclass(frozen=True)
class ParsedPage:
    """A web page's title, its main content as Markdown, and its links."""

    title: str
    text: str
    links: tuple[PageLink, ...] = ()
    moved_to: str | None = None
    """Where a `<meta http-equiv=refresh>` sends the reader."""

    search_index: str | None = None
    """The address of the site's own full-text index, if the page shows that it has one."""


class _Converter(MarkdownConverter):
    """Converts HTML to Markdown, with definition lists written so that each API entry is a passage of its own."""

    def convert_dt(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Write a `<dt id=…>` as a heading, since reference pages define each name in one.

        A heading starts a passage.
        """
        term = " ".join(text.replace("`", "").split())
        return f"\n\n###### {term}\n\n" if el.get("id") and term else f"\n\n{text.strip()}\n"

    def convert_dd(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Write a definition's body as a plain paragraph."""
        return f"\n{text.strip()}\n\n"


def read_html(html: str, url: str = "") -> ParsedPage:
    """Parse a page's HTML into its title, links and main content as Markdown. `url` is the base of relative links."""
    # Python's own parser takes quadratic time on some broken markup, and raises on other.
    soup = BeautifulSoup(html.encode(errors="replace"), "lxml", from_encoding="utf-8")
    title = " ".join(soup.title.get_text().split()) if soup.title else ""
    base = soup.find("base", href=True)
    url = (absolute_url(url, str(base["href"])) or url) if isinstance(base, Tag) else url
    links = tuple(
        PageLink(target, " ".join(anchor.get_text().split())[:300])
        for anchor in soup.find_all("a", href=True)
        if (target := absolute_url(url, str(anchor["href"])))
    )
    moved_to = _refresh_target(soup, url)
    search_index = _search_index_url(soup, url)
    return ParsedPage(title, _to_markdown(_main_element(soup)), links, moved_to, search_index)


def without_tags(text: str) -> str:
    """Remove HTML tags and decode entities, as in a search excerpt that highlights the query."""
    return unescape(_TAG.sub("", text)).strip()


def absolute_url(base: str, reference: str) -> str | None:
    """Resolve a link against the page `base`, without its fragment. Return None unless it is an http(s) URL."""
    try:
        url = urljoin(base, reference.strip()).partition("#")[0]
        parts = urlsplit(url)
    except ValueError:
        return None
    return url if parts.scheme in ("http", "https") and parts.hostname else None


def _main_element(soup: BeautifulSoup) -> Tag:
    """Strip navigation and hidden text from the page, and return the element that has its main content."""
    for element in soup.find_all(_is_noise):
        element.clear()
    for numbered in soup.find_all("ol"):
        if len(numbered.contents) > _MAX_NUMBERED_LIST_ITEMS:
            numbered.name = "ul"  # markdownify counts all earlier items to number each one.
    # Several of one kind, such as the articles of a list, are parts of the content and not the whole.
    return next(
        (matches[0] for selector in _MAIN_CONTENT_SELECTORS if len(matches := soup.select(selector, limit=2)) == 1),
        soup,
    )


def _is_noise(element: Tag) -> bool:
    """Tell whether an element is navigation, or is hidden text, which is where a page would plant instructions."""
    attributes: dict[str, Any] = element.attrs
    return element.name not in ("html", "body") and bool(
        element.name in _UNSEEN_TAGS
        or element.name in _NAVIGATION_TAGS
        or attributes.get("role") in _NAVIGATION_ROLES
        or _NAVIGATION_CLASSES.intersection(attributes.get("class", ()))
        or "hidden" in attributes
        or _HIDDEN_STYLE.search(attributes.get("style", ""))
    )


def _to_markdown(element: Tag) -> str:
    """Convert an element to Markdown without links, images or emphasis.

    If it is nested too deeply, take its plain text.
    """
    converter = _Converter(
        heading_style="atx",
        bullets="-",
        strip=["a", "img", "video", "b", "strong", "i", "em"],
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        wrap=True,
        wrap_width=None,
    )
    try:
        text = str(converter.convert_soup(element))
    except RecursionError:
        text = element.get_text("\n")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in text.split("\n"))).strip()


def _refresh_target(soup: BeautifulSoup, url: str) -> str | None:
    """Return the URL that the page's `<meta http-equiv=refresh>` redirects to, if it has one."""
    meta = soup.find("meta", attrs={"http-equiv": re.compile("refresh", re.I)})
    target = _REFRESH.search(str(meta.get("content", ""))) if isinstance(meta, Tag) else None
    return absolute_url(url, target[1]) if target else None


def _search_index_url(soup: BeautifulSoup, url: str) -> str | None:
    """Return the URL of a Sphinx or MkDocs site's search index, deduced from where the page loads its scripts."""
    indexes = {
        "_static/documentation_options": "searchindex.js",
        "_static/doctools": "searchindex.js",
        "assets/javascripts/bundle": "search/search_index.json",
        "search/main.js": "search/search_index.json",
    }
    for script in soup.find_all("script", src=True):
        for mark, index in indexes.items():
            root, found, _ = str(script["src"]).partition(mark)
            if found:
                return absolute_url(url, root + index)
    return None


# Decoding HTTP replies.


def response_text(response: Response) -> str:
    """Decode an HTTP reply's body as text. Raise HttpFailure if it is binary, such as an image or a PDF."""
    kind = response.headers.get("content-type", "").lower()
    text = (
        None if kind.startswith(_NOT_TEXT) or response.body.startswith(b"%PDF") else _decode_body(response.body, kind)
    )
    if text is None:
        raise HttpFailure(f"{host_of(response.url)} sent a file that is not text", response.status)
    return text


def _decode_body(body: bytes, content_type: str) -> str | None:
    """Decode a body by its byte order mark, or else the charset in its content type or HTML.

    Return None if it is binary.
    """
    declared = _CHARSET.search(content_type.encode(errors="replace")) or (
        "html" in content_type and _CHARSET.search(body[:2048])
    )
    has_bom = body.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    charset = declared[1].decode().lower() if declared and not has_bom else None
    return decode(body, "windows-1252" if charset in ("iso-8859-1", "latin1") else charset)  # As browsers do.
