""".NET: project files with their shared properties and central versions, solutions, and packages.lock.json."""

import posixpath
import re
from collections.abc import Iterator

from configs.parsing import string, table
from nodes.common.versions import version_numbers
from nodes.project.ecosystems.files import ProjectFiles, XmlElement, cache_per_project, expand_properties, read_xml
from nodes.project.ecosystems.model import (
    DeclaredDependency,
    DeclaredRuntime,
    EcosystemParsers,
    LockedPackage,
    LockFile,
    Manifest,
)
from nodes.repository.paths import join

# MSBuild's imports, properties and conditions, as far as they decide a package's version.


SHARED = (
    "Directory.Build.props",
    "Directory.Build.targets",
    "Directory.Packages.props",
    "Packages.props",
    "eng/Versions.props",
)
PROPERTY = re.compile(r"\$\((\w+)\)")

_MAX_IMPORTS = 40
_COMPARISON = re.compile(r"""[\s(]*'?([^'=!\s]*)'?\s*([=!])=\s*'?([^'\s]*?)'?[\s)]*""")
_METHOD = re.compile(r"[\s(]*(!?)'?\$\((\w+)\.(StartsWith|Contains|EndsWith)\(['`]([^'`]*)['`]\)\)'?[\s)]*")


def with_imports(files: ProjectFiles, path: str) -> list[XmlElement]:
    """The shared files above the project and all that is imported, each before the file that may override it."""
    seen = {path}

    def read(source: str) -> Iterator[XmlElement]:
        root = read_xml(files, source)
        for imported in _imports(files, root):
            yield from visit(imported)
        yield root

    def visit(source: str) -> Iterator[XmlElement]:
        if source in files.repository and source not in seen and len(seen) < _MAX_IMPORTS:
            seen.add(source)
            with files.warn_on_file_problem():
                yield from read(source)

    shared = [source for name in SHARED for source in list(files.find_upwards(path, name))[::-1]]
    return [*(root for source in shared for root in visit(source)), *read(path)]


@cache_per_project
def _imports(files: ProjectFiles, root: XmlElement) -> list[str]:
    """Return the repository's files that `root` imports, and skip the imports that could not be followed."""
    found = []
    for each in root.walk("Import"):
        name = re.sub(r"\$\(MSBuild(?:ThisFile|Project)Directory\)[/\\]?", "", each.value("Project"))
        path = join(posixpath.dirname(root.path), name)
        if path in files.repository:
            found.append(path)
        elif "$(" in name or "*" in name:
            # Most such imports are the SDK's own. One matters if it may be a file here that concerns packages.
            candidates = files.repository.named(posixpath.basename(path).rpartition(")")[2])
            unread = (file for file in candidates if not file.endswith(SHARED))
            if any(re.search(r"<Package(?:Reference|Version)\b", files.read(file)) for file in unread):
                files.mark_not_understood(root.path, each.line)
        elif not each.value("Sdk") and not any(each.conditions()):
            files.mark_not_understood(root.path, each.line)
    return found


def properties_of(family: list[XmlElement], framework: str = "") -> dict[str, str]:
    fixed = {"TargetFramework": framework} if framework else {}
    properties = dict(fixed)
    for each in (each for root in family for each in root.all("PropertyGroup", "*")):
        if each.tag not in fixed and applies(each, properties):
            properties[each.tag] = each.text
    return properties


def applies(element: XmlElement, properties: dict[str, str]) -> bool:
    """False only if one of its conditions is understood, and fails."""
    return all(
        any(
            all(_holds(term, properties) for term in re.split(r"(?i) and ", choice))
            for choice in re.split(r"(?i) or ", condition)
        )
        for condition in element.conditions()
        if len(condition) < 500
    )


def _holds(term: str, properties: dict[str, str]) -> bool:
    if (call := _METHOD.fullmatch(term)) and call[2] in properties:
        value, part = expand_properties(properties[call[2]], properties, PROPERTY), call[4]
        answers = {"StartsWith": value.startswith(part), "Contains": part in value, "EndsWith": value.endswith(part)}
        return answers[call[3]] != bool(call[1])
    compared = _COMPARISON.fullmatch(expand_properties(term, properties, PROPERTY))
    if not compared or "$" in compared[0]:
        return True
    return (compared[1].lower() == compared[3].lower()) == (compared[2] == "=")


_PROJECT = re.compile(r'"([^"\n]+\.(?:cs|fs|vb)proj)"')
_TEST_PACKAGES = ("microsoft.net.test.sdk", "xunit", "nunit", "mstest")


def read_project_file(files: ProjectFiles, path: str) -> Manifest:
    family = with_imports(files, path)
    project, properties = family[-1], properties_of(family)
    is_project = path.endswith("proj")
    name = posixpath.splitext(posixpath.basename(path))[0] if is_project else None
    manifest = Manifest("nuget", path, name, is_package=is_project)
    stated = expand_properties(
        properties.get("TargetFrameworks") or properties.get("TargetFramework", ""), properties, PROPERTY
    )
    # Each framework may get another version of a package. That of the newest comes first.
    frameworks = sorted(stated.split(";")[:10], key=lambda each: ("." in each, version_numbers(each)), reverse=True)
    found = [entry for each in frameworks for entry in _references(files, family, properties_of(family, each.strip()))]
    manifest.dependencies = list({(entry.name, entry.declared): entry for entry in found}.values())
    if any(entry.name.lower().startswith(_TEST_PACKAGES) for entry in manifest.dependencies):
        for entry in manifest.dependencies:
            entry.development = True
    for each in project.walk("TargetFramework", "TargetFrameworks", "TargetFrameworkVersion"):
        manifest.runtimes.append(
            DeclaredRuntime("dotnet", expand_properties(each.text, properties, PROPERTY), each.line)
        )
    return manifest


def _references(
    files: ProjectFiles, family: list[XmlElement], properties: dict[str, str]
) -> Iterator[DeclaredDependency]:
    """Yield the packages that a project references, itself or in the files that it imports."""
    path = family[-1].path
    # A shared file is a manifest of its own, so its references are not repeated for each project.
    imported = [root for root in family[:-1] if posixpath.basename(root.path) not in SHARED[:3]]
    for root in [*imported, family[-1]]:
        for each in _package_references(files, root):
            if not applies(each, properties):
                continue
            own = each.value("VersionOverride") or each.value("Version") or each.value("version")
            names = expand_properties(each.value("Include") or each.value("id"), properties, PROPERTY)
            for name in filter(None, map(str.strip, names.split(";"))):
                version = own or _central_version(files, family, name, properties)
                entry = _declared(name, expand_properties(version, properties, PROPERTY), each.line)
                entry.development = each.value("PrivateAssets").lower() == "all" or each.tag.startswith("Global")
                entry.included_file = root.path if root.path != path else None
                yield entry


@cache_per_project
def _package_references(_: ProjectFiles, root: XmlElement) -> list[XmlElement]:
    references = root.walk("PackageReference", "GlobalPackageReference", "FrameworkReference", "package")
    return [each for each in references if each.value("Include") or each.value("id")]


def _central_version(files: ProjectFiles, family: list[XmlElement], name: str, properties: dict[str, str]) -> str:
    stated = [each for root in family for each in _stated_versions(files, root).get(name.lower(), [])]
    return next((each.value("Version") for each in reversed(stated) if applies(each, properties)), "")


@cache_per_project
def _stated_versions(_: ProjectFiles, root: XmlElement) -> dict[str, list[XmlElement]]:
    by_name: dict[str, list[XmlElement]] = {}
    for each in root.walk("PackageVersion", "PackageReference"):
        if each.value("Version"):
            by_name.setdefault((each.value("Include") or each.value("Update")).lower(), []).append(each)
    return by_name


def read_solution(files: ProjectFiles, path: str) -> Manifest:
    members = [posixpath.dirname(project.replace("\\", "/")) or "." for project in _PROJECT.findall(files.text(path))]
    return Manifest("nuget", path, is_package=False, workspace_tool="dotnet", members=members)


def read_lock(files: ProjectFiles, path: str) -> LockFile:
    lock = LockFile(path)
    for packages in table(files.json(path), "dependencies").values():
        for name, value in table(packages).items():
            version, digest = string(table(value).get("resolved")), string(table(value).get("contentHash"))
            if version:
                lock.add("nuget", LockedPackage(name, version, hashes=(f"sha512-{digest}",) if digest else ()))
    return lock


def _declared(name: str, declared: str, line: int) -> DeclaredDependency:
    exact = re.fullmatch(r"\[?(\d[\w.+-]*)\]?", declared)
    return DeclaredDependency(
        name, declared, line, exact[1] if exact else None, pinned=bool(exact) and declared.startswith("[")
    )


NUGET = EcosystemParsers(
    "nuget",
    manifests={
        **dict.fromkeys(("*.sln", "*.slnx"), read_solution),
        **dict.fromkeys(("*.csproj", "*.fsproj", "*.vbproj", "packages.config", *SHARED[:3]), read_project_file),
    },
    locks={"packages.lock.json": read_lock},
)
