"""Go: go.mod, which states exact versions itself, with go.work and go.sum."""

import posixpath
import re
from collections.abc import Iterator

from configs.reading import FileProblem
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.model import Declared, Lock, Locked, Manifest, Reader, Stated
from nodes.project.ecosystems.origins import location_origin

_Directive = tuple[int, str, list[str], str]
"""Its line, its name, its words and its comment."""

_DIRECTIVE = re.compile("module|go|toolchain|godebug|require|replace|exclude|retract|tool|ignore|use")


def read_module(files: ProjectFiles, path: str) -> Manifest:
    manifest, tools = Manifest("go", path), list[str]()
    required = _required(files, path)
    for line, directive, words, _ in _directives(files, path):
        if directive == "module":
            manifest.name = words[0]
        elif directive == "go":
            manifest.runtimes.append(Stated("go", words[0], line))
        elif directive == "tool":
            tools.append(f"{words[0]}/")
    manifest.dependencies = [
        entry for entry in required if not entry.development or any(tool.startswith(f"{entry.name}/") for tool in tools)
    ]
    return manifest


def read_workspace(files: ProjectFiles, path: str) -> Manifest:
    members = [words[0] for _, directive, words, _ in _directives(files, path) if directive == "use"]
    return Manifest("go", path, is_package=False, workspace_tool="go", members=members)


def read_versions(files: ProjectFiles, path: str) -> Lock:
    lock, sums = Lock(path), posixpath.join(posixpath.dirname(path), "go.sum")
    hashes = {}
    if sums in files.repository:
        with files.tolerating():
            hashes = {
                (name, version): digest
                for name, version, digest in re.findall(r"(?m)^(\S+) (\S+) (\S+)$", files.text(sums))
            }
    for entry in _required(files, path):
        digest = hashes.get((entry.name, entry.version))
        lock.add("go", Locked(entry.name, entry.version, entry.origin, hashes=(digest,) if digest else ()))
    return lock


def _required(files: ProjectFiles, path: str) -> list[Declared]:
    """Every required module after its replacement. Indirect ones are marked `development`."""
    required: dict[str, Declared] = {}
    directives = list(_directives(files, path))
    for line, directive, words, comment in directives:
        if directive == "require":
            if len(words) != 2:
                raise FileProblem(path, "is not a valid go.mod (a requirement is a module and a version)", line)
            required[words[0]] = Declared(words[0], words[1], line, words[1], development="indirect" in comment)
    workspace = [each for source in list(files.above(path, "go.work"))[:1] for each in _directives(files, source)]
    # A replacement for one version wins over one for all, and the workspace's win over the module's.
    replacements = _replacements(directives, required) | _replacements(workspace, required)
    for name, target in replacements.items():
        if entry := required.get(name):
            entry.version, entry.pinned = (target[1] if len(target) > 1 else None), True
            if target[0] != entry.name:
                entry.declared = f"=> {' '.join(target)}"
                entry.origin = "path" if location_origin(target[0]) == "path" else "git"
    return list(required.values())


def _replacements(directives: list[_Directive], required: dict[str, Declared]) -> dict[str, list[str]]:
    stated = [words for _, directive, words, _ in directives if directive == "replace" and "=>" in words[1:-1]]
    holding = (words for words in stated if words[0] in required and words[1] in ("=>", required[words[0]].declared))
    return {words[0]: words[words.index("=>") + 1 :] for words in sorted(holding, key=lambda words: words.index("=>"))}


def _directives(files: ProjectFiles, path: str) -> Iterator[_Directive]:
    block, opened = "", 0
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
            block, opened = words[0], number
        elif words and words[1] != "(":
            yield number, words[0], words[1:], comment
    if block:
        raise FileProblem(path, "is not a valid go.mod (a block is not closed)", opened)


GO = Reader("go", manifests={"go.work": read_workspace, "go.mod": read_module}, locks={"go.mod": read_versions})
