"""Every check, in the order in which it is shown."""

import asyncio
import re
import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Awaitable
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

from configs.agents import load_agents
from configs.errors import BlueprintError
from configs.options import Options, SourceName
from configs.tools import ApiKeys, ToolSet, load_tools
from configs.user_files import user_cache_folder, user_config_folder
from nodes.common.embeddings import load_model
from nodes.common.event_loop import run_coroutine
from nodes.common.http import Http, HttpFailure
from nodes.common.masking import mask
from nodes.common.programs import find_program
from nodes.packages.indexes.index import Index
from nodes.packages.indexes.npm import NpmIndex
from nodes.packages.indexes.pypi import PythonIndex
from nodes.passages.source import SourceFailure, SourceUnavailable
from nodes.repository.git import Git, GitError
from nodes.research.documents import Quoter
from nodes.research.tools.http_client import ToolFailure
from nodes.research.tools.user_tools import ToolSource, UserTools
from nodes.research.web.advisories import advisories_for
from nodes.research.web.search import Provider, how_to_set_up, providers_set_up
from nodes.scout.intake import resolve_run_settings

# The outcome of one check.


class Check(NamedTuple):
    status: Literal["ok", "off", "warning", "failed"]
    """`off` is for what is not set up or not asked for, which is no fault."""

    name: str
    detail: str


# Checks of what Blueprint needs from the machine that it runs on.


# Older versions ignore GIT_CONFIG_COUNT, through which a repository's hooks and filters are turned off.
OLDEST_GIT = (2, 31)
LITTLE_ROOM = 200 * 2**20


def check_git(root: Path | None) -> Check:
    if not (program := find_program("git", root)):
        return Check("warning", "git", "not found, so history is not read; install git")
    try:
        version = subprocess.run([program, "--version"], capture_output=True, text=True, timeout=30).stdout.strip()
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
            return Check("failed", "git", f"{version} is too old; install {'.'.join(map(str, OLDEST_GIT))} or newer")
        if not root or not (root / ".git").exists():
            return Check("ok", "git", f"{version}; not in a git repository")
        shallow = Git(root).text("rev-parse", "--is-shallow-repository").strip() == "true"
    except (GitError, OSError, subprocess.TimeoutExpired) as error:
        return Check("failed", "git", str(error))
    if shallow:
        return Check("warning", "git", f"{version}; a shallow clone has few precedents: git fetch --unshallow")
    return Check("ok", "git", f"{version}; reads {root}")


def check_sqlite() -> Check:
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("CREATE VIRTUAL TABLE trial USING fts5(words)")
    except sqlite3.Error:
        return Check("failed", "SQLite", f"{sqlite3.sqlite_version} lacks FTS5; use a Python whose SQLite has it")
    return Check("ok", "SQLite", f"{sqlite3.sqlite_version}, with FTS5")


def check_folder(name: str, folder: Path, remedy: str) -> Check:
    """Tries the nearest folder that exists, so that nothing is left behind."""
    try:
        existing = next(parent for parent in (folder, *folder.parents) if parent.exists())
        with tempfile.TemporaryFile(dir=existing, buffering=0) as file:
            file.write(b"trial")
        free = shutil.disk_usage(existing).free
    except OSError as error:
        return Check("failed", name, f"{folder} cannot be written ({error.strerror}); {remedy}")
    if free < LITTLE_ROOM:
        return Check("warning", name, f"{folder} has only {free // 2**20} MiB free")
    return Check("ok", name, str(folder))


def check_embeddings(options: Options) -> Check:
    if not options.semantic:
        advice = "" if find_spec("onnxruntime") else "in Blueprint's folder, run pip install '.[semantic]', then "
        return Check("off", "embeddings", f"{advice}add --semantic")
    try:
        dimensions = len(load_model(offline=options.offline).embed("trial"))
    except BlueprintError as error:
        return Check("failed", "embeddings", str(error))
    return Check("ok", "embeddings", f"the model loads, and gives {dimensions} dimensions")


# Checks of the sources that the options allow. Each sends one harmless question, and nothing of the repository.


TIMEOUT = 20
QUERY = "documentation"
# A tool may refuse the trial question and still be in order. These show that it is not.
_FAULTY = {None, 401, 402, 403, 407, 429, *range(500, 600)}


async def check_sources(options: Options) -> list[Check]:
    tools, http = load_tools(options.tools), Http(offline=options.offline)
    try:
        groups = await asyncio.gather(_packages(options, http), _web(options, http), _tools(options, tools, http))
    finally:
        await http.close()
    return [check for group in groups for check in group]


def _off(options: Options, source: SourceName, name: str) -> list[Check]:
    if options.offline:
        return [Check("off", name, "not asked, because of --offline")]
    advice = f"add {source} to --sources" if source in ("packages", "tools") else "add --web"
    return [] if source in options.allowed_sources else [Check("off", name, advice)]


async def _attempt(name: str, work: Awaitable[str]) -> Check:
    try:
        return Check("ok", name, await asyncio.wait_for(work, TIMEOUT))
    except SourceUnavailable as reason:
        return Check("off", name, str(reason))
    except (SourceFailure, HttpFailure) as failure:
        return Check("failed", name, str(failure))
    except TimeoutError:
        return Check("failed", name, f"did not answer in {TIMEOUT} s")


async def _packages(options: Options, http: Http) -> list[Check]:
    async def ask(index: Index, package: str) -> str:
        listing = await index.releases(package, dated=False, alone=False, version="")
        return f"lists {len(listing.releases)} releases of {package}"

    npm = NpmIndex(http, Path(options.repo) if options.repo else None)
    return _off(options, "packages", "package indexes") or list(
        await asyncio.gather(
            _attempt("Python index", ask(PythonIndex(http), "pip")), _attempt("npm registry", ask(npm, "semver"))
        )
    )


async def _web(options: Options, http: Http) -> list[Check]:
    async def ask_osv() -> str:
        return f"OSV lists {len(await advisories_for(http, 'pypi', 'pip', '23.0'))} advisories for pip 23.0"

    search = _off(options, "search", "web search") or await _providers(http)
    return search + (_off(options, "advisories", "advisories") or [await _attempt("advisories", ask_osv())])


async def _providers(http: Http) -> list[Check]:
    async def ask(provider: Provider) -> str:
        return f"gives {len(await provider.search(QUERY))} results"

    keys = ApiKeys([user_config_folder()])
    providers = providers_set_up(keys, http, keys.warnings)
    checks = [Check("failed", "web search", warning) for warning in keys.warnings]
    checks += await asyncio.gather(*(_attempt(provider.name, ask(provider)) for provider in providers))
    return checks or [Check("off", "web search", how_to_set_up())]


async def _tools(options: Options, tools: ToolSet, http: Http) -> list[Check]:
    checks = [Check("warning", "tools", warning) for warning in (*tools.file_warnings, *tools.keys.warnings)]
    checks += [Check("failed", f"tool {tool.name}", tool.cause) for tool in tools.broken]
    if not (tools.http or tools.mcp):
        advice = f"none; put a tools.json in {user_config_folder()}, or add --tools"
        return checks or [Check("off", "tools", advice)]
    if tools.borrowed and not options.model:
        return [Check("off", "tools", f"those of {tools.path} need --model, or that file as --tools")]
    if off := _off(options, "tools", "tools"):
        return checks + off
    user_tools = UserTools(tools, options.repo, http, Quoter())
    try:
        sources = await user_tools.open()
        checks += await asyncio.gather(*(_attempt(f"tool {source.name}", _ask_tool(source)) for source in sources))
    finally:
        await user_tools.close()
    checks += [Check("failed", f"tool {server.name}", server.cause) for server in user_tools.failed]
    unknown = load_agents(options.agents).unknown_tool_warnings(tools.knows([source.name for source in sources]))
    return checks + [Check("warning", "agents", warning) for warning in unknown]


async def _ask_tool(source: ToolSource) -> str:
    if source.needs_model or not source.question_parameter:
        permission = "" if source.reads_only else f", and only with --allow-tool {source.name}"
        return f"not called; only a model may, since {source.needs_model}{permission}"
    try:
        await source.send({source.question_parameter: QUERY})
    except ToolFailure as failure:
        if failure.status in _FAULTY:
            raise
        return f"reached, though it has nothing for a trial question ({failure})"
    return "answers"


def examine(flags: Options) -> list[Check]:
    warnings: list[str] = []
    options = resolve_run_settings(flags, {}, warnings).options
    agents = load_agents(options.agents)
    checks = [
        check_git(Path(options.repo) if options.repo else None),
        check_sqlite(),
        check_folder("state folder", Path(options.state_dir or "."), "choose another with --state-dir"),
        check_folder("cache folder", user_cache_folder(), "set XDG_CACHE_HOME"),
        *(Check("warning", "settings", warning) for warning in warnings),
        Check("ok", "agents", f"{agents.origin}: {', '.join(worker.name for worker in agents.workers)}"),
        *(Check("warning", "agents", warning) for warning in agents.warnings),
        *run_coroutine(check_sources(options)),
        check_embeddings(options),
        _check_model(options),
    ]
    return [check._replace(detail=mask(check.detail)) for check in checks]


def _check_model(options: Options) -> Check:
    if not options.model:
        return Check("off", "model", "the rules do every step; add --model PROVIDER:NAME, or set BLUEPRINT_MODEL")
    if options.offline:
        return Check("off", "model", "not asked, because of --offline")
    from nodes.agents.models.probe import probe

    try:
        return Check("ok", "model", probe(options.model))
    except BlueprintError as error:
        return Check("failed", "model", str(error))
