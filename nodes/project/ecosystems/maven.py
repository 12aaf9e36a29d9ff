"""Parses Maven's pom.xml with its parents in this repository, and registers Gradle's parsers beside it."""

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
    """Parse a pom.xml into its dependencies, build plugins, Java version and modules.

    Properties and managed versions are inherited from parent POMs in the repository. A parent that is not in the
    repository counts as a dependency.
    """
    pom_chain = _with_parents(files, path)
    project = pom_chain[0]
    properties = _properties(files, path)

    def to_dependency(element: XmlElement, development: bool = False) -> DeclaredDependency:
        """Convert a dependency, plugin or parent element, using the managed version if it gives none."""
        name = _name_of(element, properties)
        version = expand_properties(
            element.value("version") or _managed_version(files, path, name, {path}), properties, _PROPERTY
        )
        entry = maven_dependency(name, version, next((e.line for e in element.all("artifactId")), element.line))
        entry.development = development or element.value("scope") == "test"
        entry.optional = element.value("optional") == "true"
        entry.origin = "path" if element.value("scope") == "system" else "registry"
        return entry

    manifest = Manifest(
        "maven", path, expand_properties("${project.groupId}:${project.artifactId}", properties, _PROPERTY)
    )
    boms = _imported_boms(files, project)
    direct = [
        *project.all("dependencies", "dependency"),
        *project.all("profiles", "profile", "dependencies", "dependency"),
    ]
    manifest.dependencies = [
        to_dependency(node) for node in (*(project.all("parent") if len(pom_chain) == 1 else []), *boms, *direct)
    ]
    for plugin in project.walk("plugin"):
        if plugin.value("artifactId"):  # A plugin's own configuration may use the tag for something else.
            tools = [plugin, *plugin.all("dependencies", "dependency")]
            tools += [node for paths in plugin.walk("annotationProcessorPaths") for node in paths.all("*")]
            manifest.dependencies += [to_dependency(node, development=True) for node in tools]
    manifest.dependencies += [
        to_dependency(node, development=True) for node in project.all("build", "extensions", "extension")
    ]
    java_versions = [node for name in _JAVA_PROPERTIES for node in project.all("properties", name)]
    manifest.runtimes = [
        DeclaredRuntime("java", expand_properties(node.text, properties, _PROPERTY), node.line)
        for node in java_versions[:1]
    ]
    manifest.members = [module.text for modules in project.walk("modules") for module in modules.all("module")]
    manifest.workspace_tool = "maven" if manifest.members else None
    manifest.is_package = not manifest.members
    return manifest


@cache_per_project
def _properties(files: ProjectFiles, path: str) -> Mapping[str, str]:
    """Return the properties that a POM can refer to: built-in ones such as `project.version`, its own and
    its parents'.
    """
    pom_chain = _with_parents(files, path)
    built_in = {}
    for key in ("groupId", "artifactId", "version"):
        built_in[f"project.{key}"] = pom_chain[0].value(key) or pom_chain[0].value("parent", key)
        built_in[f"project.parent.{key}"] = pom_chain[0].value("parent", key)
    return ChainMap(built_in, *(_declared_properties(files, pom) for pom in pom_chain))


@cache_per_project
def _declared_properties(_: ProjectFiles, pom: XmlElement) -> dict[str, str]:
    """Return the entries of one POM's `<properties>` element."""
    return {node.tag: node.text for node in pom.all("properties", "*")}


def _name_of(element: XmlElement, properties: Mapping[str, str]) -> str:
    """Return the `group:artifact` name of a dependency or plugin element, with properties expanded."""
    group = element.value("groupId") or ("org.apache.maven.plugins" if element.tag == "plugin" else "")
    return expand_properties(f"{group}:{element.value('artifactId')}", properties, _PROPERTY)


def _managed_version(files: ProjectFiles, path: str, name: str, seen: set[str]) -> str:
    """Return the version that `dependencyManagement` or `pluginManagement` gives a package, or "".

    The POM and its parents are searched first, and then the BOMs in this repository that they import.
    """
    pom_chain = _with_parents(files, path)
    properties = _properties(files, path)
    for pom in pom_chain:
        by_artifact = _managed_by_artifact(files, pom)
        for node in [*by_artifact.get(name.partition(":")[2], []), *by_artifact.get("", [])]:
            if _name_of(node, properties) == name:
                return expand_properties(node.value("version"), properties, _PROPERTY)
    for node in (node for pom in pom_chain for node in _imported_boms(files, pom)):
        bom = _poms_by_artifact(files).get(expand_properties(node.value("artifactId"), properties, _PROPERTY))
        if bom and bom not in seen:
            seen.add(bom)
            if version := _managed_version(files, bom, name, seen):
                return version
    return ""


@cache_per_project
def _managed_by_artifact(_: ProjectFiles, pom: XmlElement) -> dict[str, list[XmlElement]]:
    """Index a pom's managed entries. Those whose artifact holds a property are under "", as each child expands it."""
    managed = pom.all("dependencyManagement", "dependencies", "dependency")
    managed += pom.all("build", "pluginManagement", "plugins", "plugin")
    by_artifact: dict[str, list[XmlElement]] = {}
    for node in reversed(managed):
        artifact = node.value("artifactId")
        by_artifact.setdefault("" if "$" in artifact else artifact, []).append(node)
    return by_artifact


@cache_per_project
def _imported_boms(_: ProjectFiles, pom: XmlElement) -> list[XmlElement]:
    """Return the bills of materials (BOMs) that a POM imports for their managed versions."""
    managed = pom.all("dependencyManagement", "dependencies", "dependency")
    return [node for node in managed if node.value("scope") == "import"]


@cache_per_project
def _with_parents(files: ProjectFiles, path: str) -> list[XmlElement]:
    """Return a POM's root element, followed by those of its ancestors that are in the repository."""
    pom_chain = [read_xml(files, path)]
    while len(pom_chain) < _MAX_PARENTS and (parent_artifact := pom_chain[-1].value("parent", "artifactId")):
        relative_path = join(
            pom_chain[-1].path.rpartition("/")[0], pom_chain[-1].value("parent", "relativePath") or ".."
        )
        relative_path = relative_path if relative_path.endswith(".xml") else join(relative_path, "pom.xml")
        parent = (
            relative_path
            if _artifact_of(files, relative_path) == parent_artifact
            else _poms_by_artifact(files).get(parent_artifact)
        )
        if not parent:
            break
        pom_chain.append(read_xml(files, parent))
    return pom_chain


@cache_per_project
def _poms_by_artifact(files: ProjectFiles) -> dict[str, str]:
    """Return the path of each artifact's pom. Of several, the shallowest counts."""
    paths = reversed(files.repository.named("pom.xml"))
    return {artifact: path for path in paths if (artifact := _artifact_of(files, path))}


@cache_per_project
def _artifact_of(files: ProjectFiles, path: str) -> str:
    """Return the `artifactId` of the POM at `path`, or "" if it is missing, vendored or broken."""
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
