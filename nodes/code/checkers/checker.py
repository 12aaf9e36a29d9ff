"""What every type checker offers, and how its program is run."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

TIME_LIMIT_SECONDS = 60
MEMORY_LIMIT_BYTES = 2 * 1024**3

DiagnosticKind = Literal["missing_module", "missing_export", "missing_member", "arguments", "type", "deprecated"]


class CheckFailed(Exception):
    """The checker gave no result that can be trusted. The message says why, as a clause for the page."""


@dataclass(frozen=True)
class Diagnostic:
    """One thing that a type checker reports on a line of the project."""

    path: str
    line: int
    kind: DiagnosticKind
    name: str
    """The module, member or argument that is at fault. It is empty if the checker names none."""

    owner: str
    """The module, type or function that `name` belongs to. It is empty if the checker names none."""

    message: str
    """The checker's own words, on one line."""


class TypeChecker(Protocol):
    """A type checker for one language."""

    @property
    def label(self) -> str:
        """Return the checker's name and version, such as `ty 1.5.0`."""

    def check(self, sources: Mapping[str, str], packages: Mapping[str, Path]) -> list[Diagnostic]:
        """Check source texts, given by their paths in the project, against unpacked releases, given by package name.

        This blocks. Raise `CheckFailed` if the checker breaks, passes a limit, or silently checks nothing.
        """


def run_checker(command: Sequence[str | Path], folder: Path, variables: Mapping[str, str]) -> str:
    """Run a checker in `folder` with no environment but `variables`, and return what it printed."""
    try:
        finished = subprocess.run(
            command,
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIME_LIMIT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise CheckFailed(f"the type checker ran past its limit of {TIME_LIMIT_SECONDS} seconds") from error
    except OSError as error:
        raise CheckFailed(f"the type checker could not be started ({error.strerror})") from error
    if finished.returncode < 0:
        raise CheckFailed(f"the type checker was stopped by signal {-finished.returncode}")
    return finished.stdout
