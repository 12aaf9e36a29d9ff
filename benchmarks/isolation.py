"""Keeping a benchmark away from the developer's settings, keys and caches."""

import os
from pathlib import Path


def isolate(folder: Path) -> None:
    for name in [name for name in os.environ if name.startswith(("GRID_", "BLUEPRINT_", "PIP_", "GIT_"))]:
        del os.environ[name]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ |= {f"XDG_{kind}_HOME": str(folder / kind.lower()) for kind in ("CONFIG", "CACHE", "STATE")}
    os.environ |= {"HOME": str(folder), "PIP_CONFIG_FILE": os.devnull, "MAVEN_HOME": str(folder / "maven")}
