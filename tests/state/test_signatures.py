from state.stores.signatures import has_valid_signature, sign


def test_a_signature_is_valid_for_its_content():
    assert has_valid_signature("offline", sign("offline"))


def test_a_signature_is_not_valid_for_other_content():
    assert not has_valid_signature("online", sign("offline"))


def test_an_empty_signature_is_never_valid():
    assert not has_valid_signature("offline", "")
