"""Gradle: the literals of build scripts in Groovy or Kotlin, version catalogs and lock files."""

import posixpath
import re
from dataclasses import replace
from itertools import islice
from typing import Any

from configs.reading import string, strings, table
from nodes.common.evidence.quoting import numbered
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.model import Declared, Lock, Locked, Manifest, Stated
from nodes.project.ecosystems.xml_tree import expand

_COMMENT = re.compile(r"""("[^"\n]*+"|'[^'\n]*+')|//[^\n]*+|/\*(?>[^*]++|\*(?!/))*+(?:\*/)?""")
_USE = re.compile(
    r"""(?<![\w.])["']?(\w{0,40}(?:[iI]mplementation|[aA]pi|[oO]nly|[pP]rocessor|[cC]ompile|[rR]untime)
    |kapt\w*|ksp\w*|classpath
    |mavenBom|alias)["']?[ (]++(?:(?:platform|enforcedPlatform|testFixtures)[ (]++)?
    \s{0,40}+((?>,[ \t]*+\n|[^\n]){1,2000}+)""",
    re.X,
)
_COORDINATE = re.compile(r"""["']([\w.-]+:[\w.-]+)(?::((?:\$\{[^{}]*\}|[^"':@])+))?""")
_NAMED_PARTS = re.compile(r"""(group|name|version)\s*[:=]\s*(?:["']([^"']+)|(\w+))""")
_PLUGIN = re.compile(
    r"""\b(id|kotlin)[ (]++["']([\w.-]+)["'][ )]*+"""
    r"""(?:version[ (]++(?:["']([^"'\n]+)|([\w.]+)))?"""
)
_VARIABLE = re.compile(
    r"""(?<!\w)(\w{1,60})(?:["']\s*+[,\]]\s*+=?|(?::\ ?String)?[ \t]*+[=:]|\ by\ extra\()"""
    r"""[ \t]*+["']([\w.+:${}-]{1,200})["']"""
)
_REFERENCE = re.compile(r"""\$\{?(?:\w+\.)*(?:property\(["'])?(\w+)(?:["']\))?\}?""")
_BY_REFERENCE = re.compile(r"(?!projects\.|sourceSets\.)(?:\w+\.)+\w+\)?[ \t]*(?:$|[,{])")
_BUILD_LOGIC = re.compile(r"(?:^|/)(?:buildSrc|build-logic)/")
_ARGUMENT = re.compile(r"""(?:"[^"\n]*"|'[^'\n]*'|[^,])+""")
_JAVA = re.compile(
    r"(?:JavaLanguageVersion\.of\(|jvmToolchain\(|sourceCompatibility[ =]+(?:JavaVersion\.VERSION_|[\"'])?)(\d[\d._]*)"
)
_INCLUDE = re.compile(r"""^[ \t]*+include\b[ (]*+((?>\s*+["'][^"'\n]++["'][ \t]*+,?)++)""", re.M)
_PROJECT_FOLDER = re.compile(r"""project\(["']([^"']+)["']\)\.projectDir\s*=[^"'\n]*["'](?:\$\{?\w+\}?/)?([^"'\n]+)""")


def coordinate(name: str, declared: str, line: int | None) -> Declared:
    """A plain version is an exact one."""
    exact = re.fullmatch(r"\[?(\w[\w.-]*)\]?", declared)
    fixed = exact[1] if exact and not re.match(r"(?i)latest|release$", exact[1]) else None
    return Declared(name, declared, line, fixed)


def read_settings(files: ProjectFiles, path: str) -> Manifest:
    text = _code(files, path)
    moved = {name.strip(":"): folder for name, folder in _PROJECT_FOLDER.findall(text)}
    names = [
        name.strip(":") for listed in _INCLUDE.findall(text) for name in re.findall(r"[\"']([^\"',]+)[\"']", listed)
    ]
    members = [moved.get(name, name.replace(":", "/")) for name in names]
    return Manifest("maven", path, is_package=False, members=members, workspace_tool="gradle" if members else None)


def read_build(files: ProjectFiles, path: str) -> Manifest:
    text, catalog, variables = _code(files, path), _catalog(files, path), _variables(files, path)
    manifest = Manifest("maven", path, is_package=posixpath.basename(path).startswith("build.gradle"))
    for line, plugin in numbered(_PLUGIN, text):
        name = plugin[2] if plugin[1] == "id" else f"org.jetbrains.kotlin.{plugin[2]}"
        version = plugin[3] or (f"${plugin[4]}" if plugin[4] else "")
        if version or (plugin[1] == "id" and name.count(".") > 1):
            manifest.dependencies.append(coordinate(_plugin_name(name), expand(version, variables, _REFERENCE), line))
    for line, use in numbered(_USE, text):
        development = bool(re.search(r"(?i)test|processor|kapt|ksp|classpath|develop|debug", use[1]))
        found = _coordinates(use[2], catalog, variables)
        if not found and _BY_REFERENCE.match(use[2]):
            files.ledger.leave_out(f"the dependencies that {path} names through its build logic")
        for name, version in found:
            entry = coordinate(name, expand(version, variables, _REFERENCE), line)
            manifest.dependencies.append(replace(entry, development=development))
    manifest.dependencies = [entry for entry in manifest.dependencies if not _is_own_plugin(entry)]
    for line, stated in islice(numbered(_JAVA, text), 1):
        manifest.runtimes.append(Stated("java", stated[1].replace("_", "."), line))
    return manifest


def read_gradle_lock(files: ProjectFiles, path: str) -> Lock:
    lock = Lock(path)
    for name, version in re.findall(r"(?m)^([\w.-]+:[\w.-]+):([^=\s]+)=", files.text(path)):
        lock.add("maven", Locked(name, version))
    return lock


def _coordinates(
    argument: str, catalog: dict[str, list[tuple[str, str]]], variables: dict[str, str]
) -> list[tuple[str, str]]:
    """What one call names: literals, references to a catalog or a variable, or the parts of one coordinate."""
    parts = {key: value or f"${variable}" for key, value, variable in _NAMED_PARTS.findall(argument)}
    if {"group", "name"} <= set(parts) and not _COORDINATE.match(argument):
        return [(f"{parts['group']}:{parts['name']}", parts.get("version", ""))]
    found: list[tuple[str, str]] = []
    for each in (part.strip() for part in _ARGUMENT.findall(re.split(r"(?<!\$)\{", argument)[0])):
        reference = re.match(r"[\w.]*", each)
        name = reference[0].removesuffix(".get") if reference else ""
        literal = _COORDINATE.match(each) or _COORDINATE.match(f"'{variables.get(':' + name.rpartition('.')[2], '')}")
        found += catalog.get(name.lower()) or ([(literal[1], literal[2] or "")] if literal else [])
    return found


def _catalog(files: ProjectFiles, path: str) -> dict[str, list[tuple[str, str]]]:
    """What each accessor, such as `libs.spring.web`, stands for."""
    found: dict[str, list[tuple[str, str]]] = {}
    for source in files.repository.named("*.versions.toml")[::-1]:
        if path.startswith(posixpath.dirname(source).removesuffix("gradle")):
            document, prefix = files.optional(source), posixpath.basename(source).partition(".")[0]
            versions = table(document, "versions")
            libraries = {
                alias: _catalog_entry(value, versions) for alias, value in table(document, "libraries").items()
            }
            entries = {alias: [library] for alias, library in libraries.items()}
            for alias, value in table(document, "plugins").items():
                plugin = table(value) or dict(zip(("id", "version"), string(value).split(":"), strict=False))
                entries[f"plugins.{alias}"] = [
                    (_plugin_name(string(plugin.get("id"))), _version(plugin.get("version"), versions))
                ]
            for alias, listed in table(document, "bundles").items():
                entries[f"bundles.{alias}"] = [libraries[member] for member in strings(listed) if member in libraries]
            found |= {re.sub(r"[-_]", ".", f"{prefix}.{alias}").lower(): value for alias, value in entries.items()}
    return found


def _catalog_entry(value: Any, versions: dict[str, Any]) -> tuple[str, str]:
    if isinstance(value, str):
        parts = value.split(":")
        return ":".join(parts[:2]), "".join(parts[2:3])
    entry = table(value)
    name = string(entry.get("module")) or f"{string(entry.get('group'))}:{string(entry.get('name'))}"
    return name, _version(entry.get("version"), versions)


def _version(value: Any, versions: dict[str, Any]) -> str:
    value = versions.get(string(table(value).get("ref")), value)
    return string(value) or next(
        (string(table(value)[key]) for key in ("prefer", "strictly", "require") if key in table(value)), ""
    )


def _variables(files: ProjectFiles, path: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for source in list(files.above(path, "gradle.properties"))[::-1]:
        found |= dict(re.findall(r"(?m)^([\w.]+)[ \t]*=[ \t]*([\w.+-]+)", files.read(source)))
    shared = files.repository.named("dependencies.gradle", "versions.gradle")
    shared += [each for each in files.repository.named("*.kt", "*.groovy") if _BUILD_LOGIC.search(each)][:50]
    for source in [*shared, *files.above(path, "build.gradle"), *files.above(path, "build.gradle.kts"), path]:
        # A library and its version often have one name, so a whole coordinate is kept under `:name`.
        found |= {":" * (":" in value) + name: value for name, value in _VARIABLE.findall(files.read(source))}
    return found


def _is_own_plugin(entry: Declared) -> bool:
    """A build's own convention plugins have no version, and no domain in their name."""
    return (
        entry.name.endswith(".gradle.plugin")
        and not entry.version
        and not re.match(r"[a-z]{2,3}\.|androidx", entry.name)
    )


def _plugin_name(plugin: str) -> str:
    """The coordinates under which a repository publishes a plugin."""
    return f"{plugin}:{plugin}.gradle.plugin"


def _code(files: ProjectFiles, path: str) -> str:
    return _COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), files.text(path))
