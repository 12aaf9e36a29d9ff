import pytest

from configs.parsing import FileProblem, decode, parse_json, parse_toml, parse_yaml, read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_text_is_the_same_however_it_was_saved(encoding):
    assert decode("café\r\nthé".encode(encoding)) == "café\nthé"


def test_binary_is_not_text():
    assert decode(b"\x89PNG\0\0") is None


def test_json_comments_and_commas_go_but_strings_stay():
    assert parse_json('{"url": "http://a//b", /* x */ "list": [",]",], // y\n}', "f") == {
        "url": "http://a//b",
        "list": [",]"],
    }


@pytest.mark.parametrize(
    ("parse", "text", "problem"),
    [
        (parse_json, '// a\n{"a" 1}', "f:2:6: is not valid JSON"),
        (parse_json, '{\n<<<<<<< HEAD\n"a": 1}', "f:2: has merge-conflict markers"),
        (parse_toml, "a = 1\nb = \n", "f:2:5: is not valid TOML"),
        (parse_yaml, "a: 1\nb: [\n", "f:3:1: is not valid YAML"),
        (parse_yaml, "a: 2026-13-45", "f:1: is not valid YAML"),
        (parse_yaml, "a: !!python/object/apply:os.getcwd []", "f:1:4: is not valid YAML"),
        (parse_json, "[" * 51 + "]" * 51, "f: is nested deeper than the limit of 50 levels"),
        (parse_json, "[" * 100_000, "f: is nested deeper"),
        (parse_toml, "a = " + "[" * 5000, "f: is nested deeper"),
        (parse_toml, "a." * 50_000 + "a = 1", "f: is nested deeper"),
        (parse_toml, "[" + '"a" . ' * 50_000 + "a]", "f: is nested deeper"),
        (parse_yaml, "[" * 51 + "]" * 51, "f: is nested deeper"),
        (parse_yaml, "[" * 100_000, "f:"),
        (
            parse_yaml,
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)),
            "f: expands through aliases",
        ),
        (parse_yaml, "&a [*a]", "f: is nested deeper"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_broken_file_names_the_place_and_the_cause(parse, text, problem):
    with pytest.raises(FileProblem) as caught:
        parse(text, "f")
    assert str(caught.value).startswith(problem)


def test_fifty_levels_and_modest_aliases_are_fine():
    assert parse_json("[" * 50 + "]" * 50, "f")
    assert parse_yaml("a: &a {x: 1}\nb: {<<: *a, y: 2}", "f")["b"] == {"x": 1, "y": 2}


def test_a_config_file_has_a_size_limit(tmp_path):
    (tmp_path / "big").write_bytes(b" " * (1024 * 1024 + 1))
    with pytest.raises(FileProblem, match="big: is larger than the limit of 1 MiB"):
        read_text(tmp_path / "big")
