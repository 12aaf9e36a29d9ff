"""The one way in for a reader's conclusions: each item is checked by code, and kept or refused with a reason."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import TypeVar

from configs.parsing import FileProblem
from nodes.common.evidence import Ledger
from nodes.common.masking import mask
from nodes.common.text_patterns import IDENTIFIER_IN_PROSE, URL_OF_ANY_SCHEME
from nodes.common.wording import one_line
from nodes.common.words import terms
from nodes.repository.files import is_secret_file
from nodes.repository.git import GitError
from nodes.repository.repository import Repository
from state.conclusion import Claim, Conclusion, Rejection, VerifiedConclusion
from state.evidence import Evidence, Statement
from state.ranked import ChosenFile
from state.run import RunState

# Reading the places that a reader cites, with the same care as any path from a stranger.


_PLACE = re.compile(r"(?P<path>.+?)(?::|#L)(?P<first>\d{1,9})(?:(?:[-–]L?(?P<last>\d{1,9}))|:\d+)?")
_EVIDENCE_ID = re.compile(r"\[?(E\d{1,5})\]?", re.I)
_COMMIT = re.compile(r"(?:commit )?([0-9a-f]{7,64})", re.I)


class Refused(Exception):
    """Its message says how to mend the input."""


class CitationChecker:
    """Checks that a path, line, commit or evidence id that a model cites exists, and raises `Refused` if not."""

    def __init__(self, repository: Repository, shown: Mapping[str, Evidence], ledger: Ledger) -> None:
        """`shown` is the evidence of the brief that the reader saw, by id."""
        self._repository, self._shown, self._ledger = repository, shown, ledger

    def read(self, cite: str) -> Evidence:
        cite = cite.strip().strip("`")
        if item := self.shown(cite):
            self._ledger.add(item)
            return item
        if _EVIDENCE_ID.fullmatch(cite):
            raise Refused("the latest brief has no such id; cite path:line, or an id from its page")
        if place := _PLACE.fullmatch(cite):
            return self._lines(self.path(place["path"]), int(place["first"]), int(place["last"] or place["first"]))
        if commit := commit_in(cite):
            return self._commit(commit)
        raise Refused(f"give its lines too, as in {self.path(cite)}:10-14")

    def shown(self, cite: str) -> Evidence | None:
        named = _EVIDENCE_ID.fullmatch(cite)
        return self._shown.get(named[1].upper()) if named else None

    def path(self, written: str) -> str:
        """Only a file that the scout itself may read."""
        path = self.normal(written)
        if path.startswith(("/", "../")):
            raise Refused("it is outside the repository; give a path from the repository's root")
        if is_secret_file(path):
            raise Refused("that file may hold secrets, so it is never opened; cite the code that reads it")
        if path not in self._repository:
            namesakes = [
                other for other in self._repository.paths if f"/{other}".endswith(f"/{posixpath.basename(path)}")
            ]
            close = get_close_matches(
                path, namesakes[:200] or self._repository.paths[:20_000], 1, 0 if namesakes else 0.85
            )
            advice = (
                f"did you mean {close[0]}?" if close else "name only files that exist, and say in a claim what is new"
            )
            raise Refused(f"it is not among the files that were scouted; {advice}")
        try:
            self._repository.load(path)
        except FileProblem as problem:
            raise Refused(f"{problem}; leave it out") from problem
        return path

    def normal(self, written: str) -> str:
        path = written.strip().strip("`").replace("\\", "/").removeprefix(f"{self._repository.root}/")
        return posixpath.normpath(path)

    def check_line(self, path: str, line: int) -> None:
        count = len(self._repository.text(path).removesuffix("\n").split("\n"))
        if not 1 <= line <= count:
            raise Refused(f"{path} has lines 1 to {count}; give one of those")

    def _lines(self, path: str, first: int, last: int) -> Evidence:
        for line in (first, last):
            self.check_line(path, line)
        if not (keys := self._ledger.cite(path, self._repository.text(path), *sorted((first, last)))):
            raise Refused("those lines are blank; cite the lines that show the claim")
        return self._ledger.evidence[keys[0]]

    def _commit(self, start: str) -> Evidence:
        git = self._repository.git
        try:
            if not git:
                raise GitError
            git.run("merge-base", "--is-ancestor", start, "HEAD")
            sha, _, message = git.text("log", "-1", "--format=%H %B", start, "--").partition(" ")
        except GitError as error:
            raise Refused("no such commit is in this branch's history; check the id") from error
        if not (keys := self._ledger.cite_commit(sha, message.strip().partition("\n")[0])):
            raise Refused("that commit has no message to quote; cite a line instead")
        return self._ledger.evidence[keys[0]]


def commit_in(text: str) -> str | None:
    found = _COMMIT.fullmatch(text.strip())
    return found[1].lower() if found else None


def split_place(text: str) -> tuple[str, int | None]:
    """A path, and its line if it has one."""
    place = _PLACE.fullmatch(text.strip())
    return (place["path"], int(place["first"])) if place else (text, None)


# Holding a model's sentence against its evidence: it may invent no address, path, quotation, name or figure.


LONGEST_SENTENCE = 400
_FEWEST_WORDS = 2

_IDS = re.compile(r" ?[\[(][EFP]\d{1,3}(?:[,;] ?[EFP]\d{1,3}){0,9}[\])]")
_CODE = re.compile(r"`([^`]+)`")
_QUOTATION = re.compile(r"\"([^\"]+)\"|[“„]([^“”]+)[”“]|«([^»]+)»|(?<!\w)['‘](\S.*?)['’](?!\w)")
_NAME = re.compile(r"[\w@~./\\-]+")
_FILE_OR_HOST = re.compile(r"[^\W\d][\w-]*\.[a-z]{1,4}$")
_IN_PROSE = re.compile(r"e\.g|i\.e|a\.m|p\.m|[A-Z][a-z]+\.js")
_FIGURE = re.compile(r"(?<![\w.])v?(\d+(?:\.\d+)+|\d{2,})")
_LINE_NUMBERS = re.compile(r"(?<=\w):\d+(?:[-–]\d+)?|\blines? \d+(?:(?:[-–]| to | and )\d+)?", re.I)
_THOUSANDS = re.compile(r"(?<=\d)[,_](?=\d{3}\b)")


def tidied(text: str) -> str:
    """One line, without the ids that models write into their sentences."""
    return one_line(_IDS.sub("", text))


def without_line_numbers(sentence: str) -> str:
    """They are no figures that the cited code would hold."""
    return _LINE_NUMBERS.sub("", sentence)


def flaw_in(sentence: str, cited: str, background: str = "", *, is_question: bool = False) -> str | None:
    """Why the sentence may not be shown. `cited` is its evidence; `background` is what else the model may name."""
    if len(sentence) > LONGEST_SENTENCE or (sentence.isascii() and len(sentence.split()) < _FEWEST_WORDS):
        return "it is not one sentence"
    if invented := invented_in(sentence, f"{cited}\n{background}"):
        return f"{invented} is not in its evidence"
    # A good question may share no word with what prompts it. Scripts without spaces cannot be compared so.
    if " " in sentence and not is_question and set(terms(sentence)).isdisjoint(terms(cited)):
        return "it shares no word with its evidence"
    return None


def invented_in(sentence: str, known: str) -> str | None:
    """The first thing that the sentence names and `known` does not hold."""
    known = _plain(known)
    names = set(re.findall(r"\w+", known))
    prose = _CODE.sub(" ", sentence)
    if source := invented_source(sentence, known):
        return source
    in_code = re.findall(r"[^\W\d]\w*", " ".join(_CODE.findall(sentence)))
    for name in (*in_code, *IDENTIFIER_IN_PROSE.findall(prose)):
        if name.casefold() not in names:
            return f"the name {name}"
    for figure in _FIGURE.findall(_THOUSANDS.sub("", sentence)):
        if not re.search(rf"(?<!\d)(?<!\d\.){re.escape(figure)}(?!\d)", known):
            return f"the figure {figure}"
    return None


def invented_source(sentence: str, known: str) -> str | None:
    """The first quotation, address or path that the sentence has and `known` does not hold."""
    known = _plain(known)
    for quotation in _QUOTATION.finditer(_CODE.sub(" ", sentence)):
        if _plain(quotation[quotation.lastindex or 0]).strip(" .,;:!?…") not in known:
            return f"the quotation {quotation[0]}"
    for kind, place in _places(sentence):
        if not re.search(rf"(?<![\w-]){re.escape(_plain(place))}(?![\w-])", known):
            return f"the {kind} {place}"
    return None


def without_invented_addresses(query: str, known: str) -> str:
    return " ".join(
        URL_OF_ANY_SCHEME.sub(lambda found: "" if invented_source(found[0], known) else found[0], query).split()
    )


def _places(sentence: str) -> Iterator[tuple[str, str]]:
    yield from (("address", address.rstrip(".,;:!?/")) for address in URL_OF_ANY_SCHEME.findall(sentence))
    in_code = " ".join(_CODE.findall(sentence))
    for written in _NAME.findall(URL_OF_ANY_SCHEME.sub(" ", sentence)):
        name = written.rstrip("./-").removeprefix("./")
        slashes = name.count("/") + name.count("\\")
        # One slash between plain words, as in "and/or", is prose.
        is_path = slashes > 1 or (slashes and (name in in_code or name[0] in "/~." or written.endswith("/")))
        if is_path or (_FILE_OR_HOST.search(name) and not _IN_PROSE.fullmatch(name)):
            yield "path", name


def _plain(text: str) -> str:
    return " ".join(_THOUSANDS.sub("", text).replace("`", "").replace("’", "'").casefold().split())


MOST = {"files": 10, "like": 3, "claims": 6, "questions": 5, "drop": 100}
_MOST_CITES = 4

_Item = TypeVar("_Item")


class Verifier:
    def __init__(self, state: RunState, repository: Repository, ledger: Ledger) -> None:
        self._state, self._repository = state, repository
        self._checker = CitationChecker(repository, state.brief.evidence if state.brief else {}, ledger)
        self._rejected: list[Rejection] = []

    def verify(self, conclusion: Conclusion) -> VerifiedConclusion:
        verified = self._state.verified.model_copy(deep=True)
        reading = verified.reading
        self._drop(conclusion.drop or [], verified)
        if conclusion.files is not None:
            reading.files = list({file.path: file for file in self._files(conclusion.files)}.values())
            reading.drop = [path for path in reading.drop if all(path != file.path for file in reading.files)]
        reading.files = [file for file in reading.files if file.path not in reading.drop]
        if conclusion.like is not None:
            reading.like = [one_line(mask(name), 300) for _, name in self._within_limit("like", conclusion.like)]
        for kind in ("claims", "questions"):
            if (claims := getattr(conclusion, kind)) is not None:
                numbered = self._within_limit(kind, claims)
                found = (self._sentence(item, claim, is_question=kind == "questions") for item, claim in numbered)
                setattr(verified, kind, list(filter(None, found)))
        if conclusion.already_exists:
            verified.already_exists = self._sentence("already_exists", conclusion.already_exists, is_question=False)
        verified.rejected = self._rejected
        return verified

    def _drop(self, names: list[str], verified: VerifiedConclusion) -> None:
        blockers = {key for each in blockers_of(self._state) for key in each.evidence}
        for item, name in self._within_limit("drop", names):
            with self._checking(item, name):
                evidence = self._checker.shown(name.strip())
                if evidence and evidence.key in blockers:
                    raise Refused("it is the evidence of a blocker, which cannot be dropped; raise a question instead")
                if evidence:
                    verified.dropped_evidence.append(evidence.key)
                    verified.reading.drop += self._rows_resting_on(evidence)
                else:
                    verified.reading.drop.append(
                        commit_in(name) or one_line(mask(self._checker.normal(split_place(name)[0])), 500)
                    )

    def _rows_resting_on(self, evidence: Evidence) -> list[str]:
        entries = self._state.scout.files if self._state.scout else []
        return (
            [evidence.commit]
            if evidence.commit
            else [each.path for each in entries if each.evidence[:1] == [evidence.key]]
        )

    def _files(self, files: list[ChosenFile]) -> Iterator[ChosenFile]:
        """A file stays even if its line or its reason is refused."""
        for item, file in self._within_limit("files", files):
            written, stated = split_place(file.path)
            chosen = None
            with self._checking(item, file.path):
                chosen = ChosenFile(path=self._checker.path(written))
            if chosen and (line := stated if file.line is None else file.line) is not None:
                with self._checking(f"{item}.line", line):
                    self._checker.check_line(chosen.path, line)
                    chosen.line = line
            if chosen and file.why.strip():
                with self._checking(f"{item}.why", file.why):
                    chosen.why = self._text(file.why, [self._repository.text(chosen.path)], may_propose=True)
            yield from filter(None, [chosen])

    def _sentence(self, item: str, claim: Claim, *, is_question: bool) -> Statement | None:
        with self._checking(item, claim.text):
            if not claim.cites and not is_question:
                raise Refused('it cites nothing; add "cites" with the path:line that shows it')
            cited = list(map(self._cited, claim.cites[:_MOST_CITES]))
            sources = [self._repository.text(each.path or "") if each.kind == "file" else each.quote for each in cited]
            text = self._text(claim.text, [*sources, *(each.place for each in cited)], may_propose=is_question)
            return Statement(text=text, evidence=list(dict.fromkeys(each.key for each in cited)), by_reader=True)
        return None

    def _cited(self, cite: str) -> Evidence:
        try:
            return self._checker.read(cite)
        except Refused as refusal:
            raise Refused(f"its citation {one_line(cite, 120)} was refused: {refusal}") from refusal

    def _text(self, written: str, sources: list[str], *, may_propose: bool) -> str:
        """What proposes something may name new code, but no file, address or quotation that is not there."""
        text = tidied(mask(written[: 4 * LONGEST_SENTENCE].encode(errors="replace").decode(), "request"))
        if not 0 < len(text) <= LONGEST_SENTENCE:
            raise Refused(f"write one sentence of at most {LONGEST_SENTENCE} characters")
        report = self._state.scout
        new = [file.path for file in report.new_files] if report else []
        known = "\n".join([*sources, self._state.parsed.text, *new, *self._repository.paths])
        if invented := (invented_source if may_propose else invented_in)(without_line_numbers(text), known):
            raise Refused(
                f"{invented} is in none of the files that it cites; cite the file that has it, or leave it out"
            )
        return text

    def _within_limit(self, kind: str, items: Sequence[_Item]) -> list[tuple[str, _Item]]:
        if extra := len(items[MOST[kind] :]):
            reason = f"at most {MOST[kind]} are taken; put the most important first"
            self._rejected.append(Rejection(item=f"{kind}[{MOST[kind]}:]", value=f"{extra} more", reason=reason))
        return [(f"{kind}[{number}]", each) for number, each in enumerate(items[: MOST[kind]])]

    @contextmanager
    def _checking(self, item: str, value: object) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            self._rejected.append(rejection(item, value, str(refusal)))


def rejection(item: str, value: object, reason: str) -> Rejection:
    shown, why = (mask(text[:2000].encode(errors="replace").decode(), "request") for text in (str(value), reason))
    return Rejection(item=item, value=one_line(shown, 120), reason=one_line(why, 400))


def blockers_of(state: RunState) -> list[Statement]:
    rules = state.scout.rules if state.scout else []
    findings = [finding for result in state.research for finding in result.findings if finding.blocker]
    return [*(rule for rule in rules if rule.blocker), *findings]
