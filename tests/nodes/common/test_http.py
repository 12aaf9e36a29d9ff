import asyncio
import gzip

import httpx
import pytest

from nodes.common.http import Http, HttpFailure, Offline, PrivateAddress
from tests.support.server import Answer


def get(*urls, http=None, **options):
    """The last URL's response, or its failure."""

    async def fetch():
        client = http or Http(backoff=0)
        for url in urls:
            try:
                outcome = await client.get(url, what="a test", **options)
            except HttpFailure as failure:
                outcome = failure
        await client.close()
        return outcome

    return asyncio.run(fetch())


@pytest.mark.parametrize(("status", "tries"), [(408, 4), (429, 4), (500, 4), (503, 4), (401, 1), (404, 1)])
def test_only_a_passing_failure_is_retried_three_times(server, status, tries):
    server.routes["/"] = Answer(status=status)
    assert (str(get(server.url)), len(server.received)) == (f"{server.host} answered {status}", tries)


def test_retry_after_is_honoured(server, monkeypatch):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: sleep(waits.append(seconds) or 0))
    in_milliseconds = Answer(status=429, headers={"Retry-After": "9", "retry-after-ms": "1500"})
    answers = [Answer(b"ok"), in_milliseconds, Answer(status=503), Answer(status=429, headers={"Retry-After": "7"})]
    server.routes["/"] = lambda _: answers.pop()
    assert get(server.url, http=Http(backoff=1)).body == b"ok"
    assert [wait for wait in waits if wait] == [7, 2, 1.5]


def test_a_host_that_is_down_is_given_up(server):
    server.routes["/"] = server.routes["/other"] = lambda request: None
    assert "broke the connection" in str(get(server.url, f"{server.url}/other"))
    assert server.paths == ["/"] * 4


def test_the_size_limit_counts_decoded_bytes(server):
    server.routes["/"] = Answer(gzip.compress(bytes(11 * 1024 * 1024)), headers={"Content-Encoding": "gzip"})
    assert str(get(server.url)) == f"{server.host} sent more than the limit of 10 MiB"


def test_redirects_are_limited(server):
    server.routes["/"] = Answer(status=302, headers={"Location": "/"})
    assert ("more than 5 times" in str(get(server.url)), len(server.received)) == (True, 6)


def test_keys_do_not_follow_a_redirect_to_another_host(server, start_server):
    other = start_server()
    server.routes["/"] = Answer(status=302, headers={"Location": "/same"})
    server.routes["/same"] = Answer(status=302, headers={"Location": other.url})
    other.routes["/"] = b"ok"
    http = Http()

    get(server.url, http=http, headers={"Authorization": "ours", "X-Api-Key": "ours"})

    assert server.received[1].headers["x-api-key"] == "ours"
    assert not {"authorization", "x-api-key"} & set(other.received[0].headers)
    assert [entry.host for entry in http.sent] == [server.host, other.host]


def test_offline_opens_no_connection(server):
    assert (type(get(server.url, http=Http(offline=True))), server.received) == (Offline, [])


class FakeNetwork:
    """A resolver and a transport that reach nothing, so a broken guard sends nothing either."""

    def __init__(self, **options):
        self.requests = []
        self.http = Http(transport=httpx.MockTransport(self.answer), resolve=self.resolve, **options)

    async def resolve(self, host):
        return {"public.test": ["93.184.216.34"], "mixed.test": ["93.184.216.34", "10.0.0.5"]}.get(
            host, ["192.168.1.9"]
        )

    def answer(self, request):
        self.requests.append((request.url.host, request.headers["host"]))
        return (
            httpx.Response(302, headers={"Location": "http://inside.test/"})
            if request.url.path == "/hop"
            else httpx.Response(200)
        )


@pytest.mark.parametrize(
    "host",
    [
        "inside.test",
        "mixed.test",
        "127.0.0.1",
        "10.1.2.3",
        "169.254.1.1",
        "100.64.0.1",
        "0.0.0.0",
        "[::1]",
        "[fe80::1]",
        "[::ffff:10.0.0.1]",
        "[64:ff9b::a00:1]",
    ],
)
def test_an_untrusted_url_may_not_lead_to_a_private_address(host):
    network = FakeNetwork()
    assert (type(get(f"http://{host}/", http=network.http, untrusted=True)), network.requests) == (PrivateAddress, [])


def test_a_redirect_is_guarded_and_the_checked_address_is_the_one_used():
    network = FakeNetwork()
    assert type(get("http://public.test/hop", http=network.http, untrusted=True)) is PrivateAddress
    assert network.requests == [("93.184.216.34", "public.test")]


def test_the_user_may_allow_a_private_host():
    network = FakeNetwork(allowed_hosts=["Inside.test"])
    assert get("http://public.test/hop", http=network.http, untrusted=True).status == 200
