""".NET: project files with their shared properties and central versions, solutions, and packages.lock.json."""

import posixpath
import re

from configs.reading import string, table
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.model import Declared, Lock, Locked, Manifest, Reader, Stated
from nodes.project.ecosystems.xml_tree import Element, expand, parse_xml

_PROPERTY = re.compile(r"\$\((\w+)\)")
_PROJECT = re.compile(r'"([^"\n]+\.(?:cs|fs|vb)proj)"')
_TEST_PACKAGES = ("microsoft.net.test.sdk", "xunit", "nunit", "mstest")
_SHARED = (
    "Directory.Build.props",
    "Directory.Build.targets",
    "Directory.Packages.props",
    "Packages.props",
    "eng/Versions.props",
)


def read_project_file(files: ProjectFiles, path: str) -> Manifest:
    project = parse_xml(files.text(path), path)
    family = [*_shared(files, path), project]
    properties = {each.tag: each.text.strip() for root in family for each in root.all("PropertyGroup", "*")}
    central = {
        (each.value("Include") or each.value("Update")).lower(): each.value("Version")
        for root in family
        for each in root.walk("PackageVersion", "PackageReference")
        if each.value("Version")
    }
    is_project = path.endswith("proj")
    manifest = Manifest(
        "nuget", path, posixpath.splitext(posixpath.basename(path))[0] if is_project else None, is_package=is_project
    )
    for each in project.walk("PackageReference", "GlobalPackageReference", "FrameworkReference", "package"):
        if name := each.value("Include") or each.value("id"):
            stated = (
                each.value("VersionOverride")
                or each.value("Version")
                or each.value("version")
                or central.get(name.lower(), "")
            )
            entry = _declared(name, expand(stated, properties, _PROPERTY), each.line)
            entry.development = each.value("PrivateAssets").lower() == "all" or each.tag.startswith("Global")
            manifest.dependencies.append(entry)
    if any(entry.name.lower().startswith(_TEST_PACKAGES) for entry in manifest.dependencies):
        for entry in manifest.dependencies:
            entry.development = True
    for each in project.walk("TargetFramework", "TargetFrameworks", "TargetFrameworkVersion"):
        manifest.runtimes.append(Stated("dotnet", expand(each.text.strip(), properties, _PROPERTY), each.line))
    return manifest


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


def _shared(files: ProjectFiles, path: str) -> list[Element]:
    found = []
    for source in [source for name in _SHARED for source in list(files.above(path, name))[::-1] if source != path]:
        with files.tolerating():
            found.append(parse_xml(files.text(source), source))
    return found


NUGET = Reader(
    "nuget",
    manifests={
        **dict.fromkeys(("*.sln", "*.slnx"), read_solution),
        **dict.fromkeys(("*.csproj", "*.fsproj", "*.vbproj", "packages.config", *_SHARED[:3]), read_project_file),
    },
    locks={"packages.lock.json": read_lock},
)
