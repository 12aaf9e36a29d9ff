import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodes.code.outline import Outline


def imports_in(path, text):
    return Outline(path, text).imports


CASES = {
    "a.py": (
        '"""\nimport decoy\n"""\nimport os.path, json as j\nfrom ..core import (\n    db,  # why\n    mail as m,\n)\ndef f():\n    from . import x\n',
        [("os.path", [], 4), ("json", [], 4), ("..core", ["db", "mail"], 5), (".", ["x"], 10)],
    ),
    "a.tsx": (
        'import React, { type FC, useState as use } from "react"\nimport * as z from \'zod\'\nimport "./a.css"\n'
        'export {\n  a,\n} from "@/b"\nconst { c: d } = require("./c")\n// require("decoy")\nimport type { T } from "t"\n',
        [
            ("react", ["React", "FC", "useState"], 1),
            ("zod", [], 2),
            ("./a.css", [], 3),
            ("@/b", ["a"], 4),
            ("./c", ["c"], 7),
            ("t", ["T"], 9),
        ],
    ),
    "a.go": (
        'package a\nimport "fmt"\nimport (\n\t"net/http"\n\t// "decoy"\n\tpq "example.com/pg/v2"\n)\n',
        [("fmt", [], 2), ("net/http", [], 4), ("example.com/pg/v2", [], 6)],
    ),
    "a.rs": (
        "use crate::{db::{self, Pool as P}, mail::send};\npub mod api;\nuse serde;\n",
        [
            ("crate", ["db"], 1),
            ("crate::db", ["Pool"], 1),
            ("crate::mail", ["send"], 1),
            ("self::api", [], 2),
            ("serde", [], 3),
        ],
    ),
    "a.rb": ("require 'json'\nrequire_relative \"lib/tax\"\n", [("json", [], 1), ("./lib/tax", [], 2)]),
    "A.java": (
        "import java.util.List;\nimport static a.B.c;\nimport a.b.*;\n",
        [("java.util", ["List"], 1), ("a.B", ["c"], 2), ("a.b", ["*"], 3)],
    ),
    "a.php": (
        "<?php\nuse App\\Models\\User as U;\nuse App\\{A, B};\nrequire_once __DIR__ . '/tax.php';\n",
        [("App\\Models", ["User"], 2), ("App", ["A", "B"], 3), ("./tax.php", [], 4)],
    ),
    "A.cs": ("global using System.Linq;\nusing (var a = b) {}\nusing var c = d;\n", [("System.Linq", [], 1)]),
    "a.c": ('#include <stdio.h>\n#include "tax.h"\n', [("stdio.h", [], 1), ("tax.h", [], 2)]),
    "a.md": ("import os\n", []),
}


@pytest.mark.parametrize("path", CASES)
def test_imports_are_read_in_each_language(path):
    text, expected = CASES[path]

    assert [(found.module, found.names, found.line) for found in imports_in(path, text)] == expected


def test_an_alias_is_bound_to_the_name_that_it_stands_for():
    found = imports_in("a.py", "import numpy as np\nfrom shop.tax import rate as vat\n")

    assert [item.bound for item in found] == [{"np": ""}, {"vat": "rate"}]


PIECES = [
    *"{}(),;:.*\"'\\\n =",
    "import ",
    "from ",
    "use ",
    "type",
    " as ",
    "require(",
    "const ",
    "a",
    "::",
    "using ",
    "mod ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_broken_code_gives_what_it_can_at_lines_that_exist(text):
    for path in CASES:
        assert all(1 <= found.line <= text.count("\n") + 1 for found in imports_in(path, text))


def test_a_name_called_type_is_told_from_a_type_only_import():
    found = imports_in("a.ts", 'import { type as kind, type T } from "a"\nconst { type:sort } = require("b")\n')

    assert [item.bound for item in found] == [{"kind": "type", "T": "T"}, {"sort": "type"}]
