"""All the tools of a tools.json, opened and closed together."""

import asyncio
import importlib
import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from configs.tools import BrokenTool, HttpTool, ToolSet
from nodes.common.http import Http
from nodes.common.programs import empty_folder, inherited_environment, is_inside
from nodes.research.sources.documents import Quoter
from nodes.research.sources.source import SourceFailure
from nodes.research.sources.tools.http_client import HttpToolClient
from nodes.research.sources.tools.source import ToolSource

if TYPE_CHECKING:
    from nodes.research.sources.tools.mcp_client import McpConnection


class UserTools:
    def __init__(self, tools: ToolSet, repository: str | None, http: Http, quoter: Quoter) -> None:
        self._tools, self._repository, self._http, self._quoter = tools, repository, http, quoter
        self._connections: list[McpConnection] = []
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self.failed: list[BrokenTool] = []
        """The MCP servers that did not start."""

    async def open(self) -> list[ToolSource]:
        sources = [self._http_source(tool) for tool in self._tools.http]
        if self._tools.mcp:
            # The `mcp` package takes a second to import, which would stall the other researchers.
            client = await asyncio.to_thread(importlib.import_module, "nodes.research.sources.tools.mcp_client")
            root = await asyncio.to_thread(self._root)
            folder = await asyncio.to_thread(self._working_folder, root)
            inherited = await asyncio.to_thread(inherited_environment, root)
            self._connections = [
                client.McpConnection(server, folder, inherited, self._http) for server in self._tools.mcp
            ]
            for found in await asyncio.gather(*map(self._mcp_sources, self._connections)):
                sources += found
            self.failed.sort(key=lambda server: server.name)
        first_of_each = {source.name: source for source in reversed(sources)}
        return [source for source in sources if first_of_each[source.name] is source]

    async def close(self) -> None:
        await asyncio.gather(*(connection.stop() for connection in self._connections))
        if self._scratch:
            await asyncio.to_thread(self._scratch.cleanup)

    def _http_source(self, tool: HttpTool) -> ToolSource:
        client = HttpToolClient(tool, self._tools.keys, self._http, f"questions and arguments for {tool.name}")
        reads_only = tool.method == "GET"
        return ToolSource(
            tool.name, tool.description, client.input_schema, reads_only, client.call, client.secrets, self._quoter
        )

    async def _mcp_sources(self, connection: "McpConnection") -> list[ToolSource]:
        server = connection.server
        try:
            tools = await connection.start()
        except SourceFailure as failure:
            self.failed.append(BrokenTool(server.name, str(failure)))
            return []
        return [
            ToolSource(
                name=f"{server.name}:{tool.name}",
                description=connection.secrets.hide(tool.description or server.description),
                input_schema=connection.secrets.hide_within(tool.input_schema),
                reads_only=bool(tool.annotations and tool.annotations.read_only_hint),
                send=partial(connection.call, tool.name),
                secrets=connection.secrets,
                quoter=self._quoter,
            )
            for tool in tools
        ]

    def _root(self) -> Path | None:
        """Find the checkout that the servers are kept out of."""
        here = Path(self._repository or ".").resolve()
        checkouts = (root for root in (here, *here.parents) if (root / ".git").exists())
        return next(checkouts, here if self._repository else None)

    def _working_folder(self, root: Path | None) -> Path:
        """Beside tools.json, unless that is in the repository, whose files `python -m` or `npx` would then run."""
        assert self._tools.path
        folder = self._tools.path.resolve().parent
        if not is_inside(folder, root):
            return folder
        self._scratch = empty_folder(root)
        return Path(self._scratch.name)
