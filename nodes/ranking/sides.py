"""Which part of a repository a request names: the server and not its pages, the product and not its CI."""

import re

from nodes.repository.kinds import is_client_side

_SERVER_SIDE = re.compile(
    r"\b(?:endpoints?|webhooks?|api routes?|controllers?|middleware|backend|server[ -]side)\b", re.I
)
_CLIENT_SIDE = re.compile(
    r"\b(?:pages?|screens?|buttons?|forms?|ui|frontend|views?|show\w*|display\w*|dashboard)\b", re.I
)
_SERVES = re.compile(r"(?:^|/)(?:api|routes?|routers?|endpoints?|handlers?|webhooks?)[/.]|ontroller|_handlers?\.")
_FORGE = re.compile(r"\bgit(?:hub|lab)\b(?!\.com)", re.I)
_AUTOMATION = re.compile(
    r"\b(?:ci|cd|actions?|workflows?|pipelines?|runners?|jobs?|builds?|tests?|releases?|deploy\w*|publish\w*|pages"
    r"|registry|templates?|dependabot|codeowners|funding|sponsors?)\b|\.git(?:hub|lab)",
    re.I,
)
_TOOLING = re.compile(r"\.(?!env)")
_FAVOURED, _SET_BACK, _MISLEADING = 2.0, 0.25, 0.01


def side_factor(title: str, path: str) -> float:
    """What to multiply a file's belief by. Too few commits name a side for this to be fitted."""
    if _TOOLING.match(path) and _FORGE.search(title) and not _AUTOMATION.search(title):
        return _MISLEADING  # As in "Log in with GitHub": workflows and hooks are full of that name.
    if not _SERVER_SIDE.search(title) or _CLIENT_SIDE.search(title):
        return 1.0
    return _SET_BACK if is_client_side(path) else _FAVOURED if _SERVES.search(path) else 1.0


def on_the_named_side(title: str, beliefs: dict[str, float]) -> dict[str, float]:
    weighed = {path: belief * side_factor(title, path) for path, belief in beliefs.items()}
    total = sum(weighed.values())
    return {path: weighed[path] / total for path in sorted(weighed, key=lambda path: -weighed[path])}
