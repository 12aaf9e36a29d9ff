"""Signals from what sort of file it is, and what sort of request."""

import math
import re

from nodes.ranking.model import Features
from nodes.ranking.query import Query, plain_stems
from nodes.ranking.terms import Term
from nodes.repository.index.contents import IndexedFile
from nodes.repository.kinds import is_client_side, is_migration, is_view, language_of

_SETTINGS = re.compile(r"(?:^|[/_.])(?:config|configuration|settings|options|conf)s?[/_.]", re.I)
_PACKAGE_ROOT = re.compile(r"(?:^|/)(?:__init__|index|mod|lib|main)\.\w+$")


def file_features(file: IndexedFile, query: Query) -> Features:
    language, cues = language_of(file.path), query.cues
    style, view = language == "CSS", is_view(file.path)
    config, migration, settings = file.kind == "config", is_migration(file.path), bool(_SETTINGS.search(file.path))
    return {
        "size": math.log1p(file.length) / 8,
        "definitions": math.log1p(file.names) / 6,
        "depth": min(file.path.count("/"), 8) / 8,
        "is_config": float(config),
        "is_style": float(style),
        "is_view": float(view),
        "is_migration": float(migration),
        "is_package_root": float(bool(_PACKAGE_ROOT.search(file.path))),
        "config_asked": config * cues["configures"],
        "style_asked": style * cues["looks"],
        "view_asked": view * cues["shows"],
        "client_unasked": is_client_side(file.path) * (cues["serves"] > 0),
        "settings_asked": settings * cues["offers_option"],
    }


def request_features(query: Query, terms: list[Term]) -> Features:
    """The same for every file. They tell the model how far to trust each of the other signals."""
    own = [word for word in query.words.values() if not word.suggested_by]
    known = {term.word.stem for term in terms if term.code.counts}
    novel = [word for word in own if word.in_title and word.stem not in known and word.stem not in plain_stems()]
    return {
        "request_length": math.log1p(len(own)) / 5,
        "request_has_code": min(sum(sureness >= 1 for sureness in query.names.values()), 3) / 3,
        "request_weight": math.log1p(sum(term.weight for term in terms)) / 3,
        "request_best_term": max((term.weight for term in terms), default=0) / 4,
        "request_novel": min(len(novel), 2) / 2,
        "request_novel_name": float(any(word.capitalised for word in novel)),
        "request_names": float(any(word.capitalised and word.in_title and not word.written.isupper() for word in own)),
        "request_wish": float(query.asks_for_more),
        "request_adds": float(query.cues["adds"] > 0),
        "request_fixes": float(query.cues["fixes"] > 0),
    }
