"""Find what the changelog between two releases says that matters to the project's code."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain

from nodes.code.outline import Outline
from nodes.common.evidence import matches_with_lines
from nodes.common.text_patterns import looks_like_code_in_docs
from nodes.common.versions import major_minor_patch
from nodes.common.wording import one_line
from nodes.common.words import words
from nodes.packages.archives import role_of
from nodes.packages.changelog import ChangelogEntry, entries_between
from nodes.packages.project import ImportedName, Project
from nodes.packages.release import Release
from nodes.packages.upgrades.changes import DetectedChange, Use
from nodes.packages.upgrades.notices import Effect, Notice, is_distinctive, notices_in
from nodes.passages.claims import claim_of, sentences_of
from nodes.passages.section import TITLE_SEPARATOR
from nodes.passages.source import Passage
from nodes.project.ecosystems.providers import ecosystem_of
from nodes.repository.kinds import kind_of
from state.research import CHANGELOG_LEAD

_MAX_MENTIONS = 12
_MAX_USES_OF_A_COMMON_NAME = 10  # With more, the entry is about a rare case of a name that is used everywhere.
_MAX_HOW_LENGTH = 240
_MAX_CALL_LENGTH = 1500

_FIX_OR_ADDITION = re.compile(r"\W*(?:\w+: )?(?:fix(?:e[ds])?|bug|add(?:ed|s)?|maint|tst|docs?|bld|typ|sty)\b", re.I)
_ONLY_IN_SOME_CASES = re.compile(r"\b(?:returns?|raises?|throws?)\b.*\b(?:if|when|for)\b")
_DOTTED_BEFORE = re.compile(r"(?<![\w$])(?:[\w$]+(?:\.|::))*$")
_CALLEE = re.compile(r"(?<![\w$.])([\w$.]+)(?:<[^()]*>)?$")
_AFTER_A_KEY = re.compile(r"""["']?\]? ?(?:=(?!=)|:(?!:))""")
_DEFINITION = re.compile(r"\b(?:def|function|func|fn|class) (\w+)|\b(?:self|this)\.(\w+) ?=(?!=)")


def find_mentions(
    old: Release | None, new: Release, current: str | None, project: Project, known: list[DetectedChange]
) -> list[DetectedChange]:
    """Find the changelog entries between the versions that remove, deprecate or change a name that the project uses.

    Each name gets the entry that matters most, and the lines that use it, except those where a `known` change
    already reports it.
    """
    notices = [
        (notice, sentence, entry)
        for entry in entries_between(new, old.coordinates.version if old else current)
        if not _FIX_OR_ADDITION.match(entry.text)
        for notice, sentence in notices_in(entry.text, entry.lead_in)
        if notice.effect != Effect.CHANGES or not _ONLY_IN_SOME_CASES.search(sentence)
    ]
    if not notices:
        return []
    code = _ProjectCode(project, old or new, new, {notice.word for notice, _, _ in notices})
    reported = {(word, use) for change in known for word in re.findall(r"\w+", change.name) for use in change.uses}
    mentions: dict[str, DetectedChange] = {}
    for notice, sentence, entry in sorted(notices, key=lambda found: -found[0].effect):
        if notice.word in mentions:
            continue
        if uses := [use for use in code.uses_of(notice) if (notice.word, use) not in reported]:
            mentions[notice.word] = DetectedChange(
                kind="mentioned",
                name=notice.name if notice.name in entry.text else notice.word,
                uses=uses,
                evidence=new.evidence(entry.section),
                how=_summary(entry, sentence, notice.word),
            )
    return list(mentions.values())[:_MAX_MENTIONS]


def _summary(entry: ChangelogEntry, sentence: str, word: str) -> str:
    """Put an entry on one line, with its version. Of a long one, keep the part that has the name."""
    text = entry.text
    if not any(notices_in(text)):  # It only lists the name, and the words above it say what became of it.
        text = f"{one_line(entry.lead_in.rstrip('.:'), _MAX_HOW_LENGTH // 2)}: {text}"
    if len(text) > _MAX_HOW_LENGTH:
        text = text[text.find(sentence) :]
    if (position := text.find(word)) > _MAX_HOW_LENGTH // 2 and len(text) > _MAX_HOW_LENGTH:
        text = "… " + text[text.rfind(" ", 0, position) + 1 :]
    return f"{one_line(text, _MAX_HOW_LENGTH)} ({entry.version})"


class _ProjectCode:
    """Finds the lines of the project that use what a changelog names."""

    def __init__(self, project: Project, used: Release, new: Release, wanted_words: set[str]) -> None:
        self._project = project
        self._new = new
        self._wanted_words = wanted_words
        self._outlines: dict[str, Outline] = {}
        self._imports: dict[str, dict[str, ImportedName]] = {}
        for imported in project.imports_from(used):
            self._imports.setdefault(imported.path, {})[imported.local.replace("::", ".")] = imported

    def uses_of(self, notice: Notice) -> list[Use]:
        """List the lines that use what a notice is about, with tests last."""
        uses = {
            Use(path, line)
            for path in self._files_by_word.get(notice.word, [])
            if path in self._imports or is_distinctive(notice.word)
            for line in self._lines_using(notice, self._outline(path))
        }
        is_specific = notice.effect != Effect.CHANGES and is_distinctive(notice.word)
        if len(uses) > _MAX_USES_OF_A_COMMON_NAME and not is_specific:
            return []
        return sorted(uses, key=lambda use: (kind_of(use.path) == "test", use))

    def _lines_using(self, notice: Notice, outline: Outline) -> Iterator[int]:
        """Yield the lines of one file that use the name: through an import, or as a member, an option or a setting."""
        for imported in self._imports.get(outline.path, {}).values():
            if imported.name != notice.word or imported.local.endswith(notice.word) or notice.is_argument:
                continue
            if _is_the_import(notice, self._full_name(outline.path, imported.local), ""):  # Under another name.
                yield imported.line
        text = outline.text
        for line, found in matches_with_lines(re.compile(rf"{re.escape(notice.word)}(?![\w$])"), text):
            before = text[max(found.start() - 200, 0) : found.start()].rpartition("\n")[2]
            if re.search(r"[\w$]$", before) or outline.is_comment(line):
                continue
            receiver = _DOTTED_BEFORE.findall(before)[0].replace("::", ".")
            is_member = before.endswith((".", "::", "->"))
            if not is_member and _AFTER_A_KEY.match(text, found.end()):
                is_used = self._is_the_option(notice, outline, found.start()) or self._is_the_setting(
                    notice, outline, line, is_quoted=before.endswith(("'", '"'))
                )
            elif notice.is_argument:
                is_used = False
            elif (receiver or not is_member) and (full_name := self._full_name(outline.path, receiver + notice.word)):
                is_used = _is_the_import(notice, full_name, receiver)
            else:
                is_used = is_member and self._is_the_member(notice, outline, line, receiver)
            if is_used and (_is_code(outline, line, notice.word) or _AFTER_A_KEY.match(text, found.end())):
                yield line

    def _full_name(self, path: str, written: str) -> list[str]:
        """Resolve a dotted name through a file's imports from the package. It is empty if it is not from there."""
        parts = written.split(".")
        for length in range(len(parts), 0, -1):
            if imported := self._imports.get(path, {}).get(".".join(parts[:length])):
                name = imported.local if imported.name == "default" else imported.name
                return [*re.findall(r"[\w$-]+", imported.module), name, *parts[length:]]
        return []

    def _is_the_member(self, notice: Notice, outline: Outline, line: int, receiver: str) -> bool:
        """Tell whether `.name`, on an object of unknown type, may be taken for the name that the notice is about."""
        if notice.effect == Effect.CHANGES or not is_distinctive(notice.word) or outline.is_import(line):
            return False
        is_of_an_import = any(receiver.partition(".")[0] in statement.bound for statement in outline.imports)
        if notice.word in self._defined_by_project:
            return False
        if is_of_an_import or outline.path not in self._imports:
            return len(words(notice.word)) > 1 and self._is_gone(notice.word)
        # If the release still defines a name that it removed somewhere, the project may be using the other one.
        return notice.effect == Effect.DEPRECATES or self._is_gone(notice.word)

    def _is_the_option(self, notice: Notice, outline: Outline, position: int) -> bool:
        """Tell whether the key at this position is passed in a call that the notice is about."""
        callee = _callee_around(outline.text, position)
        if not callee or notice.is_call or outline.path not in self._imports:
            return False
        is_imported = bool(self._full_name(outline.path, callee))
        name = callee.rpartition(".")[2]
        if notice.owners:
            is_named = name in {owner.removesuffix(".__init__").rpartition(".")[2] for owner in notice.owners}
            return is_named and (is_imported or is_distinctive(name) or is_distinctive(notice.word))
        return is_imported and notice.effect != Effect.CHANGES and len(words(notice.word)) > 1

    def _is_the_setting(self, notice: Notice, outline: Outline, line: int, *, is_quoted: bool) -> bool:
        """Tell whether a line sets the name: as a constant, a class attribute, or a key between quotes."""
        if notice.is_call or notice.is_argument or len(words(notice.word)) < 2:
            return False
        if notice.word.isupper():
            return True
        if outline.path not in self._imports or notice.effect == Effect.CHANGES:
            return False
        return is_quoted or any(each.kind == "field" and each.line == line for each in outline.definitions)

    def _outline(self, path: str) -> Outline:
        if path not in self._outlines:
            self._outlines[path] = Outline(path, self._project.read(path))
        return self._outlines[path]

    def _is_gone(self, word: str) -> bool:
        """Tell whether the new release's code defines nothing of this name."""
        return word not in self._defined_by_release

    @cached_property
    def _defined_by_release(self) -> set[str]:
        return _defined_in(text for path, text in self._new.files.items() if role_of(path) in ("source", "types"))

    @cached_property
    def _defined_by_project(self) -> set[str]:
        return _defined_in(map(self._project.read, {path for paths in self._files_by_word.values() for path in paths}))

    @cached_property
    def _files_by_word(self) -> dict[str, list[str]]:
        """Map each wanted word to the project's own source files of this ecosystem that contain it."""
        files = defaultdict(list)
        if repository := self._project.repository:
            for path in repository.paths:
                is_own = ecosystem_of(path) == self._new.coordinates.ecosystem
                if is_own and repository.kind_of(path) not in ("vendored", "generated"):
                    for word in self._wanted_words.intersection(re.findall(r"[\w$]+", self._project.read(path))):
                        files[word].append(path)
        return dict(files)


def _is_the_import(notice: Notice, full_name: list[str], receiver: str) -> bool:
    """Tell whether a notice is about this name of the package. An ordinary word needs its module or parentheses."""
    written = {*notice.qualifiers, *(owner.rpartition(".")[2] for owner in notice.owners[:1])}
    if not written <= {*full_name[:-1], *receiver.split(".")} or notice.word in written:
        return False
    return bool(written) or notice.is_call or is_distinctive(notice.word)


def _is_code(outline: Outline, line: int, word: str) -> bool:
    """Tell whether a line has the word in its code, and not only in a string or a comment."""
    return outline.is_import(line) or any(reference.name == word for reference in outline.references(line, line))


def _defined_in(texts: Iterable[str]) -> set[str]:
    """Collect the names of the functions, classes and instance attributes that some source texts define."""
    return {name or attribute for text in texts for name, attribute in _DEFINITION.findall(text)}


def _callee_around(text: str, position: int) -> str:
    """Return the dotted name of the innermost call whose arguments hold this position, or nothing."""
    depth = 0
    for index in range(position - 1, max(position - _MAX_CALL_LENGTH, 0), -1):
        depth += (text[index] == ")") - (text[index] == "(")
        if depth < 0:
            callee = _CALLEE.search(text[max(index - 100, 0) : index])
            return callee[1] if callee else ""
    return ""


# The entries that matter most, whatever the project uses


_BREAKS = re.compile(r"breaking|backwards?[- ]incompatib|\bremov|\bdrop|no longer|renamed|now requires?|⚠", re.I)
_DEPRECATES = re.compile(r"deprecat", re.I)
_HOUSEKEEPING = re.compile(r"\b(?:docs?|documentation|typo|tests?|ci|chore|internal|translations?|readme)\b", re.I)
_GUIDE = re.compile(r"upgrad|migrat(?:ion|ing)[-_ ](?:guide|to|from)|migration\.md", re.I)
_CREDIT = re.compile(r" (?:by @[\w-]{1,40} in |\()?#\d{1,7}\)?,?(?: by @[\w-]{1,40})?| ?`\d{2,7}`")
_OPENING_LENGTH = 60

# What adds to a changelog entry's score.
_USED_NAME_SCORE = 3
_BREAKING_HEADING_SCORE = 2
_BREAKING_SCORE = 2
_DEPRECATION_SCORE = 1


def changelog_passages(release: Release, current: str | None, names: Collection[str]) -> list[Passage]:
    """Pick the changelog entries after version `current` that matter most, and the guide to upgrading.

    What breaks, or touches one of the `names` that the project imports, comes first.
    """
    target, start = major_minor_patch(release.coordinates.version), major_minor_patch(current) if current else None
    entries = [entry for entry in entries_between(release, current) if not entry.text.endswith(":")]
    scored = sorted(((*_score_entry(entry, names), entry) for entry in entries), key=lambda scored: -scored[0])
    # One entry for each name: the others tend to be the same change, announced and then made.
    scored = [
        item
        for index, item in enumerate(scored[:100])
        if not item[1] or all(item[1] != other[1] for other in scored[:index])
    ]
    important = [
        _changelog_passage(release, entry, used) for weight, used, entry in scored[:5] if weight >= _BREAKING_SCORE
    ]
    ordinary = [_changelog_passage(release, entry, used) for weight, used, entry in scored[:2] if weight >= 0]
    guide = _upgrade_guide(release) if start is None or start[0] < target[0] else []
    return [*(important or ordinary)[:1], *guide, *(important or ordinary)[1:]]


def _score_entry(entry: ChangelogEntry, names: Collection[str]) -> tuple[float, str]:
    """Score how much a changelog entry matters, and return that with the one of `names` that it touches, if any.

    Breaking changes and deprecations score high. An entry on docs, tests or other housekeeping gets -1.
    """
    text = entry.section.text
    in_code = set(re.findall(r"\w+", " ".join(re.findall(r"`+([^`\n]{1,200})`", text))))
    written = in_code | set(filter(looks_like_code_in_docs, re.findall(r"\w+", text)))
    # In `Field.include` the subject is the member, which the project may not use.
    written &= set(re.findall(r"\b\w++(?!\.\w)", text))
    used = min(written.intersection(names), key=lambda name: (-len(name), name), default="")
    breaking = _BREAKING_HEADING_SCORE * bool(_BREAKS.search(entry.heading))
    breaking += _BREAKING_SCORE * bool(_BREAKS.search(text if used else text[:_OPENING_LENGTH]))
    deprecating = _DEPRECATION_SCORE * bool(_DEPRECATES.search(entry.heading + text))
    is_minor = _HOUSEKEEPING.search(f"{entry.heading} {text[:_OPENING_LENGTH]}") or not sentences_of(entry.section)
    weight = breaking + deprecating + bool(used) * (_USED_NAME_SCORE if breaking or deprecating else 1)
    opens_major = major_minor_patch(entry.version)[1:] == (0, 0)
    return -1 if is_minor else weight + 0.4 * bool(in_code) + 0.5 * opens_major, used


def _changelog_passage(release: Release, entry: ChangelogEntry, used: str) -> Passage:
    """Summarise a changelog entry in one line, without author credits. `used` is the imported name that it touches."""
    summary = one_line(" ".join(_CREDIT.sub("", one).rstrip(" .,") + "." for one in sentences_of(entry.section)), 200)
    heading = f" ({entry.heading.replace('`', '')[:50]})" if _BREAKS.search(entry.heading) else ""
    touched = f" This project imports `{used}`." if used else ""
    return Passage(release.evidence(entry.section), f"{CHANGELOG_LEAD} {entry.version}{heading}: {summary}{touched}")


def _upgrade_guide(release: Release) -> list[Passage]:
    """Find the release's guide to upgrading to its major version, and return it as a passage."""
    major = re.compile(
        rf"(?<![\d.])v?{major_minor_patch(release.coordinates.version)[0]}(?:\.[0x])?(?![\d]|\.\d)", re.I
    )
    candidates = (
        path
        for path, text in release.files.items()
        if role_of(path) not in ("source", "types") and (_GUIDE.search(path) or _GUIDE.search(text))
    )
    for section in chain.from_iterable(map(release.sections_of, candidates)):
        place = f"{section.path.rpartition('/')[2]} {section.title.rpartition(TITLE_SEPARATOR)[2]}"
        is_guide = section.kind == "prose" and _GUIDE.search(f"{section.path} {place}")
        if is_guide and major.search(place) and sentences_of(section):
            claim = f"It has a guide to upgrading, in `{section.path}`. {claim_of(section)}"
            return [Passage(release.evidence(section), claim)]
    return []
