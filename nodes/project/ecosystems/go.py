"""Parses Go's go.mod, go.work and go.sum. go.mod states exact versions, so it is also the lock file."""

import posixpath
import re
from collections.abc import Iterator

from configs.parsing import FileProblem
from nodes.common.versions import version_key
from nodes.project.ecosystems.files import ProjectFiles, cache_per_project
from nodes.project.ecosystems.model import (
    DeclaredDependency,
    DeclaredRuntime,
    EcosystemParsers,
    LockedPackage,
    LockFile,
    Manifest,
    location_origin,
)

_Directive = tuple[int, str, list[str], str]
"""Its line, its name, its words and its comment."""

_DIRECTIVE = re.compile("module|go|toolchain|godebug|require|replace|exclude|retract|tool|ignore|use")


def read_module(files: ProjectFiles, path: str) -> Manifest:
    """Parse a go.mod into its name, Go version and direct dependencies. An indirect one is kept if it is a `tool`."""
    manifest = Manifest("go", path)
    tools: list[str] = []
    required = _required_modules(files, path)
    for line, directive, words, _ in _directives(files, path):
        if directive == "module":
            manifest.name = words[0]
        elif directive == "go":
            manifest.runtimes.append(DeclaredRuntime("go", words[0], line))
        elif directive == "tool":
            tools.append(f"{words[0]}/")
    manifest.dependencies = [
        entry for entry in required if not entry.development or any(tool.startswith(f"{entry.name}/") for tool in tools)
    ]
    return manifest


def read_workspace(files: ProjectFiles, path: str) -> Manifest:
    """Parse a go.work into the folders of its modules."""
    members = [words[0] for _, directive, words, _ in _directives(files, path) if directive == "use"]
    return Manifest("go", path, is_package=False, workspace_tool="go", members=members)


def read_versions(files: ProjectFiles, path: str) -> LockFile:
    """Read a go.mod as a lock file: every required module, with its hash from go.sum."""
    lock = LockFile(path)
    sum_path = posixpath.join(posixpath.dirname(path), "go.sum")
    hashes = {}
    if sum_path in files.repository:
        with files.warn_on_file_problem():
            hashes = {
                (name, version): digest
                for name, version, digest in re.findall(r"(?m)^(\S+) (\S+) (\S+)$", files.text(sum_path))
            }
    for entry in _required_modules(files, path):
        digest = hashes.get((entry.name, entry.version))
        lock.add("go", LockedPackage(entry.name, entry.version, entry.origin, hashes=(digest,) if digest else ()))
    return lock


def _required_modules(files: ProjectFiles, path: str) -> list[DeclaredDependency]:
    """List the modules that a go.mod requires, with `replace` applied. Indirect ones are marked `development`."""
    required: dict[str, DeclaredDependency] = {}
    for line, directive, words, comment in _directives(files, path):
        if directive == "require":
            if len(words) != 2:
                raise FileProblem(path, "is not a valid go.mod (a requirement is a module and a version)", line)
            entry = DeclaredDependency(words[0], words[1], line, words[1], development="indirect" in comment)
            if earlier := required.get(entry.name):  # Go selects the highest version that is required.
                is_indirect = earlier.development and entry.development
                entry = max(earlier, entry, key=lambda requirement: version_key(requirement.declared))
                entry.development = is_indirect
            required[entry.name] = entry
    replacements = _replacements(files, path, required)
    for workspace in list(files.find_upwards(path, "go.work"))[:1]:  # Its replacements win over the module's.
        replacements |= _replacements(files, workspace, required)
    for name, target in replacements.items():
        entry = required[name]
        entry.version = target[1] if len(target) > 1 else None
        entry.pinned = True
        if target[0] != entry.name:
            entry.declared = f"=> {' '.join(target)}"
            entry.origin = "path" if location_origin(target[0]) == "path" else "git"
    return list(required.values())


def _replacements(files: ProjectFiles, path: str, required: dict[str, DeclaredDependency]) -> dict[str, list[str]]:
    """Return what replaces each required module. A replacement for one version wins over one for all."""
    stated = _stated_replacements(files, path)
    targets = {name: stated.get((name, entry.declared)) or stated.get((name,)) for name, entry in required.items()}
    return {name: target for name, target in targets.items() if target}


@cache_per_project
def _stated_replacements(files: ProjectFiles, path: str) -> dict[tuple[str, ...], list[str]]:
    """Map the words left of `=>` in each `replace` directive to the words on its right."""
    targets = {}
    for line, directive, words, _ in _directives(files, path):
        if directive == "replace" and "=>" in words[1:-1]:
            arrow = words.index("=>")
            targets[tuple(words[:arrow])] = words[arrow + 1 :]
        elif directive == "replace":
            files.mark_not_understood(path, line)
    return targets


def _directives(files: ProjectFiles, path: str) -> Iterator[_Directive]:
    """Yield the line, name, words and comment of each directive in a go.mod or go.work.

    Each line of a block such as `require ( … )` counts as one directive. Raises `FileProblem` on invalid syntax.
    """
    block = ""
    block_line = 0
    for number, line in enumerate(files.text(path).split("\n"), 1):
        code, _, comment = line.partition("//")
        words = [word.strip('"`') for word in code.replace("(", " ( ").replace(")", " ) ").split()]
        if words == [")"]:
            block = ""
        elif words and block:
            yield number, block, words, comment
        elif words and (not _DIRECTIVE.fullmatch(words[0]) or len(words) < 2):
            raise FileProblem(path, "is not a valid go.mod (unknown directive)", number)
        elif words[1:] == ["("]:
            block = words[0]
            block_line = number
        elif words and words[1] != "(":
            yield number, words[0], words[1:], comment
        elif words and words[1:] != ["(", ")"]:
            files.mark_not_understood(path, number)
    if block:
        raise FileProblem(path, "is not a valid go.mod (a block is not closed)", block_line)


GO = EcosystemParsers(
    "go", manifests={"go.work": read_workspace, "go.mod": read_module}, locks={"go.mod": read_versions}
)
