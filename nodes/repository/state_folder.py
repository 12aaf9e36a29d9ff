"""Choosing where a repository's state is kept."""

import os
from hashlib import sha256
from pathlib import Path

from configs.user_files import user_state_folder
from nodes.repository.git import Git, GitError
from state.stores.files import safe_name
from state.stores.paths import OWN_FOLDERS, OWN_PREFIXES, STATE_FOLDER

_HARMLESS_SUFFIXES = (".md", ".json", ".log", ".gitignore", ".gitkeep")


def state_folder_for(root: Path | None, warnings: list[str]) -> Path:
    """Choose the folder for a repository's runs and caches, which is normally `<root>/.grid`.

    It is a folder of the user's if there is no repository, or if `.grid` cannot be written or trusted.
    """
    if root is None:
        return user_state_folder() / "ask"
    local = root / STATE_FOLDER
    fallback = _fallback_folder(root)
    if untrusted := _untrusted_entry(root):
        warnings.append(f"{untrusted} came with the repository, so it is not used; state is kept in {fallback}")
        return fallback
    folders = [local, *(local / name for name in OWN_FOLDERS)]
    existing = [folder for folder in folders if os.path.exists(folder)] or [root]
    is_writable = all(folder.is_dir() and os.access(folder, os.W_OK | os.X_OK) for folder in existing)
    return local if is_writable else fallback


def state_folders_of(root: Path, warnings: list[str]) -> list[Path]:
    """List the folders that may hold a repository's runs, starting with the one that new runs go to.

    There can be two, since a repository may have become read-only, or writable again, after a run.
    """
    local = root / STATE_FOLDER
    current = state_folder_for(root, warnings)
    if current == local:
        return [local, _fallback_folder(root)]
    can_be_read = os.access(local, os.R_OK | os.X_OK) and not _untrusted_entry(root)
    return [current, local] if can_be_read else [current]


def _fallback_folder(root: Path) -> Path:
    """Return the folder for this repository's state under the user's own state folder."""
    return user_state_folder() / f"{safe_name(root.name)}-{sha256(bytes(root)).hexdigest()[:10]}"


def _untrusted_entry(root: Path) -> str | None:
    """Name a link or a tracked store in the repository's state folder. Anyone could have put it there."""
    state_folder = root / STATE_FOLDER
    return _symlink_in(state_folder) or _tracked_store(root)


def _symlink_in(state_folder: Path) -> str | None:
    """Name a symbolic link in the state folder, through which a write could reach any other place."""
    for folder in (state_folder, state_folder / "logs", *(state_folder / name for name in OWN_FOLDERS)):
        if os.path.islink(folder):
            return str(folder.relative_to(state_folder.parent))
    for name in OWN_FOLDERS:
        try:
            with os.scandir(state_folder / name) as entries:
                if link := next((entry.name for entry in entries if entry.is_symlink()), None):
                    return f"{STATE_FOLDER}/{name}/{link}"
        except OSError:
            continue
    return None


def _tracked_store(root: Path) -> str | None:
    """Name a database or cache in the state folder that git tracks, and that so came from someone else."""
    if not (os.path.isdir(root / STATE_FOLDER) and (root / ".git").exists()):
        return None
    try:
        tracked = Git(root).names("ls-files", "-z", "--", STATE_FOLDER)
    except GitError:
        return None
    stores = (path for path in tracked if path.startswith(OWN_PREFIXES) and not path.endswith(_HARMLESS_SUFFIXES))
    return STATE_FOLDER if STATE_FOLDER in tracked else next(stores, None)
