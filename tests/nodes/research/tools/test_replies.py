from nodes.common.masking import MASK
from nodes.research.tools.replies import Secrets, reply_text, secret_values


def test_a_secret_is_masked_in_its_url_encoded_form():
    assert Secrets(["plum/pear fig"]).hide("got plum%2Fpear%20fig") == f"got {MASK}"


def test_a_short_secret_is_masked_only_as_a_whole_word():
    assert Secrets(["cat"]).hide("cat catalogue") == f"{MASK} catalogue"


def test_only_the_last_word_of_a_header_with_a_secret_name_is_a_secret():
    assert secret_values({"Authorization": "Bearer plumpearfig", "Accept": "application/json"}) == ["plumpearfig"]


def test_each_record_of_a_json_list_becomes_lines_of_its_own():
    reply = [{"title": "One", "author": {"name": "Ann"}}, {"title": "Two"}]

    assert reply_text("wiki", reply, Secrets()).text == "title: One\nauthor.name: Ann\n\ntitle: Two"
