"""Works out a project's stack: its technologies, languages, runtime versions and workspace."""

import fnmatch
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from configs.catalogue import KnownTechnology, known_technologies, read_stack_table
from nodes.project.ecosystems.files import ProjectFiles, sanitize
from nodes.project.ecosystems.inventory import Inventory
from nodes.project.ecosystems.model import DeclaredDependency, Manifest, package_key
from nodes.project.ecosystems.providers import ecosystem_of
from nodes.project.settings_files import compose_images, matches_outside_comments, product_files
from nodes.repository.kinds import language_of
from nodes.repository.paths import is_within
from nodes.repository.repository import Repository
from state.findings import RuntimeVersion
from state.project import Constraint, Language, Runtime, Technology, Workspace, WorkspacePackage

_PRODUCT_CATEGORIES = ("framework", "orm", "database", "queue", "scheduler")
_ENGINE_IN_CI = re.compile(r"""(?:image:|  -|[\[,]) ?["']?([a-z]{2,10})(?=["':,\]\n])""")
_SDK = re.compile(r'Sdk="([\w.]+)')

_SAMPLE_SIZE = 600
_MAX_BYTES_COUNTED = 40_000
"""A file counts for no more bytes than this, so that one bundle or table cannot decide."""

_WEIGHT_OF_KIND = {"source": 1.0, "test": 0.5, "example": 0.1, "doc": 0.05}
_WEIGHT_OF_LANGUAGE = {"HTML": 0.1, "CSS": 0.1, "SQL": 0.1, "Shell": 0.2}

_RUNTIME_ALIASES = {"nodejs": "node", "golang": "go", "sdk": "dotnet", "aspnet": "dotnet"} | dict.fromkeys(
    ("openjdk", "eclipse-temurin", "amazoncorretto"), "java"
)
_VERSION = r"v?(\d[\d.]*+)"
_VERSION_FILES = {
    ".python-version": ("python", rf"^{_VERSION}"),
    "runtime.txt": ("python", rf"^python-{_VERSION}"),
    ".nvmrc": ("node", r"^v?(\d[\d.]*|lts\S*)"),
    ".node-version": ("node", rf"^{_VERSION}"),
    ".ruby-version": ("ruby", rf"^(?:ruby-)?{_VERSION}"),
    ".java-version": ("java", rf"^{_VERSION}"),
    "rust-toolchain": ("rust", r'^(?:channel\s*=\s*")?(\d[\d.]*|nightly[\d-]*|stable)'),
    "rust-toolchain.toml": ("rust", r'^channel\s*=\s*"([\w.-]+)'),
    "global.json": ("dotnet", rf'"version":\s*"{_VERSION}'),
}
_TOOL_VERSION = re.compile(
    rf"""^(python|node(?:js)?|go(?:lang)?|rust|ruby|java|php|dotnet|bun)[ ="']++{_VERSION}""", re.M
)
_BASE_IMAGE = re.compile(
    r"^FROM +(?:--\S+ +)?(?:\S{1,100}/)?(python|node|golang|rust|ruby|php|bun|openjdk|eclipse-temurin"
    r"|amazoncorretto|sdk|aspnet):"
    rf"(?:{_VERSION}|\$\{{?(\w+))",
    re.M | re.I,
)
_CI_VERSION = re.compile(
    r"""^[ \t-]*+(python|node|go|ruby|java|php|dotnet|bun)-version:[ \t]*+(\[[^\]\n$]++\]|["']?\d[\w.]*+)""", re.M
)

_MIN_SOURCE_SHARE = 0.04
_MAX_SHARED_DEPENDENCIES = 15
_MAX_RUNTIMES = 40
_MAX_PACKAGES_MEASURED = 20


# Technologies from the built-in catalogue


@dataclass(frozen=True)
class TechnologyMatch:
    """One place in the project that shows that it uses a technology, such as a dependency or a Compose image."""

    path: str
    line: int | None
    kind: str
    """The marker's kind: an ecosystem, file, image, engine or sdk."""

    manifest: Manifest | None = None
    dependency: DeclaredDependency | None = None
    gives_version: bool = True


TechnologyMatches = dict[KnownTechnology, list[TechnologyMatch]]


def find_technologies(files: ProjectFiles, inventory: Inventory) -> TechnologyMatches:
    """Find which of the built-in catalogue's frameworks, databases and tools the project uses, and where that shows."""
    clues: dict[str, dict[str, list[TechnologyMatch]]] = {}
    for name, match in _technology_clues(files, inventory):
        clues.setdefault(match.kind, {}).setdefault(package_key(match.kind, name), []).append(match)
    detected = {}
    for technology in known_technologies():
        matches = [match for marker in technology.markers for match in _match_marker(files, clues, marker)]
        if technology.category in _PRODUCT_CATEGORIES:
            matches = [match for match in matches if _is_in_product(match, "bundled" in technology.flags)]
        if matches:
            detected[technology] = matches
    has_orm = any(technology.category == "orm" for technology in detected)
    has_main_database = any(
        "relational" in technology.flags or "documents" in technology.flags
        for technology in detected
        if technology.category == "database"
    )
    if has_orm and not has_main_database:
        detected |= _databases_in_ci(files)
    return detected


def _databases_in_ci(files: ProjectFiles) -> TechnologyMatches:
    """Find the database engines that CI tests against.

    A project whose users choose the engine may name none anywhere else.
    """
    detected: TechnologyMatches = {}
    for path in files.repository.named("*.yml", "*.yaml"):
        if path.startswith((".github/workflows/", ".gitlab-ci", ".circleci/")):
            for line, engine in matches_outside_comments(files, path, _ENGINE_IN_CI):
                for technology in known_technologies():
                    if f"engine:{engine[1]}" in technology.markers:
                        detected.setdefault(technology, []).append(TechnologyMatch(path, line, "engine"))
    return detected


def _technology_clues(files: ProjectFiles, inventory: Inventory) -> Iterator[tuple[str, TechnologyMatch]]:
    """Yield each name that may reveal a technology, with its place: dependencies, .NET SDKs, images and database
    engines.
    """
    for manifest in inventory.product_manifests():
        for entry in manifest.dependencies:
            if entry.origin != "workspace":
                yield entry.name, TechnologyMatch(manifest.path, entry.line, manifest.ecosystem, manifest, entry)
        if manifest.path.endswith("proj"):
            for line, sdk in matches_outside_comments(files, manifest.path, _SDK):
                yield sdk[1], TechnologyMatch(manifest.path, line, "sdk", manifest)
    for image in compose_images(files):
        yield image.name, TechnologyMatch(image.path, image.line, "image")
    for _, (patterns, expression) in read_stack_table("engines.txt", "::"):
        for path in product_files(files, *patterns.split()):
            for line, engine in matches_outside_comments(files, path, re.compile(expression)):
                yield engine[1], TechnologyMatch(path, line, "engine")


def _match_marker(
    files: ProjectFiles, clues: dict[str, dict[str, list[TechnologyMatch]]], marker: str
) -> list[TechnologyMatch]:
    """Return the places that match one of the catalogue's markers, such as `pypi:django` or `file:manage.py`.

    `name+feature` also requires an extra or a feature. A leading `~` means that the package's version is not the
    technology's.
    """
    kind, _, wanted = marker.lstrip("~").partition(":")
    if kind == "file":
        return [TechnologyMatch(path, 1, kind) for path in product_files(files, wanted)] or [
            TechnologyMatch(path, 1, kind) for path in files.repository.named(wanted) if "/" not in path
        ]
    if kind not in clues:
        return []
    name, _, feature = wanted.partition("+")
    key = package_key(kind, name)
    names = fnmatch.filter(clues[kind], key) if "*" in key else [key]
    matches = [
        replace(match, gives_version=False) if marker[0] == "~" else match
        for matched_name in names
        for match in clues[kind].get(matched_name, [])
    ]
    return [match for match in matches if not feature or (match.dependency and feature in match.dependency.features)]


def _is_in_product(match: TechnologyMatch, bundled: bool) -> bool:
    """Tell whether a match counts for the product: a development dependency does only if it is `bundled` into the
    build.
    """
    entry = match.dependency
    return not entry or not entry.development or bundled


# Languages


def measure_languages(repository: Repository) -> list[Language]:
    """List the repository's languages by amount of source, the largest first. Sizes come from an even
    sample of files.
    """
    by_language: dict[str, list[str]] = {}
    for path in repository.paths:
        if language := language_of(path):
            by_language.setdefault(language, []).append(path)
    amounts = {}
    counts = {}
    for language, paths in by_language.items():
        step = len(paths) // _SAMPLE_SIZE + 1
        sizes = [_weighted_size(repository, path) for path in paths[::step]]
        amounts[language] = sum(sizes) * step * _WEIGHT_OF_LANGUAGE.get(language, 1)
        counts[language] = len(paths)
    ranked = sorted((name for name in amounts if amounts[name]), key=lambda name: (-amounts[name], name))
    return [Language(name=name, files=counts[name]) for name in ranked]


def _weighted_size(repository: Repository, path: str) -> float:
    """Return a file's size in bytes, capped and weighted by its kind, so that tests count less and vendored code not at
    all.
    """
    weight = 0 if repository.classifier.is_foreign(path) else _WEIGHT_OF_KIND.get(repository.kind_of(path), 0)
    try:
        return weight and weight * min(os.lstat(f"{repository.root}/{path}").st_size + 1, _MAX_BYTES_COUNTED)
    except OSError:
        return 0


# Runtime versions


class _RuntimeMention(NamedTuple):
    """A runtime's version as one line of a file gives it, and the environment to which that applies."""

    name: str
    version: str
    path: str
    line: int | None
    environment: str


def find_runtimes(files: ProjectFiles, inventory: Inventory) -> tuple[list[Runtime], list[Constraint]]:
    """Return the versions of Python, Node and so on that the project asks for, both as stack entries and as
    constraints (things that a plan must keep working).
    """
    runtimes = []
    constraints = []
    seen: set[tuple[str, str, str]] = set()
    for name, version, path, line, environment in _runtime_mentions(files, inventory):
        name = _RUNTIME_ALIASES.get(name.lower(), name.lower())
        version = sanitize(version)
        if (name, version, environment) in seen or "$" in version or len(seen) >= _MAX_RUNTIMES:
            continue
        seen.add((name, version, environment))
        evidence = files.cite(path, line)
        runtimes.append(Runtime(name=name, version=version, path=path, evidence=evidence))
        finding = RuntimeVersion(runtime=name, version=version, environment=environment, path=path, line=line or 1)
        constraints.append(
            Constraint(
                kind="runtime", subject=name, finding=finding, environment=environment, paths=[path], evidence=evidence
            )
        )
    return runtimes, constraints


def runtime_lines(written: str, files: ProjectFiles, inventory: Inventory) -> dict[str, int | None]:
    """Find the files that state the version of a runtime such as "Python" or "Node.js", each with its first line."""
    wanted = {"node.js": "node", ".net": "dotnet"}.get(written.lower(), written.lower())
    lines: dict[str, int | None] = {}
    for name, _, path, line, _ in _runtime_mentions(files, inventory):
        if _RUNTIME_ALIASES.get(name.lower(), name.lower()) == _RUNTIME_ALIASES.get(wanted, wanted):
            lines.setdefault(path, line)
    return lines


def _runtime_mentions(files: ProjectFiles, inventory: Inventory) -> Iterator[_RuntimeMention]:
    """Yield each runtime version given in manifests, version files, Dockerfiles and CI workflows."""
    for manifest in inventory.product_manifests():
        for runtime in manifest.runtimes:
            yield _RuntimeMention(runtime.name, runtime.version, manifest.path, runtime.line, "everywhere")
    for path in product_files(files, *_VERSION_FILES):
        name, pattern = _VERSION_FILES[path.rpartition("/")[2]]
        for line, match in matches_outside_comments(files, path, re.compile(pattern, re.M)):
            yield _RuntimeMention(name, match[1], path, line, "development")
    for path in product_files(files, ".tool-versions", "mise.toml", ".mise.toml"):
        for line, match in matches_outside_comments(files, path, _TOOL_VERSION):
            yield _RuntimeMention(match[1], match[2], path, line, "development")
    for path in product_files(files, "Dockerfile*", "*.Dockerfile", "Containerfile"):
        arguments = dict(re.findall(rf"""(?m)^ARG +(\w+)=["']?{_VERSION}""", files.read(path)))
        for line, match in matches_outside_comments(files, path, _BASE_IMAGE):
            if version := match[2] or arguments.get(match[3]):
                yield _RuntimeMention(match[1], version, path, line, "Docker image")
    for path in files.repository.named("*.yml", "*.yaml"):
        if path.startswith(".github/workflows/") and re.search(r"test|ci|build|main", path.rpartition("/")[2]):
            for line, match in matches_outside_comments(files, path, _CI_VERSION):
                versions = re.sub(r"""["'\[\]]""", "", match[2]).strip()
                yield _RuntimeMention(match[1], versions, path, line, "CI")


# Frameworks, tools and the workspace, as a brief shows them


def list_frameworks(files: ProjectFiles, detected: TechnologyMatches) -> list[Technology]:
    """List the project's frameworks and then its ORMs, in the catalogue's order.

    Optional ones, and those of a package with little of the source, come last in each group.
    """
    sources: dict[str, list[str]] = {}
    for path in files.repository.paths:
        if (ecosystem := ecosystem_of(path)) and not files.repository.classifier.is_foreign(path):
            sources.setdefault(ecosystem, []).append(path)
    min_sources = _MIN_SOURCE_SHARE * sum(map(len, sources.values()))

    def is_minor(matches: list[TechnologyMatch]) -> bool:
        """Tell whether the packages that use a framework hold only a small share of the source files."""
        packages = {(match.manifest.ecosystem, match.manifest.folder) for match in matches if match.manifest}
        source_count = sum(
            is_within(path, "" if "requirements" in folder else folder)
            for ecosystem, folder in sorted(packages)[:_MAX_PACKAGES_MEASURED]
            for path in sources.get(ecosystem, [])
        )
        return bool(packages) and source_count < min_sources

    frameworks = [
        technology
        for technology in detected
        if technology.category in ("framework", "orm") and "implied" not in technology.flags
    ]
    frameworks.sort(
        key=lambda technology: (
            technology.category == "orm",
            is_minor(detected[technology]),
            _is_only_optional(detected[technology]),
        )
    )
    return [_describe_technology(files, technology, detected[technology]) for technology in frameworks]


def _is_only_optional(matches: list[TechnologyMatch]) -> bool:
    """Tell whether a technology occurs only as an optional dependency."""
    return all(match.dependency and match.dependency.optional for match in matches)


def list_tools(files: ProjectFiles, detected: TechnologyMatches) -> list[Technology]:
    """List the detected technologies that are not frameworks, ORMs or databases."""
    return [
        _describe_technology(files, technology, matches)
        for technology, matches in detected.items()
        if technology.category not in ("framework", "orm", "database")
    ]


def describe_workspace(inventory: Inventory, detected: TechnologyMatches) -> Workspace:
    """Describe a monorepo's packages, tools and shared dependencies. A single package gives an empty `Workspace`.

    The packages are the members of declared workspaces, or else those that merely lie side by side.
    """
    declared = {
        root: packages for root, packages in inventory.members.items() if any(member.folder for member in packages)
    }
    by_folder: dict[str, Manifest] = {}
    declared_members = [member for members in declared.values() for member in members]
    for package in declared_members or _sibling_packages(inventory):
        by_folder.setdefault(package.folder, package)
    if len(by_folder) < 2:
        return Workspace()
    tool_of = {manifest.path: manifest.workspace_tool for manifest in inventory.manifests}
    managers = [tool_of[root] for root in declared]
    managers += [technology.name.lower() for technology in detected if technology.category == "workspace"]
    stacks = _stacks_by_folder(detected)
    packages = [
        WorkspacePackage(
            name=sanitize(member.name or folder.rpartition("/")[2] or "root"),
            path=folder or ".",
            stack=stacks.get(folder, []),
        )
        for folder, member in sorted(by_folder.items())
    ]
    shared = _shared_dependencies([member for member in by_folder.values() if not member.auxiliary])
    return Workspace(tools=list(dict.fromkeys(filter(None, managers))), packages=packages, shared=shared)


def _sibling_packages(inventory: Inventory) -> list[Manifest]:
    """Return the packages of a monorepo that declares no workspace. If one is at the root, the others are its parts,
    and none is returned.
    """
    packages = [
        manifest
        for manifest in inventory.product_manifests()
        if manifest.dependencies and (manifest.is_package or manifest.ecosystem == "pypi")
    ]
    if any(not manifest.folder for manifest in packages):
        return []
    return [manifest for manifest in packages if "requirements" not in manifest.folder]


def _stacks_by_folder(detected: TechnologyMatches) -> dict[str, list[str]]:
    """Map each package's folder to the names of the frameworks, ORMs and databases that it uses."""
    stacks: dict[str, list[str]] = {}
    for technology, matches in detected.items():
        if technology.category in ("framework", "orm", "database") and "implied" not in technology.flags:
            for folder in {match.manifest.folder for match in matches if match.manifest}:
                stacks.setdefault(folder, []).append(technology.name)
    return stacks


def _shared_dependencies(packages: list[Manifest]) -> list[str]:
    """Return the dependencies that several of the packages have, the commonest first."""
    uses = Counter(name for package in packages for name in {entry.name for entry in package.dependencies})
    commonest = sorted(uses, key=lambda name: (-uses[name], name))[:_MAX_SHARED_DEPENDENCIES]
    return [sanitize(name) for name in commonest if uses[name] > 1]


def _describe_technology(files: ProjectFiles, known: KnownTechnology, matches: list[TechnologyMatch]) -> Technology:
    """Build a technology's stack entry, with its version and evidence. A product dependency with a version is
    preferred.
    """
    first = matches[0].dependency
    versioned = [
        match
        for match in matches
        if first and match.dependency and match.dependency.name == first.name and match.dependency.version
    ]
    match = min(
        versioned, key=lambda other: bool(other.dependency and other.dependency.development), default=matches[0]
    )
    entry = match.dependency
    return Technology(
        name=known.name,
        category=known.category,
        version=sanitize(entry.version) if entry and entry.version and match.gives_version else None,
        ecosystem=match.manifest.ecosystem if match.manifest else None,
        package=sanitize(entry.name) if entry else None,
        evidence=files.cite(match.path, match.line, None if entry or match.kind != "file" else 2),
    )
