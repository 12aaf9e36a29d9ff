"""How files and functions are named."""

import re
from collections import Counter
from collections.abc import Iterable

_STYLES = re.compile(
    r"(?P<snake>_?[a-z\d]++(?>_[a-z\d]++)++)|(?P<kebab>[a-z\d]++(?>-[a-z\d]++)++)"
    r"|(?P<camel>[a-z\d]++(?>[A-Z][a-z\d]*+)++)|(?P<pascal>(?>[A-Z][a-z\d]++){2,}+)"
)
_LABELS = {"snake": "snake_case", "kebab": "kebab-case", "camel": "camelCase", "pascal": "PascalCase"}


def style_of(name: str) -> str | None:
    """None for a single word, which fits every style."""
    match = _STYLES.fullmatch(name)
    return _LABELS[match.lastgroup] if match and match.lastgroup else None


def usual_style(named: Iterable[tuple[str, str]]) -> tuple[str, list[str], int]:
    """From names and their places: the commonest style, the places that have it, and how many have any."""
    styled = [(style, place) for name, place in named if (style := style_of(name))]
    usual = next(iter(Counter(style for style, _ in styled).most_common(1)), ("", 0))[0]
    return usual, [place for style, place in styled if style == usual], len(styled)
