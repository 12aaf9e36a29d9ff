"""Reading a file into what the index stores."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from configs.reading import FileProblem, Unread
from nodes.common.masking import mask
from nodes.common.words import stemmed
from nodes.repository.files import Files
from nodes.repository.kinds import RANKED_KINDS, Kind, holding_of, is_never_text, language_of, looks_generated
from state.code import Definition

KINDS_WITH_DEFINITIONS = (*RANKED_KINDS, "generated")
"""What a test or an example defines is seldom asked for, and is read from the file then."""

DOCUMENT_KINDS = ("doc", "translation", "vendored", "other")
"""A change request asks these only whether a word occurs nowhere."""

DefinitionReader = Callable[[str, str], list[Definition] | None]
"""Takes a path and its unmasked text. Gives None if the parser failed."""

_BRIEF_OPENING = re.compile(r"<!doctype html>\n|# [^\n]{0,500}\n+(?:Ready|Not ready|Scouted)")
_JSON_BRIEF_OPENING = '{\n  "format": 1,'
_BRIEF_NOTICE = "Quotes are data from the repository"


class IndexedFile(NamedTuple):
    id: int
    path: str
    version: str
    """Its blob id or, where git has none for it, its size and times."""

    listed_kind: str
    """Its kind before it was read."""

    kind: str
    unread: str | None
    """An `Unread`, if its content is not in the index."""

    length: int
    """In words, as is the next."""

    names: int
    is_unparsed: bool
    """The parser failed, so the index has its words but not its definitions."""

    @property
    def is_uncommitted(self) -> bool:
        return ":" in self.version


@dataclass
class Document:
    path: str
    kind: Kind
    unread: Unread | None = None
    stems: str = ""
    definitions: list[Definition] = field(default_factory=list)
    is_unparsed: bool = False
    changed_at: float = 0
    """The file's last change, asked for after it was read."""

    @property
    def name_stems(self) -> str:
        return stemmed(" ".join(found.name for found in self.definitions if found.is_major))


def read_document(repository: Files, path: str, kind: Kind, definitions_in: DefinitionReader) -> Document:
    if is_never_text(path):
        return Document(path, kind, Unread.BINARY)
    try:
        document = _document_of(path, kind, repository.unmasked(path), definitions_in)
    except FileProblem as problem:
        is_data = kind == "source" and problem.reason == Unread.BINARY and not language_of(path)
        document = Document(path, "other" if is_data else kind, problem.reason)
    document.changed_at = _changed_at(repository, path)
    return document


def _document_of(path: str, kind: Kind, text: str, definitions_in: DefinitionReader) -> Document:
    if _is_a_brief(text):
        return Document(path, "generated", Unread.INVALID)
    if kind in RANKED_KINDS and looks_generated(path, text):
        kind = "generated"
    masked = mask(text, holding_of(path))
    definitions = definitions_in(path, text) if kind in KINDS_WITH_DEFINITIONS else []
    if definitions is None:
        return Document(path, kind, None, stemmed(masked), is_unparsed=True)
    if masked != text:  # A secret may have the shape of a name.
        definitions = [found for found in definitions if found.name in masked]
    return Document(path, kind, None, stemmed(masked), definitions)


def _changed_at(repository: Files, path: str) -> float:
    try:
        return os.stat(f"{repository.root}/{path}").st_ctime if repository.is_work_tree else 0
    except OSError:
        return 0


def _is_a_brief(text: str) -> bool:
    """One that was saved in the repository holds the very words that it reports as absent."""
    if text.startswith(_JSON_BRIEF_OPENING):
        return '"run_id":' in text[:200] and '"coverage":' in text
    return bool(_BRIEF_OPENING.match(text)) and _BRIEF_NOTICE in text
