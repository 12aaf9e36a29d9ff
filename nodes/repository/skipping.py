"""Which folders `skip_dirs` hides."""

from collections.abc import Collection, Iterable

from configs.settings import ALWAYS_SKIPPED, DEFAULT_SKIP_DIRS
from nodes.repository.kinds import MANIFESTS
from nodes.repository.paths import folder_prefix
from state.stores.layout import STATE_FOLDER

NEVER_THE_PROJECTS = (*ALWAYS_SKIPPED, STATE_FOLDER)


class SkippedFolders:
    """The names that a user sets hide every such folder. The default ones hide only a build's output."""

    def __init__(self, skip_dirs: Iterable[str]) -> None:
        self.names = frozenset(name.strip("/") for name in (*skip_dirs, *NEVER_THE_PROJECTS))
        is_default = self.names == {*DEFAULT_SKIP_DIRS, *NEVER_THE_PROJECTS}
        self._everywhere = frozenset(NEVER_THE_PROJECTS) if is_default else self.names

    def hides(self, name: str, *, may_be_output: bool) -> bool:
        return name in self._everywhere or (may_be_output and name in self.names)

    def among(self, paths: Collection[str], untracked: Collection[str]) -> list[str]:
        """The hidden folders of these files. Output stands at the root of a project, and git tracks none of it."""
        projects = {"", *(folder_prefix(path) for path in paths if path.rpartition("/")[2] in MANIFESTS)}
        tracked = {folder_prefix(path) for path in paths if path not in untracked}
        named = {
            (folder[:place], name)
            for folder in {folder_prefix(path) for path in paths}
            for name in self.names
            if (place := f"/{folder}".find(f"/{name}/")) >= 0
        }
        hidden = []
        for above, name in sorted(named):
            folder = f"{above}{name}/"
            may_be_output = above in projects and not any(other.startswith(folder) for other in tracked)
            hidden += [folder] if self.hides(name, may_be_output=may_be_output) else []
        return hidden
