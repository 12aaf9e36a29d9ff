"""Starting and resuming runs. A run is on record before the slow import of LangGraph, so it can be resumed at once."""

import asyncio
import os
import shlex
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from configs.errors import Advice, BlueprintError, InputError
from configs.options import Options
from configs.settings import resolve_settings
from graphs.blueprint.stored import find_run, store_to_work_in
from nodes.common.masking import mask
from nodes.repository.repository import find_root
from nodes.scout.intake import prepare_run, storable_flags
from state.brief import Brief
from state.conclusion import Conclusion
from state.metrics import Progress
from state.research import Sent
from state.stores.database import DamagedStore
from state.stores.runs import RunRecord, RunStore, parse_brief

# Raise it when a node is renamed or the state changes shape, and migrate the older runs in `_checked`.
GRAPH_VERSION = 1

POWERS = {"model", "agents", "tools", "allow_tools", "task", "sources", "web", "allow_hosts", "relayed", "semantic"}
RESUME_OPTIONS = {"offline", "time_limit", "max_tokens", *POWERS}

Listener = Callable[[Progress], None]


class Run:
    """A run that is on record, or about to be."""

    def __init__(self, store: RunStore, record: RunRecord, is_new: bool, overrides: dict[str, Any]) -> None:
        self.store, self.record, self._is_new, self._overrides = store, record, is_new, overrides
        self._started = time.monotonic()
        self.conclusion: Conclusion | None = None

    @property
    def resume_command(self) -> str:
        flags, root = self.record.flags, self.store.layout.root
        words = ["blueprint", "resume", self.record.run_id]
        if flags.state_dir:
            words += ["--state-dir", str(root)]
        elif flags.repo and flags.repo != os.getcwd():
            words += ["--repo", flags.repo]
        return shlex.join(words)

    async def finish(self, listen: Listener = lambda _: None) -> Brief:
        with self.store.holding(self.record.run_id):
            if self._is_new:
                self._register()
            elif not self.conclusion and (stored := await asyncio.to_thread(self._brief_if_finished)):
                return stored
            listen(Progress(step="run", summary=self.record.run_id))
            try:
                brief = await self._drive(listen)
            except InputError:
                if self._is_new:  # It can never be finished as it was asked, so it must not wait for `resume`.
                    self.store.discard(self.record.run_id)
                raise
            except Exception as error:
                error.add_note(Advice(f"To go on: {self.resume_command}"))
                raise
            self.record.status = brief.status
            self.store.save(self.record, brief)
            self.store.compact(self.record.run_id)
            return brief

    def _register(self) -> None:
        if self.store.record(self.record.run_id):
            raise InputError(f"there is a run {self.record.run_id} already; resume or show it, or choose another id")
        self.store.save(self.record)

    def _brief_if_finished(self) -> Brief | None:
        run_id = self.record.run_id
        try:
            self.record = _checked(self.store.record(run_id) or self.record)
            self.store.check(run_id)
        except DamagedStore as damage:
            self._start_again(damage)
        text = None if self.record.resumable else self.store.brief_json(run_id)
        return parse_brief(text, f"run {run_id}") if text else None

    async def _drive(self, listen: Listener) -> Brief:
        await asyncio.to_thread(import_module, "graphs.blueprint.checkpointed")
        from graphs.blueprint.checkpointed import drive
        from nodes.steps.services import Attempt

        this = Attempt(self._overrides, self._started, tuple(self.record.sent), self._note_sent, self.conclusion)
        path = self.store.path(self.record.run_id)
        try:
            return await drive(path, self.record, this, listen)
        except DamagedStore as damage:
            if self.conclusion:
                raise BlueprintError(f"{damage}, though its brief is whole; research again to conclude") from damage
            self._start_again(f"{damage}, and were set aside as {self.store.set_aside(path).name}")
            return await drive(path, self.record, this, listen)

    def _start_again(self, cause: object) -> None:
        self.store.warn(f"{cause}; the run starts again from its request")
        self.record.status = "unfinished"
        self.store.save(self.record)

    def _note_sent(self, entry: Sent) -> None:
        self.record.sent.append(entry)
        self.store.save(self.record)


def new_run(text: str, flags: Options, warn: Callable[[str], None]) -> Run:
    intake = prepare_run(text, flags)
    options = intake.settings.options
    flags = storable_flags(flags).model_copy(
        update={"run_id": options.run_id, "repo": options.repo, "paths": options.paths}
    )
    record = RunRecord(
        run_id=options.run_id or "",
        request=intake.request.text,
        flags=flags,
        graph_version=GRAPH_VERSION,
        created=time.time(),
    )
    record.sign_with_options(options.model_dump(include=POWERS))
    return Run(RunStore(Path(options.state_dir or "."), warn), record, True, {})


def run_to_resume(run_id: str | None, flags: Options, warn: Callable[[str], None]) -> Run:
    """The run to resume: the one named, or else the repository's latest that is unfinished or partial."""
    store, record = find_run(run_id and mask(run_id), flags, warn, resumable=True)
    store = store_to_work_in(store, record.run_id, flags)
    overrides = _powers_of(record, flags, warn) | storable_flags(flags).model_dump(
        include=RESUME_OPTIONS, exclude_defaults=True
    )
    # The repository or its state folder may have been moved or copied since.
    overrides["state_dir"] = str(store.layout.root)
    overrides |= {"ask": record.flags.ask, "repo": None, "run_id": record.run_id}
    if not record.flags.ask:
        here = flags.repo or (record.flags.repo if flags.state_dir else None)
        overrides["repo"] = record.flags.repo = str(find_root(Path(here or ".").expanduser()))
    return Run(store, record, False, overrides)


def run_to_conclude(run_id: str | None, conclusion: Conclusion, flags: Options, warn: Callable[[str], None]) -> Run:
    """The finished run that is named, or else the repository's latest."""
    if run_id and conclusion.run_id not in (None, run_id):
        raise InputError(f"the conclusion is for run {mask(str(conclusion.run_id))}, not for {mask(run_id)}")
    try:
        _, record = find_run(mask(run_id or conclusion.run_id or ""), flags, warn)
    except InputError as error:
        raise InputError(f"{error}. A conclusion needs the id of a run of `research`; `scout` keeps none") from error
    if record.flags.ask:
        raise InputError(f"run {record.run_id} is of `ask`; a conclusion needs a run on a repository")
    if record.status == "unfinished":
        raise InputError(f"run {record.run_id} has no brief yet; finish it with `resume`, and then conclude")
    run = run_to_resume(record.run_id, flags, warn)
    run.conclusion = conclusion
    return run


def parse_conclusion(given: object) -> Conclusion:
    try:
        return Conclusion.model_validate(given)
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, each['loc'])) or 'the whole'}: {each['msg'].lower()}" for each in error.errors()[:5]
        )
        keys = ", ".join(Conclusion.model_fields)
        raise InputError(
            mask(f"the conclusion was not taken ({'; '.join(faults)}). It is an object with any of: {keys}")
        ) from error


def _powers_of(record: RunRecord, flags: Options, warn: Callable[[str], None]) -> dict[str, Any]:
    """They replace those in the checkpoints, which anyone who had the folder could have written."""
    if record.is_ours:
        return record.powers
    present = resolve_settings(storable_flags(flags), {}, None, []).options.model_copy(update={"relayed": True})
    claimed = record.flags.model_dump(include=POWERS - {"relayed"}, exclude_defaults=True)
    if record.resumable and (lost := [name for name, value in claimed.items() if getattr(present, name) != value]):
        warn(
            f"run {mask(record.run_id)} was stored by another user or an earlier release, so its {', '.join(lost)} "
            "will not be used; give those options to `resume` again"
        )
    return present.model_dump(include=POWERS)


def _checked(record: RunRecord) -> RunRecord:
    if record.graph_version != GRAPH_VERSION and record.resumable:
        raise BlueprintError(
            f"run {record.run_id} was stored by version {record.graph_version} of the graph, and this is version "
            f"{GRAPH_VERSION}; resume it with the Blueprint that started it, or start a new run"
        )
    return record
