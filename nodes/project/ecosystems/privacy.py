"""The rule that says which package names may be sent to a public index."""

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

# Finding the package sources that a project names besides the public index.
#
# The search errs on one side: a declaration counts unless its address is plainly the public index. So a variable, a
# folder, a helper function and a file that cannot be read all count.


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

_BUILD_SCRIPTS = (
    *("Dockerfile*", "*.Dockerfile", "*.dockerfile", "Containerfile*", "*compose*.yml", "*compose*.yaml"),
    *("Makefile", "*.mk", "justfile", "Justfile", "Taskfile.yml", "*.sh", "*.ps1", "mise.toml", ".mise.toml"),
    *("Jenkinsfile*", ".gitlab-ci.yml", ".travis.yml", "*pipelines*.yml", "buildspec*.yml", "cloudbuild*.yaml"),
    *("devcontainer.json", ".env.example", ".env.sample", "go.env"),
)
_CI_FOLDERS = (".github/", ".gitlab/", ".circleci/", ".buildkite/")
# These often hold a token, so git is told to ignore them.
_OFTEN_IGNORED = {
    "npm": (".npmrc", ".yarnrc.yml"),
    "pypi": ("pip.conf", "uv.toml"),
    "nuget": ("nuget.config", "NuGet.Config"),
    "cargo": (".cargo/config.toml",),
    "gem": (".bundle/config",),
}
_PYTHON_INDEX = r"index[-_]url|\bUV_(?:DEFAULT_)?INDEX\b|--(?:default-)?index(?=[ =]https?:)"
# In a build script, the option or variable that an index's address follows.
_SET_IN_A_SCRIPT = {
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


def other_sources(files: ProjectFiles, ecosystem: Ecosystem, manifests: list[Manifest]) -> list[OtherSource]:
    """Find the other sources in the whole repository, leaving out those of fixtures, examples and vendored code."""
    finders = _FINDERS[ecosystem]
    named = list(files.matching(finders).items())
    ignored = [path for path in _OFTEN_IGNORED.get(ecosystem, ()) if path not in files.repository]
    for path in ignored:
        if (files.repository.root / path).is_file():
            named.append((path, finders.get(path, _in_nuget_config)))
    folders = {manifest.folder for manifest in manifests}
    found: list[OtherSource] = []
    for path, find in named:
        if not files.is_aside(path) or posixpath.dirname(path) in folders:
            try:
                found += find(files, path)
            except FileProblem:
                found.append(OtherSource(path))
    return found + list(_in_build_scripts(files, ecosystem))


def _in_build_scripts(files: ProjectFiles, ecosystem: Ecosystem) -> Iterator[OtherSource]:
    repository = files.repository
    scripts = [path for path in repository.named(*_BUILD_SCRIPTS) if not files.is_aside(path)]
    scripts += [path for path in repository.named("*.yml", "*.yaml") if path.startswith(_CI_FOLDERS)]
    for path in scripts:
        if repository.classifier.is_foreign(path):
            continue
        try:
            text = _without_comments(files.text(path))
        except FileProblem:
            continue
        yield from _unless_public(path, _values_after(_SET_IN_A_SCRIPT[ecosystem], text))
        if re.search(r"codeartifact (?:login|get-authorization-token)", text):
            yield OtherSource(path)
        if ecosystem == "go":
            yield from _private_go_modules(path, text)


def _private_go_modules(path: str, text: str) -> Iterator[OtherSource]:
    for patterns in re.findall(r"""\bGO(?:PRIVATE|NOPROXY|NOSUMDB)\b["']?[ \t:?=]+["']?([^\s"']+)""", text):
        if "$" in patterns:
            yield OtherSource(path)
            continue
        for pattern in patterns.split(","):
            yield OtherSource(path, serves=pattern.rstrip("/"))
            yield OtherSource(path, serves=f"{pattern.rstrip('/')}/*")


def _in_python_text(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    text = _without_comments(files.text(path))
    options = rf"{_PYTHON_INDEX}|find[-_]links|dependency_links(?!\W*\[\s*\])|^[ \t-]*-[if](?![a-z]{{2}})"
    yield from _unless_public(path, _values_after(options, text))
    for channels in re.findall(r"^channels:(.*(?:\n[ \t-].*)*)", text, re.M):
        yield from _unless_public(path, URL.findall(channels))


def _in_python_toml(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    yield from _in_python_text(files, path)
    document = files.toml(path)
    for settings in (document, *map(table, table(document, "tool").values())):
        listed = [settings.get(key) for key in ("source", "sources", "index")]
        indexes = [index for value in listed for index in tables(value)] + tables(
            list(table(settings, "pypi").values())
        )
        yield from _unless_public(path, [string(index.get("url")) for index in indexes])


def _in_npmrc(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    text = _without_comments(files.text(path))
    registries = re.findall(r"""^[ \t]*["']?(?:--)?(?:(@[\w.-]+):)?registry["']?[ \t=]+["']?([^\s"']+)""", text, re.M)
    for scope, address in registries:
        yield from _unless_public(path, [address], f"{scope}/*" if scope else None)
    # A login to a host that no line here gives packages to: the user's own settings do that.
    logins = re.findall(r"^[ \t]*//([^/\s]+)", text, re.M)
    unexplained = [host for host in logins if not any(host in address for _, address in registries)]
    yield from _unless_public(path, [f"https://{host}" for host in unexplained])


def _in_yarn_settings(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    document = files.yaml(path)
    yield from _unless_public(path, strings(document.get("npmRegistryServer")))
    for scope, settings in table(document, "npmScopes").items():
        yield from _unless_public(path, strings(table(settings).get("npmRegistryServer")), f"@{scope}/*")


def _in_pnpm_settings(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    document = files.yaml(path)
    yield from _unless_public(path, strings(document.get("registry")))
    for scope, address in (table(document, "registries") | document).items():
        if str(scope).startswith("@"):
            yield from _unless_public(path, strings(address), f"{scope.partition(':')[0]}/*")
    yield from _unless_public(path, strings(table(document, "registries").get("default")))


def _in_bun_settings(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    install = table(files.toml(path), "install")
    yield from _unless_public(path, strings(table(install, "registry").get("url") or install.get("registry")))
    for scope, value in table(install, "scopes").items():
        yield from _unless_public(path, strings(table(value).get("url") or value), f"@{scope.lstrip('@')}/*")


def _in_package_json(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """A package that is published to a private registry has its siblings there."""
    document = files.parse_or_empty(path)
    scope, is_scoped, _ = string(document.get("name")).partition("/")
    if is_scoped:
        yield from _unless_public(path, strings(table(document, "publishConfig").get("registry")), f"{scope}/*")


def _in_cargo_settings(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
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


def _in_cargo_manifest(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    document = files.toml(path)
    for name, dependency in _tables_within(document):
        index = string(dependency.get("registry-index") or dependency.get("registry"))
        if index not in ("", "crates-io"):
            yield OtherSource(path, index)
            yield OtherSource(path, index, string(dependency.get("package")) or name)
    for replaced in table(document, "replace"):
        yield OtherSource(path, serves=re.split("[:@]", replaced)[0])


def _tables_within(document: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for key, value in document.items():
        if isinstance(value, dict) and key != "metadata":
            yield key, value
            yield from _tables_within(value)


def _in_gemfile(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    text = re.sub(r"(?:^|[ \t])#(?!\{).*", "", files.text(path), flags=re.M)
    statements = re.sub(r"(?<=[,(\\])\s*\n", " ", text)
    for line in re.split(r"[\n;]", statements):
        if gem := re.search(r"""\bgem[ (]+(?:["']([\w.-]+)["'])?(.*)""", line):
            arguments = re.sub(r""""[^"]*"|'[^']*'""", "", gem[2])
            options = {"".join(key) for key in re.findall(r"(?<![:\w])(\w+):(?!:)|:(\w+)\s*=>", arguments)}
            if options - _GEM_OPTIONS_WITHOUT_A_SOURCE or "**" in arguments:
                origin: Origin = (
                    "git" if options & {"git", "github"} else "path" if "path" in options else "other index"
                )
                address = next(iter(URL.findall(gem[2])), "")
                if origin != "other index" or not is_public_index(address):
                    yield OtherSource(path, serves=gem[1], origin=origin)
        if source := re.search(r"""(?:^|\s)(source|git|github|path)[ (]+(?![ =])["']?([^\s"')]+)""", line):
            if source[1] != "source":
                yield OtherSource(path)
            elif source[2] != ":rubygems":
                yield from _unless_public(path, [source[2]])
        elif re.search(r"\b(?:eval_gemfile|instance_eval)\b(?!.*[Gg]emfile)", line):
            yield OtherSource(path)


def _in_bundler_settings(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    for key, value in files.yaml(path).items():
        if str(key).startswith("BUNDLE_MIRROR__"):
            yield from _unless_public(path, URL.findall(string(value)))


def _in_composer_json(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    document = files.json(path)
    for repository in tables(list(table(document, "repositories").values()) or document.get("repositories")):
        address = string(repository.get("url"))
        folder = join(posixpath.dirname(path), address).partition("*")[0]
        if repository.get("type") == "path" and any(
            each.startswith(folder) and each != path for each in files.repository.named("composer.json") if folder
        ):
            continue  # Its packages are in the repository, so their names are known.
        for package in tables(repository.get("package")):
            yield OtherSource(path, serves=string(package.get("name")), origin="url")
        yield from _unless_public(path, [address])


def _in_maven_xml(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    text = _without_xml_comments(files.text(path))
    for published in _elements("distributionManagement", text):
        # A project that is published to a private repository has its siblings there.
        for group in _elements("groupId", text)[:1] + _elements("groupId", _without_element("parent", text))[:1]:
            yield from _unless_public(path, _elements("url", published), f"{group}:*")
    text = _without_element("distributionManagement", text)
    for repository in _elements("repository|pluginRepository|mirror", text):
        yield from _unless_public(path, _elements("url", repository))
    for dependency in _elements("dependency", text):
        if "<systemPath>" in dependency:
            yield OtherSource(path, serves=_coordinates(dependency), origin="path")
    for parent in _elements("parent", text)[:1]:
        if not _is_known_parent(files, _coordinates(parent)):
            yield OtherSource(path)


def _is_known_parent(files: ProjectFiles, coordinates: str) -> bool:
    """Tell whether a parent POM is in the repository or a well-known publisher's. Any other may add repositories."""
    group, _, artifact = coordinates.partition(":")
    publishers = {tuple(re.split("[.:]", each.package)[:2]) for each in known_libraries() if each.ecosystem == "maven"}
    if tuple(group.split(".")[:2]) in publishers:
        return True
    return artifact in _own_artifacts(files)


@lru_cache(maxsize=1)
def _own_artifacts(files: ProjectFiles) -> set[str]:
    """List the artifact that each POM of the repository builds."""
    texts = (_without_element("parent", files.read(path)) for path in files.repository.named("pom.xml", "*-pom.xml"))
    return {artifact for text in texts for artifact in _elements("artifactId", text)[:1]}


def _coordinates(element: str) -> str:
    return ":".join(_elements("groupId", element)[:1] + _elements("artifactId", element)[:1])


def _in_gradle_script(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """Whatever a `repositories` block holds, besides the public repositories, is another source."""
    text = _GRADLE_STRING_OR_COMMENT.sub(lambda match: match[1] or "", files.text(path))
    text = _split_blocks(r"\bpublishing", text)[1]
    blocks, outside = _split_blocks(r"\brepositories(?:\.(?:apply|with|run))?", text)
    for block in blocks:
        block = re.sub(rf"{_GRADLE_PUBLIC}(?:\(\))?", "", _split_blocks(rf"{_GRADLE_PUBLIC}(?:\(\))?", block)[1])
        addresses = URL.findall(block)
        yield from _unless_public(path, addresses)
        without_addresses = re.sub(r"""\bmaven\W+(?:(?:url|setUrl|uri)\W+)*https?://[^\s"']+""", "", block)
        if re.search(r"\w", without_addresses):
            yield OtherSource(path)
    adds_one = re.search(rf"\brepositories\.(?!{_GRADLE_PUBLIC})\w|\bmaven\s*[({{]", outside)
    applies_a_remote_script = re.search(r"""\bapply\W+from\W+(?:uri\W+)?https?:""", outside)
    if adds_one or applies_a_remote_script:
        yield OtherSource(path)


def _in_build_logic(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    if re.search(r"(?:^|/)(?:buildSrc|build-?logic)/", path):
        yield from _in_gradle_script(files, path)


def _in_wrapper_settings(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    """A company's own distribution of the build tool comes with its repositories."""
    yield from _unless_public(path, _values_after("^distributionUrl", files.text(path).replace("\\:", ":")))


def _split_blocks(opening: str, text: str) -> tuple[list[str], str]:
    """Return the bodies of the `opening { … }` blocks, and the text outside them."""
    bodies, outside, position = [], [], 0
    start, braces = re.compile(rf"{opening}\s*\{{"), re.compile("[{}]")
    while block := start.search(text, position):
        depth, end = 1, len(text)
        for brace in braces.finditer(text, block.end()):
            depth += 1 if brace[0] == "{" else -1
            if depth == 0:
                end = brace.start()
                break
        outside.append(text[position : block.start()])
        bodies.append(text[block.end() : end])
        position = end + 1
    return bodies, " ".join([*outside, text[position:]])


def _in_nuget_config(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    for sources in _elements("packageSources|fallbackPackageFolders", _without_xml_comments(files.text(path))):
        yield from _unless_public(path, re.findall(r"""\bvalue\s*=\s*["']([^"']+)""", sources, re.I))


def _in_msbuild_file(files: ProjectFiles, path: str) -> Iterator[OtherSource]:
    text = _without_xml_comments(files.text(path))
    for value in _elements(r"Restore\w*(?:Sources|FallbackFolders|ConfigFile)", text):
        addresses = [address.strip() for address in value.split(";")]
        yield from _unless_public(path, [each for each in addresses if not re.fullmatch(r"\$\(Restore\w+\)", each)])


def _unless_public(path: str, addresses: list[str], serves: str | None = None) -> Iterator[OtherSource]:
    return (OtherSource(path, address, serves) for address in addresses if address and not is_public_index(address))


def _values_after(option: str, text: str) -> list[str]:
    """Return the value that follows each match of `option`, and any further addresses in the same list."""
    pattern = rf"""(?:{option})[\s\\=:?"'\[(,]+({_VALUE}(?:[\s,"'|]+https?://{_VALUE})*)"""
    values = [value for found in re.findall(pattern, text, re.I | re.M) for value in re.findall(_VALUE, found)]
    return [value for value in values if value not in ("off", "direct")]


def _elements(tags: str, text: str) -> list[str]:
    found = re.findall(rf"<({tags})(?:\s[^<>]*)?(?<!/)>(.*?)(?:</\1\s*>|\Z)", text, re.S | re.I)
    return [content.strip() for _, content in found]


def _without_element(tag: str, text: str) -> str:
    return re.sub(rf"<{tag}>.*?(?:</{tag}>|\Z)", "", text, flags=re.S)


def _without_xml_comments(text: str) -> str:
    return re.sub(r"<!--.*?(?:-->|\Z)", "", text, flags=re.S)


def _without_comments(text: str) -> str:
    return re.sub(r"^[ \t]*[#;].*", "", text, flags=re.M)


_FINDERS: dict[Ecosystem, dict[str, _Finder]] = {
    "pypi": {
        **dict.fromkeys(("pyproject.toml", "uv.toml", "pdm.toml", "hatch.toml", "Pipfile"), _in_python_toml),
        **dict.fromkeys(("*requirements*.txt", "*requirements*.in", "*constraints*.txt"), _in_python_text),
        **dict.fromkeys(("requirements/*.txt", "requirements/*.in", "pip.conf", "pip.ini"), _in_python_text),
        **dict.fromkeys(("setup.py", "setup.cfg", "tox.ini", "environment*.y*ml", "conda.y*ml"), _in_python_text),
    },
    "npm": {
        ".npmrc": _in_npmrc,
        ".yarnrc": _in_npmrc,
        ".npmrc.*": _in_npmrc,
        ".yarnrc.yml": _in_yarn_settings,
        "pnpm-workspace.yaml": _in_pnpm_settings,
        "bunfig.toml": _in_bun_settings,
        "package.json": _in_package_json,
    },
    "go": {},
    "cargo": {
        ".cargo/config.toml": _in_cargo_settings,
        ".cargo/config": _in_cargo_settings,
        "Cargo.toml": _in_cargo_manifest,
    },
    "gem": {
        **dict.fromkeys(("Gemfile", "Gemfile.*[!k]", "*.gemfile", "gems.rb"), _in_gemfile),
        ".bundle/config": _in_bundler_settings,
    },
    "composer": {"composer.json": _in_composer_json, "composer.*.json": _in_composer_json},
    "maven": {
        **dict.fromkeys(("pom.xml", "*-pom.xml", "*settings*.xml"), _in_maven_xml),
        **dict.fromkeys(("*.gradle", "*.gradle.kts"), _in_gradle_script),
        **dict.fromkeys(("*.kt", "*.groovy"), _in_build_logic),
        **dict.fromkeys(("gradle-wrapper.properties", "maven-wrapper.properties"), _in_wrapper_settings),
    },
    "nuget": {
        "[Nn][Uu][Gg][Ee][Tt].[Cc]onfig": _in_nuget_config,
        **dict.fromkeys(("*.csproj", "*.fsproj", "*.vbproj", "*.props", "*.targets"), _in_msbuild_file),
    },
}


# These state versions and are read as lock files, but no package manager has recorded a source in them.
_PINS_ONLY = (".txt", ".in", "go.mod")


class PrivacyRule:
    """Tells the public names of one ecosystem from those that may be private.

    If the project names any other source, a name is public only when a lock file ties it to the public index, or when
    the built-in catalogue lists it and the project does not tie it elsewhere.
    """

    def __init__(
        self, files: ProjectFiles, ecosystem: Ecosystem, manifests: list[Manifest], locks: Iterable[LockFile]
    ) -> None:
        self._ecosystem = ecosystem
        self._catalogue = {self._key(each.package) for each in known_libraries() if each.ecosystem == ecosystem}
        self._sources = other_sources(files, ecosystem, manifests)
        self._tied_elsewhere: dict[str, OtherSource] = {}
        self._own: dict[str, OtherSource] = {}
        self._locked_as_public: set[str] = set()
        self._locked_by_default: set[str] = set()
        for manifest in manifests:
            if not manifest.aside:
                self._note_manifest(manifest)
        for lock in locks:
            if not files.is_aside(lock.path):
                self._note_lock(lock)
        # A lock file repeats its index for every package.
        self._sources = list(dict.fromkeys(self._sources))
        if any(source.hides_behind_lock for source in self._sources):
            self._locked_as_public.clear()

    def private_source(self, name: str) -> OtherSource | None:
        """Return where else the package may come from, or None if its name may be sent to a public index."""
        key = self._key(name)
        if key in self._locked_as_public:
            return None
        sources = [each for each in self._sources if not each.serves or fnmatchcase(key, self._key(each.serves))]
        if not sources and key in self._locked_by_default:
            return None
        if tie := self._tied_elsewhere.get(key) or next((each for each in sources if each.serves), None):
            return tie
        if key in self._catalogue:
            return None
        return next(iter(sources), None) or self._own.get(key)

    def _note_manifest(self, manifest: Manifest) -> None:
        if manifest.name:
            self._own[self._key(manifest.name)] = OtherSource(manifest.path, origin="workspace")
        for entry in manifest.dependencies:
            if entry.origin != "registry":
                source = OtherSource(manifest.path, entry.index, origin=entry.origin)
                self._tied_elsewhere.setdefault(self._key(entry.name), source)

    def _note_lock(self, lock: LockFile) -> None:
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
        return package_key(self._ecosystem, name)
