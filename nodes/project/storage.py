"""Finds where a project's data is defined: its databases, schema and migrations."""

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

_MAX_SCHEMA_FILES_READ = 250
_MIGRATION = re.compile(
    r"(.*?(?:^|/)(?:[\w-]*[Mm]igrations?|migrate|drizzle|changelog|DoctrineMigrations|alembic)(?:/versions)?)/"
    r"(?:[\w-]+/)?(?:\d|[Vv]\d|Version\d|[0-9a-f]{12}_|changelog-\d).*\.(?:py|rb|sql|[cm]?[jt]s|php|cs|go|xml|rs|exs)"
)
_MAY_BE_A_MIGRATION = re.compile("igrat|drizzle|changelog|alembic")
_MIGRATION_START = re.compile(r"(?im)^[^\n]{0,12}?\b(?:class|revision|create|alter|up)\b")
_OUT_OF_USE = re.compile(r"\.Designer\.|old|archive|legacy")
_MAX_PATH_CHARS = 400
_MAX_MIGRATION_FOLDERS = 60
_MIN_TABLE_STATEMENTS = 3


@dataclass(frozen=True)
class Schema:
    """The files that define a project's tables or models, with the main one first, and its first such line."""

    orm: str | None
    paths: list[str]
    line: int

    @property
    def location(self) -> str:
        """The schema's folder if it has one such as `models/`, or else its main file."""
        folder = common_folder(self.paths)
        if len(self.paths) > 1 and re.search(r"(?i)(?:model|entit|schema)\w*$", folder):
            return f"{folder}/"
        return self.paths[0]


def find_schema(files: ProjectFiles, orms: list[str]) -> Schema | None:
    """Find the files that define the data model, by the patterns of the first of these ORMs that has any, or else of
    SQL.
    """
    rules = [cells for _, cells in read_stack_table("schemas.txt", "::")]
    for orm, path_pattern, definition_pattern in [row for name in (*orms, "*") for row in rules if row[0] == name]:
        candidates = filter(re.compile(path_pattern).search, files.repository.paths)
        paths = [path for path in candidates if not files.is_auxiliary(path) and not _MIGRATION.fullmatch(path)]
        paths.sort(key=lambda path: not re.search(r"(?i)model|entit|domain", path))
        lines_by_path = {
            path: lines
            for path in paths[:_MAX_SCHEMA_FILES_READ]
            if (
                lines := [
                    line for line, _ in matches_outside_comments(files, path, re.compile(definition_pattern, re.M))
                ]
            )
        }
        if lines_by_path:
            ranked = sorted(lines_by_path, key=lambda path: (-len(lines_by_path[path]), len(path)))
            return Schema(None if orm == "*" else orm, ranked, lines_by_path[ranked[0]][0])
    return None


def list_databases(files: ProjectFiles, detected: TechnologyMatches, schema: Schema | None) -> list[Database]:
    """List the project's databases, each with its ORM and schema.

    Relational and document databases come first, and then those with more kinds of evidence. A connection setting is
    cited in preference to a driver or a container.
    """
    orms = sorted(
        (technology for technology in detected if technology.category == "orm"),
        key=lambda orm: not schema or orm.name != schema.orm,
    )
    databases = [technology for technology in detected if technology.category == "database"]
    databases.sort(key=lambda database: (not database.flags, -len({match.kind for match in detected[database]})))
    result = []
    for database in databases:
        matches = sorted(detected[database], key=lambda match: match.kind != "engine")
        orm = next((orm.name for orm in orms if _orm_supports(orm, database)), None)
        holds_schema = (
            schema and (schema.orm == orm or (not schema.orm and "relational" in database.flags)) and database.flags
        )
        evidence = files.cite(matches[0].path, matches[0].line)
        result.append(
            Database(
                name=database.name,
                orm=orm,
                schema_path=schema.location if schema and holds_schema else None,
                driver_only=all(match.kind in get_args(Ecosystem) for match in matches),
                evidence=evidence,
            )
        )
    return result


def storage_constraints(files: ProjectFiles, schema: Schema | None) -> list[Constraint]:
    """Return constraints (things that a plan must keep working) that say where the database schema is defined and where
    its migrations are.
    """
    migrations = _migration_folders(files) or _appended_migrations(files) or _hand_written_tables(files, schema)
    if not schema:
        return migrations
    schema_constraint = Constraint(
        kind="schema",
        subject=schema.orm or "SQL",
        finding=SchemaFiles(paths=schema.paths, orm=schema.orm),
        paths=schema.paths,
        environment="database",
        evidence=files.cite(schema.paths[0], schema.line),
    )
    return [schema_constraint, *migrations]


def _migration_folders(files: ProjectFiles) -> list[Constraint]:
    """Return a constraint (something that a plan must keep working) for each folder of numbered database migrations,
    the largest first.
    """
    folders: dict[str, list[str]] = {}
    for path in filter(_MAY_BE_A_MIGRATION.search, files.repository.paths):
        match = _MIGRATION.fullmatch(path[-_MAX_PATH_CHARS:])
        if match and not files.is_auxiliary(path) and not _OUT_OF_USE.search(match[1].rpartition("/")[2] + path[-12:]):
            folders.setdefault(match[1], []).append(path)
    constraints = []
    for folder, paths in sorted(folders.items(), key=lambda pair: -len(pair[1]))[:_MAX_MIGRATION_FOLDERS]:
        line = first_matching_line(files, paths[-1], _MIGRATION_START) or 1
        constraints.append(
            _migrations_constraint(
                folder, MigrationFolder(folder=folder), [folder], files.cite(paths[-1], line, line + 1)
            )
        )
    return constraints


def _appended_migrations(files: ProjectFiles) -> list[Constraint]:
    """Return a constraint (something that a plan must keep working) for a single source file that holds all the
    migrations, if the project has one.
    """
    for path in product_files(files, "migrations.*", "migrate.*", "migration.*"):
        lines = [
            line for line, _ in matches_outside_comments(files, path, re.compile(r"(?i)\b(?:alter|create) table\b"))
        ]
        if len(lines) >= _MIN_TABLE_STATEMENTS:
            return [_migrations_constraint(path, MigrationFile(path=path), [path], files.cite(path, lines[-1]))]
    return []


def _hand_written_tables(files: ProjectFiles, schema: Schema | None) -> list[Constraint]:
    """Return a constraint (something that a plan must keep working) for SQL scripts that create the tables, in a
    project that also defines them with an ORM.
    """
    scripts = find_schema(files, []) if schema and schema.orm else None
    if not scripts:
        return []
    finding = TableScripts(paths=sorted(scripts.paths))
    return [_migrations_constraint("SQL", finding, scripts.paths, files.cite(scripts.paths[0], scripts.line))]


def _migrations_constraint(
    subject: str, finding: ConstraintFinding, paths: list[str], evidence: list[str]
) -> Constraint:
    """Build a constraint (something that a plan must keep working) that says where database migrations go."""
    return Constraint(
        kind="migrations", subject=subject, finding=finding, paths=paths, environment="database", evidence=evidence
    )


def _orm_supports(orm: KnownTechnology, database: KnownTechnology) -> bool:
    """Tell whether an ORM is for this kind of database, relational or document. Prisma supports both."""
    required_flag = "documents" if "documents" in orm.flags else "relational"
    return required_flag in database.flags or (orm.name == "Prisma" and bool(database.flags))
