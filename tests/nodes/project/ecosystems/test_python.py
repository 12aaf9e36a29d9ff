import json

import pytest

from nodes.project.ecosystems.inventory import find_locked, lock_hashes
from nodes.repository.repository import Repository
from tests.support.project import PUBLIC_INDEX, dependencies_of, origins_of, versions_of

PYPROJECT = """[project]
name = "shop"
dependencies = [
    "FastAPI[standard]>=0.100; python_version > '3.8'",
    "python_dotenv",
]
[dependency-groups]
dev = ["pytest", {include-group = "other"}]
"""


def uv_package(name, version, source=f'registry = "{PUBLIC_INDEX}"'):
    return f'[[package]]\nname = "{name}"\nversion = "{version}"\nsource = {{ {source} }}\nwheels = [\n    {{ url = "https://example.com/a.whl", hash = "sha256:{"a" * 64}" }},\n]\n\n'


def test_uv_lock_gives_versions_whatever_the_spelling(git_repo):
    lock = uv_package("fastapi", "0.141.1") + uv_package("python-dotenv", "1.0.1") + uv_package("starlette", "0.40.0")
    found, _ = dependencies_of(git_repo, {"pyproject.toml": PYPROJECT, "uv.lock": lock})

    assert [(each.name, each.version, each.declared, each.line, each.development) for each in found.values()] == [
        ("FastAPI", "0.141.1", ">=0.100", 4, False),
        ("python_dotenv", "1.0.1", "", 5, False),
        ("pytest", None, "", 8, True),
    ]


def test_an_indirect_package_is_found_with_its_hashes(git_repo):
    git_repo.write({"pyproject.toml": PYPROJECT, "uv.lock": uv_package("starlette", "0.40.0")})
    repository = Repository(git_repo.path)

    found = find_locked(repository, "pypi", "Starlette")

    assert (found.version, found.manifest, found.origin) == ("0.40.0", "uv.lock", "registry")
    assert lock_hashes(repository, "pypi", "starlette", "0.40.0") == ["sha256:" + "a" * 64]
    assert find_locked(repository, "pypi", "fastapi") is None


def test_of_two_locked_versions_the_declared_range_chooses(git_repo):
    files = {
        "pyproject.toml": '[project]\ndependencies = ["numpy<2"]',
        "uv.lock": uv_package("numpy", "1.26.4") + uv_package("numpy", "2.1.0"),
    }
    assert versions_of(git_repo, files) == {"numpy": "1.26.4"}


def test_poetry(git_repo):
    pyproject = '[tool.poetry]\nname = "a"\n[tool.poetry.dependencies]\npython = "^3.11"\ndjango = "^5.0"\nrich = "13.7.0"\nany = "*"\n[tool.poetry.group.test.dependencies]\npytest = {version = "^8"}\n'
    lock = '[[package]]\nname = "Django"\nversion = "5.0.6"\n\n[[package]]\nname = "pytest"\nversion = "8.2.0"\n'
    assert versions_of(git_repo, {"pyproject.toml": pyproject, "poetry.lock": lock}) == {
        "django": "5.0.6",
        "rich": "13.7.0",
        "any": None,
        "pytest": "8.2.0",
    }


def test_pipenv(git_repo):
    lock = {
        "default": {"flask": {"version": "==3.0.3"}, "jinja2": {"version": "==3.1.4"}},
        "develop": {"black": {"version": "==24.4.2"}},
    }
    files = {
        "Pipfile": '[packages]\nflask = "*"\n[dev-packages]\nblack = {version = ">=24"}\n',
        "Pipfile.lock": json.dumps(lock),
    }
    assert versions_of(git_repo, files) == {"flask": "3.0.3", "black": "24.4.2"}


def test_setup_files_are_read_but_never_run(git_repo):
    setup = "from setuptools import setup\nopen('ran', 'w')\nBASE = ['click==8.1.7']\nsetup(install_requires=BASE + ['rich>=13'], extras_require={'test': 'pytest'})\n"
    files = {"a/setup.py": setup, "b/setup.cfg": "[options]\ninstall_requires =\n    attrs==23.2.0\n    six  # old\n"}

    assert versions_of(git_repo, files) == {
        "click": "8.1.7",
        "attrs": "23.2.0",
        "rich": None,
        "six": None,
        "pytest": None,
    }
    assert not (git_repo.path / "ran").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_requirements_as_windows_saves_them(git_repo, encoding):
    text = "Django==5.0.6  # web\r\n-r other.txt\r\nrequests[socks] == 2.32.3 \\\r\n    --hash=sha256:abc\r\n  celery==5.*\r\n-e .\r\nredis>=5"
    assert versions_of(git_repo, {"requirements.txt": text.encode(encoding)}) == {
        "Django": "5.0.6",
        "requests": "2.32.3",
        "celery": None,
        "redis": None,
    }


def test_compiled_requirements_lock_their_input_and_add_no_direct_package(git_repo):
    files = {
        "requirements/base.in": "flask\n",
        "requirements/base.txt": "flask==3.0.3\n    # via -r base.in\nredis==5.0.0\n    # via flask\n",
    }
    assert versions_of(git_repo, files) == {"flask": "3.0.3"}


def test_dependencies_that_are_tied_elsewhere(git_repo):
    pyproject = """[project]
dependencies = ["open", "near", "forked", "private", "zipped @ https://example.com/z.zip", "quiet"]
[tool.uv.sources]
near = { path = "../near" }
forked = { git = "https://example.com/forked" }
private = { index = "ours" }
[[tool.uv.index]]
name = "ours"
url = "https://pypi.example.com/simple"
explicit = true
"""
    lock = uv_package("open", "1.0") + uv_package("quiet", "1.0", 'registry = "https://example.com/simple"')
    assert origins_of(git_repo, {"pyproject.toml": pyproject, "uv.lock": lock}) == {
        "open": "registry",
        "near": "path",
        "forked": "git",
        "private": "other index",
        "zipped": "url",
        "quiet": "other index",
    }


def test_an_index_in_requirements_holds_for_the_file_and_its_password_is_masked(git_repo):
    text = (
        "--extra-index-url https://ada:"
        + "hunter22"
        + "@example.com/simple\nbilling==1.0\n-e git+https://example.com/x.git#egg=x\n"
    )
    found, _ = dependencies_of(git_repo, {"requirements.txt": text})

    assert (found["billing"].origin, found["billing"].index) == (
        "other index",
        "https://ada:[REDACTED]@example.com/simple",
    )
    assert found["x"].origin == "git"


THREE_SOURCES = '[project]\nname = "shop"\ndependencies = ["plain", "forked", "near"]\n'
PDM_LOCK = f"""[metadata]
groups = ["default"]
lock_version = "4.5.0"

[[package]]
name = "plain"
version = "1.2"
dependencies = [
    "forked>=1",
]
files = [
    {{file = "plain-1.2.tar.gz", hash = "sha256:{"b" * 64}"}},
]

[[package]]
name = "forked"
version = "2.0"
git = "https://example.com/forked.git"

[[package]]
name = "near"
version = "0.1"
path = "../near"
"""
PYLOCK = f"""lock-version = "1.0"

[[packages]]
name = "plain"
version = "1.2"
index = "{PUBLIC_INDEX}"

[[packages.wheels]]
url = "https://example.com/plain-1.2-py3-none-any.whl"

[packages.wheels.hashes]
sha256 = "{"b" * 64}"

[[packages]]
name = "forked"
version = "2.0"
vcs = {{ type = "git", url = "https://example.com/forked.git", commit-id = "abc" }}

[[packages]]
name = "near"
version = "0.1"
directory = {{ path = "../near" }}
"""


@pytest.mark.parametrize(
    ("folder", "name", "lock"),
    [
        ("", "pdm.lock", PDM_LOCK),
        ("pylockd/", "pdm.lock", PDM_LOCK),
        ("", "pylock.toml", PYLOCK),
        ("", "pylock.prod.toml", PYLOCK),
    ],
    ids=["pdm", "in a folder named like pylock", "pylock", "named pylock"],
)
def test_pdm_and_pylock_give_versions_origins_and_hashes(git_repo, folder, name, lock):
    files = {f"{folder}pyproject.toml": THREE_SOURCES, folder + name: lock}

    assert versions_of(git_repo, files) == {"plain": "1.2", "forked": "2.0", "near": "0.1"}
    assert origins_of(git_repo, {}) == {"plain": "registry", "forked": "git", "near": "path"}
    assert lock_hashes(Repository(git_repo.path), "pypi", "plain", "1.2") == ["sha256:" + "b" * 64]
