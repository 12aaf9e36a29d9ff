"""Tell a comment or an import from one line's text alone, in any language and without parsing the file."""

import re

# These are code: Rust's `#[derive]` and `#![allow]`, `*pointer`, `*args` and `--flag`.
_COMMENT = re.compile(r"\s*(?:#(?!!?\[)|//|/\*|<!--|\*(?![^\s*/])|--(?![^\s-]))")
_IMPORT = re.compile(
    r"\s*(?:(?:import|from \S+ import|use|using|require|package|namespace|#include)\b|\"[\w./-]+\"$|\w+,$)"
)


def is_comment_line(line: str) -> bool:
    """Tell whether the line starts as a comment does, or as a line inside a block comment."""
    return bool(_COMMENT.match(line))


def looks_like_import(line: str) -> bool:
    """Guess whether the line is an import, or one item of an import of several lines.

    This is good enough to rank lines by. To state a fact, ask the parser with `Outline.is_import`.
    """
    return bool(_IMPORT.match(line))


def is_preamble(line: str) -> bool:
    """Tell whether the line is of the sort that precedes a file's code: an import, a comment or a line with no word."""
    return looks_like_import(line) or is_comment_line(line) or not any(map(str.isalpha, line)) or "<?php" in line
