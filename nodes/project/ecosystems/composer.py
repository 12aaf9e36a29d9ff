"""Parses PHP's composer.json and composer.lock."""

import re
from typing import Any

from configs.parsing import string, table, tables
from nodes.project.ecosystems.files import LineFinder, ProjectFiles
from nodes.project.ecosystems.model import (
    DeclaredDependency,
    DeclaredRuntime,
    EcosystemParsers,
    LockedPackage,
    LockFile,
    Manifest,
    index_origin,
)
from state.project import Origin

_PLATFORM_PACKAGE = re.compile(r"(?:php|hhvm|ext|lib|composer)(?:-.+)?", re.I)


def read_package(files: ProjectFiles, path: str) -> Manifest:
    """Parse a composer.json into its dependencies, PHP version and local path packages."""
    document = files.json(path)
    lines = LineFinder(files.text(path))
    manifest = Manifest("composer", path, string(document.get("name")) or None)
    for section in ("require", "require-dev"):
        for name, value in files.dependency_table(path, document, section).items():
            declared = string(value)
            line = lines.find(name, lines.find(section))
            exact = re.fullmatch(r"=?v?(\d+\.\d+\.\d+[\w.-]*)", declared)
            if name == "php":
                manifest.runtimes.append(DeclaredRuntime("php", declared, line))
            elif "/" in name:
                version = exact[1] if exact else None
                manifest.dependencies.append(
                    DeclaredDependency(
                        name, declared, line, version, pinned=bool(exact), development=section != "require"
                    )
                )
            elif not _PLATFORM_PACKAGE.fullmatch(name):
                files.mark_not_understood(path, line)
    if table(document, "extra", "merge-plugin"):  # The plugin adds the requirements of other files.
        files.mark_not_understood(path, lines.find("merge-plugin", lines.find("extra")))
    repositories = tables(list(table(document, "repositories").values()) or document.get("repositories"))
    manifest.members = [
        string(repository.get("url")) for repository in repositories if repository.get("type") == "path"
    ]
    manifest.workspace_tool = "composer" if manifest.members else None
    return manifest


def read_lock(files: ProjectFiles, path: str) -> LockFile:
    """Parse a composer.lock into each package's version, origin and checksum."""
    lock = LockFile(path)
    document = files.json(path)
    for package in tables(document.get("packages")) + tables(document.get("packages-dev")):
        origin, index = _locked_origin(package)
        is_public = origin == "registry" and "notification-url" in package
        digest = string(table(package, "dist").get("shasum"))
        version = re.sub(r"^v(?=\d)", "", string(package.get("version"))) or None
        hashes = (f"sha1:{digest}",) if digest else ()
        name = string(package.get("name"))
        lock.add("composer", LockedPackage(name, version, origin, index, hashes, is_from_public_index=is_public))
    return lock


def _locked_origin(package: dict[str, Any]) -> tuple[Origin, str | None]:
    """Return the origin and index of a composer.lock entry.

    Only a package from an index has a `notification-url`, so that URL identifies the index.
    """
    if table(package, "dist").get("type") == "path":
        return "path", None
    if address := string(package.get("notification-url")):
        return index_origin(address)
    if "source" in package:
        return "git", None
    return "url" if table(package, "dist").get("url") else "registry", None


COMPOSER = EcosystemParsers("composer", {"composer.json": read_package}, {"composer.lock": read_lock})
