"""Finds the direct dependencies that are relevant to a request: those that it names, and those that the top files
import.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from configs.catalogue import KnownLibrary, known_libraries
from configs.data_files import ordinary_stems
from nodes.code.outline import outline_of
from nodes.code.references import Import
from nodes.common.evidence import EvidenceLog, line_of
from nodes.common.words import stem, terms
from nodes.project.ecosystems.model import package_key
from nodes.project.ecosystems.providers import dependency_for_import, ecosystem_of
from nodes.repository.repository import Repository
from state.project import Dependency, LibraryUse, ResearchNeed, Stack
from state.ranked import FileEntry
from state.request import Request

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

_MAX_FILES_READ = 5
_MAX_IMPORTED_LIBRARIES = 8
_MAX_UNKNOWNS = 2
_LINES_NEAR = 30
_GENERIC_WORDS = frozenset(
    "js core lib api client server util common com org github io x type add use get set new make".split()  # noqa: SIM905
)
_MAX_NAME_WORDS = 5
_MAX_OCCURRENCES = 50
_MAX_REQUEST_CHARS = 20_000
_MAX_PROSE_CHARS = 1000
_MAX_IMPORTS_PER_FILE = 100
_MAX_RUBY_CONSTANTS = 200
_MAX_NAMES_PER_LIBRARY = 12
_DEVELOPMENT_IMPORT_WEIGHT = 0.3
_NEARBY_USE_WEIGHT = 0.5


# Which libraries a text names


def is_plain_word(name: str) -> bool:
    """Tell whether a package's name is also an everyday word, as `click` and `requests` are."""
    return name.isalpha() and stem(name.lower()) in ordinary_stems()


def product_of(package: str) -> str:
    """Strip a variant's prefix or suffix from a package's name: `puppeteer-core` gives `puppeteer`."""
    return _VARIANT.sub("", package)


def libraries_named(text: str) -> list[KnownLibrary]:
    """Return the well-known libraries that a text names ("with Rich", but not "a rich editor"), in the text's order.

    A name that several ecosystems have, such as Stripe, gives an entry for each.
    """
    finder = LibraryNameFinder(text)
    spans = [(finder.find(entry.package, entry.spellings, entry.plain_word), entry) for entry in known_libraries()]
    named = [(span, entry) for span, entry in spans if span]
    return [
        entry
        for span, entry in sorted(named, key=lambda pair: pair[0])
        if not _is_inside_another(span, [p for p, _ in named])
    ]


def _is_inside_another(span: tuple[int, int], spans: list[tuple[int, int]]) -> bool:
    """Tell whether a span of text lies within a longer one, as "React" does in "React Hook Form"."""
    return any(other != span and other[0] <= span[0] and span[1] <= other[1] for other in spans)


class LibraryNameFinder:
    """Finds names in a text, however they are cased, spaced or hyphenated: Next.js, nextjs, "react query"."""

    def __init__(self, text: str) -> None:
        """Index where each run of a few adjacent words occurs, by its lower-case letters without separators."""
        self._text = text
        self._spans: dict[str, list[tuple[int, int]]] = {}
        words = list(_WORD.finditer(text))
        for number, first in enumerate(words):
            joined = ""
            end = first.start()
            for word in words[number : number + _MAX_NAME_WORDS]:
                if word.start() - end > 1 or text[end : word.start()] not in " -_./:":
                    break
                joined = joined + word[0].lower()
                end = word.end()
                self._spans.setdefault(joined, []).append((first.start(), end))

    def find(self, package: str, spellings: tuple[str, ...], plain_word: bool) -> tuple[int, int] | None:
        """Return the start and end of the text's first mention of a package, or None.

        A name that could be ordinary words counts only where the text treats it as a name. That applies to `package` if
        it is a `plain_word`, and to anything written with a space that its usual spelling lacks, such as "slow API".
        """
        spans = []
        for spelling in (package, *spellings):
            for start, end in self._spans.get(_normalise(spelling), [])[:_MAX_OCCURRENCES]:
                spaced = " " in self._text[start:end] and (spelling == package or not re.search("[ .]", spelling))
                is_ambiguous = spaced or (plain_word and _normalise(spelling) == _normalise(package))
                if self._is_separate_word(start, end) and (not is_ambiguous or self._is_used_as_name(start, end)):
                    spans.append((start, end))
        return min(spans, key=lambda span: (span[0], -span[1]), default=None)

    def _is_separate_word(self, start: int, end: int) -> bool:
        """Tell whether this span is not just a part of a path, an identifier or another package's name."""
        before = self._text[max(start - 2, 0) : start]
        after = self._text[end : end + len("-backed")]
        is_joined_before = re.search(r"\w[-_./]\Z|/\Z", before)
        is_joined_after = re.match(r"_|/\w|-(?!based|style|backed)\w|\.(?:py|tsx?|rb|go)\b", after)
        return not is_joined_before and not is_joined_after

    def _is_used_as_name(self, start: int, end: int) -> bool:
        """Tell whether the text uses the ordinary word at this span as a library's name.

        The signs are "library" or a version after it, a verb such as "use" before it, or a capital in mid-sentence.
        """
        text = self._text
        before = self._text[max(start - 40, 0) : start]
        if _CALLED_A_LIBRARY.match(text, end) or _VERSION_FOLLOWS.match(text, end):
            return True
        word = text[start:end]
        if " " not in word and re.search(r"[-_./:]|[a-z][A-Z]", word):
            return True
        follows_cue_word = bool(_LEADS_TO_A_LIBRARY.search(before.rstrip("`")))
        if follows_cue_word and (before.endswith("`") or (word[0].isupper() and not self._is_in_title_case(start))):
            return True
        if word[0].isupper():
            return (
                bool(re.search(r"(?:(?:^|[.!?] )\w+|\b[a-z]\w*|,) \Z", before))
                and not self._is_in_title_case(start)
                and not re.match(r" [A-Z]", text[end : end + 2])
            )
        if _IN_A_LIST.search(text, max(start - 120, 0), start) and _ENDS_A_PHRASE.match(text, end):
            return True
        verb = re.search(r"(?i)\b(?:using|use|via|upgrade|bump|install|adopt|replace|pin) \Z", before)
        return bool(verb and _ENDS_A_PHRASE.match(text, end))

    def _is_in_title_case(self, position: int) -> bool:
        """Tell whether the line at this position Is Written Like A Title, where a capital does not indicate a name."""
        line = (
            self._text[max(position - 100, 0) : position].rpartition("\n")[2]
            + self._text[position : position + 100].partition("\n")[0]
        )
        words = [word for word in line.split() if len(word) > 3 and word.lower() not in ("with", "from", "into")]
        return len(words) > 3 and all(word[0].isupper() for word in words)


def _normalise(spelling: str) -> str:
    """Reduce a name to its lower-case letters and digits: `Next.js` gives `nextjs`."""
    is_one_word = spelling.isalnum() and spelling.isascii()
    return (spelling if is_one_word else "".join(_WORD.findall(spelling))).lower()


# Which dependencies a request involves


@dataclass
class _ScoredLibrary:
    """A library that the top-ranked files import, with a weight for how relevant it is to the request."""

    library: LibraryUse
    weight: float = 0
    in_request: bool = False
    """Its name, or a name taken from it, shares a word with the request."""

    in_focus: bool = False
    """It is used near the line to edit in one of the top two files."""


def find_libraries(
    request: Request, repository: Repository, stack: Stack, files: list[FileEntry], evidence_log: EvidenceLog
) -> tuple[list[LibraryUse], list[ResearchNeed]]:
    """Return the libraries that the request names or the top files import, and the unfamiliar ones that
    need research.
    """
    dependencies = [item for item in stack.dependencies if item.origin != "workspace"]
    named = _named_dependencies(request, stack, dependencies, files)
    request_terms = set(terms(f"{request.title} {request.prose[:_MAX_PROSE_CHARS]}")) - _GENERIC_WORDS
    request_terms -= set(terms(" ".join(item.name for item in named)))
    imported = _imported_libraries(request_terms, repository, dependencies, files, evidence_log)
    named_libraries = []
    for dependency in named:
        use = imported.pop((dependency.ecosystem, dependency.name), None)
        library = use.library if use else _library_use(dependency)
        library.named = True
        library.evidence = library.evidence or evidence_log.cite(
            dependency.manifest, repository.read(dependency.manifest) or "", dependency.line or 1
        )
        named_libraries.append(library)
    ranked = sorted(imported.values(), key=lambda use: -use.weight)[:_MAX_IMPORTED_LIBRARIES]
    return named_libraries + [use.library for use in ranked], _research_topics(request, stack, ranked)


def _named_dependencies(
    request: Request, stack: Stack, dependencies: list[Dependency], files: list[FileEntry]
) -> list[Dependency]:
    """Return the project's dependencies that the request mentions, in the order of its text.

    If one mention fits packages of several ecosystems, that of the best-ranked file wins.
    """
    finder = LibraryNameFinder(request.searched[:_MAX_REQUEST_CHARS])
    catalogue = {(library.ecosystem, library.package.lower()): library for library in known_libraries()}
    products = {(library.ecosystem, library.package): library.name for library in (*stack.frameworks, *stack.tools)}
    mentions: dict[tuple[str, str], tuple[tuple[int, int], Dependency]] = {}
    for dependency in dependencies:
        if entry := catalogue.get((dependency.ecosystem, dependency.name.lower())):
            span = finder.find(dependency.name, entry.spellings, entry.plain_word)
        else:
            product = products.get((dependency.ecosystem, dependency.name))
            spellings = filter(None, (dependency.name, _short_name(dependency), product_of(dependency.name), product))
            span = next(filter(None, (finder.find(name, (), is_plain_word(name)) for name in spellings)), None)
        if span:
            mentions.setdefault((dependency.ecosystem, dependency.name), (span, dependency))
    top_ecosystems = [ecosystem_of(entry.path) for entry in files]

    def position_then_ecosystem(mention: tuple[tuple[int, int], Dependency]) -> tuple[tuple[int, int], int]:
        """Order mentions by place in the text, and then by the best-ranked file of their ecosystem."""
        span, dependency = mention
        return span, [*top_ecosystems, dependency.ecosystem].index(dependency.ecosystem)

    best: dict[tuple[int, int], Dependency] = {}
    for span, dependency in sorted(mentions.values(), key=position_then_ecosystem):
        best.setdefault(span, dependency)
    return [dependency for span, dependency in best.items() if not _is_inside_another(span, list(best))]


def dependencies_called(written: str, dependencies: list[Dependency]) -> list[str]:
    """Return the names of the dependencies that someone means by "PyYAML", "pq", "Next.js" or "the Stripe SDK"."""
    written = written.partition("[")[0]  # Extras, as in `celery[redis]`, are no part of the name.
    catalogue_names = [library.package for library in libraries_named(f"{written} library")]
    for spellings in ([written], catalogue_names, written.split()):
        wanted = [spelling.lower() for spelling in spellings]
        exact = [
            dependency.name
            for dependency in dependencies
            if package_key(dependency.ecosystem, dependency.name)
            in (package_key(dependency.ecosystem, name) for name in wanted)
        ]
        if names := exact or [
            dependency.name for dependency in dependencies if (_short_name(dependency) or "").lower() in wanted
        ]:
            return list(dict.fromkeys(names))
    return []


def _short_name(dependency: Dependency) -> str | None:
    """Return the last part of a Go, Maven or Composer name (`pq` for `github.com/lib/pq/v2`), unless it is generic."""
    if dependency.ecosystem not in ("go", "maven", "composer"):
        return None
    name = re.split(r"[/:]", re.sub(r"[/.]v\d+$", "", dependency.name))[-1]
    return None if name in _GENERIC_WORDS else name


def _imported_libraries(
    request_terms: set[str],
    repository: Repository,
    dependencies: list[Dependency],
    files: list[FileEntry],
    evidence_log: EvidenceLog,
) -> dict[tuple[str, str], _ScoredLibrary]:
    """Weigh each dependency that the top-ranked files import.

    A better-ranked file counts for more, and so does a library that is used near the line to edit or that shares a word
    with the request. Files that score under a tenth of the best are not read.
    """
    uses: dict[tuple[str, str], _ScoredLibrary] = {}
    likely = [entry for entry in files[:_MAX_FILES_READ] if files[0].score <= 0 or entry.score >= files[0].score / 10]
    for rank, entry in enumerate(likely):
        text = repository.read(entry.path) or ""
        ecosystem = ecosystem_of(entry.path)
        nearby_words = _words_near(text, entry.line)
        candidates = [candidate for candidate in dependencies if candidate.ecosystem == ecosystem]
        for dependency, item in _dependency_imports(entry.path, text, candidates):
            use = uses.setdefault((dependency.ecosystem, dependency.name), _ScoredLibrary(_library_use(dependency)))
            library = use.library
            if entry.path not in library.paths:
                library.paths.append(entry.path)
                library.evidence = library.evidence or evidence_log.cite(entry.path, text, item.line)
                use.weight += (_DEVELOPMENT_IMPORT_WEIGHT if dependency.development else 1) / (rank + 1)
            used = [original for local, original in item.bound.items() if local in nearby_words]
            names = [*filter(None, used), *library.names, *item.names] if rank == 0 else [*library.names, *item.names]
            library.names = [name for name in dict.fromkeys(names) if name != "*"][:_MAX_NAMES_PER_LIBRARY]
            if used and rank < 2 and not use.in_focus:
                use.in_focus = True
                use.weight += _NEARBY_USE_WEIGHT / (rank + 1)
            library_words = " ".join([_short_name(dependency) or dependency.name, *item.names])
            if not use.in_request and request_terms.intersection(terms(library_words)):
                use.in_request = True
                use.weight += 1 / (rank + 1)
    return uses


def _library_use(dependency: Dependency) -> LibraryUse:
    """Start an empty record of how the project uses this dependency."""
    return LibraryUse(ecosystem=dependency.ecosystem, package=dependency.name)


def _words_near(text: str, line: int) -> set[str]:
    """Return the words in the lines around `line`. Line 1 means that no line was singled out, so it gives none."""
    lines = text.split("\n")[max(line - 3, 0) : line + _LINES_NEAR] if line > 1 else []
    return set(re.findall(r"\w+", "\n".join(lines)))


def _dependency_imports(path: str, text: str, dependencies: list[Dependency]) -> Iterator[tuple[Dependency, Import]]:
    """Yield each import in a file that refers to one of the dependencies, paired with that dependency."""
    if not dependencies:
        return
    imports = outline_of(path, text).imports[:_MAX_IMPORTS_PER_FILE]
    if dependencies[0].ecosystem == "gem":  # Bundler loads every gem, so a file shows its use by a constant alone.
        matches = list(re.finditer(r"(?<![\w:])([A-Z]\w++)(?:::|\.)(\w++)", text))[:_MAX_RUBY_CONSTANTS]
        first_uses = {match[1]: match for match in reversed(matches)}
        for name, match in first_uses.items():
            line = line_of(text, match.start())
            imports.append(Import(name, line, line, {name: match[2]}))
    providers = {module: dependency_for_import(module, dependencies) for module in {item.module for item in imports}}
    yield from ((dependency, item) for item in imports if (dependency := providers[item.module]))


def _research_topics(request: Request, stack: Stack, uses: list[_ScoredLibrary]) -> list[ResearchNeed]:
    """Suggest research on the libraries that are not well known, and that the change is likely to work with."""
    familiar = {item.package.lower() for item in known_libraries()}
    familiar |= {(item.package or "").lower() for item in (*stack.frameworks, *stack.tools)}
    public_packages = {item.name for item in stack.dependencies if item.origin == "registry" and not item.development}
    unknowns = []
    for use in uses:
        library = use.library
        if (
            use.in_request
            and use.in_focus
            and library.package in public_packages
            and library.package.lower() not in familiar
        ):
            unknowns.append(
                ResearchNeed(
                    topic=f"{library.package}, as `{library.paths[0]}` uses it",
                    query=f"{' '.join([library.package, *library.names[:3]])}: {request.title[:200]}",
                    ecosystem=library.ecosystem,
                    package=library.package,
                )
            )
    return unknowns[:_MAX_UNKNOWNS]
