"""ASGI middleware that turns requests away before a server acts on them."""

import hmac
import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from langgraph_sdk import Auth
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from configs.errors import InputError
from configs.parsing import read_text
from nodes.common.masking import mask

BODY_LIMIT = 2 * 1024 * 1024
_TOO_LARGE = "the request is larger than 2 MiB, the limit"

_LOOPBACK_PAGE = re.compile(r"http://(?:127\.0\.0\.1|localhost):(\d+)")
_STATE_ROUTE = re.compile(r"/threads/.+/(?:state|commands)/?$")
_STATE_FIELDS = ("command", "supersteps", "initial_state")


class NoOtherSites:
    """CORS only hides the reply from a web page: its POST would still start a run."""

    def __init__(self, app: ASGIApp, origins: Collection[str]) -> None:
        self._app, self._origins = app, origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        origin = dict(scope.get("headers", ())).get(b"origin", b"").decode("latin-1")
        local = _LOOPBACK_PAGE.fullmatch(origin)
        is_own = local and scope.get("server") and local[1] == str(scope["server"][1])
        allowed = not origin or is_own or origin in self._origins
        await (self._app if allowed else _refusal("pages of other sites may not call this server"))(
            scope, receive, send
        )


class NoStateUpdates:
    """Findings that a caller wrote into a thread would reach the cache, which all callers share."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] not in ("POST", "PUT", "PATCH"):
            return await self._app(scope, receive, send)
        if (body := await _body_of(scope, receive)) is None:
            return await _refusal(_TOO_LARGE, 413)(scope, receive, send)
        if _STATE_ROUTE.search(scope["path"]) or _carries_state(body):
            return await _refusal("on this server only the graph writes a thread's state")(scope, receive, send)
        return await self._app(scope, _replaying(body, receive), send)


class MaskedInput:
    """A server stores and traces what it is sent before any step of the graph has seen it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] not in ("POST", "PUT", "PATCH"):
            return await self._app(scope, receive, send)
        if (body := await _body_of(scope, receive)) is None:
            return await _refusal(_TOO_LARGE, 413)(scope, receive, send)
        with suppress(ValueError, RecursionError):
            body = json.dumps(_masked(json.loads(body))).encode()
        headers = [(name, value) for name, value in scope["headers"] if name != b"content-length"]
        scope["headers"] = [*headers, (b"content-length", str(len(body)).encode())]
        return await self._app(scope, _replaying(body, receive), send)


def _masked(value: object) -> object:
    if isinstance(value, dict):
        return {key: _masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_masked, value))
    return mask(value, "request") if isinstance(value, str) else value


async def _body_of(scope: Scope, receive: Receive) -> bytes | None:
    """None if it is past the limit."""
    body = bytearray()
    async for chunk in Request(scope, receive).stream():
        body += chunk
        if len(body) > BODY_LIMIT:
            return None
    return bytes(body)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _carries_state(body: bytes) -> bool:
    try:
        content = json.loads(body)
    except (ValueError, RecursionError):
        return False
    return isinstance(content, dict) and any(content.get(field) for field in _STATE_FIELDS)


def _refusal(message: str, status: int = 403) -> JSONResponse:
    return JSONResponse({"message": message}, status)


# Bearer tokens for a shared server, from a file with a name and a token on each line.


TOKENS_VARIABLE = "BLUEPRINT_SERVER_TOKENS"
SHORTEST_TOKEN = 20


def read_tokens(path: Path) -> dict[str, str]:
    """Each token's owner."""
    owners = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        match line.split():
            case []:
                pass
            case [first, *_] if first.startswith("#"):
                pass
            case [name, token] if len(token) >= SHORTEST_TOKEN and token not in owners:
                owners[token] = name
            case _:
                raise InputError(
                    f"{path}:{number}: write a name, then a token of its own of {SHORTEST_TOKEN} or more characters"
                )
    return owners


auth = Auth()
_owners = read_tokens(Path(os.environ[TOKENS_VARIABLE])) if TOKENS_VARIABLE in os.environ else None


@auth.authenticate
async def authenticate(headers: dict[str, str]) -> Auth.types.MinimalUserDict:
    if _owners is None:
        return {"identity": "anonymous"}
    scheme, _, given = headers.get("authorization", "").partition(" ")
    for token, name in _owners.items():
        if scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.encode()):
            return {"identity": name}
    raise Auth.exceptions.HTTPException(401, "send a valid token, as Authorization: Bearer TOKEN")
