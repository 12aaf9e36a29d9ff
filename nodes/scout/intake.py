"""Prepare a run: check and mask its request, resolve its settings, and hold it to what a server allows."""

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


class PreparedRun(NamedTuple):
    """A checked request with its settings, ready to run."""

    request: Request
    settings: Settings
    warnings: list[str]


def prepare_run(text: str, flags: Options) -> PreparedRun:
    """Check, mask and parse the request, and resolve the run's settings. Raises `InputError` for bad input."""
    text = clean_request(text)
    searched, phrases = extract_phrases(text)
    if not searched.strip() and "skip_research" not in phrases:
        raise InputError(f"the request holds nothing but {text!r}; say what is to change")
    warnings: list[str] = []
    settings = resolve_run_settings(flags, phrases, warnings)
    return PreparedRun(parse_request(text), settings, [mask(warning) for warning in warnings])


def clean_request(text: str) -> str:
    """Normalise the request's text and mask its secrets. Raises `InputError` if it is blank or too long."""
    if len(text) > REQUEST_LIMIT:
        raise InputError(f"the request is longer than {REQUEST_LIMIT:,} characters, the limit")
    text = text.encode("utf-8", "replace").decode().replace("\r\n", "\n").replace("\0", "").strip().lstrip("\ufeff")
    if not text.strip():
        raise InputError("the request is blank")
    return mask(text, "request")[:REQUEST_LIMIT]


def resolve_run_settings(flags: Options, phrases: dict[str, str], warnings: list[str]) -> Settings:
    """Resolve a run's settings, and fill in its repository, its state folder and its id."""
    root = None if flags.ask else find_root(Path(flags.repo or ".").expanduser())
    flags = storable_flags(flags)
    settings = resolve_settings(flags, phrases, root, warnings)
    options = settings.options
    options.repo = str(root) if root else None
    options.state_dir = flags.state_dir or str(state_folder_for(root, warnings))
    options.run_id = flags.run_id or new_run_id()
    if root:
        options.paths = [_path_in_repository(root, path, Path(flags.repo or root)) for path in flags.paths]
    return settings


def storable_flags(flags: Options) -> Options:
    """Return the flags as they may be stored: masked, and with absolute paths, so that a run resumes from any
    folder.
    """
    paths = {name: getattr(flags, name) for name in ("state_dir", "agents", "tools", "task")}
    paths["repo"] = None if flags.ask else flags.repo or "."
    absolute = {name: os.path.abspath(os.path.expanduser(path)) for name, path in paths.items() if path}
    if (folder := absolute.get("state_dir")) and os.path.exists(folder) and not os.path.isdir(folder):
        raise InputError(f"--state-dir: {folder} is not a folder")
    hints = {name: clean_hints(name, getattr(flags, name)) for name in ("terms", "like", "questions")}
    decided = [clean_request(text) for text in flags.decided if text.strip()]
    return flags.model_copy(update={**absolute, **hints, "decided": decided})


def clean_hints(name: str, hints: list[str]) -> list[str]:
    """Mask an agent's `terms`, `like` or `questions`, and put each on one line. Blanks and repeats are left out."""
    if len(hints) > HINT_COUNT_LIMIT or any(len(hint) > HINT_LENGTH_LIMIT for hint in hints):
        raise InputError(f"`{name}` takes at most {HINT_COUNT_LIMIT} entries of {HINT_LENGTH_LIMIT} characters each")
    lines = (" ".join(mask(hint.encode("utf-8", "replace").decode().replace("\0", "")).split()) for hint in hints)
    return list(dict.fromkeys(line[:HINT_LENGTH_LIMIT] for line in lines if line))


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"


def open_repository(settings: Settings) -> Repository | None:
    """Open the repository that a run reads. There is none for `ask`, or with the scout turned off."""
    options, scout = settings.options, settings.research.scout
    if not options.repo or not scout.enabled:
        return None
    root = Path(options.repo)
    not_read = [Path(path).relative_to(root).as_posix() for path in options.not_read if Path(path).is_relative_to(root)]
    return Repository(root, scout.skip_dirs, options.paths, not_read)


def _path_in_repository(root: Path, path: str, start: Path) -> str:
    """Make a `--path` relative to the repository's root. It may be given from `start` or from the root."""
    for base in (start, root):
        found = (base / path).resolve()
        if found.is_relative_to(root) and found.exists():
            return found.relative_to(root).as_posix()
    raise InputError(f"--path: {path} is not in the repository")


# Runs in Studio or on a server


def apply_server_limits(flags: Options) -> Options:
    """Lay a caller's options over those of the server. Raises `InputError` if the caller asks for what it may not."""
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


def check_server_limits(stored: Settings) -> None:
    """Raise `InputError` unless a new run on this server could have got these stored settings.

    Callers can write to a thread's state, so stored settings are checked again at every step.
    """
    if read_host().folders is None:
        return
    flags = Options.model_validate(stored.options.model_dump(include=set(CALLERS_OPTIONS)))
    expected = resolve_run_settings(apply_server_limits(flags), {}, [])
    expected.options.run_id = stored.options.run_id
    if (stored.options, stored.research) != (expected.options, expected.research):
        raise InputError("the thread's settings are not those that this server allows; start a new run")


def _tighter_budgets(flags: Options, hosts: Options) -> dict[str, Any]:
    """Take the lower of the caller's and the server's limits on time and tokens."""
    budgets = {name: (getattr(flags, name), getattr(hosts, name)) for name in ("time_limit", "max_tokens")}
    return {name: min(filter(None, pair), default=None) for name, pair in budgets.items()}


def _allowed_root(name: str | None, folders: tuple[Path, ...]) -> Path:
    """Find the named repository in the folders that the server allows, or raise `InputError`."""
    if not name:
        raise InputError("name the repository, in `repo`")

    def is_allowed(path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in folders)

    # One message for all causes, so that it tells nothing of what is on the disk.
    refusal = InputError(f"there is no repository {name!r:.200} in the folders that this server allows")
    if "\0" in name:
        raise refusal
    for folder in folders:
        path = Path(os.path.realpath(folder / name))
        # The repository around an allowed folder may begin above it.
        if is_allowed(path) and os.path.isdir(path) and is_allowed(root := find_root(path)):
            return root
    raise refusal


def _state_folder(root: Path | None, chosen: str | None) -> Path:
    """Choose where a server keeps a repository's state.

    It is on the worker's own disk, since the repositories may be on a shared one, where SQLite's locks are not
    safe.
    """
    name = f"{safe_name(root.name)}-{hashlib.sha256(bytes(root)).hexdigest()[:10]}" if root else "ask"
    return Path(chosen or user_state_folder() / "server") / name
