"""Query the `packages` source as one run would."""

import asyncio

from nodes.common.http import Http
from nodes.packages.source import PackageSource
from nodes.repository.repository import Repository
from state.research import Topic

README = """\
# Kettle

Kettle is a small client for the tea service.

## Timeouts

Pass `read_timeout` to give up on a slow server. It defaults to five seconds.

## Proxies

Set `proxy_url` to send all traffic through a proxy.
"""
QUESTION = "Send traffic through a proxy"


def topic(ecosystem="pypi", package="kettle", version="1.0.0", question=QUESTION, **fields):
    """Return a research topic about one release of a package, by default the locked kettle 1.0.0."""
    fields = {"locked": bool(version) and "purpose" not in fields, "addressed": True} | fields
    return Topic(question=question, kind="docs", ecosystem=ecosystem, package=package, version=version, **fields)


def with_source(work, root=None, report=None, offline=False):
    """Open a package source for the repository at `root`, await `work` with it, and return the result."""

    async def run():
        http = Http(offline=offline, backoff=0)
        try:
            return await work(PackageSource(http, root and Repository(root), report))
        finally:
            await http.close()

    return asyncio.run(run())


def search(asked, root=None, report=None, offline=False):
    """Search the package source for the topic `asked`, and return its reply."""
    return with_source(lambda source: source.search(asked, asked.question), root, report, offline)


def claims(reply):
    """Return the claim of each passage in a reply."""
    return [passage.claim for passage in reply.passages]
