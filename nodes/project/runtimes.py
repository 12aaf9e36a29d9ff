"""The versions of Python, Node and so on that a project's files ask for."""

import re
from collections.abc import Iterator

from nodes.project.ecosystems.files import ProjectFiles, fit_to_keep
from nodes.project.ecosystems.inventory import Inventory
from nodes.project.statements import own_files, statements
from state.findings import RuntimeVersion
from state.project import Constraint, Runtime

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
        name, version = _SPELLINGS.get(name.lower(), name.lower()), fit_to_keep(version)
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
    for manifest in inventory.main():
        yield from ((each.name, each.version, manifest.path, each.line, "everywhere") for each in manifest.runtimes)
    for path in own_files(files, *_VERSION_FILES):
        name, pattern = _VERSION_FILES[path.rpartition("/")[2]]
        yield from (
            (name, match[1], path, line, "development")
            for line, match in statements(files, path, re.compile(pattern, re.M))
        )
    for path in own_files(files, ".tool-versions", "mise.toml", ".mise.toml"):
        yield from (
            (match[1], match[2], path, line, "development") for line, match in statements(files, path, _TOOL_VERSION)
        )
    for path in own_files(files, "Dockerfile*", "*.Dockerfile", "Containerfile"):
        arguments = dict(re.findall(rf"""(?m)^ARG +(\w+)=["']?{_VERSION}""", files.read(path)))
        for line, match in statements(files, path, _BASE_IMAGE):
            if version := match[2] or arguments.get(match[3]):
                yield match[1], version, path, line, "Docker image"
    for path in files.repository.named("*.yml", "*.yaml"):
        if path.startswith(".github/workflows/") and re.search(r"test|ci|build|main", path.rpartition("/")[2]):
            for line, match in statements(files, path, _CI_VERSION):
                yield match[1], re.sub(r"""["'\[\]]""", "", match[2]).strip(), path, line, "CI"
