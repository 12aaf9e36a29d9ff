"""Where pip works, Blueprint works: proxies and certificate authorities."""

import select
import socket
import socketserver
import ssl
import threading

import httpx
import pytest
import trustme

from nodes.common.http import Http, HttpFailure, Network
from tests.nodes.common.test_http import get


@pytest.fixture
def site(server, tmp_path):
    """An https server whose certificate is for docs.test and localhost alone, from an authority in `site.authority`."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("docs.test", "localhost").configure_cert(context)
    server.authority = str(tmp_path / "authority.pem")
    authority.cert_pem.write_to_path(server.authority)
    server.secure(context)
    server.routes["/"] = b"the page"
    return server


class Tunnel(socketserver.BaseRequestHandler):
    """An HTTP or SOCKS 5 proxy. It joins every caller to the one site, whatever they ask for."""

    def handle(self):
        if self.request.recv(4096).startswith(b"CONNECT"):
            self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            self.request.sendall(b"\x05\x00")
            self.request.recv(4096)
            self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
        self.server.tunnels += 1
        with socket.create_connection(("127.0.0.1", self.server.site_port)) as site:
            other = {site: self.request, self.request: site}
            while data := (sender := select.select(list(other), [], [])[0][0]).recv(65536):
                other[sender].sendall(data)


@pytest.fixture
def proxy(site):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads, server.site_port, server.tunnels = True, site.port, 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("variable", ["PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"])
def test_the_users_own_authority_is_trusted(site, monkeypatch, variable):
    address = f"https://localhost:{site.port}/"
    assert isinstance(get(address), HttpFailure)

    monkeypatch.setenv(variable, site.authority)

    assert get(address).body == b"the page"


def test_a_file_that_holds_no_certificate_is_named(server, monkeypatch, tmp_path):
    (tmp_path / "broken.pem").write_text("broken")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "broken.pem"))
    assert "REQUESTS_CA_BUNDLE names no certificates" in str(get(server.url))


@pytest.mark.parametrize(
    ("variable", "scheme"), [("HTTPS_PROXY", "http"), ("ALL_PROXY", "socks5"), ("PIP_PROXY", "http")]
)
@pytest.mark.parametrize(("host", "is_certified"), [("docs.test", True), ("other.test", False)])
def test_through_a_proxy_the_checked_address_must_show_the_hosts_certificate(
    site, proxy, monkeypatch, variable, scheme, host, is_certified
):
    async def resolve(_):
        return ["127.0.0.1"]

    monkeypatch.setattr("nodes.common.http._is_public", lambda _: True)  # So that no test names a real address.
    monkeypatch.setenv(variable, f"{scheme}://127.0.0.1:{proxy.server_address[1]}")
    monkeypatch.setenv("PIP_CERT", site.authority)

    outcome = get(f"https://{host}:{site.port}/", http=Http(resolve=resolve, backoff=0), untrusted=True)

    assert proxy.tunnels
    assert getattr(outcome, "body", b"") == (b"the page" if is_certified else b"")


@pytest.mark.parametrize(
    ("exempt", "url", "is_direct"),
    [
        ("fd00::/8,localhost", "https://[fd00::5]/", True),
        ("fd00::/8,localhost", "https://docs.test/", False),
        ("10.0.0.0/8", "https://10.2.3.4/", True),
        (".corp.test", "https://index.corp.test/", True),
        ("corp.test", "https://notcorp.test/", False),
        ("index.test:8443", "https://index.test:8443/", True),
        ("*", "https://docs.test/", True),
    ],
)
def test_no_proxy_takes_names_addresses_and_ranges(monkeypatch, exempt, url, is_direct):
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:9")
    monkeypatch.setenv("NO_PROXY", exempt)
    assert Network().proxy_for(httpx.URL(url)) == (None if is_direct else "http://127.0.0.1:9")
