"""Signatures that tell what this user's Blueprint stored from what came with a repository."""

import hmac
import os
import tempfile
from contextlib import suppress

from configs.user_files import user_state_folder

_KEY_BYTES = 32


def sign(content: str) -> str:
    """Return the HMAC of `content` under the user's key, or "" if no key can be stored. "" is never valid."""
    key = _signing_key()
    return hmac.new(key, content.encode("utf-8", "replace"), "sha256").hexdigest() if key else ""


def has_valid_signature(content: str, signature: str) -> bool:
    """Whether `signature` was made for `content` with this user's key."""
    return bool(signature) and hmac.compare_digest(signature.encode("utf-8", "replace"), sign(content).encode())


def _signing_key() -> bytes:
    """Return the user's secret key, creating it on first use. It is empty if it cannot be read or stored."""
    path = user_state_folder() / "seal.key"
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft, suppress(FileExistsError):
                draft.write(os.urandom(_KEY_BYTES))
                os.link(draft.name, path)  # A link is atomic, so of two new keys only one is ever seen.
        return path.read_bytes()
    except OSError:
        return b""
