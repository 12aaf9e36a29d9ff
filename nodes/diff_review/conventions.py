"""Checks of a change against the team's written rules and habits: changelog entries, tests, docs, completions."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from nodes.code.line_kinds import is_comment_line
from nodes.code.outline import outline_of
from nodes.common.evidence import EvidenceLog, matches_with_lines
from nodes.common.spellings import is_named_in, mentions_of
from nodes.common.wording import sentences
from nodes.common.words import words
from nodes.diff_review.diff import Edit
from nodes.diff_review.findings import Cause, DiffFinding
from nodes.diff_review.forgotten_files import AddedMember, co_changed_files
from nodes.ranking.entries import role_of
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import MANIFESTS
from nodes.team.blockers import forbids
from nodes.team.documents import ProseBlock, prose_blocks, strip_markup
from nodes.team.rule_files import RuleFile, find_rule_files

_COMPANION_KINDS = ("doc", "test", "generated")
_MIN_CO_CHANGE_SHARE = 0.5
_MIN_CO_CHANGES = 4
_MIN_EXISTING_MEMBERS = 4
_MIN_SHARE_LISTED = 0.75

_CHANGELOG = re.compile(r"(?:change(?:s|_?log)|history|news)(?:\.\w+)?", re.I)
_REQUIREMENT_WORDS = re.compile(
    r"\b(?:must|always|required|should|please|make sure|needs?)\b|^(?:add|update|keep)\b", re.I
)
_EXCEPTION_WORDS = re.compile(r"\b(?:not|no|never|don't|automatic\w*|generated|releas\w+)\b", re.I)
_CODE_SPAN = re.compile(r"`([^`\n]{3,60})`")
_NEW_PACKAGE = re.compile(r"""^["']?(@?[A-Za-z][\w./-]{2,})|^gem ["']([\w-]+)""")


def missing_companion_files(
    edits: Sequence[Edit], changed: set[str], repository: IndexedRepository
) -> Iterator[DiffFinding]:
    """Find the docs, tests and generated files that usually change with an edited file, and did not this time.

    Only a generated file gets a high probability, since a change may well need no new test or documentation.
    """
    changed_kinds = {repository.index.kind_of(path) for path in changed}
    for co_change in (co_change for edit in edits for co_change in co_changed_files(edit, repository).values()):
        kind = repository.index.kind_of(co_change.path)
        is_candidate = (
            co_change.path not in changed and kind in _COMPANION_KINDS and (kind != "test" or kind not in changed_kinds)
        )
        if is_candidate and co_change.chance >= _MIN_CO_CHANGE_SHARE and co_change.times >= _MIN_CO_CHANGES:
            is_generated_from_edit = (
                kind == "generated" and co_change.times >= 0.9 * co_change.total and "generated" not in changed_kinds
            )
            yield replace(co_change, chance=0.8 if is_generated_from_edit else 0.25 * co_change.chance)


def missing_from_docs(
    added_members: Sequence[AddedMember], changed: set[str], repository: IndexedRepository
) -> Iterator[DiffFinding]:
    """Find the docs and generated files that list most members of a group, such as flags, but not the added one."""
    for added in added_members:
        member = added.member
        existing = added.existing
        if (
            added.is_use
            or sum(len(words(sibling.name)) > 1 or added.group.has_own_files for sibling in existing)
            < _MIN_EXISTING_MEMBERS
        ):
            continue
        counts = Counter(file.path for sibling in existing for file in repository.index.unranked_with(sibling.name))
        for path, count in counts.most_common(5):
            kind = repository.index.kind_of(path)
            text = repository.text(path)
            is_candidate = path not in changed and kind in ("doc", "generated") and not _is_changelog(path)
            mentions = ((sibling, mention) for sibling in existing for mention in mentions_of(sibling.name, text))
            if (
                is_candidate
                and count >= _MIN_SHARE_LISTED * len(existing)
                and not is_named_in(member.name, text)
                and (first := next(mentions, None))
            ):
                chance = 0.45 if kind == "generated" else 0.15
                yield DiffFinding(
                    path=path,
                    line=first[1].line,
                    cause=Cause.SIBLINGS,
                    chance=chance,
                    name=member.name,
                    other=first[0].name,
                    origin=member[1:],
                    times=count,
                    total=len(existing),
                )


def missing_completions(
    added_members: Sequence[AddedMember], changed: set[str], repository: IndexedRepository
) -> Iterator[DiffFinding]:
    """Find the shell completion scripts that list a command's existing flags but not the one just added.

    They exist to list every flag, so a missing one gets a high probability even where the team often leaves one.
    """
    scripts = [path for path in repository.index.by_path if "complet" in path.lower() and path not in changed]
    scripts = [path for path in scripts if role_of(path, "source", "") == "completions"]
    for added, path in product((added for added in added_members if not added.is_use), scripts):
        member = added.member
        text = repository.text(path)
        listed_flags = [(sibling, line) for sibling in added.existing if (line := _line_of_flag(sibling.name, text))]
        if len(listed_flags) >= max(_MIN_EXISTING_MEMBERS, len(added.existing) / 2) and not _line_of_flag(
            member.name, text
        ):
            sibling, line = listed_flags[0]
            yield DiffFinding(
                path=path,
                line=line,
                cause=Cause.SIBLINGS,
                chance=0.8,
                name=member.name,
                other=sibling.name,
                origin=member[1:],
                times=len(listed_flags),
                total=len(added.existing),
            )


def _line_of_flag(name: str, text: str) -> int | None:
    """Return the line at which a completion script lists the flag, as `--name` or as fish's `-l name`, or None."""
    flag = re.compile(rf"(?:--|-l ){'[-_]?'.join(words(name))}(?![\w-])", re.I)
    return next((line for line, _ in matches_with_lines(flag, text)), None)


def check_written_rules(
    edits: Sequence[Edit], changed: set[str], repository: IndexedRepository, evidence_log: EvidenceLog
) -> Iterator[DiffFinding]:
    """Check the change against the team's rule files: for a changelog entry that they require, and code that they
    forbid.
    """
    code = [edit for edit in edits if repository.is_editable(edit.path)]
    changelog = next(filter(_is_changelog, repository.files_in("")), None)
    if not code:
        return
    for file in find_rule_files(repository, [edit.path for edit in code], evidence_log):
        if file.decision or file.path in changed:
            continue
        for block in prose_blocks(file.text):
            for sentence in sentences(strip_markup(block.text)):
                asks_for_an_entry = (
                    "changelog" in sentence.lower()
                    and _REQUIREMENT_WORDS.search(sentence)
                    and not _EXCEPTION_WORDS.search(sentence)
                )
                if changelog and changelog not in changed and asks_for_an_entry:
                    yield DiffFinding(
                        path=changelog,
                        line=1,
                        cause=Cause.DEMANDED,
                        chance=0.2,
                        other=sentence,
                        origin=(file.path, block.first),
                    )
                yield from _forbidden_uses(sentence, block, file, code, repository)


def _forbidden_uses(
    sentence: str, block: ProseBlock, file: RuleFile, edits: Sequence[Edit], repository: IndexedRepository
) -> Iterator[DiffFinding]:
    """Find the added lines that use a package or a piece of code which this sentence of a rule file forbids."""
    for edit in edits:
        if file.narrow and not any(
            applicable.path == file.path for applicable in find_rule_files(repository, [edit.path], EvidenceLog())
        ):
            continue
        named = {name: line for name, line in _added_packages(edit).items() if name.lower() in sentence.lower()}
        for span in _CODE_SPAN.findall(sentence):
            used = re.compile(rf"(?<![\w.]){re.escape(span.removesuffix(')'))}(?!\w)")
            line_numbers = (n for n, line in edit.added.items() if used.search(line) and not is_comment_line(line))
            if number := next(line_numbers, None):
                named[span] = number
        for name, line in named.items():
            if forbids(sentence, block, f"Use `{name}`") or forbids(sentence, block, f"Use {name}"):
                yield DiffFinding(
                    path=edit.path,
                    line=line,
                    cause=Cause.FORBIDDEN,
                    chance=0.9,
                    name=name,
                    other=sentence,
                    origin=(file.path, block.first),
                )


def _added_packages(edit: Edit) -> dict[str, int]:
    """Return the packages that the edit's new lines import or declare, each with its line."""
    if edit.path.rpartition("/")[2] in MANIFESTS:
        return {found[1] or found[2]: n for n, line in edit.added.items() if (found := _NEW_PACKAGE.match(line))}
    imports = [found for found in outline_of(edit.path, edit.text).imports if found.line in edit.added]
    return {root: found.line for found in imports if len(root := re.split(r"[./:\\]", found.module)[0]) > 2}


def _is_changelog(path: str) -> bool:
    """Tell whether the file is named like a changelog: CHANGELOG, CHANGES, HISTORY or NEWS."""
    return bool(_CHANGELOG.fullmatch(path.rpartition("/")[2]))
