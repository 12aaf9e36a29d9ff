"""The HTTP routes of the files that a change is likely to touch."""

import posixpath
import re
from itertools import islice

from nodes.code.outline import outline_of
from nodes.common.evidence.ledger import Ledger
from nodes.repository.repository import Repository
from state.findings import Routes
from state.project import Constraint

_NAMED_FOR_ROUTES = re.compile(r"route|urls\.py|controller|endpoint", re.I)
_MAY_SERVE = re.compile(r"handler|views?[./]|\bapis?\b|server|resource|(?:^|/)(?:app|main)\.", re.I)
_FILES_TRIED, _OTHERS_KEPT = 30, 2


def route_constraints(listed: list[str], repository: Repository, ledger: Ledger) -> list[Constraint]:
    """Those of the listed files, and a few others, which show that the project serves HTTP."""
    named = [*filter(_NAMED_FOR_ROUTES.search, repository.paths), *filter(_MAY_SERVE.search, repository.paths)]
    others = (path for path in dict.fromkeys(named) if path not in listed and _is_product_source(path, repository))
    own = (_constraint(path, repository, ledger) for path in listed if _is_product_source(path, repository))
    further = (_constraint(path, repository, ledger) for path in islice(others, _FILES_TRIED))
    return [*filter(None, own), *islice(filter(None, further), _OTHERS_KEPT)]


def _is_product_source(path: str, repository: Repository) -> bool:
    return repository.kind_of(path) == "source" and not repository.classifier.is_aside(path)


def _constraint(path: str, repository: Repository, ledger: Ledger) -> Constraint | None:
    text = repository.read(path) or ""
    routes = [route for route in outline_of(path, text).routes if route.text]
    if not routes:
        return None
    addresses = list(dict.fromkeys(route.text for route in routes))
    return Constraint(
        kind="routes",
        subject=posixpath.dirname(path),
        finding=Routes(path=path, routes=addresses),
        paths=[path],
        environment="API clients",
        evidence=ledger.cite(path, text, routes[0].line),
    )
