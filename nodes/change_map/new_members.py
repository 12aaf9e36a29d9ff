"""A new name in a request, and the family of folders or files that it joins."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from configs.data_files import ordinary_stems
from nodes.change_map.families import CodeFamily, families_of, family_share_by_file, large_families, most_typical
from nodes.change_map.siblings import TracedSibling, owner_stems
from nodes.common.evidence import Ledger
from nodes.common.spellings import PLACEHOLDER, replace_in_same_style
from nodes.common.words import STOP_WORDS, stem, stems_of, words
from nodes.ranking.entries import RankingResult
from nodes.ranking.query import plain_stems
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import extension_of, is_migration, text_kind_of
from nodes.repository.paths import folder_prefix, stem_of
from state.ranked import MAX_NEW_FILES, NewFile
from state.request import Request

_WORD_OR_STOP = re.compile(r"\w+(?:-\w+)*|[.!?:;,()/\n]")
_ARTICLES = ("a", "an", "the", "my", "our")
_PREPOSITIONS = ("to", "for", "with", "on", "from", "via")
_WORDS_READ = 120
_SHORTEST_NAME = 3
_FOLDERS_TRIED = 4
_TOP_FILES = 3
_NEARBY_FILES = 10
_MEMBERS_SAMPLED = 24

_MOST_MEMBERS = 0.6
"""A file that names this share of a family is where its members are registered."""

_NAMED_FOR_PRODUCTS = 0.4
"""The least share of members whose names are no English words. Many products have one, as Slack and Signal do."""


class NewName(NamedTuple):
    """A name of the request that the code lacks."""

    written: str
    kinds: list[str]
    """Stems of the words that say what it is: "integration" in "a Gotify integration" or "integration for Gotify"."""

    may_be_adjective: bool
    """It is in lower case and follows an article, as in "an unsaved draft"."""


def new_names(request: Request, repository: IndexedRepository) -> list[NewName]:
    """Find the request's names that no source file, configuration file or path has.

    A name has a capital inside a sentence, or it is no English word and stands where a noun does. Two in a row are one.
    """
    tokens = _WORD_OR_STOP.findall(request.prose)[:_WORDS_READ]
    spans: list[tuple[int, int]] = []
    for place, token in enumerate(tokens):
        if _is_name(token, after=tokens[place - 1] if place else "."):
            continues = spans and spans[-1][1] == place and token[0].isupper() == tokens[place - 1][0].isupper()
            spans.append((spans.pop()[0] if continues else place, place + 1))
    names: dict[str, NewName] = {}
    for start, end in spans:
        written = " ".join(tokens[start:end])
        if _is_absent(written, repository):
            kinds = list(takewhile(str.isalpha, tokens[end : end + 2]))
            if kinds and kinds[0].endswith("s"):
                kinds = kinds[:1]  # A plural ends the name's phrase, as in "AVIF pictures attached to an issue".
            if start >= 2 and tokens[start - 1].lower() in _PREPOSITIONS:
                kinds.append(tokens[start - 2])
            may_be_adjective = written.islower() and tokens[start - 1].lower() in _ARTICLES
            name = names.setdefault(written.lower(), NewName(written, [], may_be_adjective))
            name.kinds.extend(stem(word.lower()) for word in kinds if word.isalpha() and not _is_common(word))
    return list(names.values())


def family_joined(
    names: list[NewName], result: RankingResult, repository: IndexedRepository
) -> tuple[NewName, CodeFamily] | None:
    """Find the family that one of the names joins, if the request points to one.

    The family's members must be named for products. The request points to it if the word beside the name is its folder
    or affix, or if a top file of the ranking registers it.
    """
    named = [(name, family) for name in names for kind in name.kinds for family in _families_called(kind, repository)]
    named = [(name, family) for name, family in named if _is_named_for_products(family)]
    if named:
        return max(named, key=lambda pair: len(pair[1].members))
    if len(names) != 1 or names[0].may_be_adjective:
        return None
    top_files = list(islice(result.ranking.files, _TOP_FILES))
    nearby = [
        family for path in islice(result.ranking.files, _NEARBY_FILES) for family in families_of(path, repository)
    ]
    registered = [
        family
        for family in [*large_families(repository), *nearby]
        if _is_named_for_products(family) and _is_registered_in(top_files, family, repository)
    ]
    return (names[0], max(registered, key=lambda family: len(family.members))) if registered else None


def _is_name(word: str, *, after: str) -> bool:
    if len(word) < _SHORTEST_NAME or not (word.isascii() and word.isalnum() and word[0].isalpha()) or _is_common(word):
        return False
    is_english = stem(word.lower()) in ordinary_stems()
    if word[0].isupper():
        return after not in ".!?:;\n" or not is_english
    return not is_english and after.lower() in (*_ARTICLES, *_PREPOSITIONS, "add", "support")


def _is_common(word: str) -> bool:
    return word.lower() in STOP_WORDS or stem(word.lower()) in plain_stems()


def _is_absent(name: str, repository: IndexedRepository) -> bool:
    spellings = (name, name.replace(" ", "").lower())
    return not any(
        repository.files_containing(each) or repository.index.having("paths", stems_of(each)) for each in spellings
    )


def _families_called(kind: str, repository: IndexedRepository) -> Iterator[CodeFamily]:
    """Yield the families that have this stem in the name of their folder, or in their files' common affix."""
    files = repository.index.having("paths", [kind])
    paths = [file.path for file in files if file.kind in ("source", "config", "translation")]
    folders = {path: _family_folder(path, kind) for path in paths}
    for folder, _ in Counter(folders.values()).most_common(_FOLDERS_TRIED):
        inside = [path for path in paths if folders[path] == folder]
        named = [path for path in inside if kind in stems_of(stem_of(path))]
        seeds = dict.fromkeys(most_typical(each) for each in (named, inside) if each)
        for family in (family for seed in seeds for family in families_of(seed, repository)):
            # In `protocol/*Decoder.java`, most members would be called `XProtocol`: the affix is too short.
            in_members = sum(kind in stems_of(member.name) for member in family.members)
            in_pattern = kind in stems_of("/".join(family.name.rstrip("/").split("/")[-2:]))
            if in_pattern and 2 * in_members < len(family.members):
                yield family


def _family_folder(path: str, kind: str) -> str:
    """Give the innermost folder that has the stem in its name, or else the file's own folder."""
    parts = path.split("/")[:-1]
    depths = [depth for depth, part in enumerate(parts, 1) if kind in stems_of(part)]
    return "/".join(parts[: depths[-1]]) if depths else folder_prefix(path)


def _is_named_for_products(family: CodeFamily) -> bool:
    unusual = sum(not ordinary_stems().issuperset(stems_of(member.name)) for member in family.members)
    return unusual >= _NAMED_FOR_PRODUCTS * len(family.members)


def _is_registered_in(paths: list[str], family: CodeFamily, repository: IndexedRepository) -> bool:
    shares = family_share_by_file(family.members[:: len(family.members) // _MEMBERS_SAMPLED + 1], repository)
    return any(shares.get(path, 0) >= _MOST_MEMBERS for path in paths)


# The files to create: copies of a sibling's own files, and a migration if the sibling is a stored field.


def propose_files(
    footprints: Sequence[TracedSibling], name: str | None, ledger: Ledger, repository: IndexedRepository
) -> list[NewFile]:
    """List the files that one more thing like these siblings needs. `name` is what the request calls it."""
    proposed = [
        file
        for footprint in footprints
        for file in (*_own_files(footprint, name or PLACEHOLDER, repository), *_migration(footprint, repository))
    ]
    distinct = {file.path: file for file in proposed if file.path not in repository}
    files = sorted(distinct.values(), key=lambda file: file.kind == "test")[:MAX_NEW_FILES]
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


def _own_files(footprint: TracedSibling, name: str, repository: IndexedRepository) -> Iterator[NewFile]:
    member = footprint.member
    own = [site.path for site in footprint.sites.values() if site.is_own and stem_of(site.path) != "__init__"]
    # A locale's file is named for its code and not for its language, so the one that is asked for may be there already.
    if member.path not in own or text_kind_of(member.path) == "messages":
        return
    if footprint.is_broad:  # Elsewhere a common word in a file's name, as in `MqttClient`, means something else.
        folder = footprint.group.folder if footprint.group else folder_prefix(member.path)
        own = [path for path in own if folder_prefix(path) == folder or path.startswith(f"{folder}{member.name}/")]
    for path in sorted(own, key=lambda path: (path != member.path, path.count("/"))):
        kind = repository.index.kind_of(path)
        if kind in ("source", "config", "translation", "test"):
            yield NewFile(
                path=replace_in_same_style(path, member.name, name),
                like=path,
                kind="test" if kind == "test" else "member",
            )


def _migration(footprint: TracedSibling, repository: IndexedRepository) -> Iterator[NewFile]:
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
