"""Which definition a name stands for. It counts only where imports or scope tie the two together."""

import re
from functools import partial
from typing import NamedTuple

from nodes.common.words import words
from nodes.repository.imports import WHOLE_MODULE, Import, imports_in
from nodes.repository.paths import folder_prefix, nearness, stem_of
from nodes.scout.reading.reader import Reader
from nodes.scout.relations.modules import Modules, brings_in, family_of, is_package_file
from nodes.scout.relations.outline import UNKNOWN, Outline, Symbol, Use

_NEEDS_IMPORTS = ("Python", "JavaScript", "Rust", "Go")
_SELF = ("self", "this", "cls", "Self", "static")
_TOP_LEVEL_NAME = re.compile(r"^(?>(?:export|const|let|var|async|def|class|function) )*+(\w++) ?[:=(](.*)", re.M)
_MOST_RIVALS = 12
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


class Resolver:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._modules = Modules(reader.repository)
        self._outlines: dict[str, Outline] = {}
        self._imports: dict[str, list[Import]] = {}
        self._made: dict[str, set[str]] = {}
        self._defined: dict[tuple[str, str], list[tuple[str, int]]] = {}

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            self._outlines[path] = Outline(path, self.reader.skim(path), partial(self.reader.index.symbols, path))
        return self._outlines[path]

    def import_line(self, user: str, path: str) -> int | None:
        """The line at which `user` imports the file `path` itself."""
        name = module_name(path)
        for found in self.imports_of(user):
            for taken in (found.names or [""]) if name in found.module or name in found.names else ():
                if self._modules.resolve(user, found.module, taken) in (path, folder_prefix(path)):
                    return found.line
        return None

    def resolve(self, user: Symbol, use: Use, allowed: list[str] | None) -> Symbol | None:
        imported = None if use.qualifier else self._binding(user.path, use.name)
        name = imported.name if imported and imported.name != WHOLE_MODULE else use.name
        if allowed is not None and not any(self.defined_in(path, name) for path in allowed):
            return None
        places = self._places_for(user.path, use, name)
        places = [place for place in places if allowed is None or place[0] in allowed]
        plausible = [place for place in places if self._may_mean(user.path, use, place[0], len(places))]
        plausible.sort(key=lambda place: (place[0] != user.path, -nearness(place[0], user.path), place))
        opened = [path for path in list(dict.fromkeys(path for path, _ in plausible))[:3] if self.outline(path).text]
        found = [self.outline(path).symbol(name, line) for path, line in plausible[:_MOST_NAMESAKES] if path in opened]
        found = sorted((s for s in found if user.is_test or not s.is_test), key=lambda s: not s.is_type)
        return next((symbol for symbol in found if self.means(user.path, use, symbol)), None)

    def _places_for(self, user: str, use: Use, name: str) -> list[tuple[str, int]]:
        """Most names are local variables or a library's, and asking the whole index for those would be slow."""
        own = self.defined_in(user, name)
        if imported := self._binding(user, use.qualifier or use.name):
            target = self._modules.resolve(user, *imported)
            return (self.defined_in(target, name) or self._definitions(name, user)) if target else []
        if own and (not use.qualifier or use.qualifier in _SELF):
            return own
        family, is_distinctive = family_of(user), len(words(name)) > 1
        if use.qualifier:
            is_named = use.qualifier[0].isupper() or len(words(use.qualifier)) > 1
            is_library = name.lower().replace("_", "") in _LIBRARY_METHODS
            may_be_ours = is_named or (not is_library and (use.called or is_distinctive))
        elif family in _NEEDS_IMPORTS and family != "Go":
            may_be_ours = any("*" in found.names for found in self.imports_of(user))
        else:
            may_be_ours = use.called or is_distinctive or name[0].isupper()
        return self._definitions(name, user) if may_be_ours else []

    def defined_in(self, path: str, name: str) -> list[tuple[str, int]]:
        file = self.reader.index.by_path.get(path)
        return [(path, found.line) for found in self.reader.index.defined_in(file, name)] if file else []

    def _may_mean(self, user: str, use: Use, path: str, rivals: int) -> bool:
        """What can be told without opening `path`."""
        if path == user:
            return True
        if imported := self._binding(user, use.qualifier or use.name):
            return bool(self._leading_to(path, user, use, imported))
        if not use.qualifier and family_of(user) in _NEEDS_IMPORTS:
            return self._in_scope(user, path)
        if not (use.called or use.qualifier or use.name[0].isupper() or family_of(user) == "Ruby"):
            return False
        return rivals == 1 or _alike(use.qualifier or use.name, stem_of(path)) or self._knows(user, path, stem_of(path))

    def means(self, user: str, use: Use, symbol: Symbol) -> bool:
        """Whether `use`, in the file `user`, stands for `symbol`."""
        is_member = symbol.owner is not None and symbol.owner != symbol.name
        if imported := self._binding(user, use.qualifier or use.name):
            if not (target := self._leading_to(symbol.path, user, use, imported)):
                return False
            if use.qualifier and is_member:
                return _alike(imported.name, symbol.owner) or (target == symbol.path and imported.name != WHOLE_MODULE)
            return not is_member or family_of(user) not in _NEEDS_IMPORTS
        if is_member:
            return self._means_member(user, use, symbol)
        if use.qualifier:
            return self._means_qualified(user, use, symbol)
        if user == symbol.path:
            return True
        if family_of(user) in _NEEDS_IMPORTS:
            return self._in_scope(user, symbol.path) and self._is_nearest(user, symbol)
        return (use.called or use.name[0].isupper()) and self._is_nearest(user, symbol)

    def _leading_to(self, path: str, user: str, use: Use, imported: _Binding) -> str | None:
        """The imported file, if the name can come through it from `path`. What it makes itself comes from no other."""
        target = self._modules.resolve(user, *imported)
        if not target or not brings_in(target, path):
            return None
        is_passed_on = target != path and not use.qualifier and is_package_file(target)
        return None if is_passed_on and imported.name in self._made_in(target) else target

    def _made_in(self, path: str) -> set[str]:
        """Its top-level names, but for those that are set to a namesake, as in `login = routes.login`."""
        if path not in self._made:
            found = _TOP_LEVEL_NAME.findall(self.reader.scan(path))
            self._made[path] = {name for name, rest in found if name not in re.findall(r"\w+", rest)}
        return self._made[path]

    def _means_qualified(self, user: str, use: Use, symbol: Symbol) -> bool:
        """A top-level name behind its module's, with no import of that name: `crate::tax::rate`, `shop.tax.rate`."""
        if family_of(user) == "Python":
            return use.qualifier == module_name(symbol.path) and self.import_line(user, symbol.path) is not None
        homes = (module_name(symbol.path), folder_prefix(symbol.path)[:-1].rpartition("/")[2])
        return family_of(user) not in ("JavaScript", "Go") and any(_alike(use.qualifier, home) for home in homes)

    def _means_member(self, user: str, use: Use, symbol: Symbol) -> bool:
        family, is_distinctive = family_of(user), len(words(symbol.name)) > 1
        if not use.qualifier and family in _NEEDS_IMPORTS:
            return user == symbol.path and symbol.owner == UNKNOWN and use.called
        if user == symbol.path and (use.qualifier is None or use.qualifier in _SELF):
            return (use.called or bool(use.qualifier) or family == "Ruby") and self._is_in_its_class(use, symbol)
        if not (use.called or (is_distinctive and (family == "Ruby" or use.qualifier))):
            return use.qualifier == symbol.owner
        if _alike(use.qualifier, symbol.owner):
            return self._is_nearest(user, symbol) or not self._has_namesake_owner(symbol)
        names_another_type = family not in ("Go", "C#") and (use.qualifier or "")[:1].isupper()
        if names_another_type or symbol.name.lower().replace("_", "") in _LIBRARY_METHODS or "__" in symbol.name:
            return False
        return self._is_only_candidate(user, use, symbol, is_distinctive)

    def _is_only_candidate(self, user: str, use: Use, symbol: Symbol, is_distinctive: bool) -> bool:
        """A method of an object of unknown type: no other of that name may be one that the file knows of."""
        rivals = [place for place in self._definitions(symbol.name, user) if place != (symbol.path, symbol.line)]
        knows = user == symbol.path or self._knows(user, symbol.path, symbol.owner)
        if not rivals:
            return (is_distinctive and (use.called or family_of(user) == "Ruby")) or (knows and use.called)
        return (
            knows
            and is_distinctive
            and len(rivals) <= _MOST_RIVALS
            and not any(
                self.outline(path).symbol(symbol.name, line).owner
                for path, line in rivals
                if path == user or self._knows(user, path, stem_of(path))
            )
        )

    def _is_in_its_class(self, use: Use, symbol: Symbol) -> bool:
        """Where one file has the name in several classes, `self.name` is the one in the same class."""
        outline = self.outline(symbol.path)
        namesakes = self.defined_in(symbol.path, symbol.name)[:_MOST_NAMESAKES]
        owners = {outline.symbol(symbol.name, line).owner for _, line in namesakes}
        holder = outline.around(use.line) if len(owners) > 1 else None
        return not holder or symbol.owner in (holder.owner, holder.name)

    def _has_namesake_owner(self, symbol: Symbol) -> bool:
        return len({path for path, _ in self._definitions(symbol.owner or "", symbol.path)}) > 1

    def _is_nearest(self, user: str, symbol: Symbol) -> bool:
        paths = {path for path, _ in self._definitions(symbol.name, user)} - {symbol.path}
        return all(path != user and nearness(path, user) <= nearness(symbol.path, user) for path in paths)

    def _knows(self, user: str, path: str, owner: str | None) -> bool:
        if owner and owner != UNKNOWN and owner[0].isupper() and owner in self.reader.skim(user):
            return True
        return (family_of(user) == "Go" and folder_prefix(user) == folder_prefix(path)) or bool(
            self.import_line(user, path)
        )

    def _in_scope(self, user: str, path: str) -> bool:
        """Whether the top-level names of `path` need no import of their own in `user`."""
        if family_of(user) == "Go" and folder_prefix(user) == folder_prefix(path):
            return True
        whole = (found.module for found in self.imports_of(user) if "*" in found.names)
        return any(brings_in(target, path) for module in whole if (target := self._modules.resolve(user, module)))

    def _binding(self, user: str, local: str) -> _Binding | None:
        imports = (found for found in self.imports_of(user) if local in found.bound)
        return next((_Binding(found.module, found.bound[local]) for found in imports), None)

    def imports_of(self, path: str) -> list[Import]:
        if path not in self._imports:
            self._imports[path] = imports_in(path, self.reader.skim(path))
        return self._imports[path]

    def _definitions(self, name: str, user: str) -> list[tuple[str, int]]:
        """Where `name` is defined in the language of `user`: in its own file, or in code that is not a test."""
        family = family_of(user)
        if (name, family) not in self._defined:
            found = self.reader.index.definitions(name, in_tests=False)
            self._defined[name, family] = [
                (item.path, item.line)
                for item in found
                if item.name == name and item.path in self.reader.repository and family_of(item.path) == family
            ]
        places = self._defined[name, family]
        return places + (self.defined_in(user, name) if self.reader.kind_of(user) in ("test", "example", "doc") else [])


def module_name(path: str) -> str:
    """The word by which an import names the file."""
    if is_package_file(path) or path.endswith(".go"):
        return folder_prefix(path).removesuffix("src/")[:-1].rpartition("/")[2] or stem_of(path)
    return stem_of(path)


def _alike(name: str | None, owner: str | None) -> bool:
    """A variable is often named for its type: `_userService` for `IUserService`, `user_service` for `UserService`."""
    if not name or not owner or UNKNOWN in (name, owner):
        return False
    return words(name) in (words(owner), words(owner)[1:] if words(owner)[:1] == ["i"] else None)
