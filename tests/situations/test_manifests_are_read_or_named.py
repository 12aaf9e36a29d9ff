"""Each part of a manifest is either read, or named under "Not covered" with its file and line."""

import cProfile
import json

import pytest

from nodes.common.evidence import EvidenceLog
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.inventory import read_inventory
from nodes.repository.repository import Repository
from tests.support.project import dependencies_of


def read(git_repo, files):
    """Return each dependency's version, and what was not covered."""
    git_repo.write(files)
    evidence_log = EvidenceLog()
    found = read_inventory(ProjectFiles(Repository(git_repo.path), evidence_log)).dependencies()
    return {each.name: each.version for each in found}, evidence_log.not_covered


def setup_py(arguments, before=""):
    return {"setup.py": f"from setuptools import setup\n{before}\nsetup({arguments})\n"}


def pyproject(tables):
    return {"pyproject.toml": f'[project]\nname = "shop"\n{tables}\n'}


def gradle(statements, before=""):
    return {"build.gradle": f"{before}\ndependencies {{\n{statements}\n}}\n"}


def pom(body, name="shop"):
    return f"<project><groupId>own</groupId><artifactId>{name}</artifactId><version>1</version>\n{body}</project>"


def maven_dependencies(*coordinates):
    template = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
    return f"<dependencies>{''.join(template.format(*each.split(':')) for each in coordinates)}</dependencies>"


def csproj(body):
    return f"<Project>\n{body}</Project>"


def gemfile(text, included="Gemfile.common"):
    return {"Gemfile": text, included: 'gem "kit"\n', "Gemfile.lock": "GEM\n  specs:\n    kit (2.0.0)\n"}


KIT_REFERENCE = '<ItemGroup><PackageReference Include="kit" Version="2.0.0" /></ItemGroup>'

FORMS_OF_KIT = {
    "eval_gemfile": gemfile('eval_gemfile "Gemfile.common"\n'),
    "eval_gemfile in a folder": gemfile("eval_gemfile File.expand_path('gems/web.rb', __dir__)\n", "gems/web.rb"),
    "eval_gemfile if it exists": gemfile('eval_gemfile("#{__dir__}/Gemfile.common") if File.exist?("x")\n'),
    "instance_eval": gemfile("instance_eval File.read(File.join(File.dirname(__FILE__), 'Gemfile.common'))\n"),
    "Gemfiles that include each other": gemfile('eval_gemfile "a.rb"\n')
    | {"a.rb": 'eval_gemfile "Gemfile"\neval_gemfile "Gemfile.common"\n'},
    "a gem's computed version, locked": gemfile('gem "kit", ENV.fetch("KIT", "1.0.0")\n'),
    "a split string": setup_py('install_requires=[] + """\nkit==2.0.0\n""".split()'),
    "stripped lines": setup_py("install_requires=NEEDS.strip().splitlines()", 'NEEDS = """\n# Web\nkit == 2.0.0\n"""'),
    "dict()": setup_py("extras_require=dict(web=[*BASE])", 'BASE: list = ["kit==2.0.0"]'),
    "keywords in a dictionary": setup_py(
        "**ARGUMENTS", 'ARGUMENTS = dict(name=NAME, install_requires=("kit==2.0.0",))'
    ),
    "a joined string": setup_py('install_requires=["kit==" + VERSION]', 'VERSION = "2.0.0"'),
    "a Hatch environment": pyproject('[tool.hatch.envs.default]\ndependencies = ["kit==2.0.0"]'),
    "Hatch's extra dependencies": pyproject('[tool.hatch.envs.lint]\nextra-dependencies = ["kit==2.0.0"]'),
    "hatch.toml": {"hatch.toml": '[envs.test]\ndependencies = ["kit==2.0.0"]\n'},
    "Rye": pyproject('[tool.rye]\ndev-dependencies = ["kit==2.0.0"]'),
    "Flit": {"pyproject.toml": '[tool.flit.metadata]\nrequires = ["kit ==2.0.0"]\n'},
    "a Pipfile's extra": {"Pipfile": '[packages]\n"kit[web]" = "==2.0.0"\n'},
    "a Pipfile's category": {"Pipfile": '[docs]\nkit = "==2.0.0"\n[scripts]\ntest = "pytest"\n'},
    "an extra's file": {
        "setup.cfg": "[options]\n[options.extras_require]\nweb = file: web.txt\n",
        "web.txt": "kit==2.0.0",
    },
    "an imported reference": {"A.csproj": csproj('<Import Project="web.props" />'), "web.props": csproj(KIT_REFERENCE)},
    "Cargo's older spelling": {"Cargo.toml": '[dev_dependencies]\nkit = "=2.0.0"\n'},
}


@pytest.mark.parametrize("files", FORMS_OF_KIT.values(), ids=FORMS_OF_KIT)
def test_a_less_common_form_is_read(git_repo, files):
    assert read(git_repo, files) == ({"kit": "2.0.0"}, [])


@pytest.mark.parametrize(
    "files",
    [
        gradle('implementation "org:kit_$scala:$kit"', 'ext {\n scala = "2.13"\n kit = "2.0.0"\n}'),
        gradle('implementation("org:kit_${scala}:2.0.0")') | {"gradle.properties": "scala=2.13\n"},
        gradle('api group: "org", name: "kit_${versions.scala}", version: "2.0.0"', 'ext.versions = [scala: "2.13"]'),
        gradle('implementation "$owner:kit_2.13:2.0.0"', 'def owner = "org"'),
        gradle("implementation 'org:kit_2.13:' + kit", "def kit = '2.0.0'\n// kit = '1.0.0'"),
    ],
)
def test_variables_in_a_gradle_coordinate_are_filled_in(git_repo, files):
    assert read(git_repo, files) == ({"org:kit_2.13": "2.0.0"}, [])


def test_a_custom_gradle_configuration_gives_a_development_dependency(git_repo):
    found, _ = dependencies_of(git_repo, gradle('checkstyle("org:kit:2.0.0")'))

    assert found["org:kit"].development is True


def test_an_included_gem_is_cited_in_its_own_file_and_keeps_its_group(git_repo):
    found, _ = dependencies_of(git_repo, gemfile('group :test do\n  eval_gemfile "Gemfile.common"\nend\n'))

    assert (found["kit"].manifest, found["kit"].line) == ("Gemfile.common", 1)
    assert found["kit"].development is True


@pytest.mark.parametrize("second", ["v1.2.0", "v1.2.0 // indirect"])
def test_a_go_module_that_is_required_twice_has_the_higher_version(git_repo, second):
    files = {"go.mod": f"module shop\nrequire a.test/kit v1.10.0\nrequire a.test/kit {second}\n"}

    assert read(git_repo, files) == ({"a.test/kit": "v1.10.0"}, [])


NOT_UNDERSTOOD = [
    ("requirements.txt:2", {"requirements.txt": "\ngit+https://git.test/acme/kit.git@v2\n"}),
    ("requirements.txt:1", {"requirements.txt": "kit-2.0.0-py3-none-any.whl\n"}),
    ("requirements.txt:1", {"requirements.txt": "-r https://files.test/base.txt\n"}),
    ("requirements.txt:1", {"requirements.txt": "--requirement missing.txt\n"}),
    ("requirements.txt:1", {"requirements.txt": "-e ../elsewhere\n"}),
    ("pyproject.toml:4", pyproject('dependencies = [\n"kit=2",\n]')),
    ("pyproject.toml:3", pyproject('dynamic = ["dependencies"]')),
    ("pyproject.toml:3", pyproject('[tool.pixi.pypi-dependencies]\nkit = "*"')),
    ("pyproject.toml:4", pyproject('[tool.setuptools.dynamic]\ndependencies = {file = "missing.txt"}')),
    ("environment.yml:3", {"environment.yml": "dependencies:\n- pip:\n  - git+https://git.test/kit\n"}),
    ("setup.py:3", setup_py('install_requires=[f"kit=={VERSION}"]')),
    ("setup.py:3", setup_py('install_requires=["kit" + suffix()]')),
    ("setup.py:3", setup_py("**arguments()")),
    ("setup.py:4", setup_py("install_requires=NEEDS", 'NEEDS = []\nif OLD:\n    NEEDS.append("kit")')),
    ("package.json:2", {"package.json": '{\n"dependencies": ["kit"]}'}),
    ("package.json:2", {"package.json": '{\n"a" 1}'}),
    ("go.mod:2", {"go.mod": "module shop\nreplace a.test/kit v2\n"}),
    ("Cargo.toml:1", {"Cargo.toml": 'dependencies = ["kit"]\n'}),
    ("Cargo.toml:1", {"Cargo.toml": '[replace]\n"kit:2.0.0" = { path = "kit" }\n'}),
    ("Gemfile:2", {"Gemfile": "%w[a b].each do |name|\n  gem name\nend\n"}),
    ("Gemfile:1", {"Gemfile": 'gem "kit-#{adapter}"\n'}),
    ("Gemfile:1", {"Gemfile": 'gem "kit-" + adapter\n'}),
    ("Gemfile:1", {"Gemfile": 'Dir["plugins/*/Gemfile"].each { |file| eval_gemfile file }\n'}),
    ("a.gemspec:1", {"a.gemspec": 's.add_dependency "kit-#{adapter}"\n'}),
    ("build.gradle:3", gradle('implementation "org:kit_$unknown:2.0.0"')),
    ("build.gradle:3", gradle('implementation "org:kit_" + scala + ":2.0.0"')),
    ("build.gradle:3", gradle("implementation kitFor('web')")),
    ("build.gradle:4", gradle('if (web) {\n  add(target, "org:kit:2.0.0")\n}')),
    ("build.gradle:1", {"build.gradle": 'apply from: "https://files.test/shared.gradle"\n'}),
    ("pom.xml:2", {"pom.xml": pom(maven_dependencies("org:kit_${scala}:2.0.0"))}),
    ("composer.json:2", {"composer.json": '{"extra": {\n"merge-plugin": {"include": ["a/composer.json"]}}}'}),
    ("composer.json:2", {"composer.json": '{"require": {\n"kit": "^2"}}'}),
    ("A.csproj:2", {"A.csproj": csproj('<PackageReference Include="Kit.$(Flavor)" Version="2.0.0" />')}),
    ("A.csproj:2", {"A.csproj": csproj('<Import Project="$(Root)web.props" />'), "web.props": csproj(KIT_REFERENCE)}),
]


@pytest.mark.parametrize(("place", "files"), NOT_UNDERSTOOD)
def test_what_is_not_understood_is_named_and_gives_no_dependency(git_repo, place, files):
    assert read(git_repo, files) == ({}, [f"dependencies not understood at {place}"])


@pytest.mark.parametrize(
    ("place", "name", "files"),
    [
        ("package.json:1", "kit", {"package.json": '{"dependencies": {"kit": "catalog:"}}'}),
        ("yarn.lock:1", "kit", {"package.json": '{"dependencies": {"kit": "^2"}}', "yarn.lock": "# Empty\n"}),
        ("Cargo.toml:2", "kit", {"Cargo.toml": "[dependencies]\nkit.workspace = true\n"}),
        ("Gemfile:1", "kit", {"Gemfile": 'gem "kit", ENV.fetch("KIT", "1.0.0")\n'}),
        ("build.gradle:3", "org:kit", gradle('implementation "org:kit:$unknown"')),
        ("pom.xml:2", "org:kit", {"pom.xml": pom(maven_dependencies("org:kit:${unknown}"))}),
        ("A.csproj:2", "Kit", {"A.csproj": csproj('<PackageReference Include="Kit" Version="$(Unknown)" />')}),
    ],
)
def test_a_version_that_is_not_understood_is_named_and_not_guessed(git_repo, place, name, files):
    assert read(git_repo, files) == ({name: None}, [f"dependencies not understood at {place}"])


def test_denos_lock_file_is_named(git_repo):
    _, not_covered = read(git_repo, {"deno.lock": '{"version": "5"}'})

    assert not_covered == ["the dependencies in deno.lock (Blueprint does not read that kind of file)"]


ORDINARY_GRADLE = """
    def unit = "5.1"
    checkstyle "org:style:1.0"
    implementation project(':core')
    implementation(project(path: ':core', configuration: 'shadow'))
    implementation fileTree(dir: 'libs', include: ['*.jar'])
    implementation(platform("org:bom:1.0"))
    testImplementation(kotlin("test"))
    implementation('org:web:1.0') {
        exclude group: 'org', module: 'log'
    }
    implementation 'org:native:1.0:linux@jar'
    testImplementation(
        "org:unit:$unit",
    )
"""


def test_ordinary_manifests_leave_nothing_uncovered(git_repo):
    files = {
        **gradle(ORDINARY_GRADLE),
        **pyproject('[build-system]\nrequires = ["hatchling"]\n[dependency-groups]\na = [{include-group = "b"}]'),
        **setup_py('name=NAME, version=version(), install_requires=open("requirements.txt").readlines()'),
        "requirements.txt": "--pre\n-e .[test]\n./lib\n-r base.txt  # Shared\n",
        "base.txt": "kit\n",
        "lib/pyproject.toml": "",
        "Gemfile": 'gemspec\ngem "a", "~> 1.0", require: false # A gem we load\ngem("b", :require => "b/c") if ENV["B"]\n',
        "a.gemspec": 's.add_dependency(%q<c>.freeze, [">= 1".freeze, "< 2"])\n',
        "composer.json": '{"require": {"php": "^8", "ext-json": "*"}, "require-dev": []}',
        "A.csproj": csproj('<Import Project="$(MSBuildToolsPath)\\Microsoft.CSharp.targets" />'),
    }

    assert read(git_repo, files)[1] == []


def test_the_brief_names_all_the_places_in_one_entry(brief_for):
    files = {"app.py": "print(1)\n", "requirements.txt": "git+https://git.test/kit\n", "Gemfile": "\ngem name\n"}

    brief = brief_for(files, "Add logging")

    assert "dependencies not understood at Gemfile:2 and requirements.txt:1" in brief.coverage.not_covered


def maven_workspace(names):
    modules = "".join(f"<module>{name}</module>" for name in names)
    managed = maven_dependencies(*(f"org:{name}-kit:1" for name in names))
    parent = "<parent><groupId>own</groupId><artifactId>shop</artifactId></parent>"
    root = pom(f"<modules>{modules}</modules><dependencyManagement>{managed}</dependencyManagement>")
    return {"pom.xml": root} | {f"{n}/pom.xml": pom(parent + maven_dependencies(f"org:{n}-kit:"), n) for n in names}


def gradle_workspace(names):
    return {
        "settings.gradle": "".join(f"include '{name}'\n" for name in names),
        "gradle/libs.versions.toml": "[libraries]\n" + "".join(f'{name} = "org:{name}:1"\n' for name in names),
    } | {f"{name}/build.gradle": f"dependencies {{\n api libs.{name}\n}}\n" for name in names}


def go_workspace(names):
    modules = {f"{name}/go.mod": f"module {name}\nrequire a.test/kit v1.0.0\n" for name in names}
    return {"go.work": "".join(f"use ./{name}\n" for name in names)} | modules


def dotnet_workspace(names):
    versions = "".join(f'<PackageVersion Include="{name}.Kit" Version="1.0" />' for name in names)
    return {
        "Shop.sln": "".join(f'"{name}\\{name}.csproj"\n' for name in names),
        "Directory.Packages.props": csproj(versions),
    } | {f"{name}/{name}.csproj": csproj(f'<PackageReference Include="{name}.Kit" />') for name in names}


def cargo_workspace(names):
    shared = "".join(f'{name}-kit = "1"\n' for name in names)
    crates = {f"{n}/Cargo.toml": f'[package]\nname = "{n}"\n[dependencies]\n{n}-kit.workspace = true\n' for n in names}
    return {"Cargo.toml": f"[workspace]\nmembers = {json.dumps(names)}\n[workspace.dependencies]\n{shared}"} | crates


def npm_workspace(names):
    root = {"workspaces": names, "catalog": {f"{name}-kit": "1.0.0" for name in names}}
    packages = {f"{name}/package.json": json.dumps({"dependencies": {f"{name}-kit": "catalog:"}}) for name in names}
    return {"package.json": json.dumps(root)} | packages


def uv_workspace(names):
    sources = "".join(f"{name} = {{ workspace = true }}\n" for name in names)
    root = pyproject(f"[tool.uv.workspace]\nmembers = {json.dumps(names)}\n[tool.uv.sources]\n{sources}")
    return root | {f"{name}/pyproject.toml": f'[project]\nname = "{name}"\ndependencies = ["kit"]\n' for name in names}


@pytest.mark.parametrize(
    "workspace",
    [maven_workspace, gradle_workspace, go_workspace, dotnet_workspace, cargo_workspace, npm_workspace, uv_workspace],
)
def test_the_work_of_reading_a_workspace_grows_in_line_with_its_size(git_repo, workspace):
    def calls_to_read(size):
        git_repo.write(workspace([f"part{number}" for number in range(size)]))
        files = ProjectFiles(Repository(git_repo.path), EvidenceLog())
        with cProfile.Profile() as profile:
            inventory = read_inventory(files)
        assert [len(packages) for packages in inventory.members.values()] == [size]
        return sum(entry.callcount for entry in profile.getstats())

    calls_to_read(2)  # The first reading also compiles patterns and loads tables.

    assert 11 * calls_to_read(20) > calls_to_read(200)
