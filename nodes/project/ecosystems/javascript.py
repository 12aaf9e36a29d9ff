"""JavaScript: package.json, with the workspaces and catalogs of npm, pnpm, Yarn and Bun."""

import posixpath
import re
from typing import Any

from configs.parsing import FileProblem, parse_yaml, string, strings, table
from nodes.common.evidence import line_of
from nodes.project.ecosystems.files import LineFinder, ProjectFiles, cache_per_project
from nodes.project.ecosystems.model import (
    DeclaredDependency,
    DeclaredRuntime,
    EcosystemParsers,
    LockedPackage,
    LockFile,
    Manifest,
    index_origin,
    is_public_index,
    location_origin,
)
from nodes.repository.paths import folders_above
from state.project import Origin

# JavaScript's lock files: npm 1 to 3, pnpm 5 to 9, Yarn 1 and Berry, and Bun's text form.


_PNPM_NAME = re.compile(r"(@?[^@/]+(?:/[^@/\d][^@/]*|/[^@/]+(?=[@/]))?)[@/]([^(_'\"]+)")
_YARN_FIELD = re.compile(r'\n  "?(version|resolved|integrity)"? "?([^"\n]*)')
_YARN_ENTRY = re.compile(r"\n([^\s#][^\n]*)((?>\n [^\n]*)*+)")


def split_spec(spec: str) -> tuple[str, str]:
    """`@scope/name@range` as its name and range."""
    name, _, rest = spec[1:].partition("@")
    return spec[:1] + name, rest


def spec_origin(spec: str) -> Origin:
    if spec.startswith("workspace:"):
        return "workspace"
    if spec.startswith("jsr:"):
        return "other index"
    return "git" if re.fullmatch(r"\w[\w.-]*/[\w.-]+(?:#.*)?", spec) else location_origin(spec)


def read_npm_lock(files: ProjectFiles, path: str) -> LockFile:
    lock, document = LockFile(path), files.json(path)
    packages = table(document, "packages") or {
        f"node_modules/{k}": v for k, v in table(document, "dependencies").items()
    }
    for place, details in packages.items():
        folder, installed, name = place.rpartition("node_modules/")
        if not installed or not isinstance(details, dict):
            continue
        real, version = string(details.get("name")) or name, string(details.get("version"))
        if version.startswith("npm:"):
            real, version = split_spec(version[4:])
        if details.get("link"):
            entry = LockedPackage(real, None, "workspace")
        else:
            entry = _locked(real, version, string(details.get("resolved")), string(details.get("integrity")).split())
        lock.chosen[folder.rstrip("/"), name] = lock.add("npm", entry)
    return lock


def read_bun_lock(files: ProjectFiles, path: str) -> LockFile:
    lock, document = LockFile(path), files.json(path)
    workspaces = table(document, "workspaces").items()
    folders = {string(table(details).get("name")): folder for folder, details in workspaces if folder}
    for key, details in table(document, "packages").items():
        if parts := strings(details):
            hashes = [part for part in parts[1:] if re.match(r"sha\d+-", part)]
            address = next((part for part in parts[1:] if "://" in part), "")
            entry = lock.add("npm", _locked(*split_spec(parts[0]), address, hashes))
            parent = key.removesuffix(f"/{entry.name}")
            lock.chosen[(folders[parent], entry.name) if parent != key and parent in folders else ("", key)] = entry
    return lock


def read_yarn_lock(files: ProjectFiles, path: str) -> LockFile:
    lock, text = LockFile(path), files.text(path)
    entries = _yaml(text, path) if re.search(r'^"?__metadata"?:', text, re.M) else _yarn_1_entries(text, path)
    for key, details in entries.items():
        fields = {field: string(value) for field, value in table(details).items()}
        specs = [split_spec(spec.strip(' "')) for spec in key.split(",")]
        name, source = split_spec(fields["resolution"]) if "resolution" in fields else specs[0]
        if name == "__metadata" or source.startswith("patch:") or "version" not in fields:
            continue
        if source.startswith("npm:") and "resolution" not in fields:
            name = split_spec(source[4:])[0]
        entry = _locked(name, fields["version"], fields.get("resolved", ""), fields.get("integrity", "").split())
        if (origin := spec_origin(source)) != "registry":
            entry = LockedPackage(name, None if origin == "workspace" else fields["version"], origin)
        lock.add("npm", entry)
        for spec_name, declared in specs:
            lock.chosen[spec_name, declared] = lock.chosen[spec_name, declared.removeprefix("npm:")] = entry
    return lock


def _yarn_1_entries(text: str, path: str) -> dict[str, Any]:
    """Its format looks like YAML, and is not."""
    entries = {}
    for block in _YARN_ENTRY.finditer(text := f"\n{text}"):
        entries[block[1].rstrip()[:-1]] = fields = dict(_YARN_FIELD.findall(block[2]))
        if not block[1].rstrip().endswith(":") or "version" not in fields:
            raise FileProblem(path, "is not a valid Yarn lock file", line_of(text, block.start()))
    return entries


def read_pnpm_lock(files: ProjectFiles, path: str) -> LockFile:
    # pnpm may put a document about its own version before the project's.
    lock, whole = LockFile(path), files.text(path)
    text = whole.rpartition("\n---\n")[2]
    document = _yaml(text, path, whole.count("\n") - text.count("\n") + 1)
    archives = {}
    for key, details in table(document, "packages").items():
        resolution, named = table(details, "resolution"), _PNPM_NAME.match(key.lstrip("/"))
        name = string(table(details).get("name")) or (named[1] if named else "")
        version = string(table(details).get("version")) or (named[2] if named else "")
        address = string(resolution.get("tarball") or resolution.get("repo"))
        archives[key] = lock.add("npm", _locked(name, version, address, strings(resolution.get("integrity"))))
    for folder, importer in (table(document, "importers") or {".": document}).items():
        for section in ("dependencies", "devDependencies", "optionalDependencies"):
            for name, details in table(importer, section).items():
                value = string(table(details).get("version") or details)
                archive = archives.get(f"{name}@{value.partition('(')[0]}") or archives.get(value)
                is_located = archive and archive.origin in ("url", "git", "path")
                lock.chosen["" if folder == "." else folder, name] = (
                    archive if archive and is_located else _imported(lock, name, value)
                )
    return lock


def _yaml(text: str, path: str, first_line: int = 1) -> dict[str, Any]:
    document = parse_yaml(text, path, first_line, as_text=True)
    if not isinstance(document, dict):
        raise FileProblem(path, "is not a valid lock file", 1)
    return document


def _imported(lock: LockFile, name: str, value: str) -> LockedPackage:
    if value.startswith("link:"):
        return LockedPackage(name, None, "workspace")
    version = value.partition("(")[0]
    if version[:1].isdigit():
        version = version.partition("_")[0]
    elif ":" not in version and (aliased := _PNPM_NAME.match(version.lstrip("/"))):
        name, version = aliased.groups()
    known = (entry for entry in lock.packages.get(name.lower(), []) if entry.version == version)
    return next(known, None) or _locked(name, version, "", [])


def _locked(name: str, version: str, address: str, hashes: list[str]) -> LockedPackage:
    """`address` is where the archive came from. An index keeps it under the package's name."""
    if not version[:1].isdigit():
        origin = spec_origin(version or address)
        return LockedPackage(name, None, "url" if origin == "registry" else origin)
    origin, index = location_origin(address), None
    if origin == "url" and (f"/{name}/" in address or "/-/" in address):
        origin, index = index_origin(address.partition(f"/{name}/")[0])
    return LockedPackage(name, version, origin, index, tuple(hashes), is_from_public_index=is_public_index(address))


_SECTIONS = ("dependencies", "optionalDependencies", "peerDependencies", "devDependencies")
_EXACT = re.compile(r"[=v]?(\d+\.\d+\.\d+(?:[-+][\w.+-]+)?)")
_MANAGERS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_REGISTRY_SETTING = re.compile(r"""^[ \t]*"?(?:(@[\w.-]+):)?registry"?[ \t=]+["']?([^\s"']+)""", re.M)


def read_package(files: ProjectFiles, path: str) -> Manifest:
    document, lines = files.json(path), LineFinder(files.text(path))
    manifest = Manifest("npm", path, string(document.get("name")) or None)
    registries, seen = _registries(files, path), dict[str, DeclaredDependency]()
    overridden = _overridden(files, path)
    manifest.preferred_locks = tuple(name for name, tool in _MANAGERS.items() if tool == _stated_manager(files, path))
    for section in _SECTIONS:
        if not isinstance(document.get(section) or {}, dict):
            files.ledger.warn(f"{path}:{lines.find(section)}: `{section}` does not hold names and versions")
        for name, value in files.dependency_table(path, document, section).items():
            entry = _declared(name, _from_catalog(files, path, name, string(value)), registries)
            entry.line, entry.development = lines.find(name, lines.find(section)), section == "devDependencies"
            entry.computed = not isinstance(value, str)
            entry.optional = name in table(document, "peerDependenciesMeta")
            entry.overridden = name in overridden or section == "peerDependencies"
            seen.setdefault(name, entry)
    manifest.dependencies = list(seen.values())
    for runtime in ("node", "bun"):
        if version := string(table(document, "engines").get(runtime)):
            manifest.runtimes.append(DeclaredRuntime(runtime, version, lines.find(runtime, lines.find("engines"))))
    workspaces = document.get("workspaces")
    manifest.members = (
        strings(files.parse_or_empty(posixpath.join(manifest.folder, "pnpm-workspace.yaml")).get("packages"))
        or strings(table(workspaces).get("packages") or workspaces)
        or strings(files.parse_or_empty(posixpath.join(manifest.folder, "lerna.json")).get("packages"))
    )
    if manifest.members:
        manifest.workspace_tool = package_manager(files, path)
    return manifest


def package_manager(files: ProjectFiles, path: str) -> str:
    """npm, pnpm, yarn or bun: the one that installs the package.json at `path`."""
    beside = (posixpath.join(folder, name) for folder in folders_above(path) for name in _MANAGERS)
    by_files = (_MANAGERS[posixpath.basename(file)] for file in beside if file in files.repository)
    return _stated_manager(files, path) or next(by_files, "npm")


def _stated_manager(files: ProjectFiles, path: str) -> str | None:
    for document in map(files.parse_or_empty, files.find_upwards(path, "package.json")):
        engine = table(document, "devEngines", "packageManager").get("name")
        if (stated := string(document.get("packageManager") or engine).partition("@")[0]) in _MANAGERS.values():
            return stated
    return None


def _overridden(files: ProjectFiles, path: str) -> set[str]:
    sources = [*files.find_upwards(path, "package.json"), *files.find_upwards(path, "pnpm-workspace.yaml")]
    holders = [holder for each in map(files.parse_or_empty, sources) for holder in (each, table(each, "pnpm"))]
    forced = (name for holder in holders for key in ("overrides", "resolutions") for name in table(holder, key))
    return {split_spec(name.removeprefix("**/").rpartition(">")[2] or name)[0] for name in forced}


def _declared(name: str, declared: str, registries: dict[str, str]) -> DeclaredDependency:
    entry = DeclaredDependency(name, declared, origin=spec_origin(declared))
    if declared.startswith("npm:") and not declared[4:5].isdigit():
        entry.alias, (entry.name, declared) = name, split_spec(declared[4:])
    if exact := _EXACT.fullmatch(declared.strip()):
        entry.version, entry.pinned = exact[1], True
    if entry.origin == "registry":
        entry.origin, entry.index = index_origin(registries.get(entry.name.partition("/")[0]) or registries.get(""))
    return entry


def _from_catalog(files: ProjectFiles, path: str, name: str, declared: str) -> str:
    """The range that `catalog:` stands for."""
    if not declared.startswith("catalog:"):
        return declared
    catalog = declared.removeprefix("catalog:").strip() or "default"
    for file in ("pnpm-workspace.yaml", "package.json", ".yarnrc.yml"):
        for source in files.find_upwards(path, file):
            if found := string(_catalog(files, source, catalog).get(name)):
                return found
    return declared


@cache_per_project
def _catalog(files: ProjectFiles, path: str, name: str) -> dict[str, Any]:
    document, ranges = files.parse_or_empty(path), dict[str, Any]()
    for holder in (table(document, "workspaces"), document):
        ranges |= table({"default": holder.get("catalog"), **table(holder, "catalogs")}, name)
    return ranges


def _registries(files: ProjectFiles, path: str) -> dict[str, str]:
    """The index that the project sets for each scope, and under "" for all the rest."""
    found: dict[str, str] = {}
    for settings in [*files.find_upwards(path, ".npmrc"), *files.find_upwards(path, ".yarnrc")]:
        found = dict(_REGISTRY_SETTING.findall(files.read(settings))) | found
    for yarn in map(files.parse_or_empty, files.find_upwards(path, ".yarnrc.yml")):
        scopes = {f"@{scope}": table(value) for scope, value in table(yarn, "npmScopes").items()} | {"": yarn}
        found = {scope: string(value.get("npmRegistryServer")) for scope, value in scopes.items()} | found
    for bun in map(files.parse_or_empty, files.find_upwards(path, "bunfig.toml")):
        scopes = {f"@{scope.lstrip('@')}": value for scope, value in table(bun, "install", "scopes").items()}
        for scope, value in (scopes | {"": table(bun, "install").get("registry")}).items():
            found[scope] = found.get(scope) or string(table(value).get("url") or value)
    return found


JAVASCRIPT = EcosystemParsers(
    "npm",
    manifests={"package.json": read_package},
    locks={
        "pnpm-lock.yaml": read_pnpm_lock,
        "bun.lock": read_bun_lock,
        "yarn.lock": read_yarn_lock,
        "npm-shrinkwrap.json": read_npm_lock,
        "package-lock.json": read_npm_lock,
    },
)
