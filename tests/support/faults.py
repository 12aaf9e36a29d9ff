"""Make a server fail in the usual ways, each with the words that Blueprint's message should have."""

from tests.support.server import Answer


def _headers(request, length):
    """Send the headers of a successful reply that promises `length` bytes, and no body."""
    request.handler.send_response(200)
    request.handler.send_header("Content-Length", str(length))
    request.handler.end_headers()


def faults(server):
    """Map each fault's name to a route that fails in that way, and the words that should report it."""

    def hang(request):
        server.stopping.wait(20)

    def drip(request):
        _headers(request, 10_000)
        for _ in range(200):
            request.handler.wfile.write(b" ")
            if server.stopping.wait(0.1):
                return

    def cut_off(request):
        _headers(request, 10_000)
        request.handler.wfile.write(b"{")

    return {
        "hang": (hang, "did not answer in time"),
        "drip": (drip, "did not answer in time"),
        "429": (Answer(status=429, headers={"Retry-After": "900"}), "answered 429 and asked to wait 900 s"),
        "5xx": (Answer(status=502), "answered 502"),
        "cut off": (cut_off, "broke the connection"),
        "oversized": (lambda request: _headers(request, 300 * 1024 * 1024), "more than the limit"),
    }


FAULTS = list(faults(None))
