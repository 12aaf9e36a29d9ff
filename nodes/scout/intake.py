"""Taking a request in: checking and masking it, and settling where and how it is to run."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from configs.errors import InputError
from configs.options import Options
from configs.phrases import take_phrases
from configs.resolving import resolve_settings
from configs.settings import Settings
from nodes.common.masking import mask
from nodes.common.request_parser import parse_request
from nodes.repository.repository import Repository, find_root
from nodes.repository.state_folder import state_folder_for
from state.request import Request

REQUEST_LIMIT = 100_000
HINT_COUNT_LIMIT = 50
HINT_LENGTH_LIMIT = 500


class Intake(NamedTuple):
    request: Request
    settings: Settings
    warnings: list[str]


def take_in(text: str, flags: Options) -> Intake:
    text = clean_request(text)
    searched, phrases = take_phrases(text)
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
