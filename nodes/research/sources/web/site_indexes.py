"""Choosing the pages of a documentation site that may answer a query, without crawling it."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

from configs.reading import as_list
from nodes.common.words import terms
from nodes.research.sources.markup import Link, absolute, without_tags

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
