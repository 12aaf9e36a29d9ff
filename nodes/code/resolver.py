"""Which definition a name stands for. It counts only where imports or scope tie the two together."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

from configs.parsing import FileProblem, as_list, parse_json, table
from nodes.code.outline import Outline, outline_of
from nodes.code.references import EVERYTHING, WHOLE_MODULE, Import, Reference
from nodes.common.words import words
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import LANGUAGES
from nodes.repository.paths import folder_prefix, prefixes_above, shared_folder_depth, stem_of
from nodes.repository.repository import Repository
from state.code import UNNAMED, Definition

# Which file of the repository an import names.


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


def language_family(path: str) -> str:
    """The language, with those that can call each other under one name."""
    language = LANGUAGES.get(path.rpartition(".")[2].lower(), "")
    return _FAMILIES.get(language, language)


@cache
def extensions_of_family(family: str) -> tuple[str, ...]:
    return tuple(f".{ending}" for ending in LANGUAGES if language_family(f".{ending}") == family)


def is_package_file(path: str) -> bool:
    return bool(_PACKAGE_FILE.search(path))


def may_provide(target: str, path: str) -> bool:
    """Whether importing `target` can bring in what `path` defines: a package's file may pass on all below it."""
    return target in (path, folder_prefix(path) or "/") or (
        path.startswith(folder_prefix(target)) and is_package_file(target)
    )


class ModuleResolver:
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
            family = language_family(importer)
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
        module += ".rb" if language_family(importer) == "Ruby" and not module.endswith(".rb") else ""
        if module.startswith(".") or language_family(importer) != "Ruby":
            yield posixpath.normpath(folder_prefix(importer) + module)
        for folder in prefixes_above(importer):
            yield from (folder + below + module for below in ("lib/", "include/", "src/", ""))


def _rust_files(base: str, parts: list[str]) -> Iterator[str]:
    for length in range(len(parts), 0, -1):
        place = base + "/".join(parts[:length])
        yield from (f"{place}.rs", f"{place}/mod.rs")


_NEEDS_IMPORTS = ("Python", "JavaScript", "Rust", "Go")
_SELF = ("self", "this", "cls", "Self", "static")
_MOST_RIVALS = 12
_MOST_EXPORTS_FOLLOWED = 40
_MOST_NAMESAKES = 50
_LIBRARY_METHODS = frozenset(
    """get set add put pop push append remove delete update insert clear close open read write new init run start stop
    call apply map filter find first last count len size keys values items join split format parse string error name
    id all each exists create save send next copy clone from into default build type value index where select sort
    tostring foreach isempty asstr asref equals hashcode getname getid getvalue startswith endswith tojson asjson
    findbyid findall""".split()  # noqa: SIM905
)


class _Binding(NamedTuple):
    """What a name that a file imports stands for."""

    module: str
    name: str


class Origin(NamedTuple):
    """The file that defines something, and its name there."""

    path: str
    name: str


class NameResolver:
    def __init__(self, repository: IndexedRepository, skim: Callable[[str], str]) -> None:
        """`skim` gives a file's unmasked text, or nothing if the caller's budget refuses it."""
        self._repository = repository
        self._skim = skim
        self._modules = ModuleResolver(repository)
        self._outlines: dict[str, Outline] = {}
        self._made: dict[str, set[str]] = {}
        self._defined: dict[tuple[str, str], list[Definition]] = {}

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            self._outlines[path] = outline_of(path, self._skim(path))
        return self._outlines[path]

    def import_line(self, user: str, path: str) -> int | None:
        """The line at which `user` imports the file `path` itself."""
        name = module_name(path)
        for found in self.imports_of(user):
            for taken in (found.names or [""]) if name in found.module or name in found.names else ():
                if self._modules.resolve(user, found.module, taken) in (path, folder_prefix(path)):
                    return found.line
        return None

    def resolve(self, user: Definition, use: Reference, allowed: list[str] | None) -> Definition | None:
        imported = None if use.receiver else self._binding(user.path, use.name)
        name = imported.name if imported and imported.name != WHOLE_MODULE else use.name
        if allowed is not None and not any(self.defined_in(path, name) for path in allowed):
            return None
        found = [each for each in self._places_for(user.path, use, name) if allowed is None or each.path in allowed]
        plausible = [each for each in found if self._may_mean(user.path, use, each.path, len(found))]
        plausible.sort(
            key=lambda each: (each.path != user.path, -shared_folder_depth(each.path, user.path), each.path, each.line)
        )
        nearest = list(dict.fromkeys(each.path for each in plausible))[:3]
        tried = [each for each in plausible[:_MOST_NAMESAKES] if each.path in nearest and user.is_test >= each.is_test]
        tried.sort(key=lambda each: not each.is_type)
        meant = next((each for each in tried if self.means(user.path, use, each)), None)
        if meant or allowed is not None or not (origin := self.origin_of_use(user.path, use)) or origin.name == name:
            return meant
        return next((each for each in self.defined_in(*origin) if not each.owner), None)

    def origin_of_use(self, user: str, use: Reference) -> Origin | None:
        """Where an imported name, or a member of an imported module, is defined. Renaming exports are followed."""
        if not use.receiver:
            return self._imported_origin(user, use.name, set())
        imported = self._binding(user, use.receiver)
        target = self._modules.resolve(user, *imported) if imported else None
        if imported and target and imported.name in (WHOLE_MODULE, module_name(target)):
            return self.origin_of_export(target, use.name)
        return None

    def origin_of_export(self, path: str, name: str, seen: set[Origin] | None = None) -> Origin | None:
        """Where the thing that `path` offers as `name` is defined."""
        seen = set() if seen is None else seen
        if Origin(path, name) in seen or len(seen) >= _MOST_EXPORTS_FOLLOWED or path not in self._repository:
            return None
        seen.add(Origin(path, name))
        exported = self.outline(path).exported_as
        own = exported.get(name) or (exported.get("exports", name) if name == "default" else name)
        if any(not each.owner for each in self.defined_in(path, own)):
            return Origin(path, own)
        return self._imported_origin(path, own, seen)

    def _imported_origin(self, user: str, local: str, seen: set[Origin]) -> Origin | None:
        for found in self.imports_of(user):
            if local in found.bound:
                name = found.bound[local]
                target = self._modules.resolve(user, found.module, name)
                is_default = local in found.defaults or name == WHOLE_MODULE
                return self.origin_of_export(target, "default" if is_default else name, seen) if target else None
        whole = (self._modules.resolve(user, each.module) for each in self.imports_of(user) if EVERYTHING in each.bound)
        origins = (self.origin_of_export(target, local, seen) for target in whole if target and local != "default")
        return next(filter(None, origins), None)

    def _places_for(self, user: str, use: Reference, name: str) -> list[Definition]:
        """Most names are local variables or a library's, and asking the whole index for those would be slow."""
        own = self.defined_in(user, name)
        if imported := self._binding(user, use.receiver or use.name):
            target = self._modules.resolve(user, *imported)
            return (self.defined_in(target, name) or self._definitions(name, user)) if target else []
        if own and (not use.receiver or use.receiver in _SELF):
            return own
        family, is_distinctive = language_family(user), len(words(name)) > 1
        if use.receiver:
            is_named = use.receiver[0].isupper() or len(words(use.receiver)) > 1
            is_library = name.lower().replace("_", "") in _LIBRARY_METHODS
            may_be_ours = is_named or (not is_library and (use.is_call or is_distinctive))
        elif family in _NEEDS_IMPORTS and family != "Go":
            may_be_ours = any("*" in found.names for found in self.imports_of(user))
        else:
            may_be_ours = use.is_call or is_distinctive or name[0].isupper()
        return self._definitions(name, user) if may_be_ours else []

    def defined_in(self, path: str, name: str) -> list[Definition]:
        return [found for found in self._repository.index.defined_in(path) if found.name == name and _is_target(found)]

    def _may_mean(self, user: str, use: Reference, path: str, rivals: int) -> bool:
        """What can be told without opening `path`."""
        if path == user:
            return True
        if imported := self._binding(user, use.receiver or use.name):
            return bool(self._leading_to(path, user, use, imported))
        if not use.receiver and language_family(user) in _NEEDS_IMPORTS:
            return self._in_scope(user, path)
        if not (use.is_call or use.receiver or use.name[0].isupper() or language_family(user) == "Ruby"):
            return False
        return rivals == 1 or _alike(use.receiver or use.name, stem_of(path)) or self._knows(user, path, stem_of(path))

    def means(self, user: str, use: Reference, symbol: Definition) -> bool:
        """Whether `use`, in the file `user`, stands for `symbol`."""
        is_member = symbol.owner is not None and symbol.owner != symbol.name
        if imported := self._binding(user, use.receiver or use.name):
            if not (target := self._leading_to(symbol.path, user, use, imported)):
                return False
            if use.receiver and is_member:
                return _alike(imported.name, symbol.owner) or (target == symbol.path and imported.name != WHOLE_MODULE)
            return not is_member or language_family(user) not in _NEEDS_IMPORTS
        if is_member:
            return self._means_member(user, use, symbol)
        if use.receiver:
            return self._means_qualified(user, use, symbol)
        if user == symbol.path:
            return True
        if language_family(user) in _NEEDS_IMPORTS:
            return self._in_scope(user, symbol.path) and self._is_nearest(user, symbol)
        return (use.is_call or use.name[0].isupper()) and self._is_nearest(user, symbol)

    def _leading_to(self, path: str, user: str, use: Reference, imported: _Binding) -> str | None:
        """The imported file, if the name can come through it from `path`. What it makes itself comes from no other."""
        target = self._modules.resolve(user, *imported)
        if not target or not may_provide(target, path):
            return None
        is_passed_on = target != path and not use.receiver and is_package_file(target)
        return None if is_passed_on and imported.name in self._made_in(target) else target

    def _made_in(self, path: str) -> set[str]:
        """Its top-level names, but for those that are set to a namesake, as in `login = routes.login`.

        A name that it gives to something else, as in `export { floor as round }`, is its own too.
        """
        if path not in self._made:
            outline = self.outline(path)
            own = [found for found in outline.definitions if not found.owner]
            self._made[path] = {
                found.name
                for found in own
                if len(re.findall(rf"\b{re.escape(found.name)}\b", outline.lines[found.line - 1])) < 2
            }
            bound = (pair for found in outline.imports for pair in found.bound.items() if pair[1] != WHOLE_MODULE)
            self._made[path] |= {new for new, old in (*bound, *outline.exported_as.items()) if new != old}
        return self._made[path]

    def _means_qualified(self, user: str, use: Reference, symbol: Definition) -> bool:
        """A top-level name behind its module's, with no import of that name: `crate::tax::rate`, `shop.tax.rate`."""
        if language_family(user) == "Python":
            return use.receiver == module_name(symbol.path) and self.import_line(user, symbol.path) is not None
        homes = (module_name(symbol.path), folder_prefix(symbol.path)[:-1].rpartition("/")[2])
        return language_family(user) not in ("JavaScript", "Go") and any(_alike(use.receiver, home) for home in homes)

    def _means_member(self, user: str, use: Reference, symbol: Definition) -> bool:
        family, is_distinctive = language_family(user), len(words(symbol.name)) > 1
        if not use.receiver and family in _NEEDS_IMPORTS:
            return user == symbol.path and symbol.owner == UNNAMED and use.is_call
        if user == symbol.path and (use.receiver is None or use.receiver in _SELF):
            return (use.is_call or bool(use.receiver) or family == "Ruby") and self._is_in_its_class(use, symbol)
        if not (use.is_call or (is_distinctive and (family == "Ruby" or use.receiver))):
            return use.receiver == symbol.owner
        if _alike(use.receiver, symbol.owner):
            return self._is_nearest(user, symbol) or not self._has_namesake_owner(symbol)
        names_another_type = family not in ("Go", "C#") and (use.receiver or "")[:1].isupper()
        if names_another_type or symbol.name.lower().replace("_", "") in _LIBRARY_METHODS or "__" in symbol.name:
            return False
        return self._is_only_candidate(user, use, symbol, is_distinctive)

    def _is_only_candidate(self, user: str, use: Reference, symbol: Definition, is_distinctive: bool) -> bool:
        """A method of an object of unknown type: no other of that name may be one that the file knows of."""
        rivals = [rival for rival in self._definitions(symbol.name, user) if rival.place != symbol.place]
        knows = user == symbol.path or self._knows(user, symbol.path, symbol.owner)
        if not rivals:
            # A one-word method, such as `Scan`, is often a library's. Sharing a package with ours is no tie.
            names_owner = knows and (language_family(user) != "Go" or (symbol.owner or "") in self._skim(user))
            return (is_distinctive and (use.is_call or language_family(user) == "Ruby")) or (
                names_owner and use.is_call
            )
        return (
            knows
            and is_distinctive
            and len(rivals) <= _MOST_RIVALS
            and not any(
                rival.owner
                for rival in rivals
                if rival.path == user or self._knows(user, rival.path, stem_of(rival.path))
            )
        )

    def _is_in_its_class(self, use: Reference, symbol: Definition) -> bool:
        """Where one file has the name in several classes, `self.name` is the one in the same class."""
        outline = self.outline(symbol.path)
        namesakes = self.defined_in(symbol.path, symbol.name)[:_MOST_NAMESAKES]
        owners = {namesake.owner for namesake in namesakes}
        holder = outline.around(use.line) if len(owners) > 1 else None
        return not holder or symbol.owner in (holder.owner, holder.name)

    def _has_namesake_owner(self, symbol: Definition) -> bool:
        return len({found.path for found in self._definitions(symbol.owner or "", symbol.path)}) > 1

    def _is_nearest(self, user: str, symbol: Definition) -> bool:
        paths = {found.path for found in self._definitions(symbol.name, user)} - {symbol.path}
        return all(
            path != user and shared_folder_depth(path, user) <= shared_folder_depth(symbol.path, user) for path in paths
        )

    def _knows(self, user: str, path: str, owner: str | None) -> bool:
        if owner and owner != UNNAMED and owner[0].isupper() and owner in self._skim(user):
            return True
        return (language_family(user) == "Go" and folder_prefix(user) == folder_prefix(path)) or bool(
            self.import_line(user, path)
        )

    def _in_scope(self, user: str, path: str) -> bool:
        """Whether the top-level names of `path` need no import of their own in `user`."""
        if language_family(user) == "Go" and folder_prefix(user) == folder_prefix(path):
            return True
        whole = (found.module for found in self.imports_of(user) if "*" in found.names)
        return any(may_provide(target, path) for module in whole if (target := self._modules.resolve(user, module)))

    def _binding(self, user: str, local: str) -> _Binding | None:
        imports = (found for found in self.imports_of(user) if local in found.bound)
        return next((_Binding(found.module, found.bound[local]) for found in imports), None)

    def imports_of(self, path: str) -> list[Import]:
        return self.outline(path).imports

    def _definitions(self, name: str, user: str) -> list[Definition]:
        """Where `name` is defined in the language of `user`: in its own file, or in code that is not a test."""
        family = language_family(user)
        if (name, family) not in self._defined:
            found = self._repository.index.definitions(name, in_tests=False)
            self._defined[name, family] = [
                item
                for item in found
                if _is_target(item) and item.path in self._repository and language_family(item.path) == family
            ]
        places = self._defined[name, family]
        return places + (
            self.defined_in(user, name) if self._repository.index.kind_of(user) in ("test", "example", "doc") else []
        )


def _is_target(definition: Definition) -> bool:
    """A namespace or a prototype only repeats a name that is defined elsewhere."""
    return definition.kind not in ("namespace", "prototype")


def module_name(path: str) -> str:
    """The word by which an import names the file."""
    if is_package_file(path) or path.endswith(".go"):
        return folder_prefix(path).removesuffix("src/")[:-1].rpartition("/")[2] or stem_of(path)
    return stem_of(path)


def _alike(name: str | None, owner: str | None) -> bool:
    """A variable is often named for its type: `_userService` for `IUserService`, `user_service` for `UserService`."""
    if not name or not owner or UNNAMED in (name, owner):
        return False
    return words(name) in (words(owner), words(owner)[1:] if words(owner)[:1] == ["i"] else None)
