"""The answer to a question with no subject but the project itself."""

from nodes.common.evidence.ledger import Ledger
from nodes.repository.indexed import IndexedRepository
from nodes.scout.folders import FolderOrder, top_folders
from state.findings import KeyFileSummary, LargestFolders, ProjectPattern
from state.project import Pattern
from state.ranked import FileEntry, Observation
from state.scout import KeyFile

_FILES_BY_ROLE = {"entry point": 2, "schema": 2, "core": 6}
_FOLDERS = 5
_PATTERNS = 5


def overview_files(key_files: list[KeyFile], repository: IndexedRepository, ledger: Ledger) -> list[FileEntry]:
    entries = []
    for role, limit in _FILES_BY_ROLE.items():
        for path in [file.path for file in key_files if file.role == role][:limit]:
            defined = [found for found in repository.index.symbols(path) if found.kind != "constant"]
            commits = len(repository.history.touching.get(path, ()))
            summary = KeyFileSummary(defines=list(dict.fromkeys(found.name for found in defined)), commits=commits)
            line = defined[0].line if defined else 1
            if evidence := repository.cite(ledger, path, line, line if defined else 3):
                entries.append(FileEntry(path=path, line=line, role=role, reasons=[summary], evidence=evidence))
    return entries


def overview_observations(
    order: FolderOrder, patterns: list[Pattern], repository: IndexedRepository, ledger: Ledger
) -> list[Observation]:
    sources = order.sources
    largest = _largest_folders(sources)
    if not largest:
        return []
    folders = LargestFolders(source_files=len(sources), folders={folder: len(paths) for folder, paths in largest})
    layout = Observation(finding=folders, evidence=repository.cite(ledger, largest[0][1][0], 1, 3))
    sure = [pattern for pattern in patterns if pattern.confidence != "LOW"] or patterns
    stated = (
        Observation(finding=ProjectPattern(name=each.name, pattern=each.finding), evidence=list(each.evidence))
        for each in sure[:_PATTERNS]
        if each.finding
    )
    return [layout, *stated]


def _largest_folders(sources: list[str]) -> list[tuple[str, list[str]]]:
    """A folder that holds more than half of the source says little, so its own folders stand in for it."""
    groups = top_folders(sources, 1)
    while groups:
        folder = max(groups, key=lambda name: len(groups[name]))
        inner = top_folders(groups[folder], folder.count("/") + 1)
        if 2 * len(groups[folder]) <= len(sources) or inner.keys() == {folder}:
            break
        del groups[folder]
        groups |= inner
    return sorted(groups.items(), key=lambda group: -len(group[1]))[:_FOLDERS]
