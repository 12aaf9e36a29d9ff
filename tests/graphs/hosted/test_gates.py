import asyncio

import httpx
import pytest
from starlette.requests import Request
from starlette.responses import Response

from graphs.blueprint.hosted.gates import MaskedInput, NoOtherSites, NoStateUpdates


async def echo(scope, receive, send):
    await Response(await Request(scope, receive).body())(scope, receive, send)


def post(app, path="/runs", **options):
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1:2024")
    return asyncio.run(client.post(path, **options))


@pytest.mark.parametrize(
    ("origin", "status"),
    [
        ("", 200),
        ("https://ui.example.com", 200),
        ("http://localhost:2024", 200),
        ("http://localhost:3000", 403),
        ("http://example.com:2024", 403),
        ("null", 403),
    ],
)
def test_only_listed_sites_and_the_servers_own_pages_may_call(origin, status):
    assert post(NoOtherSites(echo, ["https://ui.example.com"]), headers={"Origin": origin}).status_code == status


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/threads/1/state", '{"values": {}}', 403),
        ("/threads/1/commands", "{}", 403),
        ("/threads/1/runs", '{"comm\\u0061nd": {"update": {"results": {}}}}', 403),
        ("/threads", '{"supersteps": [{}]}', 403),
        ("/runs", " " * (2 * 1024 * 1024 + 1), 413),
    ],
    ids=range(5),
)
def test_state_cannot_be_written(path, body, status):
    assert post(NoStateUpdates(echo), path, content=body).status_code == status


@pytest.mark.parametrize("body", ['{"input": {"request": "Add a command"}, "command": null}', "not JSON", ""])
def test_other_requests_arrive_whole(body):
    assert post(NoStateUpdates(echo), content=body).text == body


def test_a_secret_is_masked_before_the_server_sees_it():
    sent = {"input": {"request": "Log in with password: correcthorsebattery"}, "stream_mode": ["values"]}

    arrived = post(MaskedInput(echo), json=sent).json()

    assert arrived == sent | {"input": {"request": "Log in with password: [REDACTED]"}}
