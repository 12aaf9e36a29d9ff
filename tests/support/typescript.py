"""The real TypeScript compiler for tests: fetched once through this machine's npm registry, and served on loopback."""

import asyncio

from nodes.code.checkers.typescript import VERSION
from nodes.common.http import Http
from nodes.packages.indexes.index import LISTING_LIMIT
from nodes.packages.indexes.npm import NpmIndex
from nodes.packages.typescript_compiler import compiler_package, fetch_compiler


def with_registry(work, offline=False):
    """Await `work` with an HTTP client and the npm registry that the environment names, and return the result."""

    async def run():
        http = Http(offline=offline, backoff=0)
        try:
            return await work(http, NpmIndex(http, None))
        finally:
            await http.close()

    return asyncio.run(run())


def download_archive():
    """Return the bytes of the compiler's archive for this machine."""

    async def download(http, registry):
        listing = await registry.releases(compiler_package(), False, True, VERSION)
        [archive] = [release.archives[0] for release in listing.releases if release.version == VERSION]
        headers = {"accept-encoding": "identity"} | archive.headers
        return (await http.get(archive.url, what="", headers=headers, limit=LISTING_LIMIT)).body

    return with_registry(download)


def publish_compiler(index, archive):
    """Serve the archive as the compiler's release, and return its route."""
    route = index.publish_npm(compiler_package(), VERSION, {})
    index.server.routes[route] = archive
    return route


def fetch(offline=False):
    """Fetch the compiler as a run would, and return its program."""
    return with_registry(fetch_compiler, offline)
