"""Bringing the project's profile up to date. The first one is made while the index is."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from nodes.common.background import Background
from nodes.common.evidence.ledger import Ledger
from nodes.project.profile import FILE_NAME, Profile, fingerprint, load_profile, save_profile, version_of
from nodes.repository.index.index import Index
from nodes.repository.repository import Repository

if TYPE_CHECKING:
    from nodes.project.profiling import Draft


class ComingProfile:
    def __init__(self, repository: Repository, folder: Path, ledger: Ledger) -> None:
        self._repository, self._folder, self._ledger = repository, folder, ledger
        # The files are listed here, before two threads can ask for them.
        is_first = not (folder / FILE_NAME).exists() and repository.paths
        self._drafting = Background(partial(_draft, repository)) if is_first else None

    def finish(self, index: Index) -> Profile:
        repository, ledger = self._repository, self._ledger
        profile = None if self._drafting else load_profile(repository, self._folder, ledger)
        suspects = [file.path for file in index.by_kind["generated"]]
        if profile is None or profile.suspects != suspects:
            profile = (self._drafting.result() if self._drafting else _draft(repository))(suspects)
            profile.fingerprint = fingerprint(repository, profile.opened)
            save_profile(profile, self._folder, ledger)
        elif edited := [path for path, old in profile.route_files.items() if old != version_of(repository, path)]:
            from nodes.project.routes import read_routes

            read_routes(profile, repository, edited)
            save_profile(profile, self._folder, ledger)
        for warning in profile.warnings:
            ledger.warn(warning)
        for what in profile.not_covered:
            ledger.leave_out(what)
        return profile


def _draft(repository: Repository) -> "Draft":
    from nodes.project.profiling import draft_profile  # Its parsers are slow to import.

    return draft_profile(repository)
