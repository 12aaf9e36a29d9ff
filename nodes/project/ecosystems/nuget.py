"""Parses .NET project files, solutions and packages.lock.json.

MSBuild's imports, properties and conditions are followed as far as they decide a package's version.
"""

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

# MSBuild imports these into every project below them. Each is also read as a manifest of its own.
_DIRECTORY_FILES = ("Directory.Build.props", "Directory.Build.targets", "Directory.Packages.props")
_SHARED_FILES = (*_DIRECTORY_FILES, "Packages.props", "eng/Versions.props")
_PROPERTY = re.compile(r"\$\((\w+)\)")

_MAX_IMPORTS = 40
_COMPARISON = re.compile(r"""[\s(]*'?([^'=!\s]*)'?\s*([=!])=\s*'?([^'\s]*?)'?[\s)]*""")
_METHOD = re.compile(r"[\s(]*(!?)'?\$\((\w+)\.(StartsWith|Contains|EndsWith)\(['`]([^'`]*)['`]\)\)'?[\s)]*")

_PROJECT = re.compile(r'"([^"\n]+\.(?:cs|fs|vb)proj)"')
_TEST_PACKAGES = ("microsoft.net.test.sdk", "xunit", "nunit", "mstest")
_MAX_CONDITION_CHARS = 500
_MAX_FRAMEWORKS = 10


def _with_imports(files: ProjectFiles, path: str) -> list[XmlElement]:
    """Return the root elements of a project's shared and imported files, then its own. Later ones override earlier
    ones.
    """
    seen = {path}

    def read(source: str) -> Iterator[XmlElement]:
        """Yield the root elements of a file's imports, and then its own."""
        root = read_xml(files, source)
        for imported in _imports(files, root):
            yield from visit(imported)
        yield root

    def visit(source: str) -> Iterator[XmlElement]:
        """Read an imported file unless it is missing or was already read. A broken one is only a warning."""
        if source in files.repository and source not in seen and len(seen) < _MAX_IMPORTS:
            seen.add(source)
            with files.warn_on_file_problem():
                yield from read(source)

    shared = [source for name in _SHARED_FILES for source in list(files.find_upwards(path, name))[::-1]]
    return [*(root for source in shared for root in visit(source)), *read(path)]


@cache_per_project
def _imports(files: ProjectFiles, root: XmlElement) -> list[str]:
    """Return the repository's files that an MSBuild file imports, and report the imports that could not be followed."""
    paths = []
    for element in root.walk("Import"):
        name = re.sub(r"\$\(MSBuild(?:ThisFile|Project)Directory\)[/\\]?", "", element.value("Project"))
        path = join(posixpath.dirname(root.path), name)
        if path in files.repository:
            paths.append(path)
        elif "$(" in name or "*" in name:
            # Most such imports are the SDK's own. One matters if it may be a file here that concerns packages.
            candidates = files.repository.named(posixpath.basename(path).rpartition(")")[2])
            unread = (file for file in candidates if not file.endswith(_SHARED_FILES))
            if any(re.search(r"<Package(?:Reference|Version)\b", files.read(file)) for file in unread):
                files.mark_not_understood(root.path, element.line)
        elif not element.value("Sdk") and not any(element.conditions()):
            files.mark_not_understood(root.path, element.line)
    return paths


def _evaluate_properties(project_chain: list[XmlElement], framework: str = "") -> dict[str, str]:
    """Evaluate the MSBuild properties of a project and its imports, for one target framework if that is given."""
    fixed = {"TargetFramework": framework} if framework else {}
    properties = dict(fixed)
    for element in (element for root in project_chain for element in root.all("PropertyGroup", "*")):
        if element.tag not in fixed and _conditions_hold(element, properties):
            properties[element.tag] = element.text
    return properties


def _conditions_hold(element: XmlElement, properties: dict[str, str]) -> bool:
    """Tell whether an MSBuild element is in effect. A `Condition` that is not understood counts as true."""
    return all(
        any(
            all(_evaluate_term(term, properties) for term in re.split(r"(?i) and ", choice))
            for choice in re.split(r"(?i) or ", condition)
        )
        for condition in element.conditions()
        if len(condition) < _MAX_CONDITION_CHARS
    )


def _evaluate_term(term: str, properties: dict[str, str]) -> bool:
    """Evaluate one MSBuild comparison, or call such as `$(X.StartsWith('a'))`. Anything else counts as true."""
    if (call := _METHOD.fullmatch(term)) and call[2] in properties:
        value = expand_properties(properties[call[2]], properties, _PROPERTY)
        part = call[4]
        answers = {"StartsWith": value.startswith(part), "Contains": part in value, "EndsWith": value.endswith(part)}
        return answers[call[3]] != bool(call[1])
    compared = _COMPARISON.fullmatch(expand_properties(term, properties, _PROPERTY))
    if not compared or "$" in compared[0]:
        return True
    return (compared[1].lower() == compared[3].lower()) == (compared[2] == "=")


def read_project_file(files: ProjectFiles, path: str) -> Manifest:
    """Parse a .csproj or similar file into its packages and target frameworks.

    All the packages of a test project count as development dependencies.
    """
    project_chain = _with_imports(files, path)
    project = project_chain[-1]
    properties = _evaluate_properties(project_chain)
    is_project = path.endswith("proj")
    name = posixpath.splitext(posixpath.basename(path))[0] if is_project else None
    manifest = Manifest("nuget", path, name, is_package=is_project)
    targets = expand_properties(
        properties.get("TargetFrameworks") or properties.get("TargetFramework", ""), properties, _PROPERTY
    )
    # Each framework may get another version of a package. That of the newest comes first.
    frameworks = sorted(
        targets.split(";")[:_MAX_FRAMEWORKS],
        key=lambda framework: ("." in framework, version_numbers(framework)),
        reverse=True,
    )
    references = [
        entry
        for framework in frameworks
        for entry in _references(files, project_chain, _evaluate_properties(project_chain, framework.strip()))
    ]
    manifest.dependencies = list({(entry.name, entry.declared): entry for entry in references}.values())
    if any(entry.name.lower().startswith(_TEST_PACKAGES) for entry in manifest.dependencies):
        for entry in manifest.dependencies:
            entry.development = True
    for target in project.walk("TargetFramework", "TargetFrameworks", "TargetFrameworkVersion"):
        version = expand_properties(target.text, properties, _PROPERTY)
        manifest.runtimes.append(DeclaredRuntime("dotnet", version, target.line))
    return manifest


def _references(
    files: ProjectFiles, project_chain: list[XmlElement], properties: dict[str, str]
) -> Iterator[DeclaredDependency]:
    """Yield the packages that a project references, itself or in the files that it imports."""
    path = project_chain[-1].path
    # A shared file is a manifest of its own, so its references are not repeated for each project.
    imported = [root for root in project_chain[:-1] if posixpath.basename(root.path) not in _DIRECTORY_FILES]
    for root in [*imported, project_chain[-1]]:
        for reference in _package_references(files, root):
            if not _conditions_hold(reference, properties):
                continue
            inline_version = (
                reference.value("VersionOverride") or reference.value("Version") or reference.value("version")
            )
            names = expand_properties(reference.value("Include") or reference.value("id"), properties, _PROPERTY)
            for name in filter(None, map(str.strip, names.split(";"))):
                version = inline_version or _central_version(files, project_chain, name, properties)
                entry = _parse_dependency(name, expand_properties(version, properties, _PROPERTY), reference.line)
                entry.development = reference.value("PrivateAssets").lower() == "all" or reference.tag.startswith(
                    "Global"
                )
                entry.included_file = root.path if root.path != path else None
                yield entry


@cache_per_project
def _package_references(_: ProjectFiles, root: XmlElement) -> list[XmlElement]:
    """Return the elements of one MSBuild file or packages.config that add a package."""
    references = root.walk("PackageReference", "GlobalPackageReference", "FrameworkReference", "package")
    return [reference for reference in references if reference.value("Include") or reference.value("id")]


def _central_version(
    files: ProjectFiles, project_chain: list[XmlElement], name: str, properties: dict[str, str]
) -> str:
    """Return the version that a file such as Directory.Packages.props gives a package, or "". The last that applies
    wins.
    """
    elements = [element for root in project_chain for element in _version_elements(files, root).get(name.lower(), [])]
    return next(
        (element.value("Version") for element in reversed(elements) if _conditions_hold(element, properties)), ""
    )


@cache_per_project
def _version_elements(_: ProjectFiles, root: XmlElement) -> dict[str, list[XmlElement]]:
    """Group the elements that give a package's version by the package's lower-case name."""
    by_name: dict[str, list[XmlElement]] = {}
    for element in root.walk("PackageVersion", "PackageReference"):
        if element.value("Version"):
            by_name.setdefault((element.value("Include") or element.value("Update")).lower(), []).append(element)
    return by_name


def read_solution(files: ProjectFiles, path: str) -> Manifest:
    """Parse a .sln or .slnx file into the folders of its projects."""
    members = [posixpath.dirname(project.replace("\\", "/")) or "." for project in _PROJECT.findall(files.text(path))]
    return Manifest("nuget", path, is_package=False, workspace_tool="dotnet", members=members)


def read_lock(files: ProjectFiles, path: str) -> LockFile:
    """Parse a packages.lock.json into each package's version and hash."""
    lock = LockFile(path)
    for packages in table(files.json(path), "dependencies").values():
        for name, value in table(packages).items():
            version = string(table(value).get("resolved"))
            digest = string(table(value).get("contentHash"))
            if version:
                lock.add("nuget", LockedPackage(name, version, hashes=(f"sha512-{digest}",) if digest else ()))
    return lock


def _parse_dependency(name: str, declared: str, line: int) -> DeclaredDependency:
    """Build a NuGet dependency. Both `1.2` and `[1.2]` give a version, but only the second pins it."""
    exact = re.fullmatch(r"\[?(\d[\w.+-]*)\]?", declared)
    return DeclaredDependency(
        name, declared, line, exact[1] if exact else None, pinned=bool(exact) and declared.startswith("[")
    )


NUGET = EcosystemParsers(
    "nuget",
    manifests={
        **dict.fromkeys(("*.sln", "*.slnx"), read_solution),
        **dict.fromkeys(("*.csproj", "*.fsproj", "*.vbproj", "packages.config", *_DIRECTORY_FILES), read_project_file),
    },
    locks={"packages.lock.json": read_lock},
)
