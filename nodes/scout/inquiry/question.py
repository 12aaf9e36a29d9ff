"""Choosing the scout's strategy, scope and search terms for a parsed request."""

import re
from dataclasses import dataclass, field

from configs.options import Options, Strategy
from nodes.common.request_parser import without_code
from nodes.common.text_patterns import LOOKS_LIKE_CODE, PROPER_NAME
from nodes.common.words import STOP_WORDS, words
from nodes.repository.repository import Repository
from state.findings import Searched
from state.request import Request

_CUES: list[tuple[Strategy, str]] = [
    ("EXHAUSTIVE", r"\b(?:(?:find|list|show me|locate|are) all|every(?:where)?)\b|^all\b"),
    ("NEEDLE", r"\b(?:where(?:'s| is| are| do| does| can)|locate|(?:which|what) files?)\b|^find\b"),
    ("SURVEY", r"\b(?:architecture|overview)\b"),
    (
        "PATTERN",
        (
            r"\b(?:how (?:does|do|is|are)\b.*\bhandled?|how do we|conventions?|patterns? for"
            r"|how (?:is|are)\b.*\b(?:done|written|logged|named|raised|reported|tested|validated|declared))\b"
        ),
    ),
]
_ASKS_USES = r"\b(?:(?:who|what|which \w+) (?:calls?|uses?|imports?|depends?)|called|callers?|used)\b"
_IN_FOLDER = (
    r"(?<!logged )(?<!signed )(?<!built )\b(?:in|under|inside|within) (?P<article>the )?(?P<tick>[`'\"])?"
    r"(?P<folder>(?(tick)[^`'\"]++|[\w@./-]*[\w/]))[`'\"]?"
    r"(?P<noun> (?:folder|directory|dir|package|module)\b)?(?= (?P<next>\w+)|)"
)
_NAME = re.compile(r"""`([^`\n]{1,100})`|"([^"\n]{2,100})"|([\w$@/-]++(?>(?:\.|::|#)[\w$/-]++)*+)(\(\))?""")
_ASKING_WORDS = frozenset(
    """find search locate list show tell give explain describe summarize summarise trace inventory survey audit every
    everywhere everything anything file files folder directory code codebase repo repository project defined definition
    declared implemented located live lives handle handles handled convention conventions pattern patterns use uses used
    usage usages call calls called caller callers reference references occurrence occurrences mention mentions place
    places work works happen happens get gets exist exists architecture overview structure structured
    organised organized layout stack depend depends""".split()  # noqa: SIM905
)
_KIND_WORDS = frozenset({"function", "method", "class", "constant", "symbol", "comments"})


@dataclass
class Question:
    strategy: Strategy = "SURVEY"
    reason: str = "the default"

    is_question: bool = False
    """False for a change request, whose ranking no strategy alters."""

    scope: list[str] = field(default_factory=list)

    names: list[str] = field(default_factory=list)
    """Identifiers, file names and quoted text, as written."""

    words: list[str] = field(default_factory=list)
    """The rest of its subject, without the words that only ask."""

    asks_uses: bool = False

    asks_for_library: bool = False
    """No file answers it, so it has no names or words to search for."""

    @property
    def is_overview(self) -> bool:
        return self.is_question and not (self.names or self.words or self.asks_for_library)

    @property
    def seeks_a_place(self) -> bool:
        """It asks where something is, so what bears on changing it is beside the point."""
        return self.is_question and (self.strategy in ("NEEDLE", "EXHAUSTIVE") or bool(self.names))

    @property
    def searched(self) -> Searched:
        """What the question asks about, for a finding to hold."""
        return Searched(names=self.names, words=self.words)

    @property
    def subject(self) -> str:
        return ", ".join(f"`{name}`" for name in self.names) or f'"{" ".join(self.words)}"'


def read_question(request: Request, options: Options, repository: Repository) -> Question:
    """Decide how and where the scout searches, and for what."""
    text = request.plain_title
    names_its_mode = options.mode in ("trace", "audit") and text.lower().startswith(f"{options.mode} ")
    question = Question(
        is_question=request.is_question or names_its_mode, scope=[path for path in options.paths if path != "."]
    )
    if request.asks_for_library and not options.strategy:
        question.reason, question.asks_for_library = "the question is which library to choose", True
        return question
    if not question.is_question:
        question.reason = "a change request"
    else:
        text, folders = _without_scope(text, repository)
        question.scope = folders or question.scope
        question.asks_uses = bool(re.search(_ASKS_USES, text, re.I))
    prose = without_code(text)
    cues = _CUES if question.is_question else []
    cue = next(((name, match[0]) for name, cue in cues if (match := re.search(cue, prose, re.I))), None)
    if options.strategy:
        question.strategy, question.reason = options.strategy, "set with --strategy"
    elif cue:
        question.strategy, question.reason = cue[0], f'the question says "{cue[1].lower()}"'
    elif question.scope:
        question.strategy, question.reason = "BOUNDED", "a folder is named"
    question.names, question.words = subject_of(text)
    return question


def subject_of(text: str) -> tuple[list[str], list[str]]:
    """Split a question into the names to search for as written, and its other meaningful words."""
    names: list[str] = []
    plain: list[str] = []
    for match in _NAME.finditer(text):
        token = (match[1] or match[2] or match[3]).removesuffix("()")
        is_proper = (
            PROPER_NAME.match(text, match.start())
            and token.istitle()
            and token.isalpha()
            and token.lower() not in STOP_WORDS
        )
        if not match[3] or match[4] or "/" in token or LOOKS_LIKE_CODE.search(token):
            names.append(token)
        else:
            plain += [token] if is_proper else words(token)
    meaningful = [word for word in plain if word.lower() not in STOP_WORDS]
    about = [word for word in meaningful if word not in _ASKING_WORDS]
    kept = [word for word in about if word not in _KIND_WORDS] or ([] if names else about)
    return list(dict.fromkeys(names))[:4], list(dict.fromkeys(kept))[:8]


def _without_scope(text: str, repository: Repository) -> tuple[str, list[str]]:
    for match in re.finditer(_IN_FOLDER, text, re.I):
        name = match["folder"].removeprefix("./").strip("/")
        is_marked = bool(match["tick"] or match["noun"] or "/" in match["folder"])
        if not is_marked and (match["article"] or (match["next"] and match["next"].lower() not in STOP_WORDS)):
            continue
        if folders := _folders_called(name, repository, anywhere=is_marked):
            return text[: match.start()].rstrip() + text[match.end() :], folders
    return text, []


def _folders_called(name: str, repository: Repository, anywhere: bool) -> list[str]:
    if name in repository or any(path.startswith(f"{name}/") for path in repository.paths):
        return [name]
    inner = f"/{name}/"
    found = {path[: path.index(inner) + len(inner) - 1] for path in repository.paths if anywhere and inner in path}
    return sorted(found)
