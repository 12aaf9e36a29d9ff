"""All the tools of a tools.json, opened and closed together."""

import asyncio
import importlib
import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from configs.tools import BrokenTool, HttpTool, ToolSet
from nodes.common.http import Http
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
            folder = await asyncio.to_thread(self._working_folder)
            self._connections = [client.McpConnection(server, folder, self._http) for server in self._tools.mcp]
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

    def _working_folder(self) -> Path:
        """Beside tools.json, unless that is in the repository, whose files `python -m` or `npx` would then run."""
        assert self._tools.path
        folder, here = self._tools.path.resolve().parent, Path(self._repository or ".").resolve()
        roots = [root for root in (here, *here.parents) if (root / ".git").exists()][:1]
        if not any(folder.is_relative_to(root) for root in roots or ([here] if self._repository else [])):
            return folder
        self._scratch = tempfile.TemporaryDirectory(prefix="blueprint-mcp-", ignore_cleanup_errors=True)
        return Path(self._scratch.name)
