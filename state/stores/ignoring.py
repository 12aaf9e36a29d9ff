"""Hiding our own files from git, and no others: other tools write to the same folders."""

from collections.abc import Callable
from pathlib import Path

from state.stores.files import write_atomically

_HEADER = "# Blueprint's own files.\n/.gitignore\n.*.partial\n"
_EVERYTHING = "*\n"
"""What format 1 wrote."""


def hide_in(folder: Path, patterns: list[str], earlier: Callable[[], list[str]] = list) -> Path:
    """Create the folder, and hide these in it. `earlier` gives patterns for the files of a format 1 folder."""
    file = folder / ".gitignore"
    folder.mkdir(parents=True, exist_ok=True)
    present = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else None
    own = earlier() if present == _EVERYTHING else []
    if present is None or own:
        write_atomically(file, present := _HEADER + "".join(f"/{pattern}\n" for pattern in [*patterns, *own]))
    missing = [f"/{pattern}\n" for pattern in patterns if f"\n/{pattern}\n" not in present]
    if missing and present.startswith(_HEADER) and not file.is_symlink():
        with file.open("a", encoding="utf-8") as lines:  # Runs that add their names at once lose none.
            lines.write("".join(missing))
    return folder
