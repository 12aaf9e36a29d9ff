"""Opening a repository's index, with the definitions that the parsers find."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nodes.code.grammars import broken_grammars, grammar_for
from nodes.code.outline import definitions_in, outline_of
from nodes.code.resolver import ModuleResolver
from nodes.common.evidence import Ledger, lines_containing
from nodes.common.words import stems_of
from nodes.repository.index.index import SearchIndex, report_gaps
from nodes.repository.index.updater import IndexUpdater
from nodes.repository.indexed import IndexedRepository
from nodes.repository.paths import nearest_first
from nodes.repository.repository import Repository

_FILES_TRIED, _FILES_PARSED = 100, 5
_SMALL_COMMIT, _FEWEST_EDITS = 20, 3
_MAY_IMPORT = re.compile(r"""\b(?:import|from|require\w*|use|mod|include)\b|^\s*(?:\w+ )?"[\w./-]+"$""")
_OWNERSHIP = re.compile(r"copyright|licen[cs]e|\(c\)", re.I)


@contextmanager
def open_index(
    repository: Repository, folder: Path, ledger: Ledger, deadline: float | None = None
) -> Iterator[IndexedRepository]:
    """Bring the index in `folder` up to date, and yield the repository with that index open.

    `deadline` is on the clock of `time.monotonic`. What was read by then is kept for the next run.
    """
    with closing(IndexUpdater(repository, folder, ledger, definitions_in, deadline)) as keeper:
        keeper.open()
        index = SearchIndex(keeper)
        if own := [*_imported_by_the_product(repository, index), *_kept_by_hand(repository, index)]:
            repository.classifier.treat_as_product(own)
            keeper.refresh()
        report_gaps(index, repository, ledger)
        if _lacks_a_language(index):
            keeper.discard()  # Kept, it would still lack the definitions after the grammar is repaired.
        yield IndexedRepository(repository, index)
        _warn_of_broken_grammars(index, ledger)


def _lacks_a_language(index: SearchIndex) -> bool:
    grammars = {grammar_for(file.path) for file in index.files.values() if file.is_unparsed}
    return any(grammar and not grammar.finds_definitions for grammar in grammars)


def _warn_of_broken_grammars(index: SearchIndex, ledger: Ledger) -> None:
    for grammar in broken_grammars():
        if any(grammar_for(path) is grammar for path in index.by_path):
            ledger.warn(
                f"The installed {grammar.package} does not work with Blueprint ({grammar.problem}), so definitions "
                f"and uses may be missed in .{grammar.extensions[0]} files. Install Blueprint again."
            )


def _imported_by_the_product(repository: Repository, index: SearchIndex) -> list[str]:
    """The folders that are named like tests, examples or a vendor's code, but that the product's source imports."""
    modules = ModuleResolver(repository)
    return [
        folder
        for folder, kind in repository.classifier.folders_excluded_by_name().items()
        if not (kind == "vendored" and _is_someone_elses(folder, repository))
        and _is_imported(folder, repository, index, modules)
    ]


def _kept_by_hand(repository: Repository, index: SearchIndex) -> Iterator[str]:
    """Teams also mark their own files as vendored, to keep them out of the forge's count of languages."""
    for file in (file for file in index.by_kind["vendored"] if repository.classifier.is_marked(file.path)):
        edits = [each.changed for each in index.history.touching.get(file.path, []) if file.path in each.changed]
        with_source = sum(len(paths) <= _SMALL_COMMIT and "source" in map(index.kind_of, paths) for paths in edits)
        if with_source >= _FEWEST_EDITS:
            yield file.path


def _is_imported(folder: str, repository: Repository, index: SearchIndex, modules: ModuleResolver) -> bool:
    name = folder.split("/")[-2]
    holders = [file.path for file in index.having("code", stems_of(name)) if file.kind == "source"]
    likely = [path for path in nearest_first(holders, folder)[:_FILES_TRIED] if _may_import(name, path, repository)]
    for path in likely[:_FILES_PARSED]:
        for found in outline_of(path, repository.read(path) or "").imports:
            targets = (modules.resolve(path, found.module, taken) for taken in found.names or [""])
            if any(target and target.startswith(folder) for target in targets):
                return True
    return False


def _may_import(name: str, path: str, repository: Repository) -> bool:
    """A tool's settings, such as a test runner's, import the very folders that are not the product."""
    lines = lines_containing(repository.read(path) or "", name, 20)
    return ".config." not in path and any(_MAY_IMPORT.search(line) for _, line in lines)


def _is_someone_elses(folder: str, repository: Repository) -> bool:
    """Vendored code is imported too. Unlike the product's own `vendor` module, it names its owners."""
    if not folder.endswith("vendor/") or folder.endswith("_vendor/"):
        return True
    paths = [path for path in repository.paths if path.startswith(folder)][:_FILES_TRIED]
    return any(_OWNERSHIP.search(path) or _OWNERSHIP.search(repository.read(path) or "", 0, 600) for path in paths)
