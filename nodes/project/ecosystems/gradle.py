"""Parses Gradle's build scripts (Groovy or Kotlin), version catalogs and lock files. Only literals are read.

The parsers are registered in `maven`, since both tools use the same packages.
"""

import posixpath
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from configs.parsing import string, strings, table
from nodes.common.evidence import matches_with_lines
from nodes.project.ecosystems.files import ProjectFiles, cache_per_project, expand_properties
from nodes.project.ecosystems.model import DeclaredDependency, DeclaredRuntime, LockedPackage, LockFile, Manifest

_COMMENT = re.compile(r"""("[^"\n]*+"|'[^'\n]*+')|//[^\n]*+|/\*(?>[^*]++|\*(?!/))*+(?:\*/)?""")
_DEPENDENCY_CALL = re.compile(
    r"""(?<![\w.])["']?(\w{0,40}(?:[iI]mplementation|[aA]pi|[oO]nly|[pP]rocessor|[cC]ompile|[rR]untime)
    |kapt\w*|ksp\w*|classpath
    |mavenBom|alias)["']?[ (]++(?:(?:platform|enforcedPlatform|testFixtures)[ (]++)?
    \s{0,40}+((?>,[ \t]*+\n|[^\n]){1,2000}+)""",
    re.X,
)
_PART = r"""(?>\$\{[^{}]*+\}|[\w.$-])++"""
_COORDINATE = re.compile(
    rf"""["']({_PART}:{_PART})(?::((?>\$\{{[^{{}}]*\}}|[^"':@])*+))?(?:[:@][^"']*+)?["']\s*+(\+)?"""
)
_NO_PACKAGE = re.compile(
    r"(?:(?:project|files|fileTree|gradleApi|gradleTestKit|gradleKotlinDsl|localGroovy)\b|(?:projects|sourceSets)\.)"
)
_KOTLIN_MODULE = re.compile(r"""kotlin\("([\w-]+)"(?:,\s*(?:version\s*=\s*)?(?:"([^"]+)"|([\w.]+)))?\)""")
_WRAPPER = re.compile(r"^(?:(?:platform|enforcedPlatform|testFixtures)[ (]+)+")
_BRACKET = re.compile(r""""[^"\n]*+"|'[^'\n]*+'|[{}()\[\]]""")
_CONDITION = re.compile(r"\s*\}?\s*(?:if|else)\b")
_DECLARES_NOTHING = re.compile(r"\s*(?:$|[{})\]]|(?:def|val|var|if|else|constraints|components|modules)\b)")
_FOR_DEVELOPMENT = re.compile(r"test|processor|kapt|ksp|classpath|develop|debug", re.I)
_CUSTOM_CONFIGURATION_CALL = re.compile(r"""^[ \t]*+["']?(\w++)["']?[ (]++([^\n]{1,2000}+)""", re.M)
_APPLIED_URL = re.compile(r"""\bapply[ (]+from\s*[:=]\s*["']\w+://""")
_NAMED_PARTS = re.compile(r"""(group|name|version)\s*[:=]\s*(?:["']([^"']+)|(\w+))""")
_PLUGIN = re.compile(
    r"""\b(id|kotlin)[ (]++["']([\w.-]+)["'][ )]*+"""
    r"""(?:version[ (]++(?:["']([^"'\n]+)|([\w.]+)))?"""
)
_VARIABLE = re.compile(
    r"""(?<!\w)(\w{1,60})(?:["']\s*+[,\]]\s*+=?|(?::\ ?String)?[ \t]*+[=:]|\ by\ extra\()"""
    r"""[ \t]*+["']([\w.+:${}-]{1,200})["'](?![ \t]*+\+)"""
)
_REFERENCE = re.compile(r"""\$\{?(?:\w+\.)*(?:property\(["'])?(\w+)(?:["']\))?\}?""")
_BUILD_LOGIC = re.compile(r"(?:^|/)(?:buildSrc|build-logic)/")
_ARGUMENT = re.compile(r"""(?:"[^"\n]*"|'[^'\n]*'|\([^()]*\)|[^,])+""")
_JAVA_VERSION = re.compile(
    r"(?:JavaLanguageVersion\.of\(|jvmToolchain\(|sourceCompatibility[ =]+(?:JavaVersion\.VERSION_|[\"'])?)(\d[\d._]*)"
)
_INCLUDE = re.compile(r"""^[ \t]*+include\b[ (]*+((?>\s*+["'][^"'\n]++["'][ \t]*+,?)++)""", re.M)
_PROJECT_FOLDER = re.compile(r"""project\(["']([^"']+)["']\)\.projectDir\s*=[^"'\n]*["'](?:\$\{?\w+\}?/)?([^"'\n]+)""")
_MAX_BUILD_LOGIC_FILES = 50


def maven_dependency(name: str, declared: str, line: int | None) -> DeclaredDependency:
    """Build a dependency from its `group:artifact` name. A plain version is exact, unlike a range or `latest`."""
    exact = re.fullmatch(r"\[?(\w[\w.-]*)\]?", declared)
    fixed = exact[1] if exact and not re.match(r"(?i)latest|release$", exact[1]) else None
    return DeclaredDependency(name, declared, line, fixed)


def read_settings(files: ProjectFiles, path: str) -> Manifest:
    """Parse a settings.gradle into the folders of the projects that it includes."""
    text = _read_without_comments(files, path)
    custom_folders = {name.strip(":"): folder for name, folder in _PROJECT_FOLDER.findall(text)}
    names = [
        name.strip(":") for listed in _INCLUDE.findall(text) for name in re.findall(r"[\"']([^\"',]+)[\"']", listed)
    ]
    members = [custom_folders.get(name, name.replace(":", "/")) for name in names]
    return Manifest("maven", path, is_package=False, members=members, workspace_tool="gradle" if members else None)


def read_build(files: ProjectFiles, path: str) -> Manifest:
    """Parse a Gradle build script into its plugins, dependencies and Java version.

    A statement in a `dependencies` block that cannot be parsed is recorded as not understood.
    """
    text = _read_without_comments(files, path)
    catalog = _visible_catalog(files, path)
    variables = _visible_variables(files, path)
    manifest = Manifest("maven", path, is_package=posixpath.basename(path).startswith("build.gradle"))
    for line, plugin in matches_with_lines(_PLUGIN, text):
        name = plugin[2] if plugin[1] == "id" else f"org.jetbrains.kotlin.{plugin[2]}"
        version = plugin[3] or (f"${plugin[4]}" if plugin[4] else "")
        if version or (plugin[1] == "id" and name.count(".") > 1):
            manifest.dependencies.append(
                maven_dependency(_plugin_name(name), expand_properties(version, variables, _REFERENCE), line)
            )
    statements = set(_statements_in_dependency_blocks(text))
    understood: set[int] = set()
    calls = [
        (line, call, bool(_FOR_DEVELOPMENT.search(call[1])))
        for line, call in matches_with_lines(_DEPENDENCY_CALL, text)
    ]
    # A configuration that a plugin or the script defines, such as `checkstyle`, is not on the product's class path.
    unmatched_lines = statements - {line for line, _, _ in calls}
    calls += [
        (line, call, True)
        for line, call in matches_with_lines(_CUSTOM_CONFIGURATION_CALL, text)
        if line in unmatched_lines and call[1] != "add"
    ]
    for line, call, development in calls:
        coordinates, is_complete = _parse_call_arguments(call[2], catalog, variables)
        if is_complete:
            understood.update(range(line, line + call[0].count("\n") + 1))
        elif call[1] == "alias" and re.match(r"\w+\.plugins\.", call[2]):
            files.mark_not_understood(path, line)
        for name, version in coordinates:
            entry = maven_dependency(
                expand_properties(name, variables, _REFERENCE), expand_properties(version, variables, _REFERENCE), line
            )
            manifest.dependencies.append(replace(entry, development=development))
    for line in (statements - understood) | {line for line, _ in matches_with_lines(_APPLIED_URL, text)}:
        files.mark_not_understood(path, line)
    manifest.dependencies = [entry for entry in manifest.dependencies if not _is_local_plugin(entry)]
    for line, java in islice(matches_with_lines(_JAVA_VERSION, text), 1):
        manifest.runtimes.append(DeclaredRuntime("java", java[1].replace("_", "."), line))
    return manifest


def read_gradle_lock(files: ProjectFiles, path: str) -> LockFile:
    """Parse a gradle.lockfile, whose lines are `group:artifact:version=configurations`."""
    lock = LockFile(path)
    for number, line in enumerate(files.text(path).split("\n"), 1):
        if locked := re.match(r"([\w.-]+:[\w.-]+):([^=\s]+)=", line):
            lock.add("maven", LockedPackage(locked[1], locked[2]))
        elif line.strip() and not line.startswith(("#", "empty=")):
            files.mark_not_understood(path, number)
    return lock


def _statements_in_dependency_blocks(text: str) -> Iterator[int]:
    """Yield the line of each statement that may declare a dependency: those of `dependencies {}` and its `if`s."""
    declaring = [False]  # One for each open bracket.
    for number, line in enumerate(text.split("\n"), 1):
        if declaring[-1] and not _DECLARES_NOTHING.match(line):
            yield number
        for token in _BRACKET.finditer(line):
            if token[0] in ("}", ")", "]"):
                declaring = declaring[:-1] or [False]
            elif token[0] in ("(", "["):
                declaring.append(False)
            elif token[0] == "{":
                is_block = line[max(0, token.start() - 40) : token.start()].rstrip().endswith("dependencies")
                declaring.append(is_block or (declaring[-1] and bool(_CONDITION.match(line))))
                if declaring[-1] and not _DECLARES_NOTHING.match(line, token.end()):
                    yield number


def _parse_call_arguments(
    arguments: str, catalog: Mapping[str, list[tuple[str, str]]], variables: Mapping[str, str]
) -> tuple[list[tuple[str, str]], bool]:
    """Return the (name, version) pairs in a call such as `implementation(…)`, and whether every argument was
    understood.
    """
    arguments = re.split(r"(?<!\$)\{", arguments)[0]
    parts = {key: value or f"${variable}" for key, value, variable in _NAMED_PARTS.findall(arguments)}
    if {"group", "name"} <= set(parts) and not _COORDINATE.match(arguments):
        if re.search(r"""["']\s*\+""", arguments):
            return [], False
        return [(f"{parts['group']}:{parts['name']}", parts.get("version", ""))], True
    if _NO_PACKAGE.match(arguments) and not _COORDINATE.search(arguments):
        return [], True
    parsed = [
        _parse_argument(argument.strip(), catalog, variables)
        for argument in _ARGUMENT.findall(arguments)
        if argument.strip()
    ]
    return [pair for pairs in parsed for pair in pairs or []], bool(parsed) and None not in parsed


def _parse_argument(
    argument: str, catalog: Mapping[str, list[tuple[str, str]]], variables: Mapping[str, str]
) -> list[tuple[str, str]] | None:
    """Return the (name, version) pairs that one argument of a dependency call gives, or None if it is not understood.

    It may be a literal, or a reference to a version catalog or a variable.
    """
    argument = _WRAPPER.sub("", argument)
    if _NO_PACKAGE.match(argument) or argument == ")":
        return []
    if module := _KOTLIN_MODULE.match(argument):
        return [(f"org.jetbrains.kotlin:kotlin-{module[1]}", module[2] or (f"${module[3]}" if module[3] else ""))]
    reference = re.split(r"[^\w.]", argument)[0].removesuffix(".get").removesuffix(".asProvider")
    if reference.lower() in catalog:
        return catalog[reference.lower()]
    value = variables.get(":" + reference.rpartition(".")[2], "")
    literal = _COORDINATE.match(argument) or _COORDINATE.match(f"'{value}'")
    if not literal:
        return None
    if not literal[3]:
        return [(literal[1], literal[2] or "")]
    # A string that is joined to more is whole only if it lacks just the version, as in `"group:name:" + version`.
    added = re.fullmatch(r"\s*([\w.]+)[\s)}]*", argument[literal.end() :])
    return [(literal[1], f"${added[1]}")] if added and literal[2] == "" else None


def _visible_catalog(files: ProjectFiles, path: str) -> Mapping[str, list[tuple[str, str]]]:
    """Map each version catalog accessor that the script can use, such as `libs.spring.web`, to (name,
    version) pairs.
    """
    sources = files.repository.named("*.versions.toml")
    visible = (source for source in sources if path.startswith(posixpath.dirname(source).removesuffix("gradle")))
    return ChainMap(*(_read_catalog(files, source) for source in visible))


@cache_per_project
def _read_catalog(files: ProjectFiles, path: str) -> dict[str, list[tuple[str, str]]]:
    """Parse a version catalog into the (name, version) pairs of each library, plugin and bundle, by accessor."""
    document = files.parse_or_empty(path)
    prefix = posixpath.basename(path).partition(".")[0]
    versions = table(document, "versions")
    libraries = {alias: _catalog_entry(value, versions) for alias, value in table(document, "libraries").items()}
    entries = {alias: [library] for alias, library in libraries.items()}
    for alias, value in table(document, "plugins").items():
        plugin = table(value) or dict(zip(("id", "version"), string(value).split(":"), strict=False))
        entries[f"plugins.{alias}"] = [
            (_plugin_name(string(plugin.get("id"))), _catalog_version(plugin.get("version"), versions))
        ]
    by_accessor = {_accessor(alias): library for alias, library in libraries.items()}
    for alias, listed in table(document, "bundles").items():
        # A member that the catalog lacks gets no name, and is reported where the bundle is used.
        entries[f"bundles.{alias}"] = [by_accessor.get(_accessor(member), ("", "")) for member in strings(listed)]
    return {_accessor(f"{prefix}.{alias}"): value for alias, value in entries.items()}


def _accessor(alias: str) -> str:
    """Return how a build script refers to a catalog alias: `spring-web` is `spring.web`."""
    return re.sub(r"[-_]", ".", alias).lower()


def _catalog_entry(value: Any, versions: dict[str, Any]) -> tuple[str, str]:
    """Return the `group:artifact` name and the version of a library in a version catalog."""
    if isinstance(value, str):
        parts = value.split(":")
        return ":".join(parts[:2]), "".join(parts[2:3])
    entry = table(value)
    name = string(entry.get("module")) or f"{string(entry.get('group'))}:{string(entry.get('name'))}"
    return name, _catalog_version(entry.get("version"), versions)


def _catalog_version(value: Any, versions: dict[str, Any]) -> str:
    """Return a catalog entry's version, which may be a string, a `ref` to `versions`, or a table such as `{prefer =
    …}`.
    """
    if reference := string(table(value).get("ref")):
        value = versions.get(reference, f"${reference}")
    return string(value) or next(
        (string(table(value)[key]) for key in ("prefer", "strictly", "require") if key in table(value)), ""
    )


def _visible_variables(files: ProjectFiles, path: str) -> Mapping[str, str]:
    """Return the variables that the script at `path` sees. Its own win over those of the scripts above it."""
    scripts = [path, *files.find_upwards(path, "build.gradle.kts"), *files.find_upwards(path, "build.gradle")]
    properties = [_properties(files, source) for source in files.find_upwards(path, "gradle.properties")]
    return ChainMap(*(_string_variables(files, script) for script in scripts), _shared_variables(files), *properties)


@cache_per_project
def _properties(files: ProjectFiles, path: str) -> dict[str, str]:
    """Parse the `name=value` lines of a gradle.properties."""
    return dict(re.findall(r"(?m)^([\w.]+)[ \t]*=[ \t]*([\w.+-]+)", files.read(path)))


@cache_per_project
def _shared_variables(files: ProjectFiles) -> dict[str, str]:
    """Return the variables of files that all build scripts may use, such as versions.gradle and those in buildSrc."""
    shared = files.repository.named("dependencies.gradle", "versions.gradle")
    shared += [path for path in files.repository.named("*.kt", "*.groovy") if _BUILD_LOGIC.search(path)][
        :_MAX_BUILD_LOGIC_FILES
    ]
    return {name: value for source in shared for name, value in _string_variables(files, source).items()}


@cache_per_project
def _string_variables(files: ProjectFiles, path: str) -> dict[str, str]:
    """Return the variables to which a script assigns a string literal."""
    # A library and its version often have one name, so a whole coordinate is kept under `:name`.
    assigned = _VARIABLE.findall(_without_comments(files.read(path)))
    return {(f":{name}" if ":" in value else name): value for name, value in assigned}


def _is_local_plugin(entry: DeclaredDependency) -> bool:
    """Tell whether this is a plugin that the build defines itself: it has no version, and no domain in its name."""
    return (
        entry.name.endswith(".gradle.plugin")
        and not entry.version
        and not re.match(r"[a-z]{2,3}\.|androidx", entry.name)
    )


def _plugin_name(plugin: str) -> str:
    """Return the Maven coordinates under which a Gradle plugin is published."""
    return f"{plugin}:{plugin}.gradle.plugin"


def _read_without_comments(files: ProjectFiles, path: str) -> str:
    return _without_comments(files.text(path))


def _without_comments(text: str) -> str:
    """Remove `//` and `/* */` comments, keeping strings and line numbers as they are."""
    return _COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
