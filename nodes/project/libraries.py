"""The direct dependencies that bear on a request: those that it names, and those that the top files import."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from configs.catalogue import libraries
from nodes.code.imports import Import
from nodes.code.outline import outline_of
from nodes.common.evidence.ledger import Ledger
from nodes.common.evidence.quoting import line_of
from nodes.common.words import terms
from nodes.project.ecosystems.model import package_key
from nodes.project.ecosystems.providers import ecosystem_of, provider
from nodes.project.library_names import Names, inside_another, is_plain_word, libraries_named, product_of
from nodes.repository.repository import Repository
from state.project import Dependency, LibraryUse, Stack, Unknown
from state.ranked import FileEntry
from state.request import Request

_FILES_READ = 5
_MOST_IMPORTED = 8
_MOST_UNKNOWNS = 2
_LINES_NEAR = 30
_GENERAL_PIECES = frozenset(
    "js core lib api client server util common com org github io x type add use get set new make".split()  # noqa: SIM905
)


@dataclass
class _Use:
    library: LibraryUse
    weight: float = 0
    in_request: bool = False
    """Its name, or a name taken from it, shares a word with the request."""

    in_focus: bool = False
    """It is used in the lines that matter of one of the first two files."""


def find_libraries(
    request: Request, repository: Repository, stack: Stack, files: list[FileEntry], ledger: Ledger
) -> tuple[list[LibraryUse], list[Unknown]]:
    dependencies = [each for each in stack.dependencies if each.origin != "workspace"]
    named = _named(request, stack, dependencies, files)
    wanted = set(terms(f"{request.title} {request.prose[:1000]}")) - _GENERAL_PIECES
    wanted -= set(terms(" ".join(each.name for each in named)))
    imported = _imported(wanted, repository, dependencies, files, ledger)
    found = []
    for dependency in named:
        use = imported.pop((dependency.ecosystem, dependency.name), None)
        library = use.library if use else _library_use(dependency)
        library.named = True
        library.evidence = library.evidence or ledger.cite(
            dependency.manifest, repository.read(dependency.manifest) or "", dependency.line or 1
        )
        found.append(library)
    ranked = sorted(imported.values(), key=lambda use: -use.weight)[:_MOST_IMPORTED]
    return found + [use.library for use in ranked], _unknowns(request, stack, ranked)


def _named(request: Request, stack: Stack, dependencies: list[Dependency], files: list[FileEntry]) -> list[Dependency]:
    names = Names(request.searched[:20_000])
    known = {(each.ecosystem, each.package.lower()): each for each in libraries()}
    products = {(each.ecosystem, each.package): each.name for each in (*stack.frameworks, *stack.tools)}
    found: dict[tuple[str, str], tuple[tuple[int, int], Dependency]] = {}
    for dependency in dependencies:
        if entry := known.get((dependency.ecosystem, dependency.name.lower())):
            place = names.find(dependency.name, entry.spellings, entry.plain_word)
        else:
            spellings = filter(
                None,
                (
                    dependency.name,
                    short_name(dependency),
                    product_of(dependency.name),
                    products.get((dependency.ecosystem, dependency.name)),
                ),
            )
            place = next(filter(None, (names.find(each, (), is_plain_word(each)) for each in spellings)), None)
        if place:
            found.setdefault((dependency.ecosystem, dependency.name), (place, dependency))
    near = [ecosystem_of(entry.path) for entry in files]
    best: dict[tuple[int, int], Dependency] = {}
    for place, dependency in sorted(
        found.values(), key=lambda pair: (pair[0], [*near, pair[1].ecosystem].index(pair[1].ecosystem))
    ):
        best.setdefault(place, dependency)
    return [dependency for place, dependency in best.items() if not inside_another(place, list(best))]


def dependencies_called(written: str, dependencies: list[Dependency]) -> list[str]:
    """Return the names of the dependencies that someone means by "PyYAML", "pq", "Next.js" or "the Stripe SDK"."""
    written = written.partition("[")[0]  # Extras, as in `celery[redis]`, are no part of the name.
    known = [library.package for library in libraries_named(f"{written} library")]
    for spellings in ([written], known, written.split()):
        wanted = [spelling.lower() for spelling in spellings]
        exact = [
            each.name
            for each in dependencies
            if package_key(each.ecosystem, each.name) in (package_key(each.ecosystem, name) for name in wanted)
        ]
        if found := exact or [each.name for each in dependencies if (short_name(each) or "").lower() in wanted]:
            return list(dict.fromkeys(found))
    return []


def short_name(dependency: Dependency) -> str | None:
    """What people call `github.com/lib/pq/v2`, `org.jsoup:jsoup` or `league/commonmark`."""
    if dependency.ecosystem not in ("go", "maven", "composer"):
        return None
    name = re.split(r"[/:]", re.sub(r"[/.]v\d+$", "", dependency.name))[-1]
    return None if name in _GENERAL_PIECES else name


def _imported(
    wanted: set[str], repository: Repository, dependencies: list[Dependency], files: list[FileEntry], ledger: Ledger
) -> dict[tuple[str, str], _Use]:
    uses: dict[tuple[str, str], _Use] = {}
    likely = [entry for entry in files[:_FILES_READ] if files[0].score <= 0 or entry.score >= files[0].score / 10]
    for rank, entry in enumerate(likely):
        text, ecosystem = repository.read(entry.path) or "", ecosystem_of(entry.path)
        focus, offered = _names_near(text, entry.line), [each for each in dependencies if each.ecosystem == ecosystem]
        for dependency, item in _providers(entry.path, text, offered):
            use = uses.setdefault((dependency.ecosystem, dependency.name), _Use(_library_use(dependency)))
            library = use.library
            if entry.path not in library.paths:
                library.paths.append(entry.path)
                library.evidence = library.evidence or ledger.cite(entry.path, text, item.line)
                use.weight += (0.3 if dependency.development else 1) / (rank + 1)
            used = [original for local, original in item.bound.items() if local in focus]
            names = [*filter(None, used), *library.names, *item.names] if rank == 0 else [*library.names, *item.names]
            library.names = [name for name in dict.fromkeys(names) if name != "*"][:12]
            if used and rank < 2 and not use.in_focus:
                use.in_focus, use.weight = True, use.weight + 0.5 / (rank + 1)
            spoken = " ".join([short_name(dependency) or dependency.name, *item.names])
            if not use.in_request and wanted.intersection(terms(spoken)):
                use.in_request, use.weight = True, use.weight + 1 / (rank + 1)
    return uses


def _library_use(dependency: Dependency) -> LibraryUse:
    return LibraryUse(ecosystem=dependency.ecosystem, package=dependency.name)


def _names_near(text: str, line: int) -> set[str]:
    """A file that is listed at its first line has no lines that matter more than the rest."""
    lines = text.split("\n")[max(line - 3, 0) : line + _LINES_NEAR] if line > 1 else []
    return set(re.findall(r"\w+", "\n".join(lines)))


def _providers(path: str, text: str, dependencies: list[Dependency]) -> Iterator[tuple[Dependency, Import]]:
    if not dependencies:
        return
    items = outline_of(path, text).imports[:100]
    if dependencies[0].ecosystem == "gem":  # Bundler loads every gem, so a file shows its use by a constant alone.
        constants = {
            match[1]: match
            for match in reversed(list(re.finditer(r"(?<![\w:])([A-Z]\w++)(?:::|\.)(\w++)", text))[:200])
        }
        items += [
            Import(name, line := line_of(text, match.start()), line, {name: match[2]})
            for name, match in constants.items()
        ]
    providers = {module: provider(module, dependencies) for module in {item.module for item in items}}
    yield from ((dependency, item) for item in items if (dependency := providers[item.module]))


def _unknowns(request: Request, stack: Stack, uses: list[_Use]) -> list[Unknown]:
    """A library that is not well known, where the change is likely to have to work with it."""
    familiar = {each.package.lower() for each in libraries()}
    familiar |= {(each.package or "").lower() for each in (*stack.frameworks, *stack.tools)}
    readable = {each.name for each in stack.dependencies if each.origin == "registry" and not each.development}
    unknowns = []
    for use in uses:
        library = use.library
        if use.in_request and use.in_focus and library.package in readable and library.package.lower() not in familiar:
            unknowns.append(
                Unknown(
                    topic=f"{library.package}, as `{library.paths[0]}` uses it",
                    query=f"{' '.join([library.package, *library.names[:3]])}: {request.title[:200]}",
                    ecosystem=library.ecosystem,
                    package=library.package,
                )
            )
    return unknowns[:_MOST_UNKNOWNS]
