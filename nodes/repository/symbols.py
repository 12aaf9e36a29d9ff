"""The names that a file defines, found by one regular expression for each family of languages.

Each rule starts at a line's beginning and has one group for the name, called after the kind of definition.
Every repetition is possessive or bounded, so the time is linear on any text.
"""

import re
from functools import cache
from typing import NamedTuple

from nodes.repository.kinds import extension_of, language_of


class Definition(NamedTuple):
    name: str
    path: str
    line: int
    kind: str
    """function, class, type, module, constant, table or selector."""


_NAME = r"[^\W\d][\w$]{0,120}+"
_INDENT = r"[ \t]*+"
_NOT_A_KEYWORD = r"(?!(?:if|for|foreach|while|switch|catch|return|else|new|throw|await|using|lock|function|do|case)\b)"
_MODIFIERS = (
    r"(?>(?:public|private|protected|internal|static|final|abstract|sealed|open|override|virtual|async|partial|data"
    r"|readonly|suspend|inline|synchronized|default|export|declare|case|implicit|fileprivate|mutating) ){0,6}+"
)
_TYPES = rf"{_INDENT}{_MODIFIERS}(?:enum class|class|interface|enum|record|struct|trait|object|protocol) (?P<class>N)"
_TYPED_METHOD = (
    rf"{_INDENT}{_MODIFIERS}(?:<[^>\n]{{1,80}}> )?{_NOT_A_KEYWORD}[\w.]{{1,80}}+(?:<[^()\n=]{{1,120}}>)?[\[\]?]{{0,4}}"
    rf" (?P<function>N)(?:<[\w, ]{{1,40}}>)?(?:\(| \{{ get)"
)
_SCRIPT = [
    rf"{_INDENT}{_MODIFIERS}function\*? (?P<function>N)",
    rf"{_INDENT}{_MODIFIERS}class (?P<class>N)",
    rf"{_INDENT}{_MODIFIERS}(?:interface|enum|type) (?P<type>N)(?= ?[<={{]| extends)",
    rf"{_INDENT}(?:export )?(?:const |let |var |[\w.]{{1,60}}\.)?(?P<function>N) ?[=:] (?:async )?"
    r"(?:function\b|(?:\([^()\n]{0,200}+\)|\w{1,40}+)(?::[^=\n]{1,80}+| )=> \{|useCallback\()",
    r"(?:export )?const (?P<function>N)(?::[^=\n]{1,80}+| )= (?:async )?\(",
    r"(?:export )?const (?P<constant>N)",
    rf"[ \t]++{_MODIFIERS}(?:[gs]et )?{_NOT_A_KEYWORD}(?P<function>N) ?\([^()\n]{{0,200}}+\)(?::[^{{\n]{{1,80}}+| )\{{",
]
_C = [
    r"(?:typedef )?(?:struct|class|enum|union) (?P<class>N)\s{0,2}[{:]",
    r"#define (?P<constant>N)",
    rf"{_NOT_A_KEYWORD}(?:[\w:<>]{{1,60}}+[ *&]{{1,4}}+){{0,5}}(?:\w{{1,60}}::)?(?P<function>N)\((?![^\n]{{0,200}};\n)",
]
_RULES = {
    "Python": [
        rf"{_INDENT}(?:async |cp?)?def (?P<function>N)",
        rf"{_INDENT}class (?P<class>N)",
        r"(?P<constant>[A-Z_][A-Z0-9_]{2,120}+)(?::[^=\n]{1,80}+| )= ",
    ],
    **dict.fromkeys(["JavaScript", "TypeScript", "Vue", "Svelte", "Astro"], _SCRIPT),
    "Go": [
        r"func (?:\([^)\n]{1,120}+\) )?(?P<function>N)",
        r"type (?P<type>N)",
        r"(?:const|var) (?P<constant>N)",
    ],
    "Rust": [
        rf"{_INDENT}(?:pub(?:\(\w{{1,10}}\))? )?(?:(?:async|const|unsafe|extern \"C\") ){{0,3}}fn (?P<function>N)",
        rf"{_INDENT}(?:pub(?:\(\w{{1,10}}\))? )?(?:struct|enum|trait|type|union) (?P<type>N)",
        rf"{_INDENT}(?:pub(?:\(\w{{1,10}}\))? )?(?:const|static) (?P<constant>N)",
        r"macro_rules! (?P<function>N)",
    ],
    "Ruby": [
        rf"{_INDENT}(?:def (?:self\.)?|scope :|task :?)(?P<function>N)",
        rf"{_INDENT}class (?:\w{{1,60}}::){{0,6}}(?P<class>N)",
        rf"{_INDENT}module (?:\w{{1,60}}::){{0,6}}(?P<module>N)",
        rf"{_INDENT}(?P<constant>[A-Z][A-Z0-9_]{{2,120}}+) = ",
        rf"{_INDENT}create_table[ (][:\"'](?P<table>N)",
    ],
    "PHP": [
        _TYPES,
        rf"{_INDENT}{_MODIFIERS}function &?(?P<function>N)",
        rf"{_INDENT}{_MODIFIERS}const (?P<constant>N)",
    ],
    **dict.fromkeys(["Java", "C#", "Dart"], (_TYPES, _TYPED_METHOD)),
    **dict.fromkeys(
        ["Kotlin", "Scala", "Swift", "Groovy"],
        (_TYPES, rf"{_INDENT}{_MODIFIERS}(?:fun|func|def) (?:<[^>\n]{{1,80}}> )?(?:\w{{1,60}}\.)?(?P<function>N)"),
    ),
    **dict.fromkeys(["C", "C++", "Objective-C"], _C),
    "Elixir": [
        rf"{_INDENT}defmodule (?:\w{{1,60}}\.){{0,8}}(?P<module>N)",
        rf"{_INDENT}def(?:p|macro)? (?P<function>N)",
    ],
    "Erlang": [r"(?P<function>N)\([^\n]{0,200} ->"],
    "Haskell": [r"(?P<function>N) ::", r"(?:data|newtype|type|class) (?P<type>N)"],
    "Clojure": [r"\(def\w{0,10}-? (?P<function>[\w?!*-]{1,120})"],
    "F#": [r" {0,4}let (?:rec |private |inline ){0,3}(?P<function>N)", r"type (?P<type>N)"],
    "Lua": [rf"{_INDENT}(?:local )?function (?:\w{{1,60}}[.:]){{0,4}}(?P<function>N)"],
    "Perl": [r"sub (?P<function>N)"],
    "R": [r"(?P<function>[\w.]{1,120}+) ?(?:<-|=) ?function"],
    "Zig": [rf"{_INDENT}(?:pub )?fn (?P<function>N)", r"(?:pub )?const (?P<type>N) = (?:struct|enum|union)"],
    "Shell": [rf"{_INDENT}(?:function|def) (?P<function>[\w-]{{1,120}})", r"(?P<function>[\w-]{1,120}+) ?\(\)"],
    "SQL": [
        rf"{_INDENT}(?i:create (?:or replace )?(?:table|view|function|type) (?:if not exists )?)"
        r"(?:\w{1,60}\.)?[\"`]?(?P<table>N)",
        r"-- name: (?P<function>[\w-]{1,120})",
    ],
    "CSS": [r" {0,4}[a-z]{0,10}[.#](?P<selector>[A-Za-z][\w-]{2,120}+)(?=[^\n;]{0,200}[{,]\n)"],
    "proto": [rf"{_INDENT}(?:message|service|enum) (?P<type>N)", rf"{_INDENT}rpc (?P<function>N)"],
    "prisma": [r"(?:model|enum) (?P<table>N)"],
    **dict.fromkeys(["graphql", "gql"], (r"(?:type|input|enum|interface|union) (?P<type>N)",)),
}


def has_definitions(path: str) -> bool:
    return (language_of(path) or extension_of(path)) in _RULES


def definitions_in(path: str, text: str) -> list[Definition]:
    pattern = _pattern(language_of(path) or extension_of(path))
    if pattern is None:
        return []
    found, text, line, position = [], f"\n{text}\n", 0, 0
    for match in pattern.finditer(text):
        group = match.lastgroup or ""
        line += text.count("\n", position, match.start() + 1)
        position = match.start() + 1
        found.append(Definition(match[group], path, line, group.partition("_")[0]))
    return found


@cache
def _pattern(language: str) -> re.Pattern[str] | None:
    rules = [
        re.sub(r"\(\?P<(\w+)>", rf"(?P<\1_{number}>", rule).replace(">N)", f">{_NAME})")
        for number, rule in enumerate(_RULES.get(language, ()))
    ]
    return re.compile(f"\n(?:{'|'.join(rules)})") if rules else None
