"""Decoding an HTTP reply as its server or its markup says."""

import codecs
import re

from configs.reading import decode
from nodes.common.http import HttpFailure, Response, host_of

_CHARSET = re.compile(rb"""charset\s{0,5}=\s{0,5}["']?([\w-]{1,40})""", re.I)
_NOT_TEXT = ("image/", "audio/", "video/", "font/", "application/pdf", "application/zip", "application/gzip")


def text_of(response: Response) -> str:
    kind = response.headers.get("content-type", "").lower()
    text = None if kind.startswith(_NOT_TEXT) or response.body.startswith(b"%PDF") else _decoded(response.body, kind)
    if text is None:
        raise HttpFailure(f"{host_of(response.url)} sent a file that is not text", response.status)
    return text


def _decoded(body: bytes, kind: str) -> str | None:
    declared = _CHARSET.search(kind.encode(errors="replace")) or ("html" in kind and _CHARSET.search(body[:2048]))
    has_a_mark = body.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    charset = declared[1].decode().lower() if declared and not has_a_mark else None
    return decode(body, "windows-1252" if charset in ("iso-8859-1", "latin1") else charset)  # As browsers do.
