"""One file's definitions with their extents and owners, and the names that its lines use."""

import math
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from nodes.common.evidence.quoting import lines_holding
from nodes.repository.symbols import Definition

UNKNOWN = "?"
"""The qualifier of a member of something with no name, as in `find().save()`."""

_LINE_LIMIT = 400
_BODY_LIMIT = 2000
_COMMENT_STARTS = ("#", "//", "/*", "*", "--", "<!--")
_CONTINUATIONS = (")", "]", "{", "where", "rescue", "ensure", "private:", "public:", "protected:", *_COMMENT_STARTS)
_DECORATORS = ("@", "[", "#[")
_TYPE = re.compile(r"\b(?:class|interface|trait|struct|enum|record|object|module|defmodule|type|extension) +([\w:.]+)")
_IMPLEMENTATION = re.compile(r"\s*impl\b(?:<[^{]*?>)? ++(?:[^{]* for ++)?&?([\w:]+)")
_RECEIVER = re.compile(r"func \((?:\w+ +)?\*?(\w+)")
_NAMESPACE = re.compile(r"\s*(?:pub |export |declare )*(?:namespace|mod|if|else|try|except|<script|var \(|const \()")
_NOT_CODE = re.compile(r"""(?<![\w&<])[rb]?(?:"(?>[^"\\]|\\.)*+"|'(?>[^'\\]|\\.)*+')|(?:^|\s)(?:#(?![\[{])|//).*""")
_USE = re.compile(r"(?<![\w$])(?P<name>[A-Za-z_$][\w$]*+)(?P<call>[?!]?(?:(?:::)?<[\w\s,.\[\]]*+>)?\()?")
_QUALIFIER = re.compile(r"([\w$]*+)(?:[?&!]?(?<!\.)\.|::|\??->)\Z")
_IMPORT_LINE = re.compile(r"\s*(?:import|from|use|using|require|pub use|export \{|export \*|package)\b(?!\()")
_TEST_MODULE = re.compile(r"^#\[cfg\(test\)\]\n(?:#.*\n)?(?:pub )?mod \w+ \{", re.M)
_FILTERED_ACTIONS = re.compile(r"\b(?:only|except)(?::| =>).*")
_WORD = re.compile(r"\w++")
_ROUTE = re.compile(r"""["'](/[\w/.{}<>:-]*+)["']""")


class Symbol(NamedTuple):
    name: str
    path: str
    line: int
    is_type: bool = False

    owner: str | None = None
    """The class or other type of which it is a member; `UNKNOWN` inside a function or an object literal."""

    is_test: bool = False
    """It is test code inside a source file."""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"

    @property
    def label(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner not in (None, UNKNOWN, self.name) else self.name


class Use(NamedTuple):
    name: str
    qualifier: str | None
    line: int
    called: bool


class Outline:
    def __init__(self, path: str, text: str, defined: Callable[[], list[Definition]]) -> None:
        self.path, self.text = path, text
        self._defined = defined
        self._owners: dict[tuple[int, int], str | None] = {}

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def definitions(self) -> list[tuple[int, str]]:
        return [(found.line, found.name) for found in self._defined()]

    def named(self, name: str, near: int = 1) -> Symbol | None:
        lines = [line for line, defined in self.definitions if defined == name]
        return self.symbol(name, min(lines, key=lambda line: abs(line - near))) if lines else None

    def around(self, line: int) -> Symbol | None:
        """The innermost definition that holds `line`, or that it decorates."""
        while line < len(self.lines) and self.lines[line - 1].lstrip().startswith(_DECORATORS):
            line += 1
        for first, name in [found for found in reversed(self.definitions) if found[0] <= line][:60]:
            if self.last_line(first) >= line:
                return self.symbol(name, first)
        return None

    def symbol(self, name: str, line: int) -> Symbol:
        text = self._line(line)
        declared = _TYPE.search(text)
        is_type = bool(declared and _last_part(declared[1]) == name)
        receiver = _RECEIVER.match(text)
        owner = receiver[1] if receiver else None if is_type else self._owner(line)
        return Symbol(name, self.path, line, is_type, owner, line > self.tests_from)

    @cached_property
    def tests_from(self) -> float:
        """Rust keeps a file's tests at its end."""
        module = _TEST_MODULE.search(self.text) if self.path.endswith(".rs") else None
        return self.text.count("\n", 0, module.start()) if module else math.inf

    def uses_within(self, symbol: Symbol) -> Iterator[Use]:
        in_docstring, defined = False, set(self.definitions)
        for number in range(symbol.line, self.last_line(symbol.line) + 1):
            text = self._line(number)
            quotes = text.count('"""')
            if not in_docstring and not quotes:
                yield from (use for use in uses_in(text, number) if (number, use.name) not in defined)
            in_docstring ^= quotes % 2 == 1

    def route_of(self, symbol: Symbol) -> str | None:
        """The longest fixed part of the URL path under which a decorator or the line itself serves `symbol`."""
        number, paths = symbol.line, []
        while number > max(symbol.line - 8, 0) and (text := self._line(number).strip()) not in ("", "}"):
            paths += _ROUTE.findall(text)
            number -= 1
        return max((part for path in paths for part in re.split(r"/[{<:][^/]*", path)), key=len, default=None)

    def _line(self, number: int) -> str:
        return self.lines[number - 1][:_LINE_LIMIT] if 0 < number <= len(self.lines) else ""

    def last_line(self, first: int) -> int:
        """A body lasts while it is indented, which holds for formatted code in any language."""
        indent, last = _indent(self._line(first)), first
        for number, text in enumerate(self.lines[first : first + _BODY_LIMIT], first + 1):
            code = text.lstrip()
            if code and len(text) - len(code) > indent:
                last = number
            elif code and not code.startswith(_CONTINUATIONS) and not (code[0] == "}" and code.endswith("{")):
                break
        return last

    def _owner(self, line: int) -> str | None:
        indent = _indent(self._line(line))
        passed, owner = [line], None
        for number in range(line - 1, 0, -1) if indent else ():
            if (number, indent) in self._owners:
                owner = self._owners[number, indent]
                break
            text = self.lines[number - 1]
            if text[:indent].strip() and not text.lstrip().startswith(_CONTINUATIONS):
                named = _IMPLEMENTATION.match(text[:_LINE_LIMIT]) or _TYPE.search(text[:_LINE_LIMIT])
                owner = _last_part(named[1]) if named else None if _NAMESPACE.match(text) else UNKNOWN
                break
            passed.append(number)
        self._owners.update(((number, indent), owner) for number in passed)
        return owner


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(_COMMENT_STARTS) and not line.lstrip().startswith("#[")


def is_import(line: str) -> bool:
    return bool(_IMPORT_LINE.match(line))


def uses_in(line: str, number: int) -> Iterator[Use]:
    """The names in one line of code, without its strings and comments."""
    if is_comment(line) or is_import(line):
        return
    code = _FILTERED_ACTIONS.sub("", _NOT_CODE.sub(" ", line[:_LINE_LIMIT]))
    for match in _USE.finditer(code):
        start = match.start()
        qualified = _QUALIFIER.search(code, max(start - 80, 0), start) if code[start - 1 : start] in ".:>" else None
        if code.startswith("=", match.end()) and not code.startswith("==", match.end()) and not match["call"]:
            continue  # A keyword argument or an attribute.
        qualifier = (qualified[1].lstrip("$") or UNKNOWN) if qualified else None
        yield Use(match["name"], qualifier, number, bool(match["call"]))


def lines_naming(text: str, name: str, limit: int = 40) -> Iterator[tuple[int, str]]:
    """The first lines in which `name` is a whole identifier."""
    lines = lines_holding(text, name, 25 * limit)
    return islice(((number, line) for number, line in lines if name in _WORD.findall(line, 0, _LINE_LIMIT)), limit)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _last_part(name: str) -> str:
    return re.split(r"[:.]+", name.rstrip(":."))[-1]
