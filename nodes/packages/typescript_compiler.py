"""Fetch the native TypeScript compiler once, at a pinned version and hash, into the user's cache."""

import asyncio
import hashlib
import io
import platform
import re
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

from configs.parsing import MIB
from configs.user_files import user_cache_folder
from nodes.code.checkers.checker import CheckFailed
from nodes.code.checkers.typescript import VERSION
from nodes.common.http import Http, HttpFailure, host_of
from nodes.packages.archives import digests_of, hashes_match, parse_hashes
from nodes.packages.indexes.index import IndexClient
from nodes.passages.source import SourceFailure, SourceUnavailable


class _Build(NamedTuple):
    """The hashes of the compiler for one platform."""

    archive_integrity: str
    program_sha256: str


_BUILDS = {
    "linux-x64": _Build(
        "sha512-LSv/JtN5OWFCbptROBUlqgGaYF1f7oF8jDCvrZiGIUQJZZEfCWI6QPVzV3L/o8at0PavPSzrjVhfUPdpJvg0cg==",
        "f76823e3c40a8aa7536129bb806afdc6d5c4ecde6d59cf5f275940ad5bc9176f",
    ),
    "linux-arm64": _Build(
        "sha512-zq0kYEeJC23DfgGqh8muxOJEAhNxbWpsHpjz1iSex7sO7mX5tGZsLPmIGQO7IkJPQYNLxSQRX4FHpvH094uT1w==",
        "0adaee78a80a98212ef25e0d85ebcb73ab94e18384decb7a57a79608006d2502",
    ),
    "darwin-x64": _Build(
        "sha512-M6lYqP/RRk/R7qhC1/1w529Ta9j+xPmPC07VVqJffPRDcSeV6gapFu3z6kpjv8pt5D3ukjjonG7OZ+6laa4A9Q==",
        "571539d5aeff88828eb5e83d4918f37415e2554107fbdebc2cb7a831c4a05624",
    ),
    "darwin-arm64": _Build(
        "sha512-ROVgh8dtipoZEPF/9iT0KXjmSYYqEvJkE0lZ04hCOXuJM7aaZk/cqorkjTTxTg5flNNmgTkinIMKLso7xsqQAA==",
        "e3da09cd5f0df936cc6d15af4ec891be4cddcfe1787d4657afd576847cf45d29",
    ),
    "win32-x64": _Build(
        "sha512-SNVdGaIOq1Ju3DwgbFp6ZgO3mLjR2Glav8VZkTVcfl3yrVVnU5XXKHLHzSNuuQzh/eB72A/+ekqeJ3vr8ofvgQ==",
        "5e5a2810d8a41632244aa5936565eb669f74bd89ac7ebe6e1836267b17681a24",
    ),
    "win32-arm64": _Build(
        "sha512-rX04yghyJ/j+MHeTZ4tF+UEGxJd5ou3vN8/MhEP1HyiGwxDx+di6AWv7jfQppBW5L31d9eIraIgkI64SDwYiFA==",
        "914ca76bc15330bcc5034c089d936cce2353ee4ae7f75c26dec0b738848df35a",
    ),
}
_PROCESSORS = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64"}
_PROGRAM = "tsc.exe" if sys.platform == "win32" else "tsc"
_NEEDED_FILE = re.compile(r"package/lib/(tsc(?:\.exe)?|lib[\w.]*\.d\.ts)")
_MAX_ARCHIVE_BYTES = 50 * MIB
_WHAT_IS_SENT = "a request for the TypeScript compiler"


def compiler_package() -> str:
    """Return the name of the npm package that holds the compiler for this machine."""
    return f"@typescript/typescript-{_platform()}"


def cached_compiler() -> Path | None:
    """Return the compiler's program if it is in the cache with the pinned hash. This blocks, and sends nothing."""
    program = _program_path()
    build = _BUILDS.get(_platform())
    try:
        with program.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
    return program if build and digest == build.program_sha256 else None


async def fetch_compiler(http: Http, registry: IndexClient) -> Path:
    """Return the compiler's program, downloading it from the user's npm registry unless it is cached.

    Raise `CheckFailed` if it cannot be had.
    """
    if program := await asyncio.to_thread(cached_compiler):
        return program
    build = _BUILDS.get(_platform())
    if not build:
        raise CheckFailed(f"no build of the TypeScript compiler is pinned for {_platform()}")
    if http.offline:
        raise CheckFailed("the TypeScript compiler is not cached, and the run is offline")
    try:
        data = await _download(http, registry, build)
    except (HttpFailure, SourceFailure, SourceUnavailable) as failure:
        raise CheckFailed(f"the TypeScript compiler could not be fetched: {failure}") from failure
    except ValueError as error:
        # The text of the error may hold the address, and with it a password.
        raise CheckFailed("the address of the npm registry is not valid") from error
    try:
        return await asyncio.to_thread(_install, data)
    except OSError as error:
        raise CheckFailed(f"the TypeScript compiler cannot be written to the cache ({error.strerror})") from error


async def _download(http: Http, registry: IndexClient, build: _Build) -> bytes:
    """Download the compiler's archive. Only the pinned hash counts, whatever hash the registry gives."""
    listing = await registry.releases(compiler_package(), dated=False, alone=True, version=VERSION)
    archive = next((release.archives[0] for release in listing.releases if release.version == VERSION), None)
    if not archive:
        raise SourceFailure(f"the registry has no release {VERSION} of {compiler_package()}")
    headers = {"accept-encoding": "identity"} | archive.headers
    reply = await http.get(archive.url, what=_WHAT_IS_SENT, headers=headers, limit=_MAX_ARCHIVE_BYTES)
    digests = await asyncio.to_thread(digests_of, reply.body)
    if not hashes_match(digests, parse_hashes([build.archive_integrity])):
        raise SourceFailure(f"the archive from {host_of(archive.url)} does not have the pinned hash")
    return reply.body


def _install(data: bytes) -> Path:
    """Unpack the program and the standard library's declarations from the verified archive, and return the program.

    Each file appears by a rename, and the program last, so another run that finds the program finds all of them.
    """
    program = _program_path()
    program.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", ".", program.parent) as temporary:
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            for member in archive:
                needed = _NEEDED_FILE.fullmatch(member.name)
                if needed and (file := archive.extractfile(member)):
                    Path(temporary, needed[1]).write_bytes(file.read())
        Path(temporary, _PROGRAM).chmod(0o755)
        if not cached_compiler():  # Windows cannot replace a program that another run has already started.
            for path in sorted(Path(temporary).iterdir(), key=lambda path: path.name == _PROGRAM):
                path.replace(program.parent / path.name)
    return program


def _platform() -> str:
    """Return npm's name for this operating system and processor, such as `linux-x64`."""
    processor = platform.machine().lower()
    return f"{sys.platform}-{_PROCESSORS.get(processor, processor)}"


def _program_path() -> Path:
    """Return where the compiler's program belongs in the user's cache."""
    return user_cache_folder() / "typescript" / f"{VERSION}-{_platform()}" / _PROGRAM
