"""Find the version ranges that block a release.

A release may need another runtime or other peer versions than the project has, and the project's other packages may not
accept the release.
"""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import dataclass

from configs.parsing import FileProblem, parse_toml
from nodes.common.evidence import line_of, matches_with_lines
from nodes.common.versions import range_allows, version_numbers
from nodes.common.wording import counted, listed
from nodes.packages.library import ReleaseLoader
from nodes.packages.project import Project, same_name
from nodes.packages.release import Coordinates, Release
from nodes.packages.versions import RUNTIME_NAMES, ReleaseSpec, python_version_of, runtimes_for, unsupported_runtimes
from nodes.passages.section import indent_of
from nodes.passages.source import Passage, SourceFailure, SourceUnavailable
from state.evidence import Evidence
from state.project import Dependency, Runtime

_NPM_LOCKS = ("pnpm-lock.yaml", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock")
_LOCK_ENTRY = re.compile(r"""['"/]*(?:.*node_modules/)?((?:@[\w.-]+/)?[\w.-]+)(?:[@/](\d[\w.+-]*?))?(?:[_(@'":]|$)""")
# For each ecosystem: its lock file, the pattern of a package's entry, and that of a requirement on the package NAME.
_RANGES_IN_LOCKS = {
    "gem": ("Gemfile.lock", r"^ {4}([\w.-]+) \(([^)]+)\)", r"^ {6}NAME \(([^)]+)\)"),
    "composer": ("composer.lock", r'"name": "([\w.-]+/[\w.-]+)",\s+"version": "([^"]+)"', r'"NAME": "([^"]+)"'),
}
_MAX_NAMED_CONFLICTS = 4
_MAX_LOCK_ENTRY_LINES = 400
# Only the lock files that always say which package needs which. That is optional in pylock.toml and absent from
# Pipfile.lock, so with those every direct dependency is checked.
_PYTHON_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock")
_LOCKS_WITH_PYTHON_RANGES = ("poetry.lock", "pdm.lock")
_PYTHON_RANGE_IN_LOCK = re.compile(
    r'^name = "([^"]+)"\nversion = "([^"]+)"\n(?:\w.*\n){0,4}?(?:python-versions|requires_python) = "(?P<range>[^"]+)"',
    re.M,
)
_MAX_CHECKED_DEPENDENTS = 80
_MAX_CONCURRENT_CHECKS = 8
_MAX_NAMED_UNCHECKED = 5


@dataclass(frozen=True)
class RangeConflict:
    """A package of the project whose version range does not accept the target release."""

    name: str
    version: str
    range: str
    evidence: tuple[Evidence, ...]


def runtime_conflict(release: Release, project: Project) -> list[Passage]:
    """Return a blocker if the release needs another Python, Node or other runtime than the project uses."""
    needed = release.manifest.runtime
    coordinates = release.coordinates
    unfit = unsupported_runtimes(coordinates.ecosystem, needed.value, project.runtimes) if needed else []
    if not needed or not unfit or not (evidence := release.cite(release.manifest.path, needed.line)):
        return []
    name = RUNTIME_NAMES[coordinates.ecosystem]
    named = unfit[:_MAX_NAMED_CONFLICTS]
    places = ", ".join(dict.fromkeys(f"`{runtime.path}` has {name} {runtime.version.lstrip('v')}" for runtime in named))
    support = tuple(filter(None, (_runtime_evidence(runtime, project) for runtime in named)))
    return [Passage(evidence, f"{coordinates} needs {name} `{needed.value}`, but {places}.", support, blocker=True)]


def python_version_conflicts(target: str, project: Project) -> list[Passage]:
    """Say what rules out Python `target`: locked packages, which block it, and the range that the project declares."""
    python = [Runtime(name="python", version=target, path="")]
    excluding = [
        (f"{entry[1]} {entry[2]} accepts only `{entry['range']}`", evidence)
        for path, text in project.lock_files(_LOCKS_WITH_PYTHON_RANGES).items()
        for entry in _PYTHON_RANGE_IN_LOCK.finditer(text)
        if unsupported_runtimes("pypi", entry["range"], python) and not _is_conditional(text, entry.end())
        if (evidence := project.cite(path, line_of(text, entry.start()), line_of(text, entry.end()), text))
    ]
    passages = []
    if excluding:
        ranges = listed([words for words, _ in excluding], _MAX_NAMED_CONFLICTS)
        first, *support = [evidence for _, evidence in excluding[:_MAX_NAMED_CONFLICTS]]
        claim = f"Python {target} is outside the range of {counted(len(excluding), 'locked package')}: {ranges}."
        passages.append(Passage(first, claim, tuple(support), blocker=True))
    for runtime in runtimes_for("pypi", project.runtimes):
        is_range = re.search(r"[<>^~=]", runtime.version)
        is_excluded = is_range and unsupported_runtimes("pypi", runtime.version, python)
        if is_excluded and (evidence := _runtime_evidence(runtime, project)):
            claim = f"`{runtime.path}` allows only Python `{runtime.version}`, which excludes {target}."
            passages.append(Passage(evidence, claim))
    return passages


def _is_conditional(lock: str, position: int) -> bool:
    """Tell whether the rest of a lock file's entry has a marker on Python's version, so it may not be installed."""
    rest_of_entry = lock[position:].partition("\n\n")[0]
    return bool(re.search(r"^markers? = .*python_(?:full_)?version", rest_of_entry, re.M))


def _runtime_evidence(runtime: Runtime, project: Project) -> Evidence | None:
    """Quote the line where the project states a runtime's version.

    Of the lines with that number, prefer the one that is already cited for it, then one that names the runtime.
    """
    text = project.read(runtime.path)
    number = ".".join(map(str, version_numbers(runtime.version)))
    lines = [line_of(text, found.start()) for found in re.finditer(rf"(?<![\d.]){re.escape(number)}(?!\d)", text)][:50]
    cited = list(filter(None, (project.cite(runtime.path, line) for line in lines)))
    by_key = (evidence for evidence in cited if evidence.key in runtime.evidence)
    by_name = (evidence for evidence in cited if runtime.name in evidence.quote.lower())
    return next(by_key, None) or next(by_name, None) or next(iter(cited), None)


def peer_conflicts(release: Release, project: Project) -> list[Passage]:
    """Return a blocker if direct dependencies of the project are too old or too new for the release.

    Indirect ones are not checked, since the package manager resolves them anew.
    """
    coordinates = release.coordinates
    unmet = []
    for name, ranges in release.manifest.requirements_for(python_version_of(project.runtimes)):
        dependency = project.dependency(coordinates.ecosystem, name)
        if (
            dependency
            and dependency.version
            and all(
                range_allows(coordinates.ecosystem, requirement.value, dependency.version) is False
                for requirement in ranges
            )
        ):
            needed = ranges[0]
            unmet.append((dependency, needed.value, release.cite(release.manifest.path, needed.line)))
    unmet = unmet[:_MAX_NAMED_CONFLICTS]
    cited = [evidence for _, _, evidence in unmet if evidence]
    if not cited:
        return []
    cited += filter(
        None, (project.cite(dependency.manifest, dependency.line) for dependency, _, _ in unmet if dependency.line)
    )
    needs = "; ".join(
        f"{dependency.name} `{needed}`, but the project has {dependency.version}" for dependency, needed, _ in unmet
    )
    return [Passage(cited[0], f"{coordinates} needs {needs}.", tuple(cited[1:]), blocker=True)]


def range_conflict_passages(release: Release, conflicts: list[RangeConflict], project: Project) -> list[Passage]:
    """Return one blocker that lists the packages whose ranges reject the release, direct dependencies first."""
    coordinates = release.coordinates
    distinct = list({(conflict.name, conflict.version): conflict for conflict in conflicts}.values())
    distinct.sort(
        key=lambda conflict: (project.dependency(coordinates.ecosystem, conflict.name) is None, conflict.name)
    )
    named = distinct[:_MAX_NAMED_CONFLICTS]
    rest = len(distinct) - _MAX_NAMED_CONFLICTS
    if not named:
        return []
    ranges = "; ".join(
        f"{conflict.name} {conflict.version}".strip() + f" accepts only {coordinates.name} `{conflict.range}`"
        for conflict in named
    )
    kind = "peer range" if coordinates.ecosystem == "npm" else "range"
    if len(distinct) > 1:
        claim = f"{coordinates} is outside the {kind} of {len(distinct)} of the project's packages: {ranges}"
    else:
        claim = f"{coordinates} is outside a {kind}: {ranges}"
    evidence = [item for conflict in named for item in conflict.evidence]
    ending = f"; and {rest} more." if rest > 0 else "."
    return [Passage(evidence[0], claim + ending, tuple(evidence[1:]), blocker=True)]


def conflicts_in_npm_locks(release: Release, project: Project) -> list[RangeConflict] | None:
    """Find the packages in the project's npm, pnpm or Yarn lock files whose peer range rejects the release.

    Return None if no lock file records peer ranges, as with Yarn 1 and Python.
    """
    locks = project.lock_files(_NPM_LOCKS) if release.coordinates.ecosystem == "npm" else {}
    locks = {path: text for path, text in locks.items() if "peerDependencies" in text}
    if not locks:
        return None
    return [
        conflict for path, text in locks.items() for conflict in _peer_conflicts_in_lock(path, text, release, project)
    ]


def _peer_conflicts_in_lock(path: str, text: str, release: Release, project: Project) -> Iterator[RangeConflict]:
    """Yield each package in one JavaScript lock file whose peer range rejects the release.

    npm, pnpm and Yarn nest alike: an entry, `peerDependencies` within it, and a line for each peer.
    """
    coordinates = release.coordinates
    lines = text.split("\n")
    peer = re.compile(rf"""\s+['"]?{re.escape(coordinates.name)}['"]?: +['"]?([^'"]+?)['"]?,?""")
    for number, line in enumerate(lines):
        peer_range = peer.fullmatch(line[:400]) if coordinates.name in line else None
        block = _parent_line(lines, number) if peer_range else None
        if not peer_range or block is None or lines[block].strip(" \"':{") != "peerDependencies":
            continue
        entry = _parent_line(lines, block)
        owner = _LOCK_ENTRY.match(lines[entry].strip()[:400]) if entry is not None else None
        if (
            entry is not None
            and owner
            and range_allows(coordinates.ecosystem, peer_range[1], coordinates.version) is False
        ):
            version_line = re.search(r"""^\s+"?version"?: "?([\w.+-]+)""", "\n".join(lines[entry:block]), re.M)
            cited = (project.cite(path, block + 1, number + 1, text), project.cite(path, entry + 1, text=text))
            yield RangeConflict(
                name=owner[1],
                version=owner[2] or (version_line[1] if version_line else ""),
                range=peer_range[1],
                evidence=tuple(filter(None, cited)),
            )


def _parent_line(lines: list[str], number: int) -> int | None:
    """Find the nearest line above line `number` that is indented less, which opens the block that it is in."""
    above = range(number - 1, max(number - _MAX_LOCK_ENTRY_LINES, -1), -1)
    return next((n for n in above if lines[n].strip() and indent_of(lines[n]) < indent_of(lines[number])), None)


def conflicts_in_gem_or_composer_locks(release: Release, project: Project) -> Iterator[RangeConflict]:
    """Yield each package in Gemfile.lock or composer.lock whose requirement rejects the release.

    Both files give each package's ranges below its name.
    """
    coordinates = release.coordinates
    if coordinates.ecosystem not in _RANGES_IN_LOCKS:
        return
    lock_name, entry_pattern, requirement_pattern = _RANGES_IN_LOCKS[coordinates.ecosystem]
    for path, text in project.lock_files((lock_name,)).items():
        entries = list(matches_with_lines(re.compile(entry_pattern, re.M), text))
        for line, requirement in matches_with_lines(
            re.compile(requirement_pattern.replace("NAME", re.escape(coordinates.name)), re.M), text
        ):
            owner = next(((number, match) for number, match in reversed(entries) if number < line), None)
            block = _parent_line(text.split("\n"), line - 1)
            is_required = coordinates.ecosystem == "gem" or '"require":' in text.split("\n")[block or 0]
            if (
                owner
                and is_required
                and range_allows(coordinates.ecosystem, requirement[1], coordinates.version) is False
            ):
                owner_line, owner_entry = owner
                cited = (project.cite(path, number, text=text) for number in (line, owner_line))
                yield RangeConflict(
                    name=owner_entry[1],
                    version=owner_entry[2],
                    range=requirement[1],
                    evidence=tuple(filter(None, cited)),
                )


# Where no lock file records the ranges, each dependency's own manifest is read


async def conflicts_in_dependency_manifests(
    target: Coordinates, loader: ReleaseLoader, project: Project
) -> list[RangeConflict]:
    """Find the project's dependencies whose own manifests reject the target release.

    Those that cannot be read, or are past the limit, are named in a warning.
    """
    dependents = await asyncio.to_thread(_possible_dependents, target, project)
    unchecked = [dependent.name for dependent in dependents[_MAX_CHECKED_DEPENDENTS:]]
    slots = asyncio.Semaphore(_MAX_CONCURRENT_CHECKS)

    async def check(dependent: Dependency) -> RangeConflict | None:
        """Check one dependency, and note it as unchecked if it cannot be read."""
        try:
            async with slots:
                return await _conflict_with_dependent(
                    _spec_of(dependent), target, loader, python_version_of(project.runtimes)
                )
        except (SourceFailure, SourceUnavailable):
            unchecked.append(dependent.name)
            return None

    results = await asyncio.gather(*map(check, dependents[:_MAX_CHECKED_DEPENDENTS]))
    if unchecked:
        names = listed(sorted(unchecked), _MAX_NAMED_UNCHECKED)
        loader.warnings.append(f"Whether {names} can work with {target} was not checked; install them to check it.")
    return list(filter(None, results))


def _possible_dependents(target: Coordinates, project: Project) -> list[Dependency]:
    """List the direct dependencies that may depend on the target, with plugins named after it first.

    If there is a Python lock file, only those that it shows to depend on the target are listed.
    """
    locks = project.lock_files(_PYTHON_LOCKS) if target.ecosystem == "pypi" else {}
    locked_dependents = [name for path, text in locks.items() for name in _locked_dependents(target.name, path, text)]
    others = {
        dependency.name: dependency
        for dependency in project.dependencies(target.ecosystem)
        if not same_name(dependency.name, target.name) and dependency.origin not in ("path", "workspace")
        if not locks or any(same_name(dependency.name, name) for name in locked_dependents)
    }
    short_name = target.name.rpartition("/")[2].lower()
    return sorted(
        others.values(), key=lambda dependency: (short_name not in dependency.name.lower(), dependency.development)
    )


def _locked_dependents(name: str, path: str, text: str) -> Iterator[str]:
    """Yield the packages in a Python lock file that depend on the package `name`."""
    try:
        for package in parse_toml(text, path).get("package", []):
            needed = (
                requirement["name"] if isinstance(requirement, dict) else requirement
                for requirement in package.get("dependencies", [])
            )
            if any(same_name(re.split(r"[^\w.-]", requirement)[0], name) for requirement in needed):
                yield str(package["name"])
    except (FileProblem, TypeError, KeyError, AttributeError):
        return  # The scout has warned of a broken lock file.


def _spec_of(dependency: Dependency) -> ReleaseSpec:
    """Describe the release of a dependency that the project uses."""
    return ReleaseSpec(
        dependency.ecosystem,
        dependency.name,
        dependency.version,
        declared=dependency.declared,
        locked=bool(dependency.version),
        public=dependency.origin == "registry",
        takes_any_installed=True,
    )


async def _conflict_with_dependent(
    wanted: ReleaseSpec, target: Coordinates, loader: ReleaseLoader, python: str | None
) -> RangeConflict | None:
    """Check whether the dependency `wanted` rejects the target, reading its installed manifest or else the index."""
    dependent = await loader.installed_manifest(wanted)
    if dependent is None and not wanted.locked:
        return None  # The project may use any of its releases, so the range of the newest one proves nothing.
    if dependent is None and wanted.ecosystem == "pypi":
        dependent = await loader.published_metadata(wanted)
    elif dependent is None:
        # The listing has the peers, so only a release that is to be quoted is downloaded.
        needed = (await loader.index_entry(wanted)).peers.get(target.name, "")
        is_excluded = range_allows(target.ecosystem, needed, target.version) is False
        dependent = await loader.published(wanted) if is_excluded else None
    return await asyncio.to_thread(_conflict_in_manifest, dependent, target, python) if dependent else None


def _conflict_in_manifest(dependent: Release, target: Coordinates, python: str | None) -> RangeConflict | None:
    """Return the conflict if every range that the dependent's manifest gives for the target rejects its version."""
    for name, (needed, *others) in dependent.manifest.requirements_for(python):
        verdicts = (
            range_allows(target.ecosystem, requirement.value, target.version) for requirement in (needed, *others)
        )
        is_excluded = same_name(name, target.name) and all(verdict is False for verdict in verdicts)
        if is_excluded and (evidence := dependent.cite(dependent.manifest.path, needed.line)):
            bounds = ",".join(part for part in needed.value.split(",") if not part.startswith("!="))
            shown = bounds if range_allows(target.ecosystem, bounds, target.version) is False else needed.value
            return RangeConflict(dependent.coordinates.name, dependent.coordinates.version, shown, (evidence,))
    return None
