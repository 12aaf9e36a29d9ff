"""Type-check the project's JavaScript and TypeScript against the old and the new release of an npm package."""

from nodes.packages.library import ReleaseLoader
from nodes.packages.project import Project
from nodes.packages.release import Coordinates
from nodes.packages.upgrades.changes import TypeCheck
from state.research import Topic


async def check_npm_upgrade(
    topic: Topic, old: Coordinates | None, new: Coordinates, loader: ReleaseLoader, project: Project
) -> TypeCheck:
    """Report what the TypeScript compiler finds with the new release and not with the old one."""
    return TypeCheck(not_checked=["No type checker was run."])
