"""Compare the declarations of the names that the project imports, in two releases of a package.

Members and calls are not looked at, since only a type checker can tell whose they are.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from nodes.code.outline import outline_of
from nodes.code.references import WHOLE_MODULE
from nodes.common.evidence import lines_containing
from nodes.common.wording import listed_as_code, one_line
from nodes.packages.declarations import (
    FOLLOWS_IMPORTS,
    ApiDeclaration,
    PublicApi,
    Unresolved,
    deprecation_of,
    find_export,
)
from nodes.packages.project import ImportedName, Project, group_by_name
from nodes.packages.release import Release
from nodes.packages.upgrades.changes import DetectedChange, Use
from nodes.packages.upgrades.notices import replacement_named_in
from nodes.packages.upgrades.python_file import PythonFile
from state.evidence import Evidence

_MAX_NAMED_PARAMETERS = 4
_MAX_LINES_PER_FILE = 500
_LINES_INTO_BODY = 8
_NAME_OF_A_RESULT = re.compile(r"(?:(?<=\()|(?<=, ))\w+ (?=[\w*\[])")
"""As in Go's `(n int, err error)`."""


@dataclass
class Comparison:
    """The changes that were found, and which imported names could and could not be compared."""

    changes: list[DetectedChange] = field(default_factory=list)
    compared: list[str] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)


def compare(old: Release, new: Release, project: Project, *, is_type_checked: bool = False) -> Comparison:
    """Find what the new release does to the names that the project imports from the old one.

    If the project `is_type_checked`, parameters and result types are left to the checker, which sees the calls.
    """
    old_api, new_api = PublicApi(old), PublicApi(new)
    imports = project.imports_from(old)
    comparison = Comparison()
    for group in group_by_name([*imports, *_types_used_through_namespaces(imports, old_api, project)]):
        module, name = group[0].module, group[0].name
        exported = "default" if group[0].is_default else name
        before, after = _find_declaration(old_api, module, exported), _find_declaration(new_api, module, exported)
        # A name is gone only if the old release is known to have had it.
        if after is Unresolved.UNKNOWN or (after is Unresolved.MISSING and not isinstance(before, ApiDeclaration)):
            comparison.not_compared.append(name)
            continue
        change = None
        if isinstance(after, ApiDeclaration):
            change = _declaration_change(name, before, after, new_api, is_type_checked=is_type_checked)
        elif isinstance(before, ApiDeclaration):
            change = DetectedChange("removed", name, [], _quote_declaration(old, before))
        (comparison.compared if isinstance(before, ApiDeclaration) else comparison.not_compared).append(name)
        if change:
            full_name = f"{module}.{name}" if new.coordinates.ecosystem == "pypi" else name
            comparison.changes.append(replace(change, name=full_name, uses=list(_uses_of(group, project))))
    if old.coordinates.name != new.coordinates.name:
        import_lines = [Use(imported.path, imported.line) for imported in imports]
        comparison.changes.append(
            DetectedChange("renamed", old.coordinates.name, import_lines, None, replacement=new.coordinates.name)
        )
    return comparison


def _types_used_through_namespaces(
    imports: list[ImportedName], api: PublicApi, project: Project
) -> Iterator[ImportedName]:
    """Yield an implied import for each type of the release that a Java or C# file uses by opening its namespace."""
    opened_by_path = {imported.path: imported for imported in imports if imported.name == WHOLE_MODULE}
    if not opened_by_path:
        return
    types = {word for word, names in api.names.items() if not all(name.owner for name in names)}
    for path, opened in opened_by_path.items():
        for name in sorted(types.intersection(re.findall(r"\w+", project.read(path)))):
            yield ImportedName(opened.module, name, name, path, opened.line)


def _uses_of(imports: Iterable[ImportedName], project: Project) -> Iterator[Use]:
    """Yield the lines that import or use these names, other than comments and Python code that has a fallback."""
    for imported in imports:
        outline = outline_of(imported.path, project.read(imported.path))
        name = rf"(?<![\w$]){re.escape(imported.local)}(?![\w$])"
        python = PythonFile(outline.text) if imported.path.endswith(".py") else None
        if python and python.has_fallback(imported.line):
            continue
        for number, line in lines_containing(outline.text, imported.local, _MAX_LINES_PER_FILE):
            # After a dot it is another type's member, except in the import itself: `import org.tea.Kettle`.
            pattern = name if number == imported.line else rf"(?<!\.){name}"
            if (
                re.search(pattern, line)
                and not outline.is_comment(number)
                and not (python and python.has_fallback(number))
            ):
                yield Use(imported.path, number)


def _find_declaration(api: PublicApi, module: str, name: str) -> ApiDeclaration | Unresolved:
    """Look up an imported name in a release: by following its exports, or else among all its declarations."""
    if api.release.coordinates.ecosystem in FOLLOWS_IMPORTS:
        return find_export(api.release, module, name)
    candidates = api.names.get(name, [])
    candidates = [candidate for candidate in candidates if not candidate.owner] or candidates
    folder = f"/{module.rpartition('/')[2]}/"
    candidates = [candidate for candidate in candidates if folder in f"/{candidate.declared.path}"] or candidates
    if len(candidates) == 1:
        return candidates[0].declared
    if candidates:  # Which of them is meant is not known, so no signature is compared.
        return replace(candidates[0].declared, parameters=None, required=[], returns="")
    is_whole = api.names and not api.release.left_out
    may_be_reexported = any(
        re.search(rf"\b{re.escape(name)}\b", text) for path, text in api.sources.items() if path.endswith(".rs")
    )
    return Unresolved.MISSING if is_whole and not may_be_reexported else Unresolved.UNKNOWN


def _declaration_change(
    name: str, before: ApiDeclaration | Unresolved, after: ApiDeclaration, new: PublicApi, *, is_type_checked: bool
) -> DetectedChange | None:
    """Return the change, without its uses, to a name that the new release declares: a signature or a deprecation."""
    if isinstance(before, ApiDeclaration):
        how = _describe_await_change(before, after)
        if not how and not is_type_checked:
            how = _describe_signature_change(before, after)
        if how:
            return DetectedChange("changed", name, [], _quote_declaration(new.release, after), how=how)
    if notice := _deprecation_notice(new, after):
        return DetectedChange("deprecated", name, [], notice, replacement=replacement_named_in(notice.quote, name))
    return None


def _deprecation_notice(api: PublicApi, declared: ApiDeclaration) -> Evidence | None:
    """Quote the release's notice that a declaration is deprecated, if it has one."""
    release = api.release
    if section := deprecation_of(release, declared):
        if "deprecat" in section.text.lower():
            return release.evidence(section)
        return release.cite(section.path, section.first, section.last + _LINES_INTO_BODY)
    overloads = [name for name in api.names_in(declared.path) if name.declared.name == declared.name and not name.owner]
    notices = [overload.notice for overload in overloads if overload.notice]
    return release.cite(declared.path, *notices[0]) if notices and len(notices) == len(overloads) else None


def _quote_declaration(release: Release, declared: ApiDeclaration) -> Evidence | None:
    """Quote a declaration's signature from its release."""
    return release.cite(declared.path, declared.line, declared.last)


def _describe_await_change(before: ApiDeclaration, after: ApiDeclaration) -> str:
    """Say that a function's result must now be awaited, or no longer is; empty if that did not change."""
    is_python = after.path.endswith((".py", ".pyi"))
    if after.is_awaited and not before.is_awaited:
        return f"{'is now a coroutine' if is_python else 'now returns a promise'} and must be awaited"
    if before.is_awaited and not after.is_awaited and (is_python or after.returns):
        return "is no longer a coroutine" if is_python else "no longer returns a promise"
    return ""


def _describe_signature_change(before: ApiDeclaration, after: ApiDeclaration) -> str:
    """Say how a function's parameters or result changed in a way that may break callers; empty if they did not."""
    is_python = after.path.endswith((".py", ".pyi"))
    if before.parameters is None:
        return ""
    # A renamed positional parameter breaks no caller, and a keyword only those who pass it.
    if len(after.required) > len(before.required):
        added = [name for name in after.required if name not in before.required] or after.required[-1:]
        return f"now requires {listed_as_code(added, _MAX_NAMED_PARAMETERS)}"
    if after.parameters is not None and not is_python and len(after.parameters) < len(before.parameters):
        dropped = [name for name in before.parameters if name not in after.parameters]
        return f"no longer takes {listed_as_code(dropped, _MAX_NAMED_PARAMETERS)}"
    if (
        before.returns
        and after.returns
        and not is_python
        and _normalize_type(before.returns) != _normalize_type(after.returns)
    ):
        return f"now returns `{one_line(after.returns, 60)}`, not `{one_line(before.returns, 60)}`"
    return ""


def _normalize_type(annotation: str) -> str:
    """Strip from a type what a new compiler or bundler changes: module prefixes, lifetimes and spacing."""
    annotation = _NAME_OF_A_RESULT.sub("", annotation).replace("interface{}", "any")
    return re.sub(r"^\(|\)$|<'\w+>|'\w+(?:, ?| )|import\([^()]*\)\.|\b[\w$]+\.|\$\d+|[\s;,'\"]", "", annotation)
