"""The registry that the user's npm is set to. Nothing here comes from the repository."""

import base64
import binascii
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from configs.reading import FileProblem, read_text
from nodes.research.sources.packages.indexes.index import basic_authorization
from nodes.research.sources.source import SourceUnavailable

_PREFIX = "npm_config_"
_NPM_SECONDS = 30


def npm_settings() -> dict[str, str]:
    """The user's .npmrc under the environment."""
    environment = {}
    for name, value in sorted(os.environ.items()):
        if name.lower().startswith(_PREFIX) and value:
            key = name[len(_PREFIX) :]
            environment[key if key.startswith("//") else key.lower()] = value
    path = Path(os.path.expanduser(environment.get("userconfig") or "~/.npmrc"))
    try:
        return (_parse(read_text(path)) if os.path.isfile(path) else {}) | environment
    except FileProblem as problem:
        raise SourceUnavailable(f"npm's settings: {problem}") from problem


def configured_registry(settings: dict[str, str], name: str) -> str:
    """The registry for this package; empty if the user has set none."""
    return next((settings[key] for key in _registry_keys(name) if settings.get(key)), "")


def ask_npm(name: str, repository: Path | None) -> str:
    """npm's own answer, from its global settings or its default; empty if there is none."""
    program = shutil.which("npm")
    if not program or (repository and Path(os.path.abspath(program)).is_relative_to(repository)):
        return ""
    # In global mode npm reads no project's .npmrc, and with a cache of its own it leaves no log behind.
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "config", "get", *_registry_keys(name), "--global", "--no-update-notifier"]
        try:
            done = subprocess.run(
                [*command, f"--cache={folder}"],
                cwd=folder,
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
    for line in text.splitlines():
        line = re.sub(r"\$\{(\w+)\??\}", lambda variable: os.environ.get(variable[1], ""), line).strip()
        key, equals, value = line.partition("=")
        if equals and not line.startswith(("#", ";")):
            settings[key.strip()] = re.split(r"\s[#;]", value)[0].strip().strip("\"'")
    return settings
