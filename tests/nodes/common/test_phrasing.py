import pytest

from nodes.common.words import PhraseMatcher


@pytest.mark.parametrize(
    ("text", "phrase", "is_there"),
    [
        ("Add OAuth login", "add oauth login", True),
        ("Sign in with GitHub", "with github", True),
        ("Sign in with GitHub", "git hub", True),
        ("Please support WebAuthn keys", "^ support webauthn key", True),
        ("Turn on 2FA", "2 fa", True),
        ("Link the git hub", "github", False),
        ("Add OAuth login", "add login", False),
    ],
)
def test_a_name_with_capitals_inside_is_one_word_and_its_parts(text, phrase, is_there):
    assert PhraseMatcher(text).has(phrase) == is_there
