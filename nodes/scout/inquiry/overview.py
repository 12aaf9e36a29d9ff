"""The answer to a question with no subject but the project itself."""

from nodes.common.wording import counted, listed_as_code
from nodes.scout.budget import Reader
from nodes.scout.folders import FolderOrder, top_folders
from state.evidence import Statement
from state.project import Pattern
from state.ranked import FileEntry
from state.scout import KeyFile

_FILES_BY_ROLE = {"entry point": 2, "schema": 2, "core": 6}
_FOLDERS = 5
_PATTERNS = 5


def overview_files(key_files: list[KeyFile], reader: Reader) -> list[FileEntry]:
    entries = []
    for role, limit in _FILES_BY_ROLE.items():
        for path in [file.path for file in key_files if file.role == role][:limit]:
            defined = [found for found in reader.repository.index.symbols(path) if found.kind != "constant"]
            commits = len(reader.repository.history.touching.get(path, ()))
            reasons = (
                [f"defines {listed_as_code(list(dict.fromkeys(found.name for found in defined)), 3)}"]
                if defined
                else []
            )
            reasons += [f"changed in at least {commits:,} commits"] if commits > 1 else []
            line = defined[0].line if defined else 1
            if evidence := reader.cite(path, line, line if defined else 3):
                entries.append(FileEntry(path=path, line=line, role=role, why="; ".join(reasons), evidence=evidence))
    return entries


def overview_observations(order: FolderOrder, patterns: list[Pattern], reader: Reader) -> list[Statement]:
    sources = order.sources
    largest = _largest_folders(sources)
    if not largest:
        return []
    listed = ", ".join(f"`{folder}` ({len(paths):,})" for folder, paths in largest)
    text = f"Of {counted(len(sources), 'source file')}, the most are in {listed}."
    layout = Statement(text=text, evidence=reader.cite(largest[0][1][0], 1, 3))
    sure = [pattern for pattern in patterns if pattern.confidence != "LOW"] or patterns
    stated = (Statement(text=f"On {each.name}: {each.text}", evidence=list(each.evidence)) for each in sure[:_PATTERNS])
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
