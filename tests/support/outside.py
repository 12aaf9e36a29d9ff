"""Using the web sources and the user's tools from a test, as a researcher does."""

import asyncio
import json
import sys
from pathlib import Path

from configs.options import Options
from configs.settings import Settings
from nodes.common.http import Http
from nodes.research.outside import OutsideSources
from state.research import Topic

NOTES_SERVER = Path(__file__).with_name("notes_server.py")


class Outside:
    """Each method opens the sources, does one thing and closes them. `options` are the run's."""

    def __init__(self, *, with_model=False, request="", docs_url=None, preference=None, http=None, **options):
        self.settings = Settings(options=Options(**options))
        if preference is not None:
            self.settings.research.researcher.search_tool_preference = preference
        self.http = http or Http(
            offline=options.get("offline", False), allowed_hosts=options.get("allow_hosts", ()), backoff=0
        )

        async def find_docs(_):
            return docs_url

        self.sources = OutsideSources(self.settings, self.http, with_model, request_text=request, docs_url=find_docs)

    def use(self, work):
        async def session():
            try:
                return await work({source.name: source for source in await self.sources.open()})
            finally:
                await self.sources.close()
                await self.http.close()

        return asyncio.run(session())

    def open(self):
        return self.use(lambda sources: asyncio.sleep(0, sources))

    def search(self, name, question, **topic):
        return self._verified(
            name, lambda source: source.search(Topic(question=question, kind="question", **topic), question)
        )

    def call(self, name, **arguments):
        return self._verified(name, lambda source: source.call(Topic(question="Anything?", kind="question"), arguments))

    def _verified(self, name, ask):
        async def work(sources):
            reply = await ask(sources[name])
            for passage in reply.passages:
                assert passage.evidence.quote in await sources[name].text_at(passage.evidence)
            return reply

        return self.use(work)


def quotes(reply):
    return [passage.evidence.quote for passage in reply.passages]


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return str(path)


def write_tools(folder, http=(), mcp=()):
    return write_json(folder / "tools.json", {"tools": {"http": list(http), "mcp": list(mcp)}})


def http_tool(url, name="shelf", **fields):
    parameters = {"q": {"type": "string", "description": "What to look for", "required": True}}
    return {
        "name": name,
        "description": "Finds books",
        "endpoint": url,
        "method": "GET",
        "parameters": parameters,
        "response_format": "json",
    } | fields


def notes_server(name="notes", **env):
    return {
        "name": name,
        "description": "Team notes",
        "transport": "stdio",
        "command": sys.executable,
        "args": ["-P", str(NOTES_SERVER)],
        "env": env,
    }


def html_page(title, body, head=""):
    return f"<!doctype html><html><head><title>{title}</title>{head}</head><body><nav>Home</nav><main>{body}</main></body></html>"
