"""What a source file imports, read with regular expressions so that broken code gives what it can."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from nodes.repository.kinds import language_of

WHOLE_MODULE = ""


class Import(NamedTuple):
    module: str
    """As written: `..core.db`, `@/lib/db`, `net/http`, `crate::db`, `java.util`, `App\\Models`."""

    names: list[str]
    """What is taken from it, under the module's own names; `*` for all, empty for the module itself."""

    line: int

    bound: dict[str, str]
    """Each name that the importing file gains, with the module's name for it or `WHOLE_MODULE`."""


_Found = Iterator[tuple[int, str, dict[str, str]]]


def _lazily(pattern: str, flags: int = 0) -> Callable[[], re.Pattern[str]]:
    """A run meets few languages, and compiling the patterns of all would take longer than using them."""
    return partial(re.compile, pattern, flags)


_PYTHON_STRING = _lazily(r'"""(?>[^"]++|"(?!""))*+(?:"""|\Z)|\'\'\'(?>[^\']++|\'(?!\'\'))*+(?:\'\'\'|\Z)')
_PYTHON = _lazily(
    r"^[ \t]*+(?:from[ \t]++([\w.]++)[ \t]++import\b[ \t]*+(?:\(([^()]*+)\)|((?>\\\n|[^\n#;])*+))"
    r"|import[ \t]++((?>\\\n|[\w., \t])++))",
    re.M,
)
_SCRIPT = _lazily(
    r"""^[ \t]*+(?:import|export)\b(?:[ \t]++type\b)?
        (?P<clause>\s*+(?:[\w$]++\s*+,\s*+)?(?:\{[^{}]*+\}|\*(?:\s++as\s++[\w$]++)?|[\w$]++))
        \s*+from\s*+["'](?P<module>[^"'\n]++)["']
    |^[ \t]*+import\s*+["'](?P<bare>[^"'\n]++)["']""",
    re.M | re.X,
)
_SCRIPT_CALL = _lazily(r"""(?:require|import)\(\s*+["']([^"'\n]++)["']\s*+\)""")
_SCRIPT_TARGET = _lazily(r"(?:const|let|var|import)\s++(\{[^{}]*+\}|[\w$]++)\s*+=\s*+(?:await\s++)?\Z")
_GO = _lazily(r"^import[ \t]*+(?:\([^()]*+\)|[^\n]*+)", re.M)
_GO_ENTRY = _lazily(r'(?:^import|^|\()[ \t]*+(?:([\w.]++)[ \t]++)?"([^"\n]++)"', re.M)
_RUST = _lazily(
    r"^[ \t]*+(?:pub(?:\([\w :]*+\))?[ \t]++)?(?:use[ \t]++((?>(?!\buse\b)[\w\s:{},*#]){1,4000}+);"
    r"|mod[ \t]++(\w++);|extern[ \t]++crate[ \t]++(\w++))",
    re.M,
)
_RUST_TOKEN = _lazily(r"[{},]|[^{},]++")
_RUBY = _lazily(r"""^[ \t]*+(require_relative|require_dependency|require)[ \t(]++["']([^"'\n]++)["']""", re.M)
_JVM = _lazily(
    r"^[ \t]*+import[ \t]++(?:static[ \t]++)?(\w++(?>\.\w++)*+)(?:\.(\*|\{[^{}]*+\}))?(?:[ \t]++as[ \t]++(\w++))?", re.M
)
_PHP = _lazily(
    r"^use[ \t]++(?:(?:function|const)[ \t]++)?\\?([\w\\]++)(?:\{([^{}]*+)\}|[ \t]++as[ \t]++(\w++))?[ \t]*+;"
    r"""|^[ \t]*+(?:require|include)(?:_once)?\b[^"'\n]{0,80}+["']([^"'\n]++)["']""",
    re.M,
)
_DOTNET = _lazily(
    r"^[ \t]*+(?:global[ \t]++)?(?:using|open)[ \t]++(?:static[ \t]++)?"
    r"(?:(\w++)[ \t]*+=[ \t]*+)?([\w.]++)[ \t]*+(?:;|$)",
    re.M,
)
_INCLUDE = _lazily(r"""^[ \t]*+#[ \t]*+(?:include|import)[ \t]*+["<]([^">\n]++)[">]""", re.M)
_SWIFT = _lazily(r"^[ \t]*+(?:@\w++[ \t]++)?import[ \t]++(?:(?:class|struct|enum|func)[ \t]++)?([\w.]++)", re.M)
_DART = _lazily(r"""^(?:import|export)[ \t]++["']([^"'\n]++)["']""", re.M)
_ELIXIR = _lazily(r"^[ \t]*+(?:alias|import|use|require)[ \t]++([A-Z]\w*+(?>\.\w++)*+)(?:\.\{([^{}]*+)\})?", re.M)
_COMMENT = re.compile(r"(?:#|//)[^\n]*+|/\*[^*]*+\*/")
_RENAMED_TYPE = re.compile(r"\s*+type\s*+(?::|as\b)")
_GO_VERSION = _lazily(r"[/.]v\d+$")


def imports_in(path: str, text: str) -> list[Import]:
    """The imports of the file at `path`, in their order; none for a language that is not known."""
    reader = _READERS.get(language_of(path) or "")
    found, line, position = [], 1, 0
    for offset, module, bound in sorted(reader(text), key=lambda item: item[0]) if reader else ():
        line, position = line + text.count("\n", position, offset), offset
        names = list(dict.fromkeys(name for name in bound.values() if name != WHOLE_MODULE))
        found.append(Import(module, names, line, bound))
    return found


def _listed(names: str) -> dict[str, str]:
    """`a, b as c` gives a for a, and b for c."""
    bound = {}
    for entry in _COMMENT.sub("", names).replace("\\\n", " ").strip("{} \n").split(","):
        parts = [part for part in entry.replace(":", " : ").split() if part not in ("as", ":", "=>")]
        parts = parts[1:] if parts[1:] and parts[0] == "type" and not _RENAMED_TYPE.match(entry) else parts
        if parts:
            bound[parts[-1]] = parts[0]
    return bound


def _matches_on_lines_with(word: str, pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """A pattern that starts with a line is tried at every character, and most of a file has no import."""
    position = 0
    while (found := text.find(word, position)) >= 0:
        start = text.rfind("\n", 0, found) + 1
        match = pattern.match(text, start) if start >= position else None
        yield from filter(None, [match])
        position = match.end() if match and match.end() > found else text.find("\n", found) + 1 or len(text)


def _python(text: str) -> _Found:
    strings = _PYTHON_STRING().finditer(text)
    string = next(strings, None)
    for match in _matches_on_lines_with("import", _PYTHON(), text):
        while string and string.end() <= match.start():
            string = next(strings, None)
        if string and string.start() < match.start():
            continue
        if match[1]:
            yield match.start(), match[1], _listed(match[2] or match[3] or "")
        else:
            for alias, module in _listed(match[4]).items():
                yield match.start(), module, {alias: WHOLE_MODULE}


def _script(text: str) -> _Found:
    for match in _SCRIPT().finditer(text):
        yield match.start(), match["module"] or match["bare"], _script_clause(match["clause"] or "")
    for match in _SCRIPT_CALL().finditer(text):
        start = max(match.start() - 400, 0)
        before = text[start : match.start()].rpartition("\n")[2]
        if before.lstrip().startswith(("//", "*")) or before[-1:].isalnum():
            continue
        target = _SCRIPT_TARGET().search(text, start, match.start())
        bound = {} if not target else _listed(target[1]) if "{" in target[1] else {target[1]: WHOLE_MODULE}
        yield match.start(), match[1], bound


def _script_clause(clause: str) -> dict[str, str]:
    """A default import stands under the name that the importer gives it, which is nearly always its own."""
    outside, _, inside = clause.partition("{")
    bound = _listed(outside) | _listed(inside)
    return {
        local: WHOLE_MODULE if name == "*" and local != "*" else local if name == "default" else name
        for local, name in bound.items()
    }


def _go(text: str) -> _Found:
    for block in _GO().finditer(text):
        for entry in _GO_ENTRY().finditer(text, block.start(), block.end()):
            local = entry[1] or _GO_VERSION().sub("", entry[2]).rpartition("/")[2]
            yield entry.start(2), entry[2], {"_": {}, ".": {"*": "*"}}.get(local, {local: WHOLE_MODULE})


def _rust(text: str) -> _Found:
    for match in _RUST().finditer(text):
        if name := match[2] or match[3]:
            yield match.start(), f"self::{name}" if match[2] else name, {name: WHOLE_MODULE}
            continue
        modules: dict[str, dict[str, str]] = {}
        for leaf in _rust_leaves(match[1]):
            full, _, alias = leaf.partition(" as ")
            full = full.removesuffix("::self").strip(":")
            module, _, name = full.rpartition("::")
            modules.setdefault(module or name, {})[alias or name] = name if module else WHOLE_MODULE
        yield from ((match.start(), module, bound) for module, bound in modules.items())


def _rust_leaves(tree: str) -> Iterator[str]:
    """`a::{b, c::{d}}` gives a::b and a::c::d."""
    prefixes, current = [""], ""
    for token in _RUST_TOKEN().findall(tree + ","):
        if token == "{":
            prefixes.append(prefixes[-1] + current)
        elif token in ",}" and current:
            yield prefixes[-1] + current
        if token == "}" and len(prefixes) > 1:
            prefixes.pop()
        current = "" if token in "{}," else " ".join(token.split())


def _ruby(text: str) -> _Found:
    for match in _RUBY().finditer(text):
        is_relative = match[1] == "require_relative" and not match[2].startswith(".")
        yield match.start(), f"./{match[2]}" if is_relative else match[2], {}


def _jvm(text: str) -> _Found:
    for match in _JVM().finditer(text):
        module, _, name = match[1].rpartition(".")
        if match[2]:
            yield match.start(), match[1], _listed(match[2])
        elif module:
            yield match.start(), module, {"*": "*"} if name == "_" else {match[3] or name: name}


def _php(text: str) -> _Found:
    for match in _PHP().finditer(text):
        if match[4]:
            yield match.start(), "./" + match[4].removeprefix("./").lstrip("/"), {}
        elif match[2]:
            yield match.start(), match[1].rstrip("\\"), _listed(match[2])
        else:
            module, _, name = match[1].rpartition("\\")
            yield match.start(), module or name, {match[3] or name: name if module else WHOLE_MODULE}


def _dotnet(text: str) -> _Found:
    for match in _DOTNET().finditer(text):
        yield match.start(), match[2], {match[1]: WHOLE_MODULE} if match[1] else {}


def _elixir(text: str) -> _Found:
    for match in _ELIXIR().finditer(text):
        yield match.start(), match[1], _listed(match[2]) if match[2] else {match[1].rpartition(".")[2]: WHOLE_MODULE}


def _modules_only(pattern: Callable[[], re.Pattern[str]]) -> Callable[[str], _Found]:
    return lambda text: ((match.start(), match[1], {}) for match in pattern().finditer(text))


_READERS: dict[str, Callable[[str], _Found]] = {
    "Python": _python,
    **dict.fromkeys(("JavaScript", "TypeScript", "Vue", "Svelte", "Astro"), _script),
    "Go": _go,
    "Rust": _rust,
    "Ruby": _ruby,
    **dict.fromkeys(("Java", "Kotlin", "Scala", "Groovy"), _jvm),
    "PHP": _php,
    **dict.fromkeys(("C#", "F#"), _dotnet),
    **dict.fromkeys(("C", "C++", "Objective-C"), _modules_only(_INCLUDE)),
    "Swift": _modules_only(_SWIFT),
    "Dart": _modules_only(_DART),
    "Elixir": _elixir,
}
