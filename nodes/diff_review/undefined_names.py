"""Checks for broken references: names imported but not defined, and names or files removed but still used."""

import re
from collections.abc import Iterator

from nodes.code.outline import Outline, outline_of
from nodes.code.references import EVERYTHING
from nodes.code.resolver import ModuleResolver, is_package_file, language_family, module_name
from nodes.common.evidence import lines_containing
from nodes.common.words import words
from nodes.diff_review.diff import Edit
from nodes.diff_review.findings import Cause, DiffFinding
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import is_migration
from nodes.repository.repository import Repository
from state.code import UNNAMED, Definition

CERTAIN = 0.95
_MAX_FILES_OPENED = 30
_MAX_REMOVED_NAMES = 20
_LANGUAGES_WITH_NAMED_IMPORTS = ("Python", "JavaScript")
_RE_EXPORTS = re.compile(r"export \*|import \*|__getattr__|module\.exports")


def undefined_imports(edit: Edit, modules: ModuleResolver, repository: IndexedRepository) -> Iterator[DiffFinding]:
    """Find new imports of a name from one of the project's own files, whose text does not contain that name."""
    if language_family(edit.path) not in _LANGUAGES_WITH_NAMED_IMPORTS:
        return
    for statement in outline_of(edit.path, edit.text).imports:
        lines = [edit.added.get(number, "") for number in range(statement.line, statement.last_line + 1)]
        for name in (name for name in statement.names if name != EVERYTHING and any(name in line for line in lines)):
            target = modules.resolve(edit.path, statement.module, name)
            text = repository.text(target) if target and repository.index.kind_of(target) == "source" else ""
            is_named_import = (
                language_family(edit.path) == "Python"
                or "{"
                in "".join(outline_of(edit.path, edit.text).lines[statement.line - 1 : statement.last_line]).partition(
                    name
                )[0]
            )
            if (
                target
                and text
                and is_named_import
                and name != module_name(target)
                and not is_package_file(target)
                and name not in text
                and not _RE_EXPORTS.search(text)
            ):
                yield DiffFinding(
                    path=target,
                    line=1,
                    cause=Cause.UNDEFINED,
                    chance=CERTAIN,
                    name=name,
                    origin=(edit.path, statement.line),
                )


def undefined_templates(edit: Edit, repository: IndexedRepository) -> Iterator[DiffFinding]:
    """Find new lines that name a template which does not exist, in a file where another template's name does resolve.

    That other template shows the folder and the extension to expect.
    """
    keys = [key for key in outline_of(edit.path, edit.text).keys if key.kind == "template" and "." in key.text[1:]]
    paths = {
        key: next(
            (path for path in repository.named(key.text.rpartition("/")[2]) if path.endswith(key.text.lstrip("./"))),
            None,
        )
        for key in keys
    }
    example = next(((key.text, path) for key, path in paths.items() if path), None)
    if not example:
        return
    example_name, example_path = example
    extension = example_name[example_name.rfind(".") :]
    for key in keys:
        if not paths[key] and key.line in edit.added and key.text.endswith(extension):
            yield DiffFinding(
                path=example_path.removesuffix(example_name) + key.text,
                line=1,
                cause=Cause.UNDEFINED,
                chance=0.5,
                name=key.text,
                origin=(edit.path, key.line),
            )


def removed_but_used(edit: Edit, repository: IndexedRepository) -> Iterator[DiffFinding]:
    """Find the files that still use a name which the edit removed, and which nothing else in the repository defines."""
    if not edit.old_path or is_migration(edit.old_path):
        return
    kept = {definition.name for definition in repository.index.defined_in(edit.path)}
    removed = [
        definition for definition in Outline(edit.old_path, edit.old_text).definitions if definition.name not in kept
    ]
    for definition in [
        definition for definition in removed if definition.owner != UNNAMED and definition.kind != "namespace"
    ][:_MAX_REMOVED_NAMES]:
        is_gone = not repository.index.definitions(definition.name) and not _is_imported(
            definition.name, outline_of(edit.path, edit.text)
        )
        if not is_gone:
            continue
        for path in repository.index.code_with(definition.name)[:_MAX_FILES_OPENED]:
            if (
                language_family(path) == language_family(edit.old_path)
                and not is_migration(path)
                and (line := _line_using(definition, path, repository))
            ):
                yield DiffFinding(
                    path=path,
                    line=line,
                    cause=Cause.REMOVED,
                    chance=CERTAIN,
                    name=definition.name,
                    origin=(edit.path, 0),
                )


def moved_but_imported(
    edit: Edit, before: Repository, modules: ModuleResolver, repository: IndexedRepository
) -> Iterator[DiffFinding]:
    """Find the imports that led to a file which the edit moved or deleted, and that now lead to no replacement."""
    old_path = edit.old_path
    if (
        not old_path
        or (old_path == edit.path and not edit.is_deleted)
        or old_path in repository
        or old_path.endswith(".go")
    ):
        return
    old_modules = ModuleResolver(before)
    for path in repository.index.code_with(module_name(old_path))[:_MAX_FILES_OPENED]:
        for statement in outline_of(path, repository.text(path)).imports:
            names = statement.names or [""]
            if any(
                old_modules.resolve(path, statement.module, name) == old_path
                and modules.resolve(path, statement.module, name)
                in (None, old_modules.resolve(path, statement.module, ""))
                for name in names
            ):
                yield DiffFinding(
                    path=path,
                    line=statement.line,
                    cause=Cause.REMOVED,
                    chance=CERTAIN,
                    name=old_path,
                    origin=(edit.path, 0),
                )


def _is_imported(name: str, outline: Outline) -> bool:
    """Tell whether one of the file's imports binds this name."""
    return any(name in statement.bound for statement in outline.imports)


def _line_using(removed: Definition, path: str, repository: IndexedRepository) -> int:
    """Return the line at which the file uses the removed definition, or 0 if it does not.

    A library may have the same one-word name or member name, so those count only with their owner or an import.
    """
    outline = outline_of(path, repository.text(path))
    defining_module = module_name(removed.path)
    for statement in outline.imports:
        if removed.name in statement.bound:
            return statement.line if defining_module in statement.module else 0
    for use in outline.references_to(removed.name):
        is_on_its_owner = words(use.receiver or "")[-1:] == words(removed.owner or defining_module)[-1:]
        is_distinctive = (
            len(words(removed.name)) > 1
            and (removed.kind == "function" or not removed.owner)
            and (defining_module in outline.text or path == removed.path or path.endswith((".go", ".rb")))
        )
        is_local = any(
            line.partition(removed.name)[2].lstrip().startswith(("=", ":"))
            for _, line in lines_containing(outline.text, removed.name)
        )
        if (is_on_its_owner or is_distinctive) and not is_local:
            return use.line
    return 0
