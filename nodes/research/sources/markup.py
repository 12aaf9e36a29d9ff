"""Turning a page's HTML into Markdown that keeps its words and code, and nothing else."""

import re
import warnings
from dataclasses import dataclass
from html import unescape
from typing import Any
from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup, MarkupResemblesLocatorWarning, Tag, XMLParsedAsHTMLWarning
from markdownify import MarkdownConverter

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
