"""Version ranges in the style of npm and Cargo, as far as needed to choose among locked versions."""

import re

from nodes.project.ecosystems.model import version_order

_COMPARISON = re.compile(r"(\^|~|[<>]=?|=)?\s*+v?(\d[\w.+-]*)")


def fits_range(version: str, declared: str, bare: str = "=") -> bool:
    """`bare` is the operator that a version with none stands for: `=` for npm, `^` for Cargo."""
    have = (*version_order(version), 0, 0)[:3]
    return any(
        all(_holds(have, operator or bare, version_order(bound)[:3]) for operator, bound in _COMPARISON.findall(option))
        for option in re.sub(r"(\S+) - (\S+)", r">=\1 <=\2", declared[:200]).split("||")
    )


def _holds(have: tuple[int, ...], operator: str, bound: tuple[int, ...]) -> bool:
    cut = have[: len(bound)]
    if operator in ("^", "~"):
        fixed = 2 if operator == "~" else next((place + 1 for place, part in enumerate(bound) if part), len(bound))
        return cut >= bound and cut[:fixed] == bound[:fixed]
    return {"=": cut == bound, ">": cut > bound, ">=": cut >= bound, "<": cut < bound, "<=": cut <= bound}[operator]
