"""A file or a grammar that the parser cannot handle costs only itself."""

import json
import os
import subprocess
from typing import get_args

import pytest

from nodes.code import grammars
from tests.support.cli import PROGRAM
from tests.support.scouted import scouted

BYTES = "  0x00, 0x01, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07, 0x08, 0x09, 0x0a, 0x0b,\n" * 12_000
SHOP = {"shop/tax.py": "def round_vat(amount):\n    return amount\n", "lib/vat.rb": "def charge_vat\nend\n"}


@pytest.mark.parametrize("section", get_args(grammars.QuerySection))
def test_every_query_fits_its_installed_grammar(section):
    for grammar in grammars._grammars().values():
        assert grammars._query(grammar, section), f"{grammar.package}: {grammar.problem}"


def test_a_file_that_is_too_slow_to_parse_is_searched_as_text_and_named(git_repo):
    git_repo.commit({**SHOP, "firmware/logo.h": f"// splash screen\n{BYTES}"})

    first = scouted(git_repo, "Replace the splash screen")
    later = scouted(git_repo, "Log each round_vat")

    gap = "the definitions in firmware/logo.h (not parsed, so searched as text)"
    assert [file.path for file in first.scout.files] == ["firmware/logo.h"]
    assert gap in first.coverage.not_covered
    assert gap in later.coverage.not_covered
    assert later.scout.files[0].path == "shop/tax.py"


def test_a_change_to_such_a_file_is_reviewed(git_repo):
    git_repo.commit(SHOP)
    git_repo.write({"firmware/logo.h": BYTES})

    done = subprocess.run([*PROGRAM, "review"], cwd=git_repo.path, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "stand_in",
    ["from tree_sitter_go import language", "raise ImportError('undefined symbol')"],
    ids=["its nodes have other names", "it does not load"],
)
def test_a_broken_grammar_costs_one_language_until_it_is_repaired(stand_in, git_repo, tmp_path):
    git_repo.commit(SHOP)
    (tmp_path / "tree_sitter_ruby.py").write_text(stand_in)
    broken = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", str(tmp_path))])}

    def scout(environment):
        command = [*PROGRAM, "scout", "Log each VAT", "--json"]
        return json.loads(subprocess.check_output(command, cwd=git_repo.path, env=environment))

    brief = scout(broken)
    repaired = scout(os.environ)

    assert {file["path"] for file in brief["scout"]["files"]} == {"shop/tax.py", "lib/vat.rb"}
    assert [warning.split(" (")[0] for warning in brief["warnings"]] == [
        "The installed tree_sitter_ruby does not work with Blueprint"
    ]
    assert "the definitions in lib/vat.rb (not parsed, so searched as text)" in brief["coverage"]["not_covered"]
    assert repaired["warnings"] == []
    assert not any("not parsed" in gap for gap in repaired["coverage"]["not_covered"])
