"""The agents and tools by name, broken ones too, as `blueprint config` shows them. Nothing is started or sent."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from configs.agents import Agent, load_agents
from configs.options import Options
from configs.tools import ToolSet, load_tools


@dataclass(frozen=True)
class RosterEntry:
    """One agent or tool, as a row that is safe to print."""

    name: str
    kind: str
    detail: str
    """Never holds a key, a header, an argument or more of an address than its host."""


@dataclass(frozen=True)
class Roster:
    """The configured agents and tools, and the files that they came from."""

    agents_origin: str
    agents: list[RosterEntry]
    tools_origin: str
    tools: list[RosterEntry]
    warnings: list[str]


def load_roster(options: Options) -> Roster:
    """List the agents and tools that a run with these options would have, without starting any."""
    agents = load_agents(options.agents)
    tools = load_tools(options.tools)
    agents_by_role = [
        ("lead", agents.lead),
        *(("worker", worker) for worker in agents.workers),
        ("critic", agents.critic),
        ("refiner", agents.refiner),
        ("spec reviewer", agents.spec_reviewer),
        *(("unused", other) for other in agents.others),
    ]
    return Roster(
        agents_origin=agents.origin,
        agents=[RosterEntry(agent.name, role, _describe_tools_of(agent)) for role, agent in agents_by_role],
        tools_origin=str(tools.path or "none"),
        tools=_tool_entries(tools),
        warnings=[*agents.warnings, *tools.file_warnings, *tools.keys.warnings],
    )


def _describe_tools_of(agent: Agent) -> str:
    """Say in words which tools an agent may use."""
    return (", ".join(agent.available_tools) or "every tool") if agent.gets_tools else "no tools"


def _tool_entries(tools: ToolSet) -> list[RosterEntry]:
    """Describe each HTTP tool, MCP server and broken entry, leaving out anything that may hold a key."""
    return [
        *(RosterEntry(tool.name, "http", f"{tool.method} {urlsplit(tool.endpoint).hostname}") for tool in tools.http),
        *(RosterEntry(server.name, "mcp", f"runs {server.command.partition(' ')[0]}") for server in tools.mcp),
        *(RosterEntry(tool.name, "broken", tool.cause) for tool in tools.broken),
    ]
