"""The commands that a team tells its coding agents and contributors to run."""

import re
import tomllib
from collections.abc import Iterator
from typing import NamedTuple

from configs.data_files import DATA
from nodes.common.markdown import pieces
from nodes.common.sentences import sentences
from nodes.project.ecosystems.files import ProjectFiles

_RULE_FILES = tomllib.loads((DATA / "rule_files.toml").read_text(encoding="utf-8"))
_FOR_AGENTS = (*_RULE_FILES["in_any_folder"], *_RULE_FILES["at_the_root"])
_FOR_PEOPLE = (
    *("CONTRIBUTING.md", "CONTRIBUTING.rst", ".github/CONTRIBUTING.md", "docs/CONTRIBUTING.md"),
    *("TESTING.md", "DEVELOPMENT.md", "README.md", "README.rst"),
)
_ABOUT_TESTS = re.compile(r"\btest", re.I)
_REFUSAL = re.compile(r"\b(?:never|not|don['’]t|avoid|instead of|rather than)\b", re.I)
_FOR_ONE_TEST = re.compile(
    r"[<>\[\]{}]|\.\.\.|::|path/to|\b(?:single|specific|one)\b|\S/\S+\.(?:py|[jt]sx?|rb|php)\b|watch", re.I
)
_SCRIPT = re.compile(r"(?:(?:\w+ run )?(?:python3?|php|ruby|node|bash|sh) |\./)([\w-]+\.\w+)(?: |$)")
_CHANGE_OF_FOLDER = re.compile(r"cd ([\w./-]+)(?: && (.+))?")


class StatedCommand(NamedTuple):
    command: str
    folder: str
    path: str
    line: int
    is_for_agents: bool


def stated_commands(files: ProjectFiles) -> Iterator[StatedCommand]:
    """Those that stand in code, in a sentence or a section about tests. Some will be no commands at all."""
    for path in (*_FOR_AGENTS, *_FOR_PEOPLE):
        heading = ""
        for piece in pieces(files.read(path)):
            if piece.kind == "heading":
                heading = piece.text
            elif _ABOUT_TESTS.search(f"{heading} {piece.text}"):
                is_block, folder = piece.kind in ("fence", "code"), ""
                found = _in_block(piece.text) if is_block else _in_prose(piece.text)
                for offset, command in found:
                    if moved := _CHANGE_OF_FOLDER.fullmatch(command):
                        folder, command = moved[1].strip("./"), moved[2] or ""
                    line = piece.first + 1 + offset + (piece.kind == "fence")
                    yield StatedCommand(
                        command, folder or _home_of_its_script(command, files), path, line, path in _FOR_AGENTS
                    )


def _home_of_its_script(command: str, files: ProjectFiles) -> str:
    """Teams write `python manage.py test` wherever that file is."""
    script = _SCRIPT.match(command)
    homes = files.repository.named(script[1]) if script and script[1] not in files.repository else []
    return homes[0].rpartition("/")[0] if len(homes) == 1 else ""


def _in_block(text: str) -> Iterator[tuple[int, str]]:
    for offset, line in enumerate(text.split("\n")[:50]):
        if not _FOR_ONE_TEST.search(line) and not _REFUSAL.search(line) and not line.endswith("\\"):
            yield offset, line.partition(" #")[0].strip().removeprefix("$ ")


def _in_prose(text: str) -> Iterator[tuple[int, str]]:
    for sentence in sentences(text[:2000]):
        for code in re.finditer(r"`([^`\n]{2,200})`", _REFUSAL.split(sentence)[0]):
            if not _FOR_ONE_TEST.search(sentence):
                yield text.count("\n", 0, text.find(code[0])), code[1]
