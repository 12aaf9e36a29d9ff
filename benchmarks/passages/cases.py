"""The cases for package passages, and the releases that they are about."""

import asyncio
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from nodes.common.http import Http
from nodes.packages.library import ReleaseLoader
from nodes.packages.release import Release
from nodes.packages.versions import ReleaseSpec

FOLDER = Path(__file__).parents[1] / "cases"
TUNING = ("docs", "docs_tuning")
HELD_OUT = ("docs_held_out",)


@dataclass(frozen=True)
class Case:
    """A request about one release of a package, with the text by which a right answer is recognised."""

    id: str
    ecosystem: str
    package: str
    version: str
    request: str
    markers: list[str]
    """A passage that holds one of these answers the request. With none, the right answer is a gap."""

    addressed: bool = True
    """False for a request about the application, which names no library."""

    def is_answered_by(self, text: str) -> bool:
        return any(marker in text for marker in self.markers)


def read_cases(name: str) -> list[Case]:
    return [Case(**json.loads(line)) for line in (FOLDER / f"{name}.jsonl").read_text("utf-8").splitlines()]


def cases_with_releases(name: str) -> Iterator[tuple[Case, Release]]:
    """Yield each case of the named set with its release, which is downloaded if it is not cached."""
    cases = read_cases(name)
    for wanted, group in groupby(
        cases, lambda case: ReleaseSpec(case.ecosystem, case.package, case.version, locked=True)
    ):
        release = asyncio.run(_release(wanted))
        yield from ((case, release) for case in group)


def application_requests(held_out: bool) -> list[str]:
    """Load real change requests to applications, each a plain sentence that names no library."""
    lines = (FOLDER / ("mined_plain.jsonl" if held_out else "files_plain.jsonl")).read_text("utf-8").splitlines()
    return [json.loads(line)["request"] for line in lines]


async def _release(wanted: ReleaseSpec) -> Release:
    http = Http()
    try:
        return await ReleaseLoader(http, None, []).published(wanted)
    finally:
        await http.close()
