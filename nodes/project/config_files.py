"""Finds a project's config files and API contracts, and the names of the variables that it reads. Values are never
kept.
"""

import re
from collections.abc import Iterator

from nodes.common.evidence import line_of
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.settings_files import first_matching_line, matches_outside_comments, product_files
from nodes.repository.kinds import kind_of
from state.findings import ApiContract, ConfigFile, ExampleVariables
from state.project import Constraint

_CONFIG_FILES = (
    "settings.py local_settings.py config.py env.[mjt]*s config.[jt]s environment.ts config.go config.rs settings.rs"
    " application.rb application.properties application.y*ml appsettings.json config.php services.yaml config.y*ml"
)
_EXAMPLE_FILES = (".env*.example", ".env*.sample", ".env*.template", ".env.dist", "example.env", "env.example")
_NAME = r"([A-Z][A-Z0-9_]{2,80}+)"
_EXAMPLE_VARIABLE = re.compile(rf"^(?:export )?{_NAME} ?=", re.M)
_REQUIRED_VARIABLE = re.compile(
    rf"""environ\[["']{_NAME}["']\](?! ?=)|ENV\.fetch\(["']{_NAME}["']\)(?! ?[{{d])|\$\{{{_NAME}:?\?"""
    rf"""|^ +{_NAME}: z\.(?![^\n]*(?:optional|default|nullish))[^\n]*,$""",
    re.M,
)
_VARIABLE_READ = re.compile(
    rf"""(?:(?i:env(?:iron)?(?:\w{{0,8}}|\.get|\.fetch|::var|\.\w{{3,5}})|EnvironmentVariable)[(\[]["']"""
    rf"""|(?:process|meta)\.env\.|[=:] ?\$\{{){_NAME}"""
)
_SETTINGS_CLASS = re.compile(r"^class \w+\(\w*BaseSettings\):((?>\n(?:[ \t][^\n]*+)?)*+)", re.M)
_FIELD = re.compile(r"^ {4}([A-Za-z]\w*+): ([^\n]*+)", re.M)

_CONTRACT = re.compile(r"""^\s{0,8}["']?(?:openapi|swagger)["']?:|^(?:service|message|type) """, re.M)
_CONTRACT_GLOBS = {
    "OpenAPI": ("*openapi*.json", "*openapi*.y*ml", "*swagger*.json", "*swagger*.y*ml"),
    "Protocol Buffers": ("*.proto",),
    "GraphQL": ("schema*.graphql", "*.graphqls", "schema.gql"),
}
_MAX_FILES_LISTED = 5
_MIN_VARIABLES = 3


def config_constraints(files: ProjectFiles) -> list[Constraint]:
    """List the config files and the example environment files, with the variables that each names."""
    return [*_config_files(files), *_example_files(files)]


def _config_files(files: ProjectFiles) -> Iterator[Constraint]:
    """Yield a constraint (something that a plan must keep working) for each of the config files that read the most
    environment variables.
    """
    paths = [path for path in product_files(files, *_CONFIG_FILES.split()) if kind_of(path) in ("source", "config")]
    paths += product_files(files, "settings/base.py", "settings/common.py", "settings/__init__.py")
    variables = {path: list(_environment_variables(files, path)) for path in paths}
    for path in sorted(paths, key=lambda path: -len(variables[path]))[:_MAX_FILES_LISTED]:
        names = list(dict.fromkeys(name for _, name, _ in variables[path]))
        required = list(dict.fromkeys(name for _, name, is_required in variables[path] if is_required))
        if len(names) < _MIN_VARIABLES and not required and not _is_framework_config(files, path):
            continue
        first = next((line for line, _, is_required in variables[path] if is_required or not required), 1)
        yield Constraint(
            kind="config",
            subject=path,
            finding=ConfigFile(path=path, variables=names, required=required),
            paths=[path],
            environment="everywhere",
            evidence=files.cite(path, first, first + 2),
        )


def _example_files(files: ProjectFiles) -> Iterator[Constraint]:
    """Yield a constraint (something that a plan must keep working) for each file such as .env.example, with the
    variables that it names.
    """
    for path in product_files(files, *_EXAMPLE_FILES)[:_MAX_FILES_LISTED]:
        if matches := list(matches_outside_comments(files, path, _EXAMPLE_VARIABLE)):
            names = list(dict.fromkeys(match[1] for _, match in matches))
            yield Constraint(
                kind="variables",
                subject=path,
                finding=ExampleVariables(path=path, variables=names),
                paths=[path],
                environment="development",
                evidence=files.cite(path, matches[0][0]),
            )


def _is_framework_config(files: ProjectFiles, path: str) -> bool:
    """Tell whether this is the main config file of Rails, Spring, ASP.NET or Django."""
    return bool(re.search(r"(?:application\.\w+|appsettings\.json)$", path)) or "INSTALLED_APPS" in files.read(path)


def _environment_variables(files: ProjectFiles, path: str) -> Iterator[tuple[int, str, bool]]:
    """Yield the line and name of each environment variable that a file reads, and whether it has no default."""
    for pattern in (_REQUIRED_VARIABLE, _VARIABLE_READ):
        yield from (
            (line, match[match.lastindex or 0], pattern is _REQUIRED_VARIABLE)
            for line, match in matches_outside_comments(files, path, pattern)
        )
    text = files.read(path)
    for settings in _SETTINGS_CLASS.finditer(text):
        for field in _FIELD.finditer(text, *settings.span(1)):
            has_default = "=" in field[2] or field[2].endswith(("[", "("))
            yield line_of(text, field.start()), field[1].upper(), not has_default


def contract_constraints(files: ProjectFiles) -> Iterator[Constraint]:
    """Yield a constraint (something that a plan must keep working) for each kind of API contract that the project has:
    OpenAPI, Protocol Buffers or GraphQL.
    """
    for name, patterns in _CONTRACT_GLOBS.items():
        lines = {
            path: line
            for path in product_files(files, *patterns)
            if (line := first_matching_line(files, path, _CONTRACT))
        }
        if paths := list(lines):
            yield Constraint(
                kind="contract",
                subject=name,
                finding=ApiContract(language=name, paths=paths),
                paths=paths,
                environment="API clients",
                evidence=files.cite(paths[0], lines[paths[0]]),
            )
