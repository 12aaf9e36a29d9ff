"""Checks of what Blueprint needs from the machine that it runs on."""

import re
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

from configs.errors import BlueprintError
from configs.options import Options
from graphs.blueprint.health.check import Check
from nodes.common.embeddings import load_model
from nodes.common.programs import find_program
from nodes.repository.git import Git, GitError

# Older versions ignore GIT_CONFIG_COUNT, through which a repository's hooks and filters are turned off.
OLDEST_GIT = (2, 31)
LITTLE_ROOM = 200 * 2**20


def check_git(root: Path | None) -> Check:
    if not (program := find_program("git", root)):
        return Check("warning", "git", "not found, so history is not read; install git")
    try:
        version = subprocess.run([program, "--version"], capture_output=True, text=True, timeout=30).stdout.strip()
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
            return Check("failed", "git", f"{version} is too old; install {'.'.join(map(str, OLDEST_GIT))} or newer")
        if not root or not (root / ".git").exists():
            return Check("ok", "git", f"{version}; not in a git repository")
        shallow = Git(root).text("rev-parse", "--is-shallow-repository").strip() == "true"
    except (GitError, OSError, subprocess.TimeoutExpired) as error:
        return Check("failed", "git", str(error))
    if shallow:
        return Check("warning", "git", f"{version}; a shallow clone has few precedents: git fetch --unshallow")
    return Check("ok", "git", f"{version}; reads {root}")


def check_sqlite() -> Check:
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("CREATE VIRTUAL TABLE trial USING fts5(words)")
    except sqlite3.Error:
        return Check("failed", "SQLite", f"{sqlite3.sqlite_version} lacks FTS5; use a Python whose SQLite has it")
    return Check("ok", "SQLite", f"{sqlite3.sqlite_version}, with FTS5")


def check_folder(name: str, folder: Path, remedy: str) -> Check:
    """Tries the nearest folder that exists, so that nothing is left behind."""
    try:
        existing = next(parent for parent in (folder, *folder.parents) if parent.exists())
        with tempfile.TemporaryFile(dir=existing, buffering=0) as file:
            file.write(b"trial")
        free = shutil.disk_usage(existing).free
    except OSError as error:
        return Check("failed", name, f"{folder} cannot be written ({error.strerror}); {remedy}")
    if free < LITTLE_ROOM:
        return Check("warning", name, f"{folder} has only {free // 2**20} MiB free")
    return Check("ok", name, str(folder))


def check_embeddings(options: Options) -> Check:
    if not options.semantic:
        advice = "" if find_spec("onnxruntime") else "in Blueprint's folder, run pip install '.[semantic]', then "
        return Check("off", "embeddings", f"{advice}add --semantic")
    try:
        dimensions = len(load_model(offline=options.offline).embed("trial"))
    except BlueprintError as error:
        return Check("failed", "embeddings", str(error))
    return Check("ok", "embeddings", f"the model loads, and gives {dimensions} dimensions")
