"""Establishing the facts that checklists ask for, or that they are absent."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from nodes.common.evidence.ledger import Ledger
from nodes.common.wording import in_words
from nodes.repository.index.history import Commit
from nodes.repository.index.index import Index
from nodes.repository.kinds import kind_of
from nodes.repository.paths import nearness
from nodes.repository.repository import Repository
from nodes.review.checklists.habits import commit_about, companion
from nodes.review.checklists.library import Probe
from state.project import Constraint
from state.ranked import Absence
from state.scout import ScoutReport

FILES_PER_PROBE = 60
LINE_LIMIT = 400
FOCUS_LINES = 45

_BEST_FILES = {"first": 1, "top": 3, "likely": 6}
_NOT_A_STATEMENT = re.compile(
    r"\s*(?:#(?![\[!])|//|/\*|\*|--\s|<!--|import |from \S+ import |use [\w\\:]+[;{]|using [\w.]+;)"
)
_TOOL_FOLDER = re.compile(r"(?:^|/)\.[\w-]+/")
_FOR_DEVELOPMENT = re.compile(
    r"(?:^|[/._-])(?:packaging|dev|development|devcontainer|local|test|testing|ci|github)[/._-]", re.I
)


@dataclass(frozen=True)
class Fact:
    says: str
    path: str = ""
    line: int = 0
    evidence: list[str] = field(default_factory=list)
    """What the scout already cited for it."""

    constraint: Constraint | None = None
    commit: Commit | None = None

    def __format__(self, _: str) -> str:
        return self.says

    @property
    def at(self) -> str:
        return f"`{self.path}:{self.line}`" if self.line else self.file

    @property
    def file(self) -> str:
        return f"`{self.path}`"


class Facts:
    def __init__(
        self, probes: dict[str, list[Probe]], repository: Repository, index: Index, report: ScoutReport, title: str
    ) -> None:
        self._probes, self._repository, self._index, self._report = probes, repository, index, report
        self._title = title
        self._likely = [entry for entry in report.files if kind_of(entry.path) in ("source", "config")]
        self._found: dict[str, Fact | None] = {}
        self._cut_short: set[str] = set()

    def find(self, name: str) -> Fact | None:
        if name not in self._found:
            found = (fact for probe in self._probes[name] for fact in self._try(name, probe))
            self._found[name] = next(found, None)
        return self._found[name]

    def is_absent(self, name: str) -> bool:
        """Only after a search that left no file out."""
        searches_all = any(probe.within in ("repository", "tests") for probe in self._probes[name])
        if searches_all and (not self._index.complete or self._repository.scope):
            return False
        return not self.find(name) and name not in self._cut_short

    def absence(self, name: str) -> Absence | None:
        """The fact's usual words that stand in no file at all, docs included."""
        terms = [term for probe in self._probes[name] for term in probe.absent if not self._index.paths_with(term)]
        return Absence(terms=terms, files_searched=self._index.files_searched) if terms else None

    def cite(self, fact: Fact, ledger: Ledger) -> list[str]:
        if fact.commit:
            return ledger.cite_commit(fact.commit.sha, fact.commit.subject)
        if fact.evidence or not fact.line:
            return fact.evidence
        return ledger.cite(fact.path, self._repository.read(fact.path) or "", fact.line)

    def _try(self, name: str, probe: Probe) -> Iterator[Fact]:
        if probe.constraint:
            return self._in_constraints(probe)
        if probe.packages:
            return self._in_dependencies(probe)
        if probe.technologies:
            return self._in_stack(probe)
        if probe.changed_with or probe.commit:
            return self._in_history(probe)
        return self._in_files(name, probe)

    def _in_history(self, probe: Probe) -> Iterator[Fact]:
        likely, history = [entry.path for entry in self._likely], self._index.history
        if probe.commit:
            if commit := commit_about(history, likely, probe.commit, self._title):
                yield Fact(f'`{commit.sha[:8]}` ("{_tidy(commit.subject)}")', commit=commit)
        elif habit := companion(
            history,
            [entry.path for entry in self._likely if entry.sure] or likely[:1],
            probe.changed_with,
            self._index.by_path,
        ):
            says = f"{habit.times} of the last {habit.total} features in `{habit.path}` also changed {habit.place}"
            yield Fact(says, commit=habit.latest)

    def _in_constraints(self, probe: Probe) -> Iterator[Fact]:
        for constraint in self._report.constraints:
            if constraint.kind == probe.constraint and re.search(probe.pattern, constraint.subject, re.I):
                says = _fill(probe.says, {"match": constraint.subject})
                path = next(iter(constraint.paths), "")
                yield Fact(says, path, evidence=constraint.evidence[:1], constraint=constraint)

    def _in_dependencies(self, probe: Probe) -> Iterator[Fact]:
        used = [dependency for dependency in self._report.stack.dependencies if not dependency.development]
        used.sort(key=lambda dependency: self._distance(dependency.manifest))
        for pattern in probe.packages:
            for dependency in used:
                if fnmatchcase(dependency.name.lower(), pattern):
                    yield Fact(_fill(probe.says, {"match": dependency.name}), dependency.manifest, dependency.line or 0)

    def _in_stack(self, probe: Probe) -> Iterator[Fact]:
        stack = self._report.stack
        known = [(entry.name, entry.evidence) for entry in (*stack.frameworks, *stack.tools)]
        for name, evidence in known + [(entry.name, entry.evidence) for entry in stack.databases]:
            if name.lower() in probe.technologies:
                yield Fact(_fill(probe.says, {"match": name}), evidence=evidence[:1])

    def _in_files(self, name: str, probe: Probe) -> Iterator[Fact]:
        places = [place for place in self._places(probe) if re.search(probe.path, place[0], re.I)]
        if len(places) > FILES_PER_PROBE:
            self._cut_short.add(name)
        for path, first, last in places[:FILES_PER_PROBE]:
            lines = (self._repository.read(path) or "").split("\n")[first - 1 : last]
            for offset, match in _matches(probe, lines):
                groups = {key: value or "" for key, value in match.groupdict().items()}
                yield Fact(_fill(probe.says, {"match": match[0], "file": path} | groups), path, first + offset)

    def _places(self, probe: Probe) -> list[tuple[str, int, int | None]]:
        """The files to read, the nearest to the change first, each with its first and last line."""
        if probe.within == "focus":
            return [(entry.path, max(entry.line - 3, 1), entry.line + FOCUS_LINES) for entry in self._likely[:3]]
        if probe.within == "callers":
            callers = (caller.rpartition(":") for entry in self._likely[:2] for caller in entry.callers)
            return [(path, int(line), int(line)) for path, _, line in callers if line.isdigit()]
        if probe.within in _BEST_FILES:
            best = self._likely[: _BEST_FILES[probe.within]]
            # From the line that matters on, and only then what stands above it.
            spans = ((entry.path, max(entry.line - 3, 1)) for entry in best)
            return [place for path, start in spans for place in ((path, start, None), (path, 1, start - 1))]
        paths = set(self._repository.named(*probe.files) if probe.files else ())
        worded = (path for phrase in probe.words for path in self._index.paths_with(phrase))
        paths.update(path for path in worded if not _TOOL_FOLDER.search(path))
        if not probe.files and not probe.words:
            paths.update(self._repository.paths)
        kinds = _kinds(probe)
        fitting = filter(re.compile(probe.path, re.I).search, paths)
        return [(path, 1, None) for path in sorted((p for p in fitting if kind_of(p) in kinds), key=self._distance)]

    def _distance(self, path: str) -> tuple[bool, int, int, int, str]:
        likely = [entry.path for entry in self._likely]
        shared = nearness(path, likely[0] if likely else path)
        rank = likely.index(path) if path in likely else len(likely)
        return bool(_FOR_DEVELOPMENT.search(path)), rank, -shared, path.count("/"), path


def _matches(probe: Probe, lines: list[str]) -> Iterator[tuple[int, re.Match[str]]]:
    """Only the start of each line is searched, which keeps every pattern linear in the size of the file."""
    pattern = re.compile(probe.pattern or r"\S", re.I)
    anywhere = probe.comments or not probe.pattern
    for offset, line in enumerate(lines):
        if (match := pattern.search(line, 0, LINE_LIMIT)) and (anywhere or not _NOT_A_STATEMENT.match(line)):
            with_next = " ".join(lines[offset : offset + 2])[: 2 * LINE_LIMIT]
            if not (probe.unless and re.search(probe.unless, with_next, re.I)):
                yield offset, match


def _kinds(probe: Probe) -> tuple[str, ...]:
    """A word in the docs or in a test does not show that the application has the thing."""
    if probe.within == "tests":
        return ("test",)
    return ("source", "config", "other", *(() if probe.words else ("translation", "doc", "generated")))


def _tidy(text: str) -> str:
    return re.sub(r"\s+", " ", text.replace("`", "'"))[:80].rstrip()


def _fill(template: str, values: dict[str, str]) -> str:
    cleaned = values | {key: _tidy(value) for key, value in values.items() if key != "file"}
    return template.format(**cleaned, count=in_words(cleaned["match"]))
