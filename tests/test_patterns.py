"""Before Python 3.11.5, and so on Debian 12, a possessive repeat of a group matches wrongly unless the group is atomic."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TOKEN = re.compile(
    r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|(?P<opening>\((?:\?>)?)|(?P<closing>\))(?P<possessive>(?:[*+?]|\{[\d,]+\})\+)?"
)


def is_unsound(pattern):
    opened = []
    for token in TOKEN.finditer(pattern):
        if token["opening"]:
            opened.append(token["opening"])
        elif token["closing"] and (opened.pop() if opened else None) != "(?>" and token["possessive"]:
            return True
    return False


def texts_of(file):
    if file.suffix != ".py":
        return file.read_text("utf-8").split("\n")
    constants = (node.value for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.Constant))
    return [
        str(value) if isinstance(value, str) else value.decode("latin-1")
        for value in constants
        if isinstance(value, str | bytes)
    ]


@pytest.mark.parametrize(
    ("pattern", "unsound"),
    [(r"(?:a|(?>b))*+", True), (r"(a){1,3}+", True), (r"(?>a|(?:b))*+", False), (r"\)++[)]*+(a)*", False)],
)
def test_such_a_repeat_is_recognised(pattern, unsound):
    assert is_unsound(pattern) == unsound


def test_no_pattern_of_the_source_or_the_data_has_one():
    packages = [ROOT / name for name in ("graphs", "nodes", "state", "configs")]
    files = [file for package in packages for ending in ("py", "txt", "toml") for file in package.rglob(f"*.{ending}")]

    assert {file.suffix for file in files} == {".py", ".txt", ".toml"}
    assert [(file.name, text) for file in files for text in texts_of(file) if is_unsound(text)] == []
