import json

import pytest

from nodes.common.evidence import EvidenceLog
from tests.support.project import facts_of


def relevant(facts):
    return [(each.purpose, each.cwd, each.command) for each in facts.commands if each.relevant]


def scripts(name="app", **entries):
    return json.dumps({"name": name, "scripts": entries}, indent=1)


WORKFLOW = """on: [pull_request]
jobs:
  test:
    services:
      cache: {image: "redis:7"}
    strategy:
      matrix: {db: [sqlite, mysql]}
    steps:
      - run: docker compose down -v
      - run: docker compose up -d db
      - run: |
          echo starting
          cd api
          uv run bash scripts/prepare-db.sh
      - run: uv run bash scripts/tests-start.sh "Run ${{ github.sha }}"
        working-directory: api
        env:
          DB: ${{ matrix.db }}
          API_KEY: ${{ secrets.KEY }}
      - run: uv run coverage report --fail-under=90
        working-directory: api
"""
TWO_HALVES = {
    ".github/workflows/test.yml": WORKFLOW,
    "api/pyproject.toml": "[project]\nname = 'api'\n",
    "api/uv.lock": "",
    "api/scripts/prepare-db.sh": "alembic upgrade head\n",
    "api/scripts/tests-start.sh": "coverage run -m pytest\n",
    "api/app.py": "",
    "web/package.json": scripts(test="vitest run", lint="eslint .", **{"test:watch": "vitest --watch"}),
    "web/pnpm-lock.yaml": "lockfileVersion: '9.0'\n",
    "web/main.ts": "",
}


def test_a_command_from_ci_comes_with_all_that_it_needs(git_repo):
    evidence_log = EvidenceLog()
    test, gate, *_ = facts_of(git_repo, TWO_HALVES, top=["api/app.py"], evidence_log=evidence_log).commands

    assert test.model_dump(exclude={"evidence", "narrowed"}) == {
        "purpose": "test",
        "command": "DB=sqlite uv run bash scripts/tests-start.sh",
        "cwd": "api",
        "before": ["docker compose up -d db", "(cd api && uv run bash scripts/prepare-db.sh)"],
        "services": ["redis:7"],
        "variables": ["API_KEY"],
        "origin": "ci",
        "relevant": True,
    }
    assert evidence_log.evidence[test.evidence[0]].place == ".github/workflows/test.yml:15"
    assert (gate.command, gate.relevant) == ("uv run coverage report --fail-under=90", False)


def test_the_top_files_choose_the_half_that_is_verified(git_repo):
    facts = facts_of(git_repo, TWO_HALVES, top=["web/main.ts"])

    assert relevant(facts) == [("test", "web", "pnpm run test"), ("lint", "web", "pnpm run lint")]
    assert facts.commands[0].before == ["(cd web && pnpm install)"]
    assert not [each for each in facts.commands if "watch" in each.command]


def test_a_placeholder_script_is_no_test_command(git_repo):
    files = {"package.json": scripts(test='echo "Error: no test specified" && exit 1'), "a.js": ""}
    assert facts_of(git_repo, files).commands == []


def test_a_filter_names_the_package_that_a_command_covers(git_repo):
    files = {
        ".github/workflows/ci.yml": "on: push\njobs:\n  a:\n    steps:\n      - run: pnpm --filter web check\n      - run: pnpm --filter api check\n",
        "package.json": json.dumps({"workspaces": ["apps/*"]}),
        "apps/web/package.json": scripts("web", check="jest"),
        "apps/api/package.json": scripts("api", check="mocha"),
    }
    assert relevant(facts_of(git_repo, files, top=["apps/api/a.ts"])) == [("test", ".", "pnpm --filter api check")]


def test_make_targets_are_read_through_their_variables_and_prerequisites(git_repo):
    makefile = "GO := go\n\nall-checks: unit\n\nunit:\n\t@$(GO) test ./...\n\nrelease: unit\n\tgoreleaser\n"
    facts = facts_of(git_repo, {"Makefile": makefile, "go.mod": "module a\n", "a.go": "package a\n"}, top=["a.go"])

    assert [each.command for each in facts.commands if each.purpose == "test"] == ["make all-checks", "make unit"]


def test_gitlab_jobs_inherit_their_set_up(git_repo):
    ci = ".base:\n  before_script:\n    - cd server\n    - bundle install\nspecs:\n  extends: .base\n  services: [postgres:16]\n  script:\n    - bundle exec rspec\n"
    test = facts_of(git_repo, {".gitlab-ci.yml": ci, "server/Gemfile": ""}).commands[0]

    assert (test.command, test.cwd, test.before, test.services) == (
        "bundle exec rspec",
        "server",
        ["(cd server && bundle install)"],
        ["postgres:16"],
    )


def test_words_that_only_travis_knows_are_left_out(git_repo):
    ci = "before_install: skip\ninstall: travis_retry pip install tox\nscript: travis_wait 30 tox\n"
    test = facts_of(git_repo, {".travis.yml": ci, "setup.py": ""}).commands[0]

    assert [*test.before, test.command] == ["pip install tox", "tox"]


def test_steps_in_containers_of_their_own_do_not_prepare_for_each_other(git_repo):
    ci = "steps:\n  spelling:\n    commands:\n      - cargo install typos\n  tests:\n    commands:\n      - cargo test --workspace\n"
    test = facts_of(git_repo, {".woodpecker.yml": ci, "Cargo.toml": "[package]\n"}).commands[0]

    assert (test.command, test.before, test.origin) == ("cargo test --workspace", [], "ci")


def test_variables_that_the_preparation_needs_too_are_exported_first(git_repo):
    steps = "      - run: bundle install\n      - run: cp ci.properties ~/.config\n      - run: bin/rails db:schema:load\n      - run: bin/rails test\n"
    ci = f"on: push\nenv: {{RAILS_ENV: test, FORCE_COLOR: 1}}\njobs:\n  test:\n    steps:\n{steps}"
    test = facts_of(git_repo, {".github/workflows/ci.yml": ci, "Gemfile": ""}).commands[0]

    assert [*test.before, test.command] == [
        "export RAILS_ENV=test",
        "bundle install",
        "bin/rails db:schema:load",
        "bin/rails test",
    ]


def test_with_nothing_written_down_the_custom_of_the_toolchain_holds(git_repo):
    files = {
        "pyproject.toml": "[tool.poetry.dependencies]\ndjango = '*'\n",
        "poetry.lock": "",
        "site/manage.py": "",
        "site/shop/tests.py": "",
    }
    test = facts_of(git_repo, files, top=["site/shop/views.py"]).commands[0]

    assert (test.command, test.cwd, test.before) == ("poetry run python manage.py test", "site", ["poetry install"])


def test_a_broken_workflow_is_a_warning_and_the_task_runner_serves(git_repo):
    evidence_log = EvidenceLog()
    facts = facts_of(
        git_repo,
        {".github/workflows/ci.yml": "on: push\njobs: [\n", "package.json": scripts(test="jest")},
        evidence_log=evidence_log,
    )

    assert relevant(facts) == [("test", ".", "npm run test")]
    assert evidence_log.warnings[0].startswith(".github/workflows/ci.yml:3:1: is not valid YAML")


def test_a_folder_that_merely_ends_in_requirements_keeps_its_name(git_repo):
    files = {"check-requirements/go.mod": "module example.com/a\n", "check-requirements/a_test.go": "package a\n"}

    facts = facts_of(git_repo, files, top=["check-requirements/a_test.go"])

    assert ("test", "check-requirements", "go test ./...") in relevant(facts)


def test_a_stated_script_runs_in_the_folder_that_has_it(git_repo):
    files = {
        "AGENTS.md": "Run the tests with `python manage.py test`.\n",
        "site/manage.py": "",
        "site/shop/views.py": "",
    }
    facts = facts_of(git_repo, files | {"requirements.txt": "django\n"}, top=["site/shop/views.py"])
    assert ("test", "site", "python manage.py test") in relevant(facts)


def test_a_flag_goes_with_the_value_that_only_ci_has_and_a_folded_step_is_cited_at_its_line(git_repo):
    workflow = (
        "on: [push]\njobs:\n  test:\n    steps:\n      - uses: some/setup\n        with:\n          pipenv-version: 1\n"
        "      - run: >\n          pipenv\n          --python ${{ steps.setup.outputs.version }} run pytest\n"
    )
    evidence_log = EvidenceLog()
    facts = facts_of(
        git_repo, {".github/workflows/ci.yml": workflow, "Pipfile": "", "app.py": ""}, evidence_log=evidence_log
    )
    [test] = [each for each in facts.commands if each.origin == "ci"]
    assert (test.command, evidence_log.evidence[test.evidence[0]].lines[0]) == ("pipenv run pytest", 9)


def test_a_key_that_the_first_of_a_matrix_lacks_is_empty(git_repo):
    workflow = (
        "on: [push]\njobs:\n  test:\n    strategy:\n      matrix:\n        include: [{os: linux}, {os: linux, target: arm}]\n"
        '    steps:\n      - run: mkdir "$dir"\n      - {if: "matrix.target != \'\'", run: cargo test --target-dir cross}\n'
        "      - {if: \"matrix.target == ''\", run: cargo test --workspace}\n      - run: cargo test --lib print_host\n"
    )
    files = {".github/workflows/ci.yml": workflow, "Cargo.toml": '[package]\nname = "app"\n', "src/main.rs": ""}
    first = facts_of(git_repo, files).commands[0]
    assert (first.command, first.before) == ("cargo test --workspace", [])


@pytest.mark.parametrize(
    ("step", "runs_tests"),
    [
        ("./gradlew assembleDebugAndroidTest", False),
        ("./gradlew compileDebugUnitTest testClasses", False),
        ("./gradlew checkstyleTest", False),
        ("./gradlew build --exclude-task test", False),
        ("mvn test-compile", False),
        ("cargo test --no-run", False),
        ("go test -c ./cmd", False),
        ("dotnet test ./downloaded/*.dll", False),
        ("./gradlew assembleDebug testDebugUnitTest", True),
        ("./gradlew :app:integrationTest", True),
    ],
)
def test_a_step_that_only_compiles_tests_is_no_test_command(git_repo, step, runs_tests):
    workflow = f"on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: {step}\n"

    facts = facts_of(git_repo, {".github/workflows/ci.yml": workflow})

    assert (step in [each.command for each in facts.commands if each.purpose == "test"]) == runs_tests


def test_another_languages_commands_do_not_verify_a_change(git_repo):
    files = {"package.json": '{"scripts": {"test": "jest", "lint": "eslint ."}}', "src/main.c": "int main() {}\n"}

    assert [each for each in facts_of(git_repo, files, "Exit with 1", ["src/main.c"]).commands if each.relevant] == []


def test_a_linter_is_offered_only_with_the_projects_own_command(git_repo):
    files = {"requirements.txt": "pytest==8.0.0\nmypy==1.0.0\n", "app.py": "def main(): ...\n"}

    assert relevant(facts_of(git_repo, files, "Exit with 1", ["app.py"])) == [("test", ".", "pytest")]


@pytest.mark.parametrize(("line", "is_offered"), [("SUITE=$1", False), ('SUITE="${1:-unit}"', True)])
def test_a_script_is_offered_only_if_it_needs_no_argument(git_repo, line, is_offered):
    facts = facts_of(git_repo, {"scripts/test.sh": f"#!/bin/bash\n{line}\npytest $SUITE\n"})

    assert ("bash scripts/test.sh" in [each.command for each in facts.commands]) == is_offered
