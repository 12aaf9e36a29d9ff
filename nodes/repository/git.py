"""Running git so that the repository's own configuration can start no program and fetch nothing."""

import io
import os
import subprocess
import time
from functools import cached_property
from pathlib import Path

from nodes.common.masking import mask
from nodes.common.programs import find_program

_SAFE_CONFIG = {
    "core.deltaBaseCacheLimit": "16m",  # A log needs few bases at a time, and fresh memory is slow.
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.pager": "",
    "core.quotePath": "false",
    "color.ui": "false",
    "diff.autoRefreshIndex": "false",  # `git diff` would rewrite the index in spite of GIT_OPTIONAL_LOCKS.
    "gc.auto": "0",
    "i18n.logOutputEncoding": "UTF-8",
    "log.follow": "false",
    "log.mailmap": "false",
    "log.showSignature": "false",
    "maintenance.auto": "false",
    "protocol.allow": "never",
    "submodule.recurse": "false",
}
_SAFE_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_FLUSH": "0",  # Otherwise a log wakes its reader for each commit.
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
# The user's own settings, such as safe.directory. Ours are given as flags, which override them.
_USER_PREFIXES = ("GIT_CONFIG_", "GIT_EXEC_PATH")
_SAFE_FLAGS = {
    "blame": ["--no-textconv"],
    "diff": ["--no-textconv", "--no-ext-diff", "--ignore-submodules"],
    "diff-files": ["--no-textconv", "--no-ext-diff", "--ignore-submodules"],
    "diff-index": ["--no-textconv", "--no-ext-diff", "--ignore-submodules"],
    "diff-tree": ["--no-textconv", "--no-ext-diff", "--ignore-submodules"],
    "grep": ["--no-textconv"],
    "log": ["--no-textconv", "--no-ext-diff"],
    "show": ["--no-textconv", "--no-ext-diff"],
    "status": ["--ignore-submodules"],
}


class GitError(Exception):
    pass


class Git:
    """Runs git in one work tree. `index_file` replaces its index, and `outermost` is a repository around it."""

    def __init__(self, root: Path, *, index_file: Path | None = None, outermost: Path | None = None) -> None:
        self.root = root
        self.outermost = outermost or root
        self._index_file = index_file
        self.created = time.time()
        """No answer is older than this."""

    def run(self, *arguments: str, stdin: bytes | None = None, timeout: float | None = None) -> bytes:
        """The raw output of one git command. Put `--` before paths."""
        return self.finish(self.start(*arguments), stdin, timeout)

    def text(self, *arguments: str, timeout: float | None = None) -> str:
        """The output of one git command as masked text, as for commit messages."""
        return _masked(self.run(*arguments, timeout=timeout))

    def names(self, *arguments: str, stdin: bytes | None = None) -> list[str]:
        """The entries of a command that was given `-z`."""
        return os.fsdecode(self.run(*arguments, stdin=stdin)).split("\0")[:-1]

    def blobs(self, ids: list[str]) -> dict[str, bytes]:
        """Read small blobs with one command."""
        replies = io.BytesIO(self.run("cat-file", "--batch", stdin="\n".join(ids).encode()) if ids else b"")
        contents = {}
        while header := replies.readline().split():
            if header[1] == b"blob":
                contents[header[0].decode()] = replies.read(int(header[2]) + 1)[:-1]
        return contents

    def start(self, command: str, *arguments: str) -> "subprocess.Popen[bytes]":
        """Start a command whose output the caller reads as it comes."""
        return self._spawn([command, *_SAFE_FLAGS.get(command, []), *arguments], self._config)

    @cached_property
    def filters(self) -> set[str]:
        """The sections of the configuration that define a filter, such as `filter.lfs`."""
        listing = self.finish(self._spawn(["config", "--list", "--name-only", "-z"], _SAFE_CONFIG), None, 30)
        return {key.rpartition(".")[0] for key in os.fsdecode(listing).split("\0") if key.startswith("filter.")}

    @cached_property
    def _program(self) -> str:
        if program := find_program("git", self.outermost):
            return program
        raise GitError("git cannot be started (there is none on PATH outside the repository)")

    @cached_property
    def _config(self) -> dict[str, str]:
        """Filters have no common switch, so each one that is configured is emptied by name."""
        drivers = self.filters
        if any("=" in driver for driver in drivers):
            raise GitError('its configuration has a filter with "=" in its name, which cannot be turned off')
        emptied = {f"{driver}.{step}": "" for driver in drivers for step in ("clean", "smudge", "process")}
        return _SAFE_CONFIG | emptied | {f"{driver}.required": "false" for driver in drivers}

    def _spawn(self, arguments: list[str], config: dict[str, str]) -> "subprocess.Popen[bytes]":
        # Git before 2.31 ignores settings that are given in the environment, so they are given as flags.
        settings = [flag for key, value in config.items() for flag in ("-c", f"{key}={value}")]
        command = [self._program, "--no-pager", "-C", str(self.root), *settings, *arguments]
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith(_USER_PREFIXES)
        }
        if self._index_file:
            inherited["GIT_INDEX_FILE"] = str(self._index_file)
        pipe, environment = subprocess.PIPE, inherited | _SAFE_ENVIRONMENT | {"GIT_WORK_TREE": str(self.root)}
        try:
            return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)
        except OSError as error:
            raise GitError(f"git cannot be started ({error.strerror})") from error

    @staticmethod
    def finish(process: "subprocess.Popen[bytes]", stdin: bytes | None = None, timeout: float | None = None) -> bytes:
        with process:
            try:
                output, errors = process.communicate(stdin, timeout)
            except subprocess.TimeoutExpired as error:
                process.kill()
                raise GitError("git did not answer in time") from error
        if process.returncode:
            raise GitError(_masked(errors.strip().split(b"\n")[0]) or "git failed")
        return output


def _masked(output: bytes) -> str:
    return mask(output.decode("utf-8", "replace"))
