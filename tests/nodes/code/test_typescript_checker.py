import json
import os

import pytest

from nodes.code.checkers import language_server, typescript_stage
from nodes.code.checkers.checker import CheckFailed
from nodes.code.checkers.typescript import TypeScriptChecker

POUR = "export function pour(cups: number): void;\n"
WRONG_CALL = "import { pour } from './tea';\npour('two');\n"
TEA = "export function pour(cups: number) {}\n"


@pytest.fixture
def checker(typescript_program):
    return TypeScriptChecker(typescript_program)


def places(diagnostics):
    return [(item.path, item.line, item.kind, item.name) for item in diagnostics]


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_a_syntax_error_costs_only_its_own_file(checker):
    sources = {"broken.ts": "const a: string = (;\n", "tea.ts": TEA, "app.ts": WRONG_CALL}

    checked = checker.check_files(sources, {}, sources)

    assert places(checked.diagnostics) == [("app.ts", 2, "arguments", "pour")]
    assert checked.unparsed == ["broken.ts"]


@pytest.mark.parametrize("path", ["Cup.vue", "Cup.svelte"])
def test_a_components_script_keeps_its_line_numbers(checker, path):
    component = f'<p>\n  Thé\n</p>\n<script lang="ts" generic="T extends A<B>">\n{WRONG_CALL}</script>\n'

    assert places(checker.check({"tea.ts": TEA, path: component}, {})) == [(path, 6, "arguments", "pour")]


def test_each_package_of_a_monorepo_has_its_own_aliases_and_strictness(checker):
    sources = {
        "tsconfig.base.json": '{"compilerOptions": {"strict": true, /* why */ "types": ["absent"]}}',
        "tea/package.json": '{"name": "@shop/tea"}',
        "tea/src/index.ts": TEA,
        "web/tsconfig.json": json.dumps(
            {"extends": "../tsconfig.base", "compilerOptions": {"baseUrl": "src", "paths": {"~/*": ["lib/*"]}}}
        ),
        "web/src/lib/tea.ts": "export { pour } from '@shop/tea';\n",
        "web/src/app.ts": "import { pour } from '~/tea';\npour(null);\n",
        "api/app.ts": "import { pour } from '@shop/tea';\npour(null);\n",
    }

    assert places(checker.check(sources, {})) == [("web/src/app.ts", 2, "arguments", "pour")]


def test_declarations_that_an_exports_map_hides_are_found(checker, tmp_path):
    (tmp_path / "package.json").write_text('{"types": "types.d.ts", "exports": {"import": "./main.mjs"}}')
    (tmp_path / "types.d.ts").write_text(POUR)

    diagnostics = checker.check({"app.ts": WRONG_CALL.replace("./tea", "kettle")}, {"kettle": tmp_path})

    assert places(diagnostics) == [("app.ts", 2, "arguments", "pour")]


def test_a_comment_does_not_suppress_an_error(checker):
    diagnostics = checker.check({"tea.ts": TEA, "app.ts": "// @ts-nocheck\n" + WRONG_CALL}, {})

    assert places(diagnostics) == [("app.ts", 3, "arguments", "pour")]


def test_a_secret_in_a_message_is_masked(checker):
    token = "ghp_" + "a1B2c3D4e5F6" * 3

    [diagnostic] = checker.check({"app.ts": f"export const key: 'none' = '{token}';\n"}, {})

    assert token not in diagnostic.message


def test_the_projects_settings_and_variables_start_no_program(typescript_program, tmp_path, monkeypatch):
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("npm", "node", "mapper"):
        script(tools / name, f": > {tmp_path}/started")
    monkeypatch.setenv("PATH", f"{tools}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("NODE_OPTIONS", f"--require {tools}/mapper")
    mapper = {"name": f"{tools}/mapper", "package": f"{tools}/mapper", "extensions": [".vue"]}
    settings = {
        "compilerOptions": {"plugins": [mapper]},
        "contentMappers": [mapper],
        "typeAcquisition": {"enable": True},
    }
    sources = {
        "base.json": json.dumps(settings),
        "tsconfig.json": json.dumps({"extends": "./base.json"} | settings),
        "package.json": '{"dependencies": {"jquery": "3"}}',
        "legacy.js": "require('jquery');\n",
        "tea.ts": TEA,
        "app.ts": WRONG_CALL,
    }
    recorder = script(
        tmp_path / "recorder", f'{{ export -p; /bin/cat *.json; }} > {tmp_path}/seen\nexec {typescript_program} "$@"'
    )

    diagnostics = TypeScriptChecker(recorder).check(sources, {})

    assert ("app.ts", 2, "arguments", "pour") in places(diagnostics)
    assert not (tmp_path / "started").exists()
    assert str(tools) not in (tmp_path / "seen").read_text()


def test_a_compiler_that_checks_nothing_is_a_failure(checker, monkeypatch):
    monkeypatch.setitem(typescript_stage._OUR_OPTIONS, "noCheck", True)

    with pytest.raises(CheckFailed, match="did not report an error that was planted"):
        checker.check({"tea.ts": TEA}, {})


def test_a_compiler_that_dies_is_a_failure(tmp_path):
    with pytest.raises(CheckFailed, match="crashed"):
        TypeScriptChecker(script(tmp_path / "tsc", "exit 2")).check({"tea.ts": TEA}, {})


def test_a_compiler_that_hangs_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(language_server, "TIME_LIMIT_SECONDS", 0)

    with pytest.raises(CheckFailed, match="ran past its limit"):
        TypeScriptChecker(script(tmp_path / "tsc", "exec /bin/sleep 600")).check({"tea.ts": TEA}, {})
