"""Checks of the sources that the options allow. Each sends one harmless question, and nothing of the repository."""

import asyncio
from collections.abc import Awaitable
from pathlib import Path

from configs.agents import load_agents
from configs.api_keys import Keys
from configs.folders import user_config_folder
from configs.options import Options, SourceName
from configs.tools import ToolSet, load_tools
from graphs.blueprint.health.check import Check
from nodes.common.http import Http, HttpFailure
from nodes.research.sources.documents import Quoter
from nodes.research.sources.packages.indexes.index import Index
from nodes.research.sources.packages.indexes.npm import NpmIndex
from nodes.research.sources.packages.indexes.pypi import PythonIndex
from nodes.research.sources.source import SourceFailure, SourceUnavailable
from nodes.research.sources.tools.http_client import ToolFailure
from nodes.research.sources.tools.source import ToolSource
from nodes.research.sources.tools.user_tools import UserTools
from nodes.research.sources.web.osv import advisories_for
from nodes.research.sources.web.providers import Provider, how_to_set_up, providers_set_up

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

    keys = Keys([user_config_folder()])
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
    unknown = load_agents(options.agents).unknown_tools(tools.knows([source.name for source in sources]))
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
