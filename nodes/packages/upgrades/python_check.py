"""Find what an upgrade of a Python package, or of Python itself, breaks: type-check the project before and after."""

from nodes.packages.library import ReleaseLoader
from nodes.packages.project import Project
from nodes.packages.release import Coordinates
from nodes.packages.upgrades.changes import TypeCheck
from state.research import Topic


async def check_python_upgrade(
    topic: Topic, old: Coordinates | None, new: Coordinates, loader: ReleaseLoader, project: Project
) -> TypeCheck:
    """Report what ty finds in the project with the new release of a package, and not with the old one."""
    return TypeCheck(not_checked=["No type checker was run."])


async def check_python_version(topic: Topic, project: Project) -> TypeCheck:
    """Report what ty finds in the project with the standard library of the new Python, and not with the old one's."""
    return TypeCheck(not_checked=["No type checker was run."])
