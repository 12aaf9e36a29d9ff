"""JavaScript's lock files: npm 1 to 3, pnpm 5 to 9, Yarn 1 and Berry, and Bun's text form.

Those of pnpm and Yarn are scanned rather than parsed, since a YAML parser needs seconds for a large one.
"""

import json
import re
from typing import Any

from configs.reading import FileProblem, parse_json, parse_yaml, string, strings, table
from nodes.common.evidence.quoting import line_of
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.model import Lock, Locked
from nodes.project.ecosystems.origins import index_origin, location_origin
from state.project import Origin

_PNPM_SECTION = re.compile(r"\n(?=[A-Za-z])")
_PNPM_PACKAGE = re.compile(r"\n  ['\"]?/?([^\s'\"][^\n]*)((?>\n    [^\n]*)*+)")
_PNPM_ODD_LINE = re.compile(r"\n(?:[^\s#-][^\n:]*+(?=\n|\Z)|\t|[^\n{\[]*+[{\[][^\n}\]]*+(?=\n|\Z))")
_PNPM_KEY = re.compile(r"( *+)['\"]?([^'\"\n]*?)['\"]?:(?: ++['\"]?([^'\"\n]*)['\"]?)?")
_PNPM_NAME = re.compile(r"(@?[^@/]+(?:/[^@/\d][^@/]*|/[^@/]+(?=[@/]))?)[@/]([^(_'\"]+)")
_INTEGRITY = re.compile(r"integrity:? \"?(sha\d+-[\w+/=]+)")
_YARN_ENTRY = re.compile(r"\n([^\s#][^\n]*)((?>\n [^\n]*)*+)")
_YARN_FIELD = re.compile(r"\n  (version|resolved|resolution):? \"?([^\"\n]*)")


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
    lock, document = Lock(path), _large_json(files, path)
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
    lock, document = Lock(path), _large_json(files, path)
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
    lock, text = Lock(path), "\n" + files.text(path)
    for block in _YARN_ENTRY.finditer(text):
        fields = dict(_YARN_FIELD.findall(block[2]))
        if not block[1].rstrip().endswith(":") or "version" not in fields:
            raise FileProblem(path, "is not a valid Yarn lock file", line_of(text, block.start()))
        specs = [split_spec(spec.strip(' "')) for spec in block[1].rstrip()[:-1].split(",")]
        name, source = split_spec(fields["resolution"]) if "resolution" in fields else specs[0]
        if name == "__metadata" or source.startswith("patch:"):
            continue
        if source.startswith("npm:") and "resolution" not in fields:
            name = split_spec(source[4:])[0]
        entry = _locked(name, fields["version"], fields.get("resolved", ""), _INTEGRITY.findall(block[2]))
        if (origin := spec_origin(source)) != "registry":
            entry = Locked(name, None if origin == "workspace" else fields["version"], origin)
        lock.add("npm", entry)
        for spec_name, declared in specs:
            lock.chosen[spec_name, declared] = lock.chosen[spec_name, declared.removeprefix("npm:")] = entry
    return lock


def read_pnpm_lock(files: ProjectFiles, path: str) -> Lock:
    # pnpm may put a document about its own version before the project's.
    lock, whole = Lock(path), files.text(path)
    text = whole.rpartition("\n---\n")[2]
    if _PNPM_ODD_LINE.search(text) or "lockfileVersion" not in text:
        skipped = whole.count("\n") - text.count("\n")
        if not isinstance(parse_yaml(text, path, skipped + 1), dict):
            raise FileProblem(path, "is not a pnpm lock file", 1)
    sections = {section.partition(":")[0]: section for section in _PNPM_SECTION.split(text)}
    for key, body in _PNPM_PACKAGE.findall(sections.get("packages", "")):
        if named := _PNPM_NAME.match(key.rstrip(":")):
            address = body.partition("tarball: ")[2].split("\n")[0].rstrip("}")
            lock.add("npm", _locked(named[1], named[2], address, _INTEGRITY.findall(body)))
    if "importers" in sections:
        _read_importers(lock, sections["importers"], 6)
    else:
        _read_importers(lock, "\n".join(text for name, text in sections.items() if name.endswith("ependencies")), 2)
    return lock


def _read_importers(lock: Lock, text: str, name_indent: int) -> None:
    folder = name = section = ""
    for line in text.split("\n"):
        if not (match := _PNPM_KEY.fullmatch(line.rstrip()[:2000])):
            continue
        indent, key, value = len(match[1]), match[2], match[3]
        if indent == name_indent - 4:
            folder = "" if key == "." else key
        elif indent == name_indent - 2:
            section = key
        elif indent == name_indent:
            name = key
        if value and section.endswith("ependencies") and (indent == name_indent or key == "version"):
            lock.chosen[folder, name] = _imported(lock, name, value)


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
    return Locked(name, version, origin, index, tuple(hashes))


def _large_json(files: ProjectFiles, path: str) -> dict[str, Any]:
    """Skips the checks of the lenient parser where it can: they cost more than the parsing."""
    text = files.text(path)
    try:
        return table(json.loads(re.sub(r",(?=\n *+[}\]])", "", text) if path.endswith(".lock") else text))
    except (ValueError, RecursionError):
        return table(parse_json(text, path))
