"""Putting a project's stack together from what was found."""

import fnmatch
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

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

# Looking for the catalogue's markers in a project.


_PRODUCT = ("framework", "orm", "database", "queue", "scheduler")
_ENGINE_IN_CI = re.compile(r"""(?:image:|  -|[\[,]) ?["']?([a-z]{2,10})(?=["':,\]\n])""")
_SDK = re.compile(r'Sdk="([\w.]+)')


@dataclass(frozen=True)
class TechnologyMatch:
    """One place that shows a technology."""

    path: str
    line: int | None
    kind: str
    """The marker's kind: an ecosystem, file, image, engine or sdk."""

    manifest: Manifest | None = None
    dependency: DeclaredDependency | None = None
    gives_version: bool = True


TechnologyMatches = dict[KnownTechnology, list[TechnologyMatch]]


def find_technologies(files: ProjectFiles, inventory: Inventory) -> TechnologyMatches:
    """The catalogue's entries that the project has, in the catalogue's order."""
    marks: dict[str, dict[str, list[TechnologyMatch]]] = {}
    for name, mark in _marks(files, inventory):
        marks.setdefault(mark.kind, {}).setdefault(package_key(mark.kind, name), []).append(mark)
    found = {}
    for technology in known_technologies():
        places = [mark for marker in technology.markers for mark in _look_up(files, marks, marker)]
        if technology.category in _PRODUCT:
            places = [mark for mark in places if _is_in_product(mark, "bundled" in technology.flags)]
        if places:
            found[technology] = places
    if any(each.category == "orm" for each in found) and not any(
        "relational" in each.flags or "documents" in each.flags for each in found if each.category == "database"
    ):
        found |= _databases_in_ci(files)
    return found


def _databases_in_ci(files: ProjectFiles) -> TechnologyMatches:
    """Where the user chooses the engine, the project's own files may name none but those that CI tests against."""
    found: TechnologyMatches = {}
    for path in files.repository.named("*.yml", "*.yaml"):
        if path.startswith((".github/workflows/", ".gitlab-ci", ".circleci/")):
            for line, engine in matches_outside_comments(files, path, _ENGINE_IN_CI):
                for each in known_technologies():
                    if f"engine:{engine[1]}" in each.markers:
                        found.setdefault(each, []).append(TechnologyMatch(path, line, "engine"))
    return found


def _marks(files: ProjectFiles, inventory: Inventory) -> Iterator[tuple[str, TechnologyMatch]]:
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


def _look_up(
    files: ProjectFiles, marks: dict[str, dict[str, list[TechnologyMatch]]], marker: str
) -> list[TechnologyMatch]:
    kind, _, wanted = marker.lstrip("~").partition(":")
    if kind == "file":
        return [TechnologyMatch(path, 1, kind) for path in product_files(files, wanted)] or [
            TechnologyMatch(path, 1, kind) for path in files.repository.named(wanted) if "/" not in path
        ]
    if kind not in marks:
        return []
    name, _, feature = wanted.partition("+")
    key = package_key(kind, name)
    names = fnmatch.filter(marks[kind], key) if "*" in key else [key]
    found = [
        replace(mark, gives_version=False) if marker[0] == "~" else mark
        for each in names
        for mark in marks[kind].get(each, [])
    ]
    return [mark for mark in found if not feature or (mark.dependency and feature in mark.dependency.features)]


def _is_in_product(mark: TechnologyMatch, bundled: bool) -> bool:
    entry = mark.dependency
    return not entry or not entry.development or bundled


# The languages of a repository, by amount of source.


_SAMPLE = 600
_LARGEST = 40_000
"""A file counts for no more bytes than this, so that one bundle or table cannot decide."""

_WEIGHT_OF_KIND = {"source": 1.0, "test": 0.5, "example": 0.1, "doc": 0.05}
_SUPPORTING = {"HTML": 0.1, "CSS": 0.1, "SQL": 0.1, "Shell": 0.2}


def measure_languages(repository: Repository) -> list[Language]:
    """The primary one first. Sizes come from an even sample."""
    by_language: dict[str, list[str]] = {}
    for path in repository.paths:
        if language := language_of(path):
            by_language.setdefault(language, []).append(path)
    amounts, counts = {}, {}
    for language, paths in by_language.items():
        step = len(paths) // _SAMPLE + 1
        sizes = [_amount(repository, path) for path in paths[::step]]
        amounts[language] = sum(sizes) * step * _SUPPORTING.get(language, 1)
        counts[language] = len(paths)
    ranked = sorted((name for name in amounts if amounts[name]), key=lambda name: (-amounts[name], name))
    return [Language(name=name, files=counts[name]) for name in ranked]


def _amount(repository: Repository, path: str) -> float:
    weight = 0 if repository.classifier.is_foreign(path) else _WEIGHT_OF_KIND.get(repository.kind_of(path), 0)
    try:
        return weight and weight * min(os.lstat(f"{repository.root}/{path}").st_size + 1, _LARGEST)
    except OSError:
        return 0


# The versions of Python, Node and so on that a project's files ask for.


_SPELLINGS = {"nodejs": "node", "golang": "go", "sdk": "dotnet", "aspnet": "dotnet"} | dict.fromkeys(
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

_Stated = tuple[str, str, str, int | None, str]


def find_runtimes(files: ProjectFiles, inventory: Inventory) -> tuple[list[Runtime], list[Constraint]]:
    runtimes, constraints, seen = [], [], set[tuple[str, str, str]]()
    for name, version, path, line, environment in _stated(files, inventory):
        name, version = _SPELLINGS.get(name.lower(), name.lower()), sanitize(version)
        if (name, version, environment) in seen or "$" in version or len(seen) >= 40:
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
    for name, _, path, line, _ in _stated(files, inventory):
        if _SPELLINGS.get(name.lower(), name.lower()) == _SPELLINGS.get(wanted, wanted):
            lines.setdefault(path, line)
    return lines


def _stated(files: ProjectFiles, inventory: Inventory) -> Iterator[_Stated]:
    for manifest in inventory.product_manifests():
        yield from ((each.name, each.version, manifest.path, each.line, "everywhere") for each in manifest.runtimes)
    for path in product_files(files, *_VERSION_FILES):
        name, pattern = _VERSION_FILES[path.rpartition("/")[2]]
        yield from (
            (name, match[1], path, line, "development")
            for line, match in matches_outside_comments(files, path, re.compile(pattern, re.M))
        )
    for path in product_files(files, ".tool-versions", "mise.toml", ".mise.toml"):
        yield from (
            (match[1], match[2], path, line, "development")
            for line, match in matches_outside_comments(files, path, _TOOL_VERSION)
        )
    for path in product_files(files, "Dockerfile*", "*.Dockerfile", "Containerfile"):
        arguments = dict(re.findall(rf"""(?m)^ARG +(\w+)=["']?{_VERSION}""", files.read(path)))
        for line, match in matches_outside_comments(files, path, _BASE_IMAGE):
            if version := match[2] or arguments.get(match[3]):
                yield match[1], version, path, line, "Docker image"
    for path in files.repository.named("*.yml", "*.yaml"):
        if path.startswith(".github/workflows/") and re.search(r"test|ci|build|main", path.rpartition("/")[2]):
            for line, match in matches_outside_comments(files, path, _CI_VERSION):
                yield match[1], re.sub(r"""["'\[\]]""", "", match[2]).strip(), path, line, "CI"


_MINOR_SHARE = 0.04
_SHARED_SHOWN = 15


def list_frameworks(files: ProjectFiles, found: TechnologyMatches) -> list[Technology]:
    """In the catalogue's order, but optional ones, and those of a part with little of the source, come last."""
    sources: dict[str, list[str]] = {}
    for path in files.repository.paths:
        if (ecosystem := ecosystem_of(path)) and not files.repository.classifier.is_foreign(path):
            sources.setdefault(ecosystem, []).append(path)
    enough = _MINOR_SHARE * sum(map(len, sources.values()))

    def is_minor(marks: list[TechnologyMatch]) -> bool:
        homes = {(mark.manifest.ecosystem, mark.manifest.folder) for mark in marks if mark.manifest}
        own = sum(
            is_within(path, "" if "requirements" in folder else folder)
            for ecosystem, folder in sorted(homes)[:20]
            for path in sources.get(ecosystem, [])
        )
        return bool(homes) and own < enough

    known = [each for each in found if each.category in ("framework", "orm") and "implied" not in each.flags]
    known.sort(key=lambda each: (each.category == "orm", is_minor(found[each]), _is_an_extra(found[each])))
    return [_described(files, each, found[each]) for each in known]


def _is_an_extra(marks: list[TechnologyMatch]) -> bool:
    return all(mark.dependency and mark.dependency.optional for mark in marks)


def list_tools(files: ProjectFiles, found: TechnologyMatches) -> list[Technology]:
    return [
        _described(files, each, marks)
        for each, marks in found.items()
        if each.category not in ("framework", "orm", "database")
    ]


def describe_workspace(inventory: Inventory, found: TechnologyMatches) -> Workspace:
    """The declared workspaces; or, where there is none, packages that merely stand side by side."""
    declared = {root: packages for root, packages in inventory.members.items() if any(each.folder for each in packages)}
    by_folder: dict[str, Manifest] = {}
    for package in [each for members in declared.values() for each in members] or _side_by_side(inventory):
        by_folder.setdefault(package.folder, package)
    if len(by_folder) < 2:
        return Workspace()
    tool_of = {manifest.path: manifest.workspace_tool for manifest in inventory.manifests}
    managers = [tool_of[root] for root in declared]
    managers += [each.name.lower() for each in found if each.category == "workspace"]
    stacks = _stacks_by_folder(found)
    packages = [
        WorkspacePackage(
            name=sanitize(each.name or folder.rpartition("/")[2] or "root"),
            path=folder or ".",
            stack=stacks.get(folder, []),
        )
        for folder, each in sorted(by_folder.items())
    ]
    shared = _shared_dependencies([each for each in by_folder.values() if not each.aside])
    return Workspace(tools=list(dict.fromkeys(filter(None, managers))), packages=packages, shared=shared)


def _side_by_side(inventory: Inventory) -> list[Manifest]:
    """None if one of them is at the root: the others are then its parts."""
    packages = [
        each
        for each in inventory.product_manifests()
        if each.dependencies and (each.is_package or each.ecosystem == "pypi")
    ]
    if any(not each.folder for each in packages):
        return []
    return [each for each in packages if "requirements" not in each.folder]


def _stacks_by_folder(found: TechnologyMatches) -> dict[str, list[str]]:
    stacks: dict[str, list[str]] = {}
    for technology, marks in found.items():
        if technology.category in ("framework", "orm", "database") and "implied" not in technology.flags:
            for folder in {mark.manifest.folder for mark in marks if mark.manifest}:
                stacks.setdefault(folder, []).append(technology.name)
    return stacks


def _shared_dependencies(packages: list[Manifest]) -> list[str]:
    uses = Counter(name for each in packages for name in {entry.name for entry in each.dependencies})
    commonest = sorted(uses, key=lambda name: (-uses[name], name))[:_SHARED_SHOWN]
    return [sanitize(name) for name in commonest if uses[name] > 1]


def _described(files: ProjectFiles, known: KnownTechnology, marks: list[TechnologyMatch]) -> Technology:
    first = marks[0].dependency
    same = [
        mark
        for mark in marks
        if first and mark.dependency and mark.dependency.name == first.name and mark.dependency.version
    ]
    mark = min(same, key=lambda each: bool(each.dependency and each.dependency.development), default=marks[0])
    entry = mark.dependency
    return Technology(
        name=known.name,
        category=known.category,
        version=sanitize(entry.version) if entry and entry.version and mark.gives_version else None,
        ecosystem=mark.manifest.ecosystem if mark.manifest else None,
        package=sanitize(entry.name) if entry else None,
        evidence=files.cite(mark.path, mark.line, None if entry or mark.kind != "file" else 2),
    )
