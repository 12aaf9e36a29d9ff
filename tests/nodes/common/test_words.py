import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodes.common.words import stem, stems_of, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("parseHTTPReply(URLs, oauth2)", "parse http reply urls oauth 2"),
        ("größeBerechnen_neu", "größe berechnen neu"),
        ("cafe\u0301 “quoted”", "café quoted"),
        ("修改示例", "修改 改示 示例"),
        ("loadUser注文", "load user 注文"),
        ("x" * 200, ""),
    ],
)
def test_text_is_cut_into_words(text, expected):
    assert words(text) == expected.split()


@given(st.text(alphabet="abesABS019_ .\né—注文", max_size=40))
def test_the_index_and_the_request_are_cut_into_the_same_terms(text):
    assert stems_of(text) == [stem(word) for word in words(text)]
