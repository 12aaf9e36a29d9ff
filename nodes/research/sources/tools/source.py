"""One of the user's tools, HTTP or MCP, as a source of passages."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from configs.options import SourceName
from nodes.common.words import terms
from nodes.research.sources.documents import Quoter, Text
from nodes.research.sources.source import Reply, SourceUnavailable
from nodes.research.sources.tools.replies import reply_text
from nodes.research.sources.tools.secrets import Secrets
from state.evidence import Evidence
from state.research import Topic


@dataclass
class ToolSource:
    name: str
    description: str
    input_schema: dict[str, Any]
    reads_only: bool
    send: Callable[[Mapping[str, Any]], Awaitable[Any]]
    secrets: Secrets
    quoter: Quoter
    kind: SourceName = "tools"

    @property
    def question_parameter(self) -> str | None:
        """The one required parameter, if it takes free text."""
        required, properties = self.input_schema.get("required"), self.input_schema.get("properties")
        if not (isinstance(required, list) and len(required) == 1 and isinstance(properties, dict)):
            return None
        schema = properties.get(name := str(required[0]))
        is_text = isinstance(schema, dict) and schema.get("type") == "string"
        return name if schema and is_text and not {"enum", "const", "format", "pattern"} & set(schema) else None

    @property
    def needs_model(self) -> str:
        """Why only a model may call it; empty if the rules may."""
        if not self.reads_only:
            return "it is not known to only read (GET, or MCP's readOnlyHint)"
        return "" if self.question_parameter else "it has no single required text parameter for the question"

    def serves(self, topic: Topic) -> bool:
        return True

    async def search(self, topic: Topic, query: str) -> Reply:
        """Ask the tool the query itself. Nobody chose the tool for it, so only what bears on the query is kept."""
        if self.needs_model or not self.question_parameter:
            raise SourceUnavailable(f"{self.name} can be called only by a model (--model): {self.needs_model}")
        text = await self._ask({self.question_parameter: query})
        return Reply(await self.quoter.best(topic, query, [_without_echoes(text, query)]), warnings=text.warnings)

    async def call(self, topic: Topic, arguments: dict[str, Any]) -> Reply:
        """Call the tool as a model asked. The model judges the reply, which need not share a word with the topic."""
        text = await self._ask(arguments)
        query = " ".join([topic.question, *(value for value in arguments.values() if isinstance(value, str))])
        best = await self.quoter.best(topic, query, [text])
        opening = self.quoter.opening(text, query)
        rest = [passage for passage in opening if passage not in best]
        return Reply([*best, *rest][: max(len(opening), len(best))], warnings=text.warnings)

    async def text_at(self, evidence: Evidence) -> str | None:
        return self.quoter.text_at(evidence) if evidence.tool == self.name else None

    async def _ask(self, arguments: Mapping[str, Any]) -> Text:
        return await asyncio.to_thread(reply_text, self.name, await self.send(arguments), self.secrets)


def _without_echoes(text: Text, query: str) -> Text:
    """A reply such as "No results for <query>" has every word of the query, and answers nothing."""
    asked, wanted = " ".join(query.lower().split()), set(terms(query))

    def is_echo(passage: str) -> bool:
        flat = " ".join(passage.lower().split())
        rest = terms(flat.replace(asked, " "))
        return asked in flat and len(rest) < 8 and not wanted.intersection(rest)

    return replace(text, sections=[section for section in text.sections if not is_echo(section.text)])
