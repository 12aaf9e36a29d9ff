"""The files to create: copies of a sibling's own files, and a migration if the sibling is a stored field."""

from collections import Counter
from collections.abc import Iterator, Sequence

from nodes.change.footprints import Footprint, owner_stems
from nodes.common.evidence.ledger import Ledger
from nodes.common.spellings import PLACEHOLDER, respelt
from nodes.common.words import stems_of, words
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import extension_of, holding_of, is_migration
from nodes.repository.paths import folder_prefix, stem_of
from state.change import MOST_NEW_FILES, NewFile


def propose_files(
    footprints: Sequence[Footprint], name: str | None, ledger: Ledger, repository: IndexedRepository
) -> list[NewFile]:
    """List the files that one more thing like these siblings needs. `name` is what the request calls it."""
    proposed = [
        file
        for footprint in footprints
        for file in (*_own_files(footprint, name or PLACEHOLDER, repository), *_migration(footprint, repository))
    ]
    distinct = {file.path: file for file in proposed if file.path not in repository}
    files = sorted(distinct.values(), key=lambda file: file.kind == "test")[:MOST_NEW_FILES]
    for file in files:
        file.evidence = repository.cite(ledger, file.like, _first_line(file.like, repository)) if file.like else []
    return files


def migration_folder(path: str) -> str:
    """Give the folder that holds this migration and the others. Some tools give each migration a folder inside it."""
    folder = folder_prefix(path)
    has_own_folder = not any(map(str.isdigit, stem_of(path))) and is_migration(f"{folder}x")
    return folder_prefix(folder[:-1]) if has_own_folder else folder


def next_migration(folder: str, repository: IndexedRepository) -> Iterator[NewFile]:
    """Yield the next migration of a folder, modelled on its latest one."""
    steps = [path for path in repository.files_under(folder) if is_migration(path) and migration_folder(path) == folder]
    if latest := min(sorted(steps, reverse=True), key=repository.age_of, default=None):
        inside = latest[len(folder) :]
        rest = inside[inside.find("/") :] if "/" in inside else inside[inside.rfind(".") :]
        yield NewFile(path=f"{folder}{PLACEHOLDER}{rest}", like=latest, kind="migration")


def _own_files(footprint: Footprint, name: str, repository: IndexedRepository) -> Iterator[NewFile]:
    member = footprint.member
    own = [site.path for site in footprint.sites.values() if site.is_own and stem_of(site.path) != "__init__"]
    # A locale's file is named for its code and not for its language, so the one that is asked for may be there already.
    if member.path not in own or holding_of(member.path) == "messages":
        return
    if footprint.is_broad:  # Elsewhere a common word in a file's name, as in `MqttClient`, means something else.
        folder = footprint.group.folder if footprint.group else folder_prefix(member.path)
        own = [path for path in own if folder_prefix(path) == folder or path.startswith(f"{folder}{member.name}/")]
    for path in sorted(own, key=lambda path: (path != member.path, path.count("/"))):
        kind = repository.index.kind_of(path)
        if kind in ("source", "config", "translation", "test"):
            yield NewFile(path=respelt(path, member.name, name), like=path, kind="test" if kind == "test" else "member")


def _migration(footprint: Footprint, repository: IndexedRepository) -> Iterator[NewFile]:
    """Yield a migration if the sibling is a field that a migration or a schema names together with its owner."""
    group = footprint.group
    if not group or group.sort != "field" or not group.owner:
        return
    owner, joined = owner_stems(group.owner), set(stems_of("".join(words(group.owner))))
    stores = []
    for site in footprint.sites.values():
        if site.is_whole and (is_migration(site.path) or _is_schema(site.path)):
            stems = set(stems_of(repository.text(site.path)))
            if (owner and owner <= stems) or joined <= stems:
                stores.append(site.path)
    folders = Counter(migration_folder(path) for path in stores if is_migration(path))
    if stores and not folders:  # Only the schema has it, which tells the folder only if there is just one.
        folders = Counter(migration_folder(path) for path in repository.index.by_path if is_migration(path))
        if len(folders) > 1:
            return
    for folder, _ in folders.most_common(1):
        yield from next_migration(folder, repository)


def _is_schema(path: str) -> bool:
    return extension_of(path) == "prisma" or (stem_of(path) == "schema" and extension_of(path) in ("sql", "rb"))


def _first_line(path: str, repository: IndexedRepository) -> int:
    written = (number for number, line in enumerate(repository.text(path).split("\n", 50), 1) if line.strip())
    return next((found.line for found in repository.index.symbols(path)), next(written, 1))
