"""npm registries."""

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
    Listing,
    Published,
    basic_authorization,
    same_origin,
    split_credentials,
)
from nodes.passages.source import SourceFailure, SourceUnavailable

# The registry that the user's npm, pnpm, Yarn or Bun is set to. Nothing here comes from the repository.


_NPM_SECONDS = 30
_PNPM_CONFIG_PARENTS = {"darwin": "~/Library/Preferences", "win32": "~/AppData/Local"}
_YARN_VARIABLES = {
    "YARN_REGISTRY": "npmRegistryServer",
    "YARN_NPM_REGISTRY_SERVER": "npmRegistryServer",
    "YARN_NPM_AUTH_TOKEN": "npmAuthToken",
    "YARN_NPM_AUTH_IDENT": "npmAuthIdent",
}


def npm_settings(manager: str = "npm") -> dict[str, str]:
    """All the tools' settings under npm's names for them. Those of the project's own `manager` win, and then npm's."""
    try:
        by_tool = {"bun": _of_bun(), "yarn": _of_yarn(), "pnpm": _of_pnpm(), "npm": _of_npm()}
    except FileProblem as problem:
        raise SourceUnavailable(f"npm's settings: {problem}") from problem
    layers = [*by_tool.values(), by_tool[manager]]
    return {key: value for layer in layers for key, value in layer.items() if value}


def _of_npm() -> dict[str, str]:
    environment = _variables("npm_config_")
    return _parse(_text_of(environment.get("userconfig") or "~/.npmrc")) | environment


def _of_pnpm() -> dict[str, str]:
    config = os.environ.get("XDG_CONFIG_HOME") or _PNPM_CONFIG_PARENTS.get(sys.platform, "~/.config")
    own = "pnpm/config" if sys.platform == "win32" and not os.environ.get("XDG_CONFIG_HOME") else "pnpm"
    folder = os.environ.get("PNPM_CONFIG_HOME") or f"{config}/{own}"
    return (
        _parse(_text_of(f"{folder}/rc"))
        | _parse(_text_of(f"{folder}/auth.ini"))
        | _of_pnpm_yaml(table(parse_yaml(_text_of(f"{folder}/config.yaml"), f"{folder}/config.yaml")))
        | _variables("pnpm_config_")
    )


def _of_pnpm_yaml(config: dict[str, Any]) -> dict[str, str]:
    """`registries` maps a scope to an address, or an address to its scopes. `@` and `default` mean no scope."""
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
    return "registry" if scope in ("@", "default") else f"{scope}:registry"


def _of_yarn() -> dict[str, str]:
    settings = dict(re.findall(r"""(?m)^"?((?:@[\w.-]+:)?registry)"? +"?([^\s"]+)""", _text_of("~/.yarnrc")))
    general = table(parse_yaml(_text_of("~/.yarnrc.yml"), "~/.yarnrc.yml"))
    general |= {key: os.environ[name] for name, key in _YARN_VARIABLES.items() if os.environ.get(name)}
    scopes = {f"@{scope}:registry": table(each) for scope, each in table(general, "npmScopes").items()}
    for key, each in (scopes | {"registry": general}).items():
        if address := string(each.get("npmRegistryServer")):
            settings |= {key: address} | _credentials(address, each.get("npmAuthToken"), each.get("npmAuthIdent"))
    for address, each in table(general, "npmRegistries").items():
        settings |= _credentials(address, table(each).get("npmAuthToken"), table(each).get("npmAuthIdent"))
    return settings


def _of_bun() -> dict[str, str]:
    settings: dict[str, str] = {}
    for folder in filter(None, ("~", os.environ.get("XDG_CONFIG_HOME"))):
        install = table(parse_toml(_text_of(f"{folder}/.bunfig.toml"), f"{folder}/.bunfig.toml"), "install")
        scopes = {f"@{scope.lstrip('@')}:registry": each for scope, each in table(install, "scopes").items()}
        for key, each in (scopes | {"registry": install.get("registry")}).items():
            entry = {name: _bun_value(value) for name, value in (table(each) or {"url": each}).items()}
            login = f"{entry['username']}:{entry.get('password', '')}" if entry.get("username") else ""
            if address := entry.get("url"):
                settings |= {key: address} | _credentials(address, entry.get("token"), login)
    if address := os.environ.get("BUN_CONFIG_REGISTRY"):
        settings["registry"] = address
    return settings | _credentials(settings.get("registry"), os.environ.get("BUN_CONFIG_TOKEN"))


def _bun_value(value: object) -> str:
    """A value that is `$NAME` stands for that variable."""
    text = string(value)
    return os.environ.get(text[1:], text) if text.startswith("$") else text


def _credentials(address: object, token: object, login: object = None) -> dict[str, str]:
    """Give a registry's credentials under npm's keys. `login` is `user:password`, plain or in base64."""
    place, basic = string(address).partition("//")[2].rstrip("/"), string(login)
    if ":" in basic:
        basic = base64.b64encode(basic.encode()).decode()
    given = {"_authToken": string(token), "_auth": basic}
    return {f"//{place}/:{key}": value for key, value in given.items() if place and value}


def _variables(prefix: str) -> dict[str, str]:
    named = {
        name[len(prefix) :]: value for name, value in sorted(os.environ.items()) if name.lower().startswith(prefix)
    }
    return {key if key.startswith("//") else key.lower(): value for key, value in named.items() if value}


def _text_of(name: str) -> str:
    path = Path(os.path.expanduser(name))
    text = read_text(path) if os.path.isfile(path) else ""
    return re.sub(r"\$\{(\w+)(\?|:?-([^}]*))?\}", _value_of_variable, text)


def _value_of_variable(reference: re.Match[str]) -> str:
    """An unset variable with no default stays as written. An empty registry would mean the public one."""
    name, has_default, default = reference.groups()
    return os.environ.get(name) or ((default or "") if has_default else reference[0])


def configured_registry(settings: dict[str, str], name: str) -> str:
    """The registry for this package; empty if the user has set none."""
    return next((settings[key] for key in _registry_keys(name) if settings.get(key)), "")


def ask_npm(name: str, repository: Path | None) -> str:
    """npm's own answer, from its global settings or its default; empty if there is none."""
    program = find_program("npm", repository)
    if not program:
        return ""
    # In global mode npm reads no project's .npmrc, and with a cache of its own it leaves no log behind.
    with empty_folder(repository) as folder:
        command = [program, "config", "get", *_registry_keys(name), "--global", "--no-update-notifier"]
        try:
            done = subprocess.run(
                [*command, f"--cache={folder}"],
                cwd=folder,
                env=inherited_environment(repository) | {"NODE_OPTIONS": ""},  # An .npmrc may use any variable.
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_NPM_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired):
            return ""
    found = re.search(r"https?://\S+", done.stdout) if done.returncode == 0 else None
    return found[0] if found else ""


def npm_authorization(settings: dict[str, str], url: str) -> dict[str, str]:
    """The credentials that are set for the longest prefix of this address."""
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
    return [f"{name.partition('/')[0]}:registry", "registry"] if name.startswith("@") else ["registry"]


def _parse(text: str) -> dict[str, str]:
    settings = {}
    for line in map(str.strip, text.splitlines()):
        key, equals, value = line.partition("=")
        if equals and not line.startswith(("#", ";")):
            settings[key.strip()] = re.split(r"\s[#;]", value)[0].strip().strip("\"'")
    return settings


_ABBREVIATED = "application/vnd.npm.install-v1+json, application/json;q=0.8"


class NpmIndex:
    def __init__(self, http: Http, repository: Path | None, manager: str = "npm") -> None:
        self._http, self._repository, self._manager = http, repository, manager
        self._npm_answers: dict[str, str] = {}

    def origin(self, name: str) -> str:
        return "npm " + split_credentials(configured_registry(npm_settings(self._manager), name))[0].rstrip("/")

    async def releases(self, name: str, dated: bool, alone: bool, version: str) -> Listing:
        registry, authorization = await asyncio.to_thread(self._registry, name)
        headers = {"accept": "application/json" if dated else _ABBREVIATED} | authorization
        page = registry + name.replace("/", "%2f")
        try:
            reply = await self._http.get(page, what=WHAT_IS_SENT, headers=headers, limit=LISTING_LIMIT)
        except HttpFailure as failure:
            if failure.status == 404:
                raise SourceFailure(f"{host_of(registry)} has no package named {name}") from failure
            raise
        return Listing([await asyncio.to_thread(_npm_parse, reply, name, registry, authorization)])

    def _registry(self, name: str) -> tuple[str, dict[str, str]]:
        settings, scope = npm_settings(self._manager), name.rpartition("/")[0]
        address = configured_registry(settings, name) or self._npm_answers.get(scope)
        if not address:
            address = self._npm_answers[scope] = ask_npm(name, self._repository)
        if not address.lower().startswith(("http://", "https://")):
            raise SourceUnavailable("no npm registry is set; set NPM_CONFIG_REGISTRY, or `registry` in your .npmrc")
        registry, authorization = split_credentials(address.rstrip("/") + "/")
        return registry, authorization or npm_authorization(settings, registry)


def _npm_parse(reply: Response, name: str, registry: str, authorization: dict[str, str]) -> list[Published]:
    listing, releases = reply.json(), []
    tags, dates = table(listing, "dist-tags"), table(listing, "time")
    for version, manifest in table(listing, "versions").items():
        distribution = table(manifest, "dist")
        if tarball := string(distribution.get("tarball")):
            url = _archive_address(tarball, name, registry)
            legacy = string(distribution.get("shasum"))
            hashes = [string(distribution.get("integrity")), f"sha1:{legacy}" if legacy else ""]
            archive = Archive(url, hashes, headers=authorization if same_origin(url, registry) else {})
            runtime, date = string(table(manifest, "engines").get("node")), string(dates.get(version))[:10]
            own_tags = [tag for tag, tagged in tags.items() if tagged == version]
            peers = {
                peer: needed for peer, needed in table(manifest, "peerDependencies").items() if isinstance(needed, str)
            }
            releases.append(
                Published(version, [archive], runtime, date, string(table(manifest).get("deprecated")), own_tags, peers)
            )
    if not releases:
        raise SourceFailure(f"{host_of(registry)} lists no release of {name}")
    return releases


def _archive_address(tarball: str, name: str, registry: str) -> str:
    """A mirror may pass on its upstream's addresses. As npm does, ask the mirror for the archive all the same."""
    path = urlsplit(tarball).path
    if path.startswith(f"/{name}/-/") and not same_origin(tarball, registry):
        return registry + path[1:]
    return urljoin(registry, tarball)
