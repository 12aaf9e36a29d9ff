"""Getting a release through the user's own package manager, which knows their mirror and credentials.

Each runs in an empty folder outside the repository, so that no setting of the repository's applies, and builds nothing.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from configs.reading import MIB, FileProblem, parse_yaml, read_text, string, table
from nodes.common.http import host_of
from nodes.common.masking import mask
from nodes.common.wording import one_line
from nodes.research.sources.packages.archives import ARCHIVE_LIMIT
from nodes.research.sources.packages.choice import Wanted
from nodes.research.sources.source import CAUSE_LIMIT, SourceFailure, SourceUnavailable

_SECONDS = 120
_VERSION = re.compile(r"v?\d[\w.+-]{0,100}", re.A)


@dataclass(frozen=True)
class Fetched:
    """An archive, or else a release that now lies in the manager's own cache."""

    version: str
    data: bytes = field(default=b"", repr=False)
    go_sum: str = ""
    folder: Path | None = None


class Manager:
    def __init__(self, program: str, repository: Path | None, on_sent: Callable[[str], None]) -> None:
        found = shutil.which(program)
        self.program = (
            None if found and repository and Path(os.path.abspath(found)).is_relative_to(repository) else found
        )
        self.name, self.on_sent = program, on_sent

    def run(self, folder: str, *arguments: str, **variables: str) -> str:
        assert self.program
        try:
            done = subprocess.run(
                [self.program, *arguments],
                cwd=folder,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise SourceFailure(f"`{self.name}` did not answer ({type(error).__name__})") from error
        if done.returncode:
            raise SourceFailure(f"`{self.name}` failed: {one_line(mask(done.stderr or done.stdout), CAUSE_LIMIT)}")
        return done.stdout


def fetch(wanted: Wanted, repository: Path | None, on_sent: Callable[[str], None]) -> Fetched:
    """`on_sent` is told of each host, or of the manager where only it knows the host."""
    program, fetcher = MANAGERS[wanted.ecosystem]
    manager = Manager(program, repository, on_sent)
    if not manager.program:
        raise SourceUnavailable(
            f"{wanted.label} is not installed, and `{program}` is not on PATH; run `{mending(wanted)}`"
        )
    if wanted.version and not _VERSION.fullmatch(wanted.version):
        raise SourceUnavailable(f"{wanted.version!r} is not a version of {wanted.name}")
    with tempfile.TemporaryDirectory() as folder:
        return fetcher(wanted, manager, folder)


def mending(wanted: Wanted) -> str:
    """The one command that puts the release on this machine."""
    name, version = wanted.name, wanted.version
    return {
        "go": f"go mod download {name}@{version or 'latest'}",
        "cargo": f"cargo info {name}" + (f"@{version}" if version else ""),
        "gem": f"gem install {name}" + (f" -v {version}" if version else ""),
        "composer": "composer install"
        if wanted.locked
        else f"composer require {name}" + (f":{version}" if version else ""),
        "maven": f"mvn dependency:get -Dartifact={name}:{version or 'RELEASE'}:jar:sources",
        "nuget": "dotnet restore"
        if wanted.locked
        else f"dotnet add package {name}" + (f" --version {version}" if version else ""),
    }[wanted.ecosystem]


def _go(wanted: Wanted, go: Manager, folder: str) -> Fetched:
    """Without `direct`, since a module's name would then choose the host that is asked."""
    apart = {"GOTOOLCHAIN": "local", "GO111MODULE": "on", "GOWORK": "off", "GOFLAGS": "-modcacherw"}
    settings = json.loads(go.run(folder, "env", "-json", "GOPROXY", "GOSUMDB", **apart))
    proxies = [each for each in re.split(r"[,|]", settings["GOPROXY"]) if "://" in each]
    if not proxies:
        raise SourceUnavailable(f"{wanted.label} is not installed, and GOPROXY names no proxy; run `{mending(wanted)}`")
    for host in [
        *(host_of(proxy) for proxy in proxies if not proxy.startswith("file:")),
        settings["GOSUMDB"].partition("+")[0],
    ]:
        if host not in ("", "off"):
            go.on_sent(host)
    query = f"v{wanted.version.removeprefix('v')}" if wanted.version else "latest"
    answer = json.loads(
        go.run(folder, "mod", "download", "-json", f"{wanted.name}@{query}", GOPROXY=",".join(proxies), **apart)
    )
    return Fetched(answer["Version"], go_sum=answer["Sum"], folder=Path(answer["Dir"]))


def _cargo(wanted: Wanted, cargo: Manager, folder: str) -> Fetched:
    cargo.on_sent("the registry that cargo is set to")
    spec = wanted.name + (f"@{wanted.version}" if wanted.version else "")
    said = cargo.run(folder, "info", "--color=never", "--registry", "crates-io", spec, RUSTUP_AUTO_INSTALL="0")
    version = re.search(r"^version: (\S+)", said, re.M)
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    return _archive(
        version[1] if version else "",
        sorted(home.glob(f"registry/cache/*/{wanted.name}-{version and version[1]}.crate")),
        wanted,
    )


def _gem(wanted: Wanted, gem: Manager, folder: str) -> Fetched:
    mirror = _bundlers_mirror()
    for source in [mirror] if mirror else re.findall(r"https?://\S+", gem.run(folder, "sources")):
        gem.on_sent(host_of(source))
    version = ["--version", wanted.version if wanted.is_exact else f"~> {wanted.version}.0"] if wanted.version else []
    gem.run(folder, "fetch", wanted.name, *version, *(["--clear-sources", "--source", mirror] if mirror else []))
    files = list(Path(folder).glob("*.gem"))
    return _archive("".join(file.stem[len(wanted.name) + 1 :].partition("-")[0] for file in files[:1]), files, wanted)


def _bundlers_mirror() -> str:
    file = Path.home() / ".bundle" / "config"
    try:
        settings = table(parse_yaml(read_text(file), str(file))) if file.is_file() else {}
    except FileProblem as problem:
        raise SourceUnavailable(f"Bundler's settings: {problem}") from problem
    mirrors = (string(value) for key, value in (settings | os.environ).items() if key.startswith("BUNDLE_MIRROR__"))
    return next((mirror for mirror in mirrors if "://" in mirror), "")


def _composer(wanted: Wanted, composer: Manager, folder: str) -> Fetched:
    """The archive that it downloads is taken from its cache, since the one that it writes has another hash."""
    composer.on_sent("the repositories that composer is set to")
    version = [wanted.version if wanted.is_exact else f"{wanted.version}.*"] if wanted.version else []
    flags = ["--no-plugins", "--no-scripts", "--no-interaction", "--format=zip", "--dir=out"]
    composer.run(
        folder, "archive", wanted.name, *version, *flags, COMPOSER_CACHE_DIR=f"{folder}/cache", COMPOSER="composer.json"
    )
    written = list(Path(folder).glob("out/*.zip"))
    stated = re.match(r"v?\d+(?:\.\d+)*", "".join(file.stem[len(wanted.name) + 1 :] for file in written[:1]))
    downloaded = list(Path(folder).glob("cache/files/*/*/*.zip"))
    return _archive(
        wanted.version if wanted.is_exact and wanted.version else stated[0] if stated else "",
        downloaded or written,
        wanted,
    )


def _archive(version: str, files: list[Path], wanted: Wanted) -> Fetched:
    if not version or not files:
        raise SourceFailure(f"its package manager found no release {wanted.label}")
    if files[0].stat().st_size > ARCHIVE_LIMIT:
        raise SourceFailure(f"the archive of {wanted.label} is larger than the limit of {ARCHIVE_LIMIT // MIB} MiB")
    return Fetched(version, files[0].read_bytes())


MANAGERS: dict[str, tuple[str, Callable[[Wanted, Manager, str], Fetched]]] = {
    "go": ("go", _go),
    "cargo": ("cargo", _cargo),
    "gem": ("gem", _gem),
    "composer": ("composer", _composer),
}
