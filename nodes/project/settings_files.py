"""The services of a project's Compose files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from nodes.common.evidence import matches_with_lines
from nodes.project.ecosystems.files import ProjectFiles

# Finding the project's own settings files, and statements in them.


FILES_PER_KIND = 40
_MAX_MATCHES = 500

_COMMENT_LINE = re.compile(r"^[ \t]*+(?:#(?!\[)|//|;|\*[ /]|/\*)[^\n]*+", re.M)
_FOR_TESTS = re.compile(r"(?:^|[._-])(?:tests?|testing|e2e|ci)[._-]", re.I)


def product_files(files: ProjectFiles, *patterns: str) -> list[str]:
    """The files with such names that belong to the product, and not to its tests or examples.

    A pattern may name the folder too, as in `settings/*.py`.
    """
    paths = files.repository.named(*patterns)
    for folder, name in (pattern.split("/") for pattern in patterns if "/" in pattern):
        paths += [path for path in files.repository.named(name) if f"/{path}".rpartition("/")[0].endswith(f"/{folder}")]
    own = [path for path in paths if not files.is_aside(path) and not _FOR_TESTS.search(path.rpartition("/")[2])]
    return own[:FILES_PER_KIND]


def matches_outside_comments(
    files: ProjectFiles, path: str, pattern: re.Pattern[str]
) -> Iterator[tuple[int, re.Match[str]]]:
    """Each match outside comment lines, with the line on which it ends."""
    text = _COMMENT_LINE.sub("", files.read(path)).replace("\\\n", "\r")
    for line, match in islice(matches_with_lines(pattern, text), _MAX_MATCHES):
        end = match.start() + len(match[0].rstrip())
        yield line + text.count("\n", match.start(), end) + text.count("\r", 0, end), match


def first_matching_line(files: ProjectFiles, path: str, pattern: re.Pattern[str]) -> int | None:
    return next((line for line, _ in matches_outside_comments(files, path, pattern)), None)


COMPOSE_FILES = ("compose*.y*ml", "docker-compose*.y*ml")

_IMAGE = re.compile(r"""^[ \t]++image:[ \t]*+["']?(?:\$\{\w++:?-)?([^\s"'#]++)""", re.M)


@dataclass(frozen=True)
class Image:
    name: str
    """Without its registry, owner and tag: postgres."""

    path: str
    line: int


def compose_images(files: ProjectFiles) -> list[Image]:
    images = []
    for path in sorted(product_files(files, *COMPOSE_FILES), key=lambda p: (p.count("/"), len(p))):
        if files.parse_or_empty(path):
            for line, match in matches_with_lines(_IMAGE, files.read(path)):
                parts = re.sub(r"[:@][^/]*$", "", match[1]).split("/")
                images.append(Image(parts[-2] if parts[-1] == "server" and len(parts) > 1 else parts[-1], path, line))
    return images
