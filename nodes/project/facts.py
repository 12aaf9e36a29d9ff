"""What the scout learns about the project as a whole, and which of it bears on the request."""

from collections.abc import Sequence

from nodes.common.evidence.ledger import Ledger
from nodes.project.libraries import find_libraries
from nodes.project.notices import find_notice
from nodes.project.profile import Profile
from nodes.project.relevance import Change, choose_commands, choose_constraints, migration_maker
from nodes.project.routes import route_constraints
from nodes.repository.repository import Repository
from state.change import NewFile
from state.project import ProjectFacts
from state.ranked import FileEntry
from state.request import Request

_FILES_WITH_ROUTES = 3


def facts_from(
    profile: Profile,
    request: Request,
    repository: Repository,
    files: list[FileEntry],
    ledger: Ledger,
    new_files: Sequence[NewFile] = (),
) -> ProjectFacts:
    """Also sets `generated_by` on those of `files` that are generated, and a new migration's `command`."""
    stack = profile.stack
    libraries, unknowns = find_libraries(request, repository, stack, files, ledger)
    routes = route_constraints([entry.path for entry in files[:_FILES_WITH_ROUTES]], repository, ledger)
    profile = profile.model_copy(update={"constraints": profile.constraints + routes})
    has_source = bool(stack.languages) or any(repository.kind_of(path) == "source" for path in repository.paths)
    migrations, maker = [file for file in new_files if file.kind == "migration"], migration_maker(profile)
    for migration in migrations:
        migration.command = maker.command.command if maker else None
    change = Change(request, files, libraries, bool(migrations))
    facts = ProjectFacts(
        kind="greenfield" if not has_source else "monorepo" if stack.workspace.packages else "project",
        stack=stack,
        commands=choose_commands(profile, change),
        constraints=choose_constraints(profile, change),
        libraries=libraries,
        research_needed=unknowns,
    )
    for entry in files:
        entry.generated_by = generator_of(profile, repository, entry.path) or entry.generated_by
    for items in (stack.frameworks, stack.databases, stack.tools, stack.runtimes, facts.commands, facts.constraints):
        ledger.evidence |= {
            key: profile.evidence[key] for item in items for key in item.evidence if key in profile.evidence
        }
    return facts


def generator_of(profile: Profile, repository: Repository, path: str) -> str | None:
    for generated in profile.generated:
        if generated.command and any(f"{path}/".startswith(f"{each}/") for each in generated.constraint.paths):
            return generated.command
    notice = find_notice(repository.read(path) or "")
    if not notice:
        return None
    return (
        next((each.command for each in profile.generated if each.constraint.subject == notice.tool), notice.tool)
        or "a tool that it does not name"
    )
