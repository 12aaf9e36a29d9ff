"""What every step by a model works with."""

from dataclasses import dataclass

from configs.agents import AgentSet
from nodes.readers.models.model import Model
from nodes.readers.models.prompts import Prompts


@dataclass(frozen=True)
class Panel:
    model: Model
    prompts: Prompts
    agents: AgentSet
