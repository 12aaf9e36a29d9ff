"""Python's environment markers, held against the Python that the project runs on."""

import re

from packaging.markers import InvalidMarker, Marker, UndefinedComparison, UndefinedEnvironmentName

from nodes.project.ecosystems.files import ProjectFiles

_STATED_IN = {
    ".python-version": r"^(?:\w+[-@])?(3\.\d+(?:\.\d+)?)",
    ".tool-versions": r"^python +(3\.\d+(?:\.\d+)?)",
    "mise.toml": r"""^python *= *["'](3\.\d+(?:\.\d+)?)""",
    "runtime.txt": r"^python-(3\.\d+(?:\.\d+)?)",
    "Dockerfile": r"^FROM +(?:\S+/)?python:(3\.\d+(?:\.\d+)?)",
}
_LATEST_PATCH = ".99"


def python_of(files: ProjectFiles, path: str) -> str | None:
    """The version that is stated beside the manifest at `path`, or above it."""
    for name, pattern in _STATED_IN.items():
        for source in files.above(path, name):
            if stated := re.search(pattern, files.read(source), re.M):
                return stated[1]
    return None


def holds(marker: str, python: str | None) -> bool:
    """In doubt it does. The platform is this machine's."""
    if not marker or not python or len(marker) > 1000 or "extra" in marker:
        return True
    minor = ".".join(python.split(".")[:2])
    environment = {"python_version": minor, "python_full_version": python if python != minor else minor + _LATEST_PATCH}
    try:
        return Marker(marker).evaluate(environment)
    except (InvalidMarker, UndefinedComparison, UndefinedEnvironmentName, ValueError, KeyError, RecursionError):
        return True
