"""The agents and tools by name, broken ones too, as `blueprint config` shows them. Nothing is started or sent."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from configs.agents import Agent, load_agents
from configs.options import Options
from configs.tools import ToolSet, load_tools


@dataclass(frozen=True)
class RosterEntry:
    name: str
    kind: str
    detail: str
    """Never holds a key, a header, an argument or more of an address than its host."""


@dataclass(frozen=True)
class Roster:
    agents_origin: str
    agents: list[RosterEntry]
    tools_origin: str
    tools: list[RosterEntry]
    warnings: list[str]


def load_roster(options: Options) -> Roster:
    agents, tools = load_agents(options.agents), load_tools(options.tools)
    parts = [
        ("lead", agents.lead),
        *(("worker", worker) for worker in agents.workers),
        ("critic", agents.critic),
        ("refiner", agents.refiner),
        ("spec reviewer", agents.spec_reviewer),
        *(("unused", other) for other in agents.others),
    ]
    return Roster(
        agents_origin=agents.origin,
        agents=[RosterEntry(agent.name, part, _tools_of(agent)) for part, agent in parts],
        tools_origin=str(tools.path or "none"),
        tools=_tool_entries(tools),
        warnings=[*agents.warnings, *tools.file_warnings, *tools.keys.warnings],
    )


def _tools_of(agent: Agent) -> str:
    return (", ".join(agent.available_tools) or "every tool") if agent.gets_tools else "no tools"


def _tool_entries(tools: ToolSet) -> list[RosterEntry]:
    return [
        *(RosterEntry(tool.name, "http", f"{tool.method} {urlsplit(tool.endpoint).hostname}") for tool in tools.http),
        *(RosterEntry(server.name, "mcp", f"runs {server.command.partition(' ')[0]}") for server in tools.mcp),
        *(RosterEntry(tool.name, "broken", tool.cause) for tool in tools.broken),
    ]
