"""The services of a project's Compose files."""

import re
from dataclasses import dataclass

from nodes.common.evidence.quoting import numbered
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.statements import own_files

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
    for path in sorted(own_files(files, *COMPOSE_FILES), key=lambda p: (p.count("/"), len(p))):
        if files.optional(path):
            for line, match in numbered(_IMAGE, files.read(path)):
                parts = re.sub(r"[:@][^/]*$", "", match[1]).split("/")
                images.append(Image(parts[-2] if parts[-1] == "server" and len(parts) > 1 else parts[-1], path, line))
    return images
