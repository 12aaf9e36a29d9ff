"""Asking one search provider."""

from dataclasses import dataclass
from typing import Any

from configs.api_keys import Keys
from configs.search_providers import SearchProvider, search_providers
from nodes.common.http import Http
from nodes.common.wording import one_line
from nodes.research.sources.markup import absolute, without_tags
from nodes.research.sources.source import CAUSE_LIMIT, SourceFailure
from nodes.research.sources.tools.http_client import HttpToolClient, ToolFailure

# Brave's limits, which are the tightest.
QUERY_CHARACTERS = 400
QUERY_WORDS = 50


@dataclass(frozen=True)
class Hit:
    url: str
    excerpt: str


class Provider:
    def __init__(self, entry: SearchProvider, keys: Keys, http: Http) -> None:
        self.name, self._entry = entry.name, entry
        self._client = HttpToolClient(entry.as_tool(keys), keys, http, "search queries")
        self.endpoint = self._client.tool.endpoint

    async def search(self, query: str) -> list[Hit]:
        """The first page of results, which holds more than are read."""
        entry = self._entry
        (parameter,) = self._client.input_schema["required"]
        try:
            reply = await self._client.call({parameter: _within_limits(query, entry.operators)})
        except ToolFailure as failure:
            hint = entry.hints.get(failure.status or 0)
            raise SourceFailure(f"{failure}; {hint}" if hint else str(failure)) from None
        results = _results(reply, entry.results)
        if not isinstance(results, list):
            raise SourceFailure(f"{self.name} did not answer with search results")
        hits = [hit for result in results if (hit := self._hit(result))]
        if not hits and (trouble := reply.get(entry.trouble)):
            cause = one_line(self._client.secrets.hide(str(trouble)), CAUSE_LIMIT)
            raise SourceFailure(f"{self.name} could not search: {cause}")
        return hits

    def _hit(self, result: Any) -> Hit | None:
        hide = self._client.secrets.hide
        if not isinstance(result, dict) or not (url := absolute("", hide(str(result.get("url"))))):
            return None
        excerpt = result.get(self._entry.excerpt)
        text = excerpt.encode(errors="replace").decode() if isinstance(excerpt, str) else ""
        return Hit(url, hide(without_tags(text)))


def providers_set_up(keys: Keys, http: Http, warnings: list[str]) -> list[Provider]:
    providers = []
    for entry in search_providers():
        try:
            providers += [Provider(entry, keys, http)] if keys.get(entry.variable) else []
        except ValueError:
            warnings.append(
                f"{entry.name} was left out: {entry.base_variable} should be an http:// or https:// address"
            )
    return providers


def how_to_set_up() -> str:
    *others, last = (entry.variable for entry in search_providers())
    return f"set {', '.join(others)} or {last}"


def _within_limits(query: str, operators: str) -> str:
    words = [plain for word in query.split() if (plain := word.lstrip(operators))]
    text = " ".join(words[:QUERY_WORDS])
    return text if len(text) <= QUERY_CHARACTERS else text[: QUERY_CHARACTERS + 1].rsplit(" ", 1)[0][:QUERY_CHARACTERS]


def _results(reply: Any, path: str) -> Any:
    *groups, last = path.split(".")
    for group in groups:
        reply = reply.get(group, {last: []}) if isinstance(reply, dict) else None
    return reply.get(last) if isinstance(reply, dict) else None
