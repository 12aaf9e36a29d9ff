"""The probability that a change edits each file, from the ranking, the places of the things to copy, and the caller's
terms.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from nodes.change_map.siblings import TracedSibling
from nodes.common.spellings import casings_of, is_named_in, mentions_of
from nodes.common.words import stems_of
from nodes.ranking.entries import RankingResult
from nodes.ranking.model import Features, fitted_model, strongest
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import is_migration, is_view, text_kind_of
from nodes.repository.paths import stem_of

_FILES_PER_SIGNAL = 20  # Each signal of a hint adds this many candidates to the ranking's.
_MAX_FILES_COUNTED = 60  # A term in more files than this has no main file.
_MIN_MAIN_FILE_LINES = 3
_MIN_MAIN_FILE_SHARE = 2 / 3

_RANKING_SIGNALS = (
    "changes_with_top_files",
    "follows_top_files",
    "uses_top_files",
    "used_by_top_files",
    "named_like_top_files",
    "pattern_votes",
    "precedent_votes",
    "content",
    "path_words",
)

_Signals = dict[str, dict[str, float]]


def score_files(
    result: RankingResult, repository: IndexedRepository, siblings: Sequence[TracedSibling], terms: Sequence[str]
) -> dict[str, float]:
    """Estimate the probability that the change edits each candidate file, highest first."""
    return fitted_model("files").chances(file_features(result, repository, siblings, terms))


def file_features(
    result: RankingResult, repository: IndexedRepository, siblings: Sequence[TracedSibling], terms: Sequence[str]
) -> dict[str, Features]:
    """Return the features of each file that the ranking, a search term or a sibling (a thing to copy) puts forward.

    They measure how the ranking scored the file, how the terms and siblings occur in it, how often it changes, its size
    and its kind. The constants only bring the values to about 0 to 1 for the fitted model.
    """
    signals: _Signals = defaultdict(lambda: defaultdict(float))
    _add_term_signals(signals, terms, repository)
    for sibling in siblings:
        _add_sibling_signals(signals, sibling, repository)
    shares = result.ranking.files
    ranks = {path: rank for rank, path in enumerate(shares, 1)}
    hinted = [path for signal in signals.values() for path in strongest(signal, _FILES_PER_SIGNAL)]
    request_features = {
        "base": 1.0,
        "has_given": float(bool(siblings)),
        "has_terms": float(bool(terms)),
        "lead": max(shares.values(), default=0),
    }
    rows = {}
    for path in filter(repository.is_editable, dict.fromkeys([*shares, *hinted, *signals["given"]])):
        share, ranking_features = shares.get(path, 0), result.ranking.features.get(path, {})
        rows[path] = (
            request_features
            | {name: ranking_features.get(name, 0) for name in _RANKING_SIGNALS}
            | {name: signal[path] for name, signal in signals.items() if path in signal}
            | {
                "share": share**0.5,
                "log_share": math.log(share + 1e-4) / 4 + 2.3,
                "rank": ranks.get(path, math.inf) ** -0.5,
                "unranked": float(path not in ranks),
                "activity": math.log1p(repository.history.activity(path)) / 3,
                "size": math.log1p(repository.index.by_path[path].length) / 8,
                "is_migration": float(is_migration(path)),
                "is_view": float(is_view(path)),
                "is_catalogue": float(text_kind_of(path) == "messages"),
                "is_config": float(repository.index.kind_of(path) == "config"),
            }
        )
    return rows


def main_files(terms: Sequence[str], repository: IndexedRepository) -> list[str]:
    """List the files that are the main file (the one with most of a term's lines) of at least half of the terms."""
    counts = Counter(_main_file_of(term, repository) for term in terms)
    return [path for path, count in counts.items() if path and 2 * count >= len(terms)]


def _main_file_of(term: str, repository: IndexedRepository) -> str | None:
    """Find the file that has most of a `--term`'s lines, if one does. `paginate_by` counts for `paginate`."""
    paths = sorted(filter(repository.is_editable, repository.files_containing(term)))
    if not paths or len(paths) > _MAX_FILES_COUNTED:
        return None
    lines = Counter({path: len({each.line for each in mentions_of(term, repository.text(path))}) for path in paths})
    [(path, count)] = lines.most_common(1)
    return path if count >= max(_MIN_MAIN_FILE_LINES, _MIN_MAIN_FILE_SHARE * lines.total()) else None


def _add_term_signals(signals: _Signals, terms: Sequence[str], repository: IndexedRepository) -> None:
    """Add to `signals` how each file matches the caller's search terms.

    The `term_*` signals measure whether a term is in the file's text, is defined there, is part or all of its name, or
    is in its folder's name. A match counts for less the more files share it.
    """
    for term in terms:
        containing = repository.files_containing(term)
        defining = {
            definition.path
            for style in casings_of(term)
            for definition in repository.index.definitions(style, in_tests=False)
        }
        in_paths = [file.path for file in repository.index.files_with_stems("paths", stems_of(term))]
        in_file_name = {
            path for path in in_paths if repository.is_editable(path) and is_named_in(term, path.rpartition("/")[2])
        }
        is_file_name = {
            path
            for path in in_file_name
            if stems_of(term) in (stems_of(stem_of(path)), stems_of(path.rpartition("/")[2]))
        }
        in_folder = set(filter(repository.is_editable, in_paths)) - in_file_name
        paths_by_match = {
            "held": containing,
            "defined": defining,
            "in_name": in_file_name,
            "is_name": is_file_name,
            "in_folder": in_folder,
        }
        for name, paths in paths_by_match.items():
            for path in paths:
                signals[f"term_{name}"][path] += len(paths) ** -0.5
        for path in containing | in_file_name:
            signals["term_share"][path] += 1 / len(terms)
            signals["term_rare"][path] += min(3 / len(containing | in_file_name), 1) / 2


def _add_sibling_signals(signals: _Signals, sibling: TracedSibling, repository: IndexedRepository) -> None:
    """Add to `signals` how a sibling (an existing thing to copy) occurs in each file. The highest value counts.

    The `given_*` signals measure whether the file is the sibling's own (to copy, not to edit) or declares it, how few
    files have it, whether it has the whole name, on how many lines, and how much of the sibling's family is there too.
    """
    editable = [place for place in sibling.places.values() if repository.is_editable(place.path)]
    for path in repository.files_containing(sibling.member.name):
        signals["given_word"][path] = len(repository.files_containing(sibling.member.name)) ** -0.25
    for place in editable:
        path, is_own_file = place.path, place.is_own_file or is_migration(place.path)
        values = {
            "given": float(not is_own_file),
            "given_own": float(is_own_file),
            "given_rare": (not is_own_file) * (2 / len(editable)) ** 0.5,
            "given_whole": float(place.is_whole),
            "given_company": place.family_share,
            "given_lines": math.log1p(len(place.lines)) / 2,
            "given_home": float(place.path == sibling.member.path and not is_own_file),
        }
        for name, value in values.items():
            signals[name][path] = max(signals[name][path], value)
