"""Finding a package's installed or vendored copy, without running a package manager."""

import csv
import glob
import hashlib
import os
import re
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from packaging.utils import canonicalize_name

from configs.parsing import FileProblem, decode, parse_json, read_text
from nodes.common.masking import mask
from nodes.packages.archives import FILE_SIZE_LIMIT, MEMBER_LIMIT, Member, choose_files, role_of, text_of
from nodes.packages.indexes.index import expand_variables, read_xml_settings
from nodes.repository.repository import MANIFEST_SIZE_LIMIT

PACKAGE_NAME = r"@?\w[\w.~+-]{0,213}(?:[/:]\w[\w.~+-]{0,213}){0,9}"

_GEM_FOLDERS = (
    ".gem/ruby/*/gems/",
    ".local/share/gem/ruby/*/gems/",
    ".rbenv/versions/*/lib/ruby/gems/*/gems/",
    ".asdf/installs/ruby/*/lib/ruby/gems/*/gems/",
    ".local/share/mise/installs/ruby/*/lib/ruby/gems/*/gems/",
    ".rvm/gems/*/gems/",
)


@dataclass(frozen=True)
class SearchFolder:
    """A folder in which packages are looked for. Nothing outside `boundary` is read, wherever a link leads."""

    folder: Path
    boundary: Path

    def contains(self, path: Path) -> bool:
        """Tell whether the path is inside the boundary once symbolic links are resolved."""
        return Path(os.path.realpath(path)).is_relative_to(self.boundary)

    def glob(self, pattern: str) -> list[Path]:
        """List the paths that match the pattern, sorted, without those that lead outside the boundary."""
        found = glob.glob(pattern, root_dir=self.folder, include_hidden=True)
        return [self.folder / name for name in sorted(found) if self.contains(self.folder / name)]

    def read(self, path: Path) -> str:
        """Read a small text file. Return an empty string if it is missing, unreadable or outside the boundary."""
        try:
            return read_text(path, limit=MANIFEST_SIZE_LIMIT) if self.contains(path) and path.is_file() else ""
        except (FileProblem, OSError):
            return ""


@dataclass(frozen=True)
class InstalledCopy:
    """One version of a package that is installed or vendored on this machine."""

    version: str
    search_folder: SearchFolder
    folder: Path
    record: Path | None = None
    """The list of a Python distribution's files. Without one, the copy is all that is in `folder`."""

    @property
    def is_an_archive(self) -> bool:
        return self.folder.suffix in (".jar", ".nupkg")

    def scan(self, is_wanted: Callable[[str], object] = role_of) -> tuple[dict[str, int], str]:
        """Return the size of each wanted file, and a fingerprint that changes when any of them does.

        A file that is a symbolic link is left out, since it could lead to a secret.
        """
        is_inside = cache(lambda folder: self.search_folder.contains(self.folder / folder))
        sizes = {}
        fingerprint = hashlib.sha256(os.fsencode(self.folder))
        for path in sorted(filter(is_wanted, self._paths())):
            try:
                status = os.lstat(self.folder / path)
            except (OSError, ValueError):
                continue
            if stat.S_ISREG(status.st_mode) and is_inside(path.rpartition("/")[0]):
                sizes[path] = status.st_size
                fingerprint.update(ascii((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
        return sizes, fingerprint.hexdigest()

    def read(self, sizes: dict[str, int]) -> tuple[dict[str, str], int]:
        """Read those of the scanned files that fit the size limit. Return their text, and how many did not fit."""
        chosen, left_out = choose_files(sizes)
        return {path: text for path in chosen if (text := self._read_file(path))}, left_out

    def members(self, sizes: dict[str, int]) -> Iterator[Member]:
        """Yield the scanned files as an archive would, with the credentials in their text masked."""
        for path, size in sizes.items():
            yield path, size, partial(self._masked_bytes, path)

    def _masked_bytes(self, path: str) -> bytes:
        """Read one of the copy's files. Its bytes are changed only if it is text that holds a credential."""
        with open(self.folder / path, "rb") as file:
            data = file.read(FILE_SIZE_LIMIT)
        text = decode(data) or ""
        masked = mask(text)
        return data if masked == text else masked.encode()

    def manifest(self) -> dict[str, str]:
        """Read only the manifest (a Python METADATA or a package.json), as masked text by its path."""
        path = f"{self.record.parent.name}/METADATA" if self.record else "package.json"
        return {path: mask(self.search_folder.read(self.folder / path))}

    def _read_file(self, path: str) -> str | None:
        """Return the masked text of one of the copy's files, or None if it is unreadable, binary or minified."""
        try:
            with open(self.folder / path, "rb") as file:
                return text_of(path, file.read(FILE_SIZE_LIMIT))
        except OSError:
            return None

    def _paths(self) -> list[str]:
        """List the copy's files, relative to its folder: from Python's RECORD file, or else by walking the folder."""
        if self.record:
            try:
                rows = list(csv.reader(self.search_folder.read(self.record).splitlines()[:MEMBER_LIMIT]))
            except csv.Error:
                rows = []
            return [row[0] for row in rows if row and not {"", ".."} & set(row[0].split("/"))]
        paths: list[str] = []
        for folder, subfolders, names in os.walk(self.folder):
            subfolders[:] = sorted(name for name in subfolders if name != "node_modules" and len(paths) < MEMBER_LIMIT)
            paths += [Path(folder, name).relative_to(self.folder).as_posix() for name in names]
        return paths


def installed_copies(ecosystem: str, name: str, project_folders: list[SearchFolder]) -> list[InstalledCopy]:
    """Find a package's copies in the project's folders, and then where the user's package manager keeps them."""
    finder = FINDERS.get(ecosystem)
    is_plain = re.fullmatch(PACKAGE_NAME, name)
    return list(finder(name, project_folders)) if finder and is_plain else []


def copy_in(folder: Path, version: str) -> InstalledCopy:
    """Describe the copy in a folder that a package manager has just downloaded."""
    return InstalledCopy(version, _user_folders(folder)[0], folder)


def _user_folders(*folders: str | Path | None) -> list[SearchFolder]:
    """Make a search folder, which is its own boundary, of each of these paths that is set."""
    return [SearchFolder(Path(folder), Path(os.path.realpath(folder))) for folder in folders if folder]


def _python_copies(name: str, project_folders: list[SearchFolder]) -> Iterator[InstalledCopy]:
    """Find a Python distribution in the project's virtual environments, and in the active one."""
    environments = [
        SearchFolder(marker.parent, search_folder.boundary)
        for search_folder in project_folders
        for marker in search_folder.glob("*/pyvenv.cfg")
    ]
    if project_folders:
        environments += _user_folders(os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX"))
    for search_folder in environments:
        for packages in (*search_folder.glob("lib/*/site-packages"), *search_folder.glob("Lib/site-packages")):
            for entry in sorted(glob.glob("*.dist-info", root_dir=packages)):
                distribution, _, version = entry.removesuffix(".dist-info").rpartition("-")
                if canonicalize_name(distribution) == canonicalize_name(name):
                    record = packages / entry / "RECORD"
                    # An editable install lists none of the package's own files.
                    if re.search(r"^(?!__editable__)[^,\n]{1,300}\.pyi?,", search_folder.read(record), re.M):
                        yield InstalledCopy(version, search_folder, packages, record)


def _npm_copies(name: str, project_folders: list[SearchFolder]) -> Iterator[InstalledCopy]:
    """Find an npm package in the project's node_modules, including pnpm's store."""
    for search_folder in project_folders:
        stored = f"node_modules/.pnpm/{name.replace('/', '+')}@*/node_modules/{name}"
        for folder in (*search_folder.glob(f"node_modules/{name}"), *search_folder.glob(stored)):
            manifest = _read_json(search_folder, folder / "package.json")
            if isinstance(manifest, dict) and isinstance(version := manifest.get("version"), str):
                yield InstalledCopy(version, search_folder, folder)


def _go_copies(name: str, project_folders: list[SearchFolder]) -> Iterator[InstalledCopy]:
    """Find a Go module in the project's vendor folder, and in the user's module cache."""
    for search_folder in project_folders:
        modules = search_folder.read(search_folder.folder / "vendor/modules.txt")
        if listed := re.search(rf"^# {re.escape(name)} (v\S+)", modules, re.M):
            yield from (
                InstalledCopy(listed[1], search_folder, folder) for folder in search_folder.glob(f"vendor/{name}")
            )
    workspace = os.environ.get("GOPATH", "").split(os.pathsep)[0] or Path.home() / "go"
    # The module cache writes a capital letter as `!` and the small letter.
    escaped = re.sub(r"[A-Z]", lambda letter: f"!{letter[0].lower()}", name)
    for search_folder in _user_folders(os.environ.get("GOMODCACHE") or Path(workspace, "pkg/mod")):
        yield from (
            InstalledCopy(folder.name.rpartition("@")[2], search_folder, folder)
            for folder in search_folder.glob(f"{escaped}@v*")
        )


def _cargo_copies(name: str, project_folders: list[SearchFolder]) -> Iterator[InstalledCopy]:
    """Find a Rust crate in the project's vendor folder, and in Cargo's registry cache."""
    for search_folder in project_folders:
        for folder in search_folder.glob(f"vendor/{name}"):
            if version := re.search(r'^version *= *"([^"]+)"', search_folder.read(folder / "Cargo.toml"), re.M):
                yield InstalledCopy(version[1], search_folder, folder)
        yield from _copies_in_versioned_folders(search_folder, "vendor/", name)
    for search_folder in _user_folders(os.environ.get("CARGO_HOME") or Path.home() / ".cargo"):
        yield from _copies_in_versioned_folders(search_folder, "registry/src/*/", name)


def _gem_copies(name: str, project_folders: list[SearchFolder]) -> Iterator[InstalledCopy]:
    """Find a Ruby gem in the project's bundle, and in the folders of the user's and the system's Rubies."""
    searched = [
        (search_folder, f"{folder}/ruby/*/gems/")
        for search_folder in project_folders
        for folder in ("vendor/bundle", ".bundle")
    ]
    homes = [os.environ.get("GEM_HOME"), *os.environ.get("GEM_PATH", "").split(os.pathsep)]
    searched += [(search_folder, "gems/") for search_folder in _user_folders(*homes)]
    searched += [(search_folder, "ruby/*/gems/") for search_folder in _user_folders(os.environ.get("BUNDLE_PATH"))]
    searched += [(search_folder, folder) for search_folder in _user_folders(Path.home()) for folder in _GEM_FOLDERS]
    searched += [
        (search_folder, "*/gems/") for search_folder in _user_folders("/var/lib/gems", "/usr/local/lib/ruby/gems")
    ]
    for search_folder, within in searched:
        for copy in _copies_in_versioned_folders(search_folder, within, name):
            # A native gem's folder ends with its platform.
            yield InstalledCopy(copy.version.partition("-")[0], search_folder, copy.folder)


def _composer_copies(name: str, project_folders: list[SearchFolder]) -> Iterator[InstalledCopy]:
    """Find a PHP package in the project's vendor folder, at the version that Composer recorded there."""
    for search_folder in project_folders:
        listed = _read_json(search_folder, search_folder.folder / "vendor/composer/installed.json")
        packages = listed.get("packages") if isinstance(listed, dict) else listed
        if not isinstance(packages, list):
            continue
        for package in packages:
            if isinstance(package, dict) and package.get("name") == name and isinstance(package.get("version"), str):
                yield from (
                    InstalledCopy(package["version"], search_folder, folder)
                    for folder in search_folder.glob(f"vendor/{name}")
                )


def _maven_copies(name: str, project_folders: list[SearchFolder]) -> Iterator[InstalledCopy]:
    """Find the source jars of a `group:artifact` in the user's local Maven repository and Gradle cache."""
    group, _, artifact = name.partition(":")
    stated = read_xml_settings(Path.home() / ".m2" / "settings.xml").findtext("{*}localRepository")
    local = expand_variables(stated).replace("${user.home}", str(Path.home())) or Path.home() / ".m2" / "repository"
    for search_folder in _user_folders(local):
        jars = search_folder.glob(f"{group.replace('.', '/')}/{artifact}/*/{artifact}-*-sources.jar")
        yield from (InstalledCopy(jar.parent.name, search_folder, jar) for jar in jars)
    for search_folder in _user_folders(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle"):
        jars = search_folder.glob(f"caches/modules-2/files-2.1/{group}/{artifact}/*/*/{artifact}-*-sources.jar")
        yield from (InstalledCopy(jar.parent.parent.name, search_folder, jar) for jar in jars)


def _nuget_copies(name: str, project_folders: list[SearchFolder]) -> Iterator[InstalledCopy]:
    """Find a NuGet package in the user's package folder, and in the project's `packages` folder.

    The package itself is preferred, since a restore may leave the documentation packed.
    """
    for search_folder in _user_folders(os.environ.get("NUGET_PACKAGES") or Path.home() / ".nuget" / "packages"):
        for folder in search_folder.glob(f"{name.lower()}/[0-9]*"):
            packed = folder / f"{name.lower()}.{folder.name}.nupkg"
            yield InstalledCopy(folder.name, search_folder, packed if packed.is_file() else folder)
    for search_folder in project_folders:
        yield from (
            InstalledCopy(folder.name[len(name) + 1 :], search_folder, folder)
            for folder in search_folder.glob(f"packages/{name}.[0-9]*")
        )


def _copies_in_versioned_folders(search_folder: SearchFolder, within: str, name: str) -> Iterator[InstalledCopy]:
    """Yield a copy for each folder named `<name>-<version>` under the glob prefix `within`."""
    for folder in search_folder.glob(f"{within}{name}-[0-9]*.*"):
        yield InstalledCopy(folder.name[len(name) + 1 :], search_folder, folder)


def _read_json(search_folder: SearchFolder, path: Path) -> object:
    """Parse a JSON file, or return None if it is missing or invalid."""
    try:
        return parse_json(search_folder.read(path), path.name)
    except FileProblem:
        return None


FINDERS: dict[str, Callable[[str, list[SearchFolder]], Iterator[InstalledCopy]]] = {
    "pypi": _python_copies,
    "npm": _npm_copies,
    "go": _go_copies,
    "cargo": _cargo_copies,
    "gem": _gem_copies,
    "composer": _composer_copies,
    "maven": _maven_copies,
    "nuget": _nuget_copies,
}
