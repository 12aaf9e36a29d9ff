"""Finding the thing that a caller names with `--like`: a name, `Owner.name`, or a path."""

import re
from collections.abc import Iterator, Mapping

from nodes.change.families import Group, Member, groups_in, groups_of
from nodes.common.spellings import is_named_in, mentions_of, styles_of
from nodes.common.words import stems_of, words
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import is_migration
from nodes.repository.paths import folder_prefix, stem_of

_QUALIFIED = re.compile(r"(?:.*\W)?(\w+)(?:\.|::|#|->)\$?(\w+)(?:\(\))?")
_FILES_TRIED = 12

Found = tuple[Member, Group | None]


def find_given(written: str, beliefs: Mapping[str, float], repository: IndexedRepository) -> Found | None:
    """Of several things with that name, the one in the file that the request most likely means."""
    written = written.strip().strip("`'\"")
    if found := _by_path(written.replace("\\", "/").removeprefix("./").rstrip("/"), repository):
        return found
    qualified = _QUALIFIED.fullmatch(written)
    options = [*_defined(qualified[2], repository, qualified[1])] if qualified else []
    name = written.strip("-$/()")
    if not options and words(name):
        options = [*_defined(name, repository), *_with_own_file(name, repository)]
        if not any(member.name == name for member, _ in options):
            options += _mentioned(name, beliefs, repository)

    def merit(option: Found) -> float:
        member, group = option
        firmness = 0.1 if not group else 0.3 if group.kind == "keys" else 1
        return firmness * (beliefs.get(member.path, 0) + 0.01) * (2 if member.name == name else 1)

    return max(options, key=merit, default=None)


def names_its_owner(written: str) -> bool:
    """Tell whether a name is given as `Owner.name`, or as a path."""
    return "/" in written or bool(_QUALIFIED.fullmatch(written.strip().strip("`'\"")))


def _by_path(path: str, repository: IndexedRepository) -> Found | None:
    inside = repository.files_in(f"{path}/")
    ends_so = [other for other in repository.index.by_path if f"/{other}".endswith(f"/{path}")] if "." in path else []
    files = ends_so[:1] or sorted(
        inside if "/" in path else [], key=lambda file: -repository.index.by_path[file].length
    )
    for file in files:
        for group in groups_of(file, repository):
            if ends_so or (group.kind == "folders" and group.name == f"{folder_prefix(path)}*/"):
                return next(member for member in group.members if member.path == file), group
    return (Member(stem_of(path) or path, files[0], 1), None) if files else None


def _defined(name: str, repository: IndexedRepository, owner: str = "") -> Iterator[Found]:
    definitions = [found for style in styles_of(name) for found in repository.index.definitions(style, in_tests=False)]
    if owner:
        exact = [found for found in definitions if words(found.owner or stem_of(found.path)) == words(owner)]
        definitions = exact or [found for found in definitions if is_named_in(owner, found.owner or "")]
    for found in definitions[: 5 * _FILES_TRIED]:
        if repository.is_editable(found.path) and not is_migration(found.path):
            member = Member(found.name, found.path, found.line)
            yield member, next((group for group in groups_in(found.path, repository) if member in group.members), None)


def _with_own_file(name: str, repository: IndexedRepository) -> Iterator[Found]:
    files = [
        file for phrase in (name, "".join(words(name))) for file in repository.index.having("paths", stems_of(phrase))
    ]
    for path in [file.path for file in files if file.kind in ("source", "config", "translation")][:_FILES_TRIED]:
        for group in groups_of(path, repository):
            yield from ((member, group) for member in group.members if member.path == path and _is(member, name))


def _mentioned(name: str, beliefs: Mapping[str, float], repository: IndexedRepository) -> Iterator[Found]:
    holders = filter(repository.is_editable, repository.all_files_containing(name))
    for path in sorted(holders, key=lambda path: (-beliefs.get(path, 0), path))[:_FILES_TRIED]:
        groups = groups_in(path, repository)
        yield from ((member, group) for group in groups for member in group.members if _is(member, name))
        if first := next(mentions_of(name, repository.text(path)), None):
            partly = (group for group in groups if any(member.line == first.line for member in group.members))
            spelling = repository.text(path)[first.start : first.end]
            yield (
                Member(spelling if spelling.isidentifier() else name, path, first.line),
                next(partly, None) if not first.is_whole else None,
            )


def _is(member: Member, name: str) -> bool:
    return "".join(words(member.name)) == "".join(words(name))
