"""Decides which package names may be sent to a public index, by finding the project's other package sources.

The search errs on the side of privacy: a source counts unless its address is plainly the public index. So a variable, a
folder, a helper function and a file that cannot be read all count.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from configs.catalogue import known_libraries
from configs.parsing import FileProblem, string, strings, table, tables
from nodes.common.text_patterns import URL
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.model import LockFile, Manifest, is_public_index, package_key
from nodes.repository.paths import join
from state.project import Ecosystem, Origin

_BUILD_SCRIPTS = (
    *("Dockerfile*", "*.Dockerfile", "*.dockerfile", "Containerfile*", "*compose*.yml", "*compose*.yaml"),
    *("Makefile", "*.mk", "justfile", "Justfile", "Taskfile.yml", "*.sh", "*.ps1", "mise.toml", ".mise.toml"),
    *("Jenkinsfile*", ".gitlab-ci.yml", ".travis.yml", "*pipelines*.yml", "buildspec*.yml", "cloudbuild*.yaml"),
    *("devcontainer.json", ".env.example", ".env.sample", "go.env"),
)
_CI_FOLDERS = (".github/", ".gitlab/", ".circleci/", ".buildkite/")
# These often hold a token, so git is told to ignore them.
_OFTEN_GIT_IGNORED = {
    "npm": (".npmrc", ".yarnrc.yml"),
    "pypi": ("pip.conf", "uv.toml"),
    "nuget": ("nuget.config", "NuGet.Config"),
    "cargo": (".cargo/config.toml",),
    "gem": (".bundle/config",),
}
_PYTHON_INDEX = r"index[-_]url|\bUV_(?:DEFAULT_)?INDEX\b|--(?:default-)?index(?=[ =]https?:)"
# In a build script, the option or variable that an index's address follows.
_INDEX_OPTIONS_IN_SCRIPTS = {
    "pypi": rf"{_PYTHON_INDEX}|\bpip3? install\b[^\n]{{0,200}}? -i\b|poetry (?:source add|config http-basic)",
    "npm": r"npm_config_registry|npm_registry_server|registry-url|(?:npm|yarn) config set \S*registry\w*"
    r"|(?:npm|yarn|bun) (?:ci|i|install|add)\b[^\n]{0,200}?--registry|\bregistry(?==[^\n]{0,200}\.npmrc)",
    "cargo": r"CARGO_REGISTRIES_\w+_INDEX",
    "gem": r"gem sources (?:-a|--add)|bundle config (?:set )?(?:--\w+ )?mirror\.\S+|BUNDLE_MIRROR__\w+",
    "composer": r"composer config (?:-\S+ )*repo(?:sitories|s)?\.\S+",
    "maven": r"\bmvnw?\b[^\n]{0,200}? (?:-s|--settings)\b|\bgradlew?\b[^\n]{0,200}? --init-script",
    "nuget": r"nuget (?:add source|sources add)|\brestore\b[^\n]{0,200}? (?:-s|--?source|--?configfile)\b",
    "go": r"\bGOPROXY",
}
_VALUE = r"""[^\s,"'|\]<>;]+"""
_GRADLE_PUBLIC = r"\b(?:mavenCentral|google|gradlePluginPortal|jcenter)\b"
_GRADLE_STRING_OR_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*')|//[^\n]*|/\*.*?(?:\*/|\Z)""", re.S)
_GEM_OPTIONS_WITHOUT_A_SOURCE = {"require", "group", "groups", "platform", "platforms", "install_if"}

# These state versions and are read as lock files, but no package manager has recorded a source in them.
_PINS_ONLY = (".txt", ".in", "go.mod")


@dataclass(frozen=True)
class OtherSource:
    """A place other than the public index from which packages may come."""

    path: str
    """The file that names it."""

    address: str | None = None
    serves: str | None = None
    """A glob pattern of the names that are tied to it. None if any package may come from it."""

    origin: Origin = "other index"
    hides_behind_lock: bool = False
    """The lock file names the public index even for packages that came from here."""


_Finder = Callable[[ProjectFiles, str], Iterator[OtherSource]]


# Finding package sources other than the public index


def _find_other_sources(files: ProjectFiles, ecosystem: Ecosystem, manifests: list[Manifest]) -> list[OtherSource]:
    """Find every package source besides the public index, leaving out those of fixtures, examples and vendored code."""
    finders = _SOURCE_FINDERS[ecosystem]
    paths_and_finders = list(files.matching(finders).items())
    ignored = [path for path in _OFTEN_GIT_IGNORED.get(ecosystem, ()) if path not in files.repository]
    for path in ignored:
        if (files.repository.root / path).is_file():
            paths_and_finders.append((path, finders.get(path, _sources_in_nuget_config)))
    folders = {manifest.folder for manifest in manifests}
    sources: list[OtherSource] = []
    for path, find in paths_and_finders:
        if not files.is_auxiliary(path) or posixpath.dirname(path) in folders:
            try:
                sources += find(files, path)
            except FileProblem:
                sources.append(OtherSource(path))
    return sources + list(_sources_in_build_scripts(files, ecosystem))


def _sources_in_build_scripts(files: ProjectFiles, ecosystem: Ecosystem) -> Iterator[OtherSource]:
    """Yield the non-public package sources that Dockerfiles, shell scripts, Makefiles and CI files set."""
    repository = files.repository
    scripts = [path for path in repository.named(*_BUILD_SCRIPTS) if not files.is_auxiliary(path)]
    scripts += [path for path in repository.named("*.yml", "*.yaml") if path.startswith(_CI_FOLDERS)]
    for path in scripts:
        if repository.classifier.is_foreign(path):
            continue
        try:
            text = _without_comments(files.text(path))
        except FileProblem:
            continue
        yield from _non_public_sources(path, _values_after(_INDEX_OPTIONS_IN_SCRIPTS[ecosystem], text))
        if re.search(r"codeartifact (?:login|get-authorization-token)", text):
            yield OtherSource(path)
        if ecosystem == "go":
            yield from _private_go_modules(path, text)


def _private_go_modules(path: str, text: str) -> Iterator[OtherSource]:
    """Yield a source for each module pattern in `GOPRIVATE` or a related variable. A value with a variable may cover
    any module.
    """
    for patterns in re.findall(r"""\bGO(?:PRIVATE|NOPROXY|NOSUMDB)\b["']?[ \t:?=]+["']?([^\s"']+)""", text):
        if "$" in patterns:
            yield OtherSource(path)
            continue
        for pattern in patterns.split(","):
            yield OtherSource(path, serves=pattern.rstrip("/"))
            yield OtherSource(path, serves=f"{pattern.rstrip('/')}/*")


def _sources_in_python_text(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the non-public indexes that pip's options or conda's channels name in a file."""
    text = _without_comments(files.text(path))
    options = rf"{_PYTHON_INDEX}|find[-_]links|dependency_links(?!\W*\[\s*\])|^[ \t-]*-[if](?![a-z]{{2}})"
    yield from _non_public_sources(path, _values_after(options, text))
    for channels in re.findall(r"^channels:(.*(?:\n[ \t-].*)*)", text, re.M):
        yield from _non_public_sources(path, URL.findall(channels))


def _sources_in_python_toml(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the non-public indexes that a pyproject.toml, Pipfile or similar file names for any tool."""
    yield from _sources_in_python_text(files, path)
    document = files.toml(path)
    for settings in (document, *map(table, table(document, "tool").values())):
        listed = [settings.get(key) for key in ("source", "sources", "index")]
        indexes = [index for value in listed for index in tables(value)] + tables(
            list(table(settings, "pypi").values())
        )
        yield from _non_public_sources(path, [string(index.get("url")) for index in indexes])


def _sources_in_npmrc(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the non-public registries that an .npmrc or .yarnrc sets or logs in to."""
    text = _without_comments(files.text(path))
    registries = re.findall(r"""^[ \t]*["']?(?:--)?(?:(@[\w.-]+):)?registry["']?[ \t=]+["']?([^\s"']+)""", text, re.M)
    for scope, address in registries:
        yield from _non_public_sources(path, [address], f"{scope}/*" if scope else None)
    # A login to a host that no line here gives packages to: the user's own settings do that.
    logins = re.findall(r"^[ \t]*//([^/\s]+)", text, re.M)
    unexplained = [host for host in logins if not any(host in address for _, address in registries)]
    yield from _non_public_sources(path, [f"https://{host}" for host in unexplained])


def _sources_in_yarn_settings(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the non-public registries in a .yarnrc.yml: the default one, and that of each scope."""
    document = files.yaml(path)
    yield from _non_public_sources(path, strings(document.get("npmRegistryServer")))
    for scope, settings in table(document, "npmScopes").items():
        yield from _non_public_sources(path, strings(table(settings).get("npmRegistryServer")), f"@{scope}/*")


def _sources_in_pnpm_settings(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the non-public registries in a pnpm-workspace.yaml: the default one, and that of each scope."""
    document = files.yaml(path)
    yield from _non_public_sources(path, strings(document.get("registry")))
    for scope, address in (table(document, "registries") | document).items():
        if str(scope).startswith("@"):
            yield from _non_public_sources(path, strings(address), f"{scope.partition(':')[0]}/*")
    yield from _non_public_sources(path, strings(table(document, "registries").get("default")))


def _sources_in_bun_settings(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the non-public registries in a bunfig.toml: the default one, and that of each scope."""
    install = table(files.toml(path), "install")
    yield from _non_public_sources(path, strings(table(install, "registry").get("url") or install.get("registry")))
    for scope, value in table(install, "scopes").items():
        yield from _non_public_sources(path, strings(table(value).get("url") or value), f"@{scope.lstrip('@')}/*")


def _sources_in_package_json(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the non-public registry that a scoped package is published to, since the rest of its scope is
    likely there.
    """
    document = files.parse_or_empty(path)
    scope, is_scoped, _ = string(document.get("name")).partition("/")
    if is_scoped:
        yield from _non_public_sources(path, strings(table(document, "publishConfig").get("registry")), f"{scope}/*")


def _sources_in_cargo_settings(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the non-public registries, source replacements and patched crates in a .cargo/config.toml."""
    document = files.toml(path)
    replacements = {string(table(source).get("replace-with")) for source in table(document, "source").values()}
    for name, source in (table(document, "registries") | table(document, "source")).items():
        address = string(table(source).get("index") or table(source).get("registry"))
        if address and not is_public_index(address):
            yield OtherSource(path, address, hides_behind_lock=name in replacements)
    if replacements - {"", *table(document, "registries"), *table(document, "source")}:
        yield OtherSource(path, hides_behind_lock=True)
    elif replacements - {""}:
        yield OtherSource(path)
    for patches in table(document, "patch").values():
        yield from (OtherSource(path, serves=name) for name in table(patches))


def _sources_in_cargo_manifest(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the non-public registries that a Cargo.toml's dependencies name, and the crates under its `[replace]`."""
    document = files.toml(path)
    for name, dependency in _tables_within(document):
        index = string(dependency.get("registry-index") or dependency.get("registry"))
        if index not in ("", "crates-io"):
            yield OtherSource(path, index)
            yield OtherSource(path, index, string(dependency.get("package")) or name)
    for replaced in table(document, "replace"):
        yield OtherSource(path, serves=re.split("[:@]", replaced)[0])


def _tables_within(document: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each nested table with its key, at any depth, except for `metadata`."""
    for key, value in document.items():
        if isinstance(value, dict) and key != "metadata":
            yield key, value
            yield from _tables_within(value)


def _sources_in_gemfile(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the non-public sources in a Gemfile. A gem with an option that is not known to be harmless
    counts as one.
    """
    text = re.sub(r"(?:^|[ \t])#(?!\{).*", "", files.text(path), flags=re.M)
    statements = re.sub(r"(?<=[,(\\])\s*\n", " ", text)
    for line in re.split(r"[\n;]", statements):
        if gem := re.search(r"""\bgem[ (]+(?:["']([\w.-]+)["'])?(.*)""", line):
            arguments = re.sub(r""""[^"]*"|'[^']*'""", "", gem[2])
            options = {"".join(key) for key in re.findall(r"(?<![:\w])(\w+):(?!:)|:(\w+)\s*=>", arguments)}
            if options - _GEM_OPTIONS_WITHOUT_A_SOURCE or "**" in arguments:
                origin: Origin = "other index"
                if options & {"git", "github"}:
                    origin = "git"
                elif "path" in options:
                    origin = "path"
                address = next(iter(URL.findall(gem[2])), "")
                if origin != "other index" or not is_public_index(address):
                    yield OtherSource(path, serves=gem[1], origin=origin)
        if source := re.search(r"""(?:^|\s)(source|git|github|path)[ (]+(?![ =])["']?([^\s"')]+)""", line):
            if source[1] != "source":
                yield OtherSource(path)
            elif source[2] != ":rubygems":
                yield from _non_public_sources(path, [source[2]])
        elif re.search(r"\b(?:eval_gemfile|instance_eval)\b(?!.*[Gg]emfile)", line):
            yield OtherSource(path)


def _sources_in_bundler_settings(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the non-public mirrors in a .bundle/config."""
    for key, value in files.yaml(path).items():
        if str(key).startswith("BUNDLE_MIRROR__"):
            yield from _non_public_sources(path, URL.findall(string(value)))


def _sources_in_composer_json(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the non-public `repositories` in a composer.json."""
    document = files.json(path)
    for repository in tables(list(table(document, "repositories").values()) or document.get("repositories")):
        address = string(repository.get("url"))
        folder = join(posixpath.dirname(path), address).partition("*")[0]
        if repository.get("type") == "path" and any(
            manifest_path.startswith(folder) and manifest_path != path
            for manifest_path in files.repository.named("composer.json")
            if folder
        ):
            continue  # Its packages are in the repository, so their names are known.
        for package in tables(repository.get("package")):
            yield OtherSource(path, serves=string(package.get("name")), origin="url")
        yield from _non_public_sources(path, [address])


def _sources_in_maven_xml(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the non-public repositories, mirrors and local jars in a pom.xml or settings.xml.

    An unknown parent POM counts too, since it may add repositories.
    """
    text = _without_xml_comments(files.text(path))
    for published in _element_contents("distributionManagement", text):
        # A project that is published to a private repository has its related packages there.
        for group in (
            _element_contents("groupId", text)[:1] + _element_contents("groupId", _without_element("parent", text))[:1]
        ):
            yield from _non_public_sources(path, _element_contents("url", published), f"{group}:*")
    text = _without_element("distributionManagement", text)
    for repository in _element_contents("repository|pluginRepository|mirror", text):
        yield from _non_public_sources(path, _element_contents("url", repository))
    for dependency in _element_contents("dependency", text):
        if "<systemPath>" in dependency:
            yield OtherSource(path, serves=_coordinates(dependency), origin="path")
    for parent in _element_contents("parent", text)[:1]:
        if not _is_known_parent(files, _coordinates(parent)):
            yield OtherSource(path)


def _is_known_parent(files: ProjectFiles, coordinates: str) -> bool:
    """Tell whether a parent POM is in the repository or a well-known publisher's. Any other may add repositories."""
    group, _, artifact = coordinates.partition(":")
    publishers = {
        tuple(re.split("[.:]", library.package)[:2]) for library in known_libraries() if library.ecosystem == "maven"
    }
    if tuple(group.split(".")[:2]) in publishers:
        return True
    return artifact in _local_artifacts(files)


@lru_cache(maxsize=1)
def _local_artifacts(files: ProjectFiles) -> set[str]:
    """List the artifact that each POM of the repository builds."""
    texts = (_without_element("parent", files.read(path)) for path in files.repository.named("pom.xml", "*-pom.xml"))
    return {artifact for text in texts for artifact in _element_contents("artifactId", text)[:1]}


def _coordinates(element: str) -> str:
    """Return the `group:artifact` name in the text of a Maven element."""
    return ":".join(_element_contents("groupId", element)[:1] + _element_contents("artifactId", element)[:1])


def _sources_in_gradle_script(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the non-public sources in a Gradle script: whatever `repositories` holds besides the public repositories.

    A script applied from a URL counts too, since it may add repositories.
    """
    text = _GRADLE_STRING_OR_COMMENT.sub(lambda match: match[1] or "", files.text(path))
    text = _split_blocks(r"\bpublishing", text)[1]
    blocks, outside = _split_blocks(r"\brepositories(?:\.(?:apply|with|run))?", text)
    for block in blocks:
        block = re.sub(rf"{_GRADLE_PUBLIC}(?:\(\))?", "", _split_blocks(rf"{_GRADLE_PUBLIC}(?:\(\))?", block)[1])
        addresses = URL.findall(block)
        yield from _non_public_sources(path, addresses)
        without_addresses = re.sub(r"""\bmaven\W+(?:(?:url|setUrl|uri)\W+)*https?://[^\s"']+""", "", block)
        if re.search(r"\w", without_addresses):
            yield OtherSource(path)
    adds_a_repository = re.search(rf"\brepositories\.(?!{_GRADLE_PUBLIC})\w|\bmaven\s*[({{]", outside)
    applies_a_remote_script = re.search(r"""\bapply\W+from\W+(?:uri\W+)?https?:""", outside)
    if adds_a_repository or applies_a_remote_script:
        yield OtherSource(path)


def _sources_in_build_logic(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the private package registries that a Kotlin or Groovy file names, if it is in a Gradle build's plugins."""
    if re.search(r"(?:^|/)(?:buildSrc|build-?logic)/", path):
        yield from _sources_in_gradle_script(files, path)


def _sources_in_wrapper_settings(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the URL of a non-public Gradle or Maven distribution, since that may come with its own repositories."""
    yield from _non_public_sources(path, _values_after("^distributionUrl", files.text(path).replace("\\:", ":")))


def _split_blocks(opening: str, text: str) -> tuple[list[str], str]:
    """Return the bodies of the `opening { … }` blocks, and the text outside them."""
    bodies = []
    outside = []
    position = 0
    start = re.compile(rf"{opening}\s*\{{")
    braces = re.compile("[{}]")
    while block := start.search(text, position):
        depth = 1
        end = len(text)
        for brace in braces.finditer(text, block.end()):
            depth += 1 if brace[0] == "{" else -1
            if depth == 0:
                end = brace.start()
                break
        outside.append(text[position : block.start()])
        bodies.append(text[block.end() : end])
        position = end + 1
    return bodies, " ".join([*outside, text[position:]])


def _sources_in_nuget_config(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the non-public feeds and package folders in a nuget.config."""
    for sources in _element_contents("packageSources|fallbackPackageFolders", _without_xml_comments(files.text(path))):
        yield from _non_public_sources(path, re.findall(r"""\bvalue\s*=\s*["']([^"']+)""", sources, re.I))


def _sources_in_msbuild_file(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Yield the non-public feeds that MSBuild properties such as `RestoreSources` name."""
    text = _without_xml_comments(files.text(path))
    for value in _element_contents(r"Restore\w*(?:Sources|FallbackFolders|ConfigFile)", text):
        addresses = [address.strip() for address in value.split(";")]
        yield from _non_public_sources(
            path, [feed for feed in addresses if not re.fullmatch(r"\$\(Restore\w+\)", feed)]
        )


def _non_public_sources(path: str, addresses: list[str], serves: str | None = None) -> Iterator[OtherSource]:
    """Yield a source for each address that is not the public index. `serves` is a glob of the packages tied to it."""
    return (OtherSource(path, address, serves) for address in addresses if address and not is_public_index(address))


def _values_after(option: str, text: str) -> list[str]:
    """Return the value that follows each match of `option`, and any further addresses in the same list."""
    pattern = rf"""(?:{option})[\s\\=:?"'\[(,]+({_VALUE}(?:[\s,"'|]+https?://{_VALUE})*)"""
    values = [
        value for value_list in re.findall(pattern, text, re.I | re.M) for value in re.findall(_VALUE, value_list)
    ]
    return [value for value in values if value not in ("off", "direct")]


def _element_contents(tags: str, text: str) -> list[str]:
    """Return the content of each XML element whose tag matches the pattern `tags`. It also works on invalid XML."""
    matches = re.findall(rf"<({tags})(?:\s[^<>]*)?(?<!/)>(.*?)(?:</\1\s*>|\Z)", text, re.S | re.I)
    return [content.strip() for _, content in matches]


def _without_element(tag: str, text: str) -> str:
    """Remove every XML element with this tag from the text."""
    return re.sub(rf"<{tag}>.*?(?:</{tag}>|\Z)", "", text, flags=re.S)


def _without_xml_comments(text: str) -> str:
    return re.sub(r"<!--.*?(?:-->|\Z)", "", text, flags=re.S)


def _without_comments(text: str) -> str:
    """Remove the lines that start with `#` or `;`."""
    return re.sub(r"^[ \t]*[#;].*", "", text, flags=re.M)


_SOURCE_FINDERS: dict[Ecosystem, dict[str, _Finder]] = {
    "pypi": {
        **dict.fromkeys(("pyproject.toml", "uv.toml", "pdm.toml", "hatch.toml", "Pipfile"), _sources_in_python_toml),
        **dict.fromkeys(("*requirements*.txt", "*requirements*.in", "*constraints*.txt"), _sources_in_python_text),
        **dict.fromkeys(("requirements/*.txt", "requirements/*.in", "pip.conf", "pip.ini"), _sources_in_python_text),
        **dict.fromkeys(
            ("setup.py", "setup.cfg", "tox.ini", "environment*.y*ml", "conda.y*ml"), _sources_in_python_text
        ),
    },
    "npm": {
        ".npmrc": _sources_in_npmrc,
        ".yarnrc": _sources_in_npmrc,
        ".npmrc.*": _sources_in_npmrc,
        ".yarnrc.yml": _sources_in_yarn_settings,
        "pnpm-workspace.yaml": _sources_in_pnpm_settings,
        "bunfig.toml": _sources_in_bun_settings,
        "package.json": _sources_in_package_json,
    },
    "go": {},
    "cargo": {
        ".cargo/config.toml": _sources_in_cargo_settings,
        ".cargo/config": _sources_in_cargo_settings,
        "Cargo.toml": _sources_in_cargo_manifest,
    },
    "gem": {
        **dict.fromkeys(("Gemfile", "Gemfile.*[!k]", "*.gemfile", "gems.rb"), _sources_in_gemfile),
        ".bundle/config": _sources_in_bundler_settings,
    },
    "composer": {"composer.json": _sources_in_composer_json, "composer.*.json": _sources_in_composer_json},
    "maven": {
        **dict.fromkeys(("pom.xml", "*-pom.xml", "*settings*.xml"), _sources_in_maven_xml),
        **dict.fromkeys(("*.gradle", "*.gradle.kts"), _sources_in_gradle_script),
        **dict.fromkeys(("*.kt", "*.groovy"), _sources_in_build_logic),
        **dict.fromkeys(("gradle-wrapper.properties", "maven-wrapper.properties"), _sources_in_wrapper_settings),
    },
    "nuget": {
        "[Nn][Uu][Gg][Ee][Tt].[Cc]onfig": _sources_in_nuget_config,
        **dict.fromkeys(("*.csproj", "*.fsproj", "*.vbproj", "*.props", "*.targets"), _sources_in_msbuild_file),
    },
}


# The rule


class PrivacyRule:
    """Tells the public names of one ecosystem from those that may be private.

    If the project names any other source, a name is public only when a lock file ties it to the public index, or when
    the built-in catalogue lists it and the project does not tie it elsewhere.
    """

    def __init__(
        self, files: ProjectFiles, ecosystem: Ecosystem, manifests: list[Manifest], locks: Iterable[LockFile]
    ) -> None:
        self._ecosystem = ecosystem
        self._catalogue = {
            self._key(library.package) for library in known_libraries() if library.ecosystem == ecosystem
        }
        self._sources = _find_other_sources(files, ecosystem, manifests)
        self._tied_elsewhere: dict[str, OtherSource] = {}
        self._local_packages: dict[str, OtherSource] = {}
        self._locked_as_public: set[str] = set()
        self._locked_by_default: set[str] = set()
        for manifest in manifests:
            if not manifest.auxiliary:
                self._record_manifest(manifest)
        for lock in locks:
            if not files.is_auxiliary(lock.path):
                self._record_lock(lock)
        # A lock file repeats its index for every package.
        self._sources = list(dict.fromkeys(self._sources))
        if any(source.hides_behind_lock for source in self._sources):
            self._locked_as_public.clear()

    def private_source(self, name: str) -> OtherSource | None:
        """Return where else the package may come from, or None if its name may be sent to a public index."""
        key = self._key(name)
        if key in self._locked_as_public:
            return None
        sources = [
            source for source in self._sources if not source.serves or fnmatchcase(key, self._key(source.serves))
        ]
        if not sources and key in self._locked_by_default:
            return None
        by_pattern = next((source for source in sources if source.serves), None)
        if specific_source := self._tied_elsewhere.get(key) or by_pattern:
            return specific_source
        if key in self._catalogue:
            return None
        return next(iter(sources), None) or self._local_packages.get(key)

    def _record_manifest(self, manifest: Manifest) -> None:
        """Record the manifest's own package, and its dependencies that do not come from the public index."""
        if manifest.name:
            self._local_packages[self._key(manifest.name)] = OtherSource(manifest.path, origin="workspace")
        for entry in manifest.dependencies:
            if entry.origin != "registry":
                source = OtherSource(manifest.path, entry.index, origin=entry.origin)
                self._tied_elsewhere.setdefault(self._key(entry.name), source)

    def _record_lock(self, lock: LockFile) -> None:
        """Record where a lock file says that each package came from, and any non-public index that it names."""
        for key, entries in lock.packages.items():
            for entry in entries:
                if entry.is_from_public_index:
                    self._locked_as_public.add(key)
                elif entry.origin != "registry":
                    self._tied_elsewhere.setdefault(key, OtherSource(lock.path, entry.index, origin=entry.origin))
                elif not lock.path.endswith(_PINS_ONLY):
                    self._locked_by_default.add(key)
                if entry.origin == "other index":
                    scope = f"{key.partition('/')[0]}/*" if key.startswith("@") else None
                    self._sources.append(OtherSource(lock.path, entry.index, scope))

    def _key(self, name: str) -> str:
        """Normalise a package's name for this ecosystem."""
        return package_key(self._ecosystem, name)
