import json

import pytest

from configs.agents import load_agents
from configs.errors import InputError
from tests.support.outside import write_json


def agent(name, role="", tools=()):
    return {
        "name": name,
        "role": role,
        "description": "Does things",
        "system_prompt": f"You are {name}.",
        "available_tools": list(tools),
    }


CORE = {
    "lead": agent("Chief", tools=["shelf"]),
    "workers": [agent("Book Finder", "librarian", ["shelf"]), agent("Counter", "analyst")],
    "refiner": agent("Mender", tools=["shelf"]),
}
DEBATE = {
    "debate_agents": [agent("Pro", "advocate"), agent("Con", "skeptic")],
    "writer": agent("Pen"),
    "document_critic": agent("Proof"),
}


def names(agents):
    return [agent.name for agent in agents]


@pytest.fixture
def load(tmp_path):
    return lambda agents, config=None: load_agents(
        write_json(tmp_path / "agents.json", {"agents": agents, "config": config})
    )


def test_without_a_file_the_built_in_agents_apply():
    agents = load_agents(None)

    assert names(agents.workers) == ["Web Researcher", "Data Analyst", "General Researcher"]
    assert (agents.origin, agents.max_refinement_iterations, agents.worker_count) == ("built-in", 5, None)
    assert all(
        one.system_prompt for one in [agents.lead, *agents.workers, agents.critic, agents.refiner, agents.spec_reviewer]
    )


@pytest.mark.parametrize(
    ("more", "config", "expected"),
    [
        (
            {"critic": agent("Judge")},
            {"max_refinement_iterations": 2, "worker_count": 1, "enable_parallel_workers": False},
            ("Judge", 2, 1, False),
        ),
        (DEBATE, {"max_refinement_iterations": "4", "worker_count": 3, "max_debate_rounds": 2}, ("Con", 4, 3, True)),
        (
            DEBATE | {"plan_critic": agent("Planner")},
            {"min_worker_count": 3, "max_worker_count": 10},
            ("Con", 5, 10, True),
        ),
        ({}, None, ("Critic", 5, None, True)),
    ],
)
def test_every_generation_loads(load, more, config, expected):
    agents = load(CORE | more, config)

    assert (
        agents.critic.name,
        agents.max_refinement_iterations,
        agents.worker_count,
        agents.enable_parallel_workers,
    ) == expected
    assert (names(agents.workers), agents.warnings) == (["Book Finder", "Counter"], [])


def test_an_agent_gets_only_its_tools(load):
    agents = load(CORE | DEBATE)
    everyone = [agents.lead, *agents.workers, agents.critic, agents.refiner, agents.spec_reviewer]

    assert names(one for one in everyone if one.may_use("shelf")) == ["Book Finder", "Counter", "Mender"]
    assert names(one for one in everyone if one.may_use("notes:lookup")) == ["Counter"]
    assert (agents.worker_for_source("shelf").name, agents.worker_for_source("WebSearch").name) == (
        "Book Finder",
        "Counter",
    )


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ("librarian", "Book Finder"),
        ("FINDER", "Book Finder"),
        ("acme:research:librarian", "Book Finder"),
        ("nobody", "Counter"),
        ("", "Counter"),
    ],
)
def test_a_worker_is_found_by_role_or_name(load, wanted, found):
    assert load(CORE).worker_for(wanted).name == found


def test_packages_are_still_researched_when_no_worker_lists_them(load):
    agents = load({"workers": [agent("Finder", tools=["shelf"])]})

    assert (agents.general.name, agents.worker_for_source("packages").name) == ("Finder", "Package Researcher")
    assert agents.worker_for_source("other") is None


def test_a_bad_entry_costs_only_itself(load, tmp_path):
    agents = load(
        {"workers": ["Bob", {"role": "digger", "available_tools": "packages"}]},
        {"worker_count": 0, "max_refinement_iterations": 1},
    )

    assert [(worker.name, worker.available_tools) for worker in agents.workers] == [("digger", ["packages"])]
    assert (agents.worker_count, agents.max_refinement_iterations) == (None, 1)
    assert agents.warnings == [
        f"{tmp_path}/agents.json: agents.workers[0] was left out: should be an object",
        f"{tmp_path}/agents.json: config.worker_count should be a whole number from 1; the default applies",
    ]


def test_a_broken_list_of_tools_grants_none(load):
    broken = agent("Finder") | {"available_tools": {"shelf": True}}
    agents = load({"workers": [broken], "refiner": broken})

    assert not any(one.may_use("shelf") for one in [*agents.workers, agents.refiner])


def test_our_folder_comes_before_bob_bars_and_the_working_directory_is_never_read(home, tmp_path, monkeypatch):
    for folder in (tmp_path, tmp_path / ".config/bob-bar"):
        write_json(folder / "agents.json", {"agents": {"lead": agent("Planted")}})
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as homeless:
        homeless.delenv("HOME")
        assert load_agents(None).lead.name == "Lead"
    for folder in ("bob-bar", "blueprint"):
        write_json(home / ".config" / folder / "agents.json", {"agents": {"lead": agent(folder)}})
        assert load_agents(None).lead.name == folder


@pytest.mark.parametrize(
    ("text", "cause"), [("{\n  nope", ":2:3: is not valid JSON"), ("[]", 'must be a JSON object with the key "agents"')]
)
def test_a_bad_file_is_an_error_by_flag_and_a_warning_by_default(home, text, cause):
    path = home / ".config/blueprint/agents.json"
    with pytest.raises(InputError, match="cannot be read"):
        load_agents(str(path))
    path.parent.mkdir(parents=True)
    path.write_text(text)

    with pytest.raises(InputError, match=cause):
        load_agents(str(path))
    assert cause in load_agents(None).warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_file_may_be_saved_in_any_usual_way(tmp_path, encoding):
    path = tmp_path / "agents.json"
    path.write_text(
        f'// Ours\r\n{{"agents": {{"lead": {json.dumps(agent("Zoë"), ensure_ascii=False)},}},}}', encoding=encoding
    )

    assert load_agents(str(path)).lead.name == "Zoë"
