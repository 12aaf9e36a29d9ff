"""What must be created, where, and what to model it on."""

from collections.abc import Iterator, Mapping, Sequence

from nodes.change.footprints import Footprint
from nodes.change.naming import new_name
from nodes.change.openings import Opening, opening_for, opening_of
from nodes.change.spellings import PLACEHOLDER, respelt
from nodes.change.terrain import Terrain
from nodes.ranking.entries import Search
from nodes.repository.kinds import is_migration
from nodes.repository.paths import folder_prefix, stem_of
from state.change import MOST_NEW_FILES, NewFile

LIKELY = 0.15
"""The chance from which a new file is proposed in the JSON. The page asks for more."""

_MOST_OPENINGS = 2


def propose_files(
    openings: Mapping[Opening, float], footprints: Sequence[Footprint], search: Search, terrain: Terrain
) -> list[NewFile]:
    name, proposed = new_name(search, terrain) or PLACEHOLDER, list[NewFile]()
    for opening in [opening for opening, chance in openings.items() if chance >= LIKELY][:_MOST_OPENINGS]:
        model = next((each for each in footprints if _opens(each, opening)), None)
        if opening.is_migration:
            found = next_migration(opening, terrain)
        elif model:
            found = _own_files(model, name, terrain)
        else:
            found = _one_more(opening, search, terrain)
        proposed += [file.model_copy(update={"score": round(openings[opening], 3)}) for file in found]
    distinct = {file.path: file for file in proposed if file.path not in terrain.repository}
    files = sorted(distinct.values(), key=lambda file: file.kind == "test")[:MOST_NEW_FILES]
    for file in files:
        file.evidence = search.cite(file.like, _first_line(file.like, terrain)) if file.like else []
    return files


def _opens(footprint: Footprint, opening: Opening) -> bool:
    in_it = any(site.is_own and folder_prefix(site.path) == opening.folder for site in footprint.sites.values())
    return in_it or bool(footprint.group and footprint.group.has_own_files and opening_for(footprint.group) == opening)


def _own_files(model: Footprint, name: str, terrain: Terrain) -> Iterator[NewFile]:
    own = [site.path for site in model.sites.values() if site.is_own and stem_of(site.path) != "__init__"]
    for path in sorted(own, key=lambda path: (path != model.member.path, path.count("/"))):
        kind = terrain.index.kind_of(path)
        if kind in ("source", "config", "translation", "test"):
            yield NewFile(
                path=respelt(path, model.member.name, name), like=path, kind="test" if kind == "test" else "member"
            )


def next_migration(opening: Opening, terrain: Terrain) -> Iterator[NewFile]:
    near = [
        *terrain.files_in(opening.folder),
        *(p for f in terrain.folders_in(opening.folder) for p in terrain.files_in(f)),
    ]
    steps = [path for path in near if is_migration(path) and opening_of(path) == opening]
    if latest := min(sorted(steps, reverse=True), key=terrain.age_of, default=None):
        inside = latest[len(opening.folder) :]
        rest = inside[inside.find("/") :] if "/" in inside else inside[inside.rfind(".") :]
        yield NewFile(path=f"{opening.folder}{PLACEHOLDER}{rest}", like=latest, kind="migration")


def _one_more(opening: Opening, search: Search, terrain: Terrain) -> Iterator[NewFile]:
    """With no family to go by, the file of that folder that bears most on the request, or else its latest."""
    files = [path for path in terrain.files_in(opening.folder) if terrain.index.kind_of(path) == "source"]
    like = min(files, key=lambda path: (-search.ranking.files.get(path, 0), terrain.age_of(path)), default=None)
    if like:
        yield NewFile(path=f"{opening.folder}{PLACEHOLDER}{like[len(opening.folder + stem_of(like)) :]}", like=like)


def _first_line(path: str, terrain: Terrain) -> int:
    written = (number for number, line in enumerate(terrain.text(path).split("\n", 50), 1) if line.strip())
    return next((found.line for found in terrain.index.symbols(path)), next(written, 1))
