"""What the team's written rules and steady habits ask for beside the code: a changelog entry, a test, a doc."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from nodes.code.line_kinds import is_comment_line
from nodes.code.outline import outline_of
from nodes.common.evidence import Ledger, matches_with_lines
from nodes.common.spellings import is_named_in, mentions_of
from nodes.common.wording import sentences
from nodes.common.words import words
from nodes.diff_review.diff import Edit
from nodes.diff_review.findings import Cause, DiffFinding
from nodes.diff_review.forgotten_files import Newcomer, habits_of
from nodes.ranking.entries import role_of
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import MANIFESTS
from nodes.team.blockers import forbids
from nodes.team.documents import ProseBlock, prose_blocks, strip_markup
from nodes.team.rule_files import RuleFile, find_rule_files

_BESIDE_THE_CODE = ("doc", "test", "generated")
_STEADY, _FEWEST_TIMES, _FEWEST_ELDERS, _MOST_SHARE = 0.5, 4, 4, 0.75
_CHANGELOG = re.compile(r"(?:change(?:s|_?log)|history|news)(?:\.\w+)?", re.I)
_DEMANDS = re.compile(r"\b(?:must|always|required|should|please|make sure|needs?)\b|^(?:add|update|keep)\b", re.I)
_EXCEPTS = re.compile(r"\b(?:not|no|never|don't|automatic\w*|generated|releas\w+)\b", re.I)
_CODE_SPAN = re.compile(r"`([^`\n]{3,60})`")
_NEW_PACKAGE = re.compile(r"""^["']?(@?[A-Za-z][\w./-]{2,})|^gem ["']([\w-]+)""")


def by_habit(edits: Sequence[Edit], changed: set[str], repository: IndexedRepository) -> Iterator[DiffFinding]:
    """Of these only a generated file is ever an alarm, since a change may well need no new test or words."""
    kinds = {repository.index.kind_of(path) for path in changed}
    for habit in (habit for edit in edits for habit in habits_of(edit, repository).values()):
        kind = repository.index.kind_of(habit.path)
        is_open = habit.path not in changed and kind in _BESIDE_THE_CODE and (kind != "test" or kind not in kinds)
        if is_open and habit.chance >= _STEADY and habit.times >= _FEWEST_TIMES:
            is_made_from_it = kind == "generated" and habit.times >= 0.9 * habit.total and "generated" not in kinds
            yield replace(habit, chance=0.8 if is_made_from_it else 0.25 * habit.chance)


def by_siblings(
    newcomers: Sequence[Newcomer], changed: set[str], repository: IndexedRepository
) -> Iterator[DiffFinding]:
    """A document or a generated file that lists nearly all of a family."""
    for newcomer in newcomers:
        member, elders = newcomer.member, newcomer.elders
        if (
            newcomer.is_use
            or sum(len(words(each.name)) > 1 or newcomer.group.has_own_files for each in elders) < _FEWEST_ELDERS
        ):
            continue
        counts = Counter(file.path for elder in elders for file in repository.index.unranked_with(elder.name))
        for path, count in counts.most_common(5):
            kind, text = repository.index.kind_of(path), repository.text(path)
            is_open = path not in changed and kind in ("doc", "generated") and not _is_changelog(path)
            found = ((elder, mention) for elder in elders for mention in mentions_of(elder.name, text))
            if (
                is_open
                and count >= _MOST_SHARE * len(elders)
                and not is_named_in(member.name, text)
                and (first := next(found, None))
            ):
                chance = 0.45 if kind == "generated" else 0.15
                yield DiffFinding(
                    path,
                    first[1].line,
                    Cause.SIBLINGS,
                    chance,
                    member.name,
                    first[0].name,
                    member[1:],
                    count,
                    len(elders),
                )


def by_completions(
    newcomers: Sequence[Newcomer], changed: set[str], repository: IndexedRepository
) -> Iterator[DiffFinding]:
    """A shell's completions exist to list every flag, so a gap is an alarm even where the team often leaves one."""
    scripts = [path for path in repository.index.by_path if "complet" in path.lower() and path not in changed]
    scripts = [path for path in scripts if role_of(path, "source", "") == "completions"]
    for newcomer, path in product((each for each in newcomers if not each.is_use), scripts):
        member, text = newcomer.member, repository.text(path)
        places = [(elder, line) for elder in newcomer.elders if (line := _line_of_flag(elder.name, text))]
        if len(places) >= max(_FEWEST_ELDERS, len(newcomer.elders) / 2) and not _line_of_flag(member.name, text):
            elder, line = places[0]
            yield DiffFinding(
                path, line, Cause.SIBLINGS, 0.8, member.name, elder.name, member[1:], len(places), len(newcomer.elders)
            )


def _line_of_flag(name: str, text: str) -> int | None:
    flag = re.compile(rf"(?:--|-l ){'[-_]?'.join(words(name))}(?![\w-])", re.I)
    return next((line for line, _ in matches_with_lines(flag, text)), None)


def by_rules(
    edits: Sequence[Edit], changed: set[str], repository: IndexedRepository, ledger: Ledger
) -> Iterator[DiffFinding]:
    code = [edit for edit in edits if repository.is_editable(edit.path)]
    changelog = next(filter(_is_changelog, repository.files_in("")), None)
    for file in find_rule_files(repository, [edit.path for edit in code], ledger) if code else ():
        for block in prose_blocks(file.text) if not file.decision and file.path not in changed else ():
            for sentence in sentences(strip_markup(block.text)):
                asks_for_an_entry = (
                    "changelog" in sentence.lower() and _DEMANDS.search(sentence) and not _EXCEPTS.search(sentence)
                )
                if changelog and changelog not in changed and asks_for_an_entry:
                    yield DiffFinding(
                        changelog, 1, Cause.DEMANDED, 0.2, other=sentence, origin=(file.path, block.first)
                    )
                yield from _broken(sentence, block, file, code, repository)


def _broken(
    sentence: str, block: ProseBlock, file: RuleFile, edits: Sequence[Edit], repository: IndexedRepository
) -> Iterator[DiffFinding]:
    for edit in edits:
        if file.narrow and not any(
            each.path == file.path for each in find_rule_files(repository, [edit.path], Ledger())
        ):
            continue
        named = {name: line for name, line in _brought_in(edit).items() if name.lower() in sentence.lower()}
        for span in _CODE_SPAN.findall(sentence):
            used = re.compile(rf"(?<![\w.]){re.escape(span.removesuffix(')'))}(?!\w)")
            code = (n for n, line in edit.added.items() if used.search(line) and not is_comment_line(line))
            if number := next(code, None):
                named[span] = number
        for name, line in named.items():
            if forbids(sentence, block, f"Use `{name}`") or forbids(sentence, block, f"Use {name}"):
                yield DiffFinding(edit.path, line, Cause.FORBIDDEN, 0.9, name, sentence, (file.path, block.first))


def _brought_in(edit: Edit) -> dict[str, int]:
    """The packages that new lines import or declare."""
    if edit.path.rpartition("/")[2] in MANIFESTS:
        return {found[1] or found[2]: n for n, line in edit.added.items() if (found := _NEW_PACKAGE.match(line))}
    imports = [found for found in outline_of(edit.path, edit.text).imports if found.line in edit.added]
    return {root: found.line for found in imports if len(root := re.split(r"[./:\\]", found.module)[0]) > 2}


def _is_changelog(path: str) -> bool:
    return bool(_CHANGELOG.fullmatch(path.rpartition("/")[2]))
