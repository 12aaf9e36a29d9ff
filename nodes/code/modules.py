"""Which file of the repository an import names."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from typing import Any

from configs.reading import FileProblem, as_list, parse_json, table
from nodes.repository.kinds import LANGUAGES
from nodes.repository.paths import folder_prefix, prefixes_above, stem_of
from nodes.repository.repository import Repository

_FAMILIES = {
    **dict.fromkeys(("TypeScript", "Vue", "Svelte", "Astro"), "JavaScript"),
    **dict.fromkeys(("Kotlin", "Scala", "Groovy"), "Java"),
    **dict.fromkeys(("C++", "Objective-C"), "C"),
    "F#": "C#",
}
_SCRIPT_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".mts", ".cjs", ".vue", ".svelte", "", ".d.ts")
_PACKAGE_FILE = re.compile(r"(?:^|/)(?:__init__\.py|index\.[cm]?[jt]sx?|mod\.rs|lib\.rs)$")
_SCRIPT_ALIAS = re.compile(r"[@~#$]/?")
_GO_MODULE = re.compile(r'^module[ \t]+"?([^\s"]+)', re.M)


def family_of(path: str) -> str:
    """The language, with those that can call each other under one name."""
    language = LANGUAGES.get(path.rpartition(".")[2].lower(), "")
    return _FAMILIES.get(language, language)


@cache
def endings_of(family: str) -> tuple[str, ...]:
    return tuple(f".{ending}" for ending in LANGUAGES if family_of(f".{ending}") == family)


def is_package_file(path: str) -> bool:
    return bool(_PACKAGE_FILE.search(path))


def brings_in(target: str, path: str) -> bool:
    """Whether importing `target` can bring in what `path` defines: a package's file may pass on all below it."""
    return target in (path, folder_prefix(path) or "/") or (
        path.startswith(folder_prefix(target)) and is_package_file(target)
    )


class Modules:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._resolved: dict[tuple[str, str, str], str | None] = {}
        self._aliases: dict[str, list[tuple[str, str]]] = {}
        self._places: dict[str, Callable[[str, str, str], Iterable[str]]] = {
            "Python": self._python,
            "JavaScript": self._script,
            "Rust": self._rust,
            "Java": self._by_class_name,
            "PHP": self._by_class_name,
            "Ruby": self._by_file_name,
            "C": self._by_file_name,
            "Dart": self._by_file_name,
        }

    def resolve(self, importer: str, module: str, name: str = "") -> str | None:
        """The file that holds `name` of `module`, or a Go package's folder; None for what is not in the repository."""
        key = (importer, module, name)
        if key not in self._resolved:
            family = family_of(importer)
            places = self._places[family](importer, module, name) if family in self._places else ()
            found = next((place for place in places if place in self._repository), None)
            self._resolved[key] = self._go(module) if family == "Go" else found
        return self._resolved[key]

    def _python(self, importer: str, module: str, name: str) -> Iterator[str]:
        relative = module.lstrip(".")
        above = list(prefixes_above(importer))
        if dots := len(module) - len(relative):
            roots = above[dots - 1 : dots]
        else:
            roots = [folder for folder in above if f"{folder}__init__.py" not in self._repository] + self._python_roots
        for parts in ([relative, name], [relative]) if name else ([relative],):
            for root in roots:
                place = root + "/".join(filter(None, parts)).replace(".", "/")
                yield from (f"{place}.py", posixpath.join(place, "__init__.py"))

    @cached_property
    def _python_roots(self) -> list[str]:
        projects = map(folder_prefix, self._repository.named("pyproject.toml", "setup.py", "manage.py")[:50])
        return [folder + below for folder in dict.fromkeys(["", *projects]) for below in ("", "src/", "lib/")]

    def _script(self, importer: str, module: str, _name: str) -> Iterator[str]:
        for place in self._script_places(importer, module.partition("?")[0]):
            base = re.sub(r"\.[cm]?jsx?$", "", posixpath.normpath(place))
            yield from (base + ending for ending in _SCRIPT_ENDINGS)
            yield from (f"{base}/index{ending}".removeprefix("./") for ending in _SCRIPT_ENDINGS[:4])

    def _script_places(self, importer: str, module: str) -> Iterator[str]:
        if module.startswith("."):
            yield folder_prefix(importer) + module
            return
        for folder in prefixes_above(importer):
            yield from (to + module[len(alias) :] for alias, to in self._aliases_in(folder) if module.startswith(alias))
        parts = module.split("/")
        length = 2 if module.startswith("@") else 1
        if (package := self._workspaces.get("/".join(parts[:length]))) is not None:
            yield from (package + below + "/".join(parts[length:]) for below in ("src/", "", "lib/"))
        elif alias := _SCRIPT_ALIAS.match(module):
            for folder in prefixes_above(importer) if alias[0] != "@" else ():
                yield from (folder + below + module[alias.end() :] for below in ("src/", "", "app/"))

    def _aliases_in(self, folder: str) -> list[tuple[str, str]]:
        """The `paths` and `baseUrl` of the folder's TypeScript configuration, as prefixes."""
        if folder not in self._aliases:
            self._aliases[folder] = found = []
            for name in ("tsconfig.json", "tsconfig.base.json", "jsconfig.json"):
                options = table(self._json(folder + name), "compilerOptions")
                base = f"{folder}{options.get('baseUrl') or '.'}/"
                for alias, targets in table(options, "paths").items():
                    found += [(alias.rstrip("*"), base + str(target).rstrip("*")) for target in as_list(targets)]
                found += [("", base)] if options.get("baseUrl") else []
        return self._aliases[folder]

    @cached_property
    def _workspaces(self) -> dict[str, str]:
        manifests = reversed(self._repository.named("package.json")[:100])
        return {str(self._json(path).get("name")): folder_prefix(path) for path in manifests}

    def _json(self, path: str) -> dict[str, Any]:
        try:
            return table(parse_json(self._repository.read(path) or "{}", path)) if path in self._repository else {}
        except FileProblem:
            return {}  # The usual aliases are still tried, and reading the stack reports a broken manifest.

    def _go(self, module: str) -> str | None:
        for name, folder in self._go_modules:
            if f"{module}/".startswith(f"{name}/"):
                return folder + f"{module}/"[len(name) + 1 :] or "/"
        return None

    @cached_property
    def _go_modules(self) -> list[tuple[str, str]]:
        declared = {
            path: _GO_MODULE.search(self._repository.read(path) or "") for path in self._repository.named("go.mod")
        }
        return sorted(((match[1], folder_prefix(path)) for path, match in declared.items() if match), reverse=True)

    def _rust(self, importer: str, module: str, name: str) -> Iterator[str]:
        first, *rest = [*module.split("::"), *filter(None, [name])]
        is_root = stem_of(importer) in ("mod", "lib", "main")
        own = folder_prefix(importer) if is_root else importer.removesuffix(".rs") + "/"
        if first == "crate":
            base = next((folder for folder in prefixes_above(importer) if f"/{folder}".endswith("/src/")), "")
        elif first in ("self", "super"):
            base = own if first == "self" else folder_prefix(own[:-1])
            while rest[:1] == ["super"]:
                base, rest = folder_prefix(base[:-1]), rest[1:]
        elif first in self._crates:
            base = self._crates[first]
        else:
            yield from _rust_files(own, [first, *rest])
            return
        yield from _rust_files(base, rest)
        yield from (f"{base}lib.rs", f"{base}mod.rs", f"{base[:-1]}.rs", f"{base}main.rs")

    @cached_property
    def _crates(self) -> dict[str, str]:
        crates = {}
        for path in self._repository.named("Cargo.toml")[:200]:
            if name := re.search(r'^name[ \t]*=[ \t]*"([\w-]+)"', self._repository.read(path) or "", re.M):
                crates[name[1].replace("-", "_")] = f"{folder_prefix(path)}src/"
        return crates

    def _by_class_name(self, importer: str, module: str, name: str) -> Iterator[str]:
        """A class stands in a file of its name, in a folder named as the last part of its package."""
        if module.startswith("."):
            yield posixpath.normpath(folder_prefix(importer) + module)
            return
        parts = re.findall(r"\w+", f"{module}.{name}")
        while len(parts) > 1:
            files = self._repository.named(*(f"{parts[-1]}.{ending}" for ending in ("java", "kt", "scala", "php")))
            fitting = [path for path in files if f"/{folder_prefix(path)}".lower().endswith(f"/{parts[-2].lower()}/")]
            yield from sorted(fitting, key=lambda path: -sum(f"/{part}/" in path for part in parts))
            if module[:1].isupper() and len(parts) == 2:
                yield from files  # A root namespace is mapped to a folder of any name.
            parts = parts[:-1] if parts[-2][0].isupper() and not importer.endswith(".php") else []

    def _by_file_name(self, importer: str, module: str, _name: str) -> Iterator[str]:
        module = re.sub(r"^package:\w+/", "", module)
        module += ".rb" if family_of(importer) == "Ruby" and not module.endswith(".rb") else ""
        if module.startswith(".") or family_of(importer) != "Ruby":
            yield posixpath.normpath(folder_prefix(importer) + module)
        for folder in prefixes_above(importer):
            yield from (folder + below + module for below in ("lib/", "include/", "src/", ""))


def _rust_files(base: str, parts: list[str]) -> Iterator[str]:
    for length in range(len(parts), 0, -1):
        place = base + "/".join(parts[:length])
        yield from (f"{place}.rs", f"{place}/mod.rs")
