"""What protects a hosted graph: ASGI middleware that filters requests, and authentication by bearer token."""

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

TOKENS_VARIABLE = "BLUEPRINT_SERVER_TOKENS"
_MIN_TOKEN_LENGTH = 20
_MAX_BODY_BYTES = 2 * 1024 * 1024
_TOO_LARGE = "the request is larger than 2 MiB, the limit"

_LOOPBACK_PAGE = re.compile(r"http://(?:127\.0\.0\.1|localhost):(\d+)")
_STATE_ROUTE = re.compile(r"/threads/.+/(?:state|commands)/?$")
_STATE_FIELDS = ("command", "supersteps", "initial_state")


class NoOtherSites:
    """Middleware that refuses requests from web pages, except this server's own and those of `origins`.

    CORS is not enough: it only hides the reply from a web page, whose POST would still start a run.
    """

    def __init__(self, app: ASGIApp, origins: Collection[str]) -> None:
        self._app, self._origins = app, origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on if its Origin header is absent or allowed, and otherwise answer 403."""
        origin = dict(scope.get("headers", ())).get(b"origin", b"").decode("latin-1")
        loopback = _LOOPBACK_PAGE.fullmatch(origin)
        is_same_server = loopback and scope.get("server") and loopback[1] == str(scope["server"][1])
        allowed = not origin or is_same_server or origin in self._origins
        app = self._app if allowed else _error_response("pages of other sites may not call this server")
        await app(scope, receive, send)


class NoStateUpdates:
    """Middleware that refuses requests which write a LangGraph thread's state directly.

    Findings that a caller wrote into a thread would reach the cache, which all callers share.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on, unless it is too large or would write a thread's state."""
        if scope["type"] != "http" or scope["method"] not in ("POST", "PUT", "PATCH"):
            return await self._app(scope, receive, send)
        if (body := await _read_body(scope, receive)) is None:
            return await _error_response(_TOO_LARGE, 413)(scope, receive, send)
        if _STATE_ROUTE.search(scope["path"]) or _carries_state(body):
            return await _error_response("on this server only the graph writes a thread's state")(scope, receive, send)
        return await self._app(scope, _replay_body(body, receive), send)


class MaskedInput:
    """Middleware that masks the secrets in a JSON request body.

    A server stores and traces what it is sent before any step of the graph has seen it.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on with the secrets in its JSON body masked, unless it is too large."""
        if scope["type"] != "http" or scope["method"] not in ("POST", "PUT", "PATCH"):
            return await self._app(scope, receive, send)
        if (body := await _read_body(scope, receive)) is None:
            return await _error_response(_TOO_LARGE, 413)(scope, receive, send)
        with suppress(ValueError, RecursionError):
            body = json.dumps(_mask_json(json.loads(body))).encode()
        headers = [(name, value) for name, value in scope["headers"] if name != b"content-length"]
        scope["headers"] = [*headers, (b"content-length", str(len(body)).encode())]
        return await self._app(scope, _replay_body(body, receive), send)


def _mask_json(value: object) -> object:
    """Return a JSON value with the secrets masked in all its strings."""
    if isinstance(value, dict):
        return {key: _mask_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_mask_json, value))
    return mask(value, "request") if isinstance(value, str) else value


async def _read_body(scope: Scope, receive: Receive) -> bytes | None:
    """Read a request's whole body, or return None if it is over the size limit."""
    body = bytearray()
    async for chunk in Request(scope, receive).stream():
        body += chunk
        if len(body) > _MAX_BODY_BYTES:
            return None
    return bytes(body)


def _replay_body(body: bytes, receive: Receive) -> Receive:
    """Return an ASGI `receive` that first gives a body which was already read, so that the next app can read it too."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _carries_state(body: bytes) -> bool:
    """Tell whether a request body is a JSON object with a field that sets a thread's state."""
    try:
        content = json.loads(body)
    except (ValueError, RecursionError):
        return False
    return isinstance(content, dict) and any(content.get(field) for field in _STATE_FIELDS)


def _error_response(message: str, status: int = 403) -> JSONResponse:
    return JSONResponse({"message": message}, status)


# Authentication


def read_tokens(path: Path) -> dict[str, str]:
    """Read a file with a user's name and a token on each line, and return the names by token."""
    owners = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        match line.split():
            case []:
                pass
            case [first, *_] if first.startswith("#"):
                pass
            case [name, token] if len(token) >= _MIN_TOKEN_LENGTH and token not in owners:
                owners[token] = name
            case _:
                raise InputError(
                    f"{path}:{number}: write a name, then a token of its own of {_MIN_TOKEN_LENGTH} or more characters"
                )
    return owners


auth = Auth()
_token_owners = read_tokens(Path(os.environ[TOKENS_VARIABLE])) if TOKENS_VARIABLE in os.environ else None


@auth.authenticate
async def authenticate(headers: dict[str, str]) -> Auth.types.MinimalUserDict:
    """Return the user whose bearer token the request has, or raise 401. With no token file, everyone is anonymous."""
    if _token_owners is None:
        return {"identity": "anonymous"}
    scheme, _, sent_token = headers.get("authorization", "").partition(" ")
    for token, name in _token_owners.items():
        if scheme.lower() == "bearer" and hmac.compare_digest(sent_token.encode(), token.encode()):
            return {"identity": name}
    raise Auth.exceptions.HTTPException(401, "send a valid token, as Authorization: Bearer TOKEN")
