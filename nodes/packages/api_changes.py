"""What an upgrade does to the names, members and options that the project uses."""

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
from nodes.packages.declarations import FOLLOWS_IMPORTS, Declared, Lookup, Name, Surface, deprecation_of, find_export
from nodes.packages.project import Imported, Project, by_name
from nodes.packages.release import Release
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
_MOST_MENTIONS = 40


class Fate(NamedTuple):
    kind: Literal["removed", "renamed", "deprecated"]
    replacement: str | None = None
    evidence: Evidence | None = None


def replacement_in(text: str, name: str = "") -> str | None:
    flat = " ".join(re.sub(r"\n\s*(?:\*|//+|#)|[\"']\s*\n\s*f?[\"']", " ", text).split())
    offered = (found[found.lastindex or 0].lstrip("#") for found in _REPLACEMENT.finditer(flat[:2000]))
    return next((each for each in offered if each.lower() not in _NO_NAMES and each.partition(".")[0] != name), None)


def fate_of(name: str, module: str, new: Surface) -> Fate:
    """Code that keeps a name working, or explains its end, has it in a string."""
    fates = list(_in_strings(name, module, new))
    told = max(fates, key=lambda fate: (bool(fate.replacement), fate.kind != "deprecated"), default=Fate("removed"))
    return (
        told if told.replacement else next((fate._replace(kind=told.kind) for fate in _in_documents(name, new)), told)
    )


def _in_strings(name: str, module: str, new: Surface) -> Iterator[Fate]:
    qualified = rf"(?:{re.escape(module)}[:.])?" if module else ""
    quoted = re.compile(rf"""(["'`]){qualified}{re.escape(name)}\1(?: ?(?::|=>) ?["']([\w.:/]+)["'])?""")
    for path, text in new.sources.items():
        for number, line in lines_containing(text, name, _MOST_MENTIONS) if not path.endswith(".xml") else ():
            if (found := quoted.search(line)) and not outline_of(path, text).is_comment(number):
                holder = outline_of(path, text).around(number)
                context = f"{holder.name if holder else ''} {line}"
                is_code = found[1] != "`"
                if is_code or _GONE.search(line):
                    kind: Literal["removed", "renamed", "deprecated"] = (
                        "removed"
                        if _GONE.search(context)
                        else "renamed"
                        if "renam" in context.lower()
                        else "deprecated"
                    )
                    mapped = found[2] if found[2] and (kind == "renamed" or _KEPT.search(context)) else None
                    yield Fate(
                        kind, mapped or replacement_in(line[found.end() :], name), new.release.cite(path, number)
                    )


def _in_documents(name: str, new: Surface) -> Iterator[Fate]:
    named = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)(?:\(\))?`* ?(?:(?:→|->|=>|\|) ?`+([\w.:]+))?")
    for path, text in new.release.files.items():
        for number, line in (
            lines_containing(text, name, _MOST_MENTIONS) if role_of(path) in ("changelog", "docs", "readme") else ()
        ):
            found = named.search(line)
            if (
                found
                and "`" in line[: found.start()]
                and (replacement := found[1] or replacement_in(line[found.end() :][:120], name))
            ):
                yield Fate("removed", replacement, new.release.cite(path, number))


# The places where a project uses a release's names.


_WORD = re.compile(r"[A-Za-z_]\w+")
_ARGUMENTS = 600


class Use(NamedTuple):
    path: str
    line: int


class Uses:
    def __init__(self, project: Project, release: Release) -> None:
        self._project, self._release = project, release
        self.imports: list[Imported] = project.imports_from(release)

    @cached_property
    def written(self) -> dict[str, list[str]]:
        """Each word of the project's code in this ecosystem, with its files."""
        written = defaultdict(list)
        repository, ecosystem = self._project.repository, self._release.coordinates.ecosystem
        for path in repository.paths if repository else ():
            if (
                repository
                and ecosystem_of(path) == ecosystem
                and repository.kind_of(path) not in ("vendored", "generated")
            ):
                for word in set(_WORD.findall(self._project.read(path))):
                    written[word].append(path)
        return dict(written)

    def through_namespaces(self, types: set[str]) -> Iterator[Imported]:
        """A Java or C# file that opens a whole namespace uses its types without importing each."""
        opened = {each.path: each for each in self.imports if each.name == WHOLE_MODULE}
        for name in sorted(types & self.written.keys()) if opened else ():
            for path in filter(opened.__contains__, self.written[name]):
                yield Imported(opened[path].module, name, name, path, opened[path].line)

    def import_lines(self) -> list[Use]:
        return _in_order(Use(each.path, each.line) for each in self.imports)

    def of_imported(self, imports: Iterable[Imported]) -> list[Use]:
        """In each file the lines that use the name, or else its import."""
        found = []
        for each in imports:
            outline, name = (
                self._outline(each.path),
                re.compile(rf"(?<![\w$.]){re.escape(each.local)}(?![\w$])"),
            )
            lines = [n for n, line in lines_containing(outline.text, each.local, 500) if name.search(line)]
            used = [line for line in lines if not outline.is_import(line) and not outline.is_comment(line)]
            found += [Use(each.path, line) for line in used or [each.line]]
        return _in_order(found)

    def of_member(self, name: str, owner: str | None, *, is_function: bool) -> list[Use]:
        """Whose member it is cannot be told without types. So a name of the project's own, or a common word, counts
        only where its owner is imported. One that no importer of the package uses is another library's."""
        holders, importers = self.written.get(name, []), {each.path for each in self.imports}
        near = {each.path for each in self.imports if each.name == owner} or importers
        defined = [each for path in holders for each in self._outline(path).definitions if each.name == name]
        is_own = any(each.kind == "function" and each.path not in importers for each in defined)
        is_telling = len(words(name)) > 1 or (is_function and stem(name.lower()) not in ordinary_stems())
        paths = [path for path in holders if (is_telling and not is_own) or path in near]
        call = r"(?= ?[(<])" if is_function and self._release.coordinates.ecosystem != "gem" else ""
        uses = [*self._matching(paths, rf"(?:\.|::|->){name}\b{call}")] if is_telling or is_function else []
        if not is_function:
            uses += self._as_a_setting(name, paths, defined, is_telling=is_telling)
        return _in_order(uses) if any(use.path in importers for use in uses) else []

    def _as_a_setting(self, name: str, paths: list[str], defined: list[Definition], *, is_telling: bool) -> list[Use]:
        """Python sets it in an inner class, and the other languages as a key."""
        if self._release.coordinates.ecosystem != "pypi":
            return [*self._matching(paths, rf"(?<![\w.]){name} ?(?:=(?!=)|:(?!:))")] if is_telling else []
        fields = [Use(each.path, each.line) for each in defined if each.kind == "field" and is_telling]
        return [*fields, *self._matching(self.written.get(name, []), rf"(?<=[ \t])class {name}\b")]

    def of_option(self, imports: Iterable[Imported], option: str) -> list[Use]:
        """Where it is given by name to an imported function."""
        found = []
        for each in (each for each in imports if each.path in self.written.get(option, [])):
            given = re.compile(
                rf"(?<![\w.]){re.escape(each.local)}\((?>[^()]|\([^()]*\)){{0,{_ARGUMENTS}}}?\b{option}=(?!=)"
            )
            found += [
                Use(each.path, line + match[0].count("\n"))
                for line, match in matches_with_lines(given, self._project.read(each.path))
            ]
        return _in_order(found)

    def _matching(self, paths: list[str], pattern: str) -> Iterator[Use]:
        for outline in map(self._outline, paths):
            lines = (line for line, _ in matches_with_lines(re.compile(pattern), outline.text))
            yield from (
                Use(outline.path, line)
                for line in lines
                if not outline.is_comment(line) and not outline.is_import(line)
            )

    def _outline(self, path: str) -> Outline:
        return outline_of(path, self._project.read(path))


def _in_order(uses: Iterable[Use]) -> list[Use]:
    return sorted(set(uses), key=lambda use: (kind_of(use.path) == "test", use))


_MOST_NAMED = 4
_GRAVEST_FIRST: tuple[ChangeKind, ...] = ("removed", "renamed", "changed", "deprecated")
_LINES_INTO_BODY = 8
_NAME_OF_A_RESULT = re.compile(r"(?:(?<=\()|(?<=, ))\w+ (?=[\w*\[])")
"""As in Go's `(n int, err error)`."""

_STATES_TYPES = ("go", "cargo", "maven", "npm")


@dataclass(frozen=True)
class Change:
    kind: ChangeKind
    name: str
    uses: list[Use]
    evidence: Evidence | None
    """From the new release, or else the old one's declaration."""

    replacement: str | None = None
    how: str = ""
    """For a changed declaration."""

    is_by_name: bool = False
    """The uses were matched by the member's name, whatever it is called on."""


@dataclass
class Comparison:
    changes: list[Change] = field(default_factory=list)
    compared: list[str] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)


def compare(old: Release, new: Release, project: Project) -> Comparison:
    return _Comparing(Surface(old), Surface(new), Uses(project, old)).run()


class _Comparing:
    def __init__(self, old: Surface, new: Surface, uses: Uses) -> None:
        self._old, self._new, self._uses, self._found = old, new, uses, Comparison()

    def run(self) -> Comparison:
        types = {word for word, names in self._old.names.items() if not all(each.owner for each in names)}
        imported = by_name([*self._uses.imports, *self._uses.through_namespaces(types)])
        changes = [change for each in imported for change in self._of_an_import(each)]
        if imported or self._new.release.coordinates.ecosystem not in FOLLOWS_IMPORTS:
            changes += self._of_members({change.name for change in changes}, {each[0].name for each in imported})
        old_name, new_name = (each.release.coordinates.name for each in (self._old, self._new))
        if old_name != new_name:
            changes.append(Change("renamed", old_name, self._uses.import_lines(), None, new_name))
        used = _one_for_each_name(changes)
        self._found.changes = sorted(used, key=lambda each: (_GRAVEST_FIRST.index(each.kind), -len(each.uses)))
        return self._found

    def _of_an_import(self, imports: list[Imported]) -> Iterator[Change]:
        module, name, shown = (
            imports[0].module,
            imports[0].name,
            imports[0].local if imports[0].name == "default" else imports[0].name,
        )
        before, after = (self._find(surface, module, name) for surface in (self._old, self._new))
        is_known = isinstance(before, Declared) or before is Lookup.MISSING
        if (
            not isinstance(after, Declared)
            and isinstance(before, Declared)
            and (after is Lookup.MISSING or self._is_only_a_string(module))
        ):
            fate = fate_of(name, module, self._new)
            is_told = fate.evidence and fate.evidence.path in self._new.sources
            if after is Lookup.MISSING or is_told:
                self._found.compared.append(shown)
                yield Change(
                    fate.kind if after is Lookup.UNKNOWN or (is_told and self._is_only_a_string(module)) else "removed",
                    shown,
                    self._uses.of_imported(imports),
                    fate.evidence or _cited(self._old, before),
                    fate.replacement,
                )
                return
        if before is Lookup.UNKNOWN and after is Lookup.MISSING:  # Only the new release declares its names.
            self._found.compared.append(shown)
            yield Change("removed", shown, self._uses.of_imported(imports), None)
            return
        (self._found.compared if is_known and after is not Lookup.UNKNOWN else self._found.not_compared).append(shown)
        if isinstance(after, Declared):
            yield from self._of_a_declaration(shown, imports, before, after)

    def _of_a_declaration(
        self, shown: str, imports: list[Imported], before: Declared | Lookup, after: Declared
    ) -> Iterator[Change]:
        if isinstance(before, Declared) and (how := _difference(before, after)):
            yield Change("changed", shown, self._uses.of_imported(imports), _cited(self._new, after), how=how)
        elif notice := self._notice(after):
            yield Change(
                "deprecated", shown, self._uses.of_imported(imports), notice, replacement_in(notice.quote, shown)
            )
        for option in (
            [name for name in before.keywords if name not in after.keywords] if isinstance(before, Declared) else ()
        ):
            if uses := self._uses.of_option(imports, option):
                fate = fate_of(option, "", self._new) if after.parameters is None else None
                evidence = (fate and fate.evidence) or _cited(self._new, after)
                yield Change(
                    fate.kind if fate else "removed",
                    f"{shown}({option}=)",
                    uses,
                    evidence,
                    fate.replacement if fate else None,
                )

    def _of_members(self, told: set[str], imported: set[str]) -> Iterator[Change]:
        """A member counts if all declarations of its name are gone or deprecated, or that of its imported owner."""
        ecosystem, reached = self._old.release.coordinates.ecosystem, self._old.reached_from(imported)

        def is_in_reach(member: Name) -> bool:
            """Where no return type is stated, any method may be."""
            return member.owner in reached or not imported or (member.is_function and ecosystem not in _STATES_TYPES)

        for word in sorted(self._old.names.keys() & self._uses.written.keys() - told):
            members = [each for each in self._old.names[word] if each.owner not in (None, word) and is_in_reach(each)]
            now = self._new.names.get(word, [])
            if not members:
                continue
            was = max(members, key=lambda each: each.owner in imported)
            if was.owner in imported and was.owner not in self._new.names:
                continue  # The owner is gone or comes from another package, and its own import tells that.
            own = sorted((each for each in now if each.owner in imported), key=lambda each: each.owner != was.owner)
            kind, evidence, replacement, how = self._fate_of_a_member(was, members, own or now)
            if kind:
                uses = self._uses.of_member(word, was.owner, is_function=was.is_function)
                yield Change(kind, was.label, uses, evidence, replacement, how, is_by_name=True)

    def _fate_of_a_member(
        self, was: Name, namesakes: list[Name], now: list[Name]
    ) -> tuple[ChangeKind | None, Evidence | None, str | None, str]:
        name = was.declared.name
        if not now and not self._new.release.left_out and self._new.names:
            fate = fate_of(name, "", self._new)
            return fate.kind, fate.evidence or _cited(self._old, was.declared), fate.replacement, ""
        if now and all(each.notice for each in now) and (notice := self._quoted(now[0])):
            return "deprecated", notice, replacement_in(notice.quote, name), ""
        if len(now) == len(namesakes) == 1 and (how := _difference(was.declared, now[0].declared)):
            return "changed", _cited(self._new, now[0].declared), None, how
        return None, None, None, ""

    def _find(self, surface: Surface, module: str, name: str) -> Declared | Lookup:
        if surface.release.coordinates.ecosystem in FOLLOWS_IMPORTS:
            return find_export(surface.release, module, name)
        found = [each for each in surface.names.get(name, []) if not each.owner] or surface.names.get(name, [])
        in_module = [each for each in found if f"/{module.rpartition('/')[2]}/" in f"/{each.declared.path}"] or found
        if in_module:
            return (
                in_module[0].declared
                if len(in_module) == 1
                else replace(in_module[0].declared, parameters=None, required=[])
            )
        is_whole = surface.names and not surface.release.left_out
        is_passed_on = surface is self._old or any(
            re.search(rf"\b{re.escape(name)}\b", text) for path, text in surface.sources.items() if path.endswith(".rs")
        )
        return Lookup.MISSING if is_whole and not is_passed_on else Lookup.UNKNOWN

    def _is_only_a_string(self, module: str) -> bool:
        """Whether the module makes up names when they are asked for, as one that has moved them does."""
        return isinstance(find_export(self._new.release, module, "__getattr__"), Declared)

    def _notice(self, declared: Declared) -> Evidence | None:
        release = self._new.release
        if section := deprecation_of(release, declared):
            is_said = "deprecat" in section.text.lower()
            return (
                release.evidence(section)
                if is_said
                else release.cite(section.path, section.first, section.last + _LINES_INTO_BODY)
            )
        own = [
            each
            for each in self._new.names.get(declared.name, [])
            if each.declared.path == declared.path and not each.owner
        ]
        return self._quoted(own[0]) if own and all(each.notice for each in own) else None

    def _quoted(self, name: Name) -> Evidence | None:
        return self._new.release.cite(name.declared.path, *name.notice) if name.notice else None


def _one_for_each_name(changes: list[Change]) -> list[Change]:
    """A name may be imported from several modules."""
    merged: dict[tuple[str, str], Change] = {}
    for change in (change for change in changes if change.uses):
        first = merged.setdefault((change.kind, change.name), change)
        merged[change.kind, change.name] = replace(first, uses=list(dict.fromkeys(first.uses + change.uses)))
    return list(merged.values())


def _cited(surface: Surface, declared: Declared) -> Evidence | None:
    return surface.release.cite(declared.path, declared.line, declared.last)


def _difference(before: Declared, after: Declared) -> str:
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
        return f"now requires {listed_as_code(added, _MOST_NAMED)}"
    if after.parameters is not None and not is_python and len(after.parameters) < len(before.parameters):
        return (
            "no longer takes "
            f"{listed_as_code([name for name in before.parameters if name not in after.parameters], _MOST_NAMED)}"
        )
    if before.returns and after.returns and not is_python and _bare(before.returns) != _bare(after.returns):
        return f"now returns `{one_line(after.returns, 60)}`, not `{one_line(before.returns, 60)}`"
    return ""


def _bare(written: str) -> str:
    """A type without what a new compiler or bundler changes: where its names come from, lifetimes and spacing."""
    written = _NAME_OF_A_RESULT.sub("", written).replace("interface{}", "any")
    return re.sub(r"^\(|\)$|<'\w+>|'\w+(?:, ?| )|import\([^()]*\)\.|\b[\w$]+\.|\$\d+|[\s;,'\"]", "", written)
