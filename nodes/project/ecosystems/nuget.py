""".NET: project files with their shared properties and central versions, solutions, and packages.lock.json."""

import posixpath
import re
from collections.abc import Iterator

from configs.reading import string, table
from nodes.common.versions import numbers
from nodes.project.ecosystems.files import ProjectFiles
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
    found = [entry for each in frameworks for entry in _references(family, properties_of(family, each.strip()))]
    manifest.dependencies = list({(entry.name, entry.declared): entry for entry in found}.values())
    if any(entry.name.lower().startswith(_TEST_PACKAGES) for entry in manifest.dependencies):
        for entry in manifest.dependencies:
            entry.development = True
    for each in project.walk("TargetFramework", "TargetFrameworks", "TargetFrameworkVersion"):
        manifest.runtimes.append(Stated("dotnet", expand(each.text, properties, PROPERTY), each.line))
    return manifest


def _references(family: list[Element], properties: dict[str, str]) -> Iterator[Declared]:
    central = {
        (each.value("Include") or each.value("Update")).lower(): each.value("Version")
        for root in family
        for each in root.walk("PackageVersion", "PackageReference")
        if each.value("Version") and applies(each, properties)
    }
    for each in family[-1].walk("PackageReference", "GlobalPackageReference", "FrameworkReference", "package"):
        if (name := each.value("Include") or each.value("id")) and applies(each, properties):
            own = each.value("VersionOverride") or each.value("Version") or each.value("version")
            entry = _declared(name, expand(own or central.get(name.lower(), ""), properties, PROPERTY), each.line)
            entry.development = each.value("PrivateAssets").lower() == "all" or each.tag.startswith("Global")
            yield entry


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
