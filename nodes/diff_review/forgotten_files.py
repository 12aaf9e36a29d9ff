"""Finds the files that a change may have forgotten, and gathers the features by which a fitted model scores them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from nodes.change_map.families import CodeFamily, Member, families_in, families_of, family_share_by_file
from nodes.code.outline import outline_of
from nodes.code.resolver import module_name
from nodes.common.evidence import matches_with_lines
from nodes.common.spellings import casings_of, mentions_of
from nodes.common.words import stems_of
from nodes.diff_review.diff import Edit
from nodes.diff_review.findings import Cause, DiffFinding
from nodes.ranking.model import Features
from nodes.repository.index.history import changed_together
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import extension_of, is_migration, is_view, language_of, text_kind_of
from nodes.repository.paths import folder_prefix, stem_of

# Added members.


_MEMBER_ACCESS = re.compile(r"\b([A-Za-z_]\w{1,40})[?!]?(?:\.|::|->)([A-Za-z_]\w{2,60})")
_QUOTED = re.compile(r"""["'`]/?([\w-]+)/?(?=["'`])""")
"""A new key may well be a word that the file's comments and messages had before."""

_NAME = re.compile(r"[\w-]+")
_NEAREST_SAMPLED = 5
_DISTANT_SAMPLED = 5
_MAX_ADDED_PER_FAMILY = 2


@dataclass(frozen=True, eq=False)
class AddedMember:
    """Something that the change adds to a group of like things, such as an enum value, flag, field or plugin file."""

    member: Member
    group: CodeFamily
    existing: list[Member]
    """A sample of the members that were there before, nearest first."""

    is_use: bool = False
    """The file only uses it, as it does the existing members: on the same object, or as a message id."""


def added_members_in(edit: Edit, repository: IndexedRepository) -> Iterator[AddedMember]:
    """Find what one edit adds to groups of like things: a file among similar files, or a name declared or used among
    others.
    """
    if not repository.is_editable(edit.path) or is_migration(edit.path):
        return
    if edit.old_path is None:
        for group in families_of(edit.path, repository):
            new_file = next(member for member in group.members if member.path == edit.path)
            older = [
                member for member in group.members if member != new_file and member.path in repository.history.touching
            ]
            yield AddedMember(
                new_file,
                group,
                _sample_siblings(
                    sorted(older or group.members, key=lambda member: repository.age_of(member.path)), new_file
                ),
            )
    old_words = set(_NAME.findall(edit.old_text)) | set(re.findall(r"\w+", edit.old_text))
    quoted = set(_QUOTED.findall(edit.old_text))
    is_code = repository.index.kind_of(edit.path) == "source"
    declared = families_in(edit.path, repository) if edit.old_path else []
    for group in [*declared, *_families_of_uses(edit)]:
        old_names = quoted if group.kind == "keys" and group in declared and is_code else old_words
        is_new = {
            member: member.line in edit.added and old_names.isdisjoint({member.name, f"--{member.name}"})
            for member in group.members
        }
        if not edit.old_path:  # In a new file, what the rest of the repository does not have.
            is_new = {member: len(repository.files_containing(member.name)) == 1 for member in group.members}
        existing = [member for member in group.members if not is_new[member]]
        if not existing:
            continue
        for member in [member for member in group.members if is_new[member]][:_MAX_ADDED_PER_FAMILY]:
            nearest = sorted(existing, key=lambda sibling: abs(sibling.line - member.line))
            yield AddedMember(member, group, _sample_siblings(nearest, member), group not in declared)


def _sample_siblings(ordered: list[Member], added: Member) -> list[Member]:
    """Sample the members other than the added one: the first few, and a few more spread evenly over the rest."""
    others = [member for member in ordered if member != added]
    rest = others[_NEAREST_SAMPLED:]
    return others[:_NEAREST_SAMPLED] + rest[:: len(rest) // _DISTANT_SAMPLED + 1]


def _families_of_uses(edit: Edit) -> Iterator[CodeFamily]:
    """Group the names that a file uses: the attributes of each object (`config.a`, `config.b`), and the message ids."""
    if not language_of(edit.path) or not edit.added:
        return
    by_receiver: dict[str, dict[str, Member]] = defaultdict(dict)
    outline = outline_of(edit.path, edit.text)
    for line, match in matches_with_lines(_MEMBER_ACCESS, edit.text):
        if not outline.is_import(line):
            by_receiver[match[1]].setdefault(match[2], Member(match[2], edit.path, line))
    for key in outline.keys:
        if key.kind == "message" and _NAME.fullmatch(name := key.text.rpartition(".")[2]):
            by_receiver[""].setdefault(name, Member(name, edit.path, key.line))
    for receiver, members in by_receiver.items():
        if len(members) > 1:
            yield CodeFamily("keys", receiver, list(members.values()), member_kind="use" if receiver else "message")


# Candidate files.

_MAX_COMMITS = 60
_MAX_FILES_IN_COMMIT = 30
_MAX_USING_FILES = 25
_MAX_SUSPECTS = 80
_MIN_SIBLING_SHARE = 0.3


@dataclass
class Suspect:
    """An unchanged file that the change may have forgotten, with its features for scoring and the possible findings."""

    features: Features = field(default_factory=lambda: defaultdict(float))
    causes: list[DiffFinding] = field(default_factory=list)
    """Each with a rough weight as its chance."""

    added_member_of: dict[DiffFinding, AddedMember] = field(default_factory=dict)

    def note(self, **values: float) -> None:
        """Record features of this file, keeping the highest value seen for each."""
        self.features.update({name: max(value, self.features[name]) for name, value in values.items()})


def find_suspects(
    edits: Sequence[Edit], added_members: Sequence[AddedMember], changed: set[str], repository: IndexedRepository
) -> dict[str, Suspect]:
    """Find the unchanged files that the change may have forgotten, by path, each with its features for scoring.

    They name others of an added member's kind, often change with an edited file, or use a changed definition.
    """
    suspects: dict[str, Suspect] = defaultdict(Suspect)
    for added in added_members:
        _add_sibling_features(added, changed, suspects, repository)
    for edit in edits:
        _add_history_features(edit, changed, suspects, repository)
        _add_caller_features(edit, suspects, repository)
    unchanged = [
        path for path in suspects if path not in changed and repository.is_editable(path) and not is_migration(path)
    ]
    likeliest = sorted(unchanged, key=lambda path: (-sum(cause.chance for cause in suspects[path].causes), path))
    kept = {path: suspects[path] for path in likeliest[:_MAX_SUSPECTS]}
    _add_proximity_features(edits, kept, repository)
    # The divisors scale each feature to about 1. The weights were fitted with them.
    for path, suspect in kept.items():
        suspect.note(
            base=1,
            changed_files=math.log1p(sum(repository.is_editable(edit.path) for edit in edits)) / 2,
            size=math.log1p(repository.index.by_path[path].length) / 8,
            activity=math.log1p(repository.history.activity(path)) / 3,
            is_catalogue=text_kind_of(path) == "messages",
            is_view=is_view(path),
            is_config=repository.index.kind_of(path) == "config",
        )
    return kept


def strongest_finding(suspect: Suspect, chance: float, repository: IndexedRepository) -> DiffFinding:
    """Return the suspected file's strongest finding with this probability, at the line of the nearest similar member
    that it names.
    """
    cause = max(suspect.causes, key=lambda item: item.chance)
    about_siblings = sorted(suspect.added_member_of, key=lambda item: -item.chance)
    for source in about_siblings[:1] if cause not in about_siblings else [cause]:
        text = repository.text(cause.path)
        mentions = (
            (sibling, mention)
            for sibling in suspect.added_member_of[source].existing
            for mention in sorted(mentions_of(sibling.name, text), key=lambda item: not item.is_whole)
        )
        if first := next(mentions, None):
            return replace(
                cause, chance=chance, line=first[1].line, other=first[0].name if cause is source else cause.other
            )
    return replace(cause, chance=chance)


def _add_sibling_features(
    added: AddedMember, changed: set[str], suspects: dict[str, Suspect], repository: IndexedRepository
) -> None:
    """Suspect each file that names the existing members of an added member's kind but not the member, and record its
    features.

    The `register_*` features measure how much the file looks like a place where all such members are registered.
    """
    member = added.member
    group = added.group
    existing = added.existing
    files_with_member = repository.files_containing(member.name)
    shares = family_share_by_file(existing, repository)
    is_novel = files_with_member <= changed
    if added.is_use and not is_novel:
        return
    is_undefined = (
        added.is_use
        and not _is_defined(member.name, repository)
        and (group.member_kind != "message" or not any(text_kind_of(path) == "messages" for path in files_with_member))
    )
    defining_files = Counter(
        path
        for sibling in existing
        if is_undefined
        for path in {other.path for other in repository.index.definitions(sibling.name, in_tests=False)}
    )
    near = family_share_by_file(existing[:2], repository)
    support = len(existing) / (len(existing) + 2)  # Few existing members are weak evidence.
    rivals = [
        path for path, share in shares.items() if share >= 0.6 and path not in files_with_member and path not in changed
    ]
    already_updated = sum(shares.get(path, 0) >= 0.5 for path in files_with_member - {member.path})
    rarity = sum(len(repository.files_containing(sibling.name)) <= _MAX_USING_FILES for sibling in existing) / (
        len(existing) or 1
    )
    for path, share in shares.items():
        if (
            share < _MIN_SIBLING_SHARE
            or path in files_with_member
            or (group.has_own_files and any(path == other.path for other in group.members))
        ):
            continue
        strength = share**2 * support
        uniqueness = 1 / math.sqrt(len(rivals) or 1)  # Lower where many other files name most of them too.
        defines = (
            defining_files[path] / len(existing)
            if group.member_kind != "message"
            else share * is_undefined * (text_kind_of(path) == "messages")
        )
        suspect = suspects[path]
        suspect.note(
            **{f"register_{'use' if added.is_use else group.kind}": strength * uniqueness},
            register=strength,
            register_alone=strength * uniqueness,
            register_rare=strength * rarity * uniqueness,
            register_novel=strength * is_novel * uniqueness,
            register_followed=strength * min(already_updated, 3) / 3,
            register_unused=strength * uniqueness * (len(files_with_member) <= 1 and not added.is_use),
            register_near=near.get(path, 0) * uniqueness * rarity,
            register_whole=(share > 0.95) * support * rarity,
            defines_the_rest=defines * support,
        )
        suspect.features["register_sum"] = math.log1p(
            math.expm1(suspect.features["register_sum"]) + strength * uniqueness
        )
        kind = Cause.UNDEFINED if defines >= 0.5 else Cause.SIBLINGS
        count = sum(path in repository.files_containing(sibling.name) for sibling in existing)
        cause = DiffFinding(
            path=path,
            line=1,
            cause=kind,
            chance=strength * uniqueness + defines,
            name=member.name,
            origin=member[1:],
            times=count,
            total=len(existing),
        )
        suspect.causes.append(cause)
        suspect.added_member_of[cause] = added


def _is_defined(name: str, repository: IndexedRepository) -> bool:
    """Tell whether code outside the tests defines this name, in any casing."""
    return any(repository.index.definitions(style, in_tests=False) for style in casings_of(name))


def co_changed_files(edit: Edit, repository: IndexedRepository) -> dict[str, DiffFinding]:
    """Return a finding for each file that past commits changed with the edited one, weighted by its share of them."""
    commits = repository.history.commits_to(edit.old_path or "", latest=_MAX_COMMITS, max_files=_MAX_FILES_IN_COMMIT)
    return {
        path: DiffFinding(
            path=path,
            line=1,
            cause=Cause.HABIT,
            chance=len(shared) / (len(commits) + 2),
            origin=(edit.path, 0),
            times=len(shared),
            total=len(commits),
            commit=shared[0],
        )
        for path, shared in changed_together(commits).items()
        if path != edit.old_path and path in repository
    }


def _add_history_features(
    edit: Edit, changed: set[str], suspects: dict[str, Suspect], repository: IndexedRepository
) -> None:
    """Suspect the files that earlier commits changed with the edited one, and record how often, how lately and how
    alike.
    """
    touching = repository.history.touching
    for path, co_change in co_changed_files(edit, repository).items():
        suspect = suspects[path]
        suspect.note(
            habit=co_change.chance, habit_in_turn=co_change.times / (min(len(touching[path]), _MAX_COMMITS) + 2)
        )
        suspect.features["habit_sum"] += co_change.chance / math.sqrt(len(changed))
        suspect.causes.append(co_change)
    for commit in touching.get(edit.old_path or "", [])[:_MAX_COMMITS]:
        shared = len(changed.intersection(commit.changed))
        similarity = (shared / (len(changed) + len(commit.changed) - shared)) ** 2
        if len(commit.changed) > _MAX_FILES_IN_COMMIT:
            continue
        for path in commit.changed:
            suspects[path].note(
                like_commit=similarity**0.5 * (shared > 1), just_now=similarity**0.25 / (1 + commit.age / 10)
            )


def _add_caller_features(edit: Edit, suspects: dict[str, Suspect], repository: IndexedRepository) -> None:
    """Suspect the files that use a definition whose first line changed, or a function whose body did."""
    old_names = set(re.findall(r"\w+", edit.old_text))
    if not edit.old_text or not repository.is_editable(edit.path):
        return
    for definition in repository.index.defined_in(edit.path):
        is_touched = definition.kind == "function" and any(
            line in edit.added for line in range(definition.first_line, definition.last_line + 1)
        )
        if definition.name in old_names and (definition.line in edit.added or is_touched):
            users = repository.files_containing(definition.name) - {edit.path}
            if len(users) > _MAX_USING_FILES:
                continue
            for path in users:
                is_declaration = definition.line in edit.added
                weight = len(users) ** -0.5
                suspects[path].note(**{"signature" if is_declaration else "caller": weight})
                line = (
                    next(
                        (
                            mention.line
                            for mention in mentions_of(definition.name, repository.text(path))
                            if mention.is_whole
                        ),
                        0,
                    )
                    if is_declaration
                    else 0
                )
                if line:
                    suspects[path].causes.append(
                        DiffFinding(
                            path=path,
                            line=line,
                            cause=Cause.SIGNATURE,
                            chance=0.6 * weight,
                            name=definition.name,
                            origin=(edit.path, definition.line),
                        )
                    )


def _add_proximity_features(edits: Sequence[Edit], suspects: dict[str, Suspect], repository: IndexedRepository) -> None:
    """Record how close each suspect is to the edited ones: by folder, name, language and mentions of each other."""
    for edit in edits:
        users = repository.files_containing(module_name(edit.path))
        stems = set(stems_of(stem_of(edit.path)))
        added_words = f" {' '.join(stems_of(' '.join(edit.added.values())[:20_000]))} "
        for path, suspect in suspects.items():
            suspect_stems = stems_of(stem_of(path))
            is_beside = folder_prefix(path) == folder_prefix(edit.path)
            suspect.note(
                beside=is_beside,
                twin=stem_of(path) == stem_of(edit.path),
                named_alike=len(stems.intersection(suspect_stems)) / (len(stems.union(suspect_stems)) or 1),
                same_language=extension_of(path) == extension_of(edit.path),
                uses_it=(path in users) / math.sqrt(len(users) or 1),
                used_by_it=(edit.path in repository.files_containing(module_name(path)))
                / math.sqrt(len(repository.files_containing(module_name(path))) or 1),
                named_in_new_lines=f" {' '.join(suspect_stems)} " in added_words,
            )
