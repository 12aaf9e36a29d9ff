from nodes.passages.section import Corpus, FileSection, TextDocument, stems


def corpus_of(*texts):
    return Corpus.of([FileSection("README.md", "", 1, 1, text) for text in texts])


def test_a_camel_case_name_is_stemmed_in_parts_and_whole():
    assert stems("WebSocket") == ["web", "socket", "websocket"]


def test_the_words_of_a_url_are_not_stemmed():
    assert stems("socket https://example.com/web") == ["socket"]


def test_a_section_has_a_phrase_even_with_its_words_apart():
    assert corpus_of("web socket", "socket on the web", "web page").files_with_stems(["web", "socket"]) == {0, 1}


def test_a_phrase_is_counted_only_with_its_words_side_by_side():
    assert corpus_of("web socket", "socket on the web", "web page").count(["web", "socket"]) == 1


def test_blank_lines_separate_paragraphs():
    assert list(TextDocument("README.md", "one\ntwo\n\nthree").paragraphs(0, 4)) == [(0, 2), (3, 4)]
