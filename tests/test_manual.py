"""The manual stays true: its schema, links, paths, settings and example commands."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import click
import jsonschema
import pytest

from configs.settings import setting_fields
from graphs.blueprint.cli.commands import COMMANDS
from graphs.blueprint.cli.commands import blueprint as group
from nodes.briefs.formats import render
from state.brief import Brief
from tests.support.cli import REQUEST, brief_of
from tests.support.running import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_published_schema_is_the_models_and_fits_real_briefs(shop, archives):
    schema = json.loads((ROOT / "docs/brief.schema.json").read_text())
    assert schema == Brief.model_json_schema(), "run scripts/write-schema"
    jsonschema.validate(json.loads(render(run(REQUEST, shop, libraries=["payclient"]), "json")), schema)
    jsonschema.validate(brief_of("scout", REQUEST, cwd=shop.path), schema)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    prose = re.sub(r"^(`{3,}).*?^\1", "", page.read_text(), flags=re.S | re.M)
    targets = re.findall(r"\]\((?!https?:)([^)]+)", prose)
    assert [target for target in targets if not link_exists(page, target)] == []


def link_exists(page, target):
    name, _, anchor = target.partition("#")
    path = page.parent / name if name else page
    if not anchor:
        return path.exists()
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
    return anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_path_of_ours_that_a_page_names_exists(page):
    # An example brief names the paths of another repository.
    text = re.sub(r"^```markdown.*?^```", "", page.read_text(), flags=re.S | re.M)
    paths = re.findall(r"`((?:graphs|nodes|state|configs|scripts|tests)/[\w./-]+)", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page_and_the_reference_every_setting():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []
    settings = (ROOT / "docs/reference.md").read_text()
    assert [name for name in setting_fields() if f"`{name.removeprefix('research.')}`" not in settings] == []


def command_named(name):
    return group.get_command(click.Context(group), name)


def test_every_example_command_is_one_that_the_program_takes():
    texts = [page.read_text() for page in PAGES] + [command_named(name).help for name in COMMANDS]
    examples = [line for text in texts for line in re.findall(r"^ *blueprint (.*?)(?: +[#>|<].*| \\)?$", text, re.M)]
    assert len(examples) > 30
    for example in examples:
        words = shlex.split(example)
        name, arguments = (words[0], words[1:]) if words[0] in COMMANDS else ("run", words)
        command_named(name).make_context(name, arguments)


def test_the_readmes_first_command_prints_a_brief_and_nothing_else(shop, archives):
    example = re.search(r"^scripts/run .*$", PAGES[0].read_text(), re.M)[0].replace(
        "../your-repository", str(shop.path)
    )
    done = subprocess.run(shlex.split(example, comments=True), cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout.partition("\n")[0]) == (0, "# Rate-limit the login endpoint"), done.stderr
