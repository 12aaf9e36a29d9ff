"""What each toolchain does by custom: how it installs, how it runs a tool, and its usual commands."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, cast

from configs.catalogue import read_stack_table
from configs.parsing import table
from nodes.project.ecosystems.files import ProjectFiles, project_folder
from nodes.project.ecosystems.inventory import Inventory
from nodes.project.ecosystems.javascript import package_manager
from nodes.project.ecosystems.model import Manifest, package_key
from nodes.project.ecosystems.providers import ecosystem_of
from nodes.project.profile import UNUSUAL_COMMAND_RANK, CommandCandidate
from nodes.project.settings_files import product_files
from nodes.repository.kinds import kind_of
from nodes.repository.paths import folders_above, is_within, join
from state.project import Command, Purpose

_PYTHON_MANAGERS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile": "pipenv"}
_TOOL_EXTRAS = ("dev", "test", "tests", "testing", "lint")
_PYTHON_INSTALLS = {"uv": "uv sync", "poetry": "poetry install", "pdm": "pdm install", "pipenv": "pipenv install --dev"}
_OTHER_INSTALLS = {"gem": "bundle install", "composer": "composer install"}
_EXECUTORS = {"npm": "npx", "pnpm": "pnpm exec", "yarn": "yarn", "bun": "bunx"}
_PYTHON_TEST_SETTINGS = (
    "tox.ini",
    "tox.toml",
    "noxfile.py",
    "pytest.ini",
    "pytest.toml",
    "setup.cfg",
    "pyproject.toml",
)
_PROJECTS = 40


class _Proof(NamedTuple):
    """The line that shows that a customary command applies, and the folder to run it in."""

    path: str
    line: int
    cwd: str


def runnable_from_root(command: str, cwd: str) -> str:
    return f"(cd {shlex.quote(cwd)} && {command})" if cwd else command


class Toolchains:
    def __init__(self, files: ProjectFiles, inventory: Inventory) -> None:
        self._files, self._inventory = files, inventory
        self._owner = {package.path: root for root, packages in inventory.members.items() for package in packages}
        self._manifests: dict[tuple[str, str], list[Manifest]] = {}
        for manifest in inventory.product_manifests():
            self._manifests.setdefault((manifest.ecosystem, project_folder(manifest.path)), []).append(manifest)

    def is_folder(self, folder: str) -> bool:
        return not folder or folder in self._folders

    def installs(self, ecosystems: Iterable[str], cwd: str, command: str) -> list[str]:
        """What installs the dependencies that a command in `cwd` needs, unless it sees to that itself."""
        if re.search(r"\b(?:docker|uvx?|tox|nox|hatch|pipx)\b", command):
            return []
        return [install for ecosystem in sorted(ecosystems) if (install := self._install(ecosystem, cwd))]

    def in_environment(self, ecosystem: str, cwd: str, command: str) -> str:
        if ecosystem == "npm":
            return f"{_EXECUTORS[package_manager(self._files, posixpath.join(cwd, 'package.json'))]} {command}"
        manager = self._python_manager(cwd) if ecosystem == "pypi" else None
        return f"{manager} run {command}" if manager else command

    def usual_commands(self, found: list[CommandCandidate]) -> Iterator[CommandCandidate]:
        """For each project, the customary command of each purpose that nothing else serves."""
        customs = list(read_stack_table("default_commands.txt", "::"))
        usual = [each for each in found if each.rank < UNUSUAL_COMMAND_RANK and not each.gate]
        offered = [(each.command.purpose, name, each.covers) for each in usual for name in each.ecosystems]
        for (ecosystem, folder), manifests in list(self._projects().items())[:_PROJECTS]:
            is_member = any(each.path in self._owner and each.folder for each in manifests)
            if is_member and ecosystem not in ("pypi", "npm", "go"):
                continue  # The workspace's own command covers it.
            for purpose, conditions, text in (cells for section, cells in customs if section == ecosystem):
                served = [covers for does, name, covers in offered if (does, name) == (purpose, ecosystem)]
                if any(is_within(folder, covers) for covers in served):
                    continue
                if proof := self._proof(conditions.split(), ecosystem, folder, manifests):
                    candidate = self._customary(ecosystem, purpose, text + self._solution(ecosystem, folder), proof)
                    offered.append((candidate.command.purpose, ecosystem, folder))
                    yield candidate

    def _projects(self) -> dict[tuple[str, str], list[Manifest]]:
        """The manifests of each ecosystem and folder. Python needs none, so a test runner's settings also count."""
        projects = dict(self._manifests)
        for path in sorted(product_files(self._files, *_PYTHON_TEST_SETTINGS), key=len):
            if not any(("pypi", folder) in projects for folder in folders_above(path)):
                projects["pypi", posixpath.dirname(path)] = []
        return projects

    def _customary(self, ecosystem: str, purpose: str, text: str, proof: _Proof) -> CommandCandidate:
        path, line, cwd = proof
        text = self.in_environment(ecosystem, cwd, text)
        command = Command(
            purpose=cast(Purpose, purpose),
            command=text,
            cwd=cwd or ".",
            before=self.installs([ecosystem], cwd, text),
            origin=posixpath.basename(path),
            evidence=self._files.cite(path, line, line + 2 * (line == 1)),
        )
        rank = UNUSUAL_COMMAND_RANK + 30 if "playwright" in text else UNUSUAL_COMMAND_RANK - 1
        return CommandCandidate(command=command, covers=cwd, ecosystems=[ecosystem], rank=rank)

    def _proof(self, conditions: list[str], ecosystem: str, folder: str, manifests: list[Manifest]) -> _Proof | None:
        """None if one of the conditions does not hold."""
        proof = _Proof(manifests[0].path if manifests else "", 1, folder)
        repository = self._files.repository
        for kind, _, wanted in (condition.partition(":") for condition in conditions):
            if kind == "tests" and not any(is_within(test, folder) for test in self._tests.get(ecosystem, [])):
                return None
            if kind == "package":
                entries = ((each.path, entry) for each in manifests for entry in each.dependencies)
                declared = [(path, entry) for path, entry in entries if package_key(ecosystem, entry.name) == wanted]
                if not declared:
                    return None
                proof = proof._replace(path=declared[0][0], line=declared[0][1].line or 1)
            if kind == "file" and posixpath.join(folder, wanted) not in repository:
                homes = map(posixpath.dirname, repository.named(wanted))
                nested = next((home for home in homes if posixpath.dirname(home) == folder), None)
                if nested is None or wanted not in ("manage.py", "alembic.ini"):
                    return None
                proof = proof._replace(cwd=nested)
            if kind == "file" and not manifests:
                proof = proof._replace(path=posixpath.join(proof.cwd, wanted))
            if kind == "text":
                name, _, start = wanted.partition(":")
                path = posixpath.join(folder, name)
                lines = enumerate(self._files.read(path).split("\n"), 1)
                if not (line := next((number for number, text in lines if text.startswith(start)), None)):
                    return None
                proof = proof._replace(path=path, line=line)
        return proof

    def _solution(self, ecosystem: str, folder: str) -> str:
        """`dotnet` refuses to choose among several solutions and projects in one folder."""
        manifests = self._manifests.get((ecosystem, folder), [])
        paths = [each.path for each in manifests if re.search(r"\.slnx?$|proj$", each.path)]
        best = max(paths, key=lambda path: len(self._inventory.members.get(path, [])), default="")
        return f" {shlex.quote(posixpath.basename(best))}" if len(paths) > 1 else ""

    def _install(self, ecosystem: str, cwd: str) -> str | None:
        folder = next((each for each in (cwd, *folders_above(cwd)) if (ecosystem, each) in self._manifests), None)
        if folder is None:
            return None
        manifests = self._manifests[ecosystem, folder]
        if ecosystem == "npm":
            root = self._owner.get(manifests[0].path, manifests[0].path)
            return runnable_from_root(f"{package_manager(self._files, root)} install", posixpath.dirname(root))
        if ecosystem == "pypi":
            lists = [
                f"-r {shlex.quote(posixpath.relpath(path, folder or '.'))}"
                for path in map(self._compiled, manifests)
                if path.endswith((".txt", ".in"))
            ]
            by_pip = f"pip install {' '.join(lists[:3]) or self._editable(folder)}"
            return runnable_from_root(_PYTHON_INSTALLS.get(self._python_manager(folder) or "", by_pip), folder)
        return runnable_from_root(_OTHER_INSTALLS[ecosystem], folder) if ecosystem in _OTHER_INSTALLS else None

    def _editable(self, folder: str) -> str:
        """The project itself, with the extras that hold its tools."""
        project = table(self._files.parse_or_empty(join(folder, "pyproject.toml")), "project")
        extras = [name for name in table(project, "optional-dependencies") if name in _TOOL_EXTRAS]
        return f"-e '.[{','.join(extras)}]'" if extras else "-e ."

    def _compiled(self, manifest: Manifest) -> str:
        compiled = re.sub(r"\.in$", ".txt", manifest.path)
        return compiled if compiled in self._files.repository else manifest.path

    def _python_manager(self, cwd: str) -> str | None:
        for folder in (cwd, *folders_above(cwd)):
            for name, manager in _PYTHON_MANAGERS.items():
                if posixpath.join(folder, name) in self._files.repository:
                    return manager
        return None

    @cached_property
    def _folders(self) -> set[str]:
        return {
            above
            for folder in {path.rpartition("/")[0] for path in self._files.repository.paths}
            for above in (folder, *folders_above(folder))
        }

    @cached_property
    def _tests(self) -> dict[str | None, list[str]]:
        tests: dict[str | None, list[str]] = {}
        for path in filter(re.compile(r"(?i)test|spec").search, self._files.repository.paths):
            if kind_of(path) == "test" and not self._files.repository.classifier.is_foreign(path):
                tests.setdefault(ecosystem_of(path), []).append(path)
        return tests
