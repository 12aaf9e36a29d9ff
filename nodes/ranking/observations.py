"""What exists, in a few sentences."""

from nodes.common.wording import counted
from nodes.common.words import stems_of, words
from nodes.ranking.absences import Things
from nodes.ranking.entries import Search, quoted_subject
from nodes.repository.git import GitError
from state.evidence import Statement
from state.ranked import FileEntry

_MOST_NAMES = 2
_COMMON = 8
"""A proper name in more source files than this is no news."""

_BLAME_SECONDS = 10


def observe(search: Search, entries: list[FileEntry], things: Things, swept: str) -> list[Statement]:
    statements = [*_innermost_frame(search), *_named_definitions(entries, search)]
    statements += _present_things(things, entries, swept, search)
    return [statement for statement in statements if statement.evidence]


def _innermost_frame(search: Search) -> list[Statement]:
    frame = next((frame for frame in search.ranking.mentions.frames if frame.path and frame.line), None)
    if not frame or not frame.path:
        return []
    text = f"The trace's innermost frame in this project is `{frame.path}:{frame.line}`"
    evidence = search.cite(frame.path, frame.line)
    if evidence and (blamed := _last_commit_of(frame.path, frame.line, search)):
        text += f", last changed by {blamed[0]}"
        evidence += blamed[1]
    return [Statement(text=f"{text}.", evidence=evidence)]


def _last_commit_of(path: str, line: int, search: Search) -> tuple[str, list[str]] | None:
    git = search.repository.git
    if not git or not search.repository.is_work_tree:
        return None
    try:
        flags = ["--porcelain", "--no-ignore-revs-file", f"-L{line},{line}"]
        sha = git.text("blame", *flags, "--", path, timeout=_BLAME_SECONDS).partition(" ")[0]
        subject = git.text("log", "-1", "--format=%B", sha, "--").strip().partition("\n")[0]
    except GitError:  # The line is not committed yet, or this copy lacks the file's past.
        return None
    return quoted_subject(sha, subject), search.ledger.cite_commit(sha, subject)


def _named_definitions(entries: list[FileEntry], search: Search) -> list[Statement]:
    """An ordinary word, such as a piece of `order.paid`, is taken for a name only if its file is listed."""
    statements, listed = [], {entry.path for entry in entries}
    for name, found in search.ranking.mentions.definitions.items():
        is_ordinary = name.isalpha() and name.islower() and f"`{name}`" not in search.query.title
        if search.query.names[name] >= 2 and not (is_ordinary and listed.isdisjoint(each.path for each in found)):
            first = max(found, key=lambda definition: search.ranking.files.get(definition.path, 0))
            others = len({definition.path for definition in found}) - 1
            more = f", and in {counted(others, 'more file')}" if others else ""
            text = f"`{name}` is defined at `{first.path}:{first.line}`{more}."
            statements.append(Statement(text=text, evidence=search.cite(first.path, first.line)))
    return statements[:_MOST_NAMES]


def _present_things(things: Things, entries: list[FileEntry], swept: str, search: Search) -> list[Statement]:
    statements, index = [], search.index
    for name, files in things.present.items():
        is_quoted = f'"{name}"' in search.query.title
        is_said = name in things.features and name.lower() in search.query.text.lower()
        if (
            (not is_quoted and (len(files) > _COMMON or name.isupper() or is_said))
            or name in search.ranking.mentions.definitions
            or name in index.by_path
            or name == swept
        ):
            continue
        path = max(files, key=lambda file: search.ranking.files.get(file.path, 0)).path
        root, wanted = words(name)[0], f" {' '.join(stems_of(name))} "
        lines = enumerate((search.repository.read(path) or "").split("\n"), 1)
        holding = [n for n, line in lines if root in line.lower() and wanted in f" {' '.join(stems_of(line))} "]
        chosen = next((entry.line for entry in entries if entry.path == path), 0)
        if line := min(holding, key=lambda number: abs(number - chosen), default=0):
            extent = "one source file:" if len(files) == 1 else f"{len(files)} source files, such as"
            text = f'"{name}" occurs in {extent} `{path}:{line}`.'
            statements.append(Statement(text=text, evidence=search.cite(path, line)))
    return statements[:_MOST_NAMES]
