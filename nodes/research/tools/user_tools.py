"""All the tools of a tools.json, opened and closed together."""

import asyncio
import importlib
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from configs.options import SourceName
from configs.tools import BrokenTool, HttpTool, ToolSet
from nodes.common.http import Http
from nodes.common.programs import empty_folder, inherited_environment, is_inside
from nodes.common.words import terms
from nodes.passages.source import Reply, SourceFailure, SourceUnavailable
from nodes.research.documents import Quoter, Text
from nodes.research.tools.http_client import HttpToolClient
from nodes.research.tools.replies import Secrets, reply_text
from state.evidence import Evidence
from state.research import Topic

# One of the user's tools, HTTP or MCP, as a source of passages.


@dataclass
class ToolSource:
    name: str
    description: str
    input_schema: dict[str, Any]
    reads_only: bool
    send: Callable[[Mapping[str, Any]], Awaitable[Any]]
    secrets: Secrets
    quoter: Quoter
    kind: SourceName = "tools"

    @property
    def question_parameter(self) -> str | None:
        """The one required parameter, if it takes free text."""
        required, properties = self.input_schema.get("required"), self.input_schema.get("properties")
        if not (isinstance(required, list) and len(required) == 1 and isinstance(properties, dict)):
            return None
        schema = properties.get(name := str(required[0]))
        is_text = isinstance(schema, dict) and schema.get("type") == "string"
        return name if schema and is_text and not {"enum", "const", "format", "pattern"} & set(schema) else None

    @property
    def needs_model(self) -> str:
        """Why only a model may call it; empty if the rules may."""
        if not self.reads_only:
            return "it is not known to only read (GET, or MCP's readOnlyHint)"
        return "" if self.question_parameter else "it has no single required text parameter for the question"

    def serves(self, topic: Topic) -> bool:
        return True

    async def search(self, topic: Topic, query: str) -> Reply:
        """Ask the tool the query itself. Nobody chose the tool for it, so only what bears on the query is kept."""
        if self.needs_model or not self.question_parameter:
            raise SourceUnavailable(f"{self.name} can be called only by a model (--model): {self.needs_model}")
        text = await self._ask({self.question_parameter: query})
        return Reply(await self.quoter.best(topic, query, [_without_echoes(text, query)]), warnings=text.warnings)

    async def call(self, topic: Topic, arguments: dict[str, Any]) -> Reply:
        """Call the tool as a model asked. The model judges the reply, which need not share a word with the topic."""
        text = await self._ask(arguments)
        query = " ".join([topic.question, *(value for value in arguments.values() if isinstance(value, str))])
        best = await self.quoter.best(topic, query, [text])
        opening = self.quoter.opening(text, query)
        rest = [passage for passage in opening if passage not in best]
        return Reply([*best, *rest][: max(len(opening), len(best))], warnings=text.warnings)

    async def text_at(self, evidence: Evidence) -> str | None:
        return self.quoter.text_at(evidence) if evidence.tool == self.name else None

    async def _ask(self, arguments: Mapping[str, Any]) -> Text:
        return await asyncio.to_thread(reply_text, self.name, await self.send(arguments), self.secrets)


def _without_echoes(text: Text, query: str) -> Text:
    """A reply such as "No results for <query>" has every word of the query, and answers nothing."""
    asked, wanted = " ".join(query.lower().split()), set(terms(query))

    def is_echo(passage: str) -> bool:
        flat = " ".join(passage.lower().split())
        rest = terms(flat.replace(asked, " "))
        return asked in flat and len(rest) < 8 and not wanted.intersection(rest)

    return replace(text, sections=[section for section in text.sections if not is_echo(section.text)])


if TYPE_CHECKING:
    from nodes.research.tools.mcp_client import McpConnection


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
            client = await asyncio.to_thread(importlib.import_module, "nodes.research.tools.mcp_client")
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
