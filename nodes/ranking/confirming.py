"""Holding absences against the documents that the index has postponed."""

from nodes.common.words import words
from nodes.repository.index.index import Index
from state.ranked import Absence


def in_postponed_files(absences: list[Absence], index: Index) -> list[str] | None:
    """The terms that are not absent after all. None if the time ran out."""
    terms = [term for absence in absences for term in absence.terms]
    held = index.in_postponed({spelt for term in terms for spelt in spellings_of(term)})
    return None if held is None else [term for term in terms if held & spellings_of(term)]


def without_terms(absences: list[Absence], present: list[str]) -> list[Absence]:
    left = ([term for term in absence.terms if term not in present] for absence in absences)
    return [Absence(terms=terms, files_searched=absences[0].files_searched) for terms in left if terms]


def spellings_of(term: str) -> set[str]:
    return {term, "".join(words(term))}
