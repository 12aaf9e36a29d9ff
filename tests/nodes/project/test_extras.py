from configs.options import Options
from nodes.briefs.scout_brief import scout_alone

PYPROJECT = """[project]
name = "tool"
dependencies = ["langgraph"]

[project.optional-dependencies]
server = ["fastapi"]
dev = ["pytest"]
"""


def test_an_extras_framework_is_not_the_main_one_and_the_tools_extra_is_installed(git_repo):
    git_repo.commit({"pyproject.toml": PYPROJECT, "tool.py": "x = 1\n", "tests/test_tool.py": "def test_x(): ...\n"})

    report = scout_alone("Give an overview", Options(repo=str(git_repo.path))).scout

    assert [framework.name for framework in report.stack.frameworks] == ["LangGraph", "FastAPI"]
    assert [command.before for command in report.commands if command.purpose == "test"] == [["pip install -e '.[dev]'"]]
