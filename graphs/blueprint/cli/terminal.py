"""What a terminal gets instead of plain lines: live progress, and a rendered brief. Rich honours NO_COLOR."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from nodes.briefs.page import page_of
from nodes.briefs.text import CODE_SPAN, Item, Section
from nodes.common.wording import one_line, printable
from state.brief import Brief
from state.evidence import QUOTES_ARE_DATA
from state.metrics import Progress

_STATE_STYLES = {"ready": "green", "not ready": "yellow", "neutral": ""}
_QUOTE_LINES = 6


@contextmanager
def live_progress() -> Iterator[Callable[[Progress], None]]:
    """One line per step and researcher, with a spinner until it is done."""
    rows: dict[tuple[str, str], tuple[RenderableType, str, str]] = {}
    started: dict[tuple[str, str], float] = {}

    def table() -> Table:
        grid = Table.grid(padding=(0, 1))
        for _ in range(4):
            grid.add_column(no_wrap=True)
        for (step, topic), (mark, seconds, summary) in list(rows.items()):
            detail = one_line(
                f"{topic}: {summary}" if topic and summary else topic or summary, max(20, console.width - 24)
            )
            grid.add_row(mark, step, Text(seconds, "dim", justify="right"), Text(detail, "dim"))
        return grid

    def listen(progress: Progress) -> None:
        key = progress.step, progress.topic
        if progress.done:
            seconds = f"{time.monotonic() - started.pop(key):.1f}s" if key in started else ""
            mark = Text("!", "yellow") if progress.failed else Text("✓", "green")
            rows[key] = mark, seconds, progress.summary
        else:
            started[key], rows[key] = time.monotonic(), (Spinner("dots"), "", "")

    console = Console(stderr=True)
    with Live(console=console, get_renderable=table, refresh_per_second=10, redirect_stdout=False):
        yield listen


def show_brief(brief: Brief) -> None:
    """The evidence comes first, so that the page is what stays on the screen."""
    console, page = Console(highlight=False), page_of(brief)
    quotes = page.outside_quotes(brief.evidence)
    if quotes:
        console.print(Text("\nEvidence", "bold"))
    for name, item in quotes.items():
        lines = printable(item.quote).split("\n")
        console.print(Text.assemble((one_line(name), "magenta"), " ", (one_line(item.place), "cyan")))
        quote = "\n".join(lines[:_QUOTE_LINES] + (["…"] if lines[_QUOTE_LINES:] else []))
        console.print(Padding(Text(quote, "dim", no_wrap=True, overflow="ellipsis"), (0, 0, 0, 4)))
    console.rule(style="dim")
    console.print(_styled(page.title, "bold"))
    console.print(_styled(page.summary, _STATE_STYLES[page.state]))
    for section in page.sections:
        console.print()
        if section.title:
            console.print(_styled(section.heading, "bold"))
        console.print(_body(section, brief))
    console.print()
    console.print(_styled(f"{page.closing} {QUOTES_ARE_DATA}", "dim"))


def _body(section: Section, brief: Brief) -> RenderableType:
    if section.style == "prose":
        return Text(" ").join(_cited(item, brief) for item in section.items)
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for number, item in enumerate(section.items, 1):
        grid.add_row("•" if section.style == "bullets" else f"{number}.", _cited(item, brief))
    return grid


def _cited(item: Item, brief: Brief) -> Text:
    marks = _styled(f"[{item.citations(brief.evidence)}]" if item.evidence else "", "magenta")
    return Text.assemble(_styled(item.text), " ", marks)


def _styled(text: str, style: str = "") -> Text:
    pieces = CODE_SPAN.split(one_line(text))
    return Text.assemble(*((piece, "cyan" if odd % 2 else style) for odd, piece in enumerate(pieces)))
