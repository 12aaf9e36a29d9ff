"""Fetching through go, cargo, gem and composer: the real tools in the slow tests, and shell scripts in the quick ones."""

import json
import os
import tempfile
from pathlib import Path

import pytest

from graphs.blueprint import api
from nodes.packages.indexes.npm import ask_npm
from nodes.packages.managers import fetch
from nodes.packages.versions import ReleaseSpec
from nodes.passages.source import NoSuchRelease, SourceFailure, SourceUnavailable
from tests.nodes.packages.test_ecosystems import PROJECTS, researched
from tests.support.mirrors import PROGRAMS, Mirrors

MODULE = "example.com/tea/kettle"


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def put_first_on_path(monkeypatch, folder):
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def repository(tmp_path):
    (tmp_path / "checkout").mkdir()
    return tmp_path / "checkout"


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Installs a script in a tool's place. It records its last call in the folder that is returned."""
    folder = tmp_path / "tools"
    put_first_on_path(monkeypatch, folder)

    def install(name, body="exit 1"):
        script(folder / name, f'cd -P .; echo "$@" >{folder}/arguments; env >{folder}/env; pwd >{folder}/cwd\n{body}')
        return folder

    return install


def variables_seen(tool):
    return dict(line.split("=", 1) for line in (tool / "env").read_text().splitlines())


def go_script(answer=None, **settings):
    settings = {"GOPROXY": "http://127.0.0.1:9", "GONOPROXY": "", "GOSUMDB": "off", "GONOSUMDB": ""} | settings
    cases = f"env) echo '{json.dumps(settings)}';; mod) echo '{json.dumps(answer or {})}'; exit 1;;"
    return f"case $1 in {cases} esac"


def hosts_of_a_failed_fetch(wanted, repository=None):
    sent = []
    with pytest.raises(SourceFailure):
        fetch(wanted, repository, sent.append)
    return sent


def test_a_tool_sees_only_allowed_variables_and_no_path_into_the_repository(stand_in, repository, monkeypatch):
    tool = stand_in("cargo")
    monkeypatch.setenv("RUSTC_WRAPPER", "wrapper")
    monkeypatch.setenv("RUSTUP_TOOLCHAIN", f"{repository}/toolchain")
    monkeypatch.setenv("CARGO_HTTP_TIMEOUT", "7")

    hosts_of_a_failed_fetch(ReleaseSpec("cargo", "kettle"), repository)

    assert variables_seen(tool).keys() & {"RUSTC_WRAPPER", "RUSTUP_TOOLCHAIN", "CARGO_HTTP_TIMEOUT"} == {
        "CARGO_HTTP_TIMEOUT"
    }


@pytest.mark.parametrize("way", ["plain", "linked checkout", "linked program", "relative"])
def test_the_repositorys_program_is_passed_over_for_the_users(way, stand_in, repository, tmp_path, monkeypatch):
    tool = stand_in("cargo")
    script(repository / "bin/cargo", f"touch {tmp_path}/ran")
    (tmp_path / "link").symlink_to(repository)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/cargo").symlink_to(repository / "bin/cargo")
    monkeypatch.chdir(repository)
    folders = {
        "plain": repository / "bin",
        "linked checkout": tmp_path / "link/bin",
        "linked program": tmp_path / "bin",
    }
    put_first_on_path(monkeypatch, folders.get(way, "bin"))

    hosts_of_a_failed_fetch(ReleaseSpec("cargo", "kettle"), repository)

    assert not (tmp_path / "ran").exists()
    assert (tool / "arguments").exists()


def test_a_tool_does_not_find_its_own_helpers_in_the_repository(stand_in, repository, tmp_path, monkeypatch):
    stand_in("cargo", "kettle-helper; exit 1")
    script(repository / "bin/kettle-helper", f"touch {tmp_path}/ran")
    put_first_on_path(monkeypatch, repository / "bin")

    hosts_of_a_failed_fetch(ReleaseSpec("cargo", "kettle"), repository)

    assert not (tmp_path / "ran").exists()


def test_a_tool_runs_outside_the_repository_even_if_tmpdir_is_inside(stand_in, repository, monkeypatch):
    tool = stand_in("cargo")
    monkeypatch.setattr(tempfile, "tempdir", str(repository))

    hosts_of_a_failed_fetch(ReleaseSpec("cargo", "kettle"), repository)

    assert not Path((tool / "cwd").read_text().strip()).is_relative_to(repository.resolve())


def test_a_proxy_whose_address_looks_like_the_repositorys_path_is_kept(stand_in, repository, monkeypatch):
    tool = stand_in("cargo")
    monkeypatch.setenv("https_proxy", f"http:/{repository}")

    hosts_of_a_failed_fetch(ReleaseSpec("cargo", "kettle"), repository)

    assert variables_seen(tool)["https_proxy"] == f"http:/{repository}"


def test_npm_loads_no_script_of_the_repository(stand_in, repository, monkeypatch):
    tool = stand_in("npm")
    monkeypatch.setenv("NODE_OPTIONS", "--require ./hook.js")
    monkeypatch.setenv("NODE_PATH", f"{repository}/node_modules")

    ask_npm("kettle", repository)

    assert variables_seen(tool)["NODE_OPTIONS"] == ""
    assert "NODE_PATH" not in variables_seen(tool)


def test_settings_in_the_repository_defer_the_fetch(stand_in, repository, monkeypatch):
    stand_in("cargo")
    monkeypatch.setenv("CARGO_HOME", f"{repository}/.cargo")

    with pytest.raises(SourceUnavailable, match="CARGO_HOME points into the repository"):
        fetch(ReleaseSpec("cargo", "kettle"), repository, print)


@pytest.mark.parametrize("patterns", ["example.com", "other.test,*.com/tea/", MODULE, "example.com/[^x]ea"])
def test_a_private_go_module_is_not_asked_for(patterns, stand_in):
    tool, sent = stand_in("go", go_script(GONOPROXY=patterns)), []

    with pytest.raises(SourceUnavailable, match="marks it as private"):
        fetch(ReleaseSpec("go", MODULE), None, sent.append)

    assert sent == []
    assert (tool / "arguments").read_text().split()[0] == "env"


@pytest.mark.parametrize("patterns", ["none", "example.com/te", f"{MODULE}/lid", "*kettle"])
def test_a_pattern_for_other_go_modules_does_not_cover_this_one(patterns, stand_in):
    stand_in("go", go_script(GONOPROXY=patterns))
    assert hosts_of_a_failed_fetch(ReleaseSpec("go", MODULE)) == ["127.0.0.1:9"]


@pytest.mark.parametrize(
    ("setting", "passed", "hosts"),
    [
        ("https://a.test|https://b.test,direct", "https://a.test|https://b.test", ["a.test", "b.test"]),
        ("a.test/go, direct", "https://a.test/go", ["a.test"]),
        ("https://a.test,off,https://b.test", "https://a.test", ["a.test"]),
        ("file:///modules,direct", "file:///modules", []),
    ],
)
def test_go_gets_its_proxies_as_written_but_never_direct(setting, passed, hosts, stand_in):
    tool = stand_in("go", go_script(GOPROXY=setting))

    assert hosts_of_a_failed_fetch(ReleaseSpec("go", MODULE)) == hosts
    assert variables_seen(tool)["GOPROXY"] == passed


@pytest.mark.parametrize(("exempt", "hosts"), [("", ["127.0.0.1:9", "sums.test"]), ("example.com", ["127.0.0.1:9"])])
def test_gos_checksum_database_is_listed_where_it_is_asked(exempt, hosts, stand_in):
    stand_in("go", go_script(GOSUMDB="name.test+key https://sums.test", GONOSUMDB=exempt))
    assert hosts_of_a_failed_fetch(ReleaseSpec("go", MODULE)) == hosts


@pytest.mark.parametrize(
    ("error", "raised"),
    [("404 Not Found", NoSuchRelease), ("404 Not Found: fetch timed out", SourceFailure), ("503", SourceFailure)],
)
def test_only_a_passing_failure_of_a_go_proxy_is_tried_again(error, raised, stand_in):
    stand_in("go", go_script({"Error": f"reading http://127.0.0.1:9/{MODULE}/@v/v1.7.0.info: {error}"}))
    with pytest.raises(raised):
        fetch(ReleaseSpec("go", MODULE, "1.7.0"), None, print)


@pytest.mark.parametrize(
    ("key", "host"),
    [
        ("HTTPS://OTHER__TEST/", "my-gems.test"),
        ("HTTPS://MY___GEMS__TEST/", "mirror.test"),
        ("MY___GEMS__TEST", "mirror.test"),
        ("ALL", "mirror.test"),
    ],
)
def test_a_bundler_mirror_replaces_only_its_own_source(key, host, stand_in, home, monkeypatch):
    tool = stand_in("gem", "echo https://my-gems.test/")
    monkeypatch.delenv("BUNDLE_MIRROR__ALL")
    (home / ".bundle").mkdir()
    (home / ".bundle/config").write_text(f'BUNDLE_MIRROR__{key}: "https://mirror.test/"\n')

    assert hosts_of_a_failed_fetch(ReleaseSpec("gem", "kettle")) == [host]
    assert ("mirror.test" in (tool / "arguments").read_text()) == (host == "mirror.test")


@pytest.fixture
def mirrors(server, home, monkeypatch):
    mirrors = Mirrors(server, home)
    for name, value in mirrors.environment.items():
        monkeypatch.setenv(name, value)
    return mirrors


def publish(mirrors, ecosystem, *versions):
    project = PROJECTS[ecosystem]
    for version in versions:
        mirrors.publish(ecosystem, project.package, project.prefix + version, {project.source: project.text})
    return project


def blockers(result):
    return [finding["text"] for finding in result["findings"] if finding["blocker"]]


@pytest.mark.slow
@pytest.mark.parametrize("ecosystem", PROGRAMS)
@pytest.mark.parametrize(("partial", "newest"), [("1", "1.10.0"), ("1.x", "1.10.0"), ("1.2", "1.2.1")])
def test_a_partial_version_is_the_newest_release_that_starts_so(ecosystem, partial, newest, mirrors):
    project = publish(mirrors, ecosystem, "0.9.0", "1.2.0", "1.2.1", "1.10.0")
    assert fetch(ReleaseSpec(ecosystem, project.package, partial), None, print).version == project.prefix + newest


@pytest.mark.slow
@pytest.mark.parametrize("ecosystem", PROGRAMS)
@pytest.mark.parametrize("version", ["1.7.0", "9"])
def test_an_upgrade_to_a_version_that_does_not_exist_is_blocked(ecosystem, version, mirrors, git_repo):
    project = publish(mirrors, ecosystem, "1.0.0")
    git_repo.commit(project.files)

    _, result = researched(git_repo, f"Upgrade {project.package} to {version}")

    assert [text.partition(":")[0] for text in blockers(result)] == ["There is nothing to upgrade to"], result["cause"]


@pytest.mark.slow
@pytest.mark.parametrize("ecosystem", PROGRAMS)
def test_a_registry_that_is_down_is_a_failure_to_try_again(ecosystem, mirrors, server, monkeypatch):
    monkeypatch.setenv("CARGO_NET_RETRY", "0")
    server.stop()
    with pytest.raises(SourceFailure):
        fetch(ReleaseSpec(ecosystem, PROJECTS[ecosystem].package, "1.0.0"), None, print)


@pytest.mark.slow
@pytest.mark.parametrize("ecosystem", PROJECTS)
def test_library_fetches_the_projects_release_once(ecosystem, mirrors, git_repo):
    project = publish(mirrors, ecosystem, "1.0.0", "1.1.0")
    git_repo.commit(project.files)

    first, second = (api.library(project.package, repo=git_repo.path) for _ in range(2))

    assert first.version == project.prefix + "1.0.0"
    assert [file.read_text() for file in Path(first.path).rglob(Path(project.source).name)] == [project.text]
    assert first.sent != []
    assert second.sent == []


@pytest.mark.slow
def test_a_go_module_that_the_proxy_does_not_know_is_deferred(mirrors, git_repo):
    git_repo.commit(PROJECTS["go"].files)
    assert researched(git_repo, f"Upgrade {MODULE} to 1.1.0")[1]["status"] == "deferred"


@pytest.mark.slow
def test_composers_version_is_not_read_from_a_commit(mirrors, git_repo):
    git_repo.commit(publish(mirrors, "composer", "1.0.0", "3.0.0", "3.1.0", "3.2.0-beta1", "4.0.0").files)
    assert researched(git_repo, "Upgrade tea/kettle to 3")[1]["version"] == "3.1.0"


@pytest.mark.slow
def test_a_go_module_that_needs_a_newer_go_is_read_and_blocks(mirrors, git_repo):
    git_repo.commit(publish(mirrors, "go", "1.0.0").files)
    mirrors.publish("go", MODULE, "v1.1.0", {"go.mod": f"module {MODULE}\n\ngo 1.999\n", "a.go": "package kettle\n"})

    _, result = researched(git_repo, f"Upgrade {MODULE} to 1.1.0")

    assert blockers(result) == [f"{MODULE} v1.1.0 needs Go `>=1.999`, but `go.mod` has Go 1.19."]


@pytest.mark.slow
def test_goprivate_in_gos_own_settings_file_defers_the_module(mirrors, server, home, monkeypatch):
    (home / "go.env").write_text("GOPRIVATE=127.0.0.1\n")
    monkeypatch.setenv("GOENV", str(home / "go.env"))

    with pytest.raises(SourceUnavailable, match="marks it as private"):
        fetch(ReleaseSpec("go", "127.0.0.1/kettle"), None, print)

    assert server.received == []


@pytest.mark.slow
def test_go_goes_on_to_the_proxy_after_a_pipe_when_the_first_is_down(mirrors, server, monkeypatch):
    publish(mirrors, "go", "1.0.0")
    monkeypatch.setenv("GOPROXY", f"http://127.0.0.1:9|{server.url}/go")
    assert fetch(ReleaseSpec("go", MODULE), None, print).version == "v1.0.0"


@pytest.mark.slow
def test_a_partial_version_of_a_crate_does_not_depend_on_the_installed_rust(mirrors):
    publish(mirrors, "cargo", "1.0.0", "1.1.0", "2.0.0")
    mirrors.amend_crate("kettle", "1.0.0", rust_version="1.50")
    mirrors.amend_crate("kettle", "1.1.0", rust_version="1.999")
    assert fetch(ReleaseSpec("cargo", "kettle", "1"), None, print).version == "1.1.0"


@pytest.mark.slow
def test_a_locked_crate_that_was_yanked_is_deferred_and_can_be_upgraded(mirrors, git_repo):
    git_repo.commit(publish(mirrors, "cargo", "1.0.0", "1.1.0").files)
    mirrors.amend_crate("kettle", "1.0.0", yanked=True)

    _, usage = researched(git_repo, "Send all traffic through a proxy with `kettle`")
    brief, upgrade = researched(git_repo, "Upgrade kettle to 1.1.0")

    assert usage["status"] == "deferred"
    assert usage["cause"] == "kettle 1.0.0 is yanked, or is not in cargo's registry; run `cargo fetch`"
    assert upgrade["version"] == "1.1.0"
    assert blockers(upgrade) == []
    assert brief["status"] != "partial"


@pytest.mark.slow
def test_an_offline_cargo_does_not_show_that_a_version_is_missing(mirrors, monkeypatch):
    publish(mirrors, "cargo", "1.0.0")
    monkeypatch.setenv("CARGO_NET_OFFLINE", "true")

    with pytest.raises(SourceUnavailable, match="its copy of the index"):
        fetch(ReleaseSpec("cargo", "kettle", "1.0.0"), None, print)


@pytest.mark.slow
def test_the_repositorys_toolchain_does_not_run_when_tmpdir_is_inside(mirrors, repository, tmp_path, monkeypatch):
    publish(mirrors, "cargo", "1.0.0")
    script(repository / "toolchain/bin/cargo", f"touch {tmp_path}/ran")
    (repository / "rust-toolchain.toml").write_text(f'[toolchain]\npath = "{repository}/toolchain"\n')
    monkeypatch.setattr(tempfile, "tempdir", str(repository))

    assert fetch(ReleaseSpec("cargo", "kettle"), repository, print).version == "1.0.0"
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_under_bundle_exec_the_gemfile_is_not_evaluated(mirrors, repository, tmp_path, monkeypatch):
    publish(mirrors, "gem", "1.0.0")
    (repository / "Gemfile").write_text(f'File.write("{tmp_path}/ran", "")\n')
    monkeypatch.setenv("BUNDLE_GEMFILE", str(repository / "Gemfile"))
    monkeypatch.setenv("RUBYOPT", "-rbundler/setup")

    assert fetch(ReleaseSpec("gem", "kettle"), repository, print).version == "1.0.0"
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_gem_asks_bundlers_mirror_of_its_source(mirrors, server, home, monkeypatch):
    publish(mirrors, "gem", "1.0.0")
    (home / ".gemrc").write_text(":sources:\n- http://127.0.0.1:9/\n")
    monkeypatch.setenv("BUNDLE_MIRROR__HTTP://127__0__0__1:9/", f"{server.url}/gems/")
    assert fetch(ReleaseSpec("gem", "kettle"), None, print).version == "1.0.0"
