"""What every checklist must keep to. A new file is checked by these with no change here."""

import re
import tomllib
from collections import Counter
from string import Formatter

import pytest

from nodes.common.words import words
from nodes.critique.checklists import FOLDER, load_library

LIBRARY = load_library()
each_checklist = pytest.mark.parametrize("checklist", LIBRARY.checklists, ids=lambda checklist: checklist.name)


def fields(template):
    return [name for _, name, _, _ in Formatter().parse(template) if name]


@each_checklist
def test_every_item_rests_on_a_fact_and_names_it(checklist):
    for item in checklist.items:
        named = {field.partition(".")[0] for field in fields(item.text)}
        assert named, item.id
        assert named <= set(item.needs), item.id
        assert set(item.needs) <= LIBRARY.facts.keys(), item.id
        assert item.research in ("", *LIBRARY.research), item.id
        assert item.text.endswith("?" if item.kind == "question" else "."), item.id
        assert item.kind != "question" or item.answered_by, item.id


@each_checklist
def test_every_phrase_can_match(checklist):
    phrases = [phrase for item in checklist.items for phrase in (*item.answered_by, *item.about)]
    choices = [word for phrase in (*checklist.when, *phrases) for word in re.split(r"[ |]", phrase)]

    assert [word for word in choices if word not in "*^" and words(word) != [word.rstrip(".")]] == []


def test_every_probe_looks_in_one_way():
    for name, probes in LIBRARY.facts.items():
        assert [len(probe.model_fields_set) for probe in probes] == [1] * len(probes), name


def test_every_fact_is_defined_once_and_used():
    defined = Counter(
        name for file in FOLDER.rglob("*.toml") for name in tomllib.loads(file.read_text()).get("facts", ())
    )
    used = {name for checklist in LIBRARY.checklists for item in checklist.items for name in item.needs}

    assert defined == Counter(used)
