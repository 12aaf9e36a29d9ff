"""The brief as Markdown."""

from nodes.briefs.page import page_of
from nodes.briefs.page_parts import FILE_COLUMNS, Item, Section
from nodes.briefs.text import cell, code, fenced, inline
from state.brief import Brief
from state.evidence import QUOTES_ARE_DATA, Evidence


def render_markdown(brief: Brief) -> str:
    page = page_of(brief)
    blocks = [f"# {inline(page.title)}\n{inline(page.summary)}", *map(_section, page.sections), inline(page.closing)]
    if page.cited:
        blocks.append(f"## Evidence\n{QUOTES_ARE_DATA}")
        blocks += [_evidence(name, brief.evidence[name]) for name in page.cited if name in brief.evidence]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _section(section: Section) -> str:
    lines = [f"## {inline(section.heading)}"] if section.title else []
    if section.style == "table":
        lines += [f"| {' | '.join(FILE_COLUMNS)} |", "|---" * len(FILE_COLUMNS) + "|"]
        lines += [f"| {' | '.join(map(cell, (*item.cells, item.text)))}{_marks(item)} |" for item in section.items]
        lines += [""] * bool(section.notes) + [f"- {inline(item.text)}{_marks(item)}" for item in section.notes]
    elif section.style == "prose":
        lines.append(" ".join(inline(item.text) + _marks(item) for item in section.items))
    else:
        for number, item in enumerate(section.items, 1):
            lines.append(f"{f'{number}.' if section.style == 'numbered' else '-'} {inline(item.text)}{_marks(item)}")
    return "\n".join(lines)


def _marks(item: Item) -> str:
    return f" [{inline(', '.join(item.evidence))}]" if item.evidence else ""


def _evidence(name: str, item: Evidence) -> str:
    retrieved = f", retrieved {inline(item.retrieved[:10])}" if item.retrieved else ""
    return f"**{inline(name)}** {code(item.place)}{retrieved}\n{fenced(item.quote)}"
