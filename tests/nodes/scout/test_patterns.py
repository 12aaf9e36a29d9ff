import pytest

from configs.data_files import DATA
from nodes.scout.patterns import naming_style, patterns_for
from tests.support.scouted import scouted


def patterns(git_repo, text):
    return {pattern.name: pattern for pattern in scouted(git_repo, text).scout.patterns}


@pytest.mark.parametrize("family", [path.stem for path in (DATA / "scout" / "patterns").glob("*.toml")])
def test_every_pattern_has_something_to_look_for(family):
    known = patterns_for(family)

    assert known
    assert all((pattern.paths or pattern.contains) and pattern.kind in ("source", "test") for pattern in known)


@pytest.mark.parametrize(
    ("plain", "classes", "text", "confidence"),
    [
        (8, 2, "`def test_` was seen in 8 test files of a sample.", "HIGH"),
        (1, 3, "`TestCase):` was seen in 3 test files of a sample.", "MEDIUM"),
        (1, 0, "`def test_` was seen in 1 test file of a sample.", "LOW"),
    ],
)
def test_of_rival_patterns_the_commonest_is_stated_with_its_count(git_repo, plain, classes, text, confidence):
    files = {f"tests/test_p{n}.py": "def test_it(): ...\n" for n in range(plain)}
    git_repo.commit(
        files | {f"tests/test_c{n}.py": "class T(TestCase): ...\n" for n in range(classes)} | {"a.py": "x = 1\n"}
    )

    found = patterns(git_repo, "overview")["test style"]

    assert (found.text, found.confidence, len(found.examples)) == (text, confidence, min(max(plain, classes), 3))


def test_a_folder_name_is_not_a_framework(git_repo):
    git_repo.commit(
        {"src/app/page.tsx": "export default function Page() {}\n", "package.json": '{"dependencies": {"vue": "3"}}'}
    )
    assert "router" not in patterns(git_repo, "overview")

    git_repo.commit({"package.json": '{"dependencies": {"next": "15"}}'})
    assert patterns(git_repo, "overview")["router"].examples == ["src/app/page.tsx"]


def test_a_pattern_states_only_the_marks_that_were_seen(git_repo):
    git_repo.commit({"shop/services/tax.py": "import logging\nlog = logging.getLogger()\n", "shop/a.py": "x = 1\n"})

    found = patterns(git_repo, "overview")

    assert found["logging"].text == "`logging.getLogger(` was seen in 1 source file of a sample."
    assert found["logging"].examples == ["shop/services/tax.py:2"]
    assert found["service layer"].text == "`services/` is in the path of 1 source file."


@pytest.mark.parametrize(
    ("name", "style"),
    [
        ("user_card", "snake_case"),
        ("user-card", "kebab-case"),
        ("userCard", "camelCase"),
        ("UserCard", "PascalCase"),
        ("user", None),
    ],
)
def test_naming_styles(name, style):
    assert naming_style(name) == style
