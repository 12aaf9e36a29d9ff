"""Telling the product's own files from examples, tests, docs and other people's code."""

import re
from functools import lru_cache

from nodes.repository.paths import folder_prefix

_FOREIGN = re.compile(
    r"(?:^|/)(?:_*(?:test[-_]?)?fixtures?_*|test[-_]?data|_?vendor(?:ed)?|third[-_]?party|site-packages|\.?venv|\.yarn"
    r"|bower_components|__mocks__|[^/]*\{\{[^/]*)/",
    re.I,
)
_ASIDE = re.compile(
    r"(?:^|/)(?:(?:[\w.]+[-_])?(?:examples?|samples?|demos?)|playgrounds?|sandbox(?:es)?"
    r"|templates?(?:-[\w-]+)?|starters?|stubs"
    r"|bench(?:es|marks?)?|_*tests?_*|spec|e2e|[\w-]+[-_]tests|tests?-[\w-]+|docs?(?:[-_]\w+)?|documentation|\.\w+)/",
    re.I,
)
_OWN_SOURCE = re.compile(r"src/(?:main|test)/(?:java|kotlin)/.*")


def is_foreign(path: str) -> bool:
    """Whether the file belongs to a fixture or to someone else's code."""
    return _is_foreign_folder(folder_prefix(path))


def is_aside(path: str) -> bool:
    """Whether the file is foreign, or belongs to an example, a test or the docs."""
    return _is_aside_folder(folder_prefix(path))


@lru_cache(maxsize=4096)
def _is_aside_folder(folder: str) -> bool:
    return bool(_ASIDE.search(_OWN_SOURCE.sub("", folder))) or _is_foreign_folder(folder)


@lru_cache(maxsize=4096)
def _is_foreign_folder(folder: str) -> bool:
    return bool(_FOREIGN.search(folder))
