"""Finds the dependency that an import refers to, and the ecosystem of a source file."""

import re
from collections.abc import Iterable
from functools import cache

from configs.catalogue import known_libraries, read_stack_table
from nodes.repository.kinds import language_of
from state.project import Dependency

_PIECE = re.compile(r"[a-z0-9]+")
_PYTHON_AFFIX = re.compile(r"^(?:python|django)[-_.]|^py(?!test)(?=\w{3})|[-_.](?:python|py|binary)$")
_FULL_NAME_SCORE = 100  # It beats any match of the group or vendor alone.
_SHARED_WORD_SCORE = 5


def ecosystem_of(path: str) -> str | None:
    """Return the ecosystem of a source file's language, such as `pypi` for Python, or None."""
    return _ecosystem_by_language().get(language_of(path) or "")


def dependency_for_import(module: str, dependencies: Iterable[Dependency]) -> Dependency | None:
    """Return the dependency whose name best matches an imported module, or None. On a tie the first wins."""
    if module.startswith((".", "@/", "~/")):
        return None
    scored = [(score, dependency) for dependency in dependencies if (score := _match_score(dependency, module))]
    return max(scored, key=lambda pair: pair[0])[1] if scored else None


def _match_score(dependency: Dependency, module: str) -> int:
    """Score how well a dependency's name matches an imported module. 0 is no match, and longer matches score more."""
    name = dependency.name
    if dependency.ecosystem in ("npm", "go"):
        return len(name) if module == name or module.startswith(f"{name}/") else 0
    if not module[:1].isalpha():
        return 0
    imported = _name_words(module)
    spellings = [name, *_known_modules().get((dependency.ecosystem, name.lower()), ())]
    if dependency.ecosystem == "pypi":
        prefixes = _module_prefixes(module)
        exact = [2 * len(spelling) for spelling in spellings if "".join(_name_words(spelling)) in prefixes]
        return max(exact) if exact else int(_without_affix(name) in prefixes)
    if dependency.ecosystem == "cargo":
        return int(_name_words(module.partition("::")[0]) == _name_words(name))
    joined = "".join(imported)
    full_matches = [
        _FULL_NAME_SCORE + len(alias)
        for alias in spellings
        if imported[: len(_name_words(alias))] == _name_words(alias) or joined == "".join(_name_words(alias))
    ]
    return max(full_matches, default=0) or _owner_match_score(name, imported)


def _owner_match_score(name: str, imported: tuple[str, ...]) -> int:
    """Score a `group:artifact` or `vendor/name` package against the words of an import. 0 is no match.

    The group or vendor must match, and the rest of the name tells its packages apart.
    """
    owner, _, rest = name.replace(":", "/").partition("/")
    if not rest or rest.endswith(".gradle.plugin"):
        return 0
    owner_words = _name_words(owner)
    shared_words = sum(piece in imported and piece not in owner_words for piece in _name_words(rest))
    shared_words += "".join(_name_words(rest)) in imported
    if imported[: len(owner_words)] == owner_words or (len(owner_words) > 3 and imported[:3] == owner_words[:3]):
        return 1 + len(owner_words) + _SHARED_WORD_SCORE * shared_words
    return 2 if "/" in name and imported[0] in ("".join(_name_words(rest)), "".join(owner_words)) else 0


@cache
def _module_prefixes(module: str) -> set[str]:
    """Return a dotted module's first one, two and three parts, each run together: `google`, `googlecloud` and so on."""
    parts = module.lower().split(".")
    return {"".join(_name_words("".join(parts[:length]))) for length in (1, 2, 3)}


@cache
def _without_affix(name: str) -> str:
    """Return a Python package's name without separators or an affix such as `python-`: `python-dotenv`
    gives `dotenv`.
    """
    return "".join(_name_words(_PYTHON_AFFIX.sub("", name.lower())))


@cache
def _name_words(name: str) -> tuple[str, ...]:
    """Split a name into its lower-case runs of letters and digits."""
    return tuple(_PIECE.findall(name.lower()))


@cache
def _known_modules() -> dict[tuple[str, str], tuple[str, ...]]:
    """Map each (ecosystem, package) of the built-in catalogue to the modules that it installs."""
    return {(library.ecosystem, library.package.lower()): library.modules for library in known_libraries()}


@cache
def _ecosystem_by_language() -> dict[str, str]:
    """Load ecosystems.txt as a map from each language to its ecosystem, such as Ruby to `gem`."""
    return {
        language: name
        for _, (name, languages, _) in read_stack_table("ecosystems.txt")
        for language in languages.split()
    }
