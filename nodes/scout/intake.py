"""Taking a request in: checking and masking it, and settling where and how it is to run."""

import hashlib
import os
import time
from pathlib import Path
from typing import Any, NamedTuple

from configs.errors import InputError
from configs.hosting import CALLERS_OPTIONS, read_host
from configs.options import Options
from configs.phrases import extract_phrases
from configs.settings import Settings, resolve_settings
from configs.user_files import user_state_folder
from nodes.common.masking import mask
from nodes.common.request_parser import parse_request
from nodes.repository.repository import Repository, find_root
from nodes.repository.state_folder import state_folder_for
from state.request import Request
from state.stores.files import safe_name

REQUEST_LIMIT = 100_000
HINT_COUNT_LIMIT = 50
HINT_LENGTH_LIMIT = 500


class Intake(NamedTuple):
    request: Request
    settings: Settings
    warnings: list[str]


def take_in(text: str, flags: Options) -> Intake:
    text = clean_request(text)
    searched, phrases = extract_phrases(text)
    if not searched.strip() and "skip_research" not in phrases:
        raise InputError(f"the request holds nothing but {text!r}; say what is to change")
    warnings: list[str] = []
    settings = settings_for(flags, phrases, warnings)
    return Intake(parse_request(text), settings, [mask(warning) for warning in warnings])


def clean_request(text: str) -> str:
    if len(text) > REQUEST_LIMIT:
        raise InputError(f"the request is longer than {REQUEST_LIMIT:,} characters, the limit")
    text = text.encode("utf-8", "replace").decode().replace("\r\n", "\n").replace("\0", "").strip().lstrip("\ufeff")
    if not text.strip():
        raise InputError("the request is blank")
    return mask(text, "request")[:REQUEST_LIMIT]


def settings_for(flags: Options, phrases: dict[str, str], warnings: list[str]) -> Settings:
    """The resolved settings, with the repository, the state folder and the run's id filled in."""
    root = None if flags.ask else find_root(Path(flags.repo or ".").expanduser())
    flags = anchored(flags)
    settings = resolve_settings(flags, phrases, root, warnings)
    options = settings.options
    options.repo = str(root) if root else None
    options.state_dir = flags.state_dir or str(state_folder_for(root, warnings))
    options.run_id = flags.run_id or new_run_id()
    if root:
        options.paths = [_inside(root, path, Path(flags.repo or root)) for path in flags.paths]
    return settings


def anchored(flags: Options) -> Options:
    """The flags as they may be stored: masked, and with paths that mean the same from any working directory."""
    paths = {name: getattr(flags, name) for name in ("state_dir", "agents", "tools", "task")}
    paths["repo"] = None if flags.ask else flags.repo or "."
    absolute = {name: os.path.abspath(os.path.expanduser(path)) for name, path in paths.items() if path}
    if (folder := absolute.get("state_dir")) and os.path.exists(folder) and not os.path.isdir(folder):
        raise InputError(f"--state-dir: {folder} is not a folder")
    hints = {name: clean_hints(name, getattr(flags, name)) for name in ("terms", "like", "questions")}
    decided = [clean_request(text) for text in flags.decided if text.strip()]
    return flags.model_copy(update={**absolute, **hints, "decided": decided})


def clean_hints(name: str, hints: list[str]) -> list[str]:
    """Mask a reader's `terms`, `like` or `questions`, and put each on one line. Blanks and repeats are left out."""
    if len(hints) > HINT_COUNT_LIMIT or any(len(hint) > HINT_LENGTH_LIMIT for hint in hints):
        raise InputError(f"`{name}` takes at most {HINT_COUNT_LIMIT} entries of {HINT_LENGTH_LIMIT} characters each")
    lines = (" ".join(mask(hint.encode("utf-8", "replace").decode().replace("\0", "")).split()) for hint in hints)
    return list(dict.fromkeys(line[:HINT_LENGTH_LIMIT] for line in lines if line))


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"


def repository_of(settings: Settings) -> Repository | None:
    """None for `ask`, and with the scout off."""
    options, scout = settings.options, settings.research.scout
    if not options.repo or not scout.enabled:
        return None
    root = Path(options.repo)
    not_read = [Path(path).relative_to(root).as_posix() for path in options.not_read if Path(path).is_relative_to(root)]
    return Repository(root, scout.skip_dirs, options.paths, not_read)


def _inside(root: Path, path: str, start: Path) -> str:
    for base in (start, root):
        found = (base / path).resolve()
        if found.is_relative_to(root) and found.exists():
            return found.relative_to(root).as_posix()
    raise InputError(f"--path: {path} is not in the repository")


# Holding a hosted run to what its host allows, both as it starts and at every later step.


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
