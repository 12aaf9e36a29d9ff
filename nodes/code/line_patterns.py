"""Find definitions and imports in languages that have no tree-sitter grammar, by matching single lines."""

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
    """One language's regular expressions for the lines that define or import something."""

    definitions: list[re.Pattern[str]]
    imports: list[re.Pattern[str]]

    def definitions_in(self, path: str, lines: list[str]) -> list[Definition]:
        """Find a file's definitions. Each one's body lasts while it is indented, as in any formatted code."""
        definitions: list[Definition] = []
        opened: list[tuple[int, int]] = []  # The indentation and the position in `definitions` of each open body.
        last_code_line = 0
        for number, line in enumerate([*lines, "."], 1):  # The extra line closes every body that is still open.
            if not line.strip():
                continue
            indent = len(line) - len(line.lstrip())
            while opened and indent <= opened[-1][0] and line.strip() != "{":
                position = opened.pop()[1]
                last = number if line.lstrip().startswith(_CLOSERS) else last_code_line
                definitions[position] = replace(definitions[position], last_line=last)
            last_code_line = number
            if (match := _first_match(self.definitions, line)) and (kind := match.lastgroup):
                owner = _owner(kind, definitions[opened[-1][1]] if opened else None)
                if owner or kind not in MEMBER_KINDS:
                    opened.append((indent, len(definitions)))
                    definitions.append(
                        Definition(match[kind], path, number, kind, owner, first_line=number, last_line=number)
                    )
        return definitions

    def imports_in(self, lines: list[str]) -> list[Import]:
        """Find the lines that import a module."""
        matches = ((number, _first_match(self.imports, line)) for number, line in enumerate(lines, 1))
        return [Import(match[1], number, number) for number, match in matches if match]


def patterns_for(path: str) -> LinePatterns | None:
    """Return the line patterns for a file's language, or None if it has none."""
    return _patterns(extension_of(path))


def _owner(kind: str, parent: Definition | None) -> str | None:
    """Name the type that owns a function or member defined inside `parent`. Inside a function, it is `UNNAMED`."""
    if not parent or kind not in ("function", *MEMBER_KINDS):
        return None
    return UNNAMED if parent.kind == "function" else parent.name


def _first_match(patterns: list[re.Pattern[str]], line: str) -> re.Match[str] | None:
    """Return the match of the first pattern that fits the line after its indentation."""
    indent = len(line) - len(line.lstrip())
    return next(filter(None, (pattern.match(line, indent) for pattern in patterns)), None)


@cache
def _patterns(extension: str) -> LinePatterns | None:
    """Compile the line patterns for a file extension, if its language has any."""
    entry = next((entry for entry in _entries() if extension in entry["extensions"]), None)
    return LinePatterns(_compiled(entry["definitions"]), _compiled(entry.get("imports", []))) if entry else None


def _compiled(patterns: list[str]) -> list[re.Pattern[str]]:
    """Compile patterns from the data file, with their placeholders such as `{name}` expanded."""
    for placeholder, meaning in _PLACEHOLDERS.items():
        patterns = [pattern.replace(placeholder, meaning) for pattern in patterns]
    return [re.compile(pattern) for pattern in patterns]


@cache
def _entries() -> list[dict[str, list[str]]]:
    """Load each language's extensions and patterns from the data file."""
    return list(tomllib.loads((DATA / "code" / "line_patterns.toml").read_text(encoding="utf-8"))["language"])
