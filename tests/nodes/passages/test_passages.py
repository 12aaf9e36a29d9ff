import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodes.passages.answers import SearchRequest, find_answers
from nodes.passages.claims import claim_of
from nodes.passages.section import Corpus
from nodes.passages.splitting import split_passages


def best_passages(query, sections, rerank=None):
    return [answer.section for answer in find_answers(SearchRequest(query), Corpus.of(sections), 5, rerank)]


GUIDE = """\
# Client

## Retries

A failed request is retried when `max_retries` is above zero.

```sh
# not a heading
```

## Options

- `body_limit`: The maximum payload size in bytes that is accepted.
- `follow_redirects`: Whether redirects are followed. Defaults to true.

## Logging

Every request is written to the log, with its status.
"""
SETTINGS = """\
Settings
========

``SESSION_AGE``
---------------

How long a session lasts, in :class:`~datetime.timedelta` units.

.. method:: Store.flush(now=False)

    Deletes the current session::

        store.flush()

    .. deprecated:: 2.0
"""
PYTHON = '''\
class Bar:
    """Draws a progress bar.

    Args:
        transient (bool): Clear the bar from the screen
            on exit.
    """

    #: Characters to a line, or None to fit.
    width = None

    def _private(self): ...

@click.option("-p", "--port", help="Bind to this port. " "Defaults to 8000.")
def main(): ...
'''
TYPES = """\
declare namespace Tea {
  interface Options {
    /**
     * How long to steep, see {@link Timer}.
     */
    steepTime?: number;
    cups?: number;
    milk?: boolean;
    /** @internal */
    secret: string;
  }
}
"""


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (
            "guide.md",
            GUIDE,
            [
                (3, 9, "Retries: A failed request is retried when `max_retries` is above zero."),
                (11, 14, "Options: `body_limit`: The maximum payload size in bytes that is accepted."),
                (13, 13, "`body_limit`: The maximum payload size in bytes that is accepted."),
                (14, 14, "`follow_redirects`: Whether redirects are followed. Defaults to true."),
                (16, 18, "Logging: Every request is written to the log, with its status."),
            ],
        ),
        (
            "settings.rst",
            SETTINGS,
            [
                (4, 7, "`SESSION_AGE`: How long a session lasts, in `datetime.timedelta` units."),
                (9, 15, "`Store.flush` (deprecated): Deletes the current session."),
            ],
        ),
        (
            "bar.py",
            PYTHON,
            [
                (1, 7, "`Bar`: Draws a progress bar."),
                (5, 6, "`transient` of `Bar`: Clear the bar from the screen on exit."),
                (9, 10, "`Bar.width`: Characters to a line, or None to fit."),
                (14, 15, "`main`: `def main(): ...`"),
                (14, 14, "`--port`: Bind to this port. Defaults to 8000."),
            ],
        ),
        (
            "tea.d.ts",
            TYPES,
            [
                (3, 6, "`Options.steepTime`: How long to steep, see Timer."),
                (7, 8, "`Options`: `cups?: number; milk?: boolean;`"),
            ],
        ),
    ],
)
def test_sections_and_their_claims(path, text, expected):
    assert [(section.first, section.last, claim_of(section)) for section in split_passages(path, text)] == expected


@pytest.mark.parametrize(
    ("query", "title"),
    [
        ("Try again when a call fails", "Client > Retries"),
        ("Reject request bodies larger than 10 MB", "Client > Options"),
        ("What does follow_redirects do?", "Client > Options"),
    ],
)
def test_finds_the_passage_in_other_words(query, title):
    assert best_passages(query, split_passages("guide.md", GUIDE))[0].title.startswith(title)


@pytest.mark.parametrize(
    "query", ["Sign each request with Kerberos", "Rate-limit every request", "", "the of and", '"*) OR']
)
def test_the_nearest_irrelevant_passage_is_not_an_answer(query):
    assert best_passages(query, split_passages("guide.md", GUIDE)) == []


def test_the_bar_is_higher_for_a_request_that_may_be_about_the_application():
    corpus, request = Corpus.of(split_passages("guide.md", GUIDE)), "Show the status of each order in the log"

    assert find_answers(SearchRequest(request, addressed=True), corpus) != []
    assert find_answers(SearchRequest(request, addressed=False), corpus) == []


def test_a_reranker_decides_between_passages_with_the_same_words():
    sections = split_passages(
        "a.md", "# One\n\nRetry a failed request at dawn.\n\n# Two\n\nRetry a failed request at dusk.\n"
    )

    def prefers_dusk(query, texts):
        return [0.8 if "dusk" in text else 0.4 for text in texts]

    assert best_passages("retry a failed request", sections)[0].title == "One"
    assert best_passages("retry a failed request", sections, rerank=prefers_dusk)[0].title == "Two"


@pytest.mark.parametrize(
    ("note", "is_deprecated"),
    [
        (".. deprecated:: 2.0 Use heat.", True),
        (".. deprecated:: 2.0 *slowly*", False),
        (".. deprecated:: 2.0\n        The `slowly` parameter.", False),
        ("Args:\n        slowly: Deprecated, and ignored.", False),
    ],
)
def test_a_deprecated_parameter_does_not_deprecate_its_function(note, is_deprecated):
    source = f'def boil(slowly):\n    """Boils the water.\n\n    {note}\n    """\n'

    assert split_passages("a.py", source)[0].deprecated is is_deprecated


def test_a_claim_drops_the_marks_of_a_parameter_and_of_a_link():
    tags = "".join(
        f" * @param {{Boolean}} [options.{name}=false] - Calls [`warm()`](https://example.com/#warm()) first.\n"
        for name in ("hot", "b", "c", "d")
    )

    assert (
        claim_of(split_passages("a.js", f"/**\n{tags} */\nfunction pour(options) {{}}\n")[1])
        == "`hot` of `pour`: Calls `warm()` first."
    )


PIECES = [
    "\n",
    "\n\n",
    "# H",
    "===",
    "```",
    "    ",
    "/**",
    "*/",
    " * @param a b",
    "// c",
    "def f(",
    "):",
    '"""',
    "class A",
    "{",
    "}",
    "- `x`: ",
    "word " * 150,
    "[REDACTED]" * 70,
    ".. method:: m",
    "\r",
    "\f",
    "é",
]


@given(
    st.lists(st.sampled_from(PIECES), max_size=40).map("".join),
    st.sampled_from(["a.md", "a.rst", "a.py", "a.d.ts", "a.go", "a.rb"]),
)
def test_every_section_stands_at_its_lines_within_the_limit(text, path):
    sections = split_passages(path, text)

    for section in sections:
        assert 0 < len(section.text) <= 1200
        assert text.startswith(section.text, section.start)
        assert section.text in "\n".join(text.split("\n")[section.first - 1 : section.last])
        assert "\n" not in claim_of(section)
    assert len(best_passages("word method", sections)) <= 5
