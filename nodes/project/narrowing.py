"""Narrowing a test command to a few files of tests, where its runner allows that."""

import posixpath
import re
import shlex
from collections.abc import Callable, Sequence

from nodes.repository.paths import stem_of

_MOST_TESTS = 3
_SAFE_PATH = re.compile(r"\w[\w./-]*")


def _paths(command: str, tests: list[str]) -> str:
    return f"{command} {shlex.join(tests)}"


def _modules(command: str, tests: list[str]) -> str:
    return _paths(command, [test.removesuffix(".py").replace("/", ".") for test in tests])


def _packages(command: str, tests: list[str]) -> str:
    return command.replace("./...", " ".join(dict.fromkeys(f"./{posixpath.dirname(test)}" for test in tests)))


def _classes(flag: str, between: str) -> Callable[[str, list[str]], str]:
    return lambda command, tests: f"{command} {flag}{between.join(map(stem_of, tests))}"


_FLAGS = r"(?: --?[\w-]+(?:=\S+)?)*$"
"""Only a command that names no tests yet can be narrowed."""

# Cargo is not here: naming a file of tests would leave out the unit tests, which are in the source files.
_RUNNERS: list[tuple[str, str, Callable[[str, list[str]], str]]] = [
    (rf"\bpytest{_FLAGS}", r"\.py", _paths),
    (rf"\bmanage\.py test{_FLAGS}", r"\.py", _modules),
    (rf"\b(?:jest|vitest(?: run)?){_FLAGS}", r"\.[cm]?[jt]sx?", _paths),
    (rf"\b(?:rspec|rails test){_FLAGS}", r"\.rb", _paths),
    (rf"\b(?:phpunit|pest|artisan test){_FLAGS}", r"\.php", _paths),
    (r"\bgo test .*\./\.\.\.", r"\.go", _packages),
    (rf"\bmvnw? test{_FLAGS}", r"\.(?:java|kt)", _classes("-Dtest=", ",")),
    (rf"\bgradlew? test{_FLAGS}", r"\.(?:java|kt)", _classes("--tests ", " --tests ")),
]


def narrowed(command: str, folder: str, tests: Sequence[str]) -> str | None:
    """`folder` is where the command runs."""
    prefix = "" if folder in ("", ".") else f"{folder}/"
    inside = [test[len(prefix) :] for test in dict.fromkeys(tests) if test.startswith(prefix)]
    for runner, ending, narrow in _RUNNERS:
        own = [test for test in inside if re.search(f"{ending}$", test) and _SAFE_PATH.fullmatch(test)][:_MOST_TESTS]
        if own and re.search(runner, command) and (narrow_command := narrow(command, own)) != command:
            return narrow_command
    return None
