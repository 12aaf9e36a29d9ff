"""The registry that the user's npm, pnpm, Yarn or Bun is set to. Nothing here comes from the repository."""

import base64
import binascii
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from configs.reading import FileProblem, parse_toml, parse_yaml, read_text, string, table
from nodes.common.programs import empty_folder, find_program, inherited_environment
from nodes.research.sources.packages.indexes.index import basic_authorization
from nodes.research.sources.source import SourceUnavailable

_NPM_SECONDS = 30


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
    config = os.environ.get("XDG_CONFIG_HOME") or ("~/Library/Preferences" if sys.platform == "darwin" else "~/.config")
    return (
        _parse(_text_of(f"{config}/pnpm/rc")) | _parse(_text_of(f"{config}/pnpm/auth.ini")) | _variables("pnpm_config_")
    )


def _of_yarn() -> dict[str, str]:
    settings = dict(re.findall(r"""(?m)^"?((?:@[\w.-]+:)?registry)"? +"?([^\s"]+)""", _text_of("~/.yarnrc")))
    general = table(parse_yaml(_text_of("~/.yarnrc.yml"), "~/.yarnrc.yml"))
    if stated := os.environ.get("YARN_NPM_REGISTRY_SERVER") or os.environ.get("YARN_REGISTRY"):
        general["npmRegistryServer"] = stated
    general["npmAuthToken"] = os.environ.get("YARN_NPM_AUTH_TOKEN") or general.get("npmAuthToken")
    scopes = {f"@{scope}:registry": table(each) for scope, each in table(general, "npmScopes").items()}
    for key, each in (scopes | {"registry": general}).items():
        settings |= _registry(key, each.get("npmRegistryServer"), each.get("npmAuthToken"))
    for address, each in table(general, "npmRegistries").items():
        settings |= _registry("", address, table(each).get("npmAuthToken"))
    return settings


def _of_bun() -> dict[str, str]:
    install, settings = table(parse_toml(_text_of("~/.bunfig.toml"), "~/.bunfig.toml"), "install"), dict[str, str]()
    scopes = {f"@{scope.lstrip('@')}:registry": each for scope, each in table(install, "scopes").items()}
    for key, each in (scopes | {"registry": install.get("registry")}).items():
        settings |= _registry(key, table(each).get("url") or each, table(each).get("token"))
    return settings


def _registry(key: str, address: object, token: object) -> dict[str, str]:
    place = string(address).partition("//")[2].rstrip("/")
    return {key: string(address), f"//{place}/:_authToken": string(token)} if place else {}


def _variables(prefix: str) -> dict[str, str]:
    named = {
        name[len(prefix) :]: value for name, value in sorted(os.environ.items()) if name.lower().startswith(prefix)
    }
    return {key if key.startswith("//") else key.lower(): value for key, value in named.items() if value}


def _text_of(name: str) -> str:
    path = Path(os.path.expanduser(name))
    text = read_text(path) if os.path.isfile(path) else ""
    return re.sub(r"\$\{(\w+)(?:\?|:?-([^}]*))?\}", lambda named: os.environ.get(named[1]) or named[2] or "", text)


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
