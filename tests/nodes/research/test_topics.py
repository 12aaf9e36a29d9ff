from dataclasses import dataclass

import pytest

from configs.agents import load_agents
from configs.errors import InputError
from configs.options import Options
from configs.settings import Settings
from nodes.common.request_parser import parse_request
from nodes.repository.repository import Repository
from nodes.research.assignment import assign_topics
from nodes.research.topics import WantedLibrary, parse_library, split_question, topics_for_change
from state.project import Toolbox
from state.research import Topic
from state.scout import ScoutReport

DEPENDENCIES = [
    {"ecosystem": "npm", "name": "next", "version": "13.3.2", "manifest": "package.json"},
    {"ecosystem": "npm", "name": "redis", "version": None, "declared": "^4", "manifest": "package.json"},
    {"ecosystem": "npm", "name": "ours", "version": "1.0.0", "origin": "git", "manifest": "package.json"},
]


@pytest.fixture
def plan(tmp_path):
    def plan(text, libraries=(), uses=(), hooks=(), questions=(), is_cautious=False):
        stack = {
            "dependencies": DEPENDENCIES,
            "frameworks": [{"name": "Next.js", "ecosystem": "npm", "package": "next"}],
        }
        (tmp_path / "report.js").write_text("import 'all'\n\nexport const report = () => connect().get(1)\n")
        first = {"path": "report.js", "line": 3, "role": "logic", "why": ""}
        report = ScoutReport(
            stack=stack, files=[first], libraries=[{"ecosystem": "npm", "paths": ["report.js"]} | use for use in uses]
        )
        return topics_for_change(
            parse_request(text),
            Options(libraries=libraries, questions=questions),
            Repository(tmp_path),
            report,
            Toolbox(research_hooks=hooks),
            [],
            [],
            is_cautious=is_cautious,
        )

    return plan


def packages(topics):
    return [(topic.package, topic.version, topic.purpose) for topic in topics if topic.package]


def test_a_risky_change_asks_the_imported_libraries_and_the_framework(plan):
    topics = plan(
        "Add a report",
        uses=[
            {"package": "elsewhere", "names": ["pad"]},
            {"package": "redis", "names": ["connect"]},
            {"package": "ours", "names": ["buildReport"]},
        ],
        is_cautious=True,
    )
    assert [(t.package, t.locked, t.public, t.addressed) for t in topics if t.package] == [
        ("redis", False, True, False),
        ("next", True, True, False),
        ("ours", True, False, False),
    ]
    assert (topics[-1].kind, topics[-1].question) == ("best_practices", "Best practices with Next.js: Add a report")


def test_the_framework_is_not_asked_about_a_change_that_does_not_go_through_it(plan):
    assert packages(plan("Add a report")) == []


def test_a_readers_question_goes_to_the_library_that_it_names(plan):
    [topic] = [each for each in plan("Add a report", questions=["Does redis expire keys?"]) if each.package]
    assert (topic.package, topic.question) == ("redis", "Does redis expire keys?")


def test_a_named_library_is_asked_once_and_alone(plan):
    assert packages(plan("Cache reports in Redis", ["redis"], [{"package": "redis", "named": True}])) == [
        ("redis", None, "usage")
    ]


def test_only_a_catalogued_or_given_library_is_adopted(plan):
    assert packages(plan("Validate the form with Zod")) == [("zod", None, "adoption")]
    assert packages(plan("Validate the form with frobnicator")) == []
    assert packages(plan("Validate the form", ["npm:frobnicator@2.0.0"])) == [("frobnicator", "2.0.0", "adoption")]


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("Upgrade next to 15.0.0", "15.0.0"),
        ("Bump `next` from 13.3.2 to v14", "14"),
        ("Upgrade to Next.js 15", "15"),
        ("Update next to the latest", None),
        ("Upgrade next", None),
        ("Upgrade next@15", "15"),
        ("Upgrade next to ^15", "15"),
        ("Migrate to Next 15.x", "15"),
    ],
)
def test_an_upgrade_is_researched_at_its_target(plan, text, target):
    [topic] = [topic for topic in plan(text) if topic.package]
    assert (topic.package, topic.purpose, topic.current_version, topic.version) == ("next", "upgrade", "13.3.2", target)


@pytest.mark.parametrize(
    "text", ["Update the redis timeout to 30", "Move the next button to 2 columns", "Add an upgrade redis plan button"]
)
def test_a_changed_number_is_no_upgrade(plan, text):
    assert "upgrade" not in {topic.purpose for topic in plan(text)}


def test_several_libraries_can_be_upgraded_at_once(plan):
    assert packages(plan("Upgrade next and redis to 15")) == [("next", "15", "upgrade"), ("redis", "15", "upgrade")]


def test_a_triggered_hook_becomes_a_topic(plan):
    topics = plan(
        "Round invoices",
        hooks=[{"id": "vat", "agent": "tax", "context": "VAT rounding", "triggered": True}, {"id": "idle"}],
    )
    assert [(t.question, t.worker) for t in topics if t.kind == "stack_specific"] == [
        ("Round invoices (VAT rounding)", "tax")
    ]


def test_library_flags():
    assert parse_library("npm:@scope/kit@1.2.3") == WantedLibrary("npm", "@scope/kit", "1.2.3")
    assert parse_library("maven:org.example:kit") == WantedLibrary("maven", "org.example:kit")
    for bad, cause in (("cpan:kit", "no ecosystem 'cpan'"), ("../kit", "write it as"), ("", "write it as")):
        with pytest.raises(InputError, match=cause):
            parse_library(bad)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("What is VAT in Denmark, and who owns billing?", ["What is VAT in Denmark", "who owns billing?"]),
        ("Is it raining? And is the shop open?", ["Is it raining?", "is the shop open?"]),
        ("What are salt and pepper?", ["What are salt and pepper?"]),
        ("Is it slow, and why?", ["Is it slow, and why?"]),
    ],
)
def test_a_question_is_split_into_its_parts(text, parts):
    assert [topic.question for topic in split_question(parse_request(text))] == parts


@dataclass
class Anything:
    name: str = "WebSearch"
    kind: str = "search"
    description: str = ""

    def serves(self, topic):
        return topic.package != "unserved"


def test_slots_are_kept_for_best_practices_and_a_hook_and_an_unserved_topic_takes_none():
    docs = [Topic(question="q", kind="docs", package=name) for name in ("unserved", "a", "b", "c")]
    others = [
        Topic(question=text, kind=kind)
        for text, kind in (("h1", "stack_specific"), ("h2", "stack_specific"), ("bp", "best_practices"))
    ]

    topics, deferred = assign_topics(docs + others, [Anything()], load_agents(None), Settings(options=Options()))

    over = "only 4 topics run; raise max_researchers_parallel"
    assert len(topics) == 7
    assert [(result.package or result.question, result.cause) for result in deferred] == [
        ("unserved", "add --web"),
        ("c", over),
        ("h2", over),
    ]
