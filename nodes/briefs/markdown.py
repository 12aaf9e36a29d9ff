"""The brief as Markdown."""

from collections.abc import Mapping

from nodes.briefs.page import page_of
from nodes.briefs.text import Item, Section, code, fenced, inline
from state.brief import Brief
from state.evidence import QUOTES_ARE_DATA, Evidence


def render_markdown(brief: Brief) -> str:
    """Render the page, and under it the quotes from outside. The reader can open the repository's own files."""
    page = page_of(brief)
    blocks = [f"# {inline(page.title)}\n{inline(page.summary)}"]
    blocks += [_section(section, brief.evidence) for section in page.sections]
    blocks.append(inline(f"{page.closing} {QUOTES_ARE_DATA if page.sections else ''}"))
    if quotes := page.outside_quotes(brief.evidence):
        blocks += ["## Evidence", *(_quote(name, item) for name, item in quotes.items())]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _section(section: Section, evidence: Mapping[str, Evidence]) -> str:
    lines = [f"## {inline(section.heading)}"] if section.title else []
    if section.style == "prose":
        lines.append(" ".join(_cited(item, evidence) for item in section.items))
    else:
        for number, item in enumerate(section.items, 1):
            bullet = f"{number}." if section.style == "numbered" else "-"
            lines.append(f"{bullet} {_cited(item, evidence)}")
    return "\n".join(lines)


def _cited(item: Item, evidence: Mapping[str, Evidence]) -> str:
    marks = f" [{inline(item.citations(evidence))}]" if item.evidence else ""
    return inline(item.text) + marks


def _quote(name: str, item: Evidence) -> str:
    retrieved = f", retrieved {inline(item.retrieved[:10])}" if item.retrieved else ""
    return f"**{inline(name)}** {code(item.place)}{retrieved}\n{fenced(item.quote)}"
