import json
from functools import reduce

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as property_settings
from hypothesis import strategies as st

from configs.errors import InputError
from configs.options import Options
from configs.settings import resolve_settings, setting_fields

# name: (default, a valid value, an invalid one)
SETTINGS = {
    "enabled": (True, False, "maybe"),
    "scout.enabled": (True, False, 7),
    "scout.timeout_seconds": (120, 60, 59),
    "scout.max_files_analyzed": (1000, 1, 0),
    "scout.depth_limit": (4, 9, 0),
    "scout.skip_dirs": (["node_modules", ".git", "dist", "build", ".next"], [".git", "node_modules"], 3),
    "researcher.enabled": (True, False, None),
    "researcher.timeout_seconds": (300, 600, 601),
    "researcher.max_researchers_parallel": (3, 8, 1.5),
    "researcher.max_queries_per_topic": (10, 1, True),
    "researcher.search_tool_preference": (["mcp__exa__get_code_context_exa", "WebSearch", "WebFetch"], ["shelf"], [1]),
    "cache.enabled": (True, False, []),
    "cache.ttl_hours": (24, 168, 169),
    "cache.max_entries": (50, 2, -1),
    "cache.max_size_mb": (100, 1, "big"),
    "cache.eviction_policy": ("lru", "fifo", "random"),
    "skip_conditions.quick_mode_eligible": (True, False, "x"),
    "skip_conditions.debug_mode": (True, False, "x"),
    "skip_conditions.explicit_user_skip": (True, False, "x"),
    "skip_conditions.all_tech_cached": (True, False, "x"),
}


def nested(name, value):
    return reduce(lambda inner, key: {key: inner}, reversed(name.split(".")), value)


def value_of(settings, name):
    return reduce(getattr, name.split("."), settings.research)


@pytest.fixture
def resolve(tmp_path):
    def resolve(research=None, *, raw=None, phrases=None, **flags):
        if research is not None or raw is not None:
            (tmp_path / ".grid").mkdir(exist_ok=True)
            (tmp_path / ".grid/config.json").write_bytes(raw or json.dumps({"research": research}).encode())
        warnings = []
        return resolve_settings(Options(**flags), phrases or {}, tmp_path, warnings), warnings

    return resolve


def test_every_setting_is_tested_here():
    assert {f"research.{name}" for name in SETTINGS} == set(setting_fields())


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_has_its_default_takes_a_valid_value_and_refuses_an_invalid_one(resolve, name):
    default, valid, invalid = SETTINGS[name]
    assert value_of(resolve()[0], name) == default

    settings, warnings = resolve(nested(name, valid))
    assert (value_of(settings, name), settings.origins, warnings) == (
        valid,
        {f"research.{name}": ".grid/config.json"},
        [],
    )

    settings, [warning] = resolve(nested(name, invalid))
    assert value_of(settings, name) == default
    assert warning.startswith(f".grid/config.json: research.{name} is ")


def test_an_invalid_field_falls_back_alone(resolve):
    settings, warnings = resolve({"cache": {"enabled": False, "ttl_hours": "2y"}})
    assert (settings.research.cache.enabled, settings.research.cache.ttl_hours) == (False, 24)
    assert warnings == [
        ".grid/config.json: research.cache.ttl_hours is '2y', but must be a number from 1 to 168; its default is used"
    ]


def test_an_unknown_key_suggests_the_nearest_and_other_tools_keys_pass(resolve):
    _, warnings = resolve(raw=b'{"version": 2, "project": {}, "planner": 1, "research": {"cache": {"ttl_hour": 3}}}')
    assert warnings == [
        ".grid/config.json: research.cache.ttl_hour is not a setting; did you mean research.cache.ttl_hours?"
    ]


def test_an_unparsable_file_names_the_place_and_goes_offline(resolve):
    settings, [warning] = resolve(raw=b'{\n  "research": {"enabled" false}}')
    assert warning.startswith(".grid/config.json:2:26: is not valid JSON")
    assert settings.options.offline and settings.research.enabled


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(resolve, encoding):
    text = '{\r\n // ours\r\n "research": {"cache": {"enabled": "False", "ttl_hours": "12", "eviction_policy": "FIFO",},\r\n "researcher": {"search_tool_preference": "WebSearch"}, /* x */},}'
    settings, warnings = resolve(raw=text.encode(encoding))
    cache = settings.research.cache
    assert (cache.enabled, cache.ttl_hours, cache.eviction_policy, warnings) == (False, 12, "fifo", [])
    assert settings.research.researcher.search_tool_preference == ["WebSearch"]


def test_git_and_node_modules_are_added_back(resolve):
    settings, [warning] = resolve({"scout": {"skip_dirs": ["out"]}})
    assert settings.research.scout.skip_dirs == ["out", ".git", "node_modules"]
    assert "added back" in warning


def test_the_first_file_wins_whole(resolve, home):
    (home / ".claude").mkdir()
    (home / ".claude/grid-config.json").write_text('{"research": {"cache": {"ttl_hours": 2, "max_entries": 5}}}')
    assert resolve()[0].research.cache.ttl_hours == 2
    cache = resolve({"cache": {"ttl_hours": 3}})[0].research.cache
    assert (cache.ttl_hours, cache.max_entries) == (3, 50)


def test_each_variable_beats_the_file(resolve, monkeypatch):
    variables = {
        "GRID_RESEARCH_ENABLED": "true",
        "GRID_RESEARCH_FORCE_FRESH": "1",
        "GRID_RESEARCHER_TIMEOUT": "200",
        "GRID_MAX_RESEARCHERS": "7",
        "BLUEPRINT_SEMANTIC": "1",
        "BLUEPRINT_MODEL": "ollama:small",
        "BLUEPRINT_SOURCES": "Packages, docs",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    settings, _ = resolve({"enabled": False, "researcher": {"timeout_seconds": 400, "max_researchers_parallel": 2}})
    researcher, options = settings.research.researcher, settings.options
    assert (settings.research.enabled, researcher.timeout_seconds, researcher.max_researchers_parallel) == (
        True,
        200,
        7,
    )
    assert (options.fresh, options.semantic, options.model, options.sources) == (
        True,
        True,
        "ollama:small",
        ["packages", "docs"],
    )


def test_an_invalid_variable_leaves_the_files_value(resolve, monkeypatch):
    monkeypatch.setenv("GRID_MAX_RESEARCHERS", "lots")
    settings, warnings = resolve({"researcher": {"max_researchers_parallel": 2}})
    assert settings.research.researcher.max_researchers_parallel == 2
    assert warnings == ["GRID_MAX_RESEARCHERS is 'lots', but must be a whole number of 1 or more; it is ignored"]


def test_a_misspelt_source_is_refused(resolve, monkeypatch):
    monkeypatch.setenv("BLUEPRINT_SOURCES", "pakages")
    with pytest.raises(InputError, match="BLUEPRINT_SOURCES: there is no source 'pakages'"):
        resolve()


def test_a_phrase_beats_the_environment_and_a_flag_beats_a_phrase(resolve, monkeypatch):
    monkeypatch.setenv("GRID_RESEARCHER_TIMEOUT", "200")
    monkeypatch.setenv("BLUEPRINT_MODEL", "ollama:small")
    settings, _ = resolve(phrases={"deep": "deep research"})
    assert (settings.research.researcher.timeout_seconds, settings.options.mode) == (600, "deep")

    settings, _ = resolve(
        phrases={"deep": "deep research", "skip_research": "quick mode"}, mode="trace", fresh=True, model="openai:big"
    )
    assert (settings.options.mode, settings.options.skip_research, settings.options.model) == (
        "trace",
        False,
        "openai:big",
    )


def test_explicit_user_skip_turns_off_the_phrase_but_not_the_flag(resolve):
    off = {"skip_conditions": {"explicit_user_skip": False}}
    assert not resolve(off, phrases={"skip_research": "quick mode"})[0].options.skip_research
    assert resolve(off, skip_research=True)[0].options.skip_research


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@property_settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(name=st.sampled_from([name for name in SETTINGS if name != "enabled"]), value=JSON)
def test_no_value_of_one_field_undoes_another_or_sets_an_option(resolve, name, value):
    settings, _ = resolve({"enabled": False} | nested(name, value))
    assert settings.research.enabled is False
    assert settings.options == Options()
    assert type(settings).model_validate_json(settings.model_dump_json()) == settings
