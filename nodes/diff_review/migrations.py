"""A stored model that gained a field, in a change that has no migration."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from nodes.change_map.families import Member
from nodes.change_map.new_members import migration_folder, next_migration
from nodes.diff_review.findings import Cause, DiffFinding
from nodes.diff_review.forgotten_files import Newcomer
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import is_migration

_STORED, _BY_HABIT, _COMMITS, _TOO_FEW_TO_TELL = 0.6, 0.15, 40, 4
_MAKER = re.compile(r"= *(?:\w+\.)*(\w+)\(")
_COLUMN = re.compile(r"(?i)column|field$")


def missing_migrations(
    newcomers: Sequence[Newcomer], changed: set[str], repository: IndexedRepository
) -> Iterator[DiffFinding]:
    if any(map(is_migration, changed)):
        return
    for newcomer in (each for each in newcomers if each.group.sort == "field"):
        member = newcomer.member
        steps = {
            elder: sorted(filter(is_migration, repository.files_containing(elder.name))) for elder in newcomer.elders
        }
        stored = [elder for elder, found in steps.items() if found]
        commits = repository.history.touching.get(member.path, [])[:_COMMITS]
        migrating = [commit for commit in commits if any(map(is_migration, commit.added))]
        maker, makers = _maker(member, repository), {_maker(elder, repository) for elder in stored}
        is_column = bool(_COLUMN.search(maker)) and any(map(_COLUMN.search, makers))
        is_usual = len(migrating) >= max(_BY_HABIT * len(commits), 1)
        is_like_the_stored = len(stored) >= _STORED * len(steps) and (is_column or maker in makers)
        if stored and (
            (is_column and is_usual)
            or (is_like_the_stored and (is_usual or (is_column and len(commits) < _TOO_FEW_TO_TELL)))
        ):
            folder = Counter(migration_folder(path) for found in steps.values() for path in found).most_common(1)[0][0]
            is_sure = is_column or len(migrating) >= 0.5 * len(commits) > 1
            for file in next_migration(folder, repository):
                yield DiffFinding(
                    file.path,
                    1,
                    Cause.MIGRATION,
                    0.9 if is_sure else 0.3,
                    member.name,
                    file.like or "",
                    member[1:],
                    commit=next(iter(migrating), None),
                )
                return


def _maker(member: Member, repository: IndexedRepository) -> str:
    """What is called to declare the field, such as `mapped_column`."""
    found = _MAKER.search(repository.line(member.path, member.line))
    return found[1] if found else ""
