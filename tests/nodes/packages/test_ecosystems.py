"""Whole runs on a project of each further ecosystem. Its library is served from loopback, to the real tool if it has one."""

import json
from typing import NamedTuple

import pytest

from nodes.research.topics import LibraryTopics
from tests.support.cli import brief_of
from tests.support.mirrors import PROGRAMS, Mirrors
from tests.support.package_source import search

PROXY = "Sends all traffic through a proxy."


class Project(NamedTuple):
    package: str
    files: dict
    source: str
    """The path of the library's one file."""
    text: str
    """That file, in which GONE stands for `gone` in the first release and for nothing in the second."""
    gone: str
    proxy_name: str
    gone_name: str
    prefix: str = ""


PROJECTS = {
    "go": Project(
        "example.com/tea/kettle",
        {
            "go.mod": "module app\n\ngo 1.19\n\nrequire example.com/tea/kettle v1.0.0\n",
            "main.go": 'package main\n\nimport "example.com/tea/kettle"\n\nfunc main() {\n\tkettle.Whistle()\n}\n',
        },
        "kettle.go",
        f"package kettle\n\n// SetProxy: {PROXY}\nfunc SetProxy(url string) {{}}\n\nGONE",
        "func Whistle() {}\n",
        "SetProxy",
        "Whistle",
        "v",
    ),
    "cargo": Project(
        "kettle",
        {
            "Cargo.toml": '[package]\nname = "app"\n\n[dependencies]\nkettle = "=1.0.0"\n',
            "src/main.rs": "use kettle::whistle;\n\nfn main() {\n    whistle();\n}\n",
        },
        "src/lib.rs",
        f"/// {PROXY}\npub fn set_proxy(url: &str) {{}}\n\nGONE",
        "pub fn whistle() {}\n",
        "set_proxy",
        "whistle",
    ),
    "gem": Project(
        "kettle",
        {
            "Gemfile": 'gem "kettle"\n',
            "Gemfile.lock": "GEM\n  specs:\n    kettle (1.0.0)\n\nDEPENDENCIES\n  kettle\n",
            "app.rb": 'require "kettle"\n\nKettle::Whistle.new\n',
        },
        "lib/kettle.rb",
        f"module Kettle\n  # {PROXY}\n  def self.set_proxy(url)\n  end\n\nGONEend\n",
        "  class Whistle\n  end\n",
        "set_proxy",
        "Whistle",
    ),
    "composer": Project(
        "tea/kettle",
        {
            "composer.json": json.dumps({"require": {"tea/kettle": "1.0.0"}}),
            "app.php": "<?php\nuse Tea\\Kettle\\Whistle;\n\nnew Whistle();\n",
        },
        "src/Kettle.php",
        f"<?php\nnamespace Tea\\Kettle;\n\nclass Kettle {{\n  /** {PROXY} */\n  public function setProxy($url) {{}}\n}}\nGONE",
        "class Whistle {}\n",
        "setProxy",
        "Whistle",
    ),
    "maven": Project(
        "org.tea:kettle",
        {
            "pom.xml": "<project><dependencies><dependency><groupId>org.tea</groupId><artifactId>kettle</artifactId>"
            "<version>1.0.0</version></dependency></dependencies></project>",
            "src/main/java/App.java": "import org.tea.Whistle;\n\nclass App {\n  void run() { new Whistle(); }\n}\n",
        },
        "org/tea/Kettle.java",
        f"package org.tea;\n\npublic class Kettle {{\n  /** {PROXY} */\n  public void setProxy(String url) {{}}\n}}\nGONE",
        "public class Whistle {}\n",
        "setProxy",
        "Whistle",
    ),
    "nuget": Project(
        "Tea.Kettle",
        {
            "App.csproj": '<Project><ItemGroup><PackageReference Include="Tea.Kettle" Version="1.0.0" /></ItemGroup></Project>',
            "App.cs": "using Tea.Kettle;\n\nclass App {\n  void Run() { new Whistle(); }\n}\n",
        },
        "lib/net8.0/Tea.Kettle.xml",
        '<doc>\n<members>\n<member name="M:Tea.Kettle.Client.SetProxy(System.String)">\n'
        f"<summary>{PROXY}</summary>\n</member>\nGONE</members>\n</doc>\n",
        '<member name="T:Tea.Kettle.Whistle">\n<summary>Whistles.</summary>\n</member>\n',
        "SetProxy",
        "Whistle",
    ),
}


@pytest.fixture(params=[pytest.param(name, marks=[pytest.mark.slow] * (name in PROGRAMS)) for name in PROJECTS])
def ecosystem(request):
    return request.param


@pytest.fixture
def project(ecosystem, git_repo, server, home, monkeypatch):
    mirrors, project = Mirrors(server, home), PROJECTS[ecosystem]
    for name, value in mirrors.environment.items():
        monkeypatch.setenv(name, value)
    for version, gone in {"1.0.0": project.gone, "1.1.0": ""}.items():
        files = {project.source: project.text.replace("GONE", gone)}
        mirrors.publish(ecosystem, project.package, project.prefix + version, files)
    git_repo.commit(project.files)
    return project


def researched(git_repo, request, *arguments):
    brief = brief_of(request, "--repo", git_repo.path, *arguments)
    return brief, next(result for result in brief["research"] if result["package"])


def test_the_locked_release_answers_and_then_does_so_offline(project, git_repo, server):
    request = f"Send all traffic through a proxy with `{project.package}`"
    brief, result = researched(git_repo, request)

    assert (result["status"], result["version"].removeprefix("v")) == ("answered", "1.0.0"), result["cause"]
    assert project.proxy_name in result["findings"][0]["text"]
    assert PROXY in brief["evidence"][result["findings"][0]["evidence"][0]]["quote"]
    assert brief["coverage"]["sent"]
    server.received.clear()
    assert researched(git_repo, request, "--offline", "--fresh")[1]["status"] == "answered"
    assert server.received == []


def test_an_upgrade_names_what_is_gone_with_its_places(project, git_repo):
    _, result = researched(git_repo, f"Upgrade {project.package} to 1.1.0")

    [change] = result["changes"]
    assert (change["name"].endswith(project.gone_name), change["kind"]) == (True, "removed")
    assert {place.partition(":")[0] for place in change["places"]} == {list(project.files)[-1]}
    assert result["importers"] == [list(project.files)[-1]]
    assert (result["status"], result["checked_with"], result["compared_names"]) == ("answered", None, 1)
    assert result["not_checked"][0].startswith("Members and calls were not checked. The real check is to ")


def test_a_library_with_a_partial_version_is_the_newest_that_starts_so(ecosystem, project):
    [asked] = LibraryTopics("Use a proxy", None, None).given([f"{ecosystem}:{project.package}@1"])
    assert search(asked).version == f"{project.prefix}1.1.0"


def test_offline_nothing_is_asked(project, git_repo, server):
    _, result = researched(git_repo, f"Send traffic through a proxy with `{project.package}`", "--offline")
    assert (result["status"], server.received) == ("deferred", [])


@pytest.mark.parametrize(("ecosystem", "command"), [("maven", "mvn dependency:get"), ("nuget", "dotnet restore")])
def test_with_no_mirror_the_brief_gives_the_command(ecosystem, command, git_repo):
    git_repo.commit(PROJECTS[ecosystem].files)
    _, result = researched(git_repo, f"Send traffic through a proxy with {PROJECTS[ecosystem].package}")
    assert (result["status"], f"run `{command}" in result["cause"]) == ("deferred", True)


@pytest.mark.parametrize("ecosystem", ["maven"])
def test_a_mirror_gets_its_credentials_and_a_jar_with_another_hash_is_refused(project, git_repo, server):
    server.routes["/maven/org/tea/kettle/1.0.0/kettle-1.0.0-sources.jar.sha1"] = "0" * 40
    _, result = researched(git_repo, "Send traffic through a proxy with org.tea:kettle")
    assert (result["status"], "does not have the hash" in result["cause"]) == ("failed", True)
    assert {request.headers["authorization"] for request in server.received} == {"Basic YWRhOnRlYQ=="}


@pytest.mark.slow
@pytest.mark.parametrize("ecosystem", ["go"])
def test_a_new_major_version_of_a_go_module_has_another_path(project, git_repo, server, home):
    Mirrors(server, home).publish(
        "go", f"{project.package}/v2", "v2.0.0", {"kettle.go": "package kettle\n\nfunc Whistle() {}\n"}
    )

    brief, result = researched(git_repo, "Upgrade Kettle to v2.0.0")

    assert [(each["kind"], each["replacement"], each["places"]) for each in result["changes"]] == [
        ("renamed", f"{project.package}/v2", ["main.go:3"])
    ]
    assert [file["path"] for file in brief["scout"]["files"]] == ["go.mod", "main.go"]
