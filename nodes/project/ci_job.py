"""One job of a CI service, and where its commands stand in its file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from nodes.common.evidence.quoting import line_of
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.shell import Step, split_steps


@dataclass
class Job:
    path: str
    name: str
    steps: list[Step] = field(default_factory=list)
    services: list[str] = field(default_factory=list)
    on_linux: bool = True
    checks_changes: bool = True
    """It runs on each change, and not only for a release, by hand or on a schedule."""


class Locator:
    """Splits a parsed script into steps, at the lines where it stands in its file. Scripts must come in order."""

    def __init__(self, files: ProjectFiles, path: str) -> None:
        self._text, self._path, self._position = files.read(path), path, 0

    def move_to(self, key: str) -> None:
        if found := re.search(rf"""^ {{0,4}}["']?{re.escape(key)}["']?:""", self._text, re.M):
            self._position = found.start()

    def steps(self, script: str, cwd: str, variables: dict[str, str], written: str = "") -> Iterator[Step]:
        start = (written or script).strip().partition("\n")[0]
        for opening in (start, start[:25], start.partition(" ")[0]):
            pattern = re.compile(
                rf"""(?:(?<!name):[ \t]++|^[ \t]*+(?:- )?)["']?({re.escape(opening)})(?![\w-]+:)""", re.M
            )
            if found := pattern.search(self._text, self._position) or pattern.search(self._text):
                self._position = found.end()
                yield from split_steps(script.strip(), cwd, self._path, line_of(self._text, found.start(1)), variables)
                return


def known_images(images: list[str]) -> list[str]:
    """Without those that only CI can fill in."""
    return [image for image in images if image and "$" not in image]
