"""Stack traces in a request, and the repository's files that their frames run through."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

_MAY_BE_A_FRAME = re.compile(r'\.\w{1,6}(?:[:(]\d|:line | in )|", line \d')
"""Most requests hold no trace, so the other patterns are compiled only when a line passes this."""

_PATH = r"(?P<path>(?:[A-Za-z]:)?[\w@~./\\+$\[\]-]{1,300}\.[a-z]{1,6})"
_OUTERMOST_FIRST = [
    r'File "(?P<path>[^"\n]{1,300})", line (?P<line>\d{1,7})',
    rf"^(?:File )?{_PATH}(?::(?P<line>\d{{1,7}}),?)? in [\w<]",
    r"^(?P<path>[\w./\\-]{1,300}\.py):(?P<line>\d{1,7}): ",
]
_JVM = r"^at (?:[\w.@]{0,80}/){0,2}(?P<owner>[\w.$<>]{1,300})\((?P<path>\w+\.\w+):(?P<line>\d{1,7})\)"
_INNERMOST_FIRST = [
    rf"^at (?:[^()\n]{{1,200}} \()?(?:[\w-]{{1,20}}://)?(?:\(\w+\)/)?{_PATH}:(?P<line>\d{{1,7}})",
    rf"^at [^\n]{{1,300}}? in {_PATH}:line (?P<line>\d{{1,7}})",
    rf"^(?:from )?{_PATH}:(?P<line>\d{{1,7}})(?::in [`']| \+0x|$)",
    rf"^#\d{{1,4}} {_PATH}\((?P<line>\d{{1,7}})\)",
    rf"(?:panicked at|^#\d{{1,4}} [^\n]{{1,200}} at|^PHP [^\n]{{1,300}} in) {_PATH}:(?P<line>\d{{1,7}})",
]
_INSTALLED = (
    r".*(?:(?:site|dist)-packages/(?P<python>\w+)|node_modules/(?P<npm>(?:@[\w.-]+/)?\w[\w.-]*)"
    r"|/gems/(?P<gem>[\w-]+?)-\d[\w.]*/|/pkg/mod/(?P<go>[^@]+)@|/registry/src/[^/]+/(?P<cargo>[\w-]+?)-\d+\."
    r"|/vendor/(?P<composer>[\w-]+/[\w.-]+)/)"
)
_RUNTIME = r"/[Ll]ib/(?:python[\d.]*|ruby/[\d.]+)/|/Python\d+/[Ll]ib/|/go/src/(?:runtime|net)/|^/rustc/"
_LONGEST_LINE = 700


class Frame(NamedTuple):
    written: str
    line: int
    path: str | None
    """The repository's own file, if it is one."""

    library: str | None


class PathFinder:
    """Finds the files that a path from another machine, or the end of a path, can mean."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = paths

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for path in self._paths:
            by_name.setdefault(path.rpartition("/")[2], []).append(path)
        return by_name

    def best(self, written: str) -> tuple[list[str], int]:
        """The files that share the longest ending with `written`, and how many parts of the path that is."""
        parts = written.split("/")
        found, shared = self._by_name.get(parts[-1], []), 1
        while shared < len(parts):
            ending = "/" + "/".join(parts[-shared - 1 :])
            if not (closer := [path for path in found if f"/{path}".endswith(ending)]):
                break
            found, shared = closer, shared + 1
        return [path for path in found if path.count("/") < shared] or found, shared


def frames_in(text: str, finder: PathFinder) -> list[Frame]:
    """The innermost frame first."""
    outward: list[Frame] = []
    inward: list[Frame] = []
    for line in filter(_MAY_BE_A_FRAME.search, (line.strip()[:_LONGEST_LINE] for line in text.split("\n"))):
        if match := re.match(_JVM, line):
            folder = "/".join(match["owner"].split(".")[:-2])
            outward.append(_frame(f"{folder}/{match['path']}", match["line"], finder))
        elif match := next(filter(None, (re.search(pattern, line) for pattern in _OUTERMOST_FIRST)), None):
            inward.append(_frame(match["path"], match["line"], finder))
        elif match := next(filter(None, (re.search(pattern, line) for pattern in _INNERMOST_FIRST)), None):
            outward.append(_frame(match["path"], match["line"], finder))
    return list(dict.fromkeys([*reversed(inward), *outward]))


def _frame(written: str, line: str | None, finder: PathFinder) -> Frame:
    written = re.sub(r"\\+", "/", written).removeprefix("./")
    found, shared = finder.best(written)
    installed = re.match(_INSTALLED, written)
    library = installed[installed.lastgroup] if installed and installed.lastgroup else None
    if installed:
        # The project itself may be the installed package: then all the path below the package's folder must agree.
        fits = shared >= written[installed.end() :].strip("/").count("/") + 1 + (installed.lastgroup == "python")
        fits = fits and any(str(library).rpartition("/")[2] in path.split("/") for path in found)
    else:
        fits = not re.search(_RUNTIME, written) and (
            shared > 1 or "/" not in written or found == [written.split("/")[-1]]
        )
    own = found[0] if fits and len(found) == 1 else None
    return Frame(written, int(line or 0), own, None if own else library)
