"""Each output format, by name. A renderer is imported only when it is used, so `--help` can list them quickly."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from state.brief import Brief

FORMATS = {
    "markdown": "nodes.briefs.markdown:render_markdown",
    "json": "nodes.briefs.data_formats:render_json",
    "html": "nodes.briefs.html:render_html",
    "recon": "nodes.briefs.recon:render_recon",
    "gem": "nodes.briefs.gem:render_gem",
    "research-result": "nodes.briefs.data_formats:render_research_result",
}


def render(brief: "Brief", format: str = "markdown") -> str:
    """Render the brief as text in one of the `FORMATS`."""
    if format not in FORMATS:
        raise ValueError(f"there is no format {format!r}; choose from {', '.join(FORMATS)}")
    module, _, name = FORMATS[format].partition(":")
    renderer: Callable[[Brief], str] = getattr(import_module(module), name)
    return renderer(brief)
