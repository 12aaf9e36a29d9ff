"""Python's lock files: uv, Poetry, PDM, Pipenv and pylock.toml."""

import posixpath
from typing import Any

from configs.reading import string, strings, table, tables
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.model import Lock, Locked
from nodes.project.ecosystems.origins import index_origin
from nodes.project.ecosystems.toml_locks import hashes_of
from state.project import Origin

_SOURCE_KEYS: dict[str, Origin] = {
    "workspace": "workspace",
    "virtual": "workspace",
    "git": "git",
    "vcs": "git",
    "path": "path",
    "directory": "path",
    "file": "path",
    "editable": "path",
    "url": "url",
    "archive": "url",
}


def source_origin(source: dict[str, Any]) -> Origin:
    """The origin that a table such as `{git = "…"}` gives."""
    return next((origin for key, origin in _SOURCE_KEYS.items() if source.get(key)), "registry")


def read_toml_lock(files: ProjectFiles, path: str) -> Lock:
    lock, key = Lock(path), "packages" if posixpath.basename(path).startswith("pylock.") else "package"
    for package in tables(files.toml(path).get(key)):
        name, version = string(package.get("name")), string(package.get("version")) or None
        markers = [
            marker for key in ("resolution-markers", "markers", "marker") for marker in strings(package.get(key))
        ]
        origin, index = _locked_origin(package)
        # Poetry records every source but the public one. PDM records none.
        has_source = path.endswith("poetry.lock") or "source" in package or "index" in package
        is_public = origin == "registry" and has_source
        lock.add("pypi", Locked(name, version, origin, index, hashes_of(package), tuple(markers), is_public))
    return lock


def read_pipenv_lock(files: ProjectFiles, path: str) -> Lock:
    lock, document = Lock(path), files.json(path)
    indexes = {
        string(source.get("name")): string(source.get("url"))
        for source in tables(table(document, "_meta").get("sources"))
    }
    for group in sorted(set(document) - {"_meta"}):
        for name, value in table(document, group).items():
            entry = table(value)
            origin, index = source_origin(entry), None
            if origin == "registry":
                origin, index = index_origin(indexes.get(string(entry.get("index"))))
            version = string(entry.get("version")).lstrip("=") or None
            is_public = origin == "registry" and string(entry.get("index")) in indexes
            hashes = tuple(strings(entry.get("hashes")))
            lock.add("pypi", Locked(name, version, origin, index, hashes, is_from_public_index=is_public))
    return lock


def _locked_origin(package: dict[str, Any]) -> tuple[Origin, str | None]:
    source = table(package, "source")
    if kind := string(source.get("type")):  # Poetry
        return (_SOURCE_KEYS[kind], None) if kind in _SOURCE_KEYS else index_origin(string(source.get("url")))
    if (origin := source_origin(source or package)) != "registry":
        return origin, None
    return index_origin(string(source.get("registry") or package.get("index")))
