"""Reorder the top files by how similar an embedding model finds them to the request."""

import math
from itertools import islice

from nodes.common.embeddings import similarities
from nodes.common.words import words
from nodes.ranking.model import Features, fitted_model
from nodes.ranking.query import Query
from nodes.ranking.ranker import Ranking
from nodes.repository.indexed import IndexedRepository
from nodes.repository.repository import Repository

_MAX_FILES_RERANKED = 25
_MAX_NAMES = 14
_MAX_WORDS_OF_CODE = 45
_MAX_REQUEST_LENGTH = 500


def rerank(query: Query, ranking: Ranking, repository: IndexedRepository) -> dict[str, float]:
    """Return the files' scores after the top files' total is divided anew by embedding similarity, highest first."""
    rows = semantic_features(query, ranking, repository)
    top_total = sum(ranking.files[path] for path in rows)
    scores = ranking.files | {path: top_total * share for path, share in fitted_model("semantic").shares(rows).items()}
    return dict(sorted(scores.items(), key=lambda item: -item[1]))


def semantic_features(query: Query, ranking: Ranking, repository: IndexedRepository) -> dict[str, Features]:
    """Return each top file's present score, and the similarity of its outline and its best passage to the request."""
    paths = list(islice(ranking.files, _MAX_FILES_RERANKED))
    texts = [
        text
        for path in paths
        for text in (_outline_text(path, ranking, repository), _passage_text(path, ranking, repository))
    ]
    cosines = similarities(query.text[:_MAX_REQUEST_LENGTH], texts)
    return {
        path: {"share": math.log(ranking.files[path] + 1e-9), "outline": 10 * outline, "passage": 10 * passage}
        for path, outline, passage in zip(paths, cosines[::2], cosines[1::2], strict=True)
    }


def _outline_text(path: str, ranking: Ranking, repository: IndexedRepository) -> str:
    """Describe a file for the embedding model: its path and the names that it defines, as plain words."""
    names = dict.fromkeys(
        definition.name for definition in [*ranking.best_lines[path].named, *repository.index.symbols(path)]
    )
    return f"{_path_words(path)}: {', '.join(' '.join(words(name)) for name in islice(names, _MAX_NAMES))}"


def _passage_text(path: str, ranking: Ranking, repository: Repository) -> str:
    """Describe a file for the embedding model: its path and the code around its best line, as plain words."""
    line = ranking.best_lines[path].line
    lines = (repository.read(path) or "").split("\n")[max(line - 3, 0) : line + 15]
    return f"{_path_words(path)}: {' '.join(words(' '.join(lines)[:2000])[:_MAX_WORDS_OF_CODE])}"


def _path_words(path: str) -> str:
    """Return the last three parts of a path as plain words."""
    return " ".join(words("/".join(path.split("/")[-3:])))
