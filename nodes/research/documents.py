"""Choosing and quoting passages from the pages and replies that a run has read."""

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

PASSAGE_LIMIT = 5
CLAIM_LIMIT = 220
READ_LIMIT = 2 * MIB
MEMORY_LIMIT = 32 * MIB

_SIGNATURE_TAIL = re.compile(r"(?<=\w)\(.*")
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.S)
_NEXT_FIELD = re.compile(r"\n(?=[\w.]+: |\|)")
_LINE_END = re.compile(r"(?<![.:;,!?\n])\n+(?=[\w.]+: )")


@dataclass(frozen=True)
class Text:
    """A masked page or reply, cut into sections."""

    label: str
    """What a finding calls it."""

    text: str
    sections: Sequence[FileSection]
    origin: Evidence
    """Its place, with no quote yet."""

    cut: bool = False

    @property
    def warnings(self) -> list[str]:
        return [f"{self.origin.place} was searched only up to the limit of {READ_LIMIT // MIB} MiB"] if self.cut else []


class Quoter:
    """Makes passages, and keeps the texts that they came from, so that the critic can verify each quote."""

    def __init__(self, rerank: Rerank | None = None, limit: int = MEMORY_LIMIT) -> None:
        self._rerank, self._room = rerank, limit
        self._quoted: OrderedDict[str, set[str]] = OrderedDict()

    async def best(self, topic: Topic, query: str, texts: Sequence[Text]) -> list[Passage]:
        """The passages that bear on `query`, best first. None is a gap."""
        owners = {id(section): text for text in texts for section in text.sections}
        # Mirrors and versions of a page repeat each other's sections.
        sections = list({section.text: section for text in reversed(texts) for section in text.sections}.values())
        asking = SearchRequest(query, [topic.package] if topic.package else [], topic.addressed or not topic.package)
        found = await asyncio.to_thread(lambda: find_answers(asking, Corpus.of(sections), PASSAGE_LIMIT, self._rerank))
        return [self.quote(owners[id(answer.section)], answer.section, query) for answer in found]

    def opening(self, text: Text, query: str = "") -> list[Passage]:
        return [self.quote(text, section, query) for section in text.sections[:PASSAGE_LIMIT]]

    def quote(self, text: Text, section: FileSection, query: str) -> Passage:
        evidence = text.origin.model_copy(update={"quote": section.text.strip("\n")})
        self.keep(evidence, text.text)
        heading = one_line(_SIGNATURE_TAIL.sub("", section.title.rpartition(TITLE_SEPARATOR)[2].replace("`", "")), 70)
        where = f"{text.label}, “{heading}”" if heading and heading not in text.label else text.label
        return Passage(evidence, f"{where}: {key_sentence(query, section.text)}")

    def keep(self, evidence: Evidence, text: str) -> None:
        if text not in self._quoted:
            self._room -= len(text)
        self._quoted.setdefault(text, set()).add(evidence.key)
        self._quoted.move_to_end(text)
        while self._room < 0 and len(self._quoted) > 1:
            self._room += len(self._quoted.popitem(last=False)[0])

    def text_at(self, evidence: Evidence) -> str | None:
        key = evidence.key
        return next((text for text, keys in self._quoted.items() if key in keys), None)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def key_sentence(query: str, passage: str) -> str:
    """The passage's sentence that has most to do with `query`, as one line."""
    wanted = set(terms(query))
    prose = [line.strip().removeprefix("- ") for line in _FENCED.sub("", passage).split("\n")]
    body = "\n".join(line for line in prose if not line.startswith("#")).strip() or passage.replace("```", "")
    if len(body) <= CLAIM_LIMIT:
        return one_line(_LINE_END.sub("; ", body.strip()), CLAIM_LIMIT)
    said = [sentence for field in _NEXT_FIELD.split(body) for sentence in sentences(field) if sentence]

    def worth(sentence: str) -> tuple[bool, float]:
        """A statement is worth more than a question or a fragment, and one that names code more than one without."""
        is_statement = len(sentence.split()) > 4 and not sentence.endswith(("?", "|"))
        return is_statement, len(wanted.intersection(terms(sentence))) + 1.5 * ("`" in sentence)

    return one_line(max(said, key=worth), CLAIM_LIMIT).removesuffix(":")


# Turning a page's HTML into Markdown that keeps its words and code, and nothing else.


# From the most to the least certain sign of a page's own content.
_MAIN = ("main article", "[role=main]", "main", "article", "#content, #main, #docContent", "body")
_UNSEEN_TAGS = {"script", "style", "noscript", "template", "svg", "iframe", "button", "select", "head", "title"}
_FURNITURE_TAGS = {"nav", "footer"}
_FURNITURE_ROLES = {"navigation", "search", "banner", "contentinfo", "complementary"}
_FURNITURE_CLASSES = {"headerlink", "hash-link", "toctree-wrapper", "toc", "navheader", "navfooter", "viewcode-link"}
_LONGEST_NUMBERED_LIST = 200
_HIDDEN_STYLE = re.compile(r"display: *none|visibility: *hidden", re.I)
_REFRESH = re.compile(r"url *= *['\"]?([^'\"]+)", re.I)
_TAG = re.compile(r"<[^<>]*>")

warnings.filterwarnings("ignore", category=MarkupResemblesLocatorWarning)
warnings.filterwarnings("ignore", category=XMLParsedAsHTMLWarning)


@dataclass(frozen=True)
class Link:
    url: str
    text: str


@dataclass(frozen=True)
class Document:
    title: str
    text: str
    links: tuple[Link, ...] = ()
    moved_to: str | None = None
    """Where a `<meta http-equiv=refresh>` sends the reader."""

    search_index: str | None = None
    """The address of the site's own full-text index, if the page shows that it has one."""


class _Converter(MarkdownConverter):
    def convert_dt(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Reference pages define each name in a `<dt id=…>`; as a heading, it starts a passage."""
        term = " ".join(text.replace("`", "").split())
        return f"\n\n###### {term}\n\n" if el.get("id") and term else f"\n\n{text.strip()}\n"

    def convert_dd(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n{text.strip()}\n\n"


def read_html(html: str, url: str = "") -> Document:
    # Python's own parser takes quadratic time on some broken markup, and raises on other.
    soup = BeautifulSoup(html.encode(errors="replace"), "lxml", from_encoding="utf-8")
    title = " ".join(soup.title.get_text().split()) if soup.title else ""
    base = soup.find("base", href=True)
    url = (absolute(url, str(base["href"])) or url) if isinstance(base, Tag) else url
    links = tuple(
        Link(target, " ".join(anchor.get_text().split())[:300])
        for anchor in soup.find_all("a", href=True)
        if (target := absolute(url, str(anchor["href"])))
    )
    moved_to, search_index = _refresh_target(soup, url), _search_index(soup, url)
    return Document(title, _markdown(_main_element(soup)), links, moved_to, search_index)


def without_tags(text: str) -> str:
    """A search provider's excerpt, without the marks that highlight the query."""
    return unescape(_TAG.sub("", text)).strip()


def absolute(base: str, reference: str) -> str | None:
    """The web address that `reference` names on the page `base`, without its fragment."""
    try:
        url = urljoin(base, reference.strip()).partition("#")[0]
        parts = urlsplit(url)
    except ValueError:
        return None
    return url if parts.scheme in ("http", "https") and parts.hostname else None


def _main_element(soup: BeautifulSoup) -> Tag:
    for element in soup.find_all(_is_noise):
        element.clear()
    for numbered in soup.find_all("ol"):
        if len(numbered.contents) > _LONGEST_NUMBERED_LIST:
            numbered.name = "ul"  # markdownify counts all earlier items to number each one.
    # Several of one kind, such as the articles of a list, are parts of the content and not the whole.
    return next((found[0] for selector in _MAIN if len(found := soup.select(selector, limit=2)) == 1), soup)


def _is_noise(element: Tag) -> bool:
    """Furniture, and text that a reader would not see, which is where a page would hide instructions."""
    attributes: dict[str, Any] = element.attrs
    return element.name not in ("html", "body") and bool(
        element.name in _UNSEEN_TAGS
        or element.name in _FURNITURE_TAGS
        or attributes.get("role") in _FURNITURE_ROLES
        or _FURNITURE_CLASSES.intersection(attributes.get("class", ()))
        or "hidden" in attributes
        or _HIDDEN_STYLE.search(attributes.get("style", ""))
    )


def _markdown(element: Tag) -> str:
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
    meta = soup.find("meta", attrs={"http-equiv": re.compile("refresh", re.I)})
    target = _REFRESH.search(str(meta.get("content", ""))) if isinstance(meta, Tag) else None
    return absolute(url, target[1]) if target else None


def _search_index(soup: BeautifulSoup, url: str) -> str | None:
    """Sphinx and MkDocs load their scripts from known places under the site's root."""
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
                return absolute(url, root + index)
    return None


# Decoding an HTTP reply as its server or its markup says.


_CHARSET = re.compile(rb"""charset\s{0,5}=\s{0,5}["']?([\w-]{1,40})""", re.I)
_NOT_TEXT = ("image/", "audio/", "video/", "font/", "application/pdf", "application/zip", "application/gzip")


def text_of(response: Response) -> str:
    kind = response.headers.get("content-type", "").lower()
    text = None if kind.startswith(_NOT_TEXT) or response.body.startswith(b"%PDF") else _decoded(response.body, kind)
    if text is None:
        raise HttpFailure(f"{host_of(response.url)} sent a file that is not text", response.status)
    return text


def _decoded(body: bytes, kind: str) -> str | None:
    declared = _CHARSET.search(kind.encode(errors="replace")) or ("html" in kind and _CHARSET.search(body[:2048]))
    has_a_mark = body.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    charset = declared[1].decode().lower() if declared and not has_a_mark else None
    return decode(body, "windows-1252" if charset in ("iso-8859-1", "latin1") else charset)  # As browsers do.
