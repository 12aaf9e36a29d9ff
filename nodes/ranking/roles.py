"""The part that a file plays, in a word."""

import re
from functools import cache

from configs.data_files import data_lines
from nodes.code.outline import outline_of
from nodes.common.words import stem, words
from nodes.repository.kinds import extension_of, holding_of, is_migration, language_of

_ENTRY_POINT = re.compile(r"(?:^|/)(?:main|__main__|Program|manage|wsgi|asgi|[A-Z]\w+Application)\.\w+$")
_COMPLETIONS = re.compile(r"(?:^|/)(?:completions?|complete)/")
_HANDLERS = ("(c echo.Context) error {", "(c *gin.Context) {", "(c *fiber.Ctx) error {", "r *http.Request) {\n")
_BY_LANGUAGE = {"CSS": "style", "HTML": "template", "Shell": "script", "SQL": "SQL"}
_BY_EXTENSION = {"tf": "infrastructure", **dict.fromkeys(("proto", "graphql", "gql", "prisma"), "schema")}
_BY_KIND = {"doc": "docs", "other": "file"}
_SUBJECTS = ("integration", "settings", "page", "job")
"""These may be what a file is about and not what it is: `model/page.go` is a model."""

_COMPONENTS = ("vue", "svelte", "jsx", "tsx", "astro")


def role_of(path: str, kind: str, text: str) -> str:
    if is_migration(path):
        return "migration"
    if holding_of(path) == "messages" and kind != "translation":
        return "catalogue"
    if kind in ("source", "config") and _COMPLETIONS.search(path):
        return "completions"
    if kind != "source":
        return _BY_KIND.get(kind, kind)
    language = language_of(path)
    if path.endswith(".blade.php"):
        return "template"
    if language is None:
        return _BY_EXTENSION.get(extension_of(path), "logic")
    if language in _BY_LANGUAGE:
        return _BY_LANGUAGE[language]
    if _ENTRY_POINT.search(path):
        return "entry point"
    if "middleware" not in path.lower() and (any(sign in text for sign in _HANDLERS) or _has_routes(path, text)):
        return "route"
    if extension_of(path) in _COMPONENTS:
        return "page" if re.search(r"(?:^|/)(?:pages|routes|views)/|/page\.", path) else "component"
    return _by_words(path) or "logic"


def _has_routes(path: str, text: str) -> bool:
    return extension_of(path) not in _COMPONENTS and bool(outline_of(path, text).routes)


def _by_words(path: str) -> str | None:
    *folders, name = path.split("/")
    last_words = [stem((words(part) or [""])[-1]) for part in [name.partition(".")[0], *folders[:-4:-1]]]
    roles = [_roles()[word] for word in last_words if word in _roles()]
    return min(roles, key=lambda role: role in _SUBJECTS, default=None)


@cache
def _roles() -> dict[str, str]:
    lines = [line.partition(":") for line in data_lines("ranking/roles.txt")]
    return {stem(word): role for role, _, listed in reversed(lines) for word in listed.split()}
