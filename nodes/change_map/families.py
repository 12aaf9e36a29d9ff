"""Find families (sets of similar files, folders or members), and the commits that added their members.

A family is a set of things of one kind, recognised by structure: the members of a class, the keys of a list, files that
are named alike, or folders that are laid out alike. A feature often adds one more member to a family.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

from nodes.code.outline import definitions_in
from nodes.common.spellings import is_named_in, mentions_of
from nodes.repository.commit_subjects import is_tidy_up
from nodes.repository.git import Git, GitError
from nodes.repository.index.history import Commit
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import is_migration
from nodes.repository.paths import folder_prefix, prefixes_above, stem_of
from state.code import UNNAMED

_MIN_MEMBERS = 3
_MIN_FIELDS = 2  # Of a type's fields or an enum's members.
_MIN_KEYS_OR_FOLDERS = 4
_MIN_LARGE_FAMILY = 6
_LARGEST_FOLDERS_TRIED = 8
_MAX_FOLDER_LEVELS = 3
_MAX_LINE_LENGTH = 400
_MAX_AFFIX_WORDS = 3

_MAX_COMMITS_READ = 80
_MAX_MEMBERS_PER_COMMIT = 4
_MAX_COMMIT_FILES = 40
_GIT_TIMEOUT_SECONDS = 10

_COMMIT_HEADER = re.compile(r"^([0-9a-f]{40,64})\n", re.M)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_QUOTED_KEY = re.compile(r"""(?P<lead>\w*[ (:=>\[,]{0,4})["'`](?:-{1,2}|/)?(?P<key>[A-Za-z][\w-]{1,50})/?["'`]""")
_BARE_KEY = re.compile(r"(?P<lead>[ \t]*(?:- )?)(?P<key>[A-Za-z][\w.-]{1,50}) ?[:=]")
_GENERIC_FILE_NAMES = ("index", "__init__", "mod", "main", "base", "lib", "util", "utils", "common", "types")


class Member(NamedTuple):
    """One of a set of similar files, folders or definitions, and where it is declared."""

    name: str
    path: str
    line: int


@dataclass(frozen=True, eq=False)
class CodeFamily:
    """Things of one kind in the code, such as a class's fields or the files `parsers/*.go`.

    A brief stores only its summary, `state.ranked.Family`.
    """

    kind: Literal["folders", "files", "members", "keys"]
    name: str
    """The members' owner or file, or a pattern for their paths."""

    members: list[Member]
    owner: str | None = None
    member_kind: str = ""
    """For members, their kind of definition, such as "field" or "function"."""

    @property
    def has_own_files(self) -> bool:
        """Whether each member is a whole file or folder, and not a line in a shared file."""
        return self.kind in ("folders", "files")

    @property
    def folder(self) -> str:
        """The folder that contains the members' own files or folders."""
        return self.name.removesuffix("*/") if self.kind == "folders" else folder_prefix(self.members[0].path)


def families_in(path: str, repository: IndexedRepository) -> list[CodeFamily]:
    """Find the sets of similar things that are declared inside a file: definitions, and lists of keys."""
    return [*_definition_families(path, repository), *_key_families(path, repository)]


def families_of(path: str, repository: IndexedRepository) -> list[CodeFamily]:
    """Find the sets of similar files or folders to which a file, or a folder above it, belongs."""
    return [] if is_migration(path) else [*_folder_families(path, repository), *_file_families(path, repository)]


def large_families(repository: IndexedRepository) -> list[CodeFamily]:
    """List the sets of similar files or folders in the most crowded folders, which a request may mean without sharing a
    word with them.
    """
    sources = [
        file.path for file in repository.index.by_kind["source"] if stem_of(file.path) not in _GENERIC_FILE_NAMES
    ]
    folders = Counter(map(folder_prefix, sources))
    parents = Counter(folder_prefix(folder[:-1]) for folder in folders if folder)
    file_sets = [
        repository.files_in(folder)
        for folder, count in folders.most_common(_LARGEST_FOLDERS_TRIED)
        if count >= _MIN_LARGE_FAMILY
    ]
    file_sets += [
        [path for inner in repository.folders_in(parent) for path in repository.files_in(inner)]
        for parent, count in parents.most_common(_LARGEST_FOLDERS_TRIED)
        if count >= _MIN_LARGE_FAMILY
    ]
    source_set = set(sources)
    typical = [most_typical([path for path in paths if path in source_set]) for paths in file_sets]
    return [
        family
        for path in typical
        for family in families_of(path, repository)
        if len(family.members) >= _MIN_LARGE_FAMILY
    ]


def most_typical(paths: list[str]) -> str:
    """Pick the file whose name ends as most of the others' do, avoiding generic names such as `index`."""
    endings = {path: _name_ending(path) for path in paths}
    counts = Counter(endings.values())
    return max(paths, key=lambda path: (stem_of(path) not in _GENERIC_FILE_NAMES, counts[endings[path]]))


def _name_ending(path: str) -> str:
    """Return the last two words of a file's name, or "" for any file that is named after its folder."""
    folder, _, name = path.rpartition("/")
    return "" if folder.rpartition("/")[2] == stem_of(path) else "".join(_WORD.findall(name)[-2:])


def family_share_by_file(members: Iterable[Member], repository: IndexedRepository) -> dict[str, float]:
    """Return, for each file, the share of these members' names that it contains, from 0 to 1.

    A file that has most of them is where a new member is registered. A rare name counts for more than a common one,
    which any large file has by accident.
    """
    weights: dict[str, float] = defaultdict(float)
    total = 0.0
    for member in members:
        paths = repository.files_containing(member.name)
        if not paths:
            continue
        weight = (len(paths) + 4) ** -0.5
        total += weight
        for path in paths:
            weights[path] += weight
    return {path: weight / total for path, weight in weights.items()}


def _definition_families(path: str, repository: IndexedRepository) -> Iterator[CodeFamily]:
    """Yield a file's definitions in sets of similar ones: those with the same owner and kind, such as one class's
    fields.
    """
    by_owner_and_kind: dict[tuple[str | None, str], dict[str, Member]] = defaultdict(dict)
    for definition in repository.index.defined_in(path):
        is_ordinary = definition.owner != UNNAMED and not definition.is_test and not definition.name.startswith("__")
        if is_ordinary and definition.kind not in ("namespace", "selector") and definition.name != definition.owner:
            by_owner_and_kind[definition.owner, definition.kind].setdefault(
                definition.name, Member(definition.name, path, definition.line)
            )
    for (owner, kind), members in by_owner_and_kind.items():
        if len(members) >= (_MIN_FIELDS if kind in ("field", "member") else _MIN_MEMBERS):
            yield CodeFamily("members", owner or path, list(members.values()), owner=owner, member_kind=kind)


def _key_families(path: str, repository: IndexedRepository) -> Iterator[CodeFamily]:
    """Yield a file's keys in similar sets: strings that follow the same text, as flags, routes and locales do."""
    by_context: dict[tuple[str, int], dict[str, Member]] = defaultdict(dict)
    is_settings = repository.index.kind_of(path) == "config"
    for number, line in enumerate(repository.text(path).split("\n"), 1):
        if len(line) > _MAX_LINE_LENGTH or line.lstrip().startswith(("import ", "from ", "require")):
            continue
        bare = _BARE_KEY.match(line) if is_settings else None
        for match in [bare] if bare else _quoted_keys(line):
            lead = match["lead"].strip(" ,[")
            indent = 0 if lead else len(line) - len(line.lstrip())  # With no text before it, only this groups a key.
            by_context[lead, indent].setdefault(match["key"], Member(match["key"], path, number))
    for members in by_context.values():
        if len(members) >= _MIN_KEYS_OR_FOLDERS:
            yield CodeFamily("keys", path, list(members.values()))


def _quoted_keys(line: str) -> list[re.Match[str]]:
    """Find the short quoted strings on a line, each with the text that leads up to it."""
    return list(_QUOTED_KEY.finditer(line)) if '"' in line or "'" in line else []


def _folder_families(path: str, repository: IndexedRepository) -> Iterator[CodeFamily]:
    """Yield the nearest set of neighbouring folders that each have a counterpart of this file.

    A counterpart of `slack/client.go` is `teams/client.go`, and one of `slack/slack.go` is `teams/teams.go`.
    """
    for folder in list(prefixes_above(path))[:_MAX_FOLDER_LEVELS]:
        if not folder:
            continue
        parent = folder_prefix(folder[:-1])
        folder_name = folder[len(parent) : -1]
        relative_path = path[len(folder) :]
        members = []
        for other in repository.folders_in(parent):
            name = other[len(parent) : -1]
            counterparts = (other + relative_path, other + relative_path.replace(folder_name, name))
            if existing := [each for each in counterparts if each in repository.index.by_path]:
                members.append(Member(name, existing[0], 1))
        if len(members) >= _MIN_KEYS_OR_FOLDERS and stem_of(path) != "__init__":
            yield CodeFamily("folders", f"{parent}*/", members)
            return


def _file_families(path: str, repository: IndexedRepository) -> Iterator[CodeFamily]:
    """Yield the set of files in this file's folder whose names begin or end as its own does.

    If no prefix or suffix is shared, all the files with its extension are the set, provided that there are many.
    """
    folder, stem = folder_prefix(path), stem_of(path)
    extension, kind = path[len(folder) + len(stem) :], repository.index.kind_of(path)
    path_by_stem = {
        stem_of(other): other
        for other in repository.files_in(folder)
        if other == f"{folder}{stem_of(other)}{extension}" and stem_of(other) not in _GENERIC_FILE_NAMES
    }
    if stem not in path_by_stem or not stem or kind == "test":
        return
    match_counts = Counter({affixes: len(_names_between(affixes, path_by_stem)) for affixes in _affixes(stem)})
    usable = [affixes for affixes, count in match_counts.items() if count >= _MIN_MEMBERS and any(affixes)]
    prefix, suffix = max(
        usable, key=lambda pair: match_counts[pair] * len(_WORD.findall(" ".join(pair))), default=("", "")
    )
    members = [
        Member(name, path_by_stem[prefix + name + suffix], 1) for name in _names_between((prefix, suffix), path_by_stem)
    ]
    if len(members) >= (_MIN_MEMBERS if prefix or suffix else _MIN_LARGE_FAMILY):
        yield CodeFamily("files", f"{folder}{prefix}*{suffix}{extension}", members)


def _affixes(stem: str) -> Iterator[tuple[str, str]]:
    """Yield each (prefix, suffix) that is left when some words are cut from the middle of a file's name."""
    spans = [word.span() for word in _WORD.finditer(stem)]
    for first, (start, _) in enumerate(spans[: _MAX_AFFIX_WORDS + 1]):
        yield from ((stem[:start], stem[end:]) for _, end in spans[first:][-_MAX_AFFIX_WORDS - 1 :])


def _names_between(affixes: tuple[str, str], stems: Iterable[str]) -> list[str]:
    """Return the middle part of each file name that has this prefix and suffix."""
    prefix, suffix = affixes
    fitting = (stem for stem in stems if stem.startswith(prefix) and stem.endswith(suffix))
    return [stem[len(prefix) : len(stem) - len(suffix)] for stem in fitting if len(stem) > len(prefix) + len(suffix)]


# The commits that added a family's members.


def additions_to(family: CodeFamily, repository: IndexedRepository) -> dict[int, list[Member]]:
    """Return the members of a family (a set of similar things) that each commit added, by the commit's id.

    A first import, a move or a bulk change is left out, since it does not show how to add one member.
    """
    added: dict[int, list[Member]] = defaultdict(list)
    find_commits = _commits_adding_files if family.has_own_files else _commits_adding_lines
    for member, commit in find_commits(family, repository):
        if len(commit.changed) + len(commit.added) <= _MAX_COMMIT_FILES and not is_tidy_up(commit.subject):
            added[commit.id].append(member)
    return {commit_id: members for commit_id, members in added.items() if len(members) <= _MAX_MEMBERS_PER_COMMIT}


def commit_that_added(member: Member, family: CodeFamily | None, repository: IndexedRepository) -> Commit | None:
    """Find the commit that added a member, if git shows that it did, and that it did not just move it."""
    git, head = repository.git, repository.head
    if not git or not head:
        return None
    with suppress(GitError):
        if family and family.has_own_files:
            commit = next(
                (commit for each, commit in _commits_adding_files(family, repository) if each == member), None
            )
            if commit and is_named_in(member.name, "\n".join(_paths_before(commit, git))):
                return None
        else:
            commit = _commit_that_added_name(member, head, git, repository)
        if (
            commit
            and len(commit.changed + commit.added) <= _MAX_COMMIT_FILES
            and not _removes_name(commit, member.name, git)
        ):
            return commit
    return None


def _paths_before(commit: Commit, git: Git) -> list[str]:
    """List the repository's files as they were just before a commit."""
    return git.names("ls-tree", "-r", "-z", "--name-only", f"{commit.sha}^")


def _commit_that_added_name(member: Member, head: str, git: Git, repository: IndexedRepository) -> Commit | None:
    """Find the commit that put a member's name into its file.

    Return None if what it added was only a longer name, or the same name in another class.
    """
    shas = git.text(
        "log", f"-S{member.name}", "--format=%H", head, "--", member.path, timeout=_GIT_TIMEOUT_SECONDS
    ).split()
    touching = repository.history.touching.get(member.path, [])
    commit = next((each for each in touching if [each.sha] == shas[-1:] and each.changed), None)
    if not commit:
        return None
    text = git.text("cat-file", "blob", f"{commit.sha}:./{member.path}", timeout=_GIT_TIMEOUT_SECONDS)
    for current in repository.index.defined_in(member.path):
        if (current.name, current.line) == (member.name, member.line):
            old_definitions = definitions_in(member.path, text) or []
            return (
                commit
                if any((each.owner, each.name) == (current.owner, current.name) for each in old_definitions)
                else None
            )
    return commit if any(mention.is_whole for mention in mentions_of(member.name, text)) else None


def _removes_name(commit: Commit, name: str, git: Git) -> bool:
    """Tell whether the commit removed a line with the name, which was then there before it."""
    diff = git.text("diff-tree", "-p", "-U0", commit.sha, timeout=_GIT_TIMEOUT_SECONDS)
    removed = [line for line in diff.split("\n") if line.startswith("-") and not line.startswith("---")]
    return is_named_in(name, "\n".join(removed))


def _commits_adding_files(family: CodeFamily, repository: IndexedRepository) -> Iterator[tuple[Member, Commit]]:
    """Yield each member that is a file or folder with the commit that added it, unless that was the first import.

    A member with a folder is as old as its oldest file, since the others may have been split off later.
    """
    history = repository.history
    for member in family.members:
        paths = repository.files_under(f"{family.folder}{member.name}/") if family.kind == "folders" else [member.path]
        adding = (commit for path in paths for commit in history.touching.get(path, []) if path in commit.added)
        oldest = max(adding, key=lambda commit: commit.age, default=None)
        if oldest and (oldest.changed or oldest.age < len(history.commits) - 1):
            yield member, oldest


def _commits_adding_lines(family: CodeFamily, repository: IndexedRepository) -> Iterator[tuple[Member, Commit]]:
    """Yield each member that is declared in a shared file with the oldest recent commit that added its line.

    A commit added a member if it added the member's line up to the name, and removed no line with that name.
    """
    path = family.members[0].path
    lines = repository.text(path).split("\n")
    anchor = r"^\+\s*" if family.kind == "members" else ""
    patterns = {}
    for member in family.members:
        before, name, _ = lines[member.line - 1].partition(member.name)
        patterns[member] = rf"{anchor}{re.escape((before + name).strip())}(?!\w)"
    oldest = {}
    for commit, added, removed in _latest_diffs(path, repository):
        for member, pattern in patterns.items():
            if member.name in added and member.name not in removed and re.search(pattern, added, re.M):
                oldest[member] = commit
    yield from oldest.items()


def _latest_diffs(path: str, repository: IndexedRepository) -> Iterator[tuple[Commit, str, str]]:
    """Yield a file's latest commits, newest first, each with the lines that it added and the lines that it removed."""
    git, touching = repository.git, repository.history.touching.get(path, [])
    commits = {commit.sha: commit for commit in touching[:_MAX_COMMITS_READ] if path in commit.changed}
    if not git or not commits:
        return
    try:
        shas = "".join(f"{sha}\n" for sha in commits).encode()
        output = git.run(
            "diff-tree", "--stdin", "-p", "-U0", "--diff-filter=M", "--", path, stdin=shas, timeout=_GIT_TIMEOUT_SECONDS
        )
    except GitError:  # A partial clone lacks the file's past.
        return
    _, *parts = _COMMIT_HEADER.split(output.decode("utf-8", "replace"))
    for sha, diff in zip(parts[::2], parts[1::2], strict=True):
        changed = diff.partition("\n@@")[2].split("\n")
        added, removed = ("\n".join(line for line in changed if line.startswith(sign)) for sign in "+-")
        yield commits[sha], added, removed
