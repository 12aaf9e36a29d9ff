"""Runs an MCP server, and passes on its messages up to a size: python reply_limiter.py LIMIT CAUSE COMMAND...

The client gathers a whole message before anyone can measure it. This is a program, so it imports nothing of ours.
"""

import json
import re
import signal
import subprocess
import sys

_ID = re.compile(rb'"id" ?: ?(\d{1,20}|"[\w-]{1,80}")')
_EDGE_BYTES = 200  # The id of an oversized message is looked for in this many bytes at each end.
_INTERNAL_ERROR = -32603


def main(limit: int, cause: str, command: list[str]) -> int:
    """Run an MCP server, and copy its output line by line. Return its exit status.

    A message over `limit` bytes is replaced with a JSON-RPC error that has the same id, and `cause` as its text.
    """
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        # Signals go to the whole process group. Outliving the server lets this process collect it.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        assert server.stdout
        while message := server.stdout.readline(limit):
            if len(message) == limit and not message.endswith(b"\n"):
                start = message[:_EDGE_BYTES]
                end = b""
                while not end.endswith(b"\n") and (piece := server.stdout.readline(limit)):
                    end = (end + piece[-_EDGE_BYTES:])[-_EDGE_BYTES:]
                ids = _ID.findall(start)[:1] or _ID.findall(end)[-1:] or [b"null"]
                refusal = {
                    "jsonrpc": "2.0",
                    "id": json.loads(ids[0]),
                    "error": {"code": _INTERNAL_ERROR, "message": cause},
                }
                message = f"{json.dumps(refusal)}\n".encode()
            sys.stdout.buffer.write(message)
            sys.stdout.buffer.flush()
    return server.returncode


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2], sys.argv[3:]))
