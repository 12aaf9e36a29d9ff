"""Reading a settings file of the user's, or an index's reply, that is XML."""

import os
import re
from pathlib import Path

from lxml import etree

from nodes.research.sources.source import SourceUnavailable

_VARIABLE = re.compile(r"\$\{env\.(\w+)\}|%(\w+)%")


def parsed(data: bytes) -> etree._Element:
    """With no entity resolved and nothing fetched. Raises `etree.XMLSyntaxError`."""
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False, no_network=True))


def settings_in(file: Path) -> etree._Element:
    try:
        return parsed(file.read_bytes() if file.is_file() else b"<none/>")
    except (OSError, etree.XMLSyntaxError) as error:
        raise SourceUnavailable(f"the settings in {file} cannot be read; mend that file") from error


def expanded(value: str | None) -> str:
    return _VARIABLE.sub(lambda found: os.environ.get(found[1] or found[2], found[0]), (value or "").strip())
