"""How the repository uses a package."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from packaging.utils import canonicalize_name

from configs.parsing import FileProblem
from nodes.code.outline import outline_of
from nodes.code.references import EVERYTHING, WHOLE_MODULE
from nodes.common.evidence import line_of, quote_lines
from nodes.packages.release import Release
from nodes.project.ecosystems.providers import ecosystem_of
from nodes.repository.kinds import kind_of
from nodes.repository.paths import folders_above
from nodes.repository.repository import MANIFEST_SIZE_LIMIT, Repository
from state.evidence import Evidence
from state.project import Dependency, LibraryUse, Runtime
from state.scout import ScoutReport

_NAMESPACES = {
    "maven": re.compile(r"^package ([\w.]+)", re.M),
    "composer": re.compile(r"^namespace ([\w\\]+)", re.M),
    "nuget": re.compile(r'<member name="T:([\w.]+)\.\w'),
    "gem": re.compile(r"^(?:module|class) ([A-Z]\w+)", re.M),
}
_RUBYS_OWN = {"Object", "Kernel", "String", "Array", "Hash", "Symbol", "Time", "Integer", "Module", "Class", "Rails"}
_MOST_FOLDERS = 50
_MOST_NAMES = 500


@dataclass(frozen=True)
class Imported:
    """A name that a file takes from a package."""

    module: str
    name: str
    local: str
    """How the file spells it."""

    path: str
    line: int


class Project:
    def __init__(self, repository: Repository | None, report: ScoutReport | None) -> None:
        self.repository, self._report = repository, report or ScoutReport()

    @property
    def runtimes(self) -> list[Runtime]:
        return self._report.stack.runtimes

    @property
    def folders(self) -> list[str]:
        """Where packages may be installed: beside each manifest, and above it."""
        manifests = {dependency.manifest for dependency in self._report.stack.dependencies}
        folders = {folder for manifest in manifests for folder in folders_above(manifest)} | {""}
        return sorted(folders, key=lambda folder: (folder.count("/"), folder))[:_MOST_FOLDERS]

    def dependencies(self, ecosystem: str) -> list[Dependency]:
        return [dependency for dependency in self._report.stack.dependencies if dependency.ecosystem == ecosystem]

    def dependency(self, ecosystem: str, name: str) -> Dependency | None:
        return next((one for one in self.dependencies(ecosystem) if same_name(one.name, name)), None)

    def use_of(self, ecosystem: str, name: str) -> LibraryUse | None:
        uses = (use for use in self._report.libraries if use.ecosystem == ecosystem and same_name(use.package, name))
        return next(uses, None)

    def read(self, path: str) -> str:
        return (self.repository.read(path) if self.repository else None) or ""

    def lock_files(self, names: tuple[str, ...]) -> dict[str, str]:
        texts, folders = {}, self.folders
        for path in self.repository.named(*names) if self.repository else []:
            if self.repository and path.rpartition("/")[0] in folders:
                with contextlib.suppress(FileProblem):
                    texts[path] = self.repository.load(path, MANIFEST_SIZE_LIMIT)
        return texts

    def cite(self, path: str, first: int, last: int | None = None, text: str | None = None) -> Evidence | None:
        quoted = quote_lines(self.read(path) if text is None else text, first, last or first)
        return Evidence(kind="file", path=path, quote=quoted[0], lines=quoted[1]) if quoted else None

    def first_use(self, paths: list[str], name: str) -> Evidence | None:
        """The first line of these files that calls the name, or else the first that has it."""
        start = rf"(?<![\w$]){re.escape(name)}"
        return self._first_match(paths, rf"{start}\s*[(<]") or self._first_match(paths, rf"{start}(?![\w$])")

    def first_call(self, paths: list[str], method: str) -> Evidence | None:
        """The first call of a method of that name, on whatever object."""
        return self._first_match(paths, rf"\.{re.escape(method)}\(")

    def use_site(self, uses: list[Imported]) -> Evidence | None:
        """Where an imported name is first called, or else imported."""
        calls = (self._first_match([use.path], rf"(?<![\w$.]){re.escape(use.local)}\(") for use in uses)
        return next(filter(None, calls), None) or self.first_use([uses[0].path], uses[0].local)

    def imports_from(self, release: Release, paths: list[str] | None = None) -> list[Imported]:
        """What these files, or all of the repository's, take from the release."""
        package = _Package(release)
        if paths is None:
            paths = list(self._files_naming(package.clues, release.coordinates.ecosystem))
        return [imported for path in paths for imported in package.imports_in(path, self.read(path))]

    def _first_match(self, paths: list[str], pattern: str) -> Evidence | None:
        for path in paths:
            if found := re.search(pattern, text := self.read(path)):
                return self.cite(path, line_of(text, found.start()))
        return None

    def _files_naming(self, modules: set[str], ecosystem: str) -> Iterator[str]:
        if self.repository is None:
            return
        for path in self.repository.paths:
            try:
                data = self.repository.raw(path).replace(b"\0", b"") if ecosystem_of(path) == ecosystem else b""
            except FileProblem:
                continue
            if any(module.encode() in data for module in modules):
                yield path


class _Package:
    """Tells which of a file's imports are a release's, and what is taken through them."""

    def __init__(self, release: Release) -> None:
        self._ecosystem, self.clues = release.coordinates.ecosystem, import_names(release)

    def imports_in(self, path: str, text: str) -> Iterator[Imported]:
        for found in outline_of(path, text).imports:
            if self._is_ours(found.module):
                for local, name in found.bound.items():
                    if name not in (WHOLE_MODULE, EVERYTHING):
                        yield Imported(found.module, name, local, path, found.line)
                    else:
                        module = (
                            local if path.endswith(".py") and found.module.startswith(f"{local}.") else found.module
                        )
                        yield from self._reached_through(local, module, path, text, found.line)
                if self._ecosystem == "nuget" or (self._ecosystem == "maven" and EVERYTHING in found.bound):
                    yield Imported(found.module, WHOLE_MODULE, found.module, path, found.line)
        for root in self.clues if self._ecosystem in ("cargo", "gem") else ():  # These need no import.
            yield from self._reached_through(root, root, path, text, 1)

    def _is_ours(self, module: str) -> bool:
        return any(module == root or (module.startswith(root) and module[len(root)] in "./:\\") for root in self.clues)

    def _reached_through(self, local: str, module: str, path: str, text: str, line: int) -> Iterator[Imported]:
        chain = r"(?:::[a-z_]\w*(?=::))*" if self._ecosystem == "cargo" else ""
        reached = re.findall(rf"(?<![\w$./'\"])({re.escape(local)}{chain}(?:\.|::)([A-Za-z]\w*))", text)
        yield from (Imported(module, member, written, path, line) for written, member in dict.fromkeys(reached))


def by_name(imports: list[Imported]) -> list[list[Imported]]:
    """The imports of each name, the most widely used name first. Tests come after the other files."""
    groups: dict[tuple[str, str], list[Imported]] = {}
    for imported in sorted(
        (each for each in imports if each.name), key=lambda imported: kind_of(imported.path) == "test"
    ):
        groups.setdefault((imported.module, imported.name), []).append(imported)
    return sorted(groups.values(), key=lambda uses: -len(uses))[:_MOST_NAMES]


def same_name(one: str, other: str) -> bool:
    return canonicalize_name(one) == canonicalize_name(other)


def import_names(release: Release) -> set[str]:
    """The names under which the release is imported. A Python distribution's may differ from its own."""
    ecosystem, name = release.coordinates.ecosystem, release.coordinates.name
    if ecosystem in _NAMESPACES:
        stated = {found for text in release.files.values() for found in _NAMESPACES[ecosystem].findall(text)[:500]}
        return {
            each for each in stated if not any(each.startswith((f"{other}.", f"{other}\\")) for other in stated)
        } - _RUBYS_OWN or {name}
    if ecosystem != "pypi":
        return {name.replace("-", "_") if ecosystem == "cargo" else name}
    packages = (re.fullmatch(r"(?:src/|lib/)?(\w+)(?:/__init__)?\.pyi?", path) for path in release.files)
    return {package[1] for package in packages if package} or {release.coordinates.name.lower().replace("-", "_")}
