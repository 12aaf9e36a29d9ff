"""The ranked pass over the index: the files, and all that is said about them."""

import os
from collections.abc import Mapping, Sequence
from itertools import chain, groupby, islice

from nodes.common.evidence import Ledger
from nodes.common.spellings import spelling_key, word_splits
from nodes.common.text_patterns import PROPER_NAME
from nodes.common.words import mentions, stem, stems_of, words
from nodes.ranking.entries import RankingResult, Reason, candidates_after, describe, describe_chosen
from nodes.ranking.precedents import (
    LikelyChange,
    Precedents,
    as_values,
    choose_precedents,
    earlier_upgrades,
    later_change,
)
from nodes.ranking.query import parse_query, plain_stems, stop_stems, with_typos_mended
from nodes.ranking.ranker import rank
from nodes.ranking.selection import MOST_FILES, Sweep, find_sweep, select
from nodes.ranking.signals.mentions import PathFinder
from nodes.ranking.upgrades import find_upgrade
from nodes.repository.git import GitError
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import kind_of, language_of
from state.findings import CommitTitle, InnermostFrame
from state.ranked import Absence, AgentChoices, FileEntry, FileFindings, Observation
from state.request import Purpose, Request

# The names and files that a request gives, and that are not in the repository.


MAX_ABSENT = 4
TITLE_CASE_SHARE = 0.7  # If more of a title's words are capitalised, a capital is no sign of a name.


def find_absences(request: Request, terms: Sequence[str], repository: IndexedRepository) -> list[Absence]:
    """List the title's names, and the terms that the request itself uses, that no file has in any spelling."""
    if not (repository.index.complete and repository.index.files_searched):
        return []
    # A dotted word may be a value, such as a file or a host, and code can spread a qualified name over several lines.
    names = [name for name in request.names if name in request.title and name.replace("-", "_").isidentifier()]
    if not request.is_repair:  # The proper names of a bug report are its circumstances: a browser, a customer.
        names += proper_names(request)
    names += [term for term in terms if mentions(request.prose, term) and "." not in term]
    distinct = {spelling_key(name): name for name in reversed(names)}
    absent = [name for name in dict.fromkeys(names) if name in distinct.values() and _occurs_nowhere(name, repository)]
    return [Absence(terms=[name], files_searched=repository.index.files_searched) for name in absent[:MAX_ABSENT]]


def proper_names(request: Request) -> list[str]:
    """List the proper names in the title's own words. Capitalised words side by side are one name."""
    said = request.title.split()
    if sum(word[0].isupper() for word in said) > TITLE_CASE_SHARE * len(said):
        return []
    capitalised = set(PROPER_NAME.findall(request.title)) & set(PROPER_NAME.findall(request.prose))
    pieces = request.title.replace(",", " ,").replace(". ", " . ").rstrip(".?!").split()
    runs = [" ".join(run) for is_name, run in groupby(pieces, capitalised.__contains__) if is_name]
    return [name for name in dict.fromkeys(runs) if _is_distinctive(name)]


def missing_paths(request: Request, result: RankingResult, repository: IndexedRepository) -> list[str]:
    """List the source files, configuration and documents that the request names, and that do not exist."""
    if repository.scope:
        return []
    finder = PathFinder(repository.paths)
    traced = {frame.written for frame in result.ranking.mentions.frames}
    missing = []
    for path in request.paths:
        found, shared = finder.best(path)
        exists = (found and shared > path.count("/")) or os.path.lexists(repository.root / path)
        if not exists and path not in traced and _is_project_file(path, request):
            missing.append(path)
    return missing[:MAX_ABSENT]


def _is_project_file(path: str, request: Request) -> bool:
    """Say whether a path is meant as a file of the project, and not as a product or as an example of input."""
    if path.startswith(("/", "..")):
        return False
    if "/" in path:
        return bool(language_of(path)) or ("." in path.rpartition("/")[2] and kind_of(path) in ("config", "doc"))
    is_product = path.endswith(".js")  # Such as Node.js.
    return bool(language_of(path)) and not is_product and request.purpose != Purpose.COMPLAINT


def _is_distinctive(name: str) -> bool:
    return any(stem(word) not in plain_stems() and stem(word) not in stop_stems() for word in words(name))


def _occurs_nowhere(name: str, repository: IndexedRepository) -> bool:
    spellings = [name, *word_splits(name)]
    return bool(words(name)) and not any(
        repository.index.occurs(each) or repository.index.having("paths", stems_of(each)) for each in spellings
    )


# What a stack trace in the request says about the code.


_BLAME_SECONDS = 10


def innermost_frame(result: RankingResult, repository: IndexedRepository, ledger: Ledger) -> list[Observation]:
    """Say which line of the project a pasted trace ends in, and which commit last changed it."""
    frame = next((frame for frame in result.ranking.mentions.frames if frame.path and frame.line), None)
    if not frame or not frame.path:
        return []
    finding = InnermostFrame(path=frame.path, line=frame.line)
    evidence = repository.cite(ledger, frame.path, frame.line)
    if evidence and (blamed := _last_commit_of(frame.path, frame.line, repository, ledger)):
        finding.last_change, cited = blamed
        evidence += cited
    return [Observation(finding=finding, evidence=evidence)] if evidence else []


def _last_commit_of(
    path: str, line: int, repository: IndexedRepository, ledger: Ledger
) -> tuple[CommitTitle, list[str]] | None:
    git = repository.git
    if not git or not repository.is_work_tree:
        return None
    try:
        flags = ["--porcelain", "--no-ignore-revs-file", f"-L{line},{line}"]
        sha = git.text("blame", *flags, "--", path, timeout=_BLAME_SECONDS).partition(" ")[0]
        subject = git.text("log", "-1", "--format=%B", sha, "--").strip().partition("\n")[0]
    except GitError:  # The line is not committed yet, or this copy lacks the file's past.
        return None
    return CommitTitle(sha=sha, subject=subject), ledger.cite_commit(sha, subject)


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
    reading: AgentChoices,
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
