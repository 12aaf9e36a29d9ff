"""The version that the project really uses."""

import json

import pytest

from nodes.common.evidence import EvidenceLog
from nodes.common.versions import newest, range_allows
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.inventory import read_inventory
from nodes.repository.repository import Repository
from tests.support.project import dependencies_of, origins_of, versions_of


def package(ranges, **more):
    return json.dumps({"dependencies": ranges, **more})


def npm_lock(version):
    return json.dumps({"lockfileVersion": 3, "packages": {"node_modules/kit": {"version": version}}})


def toml_lock(*entries, key="package"):
    return "\n".join(f'[[{key}]]\nname = "kit"\nversion = "{version}"\n{more}\n' for version, more in entries)


def project(*requirements, more=""):
    return f'[project]\nname = "shop"\ndependencies = {json.dumps(requirements)}\n{more}'


def pom(name, body):
    return f"<project><groupId>own</groupId><artifactId>{name}</artifactId><version>1</version>{body}</project>"


def managing(*entries):
    return f"<dependencyManagement><dependencies>{''.join(entries)}</dependencies></dependencyManagement>"


def kit(version=""):
    stated = f"<version>{version}</version>" * bool(version)
    return f"<dependency><groupId>org</groupId><artifactId>kit</artifactId>{stated}</dependency>"


def bom(name):
    return f"<dependency><groupId>own</groupId><artifactId>{name}</artifactId><scope>import</scope></dependency>"


def msbuild(body):
    return f"<Project>{body}</Project>"


def versioned(version, condition=""):
    return f'<ItemGroup Condition="{condition}"><PackageVersion Include="kit" Version="{version}" /></ItemGroup>'


USES_KIT = f"<dependencies>{kit()}</dependencies>"
REFERENCE = '<ItemGroup><PackageReference Include="kit" Version="$(Kit)" /></ItemGroup>'
PROPERTY = "<PropertyGroup><Kit>2.0.0</Kit></PropertyGroup>"
NET_8 = '<PropertyGroup><TargetFramework>net8.0</TargetFramework></PropertyGroup><ItemGroup><PackageReference Include="kit" /></ItemGroup>'
YARN_1 = 'kit@^2.0.0:\n  version "2.9.0"\n'
BERRY = '__metadata:\n  version: 8\n\n{}\n  version: 2.0.0\n  resolution: "kit@npm:2.0.0"\n'
REGISTRY, GO = 'source = "registry+https://example.com/index"', "module shop\n\nrequire example.com/kit v{}\n\n"
CRATE = '[package]\nname = "shop"\n\n[dependencies]\nkit = "{}"\n'
OLD, NEW = "python_full_version < '3.10'", "python_full_version >= '3.10'"
ARCHIVE = "https://example.com/kit.tgz"

SITUATIONS = {
    "a folder named like a demo": {"shop-demo/package.json": package({"kit": "2.0.0"}), "shop-demo/index.js": "x()\n"},
    "a folder of templates": {"templates/requirements.txt": "kit==2.0.0\n", "templates/app.py": "x()\n"},
    "a service named sandbox": {"sandbox/package.json": package({"kit": "2.0.0"}), "sandbox/run.js": "x()\n"},
    "only examples": {"examples/requirements.txt": "kit==2.0.0\n", "examples/app.py": "x()\n"},
    "-r": {"requirements.txt": "-r base.txt\n", "base.txt": "kit==2.0.0\n"},
    "--requirement, nested": {
        "requirements.txt": "--requirement=deps/a.pip\n",
        "deps/a.pip": "-rb.pip\n",
        "deps/b.pip": "kit==2.0.0\n-r a.pip\n",
    },
    "-c": {"requirements.txt": "-c pins.txt\nkit\n", "pins.txt": "kit==2.0.0\n"},
    "setuptools' file": {
        "pyproject.toml": '[project]\nname = "shop"\ndynamic = ["dependencies"]\n[tool.setuptools.dynamic]\ndependencies = {file = ["deps.txt"]}\n',
        "deps.txt": "kit==2.0.0\n",
    },
    "setup.cfg's file": {"setup.cfg": "[options]\ninstall_requires = file: deps.txt\n", "deps.txt": "kit==2.0.0\n"},
    "setup.py's file": {
        "setup.py": 'import setuptools\nsetuptools.setup(install_requires=open("deps.txt").readlines())\n',
        "deps.txt": "kit==2.0.0\n",
    },
    "an import": {"A.csproj": msbuild(f'<Import Project="v.props" />{REFERENCE}'), "v.props": msbuild(PROPERTY)},
    "an import from above": {
        "a/A.csproj": msbuild(REFERENCE),
        "Directory.Build.props": msbuild('<Import Project="$(MSBuildThisFileDirectory)eng\\v.props" />'),
        "eng/v.props": msbuild(PROPERTY),
    },
    "a condition": {
        "A.csproj": msbuild(NET_8),
        "Directory.Packages.props": msbuild(
            versioned("2.0.0", "'$(TargetFramework)' == 'net8.0'")
            + versioned("3.0.0", "'$(TargetFramework)' == 'net9.0'")
        ),
    },
    "a method in a condition": {
        "A.csproj": msbuild(NET_8),
        "Directory.Packages.props": msbuild(
            versioned("2.0.0") + versioned("1.0.0", "$(TargetFramework.StartsWith('net4'))")
        ),
    },
    "another manager's lock": {
        "package.json": package({"kit": "^2.0.0"}, packageManager="npm@10.8.0"),
        "package-lock.json": npm_lock("2.0.0"),
        "yarn.lock": YARN_1,
    },
    "a lock that does not fit": {
        "package.json": package({"kit": "~2.0.0"}),
        "package-lock.json": npm_lock("2.0.0"),
        "yarn.lock": YARN_1,
    },
    "Poetry's lock beside uv's": {
        "pyproject.toml": project("kit", more="[tool.uv]\n"),
        "uv.lock": toml_lock(("2.0.0", "")),
        "poetry.lock": toml_lock(("1.0.0", "")),
    },
    "an override": {
        "package.json": package({"kit": "^1.0.0"}, overrides={"kit": "2.0.0"}),
        "package-lock.json": npm_lock("2.0.0"),
    },
    "a crate from git too": {
        "Cargo.toml": CRATE.format("2"),
        "Cargo.lock": toml_lock(("2.0.0", REGISTRY), ("2.0.1", 'source = "git+https://example.com/kit#0a"')),
    },
    "a crate's own list": {
        "Cargo.toml": CRATE.format(">=1"),
        "Cargo.lock": toml_lock(("2.0.0", REGISTRY), ("3.0.0", REGISTRY))
        + '[[package]]\nname = "shop"\ndependencies = ["kit 2.0.0"]\n',
    },
    "uv's markers": {
        ".python-version": "3.9\n",
        "pyproject.toml": project("kit"),
        "uv.lock": toml_lock(
            ("2.0.0", f'resolution-markers = [\n    "{OLD}",\n]'), ("3.0.0", f'resolution-markers = ["{NEW}"]')
        ),
    },
    "pylock's markers": {
        ".tool-versions": "python 3.9.2\n",
        "pyproject.toml": project("kit"),
        "pylock.toml": toml_lock(("2.0.0", f'marker = "{OLD}"'), ("3.0.0", f'marker = "{NEW}"'), key="packages"),
    },
    "a requirement's marker": {
        ".python-version": "3.12\n",
        "requirements.txt": f"kit==2.0.0 ; {NEW}\nkit==1.0.0 ; {OLD}\n",
    },
    "a replacement of another version": {
        "go.mod": GO.format("2.0.0") + "replace example.com/kit v0.1.0 => example.com/fork v1.4.5\n"
    },
    "a replacement of this version": {
        "go.mod": GO.format("1.0.0")
        + "replace (\n\texample.com/kit v1.0.0 => example.com/kit v2.0.0\n\texample.com/kit => example.com/kit v3.0.0\n)\n"
    },
    "a workspace's replacement": {
        "go.work": "use ./a\n\nreplace example.com/kit => example.com/kit v2.0.0\n",
        "a/go.mod": GO.format("1.0.0"),
    },
    "a workspace's over a module's": {
        "go.work": "use .\nreplace example.com/kit => example.com/kit v2.0.0\n",
        "go.mod": GO.format("1.0.0") + "replace example.com/kit => ../kit\n",
    },
    "buildSrc": {
        "build.gradle.kts": "dependencies {\n    implementation(Libs.kit)\n}\n",
        "buildSrc/src/main/kotlin/Libs.kt": 'object Versions { const val kit = "2.0.0" }\nobject Libs { const val kit = "org:kit:${Versions.kit}" }\n',
    },
    "a Groovy map": {
        "build.gradle": 'ext.deps = [kit: "org:kit:2.0.0"]\ndependencies {\n  implementation deps.kit\n}\n'
    },
    "a local value": {"build.gradle.kts": 'val kit = "org:kit:2.0.0"\ndependencies {\n    implementation(kit)\n}\n'},
    "a plugin's variable": {
        "build.gradle.kts": 'plugins {\n    val kitVersion = "2.0.0"\n    id("org.acme.kit") version kitVersion\n}\n'
    },
    "a second line": {"build.gradle": 'dependencies {\n  implementation "org:other:1.0",\n    "org:kit:2.0.0"\n}\n'},
    "a second argument": {"build.gradle": "dependencies {\n  implementation 'org:other:1.0', 'org:kit:2.0.0'\n}\n"},
    "a call over several lines": {
        "build.gradle": "dependencies {\n  implementation(\n    'org:other:1.0',\n    'org:kit:2.0.0'\n  )\n}\n"
    },
    "after a catalog's entry": {"build.gradle": "dependencies {\n  api project(':a'), 'org:kit:2.0.0'\n}\n"},
    "an own BOM": {
        "bom/pom.xml": pom("bom", managing(kit("2.0.0"))),
        "app/pom.xml": pom("app", managing(bom("bom")) + USES_KIT),
    },
    "a BOM's property": {
        "bom/pom.xml": pom("bom", "<properties><k>2.0.0</k></properties>" + managing(kit("${k}"))),
        "app/pom.xml": pom("app", managing(bom("bom")) + USES_KIT),
    },
    "a BOM of BOMs": {
        "a/pom.xml": pom("a", managing(bom("b"))),
        "b/pom.xml": pom("b", managing(kit("2.0.0"), bom("a"))),
        "app/pom.xml": pom("app", managing(bom("a")) + USES_KIT),
    },
    "a parent elsewhere": {
        "parent/pom.xml": pom("base", managing(kit("2.0.0"))),
        "app/pom.xml": pom("app", f"<parent><artifactId>base</artifactId></parent>{USES_KIT}"),
    },
    "-C": {"requirements.txt": "kit==2.0.0 -C jpeg=enable\n"},
    "a continued line": {"requirements.txt": "kit \\\n  ==2.0.0 \\\n  --hash=sha256:ab\n"},
    "a pin among bounds": {"requirements.txt": "kit[a, b] (>=1, ==2.0.0)\n"},
    "a tab before the comment": {"requirements.txt": "kit == 2.0.0\t# why\n"},
    "conda's pip list": {"environment.yml": "dependencies:\n  - python=3.11\n  - pip:\n      - kit==2.0.0\n"},
    "conda's own list": {"environment.yaml": "dependencies:\n  - conda-forge::kit=2.0.0=py311_0\n"},
    "Yarn's quoted fields": {
        "package.json": package({"kit": "^2.0.0"}),
        "yarn.lock": '"kit@^2.0.0":\n  "integrity" "sha512-AAAA"\n  "version" "2.0.0"\n',
    },
    "Yarn's joined keys": {
        "package.json": package({"kit": "^2.0.0"}),
        "yarn.lock": '"kit@>=1", "kit@^2.0.0":\r\n  "version" "2.0.0"\r\n  dependencies:\r\n    "version" "^9"\r\n',
    },
    "Yarn's long keys": {
        "package.json": package({"kit": "^2.0.0"}),
        "yarn.lock": BERRY.format('? "kit@npm:^1.0.0 || ^2.0.0, kit@npm:^2.0.0"\n:'),
    },
    "Yarn's YAML": {"package.json": package({"kit": "^2.0.0"}), "yarn.lock": BERRY.format("'kit@npm:^2.0.0':")},
    "pnpm 9's archive": {
        "package.json": package({"kit": ARCHIVE}),
        "pnpm-lock.yaml": f"importers:\n  .:\n    dependencies:\n      kit:\n        version: {ARCHIVE}\npackages:\n  kit@{ARCHIVE}:\n    resolution: {{tarball: {ARCHIVE}}}\n    version: 2.0.0\n",
    },
    "pnpm 6's archive": {
        "package.json": package({"kit": ARCHIVE}),
        "pnpm-lock.yaml": f"dependencies:\n  kit:\n    version: '@example.com/kit.tgz'\npackages:\n  '@example.com/kit.tgz':\n    resolution: {{tarball: {ARCHIVE}}}\n    name: kit\n    version: 2.0.0\n",
    },
    "pnpm's local archive": {
        "package.json": package({"kit": "file:kit.tgz"}),
        "pnpm-lock.yaml": "importers:\n  .:\n    dependencies:\n      kit:\n        version: file:kit.tgz\npackages:\n  kit@file:kit.tgz:\n    resolution: {tarball: file:kit.tgz}\n    version: 2.0.0\n",
    },
    "pnpm's repository": {
        "package.json": package({"kit": "a/kit"}),
        "pnpm-lock.yaml": "importers:\n  .:\n    dependencies:\n      kit:\n        version: git+ssh://example.com/kit#0a(react@18.0.0)\npackages:\n  kit@git+ssh://example.com/kit#0a:\n    resolution: {repo: 'git+ssh://example.com/kit'}\n    version: 2.0.0\n",
    },
}


@pytest.mark.parametrize("situation", SITUATIONS)
def test_the_version_in_use_is_given(git_repo, situation):
    versions = versions_of(git_repo, SITUATIONS[situation])

    assert [version.lstrip("v") for name, version in versions.items() if "kit" in name] == ["2.0.0"]


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({"package.json": package({"kit": "2.0.0"}), "package-lock.json": npm_lock("1.0.0")}, "2.0.0"),
        ({"pyproject.toml": project("kit>=2"), "uv.lock": toml_lock(("1.0.0", ""))}, None),
        ({"Cargo.toml": CRATE.format("2"), "Cargo.lock": toml_lock(("1.0.0", REGISTRY))}, None),
        ({"Gemfile": "gem 'kit', '~> 2.0'\n", "Gemfile.lock": "GEM\n  specs:\n    kit (1.0.0)\n"}, None),
    ],
)
def test_a_lock_that_the_manifest_rules_out_is_named_and_not_believed(git_repo, files, version):
    found, [warning] = dependencies_of(git_repo, files)

    assert (found["kit"].version, "is out of date: it locks kit at 1.0.0" in warning) == (version, True)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("mix.exs", "defp deps, do: []\n"),
        ("app/pubspec.yaml", "name: app\n"),
        ("build.gradle.kts", "dependencies {\n    implementation(Catalog.Http.client)\n}\n"),
        ("setup.py", "import setuptools\nsetuptools.setup(install_requires=compute())\n"),
    ],
)
def test_a_manifest_that_is_not_understood_is_named(git_repo, path, text):
    git_repo.write({path: text})
    read_inventory(ProjectFiles(Repository(git_repo.path), evidence_log := EvidenceLog()))

    assert [path in entry for entry in evidence_log.not_covered] == [True]


@pytest.mark.parametrize(
    "files",
    [
        {
            "requirements.txt": "-r index.txt\nkit==2.0.0\n",
            "index.txt": "--index-url https://pkgs.example.com/simple\n",
        },
        {"requirements.txt": "-i https://pkgs.example.com/simple\n-r base.txt\n", "base.txt": "kit==2.0.0\n"},
        {"requirements.txt": "--no-index\n--find-links wheels\nkit==2.0.0\n"},
        {"requirements.txt": "kit==2.0.0\n", "pip.conf": "[global]\nindex-url = https://pkgs.example.com/simple\n"},
        {
            "pyproject.toml": project("kit"),
            "pip.conf": "[global]\nextra-index-url =\n  https://pkgs.example.com/simple\n",
        },
        {"app/requirements.txt": "kit==2.0.0\n", "libs/kit/pyproject.toml": '[project]\nname = "kit"\n'},
        {"app/package.json": package({"kit": "^2.0.0"}), "libs/kit/package.json": '{"name": "kit"}'},
        {"app/package.json": package({"kit": "^2.0.0"}), ".npmrc": "registry=https://pkgs.example.com/npm/\n"},
    ],
)
def test_a_private_package_is_not_taken_for_the_public_one(git_repo, files):
    assert origins_of(git_repo, files)["kit"] in ("other index", "workspace")


@pytest.mark.parametrize(
    ("ecosystem", "declared", "version", "expected"),
    [
        ("npm", "~>1.2", "1.2.3", True),
        ("gem", "~> 1.2", "1.9.0", True),
        ("gem", "~> 1.2.0, >= 1.2.4", "1.3.0", False),
        ("cargo", "0.4", "0.4.9", True),
        ("cargo", ">=1, <2", "2.0.0", False),
        ("composer", "~1.2|^3.0", "1.9.0", True),
    ],
)
def test_each_ecosystems_ranges(ecosystem, declared, version, expected):
    assert range_allows(ecosystem, declared, version) is expected


def test_pre_releases_are_ordered_by_their_numbers():
    assert newest(["1.0.0-beta.10", "1.0.0-beta.9", "1.0.0-alpha.11"]) == "1.0.0-beta.10"
