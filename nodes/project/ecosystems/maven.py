"""The JVM: Maven's pom.xml with its parents in this repository, and Gradle's files."""

import re
from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress

from configs.parsing import FileProblem
from nodes.project.ecosystems.files import ProjectFiles, XmlElement, cache_per_project, expand_properties, read_xml
from nodes.project.ecosystems.gradle import maven_dependency, read_build, read_gradle_lock, read_settings
from nodes.project.ecosystems.model import DeclaredDependency, DeclaredRuntime, EcosystemParsers, Manifest
from nodes.repository.paths import join

_PROPERTY = re.compile(r"\$\{([^{}]+)\}")
_MAX_PARENTS = 10
_JAVA_PROPERTIES = ("java.version", "maven.compiler.release", "maven.compiler.source", "maven.compiler.target")


def read_pom(files: ProjectFiles, path: str) -> Manifest:
    family = _with_parents(files, path)
    project = family[0]
    properties = _properties(files, path)

    def declared(element: XmlElement, development: bool = False) -> DeclaredDependency:
        name = _name_of(element, properties)
        version = expand_properties(
            element.value("version") or _managed(files, path, name, {path}), properties, _PROPERTY
        )
        entry = maven_dependency(name, version, next((e.line for e in element.all("artifactId")), element.line))
        entry.development = development or element.value("scope") == "test"
        entry.optional = element.value("optional") == "true"
        entry.origin = "path" if element.value("scope") == "system" else "registry"
        return entry

    manifest = Manifest(
        "maven", path, expand_properties("${project.groupId}:${project.artifactId}", properties, _PROPERTY)
    )
    imports = _imported_boms(files, project)
    needed = [
        *project.all("dependencies", "dependency"),
        *project.all("profiles", "profile", "dependencies", "dependency"),
    ]
    manifest.dependencies = [
        declared(each) for each in (*(project.all("parent") if len(family) == 1 else []), *imports, *needed)
    ]
    for plugin in project.walk("plugin"):
        if plugin.value("artifactId"):  # A plugin's own configuration may use the tag for something else.
            tools = [plugin, *plugin.all("dependencies", "dependency")]
            tools += [each for paths in plugin.walk("annotationProcessorPaths") for each in paths.all("*")]
            manifest.dependencies += [declared(each, True) for each in tools]
    manifest.dependencies += [declared(each, True) for each in project.all("build", "extensions", "extension")]
    stated = [each for name in _JAVA_PROPERTIES for each in project.all("properties", name)]
    manifest.runtimes = [
        DeclaredRuntime("java", expand_properties(each.text, properties, _PROPERTY), each.line) for each in stated[:1]
    ]
    manifest.members = [module.text for modules in project.walk("modules") for module in modules.all("module")]
    manifest.workspace_tool = "maven" if manifest.members else None
    manifest.is_package = not manifest.members
    return manifest


@cache_per_project
def _properties(files: ProjectFiles, path: str) -> Mapping[str, str]:
    family = _with_parents(files, path)
    built_in = {}
    for key in ("groupId", "artifactId", "version"):
        built_in[f"project.{key}"] = family[0].value(key) or family[0].value("parent", key)
        built_in[f"project.parent.{key}"] = family[0].value("parent", key)
    return ChainMap(built_in, *(_own_properties(files, pom) for pom in family))


@cache_per_project
def _own_properties(_: ProjectFiles, pom: XmlElement) -> dict[str, str]:
    return {each.tag: each.text for each in pom.all("properties", "*")}


def _name_of(element: XmlElement, properties: Mapping[str, str]) -> str:
    group = element.value("groupId") or ("org.apache.maven.plugins" if element.tag == "plugin" else "")
    return expand_properties(f"{group}:{element.value('artifactId')}", properties, _PROPERTY)


def _managed(files: ProjectFiles, path: str, name: str, seen: set[str]) -> str:
    """Return the version that the pom or a parent manages, or else one of the repository's BOMs that they import."""
    family, properties = _with_parents(files, path), _properties(files, path)
    for pom in family:
        by_artifact = _managed_by_artifact(files, pom)
        for each in [*by_artifact.get(name.partition(":")[2], []), *by_artifact.get("", [])]:
            if _name_of(each, properties) == name:
                return expand_properties(each.value("version"), properties, _PROPERTY)
    for each in (each for pom in family for each in _imported_boms(files, pom)):
        bom = _poms_by_artifact(files).get(expand_properties(each.value("artifactId"), properties, _PROPERTY))
        if bom and bom not in seen:
            seen.add(bom)
            if version := _managed(files, bom, name, seen):
                return version
    return ""


@cache_per_project
def _managed_by_artifact(_: ProjectFiles, pom: XmlElement) -> dict[str, list[XmlElement]]:
    """Index a pom's managed entries. Those whose artifact holds a property are under "", as each child expands it."""
    managed = pom.all("dependencyManagement", "dependencies", "dependency")
    managed += pom.all("build", "pluginManagement", "plugins", "plugin")
    by_artifact: dict[str, list[XmlElement]] = {}
    for each in reversed(managed):
        artifact = each.value("artifactId")
        by_artifact.setdefault("" if "$" in artifact else artifact, []).append(each)
    return by_artifact


@cache_per_project
def _imported_boms(_: ProjectFiles, pom: XmlElement) -> list[XmlElement]:
    managed = pom.all("dependencyManagement", "dependencies", "dependency")
    return [each for each in managed if each.value("scope") == "import"]


@cache_per_project
def _with_parents(files: ProjectFiles, path: str) -> list[XmlElement]:
    family = [read_xml(files, path)]
    while len(family) < _MAX_PARENTS and (wanted := family[-1].value("parent", "artifactId")):
        stated = join(family[-1].path.rpartition("/")[0], family[-1].value("parent", "relativePath") or "..")
        stated = stated if stated.endswith(".xml") else join(stated, "pom.xml")
        parent = stated if _artifact_of(files, stated) == wanted else _poms_by_artifact(files).get(wanted)
        if not parent:
            break
        family.append(read_xml(files, parent))
    return family


@cache_per_project
def _poms_by_artifact(files: ProjectFiles) -> dict[str, str]:
    """Return the path of each artifact's pom. Of several, the shallowest counts."""
    paths = reversed(files.repository.named("pom.xml"))
    return {artifact: path for path in paths if (artifact := _artifact_of(files, path))}


@cache_per_project
def _artifact_of(files: ProjectFiles, path: str) -> str:
    if path in files.repository and not files.repository.classifier.is_foreign(path):
        with suppress(FileProblem):  # A broken pom is reported when it is read as a manifest.
            return read_xml(files, path).value("artifactId")
    return ""


MAVEN = EcosystemParsers(
    "maven",
    manifests={
        "pom.xml": read_pom,
        **dict.fromkeys(("settings.gradle", "settings.gradle.kts"), read_settings),
        **dict.fromkeys(("*.gradle", "*.gradle.kts"), read_build),
    },
    locks={"gradle.lockfile": read_gradle_lock},
)
