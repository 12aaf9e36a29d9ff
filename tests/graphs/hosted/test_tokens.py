import asyncio
import runpy

import pytest
from langgraph_sdk import Auth

from configs.errors import InputError

TOKEN = "ab" * 12


@pytest.fixture
def identify(tmp_path, monkeypatch):
    def identify(content, authorization):
        (tmp_path / "tokens").write_bytes(content)
        monkeypatch.setenv("BLUEPRINT_SERVER_TOKENS", str(tmp_path / "tokens"))
        authenticate = runpy.run_module("graphs.blueprint.hosted.gates")["authenticate"]
        return asyncio.run(authenticate({"authorization": authorization}))["identity"]

    return identify


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_token_gives_its_owner(identify, encoding):
    assert identify(f"# The team\r\n\r\nada\t{TOKEN} \r\n".encode(encoding), f"bearer {TOKEN}") == "ada"


@pytest.mark.parametrize(
    ("content", "header"),
    [(f"ada {TOKEN}", header) for header in ("", "Bearer ", "Bearer é", f"Basic {TOKEN}")] + [("", "Bearer ")],
)
def test_anything_else_is_refused(identify, content, header):
    with pytest.raises(Auth.exceptions.HTTPException):
        identify(content.encode(), header)


@pytest.mark.parametrize("line", ["bob short", TOKEN, f"bob {TOKEN}"])
def test_a_bad_line_is_named_without_its_token(identify, line):
    with pytest.raises(InputError, match=r"tokens:2: write a name, then a token of its own of 20 or more characters$"):
        identify(f"ada {TOKEN}\n{line}".encode(), "")
