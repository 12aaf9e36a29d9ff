"""Compare two releases of a package, to find what an upgrade does to the names that the project uses."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from configs.data_files import ordinary_stems
from nodes.code.outline import Outline, outline_of
from nodes.code.references import WHOLE_MODULE
from nodes.common.evidence import lines_containing, matches_with_lines
from nodes.common.wording import listed_as_code, one_line
from nodes.common.words import stem, words
from nodes.packages.archives import role_of
from nodes.packages.declarations import (
    FOLLOWS_IMPORTS,
    ApiDeclaration,
    PublicApi,
    PublicName,
    Unresolved,
    deprecation_of,
    find_export,
)
from nodes.packages.project import ImportedName, Project, group_by_name
from nodes.packages.release import Release
from nodes.packages.upgrades.changes import DetectedChange, Use
from nodes.project.ecosystems.providers import ecosystem_of
from nodes.repository.kinds import kind_of
from state.code import Definition
from state.evidence import Evidence
from state.research import ChangeKind

# What a release itself says of a name that it no longer declares: whether it still works, and what replaces it.


_NAME = r"[`'\"{]{0,2}(?:@link |:\w+:`~?)?([@\w][\w.:#/@-]*\w)(?:\(\))?[`'\"}]{0,2}"
_REPLACEMENT = re.compile(
    rf"(?i:use|prefer|call|see) (?:the )?(?![a-z]+ (?!instead|method|function|option)){_NAME}[^.\n]{{0,40}}? instead"
    rf"|(?i:renamed|moved|migrate|switch) to (?:the )?(?:(?:\w+ ){{1,3}}(?=`))?{_NAME}"
    rf"|(?i:replaced (?:by|with)|in favou?r of|superseded by) (?:the )?{_NAME}|(?i:use) (?=[`{{]){_NAME}"
)
_NO_NAMES = ("a", "an", "it", "this", "that", "be", "new")
_GONE = re.compile(r"remov|has been moved to|no longer (?:exist|available|support)", re.I)
_KEPT = re.compile(r"deprecat|moved|redirect|compat|legacy", re.I)
_MAX_MENTIONS = 40


class Replacement(NamedTuple):
    """What became of a name that a release no longer declares, and the name to use instead, if it gives one."""

    kind: Literal["removed", "renamed", "deprecated"]
    replacement: str | None = None
    evidence: Evidence | None = None


def _replacement_named_in(text: str, name: str = "") -> str | None:
    """Extract the new name from wording such as "use X instead" or "renamed to X". `name` is the old one."""
    flat = " ".join(re.sub(r"\n\s*(?:\*|//+|#)|[\"']\s*\n\s*f?[\"']", " ", text).split())
    offered = (found[found.lastindex or 0].lstrip("#") for found in _REPLACEMENT.finditer(flat[:2000]))
    return next((each for each in offered if each.lower() not in _NO_NAMES and each.partition(".")[0] != name), None)


def _find_replacement(name: str, module: str, new: PublicApi) -> Replacement:
    """Find what the new release says of a name that it no longer declares: if it still works, and what replaces it.

    Code that keeps a name working, or explains its removal, has it in a string. The docs are the fallback.
    """
    outcomes = list(_replacements_in_strings(name, module, new))
    best = max(
        outcomes,
        key=lambda outcome: (bool(outcome.replacement), outcome.kind != "deprecated"),
        default=Replacement("removed"),
    )
    if best.replacement:
        return best
    return next((outcome._replace(kind=best.kind) for outcome in _replacements_in_docs(name, new)), best)


def _replacements_in_strings(name: str, module: str, new: PublicApi) -> Iterator[Replacement]:
    """Yield what each string literal with the old name, in the new release's code, suggests has become of it."""
    qualified = rf"(?:{re.escape(module)}[:.])?" if module else ""
    quoted = re.compile(rf"""(["'`]){qualified}{re.escape(name)}\1(?: ?(?::|=>) ?["']([\w.:/]+)["'])?""")
    for path, text in new.sources.items():
        if path.endswith(".xml"):
            continue
        for number, line in lines_containing(text, name, _MAX_MENTIONS):
            if (found := quoted.search(line)) and not outline_of(path, text).is_comment(number):
                enclosing = outline_of(path, text).around(number)
                context = f"{enclosing.name if enclosing else ''} {line}"
                is_code = found[1] != "`"
                if is_code or _GONE.search(line):
                    kind: Literal["removed", "renamed", "deprecated"] = "deprecated"
                    if _GONE.search(context):
                        kind = "removed"
                    elif "renam" in context.lower():
                        kind = "renamed"
                    mapped = found[2] if found[2] and (kind == "renamed" or _KEPT.search(context)) else None
                    yield Replacement(
                        kind, mapped or _replacement_named_in(line[found.end() :], name), new.release.cite(path, number)
                    )


def _replacements_in_docs(name: str, new: PublicApi) -> Iterator[Replacement]:
    """Yield each replacement for the old name that the new release's changelog, docs or README gives."""
    named = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)(?:\(\))?`* ?(?:(?:→|->|=>|\|) ?`+([\w.:]+))?")
    for path, text in new.release.files.items():
        if role_of(path) not in ("changelog", "docs", "readme"):
            continue
        for number, line in lines_containing(text, name, _MAX_MENTIONS):
            found = named.search(line)
            if (
                found
                and "`" in line[: found.start()]
                and (replacement := found[1] or _replacement_named_in(line[found.end() :][:120], name))
            ):
                yield Replacement("removed", replacement, new.release.cite(path, number))


# The places where a project uses a release's names.


_WORD = re.compile(r"[A-Za-z_]\w+")
_MAX_ARGUMENTS_LENGTH = 600


class UsageFinder:
    """Finds the lines where the project uses a release's names, members and options."""

    def __init__(self, project: Project, release: Release) -> None:
        self._project = project
        self._release = release
        self.imports: list[ImportedName] = project.imports_from(release)

    @cached_property
    def files_by_word(self) -> dict[str, list[str]]:
        """Map each word of the project's code in this ecosystem to the files that contain it."""
        files_by_word = defaultdict(list)
        repository, ecosystem = self._project.repository, self._release.coordinates.ecosystem
        for path in repository.paths if repository else ():
            if (
                repository
                and ecosystem_of(path) == ecosystem
                and repository.kind_of(path) not in ("vendored", "generated")
            ):
                for word in set(_WORD.findall(self._project.read(path))):
                    files_by_word[word].append(path)
        return dict(files_by_word)

    def through_namespaces(self, types: set[str]) -> Iterator[ImportedName]:
        """Yield an implied import for each of these types that a Java or C# file uses by opening its namespace."""
        opened = {each.path: each for each in self.imports if each.name == WHOLE_MODULE}
        for name in sorted(types & self.files_by_word.keys()) if opened else ():
            for path in filter(opened.__contains__, self.files_by_word[name]):
                yield ImportedName(opened[path].module, name, name, path, opened[path].line)

    def import_lines(self) -> list[Use]:
        """List the lines that import anything from the release."""
        return _sorted_uses(Use(each.path, each.line) for each in self.imports)

    def of_imported(self, imports: Iterable[ImportedName]) -> list[Use]:
        """List the lines that use these imported names. For a file with none, list the import itself."""
        found = []
        for imported in imports:
            outline, name = (
                self._outline(imported.path),
                re.compile(rf"(?<![\w$.]){re.escape(imported.local)}(?![\w$])"),
            )
            lines = [n for n, line in lines_containing(outline.text, imported.local, 500) if name.search(line)]
            used = [line for line in lines if not outline.is_import(line) and not outline.is_comment(line)]
            found += [Use(imported.path, line) for line in used or [imported.line]]
        return _sorted_uses(found)

    def of_member(self, name: str, owner: str | None, *, is_function: bool) -> list[Use]:
        """List the lines that seem to use the method or field `name` of the release's type `owner`.

        Whose member it is cannot be told without types. So a name of the project's own, or a common word, counts only
        where its owner is imported. One that no importer of the package uses is another library's.
        """
        files_containing, importers = self.files_by_word.get(name, []), {each.path for each in self.imports}
        near = {each.path for each in self.imports if each.name == owner} or importers
        defined = [each for path in files_containing for each in self._outline(path).definitions if each.name == name]
        is_defined_by_project = any(each.kind == "function" and each.path not in importers for each in defined)
        is_distinctive = len(words(name)) > 1 or (is_function and stem(name.lower()) not in ordinary_stems())
        paths = [path for path in files_containing if (is_distinctive and not is_defined_by_project) or path in near]
        call = r"(?= ?[(<])" if is_function and self._release.coordinates.ecosystem != "gem" else ""
        uses = [*self._lines_matching(paths, rf"(?:\.|::|->){name}\b{call}")] if is_distinctive or is_function else []
        if not is_function:
            uses += self._uses_as_setting(name, paths, defined, is_distinctive=is_distinctive)
        return _sorted_uses(uses) if any(use.path in importers for use in uses) else []

    def _uses_as_setting(
        self, name: str, paths: list[str], defined: list[Definition], *, is_distinctive: bool
    ) -> list[Use]:
        """List the lines that set the option `name`: as a class attribute or inner class in Python, else as a key."""
        if self._release.coordinates.ecosystem != "pypi":
            return [*self._lines_matching(paths, rf"(?<![\w.]){name} ?(?:=(?!=)|:(?!:))")] if is_distinctive else []
        fields = [Use(each.path, each.line) for each in defined if each.kind == "field" and is_distinctive]
        return [*fields, *self._lines_matching(self.files_by_word.get(name, []), rf"(?<=[ \t])class {name}\b")]

    def of_option(self, imports: Iterable[ImportedName], option: str) -> list[Use]:
        """List the lines that pass `option` as a keyword argument to one of these imported functions."""
        found = []
        for imported in (imported for imported in imports if imported.path in self.files_by_word.get(option, [])):
            given = re.compile(
                rf"(?<![\w.]){re.escape(imported.local)}\("
                rf"(?>[^()]|\([^()]*\)){{0,{_MAX_ARGUMENTS_LENGTH}}}?\b{option}=(?!=)"
            )
            found += [
                Use(imported.path, line + match[0].count("\n"))
                for line, match in matches_with_lines(given, self._project.read(imported.path))
            ]
        return _sorted_uses(found)

    def _lines_matching(self, paths: list[str], pattern: str) -> Iterator[Use]:
        """Yield the lines of these files that match the pattern, other than comments and imports."""
        for outline in map(self._outline, paths):
            lines = (line for line, _ in matches_with_lines(re.compile(pattern), outline.text))
            yield from (
                Use(outline.path, line)
                for line in lines
                if not outline.is_comment(line) and not outline.is_import(line)
            )

    def _outline(self, path: str) -> Outline:
        return outline_of(path, self._project.read(path))


def _sorted_uses(uses: Iterable[Use]) -> list[Use]:
    """Sort uses by file and line, without repeats, and with tests last."""
    return sorted(set(uses), key=lambda use: (kind_of(use.path) == "test", use))


# The comparison of two releases.


_MAX_NAMED_PARAMETERS = 4
_KINDS_BY_SEVERITY: tuple[ChangeKind, ...] = ("removed", "renamed", "changed", "deprecated")
_LINES_INTO_BODY = 8
_NAME_OF_A_RESULT = re.compile(r"(?:(?<=\()|(?<=, ))\w+ (?=[\w*\[])")
"""As in Go's `(n int, err error)`."""

_ECOSYSTEMS_WITH_RETURN_TYPES = ("go", "cargo", "maven", "npm")


@dataclass
class Comparison:
    """The changes that were found, and which imported names could and could not be compared."""

    changes: list[DetectedChange] = field(default_factory=list)
    compared: list[str] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)


def compare(old: Release, new: Release, project: Project) -> Comparison:
    """Find the API changes from the old release to the new one that affect the project's code."""
    return _ApiComparer(PublicApi(old), PublicApi(new), UsageFinder(project, old)).run()


class _ApiComparer:
    """Holds the two APIs and the growing result during one comparison."""

    def __init__(self, old: PublicApi, new: PublicApi, uses: UsageFinder) -> None:
        self._old = old
        self._new = new
        self._uses = uses
        self._result = Comparison()

    def run(self) -> Comparison:
        """Compare the imported names, then their members. Return the changes that are used, the most severe first."""
        types = {word for word, names in self._old.names.items() if not all(each.owner for each in names)}
        imported = group_by_name([*self._uses.imports, *self._uses.through_namespaces(types)])
        changes = [change for each in imported for change in self._import_changes(each)]
        if imported or self._new.release.coordinates.ecosystem not in FOLLOWS_IMPORTS:
            changes += self._member_changes({change.name for change in changes}, {each[0].name for each in imported})
        old_name, new_name = (each.release.coordinates.name for each in (self._old, self._new))
        if old_name != new_name:
            changes.append(DetectedChange("renamed", old_name, self._uses.import_lines(), None, new_name))
        used = _merge_by_name(changes)
        self._result.changes = sorted(used, key=lambda each: (_KINDS_BY_SEVERITY.index(each.kind), -len(each.uses)))
        return self._result

    def _import_changes(self, imports: list[ImportedName]) -> Iterator[DetectedChange]:
        """Yield the changes to one imported name, given all its imports, and record whether it could be compared."""
        module, name, display_name = (
            imports[0].module,
            imports[0].name,
            imports[0].local if imports[0].name == "default" else imports[0].name,
        )
        before, after = (self._find(api, module, name) for api in (self._old, self._new))
        is_known = isinstance(before, ApiDeclaration) or before is Unresolved.MISSING
        if (
            not isinstance(after, ApiDeclaration)
            and isinstance(before, ApiDeclaration)
            and (after is Unresolved.MISSING or self._has_dynamic_names(module))
        ):
            outcome = _find_replacement(name, module, self._new)
            is_explained_in_code = outcome.evidence and outcome.evidence.path in self._new.sources
            if after is Unresolved.MISSING or is_explained_in_code:
                self._result.compared.append(display_name)
                yield DetectedChange(
                    outcome.kind
                    if after is Unresolved.UNKNOWN or (is_explained_in_code and self._has_dynamic_names(module))
                    else "removed",
                    display_name,
                    self._uses.of_imported(imports),
                    outcome.evidence or _quote_declaration(self._old, before),
                    outcome.replacement,
                )
                return
        if before is Unresolved.UNKNOWN and after is Unresolved.MISSING:  # Only the new release declares its names.
            self._result.compared.append(display_name)
            yield DetectedChange("removed", display_name, self._uses.of_imported(imports), None)
            return
        (self._result.compared if is_known and after is not Unresolved.UNKNOWN else self._result.not_compared).append(
            display_name
        )
        if isinstance(after, ApiDeclaration):
            yield from self._declaration_changes(display_name, imports, before, after)

    def _declaration_changes(
        self, display_name: str, imports: list[ImportedName], before: ApiDeclaration | Unresolved, after: ApiDeclaration
    ) -> Iterator[DetectedChange]:
        """Yield the changes to a name that the new release declares: signature, deprecation, dropped keywords."""
        if isinstance(before, ApiDeclaration) and (how := _describe_signature_change(before, after)):
            yield DetectedChange(
                "changed", display_name, self._uses.of_imported(imports), _quote_declaration(self._new, after), how=how
            )
        elif notice := self._deprecation_notice(after):
            yield DetectedChange(
                "deprecated",
                display_name,
                self._uses.of_imported(imports),
                notice,
                _replacement_named_in(notice.quote, display_name),
            )
        for option in (
            [name for name in before.keywords if name not in after.keywords]
            if isinstance(before, ApiDeclaration)
            else ()
        ):
            if uses := self._uses.of_option(imports, option):
                outcome = _find_replacement(option, "", self._new) if after.parameters is None else None
                evidence = (outcome and outcome.evidence) or _quote_declaration(self._new, after)
                yield DetectedChange(
                    outcome.kind if outcome else "removed",
                    f"{display_name}({option}=)",
                    uses,
                    evidence,
                    outcome.replacement if outcome else None,
                )

    def _member_changes(self, reported: set[str], imported: set[str]) -> Iterator[DetectedChange]:
        """Yield the changes to methods and fields whose names occur in the project, except those `reported` already.

        A member counts if all declarations of its name are gone or deprecated, or that of its imported owner.
        """
        ecosystem, reached = self._old.release.coordinates.ecosystem, self._old.reached_from(imported)

        def is_in_reach(member: PublicName) -> bool:
            """Tell whether a member is reachable from the imports. Without return types, any method may be."""
            return (
                member.owner in reached
                or not imported
                or (member.is_function and ecosystem not in _ECOSYSTEMS_WITH_RETURN_TYPES)
            )

        for word in sorted(self._old.names.keys() & self._uses.files_by_word.keys() - reported):
            members = [
                member for member in self._old.names[word] if member.owner not in (None, word) and is_in_reach(member)
            ]
            new_members = self._new.names.get(word, [])
            if not members:
                continue
            old_member = max(members, key=lambda member: member.owner in imported)
            if old_member.owner in imported and old_member.owner not in self._new.names:
                continue  # The owner is gone or comes from another package, and its own import tells that.
            of_imported_owners = sorted(
                (member for member in new_members if member.owner in imported),
                key=lambda member: member.owner != old_member.owner,
            )
            kind, evidence, replacement, how = self._compare_member(
                old_member, members, of_imported_owners or new_members
            )
            if kind:
                uses = self._uses.of_member(word, old_member.owner, is_function=old_member.is_function)
                yield DetectedChange(kind, old_member.label, uses, evidence, replacement, how, is_by_name=True)

    def _compare_member(
        self, old_member: PublicName, old_members: list[PublicName], new_members: list[PublicName]
    ) -> tuple[ChangeKind | None, Evidence | None, str | None, str]:
        """Compare a member with the new release's members of its name.

        Return the kind of change (None for no change), its evidence, the replacement, and how the signature changed.
        """
        name = old_member.declared.name
        if not new_members and not self._new.release.left_out and self._new.names:
            outcome = _find_replacement(name, "", self._new)
            return (
                outcome.kind,
                outcome.evidence or _quote_declaration(self._old, old_member.declared),
                outcome.replacement,
                "",
            )
        if new_members and all(each.notice for each in new_members) and (notice := self._quote_notice(new_members[0])):
            return "deprecated", notice, _replacement_named_in(notice.quote, name), ""
        if len(new_members) == len(old_members) == 1 and (
            how := _describe_signature_change(old_member.declared, new_members[0].declared)
        ):
            return "changed", _quote_declaration(self._new, new_members[0].declared), None, how
        return None, None, None, ""

    def _find(self, api: PublicApi, module: str, name: str) -> ApiDeclaration | Unresolved:
        """Look up an imported name in a release: by following its exports, or else among all its declarations."""
        if api.release.coordinates.ecosystem in FOLLOWS_IMPORTS:
            return find_export(api.release, module, name)
        found = [each for each in api.names.get(name, []) if not each.owner] or api.names.get(name, [])
        in_module = [each for each in found if f"/{module.rpartition('/')[2]}/" in f"/{each.declared.path}"] or found
        if in_module:
            return (
                in_module[0].declared
                if len(in_module) == 1
                else replace(in_module[0].declared, parameters=None, required=[])
            )
        is_whole = api.names and not api.release.left_out
        may_be_reexported = api is self._old or any(
            re.search(rf"\b{re.escape(name)}\b", text) for path, text in api.sources.items() if path.endswith(".rs")
        )
        return Unresolved.MISSING if is_whole and not may_be_reexported else Unresolved.UNKNOWN

    def _has_dynamic_names(self, module: str) -> bool:
        """Tell whether the new Python module has a `__getattr__`, and so may still supply a name that it has moved."""
        return isinstance(find_export(self._new.release, module, "__getattr__"), ApiDeclaration)

    def _deprecation_notice(self, declared: ApiDeclaration) -> Evidence | None:
        """Quote the new release's notice that a declaration is deprecated, if it has one."""
        release = self._new.release
        if section := deprecation_of(release, declared):
            has_notice = "deprecat" in section.text.lower()
            return (
                release.evidence(section)
                if has_notice
                else release.cite(section.path, section.first, section.last + _LINES_INTO_BODY)
            )
        overloads = [
            each
            for each in self._new.names.get(declared.name, [])
            if each.declared.path == declared.path and not each.owner
        ]
        return self._quote_notice(overloads[0]) if overloads and all(each.notice for each in overloads) else None

    def _quote_notice(self, name: PublicName) -> Evidence | None:
        """Quote the lines of the new release that mark this name deprecated, if any do."""
        return self._new.release.cite(name.declared.path, *name.notice) if name.notice else None


def _merge_by_name(changes: list[DetectedChange]) -> list[DetectedChange]:
    """Merge the changes of one kind to one name, which several modules may export. Drop those with no use."""
    merged: dict[tuple[str, str], DetectedChange] = {}
    for change in (change for change in changes if change.uses):
        first = merged.setdefault((change.kind, change.name), change)
        merged[change.kind, change.name] = replace(first, uses=list(dict.fromkeys(first.uses + change.uses)))
    return list(merged.values())


def _quote_declaration(api: PublicApi, declared: ApiDeclaration) -> Evidence | None:
    """Quote a declaration's signature from its release."""
    return api.release.cite(declared.path, declared.line, declared.last)


def _describe_signature_change(before: ApiDeclaration, after: ApiDeclaration) -> str:
    """Say how a function's signature changed in a way that may break callers; empty if it did not."""
    is_python = after.path.endswith((".py", ".pyi"))
    if after.is_awaited and not before.is_awaited:
        return f"{'is now a coroutine' if is_python else 'now returns a promise'} and must be awaited"
    if before.is_awaited and not after.is_awaited and (is_python or after.returns):
        return "is no longer a coroutine" if is_python else "no longer returns a promise"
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
