import json

from nodes.project.ecosystems.inventory import find_locked
from nodes.repository.repository import Repository
from tests.support.project import dependencies_of, origins_of, versions_of


def test_go_counts_only_direct_modules_and_follows_replacements(git_repo):
    module = "module example.com/shop\n\ngo 1.22\n\nrequire (\n\texample.com/a v1.2.0\n\texample.com/b v0.3.0 // indirect\n\texample.com/c v1.0.0\n)\nrequire example.com/d v1.0.0\nreplace example.com/c => ../c\nreplace example.com/d v1.0.0 => example.com/d v1.0.1\n"

    assert versions_of(git_repo, {"go.mod": module}) == {
        "example.com/a": "v1.2.0",
        "example.com/c": None,
        "example.com/d": "v1.0.1",
    }
    assert origins_of(git_repo, {})["example.com/c"] == "path"
    assert find_locked(Repository(git_repo.path), "go", "example.com/b").version == "v0.3.0"


def test_cargo_inherits_from_the_workspace_and_chooses_among_versions(git_repo):
    lock = "".join(
        f'[[package]]\nname = "{name}"\nversion = "{version}"\nsource = "registry+https://example.com"\n'
        for name, version in [("rand", "0.8.5"), ("rand", "0.9.0"), ("serde_json", "1.0.1")]
    )
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\n[workspace.dependencies]\nrand = "0.8"\nunused = "1"\n',
        "crates/a/Cargo.toml": '[package]\nname = "a"\n[dependencies]\nrand.workspace = true\nb = { path = "../b" }\n[target."cfg(unix)".dependencies]\njson = { package = "serde_json", version = "1" }\n',
        "crates/b/Cargo.toml": '[package]\nname = "b"\n',
        "Cargo.lock": lock,
    }

    assert versions_of(git_repo, files) == {"rand": "0.8.5", "serde_json": "1.0.1", "b": None}
    assert origins_of(git_repo, {})["b"] == "workspace"


def test_bundler(git_repo):
    gemfile = "gem 'rails', '~> 7.1', '>= 7.1.2'\n# gem 'redis'\ngem \"nokogiri\" # parser\ngroup :development, :test do\n  if ENV['X']\n    gem 'pry'\n  end\n  gem 'rspec'\nend\ngem 'fork', github: 'a/fork'\n"
    lock = "GEM\n  specs:\n    nokogiri (1.16.5-x86_64-linux)\n      rails (= 1.0)\n    rails (7.1.3)\n    rspec (3.13.0)\n\nBUNDLED WITH\n   2.5.9\n"
    found, _ = dependencies_of(git_repo, {"Gemfile": gemfile, "Gemfile.lock": lock})

    assert {name: (each.version, each.development, each.origin) for name, each in found.items()} == {
        "rails": ("7.1.3", False, "registry"),
        "nokogiri": ("1.16.5", False, "registry"),
        "fork": (None, False, "git"),
        "rspec": ("3.13.0", True, "registry"),
        "pry": (None, True, "registry"),
    }
    assert found["rails"].declared == "~> 7.1, >= 7.1.2"


def test_maven_counts_the_parent_and_plugins_and_resolves_properties(git_repo):
    def element(tag, name, version=""):
        return f"<{tag}><groupId>g</groupId><artifactId>{name}</artifactId>{version and f'<version>{version}</version>'}</{tag}>"

    root = f"""<project xmlns="urn:example">{element("parent", "starter", "3.2.0")}<artifactId>root</artifactId>
<properties><a.version>1.5</a.version></properties><modules><module>app</module></modules>
<dependencyManagement><dependencies>{element("dependency", "a", "${a.version}")}{element("dependency", "unused", "1")}</dependencies></dependencyManagement>
<build><plugins><plugin><artifactId>check</artifactId><dependencies>{element("dependency", "rules", "9.0")}</dependencies></plugin></plugins></build></project>"""
    app = f"<project>{element('parent', 'root', '1')}<artifactId>app</artifactId><dependencies>{element('dependency', 'a')}{element('dependency', 'b', '[1,2)')}</dependencies></project>"

    assert versions_of(git_repo, {"pom.xml": root, "app/pom.xml": app}) == {
        "g:starter": "3.2.0",
        "g:a": "1.5",
        "g:b": None,
        "g:rules": "9.0",
        "org.apache.maven.plugins:check": None,
    }


def test_gradle_with_a_version_catalog(git_repo):
    files = {
        "gradle/libs.versions.toml": '[versions]\nktor = "2.3.0"\n[libraries]\nktor-core = { module = "io.ktor:core", version.ref = "ktor" }\nlog = "g:log:1.4"\nunused = "g:unused:1"\n[bundles]\nall = ["log"]\n',
        "gradle.properties": "jsonVersion=2.17\n",
        "build.gradle.kts": 'dependencies {\n  implementation(libs.ktor.core)\n  api(libs.bundles.all)\n  // implementation("g:old:1")\n  implementation("g:json:${jsonVersion}")\n  testImplementation(group = "g", name = "unit", version = "5.1")\n  runtimeOnly("g:any:1.+")\n}\n',
    }
    assert versions_of(git_repo, files) == {
        "io.ktor:core": "2.3.0",
        "g:log": "1.4",
        "g:json": "2.17",
        "g:unit": "5.1",
        "g:any": None,
    }


def test_composer(git_repo):
    files = {
        "composer.json": json.dumps({"require": {"php": "^8.2", "ext-json": "*", "laravel/framework": "^11.0"}}),
        "composer.lock": json.dumps(
            {"packages": [{"name": "laravel/framework", "version": "v11.9.2"}, {"name": "a/b", "version": "1.0.0"}]}
        ),
    }
    assert versions_of(git_repo, files) == {"laravel/framework": "11.9.2"}


def test_nuget_with_central_versions_and_a_lock_file(git_repo):
    files = {
        "Directory.Packages.props": '<Project><PropertyGroup><Log>3.1.1</Log></PropertyGroup><ItemGroup><PackageVersion Include="Serilog" Version="$(Log)" /><PackageVersion Include="Unused" Version="1.0" /></ItemGroup></Project>',
        "src/App/App.csproj": '\ufeff<Project><ItemGroup><PackageReference Include="Serilog" /><PackageReference Include="Dapper"><Version>2.1.35</Version></PackageReference><PackageReference Include="Polly" Version="8.*" /></ItemGroup></Project>',
        "src/App/packages.lock.json": json.dumps({"dependencies": {"net8.0": {"Polly": {"resolved": "8.4.0"}}}}),
    }
    assert versions_of(git_repo, files) == {"Serilog": "3.1.1", "Dapper": "2.1.35", "Polly": "8.4.0"}


def test_gradles_lock_file_settles_a_range_and_holds_indirect_packages(git_repo):
    lock = "# Generated.\ncom.example:web:1.4.2=compileClasspath,runtimeClasspath\ncom.example:inner:0.3=runtimeClasspath\nempty=annotationProcessor\n"
    files = {"build.gradle": "dependencies {\n  implementation 'com.example:web:1.+'\n}\n", "gradle.lockfile": lock}

    assert versions_of(git_repo, files) == {"com.example:web": "1.4.2"}
    assert find_locked(Repository(git_repo.path), "maven", "com.example:inner").version == "0.3"
