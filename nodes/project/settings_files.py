"""Finds the project's own settings files and searches them, and lists the images in its Compose files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from nodes.common.evidence import matches_with_lines
from nodes.project.ecosystems.files import ProjectFiles

_MAX_FILES = 40
_MAX_MATCHES = 500

_COMMENT_LINE = re.compile(r"^[ \t]*+(?:#(?!\[)|//|;|\*[ /]|/\*)[^\n]*+", re.M)
_FOR_TESTS = re.compile(r"(?:^|[._-])(?:tests?|testing|e2e|ci)[._-]", re.I)

_COMPOSE_FILES = ("compose*.y*ml", "docker-compose*.y*ml")

_IMAGE = re.compile(r"""^[ \t]++image:[ \t]*+["']?(?:\$\{\w++:?-)?([^\s"'#]++)""", re.M)


def product_files(files: ProjectFiles, *patterns: str) -> list[str]:
    """Return up to `_MAX_FILES` files with such names that belong to the product, and not to its tests or examples.

    A pattern may name the folder too, as in `settings/*.py`.
    """
    paths = files.repository.named(*patterns)
    for folder, name in (pattern.split("/") for pattern in patterns if "/" in pattern):
        paths += [path for path in files.repository.named(name) if f"/{path}".rpartition("/")[0].endswith(f"/{folder}")]
    in_product = [
        path for path in paths if not files.is_auxiliary(path) and not _FOR_TESTS.search(path.rpartition("/")[2])
    ]
    return in_product[:_MAX_FILES]


def matches_outside_comments(
    files: ProjectFiles, path: str, pattern: re.Pattern[str]
) -> Iterator[tuple[int, re.Match[str]]]:
    """Yield each match of the pattern in a file outside comment lines, with the line on which it ends."""
    # A continued line is joined with "\r", so that a pattern sees one line and the break can still be counted.
    text = _COMMENT_LINE.sub("", files.read(path)).replace("\\\n", "\r")
    for line, match in islice(matches_with_lines(pattern, text), _MAX_MATCHES):
        end = match.start() + len(match[0].rstrip())
        yield line + text.count("\n", match.start(), end) + text.count("\r", 0, end), match


def first_matching_line(files: ProjectFiles, path: str, pattern: re.Pattern[str]) -> int | None:
    """Return the line of the pattern's first match in a file, outside comment lines."""
    return next((line for line, _ in matches_outside_comments(files, path, pattern)), None)


@dataclass(frozen=True)
class ComposeImage:
    """A container image that a Docker Compose file uses."""

    name: str
    """Without its registry, owner and tag: postgres."""

    path: str
    line: int


def compose_images(files: ProjectFiles) -> list[ComposeImage]:
    """List the images in the project's Docker Compose files, starting with the files nearest the root."""
    images = []
    for path in sorted(product_files(files, *_COMPOSE_FILES), key=lambda p: (p.count("/"), len(p))):
        if files.parse_or_empty(path):
            for line, match in matches_with_lines(_IMAGE, files.read(path)):
                parts = re.sub(r"[:@][^/]*$", "", match[1]).split("/")
                # In `mssql/server`, the owner is the product's name.
                name = parts[-2] if parts[-1] == "server" and len(parts) > 1 else parts[-1]
                images.append(ComposeImage(name, path, line))
    return images
