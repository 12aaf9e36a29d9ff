"""Use the web sources and the user's tools from a test, as a researcher does."""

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
    """Sets up a run's web sources and tools from `options`. Each method opens them, does one thing and closes them."""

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
        """Open the sources, await `work` with them by name, close them, and return its result."""

        async def session():
            try:
                return await work({source.name: source for source in await self.sources.open()})
            finally:
                await self.sources.close()
                await self.http.close()

        return asyncio.run(session())

    def open(self):
        """Return the sources that the options turn on, by name."""
        return self.use(lambda sources: asyncio.sleep(0, sources))

    def search(self, name, question, **topic):
        """Search the source `name` for a question, and return its reply."""
        return self._verified(
            name, lambda source: source.search(Topic(question=question, kind="question", **topic), question)
        )

    def call(self, name, **arguments):
        """Call the tool `name` with arguments, and return its reply."""
        return self._verified(name, lambda source: source.call(Topic(question="Anything?", kind="question"), arguments))

    def _verified(self, name, ask):
        """Ask a source, check that each quote of its reply is in the text that it cites, and return the reply."""

        async def work(sources):
            reply = await ask(sources[name])
            for passage in reply.passages:
                assert passage.evidence.quote in await sources[name].text_at(passage.evidence)
            return reply

        return self.use(work)


def quotes(reply):
    """Return the quote of each passage in a reply."""
    return [passage.evidence.quote for passage in reply.passages]


def write_json(path, content):
    """Write a JSON file, creating its folder, and return its path as text."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return str(path)


def write_tools(folder, http=(), mcp=()):
    """Write a tools.json with these HTTP tools and MCP servers, and return its path."""
    return write_json(folder / "tools.json", {"tools": {"http": list(http), "mcp": list(mcp)}})


def http_tool(url, name="shelf", **fields):
    """Return the tools.json entry of an HTTP tool at `url` that takes one query parameter, `q`."""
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
    """Return the tools.json entry that starts notes_server.py with the environment variables `env`."""
    return {
        "name": name,
        "description": "Team notes",
        "transport": "stdio",
        "command": sys.executable,
        "args": ["-P", str(NOTES_SERVER)],
        "env": env,
    }


def html_page(title, body, head=""):
    """Return a web page with a navigation bar, and `body` as its main content."""
    return f"<!doctype html><html><head><title>{title}</title>{head}</head><body><nav>Home</nav><main>{body}</main></body></html>"
