import json

import pytest

from nodes.packages.versions import unsupported_runtimes
from state.project import Dependency, LibraryUse, Runtime, Stack
from state.scout import ScoutReport
from tests.support.package_source import README, claims, search, topic, with_source

LOCKS = {
    "pnpm-lock.yaml": "lockfileVersion: '6.0'\npackages:\n\n  /lid@4.1.0(kettle@1.0.0):\n    peerDependencies:\n      kettle: ^0.9 || ^1\n    dependencies:\n      kettle: 1.0.0\n\n  /spout@1.0.0:\n    peerDependencies:\n      kettle: '>=1'\n",
    "yarn.lock": '__metadata:\n  version: 8\n\n"lid@npm:^4":\n  version: 4.1.0\n  peerDependencies:\n    kettle: ^0.9 || ^1\n',
    "package-lock.json": json.dumps(
        {"packages": {"node_modules/lid": {"version": "4.1.0", "peerDependencies": {"kettle": "^0.9 || ^1"}}}}, indent=2
    ),
}
CHANGELOG = """\
# Changelog

## 3.0.0
- Removed everything.

## [2.0.0] - 2024-05-01
### Fixed
- A crash on start.
- Deprecate `pour.gently`.
- Docs: removed a stale page.
### Breaking
- `pour` no longer warms the cup,
  so call `warm` first.

## 1.0.0
- Removed the whistle.
"""


def report_of(ecosystem, *, runtime=None, uses=(), **locked):
    manifest = "package.json" if ecosystem == "npm" else "requirements.txt"
    dependencies = [
        Dependency(ecosystem=ecosystem, name=name, version=version, manifest=manifest, line=1)
        for name, version in locked.items()
    ]
    libraries = [LibraryUse(ecosystem=ecosystem, package="kettle", paths=list(uses))]
    return ScoutReport(
        stack=Stack(runtimes=[runtime] if runtime else [], dependencies=dependencies), libraries=libraries
    )


def upgrade(ecosystem, git_repo, report=None, target="2.0.0"):
    reply = search(
        topic(ecosystem, version=target, purpose="upgrade", current_version="1.0.0"),
        git_repo.path,
        report or report_of(ecosystem),
    )
    for evidence in (
        item for passage in reply.passages for item in (passage.evidence, *passage.support) if item.kind == "file"
    ):
        lines = (git_repo.path / evidence.path).read_text().split("\n")
        assert evidence.quote == "\n".join(lines[evidence.lines[0] - 1 : evidence.lines[1]])
    return reply


@pytest.mark.parametrize("lock", LOCKS)
def test_runtime_and_peer_ranges_are_blockers(index, git_repo, lock):
    index.publish_npm("kettle", "1.0.0", {})
    index.publish_npm(
        "kettle", "2.1.0", {}, engines={"node": ">=18.18.0"}, peerDependencies={"stove": "^19", "absent": "^1"}
    )
    git_repo.commit({".nvmrc": "v16.18.0\n", lock: LOCKS[lock]})
    report = report_of("npm", runtime=Runtime(name="node", version="v16.18.0", path=".nvmrc"), stove="18.2.0")

    reply = upgrade("npm", git_repo, report, target="2")

    assert claims(reply) == [
        "kettle 2.1.0 needs Node `>=18.18.0`, but `.nvmrc` has Node 16.18.0.",
        "kettle 2.1.0 needs stove `^19`, but the project has 18.2.0.",
        "kettle 2.1.0 is outside a peer range: lid 4.1.0 accepts only kettle `^0.9 || ^1`.",
    ]
    assert [passage.blocker for passage in reply.passages] == [True, True, True]
    assert reply.passages[0].evidence.quote.strip() == '"node": ">=18.18.0"'


@pytest.mark.parametrize("served_alone", [False, True])
def test_a_python_dependency_s_range_is_read_from_its_wheel_s_metadata(index, server, git_repo, served_alone):
    index.publish_pypi("kettle", "1.0.0", {})
    index.publish_pypi("kettle", "2.0.0", {})
    index.publish_pypi("lid", "4.1.0", {})
    wheel = index.publish_pypi("lid", "4.1.0", {}, wheel=True, metadata="Requires-Dist: Kettle<2,>=1,!=1.1")
    if served_alone:
        server.routes["/simple/lid/"].body["files"][1]["core-metadata"] = True
        server.routes[f"{wheel}.metadata"] = "Name: lid\nRequires-Dist: Kettle<2,>=1\n"
        del server.routes[wheel]

    reply = upgrade("pypi", git_repo, report_of("pypi", lid="4.1.0", unlisted="1.0"))

    evidence = reply.passages[0].evidence
    assert claims(reply) == ["kettle 2.0.0 is outside a range: lid 4.1.0 accepts only kettle `<2,>=1`."]
    assert evidence.path == "lid-4.1.0.dist-info/METADATA"
    assert evidence.quote in with_source(lambda source: source.text_at(evidence), offline=True)
    assert reply.warnings == ["Whether unlisted can work with kettle 2.0.0 was not checked; install them to check it."]


def test_the_newest_release_of_a_dependency_that_is_not_locked_blocks_nothing(index, git_repo):
    index.publish_pypi("kettle", "1.0.0", {})
    index.publish_pypi("kettle", "2.0.0", {})
    index.publish_pypi("lid", "9.0.0", {}, wheel=True, metadata="Requires-Dist: kettle>=5")

    reply = upgrade("pypi", git_repo, report_of("pypi", lid=None))

    assert claims(reply) == []


def test_with_no_peers_in_the_lock_they_come_from_installed_copies_and_the_index(index, server, git_repo):
    for version in ("1.0.0", "2.0.0"):
        index.publish_npm("kettle", version, {})
    index.publish_npm("lid", "4.1.0", {}, peerDependencies={"kettle": "^1"})
    fitting = index.publish_npm("spout", "1.0.0", {}, peerDependencies={"kettle": "*"})
    git_repo.write({"node_modules/cosy/package.json": '{"version": "3.0.0", "peerDependencies": {"kettle": "<2"}}'})

    reply = upgrade("npm", git_repo, report_of("npm", lid="4.1.0", spout="1.0.0", cosy="3.0.0"))

    assert claims(reply) == [
        "kettle 2.0.0 is outside the peer range of 2 of the project's packages: cosy 3.0.0 accepts only kettle `<2`; lid 4.1.0 accepts only kettle `^1`."
    ]
    assert fitting not in server.paths


def test_a_target_that_does_not_exist_is_a_blocker(index, git_repo):
    index.publish_pypi("kettle", "1.0.0", {})
    git_repo.commit({"requirements.txt": "kettle==1.0.0\n"})

    (passage,) = upgrade("pypi", git_repo, report_of("pypi", kettle="1.0.0"), target="99").passages

    assert (
        passage.claim == "There is nothing to upgrade to: the index has no release 99 of kettle; its newest is 1.0.0."
    )
    assert (passage.blocker, passage.evidence.quote) == (True, "kettle==1.0.0")


def changes(reply):
    return [(each.name, each.kind, each.how, each.replacement, each.places) for each, _ in reply.changes]


def test_without_the_compiler_typescript_declarations_are_followed_through_re_exports(index, git_repo):
    same = "export declare function boil(heat: number): void;\nexport declare function unused(): void;\n"
    old = (
        same
        + "export declare function level(): Level;\nexport declare const whistle: () => void;\nexport declare function pour(cup?: Cup): void;\n"
    )
    new = "export declare function boil(degrees: number): void;\nexport declare function level(): Promise<Level>;\nexport declare function pour(cup: Cup): void;\n"
    index.publish_npm("kettle", "1.0.0", {"water.d.ts": "export * from './dist/old'\n", "dist/old.d.ts": old})
    index.publish_npm(
        "kettle",
        "2.0.0",
        {
            "types/water.d.ts": "export { boil, level } from './new.js'\nimport { pour as p } from './new'\nexport { p as pour }\n",
            "types/new.d.ts": new,
        },
        exports={"./water": {"types": "./types/water.d.ts"}},
    )
    git_repo.commit(
        {"app.ts": "import { boil, level, pour, whistle } from 'kettle/water'\n\nboil(1)\nlevel()\npour()\nwhistle()\n"}
    )

    assert changes(upgrade("npm", git_repo)) == [
        ("whistle", "removed", "", None, ["app.ts:1", "app.ts:6"]),
        ("level", "changed", "now returns a promise and must be awaited", None, ["app.ts:1", "app.ts:4"]),
        ("pour", "changed", "now requires `cup`", None, ["app.ts:1", "app.ts:5"]),
    ]


def test_a_name_that_may_come_from_another_package_is_not_called_removed(index, git_repo):
    index.publish_npm("kettle", "1.0.0", {"index.d.ts": "export declare function boil(): void;\n"})
    index.publish_npm("kettle", "2.0.0", {"index.d.ts": "export * from 'kettle-core';\n"})
    git_repo.commit({"app.ts": "import { boil } from 'kettle'\n"})

    reply = upgrade("npm", git_repo)

    assert reply.changes == []
    assert (
        reply.coverage.not_checked[-1] == "The declarations of `boil` could not be followed, so they were not compared."
    )


def test_the_type_check_and_the_release_s_own_words_make_one_list(index, git_repo):
    old = "def pour(cup, warm=True, size=1): ...\ndef whistle(): ...\ndef hum(): ...\ndef boil(): ...\n"
    new = 'def pour(cup): ...\n@deprecated("Use `heat` instead.")\ndef boil(): ...\n'
    index.publish_pypi("kettle", "1.0.0", {"kettle/__init__.py": "from .core import *\n", "kettle/core.py": old})
    index.publish_pypi(
        "kettle",
        "2.0.0",
        {
            "src/kettle/__init__.py": "from ._core import pour, boil\n",
            "src/kettle/_core.py": new,
            "CHANGELOG.md": CHANGELOG,
        },
    )
    git_repo.commit(
        {
            "app.py": "import kettle\nfrom kettle import pour, whistle, boil\n\npour(1, warm=False)\nwhistle()\nkettle.hum()\nboil()\n"
        }
    )

    reply = upgrade("pypi", git_repo)

    assert [
        (name, kind, replacement, places)
        for name, kind, _, replacement, places in changes(reply)
        if kind != "mentioned"
    ] == [
        ("kettle.whistle", "removed", None, ["app.py:2", "app.py:5"]),
        ("kettle.hum", "removed", None, ["app.py:6"]),
        ("kettle.pour", "changed", None, ["app.py:4"]),
        ("kettle.boil", "deprecated", "heat", ["app.py:2", "app.py:7"]),
    ]
    assert reply.changes[0][1][0].quote == "def whistle(): ..."
    assert reply.coverage.importers == ["app.py"]
    assert reply.coverage.checked_with.startswith("ty ")


@pytest.mark.parametrize(
    ("ecosystem", "needed", "written", "is_excluded"),
    [
        ("npm", ">=18.18.0", "18", False),
        ("npm", ">=18.18.0", "18.17.0", True),
        ("npm", "^18 || >=20", "19-alpine", True),
        ("npm", ">=18", ">=16", False),
        ("npm", ">=18", "^16.4", True),
        ("npm", ">=18", "lts/*", False),
        ("npm", "nonsense", "16", False),
        ("pypi", ">=3.10", ">=3.9,<4", True),
        ("pypi", ">=3.10.2", "^3.10", False),
        ("pypi", ">=3.10", "3.9-slim", True),
        ("pypi", ">=3.10", "3", False),
    ],
)
def test_runtime_ranges(ecosystem, needed, written, is_excluded):
    runtime = Runtime(name="node" if ecosystem == "npm" else "python", version=written, path="file")

    assert bool(unsupported_runtimes(ecosystem, needed, [runtime])) is is_excluded


def test_a_new_library_is_read_at_the_newest_release_that_fits(index, git_repo):
    index.publish_pypi(
        "kettle",
        "1.0.0",
        {"README.md": README},
        requires_python=">=3.8",
        metadata="License: MIT\nRequires-Dist: water\nRequires-Dist: milk; extra == 'white'",
    )
    index.publish_pypi("kettle", "2.0.0", {}, requires_python=">=3.12")
    report = report_of("pypi", runtime=Runtime(name="python", version="3.10", path=".python-version"))

    reply = search(topic(version=None, purpose="adoption"), git_repo.path, report)

    profile, passage = claims(reply)
    assert profile.startswith(
        "kettle 1.0.0 is the newest release that fits Python 3.10 (2.0.0 needs `>=3.12`): licence MIT; published 2024-05-01, "
    )
    assert profile.endswith(" ago; needs Python `>=3.8`; brings in water.")
    assert "`proxy_url`" in passage


def test_a_passage_is_joined_to_the_repository_s_use_and_deprecations_are_shown(index, git_repo):
    types = "/** Sends all traffic through a proxy. */\nexport declare function setProxy(): void;\n/** @deprecated Use `heat`. */\nexport declare function boil(): void;\n"
    index.publish_npm("kettle", "1.0.0", {"index.d.ts": types})
    git_repo.commit({"app.ts": "import { boil, setProxy } from 'kettle'\n\nsetProxy()\nboil()\n"})

    reply = search(topic("npm"), git_repo.path, report_of("npm", uses=["app.ts"]))

    assert claims(reply) == [
        "`setProxy`: Sends all traffic through a proxy. Used at `app.ts:3`.",
        "`boil`, which `app.ts:4` uses, is deprecated in 1.0.0: Use `heat`.",
    ]
    assert [(passage.deprecated, passage.support[0].quote) for passage in reply.passages] == [
        (False, "setProxy()"),
        (True, "boil()"),
    ]


def test_an_upgrade_of_python_names_the_ranges_that_exclude_it_and_asks_no_index(index, server, git_repo):
    entry = '[[package]]\nname = "{}"\nversion = "1.0"\noptional = false\npython-versions = "{}"\n\n'
    git_repo.commit(
        {
            "pyproject.toml": '[project]\nrequires-python = ">=3.9,<3.12"\n',
            "poetry.lock": entry.format("lid", ">=3.7,<3.11")
            + entry.format("spout", ">=2.7, !=3.0.*")
            + entry.format("cosy", "*"),
        }
    )
    report = report_of("pypi", runtime=Runtime(name="python", version=">=3.9,<3.12", path="pyproject.toml"))

    reply = search(topic(package="python", version="3.13", purpose="upgrade"), git_repo.path, report)

    assert [(passage.claim, passage.blocker) for passage in reply.passages] == [
        ("Python 3.13 is outside the range of 1 locked package: lid 1.0 accepts only `>=3.7,<3.11`.", True),
        ("`pyproject.toml` allows only Python `>=3.9,<3.12`, which excludes 3.13.", False),
    ]
    assert server.paths == []


def test_a_stated_version_may_be_partial(index, git_repo):
    index.publish_npm("kettle", "1.4.0", {"index.d.ts": "export declare function boil(): void;\n"})
    index.publish_npm("kettle", "2.0.0", {"index.d.ts": "export declare function heat(): void;\n"})
    git_repo.commit({"app.ts": "import { boil } from 'kettle'\n"})

    reply = search(topic("npm", version="2", purpose="upgrade", current_version="1"), git_repo.path)

    assert changes(reply) == [("boil", "removed", "", None, ["app.ts:1"])]


def test_a_release_is_not_compared_with_itself(index, git_repo):
    index.publish_npm("kettle", "2.0.0", {"index.d.ts": "export declare function boil(): void;\n"})
    git_repo.commit({"app.ts": "import { boil } from 'kettle'\n"})

    coverage = search(topic("npm", version="2", purpose="upgrade", declared=">=1"), git_repo.path).coverage

    assert coverage.compared_names == 0
    assert coverage.not_checked[0].startswith("The project already allows kettle 2.0.0.")


def test_a_name_that_became_lazy_is_neither_removed_nor_deprecated(index, git_repo):
    lazy = '_LAZY = {"Client": "kettle.client"}\n\ndef __getattr__(name):\n    return load(_LAZY[name], name)\n'
    client = {"kettle/client.py": "class Client: ...\n"}
    index.publish_pypi("kettle", "1.0.0", {"kettle/__init__.py": "from .client import Client\n"} | client)
    index.publish_pypi("kettle", "2.0.0", {"kettle/__init__.py": lazy} | client)
    git_repo.commit({"app.py": "from kettle import Client\n"})

    assert changes(upgrade("pypi", git_repo)) == []


def test_an_import_that_has_a_fallback_is_no_break(index, git_repo):
    index.publish_pypi("kettle", "1.0.0", {"kettle/__init__.py": "def boil(): ...\n"})
    index.publish_pypi("kettle", "2.0.0", {"kettle/__init__.py": "def heat(): ...\n"})
    git_repo.commit({"app.py": "try:\n    from kettle import boil\nexcept ImportError:\n    boil = None\n\nboil()\n"})

    assert changes(upgrade("pypi", git_repo)) == []


def test_a_module_that_is_gone_is_one_change(index, git_repo):
    index.publish_pypi("kettle", "1.0.0", {"kettle/__init__.py": "", "kettle/lid.py": "def lift(): ...\n"})
    index.publish_pypi("kettle", "2.0.0", {"kettle/__init__.py": ""})
    git_repo.commit({"app.py": "from kettle.lid import lift\n\nlift()\n"})

    assert changes(upgrade("pypi", git_repo)) == [("kettle.lid", "removed", "", None, ["app.py:1", "app.py:3"])]
