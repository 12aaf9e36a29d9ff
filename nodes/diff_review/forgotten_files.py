"""The files that a change may have forgotten, each with what speaks for it and the best cause to give."""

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

# The members that a change adds to a family, each with the members that were there before it.


_MEMBER_OF = re.compile(r"\b([A-Za-z_]\w{1,40})[?!]?(?:\.|::|->)([A-Za-z_]\w{2,60})")
_QUOTED = re.compile(r"""["'`]/?([\w-]+)/?(?=["'`])""")
"""A new key may well be a word that the file's comments and messages had before."""

_NAME = re.compile(r"[\w-]+")
_NEAREST, _FROM_ALL_OVER, _MOST_PER_FAMILY = 5, 5, 2


@dataclass(frozen=True, eq=False)
class Newcomer:
    member: Member
    group: CodeFamily
    elders: list[Member]
    """The nearest first."""

    is_use: bool = False
    """The file does not declare it. It uses it as it uses the elders, on one receiver or as a message's id."""


def newcomers_in(edit: Edit, repository: IndexedRepository) -> Iterator[Newcomer]:
    if not repository.is_editable(edit.path) or is_migration(edit.path):
        return
    if edit.old_path is None:
        for group in families_of(edit.path, repository):
            own = next(member for member in group.members if member.path == edit.path)
            older = [each for each in group.members if each != own and each.path in repository.history.touching]
            yield Newcomer(
                own, group, _sample(sorted(older or group.members, key=lambda each: repository.age_of(each.path)), own)
            )
    known = set(_NAME.findall(edit.old_text)) | set(re.findall(r"\w+", edit.old_text))
    quoted, is_code = set(_QUOTED.findall(edit.old_text)), repository.index.kind_of(edit.path) == "source"
    declared = families_in(edit.path, repository) if edit.old_path else []
    for group in [*declared, *_uses(edit)]:
        earlier = quoted if group.kind == "keys" and group in declared and is_code else known
        is_new = {m: m.line in edit.added and earlier.isdisjoint({m.name, f"--{m.name}"}) for m in group.members}
        if not edit.old_path:  # In a new file, what the rest of the repository does not have.
            is_new = {m: len(repository.files_containing(m.name)) == 1 for m in group.members}
        elders = [member for member in group.members if not is_new[member]]
        for member in [member for member in group.members if is_new[member]][: _MOST_PER_FAMILY if elders else 0]:
            nearest = sorted(elders, key=lambda elder: abs(elder.line - member.line))
            yield Newcomer(member, group, _sample(nearest, member), group not in declared)


def _sample(ordered: list[Member], newcomer: Member) -> list[Member]:
    others = [member for member in ordered if member != newcomer]
    rest = others[_NEAREST:]
    return others[:_NEAREST] + rest[:: len(rest) // _FROM_ALL_OVER + 1]


def _uses(edit: Edit) -> Iterator[CodeFamily]:
    if not language_of(edit.path) or not edit.added:
        return
    by_receiver: dict[str, dict[str, Member]] = defaultdict(dict)
    outline = outline_of(edit.path, edit.text)
    for line, found in matches_with_lines(_MEMBER_OF, edit.text):
        if not outline.is_import(line):
            by_receiver[found[1]].setdefault(found[2], Member(found[2], edit.path, line))
    for key in outline.keys:
        if key.kind == "message" and _NAME.fullmatch(name := key.text.rpartition(".")[2]):
            by_receiver[""].setdefault(name, Member(name, edit.path, key.line))
    for receiver, members in by_receiver.items():
        if len(members) > 1:
            yield CodeFamily("keys", receiver, list(members.values()), sort="use" if receiver else "message")


_COMMITS, _BULK, _MOST_USERS, _MOST_SUSPECTS = 60, 30, 25, 80
_LEAST_SHARE = 0.3


@dataclass
class Suspect:
    features: Features = field(default_factory=lambda: defaultdict(float))
    causes: list[DiffFinding] = field(default_factory=list)
    """Each with a rough weight as its chance."""

    newcomer: dict[DiffFinding, Newcomer] = field(default_factory=dict)

    def note(self, **values: float) -> None:
        self.features.update({name: max(value, self.features[name]) for name, value in values.items()})


def find_suspects(
    edits: Sequence[Edit], newcomers: Sequence[Newcomer], changed: set[str], repository: IndexedRepository
) -> dict[str, Suspect]:
    suspects: dict[str, Suspect] = defaultdict(Suspect)
    for newcomer in newcomers:
        _by_siblings(newcomer, changed, suspects, repository)
    for edit in edits:
        _by_habit(edit, changed, suspects, repository)
        _by_signatures(edit, suspects, repository)
    open_ = [
        path for path in suspects if path not in changed and repository.is_editable(path) and not is_migration(path)
    ]
    likeliest = sorted(open_, key=lambda path: (-sum(cause.chance for cause in suspects[path].causes), path))
    kept = {path: suspects[path] for path in likeliest[:_MOST_SUSPECTS]}
    _by_kinship(edits, kept, repository)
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


def lack_of(suspect: Suspect, chance: float, repository: IndexedRepository) -> DiffFinding:
    """Its strongest cause, at the line of the nearest sibling if it has one."""
    cause = max(suspect.causes, key=lambda each: each.chance)
    named = sorted(suspect.newcomer, key=lambda each: -each.chance)
    for source in named[:1] if cause not in named else [cause]:
        text = repository.text(cause.path)
        found = (
            (elder, mention)
            for elder in suspect.newcomer[source].elders
            for mention in sorted(mentions_of(elder.name, text), key=lambda each: not each.is_whole)
        )
        if first := next(found, None):
            return replace(
                cause, chance=chance, line=first[1].line, other=first[0].name if cause is source else cause.other
            )
    return replace(cause, chance=chance)


def _by_siblings(
    newcomer: Newcomer, changed: set[str], suspects: dict[str, Suspect], repository: IndexedRepository
) -> None:
    member, group, elders = newcomer.member, newcomer.group, newcomer.elders
    holders, shares = repository.files_containing(member.name), family_share_by_file(elders, repository)
    is_novel = holders <= changed
    if newcomer.is_use and not is_novel:
        return
    is_undefined = (
        newcomer.is_use
        and not _is_defined(member.name, repository)
        and (group.sort != "message" or not any(text_kind_of(path) == "messages" for path in holders))
    )
    definers = Counter(
        path
        for elder in elders
        if is_undefined
        for path in {each.path for each in repository.index.definitions(elder.name, in_tests=False)}
    )
    near, support = family_share_by_file(elders[:2], repository), len(elders) / (len(elders) + 2)
    rivals = [path for path, share in shares.items() if share >= 0.6 and path not in holders and path not in changed]
    followed = sum(shares.get(path, 0) >= 0.5 for path in holders - {member.path})
    rarity = sum(len(repository.files_containing(elder.name)) <= _MOST_USERS for elder in elders) / (len(elders) or 1)
    for path, share in shares.items():
        if (
            share < _LEAST_SHARE
            or path in holders
            or (group.has_own_files and any(path == each.path for each in group.members))
        ):
            continue
        strength, alone = share**2 * support, 1 / math.sqrt(len(rivals) or 1)
        defines = (
            definers[path] / len(elders)
            if group.sort != "message"
            else share * is_undefined * (text_kind_of(path) == "messages")
        )
        suspect = suspects[path]
        suspect.note(
            **{f"register_{'use' if newcomer.is_use else group.kind}": strength * alone},
            register=strength,
            register_alone=strength * alone,
            register_rare=strength * rarity * alone,
            register_novel=strength * is_novel * alone,
            register_followed=strength * min(followed, 3) / 3,
            register_unused=strength * alone * (len(holders) <= 1 and not newcomer.is_use),
            register_near=near.get(path, 0) * alone * rarity,
            register_whole=(share > 0.95) * support * rarity,
            defines_the_rest=defines * support,
        )
        suspect.features["register_sum"] = math.log1p(math.expm1(suspect.features["register_sum"]) + strength * alone)
        kind = Cause.UNDEFINED if defines >= 0.5 else Cause.SIBLINGS
        count = sum(path in repository.files_containing(elder.name) for elder in elders)
        cause = DiffFinding(
            path, 1, kind, strength * alone + defines, member.name, origin=member[1:], times=count, total=len(elders)
        )
        suspect.causes.append(cause)
        suspect.newcomer[cause] = newcomer


def _is_defined(name: str, repository: IndexedRepository) -> bool:
    return any(repository.index.definitions(style, in_tests=False) for style in casings_of(name))


def habits_of(edit: Edit, repository: IndexedRepository) -> dict[str, DiffFinding]:
    """The files that changed together with this one, each with its share of the commits."""
    commits = repository.history.commits_to(edit.old_path or "", latest=_COMMITS, max_files=_BULK)
    return {
        path: DiffFinding(
            path,
            1,
            Cause.HABIT,
            len(shared) / (len(commits) + 2),
            origin=(edit.path, 0),
            times=len(shared),
            total=len(commits),
            commit=shared[0],
        )
        for path, shared in changed_together(commits).items()
        if path != edit.old_path and path in repository
    }


def _by_habit(edit: Edit, changed: set[str], suspects: dict[str, Suspect], repository: IndexedRepository) -> None:
    touching = repository.history.touching
    for path, habit in habits_of(edit, repository).items():
        suspect = suspects[path]
        suspect.note(habit=habit.chance, habit_in_turn=habit.times / (min(len(touching[path]), _COMMITS) + 2))
        suspect.features["habit_sum"] += habit.chance / math.sqrt(len(changed))
        suspect.causes.append(habit)
    for commit in touching.get(edit.old_path or "", [])[:_COMMITS]:
        shared = len(changed.intersection(commit.changed))
        likeness = (shared / (len(changed) + len(commit.changed) - shared)) ** 2
        for path in commit.changed if len(commit.changed) <= _BULK else ():
            suspects[path].note(
                like_commit=likeness**0.5 * (shared > 1), just_now=likeness**0.25 / (1 + commit.age / 10)
            )


def _by_signatures(edit: Edit, suspects: dict[str, Suspect], repository: IndexedRepository) -> None:
    """Those who use a function whose first line changed, or a type that gained a member."""
    old_names = set(re.findall(r"\w+", edit.old_text))
    for found in repository.index.defined_in(edit.path) if edit.old_text and repository.is_editable(edit.path) else ():
        is_touched = found.kind == "function" and any(
            line in edit.added for line in range(found.first_line, found.last_line + 1)
        )
        if found.name in old_names and (found.line in edit.added or is_touched):
            users = repository.files_containing(found.name) - {edit.path}
            for path in users if len(users) <= _MOST_USERS else ():
                is_declaration, weight = found.line in edit.added, len(users) ** -0.5
                suspects[path].note(**{"signature" if is_declaration else "caller": weight})
                line = (
                    next((each.line for each in mentions_of(found.name, repository.text(path)) if each.is_whole), 0)
                    if is_declaration
                    else 0
                )
                if line:
                    suspects[path].causes.append(
                        DiffFinding(
                            path, line, Cause.SIGNATURE, 0.6 * weight, found.name, origin=(edit.path, found.line)
                        )
                    )


def _by_kinship(edits: Sequence[Edit], suspects: dict[str, Suspect], repository: IndexedRepository) -> None:
    for edit in edits:
        users, stems = repository.files_containing(module_name(edit.path)), set(stems_of(stem_of(edit.path)))
        added = f" {' '.join(stems_of(' '.join(edit.added.values())[:20_000]))} "
        for path, suspect in suspects.items():
            own, is_beside = stems_of(stem_of(path)), folder_prefix(path) == folder_prefix(edit.path)
            suspect.note(
                beside=is_beside,
                twin=stem_of(path) == stem_of(edit.path),
                named_alike=len(stems.intersection(own)) / (len(stems.union(own)) or 1),
                same_language=extension_of(path) == extension_of(edit.path),
                uses_it=(path in users) / math.sqrt(len(users) or 1),
                used_by_it=(edit.path in repository.files_containing(module_name(path)))
                / math.sqrt(len(repository.files_containing(module_name(path))) or 1),
                named_in_new_lines=f" {' '.join(own)} " in added,
            )
