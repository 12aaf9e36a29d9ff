"""Finding agents.json and tools.json: the flag, Blueprint's config folder, then bob-bar's. Never the repository."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from configs.errors import InputError
from configs.parsing import FileProblem, parse_json, read_text

# The user's own folders. The XDG variables are honoured on every platform.


APPLICATION = "blueprint"


def user_config_folder() -> Path:
    return _user_folder("config")


def user_cache_folder() -> Path:
    return _user_folder("cache")


def user_state_folder() -> Path:
    return _user_folder("state")


def _user_folder(kind: str) -> Path:
    if home := os.environ.get(f"XDG_{kind.upper()}_HOME"):
        return Path(home) / APPLICATION
    import platformdirs

    return Path(getattr(platformdirs, f"user_{kind}_dir")(APPLICATION, appauthor=False))


@dataclass(frozen=True)
class UserFile:
    path: Path
    content: dict[str, Any]
    borrowed: bool
    """It was found in bob-bar's folder, so the user never offered it to Blueprint."""


def config_folders() -> list[Path]:
    """Blueprint's own, then bob-bar's. A relative one would lead into the working directory, and is left out."""
    folders = [user_config_folder(), Path(os.environ.get("HOME", ""), ".config", "bob-bar")]
    return [folder for folder in folders if folder.is_absolute()]


def read_user_file(name: str, flag: str | None, keys: tuple[str, ...], warnings: list[str]) -> UserFile | None:
    """The first file found, if it is an object with one of `keys`. A bad one raises if named by flag, else warns."""
    found = (folder / name for folder in config_folders() if os.path.lexists(folder / name))
    path = Path(flag).expanduser() if flag else next(found, None)
    if path is None:
        return None
    try:
        content = parse_json(read_text(path), str(path))
        if not isinstance(content, dict) or not any(isinstance(content.get(key), dict | list) for key in keys):
            raise FileProblem(str(path), f'must be a JSON object with the key "{keys[0]}"')
    except FileProblem as problem:
        if flag:
            raise InputError(str(problem)) from problem
        warnings.append(f"{problem}; it was not used")
        return None
    return UserFile(path, content, borrowed=not flag and path.parent != user_config_folder())


def explain(error: ValueError) -> str:
    """What is wrong with an entry, without its values, which may be keys."""
    if not isinstance(error, ValidationError):
        return str(error)
    causes = []
    for item in error.errors():
        field = ".".join(map(str, item["loc"]))
        message = item["msg"].removeprefix("Value error, ").replace("Input should", "should")
        if item["type"] == "model_type":
            message = "should be an object"
        causes.append(f"`{field}` is missing" if item["type"] == "missing" else f"`{field}` {message}")
    return "; ".join(cause.removeprefix("`` ") for cause in causes)
