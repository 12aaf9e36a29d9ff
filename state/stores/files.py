"""Writing files atomically, and making safe file names."""

import hashlib
import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, content: str | bytes, *, durable: bool = True) -> None:
    """Write a file so that a crash leaves either the old content or the new. Its permissions are kept.

    With `durable`, the content also outlasts a power cut, which costs a wait for the disk.
    """
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    partial = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}.partial")
    try:
        with partial.open("wb") as file:
            with suppress(FileNotFoundError):
                partial.chmod(path.stat().st_mode & 0o7777)
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def safe_name(text: str, limit: int = 60) -> str:
    """Reduce `text` to letters, digits, `_` and `-`, so that it is safe as part of a file name."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", text).strip("-")[:limit] or "unnamed"


def file_stem(run_id: str) -> str:
    """Return a file name for the run that no other id gives, even on a file system that ignores case."""
    stem = safe_name(run_id).lower()
    return stem if stem == run_id else f"{stem}~{hashlib.sha256(ascii(run_id).encode()).hexdigest()[:10]}"


def timestamp() -> str:
    """Return the present time for use in a file name, to the microsecond so that runs do not clash."""
    seconds, microseconds = divmod(time.time_ns() // 1000, 1_000_000)
    return f"{time.strftime('%Y%m%d_%H%M%S', time.localtime(seconds))}_{microseconds:06}"
