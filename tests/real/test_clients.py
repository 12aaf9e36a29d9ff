"""Blueprint as other people's programs call it. scripts/set-up-clients installs them."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support import pantry
from tests.support.cli import PROGRAM, REQUEST

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
CLIENTS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "blueprint-tests" / "clients"
WITH_THE_PACKAGE_INDEX = dict(os.environ)
AGENT = """
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [request, command, ...args] = process.argv.slice(1);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
await client.listTools(); // From here on, the client holds each result against its tool's schema.
const call = async (name, given) => (await client.callTool({ name, arguments: given })).structuredContent;
const { run_id } = await call("research", { request, terms: ["refund"] });
const results = [
  await call("conclude", { run_id, files: [{ path: "shop/orders.py" }, { path: "none.py" }] }),
  await call("review", { run_id }),
  await call("check", { run_id }),
  await call("scout", { request }),
];
console.log(JSON.stringify(results));
await client.close();
"""


def test_the_typescript_sdks_client_accepts_every_result(shop):
    server = [*PROGRAM, "mcp", "--offline", "--repo", str(shop.path)]
    command = ["node", "--input-type=module", "--eval", AGENT, REQUEST, *server]

    concluded, reviewed, checked, scouted = json.loads(subprocess.check_output(command, cwd=CLIENTS))

    assert (concluded["files"][0]["path"], concluded["rejected"][0]["item"]) == ("shop/orders.py", "files[1]")
    assert (reviewed["missing"], checked["still_true"], scouted["files"][0]["path"]) == ([], True, "shop/refunds.py")


def test_the_pre_commit_hook_stops_a_commit_until_its_migration_is_there(git_repo, tmp_path):
    pantry.build(git_repo)
    revision = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
    hook = {"repo": str(ROOT), "rev": revision, "hooks": [{"id": "blueprint-review"}]}
    git_repo.commit({".pre-commit-config.yaml": json.dumps({"repos": [hook]})})

    def check(files):
        git_repo.write(files)
        git_repo.git("add", "--", *files)
        environment = WITH_THE_PACKAGE_INDEX | {"PRE_COMMIT_HOME": str(tmp_path / "hooks")}
        command = [CLIENTS / "python/bin/pre-commit", "run"]
        return subprocess.run(command, cwd=git_repo.path, env=environment, capture_output=True, text=True)

    git_repo.write(pantry.migration(4, "food", ["best_before"]))  # It is written, but not added.
    stopped = check(pantry.layers("food", [*pantry.OWNERS["food"], "best_before"]))
    assert (stopped.returncode, "No migration adds the new field `best_before`" in stopped.stdout) == (1, True)
    assert check(pantry.migration(4, "food", ["best_before"])).returncode == 0
