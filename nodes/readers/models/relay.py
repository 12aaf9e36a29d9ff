"""A transport that sends a provider's requests through our own HTTP client.

The providers' libraries differ in what they retry and raise, read replies of any size, and follow redirects with the
key in hand. Through this, all of them keep the rules that every other request keeps.
"""

import json
import sys
from typing import Any

from nodes.common.http import Http, HttpFailure, Response, host_of
from nodes.common.masking import MASK, mask

_DETAIL_LIMIT = 240
_SHORTEST_KEY = 8
_NOT_PASSED_ON = ("host", "content-length", "accept-encoding", "connection", "x-stainless-")


class Relay:
    """It serves httpx and httpx2 alike, since the libraries are built on either."""

    def __init__(self, http: Http, what: str, key: str, older_limit: bool = False) -> None:
        """With `older_limit` the reply's limit is sent as `max_tokens`, the only name that many servers know."""
        self.http, self._what, self._key, self._older_limit = http, what, key, older_limit

    async def handle_async_request(self, request: Any) -> Any:
        headers = {name: value for name, value in request.headers.items() if not name.startswith(_NOT_PASSED_ON)}
        body = json.loads(await request.aread())
        is_renamed = self._older_limit and "max_completion_tokens" in body
        older = {"max_tokens" if name == "max_completion_tokens" else name: value for name, value in body.items()}
        reply = await self._send(request, headers, older if is_renamed else body)
        if is_renamed and reply.status in (400, 422) and b"max_tokens" in reply.body:
            self._older_limit = False
            reply = await self._send(request, headers, body)
        if not 200 <= reply.status < 300:
            reason = self._reason(reply.status, reply.body)
            raise HttpFailure(f"{host_of(reply.url)} answered {reply.status}{reason}", reply.status)
        library = sys.modules[type(request).__module__.partition(".")[0]]
        return library.Response(reply.status, headers={"content-type": "application/json"}, content=reply.body)

    def hide(self, text: str) -> str:
        """`text` without the provider's key, whatever that looks like, or any other credential."""
        return mask(text.replace(self._key, MASK) if len(self._key) >= _SHORTEST_KEY else text)

    async def _send(self, request: Any, headers: dict[str, str], body: Any) -> Response:
        try:
            return await self.http.request(
                request.method, str(request.url), what=self._what, headers=headers, body=body
            )
        except HttpFailure as failure:
            if not failure.body:
                raise
            raise HttpFailure(f"{failure}{self._reason(failure.status, failure.body)}", failure.status) from failure

    def _reason(self, status: int | None, body: bytes) -> str:
        if status == 401:  # Servers repeat a part of the key that they refuse.
            return ""
        try:
            problem = json.loads(body)
        except (ValueError, RecursionError):
            problem = "" if b"<" in body else body[:2000].decode(errors="replace")
        for field in ("error", "message", "detail", "msg"):
            problem = problem[0] if isinstance(problem, list) and problem else problem
            problem = problem.get(field, problem) if isinstance(problem, dict) else problem
        is_said = isinstance(problem, str) and problem.strip()
        return f" ({' '.join(self.hide(problem).split())[:_DETAIL_LIMIT]})" if is_said else ""
