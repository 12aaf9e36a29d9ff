"""Code that is reached under another name, or asked for in a script without spaces."""

import pytest

from tests.support.scouted import scouted

MONEY = "export function roundCents(v) {\n  return Math.round(v);\n}\n"
PRIVATE = MONEY.removeprefix("export ")
RENAMING = 'export { roundCents as toCents } from "./money";\n'
TOTAL = "\nexport function total() {\n  return toCents(2);\n}\n"
PAGE = 'import { toCents } from "./lib";\n' + TOTAL
DEFAULT = "export default " + PRIVATE


def callers(brief):
    return [hop.symbol for hop in brief.scout.hops if hop.relation == "caller" and hop.symbol]


@pytest.mark.parametrize(
    "files",
    [
        {"lib/money.ts": MONEY, "lib/index.ts": RENAMING, "page.ts": PAGE},
        {"lib.ts": PRIVATE + "export { roundCents as toCents };\n", "page.ts": PAGE},
        {"lib.ts": DEFAULT, "page.ts": 'import toCents from "./lib";\n' + TOTAL},
        {"lib/money.ts": DEFAULT, "lib/index.ts": 'export { default as toCents } from "./money";\n', "page.ts": PAGE},
        {
            "lib/money.ts": MONEY,
            "lib/names.ts": RENAMING,
            "lib/index.ts": 'export * from "./names";\n',
            "page.ts": PAGE,
        },
        {
            "lib/money.ts": MONEY,
            "lib/names.ts": 'export { roundCents as cents } from "./money";\n',
            "lib/index.ts": 'export { cents as toCents } from "./names";\n',
            "page.ts": PAGE,
        },
        {
            "lib/money.ts": MONEY,
            "lib/index.ts": RENAMING,
            "page.ts": 'import * as lib from "./lib";\n' + TOTAL.replace("toCents", "lib.toCents"),
        },
        {
            "lib.js": PRIVATE + "module.exports = { toCents: roundCents };\n",
            "page.js": 'const { toCents } = require("./lib");\n' + TOTAL,
        },
        {
            "lib.js": PRIVATE + "module.exports = roundCents;\n",
            "page.js": 'const toCents = require("./lib");\n' + TOTAL,
        },
        {
            "lib/money.py": "def roundCents(v):\n    return round(v)\n",
            "lib/__init__.py": "from .money import roundCents as to_cents\n",
            "page.py": "from lib import to_cents\n\ndef total():\n    return to_cents(2)\n",
        },
        {
            "src/money.rs": "pub fn roundCents(v: f64) -> f64 {\n    v\n}\n",
            "src/lib.rs": "mod money;\nmod page;\npub use money::roundCents as to_cents;\n",
            "src/page.rs": "use crate::to_cents;\n\npub fn total() -> f64 {\n    to_cents(2.0)\n}\n",
        },
    ],
)
def test_a_caller_is_found_through_an_export_that_renames(brief_for, files):
    assert callers(brief_for(files, "Who calls `roundCents`?")) == ["total"]


@pytest.mark.parametrize(
    "files",
    [
        {"lib/index.ts": RENAMING, "page.ts": 'import { toCents } from "currency";\n' + TOTAL},
        {"lib/index.ts": RENAMING, "page.ts": "function toCents(v) {}\n" + TOTAL},
        {
            "lib/floor.ts": "export function floorCents(v) {}\n",
            "lib/index.ts": 'export { floorCents as roundCents } from "./floor";\n',
            "page.ts": PAGE.replace("toCents", "roundCents"),
        },
    ],
)
def test_a_namesake_from_elsewhere_is_no_caller(brief_for, files):
    assert callers(brief_for(files | {"lib/money.ts": MONEY}, "Who calls `roundCents`?")) == []


def test_a_trace_goes_down_through_an_export_that_renames(git_repo):
    git_repo.commit({"lib/money.ts": MONEY, "lib/index.ts": RENAMING, "page.ts": PAGE})

    brief = scouted(git_repo, "Trace `total`", mode="trace")

    assert [hop.symbol for hop in brief.scout.hops if hop.relation == "callee"] == ["roundCents"]


@pytest.mark.parametrize(
    ("comment", "request_text"),
    [
        ("注文の送料を計算する", "送料の計算を修正する"),
        ("计算订单的运费", "修复运费计算的错误"),
        ("ユーザーのパスワードをリセットする", "ログイン画面のパスワードリセットを直す"),
        ("คำนวณค่าจัดส่งของคำสั่งซื้อ", "แก้ไขการคำนวณค่าจัดส่ง"),
        ("주문의 배송비를 계산한다", "배송비 계산 수정"),
        ("调用stripe退款", "Fix stripe"),
    ],
)
def test_words_are_found_inside_text_without_spaces(brief_for, comment, request_text):
    files = {"src/users.py": "def list_users():\n    return []\n", "src/fees.py": f"# {comment}\ndef calc(x): ...\n"}
    report = brief_for(files, request_text).scout

    assert [file.path for file in report.files] == ["src/fees.py"]
    assert report.located


def test_particles_and_verb_endings_tie_a_request_to_no_file(brief_for):
    files = {"src/fees.py": "# 注文の送料を計算する\ndef calc(x): ...\n"}

    assert brief_for(files, "会員の退会を修正する").scout.files == []
