"""Lock files that are a TOML list of packages: those of uv, Poetry, PDM and Cargo."""

from typing import Any

from configs.reading import string, table, tables


def hashes_of(package: dict[str, Any]) -> tuple[str, ...]:
    archives = [each for key in ("sdist", "wheels", "files", "archive") for each in tables(package.get(key))]
    digests = [package.get("checksum"), *(each.get("hash") or table(each, "hashes").get("sha256") for each in archives)]
    bare = (string(digest).removeprefix("sha256:") for digest in digests)
    return tuple(f"sha256:{digest}" for digest in bare if len(digest) == 64)
