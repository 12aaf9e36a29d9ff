"""The proxies and certificate authorities that the user's environment and pip are set to."""

import ipaddress
import os
import ssl
import urllib.request
from contextlib import suppress

import certifi
import httpx

from configs.pip_settings import pip_settings
from configs.reading import FileProblem

_CERTIFICATE_VARIABLES = (
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
)


class BadNetworkSetting(Exception):
    pass


class Network:
    """Making it reads files."""

    def __init__(self) -> None:
        self._pip: dict[str, str] = {}
        with suppress(FileProblem):  # Asking for a package reports it.
            self._pip = pip_settings()
        self._proxies = urllib.request.getproxies()

    def proxy_for(self, url: httpx.URL) -> str | None:
        proxy = self._pip.get("proxy") or self._proxies.get(url.scheme) or self._proxies.get("all")
        if not proxy or any(_exempts(entry, url) for entry in self._proxies.get("no", "").replace(",", " ").split()):
            return None
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        if not proxy.startswith(("http://", "https://", "socks5://", "socks5h://")):
            raise BadNetworkSetting(f"a {proxy.partition('://')[0]} proxy is set, and only http, https and socks5 work")
        return proxy

    def certificates(self) -> ssl.SSLContext:
        """The system's and certifi's authorities, and those that the user adds."""
        context = ssl.create_default_context()
        context.load_verify_locations(certifi.where())
        named = {name: os.environ.get(name) for name in _CERTIFICATE_VARIABLES} | {"pip's cert": self._pip.get("cert")}
        try:
            for name, path in named.items():  # noqa: B007
                if path and os.path.exists(path := os.path.expanduser(path)):
                    context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path,)))
            if own := self._pip.get(name := "client-cert"):
                context.load_cert_chain(os.path.expanduser(own))
        except OSError as error:
            raise BadNetworkSetting(f"{name} names no certificates that can be read ({error.strerror})") from error
        return context


def _exempts(entry: str, url: httpx.URL) -> bool:
    """An entry of NO_PROXY is a domain, an address or a range, and may have a port."""
    with suppress(ValueError):
        return ipaddress.ip_address(url.host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    domain = entry.lower().lstrip("*.")
    return entry == "*" or any(f".{name}".endswith(f".{domain}") for name in (url.host, url.netloc.decode()))
