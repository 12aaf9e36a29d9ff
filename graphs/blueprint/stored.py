"""Finding stored runs and briefs. None of this needs LangGraph."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from configs.errors import InputError
from configs.options import Options
from configs.reading import MIB, FileProblem, read_text
from nodes.repository.repository import Repository, find_root
from nodes.repository.state_folder import state_folder_for
from nodes.scout.intake import settings_for
from state.brief import Brief
from state.recheck import Recheck
from state.stores.briefs import parse_brief
from state.stores.layout import Layout
from state.stores.runs import RunIsLive, RunRecord, RunStore

BRIEF_SIZE_LIMIT = 50 * MIB

Warn = Callable[[str], None]

_OWN_LOG = re.compile(r"(?:scout|researcher_.*|RECON)_\d{8}_\d{6}_\d{6}\.(?:log|md)")


def stores_for(flags: Options, warn: Warn) -> list[RunStore]:
    """The repository's run store, and then the one of `ask`."""
    if flags.state_dir:
        return [RunStore(Path(os.path.abspath(flags.state_dir)), warn)]
    warnings: list[str] = []
    folders = [state_folder_for(root, warnings) for root in (find_root(Path(flags.repo or ".")), None)]
    for warning in warnings:
        warn(warning)
    return [RunStore(folder, warn) for folder in folders]


def runs_in(stores: list[RunStore]) -> list[tuple[RunStore, RunRecord]]:
    """Newest first."""
    return sorted(((store, record) for store in stores for record in store.records()), key=lambda run: -run[1].created)


def find_run(run_id: str | None, flags: Options, warn: Warn, *, resumable: bool = False) -> tuple[RunStore, RunRecord]:
    stores = stores_for(flags, warn)
    if run_id:
        found = [(store, record) for store in stores if (record := store.record(run_id))]
    else:
        found = [(s, r) for s, r in runs_in(stores) if (r.resumable if resumable else r.status != "unfinished")]
    if found:
        return next(((store, record) for store, record in found if not store.is_live(record.run_id)), found[0])
    what = f"run {run_id}" if run_id else "unfinished or partial run" if resumable else "finished run"
    raise InputError(f"there is no {what} in {stores[0].layout.root}; `blueprint runs` lists them")


def find_brief(run_id: str | None, flags: Options, warn: Warn) -> Brief:
    """The brief of a run, by default of the latest that has one. Runs in Studio leave only their saved brief."""
    try:
        store, record = find_run(run_id, flags, warn)
    except InputError:
        saved = [store.layout.brief_files(run_id or "").json for store in stores_for(flags, lambda _: None)]
        if run_id and (path := next(filter(Path.is_file, saved), None)):
            return read_brief(path)
        raise
    text = store.brief_json(record.run_id)
    if not text:
        raise InputError(f"run {record.run_id} has no brief yet; finish it with `blueprint resume {record.run_id}`")
    return parse_brief(text, f"run {record.run_id}")


def check_brief(target: Brief | str | None, flags: Options, warn: Warn) -> Recheck:
    """`target` is a brief, its run's id or its JSON file; by default, the latest run."""
    from nodes.review.recheck import recheck

    if isinstance(target, Brief):
        brief, repo = target, flags.repo or target.repository.root
    elif target and (target.lower().endswith(".json") or os.path.isfile(target)):
        # A file may come from anywhere, so it has no say in which folder is read.
        brief, repo = read_brief(Path(target)), flags.repo
    else:
        brief = find_brief(target, flags, warn)
        repo = flags.repo or (brief.repository.root if flags.state_dir else None)
    warnings: list[str] = []
    settings = settings_for(flags.model_copy(update={"repo": repo, "ask": not brief.scout}), {}, warnings)
    for warning in warnings:
        warn(warning)
    options = settings.options
    repository = Repository(Path(options.repo), settings.research.scout.skip_dirs) if options.repo else None
    return recheck(brief, repository, Layout(Path(options.state_dir or ".")).scout, options)


def read_brief(path: Path) -> Brief:
    try:
        return parse_brief(read_text(path, limit=BRIEF_SIZE_LIMIT), str(path))
    except FileProblem as problem:
        raise InputError(str(problem)) from problem


def prune(store: RunStore, before: float, keep: int, unfinished: bool) -> tuple[list[str], int]:
    """Remove old runs, logs and RECON reports. Gives the ids of the runs, and the number of other files."""
    removed = []
    for record in store.records()[keep:]:
        if record.created < before and (unfinished or not record.resumable):
            try:
                with store.holding(record.run_id):
                    store.discard(record.run_id)
            except RunIsLive:
                continue
            for file in reversed(store.layout.brief_files(record.run_id)):
                file.unlink(missing_ok=True)
            removed.append(record.run_id)
    logs = [path for folder in ("logs/research", "scout") for path in (store.layout.root / folder).glob("*")]
    old = [path for path in logs if _OWN_LOG.fullmatch(path.name) and path.stat().st_mtime < before]
    for path in old:
        path.unlink(missing_ok=True)
    return removed, len(old)
