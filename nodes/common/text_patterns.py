"""The patterns for a URL, a proper name and a word that looks like code.

Each kind has one general pattern, which comes first. Use a variant only for the reason that it gives.
"""

import re

URL = re.compile(r"https?://[^\s<>\"'`)\]]+")
"""A web address in text. It ends before a closing bracket, as in a Markdown link."""

URL_WITH_BRACKETS = re.compile(r"https?://[^\s<>\"'`]{1,2000}", re.I)
"""A web address that is to be opened, so it must keep brackets of its own, as in `/wiki/Go_(game)`."""

URL_OF_ANY_SCHEME = re.compile(r"\b(?:[a-z][a-z0-9+]{1,15}://|www\.|mailto:)[^\s<>\"'`)\]]+", re.I)
"""Anything that a person could follow as a link, for checking that a model invented none."""

URL_IN_DOCS = re.compile(r"https?://[^\s)>\]'\"`]{1,500}")
"""A web address in documentation, which may hold a `<placeholder`. The passages' weights were fitted with it."""

PROPER_NAME = re.compile(r"(?:(?<=[a-z,] )|(?<=[^\x00-~])|(?<=[^\x00-~] ))[A-Z]\w*", re.A)
"""A capitalised word that does not start a sentence."""

PROPER_NAME_IN_COMMIT = re.compile(r"(?<=[a-z] )[A-Z]\w+")
"""A capitalised word after a lower-case one, in a commit's subject. The ranking's weights were fitted with it."""

MIXED_CASE_NAME = re.compile(r"\b[A-Z][A-Za-z]{0,20}[A-Z][a-z]{0,20}\b")
"""A name with a second capital, such as GitHub or SQLite, wherever it is in a sentence."""

LOOKS_LIKE_CODE = re.compile(r"^--\w|_|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}|\w\w\.\w|\w(?:::|#)\w")
"""Found in a word that is spelt like a flag, an identifier or a qualified name."""

_LOOKS_LIKE_CODE_IN_DOCS = re.compile(r"[a-z\d][A-Z]|\w[_.]\w|\w\(|^--?\w")

IDENTIFIER_IN_PROSE = re.compile(r"\b(?:\w+_\w+|\w*[a-z][A-Z][a-z]\w*)")
"""A whole snake_case or camelCase name in a sentence."""


def looks_like_code_in_docs(word: str) -> bool:
    """Tell whether a word of documentation is code. A call and a short flag count too.

    The passages' weights were fitted with this rule.
    """
    return bool(_LOOKS_LIKE_CODE_IN_DOCS.search(word))
