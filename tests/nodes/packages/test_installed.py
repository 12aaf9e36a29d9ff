import json

import pytest

from nodes.passages.source import SourceUnavailable
from tests.support.git_repo import GitRepo
from tests.support.package_source import README, claims, search, topic, with_source

SITE = ".venv/lib/python3.12/site-packages"
POINT = "Sends all traffic through a proxy."


def python_copy(version):
    return {
        ".venv/pyvenv.cfg": "home = /usr/bin\n",
        f"{SITE}/kettle/client.py": f'def set_proxy(url):\n    """{POINT}"""\n',
        f"{SITE}/kettle-{version}.dist-info/RECORD": "kettle/client.py,,\n../../../../app.py,,\n",
        "app.py": 'def own_proxy():\n    """Send traffic through a proxy."""\n',
    }


NPM = {
    "package.json": '{"version": "1.0.0"}',
    "index.d.ts": f"/** {POINT} */\nexport declare function setProxy(url: string): void;\n",
}
GO = {"client.go": f"package kettle\n\n// {POINT}\nfunc (c *Client) SetProxy(url string) {{\n\treturn\n}}\n"}
RUST = {
    "Cargo.toml": '[package]\nversion = "1.0.0"\n',
    "src/lib.rs": f"impl Client {{\n    /// {POINT}\n    #[inline]\n    pub fn proxy(self) -> Self {{\n        self\n    }}\n}}\n",
}
RUBY = {"lib/kettle.rb": f"class Client\n  # {POINT}\n  def use_proxy(url)\n  end\nend\n"}
PHP = {
    "src/Client.php": f"<?php\nclass Client\n{{\n    /**\n     * {POINT}\n     */\n    public function setProxy($url)\n    {{\n    }}\n}}\n"
}


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


@pytest.mark.parametrize(
    ("ecosystem", "package", "files", "name"),
    [
        ("pypi", "Kettle", python_copy("1.0.0"), "set_proxy"),
        ("npm", "kettle", under("node_modules/kettle", NPM), "setProxy"),
        ("npm", "@tea/kettle", under("node_modules/.pnpm/@tea+kettle@1.0.0/node_modules/@tea/kettle", NPM), "setProxy"),
        (
            "go",
            "example.com/kettle",
            under("vendor/example.com/kettle", GO) | {"vendor/modules.txt": "# example.com/kettle v1.0.0\n"},
            "Client.SetProxy",
        ),
        ("cargo", "kettle", under("vendor/kettle", RUST), "Client.proxy"),
        ("gem", "kettle", under("vendor/bundle/ruby/3.3.0/gems/kettle-1.0.0-x86_64-linux", RUBY), "Client.use_proxy"),
        (
            "composer",
            "tea/kettle",
            under("vendor/tea/kettle", PHP)
            | {
                "vendor/composer/installed.json": json.dumps(
                    {"packages": [{"name": "tea/kettle", "version": "v1.0.0"}]}
                )
            },
            "Client.setProxy",
        ),
    ],
)
def test_the_project_s_own_copy_is_read_offline(git_repo, ecosystem, package, files, name):
    git_repo.write(files)

    reply = search(topic(ecosystem, package, public=False), git_repo.path, offline=True)

    evidence = reply.passages[0].evidence
    assert claims(reply) == [f"`{name}`: {POINT}"]
    assert evidence.quote in with_source(lambda source: source.text_at(evidence), git_repo.path, offline=True)


@pytest.mark.parametrize(
    ("ecosystem", "package", "files"),
    [
        ("go", "example.com/Tea/kettle", under("go/pkg/mod/example.com/!tea/kettle@v1.0.0", GO)),
        ("cargo", "kettle", under(".cargo/registry/src/index.example.com-1f/kettle-1.0.0", RUST)),
        ("gem", "kettle", under(".gem/ruby/3.3.0/gems/kettle-1.0.0", RUBY)),
    ],
)
def test_the_package_manager_s_own_folder_is_read(home, monkeypatch, ecosystem, package, files):
    for name in ("GOPATH", "GOMODCACHE", "CARGO_HOME"):
        monkeypatch.delenv(name, raising=False)
    GitRepo(home).write(files)

    assert POINT in claims(search(topic(ecosystem, package), offline=True))[0]


def test_what_is_not_installed_says_how_to_install_it(git_repo, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda program, path=None: None)
    with pytest.raises(SourceUnavailable, match=r"tea/kettle 1\.0\.0 is not installed.*; run `composer install`"):
        search(topic("composer", "tea/kettle"), git_repo.path)


def test_another_installed_version_is_passed_over_unless_none_is_locked(index, git_repo):
    index.publish_pypi("kettle", "1.0.0", {"README.md": README})
    git_repo.write(python_copy("0.9.0"))

    assert search(topic(), git_repo.path).passages[0].evidence.path == "README.md"
    assert search(topic(version=None), git_repo.path).version == "0.9.0"
    assert search(topic(version=None, declared=">=1"), git_repo.path).version == "1.0.0"


def test_an_edited_copy_is_read_again_and_never_stands_for_the_published_release(git_repo):
    git_repo.write(under("node_modules/kettle", NPM))
    search(topic("npm"), git_repo.path, offline=True)
    git_repo.write({"node_modules/kettle/index.d.ts": NPM["index.d.ts"].replace("setProxy", "useAProxy")})

    assert claims(search(topic("npm"), git_repo.path, offline=True)) == [f"`useAProxy`: {POINT}"]
    with pytest.raises(SourceUnavailable):
        search(topic("npm"), offline=True)


def test_links_out_of_the_repository_are_not_followed(git_repo, tmp_path):
    outside = GitRepo(tmp_path / "outside")
    outside.write({"README.md": README, "package.json": NPM["package.json"]})
    git_repo.write({"node_modules/kettle/package.json": NPM["package.json"]})
    (git_repo.path / "node_modules/kettle/README.md").symlink_to(outside.path / "README.md")
    (git_repo.path / "node_modules/teapot").symlink_to(outside.path)

    assert search(topic("npm"), git_repo.path, offline=True).passages == []
    with pytest.raises(SourceUnavailable):
        search(topic("npm", "teapot"), git_repo.path, offline=True)


def test_evidence_from_a_copy_still_stands_in_the_archive(index, git_repo):
    git_repo.write(python_copy("1.0.0"))
    index.publish_pypi("kettle", "1.0.0", {"src/kettle/client.py": python_copy("")[f"{SITE}/kettle/client.py"]})
    evidence = search(topic(), git_repo.path).passages[0].evidence

    assert evidence.quote in with_source(lambda source: source.text_at(evidence))
