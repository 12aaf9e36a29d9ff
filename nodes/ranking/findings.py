"""The ranked pass over the index: the files, and all that is said about them."""

from collections.abc import Mapping, Sequence
from itertools import chain, islice

from nodes.common.evidence.ledger import Ledger
from nodes.ranking.absences import find_absences, missing_paths
from nodes.ranking.entries import RankingResult, Reason, candidates_after, describe, describe_chosen
from nodes.ranking.observations import innermost_frame
from nodes.ranking.precedents import (
    LikelyChange,
    Precedents,
    as_values,
    choose_precedents,
    earlier_upgrades,
    later_change,
)
from nodes.ranking.query import parse_query
from nodes.ranking.ranker import rank
from nodes.ranking.selection import MOST_FILES, select
from nodes.ranking.spelling import with_typos_mended
from nodes.ranking.sweeps import Sweep, find_sweep
from nodes.ranking.upgrades import find_upgrade
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import kind_of
from state.change import Reading
from state.ranked import FileEntry, FileFindings
from state.request import Request

CONFIDENT = 0.6
"""The score that the first file must have."""


def rank_request(
    request: Request,
    repository: IndexedRepository,
    terms: Sequence[str] = (),
    shortlist: Sequence[str] = (),
) -> RankingResult:
    query = with_typos_mended(parse_query(request, terms), repository)
    return RankingResult(query, rank(query, repository, shortlist), shortlist)


def findings_of(
    request: Request,
    result: RankingResult,
    repository: IndexedRepository,
    ledger: Ledger,
    reading: Reading,
    reasons: Mapping[str, Reason] | None = None,
    likely: LikelyChange | None = None,
    unmatched: Sequence[str] = (),
) -> FileFindings:
    """`reasons` are those that siblings give, and `likely` is what the change map expects of the change."""
    sweep, upgrade = find_sweep(result, repository), find_upgrade(result, repository)
    precedents = choose_precedents(result, repository, likely, reading.drop, is_upgrade=bool(upgrade))
    ordered = select(result, repository, precedents, sweep, upgrade, reasons or {})
    leader = next(iter(ordered), "")
    left_out = {*reading.drop, *(file.path for file in reading.files)}
    described = (
        describe(path, result, repository, ledger, leader, reason)
        for path, reason in ordered.items()
        if path not in left_out
    )
    chosen = (describe_chosen(file, result, repository, ledger) for file in reading.files)
    entries = list(islice(filter(None, chain(chosen, described)), MOST_FILES))
    if upgrade or not entries:
        precedents = earlier_upgrades(upgrade.earlier if upgrade else [])
    for entry in entries:
        entry.sure |= bool(sweep and sweep.is_rename) or bool(upgrade and entry.path in upgrade.declared)
    missing = missing_paths(request, result, repository)
    return FileFindings(
        files=entries,
        candidates=candidates_after(
            entries, [path for path in [*ordered, *result.runners_up] if path not in left_out], result, repository
        )
        if entries
        else [],
        located=bool(entries),
        unmatched=[*missing, *unmatched],
        missing_paths=missing,
        confident=bool(entries) and (bool(sweep) or entries[0].score >= CONFIDENT),
        likely_files=_likely_files(result, entries, precedents, sweep),
        matches=sweep.matches if sweep else [],
        matches_command=sweep.command if sweep else None,
        precedents=as_values(precedents, ledger),
        precedents_agree=bool(precedents.agreeing),
        shared_files=precedents.shared,
        pattern_changed=later_change(precedents, repository, ledger),
        absences=find_absences(request, reading.terms, repository),
        observations=innermost_frame(result, repository, ledger),
        trace_libraries=list(dict.fromkeys(f.library for f in result.ranking.mentions.frames if f.library)),
    )


def _likely_files(result: RankingResult, entries: list[FileEntry], precedents: Precedents, sweep: Sweep | None) -> int:
    """A feature is about as large as the earlier ones of its kind, and a fix takes the files that lead."""
    if sweep:
        return len(sweep.matches)
    leading = sum(entry.score >= entries[0].score / 3 for entry in entries)
    if not precedents.commits or not result.query.asks_for_more:
        return leading
    sizes = sorted(sum(kind_of(path) != "translation" for path in c.changed + c.added) for c in precedents.commits)
    return max(leading, sizes[len(sizes) // 2])
