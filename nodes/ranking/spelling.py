"""Mending a request's typos by the words of the code."""

from dataclasses import replace

from configs.word_lists import ordinary_stems
from nodes.ranking.query import Query, Word
from nodes.repository.indexed import IndexedRepository

_SHORTEST = 5
_MOST_TRIED = 12


def with_typos_mended(query: Query, repository: IndexedRepository) -> Query:
    """A word that is not English, not a name and nowhere in the repository gives way to one that is one slip away."""
    doubtful = [word for word in query.words.values() if _may_be_a_typo(word)][:_MOST_TRIED]
    meant = {
        word.stem: stem
        for word in doubtful
        if not repository.index.paths_with(word.written) and (stem := _meant(word, repository))
    }
    words = {meant.get(stem, stem): word for stem, word in query.words.items()}
    words |= {stem: replace(words[stem], stem=stem, written=stem) for stem in meant.values()}
    pairs = {(meant.get(first, first), meant.get(second, second)): v for (first, second), v in query.pairs.items()}
    return replace(query, words=words, pairs=pairs)


def _may_be_a_typo(word: Word) -> bool:
    is_plain_word = word.written.isalpha() and word.written.isascii() and len(word.written) >= _SHORTEST
    is_own = word.in_title and not (word.suggested_by or word.capitalised or word.in_name)
    return is_plain_word and is_own and word.stem not in ordinary_stems()


def _meant(word: Word, repository: IndexedRepository) -> str | None:
    """A slip may hide an ending from the stemmer, so the word's beginnings are tried too."""
    files_with = repository.index.stems_beginning(word.stem[0])
    typed = {
        word.stem,
        word.written,
        *(word.written[:-cut] for cut in (1, 2, 3) if len(word.written) - cut > _SHORTEST),
    }
    near = [stem for stem in files_with if len(stem) >= _SHORTEST - 1 and any(_one_slip(each, stem) for each in typed)]
    return max(near, key=lambda stem: (_one_slip(word.stem, stem), files_with[stem]), default=None)


def _one_slip(typed: str, meant: str) -> bool:
    """One letter is missing, extra or wrong, or two have changed places."""
    if abs(len(typed) - len(meant)) > 1 or typed == meant:
        return False
    same = next(
        (place for place, (a, b) in enumerate(zip(typed, meant, strict=False)) if a != b), min(len(typed), len(meant))
    )
    typed, meant = typed[same:], meant[same:]
    return meant in (typed[1:], meant[:1] + typed, meant[:1] + typed[1:], typed[1::-1] + typed[2:])
