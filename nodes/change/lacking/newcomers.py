"""The members that a change adds to a family, each with the members that were there before it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from nodes.change.families import Group, Member, groups_in, groups_of
from nodes.change.lacking.work import Edit
from nodes.code.outline import outline_of
from nodes.common.evidence.quoting import numbered
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import is_migration, language_of

_MEMBER_OF = re.compile(r"\b([A-Za-z_]\w{1,40})[?!]?(?:\.|::|->)([A-Za-z_]\w{2,60})")
_QUOTED = re.compile(r"""["'`]/?([\w-]+)/?(?=["'`])""")
"""A new key may well be a word that the file's comments and messages had before."""

_NAME = re.compile(r"[\w-]+")
_NEAREST, _FROM_ALL_OVER, _MOST_PER_FAMILY = 5, 5, 2


@dataclass(frozen=True, eq=False)
class Newcomer:
    member: Member
    group: Group
    elders: list[Member]
    """The nearest first."""

    is_use: bool = False
    """The file does not declare it. It uses it as it uses the elders, on one receiver or as a message's id."""


def newcomers_in(edit: Edit, repository: IndexedRepository) -> Iterator[Newcomer]:
    if not repository.is_editable(edit.path) or is_migration(edit.path):
        return
    if edit.old_path is None:
        for group in groups_of(edit.path, repository):
            own = next(member for member in group.members if member.path == edit.path)
            older = [each for each in group.members if each != own and each.path in repository.history.touching]
            yield Newcomer(
                own, group, _sample(sorted(older or group.members, key=lambda each: repository.age_of(each.path)), own)
            )
    known = set(_NAME.findall(edit.old_text)) | set(re.findall(r"\w+", edit.old_text))
    quoted, is_code = set(_QUOTED.findall(edit.old_text)), repository.index.kind_of(edit.path) == "source"
    declared = groups_in(edit.path, repository) if edit.old_path else []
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


def _uses(edit: Edit) -> Iterator[Group]:
    if not language_of(edit.path) or not edit.added:
        return
    by_receiver: dict[str, dict[str, Member]] = defaultdict(dict)
    outline = outline_of(edit.path, edit.text)
    for line, found in numbered(_MEMBER_OF, edit.text):
        if not outline.is_import(line):
            by_receiver[found[1]].setdefault(found[2], Member(found[2], edit.path, line))
    for key in outline.keys:
        if key.kind == "message" and _NAME.fullmatch(name := key.text.rpartition(".")[2]):
            by_receiver[""].setdefault(name, Member(name, edit.path, key.line))
    for receiver, members in by_receiver.items():
        if len(members) > 1:
            yield Group("keys", receiver, list(members.values()), sort="use" if receiver else "message")
