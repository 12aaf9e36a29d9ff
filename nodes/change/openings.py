"""The places where the change may create a file, and what speaks for each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from nodes.change.families import Group
from nodes.change.footprints import Footprint
from nodes.change.siblings import Guess, request_cues
from nodes.change.terrain import Terrain
from nodes.ranking.entries import Search
from nodes.ranking.model import Features
from nodes.repository.index.history import Commit
from nodes.repository.kinds import is_migration, kind_of
from nodes.repository.paths import folder_prefix, stem_of

_LIKELY_FILES, _COMMITS, _BULK = 8, 40, 30


class Opening(NamedTuple):
    folder: str
    """Where the new file goes, or where its new folder does."""

    is_migration: bool = False


def opening_of(path: str) -> Opening:
    """Some tools give each migration a folder of its own."""
    folder = folder_prefix(path)
    has_own_folder = is_migration(path) and not any(map(str.isdigit, stem_of(path))) and is_migration(f"{folder}x")
    return Opening(folder_prefix(folder[:-1]) if has_own_folder else folder, is_migration(path))


def opening_for(group: Group) -> Opening:
    return Opening(group.folder)


def opening_features(
    search: Search,
    terrain: Terrain,
    chances: Mapping[str, float],
    guesses: dict[Guess, float],
    given: Sequence[Footprint],
) -> dict[Opening, Features]:
    rows: dict[Opening, Features] = defaultdict(lambda: defaultdict(float))
    history = search.index.history
    for guess, belief in guesses.items():
        if guess.group.has_own_files:
            rows[opening_for(guess.group)]["family"] += belief
            rows[opening_for(guess.group)]["of_folders"] = float(guess.group.kind == "folders")
        elif guess.group.sort == "field":
            for opening in {opening_of(path) for path in guess.holders if is_migration(path)}:
                rows[opening]["stores_a_sibling"] += belief
    for footprint in given:
        if footprint.group and footprint.group.has_own_files:
            rows[opening_for(footprint.group)]["given"] = 1
        for site in footprint.sites.values():
            if terrain.is_editable(site.path) and (site.is_own or is_migration(site.path)):
                rows[opening_of(site.path)]["given_site"] = 1
    for name, beliefs in {"precedents": search.ranking.commits, "patterns": search.ranking.patterns}.items():
        for number, belief in beliefs.items():
            for opening in _opened_by(history.commits[number]):
                rows[opening][name] += belief
    for path, chance in islice(chances.items(), _LIKELY_FILES):
        commits = [each for each in history.touching.get(path, [])[:_COMMITS] if path in each.changed]
        for opening in (opening for commit in commits for opening in _opened_by(commit)):
            rows[opening]["habit"] += chance / (len(commits) + 2)
    cues = request_cues(search) | {"base": 1.0, "has_given": float(bool(given)), "extent": sum(chances.values()) / 4}
    return {
        opening: {name: value**0.5 for name, value in row.items()}
        | cues
        | {
            "is_migration": float(opening.is_migration),
            "migration_by_habit": opening.is_migration * row["habit"] ** 0.5,
            "new_name_for_a_family": row["family"] ** 0.5 * cues["request_novel_name"],
        }
        for opening, row in rows.items()
        if terrain.files_in(opening.folder) or terrain.folders_in(opening.folder)
    }


def _opened_by(commit: Commit) -> set[Opening]:
    added = commit.added if len(commit.added) + len(commit.changed) <= _BULK else []
    return {opening_of(path) for path in added if kind_of(path) == "source" or is_migration(path)}
