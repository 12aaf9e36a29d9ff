"""The run store: one SQLite file per run, with its record beside LangGraph's checkpoint tables.

With a file each, runs never wait for one another, and damage costs one run at most.
"""

import json
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError
from sqlite_utils import Database, Migrations

from configs.errors import BlueprintError, InputError
from configs.options import Options
from configs.parsing import FileProblem, parse_json
from state.brief import BRIEF_FORMAT, Brief, Status
from state.research import Sent
from state.stores.database import DamagedStore, NewerStore, files_of, open_store
from state.stores.files import file_stem, timestamp, write_atomically
from state.stores.layout import Layout
from state.stores.signatures import has_valid_signature, sign

RUNS_FORMAT = 1

migrations = Migrations("runs")


@migrations()
def create_run(database: Database) -> None:
    database.table("run").create({"id": str, "record": str, "brief": str}, pk="id")


class RunRecord(BaseModel):
    run_id: str
    request: str
    flags: Options
    graph_version: int
    created: float
    status: Status | Literal["unfinished"] = "unfinished"
    sent: list[Sent] = []
    """Noted before each sending, so that a kill cannot hide it."""

    powers: dict[str, Any] = {}
    """The options that let it run a tool, call a model or reach a host."""

    seal: str = ""

    def sign_with_options(self, powers: dict[str, Any]) -> None:
        self.powers = powers
        self.seal = sign(self._sealed_content)

    @property
    def is_ours(self) -> bool:
        """Whether this user granted its powers. A run that came with the repository may claim any."""
        return has_valid_signature(self._sealed_content, self.seal)

    @property
    def _sealed_content(self) -> str:
        return json.dumps([self.run_id, self.request, self.created, self.powers], sort_keys=True)

    @property
    def resumable(self) -> bool:
        return self.status in ("unfinished", "partial")


class RunIsLive(BlueprintError):
    pass


class RunStore:
    def __init__(self, root: Path, warn: Callable[[str], None]) -> None:
        self.layout, self.warn = Layout(root), warn

    def path(self, run_id: str) -> Path:
        return self.layout.root / "runs" / f"{file_stem(run_id)}.sqlite"

    @contextmanager
    def holding(self, run_id: str) -> Iterator[None]:
        """Be the one process that works on the run. The system frees the lock however the process ends."""
        lock = FileLock(self.layout.folder_for_run(run_id) / f"{file_stem(run_id)}.lock", thread_local=False)
        try:
            lock.acquire(timeout=0.3)  # `is_live` takes the lock for a moment.
        except Timeout as error:
            raise RunIsLive(f"run {run_id} is running in another process") from error
        try:
            yield
        finally:
            lock.release()

    def is_live(self, run_id: str) -> bool:
        try:
            with FileLock(self.path(run_id).with_suffix(".lock"), timeout=0):
                return False
        except Timeout:
            return True
        except OSError:
            return False

    def save(self, record: RunRecord, brief: Brief | None = None) -> None:
        with open_store(self.path(record.run_id), migrations, RUNS_FORMAT) as database, database.atomic():
            database.execute(
                "INSERT INTO run VALUES (?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET record = excluded.record, brief = coalesce(excluded.brief, brief)",
                [record.run_id, record.model_dump_json(), brief and brief.model_dump_json()],
            )

    def record(self, run_id: str) -> RunRecord | None:
        return self._record_in(self.path(run_id))

    def records(self) -> list[RunRecord]:
        """Newest first. A store that cannot be opened is reported and passed over."""
        found = []
        for path in (self.layout.root / "runs").glob("*.sqlite"):
            try:
                found.append(self._record_in(path))
            except (DamagedStore, NewerStore, PermissionError) as problem:
                self.warn(str(problem))
        return sorted(filter(None, found), key=lambda record: -record.created)

    def brief_json(self, run_id: str) -> str | None:
        with self._opened(self.path(run_id)) as database:
            row = database.execute("SELECT brief FROM run").fetchone()
        return str(row[0]) if row and row[0] else None

    def check(self, run_id: str) -> None:
        """Look for damage anywhere in the file, as before its checkpoints are trusted."""
        with self._opened(self.path(run_id)) as database:
            if database.execute("PRAGMA quick_check").fetchone()[0] != "ok":
                raise DamagedStore(f"{self.path(run_id)} is damaged")

    def compact(self, run_id: str) -> None:
        """Keep only the last checkpoint of a run that has ended. The caller holds it."""
        last = "(SELECT max(checkpoint_id) FROM checkpoints)"
        with self._opened(self.path(run_id)) as database:
            with database.atomic():
                for table in ("writes", "checkpoints"):
                    database.execute(f"DELETE FROM {table} WHERE checkpoint_id != {last}")
            with suppress(sqlite3.OperationalError):  # On a full disk the space is only not given back.
                database.execute("VACUUM")

    def copy_to(self, other: "RunStore", run_id: str) -> None:
        """Copy a run, with its checkpoints, to a store that does not have it yet."""
        with other.holding(run_id), self._opened(self.path(run_id)) as database:
            if not other.path(run_id).exists():
                write_atomically(other.path(run_id), database.conn.serialize())

    def is_writable(self, run_id: str) -> bool:
        return _is_writable(self.path(run_id))

    def set_aside(self, path: Path) -> Path:
        aside = path.with_name(f"{path.name}.damaged-{timestamp()}")
        for file in files_of(path):
            file.rename(aside.with_name(aside.name + file.name.removeprefix(path.name)))
        return aside

    def discard(self, run_id: str) -> None:
        """Delete the run. The caller holds it."""
        path = self.path(run_id)
        for file in [*files_of(path), path.with_suffix(".lock")]:
            file.unlink(missing_ok=True)

    def _record_in(self, path: Path) -> RunRecord | None:
        if not os.path.isfile(path):
            return None
        with self._opened(path) as database:
            row = database.execute("SELECT record FROM run").fetchone()
            return RunRecord.model_validate_json(row[0]) if row else None

    @contextmanager
    def _opened(self, path: Path) -> Iterator[Database]:
        if not _is_writable(path):
            with _opened_as_a_copy(path) as database:
                yield database
            return
        try:
            with open_store(path, migrations, RUNS_FORMAT) as database:
                yield database
        except (DamagedStore, ValidationError) as error:
            raise DamagedStore(f"{path} is damaged, and was set aside as {self.set_aside(path).name}") from error


def _is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)


@contextmanager
def _opened_as_a_copy(path: Path) -> Iterator[Database]:
    """Open a temporary copy of a read-only run. SQLite writes beside a file in WAL mode even to read it."""
    with tempfile.TemporaryDirectory(prefix="blueprint-") as folder:
        for file in files_of(path):
            shutil.copyfile(file, Path(folder, file.name))
        try:
            with open_store(Path(folder, path.name), migrations, RUNS_FORMAT) as database:
                yield database
        except (DamagedStore, ValidationError) as error:
            raise DamagedStore(f"{path} is damaged") from error
        except NewerStore as error:
            raise NewerStore(f"{path} was written by a newer Blueprint; upgrade to open it") from error


# Reading a brief that was stored as JSON.


def parse_brief(text: str, name: str) -> Brief:
    try:
        content = parse_json(text, name)
    except FileProblem as problem:
        raise InputError(str(problem)) from problem
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise InputError(f"{name} is not a brief; make one with --json")
    if content["format"] > BRIEF_FORMAT:
        raise InputError(f"{name} was written by a newer Blueprint (format {content['format']}); upgrade to open it")
    try:
        return Brief.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{name} is not a whole brief: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
