"""Topics about libraries: which ones, at which version, and to what end."""

import re
from dataclasses import dataclass
from typing import cast, get_args

from configs.errors import InputError
from nodes.common.words import terms
from nodes.project.ecosystems.locked import find_locked, private_source
from nodes.project.ecosystems.model import package_key
from nodes.project.ecosystems.providers import ecosystem_of
from nodes.project.libraries import dependencies_called
from nodes.project.library_names import Names, libraries_named, product_of
from nodes.repository.repository import Repository
from nodes.research.sources.packages.choice import Wanted
from state.project import Dependency, Ecosystem, LibraryUse
from state.request import Upgrade
from state.research import Topic
from state.scout import ScoutReport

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
            if Names(question).find(re.split(r"[/:]", each.name)[-1], (each.name,), False)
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
        is_whole = Wanted(topic.ecosystem or "", wanted.name, wanted.version).is_exact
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
