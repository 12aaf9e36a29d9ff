"""The web search providers, and which of them the user has set up."""

from typing import Any

from pydantic import BaseModel

from configs.data_files import DATA
from configs.parsing import parse_yaml, read_text
from configs.tools import ApiKeys, HttpTool


class SearchProvider(BaseModel):
    """One entry of data/search_providers.yaml, which explains the fields."""

    name: str
    variable: str
    base: str = ""
    base_variable: str
    tool: dict[str, Any]
    results: str
    excerpt: str
    trouble: str = ""
    operators: str = ""
    hints: dict[int, str] = {}

    def as_tool(self, keys: ApiKeys) -> HttpTool:
        """Raises ValueError if the address that the user set is not one."""
        base = (keys.get(self.base_variable) or self.base).rstrip("/").removesuffix(self.tool["endpoint"])
        fixed = {"name": self.name, "endpoint": base + self.tool["endpoint"], "response_format": "json"}
        return HttpTool.model_validate(self.tool | fixed | {"expected_status": ["2xx"]})


def search_providers() -> list[SearchProvider]:
    path = DATA / "search_providers.yaml"
    return [SearchProvider.model_validate(entry) for entry in parse_yaml(read_text(path), path.name)]
