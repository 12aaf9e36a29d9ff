"""What a release itself says of a name that it no longer declares: whether it still works, and what replaces it."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from nodes.code.outline import outline_of
from nodes.common.evidence.quoting import lines_holding
from nodes.research.sources.packages.selection import role_of
from nodes.research.sources.packages.surface import Surface
from state.evidence import Evidence

_NAME = r"[`'\"{]{0,2}(?:@link |:\w+:`~?)?([@\w][\w.:#/@-]*\w)(?:\(\))?[`'\"}]{0,2}"
_REPLACEMENT = re.compile(
    rf"(?i:use|prefer|call|see) (?:the )?(?![a-z]+ (?!instead|method|function|option)){_NAME}[^.\n]{{0,40}}? instead"
    rf"|(?i:renamed|moved|migrate|switch) to (?:the )?(?:(?:\w+ ){{1,3}}(?=`))?{_NAME}"
    rf"|(?i:replaced (?:by|with)|in favou?r of|superseded by) (?:the )?{_NAME}|(?i:use) (?=[`{{]){_NAME}"
)
_NO_NAMES = ("a", "an", "it", "this", "that", "be", "new")
_GONE = re.compile(r"remov|has been moved to|no longer (?:exist|available|support)", re.I)
_KEPT = re.compile(r"deprecat|moved|redirect|compat|legacy", re.I)
_MOST_MENTIONS = 40


class Fate(NamedTuple):
    kind: Literal["removed", "renamed", "deprecated"]
    replacement: str | None = None
    evidence: Evidence | None = None


def replacement_in(text: str, name: str = "") -> str | None:
    flat = " ".join(re.sub(r"\n\s*(?:\*|//+|#)|[\"']\s*\n\s*f?[\"']", " ", text).split())
    offered = (found[found.lastindex or 0].lstrip("#") for found in _REPLACEMENT.finditer(flat[:2000]))
    return next((each for each in offered if each.lower() not in _NO_NAMES and each.partition(".")[0] != name), None)


def fate_of(name: str, module: str, new: Surface) -> Fate:
    """Code that keeps a name working, or explains its end, has it in a string."""
    fates = list(_in_strings(name, module, new))
    told = max(fates, key=lambda fate: (bool(fate.replacement), fate.kind != "deprecated"), default=Fate("removed"))
    return (
        told if told.replacement else next((fate._replace(kind=told.kind) for fate in _in_documents(name, new)), told)
    )


def _in_strings(name: str, module: str, new: Surface) -> Iterator[Fate]:
    qualified = rf"(?:{re.escape(module)}[:.])?" if module else ""
    quoted = re.compile(rf"""(["'`]){qualified}{re.escape(name)}\1(?: ?(?::|=>) ?["']([\w.:/]+)["'])?""")
    for path, text in new.sources.items():
        for number, line in lines_holding(text, name, _MOST_MENTIONS) if not path.endswith(".xml") else ():
            if (found := quoted.search(line)) and not outline_of(path, text).is_comment(number):
                holder = outline_of(path, text).around(number)
                context = f"{holder.name if holder else ''} {line}"
                is_code = found[1] != "`"
                if is_code or _GONE.search(line):
                    kind: Literal["removed", "renamed", "deprecated"] = (
                        "removed"
                        if _GONE.search(context)
                        else "renamed"
                        if "renam" in context.lower()
                        else "deprecated"
                    )
                    mapped = found[2] if found[2] and (kind == "renamed" or _KEPT.search(context)) else None
                    yield Fate(
                        kind, mapped or replacement_in(line[found.end() :], name), new.release.cite(path, number)
                    )


def _in_documents(name: str, new: Surface) -> Iterator[Fate]:
    named = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)(?:\(\))?`* ?(?:(?:→|->|=>|\|) ?`+([\w.:]+))?")
    for path, text in new.release.files.items():
        for number, line in (
            lines_holding(text, name, _MOST_MENTIONS) if role_of(path) in ("changelog", "docs", "readme") else ()
        ):
            found = named.search(line)
            if (
                found
                and "`" in line[: found.start()]
                and (replacement := found[1] or replacement_in(line[found.end() :][:120], name))
            ):
                yield Fate("removed", replacement, new.release.cite(path, number))
