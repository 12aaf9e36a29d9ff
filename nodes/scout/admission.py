"""Holding a hosted run to what its host allows, both as it starts and at every later step."""

import hashlib
import os
from pathlib import Path
from typing import Any

from configs.errors import InputError
from configs.folders import user_state_folder
from configs.hosting import CALLERS_OPTIONS, read_host
from configs.options import Options
from configs.settings import Settings
from nodes.repository.repository import find_root
from nodes.scout.intake import settings_for
from state.stores.files import safe_name


def admitted(flags: Options) -> Options:
    """The caller's options over the host's. Raises `InputError` if the caller asks for what it may not."""
    host = read_host()
    asked = flags.model_dump(exclude_defaults=True)
    if host.folders is None:
        if host.options.repo and flags.repo:
            asked["repo"] = os.path.join(host.options.repo, os.path.expanduser(flags.repo))
        return host.options.model_copy(update=asked)
    if refused := [name for name in asked if name not in CALLERS_OPTIONS]:
        raise InputError(f"on this server only the operator sets {', '.join(refused)}")
    options = host.options.model_copy(update=asked | _tighter_budgets(flags, host.options))
    root = None if options.ask else _allowed_root(options.repo, host.folders)
    options.repo = str(root) if root else None
    options.state_dir = str(_state_folder(root, host.options.state_dir))
    options.relayed = True
    return options


def check_admitted(stored: Settings) -> None:
    """Callers can write to a thread's state, so stored settings count only if a new run could have got them."""
    if read_host().folders is None:
        return
    flags = Options.model_validate(stored.options.model_dump(include=set(CALLERS_OPTIONS)))
    expected = settings_for(admitted(flags), {}, [])
    expected.options.run_id = stored.options.run_id
    if (stored.options, stored.research) != (expected.options, expected.research):
        raise InputError("the thread's settings are not those that this server allows; start a new run")


def _tighter_budgets(flags: Options, hosts: Options) -> dict[str, Any]:
    budgets = {name: (getattr(flags, name), getattr(hosts, name)) for name in ("time_limit", "max_tokens")}
    return {name: min(filter(None, pair), default=None) for name, pair in budgets.items()}


def _allowed_root(name: str | None, folders: tuple[Path, ...]) -> Path:
    if not name:
        raise InputError("name the repository, in `repo`")

    def is_allowed(path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in folders)

    for folder in folders if "\0" not in name else ():
        path = Path(os.path.realpath(folder / name))
        # The repository around an allowed folder may begin above it.
        if is_allowed(path) and os.path.isdir(path) and is_allowed(root := find_root(path)):
            return root
    # One message for all causes, so that it tells nothing of what is on the disk.
    raise InputError(f"there is no repository {name!r:.200} in the folders that this server allows")


def _state_folder(root: Path | None, chosen: str | None) -> Path:
    """On the worker's own disk, since repositories may be on a shared one, where SQLite's locks are not safe."""
    name = f"{safe_name(root.name)}-{hashlib.sha256(bytes(root)).hexdigest()[:10]}" if root else "ask"
    return Path(chosen or user_state_folder() / "server") / name
