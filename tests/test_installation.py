import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.cli import REQUEST
from tests.support.git_repo import GitRepo
from tests.support.hosting import PROJECT

PACKAGES = ("graphs", "nodes", "state", "configs")
DECLARED = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
# Before the test's own home hides them: pip's settings, for the index.
DEVELOPERS_ENVIRONMENT = dict(os.environ)


def requirements():
    extras = (line for extra, lines in DECLARED["optional-dependencies"].items() if extra != "dev" for line in lines)
    return [Requirement(line) for line in (*DECLARED["dependencies"], *extras) if not line.startswith(DECLARED["name"])]


def imported_modules():
    for path in (path for package in PACKAGES for path in (PROJECT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_every_third_party_import_is_declared():
    declared = {canonicalize_name(requirement.name) for requirement in requirements()}
    declared.add("pydantic-core")  # pydantic pins it exactly.
    providers = packages_distributions()

    third_party = set(imported_modules()) - set(sys.stdlib_module_names) - set(PACKAGES)

    assert {
        module for module in third_party if declared.isdisjoint(map(canonicalize_name, providers.get(module, [module])))
    } == set()


def test_every_range_has_a_floor():
    assert [
        str(requirement) for requirement in requirements() if not re.search("[>=]=", str(requirement.specifier))
    ] == []


def test_every_dependency_with_a_series_is_bound_to_the_tested_one():
    unbound = [Requirement(line).name for line in DECLARED["dependencies"] if not re.search("<|==", line)]

    assert unbound == ["certifi", "packaging"]


@pytest.fixture
def clone(tmp_path):
    """The project as it stands, committed in a repository of its own."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=PROJECT, env=DEVELOPERS_ENVIRONMENT, text=True).split("\0")
    repository = GitRepo(tmp_path / "clone")
    repository.commit({name: (PROJECT / name).read_bytes() for name in names if (PROJECT / name).is_file()})
    return repository


def pip(python, *arguments):
    subprocess.run([python, "-m", "pip", "--quiet", *arguments], env=DEVELOPERS_ENVIRONMENT, check=True)


@pytest.mark.slow
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_it_installs_elsewhere_and_does_its_job_with_no_extras(route, clone, shop, archives, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    python, source = tmp_path / "venv/bin/python", f"git+{clone.path.as_uri()}"
    if route == "wheel":
        pip(python, "wheel", "--no-deps", "--wheel-dir", tmp_path / "dist", clone.path)
        (source,) = (tmp_path / "dist").glob("*.whl")
        shipped = {name for name in zipfile.ZipFile(source).namelist() if ".dist-info/" not in name}
        assert shipped == set(clone.git("ls-files", *PACKAGES).split("\n"))
    pip(python, "install", source)
    shutil.rmtree(clone.path)

    def blueprint(*arguments, exit_code=0):
        done = subprocess.run(
            [tmp_path / "venv/bin/blueprint", *arguments], cwd=shop.path, input="", capture_output=True, text=True
        )
        assert done.returncode == exit_code, done.stderr
        return done.stderr if exit_code else done.stdout

    brief = json.loads(blueprint(REQUEST, "--library", "pypi:payclient", "--json"))

    assert (brief["status"], brief["warnings"]) == ("complete", [])
    assert (brief["scout"]["files"][0]["path"], brief["research"][0]["status"]) == ("shop/refunds.py", "answered")
    assert "<style>" in blueprint("show", "--format", "html")
    assert "Still true" in blueprint("check")
    assert blueprint("skill").startswith("---\nname: blueprint\n")
    assert blueprint("mcp") == ""
    for extra, arguments in {
        "studio": ["studio"],
        "semantic": ["scout", "refund", "--semantic"],
        "ollama": [REQUEST, "--model", "ollama:any"],
    }.items():
        assert re.search(rf"install.*\[{extra}\]", blueprint(*arguments, exit_code=2))
