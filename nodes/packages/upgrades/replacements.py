"""Find the replacement that a release itself names for something that it removed or deprecated."""

import re
from typing import NamedTuple

from nodes.common.evidence import lines_containing
from nodes.packages.archives import role_of
from nodes.packages.release import Release
from state.evidence import Evidence

_NAME = r"[`'\"{]{0,2}(?:@link |:\w+:`~?)?([@\w][\w.:#/@-]*\w)(?:\(\))?[`'\"}]{0,2}"
_REPLACEMENT = re.compile(
    rf"(?i:use|prefer|call|see) (?:the )?(?![a-z]+ (?!instead|method|function|option)){_NAME}[^.\n]{{0,40}}? instead"
    rf"|(?i:renamed|moved|migrate|switch) to (?:the )?(?:(?:\w+ ){{1,3}}(?=`))?{_NAME}"
    rf"|(?i:replaced (?:by|with)|in favou?r of|superseded by) (?:the )?{_NAME}|(?i:use) (?=[`{{]){_NAME}"
)
_NO_NAMES = ("a", "an", "it", "this", "that", "be", "new")
_MAX_MENTIONS = 40


class Replacement(NamedTuple):
    """The name to use instead of an old one, with the release's words that say so."""

    name: str
    evidence: Evidence


def find_replacement(name: str, module: str, old: Release | None, new: Release) -> Replacement | None:
    """Find what the new release, or else the old one, says to use instead of `name` of `module`.

    It does not tell whether the old name still works.
    """
    named = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)(?:\(\))?`* ?(?:(?:→|->|=>) ?`+([\w.:]+))?")
    for release in filter(None, (new, old)):
        for path, text in release.files.items():
            if role_of(path) == "manifest":
                continue
            for number, line in lines_containing(text, name, _MAX_MENTIONS):
                found = named.search(line)
                if not found or "`" not in line[: found.start()]:
                    continue
                replacement = found[1] or replacement_named_in(line[found.end() :][:120], name)
                if replacement and (evidence := release.cite(path, number)):
                    return Replacement(replacement, evidence)
    return None


def replacement_named_in(text: str, name: str = "") -> str | None:
    """Extract the new name from wording such as "use X instead" or "renamed to X". `name` is the old one."""
    flat = " ".join(re.sub(r"\n\s*(?:\*|//+|#)|[\"']\s*\n\s*f?[\"']", " ", text).split())
    offered = (found[found.lastindex or 0].lstrip("#") for found in _REPLACEMENT.finditer(flat[:2000]))
    return next((each for each in offered if each.lower() not in _NO_NAMES and each.partition(".")[0] != name), None)
