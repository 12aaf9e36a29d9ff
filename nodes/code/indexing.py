"""Open a repository's index, and use it to correct which files count as the product's own code."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nodes.code.grammars import broken_grammars, grammar_for
from nodes.code.outline import definitions_in, outline_of
from nodes.code.resolver import ModuleResolver
from nodes.common.evidence import EvidenceLog, lines_containing
from nodes.common.words import stems_of
from nodes.repository.index.index import SearchIndex, report_gaps
from nodes.repository.index.updater import IndexUpdater
from nodes.repository.indexed import IndexedRepository
from nodes.repository.paths import nearest_first
from nodes.repository.repository import Repository

_MAX_FILES_SCANNED = 100
_MAX_FILES_PARSED = 5
_MAX_LINES_SCANNED = 20
_MAX_SMALL_COMMIT_FILES = 20
_MIN_EDITS_BY_HAND = 3
_HEADER_LENGTH = 600  # A copyright notice is within a file's first characters.
_MAY_IMPORT = re.compile(r"""\b(?:import|from|require\w*|use|mod|include)\b|^\s*(?:\w+ )?"[\w./-]+"$""")
_OWNERSHIP = re.compile(r"copyright|licen[cs]e|\(c\)", re.I)


@contextmanager
def open_index(
    repository: Repository, folder: Path, evidence_log: EvidenceLog, deadline: float | None = None
) -> Iterator[IndexedRepository]:
    """Bring the index in `folder` up to date, and yield the repository with that index open.

    `deadline` is on the clock of `time.monotonic`. What was read by then is kept for the next run.
    """
    with closing(IndexUpdater(repository, folder, evidence_log, definitions_in, deadline)) as updater:
        updater.open()
        index = SearchIndex(updater)
        if product_paths := [*_imported_by_the_product(repository, index), *_vendored_but_edited(repository, index)]:
            repository.classifier.treat_as_product(product_paths)
            updater.refresh()
        report_gaps(index, repository, evidence_log)
        if _has_broken_language(index):
            updater.discard()  # Kept, it would still lack the definitions after the grammar is repaired.
        yield IndexedRepository(repository, index)
        _warn_of_broken_grammars(index, evidence_log)


def _has_broken_language(index: SearchIndex) -> bool:
    """Tell whether some files could not be parsed because their language's grammar is broken."""
    grammars = {grammar_for(file.path) for file in index.files.values() if file.is_unparsed}
    return any(grammar and not grammar.finds_definitions for grammar in grammars)


def _warn_of_broken_grammars(index: SearchIndex, evidence_log: EvidenceLog) -> None:
    """Warn of each grammar that failed to load, if the repository has files in its language."""
    for grammar in broken_grammars():
        if any(grammar_for(path) is grammar for path in index.by_path):
            evidence_log.warn(
                f"The installed {grammar.package} does not work with Blueprint ({grammar.problem}), so definitions "
                f"and uses may be missed in .{grammar.extensions[0]} files. Install Blueprint again."
            )


def _imported_by_the_product(repository: Repository, index: SearchIndex) -> list[str]:
    """Find the folders that are named like tests, examples or vendored code, but that the product imports."""
    modules = ModuleResolver(repository)
    return [
        folder
        for folder, kind in repository.classifier.folders_excluded_by_name().items()
        if not (kind == "vendored" and _is_third_party(folder, repository))
        and _is_imported(folder, repository, index, modules)
    ]


def _vendored_but_edited(repository: Repository, index: SearchIndex) -> Iterator[str]:
    """Yield the files that are marked as vendored, but that small commits often edit together with source code.

    Teams also mark their own files as vendored, to keep them out of GitHub's language statistics.
    """
    for file in index.by_kind["vendored"]:
        if not repository.classifier.is_marked(file.path):
            continue
        commits = index.history.touching.get(file.path, [])
        edits = [commit.changed for commit in commits if file.path in commit.changed]
        small_edits = [paths for paths in edits if len(paths) <= _MAX_SMALL_COMMIT_FILES]
        if sum("source" in map(index.kind_of, paths) for paths in small_edits) >= _MIN_EDITS_BY_HAND:
            yield file.path


def _is_imported(folder: str, repository: Repository, index: SearchIndex, modules: ModuleResolver) -> bool:
    """Tell whether a source file imports something from the folder. Only the likeliest few files are parsed."""
    name = folder.split("/")[-2]
    mentions = [file.path for file in index.files_with_stems("code", stems_of(name)) if file.kind == "source"]
    likely = [
        path for path in nearest_first(mentions, folder)[:_MAX_FILES_SCANNED] if _may_import(name, path, repository)
    ]
    for path in likely[:_MAX_FILES_PARSED]:
        for statement in outline_of(path, repository.read(path) or "").imports:
            targets = (
                modules.resolve(path, statement.module, imported_name) for imported_name in statement.names or [""]
            )
            if any(target and target.startswith(folder) for target in targets):
                return True
    return False


def _may_import(name: str, path: str, repository: Repository) -> bool:
    """Tell whether a line of the file has `name` and looks like an import.

    A tool's configuration does not count: a test runner's imports the very folders that are not the product.
    """
    lines = lines_containing(repository.read(path) or "", name, _MAX_LINES_SCANNED)
    return ".config." not in path and any(_MAY_IMPORT.search(line) for _, line in lines)


def _is_third_party(folder: str, repository: Repository) -> bool:
    """Tell whether a folder that is named like vendored code really holds a third party's code.

    A plain `vendor/` may be the product's own module about vendors, so it counts only if it has a licence or copyright.
    """
    if not folder.endswith("vendor/") or folder.endswith("_vendor/"):
        return True
    paths = [path for path in repository.paths if path.startswith(folder)][:_MAX_FILES_SCANNED]
    return any(
        _OWNERSHIP.search(path) or _OWNERSHIP.search(repository.read(path) or "", 0, _HEADER_LENGTH) for path in paths
    )
