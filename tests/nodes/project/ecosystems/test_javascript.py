import json

import pytest

from nodes.common.versions import range_allows
from nodes.project.ecosystems.inventory import find_locked, lock_hashes
from nodes.repository.repository import Repository
from tests.support.project import dependencies_of, origins_of, versions_of

PACKAGE = json.dumps({"dependencies": {"react": "^18.0.0", "@scope/ui": "~2.1.0"}})
PNPM_PACKAGES = "packages:\n\n  {0}react{1}17.0.2:\n    resolution: {{integrity: sha512-old}}\n\n  {0}react{1}18.2.0:\n    resolution: {{integrity: sha512-new}}\n\n  '{0}@scope/ui{1}2.1.3':\n    resolution: {{integrity: sha512-ui}}\n\n  {0}ms{1}2.1.2:\n    resolution: {{integrity: sha512-ms}}\n"
LOCKS = {
    "npm 1": (
        "package-lock.json",
        json.dumps(
            {
                "dependencies": {
                    "react": {"version": "18.2.0"},
                    "@scope/ui": {"version": "2.1.3"},
                    "ms": {"version": "2.1.2"},
                }
            }
        ),
    ),
    "npm 3": (
        "package-lock.json",
        json.dumps(
            {
                "packages": {
                    "": {},
                    "node_modules/ms/node_modules/react": {"version": "19.0.0"},
                    "node_modules/react": {"version": "18.2.0"},
                    "node_modules/@scope/ui": {"version": "2.1.3"},
                    "node_modules/ms": {"version": "2.1.2"},
                }
            }
        ),
    ),
    "pnpm 5": (
        "pnpm-lock.yaml",
        "lockfileVersion: 5.4\n\nspecifiers:\n  react: ^18.0.0\n\ndependencies:\n  '@scope/ui': 2.1.3_react@18.2.0\n  react: 18.2.0\n\n"
        + PNPM_PACKAGES.format("/", "/"),
    ),
    "pnpm 6": (
        "pnpm-lock.yaml",
        "lockfileVersion: '6.0'\n\ndependencies:\n  '@scope/ui':\n    specifier: ~2.1.0\n    version: 2.1.3(react@18.2.0)\n  react:\n    specifier: ^18.0.0\n    version: 18.2.0\n\n"
        + PNPM_PACKAGES.format("/", "@"),
    ),
    "pnpm 9": (
        "pnpm-lock.yaml",
        "lockfileVersion: '9.0'\n\nimporters:\n\n  .:\n    dependencies:\n      '@scope/ui':\n        specifier: ~2.1.0\n        version: 2.1.3(react@18.2.0)\n      react:\n        specifier: ^18.0.0\n        version: 18.2.0\n\n"
        + PNPM_PACKAGES.format("", "@"),
    ),
    "Yarn 1": (
        "yarn.lock",
        '# yarn lockfile v1\n\n"@scope/ui@^2.0.0", "@scope/ui@~2.1.0":\n  version "2.1.3"\n\nms@2:\n  version "2.1.2"\n\nreact@^18.0.0:\n  version "18.2.0"\n\nreact@^18.3.0:\n  version "18.3.1"\n',
    ),
    "Yarn Berry": (
        "yarn.lock",
        '__metadata:\n  version: 8\n\n"@scope/ui@npm:~2.1.0":\n  version: 2.1.3\n  resolution: "@scope/ui@npm:2.1.3"\n\n"ms@npm:2":\n  version: 2.1.2\n  resolution: "ms@npm:2.1.2"\n\n"react@npm:^18.0.0":\n  version: 18.2.0\n  resolution: "react@npm:18.2.0"\n',
    ),
    "Bun": (
        "bun.lock",
        '{\n "packages": {\n  "react": ["react@18.2.0", "", {}, "sha512-new"],\n  "ms/react": ["react@19.0.0", "", {}, ""],\n  "@scope/ui": ["@scope/ui@2.1.3", "", {}, ""],\n  "ms": ["ms@2.1.2", "", {}, ""],\n },\n}\n',
    ),
}


@pytest.mark.parametrize("name", LOCKS)
def test_each_lock_format_gives_direct_and_indirect_versions(git_repo, name):
    path, text = LOCKS[name]

    assert versions_of(git_repo, {"package.json": PACKAGE, path: text}) == {"react": "18.2.0", "@scope/ui": "2.1.3"}
    assert find_locked(Repository(git_repo.path), "npm", "ms").version == "2.1.2"


@pytest.mark.parametrize("name", ["pnpm 5", "pnpm 9", "Bun"])
def test_hashes_are_those_of_the_version(git_repo, name):
    git_repo.write(dict([("package.json", PACKAGE), LOCKS[name]]))
    assert lock_hashes(Repository(git_repo.path), "npm", "react", "18.2.0") == ["sha512-new"]


def test_a_workspace_package_gets_its_own_version_and_its_catalog_range(git_repo):
    files = {
        "package.json": "{}",
        "pnpm-workspace.yaml": "packages: ['apps/*']\ncatalog:\n  zod: ^3.22.0\n",
        "apps/web/package.json": '{"dependencies": {"zod": "catalog:", "ui": "workspace:*"}}',
        "pnpm-lock.yaml": "lockfileVersion: '9.0'\nimporters:\n  apps/web:\n    dependencies:\n      zod:\n        specifier: 'catalog:'\n        version: 3.23.8\n",
    }
    found, _ = dependencies_of(git_repo, files)

    assert [(each.version, each.declared, each.origin) for each in found.values()] == [
        ("3.23.8", "^3.22.0", "registry"),
        (None, "workspace:*", "workspace"),
    ]


def test_only_an_exact_version_counts_as_locked(git_repo):
    package = (
        '{\n // notes\n "dependencies": {"a": "1.2.3", "b": "*", "c": "latest", "d": "1.x", "e": "npm:real@2.0.0",},\n}'
    )
    assert versions_of(git_repo, {"package.json": package}) == {
        "a": "1.2.3",
        "b": None,
        "c": None,
        "d": None,
        "real": "2.0.0",
    }


def test_dependencies_that_are_tied_elsewhere(git_repo):
    declared = {
        "a": "file:../a",
        "b": "owner/b#main",
        "c": "https://example.com/c.tgz",
        "@ours/d": "^1",
        "e": "^1",
        "f": "^1",
    }
    lock = {"packages": {"node_modules/e": {"version": "1.0.0", "resolved": "https://npm.example.com/e/-/e-1.0.0.tgz"}}}
    files = {
        "package.json": json.dumps({"dependencies": declared}),
        ".npmrc": "@ours:registry=https://npm.example.com\n",
        "package-lock.json": json.dumps(lock),
    }

    assert origins_of(git_repo, files) == {
        "a": "path",
        "b": "git",
        "c": "url",
        "@ours/d": "other index",
        "e": "other index",
        "f": "other index",  # The lock file names another index, and does not tie this package to the public one.
    }


@pytest.mark.parametrize(
    ("version", "declared", "fits"),
    [
        ("1.9.0", "^1.2", True),
        ("2.0.0", "^1.2", False),
        ("0.3.0", "^0.2.1", False),
        ("1.3.0", "~1.2.0", False),
        ("3.1.0", "^2 || >=3 <4", True),
        ("1.4.2", "1.x", True),
        ("2.0.5", "1.0.0 - 2.0", True),
        ("9.0.0", "*", True),
    ],
)
def test_ranges(version, declared, fits):
    assert range_allows("npm", declared, version) is fits
