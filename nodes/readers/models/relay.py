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

    def __init__(self, http: Http, what: str, key: str) -> None:
        self.http, self._what, self._key = http, what, key

    async def handle_async_request(self, request: Any) -> Any:
        headers = {name: value for name, value in request.headers.items() if not name.startswith(_NOT_PASSED_ON)}
        body = json.loads(await request.aread())
        reply = await self.http.request(request.method, str(request.url), what=self._what, headers=headers, body=body)
        if not 200 <= reply.status < 300:
            raise HttpFailure(f"{host_of(reply.url)} answered {reply.status}{self._detail(reply)}", reply.status)
        library = sys.modules[type(request).__module__.partition(".")[0]]
        return library.Response(reply.status, headers={"content-type": "application/json"}, content=reply.body)

    def hide(self, text: str) -> str:
        """`text` without the provider's key, whatever that looks like, or any other credential."""
        return mask(text.replace(self._key, MASK) if len(self._key) >= _SHORTEST_KEY else text)

    def _detail(self, reply: Response) -> str:
        if reply.status == 401:  # Servers repeat a part of the key that they refuse.
            return ""
        try:
            problem = reply.json()
        except HttpFailure:
            return ""
        for field in ("error", "message", "detail"):
            problem = problem.get(field, problem) if isinstance(problem, dict) else problem
        return f" ({' '.join(self.hide(problem).split())[:_DETAIL_LIMIT]})" if isinstance(problem, str) else ""
