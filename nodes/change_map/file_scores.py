"""The probability that a change edits each file, from the ranking, the siblings' places and the caller's terms."""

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

FILES_PER_SIGNAL = 20  # Each signal of a hint adds this many candidates to the ranking's.
MAX_FILES_COUNTED = 60  # A term in more files than this has no main file.
MAIN_FILE_LINES = 3
MAIN_FILE_SHARE = 2 / 3

_RANKING_SIGNALS = (
    "changes_with_leaders",
    "follows_leaders",
    "uses_leaders",
    "used_by_leaders",
    "named_like_leaders",
    "pattern_votes",
    "precedent_votes",
    "content",
    "path_words",
)

_Signals = dict[str, dict[str, float]]


def file_chances(
    result: RankingResult, repository: IndexedRepository, siblings: Sequence[TracedSibling], terms: Sequence[str]
) -> dict[str, float]:
    """Estimate the probability that the change edits each candidate file, highest first."""
    return fitted_model("files").chances(file_features(result, repository, siblings, terms))


def file_features(
    result: RankingResult, repository: IndexedRepository, siblings: Sequence[TracedSibling], terms: Sequence[str]
) -> dict[str, Features]:
    """Give the signals of each file that the ranking or a hint puts forward."""
    signals: _Signals = defaultdict(lambda: defaultdict(float))
    _add_terms(signals, terms, repository)
    for footprint in siblings:
        _add_sibling(signals, footprint, repository)
    shares = result.ranking.files
    ranks = {path: rank for rank, path in enumerate(shares, 1)}
    hinted = [path for signal in signals.values() for path in strongest(signal, FILES_PER_SIGNAL)]
    of_the_request = {
        "base": 1.0,
        "has_given": float(bool(siblings)),
        "has_terms": float(bool(terms)),
        "lead": max(shares.values(), default=0),
    }
    rows = {}
    for path in filter(repository.is_editable, dict.fromkeys([*shares, *hinted, *signals["given"]])):
        share, ranked = shares.get(path, 0), result.ranking.features.get(path, {})
        rows[path] = (
            of_the_request
            | {name: ranked.get(name, 0) for name in _RANKING_SIGNALS}
            | {name: signal[path] for name, signal in signals.items() if path in signal}
            | {
                "belief": share**0.5,
                "log_belief": math.log(share + 1e-4) / 4 + 2.3,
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
    """List the files that are the main file of at least half of the terms."""
    counts = Counter(_main_file_of(term, repository) for term in terms)
    return [path for path, count in counts.items() if path and 2 * count >= len(terms)]


def _main_file_of(term: str, repository: IndexedRepository) -> str | None:
    """Find the file that has most of a term's lines, if one does. `paginate_by` counts for `paginate`."""
    paths = sorted(filter(repository.is_editable, repository.files_containing(term)))
    if not paths or len(paths) > MAX_FILES_COUNTED:
        return None
    lines = Counter({path: len({each.line for each in mentions_of(term, repository.text(path))}) for path in paths})
    [(path, count)] = lines.most_common(1)
    return path if count >= max(MAIN_FILE_LINES, MAIN_FILE_SHARE * lines.total()) else None


def _add_terms(signals: _Signals, terms: Sequence[str], repository: IndexedRepository) -> None:
    for term in terms:
        holders = repository.files_containing(term)
        definers = {
            found.path for style in casings_of(term) for found in repository.index.definitions(style, in_tests=False)
        }
        in_paths = [file.path for file in repository.index.having("paths", stems_of(term))]
        named = {
            path for path in in_paths if repository.is_editable(path) and is_named_in(term, path.rpartition("/")[2])
        }
        exactly = {
            path for path in named if stems_of(term) in (stems_of(stem_of(path)), stems_of(path.rpartition("/")[2]))
        }
        in_folder = set(filter(repository.is_editable, in_paths)) - named
        found = {"held": holders, "defined": definers, "in_name": named, "is_name": exactly, "in_folder": in_folder}
        for name, paths in found.items():
            for path in paths:
                signals[f"term_{name}"][path] += len(paths) ** -0.5
        for path in holders | named:
            signals["term_share"][path] += 1 / len(terms)
            signals["term_rare"][path] += min(3 / len(holders | named), 1) / 2


def _add_sibling(signals: _Signals, footprint: TracedSibling, repository: IndexedRepository) -> None:
    sites = [site for site in footprint.sites.values() if repository.is_editable(site.path)]
    for path in repository.files_containing(footprint.member.name):
        signals["given_word"][path] = len(repository.files_containing(footprint.member.name)) ** -0.25
    for site in sites:
        path, is_own = site.path, site.is_own or is_migration(site.path)
        values = {
            "given": float(not is_own),
            "given_own": float(is_own),
            "given_rare": (not is_own) * (2 / len(sites)) ** 0.5,
            "given_whole": float(site.is_whole),
            "given_company": site.company,
            "given_lines": math.log1p(len(site.lines)) / 2,
            "given_home": float(site.path == footprint.member.path and not is_own),
        }
        for name, value in values.items():
            signals[name][path] = max(signals[name][path], value)
