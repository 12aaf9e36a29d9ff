"""Where each thing is kept under a state folder. A folder is created when it is first asked for."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from state.stores.files import file_stem, write_atomically

# Hiding our own files from git, and no others: other tools write to the same folders.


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


STATE_FOLDER = ".grid"
OWN_FOLDERS = ("research", "research_cache", "scout", "runs", "logs/research")
OWN_PREFIXES = tuple(f"{STATE_FOLDER}/{name}/" for name in OWN_FOLDERS)

_TIMESTAMP = f"{'[0-9]' * 8}_{'[0-9]' * 6}_{'[0-9]' * 6}"
_MADE_UP_ID = f"{'[0-9]' * 8}-{'[0-9]' * 6}-{'[0-9a-f]' * 6}"
_BRIEF_OPENING = re.compile(rb'\{\s+"format": \d+,\s+"run_id": ')


class BriefFiles(NamedTuple):
    json: Path
    markdown: Path


class Layout(NamedTuple):
    root: Path

    @property
    def cache(self) -> Path:
        return hide_in(self.root / "research_cache", ["findings.sqlite*", "findings.lock"])

    @property
    def scout(self) -> Path:
        return hide_in(self.root / "scout", ["index-*.db*", "project.json", f"RECON_{_TIMESTAMP}.md", "measure-*/"])

    @property
    def logs(self) -> Path:
        return hide_in(self.root / "logs" / "research", [f"*_{_TIMESTAMP}.log"])

    def folder_for_run(self, run_id: str) -> Path:
        name = _pattern_for(file_stem(run_id))
        return hide_in(self.root / "runs", [f"{name}.sqlite*", f"{name}.lock"])

    def brief_files(self, run_id: str) -> BriefFiles:
        """Under the run's id, unless a file of that name is someone else's. Nothing is created."""
        for stem in (file_stem(run_id), f"{file_stem(run_id)}.blueprint"):
            files = BriefFiles(self.root / "research" / f"{stem}.json", self.root / "research" / f"{stem}.md")
            if _is_a_brief(files.json) or not any(file.exists() for file in files):
                break
        return files

    def prepare_folder_for(self, files: BriefFiles) -> None:
        def earlier() -> list[str]:
            return _patterns_for(*filter(_is_a_brief, files.json.parent.glob("*.json")))

        hide_in(files.json.parent, _patterns_for(files.json), earlier)


def _is_a_brief(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_BRIEF_OPENING.match(file.read(100)))


def _patterns_for(*briefs: Path) -> list[str]:
    return list(dict.fromkeys(f"{_pattern_for(brief.stem)}.{ending}" for brief in briefs for ending in ("json", "md")))


def _pattern_for(stem: str) -> str:
    """One pattern serves all the ids that Blueprint makes up."""
    return _MADE_UP_ID if re.fullmatch(_MADE_UP_ID, stem) else stem
