"""One MCP server over stdio: started, asked and stopped through the `mcp` package's client."""

import asyncio
import errno
import logging
import math
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, TextIO, cast

import anyio
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import EmbeddedResource, TextContent, TextResourceContents, Tool

from configs.parsing import MIB
from configs.tools import McpServer
from nodes.common.http import REPLY_LIMIT, Http
from nodes.common.wording import one_line
from nodes.passages.source import CAUSE_LIMIT, SourceFailure
from nodes.research.tools import reply_limiter
from nodes.research.tools.replies import Secrets, secret_values

TIMEOUT_VARIABLE = "BLUEPRINT_MCP_TIMEOUT"
DEFAULT_TIMEOUT = 60.0
PAGE_LIMIT = 20
_TOO_LARGE = f"sent more than the limit of {REPLY_LIMIT // MIB} MiB"
_MESSAGE_LIMIT = 5 * REPLY_LIMIT // 2
"""A reply may hold its content twice, as text and as structure."""

# The client logs a server's malformed output unmasked, with a traceback. Failures are reported from here instead.
for _name in ("mcp.client", "mcp.shared.jsonrpc_dispatcher", "client"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class McpConnection:
    """A task of its own holds the session, since the client must be left by the task that entered it."""

    def __init__(self, server: McpServer, folder: Path, inherited: Mapping[str, str], http: Http) -> None:
        self.server, self._folder, self._http = server, folder, http
        self._environment = {**inherited, "PWD": str(folder), **server.env}
        flags = dict(zip(server.args, server.args[1:], strict=False))
        options = {name: value for name, _, value in (argument.partition("=") for argument in server.args)}
        given = {name: value for name, value in (options | flags).items() if name.startswith("-") and "=" not in name}
        self.secrets = Secrets(secret_values(self._environment | options) + secret_values(given))
        self._scope = anyio.CancelScope()
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()
        self._tools: list[Tool] = []
        self._failure = "was stopped"

    async def start(self) -> list[Tool]:
        if self._holder is None:
            self._holder = asyncio.create_task(self._hold())
        await self._settled.wait()
        if self._client is None:
            raise SourceFailure(f"MCP server {self.server.name} {self._failure}")
        return self._tools

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> list[Any]:
        """The text and JSON that the tool returned, with keys not yet hidden."""
        name = f"{self.server.name}:{tool}"
        if self._client is None:
            raise SourceFailure(f"{name}: the server {self._failure}")
        self._http.record(f"MCP server {self.server.name}", "questions and tool arguments")
        try:
            async with asyncio.timeout(_timeout()):
                result = await self._client.call_tool(tool, dict(arguments))
        except TimeoutError:
            raise SourceFailure(f"{name} {_too_slow()}") from None
        except (MCPError, RuntimeError, ValueError, anyio.ClosedResourceError, anyio.BrokenResourceError) as error:
            raise SourceFailure(f"{name} failed: {self._describe(error)}") from None
        texts = [text for block in result.content if (text := _text_in(block))]
        if sum(map(len, texts)) + len(str(result.structured_content or "") * (not texts)) > REPLY_LIMIT:
            raise SourceFailure(f"{name} {_TOO_LARGE}")
        if result.is_error:
            raise SourceFailure(f"{name} failed: {self._repeated(' '.join(texts)) or 'no cause given'}")
        return list(texts) or [result.structured_content]

    async def stop(self) -> None:
        if self._holder:
            self._scope.cancel()
            # Cancelling the holder itself would break off the client's shutdown, and leave the server running.
            await asyncio.shield(self._holder)

    async def _hold(self) -> None:
        errors = await asyncio.to_thread(tempfile.TemporaryFile)
        try:
            self._scope.deadline = anyio.current_time() + _timeout()
            with self._scope:
                await self._serve(errors)
            if not self._settled.is_set():
                self._failure = _too_slow()
        except Exception as error:  # Whatever a server does wrong costs only that server.
            last_words = self._repeated(await asyncio.to_thread(_last_line, errors))
            self._failure = f"failed: {self._describe(error)}" + (f"; it last said: {last_words}" if last_words else "")
        finally:
            self._client = None
            self._settled.set()
            await asyncio.to_thread(errors.close)

    async def _serve(self, errors: IO[bytes]) -> None:
        program = await asyncio.to_thread(self._program)
        limited = ["-I", reply_limiter.__file__, str(_MESSAGE_LIMIT), f"it {_TOO_LARGE}", program, *self.server.args]
        launch = StdioServerParameters(command=sys.executable, args=limited, env=self._environment, cwd=self._folder)
        # A result is only quoted, so it need not fit its schema; checking that would read files on the event loop.
        async with Client(stdio_client(launch, cast(TextIO, errors)), validate_tool_results=False) as client:
            cursor = None
            for _ in range(PAGE_LIMIT):
                page = await client.list_tools(cursor=cursor)
                self._tools += page.tools
                if not (cursor := page.next_cursor):
                    break
            self._scope.deadline = math.inf
            self._client = client
            self._settled.set()
            await anyio.sleep_forever()

    def _program(self) -> str:
        command = self.server.command
        found = shutil.which(
            self._folder / command if os.path.dirname(command) else command, path=self._environment.get("PATH")
        )
        if not found:
            cause = errno.EACCES if os.path.dirname(command) and (self._folder / command).exists() else errno.ENOENT
            raise OSError(cause, os.strerror(cause))
        return str(found)

    def _describe(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, OSError) and error.strerror:
            return f"`{self.server.command}` could not be run ({error.strerror})"
        return self._repeated(str(error) or type(error).__name__)

    def _repeated(self, said: str) -> str:
        return one_line(self.secrets.hide(said), CAUSE_LIMIT)


def _timeout() -> float:
    try:
        seconds = float(os.environ.get(TIMEOUT_VARIABLE, DEFAULT_TIMEOUT))
    except ValueError:
        return DEFAULT_TIMEOUT
    return seconds if seconds > 0 else DEFAULT_TIMEOUT


def _too_slow() -> str:
    return f"did not answer in {_timeout():g} s (the limit is {TIMEOUT_VARIABLE})"


def _text_in(block: object) -> str:
    if isinstance(block, EmbeddedResource):
        block = block.resource
    return block.text if isinstance(block, TextContent | TextResourceContents) else ""


def _last_line(file: IO[bytes]) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - 65536, 0))
    return file.read().decode(errors="replace").strip().rpartition("\n")[2]
