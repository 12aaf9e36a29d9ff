"""One run's HTTP client: retries, size limits, redirects, proxies, and a record of what was sent.

A URL that came from a page, a package or a model is never fetched from a private address.
"""

import asyncio
import ipaddress
import json
import os
import socket
import ssl
import urllib.request
import zlib
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import certifi
import httpx

from configs.parsing import MIB, FileProblem
from configs.pip_settings import pip_settings
from nodes.common.masking import mask
from state.research import Sent

REPLY_LIMIT = 10 * MIB
REDIRECT_LIMIT = 5
RETRIES = 3
MAX_RETRY_WAIT_SECONDS = 120
_MAX_ERROR_BODY_BYTES = 65_536
# Only these headers follow a redirect to another host, since any other may be a credential.
_PUBLIC_HEADERS = {"accept", "accept-encoding", "user-agent"}


_CERTIFICATE_VARIABLES = (
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
)
HostResolver = Callable[[str], Awaitable[list[str]]]


class BadNetworkSetting(Exception):
    """A proxy or certificate setting of the user's cannot be used."""


class Network:
    """The proxies and certificate authorities that the user's environment and pip are set to.

    Creating it reads files, so do that outside the event loop.
    """

    def __init__(self) -> None:
        self._pip: dict[str, str] = {}
        with suppress(FileProblem):  # Asking for a package reports it.
            self._pip = pip_settings()
        self._proxies = urllib.request.getproxies()

    def proxy_for(self, url: httpx.URL) -> str | None:
        """Return the URL of the proxy for a request, or None if none is set or NO_PROXY exempts the host."""
        proxy = self._pip.get("proxy") or self._proxies.get(url.scheme) or self._proxies.get("all")
        if not proxy or any(
            _no_proxy_covers(entry, url) for entry in self._proxies.get("no", "").replace(",", " ").split()
        ):
            return None
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        if not proxy.startswith(("http://", "https://", "socks5://", "socks5h://")):
            raise BadNetworkSetting(f"a {proxy.partition('://')[0]} proxy is set, and only http, https and socks5 work")
        return proxy

    def certificates(self) -> ssl.SSLContext:
        """Build a TLS context that trusts the system's, certifi's and the user's certificate authorities."""
        context = ssl.create_default_context()
        context.load_verify_locations(certifi.where())
        paths = {name: os.environ.get(name) for name in _CERTIFICATE_VARIABLES} | {"pip's cert": self._pip.get("cert")}
        try:
            for name, value in paths.items():  # noqa: B007
                path = os.path.expanduser(value or "")
                if os.path.isdir(path):
                    context.load_verify_locations(capath=path)
                elif os.path.exists(path):
                    context.load_verify_locations(cafile=path)
            name = "client-cert"
            if client_certificate := self._pip.get(name):
                context.load_cert_chain(os.path.expanduser(client_certificate))
        except OSError as error:
            raise BadNetworkSetting(f"{name} names no certificates that can be read ({error.strerror})") from error
        return context


def _no_proxy_covers(entry: str, url: httpx.URL) -> bool:
    """Tell whether one entry of NO_PROXY covers a URL. It is a domain, an address or a range, and may have a port."""
    with suppress(ValueError):
        return ipaddress.ip_address(url.host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    domain = entry.lower().lstrip("*.")
    return entry == "*" or any(f".{name}".endswith(f".{domain}") for name in (url.host, url.netloc.decode()))


class HttpFailure(Exception):
    """A request that failed for good. The message is masked, and names the host and the cause."""

    def __init__(self, message: str, status: int | None = None, body: bytes = b"") -> None:
        super().__init__(mask(message))
        self.status = status
        self.body = body


class Unreachable(HttpFailure):
    """No connection could be made."""


class Offline(HttpFailure):
    """The request was not sent, because the run is offline."""


class PrivateAddress(HttpFailure):
    """The request was not sent, because an untrusted URL leads to a private address."""


class _RetryableFailure(Exception):
    """A failure that is worth another try."""

    def __init__(self, cause: str, status: int | None = None, wait: float | None = None, body: bytes = b"") -> None:
        super().__init__(cause)
        self.status = status
        self.wait = wait
        self.body = body

    def as_final_failure(self, host: str) -> HttpFailure:
        """Make the error that the caller gets once no more attempts are made."""
        kind = Unreachable if isinstance(self.__cause__, httpx.ConnectError) else HttpFailure
        return kind(f"{host} {self}", self.status, self.body)


@dataclass(frozen=True)
class Response:
    """A server's complete reply. `url` is the one that answered, after any redirects."""

    url: str
    status: int
    headers: httpx.Headers
    body: bytes

    def json(self) -> Any:
        """Parse the body as JSON, or raise `HttpFailure`."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError) as error:
            raise HttpFailure(f"{host_of(self.url)} did not answer with valid JSON") from error


def host_of(url: str | httpx.URL) -> str:
    """Return a URL's host, with its port if it names one."""
    return httpx.URL(url).netloc.decode()


async def resolve_with_system(host: str) -> list[str]:
    """Look up a host's IP addresses with the system's resolver."""
    records = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[4][0]) for address in records]


class Http:
    """The HTTP client of one run. It retries, limits the size of replies, and records which hosts got what."""

    def __init__(
        self,
        *,
        offline: bool = False,
        allowed_hosts: Iterable[str] = (),
        transport: httpx.AsyncBaseTransport | None = None,
        resolve: HostResolver = resolve_with_system,
        timeout: float = 30,
        backoff: float = 0.25,
        on_sent: Callable[[Sent], None] | None = None,
    ) -> None:
        self.offline = offline
        self.allowed_hosts = {host.lower() for host in allowed_hosts}
        self.sent: list[Sent] = []
        self._transport = transport
        self._resolve = resolve
        self._timeout = timeout
        self._backoff = backoff
        self._on_sent = on_sent
        self._dead_hosts: dict[str, HttpFailure] = {}
        self._network: Network | None = None
        self._clients: dict[str | None, httpx.AsyncClient] = {}
        self._client_lock = asyncio.Lock()

    async def get(self, url: str, *, what: str, **options: Any) -> Response:
        """Send a GET request with the options of `request`, and raise `HttpFailure` for any status other than 2xx."""
        response = await self.request("GET", url, what=what, **options)
        if not 200 <= response.status < 300:
            raise HttpFailure(f"{host_of(response.url)} answered {response.status}", response.status)
        return response

    async def request(
        self,
        method: str,
        url: str,
        *,
        what: str,
        headers: Mapping[str, str] | None = None,
        params: Mapping[str, Any] | None = None,
        body: Any = None,
        limit: int = REPLY_LIMIT,
        untrusted: bool = False,
        trusted_host: str | None = None,
    ) -> Response:
        """Send one request, with `body` as JSON. `what` names the kind of data in it, for `coverage.sent`.

        Set `untrusted` for a URL that came from a page, a package or a model; `trusted_host` is then the one host
        that the user named. Time-outs, 408, 429, 5xx and broken connections are retried and then raise `HttpFailure`;
        other statuses are returned.
        """
        try:
            target = httpx.URL(url).copy_merge_params(params) if params else httpx.URL(url)
            request_headers = {"user-agent": "blueprint-research", "accept-encoding": "gzip"}
            request_headers |= {name.lower(): value for name, value in (headers or {}).items()}
            for _ in range(REDIRECT_LIMIT + 1):
                guarded = untrusted and host_of(target) != trusted_host
                response = await self._with_retries(method, target, request_headers, body, what, limit, guarded)
                if response.status not in (301, 302, 303, 307, 308) or "location" not in response.headers:
                    return response
                previous, target = target, target.join(response.headers["location"])
                if (target.scheme, target.netloc) != (previous.scheme, previous.netloc):
                    request_headers = {
                        name: value for name, value in request_headers.items() if name in _PUBLIC_HEADERS
                    }
                    if body is not None and response.status in (307, 308):
                        raise HttpFailure(f"{host_of(previous)} redirected the request's body to another host")
                if response.status < 307:  # Only 307 and 308 keep the method and the body.
                    method, body = "GET", None
        except (httpx.InvalidURL, UnicodeError) as error:
            raise HttpFailure(f"not a valid URL or header ({error})") from error
        raise HttpFailure(f"{host_of(url)} redirected more than {REDIRECT_LIMIT} times, the limit")

    def record(self, host: str, what: str) -> None:
        """Note that `host` got data, also for clients that do not go through here."""
        if (entry := Sent(host=host, what=what)) not in self.sent:
            self.sent.append(entry)
            if self._on_sent:
                self._on_sent(entry)

    async def close(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].aclose()

    async def _with_retries(
        self, method: str, url: httpx.URL, headers: dict[str, str], body: Any, what: str, limit: int, untrusted: bool
    ) -> Response:
        """Send a request to one URL, and try again after temporary failures, with growing pauses.

        A host that never answers is not asked again in this run. An `untrusted` URL must have a public address.
        """
        host = host_of(url)
        if url.scheme not in ("http", "https") or not url.host:
            raise HttpFailure(f"only http and https addresses are fetched, not {url.scheme or 'this one'}")
        if self.offline:
            raise Offline(f"{host} was not asked, since the run is offline")
        address = await self._public_address(url) if untrusted else None
        for attempt in range(RETRIES + 1):
            if host in self._dead_hosts:
                raise self._dead_hosts[host]
            self.record(host, what)
            try:
                return await self._attempt(method, url, address, headers, body, limit)
            except _RetryableFailure as failure:
                if attempt == RETRIES or (failure.wait or 0) > MAX_RETRY_WAIT_SECONDS:
                    if failure.status is None:
                        self._dead_hosts[host] = failure.as_final_failure(host)
                    raise failure.as_final_failure(host) from failure
                await asyncio.sleep(self._backoff * 2**attempt if failure.wait is None else failure.wait)
        raise AssertionError("the last attempt returns or raises")

    async def _attempt(
        self, method: str, url: httpx.URL, address: str | None, headers: dict[str, str], body: Any, limit: int
    ) -> Response:
        """Make one attempt at a request, to the IP `address` if one is given. Raise `_RetryableFailure` if worth
        another.
        """
        client, proxy = await self._client_for(url)
        # Connecting to the address that was checked leaves a second look-up no chance to give another.
        target = url.copy_with(host=address) if address else url
        pinned = {"host": host_of(url), "connection": "close"} if address else {}
        extensions = _tls_extensions_for(url.host, proxy) if address else {}
        try:
            async with (
                asyncio.timeout(self._timeout * max(2, limit / REPLY_LIMIT)),
                client.stream(method, target, headers=headers | pinned, json=body, extensions=extensions) as reply,
            ):
                if reply.status_code in (408, 429) or reply.status_code >= 500:
                    wait = _retry_after(reply.headers)
                    asked = f" and asked to wait {wait:.0f} s" if wait else ""
                    raise _RetryableFailure(
                        f"answered {reply.status_code}{asked}", reply.status_code, wait, await _read_error_body(reply)
                    )
                # A server may call a .tar.gz "encoded" though we asked for no encoding. Its hash is of the bytes sent.
                content = await _read_body(reply, host_of(url), limit, inflate=headers["accept-encoding"] != "identity")
                return Response(str(url), reply.status_code, reply.headers, content)
        except (TimeoutError, httpx.TimeoutException) as error:
            raise _RetryableFailure("did not answer in time") from error
        except httpx.ConnectError as error:
            raise _RetryableFailure(f"could not be reached ({error or 'connection failed'})") from error
        except httpx.LocalProtocolError as error:
            raise HttpFailure(f"the request to {host_of(url)} has an invalid header") from error
        except httpx.TransportError as error:
            raise _RetryableFailure(f"broke the connection ({error or type(error).__name__})") from error

    async def _client_for(self, url: httpx.URL) -> tuple[httpx.AsyncClient, str | None]:
        """Return the httpx client for a URL, and the proxy that it goes through.

        Settings and certificates are files, so they are read in a thread.
        """
        async with self._client_lock:
            try:
                network = self._network = self._network or await asyncio.to_thread(Network)
                proxy = None if self._transport else network.proxy_for(url)
                if proxy not in self._clients:
                    self._clients[proxy] = await asyncio.to_thread(self._new_client, network, proxy)
            except BadNetworkSetting as problem:
                raise HttpFailure(f"{host_of(url)} was not asked: {problem}") from problem
        return self._clients[proxy], proxy

    def _new_client(self, network: Network, proxy: str | None) -> httpx.AsyncClient:
        """Make an httpx client for one proxy. It ignores the environment, since `network` has already read that."""
        transport = self._transport or httpx.AsyncHTTPTransport(verify=network.certificates(), proxy=proxy)
        return httpx.AsyncClient(transport=transport, timeout=self._timeout, trust_env=False)

    async def _public_address(self, url: httpx.URL) -> str | None:
        """Resolve a URL's host to the IP address to connect to, and raise `PrivateAddress` unless all are public.

        Return None for a host that the user allowed, which needs no check.
        """
        if url.host.lower() in self.allowed_hosts or host_of(url).lower() in self.allowed_hosts:
            return None
        try:
            addresses = [ipaddress.ip_address(url.host)]
        except ValueError:
            try:
                addresses = [ipaddress.ip_address(text) for text in await self._resolve(url.host)]
            except OSError as error:
                raise HttpFailure(f"{url.host} could not be resolved") from error
        if not addresses or not all(map(_is_public, addresses)):
            raise PrivateAddress(f"{url.host} is a private address and was not fetched; allow it with --allow-host")
        return str(min(addresses, key=lambda address: address.version))


def _is_public(address: ipaddress.IPv4Address | ipaddress.IPv6Address) -> bool:
    """Tell whether an IP address is on the public internet. An IPv4 address wrapped in IPv6 is judged as itself."""
    if isinstance(address, ipaddress.IPv6Address):
        is_nat64 = address in ipaddress.ip_network("64:ff9b::/96")
        inner = ipaddress.IPv4Address(address.packed[-4:]) if is_nat64 else address.ipv4_mapped or address.sixtofour
        address = inner or address
    return address.is_global and not address.is_multicast


async def _read_body(reply: httpx.Response, host: str, limit: int, *, inflate: bool = True) -> bytes:
    """Read and decompress a reply's body, and fail if it exceeds `limit` bytes.

    It is decompressed here, in bounded steps, so that a small reply cannot fill the memory.
    """
    too_large = HttpFailure(f"{host} sent more than the limit of {limit // MIB} MiB")
    declared = reply.headers.get("content-length", "")
    if (declared.isdigit() and int(declared) > limit) or (reply.is_stream_consumed and len(reply.content) > limit):
        raise too_large
    if reply.is_stream_consumed:
        return reply.content
    compressed = inflate and reply.headers.get("content-encoding", "").lower() in ("gzip", "deflate")
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # 32 accepts either a gzip or a zlib header.
    body = bytearray()
    async for chunk in reply.aiter_raw():
        try:
            body += inflater.decompress(chunk, limit + 1 - len(body)) if compressed else chunk
        except zlib.error as error:
            raise _RetryableFailure("sent a damaged body") from error
        if len(body) > limit:
            raise too_large
    return bytes(body)


async def _read_error_body(reply: httpx.Response) -> bytes:
    """Read the body of an error reply, which may explain it. Return nothing if it is long or cannot be read."""
    try:
        return await _read_body(reply, "", _MAX_ERROR_BODY_BYTES)
    except (HttpFailure, _RetryableFailure, httpx.TransportError):
        return b""


def _tls_extensions_for(host: str, proxy: str | None) -> dict[str, Any]:
    """Return the httpx extensions that make a request to an IP address check the TLS certificate of `host`."""

    async def name_the_host(event: str, details: dict[str, Any]) -> None:
        if event in ("proxy.start_tls.started", "socks.start_tls.started"):  # httpcore's tunnel ignores `sni_hostname`.
            details["server_hostname"] = host

    return {"trace": name_the_host} if proxy else {"sni_hostname": host}


def _retry_after(headers: httpx.Headers) -> float | None:
    """Read from a reply's headers how many seconds the server asks us to wait, or None if it does not say."""
    with suppress(KeyError, ValueError):
        return max(0, min(float(headers["retry-after-ms"]) / 1000, 10 * MAX_RETRY_WAIT_SECONDS))
    if not (value := headers.get("retry-after")):
        return None
    try:
        seconds = int(value) if value.isdigit() else (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError):
        return None
    return max(seconds, 0)
