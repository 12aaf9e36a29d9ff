"""Things of one kind, found by structure: the members of an owner, the keys of a list, like files, like folders."""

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

FEWEST = 3
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_QUOTED_KEY = re.compile(r"""(?P<lead>\w*[ (:=>\[,]{0,4})["'`](?:-{1,2}|/)?(?P<key>[A-Za-z][\w-]{1,50})/?["'`]""")
_BARE_KEY = re.compile(r"(?P<lead>[ \t]*(?:- )?)(?P<key>[A-Za-z][\w.-]{1,50}) ?[:=]")
_NO_MEMBERS = ("index", "__init__", "mod", "main", "base", "lib", "util", "utils", "common", "types")
_LONGEST_LINE, _LONGEST_AFFIX = 400, 3
_GREAT, _CROWD = 8, 6


class Member(NamedTuple):
    name: str
    path: str
    line: int


@dataclass(frozen=True, eq=False)
class CodeFamily:
    """A family and its members."""

    kind: Literal["folders", "files", "members", "keys"]
    name: str
    """The members' owner or file, or a pattern for their paths."""

    members: list[Member]
    owner: str | None = None
    sort: str = ""
    """For members, their kind of definition."""

    @property
    def has_own_files(self) -> bool:
        return self.kind in ("folders", "files")

    @property
    def folder(self) -> str:
        """Where its members' own files or folders stand."""
        return self.name.removesuffix("*/") if self.kind == "folders" else folder_prefix(self.members[0].path)


def families_in(path: str, repository: IndexedRepository) -> list[CodeFamily]:
    """The families whose members stand in this file."""
    return [*_owned(path, repository), *_keys(path, repository)]


def families_of(path: str, repository: IndexedRepository) -> list[CodeFamily]:
    """The families to which this file, or a folder above it, belongs."""
    return [] if is_migration(path) else [*_like_folders(path, repository), *_like_files(path, repository)]


def large_families(repository: IndexedRepository) -> list[CodeFamily]:
    """List the families of the most crowded folders, which a request may mean without sharing a word with them."""
    sources = [file.path for file in repository.index.by_kind["source"] if stem_of(file.path) not in _NO_MEMBERS]
    folders = Counter(map(folder_prefix, sources))
    parents = Counter(folder_prefix(folder[:-1]) for folder in folders if folder)
    seeds = [repository.files_in(folder) for folder, count in folders.most_common(_GREAT) if count >= _CROWD]
    seeds += [
        [path for inner in repository.folders_in(parent) for path in repository.files_in(inner)]
        for parent, count in parents.most_common(_GREAT)
        if count >= _CROWD
    ]
    own = set(sources)
    typical = [most_typical([path for path in paths if path in own]) for paths in seeds]
    return [group for path in typical for group in families_of(path, repository) if len(group.members) >= _CROWD]


def most_typical(paths: list[str]) -> str:
    """Pick the file whose name ends as most of the others' do."""
    endings = {path: _ending(path) for path in paths}
    counts = Counter(endings.values())
    return max(paths, key=lambda path: (stem_of(path) not in _NO_MEMBERS, counts[endings[path]]))


def _ending(path: str) -> str:
    """Give the last words of a file's name. All files that are named after their folder have the same, empty ending."""
    folder, _, name = path.rpartition("/")
    return "" if folder.rpartition("/")[2] == stem_of(path) else "".join(_WORD.findall(name)[-2:])


def family_share_by_file(members: Iterable[Member], repository: IndexedRepository) -> dict[str, float]:
    """How much of a family each file names. A file that names most of it is where a new member is registered.

    A rare name counts for more than a common one, which any large file has by accident.
    """
    shares: dict[str, float] = defaultdict(float)
    total = 0.0
    for holders in filter(None, (repository.files_containing(member.name) for member in members)):
        total += (weight := (len(holders) + 4) ** -0.5)
        for path in holders:
            shares[path] += weight
    return {path: share / total for path, share in shares.items()}


def _owned(path: str, repository: IndexedRepository) -> Iterator[CodeFamily]:
    owned: dict[tuple[str | None, str], dict[str, Member]] = defaultdict(dict)
    for found in repository.index.defined_in(path):
        is_own = found.owner != UNNAMED and not found.is_test and not found.name.startswith("__")
        if is_own and found.kind not in ("namespace", "selector") and found.name != found.owner:
            owned[found.owner, found.kind].setdefault(found.name, Member(found.name, path, found.line))
    for (owner, sort), members in owned.items():
        if len(members) >= FEWEST - (sort in ("field", "member")):
            yield CodeFamily("members", owner or path, list(members.values()), owner, sort)


def _keys(path: str, repository: IndexedRepository) -> Iterator[CodeFamily]:
    """Strings that stand in the same surroundings, as flags, routes and locales do."""
    shapes: dict[tuple[str, int], dict[str, Member]] = defaultdict(dict)
    is_settings = repository.index.kind_of(path) == "config"
    for number, line in enumerate(repository.text(path).split("\n"), 1):
        if len(line) > _LONGEST_LINE or line.lstrip().startswith(("import ", "from ", "require")):
            continue
        bare = _BARE_KEY.match(line) if is_settings else None
        for found in [bare] if bare else _QUOTED_KEY.finditer(line) if '"' in line or "'" in line else ():
            lead = found["lead"].strip(" ,[")
            shape = lead, 0 if lead else len(line) - len(line.lstrip())
            shapes[shape].setdefault(found["key"], Member(found["key"], path, number))
    return (CodeFamily("keys", path, list(members.values())) for members in shapes.values() if len(members) > FEWEST)


def _like_folders(path: str, repository: IndexedRepository) -> Iterator[CodeFamily]:
    """Folders that each hold a file of this name, or one that is named after the folder as this one is."""
    for folder in list(prefixes_above(path))[:3]:
        parent, inside = folder_prefix(folder[:-1]), path[len(folder) :]
        own, members = folder[len(parent) : -1], []
        for other in repository.folders_in(parent) if folder else ():
            name = other[len(parent) : -1]
            twins = (other + inside, other + inside.replace(own, name))
            if twin := next(filter(repository.index.by_path.__contains__, twins), None):
                members.append(Member(name, twin, 1))
        if len(members) > FEWEST and stem_of(path) != "__init__":
            yield CodeFamily("folders", f"{parent}*/", members)
            return


def _like_files(path: str, repository: IndexedRepository) -> Iterator[CodeFamily]:
    """The files beside it whose names begin or end as its own does, or failing that all of its type."""
    folder, stem = folder_prefix(path), stem_of(path)
    ending, kind = path[len(folder) + len(stem) :], repository.index.kind_of(path)
    beside = {
        stem_of(other): other
        for other in repository.files_in(folder)
        if other == f"{folder}{stem_of(other)}{ending}" and stem_of(other) not in _NO_MEMBERS
    }
    if stem not in beside or not stem or kind == "test":
        return
    fits = Counter({affixes: len(_names_between(affixes, beside)) for affixes in _affixes(stem)})
    usable = [affixes for affixes, count in fits.items() if count >= FEWEST and any(affixes)]
    start, end = max(usable, key=lambda each: fits[each] * len(_WORD.findall(" ".join(each))), default=("", ""))
    members = [Member(name, beside[start + name + end], 1) for name in _names_between((start, end), beside)]
    if len(members) >= (FEWEST if start or end else _CROWD):
        yield CodeFamily("files", f"{folder}{start}*{end}{ending}", members)


def _affixes(stem: str) -> Iterator[tuple[str, str]]:
    spans = [word.span() for word in _WORD.finditer(stem)]
    for first, (start, _) in enumerate(spans[: _LONGEST_AFFIX + 1]):
        yield from ((stem[:start], stem[end:]) for _, end in spans[first:][-_LONGEST_AFFIX - 1 :])


def _names_between(affixes: tuple[str, str], stems: Iterable[str]) -> list[str]:
    start, end = affixes
    fitting = (stem for stem in stems if stem.startswith(start) and stem.endswith(end))
    return [stem[len(start) : len(stem) - len(end)] for stem in fitting if len(stem) > len(start) + len(end)]


# The commits that added a family's members.


_COMMITS_READ, _MOST_AT_ONCE, _MOST_FILES, _SECONDS = 80, 4, 40, 10
_COMMIT_HEADER = re.compile(r"^([0-9a-f]{40,64})\n", re.M)


def additions_to(group: CodeFamily, repository: IndexedRepository) -> dict[int, list[Member]]:
    """By the commit's id, the members that it added. A first import, a move or a bulk change is no example."""
    added: dict[int, list[Member]] = defaultdict(list)
    for member, commit in _own_files(group, repository) if group.has_own_files else _lines(group, repository):
        if len(commit.changed) + len(commit.added) <= _MOST_FILES and not is_tidy_up(commit.subject):
            added[commit.id].append(member)
    return {number: members for number, members in added.items() if len(members) <= _MOST_AT_ONCE}


def commit_that_added(member: Member, group: CodeFamily | None, repository: IndexedRepository) -> Commit | None:
    """Find the commit that added a member, if git shows that it did, and that it did not just move it."""
    git, head = repository.git, repository.head
    if not git or not head:
        return None
    with suppress(GitError):
        if group and group.has_own_files:
            commit = next((commit for each, commit in _own_files(group, repository) if each == member), None)
            if commit and is_named_in(member.name, "\n".join(_paths_before(commit, git))):
                return None
        else:
            commit = _first_to_name(member, head, git, repository)
        if commit and len(commit.changed + commit.added) <= _MOST_FILES and not _removes(commit, member.name, git):
            return commit
    return None


def _paths_before(commit: Commit, git: Git) -> list[str]:
    return git.names("ls-tree", "-r", "-z", "--name-only", f"{commit.sha}^")


def _first_to_name(member: Member, head: str, git: Git, repository: IndexedRepository) -> Commit | None:
    """Find the commit that put the name into the member's file, unless that was a longer name or a namesake."""
    shas = git.text("log", f"-S{member.name}", "--format=%H", head, "--", member.path, timeout=_SECONDS).split()
    touching = repository.history.touching.get(member.path, [])
    commit = next((each for each in touching if [each.sha] == shas[-1:] and each.changed), None)
    if not commit:
        return None
    text = git.text("cat-file", "blob", f"{commit.sha}:./{member.path}", timeout=_SECONDS)
    for now in repository.index.defined_in(member.path):
        if (now.name, now.line) == (member.name, member.line):
            then = definitions_in(member.path, text) or []
            return commit if any((each.owner, each.name) == (now.owner, now.name) for each in then) else None
    return commit if any(mention.is_whole for mention in mentions_of(member.name, text)) else None


def _removes(commit: Commit, name: str, git: Git) -> bool:
    """Tell whether the commit removed a line with the name, which was then there before it."""
    diff = git.text("diff-tree", "-p", "-U0", commit.sha, timeout=_SECONDS)
    removed = [line for line in diff.split("\n") if line.startswith("-") and not line.startswith("---")]
    return is_named_in(name, "\n".join(removed))


def _own_files(group: CodeFamily, repository: IndexedRepository) -> Iterator[tuple[Member, Commit]]:
    """A member with a folder is as old as its oldest file, since the others may have been split off later."""
    history = repository.history
    for member in group.members:
        paths = repository.files_under(f"{group.folder}{member.name}/") if group.kind == "folders" else [member.path]
        firsts = (commit for path in paths for commit in history.touching.get(path, []) if path in commit.added)
        first = max(firsts, key=lambda commit: commit.age, default=None)
        if first and (first.changed or first.age < len(history.commits) - 1):
            yield member, first


def _lines(group: CodeFamily, repository: IndexedRepository) -> Iterator[tuple[Member, Commit]]:
    """A commit added a member if it added the start of the member's line, and removed no line with its name."""
    path = group.members[0].path
    lines = repository.text(path).split("\n")
    openings = {member: "".join(lines[member.line - 1].partition(member.name)[:2]).strip() for member in group.members}
    oldest = {}
    for commit, added, removed in _diffs(path, repository):
        for member, opening in openings.items():
            if (
                member.name in added
                and member.name not in removed
                and re.search(rf"{_start(group)}{re.escape(opening)}(?!\w)", added, re.M)
            ):
                oldest[member] = commit
    yield from oldest.items()


def _start(group: CodeFamily) -> str:
    return r"^\+\s*" if group.kind == "members" else ""


def _diffs(path: str, repository: IndexedRepository) -> Iterator[tuple[Commit, str, str]]:
    """The file's latest commits, newest first, each with the lines that it added and removed."""
    git, touching = repository.git, repository.history.touching.get(path, [])
    commits = {commit.sha: commit for commit in touching[:_COMMITS_READ] if path in commit.changed}
    if not git or not commits:
        return
    try:
        shas = "".join(f"{sha}\n" for sha in commits).encode()
        output = git.run(
            "diff-tree", "--stdin", "-p", "-U0", "--diff-filter=M", "--", path, stdin=shas, timeout=_SECONDS
        )
    except GitError:  # A partial clone lacks the file's past.
        return
    _, *parts = _COMMIT_HEADER.split(output.decode("utf-8", "replace"))
    for sha, diff in zip(parts[::2], parts[1::2], strict=True):
        changed = diff.partition("\n@@")[2].split("\n")
        added, removed = ("\n".join(line for line in changed if line.startswith(sign)) for sign in "+-")
        yield commits[sha], added, removed
