"""Building markup so that whatever is not already markup is escaped."""

from html import escape

from nodes.common.wording import printable

_VOID = {"meta"}
_ENDS_A_LINE = {"head", "meta", "header", "section", "h1", "h2", "p", "li", "tr", "figure", "g"}


class Html(str):
    """Markup of our own. Joining it to other text gives plain text again."""


def tag(name: str, /, *children: str, **attributes: object) -> Html:
    """An attribute's `_` stands for `-`, and a last one is dropped: `data_line`, `class_`."""
    pairs = "".join(f' {key.rstrip("_").replace("_", "-")}="{_text(value)}"' for key, value in attributes.items())
    content = "".join(child if isinstance(child, Html) else _text(child) for child in children)
    end = "" if name in _VOID else f"</{name}>"
    return Html(f"<{name}{pairs}>{content}{end}" + ("\n" if name in _ENDS_A_LINE else ""))


def _text(value: object) -> str:
    return escape(printable(str(value)))
