"""Parses pyproject.toml, Pipfile, conda environments and Python's lock files, and registers all of Python's parsers."""

import posixpath
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator
from typing import Any

from configs.parsing import as_list, string, strings, table, tables
from nodes.project.ecosystems.files import LineFinder, ProjectFiles, cache_per_project
from nodes.project.ecosystems.model import (
    DeclaredDependency,
    DeclaredRuntime,
    EcosystemParsers,
    LockedPackage,
    LockFile,
    Manifest,
    hashes_of,
    index_origin,
    package_key,
)
from nodes.project.ecosystems.python_requirements import (
    configured_indexes,
    names_no_package,
    parse_extras,
    parse_requirement,
    parse_requirement_list,
    read_pins,
    read_requirements,
)
from nodes.project.ecosystems.python_setuptools import read_setup_cfg, read_setup_py
from nodes.repository.paths import join
from state.project import Origin

_CONDA_SPEC = re.compile(r"(?:[\w./-]+::)?([\w.-]+) *(.*)")
_CONDA_EXACT_VERSION = re.compile(r"(?:==|=|)(\d+\.\d+\.\d+\w*)(?:[= ]\S+)?|==(\d[\w.]*)")

_ORIGIN_BY_SOURCE_KEY: dict[str, Origin] = {
    "workspace": "workspace",
    "virtual": "workspace",
    "git": "git",
    "vcs": "git",
    "path": "path",
    "directory": "path",
    "file": "path",
    "editable": "path",
    "url": "url",
    "archive": "url",
}

_LOCK_OF_TOOL = {"uv": "uv.lock", "poetry": "poetry.lock", "pdm": "pdm.lock"}
_DEPENDENCY_KEY = re.compile(r"(?:(?:dev|extra|pypi|optional)[-_])?dependencies|requires")
_SUPPORTED_TOOLS = ("poetry", "pdm", "uv", "rye", "flit", "setuptools", "hatch")
_PIPFILE_SETTINGS = ("source", "requires", "scripts", "pipenv")

_REQUIREMENTS_GLOBS = ("requirements*.txt", "*[-_.]requirements.txt", "requirements/*.txt")


# Conda environments


def read_environment(files: ProjectFiles, path: str) -> Manifest | None:
    """Parse a conda environment.yml: its Python version, conda packages and pip packages. None if it lists nothing."""
    entries = as_list(files.yaml(path).get("dependencies"))
    lines = LineFinder(files.text(path))
    manifest = Manifest("pypi", path, is_package=False)
    for entry in entries:
        by_pip = [string(requirement) for requirement in as_list(table(entry).get("pip"))]
        packages = [requirement for requirement in by_pip if not names_no_package(files, path, requirement)]
        manifest.dependencies += parse_requirement_list(packages, lines, lines.find("pip"))
        manifest.includes += [
            join(manifest.folder, requirement[2:].strip()) for requirement in by_pip if requirement.startswith("-r")
        ]
        if (spec := _CONDA_SPEC.fullmatch(string(entry))) and spec[1] == "python":
            manifest.runtimes += (
                [DeclaredRuntime("python", spec[2].lstrip("="), lines.find("python"))] if spec[2] else []
            )
        elif spec and spec[1] != "pip":
            # A channel's package may share only its name with one on the package index.
            exact = _CONDA_EXACT_VERSION.fullmatch(spec[2])
            version = (exact[1] or exact[2]) if exact else None
            dependency = DeclaredDependency(
                spec[1],
                spec[2],
                lines.find(spec[1]),
                version,
                pinned=bool(version),
                origin="other index",
                index="conda",
            )
            manifest.dependencies.append(dependency)
        elif not spec and "pip" not in table(entry):
            files.mark_not_understood(path, lines.line_containing(string(entry) or "dependencies"))
    return manifest if entries else None


# Lock files: uv, Poetry, PDM, Pipenv and pylock.toml


def _source_origin(source: dict[str, Any]) -> Origin:
    """Return the origin that a source table such as `{git = "…"}` gives. The default is `registry`."""
    return next((origin for key, origin in _ORIGIN_BY_SOURCE_KEY.items() if source.get(key)), "registry")


def read_toml_lock(files: ProjectFiles, path: str) -> LockFile:
    """Parse a uv.lock, poetry.lock, pdm.lock or pylock.toml into each package's version, origin and hashes."""
    lock = LockFile(path)
    key = "packages" if posixpath.basename(path).startswith("pylock.") else "package"
    for package in tables(files.toml(path).get(key)):
        name = string(package.get("name"))
        version = string(package.get("version")) or None
        markers = [
            marker for key in ("resolution-markers", "markers", "marker") for marker in strings(package.get(key))
        ]
        origin, index = _locked_origin(package)
        # Poetry records every source but the public one. PDM records none.
        has_source = path.endswith("poetry.lock") or "source" in package or "index" in package
        is_public = origin == "registry" and has_source
        lock.add(
            "pypi",
            LockedPackage(
                name, version, origin, index, hashes_of(package), tuple(markers), is_from_public_index=is_public
            ),
        )
    return lock


def read_pipenv_lock(files: ProjectFiles, path: str) -> LockFile:
    """Parse a Pipfile.lock into each package's version, origin and hashes."""
    lock = LockFile(path)
    document = files.json(path)
    indexes = {
        string(source.get("name")): string(source.get("url"))
        for source in tables(table(document, "_meta").get("sources"))
    }
    for group in sorted(set(document) - {"_meta"}):
        for name, value in table(document, group).items():
            entry = table(value)
            origin = _source_origin(entry)
            index = None
            if origin == "registry":
                origin, index = index_origin(indexes.get(string(entry.get("index"))))
            version = string(entry.get("version")).lstrip("=") or None
            is_public = origin == "registry" and string(entry.get("index")) in indexes
            hashes = tuple(strings(entry.get("hashes")))
            lock.add("pypi", LockedPackage(name, version, origin, index, hashes, is_from_public_index=is_public))
    return lock


def _locked_origin(package: dict[str, Any]) -> tuple[Origin, str | None]:
    """Return the origin and index of one package in a Python TOML lock file."""
    source = table(package, "source")
    if kind := string(source.get("type")):  # Poetry
        return (
            (_ORIGIN_BY_SOURCE_KEY[kind], None)
            if kind in _ORIGIN_BY_SOURCE_KEY
            else index_origin(string(source.get("url")))
        )
    if (origin := _source_origin(source or package)) != "registry":
        return origin, None
    return index_origin(string(source.get("registry") or package.get("index")))


# pyproject.toml, hatch.toml and Pipfile


def read_pyproject(files: ProjectFiles, path: str) -> Manifest:
    """Parse a pyproject.toml into its dependencies, Python version and workspace members.

    Both the standard tables and those of tools such as Poetry, PDM and uv are read.
    """
    document = files.toml(path)
    lines = LineFinder(files.text(path))
    project = table(document, "project")
    poetry = table(document, "tool", "poetry")
    uv = table(document, "tool", "uv")
    manifest = Manifest("pypi", path, string(project.get("name") or poetry.get("name")) or None)
    manifest.is_package = bool(project or poetry)
    if not isinstance(project.get("dependencies", []), list | str):
        files.evidence_log.warn(f"{path}:{lines.find('dependencies')}: `dependencies` is not a list")
    entries = parse_requirement_list(project.get("dependencies"), lines, lines.find("dependencies"))
    entries += parse_extras(table(project, "optional-dependencies"), lines, lines.find("project.optional-dependencies"))
    groups = [
        *table(document, "dependency-groups").items(),
        *table(document, "tool", "pdm", "dev-dependencies").items(),
    ]
    for group, requirements in [*groups, ("dev-dependencies", uv.get("dev-dependencies"))]:
        is_product = re.fullmatch(r"main|default|base|core|runtime|prod\w*", group)
        entries += parse_requirement_list(
            requirements, lines, lines.find(group, lines.find("dependency-groups")), development=not is_product
        )
    entries += _poetry_dependencies(poetry, lines)
    entries += _other_tools_dependencies(files, path, table(document, "tool"), lines)
    project_key = package_key("pypi", manifest.name or "")
    manifest.dependencies = [
        entry for entry in entries if package_key("pypi", entry.name) not in (project_key, "python")
    ]
    _apply_sources(files, manifest)
    manifest.includes = [join(manifest.folder, name) for name in _dynamic_files(table(document, "tool"))]
    if "dependencies" in strings(project.get("dynamic")) and not (manifest.includes or poetry):
        files.mark_not_understood(path, lines.find("dynamic"))
    if "optional-dependencies" in strings(project.get("dynamic")) and not (manifest.includes or poetry):
        files.mark_not_understood(path, lines.find("dynamic"))
    manifest.preferred_locks = tuple(lock for tool, lock in _LOCK_OF_TOOL.items() if tool in table(document, "tool"))
    if version := string(project.get("requires-python")):
        manifest.runtimes.append(DeclaredRuntime("python", version, lines.find("requires-python")))
    elif version := string(table(poetry, "dependencies").get("python")):
        manifest.runtimes.append(
            DeclaredRuntime("python", version, lines.find("python", lines.find("tool.poetry.dependencies")))
        )
    if workspace := table(uv, "workspace"):
        manifest.workspace_tool = "uv"
        manifest.members = strings(workspace.get("members"))
        manifest.members += [f"!{glob}" for glob in strings(workspace.get("exclude"))]
    return manifest


def read_hatch_settings(files: ProjectFiles, path: str) -> Manifest:
    """Parse a hatch.toml into the dependencies of its environments."""
    entries = _hatch_dependencies(files, path, files.toml(path), LineFinder(files.text(path)), "envs")
    manifest = Manifest("pypi", path, dependencies=list(entries), is_package=False)
    _apply_sources(files, manifest)
    return manifest


def _other_tools_dependencies(
    files: ProjectFiles, path: str, tools: dict[str, Any], lines: LineFinder
) -> Iterator[DeclaredDependency]:
    """Yield the dependencies in the tables of Hatch, Rye and Flit. Those of an unknown tool are reported as not
    understood.
    """
    yield from _hatch_dependencies(files, path, table(tools, "hatch"), lines, "tool.hatch.envs")
    yield from parse_requirement_list(
        table(tools, "rye").get("dev-dependencies"), lines, lines.find("tool.rye"), development=True
    )
    flit = table(tools, "flit", "metadata")
    start = lines.find("tool.flit.metadata")
    yield from parse_requirement_list(flit.get("requires"), lines, start)
    yield from parse_extras(table(flit, "requires-extra"), lines, start)
    for name, settings in tools.items():
        if name not in _SUPPORTED_TOOLS:
            _report_dependencies_in(files, path, table(settings), lines, f"tool.{name}")


def _hatch_dependencies(
    files: ProjectFiles, path: str, hatch: dict[str, Any], lines: LineFinder, header: str
) -> Iterator[DeclaredDependency]:
    """Yield the dependencies of each Hatch environment. `header` is the name of the TOML table that holds them."""
    for name, environment in table(hatch, "envs").items():
        for key in ("dependencies", "extra-dependencies"):
            yield from parse_requirement_list(
                table(environment).get(key), lines, lines.find(f"{header}.{name}"), development=True
            )
        _report_dependencies_in(files, path, table(environment, "overrides"), lines, f"{header}.{name}.overrides")


def _report_dependencies_in(
    files: ProjectFiles, path: str, settings: dict[str, Any], lines: LineFinder, header: str
) -> None:
    """Report as not understood each list or table of dependencies, at any depth of the TOML table called `header`."""
    for key, value in settings.items():
        if value and isinstance(value, list | dict) and _DEPENDENCY_KEY.fullmatch(key):
            files.mark_not_understood(
                path, lines.find(f"{header}.{key}") or lines.find(key, lines.find(header)) or lines.line_containing(key)
            )
        elif isinstance(value, dict):
            _report_dependencies_in(files, path, value, lines, f"{header}.{key}")


def _dynamic_files(tools: dict[str, Any]) -> list[str]:
    """Return the requirements files from which setuptools or Hatch loads a project's dynamic dependencies."""
    dynamic = table(tools, "setuptools", "dynamic")
    hatch = table(tools, "hatch", "metadata", "hooks", "requirements_txt")
    sources = [dynamic.get("dependencies"), *table(dynamic, "optional-dependencies").values()]
    listed = [*(table(source).get("file") for source in sources), hatch.get("files"), hatch.get("filename")]
    return [name for names in listed for name in strings(names)]


def read_pipfile(files: ProjectFiles, path: str) -> Manifest:
    """Parse a Pipfile into its dependencies and Python version."""
    document = files.toml(path)
    lines = LineFinder(files.text(path))
    indexes = _index_urls(document.get("source"))
    manifest = Manifest("pypi", path, preferred_locks=("Pipfile.lock",))
    first_index = next(iter(indexes.values()), None)
    for section in (key for key in document if key not in _PIPFILE_SETTINGS):  # Any other table is a category.
        for entry in _parse_dependency_table(
            files.dependency_table(path, document, section), lines, lines.find(section), indexes, first_index
        ):
            entry.development = section != "packages"
            manifest.dependencies.append(entry)
    if version := string(table(document, "requires").get("python_version")):
        manifest.runtimes.append(DeclaredRuntime("python", version, lines.find("python_version")))
    return manifest


def _poetry_dependencies(poetry: dict[str, Any], lines: LineFinder) -> Iterator[DeclaredDependency]:
    """Yield the dependencies in `[tool.poetry]` and its groups. Only the main and production groups are the
    product's.
    """
    sections = {"dependencies": table(poetry, "dependencies"), "dev-dependencies": table(poetry, "dev-dependencies")}
    sections |= {
        f"group.{name}.dependencies": table(group, "dependencies") for name, group in table(poetry, "group").items()
    }
    sources = tables(poetry.get("source"))
    default_indexes = _index_urls([source for source in sources if source.get("priority") != "explicit"]).values()
    for section, entries in sections.items():
        for entry in _parse_dependency_table(
            entries,
            lines,
            lines.find(f"tool.poetry.{section}"),
            _index_urls(sources),
            _first_private_index(default_indexes),
        ):
            entry.development = section != "dependencies" and not re.search(r"\.(?:main|prod\w*)\.", section)
            yield entry


def _parse_dependency_table(
    entries: dict[str, Any], lines: LineFinder, start: int | None, indexes: dict[str, str], default_index: str | None
) -> Iterator[DeclaredDependency]:
    """Yield the dependencies in a Poetry or Pipenv table, which maps each name to a version range or to a table."""
    for key, value in entries.items():
        name, _, extras = key.removesuffix("]").partition("[")
        details = next(iter(tables(value)), {"version": value})
        declared = string(details.get("version"))
        exact = re.fullmatch(r"={0,2}\s*(\d[\w.!+-]*)", declared)
        entry = DeclaredDependency(
            name, declared, lines.find(name, start), exact[1] if exact else None, pinned=bool(exact)
        )
        entry.overridden = isinstance(value, list)  # Poetry takes one range for each Python or platform.
        entry.optional = bool(details.get("optional"))
        entry.features = (*strings(details.get("extras")), *re.findall(r"[\w.-]+", extras))
        entry.origin = _source_origin(details)
        if entry.origin == "registry":
            entry.origin, entry.index = index_origin(
                indexes.get(string(details.get("source") or details.get("index")), default_index)
            )
        yield entry


def _apply_sources(files: ProjectFiles, manifest: Manifest) -> None:
    """Set each dependency's origin, and whether it is overridden, from the settings of uv, PDM and pip.

    Settings in the folders above the manifest count too, since one of them may be the workspace's root.
    """
    tools = [table(files.parse_or_empty(path), "tool") for path in files.find_upwards(manifest.path, "pyproject.toml")]
    settings = [table(tool, "uv") for tool in tools]
    settings += map(files.parse_or_empty, files.find_upwards(manifest.path, "uv.toml"))
    indexes = [index for uv in settings for index in tables(uv.get("index"))]
    indexes += [index for tool in tools for index in tables(table(tool, "pdm").get("source"))]
    default_indexes = [string(index.get("url")) for index in indexes if not index.get("explicit")]
    default_indexes += [
        url for uv in settings for key in ("index-url", "extra-index-url", "find-links") for url in strings(uv.get(key))
    ]
    default_indexes += configured_indexes(files, manifest.path)
    forced = [text for uv in settings for text in strings(uv.get("override-dependencies"))]
    forced += [name for tool in tools for name in table(tool, "pdm", "resolution", "overrides")]
    overridden = {package_key("pypi", entry.name) for entry in filter(None, map(parse_requirement, forced))}
    sources = ChainMap(*(_uv_sources(files, path) for path in files.find_upwards(manifest.path, "pyproject.toml")))
    for entry in manifest.dependencies:
        entry.overridden = package_key("pypi", entry.name) in overridden
        source = next(iter(tables(sources.get(package_key("pypi", entry.name)))), {})
        if entry.origin == "registry":
            entry.origin = _source_origin(source)
        if entry.origin == "registry":
            index_name = string(source.get("index"))
            entry.origin, entry.index = index_origin(
                _index_urls(indexes).get(index_name, index_name) or _first_private_index(default_indexes)
            )


@cache_per_project
def _uv_sources(files: ProjectFiles, path: str) -> dict[str, Any]:
    """Return a pyproject.toml's `[tool.uv.sources]`, by normalised package name."""
    sources = table(files.parse_or_empty(path), "tool", "uv", "sources")
    return {package_key("pypi", name): value for name, value in sources.items()}


def _index_urls(value: Any) -> dict[str, str]:
    """Map the name of each index in a list of TOML tables to its URL."""
    return {string(index.get("name")): string(index.get("url")) for index in tables(value)}


def _first_private_index(addresses: Iterable[str]) -> str | None:
    """Return the first address that is not the public index, or None."""
    return next((address for address in addresses if index_origin(address)[1]), None)


PYTHON = EcosystemParsers(
    "pypi",
    manifests={
        "pyproject.toml": read_pyproject,
        "setup.cfg": read_setup_cfg,
        "setup.py": read_setup_py,
        "Pipfile": read_pipfile,
        "hatch.toml": read_hatch_settings,
        **dict.fromkeys(("environment*.yml", "environment*.yaml", "conda.yml", "conda.yaml"), read_environment),
        **dict.fromkeys(
            (*_REQUIREMENTS_GLOBS, *(glob.replace(".txt", ".in") for glob in _REQUIREMENTS_GLOBS)), read_requirements
        ),
    },
    locks={
        **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "pylock.*.toml"), read_toml_lock),
        "Pipfile.lock": read_pipenv_lock,
        **dict.fromkeys((*_REQUIREMENTS_GLOBS, "constraints.txt", "requirements*.lock"), read_pins),
    },
    included=read_requirements,
)
