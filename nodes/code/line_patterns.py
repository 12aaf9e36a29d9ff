"""Definitions and imports of the languages that have no grammar, by patterns over single lines."""

import re
import tomllib
from dataclasses import dataclass, replace
from functools import cache

from configs.data_files import DATA
from nodes.code.references import Import
from nodes.repository.kinds import extension_of
from state.code import MEMBER_KINDS, UNNAMED, Definition

_PLACEHOLDERS = {
    "{name}": r"[^\W\d][\w$]{0,120}+",
    "{modifiers}": r"(?>(?:public|private|protected|internal|fileprivate|friend|static|shared|final|abstract|sealed"
    r"|open|override|overrides|async|partial|case|implicit|mutating) ){0,6}+",
}
_CLOSERS = ("}", ")", "]", "end", "End ")


@dataclass(frozen=True)
class LinePatterns:
    definitions: list[re.Pattern[str]]
    imports: list[re.Pattern[str]]

    def definitions_in(self, path: str, lines: list[str]) -> list[Definition]:
        """A body lasts while it is indented, which holds for formatted code in any language."""
        definitions: list[Definition] = []
        opened: list[tuple[int, int]] = []
        last_code = 0
        for number, line in enumerate([*lines, "."], 1):
            if not line.strip():
                continue
            indent = len(line) - len(line.lstrip())
            while opened and indent <= opened[-1][0] and line.strip() != "{":
                place = opened.pop()[1]
                last = number if line.lstrip().startswith(_CLOSERS) else last_code
                definitions[place] = replace(definitions[place], last_line=last)
            last_code = number
            if (match := _first_match(self.definitions, line)) and (kind := match.lastgroup):
                owner = _owner(kind, definitions[opened[-1][1]] if opened else None)
                if owner or kind not in MEMBER_KINDS:
                    opened.append((indent, len(definitions)))
                    definitions.append(Definition(match[kind], path, number, kind, owner, number, number))
        return definitions

    def imports_in(self, lines: list[str]) -> list[Import]:
        matches = ((number, _first_match(self.imports, line)) for number, line in enumerate(lines, 1))
        return [Import(match[1], number, number) for number, match in matches if match]


def patterns_for(path: str) -> LinePatterns | None:
    return _patterns(extension_of(path))


def _owner(kind: str, holder: Definition | None) -> str | None:
    if not holder or kind not in ("function", *MEMBER_KINDS):
        return None
    return UNNAMED if holder.kind == "function" else holder.name


def _first_match(patterns: list[re.Pattern[str]], line: str) -> re.Match[str] | None:
    indent = len(line) - len(line.lstrip())
    return next(filter(None, (pattern.match(line, indent) for pattern in patterns)), None)


@cache
def _patterns(extension: str) -> LinePatterns | None:
    entry = next((entry for entry in _entries() if extension in entry["extensions"]), None)
    return LinePatterns(_compiled(entry["definitions"]), _compiled(entry.get("imports", []))) if entry else None


def _compiled(patterns: list[str]) -> list[re.Pattern[str]]:
    for placeholder, meaning in _PLACEHOLDERS.items():
        patterns = [pattern.replace(placeholder, meaning) for pattern in patterns]
    return [re.compile(pattern) for pattern in patterns]


@cache
def _entries() -> list[dict[str, list[str]]]:
    return list(tomllib.loads((DATA / "code" / "line_patterns.toml").read_text(encoding="utf-8"))["language"])
