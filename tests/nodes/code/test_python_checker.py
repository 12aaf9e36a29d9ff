import os
import sys
import tempfile

import pytest

from nodes.code.checkers import checker, python
from nodes.code.checkers.checker import CheckFailed, run_checker
from nodes.code.checkers.python import PythonChecker

BROKEN = "import json\njson.parse\n"


def found(sources, packages=None, **options):
    diagnostics = PythonChecker(**options).check(sources, packages or {})
    return [(each.path, each.line, each.kind, each.owner, each.name) for each in diagnostics]


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def test_each_kind_of_diagnostic_names_what_is_at_fault(tmp_path):
    library = "class Pot:\n    def fill(self, litres): ...\n"
    code = "import kettle.lid\nfrom kettle import Pot, Cup\nPot().empty()\nPot().fill(1, hot=True)\nPot().fill()\n"

    assert found({"app.py": code}, {"kettle": write(tmp_path / "release", {"kettle/__init__.py": library})}) == [
        ("app.py", 1, "missing_module", "", "kettle.lid"),
        ("app.py", 2, "missing_export", "kettle", "Cup"),
        ("app.py", 3, "missing_member", "Pot", "empty"),
        ("app.py", 4, "arguments", "Pot.fill", "hot"),
        ("app.py", 5, "arguments", "Pot.fill", "litres"),
    ]


def test_a_value_that_may_be_none_is_not_reported():
    assert found({"app.py": "def shout(text: str | None):\n    text.upper()\n"}) == []


@pytest.mark.parametrize("comment", ["# type: ignore", "# ty: ignore"])
def test_a_comment_hides_nothing(comment):
    assert len(found({"app.py": f"import json\njson.parse  {comment}\n"})) == 1


@pytest.mark.parametrize("path", ["--version.py", "@options.py", "build/app.py", "a b/café.py"])
def test_a_file_is_checked_whatever_its_name(path):
    assert found({path: BROKEN}) == [(path, 2, "missing_export", "json", "parse")]


def test_a_path_cannot_lead_out_of_the_scratch_folder(tmp_path):
    found({str(tmp_path / "escaped.py"): BROKEN})

    assert not (tmp_path / "escaped.py").exists()


def test_a_package_under_src_can_be_imported():
    sources = {"src/shop/__init__.py": "", "tests/test_shop.py": "from shop import cart\n"}

    assert found(sources) == [("tests/test_shop.py", 1, "missing_export", "shop", "cart")]


@pytest.fixture
def started(tmp_path, monkeypatch):
    """A project and an environment that offer ty programs to start. It gives a file that any of them would make."""
    marker = tmp_path / "started"
    program = f"#!/bin/sh\necho started > {marker}\n"
    project = write(
        tmp_path / "project",
        {
            "ty.toml": "[rules]\nall = 'ignore'\n[environment]\npython = '.venv'\n",
            "pyproject.toml": "[project]\nname = 'shop'\nversion = '1'\n[tool.uv]\n[tool.ty.rules]\nall = 'ignore'\n",
            "uv.lock": "version = 1\n",
            ".venv/pyvenv.cfg": "home = .venv/bin\n",
            ".venv/bin/python": program,
            ".venv/bin/uv": program,
        },
    )
    for file in (project / ".venv/bin").iterdir():
        file.chmod(0o755)
    monkeypatch.chdir(project)
    monkeypatch.setattr(tempfile, "tempdir", str(project))  # The settings are now above the scratch folder.
    monkeypatch.setenv("PATH", f"{project}/.venv/bin{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TY_UV", "1")
    monkeypatch.setenv("UV", f"{project}/.venv/bin/uv")
    monkeypatch.setenv("VIRTUAL_ENV", f"{project}/.venv")
    monkeypatch.setenv("TY_CONFIG_FILE", f"{project}/ty.toml")
    return marker


def test_a_projects_settings_and_variables_start_no_program_and_hide_nothing(started):
    settings = {name: (started.parent / "project" / name).read_text() for name in ("ty.toml", "pyproject.toml")}

    diagnostics = found({"app.py": BROKEN} | settings)

    assert not started.exists()
    assert diagnostics == [("app.py", 2, "missing_export", "json", "parse")]


def test_a_scripts_inline_settings_start_no_program_and_hide_nothing(started):
    script = "# /// script\n# dependencies = []\n# [tool.ty.rules]\n# all = 'ignore'\n# ///\n" + BROKEN

    diagnostics = found({"app.py": script})

    assert not started.exists()
    assert diagnostics == [("app.py", 7, "missing_export", "json", "parse")]


def test_a_checker_gets_none_of_our_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("TY_UV", "1")

    assert run_checker(["/usr/bin/env"], tmp_path, {"ONLY": "this"}) == "ONLY=this\n"


@pytest.mark.parametrize(("output", "cause"), [("[]", "missed an error"), ("oops", "could not be read")])
def test_a_silent_or_garbled_checker_is_a_failure(output, cause, tmp_path, monkeypatch):
    program = write(tmp_path, {"ty": f"#!/bin/sh\necho '{output}'\n"}) / "ty"
    program.chmod(0o755)
    monkeypatch.setattr(python, "find_ty_bin", lambda: program)

    with pytest.raises(CheckFailed, match=cause):
        found({"app.py": BROKEN})


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import os; os.kill(os.getpid(), 9)", "signal 9"),
        ("print('some'); raise SystemExit(101)", "exit code 101"),
        ("print('some'); raise SystemExit('panic')", "exit code 1"),
    ],
)
def test_a_crash_is_a_failure(code, cause, tmp_path):
    with pytest.raises(CheckFailed, match=cause):
        run_checker([sys.executable, "-c", code], tmp_path, {})


def test_finding_errors_is_no_crash(tmp_path):
    assert run_checker([sys.executable, "-c", "print('error'); raise SystemExit(2)"], tmp_path, {}) == "error\n"


def test_a_checker_is_stopped_at_the_time_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(checker, "TIME_LIMIT_SECONDS", 0.1)

    with pytest.raises(CheckFailed, match="ran past its limit"):
        run_checker([sys.executable, "-c", "import time; time.sleep(20)"], tmp_path, {})


@pytest.mark.skipif(sys.platform != "linux", reason="Memory is limited only on Linux.")
def test_ty_is_stopped_at_the_memory_limit(monkeypatch):
    monkeypatch.setattr(checker, "MEMORY_LIMIT_BYTES", 4 * 1024**2)

    with pytest.raises(CheckFailed):
        found({"app.py": "value = [1, 2, 3]\n" * 30_000})
