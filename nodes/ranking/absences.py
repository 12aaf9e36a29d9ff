"""The names and files that a request gives, and that are not in the repository."""

import os
from collections.abc import Sequence
from itertools import groupby

from nodes.common.spellings import spelling_key, word_splits
from nodes.common.text_patterns import PROPER_NAME
from nodes.common.words import mentions, stem, stems_of, words
from nodes.ranking.entries import RankingResult
from nodes.ranking.traces import PathFinder
from nodes.ranking.vocabulary import plain_stems, stop_stems
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import kind_of, language_of
from state.ranked import Absence
from state.request import Purpose, Request

MAX_ABSENT = 4
TITLE_CASE_SHARE = 0.7  # If more of a title's words are capitalised, a capital is no sign of a name.


def find_absences(request: Request, terms: Sequence[str], repository: IndexedRepository) -> list[Absence]:
    """List the title's names, and the terms that the request itself uses, that no file has in any spelling."""
    if not (repository.index.complete and repository.index.files_searched):
        return []
    # A dotted word may be a value, such as a file or a host, and code can spread a qualified name over several lines.
    names = [name for name in request.names if name in request.title and name.replace("-", "_").isidentifier()]
    if not request.is_repair:  # The proper names of a bug report are its circumstances: a browser, a customer.
        names += proper_names(request)
    names += [term for term in terms if mentions(request.prose, term) and "." not in term]
    distinct = {spelling_key(name): name for name in reversed(names)}
    absent = [name for name in dict.fromkeys(names) if name in distinct.values() and _occurs_nowhere(name, repository)]
    return [Absence(terms=[name], files_searched=repository.index.files_searched) for name in absent[:MAX_ABSENT]]


def proper_names(request: Request) -> list[str]:
    """List the proper names in the title's own words. Capitalised words side by side are one name."""
    said = request.title.split()
    if sum(word[0].isupper() for word in said) > TITLE_CASE_SHARE * len(said):
        return []
    capitalised = set(PROPER_NAME.findall(request.title)) & set(PROPER_NAME.findall(request.prose))
    pieces = request.title.replace(",", " ,").replace(". ", " . ").rstrip(".?!").split()
    runs = [" ".join(run) for is_name, run in groupby(pieces, capitalised.__contains__) if is_name]
    return [name for name in dict.fromkeys(runs) if _is_distinctive(name)]


def missing_paths(request: Request, result: RankingResult, repository: IndexedRepository) -> list[str]:
    """List the source files, configuration and documents that the request names, and that do not exist."""
    if repository.scope:
        return []
    finder = PathFinder(repository.paths)
    traced = {frame.written for frame in result.ranking.mentions.frames}
    missing = []
    for path in request.paths:
        found, shared = finder.best(path)
        exists = (found and shared > path.count("/")) or os.path.lexists(repository.root / path)
        if not exists and path not in traced and _is_project_file(path, request):
            missing.append(path)
    return missing[:MAX_ABSENT]


def _is_project_file(path: str, request: Request) -> bool:
    """Say whether a path is meant as a file of the project, and not as a product or as an example of input."""
    if path.startswith(("/", "..")):
        return False
    if "/" in path:
        return bool(language_of(path)) or ("." in path.rpartition("/")[2] and kind_of(path) in ("config", "doc"))
    is_product = path.endswith(".js")  # Such as Node.js.
    return bool(language_of(path)) and not is_product and request.purpose != Purpose.COMPLAINT


def _is_distinctive(name: str) -> bool:
    return any(stem(word) not in plain_stems() and stem(word) not in stop_stems() for word in words(name))


def _occurs_nowhere(name: str, repository: IndexedRepository) -> bool:
    spellings = [name, *word_splits(name)]
    return bool(words(name)) and not any(
        repository.index.occurs(each) or repository.index.having("paths", stems_of(each)) for each in spellings
    )
