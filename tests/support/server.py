"""An HTTP server on loopback whose replies a test supplies."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Received:
    """One HTTP request that the server received."""

    method: str
    path: str
    query: dict
    headers: dict
    body: bytes
    handler: BaseHTTPRequestHandler

    def json(self):
        """Parse the request's body as JSON."""
        return json.loads(self.body)


@dataclass
class Answer:
    """An HTTP response for a route to give. Its body is bytes, text or a JSON value."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class Server:
    """Starts an HTTP server on loopback, and records each request in `received`.

    `routes` maps a path to an Answer, a body (bytes, text or JSON), or a function of the request that returns one. A
    function that returns None has written to `request.handler` itself. `stopping` is set when the test ends.
    """

    def __init__(self, port=0):
        self.routes = {}
        self.received = []
        self.stopping = threading.Event()
        server = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                with contextlib.suppress(ConnectionError):
                    server._serve(self)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

            def log_message(self, *_):
                pass

        self._httpd = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        self.port = self._httpd.server_port
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self._httpd.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def paths(self):
        """Return the path of each request so far, in order."""
        return [request.path for request in self.received]

    def secure(self, context):
        """From now on, speak https with this TLS context."""
        accept = self._httpd.get_request

        def get_request():
            connection, address = accept()
            return context.wrap_socket(connection, server_side=True), address

        self._httpd.get_request = get_request

    def stop(self):
        """Release the routes that are waiting on `stopping`, and shut the server down."""
        self.stopping.set()
        self._httpd.shutdown()
        self._httpd.server_close()

    def _serve(self, handler):
        """Record a request, and send what its route gives, or a 404."""
        url = urlsplit(handler.path)
        body = handler.rfile.read(int(handler.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in handler.headers.items()}
        request = Received(
            handler.command,
            url.path,
            {key: values[0] for key, values in parse_qs(url.query).items()},
            headers,
            body,
            handler,
        )
        self.received.append(request)
        answer = self.routes.get(url.path, Answer(status=404))
        answer = answer(request) if callable(answer) else answer
        if answer is None:
            return
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        content, kind = answer.body, "application/octet-stream"
        if isinstance(content, str):
            content, kind = content.encode(), "text/html; charset=utf-8"
        elif not isinstance(content, bytes):
            content, kind = json.dumps(content).encode(), "application/json"
        handler.send_response(answer.status)
        for name, value in ({"Content-Type": kind, "Content-Length": str(len(content))} | answer.headers).items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(content)
