"""The spec review by rules: what this repository makes worth asking about this request."""

import re
import tomllib
from collections.abc import Container, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from posixpath import commonpath, dirname
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from configs.data_files import DATA
from nodes.common.evidence import Ledger
from nodes.common.request_parser import without_quotes
from nodes.common.wording import sentences
from nodes.common.words import PhraseMatcher
from nodes.project.ecosystems.inventory import find_locked
from nodes.repository.commit_subjects import is_feature
from nodes.repository.index.history import Commit, History, changed_together
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import kind_of
from nodes.repository.repository import Repository
from nodes.team.documents import distinctive_terms
from state.evidence import Statement
from state.project import Ecosystem
from state.request import Purpose, Request
from state.research import SpecFindings, Topic, TopicResult
from state.scout import ScoutReport

# The checklists and the facts that they ask for, as kept under `configs/data/checklists/`.


FOLDER = DATA / "checklists"


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Probe(_Entry):
    """One way to establish a fact. configs/data/checklists/README.md describes each field."""

    packages: list[str] = []
    locked: list[tuple[Ecosystem, str]] = []
    changed_with: str = ""


class PackageQuestion(_Entry):
    ecosystem: Ecosystem
    package: str
    question: str


class Research(_Entry):
    subject: str
    ask: list[PackageQuestion]


class Item(_Entry):
    id: str
    kind: Literal["question", "gap", "edge_case"]
    text: str
    weight: int = Field(5, ge=1, le=9)
    needs: list[str] = []
    answered_by: list[str] = []
    about: list[str] = []
    research: str = ""


class Checklist(_Entry):
    name: str = ""
    when: list[str] = []
    purposes: list[Purpose] = []
    items: list[Item] = []
    facts: dict[str, list[Probe]] = {}
    research: dict[str, Research] = {}


@dataclass(frozen=True)
class Library:
    checklists: list[Checklist]
    facts: dict[str, list[Probe]]
    research: dict[str, Research]


@cache
def load_library() -> Library:
    """Facts and research have one name across all files, so that any checklist may use any of them."""
    files = [
        Checklist.model_validate(tomllib.loads(file.read_text("utf-8"))) for file in sorted(FOLDER.rglob("*.toml"))
    ]
    return Library(
        checklists=[file for file in files if file.items],
        facts={name: probes for file in files for name, probes in file.facts.items()},
        research={name: research for file in files for name, research in file.research.items()},
    )


# What else the recent features in a file have changed, counted from the history.


RECENT_FEATURES = 12
LEAST_TIMES = 3
LEAST_SHARE = 0.5


@dataclass(frozen=True)
class Habit:
    """Of `total` features, `times` also changed `place`."""

    times: int
    total: int
    place: str
    latest: Commit


def companion(history: History, path: str, listed: list[str], pattern: str, present: Container[str]) -> Habit | None:
    """Find the file or folder, among those that fit `pattern`, that half of the recent features in `path` also changed.

    A commit counts as a feature by its subject. Nothing is returned for a file that the brief has `listed` already.
    """
    fits = re.compile(pattern, re.I).search
    features = [commit for commit in history.commits_to(path) if is_feature(commit.subject)][:RECENT_FEATURES]
    changes = [[file for file in each.changed + each.added if file in present and fits(file)] for each in features]
    needed = max(LEAST_TIMES, LEAST_SHARE * len(features))
    if sum(map(bool, changes)) < needed:
        return None
    together = changed_together(features, with_added=True)
    file = max((each for files in changes for each in files), key=lambda each: len(together[each]))
    times, latest = len(together[file]), together[file][0]
    is_alone = all(len(files) <= 1 for files in changes if file in files)
    folder = commonpath([dirname(each) for files in changes for each in files])
    if times >= needed and (is_alone or not folder):
        return None if file in listed else Habit(times, len(features), f"`{file}`", latest)
    touching = [commit for commit, files in zip(features, changes, strict=True) if files]
    return Habit(len(touching), len(features), f"files in `{folder}/`", touching[0]) if folder else None


# Establishing the facts that checklists ask for, from parsed dependencies and counted history.


@dataclass(frozen=True)
class Fact:
    """Something that was established, in words, with the line or the commit that shows it."""

    says: str
    path: str = ""
    line: int = 0
    commit: Commit | None = None

    def __format__(self, _: str) -> str:
        return self.says

    @property
    def at(self) -> str:
        return f"`{self.path}:{self.line}`" if self.line else f"`{self.path}`"


class Facts:
    """Looks facts up by name in one repository, each at most once."""

    def __init__(self, probes: dict[str, list[Probe]], repository: IndexedRepository, report: ScoutReport) -> None:
        self._probes = probes
        self._repository = repository
        self._index = repository.index
        self._report = report
        self._found: dict[str, Fact | None] = {}

    def find(self, name: str) -> Fact | None:
        """Return what the first of the fact's probes to succeed has found."""
        if name not in self._found:
            self._found[name] = next((fact for probe in self._probes[name] for fact in self._try(probe)), None)
        return self._found[name]

    def cite(self, fact: Fact, ledger: Ledger) -> list[str]:
        """Record the fact's commit or line as evidence, and return its keys."""
        if fact.commit:
            return ledger.cite_commit(fact.commit.sha, fact.commit.subject)
        if not fact.line:
            return []
        return ledger.cite(fact.path, self._repository.read(fact.path) or "", fact.line)

    def _try(self, probe: Probe) -> Iterator[Fact]:
        if probe.packages:
            return self._in_dependencies(probe)
        if probe.locked:
            return self._in_lock_files(probe)
        return self._in_history(probe)

    def _in_dependencies(self, probe: Probe) -> Iterator[Fact]:
        for dependency in self._report.stack.dependencies:
            is_wanted = any(fnmatchcase(dependency.name.lower(), pattern) for pattern in probe.packages)
            if is_wanted and not dependency.development:
                yield Fact(f"`{dependency.name}`", dependency.manifest, dependency.line or 0)

    def _in_lock_files(self, probe: Probe) -> Iterator[Fact]:
        for ecosystem, package in probe.locked:
            dependency = find_locked(self._repository, ecosystem, package)
            if dependency and dependency.version and not dependency.development:
                yield Fact(f"`{dependency.name}` {dependency.version}", dependency.manifest, dependency.line or 0)

    def _in_history(self, probe: Probe) -> Iterator[Fact]:
        listed = [entry.path for entry in self._report.files]
        leading = next((path for path in listed if kind_of(path) == "source"), None)
        if not leading:
            return
        if habit := companion(self._index.history, leading, listed, probe.changed_with, self._index.by_path):
            says = f"{habit.times} of the last {habit.total} feature commits to `{leading}` also changed {habit.place}"
            yield Fact(says, commit=habit.latest)


# Which items of which checklists apply to a request.


SHORT_REQUEST = 60
"""In a request of more words than this, one passing mention does not make a kind of change."""

_OPEN = re.compile(r"\?\s*$|\b(?:tbd|undecided|not sure|unsure|don't know)\b", re.I)


@dataclass(frozen=True)
class Applied:
    item: Item
    facts: dict[str, Fact]
    text: str
    priority: int


def applicable(request: Request, decided: list[str], checklists: list[Checklist], facts: Facts) -> list[Applied]:
    """The most pressing first. Of items with one id, the first that applies stands for them all."""
    if request.asks_about_code or request.is_repair:
        return []
    title, prose = PhraseMatcher(without_quotes(request.title)), PhraseMatcher(request.prose)
    # "Should the counters be in Redis?" names Redis and answers nothing.
    said = (part for line in request.searched.split("\n") for part in sentences(line))
    stated = PhraseMatcher(" ".join(part for part in said if not _OPEN.search(part)))
    decisions = [PhraseMatcher(decision) for decision in decided]
    fitting = [(fit, checklist) for checklist in checklists if (fit := _fit(checklist, request.purpose, title, prose))]
    chosen: dict[str, Applied | None] = {}
    for fit, checklist in sorted(fitting, key=lambda entry: -entry[0]):
        for item in checklist.items:
            if item.id in chosen:
                continue
            if (applied := _apply(item, fit, facts)) is not None:
                settled = any(decision.has_any([*item.answered_by, *item.about]) for decision in decisions)
                chosen[item.id] = None if settled or stated.has_any(item.answered_by) else applied
    found = sorted(filter(None, chosen.values()), key=lambda applied: -applied.priority)
    return [applied for applied in found if not any(_echoes(decision, applied) for decision in decided)]


def _fit(checklist: Checklist, purpose: Purpose, title: PhraseMatcher, prose: PhraseMatcher) -> int:
    if purpose in checklist.purposes:
        return 1
    if title.has_any(checklist.when):
        return 3
    mentions = sum(map(prose.has, checklist.when))
    return int(mentions >= (1 if len(prose.words) <= SHORT_REQUEST else 3))


def _apply(item: Item, fit: int, facts: Facts) -> Applied | None:
    found = {}
    for name in item.needs:
        if (fact := facts.find(name)) is None:
            return None
        found[name] = fact
    text = item.text.format(**found)
    return Applied(item, found, text[0].upper() + text[1:], item.weight + fit)


def _echoes(decision: str, applied: Applied) -> bool:
    """A decision that repeats most of a question's own words answers it, whatever it says."""
    asked = distinctive_terms(re.split(r"[:.] ", applied.text)[-1]).keys()
    shared = asked & distinctive_terms(decision).keys()
    return applied.item.kind == "question" and len(shared) >= max(2, 0.6 * len(asked))


MAX_ITEMS_BY_KIND = {"question": 5, "gap": 3, "edge_case": 3}


def package_questions(
    request: Request, repository: IndexedRepository, report: ScoutReport, decided: list[str]
) -> list[Topic]:
    """What the items that apply would ask of the packages that this project locks."""
    library = load_library()
    items = _kept(request, decided, Facts(library.facts, repository, report))
    names = dict.fromkeys(applied.item.research for applied in items if applied.item.research)
    return [topic for name in names if (topic := _topic(library.research[name], repository))]


def review_spec(
    request: Request,
    repository: IndexedRepository,
    report: ScoutReport,
    research: list[TopicResult],
    decided: list[str],
    ledger: Ledger,
) -> SpecFindings:
    """Return the questions, gaps and edge cases of the checklists that apply, each with its evidence."""
    facts = Facts(load_library().facts, repository, report)
    findings = SpecFindings()
    lists = {"question": findings.questions, "gap": findings.gaps, "edge_case": findings.edge_cases}
    for applied in _kept(request, decided, facts):
        evidence = [key for fact in applied.facts.values() for key in facts.cite(fact, ledger)]
        evidence += _answer(applied, research)
        lists[applied.item.kind].append(Statement(text=applied.text, evidence=list(dict.fromkeys(evidence))))
    return findings


def _kept(request: Request, decided: list[str], facts: Facts) -> list[Applied]:
    kept: list[Applied] = []
    for applied in applicable(request, decided, load_library().checklists, facts):
        if sum(other.item.kind == applied.item.kind for other in kept) < MAX_ITEMS_BY_KIND[applied.item.kind]:
            kept.append(applied)
    return kept


def _topic(research: Research, repository: Repository) -> Topic | None:
    for ask in research.ask:
        if dependency := find_locked(repository, ask.ecosystem, ask.package):
            return Topic(
                question=ask.question,
                kind="docs",
                subject=research.subject,
                ecosystem=ask.ecosystem,
                package=dependency.name,
                version=dependency.version,
                locked=True,
                declared=dependency.declared,
                public=dependency.origin == "registry",
                reason="an item of the spec review depends on it",
            )
    return None


def _answer(applied: Applied, results: list[TopicResult]) -> list[str]:
    """The evidence of the best finding on the item's question for a package."""
    if not applied.item.research:
        return []
    questions = {ask.question for ask in load_library().research[applied.item.research].ask}
    answered = (result for result in results if result.question in questions and result.findings)
    return next((result.findings[0].evidence[:1] for result in answered), [])
