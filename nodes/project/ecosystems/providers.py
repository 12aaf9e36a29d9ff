"""Which dependency an import refers to."""

import re
from collections.abc import Iterable
from functools import cache

from configs.catalogue import known_libraries, read_stack_table
from nodes.repository.kinds import language_of
from state.project import Dependency

_PIECE = re.compile(r"[a-z0-9]+")
_PYTHON_AFFIX = re.compile(r"^(?:python|django)[-_.]|^py(?!test)(?=\w{3})|[-_.](?:python|py|binary)$")


def ecosystem_of(path: str) -> str | None:
    """The ecosystem whose packages and tools serve this source file."""
    return _by_language().get(language_of(path) or "")


def dependency_for_import(module: str, dependencies: Iterable[Dependency]) -> Dependency | None:
    """The dependency that best accounts for an imported module; the first of equals."""
    if module.startswith((".", "@/", "~/")):
        return None
    scored = [(score, dependency) for dependency in dependencies if (score := _fit(dependency, module))]
    return max(scored, key=lambda pair: pair[0])[1] if scored else None


def _fit(dependency: Dependency, module: str) -> int:
    name = dependency.name
    if dependency.ecosystem in ("npm", "go"):
        return len(name) if module == name or module.startswith(f"{name}/") else 0
    if not module[:1].isalpha():
        return 0
    imported = _pieces(module)
    spellings = [name, *_modules().get((dependency.ecosystem, name.lower()), ())]
    if dependency.ecosystem == "pypi":
        starts = _starts(module)
        exact = [2 * len(spelling) for spelling in spellings if "".join(_pieces(spelling)) in starts]
        return max(exact) if exact else int(_without_affix(name) in starts)
    if dependency.ecosystem == "cargo":
        return int(_pieces(module.partition("::")[0]) == _pieces(name))
    joined = "".join(imported)
    whole = [
        100 + len(each)
        for each in spellings
        if imported[: len(_pieces(each))] == _pieces(each) or joined == "".join(_pieces(each))
    ]
    return max(whole, default=0) or _owner_fit(name, imported)


def _owner_fit(name: str, imported: tuple[str, ...]) -> int:
    """For `group:artifact` and `vendor/name`: the owner must fit, and the rest tells its packages apart."""
    owner, _, rest = name.replace(":", "/").partition("/")
    if not rest or rest.endswith(".gradle.plugin"):
        return 0
    owned = _pieces(owner)
    shared = sum(piece in imported and piece not in owned for piece in _pieces(rest))
    shared += "".join(_pieces(rest)) in imported
    if imported[: len(owned)] == owned or (len(owned) > 3 and imported[:3] == owned[:3]):
        return 1 + len(owned) + 5 * shared
    return 2 if "/" in name and imported[0] in ("".join(_pieces(rest)), "".join(owned)) else 0


@cache
def _starts(module: str) -> set[str]:
    parts = module.lower().split(".")
    return {"".join(_pieces("".join(parts[:length]))) for length in (1, 2, 3)}


@cache
def _without_affix(name: str) -> str:
    return "".join(_pieces(_PYTHON_AFFIX.sub("", name.lower())))


@cache
def _pieces(name: str) -> tuple[str, ...]:
    return tuple(_PIECE.findall(name.lower()))


@cache
def _modules() -> dict[tuple[str, str], tuple[str, ...]]:
    return {(library.ecosystem, library.package.lower()): library.modules for library in known_libraries()}


@cache
def _by_language() -> dict[str, str]:
    return {
        language: name
        for _, (name, languages, _) in read_stack_table("ecosystems.txt")
        for language in languages.split()
    }
