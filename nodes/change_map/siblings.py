"""The siblings as the brief gives them."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from statistics import median

from nodes.change_map.families import (
    CodeFamily,
    Member,
    additions_to,
    commit_that_added,
    families_in,
    families_of,
    family_share_by_file,
)
from nodes.code.line_kinds import is_comment_line, is_preamble
from nodes.code.outline import outline_of
from nodes.common.evidence import Ledger
from nodes.common.spellings import Mention, casings_of, is_named_in, mentions_of
from nodes.common.words import stems_of, words
from nodes.ranking.entries import role_of
from nodes.ranking.precedents import LikelyChange
from nodes.repository.index.history import Commit
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import is_migration, language_of
from nodes.repository.paths import folder_prefix, stem_of
from state.code import UNNAMED, Definition
from state.ranked import Family, Sibling, SiblingUse

# Every place where one thing stands, in any spelling and layer, told apart from its namesakes.


_BROAD = 12
"""A name in more source files than this needs its owner, or its fellow members, beside it."""

_COMPANIONS = 12
_NEARBY_LINES = 25
_ENOUGH_COMPANY = 0.25
_SHORT = 3
_NOT_OF_AN_OWNER = frozenset(stems_of("model models schema base entity dto type data item create update in out i"))
_RECEIVER = re.compile(r"(\w+)[?!]?(?:\.|->|::)\w*$")


@dataclass(frozen=True)
class Site:
    """One file of a footprint."""

    path: str
    lines: list[int]
    line: int
    """The one beside which a new member would go."""

    spelling: str
    """The name as that line writes it. It is empty, as `lines` is, if only the file's path has the name."""

    is_own: bool
    """The file is named for the member, so a new member gets one of its own."""

    is_whole: bool
    company: float
    """How much of the rest of the family the file names."""


class TracedSibling:
    def __init__(self, member: Member, group: CodeFamily | None, repository: IndexedRepository) -> None:
        self.member, self.group, self._repository = member, group, repository
        others = [other for other in group.members if other.name != member.name] if group else []
        self._companions = _spread_over(others, member)
        self._company = family_share_by_file(self._companions, repository)
        self._owner = owner_stems(group.owner if group else None)

    @cached_property
    def sites(self) -> dict[str, Site]:
        """The member's own file first, and then those with most of its family."""
        paths = sorted(self._holders(), key=lambda path: (path != self.member.path, -self._company.get(path, 0), path))
        found = (self._site(path) for path in paths if self._may_be_ours(path))
        return {site.path: site for site in found if site}

    @cached_property
    def is_broad(self) -> bool:
        """Whether the name is so short or so common that it has other meanings."""
        name = self.member.name
        return len(name) <= _SHORT or len(self._repository.files_containing(name)) > _BROAD * len(words(name))

    @cached_property
    def rivals(self) -> list[Definition]:
        """The types that have a member of the same name, and nothing else to do with this one's owner."""
        index, styles = self._repository.index, casings_of(self.member.name) if self._owner else []
        namesakes = [found for style in styles for found in index.definitions(style, in_tests=False)]
        strangers = [each for each in namesakes if each.owner not in (None, UNNAMED) and each.kind != "function"]
        types = [found for each in strangers for found in index.symbols(each.path) if found.name == each.owner]
        return [found for found in types if not self._owner & owner_stems(found.name) and not self._is_twin(found)]

    def _is_twin(self, other: Definition) -> bool:
        """A form or a record for the same data has another name, but it names the owner or has its members."""
        lines = self._repository.text(other.path).split("\n")[other.line - 1 : other.last_line]
        own = {
            "".join(words(each.name))
            for each in self._repository.index.defined_in(other.path)
            if each.owner == other.name
        }
        shared = sum("".join(words(companion.name)) in own for companion in self._companions)
        return self._owner <= set(stems_of(lines[0] if lines else "")) or shared >= max(2, 0.6 * len(self._companions))

    def _holders(self) -> set[str]:
        """The index knows `PlanToEat` by three words, so the spellings that turn up are looked for in turn."""
        name, repository = self.member.name, self._repository
        holders = repository.all_files_containing(name)
        texts = [repository.text(path) for path in [self.member.path, *sorted(holders)[:3]]]
        spellings = {" ".join(words(text[each.start : each.end])) for text in texts for each in mentions_of(name, text)}
        return holders.union(*map(repository.all_files_containing, spellings - {" ".join(words(name))}))

    def _may_be_ours(self, path: str) -> bool:
        if path == self.member.path or not self.is_broad or self._is_named_for_it(path):
            return True
        return self._company.get(path, 0) >= _ENOUGH_COMPANY or path in self._owners_files or not self._companions

    @cached_property
    def _owners_files(self) -> set[str]:
        found = [self._repository.all_files_containing(stem) for stem in self._owner]
        return set.intersection(*found) if found else set()

    def _is_named_for_it(self, path: str) -> bool:
        name, has_own_files = self.member.name, not self.group or self.group.has_own_files
        may_be = has_own_files or (not self.is_broad and self.group is not None and self.group.sort != "field")
        return may_be and is_named_in(name, path) and not is_migration(path)

    def _site(self, path: str) -> Site | None:
        text, is_own = self._repository.text(path), self._is_named_for_it(path)
        lines = text.split("\n")
        is_code = language_of(path) not in (None, "HTML")
        mentions = [
            mention
            for mention in mentions_of(self.member.name, text)
            if not (is_code and is_comment_line(lines[mention.line - 1])) and self._is_ours(mention, path, text, lines)
        ]
        if not mentions:
            return Site(path, [], 1, "", True, False, 0) if is_own and text else None
        best = max(mentions, key=lambda mention: self._merit(mention, path, lines))
        numbers = list(dict.fromkeys(mention.line for mention in mentions))
        return Site(
            path, numbers, best.line, text[best.start : best.end], is_own, best.is_whole, self._company.get(path, 0)
        )

    def _is_ours(self, mention: Mention, path: str, text: str, lines: list[str]) -> bool:
        if (path, mention.line) == self.member[1:]:
            return True
        if self.group and self.group.sort == "function" and not mention.is_whole:
            return False  # `getMemoVisibility` is another function than `getMemo`.
        before, after = text[max(mention.start - 80, 0) : mention.start], text[mention.end : mention.end + 1]
        if len(self.member.name) <= _SHORT and not (
            mention.is_whole and (after in "\"'`:.,/ \n" or before[-1:] in "\"'")
        ):
            return False
        if self.is_broad and self._companions and not self._is_among_family(mention, path, lines):
            return False
        if self._is_only_a_word_in(path) and not (self._companions and self._is_among_family(mention, path, lines)):
            return False
        if not self.rivals:
            return True
        if any(each.path == path and each.line <= mention.line <= each.last_line for each in self.rivals):
            return False
        receiver = _RECEIVER.search(before)
        for clue in (receiver[1] if receiver else "", path.rpartition("/")[2], text):
            stems = _stems_in(clue)
            if stems & self._owner:
                return True
            if any(theirs and theirs <= stems for theirs in (owner_stems(each.name) for each in self.rivals)):
                return False
        return True

    def _is_only_a_word_in(self, path: str) -> bool:
        """Tell whether this is a one-word name from the code, in a file that is not code, such as a CI workflow."""
        kind_of = self._repository.index.kind_of
        if len(words(self.member.name)) > 1 or self._is_named_for_it(self.member.path):
            return False
        return kind_of(self.member.path) == "source" and kind_of(path) not in ("source", "test")

    def _is_among_family(self, mention: Mention, path: str, lines: list[str]) -> bool:
        """A common word is this member only where its owner or its fellows stand close by."""
        if not mention.is_whole and self.group and self.group.sort == "field":
            return False
        near = " ".join(lines[max(mention.line - _NEARBY_LINES, 0) : mention.line + _NEARBY_LINES])[:6000]
        if self._owner and self._owner <= set(stems_of(f"{path} {near}")):
            return True
        return self._is_named_for_it(path) or sum(is_named_in(each.name, near) for each in self._companions) >= min(
            2, len(self._companions)
        )

    def _merit(self, mention: Mention, path: str, lines: list[str]) -> tuple[bool, ...]:
        """Its declaration, or else a use of the very name outside the imports."""
        is_test = path.endswith(".rs") and outline_of(path, "\n".join(lines)).is_test(mention.line)
        is_home = (path, mention.line) == self.member[1:]
        return is_home, not is_test, not is_preamble(lines[mention.line - 1]), mention.is_whole


@lru_cache(maxsize=8)
def _stems_in(text: str) -> frozenset[str]:
    """Stem a file once, and not again for each mention in it."""
    return frozenset(stems_of(text))


def _spread_over(others: list[Member], member: Member) -> list[Member]:
    """The member's neighbours, and some from all over its family."""
    nearest = sorted(others, key=lambda other: abs(other.line - member.line))[: _COMPANIONS // 2]
    return list(dict.fromkeys([*nearest, *others[:: max(2 * len(others) // _COMPANIONS, 1)]]))[:_COMPANIONS]


def owner_stems(owner: str | None) -> set[str]:
    """Give the stems that tell one owner from another: `ToolModel` and `ToolOut` both give "tool"."""
    return set(stems_of(owner or "")) - _NOT_OF_AN_OWNER


# Finding the thing that a caller names with `--like`: a name, `Owner.name`, or a path.


_QUALIFIED = re.compile(r"(?:.*\W)?(\w+)(?:\.|::|#|->)\$?(\w+)(?:\(\))?")
_FILES_TRIED = 12

Found = tuple[Member, CodeFamily | None]


def find_named_member(written: str, beliefs: Mapping[str, float], repository: IndexedRepository) -> Found | None:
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
        for group in families_of(file, repository):
            if ends_so or (group.kind == "folders" and group.name == f"{folder_prefix(path)}*/"):
                return next(member for member in group.members if member.path == file), group
    return (Member(stem_of(path) or path, files[0], 1), None) if files else None


def _defined(name: str, repository: IndexedRepository, owner: str = "") -> Iterator[Found]:
    definitions = [found for style in casings_of(name) for found in repository.index.definitions(style, in_tests=False)]
    if owner:
        exact = [found for found in definitions if words(found.owner or stem_of(found.path)) == words(owner)]
        definitions = exact or [found for found in definitions if is_named_in(owner, found.owner or "")]
    for found in definitions[: 5 * _FILES_TRIED]:
        if repository.is_editable(found.path) and not is_migration(found.path):
            member = Member(found.name, found.path, found.line)
            yield (
                member,
                next((group for group in families_in(found.path, repository) if member in group.members), None),
            )


def _with_own_file(name: str, repository: IndexedRepository) -> Iterator[Found]:
    files = [
        file for phrase in (name, "".join(words(name))) for file in repository.index.having("paths", stems_of(phrase))
    ]
    for path in [file.path for file in files if file.kind in ("source", "config", "translation")][:_FILES_TRIED]:
        for group in families_of(path, repository):
            yield from ((member, group) for member in group.members if member.path == path and _is(member, name))


def _mentioned(name: str, beliefs: Mapping[str, float], repository: IndexedRepository) -> Iterator[Found]:
    holders = filter(repository.is_editable, repository.all_files_containing(name))
    for path in sorted(holders, key=lambda path: (-beliefs.get(path, 0), path))[:_FILES_TRIED]:
        groups = families_in(path, repository)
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


_USUAL_SPREAD = 1.5
"""A name in many more files than its family's median has other meanings, and one in many fewer is an exception."""


@dataclass
class Example:
    """A sibling, followed through the repository."""

    footprint: TracedSibling
    repository: IndexedRepository
    is_given: bool = True
    names_owner: bool = True
    """False if the caller gave a bare name, which several owners may define."""

    @cached_property
    def additions(self) -> list[Commit]:
        """The commits that added members of its family."""
        group, commits = self.footprint.group, self.repository.history.commits
        return [commits[number] for number in additions_to(group, self.repository)] if group else []

    @cached_property
    def added_by(self) -> Commit | None:
        return commit_that_added(self.footprint.member, self.footprint.group, self.repository)


def example_of(family: CodeFamily, repository: IndexedRepository) -> Example:
    """Pick the member of a family to copy: the one added last, of those that occur in a usual number of files."""
    spread = {member: len(repository.files_containing(member.name)) for member in family.members}
    usual = median(spread.values())
    ages = {
        member: repository.history.commits[number].age
        for number, members in additions_to(family, repository).items()
        for member in members
    }
    is_usual = {member: usual / _USUAL_SPREAD <= count <= usual * _USUAL_SPREAD for member, count in spread.items()}
    best = min(family.members, key=lambda each: (not is_usual[each], ages.get(each, math.inf), spread[each]))
    return Example(TracedSibling(best, family, repository), repository, is_given=False)


def likely_change(examples: Sequence[Example], chances: Mapping[str, float]) -> LikelyChange:
    """Gather what the siblings and the likely files say about the change, for choosing its precedents."""
    added_to_its_family: list[Commit] = []
    for example in examples:
        if example.footprint.group and example.footprint.group.has_own_files:
            added_to_its_family += sorted(example.additions, key=lambda commit: commit.age)
    return LikelyChange(
        chances=chances,
        has_sibling=bool(examples),
        added_a_sibling=[each.added_by for each in examples if each.added_by],
        added_to_its_family=added_to_its_family,
    )


def as_sibling(example: Example, repository: IndexedRepository, ledger: Ledger) -> Sibling:
    """Describe a sibling and its places for the brief."""
    footprint, repository = example.footprint, example.repository
    member, group = footprint.member, footprint.group
    places = [
        SiblingUse(
            path=site.path,
            line=site.line,
            lines=site.lines,
            spelling=site.spelling,
            role=role_of(site.path, repository.index.kind_of(site.path), repository.text(site.path)),
            own=site.is_own,
        )
        for site in footprint.sites.values()
    ]
    line = footprint.sites[member.path].line if member.path in footprint.sites else member.line
    return Sibling(
        name=f"{group.owner}.{member.name}" if group and group.owner else member.name,
        path=member.path,
        line=line,
        places=places,
        family=Family(kind=group.kind, name=group.name, size=len(group.members)) if group else None,
        given=example.is_given,
        namesakes=_namesakes(example),
        added_by=example.added_by.sha if example.added_by else None,
        evidence=repository.cite(ledger, member.path, line),
    )


def _namesakes(example: Example) -> list[str]:
    """List what else a bare name could mean, as `Owner.name`. A form or record for the same data is no other thing."""
    if example.names_owner:
        return []
    footprint, index = example.footprint, example.repository.index
    owners = {(rival.path, rival.name) for rival in footprint.rivals}
    found = [each for style in casings_of(footprint.member.name) for each in index.definitions(style, in_tests=False)]
    return sorted({each.label for each in found if (each.path, each.owner) in owners and not is_migration(each.path)})
