"""The agents of a run: the built-in set, overridden by the user's agents.json.

That file's format is the one of bob-bar, another research tool, in any of its versions.
"""

import json
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, TypeAdapter, ValidationError, field_validator

from configs.data_files import DATA
from configs.parsing import as_list
from configs.user_files import describe_invalid_entry, read_user_file

BUILT_IN = "built-in"

# Each key under "config" in agents.json: its type, and how a warning describes the values allowed.
_LIMITS: dict[str, tuple[Any, str]] = {
    "max_refinement_iterations": (Annotated[int, Field(ge=0)], "a whole number from 0"),
    "max_worker_count": (PositiveInt, "a whole number from 1"),
    "worker_count": (PositiveInt, "a whole number from 1"),
    "enable_parallel_workers": (bool, "true or false"),
}


class Agent(BaseModel):
    """One agent: its name, its system prompt, and the tools that it may use."""

    model_config = ConfigDict(str_strip_whitespace=True)

    name: str = Field(min_length=1)
    role: str = ""
    description: str = ""
    system_prompt: str = ""
    available_tools: list[str] = Field([], description="Empty means every tool.")
    gets_tools: bool = Field(True, description="False for the lead and the reviewers, whatever they list.")

    _one_or_many = field_validator("available_tools", mode="before")(as_list)

    def may_use(self, source_name: str) -> bool:
        """Tell whether this agent is allowed to use the named tool or source."""
        return self.gets_tools and (not self.available_tools or source_name in self.available_tools)


class AgentSet(BaseModel):
    """All the agents of a run, by the part that they play, and the limits on their work."""

    lead: Agent
    workers: list[Agent]
    critic: Agent
    refiner: Agent
    spec_reviewer: Agent
    others: list[Agent] = Field([], description="Agents for steps that Blueprint does not have, such as a writer.")
    max_refinement_iterations: int = 5
    worker_count: int | None = None
    enable_parallel_workers: bool = True
    warnings: list[str] = []
    origin: str = BUILT_IN

    @property
    def general(self) -> Agent:
        """Return the default worker: the one called general, or else the first with every tool, or else the first."""
        return min(
            self.workers,
            key=lambda worker: ("general" not in f"{worker.name} {worker.role}".lower(), bool(worker.available_tools)),
        )

    def worker_for(self, name_or_role: str) -> Agent:
        """Find a worker by exact name or role, then by part of its name, and otherwise return the general one.

        A name such as `plugin:group:name` is also tried by its last part.
        """
        for wanted in filter(None, (name_or_role.strip(), name_or_role.rpartition(":")[2].strip())):
            matches = [
                *(worker for worker in self.workers if worker.name == wanted),
                *(worker for worker in self.workers if worker.role == wanted),
                *(worker for worker in self.workers if wanted.casefold() in worker.name.casefold()),
            ]
            if matches:
                return matches[0]
        return self.general

    def worker_for_source(self, source_name: str) -> Agent | None:
        """Return the best worker to use a source: one that lists it, or else one that has every tool, or None."""
        workers_listing_it = [worker for worker in self.workers if source_name in worker.available_tools]
        candidates = [*workers_listing_it, self.general, *self.workers]
        return next((worker for worker in candidates if worker.may_use(source_name)), None)

    def unknown_tool_warnings(self, is_known: Callable[[str], bool]) -> list[str]:
        """Return a warning for each agent that lists a tool that does not exist."""
        warnings = []
        for agent in [*self.workers, self.refiner]:
            if unknown := [name for name in agent.available_tools if not is_known(name)]:
                warnings.append(f"{self.origin}: {agent.name} lists unknown tools: {', '.join(unknown)}")
        return warnings


def load_agents(path: str | None) -> AgentSet:
    """Load the agents from the file at `path`, or from the user's own agents.json.

    Built-in agents and limits fill in what the file lacks. What it gets wrong becomes a warning.
    """
    built_in, package_worker = _load_built_in_agents()
    warnings: list[str] = []
    file = read_user_file("agents.json", path, ("agents", "config"), warnings)
    if file is None:
        return built_in.model_copy(update={"warnings": warnings})
    problems: list[str] = []
    agents = _read_agents(_read_section(file.content, "agents", problems), built_in, problems)
    if not any(worker.may_use("packages") for worker in agents["workers"]):
        # A file written for bob-bar cannot know of this source, and would otherwise turn package research off.
        agents["workers"].append(package_worker)
    limits = _read_limits(_read_section(file.content, "config", problems), problems)
    warnings += [f"{file.path}: {problem}" for problem in problems]
    return AgentSet(**agents, **limits, warnings=warnings, origin=str(file.path))


def _load_built_in_agents() -> tuple[AgentSet, Agent]:
    """Load the built-in agents, and the spare worker that is added when none of the user's may read packages."""
    data = json.loads((DATA / "agents.json").read_text(encoding="utf-8"))

    def with_prompt(entry: dict[str, Any]) -> Agent:
        prompt = (DATA / "prompts" / "agents" / entry["prompt_file"]).read_text(encoding="utf-8")
        return Agent.model_validate(entry | {"system_prompt": prompt.strip()})

    slots = {slot: with_prompt(entry) for slot, entry in data["agents"].items() if slot != "workers"}
    workers = [with_prompt(entry) for entry in data["agents"]["workers"]]
    return AgentSet.model_validate(slots | {"workers": workers}), with_prompt(data["package_worker"])


def _read_section(content: dict[str, Any], key: str, problems: list[str]) -> dict[str, Any]:
    """Return the JSON object under `key`. A value of another type is added to `problems`, and counts as empty."""
    table = content.get(key) or {}
    if isinstance(table, dict):
        return table
    problems.append(f"`{key}` should be an object; the built-in values apply")
    return {}


def _read_agents(table: dict[str, Any], built_in: AgentSet, problems: list[str]) -> dict[str, Any]:
    """Read the "agents" section of agents.json into fields for `AgentSet`, with built-in agents for empty slots.

    An invalid entry is left out, and added to `problems`.
    """

    def read_slot(slot: str, default: Agent) -> list[Agent]:
        agents = []
        for number, entry in enumerate(as_list(table.get(slot))):
            try:
                agents.append(_parse_agent(entry, default))
            except ValidationError as error:
                place = f"{slot}[{number}]" if isinstance(table[slot], list) else slot
                problems.append(f"agents.{place} was left out: {describe_invalid_entry(error)}")
        return agents

    defaults = {slot: getattr(built_in, slot) for slot in ("lead", "critic", "refiner", "spec_reviewer")}
    from_file = {slot: read_slot(slot, default) for slot, default in defaults.items()}
    others = [
        agent for slot in table if slot not in (*defaults, "workers") for agent in read_slot(slot, built_in.critic)
    ]
    # Older files have no "critic" slot, but an agent whose role is "skeptic".
    from_file["critic"] = from_file["critic"] or [agent for agent in others if agent.role.lower() == "skeptic"]
    chosen = {slot: next(iter(from_file[slot]), default) for slot, default in defaults.items()}
    # Built-in agents have every tool, so they must not replace an invalid entry that may have been there to limit them.
    if table.get("refiner") and not from_file["refiner"]:
        chosen["refiner"] = built_in.refiner.model_copy(update={"gets_tools": False})
    workers = read_slot("workers", built_in.general) if table.get("workers") else list(built_in.workers)
    return chosen | {"workers": workers, "others": [agent for agent in others if agent is not chosen["critic"]]}


def _parse_agent(entry: Any, default: Agent) -> Agent:
    """Validate one agent's entry, taking a missing name or prompt from `default`, the slot's built-in agent."""
    if not isinstance(entry, dict):
        return Agent.model_validate(entry)
    given = {key: value for key, value in entry.items() if value not in (None, "")}
    defaults = {"name": given.get("role", default.name), "system_prompt": default.system_prompt}
    return Agent.model_validate(defaults | given | {"gets_tools": default.gets_tools})


def _read_limits(table: dict[str, Any], problems: list[str]) -> dict[str, Any]:
    """Read the "config" section of agents.json into fields for `AgentSet`. An invalid value is added to `problems`."""
    limits = {}
    for key, (kind, allowed) in _LIMITS.items():
        if table.get(key) is not None:
            try:
                limits[key.replace("max_worker", "worker")] = TypeAdapter(kind).validate_python(table[key])
            except ValidationError:
                problems.append(f"config.{key} should be {allowed}; the default applies")
    return limits
