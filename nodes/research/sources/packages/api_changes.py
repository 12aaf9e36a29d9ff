"""What an upgrade does to the names that the project imports."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from nodes.common.wording import counted, listed_as_code, one_line
from nodes.research.sources.packages.deprecations import deprecations_of
from nodes.research.sources.packages.exports.declared import Declared, Lookup
from nodes.research.sources.packages.exports.lookup import find_export
from nodes.research.sources.packages.project import Imported, Project
from nodes.research.sources.packages.release import Release
from nodes.research.sources.source import Passage
from state.evidence import Evidence

_MOST_NAMED = 4


class Severity(IntEnum):
    """The gravest first."""

    REMOVED = 0
    AWAITED = 1
    PARAMETERS = 2
    DEPRECATED = 3
    RETURN_TYPE = 4


@dataclass(frozen=True)
class Change:
    severity: Severity
    name: str
    passage: Passage


def api_changes(imports: list[list[Imported]], old: Release, new: Release, project: Project) -> list[Change]:
    changes = [change for uses in imports for change in _changes(uses, old, new, project)]
    distinct = {change.passage.claim: change for change in changes}
    return sorted(distinct.values(), key=lambda change: change.severity)


def _changes(uses: list[Imported], old: Release, new: Release, project: Project) -> Iterator[Change]:
    module, name = uses[0].module, uses[0].name
    before, after, used = find_export(old, module, name), find_export(new, module, name), project.use_site(uses)
    if used is None:
        return
    shown = uses[0].local if name == "default" else name
    others = len({use.path for use in uses}) - 1
    users = f"`{used.place}`" + (f" and {counted(others, 'more file')} use" if others else " uses")
    was = _cited(old, before)
    was_there = isinstance(before, Declared) or (before is Lookup.UNKNOWN and new.coordinates.ecosystem == "pypi")
    if was_there and after is Lookup.MISSING:
        claim = f"`{module}` no longer declares `{shown}`, which {users}."
        yield Change(Severity.REMOVED, shown, Passage(used, claim, was))
    if isinstance(before, Declared) and isinstance(after, Declared) and (now := _cited(new, after)):
        texts = [project.read(use.path) for use in uses]
        if difference := _difference(before, after, texts):
            claim = f"`{shown}()` from `{module}`, which {users}, {difference[1]}."
            yield Change(difference[0], shown, Passage(now[0], claim, (used, *was)))
    for title, passage in deprecations_of(uses, new, project):
        yield Change(Severity.DEPRECATED, title, passage)


def _cited(release: Release, declared: Declared | Lookup) -> tuple[Evidence, ...]:
    evidence = release.cite(declared.path, declared.line, declared.last) if isinstance(declared, Declared) else None
    return (evidence,) if evidence else ()


def _difference(before: Declared, after: Declared, using: list[str]) -> tuple[Severity, str] | None:
    is_python = after.path.endswith((".py", ".pyi"))
    if after.is_awaited and not before.is_awaited:
        return Severity.AWAITED, f"{'is now a coroutine' if is_python else 'now returns a promise'} and must be awaited"
    if before.is_awaited and not after.is_awaited and (is_python or after.returns):
        return Severity.AWAITED, "is no longer a coroutine" if is_python else "no longer returns a promise"
    if before.parameters is None:
        return None
    # A renamed positional parameter breaks no caller, and a keyword only those who pass it.
    if len(after.required) > len(before.required):
        added = [name for name in after.required if name not in before.required] or after.required[-1:]
        return Severity.PARAMETERS, f"now requires {listed_as_code(added, _MOST_NAMED)}"
    if after.parameters is not None:
        gone = [name for name in before.parameters if name not in after.parameters]
        if is_python:
            gone = [name for name in gone if any(re.search(rf"\b{name}=", text) for text in using)]
        if gone and (is_python or len(after.parameters) < len(before.parameters)):
            return Severity.PARAMETERS, f"no longer takes {listed_as_code(gone, _MOST_NAMED)}"
    if before.returns and after.returns and _bare(before.returns) != _bare(after.returns):
        return (
            Severity.RETURN_TYPE,
            f"now returns `{one_line(after.returns, 60)}`, not `{one_line(before.returns, 60)}`",
        )
    return None


def _bare(written: str) -> str:
    """A type without what a new compiler or bundler changes: where its names come from, and its spacing."""
    return re.sub(r"import\([^()]*\)\.|\b[\w$]+\.|\$\d+|[\s;,'\"]", "", written)
