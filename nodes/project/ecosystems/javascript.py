"""JavaScript: package.json, with the workspaces and catalogs of npm, pnpm, Yarn and Bun."""

import posixpath
import re
from typing import Any

from configs.reading import string, strings, table
from nodes.project.ecosystems.files import Lines, ProjectFiles, read_once
from nodes.project.ecosystems.javascript_locks import (
    read_bun_lock,
    read_npm_lock,
    read_pnpm_lock,
    read_yarn_lock,
    spec_origin,
    split_spec,
)
from nodes.project.ecosystems.model import Declared, Manifest, Reader, Stated
from nodes.project.ecosystems.origins import index_origin
from nodes.repository.paths import folders_above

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
    document, lines = files.json(path), Lines(files.text(path))
    manifest = Manifest("npm", path, string(document.get("name")) or None)
    registries, seen = _registries(files, path), dict[str, Declared]()
    overridden = _overridden(files, path)
    manifest.own_locks = tuple(name for name, tool in _MANAGERS.items() if tool == _stated_manager(files, path))
    for section in _SECTIONS:
        if not isinstance(document.get(section) or {}, dict):
            files.ledger.warn(f"{path}:{lines.of(section)}: `{section}` does not hold names and versions")
        for name, value in files.section(path, document, section).items():
            entry = _declared(name, _from_catalog(files, path, name, string(value)), registries)
            entry.line, entry.development = lines.of(name, lines.of(section)), section == "devDependencies"
            entry.computed = not isinstance(value, str)
            entry.optional = name in table(document, "peerDependenciesMeta")
            entry.overridden = name in overridden or section == "peerDependencies"
            seen.setdefault(name, entry)
    manifest.dependencies = list(seen.values())
    for runtime in ("node", "bun"):
        if version := string(table(document, "engines").get(runtime)):
            manifest.runtimes.append(Stated(runtime, version, lines.of(runtime, lines.of("engines"))))
    workspaces = document.get("workspaces")
    manifest.members = (
        strings(files.optional(posixpath.join(manifest.folder, "pnpm-workspace.yaml")).get("packages"))
        or strings(table(workspaces).get("packages") or workspaces)
        or strings(files.optional(posixpath.join(manifest.folder, "lerna.json")).get("packages"))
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
    for document in map(files.optional, files.above(path, "package.json")):
        engine = table(document, "devEngines", "packageManager").get("name")
        if (stated := string(document.get("packageManager") or engine).partition("@")[0]) in _MANAGERS.values():
            return stated
    return None


def _overridden(files: ProjectFiles, path: str) -> set[str]:
    sources = [*files.above(path, "package.json"), *files.above(path, "pnpm-workspace.yaml")]
    holders = [holder for each in map(files.optional, sources) for holder in (each, table(each, "pnpm"))]
    forced = (name for holder in holders for key in ("overrides", "resolutions") for name in table(holder, key))
    return {split_spec(name.removeprefix("**/").rpartition(">")[2] or name)[0] for name in forced}


def _declared(name: str, declared: str, registries: dict[str, str]) -> Declared:
    entry = Declared(name, declared, origin=spec_origin(declared))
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
        for source in files.above(path, file):
            if found := string(_catalog(files, source, catalog).get(name)):
                return found
    return declared


@read_once
def _catalog(files: ProjectFiles, path: str, name: str) -> dict[str, Any]:
    document, ranges = files.optional(path), dict[str, Any]()
    for holder in (table(document, "workspaces"), document):
        ranges |= table({"default": holder.get("catalog"), **table(holder, "catalogs")}, name)
    return ranges


def _registries(files: ProjectFiles, path: str) -> dict[str, str]:
    """The index that the project sets for each scope, and under "" for all the rest."""
    found: dict[str, str] = {}
    for settings in [*files.above(path, ".npmrc"), *files.above(path, ".yarnrc")]:
        found = dict(_REGISTRY_SETTING.findall(files.read(settings))) | found
    for yarn in map(files.optional, files.above(path, ".yarnrc.yml")):
        scopes = {f"@{scope}": table(value) for scope, value in table(yarn, "npmScopes").items()} | {"": yarn}
        found = {scope: string(value.get("npmRegistryServer")) for scope, value in scopes.items()} | found
    for bun in map(files.optional, files.above(path, "bunfig.toml")):
        scopes = {f"@{scope.lstrip('@')}": value for scope, value in table(bun, "install", "scopes").items()}
        for scope, value in (scopes | {"": table(bun, "install").get("registry")}).items():
            found[scope] = found.get(scope) or string(table(value).get("url") or value)
    return found


JAVASCRIPT = Reader(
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
