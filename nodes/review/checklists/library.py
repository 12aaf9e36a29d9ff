"""The checklists and the facts that they ask for, as kept under `configs/data/checklists/`."""

import tomllib
from dataclasses import dataclass
from functools import cache
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from configs.data_files import DATA
from state.project import Ecosystem
from state.request import Purpose

FOLDER = DATA / "checklists"


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Probe(_Entry):
    """One way to establish a fact. configs/data/checklists/README.md describes each field."""

    packages: list[str] = []
    locked: list[tuple[Ecosystem, str]] = []
    changed_with: str = ""


class PackageQuestion(_Entry):
    ecosystem: Ecosystem
    package: str
    question: str


class Research(_Entry):
    subject: str
    ask: list[PackageQuestion]


class Item(_Entry):
    id: str
    kind: Literal["question", "gap", "edge_case"]
    text: str
    weight: int = Field(5, ge=1, le=9)
    needs: list[str] = []
    answered_by: list[str] = []
    about: list[str] = []
    research: str = ""


class Checklist(_Entry):
    name: str = ""
    when: list[str] = []
    purposes: list[Purpose] = []
    items: list[Item] = []
    facts: dict[str, list[Probe]] = {}
    research: dict[str, Research] = {}


@dataclass(frozen=True)
class Library:
    checklists: list[Checklist]
    facts: dict[str, list[Probe]]
    research: dict[str, Research]


@cache
def load_library() -> Library:
    """Facts and research have one name across all files, so that any checklist may use any of them."""
    files = [
        Checklist.model_validate(tomllib.loads(file.read_text("utf-8"))) for file in sorted(FOLDER.rglob("*.toml"))
    ]
    return Library(
        checklists=[file for file in files if file.items],
        facts={name: probes for file in files for name, probes in file.facts.items()},
        research={name: research for file in files for name, research in file.research.items()},
    )
