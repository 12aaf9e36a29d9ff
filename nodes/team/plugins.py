"""Where plugins are installed, and reading a file of the project's or of the user's."""

import re
from dataclasses import dataclass
from pathlib import Path

from configs.reading import read_text
from nodes.common.masking import mask
from nodes.repository.repository import Repository


@dataclass(frozen=True)
class Folder:
    """A folder in the repository, or without one in the user's home."""

    path: str
    repository: Repository | None = None

    @property
    def on_disk(self) -> Path:
        return (self.repository.root if self.repository else Path.home()) / self.path

    def below(self, path: str) -> "Folder":
        return Folder(f"{self.path}/{path}".lstrip("/"), self.repository)

    def read(self, file: str) -> tuple[str, str] | None:
        """The name for messages and the masked text, or None if there is no such file. Raises `FileProblem`."""
        target = self.below(file)
        try:
            if not target.on_disk.is_file():
                return None
        except OSError:
            return None
        if self.repository:
            return target.path, self.repository.load(target.path)
        return f"~/{target.path}", mask(read_text(target.on_disk, f"~/{target.path}"))

    def children(self) -> list["Folder"]:
        """In natural order, so that of several versions the newest is last."""
        try:
            names = [entry.name for entry in self.on_disk.iterdir() if entry.is_dir() and entry.name.isprintable()]
        except OSError:
            return []
        names.sort(key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(12), name))
        return [self.below(name) for name in names if not name.startswith(".")]


def plugin_folders(repository: Repository | None) -> dict[str, Folder]:
    """Each plugin by name: the installed ones, then those that the project holds, which replace them."""
    installed = Folder(".claude/plugins")
    plugins = {folder.on_disk.name: folder for folder in installed.children()}
    for marketplace in installed.below("cache").children():
        for plugin in marketplace.children():
            versioned = not any((plugin.on_disk / name).is_dir() for name in (".claude-plugin", "skills"))
            plugins[plugin.on_disk.name] = (plugin.children() or [plugin])[-1] if versioned else plugin
    if repository:
        plugins |= {folder.on_disk.name: folder for folder in Folder("plugins", repository).children()}
        plugins[""] = Folder("", repository)
    return plugins
