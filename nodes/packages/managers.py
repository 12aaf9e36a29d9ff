"""Getting a release through the user's own package manager, which knows their mirror and credentials.

Each runs in an empty folder outside the repository, with a short list of variables, and builds nothing.
"""

import json
import os
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

from configs.parsing import MIB, FileProblem, parse_yaml, read_text, string, table
from nodes.common.http import host_of
from nodes.common.masking import mask
from nodes.common.programs import empty_folder, environment_for, find_program, is_inside
from nodes.common.versions import partial_prefix
from nodes.common.wording import one_line
from nodes.packages.archives import ARCHIVE_LIMIT
from nodes.packages.indexes.index import PublishedRelease
from nodes.packages.versions import ReleaseSpec
from nodes.passages.source import CAUSE_LIMIT, NoSuchRelease, SourceFailure, SourceUnavailable

_TIMEOUT_SECONDS = 120
_VERSION = re.compile(r"v?\d[\w.+-]{0,100}", re.A)

# No GOTOOLCHAIN but the installed one: Go would download and run the one that a module asks for.
_GO_VARIABLES = {"GOTOOLCHAIN": "local", "GO111MODULE": "on", "GOWORK": "off", "GOFLAGS": "-modcacherw"}
_GO_NOT_FOUND = re.compile(r"no matching versions|/@(?:v/\S+|latest): (?:404|410|no such file)")

# Cargo prefers the releases that the installed Rust can build, unless a manifest states another Rust.
_CARGO_MANIFEST = """
[package]
name = "blueprint-empty-workspace"
version = "0.0.0"
rust-version = "1.9999"
[lib]
path = "lib.rs"
[workspace]
"""


@dataclass(frozen=True)
class Fetched:
    """An archive, or else a release that now lies in the manager's own cache."""

    version: str
    data: bytes = field(default=b"", repr=False)
    go_sum: str = ""
    folder: Path | None = None


@dataclass(frozen=True)
class Manager:
    """An installed package manager, ready to run in an empty folder."""

    program: str
    folder: Path
    environment: dict[str, str] = field(repr=False)
    on_sent: Callable[[str], None]

    def attempt(self, *arguments: str, **variables: str) -> "subprocess.CompletedProcess[str]":
        """Run a command whose failure the caller wants to read."""
        try:
            return subprocess.run(
                [self.program, *arguments],
                cwd=self.folder,
                env=self.environment | variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise self.failure(f"it did not answer ({type(error).__name__})") from error

    def run(self, *arguments: str, **variables: str) -> str:
        """Run a command that has to succeed, and return its output."""
        result = self.attempt(*arguments, **variables)
        if result.returncode:
            raise self.failure(result.stderr or result.stdout)
        return result.stdout

    def failure(self, cause: str) -> SourceFailure:
        """Make the error for a failed command, with its output shortened and its secrets masked."""
        return SourceFailure(f"`{Path(self.program).name}` failed: {one_line(mask(cause), CAUSE_LIMIT)}")


@dataclass(frozen=True)
class ManagerKind:
    """How one ecosystem's package manager is started and asked."""

    program: str
    fetch: Callable[[ReleaseSpec, Manager], Fetched]
    settings: tuple[str, ...]
    """The variables that say where its settings files are."""

    variables: tuple[str, ...]
    """The other variables that it may see."""


def fetch(wanted: ReleaseSpec, repository: Path | None, on_sent: Callable[[str], None]) -> Fetched:
    """Download a release. `on_sent` is told of each host, or of the manager where only it knows the host."""
    kind = MANAGERS[wanted.ecosystem]
    program = find_program(kind.program, repository)
    if not program:
        raise _ask_user_to_install(wanted, f"`{kind.program}` is not on PATH")
    if wanted.version and not _VERSION.fullmatch(wanted.version):
        raise SourceUnavailable(f"{wanted.version!r} is not a version of {wanted.name}")
    for name in ("HOME", "XDG_CONFIG_HOME", *kind.settings):
        # Such settings could name a program to run, and going on without them could bypass the user's mirror.
        if os.environ.get(name, "") not in ("", "off") and is_inside(os.environ[name], repository):
            raise _ask_user_to_install(wanted, f"{name} points into the repository, whose settings are not used")
    environment = environment_for((*kind.settings, *kind.variables), repository)
    with empty_folder(repository) as folder:
        return kind.fetch(wanted, Manager(program, Path(folder), environment, on_sent))


def install_command(wanted: ReleaseSpec) -> str:
    """Return the one command that the user can run to install the release."""
    name, version = wanted.name, wanted.version
    if wanted.locked and wanted.ecosystem == "composer":
        return "composer install"
    if wanted.locked and wanted.ecosystem == "nuget":
        return "dotnet restore"
    return {
        "go": f"go mod download {name}@{version or 'latest'}",
        "cargo": f"cargo info {name}" + (f"@{version}" if version else ""),
        "gem": f"gem install {name}" + (f" -v {version}" if version else ""),
        "composer": f"composer require {name}" + (f":{version}" if version else ""),
        "maven": f"mvn dependency:get -Dartifact={name}:{version or 'RELEASE'}:jar:sources",
        "nuget": f"dotnet add package {name}" + (f" --version {version}" if version else ""),
    }[wanted.ecosystem]


def _ask_user_to_install(wanted: ReleaseSpec, reason: str) -> SourceUnavailable:
    """Make the error that says why a release cannot be fetched, and which command would install it."""
    return SourceUnavailable(f"{wanted.label} is not installed, and {reason}; run `{install_command(wanted)}`")


def _version_or_prefix(wanted: ReleaseSpec) -> str:
    """Spell the version with no `v` before it and no `.x` after it."""
    prefix = None if wanted.is_exact else partial_prefix(wanted.version or "")
    return ".".join(map(str, prefix)) if prefix else (wanted.version or "").removeprefix("v")


def _fetch_go_module(wanted: ReleaseSpec, go: Manager) -> Fetched:
    """Download a module from a proxy. Its own host is never asked, since the module's name would choose that host."""
    names = ("GOPROXY", "GONOPROXY", "GOSUMDB", "GONOSUMDB", "GOMODCACHE")
    settings = json.loads(go.run("env", "-json", *names, **_GO_VARIABLES))
    if _go_patterns_cover(settings["GONOPROXY"], wanted.name):
        raise _ask_user_to_install(wanted, "GOPRIVATE or GONOPROXY marks it as private")
    proxies = _go_proxies(settings["GOPROXY"])
    if not proxies:
        raise _ask_user_to_install(wanted, "GOPROXY names no proxy")
    for address, _ in proxies:
        if host := host_of(address):
            go.on_sent(host)
    if settings["GOSUMDB"] not in ("", "off") and not _go_patterns_cover(settings["GONOSUMDB"], wanted.name):
        key, _, address = settings["GOSUMDB"].partition(" ")
        go.on_sent(host_of(address.strip()) or key.partition("+")[0])

    variables = _GO_VARIABLES | {"GOPROXY": "".join(map("".join, proxies)).rstrip(",|")}
    query = f"v{_version_or_prefix(wanted)}" if wanted.version else "latest"
    result = go.attempt("mod", "download", "-json", f"{wanted.name}@{query}", **variables)
    answer = json.loads(result.stdout or "{}")
    error = answer.get("Error") or result.stderr
    if not result.returncode:
        return Fetched(answer["Version"], go_sum=answer["Sum"], folder=Path(answer["Dir"]))
    if "requires go >=" in error and "Sum" in answer:
        # Go has checked and unpacked the module by now. It only withholds the folder, since it could not build it.
        escaped = re.sub(r"[A-Z]", lambda letter: f"!{letter[0].lower()}", f"{wanted.name}@{answer['Version']}")
        return Fetched(answer["Version"], go_sum=answer["Sum"], folder=Path(settings["GOMODCACHE"], escaped))
    # A proxy also answers 404 when its own download has timed out.
    if not _GO_NOT_FOUND.search(error) or "timed out" in error:
        raise go.failure(error)
    # A proxy that does not know the module at all says nothing about which of its versions exist.
    first_major = re.sub(r"/v\d+$", "", wanted.name)
    for module in dict.fromkeys((wanted.name, first_major)):
        if _go_patterns_cover(settings["GONOPROXY"], module):
            continue
        if not go.attempt("list", "-m", f"{module}@latest", **variables).returncode:
            raise NoSuchRelease(f"no proxy in GOPROXY has {wanted.label}")
    raise _ask_user_to_install(wanted, "no proxy in GOPROXY has that module")


def _go_proxies(setting: str) -> list[tuple[str, str]]:
    """List the proxies before `direct` or `off`, each with the `,` or `|` that says when Go tries the next."""
    proxies = []
    for entry, separator in re.findall(r"([^,|\s]+)\s*([,|]?)", setting):
        if entry in ("direct", "off"):
            break
        proxies.append((entry if ":/" in entry else f"https://{entry}", separator))
    return proxies


def _go_patterns_cover(patterns: str, module: str) -> bool:
    """Tell whether one of the comma-separated globs matches the first elements of the module's path, as Go does."""
    elements = module.split("/")
    for pattern in patterns.split(","):
        globs = re.sub(r"\\(.)", r"[\1]", pattern.removesuffix("/").replace("[^", "[!")).split("/")
        if len(globs) <= len(elements) and all(map(fnmatchcase, elements, globs)):
            return True
    return False


def _fetch_crate(wanted: ReleaseSpec, cargo: Manager) -> Fetched:
    """Have `cargo info` download a crate, and take it from Cargo's cache."""
    cargo.on_sent("the registry that cargo is set to")
    (cargo.folder / "Cargo.toml").write_text(_CARGO_MANIFEST)
    spec = wanted.name + (f"@{_version_or_prefix(wanted)}" if wanted.version else "")
    result = cargo.attempt("info", "--color=never", "--registry", "crates-io", spec, RUSTUP_AUTO_INSTALL="0")
    if f"could not find `{spec}`" in result.stderr:
        if "Updating" not in result.stderr:  # An offline Cargo says the same of whatever it has not cached.
            raise _ask_user_to_install(wanted, "cargo did not find it in its copy of the index")
        # `cargo info` does not tell a yanked release from one that never existed. `cargo fetch` gets a locked one.
        advice = "; run `cargo fetch`" if wanted.locked else ""
        raise NoSuchRelease(f"{wanted.label} is yanked, or is not in cargo's registry{advice}")
    if result.returncode:
        raise cargo.failure(result.stderr)
    stated = re.search(r"^version: (\S+)", result.stdout, re.M)
    version = stated[1] if stated else ""
    home = cargo.folder / (cargo.environment.get("CARGO_HOME") or Path.home() / ".cargo")
    return _read_downloaded(version, sorted(home.glob(f"registry/cache/*/{wanted.name}-{version}.crate")), wanted)


def _fetch_gem(wanted: ReleaseSpec, gem: Manager) -> Fetched:
    """Download a gem from the sources that `gem` is set to, or from Bundler's mirror of each."""
    settings = _bundler_settings()
    sources = re.findall(r"^\w+://\S+", gem.run("sources"), re.M)
    mirrored = list(dict.fromkeys(_bundler_mirror(source, settings) for source in sources))
    for host in filter(None, map(host_of, mirrored)):
        gem.on_sent(host)
    arguments = ["fetch", wanted.name]
    if version := _version_or_prefix(wanted):
        arguments += ["--version", version if wanted.is_exact else f"~> {version}.0"]
    if mirrored != sources:
        arguments += ["--clear-sources", *(f"--source={source}" for source in mirrored)]
    result = gem.attempt(*arguments)
    files = list(gem.folder.glob("*.gem"))
    if files and not result.returncode:
        return _read_downloaded(files[0].stem[len(wanted.name) + 1 :].partition("-")[0], files, wanted)
    if "in any repository" in result.stderr:
        raise NoSuchRelease(f"no source of `gem` has {wanted.label}")
    raise gem.failure(result.stderr or result.stdout)


def _bundler_settings() -> dict[str, str]:
    """Read the user's own Bundler settings. A variable overrides the file."""
    home = Path(os.environ.get("BUNDLE_USER_HOME") or Path.home() / ".bundle")
    file = Path(os.environ.get("BUNDLE_CONFIG") or os.environ.get("BUNDLE_USER_CONFIG") or home / "config")
    try:
        settings = table(parse_yaml(read_text(file), str(file))) if file.is_file() else {}
    except FileProblem as problem:
        raise SourceUnavailable(f"Bundler's settings: {problem}") from problem
    return {key.rstrip("/"): string(value) for key, value in [*settings.items(), *os.environ.items()]}


def _bundler_mirror(source: str, settings: dict[str, str]) -> str:
    """Give the mirror of all sources, of this address or of its host, in Bundler's order; or else the source."""
    for name in ("all", source.rstrip("/"), urlsplit(source).hostname or ""):
        if mirror := settings.get("BUNDLE_MIRROR__" + name.replace(".", "__").replace("-", "___").upper()):
            return mirror
    return source


def _fetch_composer_package(wanted: ReleaseSpec, composer: Manager) -> Fetched:
    """Choose a release from Composer's list and download it. The archive's name is no guide: it may be a commit."""
    composer.on_sent("the repositories that composer is set to")
    flags = ["--no-plugins", "--no-scripts", "--no-interaction", "--no-ansi"]
    cache = composer.folder / "cache"
    listing = composer.attempt("show", "--all", "--format=json", wanted.name, *flags, COMPOSER_CACHE_DIR=str(cache))
    if re.search(rf'Package "?{re.escape(wanted.name)}"? not found', listing.stderr):
        raise NoSuchRelease(f"no repository of `composer` has {wanted.name}")
    if listing.returncode:
        raise composer.failure(listing.stderr)
    # PHP prints its own deprecation notices before the JSON.
    versions = json.loads(listing.stdout[listing.stdout.find("{\n") :])["versions"]
    releases = [PublishedRelease(version, []) for version in versions if _VERSION.fullmatch(version)]
    if not (chosen := wanted.choose_newest(releases)):
        raise NoSuchRelease(
            f"no repository of `composer` has {wanted.name} {wanted.version or wanted.declared}".strip()
        )
    any_stability = f"{chosen.version}@dev"
    composer.run(
        "archive", wanted.name, any_stability, "--format=zip", "--dir=out", *flags, COMPOSER_CACHE_DIR=str(cache)
    )
    # The archive that it downloads is preferred, since the one that it writes has another hash.
    files = [*cache.glob("files/*/*/*.zip"), *composer.folder.glob("out/*.zip")]
    return _read_downloaded(wanted.version if wanted.is_exact and wanted.version else chosen.version, files, wanted)


def _read_downloaded(version: str, files: list[Path], wanted: ReleaseSpec) -> Fetched:
    """Read the first of the archives that a package manager downloaded. Fail if there is none, or it is too big."""
    if not version or not files:
        raise SourceFailure(f"its package manager found no release {wanted.label}")
    if files[0].stat().st_size > ARCHIVE_LIMIT:
        raise SourceFailure(f"the archive of {wanted.label} is larger than the limit of {ARCHIVE_LIMIT // MIB} MiB")
    return Fetched(version, files[0].read_bytes())


MANAGERS = {
    "go": ManagerKind(
        "go",
        _fetch_go_module,
        settings=("GOENV",),
        variables=(
            "GOPROXY",
            "GONOPROXY",
            "GOPRIVATE",
            "GOSUMDB",
            "GONOSUMDB",
            "GOINSECURE",
            "GOAUTH",
            "GOROOT",
            "GOPATH",
            "GOMODCACHE",
        ),
    ),
    "cargo": ManagerKind(
        "cargo",
        _fetch_crate,
        settings=("CARGO_HOME", "RUSTUP_HOME"),
        variables=("CARGO_NET_*", "CARGO_HTTP_*", "CARGO_REGISTRY_*", "CARGO_REGISTRIES_*", "RUSTUP_TOOLCHAIN"),
    ),
    "gem": ManagerKind(
        "gem",
        _fetch_gem,
        settings=("GEMRC", "BUNDLE_CONFIG", "BUNDLE_USER_CONFIG", "BUNDLE_USER_HOME"),
        variables=("RBENV_ROOT", "RBENV_VERSION", "HTTP_PROXY_*", "HTTPS_PROXY_*"),
    ),
    "composer": ManagerKind(
        "composer",
        _fetch_composer_package,
        settings=("COMPOSER_HOME",),
        variables=("COMPOSER_AUTH", "COMPOSER_CAFILE", "COMPOSER_DISABLE_NETWORK", "COMPOSER_ALLOW_SUPERUSER"),
    ),
}
