"""What the embedding model is shown of each shortlisted file, and how its opinion joins the ranking's."""

import math
from itertools import islice

from nodes.common.embeddings import similarities
from nodes.common.words import words
from nodes.ranking.model import Features, fitted_model
from nodes.ranking.query import Query
from nodes.ranking.ranker import Ranking
from nodes.repository.indexed import IndexedRepository
from nodes.repository.repository import Repository

SHORTLIST = 25
_NAMES = 14
_WORDS_OF_CODE = 45
_REQUEST_LIMIT = 500


def rerank(query: Query, ranking: Ranking, repository: IndexedRepository) -> dict[str, float]:
    """The shortlist shares out its belief anew; the files after it keep theirs."""
    rows = semantic_features(query, ranking, repository)
    held = sum(ranking.files[path] for path in rows)
    beliefs = ranking.files | {path: held * share for path, share in fitted_model("semantic").shares(rows).items()}
    return dict(sorted(beliefs.items(), key=lambda item: -item[1]))


def semantic_features(query: Query, ranking: Ranking, repository: IndexedRepository) -> dict[str, Features]:
    paths = list(islice(ranking.files, SHORTLIST))
    texts = [
        text for path in paths for text in (_outline(path, ranking, repository), _passage(path, ranking, repository))
    ]
    cosines = similarities(query.text[:_REQUEST_LIMIT], texts)
    return {
        path: {"belief": math.log(ranking.files[path] + 1e-9), "outline": 10 * outline, "passage": 10 * passage}
        for path, outline, passage in zip(paths, cosines[::2], cosines[1::2], strict=True)
    }


def _outline(path: str, ranking: Ranking, repository: IndexedRepository) -> str:
    """The path and the names, as words."""
    names = dict.fromkeys(found.name for found in [*ranking.spots[path].named, *repository.index.symbols(path)])
    return f"{_path_words(path)}: {', '.join(' '.join(words(name)) for name in islice(names, _NAMES))}"


def _passage(path: str, ranking: Ranking, repository: Repository) -> str:
    line = ranking.spots[path].line
    lines = (repository.read(path) or "").split("\n")[max(line - 3, 0) : line + 15]
    return f"{_path_words(path)}: {' '.join(words(' '.join(lines)[:2000])[:_WORDS_OF_CODE])}"


def _path_words(path: str) -> str:
    return " ".join(words("/".join(path.split("/")[-3:])))
