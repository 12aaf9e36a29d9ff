"""Whether the project's Python, Node or other runtime is one that a release accepts."""

import re
from collections.abc import Iterable

from nodes.common.versions import allows, numbers
from state.project import Runtime

RUNTIME_NAMES = {"pypi": "Python", "npm": "Node", "go": "Go", "cargo": "Rust", "gem": "Ruby", "composer": "PHP"}
_NEWEST = 99
_NODE_MAJORS = range(4, 60)


def runtimes_for(ecosystem: str, runtimes: Iterable[Runtime]) -> list[Runtime]:
    name = RUNTIME_NAMES.get(ecosystem, "").lower()
    return [runtime for runtime in runtimes if runtime.name == name and numbers(runtime.version)]


def python_in(runtimes: Iterable[Runtime]) -> str | None:
    """The one Python that the project runs on. A range that it only supports is none."""
    stated = (each.version for each in runtimes_for("pypi", runtimes) if not re.search(r"[<>^~|]", each.version))
    return next((".".join(map(str, numbers(each)[:3])) for each in stated if len(numbers(each)) > 1), None)


def excluded(ecosystem: str, needed: str, runtimes: Iterable[Runtime]) -> list[Runtime]:
    """The project's runtimes that the range rules out."""
    return [
        runtime
        for runtime in runtimes_for(ecosystem, runtimes)
        if (versions := _versions(ecosystem, runtime.version))
        and all(allows(ecosystem, needed, version) is False for version in versions)
    ]


def _versions(ecosystem: str, written: str) -> list[str]:
    """The versions of which one has to fit. `18` means the newest 18.

    Python's resolvers need a dependency to fit the whole declared range, so there it is the range's oldest.
    """
    stated = numbers(written)[:3]
    if not re.search(r"[<>^~|]", written):
        return [".".join(map(str, (*stated, _NEWEST, _NEWEST)[:3]))]
    if ecosystem == "npm":
        probes = [f"{major}.{_NEWEST}.{_NEWEST}" for major in _NODE_MAJORS]
        probes.append(".".join(map(str, (*stated, _NEWEST, _NEWEST)[:3])))
        return [version for version in probes if allows(ecosystem, written, version)]
    oldest = re.search(r"(?:>=?|\^|~=?) *(\d+\.\d+)", written)
    return [f"{oldest[1]}.{_NEWEST}"] if oldest else []
