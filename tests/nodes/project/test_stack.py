import json

from nodes.common.evidence import EvidenceLog
from tests.support.project import facts_of


def package(name="app", **sections):
    return json.dumps({"name": name, **sections}, indent=1)


def names(entries):
    return [entry.name for entry in entries]


def test_frameworks_and_the_database_with_its_orm_and_schema(git_repo):
    evidence_log = EvidenceLog()
    files = {
        "package.json": package(
            dependencies={"react": "18.2.0", "next": "14.1.0", "@prisma/client": "^5"}, devDependencies={"vitest": "^1"}
        ),
        "prisma/schema.prisma": 'datasource db {\n  // provider = "sqlite"\n  provider = "mysql"\n}\nmodel User {}\n',
        "app/page.tsx": "export default 1\n",
    }
    stack = facts_of(git_repo, files, evidence_log=evidence_log).stack

    assert [(each.name, each.version) for each in stack.frameworks] == [
        ("Next.js", "14.1.0"),
        ("React", "18.2.0"),
        ("Prisma", None),
    ]
    assert [(each.name, each.orm, each.schema_path) for each in stack.databases] == [
        ("MySQL", "Prisma", "prisma/schema.prisma")
    ]
    assert evidence_log.evidence[stack.databases[0].evidence[0]].place == "prisma/schema.prisma:3"
    assert names(stack.tools) == ["Vitest"]


def test_look_alikes_fixtures_examples_and_indirect_packages_are_not_the_stack(git_repo):
    files = {
        "package.json": package(
            dependencies={"openpgp": "5.0.0", "next-tick": "1.0.0"},
            devDependencies={"express": "4.0.0", "sqlite3": "5.0.0"},
        ),
        "package-lock.json": json.dumps({"packages": {"node_modules/redis": {"version": "4.0.0"}}}),
        "src/app/page.ts": "const pg = 1\n",
        "examples/blog/package.json": package(dependencies={"next": "14.0.0"}),
        "examples/blog/compose.yml": "services:\n  db:\n    image: mysql\n",
        "tests/fixtures/site/requirements.txt": "django==5.0\n",
        "docs/package.json": package(dependencies={"react": "18.0.0"}),
    }
    facts = facts_of(git_repo, files)

    assert (facts.kind, facts.stack.frameworks, facts.stack.databases) == ("project", [], [])


def test_languages_go_by_amount_of_own_source(git_repo):
    files = {
        "main.go": "package main\n" * 300,
        "a.js": "1\n",
        "b.js": "2\n",
        "vendor/big.js": "x\n" * 9000,
        "site.css": "a{}\n" * 2000,
    }
    assert [(each.name, each.files) for each in facts_of(git_repo, files).stack.languages] == [
        ("Go", 1),
        ("CSS", 1),
        ("JavaScript", 3),
    ]


def test_a_folder_with_no_source_is_greenfield(git_repo):
    assert facts_of(git_repo, {"README.md": "# Idea\n"}).kind == "greenfield"


def test_a_monorepo_lists_its_packages_and_what_they_share(git_repo):
    files = {
        "package.json": package("root", workspaces=["apps/*", "!apps/old"]),
        "yarn.lock": "",
        "turbo.json": "{}",
        "apps/web/package.json": package("web", dependencies={"vue": "^3", "zod": "^3"}),
        "apps/api/package.json": package("api", dependencies={"fastify": "^4", "zod": "^3"}),
        "apps/old/package.json": package("old"),
        "apps/api/index.ts": "export {}\n",
    }
    facts = facts_of(git_repo, files)

    assert facts.kind == "monorepo"
    assert facts.stack.workspace.model_dump() == {
        "tools": ["yarn", "turborepo"],
        "packages": [
            {"name": "api", "path": "apps/api", "stack": ["Fastify"]},
            {"name": "web", "path": "apps/web", "stack": ["Vue"]},
        ],
        "shared": ["zod"],
    }


def test_runtimes_name_where_they_hold(git_repo):
    files = {
        "pyproject.toml": '[project]\nrequires-python = ">=3.10"\n',
        ".nvmrc": "v20.11\n",
        "Dockerfile": "ARG PY=3.12\nFROM python:${PY}-slim\n",
    }
    facts = facts_of(git_repo, files)

    assert [(each.name, each.version) for each in facts.stack.runtimes] == [
        ("python", ">=3.10"),
        ("node", "20.11"),
        ("python", "3.12"),
    ]
    assert [each.environment for each in facts.constraints] == ["everywhere", "development", "Docker image"]


def test_the_stored_profile_follows_edits_and_new_files(git_repo):
    git_repo.commit({"requirements.txt": "flask==3.0.0\n", "app.py": "x = 1\n"})
    first, stored = facts_of(git_repo, {}), git_repo.path.parent / "state/project.json"
    written = stored.stat().st_mtime_ns

    assert facts_of(git_repo, {}) == first
    assert stored.stat().st_mtime_ns == written
    assert facts_of(git_repo, {"requirements.txt": "flask==3.0.1\n"}).stack.frameworks[0].version == "3.0.1"
    assert names(facts_of(git_repo, {"compose.yml": "services:\n  db:\n    image: postgres:16\n"}).stack.databases) == [
        "PostgreSQL"
    ]


def test_a_stored_profile_repeats_its_warnings_and_a_damaged_one_is_rebuilt(git_repo):
    facts_of(git_repo, {"go.mod": "nonsense\n", "requirements.txt": "flask\n"})
    again, rebuilt = EvidenceLog(), EvidenceLog()
    facts_of(git_repo, {}, evidence_log=again)
    (git_repo.path.parent / "state/project.json").write_text("{oops")

    assert again.warnings == ["go.mod:1: is not a valid go.mod (unknown directive)"]
    assert names(facts_of(git_repo, {}, evidence_log=rebuilt).stack.frameworks) == ["Flask"]
    assert "is rebuilt" in rebuilt.warnings[0]


def test_a_database_that_only_a_driver_points_to_is_called_a_driver(git_repo):
    files = {
        "package.json": package(dependencies={"pg": "^8", "mysql2": "^3"}),
        "compose.yml": "services:\n  db:\n    image: mysql:8\n",
    }

    assert [each.label for each in facts_of(git_repo, files).stack.databases] == ["MySQL", "PostgreSQL driver"]
