import json

import pytest

from nodes.project.ecosystems.providers import dependency_for_import
from state.project import Dependency
from state.ranked import FileEntry
from tests.support.project import facts_of

PROJECT = {
    "requirements.txt": "Django==5.0\nopenai\nPyYAML\nemails\nrich\nicalendar\n",
    "package.json": json.dumps(
        {"dependencies": {"next": "14.0.0", "@tanstack/react-query": "^5", "react": "^18", "openai": "^4"}}
    ),
    "app/feed.py": "import os\nimport yaml\nfrom icalendar import Calendar, Event\nfrom . import rich\n\ndef export():\n    return Calendar()\n",
}


@pytest.mark.parametrize(
    ("request_text", "named"),
    [
        ("Upgrade Django", [("pypi", "Django")]),
        ("Cache with TanStack Query in Next.js", [("npm", "@tanstack/react-query"), ("npm", "next")]),
        ("Stream with the OpenAI library", [("pypi", "openai")]),
        ("Send rich emails on the next day", []),
        ("Replace the emails package", [("pypi", "emails")]),
    ],
)
def test_named_dependencies_however_they_are_spelled(git_repo, request_text, named):
    libraries = facts_of(git_repo, PROJECT, request_text, ["app/feed.py"]).libraries
    assert [(each.ecosystem, each.package) for each in libraries if each.named] == named


def test_imports_of_the_top_files_come_most_pertinent_first_and_an_unfamiliar_one_is_an_unknown(git_repo):
    facts = facts_of(
        git_repo,
        PROJECT,
        "Add alarms to calendar exports",
        [FileEntry(path="app/feed.py", line=6, role="logic", why="")],
    )

    assert [(each.package, each.names, each.paths) for each in facts.libraries] == [
        ("icalendar", ["Calendar", "Event"], ["app/feed.py"]),
        ("PyYAML", [], ["app/feed.py"]),
    ]
    assert [(each.package, each.query) for each in facts.research_needed] == [
        ("icalendar", "icalendar Calendar Event: Add alarms to calendar exports")
    ]


@pytest.mark.parametrize(
    ("ecosystem", "names", "module", "expected"),
    [
        ("pypi", ["pydantic", "pydantic-settings"], "pydantic_settings", "pydantic-settings"),
        ("pypi", ["google-cloud-storage"], "google.cloud.storage", "google-cloud-storage"),
        ("pypi", ["django-taggit"], "taggit.models", "django-taggit"),
        ("pypi", ["pytest"], "test.utils", None),
        ("npm", ["next", "next-auth"], "next-auth/jwt", "next-auth"),
        ("go", ["example.com/a", "example.com/a/v2"], "example.com/a/v2/b", "example.com/a/v2"),
        ("cargo", ["serde", "serde-json"], "serde_json::Value", "serde-json"),
        ("gem", ["rack", "rack-attack"], "rack/attack", "rack-attack"),
        ("maven", ["org.example:kit-web", "org.example:kit-data"], "org.example.data.api", "org.example:kit-data"),
        ("composer", ["league/flysystem", "league/commonmark"], "League\\CommonMark\\Parser", "league/commonmark"),
        ("nuget", ["Serilog", "Serilog.Sinks.File"], "Serilog.Events", "Serilog"),
    ],
)
def test_an_import_is_traced_to_its_dependency(ecosystem, names, module, expected):
    found = dependency_for_import(module, [Dependency(ecosystem=ecosystem, name=name) for name in names])
    assert (found and found.name) == expected
