"""The name of a package that may be private reaches no public index. A mirror on loopback replaces that index."""

import json
import shutil
from contextlib import nullcontext

import pytest

from nodes.passages.source import SourceUnavailable
from nodes.project.ecosystems.inventory import private_source
from nodes.repository.repository import Repository
from nodes.research.topics import LibraryTopics
from state.scout import ScoutReport
from tests.support.mirrors import PROGRAMS, Mirrors
from tests.support.package_index import PackageIndex
from tests.support.package_source import README, search, topic
from tests.support.project import PUBLIC_INDEX, origins_of
from tests.support.running import run, statuses

OURS = "https://packages.example.test/ours"
NAMES = {
    "pypi": "billing",
    "npm": "@acme/billing",
    "go": "example.test/acme/billing",
    "cargo": "billing",
    "gem": "billing",
    "composer": "acme/billing",
    "maven": "com.acme:billing",
    "nuget": "Acme.Billing",
}
# None of these is a real host. They have the shape by which a public index is known.
PUBLIC_CRATES = "registry+https://github.com/rust-lang/example-index"
PUBLIC_GEMS = "https://rubyexample.org"
PUBLIC_COMPOSER = "https://packagistexample.org/downloads/"
PUBLIC_MAVEN = "https://repo.mavenexample.org/maven2"
PUBLIC_NUGET = "https://api.nugetexample.org/v3/index.json"
PUBLIC_NPM = "https://registry.npmexample.org"

REQUIREMENTS = {"requirements.txt": "billing==1.0.0\n"}
PYPROJECT = '[project]\nname = "shop"\ndependencies = ["billing==1.0.0"]\n'
PYTHON_LOCK = f'[[package]]\nname = "billing"\nversion = "1.0.0"\nfiles = [{{hash = "sha256:{"0" * 64}"}}]\n'
PACKAGE = {"package.json": '{"dependencies": {"@acme/billing": "1.0.0"}}'}
GO_MOD = {"go.mod": "module example.test/shop\nrequire example.test/acme/billing v1.0.0\n"}
CRATE = {"Cargo.toml": '[package]\nname = "shop"\n[dependencies]\nbilling = "=1.0.0"\n'}
GEMSPEC = {"shop.gemspec": 'Gem::Specification.new do |s|\n  s.add_dependency "billing", "1.0.0"\nend\n'}
GRADLE = 'dependencies {\n  implementation("com.acme:billing:1.0.0")\n}\n'


def pom(more=""):
    name = "<groupId>com.acme</groupId><artifactId>billing</artifactId><version>1.0.0</version>"
    own = "<groupId>com.acme</groupId><artifactId>shop</artifactId>"
    return {"pom.xml": f"<project>{own}{more}<dependencies><dependency>{name}</dependency></dependencies></project>"}


def repositories(url):
    return f"<repositories><repository><id>ours</id><url>{url}</url></repository></repositories>"


def gradle(block):
    return {"build.gradle.kts": f"repositories {{\n  mavenCentral()\n  {block}\n}}\n{GRADLE}"}


def csproj(properties=""):
    items = '<ItemGroup><PackageReference Include="Acme.Billing" Version="1.0.0" /></ItemGroup>'
    return {"src/Shop/Shop.csproj": f"<Project><PropertyGroup>{properties}</PropertyGroup>{items}</Project>"}


def feed(value):
    return f"<configuration><packageSources><add key='a' value='{value}' /></packageSources></configuration>"


def composer(*sources, **locked):
    files = {"composer.json": json.dumps({"require": {"acme/billing": "1.0.0"}, "repositories": sources})}
    entry = {"name": "acme/billing", "version": "1.0.0"} | {key.replace("_", "-"): locked[key] for key in locked}
    return files | ({"composer.lock": json.dumps({"packages": [entry]})} if locked else {})


def cargo_lock(source):
    return {"Cargo.lock": f'[[package]]\nname = "billing"\nversion = "1.0.0"\nsource = "{source}"\n'}


def gem_lock(*remotes):
    return {
        "Gemfile.lock": "GEM\n" + "".join(f"  remote: {each}\n" for each in remotes) + "  specs:\n    billing (1.0.0)\n"
    }


def workflow(step):
    return {".github/workflows/ci.yml": f"jobs:\n  test:\n    steps:\n      - {step}\n"}


PRIVATE = {
    "pypi": [
        REQUIREMENTS | {"Dockerfile": f"RUN pip install --extra-index-url \\\n  {OURS} -r requirements.txt\n"},
        REQUIREMENTS | workflow("env:\n          PIP_EXTRA_INDEX_URL: ${{ secrets.INDEX }}"),
        REQUIREMENTS | {"Makefile": "login:\n\taws codeartifact login --tool pip\n"},
        REQUIREMENTS | {"tox.ini": f"[testenv]\nsetenv =\n  PIP_INDEX_URL = {OURS}\n"},
        REQUIREMENTS | {"api/requirements.txt": f"-i {OURS}\nother==1.0\n"},
        {"pyproject.toml": PYPROJECT, "requirements-dev.txt": f"--extra-index-url {OURS}\n"},
        {"pyproject.toml": f'{PYPROJECT}[[tool.poetry.source]]\nname = "ours"\nurl = "{OURS}"\n'},
        {"pyproject.toml": f'{PYPROJECT}[[tool.rye.sources]]\nname = "ours"\nurl = "{OURS}"\n'},
        {"pyproject.toml": f'{PYPROJECT}[[tool.pdm.source]]\nname = "ours"\nurl = "{OURS}"\n', "pdm.lock": PYTHON_LOCK},
        {"pyproject.toml": f'{PYPROJECT}[tool.uv.pip]\nextra-index-url = ["{PUBLIC_INDEX}", "{OURS}"]\n'},
        {
            "Pipfile": f'[[source]]\nname = "a"\nurl = "{PUBLIC_INDEX}"\n[[source]]\nname = "b"\nurl = "{OURS}"\n[packages]\nbilling = "==1.0.0"\n'
        },
        {"setup.py": f'setup(install_requires=["billing==1.0.0"], dependency_links=["{OURS}"])\n'},
        {"pyproject.toml": PYPROJECT, "requirements.txt": "billing @ git+https://example.test/billing.git\n"},
        {"environment.yml": f"dependencies:\n  - pip:\n    - --extra-index-url {OURS}\n    - billing==1.0.0\n"},
    ],
    "npm": [
        PACKAGE | {".npmrc": "@acme:registry=${OUR_REGISTRY}\n"},
        PACKAGE | {".npmrc": f"@acme:registry={OURS}\n", ".gitignore": ".npmrc\n"},
        PACKAGE | {".npmrc": "//packages.example.test/:_authToken=${TOKEN}\n"},
        PACKAGE | {"web/.npmrc": f"@acme:registry={OURS}\n"},
        PACKAGE | {"pnpm-workspace.yaml": f"registries:\n  '@acme': {OURS}\n"},
        PACKAGE | {".yarnrc.yml": "npmScopes: [broken\n"},
        PACKAGE | workflow(f"with:\n          registry-url: {OURS}"),
        PACKAGE | {"Dockerfile": f'RUN echo "@acme:registry={OURS}" >> .npmrc\n'},
        PACKAGE | {"ui/package.json": json.dumps({"name": "@acme/ui", "publishConfig": {"registry": OURS}})},
    ],
    "go": [
        GO_MOD | {"Makefile": "export GOPRIVATE := example.test/other,example.test/acme\n"},
        GO_MOD | {"Dockerfile": "ENV GOPRIVATE=*.test\n"},
        GO_MOD | workflow("env:\n          GOPRIVATE: example.test/${{ github.repository_owner }}"),
        GO_MOD | {"scripts/setup.sh": f"go env -w GOPROXY={OURS},direct\n"},
    ],
    "cargo": [
        CRATE | cargo_lock(f"sparse+{OURS}/"),
        {"Cargo.toml": '[package]\nname = "shop"\n[dependencies]\nother = "1"\n'} | cargo_lock(f"registry+{OURS}"),
        CRATE | {".cargo/config.toml": f'[registries.ours]\nindex = "{OURS}"\n'},
        CRATE | {".cargo/config.toml": '[patch.crates-io]\nbilling = { path = "../billing" }\n'},
        CRATE
        | cargo_lock(PUBLIC_CRATES)
        | {".cargo/config": f'[source.crates-io]\nreplace-with = "ours"\n[source.ours]\nregistry = "{OURS}"\n'},
        {"Cargo.toml": CRATE["Cargo.toml"] + '[patch.crates-io]\nbilling = { version = "1", registry = "ours" }\n'},
    ],
    "gem": [
        {"Gemfile": f'gem "billing", "1.0.0",\n  git: "{OURS}.git"\n'},
        {"Gemfile": 'git_source(:ours) { |name| name }\ngem "billing", "1.0.0", ours: "billing"\n'},
        {"Gemfile": 'source ENV.fetch("GEMS")\ngem "billing", "1.0.0"\n'},
        {"Gemfile": f'source "{OURS}"\nsource "{PUBLIC_GEMS}"\ngem "billing", "1.0.0"\n'},
        {"Gemfile": f'source("{OURS}") {{ gem "billing", "1.0.0" }}\n'},
        GEMSPEC | {"Gemfile": f'source "{OURS}"\ngemspec\n'},
        GEMSPEC | {"Gemfile": 'gemspec\ngem "billing", github: "acme/billing"\n'},
        GEMSPEC | gem_lock(OURS, PUBLIC_GEMS),
    ],
    "composer": [
        composer({"type": "composer", "url": OURS}),
        composer({"type": "composer", "url": "https://repo.packagistexample.com/acme/"}),
        composer({"type": "vcs", "url": "git@example.test:acme/billing.git"}),
        composer({"type": "artifact", "url": "zips/"}),
        composer({"type": "path", "url": "../billing"}),
        composer({"type": "package", "package": {"name": "acme/billing"}}),
        composer(dist={"type": "zip", "url": f"{OURS}/billing.zip"}),
        composer(notification_url=OURS),
        composer() | workflow(f"run: composer config repositories.ours composer {OURS}"),
    ],
    "maven": [
        pom(repositories("${our.repository}")),
        pom(f"<profiles><profile>{repositories(OURS)}</profile></profiles>"),
        pom("<parent><groupId>com.acme</groupId><artifactId>company</artifactId><version>3</version></parent>"),
        pom(f"<distributionManagement><repository><url>{OURS}</url></repository></distributionManagement>"),
        pom() | {".mvn/settings.xml": f"<settings><mirrors><mirror><url>{OURS}</url></mirror></mirrors></settings>"},
        pom() | {"parent/pom.xml": f"<project>{repositories(OURS)}</project>"},
        gradle("maven { url = uri(ourRepository) }"),
        gradle(f'maven {{\n credentials {{ username = user }}\n url = uri("{OURS}")\n }}'),
        gradle("mavenLocal()"),
        gradle('flatDir { dirs("libs") }'),
        gradle("ourRepository(project)"),
        gradle("") | {"settings.gradle": 'pluginManagement { repositories { maven { url "$ours" } } }\n'},
        gradle("") | {"gradle/repositories.gradle": "repositories.maven { url ours }\n"},
        gradle("") | {"buildSrc/src/main/kotlin/Ours.kt": "fun RepositoryHandler.ours() = maven(address)\n"},
        gradle("") | {"gradle/wrapper/gradle-wrapper.properties": f"distributionUrl={OURS}/gradle.zip\n"},
        {"build.gradle": f'apply from: "{OURS}/company.gradle"\n{GRADLE}'},
    ],
    "nuget": [
        csproj() | {"NuGet.Config": feed("./packages")},
        csproj() | {"nuget.config": feed(r"\\files\packages")},
        csproj() | {".nuget/NuGet.config": feed("%OUR_FEED%")},
        csproj(f"<RestoreSources>$(RestoreSources);{PUBLIC_NUGET};{OURS}</RestoreSources>"),
        csproj()
        | {
            "Directory.Build.props": "<Project><RestoreAdditionalProjectSources>$(Feed)</RestoreAdditionalProjectSources></Project>"
        },
        csproj() | workflow(f"run: dotnet nuget add source {OURS}"),
    ],
}
PUBLIC = {
    "pypi": [
        REQUIREMENTS | {"Dockerfile": f"# --index-url {OURS}\nRUN pip install --index-url {PUBLIC_INDEX} .\n"},
        REQUIREMENTS | {"tests/fixtures/app/pip.conf": f"[global]\nindex-url = {OURS}\n"},
        {
            "pyproject.toml": f'{PYPROJECT}[[tool.uv.index]]\nname = "ours"\nurl = "{OURS}"\n',
            "uv.lock": f'[[package]]\nname = "billing"\nversion = "1.0.0"\nsource = {{ registry = "{PUBLIC_INDEX}" }}\n',
        },
    ],
    "npm": [
        PACKAGE | workflow(f"with:\n          registry-url: '{PUBLIC_NPM}'"),
        PACKAGE | {".npmrc": f"@other:registry={OURS}\n//packages.example.test/:_authToken=${{TOKEN}}\n"},
    ],
    "go": [GO_MOD | {"Makefile": "export GOPRIVATE=example.test/other\nexport GOPROXY=direct\n"}],
    "cargo": [CRATE, CRATE | cargo_lock(PUBLIC_CRATES) | {".cargo/config.toml": f'[registries.a]\nindex = "{OURS}"\n'}],
    "gem": [
        {
            "Gemfile": f'source "{PUBLIC_GEMS}"\ngit_source(:github) {{ |r| r }}\ngem "billing", "1.0.0", require: false\n'
        },
        GEMSPEC | gem_lock(PUBLIC_GEMS) | {"Gemfile": f'gemspec\nsource "{OURS}" do\n  gem "other"\nend\n'},
    ],
    "composer": [
        composer(),
        composer({"type": "composer", "url": OURS}, notification_url=PUBLIC_COMPOSER),
        composer({"type": "path", "url": "packages/*"}) | {"packages/cart/composer.json": '{"name": "acme/cart"}'},
    ],
    "maven": [
        pom(f"{repositories(PUBLIC_MAVEN)}<!-- {repositories(OURS)} -->"),
        pom("<parent><groupId>org.springframework.boot</groupId><artifactId>starter</artifactId></parent>"),
        gradle(
            f'google {{ content {{ includeGroup("a") }} }} // mavenLocal()\n maven {{ url = uri("{PUBLIC_MAVEN}") }}'
        ),
        {"build.gradle": f'{GRADLE}publishing {{ repositories {{ maven {{ url "{OURS}" }} }} }}\n'},
    ],
    "nuget": [csproj() | {"nuget.config": feed(PUBLIC_NUGET)}],
}


def cases(layouts):
    return [
        pytest.param(ecosystem, files, id=f"{ecosystem}-{number}")
        for ecosystem in layouts
        for number, files in enumerate(layouts[ecosystem])
    ]


@pytest.fixture
def mirrors(server, tmp_path, monkeypatch):
    PackageIndex(server).use(monkeypatch)
    mirrors = Mirrors(server, tmp_path / "mirrored-home")
    for name, value in mirrors.environment.items():
        monkeypatch.setenv(name, value)
    return mirrors


@pytest.mark.parametrize(("ecosystem", "files"), cases(PRIVATE))
def test_a_name_that_may_be_private_is_sent_nowhere(ecosystem, files, git_repo, mirrors, server):
    git_repo.write(files)

    with pytest.raises(SourceUnavailable, match=r"no public index was asked|does not come from the package index"):
        search(topic(ecosystem, NAMES[ecosystem]), git_repo.path)

    assert server.received == []
    assert origins_of(git_repo, {}).get(NAMES[ecosystem]) != "registry"


@pytest.mark.parametrize(("ecosystem", "files"), cases(PUBLIC))
def test_an_ordinary_dependency_stays_public(ecosystem, files, git_repo):
    assert origins_of(git_repo, files)[NAMES[ecosystem]] == "registry"
    assert private_source(Repository(git_repo.path), ecosystem, NAMES[ecosystem]) is None


@pytest.mark.parametrize("ecosystem", ["maven", "nuget", "composer"])
@pytest.mark.parametrize(("layouts", "status"), [(PUBLIC, "answered"), (PRIVATE, "deferred")])
def test_a_run_quotes_the_index_only_for_a_public_package(ecosystem, layouts, status, git_repo, mirrors, server):
    if ecosystem in PROGRAMS and not shutil.which(PROGRAMS[ecosystem]):
        pytest.skip(f"{PROGRAMS[ecosystem]} is not installed")
    mirrors.publish(ecosystem, NAMES[ecosystem], "1.0.0", {"README.md": README})
    git_repo.commit(layouts[ecosystem][0])

    brief = run("Send traffic through a proxy", git_repo, libraries=[f"{ecosystem}:{NAMES[ecosystem]}"])

    assert statuses(brief) == {NAMES[ecosystem]: status}
    assert bool(server.received) == (status == "answered")
    assert ("no public index was asked" in " ".join(brief.coverage.not_covered)) == (status == "deferred")


def test_a_catalogued_library_is_public_unless_the_project_ties_it_elsewhere(git_repo):
    gemfile = f'source "{PUBLIC_GEMS}"\nsource "{OURS}" do\nend\ngem "rails"\ngem "sidekiq",\n  git: "{OURS}.git"\n'
    assert origins_of(git_repo, {"Gemfile": gemfile}) == {"rails": "registry", "sidekiq": "git"}


def test_a_new_library_is_withheld_from_advisories_and_search_beside_another_source(git_repo):
    git_repo.write({"requirements.txt": f"--extra-index-url {OURS}\n"})
    topics = LibraryTopics("Add it", Repository(git_repo.path), ScoutReport()).given(
        ["pypi:ledger@1.0.0", "pypi:httpx"]
    )
    assert {each.package: each.public for each in topics} == {"ledger": False, "httpx": True}


def test_a_name_without_an_ecosystem_is_not_tried_on_another_index(git_repo, mirrors, server):
    git_repo.commit(PRIVATE["nuget"][0])
    assert statuses(run("Send traffic through a proxy", git_repo, libraries=["Acme.Ledger"])) == {
        "Acme.Ledger": "deferred"
    }
    assert server.received == []


def test_an_upgrade_does_not_ask_about_private_dependents(git_repo, mirrors, server):
    for version in ("1.0.0", "2.0.0"):
        PackageIndex(server).publish_pypi("httpx", version, {"README.md": README})
    git_repo.commit(
        PRIVATE["pypi"][0] | {"requirements.txt": "billing==1.0.0\nhttpx==1.0.0\n", "app.py": "import httpx\n"}
    )

    run("Upgrade httpx to 2.0.0", git_repo)

    assert {path for path in server.paths if path.startswith("/simple/")} == {"/simple/httpx/"}


@pytest.mark.parametrize(
    ("source", "cached_from", "is_read"),
    [
        (f"sparse+{OURS}/", "packages.example.test", True),
        (f"sparse+{OURS}/", "public.example.test", False),
        (f"git+{OURS}.git#abc", "packages.example.test", False),
    ],
)
def test_only_the_private_registrys_copy_in_a_shared_cache_is_read(
    source, cached_from, is_read, git_repo, tmp_path, monkeypatch
):
    copy = tmp_path / f"cargo/registry/src/{cached_from}-0123456789abcdef/billing-1.0.0"
    copy.mkdir(parents=True)
    (copy / "README.md").write_text(README)
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    git_repo.write(CRATE | cargo_lock(source))

    with nullcontext() if is_read else pytest.raises(SourceUnavailable):
        assert search(topic("cargo", "billing"), git_repo.path).passages
