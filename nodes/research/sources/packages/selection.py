"""Which files of a release are read."""

import re
from collections.abc import Mapping
from typing import Literal

from configs.reading import MIB, decode
from nodes.common.masking import mask
from nodes.repository.repository import is_secret_file
from nodes.research.passages.sections.declarations import TYPE_FILES
from nodes.research.passages.sections.splitting import OTHER_CODE, PYTHON

FILE_SIZE_LIMIT = 4 * MIB
TEXT_LIMIT = 24 * MIB

Role = Literal["manifest", "readme", "changelog", "docs", "types", "source"]
_ORDER: tuple[Role, ...] = ("manifest", "readme", "changelog", "docs", "types", "source")

GEM_METADATA = "metadata.yml"

_MANIFEST = re.compile(
    r"package\.json|PKG-INFO|[^/]+\.dist-info/METADATA|go\.mod|Cargo\.toml|composer\.json"
    r"|metadata\.yml|[^/]+\.nuspec|META-INF/maven/[^/]+/[^/]+/pom\.xml"
)
_XML_DOCS = re.compile(r"(?:lib|ref)/[^/]+/[^/]+\.xml")
_SKIPPED_FOLDER = re.compile(
    r"(?:^|/)(?:\.[^/]+|tests?|__tests__|test_?data|spec|fixtures?|benchmarks?|node_modules|_?vendor(?:ed)?|compiled"
    r"|third[_-]?party|locales?|i18n|_static|package/services|_themes?|_ext|__pycache__|licenses|[^/]+\.egg-info)/"
)
_NOT_THE_LIBRARY = re.compile(r"(?:examples?|samples?|scripts|tools|docs?|docs_src|demos?|js_tests|extras)/|.*/static/")
_SKIPPED_NAME = re.compile(
    r"licen[cs]e|copying|notice|authors|contribut|code.of.conduct|security\.md|governance|maintainers|sponsors"
    r"|requirements|constraints|cmakelists|third.party|(?:setup|conftest|noxfile)\.py|test_|.*[._](?:test|spec)\.\w+$"
    r"|.*\.(?:min|production|development|bundle|umd)\.|(?:agents|claude)\.md"
)
_TRANSLATED = re.compile(
    r"(?:^|[/._-])(?:zh|ja|ko|ru|pt|es|fr|de|tr|fa|cn|kr|pl|sv|hi|it|id)(?:[-_]\w{2,4})?[/.]", re.I
)
_CHANGELOG = re.compile(r"(?:^|/)(?:change(?:s|_?log)|history|news|release(?:s|[-_]?notes)|whats[-_]?new)(?:[/._-]|$)")
_PROSE = (".md", ".mdx", ".markdown", ".rst", ".adoc", ".rdoc")
_BUILT = (".js", ".mjs", ".cjs")
_MINIFIED_LINE = 250


def role_of(path: str) -> Role | None:
    """What a file is good for; None if it is not read."""
    if _MANIFEST.fullmatch(path):
        return "manifest"
    lowered = path.lower()
    name = lowered.rpartition("/")[2]
    if _SKIPPED_FOLDER.search(lowered) or is_secret_file(path) or not path.isprintable():
        return None
    in_docs = bool(re.search(r"(?:^|/)(?:docs?|guides?)/", lowered))
    if _SKIPPED_NAME.match(name) and not (in_docs and name.startswith(("security", "constraints", "test_"))):
        return None
    if name.endswith(_PROSE) or name.endswith(".txt") or "." not in name:
        return _prose_role(lowered, name, in_docs)
    if name.endswith((*TYPE_FILES, ".pyi")) or _XML_DOCS.fullmatch(path):
        return "types"
    return "source" if name.endswith((*PYTHON, *OTHER_CODE)) and not _NOT_THE_LIBRARY.match(lowered) else None


def _prose_role(path: str, name: str, in_docs: bool) -> Role | None:
    if _TRANSLATED.search(path) or "/contributing/" in path:
        return None
    if _CHANGELOG.search(path):
        return "changelog"
    if path.startswith("readme"):
        return "readme"
    return "docs" if name.endswith(_PROSE) or (in_docs and name.endswith(".txt")) else None


def choose(sizes: Mapping[str, int]) -> tuple[list[str], int]:
    """The paths to read, the most telling first and within the limit, and how many others did not fit."""
    roles = {path: role for path in sizes if (role := role_of(path))}
    chosen, room, left_out = [], TEXT_LIMIT, 0
    for path in sorted(roles, key=lambda path: (_ORDER.index(roles[path]), path.count("/"), path)):
        if roles[path] == "source" and _has_types(path, roles):
            continue
        if sizes[path] <= min(room, FILE_SIZE_LIMIT):
            chosen.append(path)
            room -= sizes[path]
        else:
            left_out += roles[path] != "source" or not path.endswith(_BUILT)
    return chosen, left_out


def _has_types(path: str, roles: Mapping[str, Role]) -> bool:
    """A script that was compiled beside its declarations says nothing that they do not."""
    stem, _, ending = path.rpartition(".")
    if ending not in ("js", "mjs", "cjs") or "/" not in path:
        return False
    return any(f"{twin}{types}" in roles for twin in (stem, stem.replace("/esm/", "/")) for types in TYPE_FILES)


def text_of(path: str, data: bytes) -> str | None:
    """The masked text of a file, unless it is binary or minified."""
    text = decode(data)
    if text is None or (role_of(path) == "source" and len(text) > _MINIFIED_LINE * (text.count("\n") + 4)):
        return None
    return mask(text)
