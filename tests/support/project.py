"""Read a small project's dependencies and facts as the scout does."""

from nodes.code.indexing import open_index
from nodes.common.evidence import EvidenceLog
from nodes.common.request_parser import parse_request
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.inventory import read_inventory
from nodes.project.facts import facts_from
from nodes.project.profiling import current_profile
from nodes.repository.repository import Repository
from state.ranked import FileEntry
from tests.support.scouted import in_words

PUBLIC_INDEX = "https://index.pythonexample.org/simple"
"""No real host: it only has the shape by which a public index is known."""


def dependencies_of(git_repo, files):
    """Write `files`, and return the project's direct dependencies by name, with the warnings."""
    git_repo.write(files)
    evidence_log = EvidenceLog()
    found = read_inventory(ProjectFiles(Repository(git_repo.path), evidence_log)).dependencies()
    return {dependency.name: dependency for dependency in found}, evidence_log.warnings


def versions_of(git_repo, files):
    """Write `files`, check that they give no warning, and return each direct dependency's version by name."""
    found, warnings = dependencies_of(git_repo, files)
    assert warnings == []
    return {name: dependency.version for name, dependency in found.items()}


def origins_of(git_repo, files):
    """Write `files`, and return where each direct dependency comes from, by name."""
    return {name: dependency.origin for name, dependency in dependencies_of(git_repo, files)[0].items()}


def facts_of(git_repo, files, request="Give an overview", top=(), evidence_log=None, new_files=()):
    """Write `files`, and return the project's facts for a request whose top files are `top`, with their sentences."""
    git_repo.write(files)
    entries = [FileEntry(path=each, role="logic", why="") if isinstance(each, str) else each for each in top]
    state = git_repo.path.parent / "state"
    state.mkdir(exist_ok=True)
    repository = Repository(git_repo.path)
    with open_index(repository, state, EvidenceLog()) as indexed:
        evidence_log = evidence_log or EvidenceLog()
        profile = current_profile(indexed, state, evidence_log)
        return in_words(facts_from(profile, parse_request(request), repository, entries, evidence_log, new_files))
