"""Putting a project's stack together from what was found."""

from collections import Counter

from configs.catalogue import KnownTechnology
from nodes.project.ecosystems.files import ProjectFiles, fit_to_keep
from nodes.project.ecosystems.inventory import Inventory
from nodes.project.ecosystems.model import Manifest
from nodes.project.ecosystems.providers import ecosystem_of
from nodes.project.technologies import Found, Mark
from nodes.repository.paths import is_within
from state.project import Technology, Workspace, WorkspacePackage

_MINOR_SHARE = 0.04
_SHARED_SHOWN = 15


def frameworks(files: ProjectFiles, found: Found) -> list[Technology]:
    """In the catalogue's order, but optional ones, and those of a part with little of the source, come last."""
    sources: dict[str, list[str]] = {}
    for path in files.repository.paths:
        if (ecosystem := ecosystem_of(path)) and not files.repository.classifier.is_foreign(path):
            sources.setdefault(ecosystem, []).append(path)
    enough = _MINOR_SHARE * sum(map(len, sources.values()))

    def is_minor(marks: list[Mark]) -> bool:
        homes = {(mark.manifest.ecosystem, mark.manifest.folder) for mark in marks if mark.manifest}
        own = sum(
            is_within(path, "" if "requirements" in folder else folder)
            for ecosystem, folder in sorted(homes)[:20]
            for path in sources.get(ecosystem, [])
        )
        return bool(homes) and own < enough

    known = [each for each in found if each.category in ("framework", "orm") and "implied" not in each.flags]
    known.sort(key=lambda each: (each.category == "orm", is_minor(found[each]), _is_an_extra(found[each])))
    return [_described(files, each, found[each]) for each in known]


def _is_an_extra(marks: list[Mark]) -> bool:
    return all(mark.dependency and mark.dependency.optional for mark in marks)


def tools(files: ProjectFiles, found: Found) -> list[Technology]:
    return [
        _described(files, each, marks)
        for each, marks in found.items()
        if each.category not in ("framework", "orm", "database")
    ]


def workspace(inventory: Inventory, found: Found) -> Workspace:
    """The declared workspaces; or, where there is none, packages that merely stand side by side."""
    declared = {root: packages for root, packages in inventory.members.items() if any(each.folder for each in packages)}
    by_folder: dict[str, Manifest] = {}
    for package in [each for members in declared.values() for each in members] or _side_by_side(inventory):
        by_folder.setdefault(package.folder, package)
    if len(by_folder) < 2:
        return Workspace()
    tool_of = {manifest.path: manifest.workspace_tool for manifest in inventory.manifests}
    managers = [tool_of[root] for root in declared]
    managers += [each.name.lower() for each in found if each.category == "workspace"]
    stacks = _stacks_by_folder(found)
    packages = [
        WorkspacePackage(
            name=fit_to_keep(each.name or folder.rpartition("/")[2] or "root"),
            path=folder or ".",
            stack=stacks.get(folder, []),
        )
        for folder, each in sorted(by_folder.items())
    ]
    shared = _shared_dependencies([each for each in by_folder.values() if not each.aside])
    return Workspace(tools=list(dict.fromkeys(filter(None, managers))), packages=packages, shared=shared)


def _side_by_side(inventory: Inventory) -> list[Manifest]:
    """None if one of them is at the root: the others are then its parts."""
    packages = [
        each for each in inventory.main() if each.dependencies and (each.is_package or each.ecosystem == "pypi")
    ]
    if any(not each.folder for each in packages):
        return []
    return [each for each in packages if "requirements" not in each.folder]


def _stacks_by_folder(found: Found) -> dict[str, list[str]]:
    stacks: dict[str, list[str]] = {}
    for technology, marks in found.items():
        if technology.category in ("framework", "orm", "database") and "implied" not in technology.flags:
            for folder in {mark.manifest.folder for mark in marks if mark.manifest}:
                stacks.setdefault(folder, []).append(technology.name)
    return stacks


def _shared_dependencies(packages: list[Manifest]) -> list[str]:
    uses = Counter(name for each in packages for name in {entry.name for entry in each.dependencies})
    commonest = sorted(uses, key=lambda name: (-uses[name], name))[:_SHARED_SHOWN]
    return [fit_to_keep(name) for name in commonest if uses[name] > 1]


def _described(files: ProjectFiles, known: KnownTechnology, marks: list[Mark]) -> Technology:
    first = marks[0].dependency
    same = [
        mark
        for mark in marks
        if first and mark.dependency and mark.dependency.name == first.name and mark.dependency.version
    ]
    mark = min(same, key=lambda each: bool(each.dependency and each.dependency.development), default=marks[0])
    entry = mark.dependency
    return Technology(
        name=known.name,
        category=known.category,
        version=fit_to_keep(entry.version) if entry and entry.version and mark.gives_version else None,
        ecosystem=mark.manifest.ecosystem if mark.manifest else None,
        package=fit_to_keep(entry.name) if entry else None,
        evidence=files.cite(mark.path, mark.line, None if entry or mark.kind != "file" else 2),
    )
