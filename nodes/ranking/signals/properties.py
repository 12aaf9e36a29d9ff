"""Signals from what sort of file it is, and what sort of request."""

import math
import re

from nodes.ranking.model import Features
from nodes.ranking.query import NAME_AS_CODE, Query, generic_stems
from nodes.ranking.terms import Term
from nodes.repository.index.contents import IndexedFile
from nodes.repository.kinds import is_client_side, is_migration, is_view, language_of

_SETTINGS = re.compile(r"(?:^|[/_.])(?:config|configuration|settings|options|conf)s?[/_.]", re.I)
_PACKAGE_ROOT = re.compile(r"(?:^|/)(?:__init__|index|mod|lib|main)\.\w+$")


def file_features(file: IndexedFile, query: Query) -> Features:
    """Measure what sort of file this is: its size, its depth, and whether it is a style, view, migration or the like.

    The `*_asked` signals are high when the request's title hints at that sort of file. `client_unasked` marks front-end
    code when the title is about the server.
    """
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
    """Measure what sort of request this is: its length, whether it has code or unknown names, and if it adds or fixes.

    These are the same for every file. They tell the model how far to trust each of the other signals.
    """
    written = [word for word in query.words.values() if not word.suggested_by]
    in_code = {term.word.stem for term in terms if term.code.counts}
    novel = [
        word for word in written if word.in_title and word.stem not in in_code and word.stem not in generic_stems()
    ]
    return {
        "request_length": math.log1p(len(written)) / 5,
        "request_has_code": min(sum(confidence >= NAME_AS_CODE for confidence in query.names.values()), 3) / 3,
        "request_weight": math.log1p(sum(term.weight for term in terms)) / 3,
        "request_best_term": max((term.weight for term in terms), default=0) / 4,
        "request_novel": min(len(novel), 2) / 2,
        "request_novel_name": float(any(word.capitalised for word in novel)),
        "request_names": float(
            any(word.capitalised and word.in_title and not word.written.isupper() for word in written)
        ),
        "request_wish": float(query.asks_for_feature),
        "request_adds": float(query.cues["adds"] > 0),
        "request_fixes": float(query.cues["fixes"] > 0),
    }
