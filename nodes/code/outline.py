"""All that is known of one source file. Each part is worked out when it is first asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from tree_sitter import Tree

from nodes.code.definitions import Declaration, comment_runs, declaration_of, defining_nodes, scope_names
from nodes.code.grammars import QueryMatch, QuerySection, contains, first_line_of, grammar_for, name_of
from nodes.code.line_kinds import is_comment_line
from nodes.code.line_patterns import patterns_for
from nodes.code.references import Import, Reference, imports_from, references_among, tokens_of_line, tokens_of_tree
from nodes.code.strings import StringKey, keys_from, keys_in_markup, may_hold_routes, route_by_path
from nodes.common.evidence import lines_containing
from nodes.repository.kinds import extension_of, is_markup
from state.code import Definition

_LINES_PER_NAME = 200


@dataclass(frozen=True)
class Supertype:
    """A class, interface, trait or mixin that the type `heir` builds on."""

    heir: str
    name: str
    line: int


def definitions_in(path: str, text: str) -> list[Definition] | None:
    """List what a file defines. Gives None if it is in a language that we parse, and could not be parsed."""
    outline = Outline(path, text)
    return None if outline.failed_to_parse else outline.definitions


@lru_cache(maxsize=64)
def outline_of(path: str, text: str) -> "Outline":
    """One outline for all who ask about the same text, so that it is parsed once."""
    return Outline(path, text)


class Outline:
    """Give it unmasked text, since a mask can break the syntax. The strings that it hands out are masked."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self._grammar, self._patterns = grammar_for(path), patterns_for(path)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @property
    def failed_to_parse(self) -> bool:
        return bool(self._grammar and self.text) and self._tree is None

    @cached_property
    def definitions(self) -> list[Definition]:
        if self._patterns:
            return self._patterns.definitions_in(self.path, self.lines)
        found = [definition for definition, _ in defining_nodes(self._matches("definitions"), self.path)]
        if "import(" not in self.text and "require(" not in self.text:
            return found
        imported = {(name, each.line) for each in self.imports for name in each.bound}
        return [definition for definition in found if (definition.name, definition.line) not in imported]

    @cached_property
    def imports(self) -> list[Import]:
        return self._patterns.imports_in(self.lines) if self._patterns else imports_from(self._matches("imports"))

    @cached_property
    def declarations(self) -> list[Declaration]:
        """Its definitions as their callers see them. Empty for a language that has no grammar."""
        if not self._tree:
            return []
        found, root = defining_nodes(self._matches("definitions"), self.path), self._tree.root_node
        return [declaration_of(definition, node, root, self.lines) for definition, node in found]

    @cached_property
    def comments(self) -> list[tuple[int, int]]:
        """The first and last line of each comment at the top level."""
        return comment_runs(self._tree.root_node) if self._tree else []

    @cached_property
    def exported_as(self) -> dict[str, str]:
        """Its own name for each name that it exports in a list, or as its default."""
        pairs = ((match.captures.get("alias"), match.captures["name"]) for match in self._matches("exports"))
        return {name_of(alias or name): name_of(name) for alias, name in pairs}

    @cached_property
    def bases(self) -> list[Supertype]:
        scopes = scope_names(self._matches("definitions"))[::-1]
        bases = []
        for node in (match.captures["base"] for match in self._matches("bases")):
            if heir := next((name for scope, name in scopes if contains(scope, node)), None):
                bases.append(Supertype(heir, name_of(node), first_line_of(node)))
        return bases

    @cached_property
    def keys(self) -> list[StringKey]:
        """Its routes, the templates that it names and the messages that it shows."""
        keys = list(keys_from(self._matches("strings"), extension_of(self.path)))
        if is_markup(self.path):
            keys += keys_in_markup(self.text)
        if route := route_by_path(self.path):
            keys.append(StringKey("route", route, next((n for n, _ in lines_containing(self.text, "export ")), 1)))
        return sorted(dict.fromkeys(keys), key=lambda key: key.line)

    @property
    def routes(self) -> list[StringKey]:
        return [key for key in self.keys if key.kind == "route"] if may_hold_routes(self.path, self.text) else []

    def references(self, first: int, last: int) -> list[Reference]:
        """The names that those lines use. A definition's own name, and the names in an import, are no uses."""
        tokens = tokens_of_tree(self._tree.root_node, first, last) if self._tree else []
        if not self._tree or is_markup(self.path):
            parsed = {token.line for token in tokens if token.is_name} if self._grammar and self._grammar.script else ()
            lines = [(n, line) for n, line in enumerate(self.lines[first - 1 : last], first) if n not in parsed]
            tokens += [token for n, line in lines for token in tokens_of_line(line, n, is_markup=is_markup(self.path))]
        found = references_among(tokens)
        return [use for use in found if (use.name, use.line) not in self._defined and not self.is_import(use.line)]

    def references_to(self, name: str) -> Iterator[Reference]:
        for number, _ in lines_containing(self.text, name, _LINES_PER_NAME):
            yield from (reference for reference in self.references(number, number) if reference.name == name)

    def is_import(self, line: int) -> bool:
        return line in self._import_lines

    def is_comment(self, line: int) -> bool:
        return is_comment_line(self.lines[line - 1])

    def is_test(self, line: int) -> bool:
        """Whether the line is test code inside a source file."""
        return any(found.is_test and found.first_line <= line <= found.last_line for found in self.definitions)

    def routes_of(self, definition: Definition) -> list[StringKey]:
        """Those that its decorators, or its first line, give it."""
        return [route for route in self.routes if definition.first_line <= route.line <= definition.line]

    def named(self, name: str, near: int = 1) -> Definition | None:
        namesakes = (definition for definition in self.definitions if definition.name == name)
        return min(namesakes, key=lambda found: (not found.is_major, abs(found.line - near)), default=None)

    def around(self, line: int) -> Definition | None:
        """The innermost class, function or constant that holds `line`, or that it decorates."""
        holders = (
            found for found in self.definitions if found.is_major and found.first_line <= line <= found.last_line
        )
        return max(holders, key=lambda definition: definition.first_line, default=None)

    @cached_property
    def _tree(self) -> Tree | None:
        return self._grammar.parse(self.text) if self._grammar and self.text else None

    @cached_property
    def _defined(self) -> set[tuple[str, int]]:
        return {(definition.name, definition.line) for definition in self.definitions}

    @cached_property
    def _import_lines(self) -> set[int]:
        return {line for found in self.imports for line in range(found.line, found.last_line + 1)}

    def _matches(self, section: QuerySection) -> list[QueryMatch]:
        return self._grammar.matches(section, self._tree) if self._grammar and self._tree else []
