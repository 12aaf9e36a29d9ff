"""The JVM: Maven's pom.xml with its parents in this repository, and Gradle's files."""

import re

from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.gradle import coordinate, read_build, read_gradle_lock, read_settings
from nodes.project.ecosystems.model import Declared, Manifest, Reader, Stated
from nodes.project.ecosystems.xml_tree import Element, expand, parse_xml
from nodes.repository.paths import join

_PROPERTY = re.compile(r"\$\{([^{}]+)\}")
_POMS_SEARCHED = 300
_JAVA_PROPERTIES = ("java.version", "maven.compiler.release", "maven.compiler.source", "maven.compiler.target")


def read_pom(files: ProjectFiles, path: str) -> Manifest:
    family = _with_parents(files, path)
    project = family[0]
    properties, managed = _properties(family), _managed(files, path, {path})

    def name_of(element: Element) -> str:
        return _name_of(element, properties)

    def declared(element: Element, development: bool = False) -> Declared:
        version = expand(element.value("version") or managed.get(name_of(element), ""), properties, _PROPERTY)
        entry = coordinate(name_of(element), version, next((e.line for e in element.all("artifactId")), element.line))
        entry.development = development or element.value("scope") == "test"
        entry.optional = element.value("optional") == "true"
        entry.origin = "path" if element.value("scope") == "system" else "registry"
        return entry

    manifest = Manifest("maven", path, expand("${project.groupId}:${project.artifactId}", properties, _PROPERTY))
    imports = [
        each
        for each in project.all("dependencyManagement", "dependencies", "dependency")
        if each.value("scope") == "import"
    ]
    needed = [
        *project.all("dependencies", "dependency"),
        *project.all("profiles", "profile", "dependencies", "dependency"),
    ]
    manifest.dependencies = [
        declared(each) for each in (*(project.all("parent") if len(family) == 1 else []), *imports, *needed)
    ]
    for plugin in project.walk("plugin"):
        manifest.dependencies += [declared(each, True) for each in (plugin, *plugin.all("dependencies", "dependency"))]
    stated = [each for name in _JAVA_PROPERTIES for each in project.all("properties", name)]
    manifest.runtimes = [Stated("java", expand(each.text, properties, _PROPERTY), each.line) for each in stated[:1]]
    manifest.members = [module.text for modules in project.walk("modules") for module in modules.all("module")]
    manifest.workspace_tool = "maven" if manifest.members else None
    manifest.is_package = not manifest.members
    return manifest


def _properties(family: list[Element]) -> dict[str, str]:
    properties = {each.tag: each.text for pom in family[::-1] for each in pom.all("properties", "*")}
    for key in ("groupId", "artifactId", "version"):
        properties[f"project.{key}"] = family[0].value(key) or family[0].value("parent", key)
        properties[f"project.parent.{key}"] = family[0].value("parent", key)
    return properties


def _name_of(element: Element, properties: dict[str, str]) -> str:
    group = element.value("groupId") or "org.apache.maven.plugins"
    return expand(f"{group}:{element.value('artifactId')}", properties, _PROPERTY)


def _managed(files: ProjectFiles, path: str, seen: set[str]) -> dict[str, str]:
    """The versions that the pom and its parents manage, and then those of the repository's BOMs that they import."""
    family = _with_parents(files, path)
    properties = _properties(family)
    managing = [each for pom in family[::-1] for each in pom.all("dependencyManagement", "dependencies", "dependency")]
    managing += [each for pom in family[::-1] for each in pom.all("build", "pluginManagement", "plugins", "plugin")]
    managed = {_name_of(each, properties): expand(each.value("version"), properties, _PROPERTY) for each in managing}
    for each in (each for each in managing if each.value("scope") == "import"):
        if (bom := _pom_called(files, expand(each.value("artifactId"), properties, _PROPERTY))) and bom not in seen:
            seen.add(bom)
            managed = _managed(files, bom, seen) | managed
    return managed


def _with_parents(files: ProjectFiles, path: str) -> list[Element]:
    family = [parse_xml(files.text(path), path)]
    while len(family) < 10 and (wanted := family[-1].value("parent", "artifactId")):
        stated = join(path.rpartition("/")[0], family[-1].value("parent", "relativePath") or "..")
        if not (parent := _pom_called(files, wanted, stated if stated.endswith(".xml") else join(stated, "pom.xml"))):
            break
        family.append(parse_xml(files.text(path := parent), path))
    return family


def _pom_called(files: ProjectFiles, artifact: str, likeliest: str = "") -> str | None:
    for path in [likeliest, *files.repository.named("pom.xml")[:_POMS_SEARCHED]]:
        with files.tolerating():
            text = (
                files.text(path)
                if path in files.repository and not files.repository.classifier.is_foreign(path)
                else ""
            )
            if f">{artifact}<" in text and parse_xml(text, path).value("artifactId") == artifact:
                return path
    return None


MAVEN = Reader(
    "maven",
    manifests={
        "pom.xml": read_pom,
        **dict.fromkeys(("settings.gradle", "settings.gradle.kts"), read_settings),
        **dict.fromkeys(("*.gradle", "*.gradle.kts"), read_build),
    },
    locks={"gradle.lockfile": read_gradle_lock},
)
