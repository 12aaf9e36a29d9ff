"""An upgrade of a package is about who declares and imports it, whatever else has the word "upgrade"."""

import re
from itertools import islice
from typing import NamedTuple, cast

from configs.catalogue import libraries
from configs.options import Ecosystem
from nodes.code.imports import Import
from nodes.code.outline import outline_of
from nodes.common.evidence.quoting import line_of
from nodes.common.wording import listed_as_code
from nodes.common.words import stems_of
from nodes.project.ecosystems.providers import ecosystem_of, provider
from nodes.ranking.entries import Reason, Search
from nodes.repository.index.history import Commit
from nodes.repository.kinds import RANKED_KINDS, is_migration, kind_of
from state.project import Dependency

_ASKS = re.compile(
    r"(?:upgrade|update|bump|downgrade|pin|unpin) (?:to )?`?([@\w][\w./@-]{1,80})`?"
    r"(?: (?:to |from )?(?:the )?(?:(?:version |v)?[\^~]?\d|latest|newest|next major)|$)",
    re.I,
)
_DECLARES = r"""(?<![\w@-]){name}(?:</artifactId>
    |(?:/v\d+)?(?![\w/.-])(?:\[[\w,-]*\])?[^\w\n]{{1,12}}(?:version[^\w\n]+|v)?\d|\ =\ \{{)
    |\bgem\ ["']{name}["']|dependencies\.{name}\]|^{name}$"""
"""Beside a version, or in a form that needs none."""

_COMMENT = re.compile(r"(?:^|(?<=\s))(?:#|//).*", re.M)
_UPGRADED = re.compile(r"\b(?:(?:upgrad|updat|migrat)(?:e[sd]?|ing)|migration|bump(?:s|ed|ing)?)\b", re.I)
_MANIFESTS = """package.json pyproject.toml requirements*.txt setup.cfg setup.py Pipfile go.mod Cargo.toml Gemfile
    *.gemspec pom.xml build.gradle* libs.versions.toml composer.json *.csproj *.props"""
_MANIFEST_KINDS = (*RANKED_KINDS, "other")
_FILES_READ = 200
_MOST_USERS = 8
_MOST_COMMITS = 2


class Upgrade(NamedTuple):
    declared: dict[str, Reason]
    used: dict[str, Reason]
    naming: set[str]
    """The files that mention it, for a package that is used without an import."""

    earlier: list[Commit]


def find_upgrade(search: Search) -> Upgrade | None:
    """None unless a manifest declares what the title names."""
    asked = _ASKS.match(search.query.title)
    if not asked or not (declared := _declarations(asked[1], search)):
        return None
    used = _own_settings(asked[1], search) | _users(_module_path(asked[1], declared, search), search)
    naming = {file.path for file in search.index.having("code", stems_of(asked[1]))}
    return Upgrade(declared, used, naming, _earlier_upgrades(asked[1], list(declared), search))


def _declarations(name: str, search: Search) -> dict[str, Reason]:
    declares = re.compile(_DECLARES.format(name=re.escape(name)), re.I | re.M | re.X)
    reasons = {}
    for path in search.repository.named(*_MANIFESTS.split())[:100]:
        text = _COMMENT.sub("", search.repository.read(path) or "")
        if path in search.index.by_path and kind_of(path) in _MANIFEST_KINDS and (match := declares.search(text)):
            reasons[path] = Reason(f"declares `{name}`", line_of(text, match.start()))
    return dict(islice(reasons.items(), 3))


def _module_path(name: str, declared: dict[str, Reason], search: Search) -> str:
    """A Go module is called by a part of its path, and imported by all of it."""
    for path in (path for path in declared if path.endswith("go.mod")):
        line = (search.repository.read(path) or "").split("\n")[(declared[path].line or 1) - 1]
        return next((word for word in line.split() if name.lower() in word.lower()), name)
    return name


def _own_settings(name: str, search: Search) -> dict[str, Reason]:
    paths = search.repository.named(f"{name.lower()}.config.*", f".{name.lower()}rc*")
    own = [path for path in paths if path in search.index.by_path and kind_of(path) in RANKED_KINDS]
    return {path: Reason(f"configures `{name}`", search.ranking.spots[path].line) for path in own[:1]}


def _users(name: str, search: Search) -> dict[str, Reason]:
    """A few files that between them use as much of the package as may be."""
    modules = [module for known in libraries() if known.package.lower() == name.lower() for module in known.modules]
    spellings = (name, name.rpartition("/")[2], *modules)
    naming = {file for spelling in spellings for file in search.index.having("code", stems_of(spelling))}
    holders = [file for file in naming if file.kind == "source" and not is_migration(file.path)]
    holders.sort(key=lambda file: (-search.ranking.files.get(file.path, 0), file.path))
    uses = {file.path: found for file in holders[:_FILES_READ] if (found := _imports_of(name, file.path, search))}
    chosen: dict[str, Reason] = {}
    covered: set[tuple[str, str]] = set()

    def news(path: str) -> list[tuple[Import, str]]:
        return [
            (each, part) for each in uses[path] for part in each.names or [""] if (each.module, part) not in covered
        ]

    while uses and len(chosen) < _MOST_USERS:
        path = max(uses, key=lambda path: (len({each.module for each, _ in news(path)}), len(news(path))))
        if not (new := news(path)):
            break
        first = new[0][0]
        names = [part for each, part in new if each.module == first.module and part]
        taken = f"{listed_as_code(names, 3)} from " if names else ""
        chosen[path] = Reason(f"imports {taken}`{first.module}`", first.line)
        covered.update((each.module, part) for each, part in new)
    return chosen


def _imports_of(name: str, path: str, search: Search) -> list[Import]:
    if not (ecosystem := ecosystem_of(path)):
        return []
    package = [Dependency(ecosystem=cast(Ecosystem, ecosystem), name=name.lower())]
    return [
        each for each in outline_of(path, search.repository.read(path) or "").imports if provider(each.module, package)
    ]


def _earlier_upgrades(name: str, manifests: list[str], search: Search) -> list[Commit]:
    """Those that had to change code come first."""
    names_it = re.compile(rf"(?<![\w@/-]){re.escape(name)}(?:\.?js)?(?![\w/-])", re.I)
    commits = {commit.age: commit for path in manifests for commit in search.index.history.touching.get(path, [])}
    fitting = [
        commit for commit in commits.values() if names_it.search(commit.subject) and _UPGRADED.search(commit.subject)
    ]
    fitting.sort(key=lambda commit: (all(kind_of(path) != "source" for path in commit.changed), commit.age))
    return fitting[:_MOST_COMMITS]
