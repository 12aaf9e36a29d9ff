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
MAX_TOOL_LIST_PAGES = 20
_TOO_LARGE = f"sent more than the limit of {REPLY_LIMIT // MIB} MiB"
_MAX_MESSAGE_BYTES = 5 * REPLY_LIMIT // 2
"""A reply may hold its content twice, as text and as structure."""

# The client logs a server's malformed output unmasked, with a traceback. Failures are reported from here instead.
for _name in ("mcp.client", "mcp.shared.jsonrpc_dispatcher", "client"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class McpConnection:
    """The connection to one MCP server, which runs as a child process.

    A task of its own holds the session, since the client must be left by the task that entered it.
    """

    def __init__(self, server: McpServer, folder: Path, inherited: Mapping[str, str], http: Http) -> None:
        """Prepare to run the server in `folder` with the `inherited` environment, and collect the secrets to mask."""
        self.server = server
        self._folder = folder
        self._http = http
        self._environment = {**inherited, "PWD": str(folder), **server.env}
        # A secret may be given as `--flag value`, as `--flag=value`, or in the environment.
        flags = dict(zip(server.args, server.args[1:], strict=False))
        options = {name: value for name, _, value in (argument.partition("=") for argument in server.args)}
        given = {name: value for name, value in (options | flags).items() if name.startswith("-") and "=" not in name}
        self.secrets = Secrets(secret_values(self._environment | options) + secret_values(given))
        self._scope = anyio.CancelScope()
        self._client: Client | None = None
        self._session_task: asyncio.Task[None] | None = None
        self._startup_done = asyncio.Event()
        self._tools: list[Tool] = []
        self._failure = "was stopped"

    async def start(self) -> list[Tool]:
        """Start the server if it is not running, and return its tools. Raise SourceFailure if it does not start."""
        if self._session_task is None:
            self._session_task = asyncio.create_task(self._run_session())
        await self._startup_done.wait()
        if self._client is None:
            raise SourceFailure(f"MCP server {self.server.name} {self._failure}")
        return self._tools

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> list[Any]:
        """Call one of the server's tools, and return its text or JSON, with secrets not yet masked.

        Raises SourceFailure if the tool fails, is too slow or returns too much.
        """
        name = f"{self.server.name}:{tool}"
        if self._client is None:
            raise SourceFailure(f"{name}: the server {self._failure}")
        self._http.record(f"MCP server {self.server.name}", "questions and tool arguments")
        try:
            async with asyncio.timeout(_timeout()):
                result = await self._client.call_tool(tool, dict(arguments))
        except TimeoutError:
            raise SourceFailure(f"{name} {_timeout_message()}") from None
        except (MCPError, RuntimeError, ValueError, anyio.ClosedResourceError, anyio.BrokenResourceError) as error:
            raise SourceFailure(f"{name} failed: {self._describe(error)}") from None
        texts = [text for block in result.content if (text := _text_in(block))]
        if sum(map(len, texts)) + len(str(result.structured_content or "") * (not texts)) > REPLY_LIMIT:
            raise SourceFailure(f"{name} {_TOO_LARGE}")
        if result.is_error:
            raise SourceFailure(f"{name} failed: {self._safe_line(' '.join(texts)) or 'no cause given'}")
        return list(texts) or [result.structured_content]

    async def stop(self) -> None:
        """Stop the server, and wait until it has shut down."""
        if self._session_task:
            self._scope.cancel()
            # Cancelling the task itself would break off the client's shutdown, and leave the server running.
            await asyncio.shield(self._session_task)

    async def _run_session(self) -> None:
        """Run the server's session until it is stopped, and record the cause if it fails or is too slow to start."""
        errors = await asyncio.to_thread(tempfile.TemporaryFile)
        try:
            self._scope.deadline = anyio.current_time() + _timeout()
            with self._scope:
                await self._serve(errors)
            if not self._startup_done.is_set():
                self._failure = _timeout_message()
        except Exception as error:  # Whatever a server does wrong costs only that server.
            last_error_line = self._safe_line(await asyncio.to_thread(_last_line, errors))
            self._failure = f"failed: {self._describe(error)}" + (
                f"; it last said: {last_error_line}" if last_error_line else ""
            )
        finally:
            self._client = None
            self._startup_done.set()
            await asyncio.to_thread(errors.close)

    async def _serve(self, errors: IO[bytes]) -> None:
        """Launch the server behind the reply limiter, list its tools, and keep the session open until cancelled."""
        program = await asyncio.to_thread(self._find_executable)
        limited = [
            "-I",
            reply_limiter.__file__,
            str(_MAX_MESSAGE_BYTES),
            f"it {_TOO_LARGE}",
            program,
            *self.server.args,
        ]
        launch = StdioServerParameters(command=sys.executable, args=limited, env=self._environment, cwd=self._folder)
        # A result is only quoted, so it need not fit its schema; checking that would read files on the event loop.
        async with Client(stdio_client(launch, cast(TextIO, errors)), validate_tool_results=False) as client:
            cursor = None
            for _ in range(MAX_TOOL_LIST_PAGES):
                page = await client.list_tools(cursor=cursor)
                self._tools += page.tools
                if not (cursor := page.next_cursor):
                    break
            self._scope.deadline = math.inf
            self._client = client
            self._startup_done.set()
            await anyio.sleep_forever()

    def _find_executable(self) -> str:
        """Return the path of the server's command. Raise OSError if it is missing or cannot be executed."""
        command = self.server.command
        found = shutil.which(
            self._folder / command if os.path.dirname(command) else command, path=self._environment.get("PATH")
        )
        if not found:
            cause = errno.EACCES if os.path.dirname(command) and (self._folder / command).exists() else errno.ENOENT
            raise OSError(cause, os.strerror(cause))
        return str(found)

    def _describe(self, error: BaseException) -> str:
        """Describe an error of the server or its client in one line, with secrets masked."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, OSError) and error.strerror:
            return f"`{self.server.command}` could not be run ({error.strerror})"
        return self._safe_line(str(error) or type(error).__name__)

    def _safe_line(self, message: str) -> str:
        """Mask the secrets in a server's message, and shorten it to one line."""
        return one_line(self.secrets.hide(message), CAUSE_LIMIT)


def _timeout() -> float:
    """Return the seconds that an MCP server has to answer: the environment's setting if it is valid, or else the
    default.
    """
    try:
        seconds = float(os.environ.get(TIMEOUT_VARIABLE, DEFAULT_TIMEOUT))
    except ValueError:
        return DEFAULT_TIMEOUT
    return seconds if seconds > 0 else DEFAULT_TIMEOUT


def _timeout_message() -> str:
    """Word a time-out, with the variable that raises the limit."""
    return f"did not answer in {_timeout():g} s (the limit is {TIMEOUT_VARIABLE})"


def _text_in(block: object) -> str:
    """Return the text of an MCP content block or embedded resource, or "" for other content, such as an image."""
    if isinstance(block, EmbeddedResource):
        block = block.resource
    return block.text if isinstance(block, TextContent | TextResourceContents) else ""


def _last_line(file: IO[bytes]) -> str:
    """Return the last line of a file, reading only its final 64 KiB."""
    file.seek(max(file.seek(0, os.SEEK_END) - 65536, 0))
    return file.read().decode(errors="replace").strip().rpartition("\n")[2]
