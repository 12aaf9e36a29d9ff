"""Telling what this user's Blueprint stored from what came with a repository."""

import hmac
import os
import tempfile
from contextlib import suppress

from configs.user_files import user_state_folder

_KEY_BYTES = 32


def sign(content: str) -> str:
    """Empty if the user's folder can hold no key. Nothing then counts as sealed."""
    key = _key()
    return hmac.new(key, content.encode("utf-8", "replace"), "sha256").hexdigest() if key else ""


def has_valid_signature(content: str, seal: str) -> bool:
    return bool(seal) and hmac.compare_digest(seal.encode("utf-8", "replace"), sign(content).encode())


def _key() -> bytes:
    path = user_state_folder() / "seal.key"
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft, suppress(FileExistsError):
                draft.write(os.urandom(_KEY_BYTES))
                os.link(draft.name, path)  # Of two processes that make a key at once, one wins whole.
        return path.read_bytes()
    except OSError:
        return b""
