"""Looking for the catalogue's markers in a project."""

import fnmatch
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from configs.catalogue import KnownTechnology, rows, technologies
from nodes.project.compose import compose_images
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.inventory import Inventory
from nodes.project.ecosystems.model import Declared, Manifest, package_key
from nodes.project.statements import own_files, statements

_PRODUCT = ("framework", "orm", "database", "queue", "scheduler")
_ENGINE_IN_CI = re.compile(r"""(?:image:|  -|[\[,]) ?["']?([a-z]{2,10})(?=["':,\]\n])""")
_SDK = re.compile(r'Sdk="([\w.]+)')


@dataclass(frozen=True)
class Mark:
    """One place that shows a technology."""

    path: str
    line: int | None
    kind: str
    """The marker's kind: an ecosystem, file, image, engine or sdk."""

    manifest: Manifest | None = None
    dependency: Declared | None = None
    gives_version: bool = True


Found = dict[KnownTechnology, list[Mark]]


def find_technologies(files: ProjectFiles, inventory: Inventory) -> Found:
    """The catalogue's entries that the project has, in the catalogue's order."""
    marks: dict[str, dict[str, list[Mark]]] = {}
    for name, mark in _marks(files, inventory):
        marks.setdefault(mark.kind, {}).setdefault(package_key(mark.kind, name), []).append(mark)
    found = {}
    for technology in technologies():
        places = [mark for marker in technology.markers for mark in _look_up(files, marks, marker)]
        if technology.category in _PRODUCT:
            places = [mark for mark in places if _is_in_product(mark, "bundled" in technology.flags)]
        if places:
            found[technology] = places
    if any(each.category == "orm" for each in found) and not any(
        "relational" in each.flags or "documents" in each.flags for each in found if each.category == "database"
    ):
        found |= _databases_in_ci(files)
    return found


def _databases_in_ci(files: ProjectFiles) -> Found:
    """Where the user chooses the engine, the project's own files may name none but those that CI tests against."""
    found: Found = {}
    for path in files.repository.named("*.yml", "*.yaml"):
        if path.startswith((".github/workflows/", ".gitlab-ci", ".circleci/")):
            for line, engine in statements(files, path, _ENGINE_IN_CI):
                for each in technologies():
                    if f"engine:{engine[1]}" in each.markers:
                        found.setdefault(each, []).append(Mark(path, line, "engine"))
    return found


def _marks(files: ProjectFiles, inventory: Inventory) -> Iterator[tuple[str, Mark]]:
    for manifest in inventory.main():
        for entry in manifest.dependencies:
            if entry.origin != "workspace":
                yield entry.name, Mark(manifest.path, entry.line, manifest.ecosystem, manifest, entry)
        if manifest.path.endswith("proj"):
            for line, sdk in statements(files, manifest.path, _SDK):
                yield sdk[1], Mark(manifest.path, line, "sdk", manifest)
    for image in compose_images(files):
        yield image.name, Mark(image.path, image.line, "image")
    for _, (patterns, expression) in rows("engines.txt", "::"):
        for path in own_files(files, *patterns.split()):
            for line, engine in statements(files, path, re.compile(expression)):
                yield engine[1], Mark(path, line, "engine")


def _look_up(files: ProjectFiles, marks: dict[str, dict[str, list[Mark]]], marker: str) -> list[Mark]:
    kind, _, wanted = marker.lstrip("~").partition(":")
    if kind == "file":
        return [Mark(path, 1, kind) for path in own_files(files, wanted)] or [
            Mark(path, 1, kind) for path in files.repository.named(wanted) if "/" not in path
        ]
    if kind not in marks:
        return []
    name, _, feature = wanted.partition("+")
    key = package_key(kind, name)
    names = fnmatch.filter(marks[kind], key) if "*" in key else [key]
    found = [
        replace(mark, gives_version=False) if marker[0] == "~" else mark
        for each in names
        for mark in marks[kind].get(each, [])
    ]
    return [mark for mark in found if not feature or (mark.dependency and feature in mark.dependency.features)]


def _is_in_product(mark: Mark, bundled: bool) -> bool:
    entry = mark.dependency
    return not entry or not entry.development or bundled
