"""What speaks for each file being part of the change: the ranking, the siblings' places, and a reader's terms."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from nodes.change.counterparts import counterparts_of
from nodes.change.footprints import Footprint
from nodes.change.spellings import is_named_in, styles_of
from nodes.change.terrain import Terrain
from nodes.code.resolver import module_name
from nodes.common.words import stems_of
from nodes.ranking.entries import Search
from nodes.ranking.model import Features, fitted
from nodes.ranking.signals.nature import request_features
from nodes.ranking.signals.table import strongest
from nodes.repository.kinds import MANIFESTS, holding_of, is_migration, is_view
from nodes.repository.paths import folder_prefix, stem_of

_LEADERS, _NOMINATED, _COMMITS = 8, 20, 40
_PAIRED = 0.75
"""The chance that the subject's own file changes, and not the sibling's."""

_FROM_THE_RANKING = (
    "changes_with_leaders",
    "follows_leaders",
    "uses_leaders",
    "used_by_leaders",
    "named_like_leaders",
    "pattern_votes",
    "precedent_votes",
    "content",
    "path_words",
    "request_doubt",
)

_Signals = dict[str, dict[str, float]]


def file_chances(
    search: Search, terrain: Terrain, given: Sequence[Footprint], terms: Sequence[str]
) -> dict[str, float]:
    """Largest first. The rules here are for what the fitted changes seldom show."""
    rows = file_features(search, terrain, given, terms)
    chances = fitted("files").chances(rows)
    for path, row in rows.items():
        if terrain.is_small:  # Every file is near every other, so nearness says nothing.
            support = row["belief"] ** 2 + row.get("given", 0)
            chances[path] = min(chances[path], support + row.get("term_share", 0))
    for footprint in given:
        for path, twin in counterparts_of(footprint, search, terrain).items():
            chances[twin], chances[path] = max(chances.get(twin, 0), _PAIRED), chances.get(path, 0) * (1 - _PAIRED)
    return dict(sorted(chances.items(), key=lambda pair: -pair[1]))


def file_features(
    search: Search, terrain: Terrain, given: Sequence[Footprint], terms: Sequence[str]
) -> dict[str, Features]:
    signals: _Signals = defaultdict(lambda: defaultdict(float))
    _add_structure(signals, search, terrain)
    _add_namesakes(signals, search, terrain)
    _add_what_serves_all(signals, search, terrain)
    _add_terms(signals, terms, terrain)
    for footprint in given:
        _add_footprint(signals, footprint, counterparts_of(footprint, search, terrain), terrain)
    beliefs, history = search.ranking.files, search.index.history
    ranks = {path: rank for rank, path in enumerate(beliefs, 1)}
    nominated = [path for signal in signals.values() for path in strongest(signal, _NOMINATED)]
    nominated += signals["given"]
    cues = request_cues(search) | {"base": 1.0, "has_given": float(bool(given)), "has_terms": float(bool(terms))}
    cues |= {"lead": max(beliefs.values(), default=0), "has_history": float(len(history.commits) > 1)}
    cues["in_views"] = sum(belief for path, belief in beliefs.items() if is_view(path))
    rows = {}
    for path in filter(terrain.is_editable, dict.fromkeys([*beliefs, *nominated])):
        belief, ranked = beliefs.get(path, 0), search.ranking.features.get(path, {})
        commits = history.touching.get(path, [])
        rows[path] = (
            cues
            | {name: ranked.get(name, 0) for name in _FROM_THE_RANKING}
            | {name: signal[path] for name, signal in signals.items() if path in signal}
            | {
                "belief": belief**0.5,
                "log_belief": math.log(belief + 1e-4) / 4 + 2.3,
                "rank": ranks.get(path, math.inf) ** -0.5,
                "unranked": float(path not in ranks),
                "activity": math.log1p(sum(1 / (1 + commit.age / 300) for commit in commits)) / 3,
                "size": math.log1p(search.index.by_path[path].length) / 8,
                "is_migration": float(is_migration(path)),
                "is_view": float(is_view(path)),
                "is_catalogue": float(holding_of(path) == "messages"),
                "is_config": float(search.index.kind_of(path) == "config"),
            }
        )
    return rows


def request_cues(search: Search) -> Features:
    cues = {f"asks_{name}": value for name, value in search.query.cues.items()}
    return request_features(search.query, search.ranking.terms) | cues


def _add_structure(signals: _Signals, search: Search, terrain: Terrain) -> None:
    """A component's twin files, what names a leader's module, and what the team changes with a leader."""
    for leader, belief in islice(search.ranking.files.items(), _LEADERS):
        folder, _, name = leader.rpartition("/")
        for path in terrain.files_in(f"{folder}/" if folder else ""):
            if path != leader and stem_of(path) == stem_of(name):
                signals["twin"][path] += belief**0.5
        users = terrain.holders(module_name(leader)) - {leader}
        for path in users if len(users) < _NOMINATED else ():
            signals["user"][path] += belief**0.5 / len(users)
        commits = [each for each in search.index.history.touching.get(leader, [])[:_COMMITS] if len(each.changed) < 30]
        for commit in commits:
            for path in commit.changed:
                if path != leader and terrain.is_editable(path):
                    signals["habit"][path] += belief**0.5 / (len(commits) + 2)


def _add_namesakes(signals: _Signals, search: Search, terrain: Terrain) -> None:
    """A leader's interface or implementation, and its like for another database or layer."""
    for leader, belief in islice(search.ranking.files.items(), _LEADERS):
        name = _plain_name(leader)
        named = [file.path for file in terrain.index.having("paths", name) if terrain.is_editable(file.path)]
        namesakes = [path for path in named if path != leader and _plain_name(path) == name]
        for path in namesakes if len(namesakes) < _NOMINATED else ():
            signals["namesake"][path] += (belief / len(namesakes)) ** 0.5


def _plain_name(path: str) -> list[str]:
    return [stem for stem in stems_of(stem_of(path)) if stem not in ("i", "impl")]


def _add_what_serves_all(signals: _Signals, search: Search, terrain: Terrain) -> None:
    """The catalogue of the leading views, and the leaders' manifest. They seldom have the request's words."""
    leaders = dict(islice(search.ranking.files.items(), _LEADERS))
    touching, wish = terrain.index.history.touching, request_cues(search)["request_wish"]
    for file in terrain.index.by_kind["config"]:
        if holding_of(file.path) == "messages":
            commits = touching.get(file.path, [])[: 2 * _COMMITS]
            served = {path for commit in commits if len(commit.changed) < 30 for path in commit.changed}
            signals["catalogue"][file.path] = sum(leaders[path] for path in served & leaders.keys()) ** 0.5
            signals["catalogue_for_a_wish"][file.path] = signals["catalogue"][file.path] * wish
        elif file.path.rpartition("/")[2] in MANIFESTS:
            folder = folder_prefix(file.path)
            signals["manifest"][file.path] = sum(leaders[path] for path in leaders if path.startswith(folder)) ** 0.5


def _add_terms(signals: _Signals, terms: Sequence[str], terrain: Terrain) -> None:
    for term in terms:
        holders = terrain.holders(term)
        definers = {
            found.path for style in styles_of(term) for found in terrain.index.definitions(style, in_tests=False)
        }
        in_paths = [file.path for file in terrain.index.having("paths", stems_of(term))]
        named = {path for path in in_paths if terrain.is_editable(path) and is_named_in(term, path.rpartition("/")[2])}
        exactly = {
            path for path in named if stems_of(term) in (stems_of(stem_of(path)), stems_of(path.rpartition("/")[2]))
        }
        in_folder = set(filter(terrain.is_editable, in_paths)) - named
        found = {"held": holders, "defined": definers, "in_name": named, "is_name": exactly, "in_folder": in_folder}
        for name, paths in found.items():
            for path in paths:
                signals[f"term_{name}"][path] += len(paths) ** -0.5
        for path in holders | named:
            signals["term_share"][path] += 1 / len(terms)
            signals["term_rare"][path] += min(3 / len(holders | named), 1) / 2


def _add_footprint(signals: _Signals, footprint: Footprint, pairs: dict[str, str], terrain: Terrain) -> None:
    """Where the subject has a file of its own, that is the one to change."""
    sites = [site for site in footprint.sites.values() if terrain.is_editable(site.path)]
    for path in terrain.holders(footprint.member.name):
        signals["given_word"][path] = len(terrain.holders(footprint.member.name)) ** -0.25
    for site in sites:
        path, is_own = pairs.get(site.path, site.path), site.is_own or is_migration(site.path)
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
