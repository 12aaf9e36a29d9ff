"""Ranges that a release breaks or that shut it out: the runtime, its peers, and those who have it as a peer."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import dataclass

from configs.parsing import FileProblem, parse_toml
from nodes.common.evidence import line_of, matches_with_lines
from nodes.common.versions import range_allows, version_numbers
from nodes.common.wording import listed
from nodes.packages.library import Library
from nodes.packages.project import Project, same_name
from nodes.packages.release import Coordinates, Release
from nodes.packages.versions import RUNTIME_NAMES, Wanted, excluded, python_in
from nodes.passages.section import indent_of
from nodes.passages.source import Passage, SourceFailure, SourceUnavailable
from state.evidence import Evidence
from state.project import Dependency, Runtime

_NPM_LOCKS = ("pnpm-lock.yaml", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock")
_LOCK_ENTRY = re.compile(r"""['"/]*(?:.*node_modules/)?((?:@[\w.-]+/)?[\w.-]+)(?:[@/](\d[\w.+-]*?))?(?:[_(@'":]|$)""")
_RANGES_IN_LOCKS = {
    "gem": ("Gemfile.lock", r"^ {4}([\w.-]+) \(([^)]+)\)", r"^ {6}NAME \(([^)]+)\)"),
    "composer": ("composer.lock", r'"name": "([\w.-]+/[\w.-]+)",\s+"version": "([^"]+)"', r'"NAME": "([^"]+)"'),
}
_MOST_NAMED = 4
_LONGEST_ENTRY = 400


@dataclass(frozen=True)
class Excluder:
    """A package of the project whose range leaves the target out."""

    name: str
    version: str
    range: str
    evidence: tuple[Evidence, ...]


def runtime_conflict(release: Release, project: Project) -> list[Passage]:
    needed, at = release.manifest.runtime, release.coordinates
    unfit = excluded(at.ecosystem, needed.value, project.runtimes) if needed else []
    if not needed or not unfit or not (evidence := release.cite(release.manifest.path, needed.line)):
        return []
    runtime, named = RUNTIME_NAMES[at.ecosystem], unfit[:_MOST_NAMED]
    places = ", ".join(dict.fromkeys(f"`{one.path}` has {runtime} {one.version.lstrip('v')}" for one in named))
    support = tuple(filter(None, (_runtime_evidence(one, project) for one in named)))
    return [Passage(evidence, f"{at} needs {runtime} `{needed.value}`, but {places}.", support, blocker=True)]


def _runtime_evidence(runtime: Runtime, project: Project) -> Evidence | None:
    text, number = project.read(runtime.path), ".".join(map(str, version_numbers(runtime.version)))
    lines = [line_of(text, found.start()) for found in re.finditer(rf"(?<![\d.]){re.escape(number)}(?!\d)", text)][:50]
    cited = list(filter(None, (project.cite(runtime.path, line) for line in lines)))
    by_key = (evidence for evidence in cited if evidence.key in runtime.evidence)
    by_name = (evidence for evidence in cited if runtime.name in evidence.quote.lower())
    return next(by_key, None) or next(by_name, None) or next(iter(cited), None)


def peer_conflicts(release: Release, project: Project) -> list[Passage]:
    """The project's own dependencies that are too old or too new for the release. Indirect ones are resolved anew."""
    at, unmet = release.coordinates, []
    for name, ranges in release.manifest.needs_on(python_in(project.runtimes)):
        own = project.dependency(at.ecosystem, name)
        if own and own.version and all(range_allows(at.ecosystem, each.value, own.version) is False for each in ranges):
            needed = ranges[0]
            unmet.append((own, needed.value, release.cite(release.manifest.path, needed.line)))
    unmet = unmet[:_MOST_NAMED]
    cited = [evidence for _, _, evidence in unmet if evidence]
    if not cited:
        return []
    cited += filter(None, (project.cite(own.manifest, own.line) for own, _, _ in unmet if own.line))
    needs = "; ".join(f"{own.name} `{needed}`, but the project has {own.version}" for own, needed, _ in unmet)
    return [Passage(cited[0], f"{at} needs {needs}.", tuple(cited[1:]), blocker=True)]


def exclusion_passages(release: Release, excluders: list[Excluder], project: Project) -> list[Passage]:
    """One passage for all, the project's direct dependencies first."""
    at = release.coordinates
    distinct = list({(one.name, one.version): one for one in excluders}.values())
    distinct.sort(key=lambda one: (project.dependency(at.ecosystem, one.name) is None, one.name))
    named, rest = distinct[:_MOST_NAMED], len(distinct) - _MOST_NAMED
    if not named:
        return []
    ranges = "; ".join(f"{one.name} {one.version}".strip() + f" accepts only {at.name} `{one.range}`" for one in named)
    kind = "peer range" if at.ecosystem == "npm" else "range"
    claim = f"{at} is outside the {kind} of {len(distinct)} of the project's packages: {ranges}"
    claim = claim if len(distinct) > 1 else f"{at} is outside a {kind}: {ranges}"
    evidence = [item for one in named for item in one.evidence]
    return [
        Passage(evidence[0], claim + (f"; and {rest} more." if rest > 0 else "."), tuple(evidence[1:]), blocker=True)
    ]


def excluders_in_locks(release: Release, project: Project) -> list[Excluder] | None:
    """None if no lock file records peer ranges, as with Yarn 1 and Python."""
    locks = project.lock_files(_NPM_LOCKS) if release.coordinates.ecosystem == "npm" else {}
    locks = {path: text for path, text in locks.items() if "peerDependencies" in text}
    return (
        [one for path, text in locks.items() for one in _locked_peers(path, text, release, project)] if locks else None
    )


def _locked_peers(path: str, text: str, release: Release, project: Project) -> Iterator[Excluder]:
    """The three formats nest alike: an entry, `peerDependencies` within it, and a line for each peer."""
    at, lines = release.coordinates, text.split("\n")
    peer = re.compile(rf"""\s+['"]?{re.escape(at.name)}['"]?: +['"]?([^'"]+?)['"]?,?""")
    for number, line in enumerate(lines):
        found = peer.fullmatch(line[:400]) if at.name in line else None
        block = _parent(lines, number) if found else None
        if not found or block is None or lines[block].strip(" \"':{") != "peerDependencies":
            continue
        entry = _parent(lines, block)
        owner = _LOCK_ENTRY.match(lines[entry].strip()[:400]) if entry is not None else None
        if entry is not None and owner and range_allows(at.ecosystem, found[1], at.version) is False:
            stated = re.search(r"""^\s+"?version"?: "?([\w.+-]+)""", "\n".join(lines[entry:block]), re.M)
            cited = (project.cite(path, block + 1, number + 1, text), project.cite(path, entry + 1, text=text))
            yield Excluder(owner[1], owner[2] or (stated[1] if stated else ""), found[1], tuple(filter(None, cited)))


def _parent(lines: list[str], number: int) -> int | None:
    above = range(number - 1, max(number - _LONGEST_ENTRY, -1), -1)
    return next((n for n in above if lines[n].strip() and indent_of(lines[n]) < indent_of(lines[number])), None)


def excluders_in_listings(release: Release, project: Project) -> Iterator[Excluder]:
    """Gemfile.lock and composer.lock give each package's ranges below its name."""
    at = release.coordinates
    if at.ecosystem not in _RANGES_IN_LOCKS:
        return
    name, entry, needs = _RANGES_IN_LOCKS[at.ecosystem]
    for path, text in project.lock_files((name,)).items():
        entries = list(matches_with_lines(re.compile(entry, re.M), text))
        for line, found in matches_with_lines(re.compile(needs.replace("NAME", re.escape(at.name)), re.M), text):
            owner = next(((number, each) for number, each in reversed(entries) if number < line), None)
            block = _parent(text.split("\n"), line - 1)
            is_required = at.ecosystem == "gem" or '"require":' in text.split("\n")[block or 0]
            if owner and is_required and range_allows(at.ecosystem, found[1], at.version) is False:
                cited = (project.cite(path, number, text=text) for number in (line, owner[0]))
                yield Excluder(owner[1][1], owner[1][2], found[1], tuple(filter(None, cited)))


# The project's dependencies whose own ranges leave an upgrade out, where no lock file records those ranges.


_PYTHON_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock")
_MOST_CHECKED = 80
_AT_ONCE = 8
_DEPENDENTS_MOST_NAMED = 5


async def excluders_among_dependencies(target: Coordinates, library: Library, project: Project) -> list[Excluder]:
    dependents = await asyncio.to_thread(_possible_dependents, target, project)
    unchecked = [dependent.name for dependent in dependents[_MOST_CHECKED:]]
    slots = asyncio.Semaphore(_AT_ONCE)

    async def check(dependent: Dependency) -> Excluder | None:
        try:
            async with slots:
                return await _excluder(_wanted(dependent), target, library, python_in(project.runtimes))
        except (SourceFailure, SourceUnavailable):
            unchecked.append(dependent.name)
            return None

    found = await asyncio.gather(*map(check, dependents[:_MOST_CHECKED]))
    if unchecked:
        names = listed(sorted(unchecked), _DEPENDENTS_MOST_NAMED)
        library.warnings.append(f"Whether {names} can work with {target} was not checked; install them to check it.")
    return list(filter(None, found))


def _possible_dependents(target: Coordinates, project: Project) -> list[Dependency]:
    """All direct dependencies, plugins named after the package first; or just those that a lock file ties to it."""
    locks = project.lock_files(_PYTHON_LOCKS) if target.ecosystem == "pypi" else {}
    tied = [name for path, text in locks.items() for name in _locked_dependents(target.name, path, text)]
    others = {
        one.name: one
        for one in project.dependencies(target.ecosystem)
        if not same_name(one.name, target.name) and one.origin not in ("path", "workspace")
        if not locks or any(same_name(one.name, name) for name in tied)
    }
    short = target.name.rpartition("/")[2].lower()
    return sorted(others.values(), key=lambda one: (short not in one.name.lower(), one.development))


def _locked_dependents(name: str, path: str, text: str) -> Iterator[str]:
    try:
        for package in parse_toml(text, path).get("package", []):
            needed = (one["name"] if isinstance(one, dict) else one for one in package.get("dependencies", []))
            if any(same_name(re.split(r"[^\w.-]", one)[0], name) for one in needed):
                yield str(package["name"])
    except (FileProblem, TypeError, KeyError, AttributeError):
        return  # The scout has warned of a broken lock file.


def _wanted(dependency: Dependency) -> Wanted:
    return Wanted(
        dependency.ecosystem,
        dependency.name,
        dependency.version,
        declared=dependency.declared,
        locked=bool(dependency.version),
        public=dependency.origin == "registry",
        takes_any_installed=True,
    )


async def _excluder(wanted: Wanted, target: Coordinates, library: Library, python: str | None) -> Excluder | None:
    dependent = await library.installed_manifest(wanted)
    if dependent is None and wanted.ecosystem == "pypi":
        dependent = await library.published_metadata(wanted)
    elif dependent is None:
        # The listing has the peers, so only a release that is to be quoted is downloaded.
        needed = (await library.entry(wanted)).peers.get(target.name, "")
        is_excluded = range_allows(target.ecosystem, needed, target.version) is False
        dependent = await library.published(wanted) if is_excluded else None
    return await asyncio.to_thread(_stated_exclusion, dependent, target, python) if dependent else None


def _stated_exclusion(dependent: Release, target: Coordinates, python: str | None) -> Excluder | None:
    for name, (needed, *others) in dependent.manifest.needs_on(python):
        verdicts = (range_allows(target.ecosystem, each.value, target.version) for each in (needed, *others))
        is_excluded = same_name(name, target.name) and all(verdict is False for verdict in verdicts)
        if is_excluded and (evidence := dependent.cite(dependent.manifest.path, needed.line)):
            bounds = ",".join(part for part in needed.value.split(",") if not part.startswith("!="))
            shown = bounds if range_allows(target.ecosystem, bounds, target.version) is False else needed.value
            return Excluder(dependent.coordinates.name, dependent.coordinates.version, shown, (evidence,))
    return None
