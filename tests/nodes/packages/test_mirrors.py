"""Packages are asked of the mirror that the user's own package manager is set to."""

import base64

import pytest

from nodes.packages.indexes.npm import configured_registry, npm_authorization, npm_settings
from nodes.packages.indexes.pypi import DEFAULT_INDEX, python_indexes
from tests.support.package_source import README, claims, search, topic
from tests.support.server import Answer

MIRROR = "http://127.0.0.1:9/mirror/"
TOKEN = "open" + "-sesame-42"
PNPM_LOGIN = f"_auth:\n  {MIRROR}:\n    '@':\n      authToken: {TOKEN}\n"


@pytest.fixture
def set_up(home, monkeypatch):
    def set_up(settings):
        for name in ("PIP_INDEX_URL", "NPM_CONFIG_REGISTRY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("XDG_CONFIG_DIRS", str(home))
        for name, value in settings.items():
            if name.isupper():
                monkeypatch.setenv(name, value)
            else:
                (home / name).parent.mkdir(parents=True, exist_ok=True)
                (home / name).write_text(value)

    return set_up


@pytest.mark.parametrize(
    ("settings", "addresses"),
    [
        ({".config/uv/uv.toml": f'[[index]]\nurl = "{MIRROR}"\ndefault = true\n'}, [MIRROR]),
        ({".config/uv/uv.toml": f'index-url = "{MIRROR}"\n'}, [MIRROR]),
        ({".config/uv/uv.toml": f'[pip]\nindex-url = "{MIRROR}"\n'}, [MIRROR]),
        ({"UV_DEFAULT_INDEX": f"corp={MIRROR}"}, [MIRROR]),
        ({"UV_INDEX": f"corp={MIRROR}"}, [MIRROR, DEFAULT_INDEX]),
        ({"UV_EXTRA_INDEX_URL": MIRROR}, [MIRROR, DEFAULT_INDEX]),
        ({"UV_DEFAULT_INDEX": MIRROR, "PIP_INDEX_URL": "http://127.0.0.1:9/pip/"}, [MIRROR]),
        ({".config/uv/uv.toml": "no-index = true\n"}, []),
    ],
)
def test_a_uv_project_follows_uvs_settings(set_up, settings, addresses):
    set_up(settings)
    assert python_indexes(uses_uv=True).addresses == addresses


def test_a_pip_project_prefers_pips_mirror_and_otherwise_takes_uvs(set_up):
    set_up({"UV_DEFAULT_INDEX": MIRROR})
    assert python_indexes(uses_uv=False).addresses == [MIRROR]
    set_up({"PIP_INDEX_URL": "http://127.0.0.1:9/pip/"})
    assert python_indexes(uses_uv=False).addresses == ["http://127.0.0.1:9/pip/"]


@pytest.mark.parametrize(
    ("manager", "settings"),
    [
        ("yarn", {".yarnrc.yml": f"npmRegistryServer: {MIRROR}\nnpmAuthToken: ${{CORP_TOKEN}}\n", "CORP_TOKEN": TOKEN}),
        ("yarn", {".yarnrc.yml": f"npmScopes:\n  corp:\n    npmRegistryServer: {MIRROR}\n    npmAuthToken: {TOKEN}\n"}),
        ("pnpm", {".config/pnpm/auth.ini": f"registry={MIRROR}\n//127.0.0.1:9/mirror/:_authToken={TOKEN}\n"}),
        ("bun", {".bunfig.toml": f'[install]\nregistry = {{ url = "{MIRROR}", token = "{TOKEN}" }}\n'}),
        ("bun", {".config/.bunfig.toml": f'[install]\nregistry = {{ url = "{MIRROR}", token = "{TOKEN}" }}\n'}),
        (
            "bun",
            {".bunfig.toml": '[install.scopes]\ncorp = { url = "$AT", token = "$KEY" }', "AT": MIRROR, "KEY": TOKEN},
        ),
        ("bun", {"BUN_CONFIG_REGISTRY": MIRROR, "BUN_CONFIG_TOKEN": TOKEN}),
        ("pnpm", {".config/pnpm/config.yaml": f"registry: {MIRROR}\n{PNPM_LOGIN}"}),
        ("pnpm", {".config/pnpm/config.yaml": f"registries:\n  default: {MIRROR}\n{PNPM_LOGIN}"}),
        ("pnpm", {".config/pnpm/config.yaml": f"registries:\n  '@corp': {MIRROR}\n{PNPM_LOGIN}"}),
        ("pnpm", {".config/pnpm/config.yaml": f"registries:\n  {MIRROR}:\n    scopes: ['@']\n{PNPM_LOGIN}"}),
        ("pnpm", {"own/config.yaml": f"registry: {MIRROR}\n{PNPM_LOGIN}", "PNPM_CONFIG_HOME": "~/own"}),
    ],
)
def test_the_projects_own_tool_names_the_registry_and_its_token(set_up, manager, settings):
    set_up(settings | {".npmrc": "registry=http://127.0.0.1:9/npm/\n"})

    found = npm_settings(manager)

    assert configured_registry(found, "@corp/kettle") == MIRROR
    assert npm_authorization(found, f"{MIRROR}kettle") == {"authorization": f"Bearer {TOKEN}"}


@pytest.mark.parametrize(
    ("manager", "settings"),
    [
        ("yarn", {".yarnrc.yml": f"npmRegistryServer: {MIRROR}\nnpmAuthIdent: ada:tea\n"}),
        ("yarn", {".yarnrc.yml": "npmRegistries:\n  //127.0.0.1:9/mirror:\n    npmAuthIdent: YWRhOnRlYQ==\n"}),
        ("yarn", {"YARN_NPM_REGISTRY_SERVER": MIRROR, "YARN_NPM_AUTH_IDENT": "ada:tea"}),
        (
            "bun",
            {".bunfig.toml": f'[install.registry]\nurl = "{MIRROR}"\nusername = "ada"\npassword = "$P"', "P": "tea"},
        ),
    ],
)
def test_a_user_and_password_are_sent_as_the_tool_sends_them(set_up, manager, settings):
    set_up(settings)
    assert npm_authorization(npm_settings(manager), MIRROR) == {"authorization": "Basic YWRhOnRlYQ=="}


def test_a_registry_in_an_unset_variable_does_not_mean_the_default(set_up):
    set_up({".yarnrc.yml": "npmRegistryServer: ${CORP_REGISTRY}\n"})
    assert configured_registry(npm_settings("yarn"), "kettle") == "${CORP_REGISTRY}"


def test_a_netrc_that_others_may_read_is_used_as_pip_uses_it(index, server, home):
    index.publish_pypi("kettle", "1.0.0", {"README.md": README})
    (home / ".netrc").write_text(f"machine 127.0.0.1 login ada password {TOKEN}\n")
    (home / ".netrc").chmod(0o644)

    assert claims(search(topic()))
    assert server.received[0].headers["authorization"] == f"Basic {base64.b64encode(f'ada:{TOKEN}'.encode()).decode()}"


def test_an_archive_that_is_called_encoded_is_taken_as_it_is(index, server):
    route = index.publish_pypi("kettle", "1.0.0", {"README.md": README})
    server.routes[route] = Answer(server.routes[route], headers={"Content-Encoding": "gzip"})

    assert claims(search(topic()))
