"""Serve a web on loopback: Debian's documentation packages as sites, and Debian's searx as their search engine."""

import mimetypes
import os
import re
import socket
import sqlite3
import subprocess
import time
from contextlib import contextmanager
from html import unescape
from pathlib import Path

import httpx
import yaml

from tests.support.server import Answer, Server

SITES = {
    "python": Path("/usr/share/doc/python3.11/html"),
    "django": Path("/usr/share/doc/python-django-doc/html"),
    "flask": Path("/usr/share/doc/python-flask-doc/html"),
    "postgresql": Path("/usr/share/doc/postgresql-doc-15/html"),
}
SEARX_EXAMPLE = Path("/usr/share/doc/searx/examples/settings.yml")
GENERATED = re.compile(r"/(_modules|releases|whatsnew)/|/(genindex|bookindex|contents|py-modindex|release-)")


class Folder:
    """A replacement for `Server.routes` that serves a folder's files."""

    def __init__(self, root):
        self.root = root

    def get(self, path, missing):
        """Return the file at a URL's path as an answer, or `missing`."""
        file = self.root / (path.lstrip("/") + "index.html" * path.endswith("/"))
        if ".." in path or not file.is_file():
            return missing
        return Answer(file.read_bytes(), headers={"Content-Type": mimetypes.guess_type(file)[0] or "text/plain"})


class DocumentationWeb:
    """Starts one server for each documentation site, and one with a full-text search over their pages."""

    def __init__(self):
        self.sites = {name: Server() for name in SITES}
        self.engine = Server()
        self.engine.routes["/find"] = self._find
        self.searx_url = None
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        self._index.execute("CREATE VIRTUAL TABLE pages USING fts5(url UNINDEXED, title, body, tokenize=porter)")
        for name, root in SITES.items():
            self.sites[name].routes = Folder(root)
            for file in sorted(root.rglob("*.html")):
                if not GENERATED.search(str(file)):
                    html = file.read_text(errors="replace")
                    title, body = html.partition("<title>")[2].partition("</title>")[0], re.sub(r"<[^>]*>", " ", html)
                    url = f"{self.sites[name].url}/{file.relative_to(root)}"
                    self._index.execute("INSERT INTO pages VALUES (?, ?, ?)", (url, unescape(title), unescape(body)))

    def _find(self, request):
        """Answer a search request with the eight best pages."""
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", request.query["q"]))
        rows = self._index.execute("SELECT url, title FROM pages(?) ORDER BY bm25(pages, 0, 5, 1) LIMIT 8", (words,))
        return {"pages": [{"url": url, "title": title, "text": title} for url, title in rows]}


@contextmanager
def documentation_web(folder):
    """Start the documentation sites with searx in front of them, yield them, and stop them afterwards."""
    missing = [str(path) for path in (SEARX_EXAMPLE, *SITES.values()) if not path.exists()]
    assert not missing, f"{', '.join(missing)} not found: run scripts/test-real, which installs them"
    web = DocumentationWeb()
    try:
        with _searx(folder, web.engine.url) as web.searx_url:
            yield web
    finally:
        for server in (web.engine, *web.sites.values()):
            server.stop()


@contextmanager
def _searx(folder, engine_url):
    """Start searx and yield its URL. It contacts only loopback: its one engine is there, and its checker is off."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = yaml.safe_load(SEARX_EXAMPLE.read_text())
    settings["server"] |= {"port": port, "bind_address": "127.0.0.1", "secret_key": os.urandom(16).hex()}
    settings["outgoing"]["request_timeout"] = 20.0
    settings["checker"] = {}
    engine = {"name": "docs", "shortcut": "docs", "engine": "json_engine", "categories": "general", "enable_http": True}
    fields = {"results_query": "pages", "url_query": "url", "title_query": "title", "content_query": "text"}
    settings["engines"] = [engine | fields | {"search_url": engine_url + "/find?q={query}"}]
    (folder / "settings.yml").write_text(yaml.safe_dump(settings))
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "SEARX_SETTINGS_PATH": str(folder / "settings.yml")}
    with (folder / "searx.log").open("w") as log:
        process = subprocess.Popen(["searx-run"], cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 120
        while not _is_up(url):
            assert process.poll() is None and time.monotonic() < deadline, (folder / "searx.log").read_text()
            time.sleep(0.2)
        yield url
    finally:
        process.kill()
        process.wait()


def _is_up(url):
    """Return whether searx answers at `url` yet."""
    try:
        return httpx.get(f"{url}/robots.txt", trust_env=False).is_success
    except httpx.TransportError:
        return False
