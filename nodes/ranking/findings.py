"""The ranked pass over the index: the files, and all that is said about them."""

from collections.abc import Sequence
from itertools import islice

from nodes.common.evidence.ledger import Ledger
from nodes.ranking.absences import check_things, missing_paths, without_absent_wrappers
from nodes.ranking.entries import Search, describe
from nodes.ranking.existing import already_there
from nodes.ranking.middleware import wraps_everything
from nodes.ranking.observations import observe
from nodes.ranking.precedents import Precedents, as_values, choose_precedents, later_change, with_joint_change
from nodes.ranking.query import parse_query
from nodes.ranking.ranker import rank
from nodes.ranking.selection import MOST_FILES, select
from nodes.ranking.semantic import rerank
from nodes.ranking.spelling import with_typos_mended
from nodes.ranking.sweeps import Sweep, find_sweep
from nodes.ranking.upgrades import find_upgrade
from nodes.repository.index.index import Index
from nodes.repository.kinds import kind_of
from nodes.repository.repository import Repository
from state.ranked import FileEntry, FileFindings
from state.request import Request

CONFIDENT = 0.6
"""The share of the belief that the first file must hold. It is then right four times in five."""


def find_files(
    request: Request,
    repository: Repository,
    index: Index,
    ledger: Ledger,
    extra_terms: Sequence[str] = (),
    shortlist: Sequence[str] = (),
    *,
    semantic: bool = False,
) -> FileFindings:
    query = without_absent_wrappers(with_typos_mended(parse_query(request, extra_terms), index), index)
    while True:
        rebuilds = index.rebuilds
        try:
            ranking = rank(query, repository, index, shortlist)
            if semantic:
                ranking.files = rerank(query, ranking, repository, index)
            findings = _findings(Search(query, ranking, repository, index, ledger, shortlist))
        except KeyError:
            if index.rebuilds == rebuilds:
                raise
        if index.rebuilds == rebuilds:  # Otherwise damage came to light on the way, and the ids have changed.
            return findings


def _findings(search: Search) -> FileFindings:
    things, sweep, upgrade = check_things(search), find_sweep(search), find_upgrade(search)
    by_words = search.is_grounded and not upgrade and not (things.needs_middleware and wraps_everything(search))
    precedents = choose_precedents(search) if by_words else Precedents()
    chosen = select(search, precedents, sweep, upgrade, things.needs_middleware)
    leader = next(iter(chosen), "")
    described = (describe(path, search, leader, reason) for path, reason in chosen.items())
    entries = list(islice(filter(None, described), MOST_FILES))
    if upgrade or not entries:
        precedents = Precedents(upgrade.earlier if upgrade else [])
    elif by_words and not sweep:
        precedents = with_joint_change(precedents, [entry.path for entry in entries], search)
    confident = bool(entries) and (bool(sweep) or entries[0].score >= CONFIDENT)
    return FileFindings(
        files=entries,
        located=bool(entries),
        unmatched=missing_paths(search),
        confident=confident,
        likely_files=_likely_files(search, entries, precedents, sweep),
        matches=sweep.matches if sweep else [],
        matches_command=sweep.command if sweep else None,
        precedents=as_values(precedents, search),
        precedents_agree=bool(precedents.agreeing),
        shared_files=precedents.shared,
        pattern_changed=later_change(precedents, search),
        absences=things.absences,
        already_exists=already_there(search),
        observations=observe(search, entries, things, sweep.name if sweep else ""),
        trace_libraries=list(dict.fromkeys(f.library for f in search.ranking.mentions.frames if f.library)),
    )


def _likely_files(search: Search, entries: list[FileEntry], precedents: Precedents, sweep: Sweep | None) -> int:
    """A feature is about as large as the earlier ones of its kind, and a fix takes the files that lead."""
    if sweep:
        return len(sweep.matches)
    leading = sum(entry.score >= entries[0].score / 3 for entry in entries)
    if not precedents.commits or not search.query.asks_for_more:
        return leading
    sizes = sorted(sum(kind_of(path) != "translation" for path in c.changed + c.added) for c in precedents.commits)
    return max(leading, sizes[len(sizes) // 2])
