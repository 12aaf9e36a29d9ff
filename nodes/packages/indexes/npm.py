"""List a package's releases in the registry that the user's npm, pnpm, Yarn or Bun is set to.

The settings are the user's own. None of them comes from the repository.
"""

import asyncio
import base64
import binascii
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from configs.parsing import FileProblem, parse_toml, parse_yaml, read_text, string, strings, table
from nodes.common.http import Http, HttpFailure, Response, host_of
from nodes.common.programs import empty_folder, find_program, inherited_environment
from nodes.packages.indexes.index import (
    LISTING_LIMIT,
    WHAT_IS_SENT,
    Archive,
    PublishedRelease,
    ReleaseListing,
    basic_authorization,
    same_origin,
    split_credentials,
)
from nodes.passages.source import SourceFailure, SourceUnavailable

_NPM_TIMEOUT_SECONDS = 30
_PNPM_CONFIG_PARENTS = {"darwin": "~/Library/Preferences", "win32": "~/AppData/Local"}
_YARN_VARIABLES = {
    "YARN_REGISTRY": "npmRegistryServer",
    "YARN_NPM_REGISTRY_SERVER": "npmRegistryServer",
    "YARN_NPM_AUTH_TOKEN": "npmAuthToken",
    "YARN_NPM_AUTH_IDENT": "npmAuthIdent",
}
_ACCEPT_SHORT_LISTING = "application/vnd.npm.install-v1+json, application/json;q=0.8"


def npm_settings(manager: str = "npm") -> dict[str, str]:
    """Merge the user's npm, pnpm, Yarn and Bun settings under npm's keys.

    Those of the project's own `manager` win, and then npm's.
    """
    try:
        by_tool = {"bun": _bun_settings(), "yarn": _yarn_settings(), "pnpm": _pnpm_settings(), "npm": _npmrc_settings()}
    except FileProblem as problem:
        raise SourceUnavailable(f"npm's settings: {problem}") from problem
    layers = [*by_tool.values(), by_tool[manager]]
    return {key: value for layer in layers for key, value in layer.items() if value}


def _npmrc_settings() -> dict[str, str]:
    """Read the user's .npmrc, overridden by the `npm_config_*` environment variables."""
    environment = _settings_from_environment("npm_config_")
    return _parse_npmrc(_read_settings_file(environment.get("userconfig") or "~/.npmrc")) | environment


def _pnpm_settings() -> dict[str, str]:
    """Read the user's global pnpm settings, under npm's keys. Later files, and then variables, override."""
    config = os.environ.get("XDG_CONFIG_HOME") or _PNPM_CONFIG_PARENTS.get(sys.platform, "~/.config")
    subfolder = "pnpm/config" if sys.platform == "win32" and not os.environ.get("XDG_CONFIG_HOME") else "pnpm"
    folder = os.environ.get("PNPM_CONFIG_HOME") or f"{config}/{subfolder}"
    return (
        _parse_npmrc(_read_settings_file(f"{folder}/rc"))
        | _parse_npmrc(_read_settings_file(f"{folder}/auth.ini"))
        | _pnpm_yaml_settings(table(parse_yaml(_read_settings_file(f"{folder}/config.yaml"), f"{folder}/config.yaml")))
        | _settings_from_environment("pnpm_config_")
    )


def _pnpm_yaml_settings(config: dict[str, Any]) -> dict[str, str]:
    """Translate the registries and tokens of pnpm's config.yaml to npm's keys.

    `registries` maps a scope to an address, or an address to its scopes. `@` and `default` mean no scope.
    """
    settings = {key: string(value) for key, value in config.items() if str(key).endswith("registry")}
    for address, scopes in table(config, "_auth").items():
        for credentials in table(scopes).values():
            settings |= _credentials(address, table(credentials).get("authToken"))
    for key, entry in table(config, "registries").items():
        if isinstance(entry, str):
            settings[_key_of_scope(key)] = entry
        elif table(entry).get("ecosystem", "npm") == "npm":
            settings |= {_key_of_scope(scope): key for scope in strings(table(entry).get("scopes"))}
    return settings


def _key_of_scope(scope: str) -> str:
    """Return npm's settings key for the registry of a package scope."""
    return "registry" if scope in ("@", "default") else f"{scope}:registry"


def _yarn_settings() -> dict[str, str]:
    """Read the registries and credentials of the user's Yarn 1 and Yarn 2+ settings, under npm's keys."""
    settings = dict(re.findall(r"""(?m)^"?((?:@[\w.-]+:)?registry)"? +"?([^\s"]+)""", _read_settings_file("~/.yarnrc")))
    general = table(parse_yaml(_read_settings_file("~/.yarnrc.yml"), "~/.yarnrc.yml"))
    general |= {key: os.environ[name] for name, key in _YARN_VARIABLES.items() if os.environ.get(name)}
    scopes = {f"@{scope}:registry": table(section) for scope, section in table(general, "npmScopes").items()}
    for key, section in (scopes | {"registry": general}).items():
        if address := string(section.get("npmRegistryServer")):
            settings |= {key: address} | _credentials(address, section.get("npmAuthToken"), section.get("npmAuthIdent"))
    for address, section in table(general, "npmRegistries").items():
        settings |= _credentials(address, table(section).get("npmAuthToken"), table(section).get("npmAuthIdent"))
    return settings


def _bun_settings() -> dict[str, str]:
    """Read the registries and credentials of the user's .bunfig.toml and Bun's variables, under npm's keys."""
    settings: dict[str, str] = {}
    for folder in filter(None, ("~", os.environ.get("XDG_CONFIG_HOME"))):
        install = table(parse_toml(_read_settings_file(f"{folder}/.bunfig.toml"), f"{folder}/.bunfig.toml"), "install")
        scopes = {f"@{scope.lstrip('@')}:registry": section for scope, section in table(install, "scopes").items()}
        for key, section in (scopes | {"registry": install.get("registry")}).items():
            entry = {name: _bun_value(value) for name, value in (table(section) or {"url": section}).items()}
            login = f"{entry['username']}:{entry.get('password', '')}" if entry.get("username") else ""
            if address := entry.get("url"):
                settings |= {key: address} | _credentials(address, entry.get("token"), login)
    if address := os.environ.get("BUN_CONFIG_REGISTRY"):
        settings["registry"] = address
    return settings | _credentials(settings.get("registry"), os.environ.get("BUN_CONFIG_TOKEN"))


def _bun_value(value: object) -> str:
    """Return a Bun setting as text. A value that is `$NAME` is replaced by that environment variable."""
    text = string(value)
    return os.environ.get(text[1:], text) if text.startswith("$") else text


def _credentials(address: object, token: object, login: object = None) -> dict[str, str]:
    """Give a registry's credentials under npm's keys. `login` is `user:password`, plain or in base64."""
    place, basic = string(address).partition("//")[2].rstrip("/"), string(login)
    if ":" in basic:
        basic = base64.b64encode(basic.encode()).decode()
    given = {"_authToken": string(token), "_auth": basic}
    return {f"//{place}/:{key}": value for key, value in given.items() if place and value}


def _settings_from_environment(prefix: str) -> dict[str, str]:
    """Collect the settings that environment variables with this prefix give, such as `npm_config_registry`."""
    named = {
        name[len(prefix) :]: value for name, value in sorted(os.environ.items()) if name.lower().startswith(prefix)
    }
    return {key if key.startswith("//") else key.lower(): value for key, value in named.items() if value}


def _read_settings_file(name: str) -> str:
    """Read a settings file with its `${NAME}` variables expanded. A missing file is empty."""
    path = Path(os.path.expanduser(name))
    text = read_text(path) if os.path.isfile(path) else ""
    return re.sub(r"\$\{(\w+)(\?|:?-([^}]*))?\}", _value_of_variable, text)


def _value_of_variable(reference: re.Match[str]) -> str:
    """Return the value of a `${NAME}` or `${NAME:-default}` reference.

    An unset variable with no default stays as written. An empty registry would mean the public one.
    """
    name, has_default, default = reference.groups()
    return os.environ.get(name) or ((default or "") if has_default else reference[0])


def configured_registry(settings: dict[str, str], name: str) -> str:
    """Return the registry that the settings give for this package; empty if the user has set none."""
    return next((settings[key] for key in _registry_keys(name) if settings.get(key)), "")


def ask_npm(name: str, repository: Path | None) -> str:
    """Run `npm config get` for the registry of this package. Return an empty string if npm gives none."""
    program = find_program("npm", repository)
    if not program:
        return ""
    # In global mode npm reads no project's .npmrc, and with a cache of its own it leaves no log behind.
    with empty_folder(repository) as folder:
        command = [program, "config", "get", *_registry_keys(name), "--global", "--no-update-notifier"]
        try:
            result = subprocess.run(
                [*command, f"--cache={folder}"],
                cwd=folder,
                env=inherited_environment(repository) | {"NODE_OPTIONS": ""},  # An .npmrc may use any variable.
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_NPM_TIMEOUT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired):
            return ""
    found = re.search(r"https?://\S+", result.stdout) if result.returncode == 0 else None
    return found[0] if found else ""


def npm_authorization(settings: dict[str, str], url: str) -> dict[str, str]:
    """Return the authorization header from the npm credentials that are set for the longest prefix of this URL."""
    parts = urlsplit(url)
    prefix = f"//{parts.netloc}{parts.path}".rstrip("/")
    while len(prefix) > 2:
        for key in (f"{prefix}/:", f"{prefix}:"):
            if token := settings.get(f"{key}_authToken"):
                return {"authorization": f"Bearer {token}"}
            if encoded := settings.get(f"{key}_auth"):
                return {"authorization": f"Basic {encoded}"}
            if (user := settings.get(f"{key}username")) and (password := settings.get(f"{key}_password")):
                try:
                    return basic_authorization(user, base64.b64decode(password).decode())
                except (binascii.Error, ValueError):
                    return {}
        prefix = prefix.rpartition("/")[0]
    return {}


def _registry_keys(name: str) -> list[str]:
    """List the npm settings that may name this package's registry: its scope's first, then the general one."""
    return [f"{name.partition('/')[0]}:registry", "registry"] if name.startswith("@") else ["registry"]


def _parse_npmrc(text: str) -> dict[str, str]:
    """Parse the `key=value` lines of an .npmrc, without comments and quotes."""
    settings = {}
    for line in map(str.strip, text.splitlines()):
        key, equals, value = line.partition("=")
        if equals and not line.startswith(("#", ";")):
            settings[key.strip()] = re.split(r"\s[#;]", value)[0].strip().strip("\"'")
    return settings


class NpmIndex:
    """Lists a package's releases in the user's npm registry."""

    def __init__(self, http: Http, repository: Path | None, manager: str = "npm") -> None:
        self._http = http
        self._repository = repository
        self._manager = manager
        self._npm_answers: dict[str, str] = {}

    def origin(self, name: str) -> str:
        """Return `npm` and the registry's address, which keep its cache entries apart from others'."""
        return "npm " + split_credentials(configured_registry(npm_settings(self._manager), name))[0].rstrip("/")

    async def releases(self, name: str, dated: bool, alone: bool, version: str) -> ReleaseListing:
        """List the package's releases. Without `dated`, the registry's shorter listing is asked for."""
        registry, authorization = await asyncio.to_thread(self._registry, name)
        headers = {"accept": "application/json" if dated else _ACCEPT_SHORT_LISTING} | authorization
        page = registry + name.replace("/", "%2f")
        try:
            reply = await self._http.get(page, what=WHAT_IS_SENT, headers=headers, limit=LISTING_LIMIT)
        except HttpFailure as failure:
            if failure.status == 404:
                raise SourceFailure(f"{host_of(registry)} has no package named {name}") from failure
            raise
        return ReleaseListing([await asyncio.to_thread(_parse_listing, reply, name, registry, authorization)])

    def _registry(self, name: str) -> tuple[str, dict[str, str]]:
        """Return the address of this package's registry and its authorization header, asking npm as a last resort."""
        settings, scope = npm_settings(self._manager), name.rpartition("/")[0]
        address = configured_registry(settings, name) or self._npm_answers.get(scope)
        if not address:
            address = self._npm_answers[scope] = ask_npm(name, self._repository)
        if not address.lower().startswith(("http://", "https://")):
            raise SourceUnavailable("no npm registry is set; set NPM_CONFIG_REGISTRY, or `registry` in your .npmrc")
        registry, authorization = split_credentials(address.rstrip("/") + "/")
        return registry, authorization or npm_authorization(settings, registry)


def _parse_listing(reply: Response, name: str, registry: str, authorization: dict[str, str]) -> list[PublishedRelease]:
    """Parse a registry's JSON listing of a package. Credentials go only to archives on the registry's own origin."""
    listing = reply.json()
    tags = table(listing, "dist-tags")
    dates = table(listing, "time")
    releases = []
    for version, manifest in table(listing, "versions").items():
        distribution = table(manifest, "dist")
        if tarball := string(distribution.get("tarball")):
            url = _archive_address(tarball, name, registry)
            legacy = string(distribution.get("shasum"))
            hashes = [string(distribution.get("integrity")), f"sha1:{legacy}" if legacy else ""]
            archive = Archive(url, hashes, headers=authorization if same_origin(url, registry) else {})
            peers = {
                peer: needed for peer, needed in table(manifest, "peerDependencies").items() if isinstance(needed, str)
            }
            releases.append(
                PublishedRelease(
                    version=version,
                    archives=[archive],
                    runtime=string(table(manifest, "engines").get("node")),
                    date=string(dates.get(version))[:10],
                    withdrawn=string(table(manifest).get("deprecated")),
                    tags=[tag for tag, tagged in tags.items() if tagged == version],
                    peers=peers,
                )
            )
    if not releases:
        raise SourceFailure(f"{host_of(registry)} lists no release of {name}")
    return releases


def _archive_address(tarball: str, name: str, registry: str) -> str:
    """Return the URL from which to download a tarball that the registry lists.

    A mirror may pass on its upstream's addresses. As npm does, ask the mirror for the archive all the same.
    """
    path = urlsplit(tarball).path
    if path.startswith(f"/{name}/-/") and not same_origin(tarball, registry):
        return registry + path[1:]
    return urljoin(registry, tarball)
