import json
import re
import subprocess
import sys

import pytest

from configs.hosting import CALLERS_OPTIONS
from graphs.blueprint import api
from graphs.blueprint.cli.integrations import mcp_command
from tests.support.cli import REQUEST
from tests.support.hosting import PROJECT

DOCS = PROJECT / "docs"
PAGE = (DOCS / "integrations.md").read_text()


@pytest.mark.parametrize(
    ("example", "first", "last"),
    [("research.py", "shop/refunds.py:4 ", "Still true: True"), ("subgraph.py", "", "Edit ")],
)
def test_the_examples_run(example, first, last, shop, archives, tmp_path):
    output = subprocess.check_output(
        [sys.executable, DOCS / "examples" / example, shop.path, REQUEST], cwd=tmp_path, text=True
    )

    assert output.startswith(first)
    assert "shop/refunds.py" in output
    assert output.splitlines()[-1].startswith(last)


def test_the_python_on_the_page_is_that_of_the_examples():
    blocks = re.findall(r"\]\((examples/\w+\.py)\)[^\n]*\n\n```python\n(.*?)```", PAGE, re.S)

    assert len(blocks) == PAGE.count("```python") == 2
    assert [name for name, code in blocks if code not in (DOCS / name).read_text()] == []


def test_the_page_lists_exactly_the_public_names():
    table = PAGE.partition("| name | is |")[2].partition("\n\n")[0]

    assert (
        sorted(name for row in table.split("\n")[2:] for name in re.findall(r"`(\w+)`", row.split("|")[1]))
        == api.__all__
    )


def test_the_editors_json_is_a_valid_command():
    server = json.loads(re.search(r"```json\n(.*?)```", (DOCS / "agents.md").read_text(), re.S)[1])["mcpServers"][
        "blueprint"
    ]

    assert mcp_command.make_context("mcp", server["args"][1:]).params["repo"] == "${workspaceFolder}"


def test_the_page_lists_exactly_what_a_servers_callers_may_set():
    listed = PAGE.partition("a caller may set")[2].partition("\n-")[0]

    assert set(re.findall(r"`(\w+)`", listed)) == CALLERS_OPTIONS
