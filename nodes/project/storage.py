"""Where a project's data is defined: its databases, schema and migrations."""

import re
from dataclasses import dataclass
from typing import get_args

from configs.catalogue import KnownTechnology, read_stack_table
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.settings_files import first_matching_line, matches_outside_comments, product_files
from nodes.project.stack import TechnologyMatches
from nodes.repository.paths import common_folder
from state.findings import ConstraintFinding, MigrationFile, MigrationFolder, SchemaFiles, TableScripts
from state.project import Constraint, Database, Ecosystem

_CANDIDATES = 250
_MIGRATION = re.compile(
    r"(.*?(?:^|/)(?:[\w-]*[Mm]igrations?|migrate|drizzle|changelog|DoctrineMigrations|alembic)(?:/versions)?)/"
    r"(?:[\w-]+/)?(?:\d|[Vv]\d|Version\d|[0-9a-f]{12}_|changelog-\d).*\.(?:py|rb|sql|[cm]?[jt]s|php|cs|go|xml|rs|exs)"
)
_MAY_BE_A_MIGRATION = re.compile("igrat|drizzle|changelog|alembic")
_MIGRATION_START = re.compile(r"(?im)^[^\n]{0,12}?\b(?:class|revision|create|alter|up)\b")
_OUT_OF_USE = re.compile(r"\.Designer\.|old|archive|legacy")


@dataclass(frozen=True)
class Schema:
    orm: str | None
    paths: list[str]
    line: int

    @property
    def place(self) -> str:
        """The folder that is given over to it, or else its main file."""
        folder = common_folder(self.paths)
        return (
            f"{folder}/"
            if len(self.paths) > 1 and re.search(r"(?i)(?:model|entit|schema)\w*$", folder)
            else self.paths[0]
        )


def find_schema(files: ProjectFiles, orms: list[str]) -> Schema | None:
    table = [cells for _, cells in read_stack_table("schemas.txt", "::")]
    for orm, where, content in [row for name in (*orms, "*") for row in table if row[0] == name]:
        candidates = filter(re.compile(where).search, files.repository.paths)
        paths = [path for path in candidates if not files.is_aside(path) and not _MIGRATION.fullmatch(path)]
        paths.sort(key=lambda path: not re.search(r"(?i)model|entit|domain", path))
        found = {
            path: lines
            for path in paths[:_CANDIDATES]
            if (lines := [n for n, _ in matches_outside_comments(files, path, re.compile(content, re.M))])
        }
        if found:
            ranked = sorted(found, key=lambda path: (-len(found[path]), len(path)))
            return Schema(None if orm == "*" else orm, ranked, found[ranked[0]][0])
    return None


def list_databases(files: ProjectFiles, found: TechnologyMatches, schema: Schema | None) -> list[Database]:
    """The best attested come first: a setting says more than a driver, and that more than a container."""
    orms = sorted(
        (each for each in found if each.category == "orm"), key=lambda orm: not schema or orm.name != schema.orm
    )
    stores = [each for each in found if each.category == "database"]
    stores.sort(key=lambda store: (not store.flags, -len({mark.kind for mark in found[store]})))
    result = []
    for store in stores:
        marks = sorted(found[store], key=lambda mark: mark.kind != "engine")
        orm = next((orm.name for orm in orms if _serves(orm, store)), None)
        holds_schema = (
            schema and (schema.orm == orm or (not schema.orm and "relational" in store.flags)) and store.flags
        )
        evidence = files.cite(marks[0].path, marks[0].line)
        result.append(
            Database(
                name=store.name,
                orm=orm,
                schema_path=schema.place if schema and holds_schema else None,
                driver_only=all(mark.kind in get_args(Ecosystem) for mark in marks),
                evidence=evidence,
            )
        )
    return result


def storage_constraints(files: ProjectFiles, schema: Schema | None) -> list[Constraint]:
    migrations = _migration_folders(files) or _appended_migrations(files) or _hand_written_tables(files, schema)
    if not schema:
        return migrations
    defined = Constraint(
        kind="schema",
        subject=schema.orm or "SQL",
        finding=SchemaFiles(paths=schema.paths, orm=schema.orm),
        paths=schema.paths,
        environment="database",
        evidence=files.cite(schema.paths[0], schema.line),
    )
    return [defined, *migrations]


def _migration_folders(files: ProjectFiles) -> list[Constraint]:
    folders: dict[str, list[str]] = {}
    for path in filter(_MAY_BE_A_MIGRATION.search, files.repository.paths):
        match = _MIGRATION.fullmatch(path[-400:])
        if match and not files.is_aside(path) and not _OUT_OF_USE.search(match[1].rpartition("/")[2] + path[-12:]):
            folders.setdefault(match[1], []).append(path)
    constraints = []
    for folder, paths in sorted(folders.items(), key=lambda pair: -len(pair[1]))[:60]:
        line = first_matching_line(files, paths[-1], _MIGRATION_START) or 1
        constraints.append(
            _migrations(folder, MigrationFolder(folder=folder), [folder], files.cite(paths[-1], line, line + 1))
        )
    return constraints


def _appended_migrations(files: ProjectFiles) -> list[Constraint]:
    """Some projects keep all their migrations, one after another, in one source file."""
    for path in product_files(files, "migrations.*", "migrate.*", "migration.*"):
        lines = [
            line for line, _ in matches_outside_comments(files, path, re.compile(r"(?i)\b(?:alter|create) table\b"))
        ]
        if len(lines) >= 3:
            return [_migrations(path, MigrationFile(path=path), [path], files.cite(path, lines[-1]))]
    return []


def _hand_written_tables(files: ProjectFiles, schema: Schema | None) -> list[Constraint]:
    scripts = find_schema(files, []) if schema and schema.orm else None
    if not scripts:
        return []
    finding = TableScripts(paths=sorted(scripts.paths))
    return [_migrations("SQL", finding, scripts.paths, files.cite(scripts.paths[0], scripts.line))]


def _migrations(subject: str, finding: ConstraintFinding, paths: list[str], evidence: list[str]) -> Constraint:
    return Constraint(
        kind="migrations", subject=subject, finding=finding, paths=paths, environment="database", evidence=evidence
    )


def _serves(orm: KnownTechnology, store: KnownTechnology) -> bool:
    return ("documents" if "documents" in orm.flags else "relational") in store.flags or (
        orm.name == "Prisma" and bool(store.flags)
    )
