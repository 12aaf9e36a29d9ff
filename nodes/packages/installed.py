"""Finding a package's installed or vendored copy, without running a package manager."""

import csv
import glob
import hashlib
import os
import re
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from configs.parsing import FileProblem, parse_json, read_text
from nodes.common.masking import mask
from nodes.packages.archives import FILE_SIZE_LIMIT, MEMBER_LIMIT, choose, role_of, text_of
from nodes.packages.indexes.index import expanded, settings_in
from nodes.repository.repository import MANIFEST_SIZE_LIMIT

PACKAGE_NAME = r"@?\w[\w.~+-]{0,213}(?:[/:]\w[\w.~+-]{0,213}){0,9}"


@dataclass(frozen=True)
class Place:
    """A folder in which packages are looked for. Nothing outside `boundary` is read, wherever a link leads."""

    folder: Path
    boundary: Path

    def holds(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.boundary)

    def glob(self, pattern: str) -> list[Path]:
        found = glob.glob(pattern, root_dir=self.folder, include_hidden=True)
        return [self.folder / name for name in sorted(found) if self.holds(self.folder / name)]

    def read(self, path: Path) -> str:
        try:
            return read_text(path, limit=MANIFEST_SIZE_LIMIT) if self.holds(path) and path.is_file() else ""
        except (FileProblem, OSError):
            return ""


@dataclass(frozen=True)
class Copy:
    version: str
    place: Place
    folder: Path
    record: Path | None = None
    """The list of a Python distribution's files. Without one, the copy is all that is in `folder`."""

    @property
    def is_an_archive(self) -> bool:
        return self.folder.suffix in (".jar", ".nupkg")

    def survey(self) -> tuple[dict[str, int], str]:
        """The size of each file worth reading, and a mark that changes when any of them does."""
        sizes, mark = {}, hashlib.sha256(os.fsencode(self.folder))
        for path in sorted(filter(role_of, self._paths())):
            try:
                status = os.stat(self.folder / path)
            except (OSError, ValueError):
                continue
            if stat.S_ISREG(status.st_mode) and self.place.holds(self.folder / path):
                sizes[path] = status.st_size
                mark.update(ascii((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
        return sizes, mark.hexdigest()

    def read(self, sizes: dict[str, int]) -> tuple[dict[str, str], int]:
        chosen, left_out = choose(sizes)
        return {path: text for path in chosen if (text := self._text(path))}, left_out

    def manifest(self) -> dict[str, str]:
        path = f"{self.record.parent.name}/METADATA" if self.record else "package.json"
        return {path: mask(self.place.read(self.folder / path))}

    def _text(self, path: str) -> str | None:
        try:
            with open(self.folder / path, "rb") as file:
                return text_of(path, file.read(FILE_SIZE_LIMIT))
        except OSError:
            return None

    def _paths(self) -> list[str]:
        if self.record:
            try:
                rows = list(csv.reader(self.place.read(self.record).splitlines()[:MEMBER_LIMIT]))
            except csv.Error:
                rows = []
            return [row[0] for row in rows if row and not {"", ".."} & set(row[0].split("/"))]
        paths: list[str] = []
        for folder, below, names in os.walk(self.folder):
            below[:] = sorted(name for name in below if name != "node_modules" and len(paths) < MEMBER_LIMIT)
            paths += [Path(folder, name).relative_to(self.folder).as_posix() for name in names]
        return paths


def installed_copies(ecosystem: str, name: str, projects: list[Place]) -> list[Copy]:
    """The copies in the project's folders, then those where the user's own package manager keeps them."""
    finder = FINDERS.get(ecosystem)
    is_plain = re.fullmatch(PACKAGE_NAME, name)
    return list(finder(name, projects)) if finder and is_plain else []


def copy_in(folder: Path, version: str) -> Copy:
    return Copy(version, _user_places(folder)[0], folder)


def _user_places(*folders: str | Path | None) -> list[Place]:
    return [Place(Path(folder), Path(os.path.realpath(folder))) for folder in folders if folder]


def _python(name: str, projects: list[Place]) -> Iterator[Copy]:
    environments = [Place(marker.parent, place.boundary) for place in projects for marker in place.glob("*/pyvenv.cfg")]
    if projects:
        environments += _user_places(os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX"))
    for place in environments:
        for packages in (*place.glob("lib/*/site-packages"), *place.glob("Lib/site-packages")):
            for entry in sorted(glob.glob("*.dist-info", root_dir=packages)):
                distribution, _, version = entry.removesuffix(".dist-info").rpartition("-")
                if canonicalize_name(distribution) == canonicalize_name(name):
                    record = packages / entry / "RECORD"
                    # An editable install lists none of the package's own files.
                    if re.search(r"^(?!__editable__)[^,\n]{1,300}\.pyi?,", place.read(record), re.M):
                        yield Copy(version, place, packages, record)


def _npm(name: str, projects: list[Place]) -> Iterator[Copy]:
    for place in projects:
        stored = f"node_modules/.pnpm/{name.replace('/', '+')}@*/node_modules/{name}"
        for folder in (*place.glob(f"node_modules/{name}"), *place.glob(stored)):
            manifest = _json(place, folder / "package.json")
            if isinstance(manifest, dict) and isinstance(version := manifest.get("version"), str):
                yield Copy(version, place, folder)


def _go(name: str, projects: list[Place]) -> Iterator[Copy]:
    for place in projects:
        modules = place.read(place.folder / "vendor/modules.txt")
        if listed := re.search(rf"^# {re.escape(name)} (v\S+)", modules, re.M):
            yield from (Copy(listed[1], place, folder) for folder in place.glob(f"vendor/{name}"))
    workspace = os.environ.get("GOPATH", "").split(os.pathsep)[0] or Path.home() / "go"
    escaped = re.sub(r"[A-Z]", lambda letter: f"!{letter[0].lower()}", name)
    for place in _user_places(os.environ.get("GOMODCACHE") or Path(workspace, "pkg/mod")):
        yield from (Copy(folder.name.rpartition("@")[2], place, folder) for folder in place.glob(f"{escaped}@v*"))


def _cargo(name: str, projects: list[Place]) -> Iterator[Copy]:
    for place in projects:
        for folder in place.glob(f"vendor/{name}"):
            if version := re.search(r'^version *= *"([^"]+)"', place.read(folder / "Cargo.toml"), re.M):
                yield Copy(version[1], place, folder)
        yield from _named_with_version(place, "vendor/", name)
    for place in _user_places(os.environ.get("CARGO_HOME") or Path.home() / ".cargo"):
        yield from _named_with_version(place, "registry/src/*/", name)


_GEM_FOLDERS = (
    ".gem/ruby/*/gems/",
    ".local/share/gem/ruby/*/gems/",
    ".rbenv/versions/*/lib/ruby/gems/*/gems/",
    ".asdf/installs/ruby/*/lib/ruby/gems/*/gems/",
    ".local/share/mise/installs/ruby/*/lib/ruby/gems/*/gems/",
    ".rvm/gems/*/gems/",
)


def _gem(name: str, projects: list[Place]) -> Iterator[Copy]:
    searched = [(place, f"{folder}/ruby/*/gems/") for place in projects for folder in ("vendor/bundle", ".bundle")]
    homes = [os.environ.get("GEM_HOME"), *os.environ.get("GEM_PATH", "").split(os.pathsep)]
    searched += [(place, "gems/") for place in _user_places(*homes)]
    searched += [(place, "ruby/*/gems/") for place in _user_places(os.environ.get("BUNDLE_PATH"))]
    searched += [(place, folder) for place in _user_places(Path.home()) for folder in _GEM_FOLDERS]
    searched += [(place, "*/gems/") for place in _user_places("/var/lib/gems", "/usr/local/lib/ruby/gems")]
    for place, within in searched:
        for copy in _named_with_version(place, within, name):
            # A native gem's folder ends with its platform.
            yield Copy(copy.version.partition("-")[0], place, copy.folder)


def _composer(name: str, projects: list[Place]) -> Iterator[Copy]:
    for place in projects:
        listed = _json(place, place.folder / "vendor/composer/installed.json")
        packages = listed.get("packages") if isinstance(listed, dict) else listed
        for package in packages if isinstance(packages, list) else []:
            if isinstance(package, dict) and package.get("name") == name and isinstance(package.get("version"), str):
                yield from (Copy(package["version"], place, folder) for folder in place.glob(f"vendor/{name}"))


def _maven(name: str, projects: list[Place]) -> Iterator[Copy]:
    group, _, artifact = name.partition(":")
    stated = settings_in(Path.home() / ".m2" / "settings.xml").findtext("{*}localRepository")
    local = expanded(stated).replace("${user.home}", str(Path.home())) or Path.home() / ".m2" / "repository"
    for place in _user_places(local):
        jars = place.glob(f"{group.replace('.', '/')}/{artifact}/*/{artifact}-*-sources.jar")
        yield from (Copy(jar.parent.name, place, jar) for jar in jars)
    for place in _user_places(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle"):
        jars = place.glob(f"caches/modules-2/files-2.1/{group}/{artifact}/*/*/{artifact}-*-sources.jar")
        yield from (Copy(jar.parent.parent.name, place, jar) for jar in jars)


def _nuget(name: str, projects: list[Place]) -> Iterator[Copy]:
    """The package itself is preferred, since a restore may leave the documentation packed."""
    for place in _user_places(os.environ.get("NUGET_PACKAGES") or Path.home() / ".nuget" / "packages"):
        for folder in place.glob(f"{name.lower()}/[0-9]*"):
            packed = folder / f"{name.lower()}.{folder.name}.nupkg"
            yield Copy(folder.name, place, packed if packed.is_file() else folder)
    for place in projects:
        yield from (
            Copy(folder.name[len(name) + 1 :], place, folder) for folder in place.glob(f"packages/{name}.[0-9]*")
        )


def _named_with_version(place: Place, within: str, name: str) -> Iterator[Copy]:
    for folder in place.glob(f"{within}{name}-[0-9]*.*"):
        yield Copy(folder.name[len(name) + 1 :], place, folder)


def _json(place: Place, path: Path) -> object:
    try:
        return parse_json(place.read(path), path.name)
    except FileProblem:
        return None


FINDERS: dict[str, Callable[[str, list[Place]], Iterator[Copy]]] = {
    "pypi": _python,
    "npm": _npm,
    "go": _go,
    "cargo": _cargo,
    "gem": _gem,
    "composer": _composer,
    "maven": _maven,
    "nuget": _nuget,
}
