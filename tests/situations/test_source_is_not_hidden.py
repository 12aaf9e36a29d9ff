"""No guess hides source, whatever was not read is named, and no absence is claimed beyond it."""

import json
import shutil

import pytest

from tests.support.cli import brief_of
from tests.support.git_repo import GitRepo
from tests.support.scouted import said, scouted

USERS = {"src/users.py": "def list_users():\n    return []\n"}
PYTHON, SCRIPT = "def round_vat(x):\n    return x\n", "export function roundVat(x) { return x; }\n"
NOTEBOOK = json.dumps({"cells": [{"source": ["def round_vat(x):\n"], "outputs": [{"png": "iVBORw0K" * 3000}]}]})


def listed(brief):
    return [entry.path for entry in brief.scout.files]


def absent(brief):
    return [term for absence in brief.scout.absences for term in absence.terms]


@pytest.mark.parametrize(
    ("path", "content", "others"),
    [
        # Folders named as a build's output.
        ("internal/build/tax.go", "package build\n\nfunc RoundVat() {}\n", {}),
        ("build/tax.py", PYTHON, {}),
        ("src/dist/tax.py", PYTHON, {}),
        ("app/commands/build/tax.ts", SCRIPT, {}),
        # Folders named as examples, fixtures, tests or a vendor's code.
        ("lims/samples/tax.py", PYTHON, {}),
        ("src/fixtures/tax.ts", SCRIPT, {}),
        ("app/models/vendor/tax.rb", "def round_vat(x)\nend\n", {}),
        ("src/main/java/shop/test/Tax.java", "class Tax { void roundVat() {} }\n", {}),
        ("samples/tax.py", PYTHON, {"lab/views.py": "from samples.tax import round_vat\n"}),
        ("vendor/tax.py", PYTHON, {"shop/views.py": "from vendor import tax\n"}),
        ("src/test/tax.ts", SCRIPT, {"src/exam.ts": 'import { roundVat } from "./test/tax";\n'}),
        ("docs/tax.py", PYTHON, {".gitattributes": "docs/** -linguist-documentation\n"}),
        # Languages with no grammar or no name.
        ("Billing/Tax.vb", "Public Class Tax\n  Function RoundVat(x)\n  End Function\nEnd Class\n", {}),
        ("contracts/Tax.sol", "contract Tax {\n  function roundVat(uint x) public {}\n}\n", {}),
        ("batch/TAX.cbl", "       ROUND-VAT.\n           COMPUTE VAT ROUNDED = NET * 0.2.\n", {}),
        ("analysis/tax.ipynb", NOTEBOOK, {}),
        # Control characters.
        ("src/tax.js", f'const SEP = "\0";\n{SCRIPT}', {}),
        ("src/tax.py", f'SEP = "\0"\nEND = "\0"\n{PYTHON}', {}),
        ("src/tax.c", "int round_vat(int x) { return x; }\n\x1a", {}),
        ("src/tax.sh", 'round_vat() {\n  printf "\x1b[1m\x07"\n}\n', {}),
        # Encodings and line ends.
        ("src/tax.py", f"# Größe – €\n{PYTHON}".encode("cp1252"), {}),
        ("src/tax.py", PYTHON.encode("utf-16"), {}),
        ("src/tax.py", PYTHON.encode("utf-32"), {}),
        ("src/tax.py", PYTHON.replace("\n", "\r"), {}),
        # One long line.
        (
            "src/Tax.tsx",
            f"export function roundVat() {{\n  return <p>{'These terms apply to all. ' * 400}</p>;\n}}\n",
            {},
        ),
        ("src/tax.py", f'LOGO = "{"iVBORw0KGgo+" * 2000}"\n{PYTHON}', {}),
        ("src/tax.js", f'const ICON = "{"M10 20L30.5 40 " * 900}";\n{SCRIPT}', {}),
        ("src/tax.py", f"RATES = {list(range(3000))}\n{PYTHON}", {}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_the_file_that_holds_the_name_is_listed(brief_for, path, content, others):
    brief = brief_for(USERS | others | {path: content}, "Fix the VAT rounding")

    assert path in listed(brief)
    assert brief.scout.kind == "project"


def test_code_in_a_language_with_no_name_is_not_called_no_source(brief_for):
    assert brief_for({"batch/TAX.cbl": "       ROUND-VAT.\n"}, "Fix the VAT rounding").scout.kind == "project"


def test_in_a_repository_of_examples_the_examples_are_ranked(brief_for):
    assert listed(brief_for({"examples/tax.py": PYTHON, "README.md": "Examples.\n"}, "Fix round_vat")) == [
        "examples/tax.py"
    ]


@pytest.mark.parametrize(
    ("name", "request_text"),
    [
        ("示例模块", "修改示例模块"),
        ("注文一覧", "注文一覧にページ送りを追加する"),
        ("ตะกร้า", "แก้ไขตะกร้า"),
        ("訂單匯出", "修復訂單匯出的錯誤"),
    ],
)
def test_a_script_without_spaces_is_matched(brief_for, name, request_text):
    assert (
        listed(brief_for(USERS | {f"src/{name}.lua": "local M = {}\nreturn M\n"}, request_text))[0] == f"src/{name}.lua"
    )


@pytest.mark.parametrize(
    ("message", "encoding"),
    [
        ("注文が見つかりません", "shift_jis"),
        ("Größe überschritten", "cp1252"),
        ("Café fermé", "latin-1"),
        ("Заказ не найден", "utf-16"),
    ],
)
def test_a_message_in_a_legacy_encoding_is_found(brief_for, message, encoding):
    source = f'class Order {{\n  void save() {{ log("{message}"); }}\n}}\n'.encode(encoding)

    assert (
        listed(brief_for(USERS | {"src/Order.java": source}, f'Change the message "{message}"'))[0] == "src/Order.java"
    )


@pytest.mark.parametrize(
    ("attributes_file", "line"),
    [
        (".gitattributes", "assets/lib/** linguist-vendored"),
        (".gitattributes", "picker.js linguist-generated=true"),
        (".gitattributes", "/assets/lib/* text eol=lf linguist-documentation"),
        ("assets/.gitattributes", "lib/*.js linguist-vendored"),
    ],
)
def test_the_repositorys_own_marks_set_a_file_aside(brief_for, attributes_file, line):
    files = {"assets/lib/picker.js": "function datePicker() { /* date picker range */ }\n" * 10}
    files |= {"src/booking.py": "def pick_date(limit):\n    return date_range(limit)\n", attributes_file: f"{line}\n"}
    brief = brief_for(files, "Limit the date picker range")

    assert ("assets/lib/picker.js" in listed(brief), listed(brief)[0]) == (False, "src/booking.py")
    assert brief.scout.stack.languages[0].name == "Python"


def test_only_the_catalogue_in_the_source_language_is_listed(brief_for):
    catalogues = {
        f"client/strings/{code}.json": '{"LabelSleepTimer": "Sleep timer"}'
        for code in ("en-us", "de", "fr", "es", "he")
    }
    brief = brief_for(
        catalogues | {"client/Player.vue": "<p>{{ $strings.LabelSleepTimer }}</p>\n"}, "Reword the sleep timer"
    )

    assert sorted(listed(brief)) == ["client/Player.vue", "client/strings/en-us.json"]


def test_untracked_output_is_skipped_and_named(git_repo):
    git_repo.commit(USERS)
    git_repo.write({"dist/tax.js": SCRIPT, "src/build/tax.py": PYTHON})
    brief = scouted(git_repo, "Fix the VAT rounding")

    assert listed(brief) == ["src/build/tax.py"]
    assert brief.coverage.not_covered == ["dist/ (hidden by research.scout.skip_dirs)"]


def test_a_name_in_a_file_that_is_too_large_is_not_called_absent(brief_for):
    brief = brief_for(USERS | {"src/tables.py": "RATE = 1\n" * 150_000 + PYTHON}, "Fix round_vat and round_duty")

    assert absent(brief) == ["round_duty"]
    assert brief.coverage.not_covered == ["the content of src/tables.py (over the limit of 1 MiB)"]


def test_source_that_is_not_text_is_named_and_nothing_is_called_absent(brief_for):
    brief = brief_for(USERS | {"src/tax.py": PYTHON.encode("utf-16-le")}, "Fix round_vat")

    assert (absent(brief), brief.coverage.not_covered) == ([], ["the content of src/tax.py (not readable as text)"])


@pytest.fixture
def with_submodule(git_repo, tmp_path):
    GitRepo(tmp_path / "billing").commit({"tax.py": PYTHON})
    git_repo.commit(USERS)
    git_repo.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", str(tmp_path / "billing"), "billing"
    )
    git_repo.commit({})
    return git_repo


def test_a_submodule_is_searched(with_submodule):
    assert listed(scouted(with_submodule, "Fix round_vat")) == ["billing/tax.py"]


def test_a_submodule_that_is_not_checked_out_is_named(with_submodule):
    with_submodule.git("submodule", "deinit", "--quiet", "billing")
    brief = scouted(with_submodule, "Fix round_vat")

    assert (absent(brief), brief.coverage.not_covered) == ([], ["billing/ (not checked out)"])


def test_a_nested_repository_is_searched_and_a_second_checkout_is_not(git_repo):
    git_repo.commit(USERS)
    GitRepo(git_repo.path / "billing").commit({"tax.py": PYTHON})
    git_repo.git("worktree", "add", "--quiet", "copy")

    assert sorted(listed(scouted(git_repo, "Fix round_vat and list_users"))) == ["billing/tax.py", "src/users.py"]


def test_what_a_sparse_checkout_leaves_out_is_named(git_repo):
    git_repo.commit(USERS | {"billing/tax.py": PYTHON, "billing/duty.py": ""})
    git_repo.git("sparse-checkout", "set", "src")
    brief = scouted(git_repo, "Fix round_vat")

    assert (absent(brief), brief.coverage.not_covered) == ([], ["billing/ (not checked out)"])


def test_the_one_commit_of_a_shallow_clone_is_no_precedent(git_repo, tmp_path):
    git_repo.commit(USERS)
    git_repo.commit({"src/tax.py": PYTHON}, "Add VAT rounding")
    git_repo.git("clone", "--quiet", "--depth=1", git_repo.path.as_uri(), str(tmp_path / "clone"))
    shutil.rmtree(git_repo.path)
    (tmp_path / "clone").rename(git_repo.path)
    brief = scouted(git_repo, "Add VAT rounding for refunds")

    assert brief.scout.precedents == []
    assert brief.coverage.not_covered == ["the history of this shallow clone (`git fetch --unshallow` brings it)"]


@pytest.mark.parametrize(
    "member",
    [
        "async applyCoupon(\n    code: string,\n  ): Promise<void> {}",
        "*applyCoupon() {\n    yield 1;\n  }",
        "private readonly applyCoupon = async <T,>(code: T) => code;",
        "@Logged() static applyCoupon<T extends { id: string }>(code: T): { total: number } { return { total: 0 }; }",
    ],
)
def test_an_everyday_typescript_method_is_a_definition(brief_for, member):
    brief = brief_for({"src/cart.ts": f"export class Cart {{\n  {member}\n}}\n"}, "Where is `applyCoupon` defined?")

    assert said(brief)[0] == "`Cart.applyCoupon` is defined at `src/cart.ts:2`."


def test_a_lazily_imported_component_is_a_use(brief_for):
    files = {
        "src/Page.tsx": 'const StarRating = lazy(() => import("./Stars"));\nexport const Page = () => <StarRating />;\n'
    }

    assert "defines `StarRating`" not in brief_for(files, "Make StarRating larger").scout.files[0].why


def test_a_missing_file_of_ignored_revisions_does_not_cost_the_blame(git_repo):
    git_repo.commit({"shop/tax.py": PYTHON}, "Round VAT")
    git_repo.git("config", "blame.ignoreRevsFile", ".git-blame-ignore-revs")
    trace = (
        'It crashes\n\nTraceback (most recent call last):\n  File "/srv/shop/tax.py", line 2, in round_vat\nKeyError: 1'
    )

    assert said(scouted(git_repo, trace))[0].endswith('("Round VAT").')


def test_a_file_that_is_marked_as_vendored_is_source_if_the_team_edits_it_with_the_code(git_repo):
    git_repo.commit({".gitattributes": "assets/** linguist-vendored\n", "assets/pager.js": "function pager() {}\n"})
    for number in range(4):
        git_repo.commit({"app.py": f"PAGER = {number}\n", "assets/complete.sh": f"complete --pager-{number}\n"})
    report = brief_of("scout", "Change the pager", "--repo", git_repo.path)["scout"]
    assert {file["path"] for file in report["files"]} & {"assets/pager.js", "assets/complete.sh"} == {
        "assets/complete.sh"
    }
