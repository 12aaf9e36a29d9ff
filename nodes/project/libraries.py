"""The direct dependencies that bear on a request: those that it names, and those that the top files import."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from configs.catalogue import KnownLibrary, known_libraries
from configs.data_files import ordinary_stems
from nodes.code.outline import outline_of
from nodes.code.references import Import
from nodes.common.evidence import Ledger, line_of
from nodes.common.words import stem, terms
from nodes.project.ecosystems.model import package_key
from nodes.project.ecosystems.providers import dependency_for_import, ecosystem_of
from nodes.repository.repository import Repository
from state.project import Dependency, LibraryUse, ResearchNeed, Stack
from state.ranked import FileEntry
from state.request import Request

# Which libraries a text names.


_WORD = re.compile(r"[A-Za-z0-9]+")
_LEADS_TO_A_LIBRARY = re.compile(
    r"(?:\b(?:with|using|use|uses|via|adopt|install|upgrade|bump|update|replace|pin|import)\s+(?:the\s+)?)\Z", re.I
)
_CALLED_A_LIBRARY = re.compile(
    r"[`'\"]?(?:'s)?\s+(?:librar(?:y|ies)|lib|package|sdk|crate|gem|framework|dependency)\b", re.I
)
_VERSION_FOLLOWS = re.compile(r"(?:\s*(?:@|[=>~]=)\s*|\s+(?:to\s+|from\s+)?(?:version\s+|v(?=\d)|(?=\d+\.[\dx])))\d")
_ENDS_A_PHRASE = re.compile(r"\s*(?:[,.;:)!?](?!\w)|\Z|\n|\s(?:to|for|and|with|instead|in|so|as|from)\b)")
_VARIANT = re.compile(r"^(?:python|node)-|[-_.](?:core|binary|headless|lite|slim|sdk|client|js|py|python|rs|go)$")
_IN_A_LIST = re.compile(r"\b(?:with|using|use|via) (?:[\w.@/-]+(?:, and |, | and )){2,6}\Z")


def is_plain_word(name: str) -> bool:
    """Whether a package's name is also an everyday word, as `click` and `requests` are."""
    return name.isalpha() and stem(name.lower()) in ordinary_stems()


def product_of(package: str) -> str:
    """What people call a package such as `puppeteer-core` or `psycopg2-binary`."""
    return _VARIANT.sub("", package)


def libraries_named(text: str) -> list[KnownLibrary]:
    """The catalogue's entries that the text really names ("with Rich", not "a rich editor"), in its order.

    A name that several ecosystems have, such as Stripe, gives an entry for each.
    """
    names = LibraryNameFinder(text)
    places = [(names.find(entry.package, entry.spellings, entry.plain_word), entry) for entry in known_libraries()]
    found = [(place, entry) for place, entry in places if place]
    return [
        entry
        for place, entry in sorted(found, key=lambda pair: pair[0])
        if not inside_another(place, [p for p, _ in found])
    ]


def inside_another(place: tuple[int, int], places: list[tuple[int, int]]) -> bool:
    """In "React Hook Form", React is not named."""
    return any(other != place and other[0] <= place[0] and place[1] <= other[1] for other in places)


class LibraryNameFinder:
    """Finds names in a text, however they are cased, spaced or hyphenated: Next.js, nextjs, "react query"."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._places: dict[str, list[tuple[int, int]]] = {}
        words = list(_WORD.finditer(text))
        for number, first in enumerate(words):
            joined, end = "", first.start()
            for word in words[number : number + 5]:
                if word.start() - end > 1 or text[end : word.start()] not in " -_./:":
                    break
                joined, end = joined + word[0].lower(), word.end()
                self._places.setdefault(joined, []).append((first.start(), end))

    def find(self, package: str, spellings: tuple[str, ...], plain_word: bool) -> tuple[int, int] | None:
        """Where the text first names the package.

        A name that could be ordinary words counts only where the text treats it as a name: that is `package` if it is
        a `plain_word`, and anything written with a space that its usual spelling lacks, such as "slow API".
        """
        places = []
        for spelling in (package, *spellings):
            for start, end in self._places.get(_key(spelling), [])[:50]:
                spaced = " " in self._text[start:end] and (spelling == package or not re.search("[ .]", spelling))
                doubtful = spaced or (plain_word and _key(spelling) == _key(package))
                if self._stands_alone(start, end) and (not doubtful or self._is_name(start, end)):
                    places.append((start, end))
        return min(places, key=lambda place: (place[0], -place[1]), default=None)

    def _stands_alone(self, start: int, end: int) -> bool:
        """Not a piece of a path, an identifier or another package's name."""
        before, after = self._text[max(start - 2, 0) : start], self._text[end : end + 7]
        return not re.search(r"\w[-_./]\Z|/\Z", before) and not re.match(
            r"_|/\w|-(?!based|style|backed)\w|\.(?:py|tsx?|rb|go)\b", after
        )

    def _is_name(self, start: int, end: int) -> bool:
        text, before = self._text, self._text[max(start - 40, 0) : start]
        if _CALLED_A_LIBRARY.match(text, end) or _VERSION_FOLLOWS.match(text, end):
            return True
        word = text[start:end]
        if " " not in word and re.search(r"[-_./:]|[a-z][A-Z]", word):
            return True
        led = bool(_LEADS_TO_A_LIBRARY.search(before.rstrip("`")))
        if led and (before.endswith("`") or (word[0].isupper() and not self._is_title(start))):
            return True
        if word[0].isupper():
            return (
                bool(re.search(r"(?:(?:^|[.!?] )\w+|\b[a-z]\w*|,) \Z", before))
                and not self._is_title(start)
                and not re.match(r" [A-Z]", text[end : end + 2])
            )
        if _IN_A_LIST.search(text, max(start - 120, 0), start) and _ENDS_A_PHRASE.match(text, end):
            return True
        verb = re.search(r"(?i)\b(?:using|use|via|upgrade|bump|install|adopt|replace|pin) \Z", before)
        return bool(verb and _ENDS_A_PHRASE.match(text, end))

    def _is_title(self, position: int) -> bool:
        """In A Title Like This, a capital says nothing."""
        line = (
            self._text[max(position - 100, 0) : position].rpartition("\n")[2]
            + self._text[position : position + 100].partition("\n")[0]
        )
        words = [word for word in line.split() if len(word) > 3 and word.lower() not in ("with", "from", "into")]
        return len(words) > 3 and all(word[0].isupper() for word in words)


def _key(spelling: str) -> str:
    is_one_word = spelling.isalnum() and spelling.isascii()
    return (spelling if is_one_word else "".join(_WORD.findall(spelling))).lower()


_FILES_READ = 5
_MAX_IMPORTED = 8
_MAX_UNKNOWNS = 2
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
) -> tuple[list[LibraryUse], list[ResearchNeed]]:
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
    ranked = sorted(imported.values(), key=lambda use: -use.weight)[:_MAX_IMPORTED]
    return found + [use.library for use in ranked], _unknowns(request, stack, ranked)


def _named(request: Request, stack: Stack, dependencies: list[Dependency], files: list[FileEntry]) -> list[Dependency]:
    names = LibraryNameFinder(request.searched[:20_000])
    known = {(each.ecosystem, each.package.lower()): each for each in known_libraries()}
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
    providers = {module: dependency_for_import(module, dependencies) for module in {item.module for item in items}}
    yield from ((dependency, item) for item in items if (dependency := providers[item.module]))


def _unknowns(request: Request, stack: Stack, uses: list[_Use]) -> list[ResearchNeed]:
    """A library that is not well known, where the change is likely to have to work with it."""
    familiar = {each.package.lower() for each in known_libraries()}
    familiar |= {(each.package or "").lower() for each in (*stack.frameworks, *stack.tools)}
    readable = {each.name for each in stack.dependencies if each.origin == "registry" and not each.development}
    unknowns = []
    for use in uses:
        library = use.library
        if use.in_request and use.in_focus and library.package in readable and library.package.lower() not in familiar:
            unknowns.append(
                ResearchNeed(
                    topic=f"{library.package}, as `{library.paths[0]}` uses it",
                    query=f"{' '.join([library.package, *library.names[:3]])}: {request.title[:200]}",
                    ecosystem=library.ecosystem,
                    package=library.package,
                )
            )
    return unknowns[:_MAX_UNKNOWNS]
