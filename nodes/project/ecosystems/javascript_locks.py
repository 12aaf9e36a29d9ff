"""JavaScript's lock files: npm 1 to 3, pnpm 5 to 9, Yarn 1 and Berry, and Bun's text form."""

import re
from typing import Any

from configs.reading import FileProblem, parse_yaml, string, strings, table
from nodes.common.evidence.quoting import line_of
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.model import Lock, Locked
from nodes.project.ecosystems.origins import index_origin, is_public_index, location_origin
from state.project import Origin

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


def read_npm_lock(files: ProjectFiles, path: str) -> Lock:
    lock, document = Lock(path), files.json(path)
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
            entry = Locked(real, None, "workspace")
        else:
            entry = _locked(real, version, string(details.get("resolved")), string(details.get("integrity")).split())
        lock.chosen[folder.rstrip("/"), name] = lock.add("npm", entry)
    return lock


def read_bun_lock(files: ProjectFiles, path: str) -> Lock:
    lock, document = Lock(path), files.json(path)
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


def read_yarn_lock(files: ProjectFiles, path: str) -> Lock:
    lock, text = Lock(path), files.text(path)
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
            entry = Locked(name, None if origin == "workspace" else fields["version"], origin)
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


def read_pnpm_lock(files: ProjectFiles, path: str) -> Lock:
    # pnpm may put a document about its own version before the project's.
    lock, whole = Lock(path), files.text(path)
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


def _imported(lock: Lock, name: str, value: str) -> Locked:
    if value.startswith("link:"):
        return Locked(name, None, "workspace")
    version = value.partition("(")[0]
    if version[:1].isdigit():
        version = version.partition("_")[0]
    elif ":" not in version and (aliased := _PNPM_NAME.match(version.lstrip("/"))):
        name, version = aliased.groups()
    known = (entry for entry in lock.packages.get(name.lower(), []) if entry.version == version)
    return next(known, None) or _locked(name, version, "", [])


def _locked(name: str, version: str, address: str, hashes: list[str]) -> Locked:
    """`address` is where the archive came from. An index keeps it under the package's name."""
    if not version[:1].isdigit():
        origin = spec_origin(version or address)
        return Locked(name, None, "url" if origin == "registry" else origin)
    origin, index = location_origin(address), None
    if origin == "url" and (f"/{name}/" in address or "/-/" in address):
        origin, index = index_origin(address.partition(f"/{name}/")[0])
    return Locked(name, version, origin, index, tuple(hashes), is_from_public_index=is_public_index(address))
