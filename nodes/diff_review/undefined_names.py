"""Names that lead nowhere: imported but not defined, or removed but still used."""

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
_FILES_OPENED, _MOST_NAMES = 30, 20
_TAKE_NAMES_FROM_FILES = ("Python", "JavaScript")
_PASSES_ON_NAMES = re.compile(r"export \*|import \*|__getattr__|module\.exports")


def undefined_imports(edit: Edit, modules: ModuleResolver, repository: IndexedRepository) -> Iterator[DiffFinding]:
    """A new line imports a name from one of the project's own files, whose text does not have it."""
    if language_family(edit.path) not in _TAKE_NAMES_FROM_FILES:
        return
    for found in outline_of(edit.path, edit.text).imports:
        lines = [edit.added.get(number, "") for number in range(found.line, found.last_line + 1)]
        for name in (name for name in found.names if name != EVERYTHING and any(name in line for line in lines)):
            target = modules.resolve(edit.path, found.module, name)
            text = repository.text(target) if target and repository.index.kind_of(target) == "source" else ""
            is_taken_by_name = (
                language_family(edit.path) == "Python"
                or "{"
                in "".join(outline_of(edit.path, edit.text).lines[found.line - 1 : found.last_line]).partition(name)[0]
            )
            if (
                target
                and text
                and is_taken_by_name
                and name != module_name(target)
                and not is_package_file(target)
                and name not in text
                and not _PASSES_ON_NAMES.search(text)
            ):
                yield DiffFinding(target, 1, Cause.UNDEFINED, CERTAIN, name, origin=(edit.path, found.line))


def undefined_templates(edit: Edit, repository: IndexedRepository) -> Iterator[DiffFinding]:
    """A new line names a template that is not there, in a file whose other templates are."""
    keys = [key for key in outline_of(edit.path, edit.text).keys if key.kind == "template" and "." in key.text[1:]]
    homes = {
        key: next(
            (path for path in repository.named(key.text.rpartition("/")[2]) if path.endswith(key.text.lstrip("./"))),
            None,
        )
        for key in keys
    }
    model = next(((key, path) for key, path in homes.items() if path), None)
    for key in keys if model else ():
        if (
            model
            and not homes[key]
            and key.line in edit.added
            and key.text.endswith(model[0].text[model[0].text.rfind(".") :])
        ):
            yield DiffFinding(
                model[1].removesuffix(model[0].text) + key.text,
                1,
                Cause.UNDEFINED,
                0.5,
                key.text,
                origin=(edit.path, key.line),
            )


def removed_but_used(edit: Edit, repository: IndexedRepository) -> Iterator[DiffFinding]:
    if not edit.old_path or is_migration(edit.old_path):
        return
    kept = {found.name for found in repository.index.defined_in(edit.path)}
    removed = [found for found in Outline(edit.old_path, edit.old_text).definitions if found.name not in kept]
    for found in [each for each in removed if each.owner != UNNAMED and each.kind != "namespace"][:_MOST_NAMES]:
        is_gone = not repository.index.definitions(found.name) and not _is_imported(
            found.name, outline_of(edit.path, edit.text)
        )
        for path in repository.index.code_with(found.name)[:_FILES_OPENED] if is_gone else ():
            if (
                language_family(path) == language_family(edit.old_path)
                and not is_migration(path)
                and (line := _use_of(found, path, repository))
            ):
                yield DiffFinding(path, line, Cause.REMOVED, CERTAIN, found.name, origin=(edit.path, 0))


def moved_but_imported(
    edit: Edit, before: Repository, modules: ModuleResolver, repository: IndexedRepository
) -> Iterator[DiffFinding]:
    old = edit.old_path
    if not old or (old == edit.path and not edit.is_deleted) or old in repository or old.endswith(".go"):
        return
    then = ModuleResolver(before)
    for path in repository.index.code_with(module_name(old))[:_FILES_OPENED]:
        for found in outline_of(path, repository.text(path)).imports:
            names = found.names or [""]
            if any(
                then.resolve(path, found.module, name) == old
                and modules.resolve(path, found.module, name) in (None, then.resolve(path, found.module, ""))
                for name in names
            ):
                yield DiffFinding(path, found.line, Cause.REMOVED, CERTAIN, old, origin=(edit.path, 0))


def _is_imported(name: str, outline: Outline) -> bool:
    return any(name in found.bound for found in outline.imports)


def _use_of(removed: Definition, path: str, repository: IndexedRepository) -> int:
    """A library may have a name of one word, or a member's name, too: those count only with the owner or an import."""
    outline, home = outline_of(path, repository.text(path)), module_name(removed.path)
    for found in outline.imports:
        if removed.name in found.bound:
            return found.line if home in found.module else 0
    for use in outline.references_to(removed.name):
        is_its = words(use.receiver or "")[-1:] == words(removed.owner or home)[-1:]
        is_telling = (
            len(words(removed.name)) > 1
            and (removed.kind == "function" or not removed.owner)
            and (home in outline.text or path == removed.path or path.endswith((".go", ".rb")))
        )
        is_local = any(
            line.partition(removed.name)[2].lstrip().startswith(("=", ":"))
            for _, line in lines_containing(outline.text, removed.name)
        )
        if (is_its or is_telling) and not is_local:
            return use.line
    return 0
