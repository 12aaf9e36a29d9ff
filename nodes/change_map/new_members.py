"""Find the new thing that a request names, the similar files or folders that it joins, and the files to create."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from configs.data_files import ordinary_stems
from nodes.change_map.families import CodeFamily, families_of, family_share_by_file, large_families, most_typical
from nodes.change_map.siblings import TracedSibling, owner_stems
from nodes.common.evidence import EvidenceLog
from nodes.common.spellings import PLACEHOLDER, replace_in_same_style
from nodes.common.words import STOP_WORDS, stem, stems_of, words
from nodes.ranking.entries import RankingResult
from nodes.ranking.query import generic_stems
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import extension_of, is_migration, text_kind_of
from nodes.repository.paths import folder_prefix, stem_of
from state.ranked import MAX_NEW_FILES, NewFile
from state.request import Request

_WORD_OR_PUNCTUATION = re.compile(r"\w+(?:-\w+)*|[.!?:;,()/\n]")
_ARTICLES = ("a", "an", "the", "my", "our")
_PREPOSITIONS = ("to", "for", "with", "on", "from", "via")
_MAX_WORDS_READ = 120
_MIN_NAME_LENGTH = 3
_MAX_FOLDERS_TRIED = 4
_TOP_FILES = 3
_NEARBY_FILES = 10
_MEMBERS_SAMPLED = 24

_MIN_REGISTERED_SHARE = 0.6
"""A file that names this share of a set of similar things is where they are registered."""

_MIN_PRODUCT_NAME_SHARE = 0.4
"""The least share of members whose names are no English words. Many products have one, as Slack and Signal do."""


class NewName(NamedTuple):
    """A name in the request that the code does not have yet."""

    written: str
    kinds: list[str]
    """Stems of the words that say what it is: "integration" in "a Gotify integration" or "integration for Gotify"."""

    may_be_adjective: bool
    """It is in lower case and follows an article, as in "an unsaved draft"."""


def new_names(request: Request, repository: IndexedRepository) -> list[NewName]:
    """Find the request's names that no source file, configuration file or path has.

    A name has a capital inside a sentence, or it is no English word and stands where a noun does. Two in a row are one.
    """
    tokens = _WORD_OR_PUNCTUATION.findall(request.prose)[:_MAX_WORDS_READ]
    spans: list[tuple[int, int]] = []
    for index, token in enumerate(tokens):
        if _is_name(token, after=tokens[index - 1] if index else "."):
            continues = spans and spans[-1][1] == index and token[0].isupper() == tokens[index - 1][0].isupper()
            spans.append((spans.pop()[0] if continues else index, index + 1))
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


def family_to_join(
    names: list[NewName], result: RankingResult, repository: IndexedRepository
) -> tuple[NewName, CodeFamily] | None:
    """Find the set of similar files or folders, such as one for each integration, that one of the names joins, if the
    request points to one.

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
    """Tell whether a word looks like a proper name, given the word or punctuation mark that it comes `after`."""
    if (
        len(word) < _MIN_NAME_LENGTH
        or not (word.isascii() and word.isalnum() and word[0].isalpha())
        or _is_common(word)
    ):
        return False
    is_english = stem(word.lower()) in ordinary_stems()
    if word[0].isupper():
        return after not in ".!?:;\n" or not is_english
    return not is_english and after.lower() in (*_ARTICLES, *_PREPOSITIONS, "add", "support")


def _is_common(word: str) -> bool:
    """Tell whether a word is a stop word, or one that any request may have."""
    return word.lower() in STOP_WORDS or stem(word.lower()) in generic_stems()


def _is_absent(name: str, repository: IndexedRepository) -> bool:
    """Tell whether no source file and no path has this name, with or without its spaces."""
    spellings = (name, name.replace(" ", "").lower())
    return not any(
        repository.files_containing(spelling) or repository.index.files_with_stems("paths", stems_of(spelling))
        for spelling in spellings
    )


def _families_called(kind_stem: str, repository: IndexedRepository) -> Iterator[CodeFamily]:
    """Yield the sets of similar files or folders that have this stem in the name of their folder, or in their files'
    common affix.
    """
    files = repository.index.files_with_stems("paths", [kind_stem])
    paths = [file.path for file in files if file.kind in ("source", "config", "translation")]
    folders = {path: _family_folder(path, kind_stem) for path in paths}
    for folder, _ in Counter(folders.values()).most_common(_MAX_FOLDERS_TRIED):
        inside = [path for path in paths if folders[path] == folder]
        named = [path for path in inside if kind_stem in stems_of(stem_of(path))]
        typical_files = dict.fromkeys(most_typical(candidates) for candidates in (named, inside) if candidates)
        for family in (family for typical in typical_files for family in families_of(typical, repository)):
            # In `protocol/*Decoder.java`, most members would be called `XProtocol`: the affix is too short.
            in_members = sum(kind_stem in stems_of(member.name) for member in family.members)
            in_pattern = kind_stem in stems_of("/".join(family.name.rstrip("/").split("/")[-2:]))
            if in_pattern and 2 * in_members < len(family.members):
                yield family


def _family_folder(path: str, kind: str) -> str:
    """Give the innermost folder that has the stem in its name, or else the file's own folder."""
    parts = path.split("/")[:-1]
    depths = [depth for depth, part in enumerate(parts, 1) if kind in stems_of(part)]
    return "/".join(parts[: depths[-1]]) if depths else folder_prefix(path)


def _is_named_for_products(family: CodeFamily) -> bool:
    """Tell whether enough members have names that are not English words, as products such as Gotify do."""
    unusual = sum(not ordinary_stems().issuperset(stems_of(member.name)) for member in family.members)
    return unusual >= _MIN_PRODUCT_NAME_SHARE * len(family.members)


def _is_registered_in(paths: list[str], family: CodeFamily, repository: IndexedRepository) -> bool:
    """Tell whether one of these files registers a set of similar files or folders, as a list or a switch does.

    A file counts if it names `_MIN_REGISTERED_SHARE` of an evenly spread sample of at most `_MEMBERS_SAMPLED` of them.
    """
    shares = family_share_by_file(family.members[:: len(family.members) // _MEMBERS_SAMPLED + 1], repository)
    return any(shares.get(path, 0) >= _MIN_REGISTERED_SHARE for path in paths)


# The files to create: copies of an existing thing's own files, and a migration if that thing is a stored field.


def propose_files(
    siblings: Sequence[TracedSibling], name: str | None, evidence_log: EvidenceLog, repository: IndexedRepository
) -> list[NewFile]:
    """List the files that one more thing like these existing ones (`siblings`) needs.

    `name` is what the request calls it.
    """
    proposed = [
        file
        for sibling in siblings
        for file in (
            *_copies_of_own_files(sibling, name or PLACEHOLDER, repository),
            *_migration_for_field(sibling, repository),
        )
    ]
    distinct = {file.path: file for file in proposed if file.path not in repository}
    files = sorted(distinct.values(), key=lambda file: file.kind == "test")[:MAX_NEW_FILES]
    for file in files:
        file.evidence = (
            repository.cite(evidence_log, file.like, _first_line(file.like, repository)) if file.like else []
        )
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


def _copies_of_own_files(sibling: TracedSibling, name: str, repository: IndexedRepository) -> Iterator[NewFile]:
    """Yield a new file for each file that is named after the thing to copy, with `name` in place of its name."""
    member = sibling.member
    own_files = [
        place.path for place in sibling.places.values() if place.is_own_file and stem_of(place.path) != "__init__"
    ]
    # A locale's file is named for its code and not for its language, so the one that is asked for may be there already.
    if member.path not in own_files or text_kind_of(member.path) == "messages":
        return
    if sibling.is_ambiguous:  # Elsewhere a common word in a file's name, as in `MqttClient`, means something else.
        folder = sibling.family.folder if sibling.family else folder_prefix(member.path)
        own_files = [
            path for path in own_files if folder_prefix(path) == folder or path.startswith(f"{folder}{member.name}/")
        ]
    for path in sorted(own_files, key=lambda path: (path != member.path, path.count("/"))):
        kind = repository.index.kind_of(path)
        if kind in ("source", "config", "translation", "test"):
            yield NewFile(
                path=replace_in_same_style(path, member.name, name),
                like=path,
                kind="test" if kind == "test" else "member",
            )


def _migration_for_field(sibling: TracedSibling, repository: IndexedRepository) -> Iterator[NewFile]:
    """Yield a migration if the thing to copy is a field that a migration or a schema names together with its owner."""
    family = sibling.family
    if not family or family.member_kind != "field" or not family.owner:
        return
    owner, joined = owner_stems(family.owner), set(stems_of("".join(words(family.owner))))
    schema_files = []
    for place in sibling.places.values():
        if place.is_whole and (is_migration(place.path) or _is_schema(place.path)):
            stems = set(stems_of(repository.text(place.path)))
            if (owner and owner <= stems) or joined <= stems:
                schema_files.append(place.path)
    folders = Counter(migration_folder(path) for path in schema_files if is_migration(path))
    if schema_files and not folders:  # Only the schema has it, which tells the folder only if there is just one.
        folders = Counter(migration_folder(path) for path in repository.index.by_path if is_migration(path))
        if len(folders) > 1:
            return
    for folder, _ in folders.most_common(1):
        yield from next_migration(folder, repository)


def _is_schema(path: str) -> bool:
    """Tell whether a file declares a whole database schema, as `schema.rb` or a Prisma file does."""
    return extension_of(path) == "prisma" or (stem_of(path) == "schema" and extension_of(path) in ("sql", "rb"))


def _first_line(path: str, repository: IndexedRepository) -> int:
    """Return the line to cite for a whole file: that of its first definition, or else the first that is not blank."""
    non_blank = (number for number, line in enumerate(repository.text(path).split("\n", 50), 1) if line.strip())
    return next((definition.line for definition in repository.index.symbols(path)), next(non_blank, 1))
