"""Choosing where a repository's state is kept."""

import os
from hashlib import sha256
from pathlib import Path

from configs.user_files import user_state_folder
from nodes.repository.git import Git, GitError
from state.stores.files import safe_name
from state.stores.layout import OWN_FOLDERS, OWN_PREFIXES, STATE_FOLDER

_HARMLESS = (".md", ".json", ".log", ".gitignore", ".gitkeep")


def state_folder_for(root: Path | None, warnings: list[str]) -> Path:
    """`<root>/.grid`, or a folder of the user's if there is no repository or its own cannot be written or trusted."""
    if root is None:
        return user_state_folder() / "ask"
    own, elsewhere = root / STATE_FOLDER, _in_users_folder(root)
    if planted := _planted_in(root):
        warnings.append(f"{planted} came with the repository, so it is not used; state is kept in {elsewhere}")
        return elsewhere
    existing = [folder for folder in (own, *(own / name for name in OWN_FOLDERS)) if os.path.exists(folder)] or [root]
    return own if all(folder.is_dir() and os.access(folder, os.W_OK | os.X_OK) for folder in existing) else elsewhere


def state_folders_of(root: Path, warnings: list[str]) -> list[Path]:
    """List the folders that may hold a repository's runs, starting with the one that new runs go to.

    There can be two, since a repository may have become read-only, or writable again, after a run.
    """
    own, present = root / STATE_FOLDER, state_folder_for(root, warnings)
    if present == own:
        return [own, _in_users_folder(root)]
    can_be_read = os.access(own, os.R_OK | os.X_OK) and not _planted_in(root)
    return [present, own] if can_be_read else [present]


def _in_users_folder(root: Path) -> Path:
    return user_state_folder() / f"{safe_name(root.name)}-{sha256(bytes(root)).hexdigest()[:10]}"


def _planted_in(root: Path) -> str | None:
    """Name a link or a tracked store in the repository's state folder. Anyone could have put it there."""
    own = root / STATE_FOLDER
    return _symlink_in(own) or _tracked_store(root)


def _symlink_in(own: Path) -> str | None:
    for folder in (own, own / "logs", *(own / name for name in OWN_FOLDERS)):
        if os.path.islink(folder):
            return str(folder.relative_to(own.parent))
    for name in OWN_FOLDERS:
        try:
            with os.scandir(own / name) as entries:
                if link := next((entry.name for entry in entries if entry.is_symlink()), None):
                    return f"{STATE_FOLDER}/{name}/{link}"
        except OSError:
            continue
    return None


def _tracked_store(root: Path) -> str | None:
    if not (os.path.isdir(root / STATE_FOLDER) and (root / ".git").exists()):
        return None
    try:
        tracked = Git(root).names("ls-files", "-z", "--", STATE_FOLDER)
    except GitError:
        return None
    planted = (path for path in tracked if path.startswith(OWN_PREFIXES) and not path.endswith(_HARMLESS))
    return STATE_FOLDER if STATE_FOLDER in tracked else next(planted, None)
