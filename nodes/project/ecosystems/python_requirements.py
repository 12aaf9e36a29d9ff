"""Python's requirement strings, and files that list them."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from packaging.markers import InvalidMarker, Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement

from configs.catalogue import known_libraries
from configs.parsing import strings
from nodes.project.ecosystems.files import LineFinder, ProjectFiles
from nodes.project.ecosystems.model import (
    DeclaredDependency,
    LockedPackage,
    LockFile,
    Manifest,
    index_origin,
    location_origin,
    package_key,
)
from nodes.repository.paths import folders_above, join
from state.project import Origin

# Which index pip would ask for the packages of a file of requirements.


_OPTION = re.compile(
    r"^[ \t]*(?:-[if][ =]*|--(?:index-url|extra-index-url|find-links)[ =]+)(\S+)|^[ \t]*(--no-index)", re.M
)
_SETTING = re.compile(
    r"^(?:(?:extra[-_])?index[-_]url|find[-_]links) *[=:]\s*(\S+(?:\n[ \t]+\S+)*)|^(no[-_]index) *[=:] *[1ty]",
    re.M | re.I,
)
_REPLACES_THE_DEFAULT = re.compile(r"^[ \t]*(?:-i|--index-url|--no-index)", re.M)
_SETTINGS_FILES = ("pip.conf", "pip.ini", ".pip/pip.conf", ".config/pip/pip.conf")
_INCLUDE = {
    "r": re.compile(r"^[ \t]*(?:-r[ =]*|--requirement[ =]+)(\S+)", re.M),
    "c": re.compile(r"^[ \t]*(?:-c[ =]*|--constraint[ =]+)(\S+)", re.M),
}
_MAX_FILES = 100


def included_by(files: ProjectFiles, path: str, flag: str) -> list[str]:
    """The repository's files that `path` names with `-r` or `-c`."""
    named = (join(posixpath.dirname(path), name.strip("'\"")) for name in _INCLUDE[flag].findall(files.read(path)))
    return [file for file in dict.fromkeys(named) if file in files.repository and file != path][:_MAX_FILES]


def pip_origin(files: ProjectFiles, path: str) -> tuple[Origin, str | None]:
    """An option holds for all the files that are installed together, whichever of them states it."""
    options = [found for file in _installed_with(files, path) for found in _OPTION.findall(files.read(file))]
    addresses = [address or flag for address, flag in options] + configured_indexes(files, path)
    return next((origin for origin in map(index_origin, addresses) if origin[1]), ("registry", None))


def is_only_an_extra_index(files: ProjectFiles, path: str, index: str | None) -> bool:
    """Then the default index is asked as well, and a well-known library is taken to come from there."""
    texts = [files.read(file) for file in _installed_with(files, path)]
    is_extra = any(re.search(rf"--extra-index-url[ =]+{re.escape(index or '')}", text) for text in texts)
    return bool(index) and is_extra and not any(_REPLACES_THE_DEFAULT.search(text) for text in texts)


def configured_indexes(files: ProjectFiles, path: str) -> list[str]:
    """Those that the repository's own pip.conf names."""
    texts = (files.read(source) for name in _SETTINGS_FILES for source in files.find_upwards(path, name))
    return [address for text in texts for found in _SETTING.findall(text) for address in "".join(found).split()]


def _installed_with(files: ProjectFiles, path: str) -> list[str]:
    others = files.repository.named("*requirements*.txt", "*requirements*.in")[:_MAX_FILES]
    others += [file for file in files.repository.named("*.txt", "*.in")[: 10 * _MAX_FILES] if "requirements/" in file]
    together = [path, *(other for other in others if other != path and path in included_by(files, other, "r"))]
    for file in together:
        named = included_by(files, file, "r") + included_by(files, file, "c")
        together += [each for each in named if each not in together and len(together) < _MAX_FILES]
    return together


# Python's environment markers, held against the Python that the project runs on.


_STATED_IN = {
    ".python-version": r"^(?:\w+[-@])?(3\.\d+(?:\.\d+)?)",
    ".tool-versions": r"^python +(3\.\d+(?:\.\d+)?)",
    "mise.toml": r"""^python *= *["'](3\.\d+(?:\.\d+)?)""",
    "runtime.txt": r"^python-(3\.\d+(?:\.\d+)?)",
    "Dockerfile": r"^FROM +(?:\S+/)?python:(3\.\d+(?:\.\d+)?)",
}
_LATEST_PATCH = ".99"


def python_version_for(files: ProjectFiles, path: str) -> str | None:
    """The version that is stated beside the manifest at `path`, or above it."""
    for name, pattern in _STATED_IN.items():
        for source in files.find_upwards(path, name):
            if stated := re.search(pattern, files.read(source), re.M):
                return stated[1]
    return None


def marker_applies(marker: str, python: str | None) -> bool:
    """In doubt it does. The platform is this machine's."""
    if not marker or not python or len(marker) > 1000 or "extra" in marker:
        return True
    minor = ".".join(python.split(".")[:2])
    environment = {"python_version": minor, "python_full_version": python if python != minor else minor + _LATEST_PATCH}
    try:
        return Marker(marker).evaluate(environment)
    except (InvalidMarker, UndefinedComparison, UndefinedEnvironmentName, ValueError, KeyError, RecursionError):
        return True


DEVELOPMENT = re.compile(
    r"(?<![a-z])(?:dev|develop\w*|tests?|testing|lint\w*|docs?|typing|types|mypy|ci|local|bench\w*|qa)(?![a-z])"
)

_LONGEST = 2000
_EGG = re.compile(r"[#&]egg=([\w.-]+)")
_ARCHIVE = re.compile(r"[^\s@]+\.(?:whl|zip|tar\.gz|tar\.bz2|tgz)(?:\[.*\])?")
_EDITABLE = re.compile(r"^(?:-e|--editable)[ =]+")
_PYTHON_REQUIREMENTS_INCLUDE = re.compile(r"(?:-[rc][ =]*|--(?:requirement|constraint)[ =]+)(\S+)")
_COMPILED = re.compile(r"#.{0,40}(?:autogenerated|generated by|pip-compile|uv export)", re.I)


def parse_requirement(text: str) -> DeclaredDependency | None:
    text = _EDITABLE.sub("", text.strip())
    if _ARCHIVE.fullmatch(text):  # A file's name can pass for a package's.
        return None
    try:
        requirement = Requirement(text[:_LONGEST])
    except (InvalidRequirement, RecursionError):
        egg = _EGG.search(text)
        return DeclaredDependency(egg[1], text, origin=location_origin(text)) if egg else None
    written = re.sub(r"^[^<>=!~]*", "", text.partition(";")[0]).strip(" )")
    exact = [
        each.version for each in requirement.specifier if each.operator in ("==", "===") and "*" not in each.version
    ]
    origin = location_origin(requirement.url or "")
    if requirement.url and origin == "registry":  # A relative location, such as Hatch's `{root:uri}/lib`.
        origin = "path"
    return DeclaredDependency(
        requirement.name,
        requirement.url or written,
        version=next(iter(exact), None),
        pinned=bool(exact),
        origin=origin,
        features=tuple(sorted(extra.lower() for extra in requirement.extras)),
        marker=str(requirement.marker or ""),
    )


def parse_requirement_list(
    value: Any, lines: LineFinder, start: int | None, *, development: bool = False
) -> list[DeclaredDependency]:
    """Parse a list of requirements. One that is not understood gets no name, and the inventory then reports it."""
    found = []
    for text in filter(str.strip, strings(value)):
        if entry := parse_requirement(text):
            entry.line, entry.development = lines.find(entry.name, start), development
            found.append(entry)
        elif not text.lstrip().startswith("#"):
            found.append(DeclaredDependency("", line=lines.line_containing(text.strip()) or start))
    if isinstance(value, dict):
        found.append(DeclaredDependency("", line=start))
    return found


def names_no_package(files: ProjectFiles, path: str, text: str) -> bool:
    """Tell whether a line for pip is only an option, or names a project or an included file in this repository."""
    folder, text = posixpath.dirname(path), _EDITABLE.sub("", text.strip())
    if included := _PYTHON_REQUIREMENTS_INCLUDE.match(text):
        return join(folder, included[1].strip("'\"")) in files.repository
    if not text or text.startswith("-"):
        return True
    location = re.sub(r"^file:(?://)?", "", re.split(r"[\[; ]", text)[0])
    # pip takes a project's path from the folder that it runs in, which may be any above the file.
    projects = [join(above, location) for above in folders_above(path)]
    manifests = (join(project, name) for project in projects for name in ("pyproject.toml", "setup.py", "setup.cfg"))
    return location in (".", "./") or any(manifest in files.repository for manifest in manifests)


def parse_extras(extras: dict[str, Any], lines: LineFinder, start: int | None) -> Iterator[DeclaredDependency]:
    for extra, listed in extras.items():
        for entry in parse_requirement_list(
            listed, lines, lines.find(extra, start), development=bool(DEVELOPMENT.search(extra))
        ):
            entry.optional = True
            yield entry


def read_requirements(files: ProjectFiles, path: str) -> Manifest | None:
    """A compiled file lists indirect packages too: only those that it got from an input file are direct."""
    if path.endswith(".txt") and f"{path[:-4]}.in" in files.repository:
        return None
    text = files.text(path)
    compiled = bool(_COMPILED.search(text, 0, 600))
    if (
        compiled
        and posixpath.join(posixpath.dirname(path), "pyproject.toml") in files.repository
        and "pyproject" in text[:600]
    ):
        return None
    entries = list(_entries(files, path))
    if compiled and "# via" in text:
        entries = [entry for entry in entries if re.search(r"-r |\.(?:in|toml|py|cfg)\b", entry[1])] or entries
    for dependency, _ in entries:
        dependency.development = bool(DEVELOPMENT.search(path.lower()))
        dependency.pinned = dependency.pinned and not compiled
    dependencies = [dependency for dependency, _ in entries]
    pins = {
        package_key("pypi", pin.name): pin for file in included_by(files, path, "c") for pin, _ in _entries(files, file)
    }
    for dependency in dependencies:
        if not dependency.version and (pin := pins.get(package_key("pypi", dependency.name))):
            dependency.version = pin.version
    return Manifest("pypi", path, dependencies=dependencies, is_package=False, includes=included_by(files, path, "r"))


def read_pins(files: ProjectFiles, path: str) -> LockFile:
    lock = LockFile(path)
    for entry, rest in _entries(files, path):
        if entry.version:
            hashes = tuple(re.findall(r"--hash[= ](\w+:\w+)", rest))
            lock.add("pypi", LockedPackage(entry.name, entry.version, entry.origin, entry.index, hashes))
    return lock


def _entries(files: ProjectFiles, path: str) -> list[tuple[DeclaredDependency, str]]:
    """Each requirement, with the options and comments that follow it."""
    text = files.text(path)
    origin, index = pip_origin(files, path)
    well_known = (
        {each.package.lower() for each in known_libraries()} if is_only_an_extra_index(files, path, index) else ()
    )
    entries = []
    for number, line, rest in _statements(text):
        stated = re.split(r"(?:^|\s)(?:#|--(?!editable|requirement|constraint)|-C\b)", line, maxsplit=1)[0].strip()
        if dependency := parse_requirement(stated):
            dependency.line = number
            if dependency.origin == "registry" and dependency.name.lower() not in well_known:
                dependency.origin, dependency.index = origin, index
            entries.append((dependency, rest))
        elif not names_no_package(files, path, stated):
            files.mark_not_understood(path, number)
            if not re.match(r"[-.$/{]|\S*[/\\]", stated) and not _ARCHIVE.fullmatch(stated):
                files.ledger.warn(f"{path}:{number}: is not a valid requirement")
    return entries


def _statements(text: str) -> Iterator[tuple[int, str, str]]:
    start, block = 0, list[str]()
    for number, line in enumerate([*text.split("\n"), "end"], 1):
        continues = bool(block) and (block[-1].endswith("\\") or (line[:1].isspace() and line.lstrip()[:1] in "#-"))
        if not continues:
            if block:
                yield start, "\n".join(block).replace("\\\n", " ").partition("\n")[0].strip(), " ".join(block)
            start, block = number, []
        block.append(line.rstrip())
