"""What is kept of a repository's shape: a few key files of each role, and a short tree."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache, partial
from heapq import heappop, heappush, nsmallest

from nodes.common.wording import counted
from nodes.repository.indexed import IndexedRepository
from nodes.repository.paths import count_below
from nodes.scout.folders import FolderOrder
from state.scout import KeyFile, KeyRole

KEPT: dict[KeyRole, int] = {"entry point": 5, "core": 10, "config": 5, "schema": 5, "test": 3, "utility": 3}
TREE_LINES = 30
_CHILDREN_SHOWN = 12
_WEIGHED = 20

_NAMES: dict[KeyRole, str] = {
    "entry point": """main.py __main__.py manage.py app.py wsgi.py asgi.py main.go main.rs Program.cs Main.java Main.kt
        main.ts main.tsx main.js main.jsx server.ts server.js app.ts app.js cli.py cli.ts cli.js config.ru artisan
        main.c main.cpp main.swift main.dart""",
    "config": """pyproject.toml package.json go.mod Cargo.toml Gemfile pom.xml build.gradle build.gradle.kts
        composer.json Directory.Build.props setup.cfg settings.py application.rb application.properties application.yml
        appsettings.json compose.yml compose.yaml docker-compose.yml Dockerfile tsconfig.json Makefile""",
    "schema": """schema.prisma schema.rb structure.sql schema.sql schema.graphql schema.ts models.py schema.py
        schemas.py migrations.go openapi.yaml openapi.yml openapi.json swagger.json""",
}
_ENTRY_ENDINGS = (
    "Application.java",
    "Application.kt",
    "app/layout.tsx",
    "pages/_app.tsx",
    "src/index.ts",
    "src/lib.rs",
)
_SCHEMA_MARKS = (".proto", "/models/", "/Models/", "/model/", "/Entities/", "/entities/")
_STYLE_SHEETS = (".css", ".scss", ".sass", ".less")
_UTILITY_MARKS = ("util", "Util", "helper", "Helper")


def key_files(repository: IndexedRepository, order: FolderOrder) -> list[KeyFile]:
    """Beyond the well-known names, the files that the history changed most, then the largest."""
    by_path, touching, sources = repository.index.by_path, repository.history.touching, order.sources

    def weightiest(paths: Iterable[str]) -> list[str]:
        return nsmallest(_WEIGHED, paths, key=lambda path: (-len(touching.get(path, ())), -by_path[path].length, path))

    def named(role: KeyRole) -> list[str]:
        return [
            path
            for path in repository.named(*_NAMES[role].split())
            if repository.index.kind_of(path) in ("source", "config")
        ]

    candidates: dict[KeyRole, list[str]] = {
        "entry point": [path for path in named("entry point") if _starts_a_program(path)]
        + [path for path in sources if path.endswith(_ENTRY_ENDINGS)],
        "config": named("config"),
        "schema": named("schema") + weightiest(_marked(sources, _SCHEMA_MARKS)),
        "utility": weightiest(_marked(sources, _UTILITY_MARKS)),
        "core": weightiest(
            path
            for path in sources
            if by_path[path].names and not path.endswith(_STYLE_SHEETS) and ".config." not in path
        ),
        "test": weightiest({file.path for file in repository.index.by_kind["test"]}.intersection(order.paths)),
    }
    roles: dict[str, KeyRole] = {}
    for role, paths in candidates.items():
        roles |= dict.fromkeys([path for path in paths if path not in roles][: KEPT[role]], role)
    return [KeyFile(path=path, role=role) for role in KEPT for path in roles if roles[path] == role]


def _starts_a_program(path: str) -> bool:
    """`server.ts` or `app.js` deep in a folder of another subject is an ordinary module."""
    *folders, name = path.split("/")
    return len(folders) < 2 or folders[-1] in ("src", "app", "bin") or not name.startswith(("app.", "server.", "cli."))


def _marked(paths: list[str], marks: tuple[str, ...]) -> set[str]:
    return {path for mark in marks for path in paths if mark in path}


def tree_of(paths: list[str], source_paths: list[str], depth_limit: int) -> list[str]:
    """Folders with their file counts. Those with most source are opened first, until the lines are used up."""
    paths, source_paths = sorted(paths), sorted(source_paths)
    size, weight = partial(count_below, paths), partial(count_below, source_paths)
    children = cache(lambda folder: list(_folders_in(paths, folder)))

    def below(folder: str) -> list[str]:
        inner = []
        for child in children(folder):
            while (only := next(_folders_in(paths, child), None)) and size(only) == size(child):
                child = only
            inner.append(child)
        return sorted(inner, key=lambda child: (-weight(child), -size(child), child))

    opened: dict[str, list[str]] = {}
    room, pending = TREE_LINES, [(0, 1, "")]
    while pending and room > 2:
        _, level, folder = heappop(pending)
        inner = below(folder)
        opened[folder] = inner[: min(_CHILDREN_SHOWN, room - (len(inner) > min(room, _CHILDREN_SHOWN)))]
        room -= len(opened[folder]) + (len(opened[folder]) < len(inner))
        for child in opened[folder] if level < depth_limit else ():
            heappush(pending, (-weight(child), level + 1, child))

    def lines(folder: str, indent: str) -> Iterable[str]:
        for child in sorted(opened.get(folder, [])):
            yield f"{indent}{child.removeprefix(f'{folder}/')}/ ({counted(size(child), 'file')})"
            yield from lines(child, indent + "  ")
        if folder in opened and (hidden := len(children(folder)) - len(opened[folder])):
            yield f"{indent}… {counted(hidden, 'more folder')}"

    return list(lines("", ""))


def _folders_in(paths: list[str], folder: str) -> Iterator[str]:
    prefix = f"{folder}/" if folder else ""
    place = bisect_left(paths, prefix)
    while place < len(paths) and paths[place].startswith(prefix):
        name, slash, _ = paths[place][len(prefix) :].partition("/")
        if slash:
            yield prefix + name
        place = bisect_left(paths, f"{prefix}{name}0") if slash else place + 1
