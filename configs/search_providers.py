"""The built-in definitions of web search providers."""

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
        """Build the HTTP tool that queries this provider. Raises ValueError if the user set an invalid base URL."""
        base = (keys.get(self.base_variable) or self.base).rstrip("/").removesuffix(self.tool["endpoint"])
        fixed = {"name": self.name, "endpoint": base + self.tool["endpoint"], "response_format": "json"}
        return HttpTool.model_validate(self.tool | fixed | {"expected_status": ["2xx"]})


def search_providers() -> list[SearchProvider]:
    """Load the built-in definitions of web search providers."""
    path = DATA / "search_providers.yaml"
    return [SearchProvider.model_validate(entry) for entry in parse_yaml(read_text(path), path.name)]


def how_to_set_up() -> str:
    """Tell the user which environment variables enable a search provider."""
    *others, last = (entry.variable for entry in search_providers())
    return f"set {', '.join(others)} or {last}"
