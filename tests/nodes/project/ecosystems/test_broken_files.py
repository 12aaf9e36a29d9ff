import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.project import dependencies_of, facts_of

JAVASCRIPT = {"package.json": '{"dependencies": {"a": "1"}}'}


@pytest.mark.parametrize(
    ("files", "warning"),
    [
        ({"package.json": '{\n"name": "a"\n"x": 1}'}, "package.json:3:1: is not valid JSON"),
        ({"package.json": "[]"}, "package.json:1: does not hold keys and values"),
        (
            {"package.json": '{\n"dependencies": ["a"]}'},
            "package.json:2: `dependencies` does not hold names and versions",
        ),
        ({"pyproject.toml": "[project]\n<<<<<<< HEAD\n"}, "pyproject.toml:2: has merge-conflict markers"),
        (
            {
                "pyproject.toml": '[project]\ndependencies = ["a"]',
                "uv.lock": '[[package]]\nwheels = [\n    { url = "a" },\n]\nname = \n',
            },
            "uv.lock:5:8: is not valid TOML",
        ),
        (
            JAVASCRIPT | {"pnpm-lock.yaml": "lockfileVersion: '9.0'\nimporters:\n  .: {a: [\n"},
            "pnpm-lock.yaml:4:1: is not valid YAML",
        ),
        (
            JAVASCRIPT | {"yarn.lock": 'a@1:\n  version "1.0.0"\n\nnonsense\n'},
            "yarn.lock:4: is not a valid Yarn lock file",
        ),
        (JAVASCRIPT | {"package-lock.json": '{\n"packages": {'}, "package-lock.json:2:14: is not valid JSON"),
        ({"requirements-dev.txt": "a==1\nwhat is this\n"}, "requirements-dev.txt:2: is not a valid requirement"),
        ({"setup.py": "import setuptools\nsetup(\n"}, "setup.py:2: is not valid Python"),
        ({"setup.cfg": "[options]\nnonsense\n"}, "setup.cfg:2: is not a valid INI file"),
        ({"go.mod": "module a\nrequire (\n  b v1\n"}, "go.mod:2: is not a valid go.mod"),
        ({"Gemfile": "gem 'a'", "Gemfile.lock": "GEM\n{oops\n"}, "Gemfile.lock:2: is not a valid Bundler lock file"),
        ({"pom.xml": "\n<project>\n<a></project>"}, "pom.xml:3:14: is not valid XML"),
        ({"a.csproj": '<!DOCTYPE a [\n<!ENTITY b "c">]><Project/>'}, "a.csproj:2: declares an XML entity"),
    ],
)
def test_a_broken_file_costs_only_itself(git_repo, files, warning):
    found, warnings = dependencies_of(git_repo, {"requirements.txt": "flask==3.0.3\n", **files})

    assert [each[: len(warning)] for each in warnings] == [warning]
    assert found["flask"].version == "3.0.3"


KEYS = "name version dependencies devDependencies packages workspaces scripts require repositories source jobs steps run uses with env strategy matrix include services script variables extends tasks cmds on defaults catalog resolved default _meta sources"
VALUES = st.recursive(
    st.sampled_from([None, True, 3, 1.5, "", "a", "*", "npm:", "catalog:", "pytest", "./x", "!"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5),
    max_leaves=25,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.dictionaries(st.sampled_from(KEYS.split()), VALUES, min_size=6))
def test_values_of_any_type_leave_the_rest_standing(git_repo, document):
    names = [
        "package.json",
        "package-lock.json",
        "bun.lock",
        "composer.json",
        "composer.lock",
        "Pipfile.lock",
        "pnpm-workspace.yaml",
        ".gitlab-ci.yml",
        ".travis.yml",
        ".github/workflows/ci.yml",
        "Taskfile.yml",
        "compose.yml",
    ]

    facts = facts_of(
        git_repo, {"requirements.txt": "flask==3.0.3\n", **dict.fromkeys(names, json.dumps(document, indent=1))}
    )

    assert "Flask" in [each.name for each in facts.stack.frameworks]


def test_half_a_surrogate_pair_can_be_stored(git_repo):
    facts = facts_of(git_repo, {"package.json": '{"dependencies": {"a": "b\\ud800"}}'})
    assert [each.declared for each in facts.stack.dependencies] == ["b\ufffd"]
