"""Turning the matches of a query into imports."""

import re
from dataclasses import dataclass, field

from tree_sitter import Node

from nodes.code.grammars import Match
from nodes.code.syntax import contains, first_line_of, last_line_of, text_of

WHOLE_MODULE = ""
EVERYTHING = "*"
_MAJOR_VERSION = re.compile(r"[/.]v\d+$")


@dataclass
class Import:
    module: str
    """As written: `..core.db`, `@/lib/db`, `net/http`, `crate::db`, `java.util`, `App\\Models`."""

    line: int
    last_line: int
    bound: dict[str, str] = field(default_factory=dict)
    """Each name that the importing file gains, with the module's name for it or `WHOLE_MODULE`."""

    defaults: set[str] = field(default_factory=set)
    """Those of the bound names that stand for a JavaScript module's default export."""

    @property
    def names(self) -> list[str]:
        """What is taken from the module, under its own names. Empty if the module itself is taken."""
        return list(dict.fromkeys(name for name in self.bound.values() if name != WHOLE_MODULE))


def imports_from(matches: list[Match]) -> list[Import]:
    """One for each module of each statement, in the order of the file."""
    groups = [(match.captures["group"], match.captures["prefix"]) for match in matches if "group" in match.captures]
    statements = [match.captures[key] for match in matches for key in ("statement", "import") if key in match.captures]
    imports: dict[tuple[int, str], Import] = {}
    for match in sorted((match for match in matches if match.captures.keys() & {"module", "path"}), key=_position):
        source = match.captures.get("module") or match.captures["path"]
        statement = match.captures.get("import") or next((s for s in statements if contains(s, source)), source)
        module, name = _split_path(match, groups) if "path" in match.captures else _module_and_name(match)
        key = (source.start_byte if "module" in match.captures else statement.start_byte, module)
        found = imports.setdefault(key, Import(module, first_line_of(statement), last_line_of(statement)))
        if local := _local_name(match, module, name):
            found.bound[local] = local if name == "default" else name
            if name == "default" or _stands_outside_braces(match.captures.get("name")):
                found.defaults.add(local)
    return list(imports.values())


def _stands_outside_braces(name: Node | None) -> bool:
    """As `round` does in `import round from "./money"`."""
    return name is not None and name.parent is not None and name.parent.type == "import_clause"


def _position(match: Match) -> tuple[int, int]:
    source = match.captures.get("module") or match.captures["path"]
    return source.start_byte, match.captures.get("name", source).start_byte


def _module_and_name(match: Match) -> tuple[str, str]:
    module = text_of(match.captures["module"]).strip('"<>')
    if (prefix := match.settings.get("prefix")) and not module.startswith("."):
        module = prefix + module.lstrip("/")
    if "all" in match.captures:
        return module, EVERYTHING
    return module, text_of(match.captures["name"]) if "name" in match.captures else WHOLE_MODULE


def _split_path(match: Match, groups: list[tuple[Node, Node]]) -> tuple[str, str]:
    """A path's last part is the name that is taken. In `a::{b::c}` the path of `c` begins with its group's prefix."""
    path, separator = match.captures["path"], match.settings.get("separator") or "."
    prefixes = sorted((prefix for group, prefix in groups if contains(group, path)), key=lambda node: node.start_byte)
    whole = separator.join(text_of(node) for node in (*prefixes, path))
    module, _, name = "".join(whole.split()).removesuffix(f"{separator}self").strip(separator).rpartition(separator)
    return (module, name) if module else (name, WHOLE_MODULE)


def _local_name(match: Match, module: str, name: str) -> str:
    if "alias" in match.captures:
        return text_of(match.captures["alias"])
    if match.settings.get("binds") == "last":
        return _MAJOR_VERSION.sub("", module).rpartition("/")[2]
    return name or (module if "path" in match.captures or match.settings.get("binds") == "module" else "")
