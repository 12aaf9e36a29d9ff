"""A project's HTTP routes. They stand in source that is edited all day, so each file is kept up to date on its own."""

import posixpath
import re

from nodes.common.evidence.ledger import Ledger
from nodes.common.wording import listed_as_code
from nodes.project.ecosystems.aside import is_aside
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.profile import Profile, version_of
from nodes.project.statements import first_line, statements
from nodes.repository.kinds import kind_of
from nodes.repository.repository import Repository
from state.project import Constraint

_ROUTE_FILES = 150
_MAY_HOLD_ROUTES = re.compile(
    r"(?:route|urls\.py|controller|endpoint|handler|views?[./]|\bapis?\b|server|resource|/(?:app|main)\.)"
)
_FILE_ROUTE = re.compile(
    r"(?:^|/)(?:app(/.*)/route|pages(/api/.*?)(?:/index)?|routes(/.*)/\+server"
    r"|server(/api/.*?)(?:\.(?:get|post|put|patch|delete))?)\.[jt]s$"
)
_ROUTE = re.compile(
    r"""(?<!\w)(?=[\w@\[]|^[ \t])  # Most places fail here, and cost little.
    (?:(?<!\.)(?=\w++\.(?i:[gpdrhwm]))(?:\w{0,30}(?:[Rr]outer?|[aA]pp|[aA]pi|bp|[bB]lueprint|[mM]ux|[gG]roup|server|fastify)|[regsv]\d?)\.
        (?i:(?:map)?(?:get|post|put|patch|delete)|route|handle|handlefunc|websocket)\(\s*+["'`](?:[A-Z]++\ )?(?=/)
    |(?<!\S)(?:re_)?path\(\s*+r?["']\^?
    |Route::(?:get|post|put|patch|delete|resource)\(["']
    |@(?:(?:Get|Post|Put|Patch|Delete|Request)Mapping|Path|Get|Post|Put|Patch|Delete|Route)\((?:\w++\ ?=\ ?)?\{?\ ?["']
    |\[(?:Route|Http(?:Get|Post|Put|Patch|Delete)|get|post|put|delete)\((?:path:\ )?["']
    |^[ \t]++(?:get|post|put|patch|delete)\ ["'])([^"'`\s]{1,120}+)["'`]""",
    re.M | re.X,
)


def route_files(repository: Repository) -> list[str]:
    candidates = (path for path in repository.paths if kind_of(path) == "source")
    sources = [path for path in candidates if _MAY_HOLD_ROUTES.search(path.lower()) and not is_aside(path)]
    sources.sort(key=lambda path: not re.search(r"(?i)route|urls|controller|endpoint", path))
    return sources[:_ROUTE_FILES]


def read_routes(profile: Profile, repository: Repository, paths: list[str]) -> None:
    """Put the present routes of `paths` into the profile, in place of what it had for them."""
    files = ProjectFiles(repository, Ledger())
    profile.route_files |= {path: version_of(repository, path) for path in paths}
    kept = {each.paths[0]: each for each in profile.constraints if each.kind == "routes"}
    present = {**kept, **{path: _constraint(files, path) for path in paths}}
    others = [each for each in profile.constraints if each.kind != "routes"]
    profile.constraints = others + [each for path in profile.route_files if (each := present.get(path))]
    profile.evidence |= files.ledger.evidence


def _constraint(files: ProjectFiles, path: str) -> Constraint | None:
    routes = _routes(files, path)
    if not routes:
        return None
    named = f"route{'s' * (len(routes) > 1)} {listed_as_code(list(routes), 4)}"
    return Constraint(
        kind="routes",
        subject=posixpath.dirname(path),
        text=f"`{path}` defines the {named}, which clients may rely on.",
        paths=[path],
        environment="API clients",
        evidence=files.cite(path, next(iter(routes.values()))),
    )


def _routes(files: ProjectFiles, path: str) -> dict[str, int]:
    if by_name := _FILE_ROUTE.search(path):
        line = first_line(files, path, re.compile(r"^export ", re.M)) or 1
        return {re.sub(r"/\([^/]*\)", "", by_name[by_name.lastindex or 0]): line}
    routes: dict[str, int] = {}
    for line, route in statements(files, path, _ROUTE):
        routes.setdefault(route[1], line)
    return routes
