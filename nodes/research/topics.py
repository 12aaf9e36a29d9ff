"""The questions that are worth researching for a request, most pertinent first."""

import re
from dataclasses import dataclass
from functools import partial
from typing import cast, get_args

from configs.errors import InputError
from configs.options import Options
from nodes.common.request_parser import without_code
from nodes.common.text_patterns import URL
from nodes.common.words import mentions, terms
from nodes.packages.versions import ReleaseSpec
from nodes.project.ecosystems.inventory import find_locked, private_source
from nodes.project.ecosystems.model import package_key
from nodes.project.ecosystems.providers import ecosystem_of
from nodes.project.libraries import LibraryNameFinder, dependencies_called, libraries_named, product_of
from nodes.repository.repository import Repository
from state.project import Dependency, Ecosystem, LibraryUse, Toolbox
from state.request import Request, Upgrade
from state.research import Topic
from state.scout import ScoutReport

# Topics about libraries: which ones, at which version, and to what end.


IMPORTED_LIBRARIES = 2
_LINES_THAT_MATTER = 20

_ECOSYSTEMS: tuple[Ecosystem, ...] = get_args(Ecosystem)
_LIBRARY = re.compile(r"(?P<name>@?[A-Za-z0-9][\w./:-]*)(?:(?:@|==)(?P<version>[\w.+!-]+))?", re.A)


@dataclass(frozen=True)
class WantedLibrary:
    ecosystem: Ecosystem | None
    name: str
    version: str | None = None


def parse_library(text: str) -> WantedLibrary:
    """Read `[ECOSYSTEM:]NAME[@VERSION]`."""
    prefix, colon, rest = text.strip().partition(":")
    ecosystem = cast(Ecosystem, prefix.lower()) if prefix.lower() in _ECOSYSTEMS and colon else None
    if colon and not ecosystem:
        raise InputError(f"--library {text}: there is no ecosystem {prefix!r}; choose from {', '.join(_ECOSYSTEMS)}")
    match = _LIBRARY.fullmatch(rest if ecosystem else text.strip())
    if not match or ".." in text:
        raise InputError(f"--library {text}: write it as [ECOSYSTEM:]NAME[@VERSION], as in pypi:httpx@0.28.1")
    return WantedLibrary(ecosystem, match["name"], None if match["version"] == "latest" else match["version"])


class LibraryTopics:
    """Topics that put one question to each of the libraries in play."""

    def __init__(self, question: str, repository: Repository | None, report: ScoutReport | None) -> None:
        self.question, self.repository, self.report = question, repository, report or ScoutReport()

    def given(self, libraries: list[str]) -> list[Topic]:
        return [self._for_wanted(parse_library(text)) for text in libraries]

    def upgrades(self, upgrades: list[Upgrade]) -> list[Topic]:
        """Make a topic for each of the request's upgrades that names a dependency of the project."""
        return [
            self._upgrade(dependency, upgrade.to_version)
            for upgrade in upgrades
            for name in dependencies_called(upgrade.package, self.report.stack.dependencies)
            if (dependency := self._direct(None, name))
        ]

    def named(self, text: str) -> list[Topic]:
        held = [(use.ecosystem, use.package) for use in self.report.libraries if use.named]
        topics = [self.about(ecosystem, package, "the request names it") for ecosystem, package in held]
        taken = {package.lower() for _, package in held}
        present = {dependency.ecosystem for dependency in self.report.stack.dependencies}
        known = sorted(libraries_named(text), key=lambda library: self._rank_of(library.ecosystem))
        for library in known:
            if not {library.name.lower(), library.package.lower()} & taken and (
                not present or library.ecosystem in present
            ):
                taken |= {library.name.lower(), library.package.lower()}
                package = self._held_sibling(library.package, library.name) or library.package
                topics.append(self.about(library.ecosystem, package, "the request names it"))
        traced = filter(None, (self._direct(None, name) for name in self.report.trace_libraries))
        return topics + [self._usage(dependency, "the stack trace runs through it") for dependency in traced]

    def _held_sibling(self, package: str, product: str) -> str | None:
        """A product may come as a variant, or as several packages of one npm scope."""
        scope, word = package.partition("/")[0], product.rpartition(" ")[2].lower()
        held = [each.name for each in self.report.stack.dependencies if each.name.startswith(f"{scope}/")]
        siblings = (name for name in held if word in name.partition("/")[2].split("-"))
        if not scope.startswith("@") and not self._direct(None, package):
            return next(
                (each.name for each in self.report.stack.dependencies if product_of(each.name) == package), None
            )
        return next(siblings, None) if scope.startswith("@") and package not in held else None

    def named_in(self, question: str) -> list[Topic]:
        """The libraries that this text names, whatever the request does."""
        held = [
            each
            for each in self.report.stack.dependencies
            if LibraryNameFinder(question).find(re.split(r"[/:]", each.name)[-1], (each.name,), False)
        ]
        known = [(library.ecosystem, library.package) for library in libraries_named(question)]
        present = {dependency.ecosystem for dependency in self.report.stack.dependencies}
        packages = [(each.ecosystem, each.name) for each in held] or [
            each for each in known if each[0] in present or not present
        ]
        return [
            self.about(ecosystem, package, "")
            for ecosystem, package in list(dict.fromkeys(packages))[:IMPORTED_LIBRARIES]
        ]

    def nearby(self, *, with_the_framework: bool) -> list[Topic]:
        """The libraries that the change plainly goes through."""
        imported = [use for use in self.report.libraries if not use.named and self._is_at_the_change(use)]
        topics = [self.about(use.ecosystem, use.package, "the top files import it") for use in imported]
        chosen = topics[:1] + (self.main_framework() if with_the_framework else []) + topics[1:IMPORTED_LIBRARIES]
        return [topic.model_copy(update={"addressed": False}) for topic in chosen if topic.purpose == "usage"]

    def main_framework(self) -> list[Topic]:
        """On the side where the change is."""
        side = ecosystem_of(self.report.files[0].path) if self.report.files else None
        frameworks = [(e.ecosystem, e.package) for e in self.report.stack.frameworks if e.ecosystem and e.package]
        frameworks = [each for each in frameworks if side in (None, each[0])]
        return [self.about(ecosystem, package, "the main framework") for ecosystem, package in frameworks[:1]]

    def _is_at_the_change(self, use: LibraryUse) -> bool:
        """Whether the request's words touch the library, or the lines that matter in the first file use it."""
        names = [*use.names, re.sub(r"[./]v\d+$", "", use.package).rpartition("/")[2]]
        if not set(terms(self.question)).isdisjoint(terms(" ".join(names))):
            return True
        for entry in self.report.files[:1]:
            if entry.path in use.paths and self.repository:
                lines = (self.repository.read(entry.path) or "").split("\n")[entry.line - 1 :][:_LINES_THAT_MATTER]
                if set(re.findall(r"\w+", "\n".join(lines))).intersection(names):
                    return True
        return False

    def about(self, ecosystem: Ecosystem, package: str, reason: str) -> Topic:
        if dependency := self._held(ecosystem, package):
            return self._usage(dependency, reason)
        purpose = "adoption" if self.repository else "usage"
        return Topic(
            question=self.question,
            kind="docs",
            ecosystem=ecosystem,
            package=package,
            public=not private_source(self.repository, ecosystem, package),
            purpose=purpose,
            reason=reason,
        )

    def _for_wanted(self, wanted: WantedLibrary) -> Topic:
        dependency = self._held(wanted.ecosystem, wanted.name)
        if dependency and wanted.version in (None, dependency.version):
            return self._usage(dependency, "--library")
        known = sorted(
            (library.ecosystem for library in libraries_named(wanted.name) if library.package == wanted.name),
            key=self._rank_of,
        )
        guess = "npm" if wanted.name.startswith("@") else known[0] if known else min(("pypi", "npm"), key=self._rank_of)
        topic = self.about(
            wanted.ecosystem or (dependency.ecosystem if dependency else cast(Ecosystem, guess)),
            wanted.name,
            "--library",
        )
        if not (wanted.ecosystem or dependency or known):
            # The ecosystem is only a guess, so the name may be a private one of any that the project has.
            present = {each.ecosystem for each in self.report.stack.dependencies}
            topic.public &= not any(private_source(self.repository, each, wanted.name) for each in present)
        if not wanted.version:
            return topic
        # `16` or a tag such as `next` stands for whichever release is the newest.
        is_whole = ReleaseSpec(topic.ecosystem or "", wanted.name, wanted.version).is_exact
        return topic.model_copy(update={"version": wanted.version, "locked": is_whole and not self.repository})

    def _usage(self, dependency: Dependency, reason: str) -> Topic:
        return Topic(
            question=self.question,
            kind="docs",
            ecosystem=dependency.ecosystem,
            package=dependency.name,
            version=dependency.version,
            locked=dependency.version is not None,
            declared=dependency.declared,
            public=dependency.origin == "registry",
            reason=reason,
        )

    def _upgrade(self, dependency: Dependency, target: str | None) -> Topic:
        changes = {"purpose": "upgrade", "version": target, "locked": False, "current_version": dependency.version}
        return self._usage(dependency, "the request upgrades it").model_copy(update=changes)

    def _held(self, ecosystem: Ecosystem | None, name: str) -> Dependency | None:
        if direct := self._direct(ecosystem, name):
            return direct
        present = dict.fromkeys(dependency.ecosystem for dependency in self.report.stack.dependencies)
        locked = (
            find_locked(self.repository, each, name)
            for each in ([ecosystem] if ecosystem else present)
            if self.repository
        )
        return next(filter(None, locked), None)

    def _direct(self, ecosystem: Ecosystem | None, name: str) -> Dependency | None:
        """Of several declarations, the one nearest to the top file, and a locked one before an open one."""
        top = self.report.files[0].path if self.report.files else ""
        fitting = [
            dependency
            for dependency in self.report.stack.dependencies
            if ecosystem in (None, dependency.ecosystem) and _is_named(dependency, name)
        ]

        def distance(dependency: Dependency) -> tuple[bool, int]:
            folder = dependency.manifest[: dependency.manifest.rfind("/") + 1]
            return dependency.version is None, -len(folder) if top.startswith(folder) else 1

        return min(fitting, key=distance, default=None)

    def _rank_of(self, ecosystem: str) -> int:
        """0 for the ecosystem of the main framework, then in the order of the project's dependencies."""
        stack = self.report.stack
        order = [entry.ecosystem for entry in stack.frameworks] + [entry.ecosystem for entry in stack.dependencies]
        return next((rank for rank, present in enumerate(order) if present == ecosystem), len(order))


def _is_named(dependency: Dependency, name: str) -> bool:
    return package_key(dependency.ecosystem, dependency.name) == package_key(dependency.ecosystem, name.lower())


QUESTION_LIMIT = 600

_CLAUSE_END = re.compile(r"[,;.](?: and| then)? | (?:and|then) ")
_PART_END = re.compile(
    r"(?<=\?)\s+(?:(?:and|also)\b,?\s*)*|\n\s*(?:[-*]|\d+[.)])\s+"
    r"|(?:[,;]?\s+and|;)\s+(?:also\s+)?(?=(?:what|which|who|when|where|why|how)\b)",
    re.I,
)


def question_of(request: Request) -> str:
    """The request as one short question. Of a long one, the prose: code and traces make poor search terms."""
    text = request.searched
    if len(text) > QUESTION_LIMIT:
        text = without_code(text).strip() or text
    line = " ".join(text.split())
    return line if len(line) <= QUESTION_LIMIT else line[:QUESTION_LIMIT].rsplit(" ", 1)[0]


def split_question(request: Request) -> list[Topic]:
    """The parts of a question that asks several things."""
    parts = [" ".join(part.split()) for part in _PART_END.split(request.searched)]
    # A part of a word or two ("and why?") means nothing apart from the rest.
    if len(parts) < 2 or any(len(part.split()) < 3 for part in parts[1:]):
        parts = [question_of(request)]
    return [
        Topic(question=part[:QUESTION_LIMIT], kind="question", reason="a part of the question")
        for part in parts
        if part and not (part.endswith(":") and len(parts) > 1)
    ]


def topics_for_question(request: Request, libraries: list[str], parts: list[Topic]) -> list[Topic]:
    """For `ask`: a part that names a library is put to that library."""
    topics = LibraryTopics(question_of(request), None, None).given(libraries)
    given = {(topic.package or "").lower() for topic in topics}
    for part in parts:
        named = LibraryTopics(part.question, None, None).named(part.question)
        topics += [topic for topic in named if (topic.package or "").lower() not in given]
        if not named and not (given and part.question == question_of(request)):
            topics.append(part)
    return _merged(topics)


def topics_for_change(
    request: Request,
    options: Options,
    repository: Repository | None,
    report: ScoutReport | None,
    toolbox: Toolbox,
    checklist_topics: list[Topic],
    sub_questions: list[Topic],
    *,
    is_cautious: bool = False,
) -> list[Topic]:
    """`is_cautious` has the main framework asked although the change does not plainly go through it."""
    question, libraries = question_of(request), options.libraries
    in_play = LibraryTopics(question, repository, report)
    upgrades = in_play.upgrades(request.upgrades)
    upgraded = {(topic.ecosystem, topic.package) for topic in upgrades}
    asked_for = in_play.given(libraries) + in_play.named(request.searched)
    asked_for = [topic for topic in asked_for if (topic.ecosystem, topic.package) not in upgraded]
    nearby = [] if upgrades or asked_for else in_play.nearby(with_the_framework=is_cautious)
    readers = [
        topic
        for text in options.questions
        for topic in _put_to_a_library(text, [*asked_for, *nearby], repository, report)
    ]
    taken = {topic.package for topic in readers}
    own = [*map(partial(_on_its_own_part, asked_for), asked_for)]
    about_libraries = [*readers, *(topic for topic in own if topic.package not in taken or topic.purpose != "usage")]
    return _merged(
        [
            *upgrades,
            *(topic.model_copy(update={"terms": options.terms}) for topic in about_libraries),
            *_linked_pages(request, question),
            *checklist_topics,
            *sub_questions,
            *(topic for topic in nearby if topic.package not in taken),
            *_unknowns(report, in_play, upgraded | {(topic.ecosystem, topic.package) for topic in asked_for}),
            *_hooks(toolbox, question),
            _best_practices(request, report),
        ]
    )


def _put_to_a_library(
    question: str, in_play: list[Topic], repository: Repository | None, report: ScoutReport | None
) -> list[Topic]:
    """A reader's question goes to the libraries that it names, or else to the first in play."""
    topics = LibraryTopics(question, repository, report)
    unnamed = [topic.model_copy(update={"question": question, "addressed": True}) for topic in in_play[:1]]
    found = (
        topics.named_in(question) or unnamed or topics.main_framework() or [Topic(question=question, kind="question")]
    )
    return [topic.model_copy(update={"reason": "the reader asked", "addressed": True}) for topic in found]


def _on_its_own_part(named: list[Topic], topic: Topic) -> Topic:
    """Of a request that names several libraries, each is asked the clause that has its name."""

    def has(clause: str, each: Topic) -> bool:
        package = each.package or ""
        spellings = [re.split(r"[/:]", package)[-1], package.partition("-")[0]]
        return any(mentions(clause, spelling) for spelling in spellings) or any(
            known.package == package for known in libraries_named(clause)
        )

    clauses = _CLAUSE_END.split(topic.question)
    own = [clause for clause in clauses if has(clause, topic) and len(clause.split()) > 2]
    is_shared = len({each.package for each in named}) > 1 and not any(
        has(clause, each) for clause in own for each in named if each.package != topic.package
    )
    return topic.model_copy(update={"question": " ".join(own)}) if own and is_shared else topic


def _linked_pages(request: Request, question: str) -> list[Topic]:
    urls = request.urls[:3]
    text = " ".join([question, *(url for url in urls if url not in question)])
    return (
        [Topic(question=text, kind="docs", subject="the linked page", reason="the request links to it")] if urls else []
    )


def _unknowns(report: ScoutReport | None, in_play: LibraryTopics, taken: set[tuple[object, object]]) -> list[Topic]:
    topics = []
    for unknown in report.research_needed if report else []:
        if not (unknown.ecosystem and unknown.package):
            topics.append(Topic(question=unknown.query, kind="docs", subject=unknown.topic, reason="unfamiliar"))
        elif (unknown.ecosystem, unknown.package) not in taken:
            topic = in_play.about(unknown.ecosystem, unknown.package, "an unfamiliar library near the top files")
            topics.append(topic.model_copy(update={"addressed": False}))
    return topics


def _hooks(toolbox: Toolbox, question: str) -> list[Topic]:
    return [
        Topic(
            question=f"{question} ({hook.context})" if hook.context else question,
            kind="stack_specific",
            subject=hook.id.replace("_", " "),
            worker=hook.agent,
            reason=f"the hook {hook.id}",
        )
        for hook in toolbox.research_hooks
        if hook.triggered
    ]


def _best_practices(request: Request, report: ScoutReport | None) -> Topic:
    stack = report.stack if report else None
    names = [*(entry.name for entry in stack.frameworks), *(entry.name for entry in stack.languages)] if stack else []
    question = f"Best practices{f' with {names[0]}' if names else ''}: {URL.sub('', request.title)[:200].strip()}"
    return Topic(question=question, kind="best_practices", subject="how others solve this", reason="always asked")


def _merged(topics: list[Topic]) -> list[Topic]:
    distinct: dict[str, Topic] = {}
    for topic in topics:
        distinct.setdefault(topic.id, topic)
    return list(distinct.values())
