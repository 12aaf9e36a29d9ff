"""A new name in a request, and the family of folders or files that it joins."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from configs.word_lists import ordinary_stems
from nodes.change.families import Group, groups_of, large_families, most_typical, shares_of
from nodes.common.words import STOP_WORDS, stem, stems_of
from nodes.ranking.entries import RankingResult
from nodes.ranking.vocabulary import plain_stems
from nodes.repository.indexed import IndexedRepository
from nodes.repository.paths import folder_prefix, stem_of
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
) -> tuple[NewName, Group] | None:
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
    nearby = [family for path in islice(result.ranking.files, _NEARBY_FILES) for family in groups_of(path, repository)]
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


def _families_called(kind: str, repository: IndexedRepository) -> Iterator[Group]:
    """Yield the families that have this stem in the name of their folder, or in their files' common affix."""
    files = repository.index.having("paths", [kind])
    paths = [file.path for file in files if file.kind in ("source", "config", "translation")]
    folders = {path: _family_folder(path, kind) for path in paths}
    for folder, _ in Counter(folders.values()).most_common(_FOLDERS_TRIED):
        inside = [path for path in paths if folders[path] == folder]
        named = [path for path in inside if kind in stems_of(stem_of(path))]
        seeds = dict.fromkeys(most_typical(each) for each in (named, inside) if each)
        for family in (family for seed in seeds for family in groups_of(seed, repository)):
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


def _is_named_for_products(family: Group) -> bool:
    unusual = sum(not ordinary_stems().issuperset(stems_of(member.name)) for member in family.members)
    return unusual >= _NAMED_FOR_PRODUCTS * len(family.members)


def _is_registered_in(paths: list[str], family: Group, repository: IndexedRepository) -> bool:
    shares = shares_of(family.members[:: len(family.members) // _MEMBERS_SAMPLED + 1], repository)
    return any(shares.get(path, 0) >= _MOST_MEMBERS for path in paths)
