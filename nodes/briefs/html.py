"""The brief as one HTML page that runs no script and loads nothing."""

import base64
import hashlib
import re

from configs.data_files import DATA
from nodes.briefs.html_parts import Html, tag
from nodes.briefs.html_relations import draw_relations
from nodes.briefs.page import Page, page_of
from nodes.briefs.page_parts import FILE_COLUMNS, Item, Section
from nodes.briefs.text import CODE_SPAN
from nodes.common.wording import one_line
from state.brief import Brief
from state.evidence import QUOTES_ARE_DATA, Evidence

_WEB_ADDRESS = re.compile(r"https?://[^\s/]\S*")


def render_html(brief: Brief) -> str:
    page = page_of(brief)
    # Ids of our own, since those of a brief that was read from a file could be anything.
    ids = {name: f"quote-{number}" for number, name in enumerate(page.cited, 1) if name in brief.evidence}
    sections = [_section(section, brief, ids) for section in page.sections]
    closing = tag("p", *_prose(page.closing), class_="closing") if page.closing else ""
    body = tag("body", _header(page, brief), tag("main", *sections, closing, _evidence_list(brief, ids)))
    return f"<!doctype html>\n{tag('html', _head(page), body, lang='en')}\n"


def _head(page: Page) -> Html:
    style = (DATA / "brief.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    return tag(
        "head",
        tag("meta", charset="utf-8"),
        Html(f'<meta http-equiv="Content-Security-Policy" content="{policy}">'),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", name="referrer", content="no-referrer"),
        tag("title", page.title),
        tag("style", Html(style)),
    )


def _header(page: Page, brief: Brief) -> Html:
    repository = brief.repository
    commit = (repository.commit or "")[:8] + (", with uncommitted changes" if repository.dirty else "")
    origin = ["Blueprint", brief.scout.root if brief.scout else "", commit.lstrip(", "), brief.created[:10]]
    verdict, _, rest = page.summary.partition(" · ")
    is_whole = one_line(brief.request) == page.title
    return tag(
        "header",
        tag("p", " · ".join(filter(None, origin)), class_="origin"),
        tag("h1", *_prose(page.title)),
        tag("p", tag("strong", *_prose(verdict), class_=f"verdict {page.state.replace(' ', '-')}"), " ", *_prose(rest)),
        "" if is_whole else tag("details", tag("summary", "The whole request"), tag("pre", brief.request)),
    )


def _section(section: Section, brief: Brief, ids: dict[str, str]) -> Html:
    def cited(item: Item) -> list[str]:
        marks = [_citation(name, brief.evidence[name], ids[name]) for name in item.evidence if name in ids]
        return [*_prose(item.text), *(part for mark in marks for part in (" ", mark)), " "]

    heading = tag("h2", *_prose(section.heading)) if section.title else ""
    if section.style == "table":
        head = tag("thead", tag("tr", *(tag("th", column) for column in FILE_COLUMNS)))
        rows = [
            tag("tr", *(tag("td", *_prose(cell)) for cell in item.cells), tag("td", *cited(item)))
            for item in section.items
        ]
        picture = draw_relations(brief.scout) if brief.scout else ""
        return tag("section", heading, tag("table", head, tag("tbody", *rows)), picture)
    if section.style == "prose":
        return tag("section", heading, tag("p", *(part for item in section.items for part in cited(item))))
    items = [tag("li", *cited(item)) for item in section.items]
    return tag("section", heading, tag("ol" if section.style == "numbered" else "ul", *items))


def _prose(text: str) -> list[str]:
    return [_code(piece) if index % 2 else piece for index, piece in enumerate(CODE_SPAN.split(one_line(text)))]


def _code(text: str) -> Html:
    """A long path may break after a slash."""
    first, *rest = text.split("/")
    return tag("code", first, *(part for name in rest for part in ("/", Html("<wbr>"), name)))


def _citation(name: str, item: Evidence, target: str) -> Html:
    return tag("button", name, type="button", class_="cite", popovertarget=target, title=item.place)


def _evidence_list(brief: Brief, ids: dict[str, str]) -> str:
    quotes = [_quote(name, brief.evidence[name], target) for name, target in ids.items()]
    return tag("section", tag("h2", "Evidence"), tag("p", QUOTES_ARE_DATA, class_="note"), *quotes) if quotes else ""


def _quote(name: str, item: Evidence, target: str) -> Html:
    """It stands in the list until a citation lifts it over the page."""
    is_link = item.kind == "web" and _WEB_ADDRESS.fullmatch(item.place)
    place = tag("a", item.place, href=item.place, rel="noreferrer") if is_link else _code(item.place)
    close = tag("button", "Close", type="button", class_="close", popovertarget=target, popovertargetaction="hide")
    retrieved = f" retrieved {item.retrieved[:10]}" if item.retrieved else ""
    lines = [
        tag("span", f"{line}\n", data_line=item.lines[0] + offset) if item.lines else f"{line}\n"
        for offset, line in enumerate(item.quote.split("\n"))
    ]
    caption = tag("figcaption", tag("b", name), " ", tag("span", place, retrieved), close)
    return tag("figure", caption, tag("pre", tag("samp", *lines)), id=target, class_="quote", popover="auto")
