""".NET: project files with their shared properties and central versions, solutions, and packages.lock.json."""

import posixpath
import re
from collections.abc import Iterator

from configs.reading import string, table
from nodes.common.versions import numbers
from nodes.project.ecosystems.files import ProjectFiles, read_once
from nodes.project.ecosystems.model import Declared, Lock, Locked, Manifest, Reader, Stated
from nodes.project.ecosystems.msbuild import PROPERTY, SHARED, applies, properties_of, with_imports
from nodes.project.ecosystems.xml_tree import Element, expand

_PROJECT = re.compile(r'"([^"\n]+\.(?:cs|fs|vb)proj)"')
_TEST_PACKAGES = ("microsoft.net.test.sdk", "xunit", "nunit", "mstest")


def read_project_file(files: ProjectFiles, path: str) -> Manifest:
    family = with_imports(files, path)
    project, properties = family[-1], properties_of(family)
    is_project = path.endswith("proj")
    name = posixpath.splitext(posixpath.basename(path))[0] if is_project else None
    manifest = Manifest("nuget", path, name, is_package=is_project)
    stated = expand(properties.get("TargetFrameworks") or properties.get("TargetFramework", ""), properties, PROPERTY)
    # Each framework may get another version of a package. That of the newest comes first.
    frameworks = sorted(stated.split(";")[:10], key=lambda each: ("." in each, numbers(each)), reverse=True)
    found = [entry for each in frameworks for entry in _references(files, family, properties_of(family, each.strip()))]
    manifest.dependencies = list({(entry.name, entry.declared): entry for entry in found}.values())
    if any(entry.name.lower().startswith(_TEST_PACKAGES) for entry in manifest.dependencies):
        for entry in manifest.dependencies:
            entry.development = True
    for each in project.walk("TargetFramework", "TargetFrameworks", "TargetFrameworkVersion"):
        manifest.runtimes.append(Stated("dotnet", expand(each.text, properties, PROPERTY), each.line))
    return manifest


def _references(files: ProjectFiles, family: list[Element], properties: dict[str, str]) -> Iterator[Declared]:
    """Yield the packages that a project references, itself or in the files that it imports."""
    path = family[-1].path
    # A shared file is a manifest of its own, so its references are not repeated for each project.
    imported = [root for root in family[:-1] if posixpath.basename(root.path) not in SHARED[:3]]
    for root in [*imported, family[-1]]:
        for each in _package_references(files, root):
            if not applies(each, properties):
                continue
            own = each.value("VersionOverride") or each.value("Version") or each.value("version")
            names = expand(each.value("Include") or each.value("id"), properties, PROPERTY)
            for name in filter(None, map(str.strip, names.split(";"))):
                version = own or _central_version(files, family, name, properties)
                entry = _declared(name, expand(version, properties, PROPERTY), each.line)
                entry.development = each.value("PrivateAssets").lower() == "all" or each.tag.startswith("Global")
                entry.included_file = root.path if root.path != path else None
                yield entry


@read_once
def _package_references(_: ProjectFiles, root: Element) -> list[Element]:
    references = root.walk("PackageReference", "GlobalPackageReference", "FrameworkReference", "package")
    return [each for each in references if each.value("Include") or each.value("id")]


def _central_version(files: ProjectFiles, family: list[Element], name: str, properties: dict[str, str]) -> str:
    stated = [each for root in family for each in _stated_versions(files, root).get(name.lower(), [])]
    return next((each.value("Version") for each in reversed(stated) if applies(each, properties)), "")


@read_once
def _stated_versions(_: ProjectFiles, root: Element) -> dict[str, list[Element]]:
    by_name: dict[str, list[Element]] = {}
    for each in root.walk("PackageVersion", "PackageReference"):
        if each.value("Version"):
            by_name.setdefault((each.value("Include") or each.value("Update")).lower(), []).append(each)
    return by_name


def read_solution(files: ProjectFiles, path: str) -> Manifest:
    members = [posixpath.dirname(project.replace("\\", "/")) or "." for project in _PROJECT.findall(files.text(path))]
    return Manifest("nuget", path, is_package=False, workspace_tool="dotnet", members=members)


def read_lock(files: ProjectFiles, path: str) -> Lock:
    lock = Lock(path)
    for packages in table(files.json(path), "dependencies").values():
        for name, value in table(packages).items():
            version, digest = string(table(value).get("resolved")), string(table(value).get("contentHash"))
            if version:
                lock.add("nuget", Locked(name, version, hashes=(f"sha512-{digest}",) if digest else ()))
    return lock


def _declared(name: str, declared: str, line: int) -> Declared:
    exact = re.fullmatch(r"\[?(\d[\w.+-]*)\]?", declared)
    return Declared(name, declared, line, exact[1] if exact else None, pinned=bool(exact) and declared.startswith("["))


NUGET = Reader(
    "nuget",
    manifests={
        **dict.fromkeys(("*.sln", "*.slnx"), read_solution),
        **dict.fromkeys(("*.csproj", "*.fsproj", "*.vbproj", "packages.config", *SHARED[:3]), read_project_file),
    },
    locks={"packages.lock.json": read_lock},
)
