"""All that a change lacks, likeliest first."""

from collections.abc import Iterator, Sequence
from itertools import islice

from configs.reading import FileProblem
from nodes.change.lacking import customs, dangling
from nodes.change.lacking.lacks import Cause, Lack
from nodes.change.lacking.migrations import missing_migrations
from nodes.change.lacking.newcomers import Newcomer, newcomers_in
from nodes.change.lacking.suspects import find_suspects, lack_of
from nodes.change.lacking.work import Edit
from nodes.code.modules import Modules, family_of
from nodes.common.evidence.ledger import Ledger
from nodes.ranking.model import fitted
from nodes.repository.indexed import IndexedRepository
from nodes.repository.repository import MANIFEST_SIZE_LIMIT, Repository
from state.change_review import MOST_MISSING

ALARM = 0.5
"""The chance from which an item is sure. docs/figures.md says how often one is raised on a whole change."""

MOST_COMPARED = 60
"""How many changed files are compared with their siblings, their history and the team's rules."""

_WORTH_TELLING = 0.02
_MOST_NEWCOMERS = 40


def find_lacks(
    edits: Sequence[Edit], changed: set[str], before: Repository | None, repository: IndexedRepository, ledger: Ledger
) -> list[Lack]:
    """Find what the change lacks. Names that lead nowhere are looked for in every edit, and the rest in the first."""
    exact = [lack for lack in _exact(edits, before, repository) if not _may_have_moved(lack, edits, repository)]
    edits = edits[:MOST_COMPARED]
    newcomers = newcomers_of(edits, repository)
    suspects = find_suspects(edits, newcomers, changed, repository)
    chances = fitted("missing").chances(
        {path: suspect.features for path, suspect in suspects.items() if suspect.causes}
    )
    likely = islice(chances.items(), MOST_MISSING)
    found = [
        *exact,
        *missing_migrations(newcomers, changed, repository),
        *customs.by_rules(edits, changed, repository, ledger),
        *(lack_of(suspects[path], chance, repository) for path, chance in likely if chance >= _WORTH_TELLING),
        *customs.by_siblings(newcomers, changed, repository),
        *customs.by_completions(newcomers, changed, repository),
        *customs.by_habit(edits, changed, repository),
    ]
    return one_for_each_file(found)


def one_for_each_file(lacks: Sequence[Lack]) -> list[Lack]:
    best: dict[str, Lack] = {}
    for lack in sorted(lacks, key=lambda each: -each.chance):
        best.setdefault(lack.path, lack)
    return list(best.values())


def newcomers_of(edits: Sequence[Edit], repository: IndexedRepository) -> list[Newcomer]:
    found = [newcomer for edit in edits for newcomer in newcomers_in(edit, repository) if newcomer.elders]
    telling = [
        each for each in found if not each.is_use or len(repository.files_containing(each.member.name)) <= len(edits)
    ]
    return sorted(telling, key=lambda each: each.is_use)[:_MOST_NEWCOMERS]


def _may_have_moved(lack: Lack, edits: Sequence[Edit], repository: IndexedRepository) -> bool:
    """Tell whether a name that seems removed may now be defined in a changed source file that could not be read."""
    if lack.cause != Cause.REMOVED:
        return False
    for edit in edits:
        if edit.problem and not edit.is_deleted and family_of(edit.path) == family_of(lack.path):
            try:
                if lack.name in repository.unmasked(edit.path, MANIFEST_SIZE_LIMIT):
                    return True
            except FileProblem:
                return True
    return False


def _exact(edits: Sequence[Edit], before: Repository | None, repository: IndexedRepository) -> Iterator[Lack]:
    modules = Modules(repository)
    for edit in (edit for edit in edits if repository.index.kind_of(edit.path) in ("source", "test")):
        yield from dangling.undefined_imports(edit, modules, repository)
        if repository.index.kind_of(edit.path) == "source":
            yield from dangling.undefined_templates(edit, repository)
            yield from dangling.removed_but_used(edit, repository)
            yield from dangling.moved_but_imported(edit, before, modules, repository) if before else ()
