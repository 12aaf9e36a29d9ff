"""Lock files that are a TOML list of packages: those of uv, Poetry, PDM and Cargo."""

import re
from collections.abc import Iterator
from typing import Any

from configs.reading import parse_toml, tables
from nodes.project.ecosystems.files import ProjectFiles

# Whole lines of file and dependency lists are nine tenths of such a file, and the TOML parser is slow.
_LIST_ITEM = re.compile(r'\n +(?:\{ ?(?:url|file|name|path) = [^\n]*\}|"[^"\n]*"),(?=\n)')
_HASH = re.compile(r'(?:hash = "sha256:|sha256 = "|checksum = ")([0-9a-f]{64})"')


def locked_packages(
    files: ProjectFiles, path: str, key: str = "package"
) -> Iterator[tuple[dict[str, Any], tuple[str, ...]]]:
    """Each package's table, without its long lists, and its hashes."""
    text = files.text(path)
    packages = tables(parse_toml(_LIST_ITEM.sub("\n", text), path).get(key))
    blocks = f"\n{text}".split(f"\n[[{key}]]")[1:]
    for number, package in enumerate(packages):
        block = blocks[number] if len(blocks) == len(packages) else ""
        yield package, tuple(f"sha256:{digest}" for digest in _HASH.findall(block.partition("\n[metadata")[0]))
