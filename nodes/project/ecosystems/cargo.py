"""Parses Rust's Cargo.toml, with what it inherits from its workspace, and Cargo.lock."""

import re
from typing import Any

from configs.parsing import string, strings, table, tables
from nodes.project.ecosystems.files import LineFinder, ProjectFiles, cache_per_project
from nodes.project.ecosystems.model import (
    DeclaredDependency,
    DeclaredRuntime,
    EcosystemParsers,
    LockedPackage,
    LockFile,
    Manifest,
    hashes_of,
    index_origin,
)
from nodes.repository.paths import join

_SECTIONS = ("dependencies", "build-dependencies", "dev-dependencies", "build_dependencies", "dev_dependencies")


def read_crate(files: ProjectFiles, path: str) -> Manifest:
    """Parse a Cargo.toml into its dependencies, Rust version and workspace members."""
    document = files.toml(path)
    lines = LineFinder(files.text(path))
    package = table(document, "package")
    manifest = Manifest("cargo", path, string(package.get("name")) or None, is_package=bool(package))
    root_path = next(
        (
            candidate
            for candidate in files.find_upwards(path, "Cargo.toml")
            if "workspace" in files.parse_or_empty(candidate)
        ),
        path,
    )
    root = files.parse_or_empty(root_path)
    inherited = _workspace_dependencies(files, root_path)
    patches = {name: table(patch) for source in table(root, "patch").values() for name, patch in table(source).items()}
    enabled = [feature for listed in table(document, "features").values() for feature in strings(listed)]
    for parent in (document, *table(document, "target").values()):
        for section in _SECTIONS:
            for name, value in files.dependency_table(path, parent, section).items():
                entry = _parse_dependency(name, _as_table(value), _as_table(inherited.get(name)), patches.get(name, {}))
                entry.line = lines.find(name, lines.find(section)) or lines.find(f"{section}.{name}")
                entry.computed = bool(table(value).get("workspace")) and name not in inherited
                entry.development = section != "dependencies"
                entry.features += tuple(
                    flag.partition("/")[2] for flag in enabled if flag.startswith((f"{name}/", f"{name}?/"))
                )
                manifest.dependencies.append(entry)
    if "replace" in document:
        files.mark_not_understood(path, lines.find("replace"))
    if version := string(package.get("rust-version") or table(document, "workspace", "package").get("rust-version")):
        manifest.runtimes.append(DeclaredRuntime("rust", version, lines.find("rust-version")))
    if "workspace" in document:
        workspace = table(document, "workspace")
        declared = [*table(workspace, "dependencies").values(), *table(document, "dependencies").values()]
        by_path = [join("", string(table(value).get("path"))) for value in declared if table(value).get("path")]
        manifest.members = strings(workspace.get("members")) + by_path
        manifest.members += [f"!{folder}/**" for folder in strings(workspace.get("exclude"))]
        manifest.workspace_tool = "cargo"
    return manifest


def read_lock(files: ProjectFiles, path: str) -> LockFile:
    """Parse a Cargo.lock. For the workspace's own crates, also record which version of each dependency they use."""
    lock = LockFile(path)
    for package in tables(files.toml(path).get("package")):
        source = string(package.get("source"))
        origin, index = index_origin(source)
        if not source or source.startswith("git+"):
            origin = "git" if source else "path"
            index = None
        name = string(package.get("name"))
        version = string(package.get("version")) or None
        lock.add(
            "cargo",
            LockedPackage(name, version, origin, index, hashes_of(package), is_from_public_index=origin == "registry"),
        )
        if not source:
            requirements = (dependency.split() for dependency in strings(package.get("dependencies")))
            lock.used_by[name] = {(words[0], words[1]) for words in requirements if len(words) > 1}
    return lock


@cache_per_project
def _workspace_dependencies(files: ProjectFiles, path: str) -> dict[str, Any]:
    """Return the `[workspace.dependencies]` table, from which member crates inherit."""
    return table(files.parse_or_empty(path), "workspace", "dependencies")


def _as_table(value: Any) -> dict[str, Any]:
    """Return a dependency's table, expanding the short form `"1.0"` to `{"version": "1.0"}`."""
    return table(value) or {"version": value}


def _parse_dependency(
    name: str, in_crate: dict[str, Any], inherited: dict[str, Any], patch: dict[str, Any]
) -> DeclaredDependency:
    """Build a dependency from its table in the crate, the table that it inherits from the workspace, and
    its `[patch]`.
    """
    details = inherited | in_crate if in_crate.get("workspace") else in_crate
    declared = string(details.get("version"))
    exact = re.fullmatch(r"=\s*(\d+\.\d+\.\d+\S*)", declared)
    package = string(details.get("package")) or name
    entry = DeclaredDependency(package, declared, version=exact[1] if exact else None, pinned=bool(exact))
    entry.alias = name if entry.name != name else None
    entry.optional = bool(details.get("optional"))
    entry.features = (
        *strings(in_crate.get("features")),
        *strings(inherited.get("features") if in_crate.get("workspace") else []),
    )
    if "path" in details or "path" in patch:
        entry.origin = "path"
    elif "git" in details or "git" in patch:
        entry.origin = "git"
    elif index := string(details.get("registry")):
        entry.origin = "other index"
        entry.index = index
    return entry


CARGO = EcosystemParsers("cargo", {"Cargo.toml": read_crate}, {"Cargo.lock": read_lock})
