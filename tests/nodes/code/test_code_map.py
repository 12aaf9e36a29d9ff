"""Each language has a definition of `vatRate` or the like, one true caller, and a decoy that only has the name."""

import math

import pytest

from nodes.code.code_map import CodeMap
from nodes.code.indexing import open_index
from nodes.code.named_tests import NamedTests
from nodes.common.evidence import EvidenceLog
from nodes.repository.repository import Repository
from nodes.scout.budget import ScoutBudget
from nodes.scout.neighbours import add_neighbours
from state.ranked import FileEntry
from tests.support.scouted import CHECKOUT, scouted

LANGUAGES = {
    "python": {
        "src/shop/tax.py": "def vat_rate():\n    return 20\n",
        "src/shop/__init__.py": "from .tax import vat_rate\n",
        "src/caller.py": "from shop import vat_rate as rate\n\n\ndef bill():\n    return rate()\n",
        "src/decoy.py": "from elsewhere import vat_rate\n\n\ndef other():\n    return vat_rate()  # vat_rate()\n",
    },
    "typescript": {
        "tsconfig.json": '{"compilerOptions": {"paths": {"@shop/*": ["./lib/*"]},}}',
        "lib/tax.ts": "export function vatRate() {\n  return 20\n}\n",
        "app/caller.ts": 'import * as tax from "@shop/tax.js"\n\n\nexport function bill() {\n  return tax.vatRate()\n}\n',
        "app/decoy.ts": 'import { vatRate } from "elsewhere"\n\nexport function other() {\n  return vatRate()\n}\n',
    },
    "go": {
        "go.mod": "module example.com/shop\n",
        "tax/tax.go": "package tax\nfunc VatRate() int {\n\treturn 20\n}\n",
        "caller.go": 'package main\nimport "example.com/shop/tax"\n\nfunc bill() int {\n\treturn tax.VatRate()\n}\n',
        "decoy.go": 'package main\nimport "example.com/elsewhere/tax"\n\nfunc other() int {\n\treturn tax.VatRate()\n}\n',
    },
    "rust": {
        "src/tax.rs": "pub fn vat_rate() -> u8 {\n    20\n}\n",
        "src/caller.rs": "use crate::{tax::vat_rate};\n\n\nfn bill() -> u8 {\n    vat_rate()\n}\n",
        "src/decoy.rs": "use elsewhere::vat_rate;\n\n\nfn other() -> u8 {\n    vat_rate()\n}\n",
    },
    "java": {
        "shop/tax/Tax.java": "public class Tax {\n  public static int vatRate() {\n    return 20;\n  }\n}\n",
        "shop/caller.java": "import shop.tax.Tax;\nclass Caller {\n\n  int bill() {\n    return Tax.vatRate();\n  }\n}\n",
        "shop/decoy.java": "import elsewhere.rates.Tax;\nclass Decoy {\n\n  int other() {\n    return Tax.vatRate();\n  }\n}\n",
    },
    "ruby": {
        "app/tax.rb": "class Tax\n  def vat_rate\n    20\n  end\nend\n",
        "app/caller.rb": "class Caller\n\n\n  def bill\n    @tax.vat_rate\n  end\nend\n",
        "app/decoy.rb": 'class Decoy\n  def other\n    Elsewhere.vat_rate + "vat_rate"\n  end\nend\n',
    },
    "php": {
        "app/Tax.php": "<?php\nclass Tax\n{\n    public function vatRate()\n    {\n        return 20;\n    }\n}\n",
        "app/caller.php": "<?php\nclass Caller {\n    public function bill()\n    {\n        return $this->tax->vatRate();\n    }\n}\n",
        "app/decoy.php": "<?php\nclass Decoy {\n    public function other()\n    {\n        return Elsewhere::vatRate();\n    }\n}\n",
    },
    "c#": {
        "Shop/Tax.cs": "public class Tax\n{\n    public int VatRate()\n    {\n        return 20;\n    }\n}\n",
        "Shop/caller.cs": "public class Caller {\n    public int bill()\n    {\n\n        return _tax.VatRate();\n    }\n}\n",
        "Shop/decoy.cs": 'public class Decoy {\n    public string other()\n    {\n        return "VatRate()"; // VatRate()\n    }\n}\n',
    },
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_call_is_followed_both_ways_and_a_namesake_is_not(git_repo, language):
    git_repo.commit(LANGUAGES[language])

    upward = scouted(git_repo, "Who calls vat rate?").scout.hops
    downward = scouted(git_repo, "Trace `bill`", mode="trace").scout.hops

    assert [(hop.path.rpartition("/")[2].partition(".")[0], hop.line) for hop in upward] == [("caller", 5)]
    assert [hop.path.rpartition("/")[2].partition(".")[0].lower() for hop in downward] == ["tax"]
    assert scouted(git_repo, "Trace `other`", mode="trace").scout.hops == []


def test_a_method_of_self_is_the_one_in_the_same_class(git_repo):
    classes = (
        f"class {name}:\n    def start_{name}(self):\n        self.step()\n\n    def step(self):\n        pass\n"
        for name in "AB"
    )
    git_repo.commit({"a.py": "\n".join(classes)})

    assert [hop.symbol for hop in scouted(git_repo, "Trace start_B", mode="trace").scout.hops] == ["B.step"]


def test_a_change_request_hangs_tests_and_callers_on_its_files(git_repo):
    git_repo.commit(CHECKOUT)

    entry = scouted(git_repo, "Make round_vat round down").scout.files[0]

    assert (entry.path, entry.tests, entry.callers) == (
        "shop/tax.py",
        ["tests/test_tax.py"],
        ["shop/pricing.py:5", "admin/reports.py:5"],
    )


def test_a_route_is_called_by_its_url_and_a_ranked_callee_gets_its_caller(git_repo, tmp_path):
    git_repo.commit(CHECKOUT)
    repository, evidence_log = Repository(git_repo.path), EvidenceLog()
    route = FileEntry(path="shop/routes.py", line=6, role="route", why="defines `checkout`")
    logic = FileEntry(path="shop/orders.py", line=4, role="logic", why="defines `place_order`", symbols=["place_order"])

    with open_index(repository, tmp_path, evidence_log) as indexed:
        budget = ScoutBudget(math.inf)
        code = CodeMap(indexed, indexed.unmasked_text, budget.take_search)
        add_neighbours([route, logic], code, indexed, budget, evidence_log)

    assert route.callers == ["tests/helpers.py:2"]
    assert (logic.why, logic.callers) == (
        "defines `place_order`",
        ["shop/routes.py:8"],
    )


@pytest.mark.parametrize(
    ("path", "test", "others"),
    [
        ("shop/tax.py", "tests/test_tax.py", ["tests/test_taxes.py", "web/tax.test.ts"]),
        (
            "shop/billing/models.py",
            "tests/billing/test_models.py",
            ["shop/users/models.py", "tests/users/test_models.py"],
        ),
        ("tax/tax.go", "tax/tax_test.go", ["other/tax.go", "other/tax_test.go"]),
        ("src/Cart/index.tsx", "src/Cart/Cart.test.tsx", ["src/List/index.test.tsx"]),
        ("app/models/story.rb", "spec/models/story_spec.rb", ["spec/factories/story.rb"]),
        ("src/main/java/a/Tax.java", "src/test/java/a/TaxTests.java", ["src/test/java/a/SyntaxTests.java"]),
    ],
)
def test_a_test_goes_to_the_file_that_it_mirrors(git_repo, path, test, others):
    git_repo.write(dict.fromkeys([path, test, *others], ""))

    assert NamedTests(Repository(git_repo.path), [test, *others]).tests_of(path) == [test]


def test_a_test_may_be_named_for_a_definition_or_be_its_go_package_s_only_one(git_repo):
    git_repo.write(
        dict.fromkeys(
            [
                "shop/views.py",
                "shop/tests/test_add_card.py",
                "rss/adapter.go",
            ],
            "",
        )
        | {"rss/parser_test.go": "buildFeed()"}
    )
    named = NamedTests(repository := Repository(git_repo.path), repository.paths)

    assert named.tests_about("shop/views.py", "add_card") == ["shop/tests/test_add_card.py"]
    assert named.tests_about("shop/views.py", "card") == []
    assert named.tests_about("rss/adapter.go", "buildFeed") == ["rss/parser_test.go"]
    assert named.tests_about("rss/adapter.go", "buildEntry") == []


def test_a_name_in_a_long_import_is_no_use_of_it(git_repo):
    user = "from tax import (\n    other,\n    vat_rate,\n)\n\nRATES = [\n    vat_rate,\n]\n"
    git_repo.commit({"tax.py": "def vat_rate(): ...\n", "user.py": user})

    assert [(hop.path, hop.line) for hop in scouted(git_repo, "Who uses vat_rate?").scout.hops] == [("user.py", 7)]
