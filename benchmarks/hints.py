"""Hints as an agent might give them, made from the real change: some good, and some poor."""

import random
from collections import Counter

from nodes.change_map.families import Member, families_in, families_of
from nodes.change_map.siblings import TracedSibling
from nodes.common.words import words
from nodes.repository.indexed import IndexedRepository
from nodes.repository.paths import folder_prefix, stem_of

TERMS = 6
_MEMBERS_TRIED = 40


def simulated_terms(case: dict, repository: IndexedRepository) -> list[str]:
    """Names of changed files, of what they define, and of other files. In one case of six none is of the change."""
    chance = random.Random(case["id"])
    changed = [path for path in case["files"] if repository.is_editable(path)]
    sources = list(filter(repository.is_editable, repository.index.by_path))
    beside = [other for path in changed for other in repository.files_in(folder_prefix(path)) if other not in changed]
    skill, terms = chance.choice([0, 0.3, 0.4, 0.5, 0.6, 0.7]), []
    for _ in range(TERMS if sources else 0):
        path = chance.choice((changed if chance.random() < skill else chance.choice([beside, sources])) or sources)
        defined = [found.name for found in repository.index.defined_in(path)] or [stem_of(path)]
        name = chance.choice([stem_of(path), chance.choice(defined)])
        terms.append(chance.choice([name, name, chance.choice(words(name) or [name])]))
    return list(dict.fromkeys(terms))


def simulated_like(case: dict, repository: IndexedRepository) -> TracedSibling | None:
    """One of the three members whose places are most nearly the changed files."""
    wanted = set(case["files"])
    families = [family for path in wanted if repository.is_editable(path) for family in families_in(path, repository)]
    beside = [other for path in case["added"] for other in repository.files_in(folder_prefix(path))[:1]]
    families += [family for path in beside for family in families_of(path, repository)]
    members = {member: family for family in families for member in family.members[-_MEMBERS_TRIED:]}

    def fit(member: Member) -> float:
        places = repository.files_containing(member.name)
        return len(places & wanted) / (len(wanted) + 0.3 * len(places - wanted)) + 0.3 * members[member].has_own_files

    best = Counter({member: fit(member) for member in sorted(members)}).most_common(3)
    if not best or len(wanted) + len(case["added"]) < 2:
        return None
    member, _ = random.Random(case["id"]).choice(best)
    return TracedSibling(member, members[member], repository)
