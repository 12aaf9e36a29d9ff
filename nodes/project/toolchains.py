"""Each toolchain's conventions: how it installs dependencies, how it runs a tool, and its default commands."""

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
_MAX_PROJECTS = 40
_BROWSER_TESTS_PENALTY = 30
_MAX_REQUIREMENTS_FILES = 3


class _CommandLocation(NamedTuple):
    """The line that shows that a default command applies, and the folder to run it in."""

    path: str
    line: int
    cwd: str


def runnable_from_root(command: str, cwd: str) -> str:
    """Wrap a command that runs in `cwd` so that it can be run from the repository's root."""
    return f"(cd {shlex.quote(cwd)} && {command})" if cwd else command


class Toolchains:
    """Knows how this project installs dependencies and runs tools, and which default commands suit it."""

    def __init__(self, files: ProjectFiles, inventory: Inventory) -> None:
        self._files = files
        self._inventory = inventory
        self._workspace_of = {
            package.path: root for root, packages in inventory.members.items() for package in packages
        }
        self._manifests: dict[tuple[str, str], list[Manifest]] = {}
        for manifest in inventory.product_manifests():
            self._manifests.setdefault((manifest.ecosystem, project_folder(manifest.path)), []).append(manifest)

    def is_folder(self, folder: str) -> bool:
        """Tell whether the repository has this folder. "" is its root."""
        return not folder or folder in self._folders

    def install_commands(self, ecosystems: Iterable[str], cwd: str, command: str) -> list[str]:
        """Return the commands that install what `command` needs in `cwd`. Tools such as tox and Docker need none."""
        if re.search(r"\b(?:docker|uvx?|tox|nox|hatch|pipx)\b", command):
            return []
        return [install for ecosystem in sorted(ecosystems) if (install := self._install_command(ecosystem, cwd))]

    def in_environment(self, ecosystem: str, cwd: str, command: str) -> str:
        """Prefix a tool's command so that it runs in the project's environment, as with `npx` or `uv run`."""
        if ecosystem == "npm":
            return f"{_EXECUTORS[package_manager(self._files, posixpath.join(cwd, 'package.json'))]} {command}"
        manager = self._python_manager(cwd) if ecosystem == "pypi" else None
        return f"{manager} run {command}" if manager else command

    def default_commands(self, project_commands: list[CommandCandidate]) -> Iterator[CommandCandidate]:
        """Yield a toolchain's default command, such as `cargo test`, wherever `project_commands` has none for a
        purpose.
        """
        defaults = list(read_stack_table("default_commands.txt", "::"))
        usual = [command for command in project_commands if command.rank < UNUSUAL_COMMAND_RANK and not command.gate]
        offered = [(command.command.purpose, name, command.covers) for command in usual for name in command.ecosystems]
        for (ecosystem, folder), manifests in list(self._projects().items())[:_MAX_PROJECTS]:
            is_member = any(manifest.path in self._workspace_of and manifest.folder for manifest in manifests)
            if is_member and ecosystem not in ("pypi", "npm", "go"):
                continue  # The workspace's own command covers it.
            for purpose, conditions, text in (cells for section, cells in defaults if section == ecosystem):
                covered_folders = [
                    covers
                    for offered_purpose, name, covers in offered
                    if (offered_purpose, name) == (purpose, ecosystem)
                ]
                if any(is_within(folder, covers) for covers in covered_folders):
                    continue
                if location := self._check_conditions(conditions.split(), ecosystem, folder, manifests):
                    candidate = self._default_candidate(
                        ecosystem, purpose, text + self._solution_argument(ecosystem, folder), location
                    )
                    offered.append((candidate.command.purpose, ecosystem, folder))
                    yield candidate

    def _projects(self) -> dict[tuple[str, str], list[Manifest]]:
        """Group the manifests by ecosystem and folder. Python needs no manifest, so a test runner's
        settings count too.
        """
        projects = dict(self._manifests)
        for path in sorted(product_files(self._files, *_PYTHON_TEST_SETTINGS), key=len):
            if not any(("pypi", folder) in projects for folder in folders_above(path)):
                projects["pypi", posixpath.dirname(path)] = []
        return projects

    def _default_candidate(
        self, ecosystem: str, purpose: str, text: str, location: _CommandLocation
    ) -> CommandCandidate:
        """Build the candidate for a default command. It ranks behind the project's own everyday commands."""
        path, line, cwd = location
        last_line = 3 if line == 1 else line  # Where the file as a whole is the evidence, its start is cited.
        text = self.in_environment(ecosystem, cwd, text)
        command = Command(
            purpose=cast(Purpose, purpose),
            command=text,
            cwd=cwd or ".",
            before=self.install_commands([ecosystem], cwd, text),
            origin=posixpath.basename(path),
            evidence=self._files.cite(path, line, last_line),
        )
        rank = UNUSUAL_COMMAND_RANK + _BROWSER_TESTS_PENALTY if "playwright" in text else UNUSUAL_COMMAND_RANK - 1
        return CommandCandidate(command=command, covers=cwd, ecosystems=[ecosystem], rank=rank)

    def _check_conditions(
        self, conditions: list[str], ecosystem: str, folder: str, manifests: list[Manifest]
    ) -> _CommandLocation | None:
        """Check a default command's conditions, and return where it applies, or None if one of them fails.

        A condition is `tests` (there are test files), `package:NAME`, `file:NAME` or `text:FILE:START_OF_A_LINE`.
        """
        location = _CommandLocation(manifests[0].path if manifests else "", 1, folder)
        repository = self._files.repository
        for kind, _, wanted in (condition.partition(":") for condition in conditions):
            if kind == "tests" and not any(
                is_within(test, folder) for test in self._tests_by_ecosystem.get(ecosystem, [])
            ):
                return None
            if kind == "package":
                entries = ((manifest.path, entry) for manifest in manifests for entry in manifest.dependencies)
                declared = [(path, entry) for path, entry in entries if package_key(ecosystem, entry.name) == wanted]
                if not declared:
                    return None
                location = location._replace(path=declared[0][0], line=declared[0][1].line or 1)
            if kind == "file" and posixpath.join(folder, wanted) not in repository:
                folders = map(posixpath.dirname, repository.named(wanted))
                nested = next((candidate for candidate in folders if posixpath.dirname(candidate) == folder), None)
                if nested is None or wanted not in ("manage.py", "alembic.ini"):
                    return None
                location = location._replace(cwd=nested)
            if kind == "file" and not manifests:
                location = location._replace(path=posixpath.join(location.cwd, wanted))
            if kind == "text":
                name, _, start = wanted.partition(":")
                path = posixpath.join(folder, name)
                lines = enumerate(self._files.read(path).split("\n"), 1)
                if not (line := next((number for number, text in lines if text.startswith(start)), None)):
                    return None
                location = location._replace(path=path, line=line)
        return location

    def _solution_argument(self, ecosystem: str, folder: str) -> str:
        """Return the solution file to pass to `dotnet`, with a leading space, if the folder has several. Otherwise "".

        `dotnet` refuses to choose among them, so the one with the most projects is named.
        """
        manifests = self._manifests.get((ecosystem, folder), [])
        paths = [manifest.path for manifest in manifests if re.search(r"\.slnx?$|proj$", manifest.path)]
        best = max(paths, key=lambda path: len(self._inventory.members.get(path, [])), default="")
        return f" {shlex.quote(posixpath.basename(best))}" if len(paths) > 1 else ""

    def _install_command(self, ecosystem: str, cwd: str) -> str | None:
        """Return the command that installs the dependencies of the package at or above `cwd`, if its ecosystem needs
        one.
        """
        folder = next((parent for parent in (cwd, *folders_above(cwd)) if (ecosystem, parent) in self._manifests), None)
        if folder is None:
            return None
        manifests = self._manifests[ecosystem, folder]
        if ecosystem == "npm":
            root = self._workspace_of.get(manifests[0].path, manifests[0].path)
            return runnable_from_root(f"{package_manager(self._files, root)} install", posixpath.dirname(root))
        if ecosystem == "pypi":
            requirement_options = [
                f"-r {shlex.quote(posixpath.relpath(path, folder or '.'))}"
                for path in map(self._compiled_path, manifests)
                if path.endswith((".txt", ".in"))
            ]
            requirements = " ".join(requirement_options[:_MAX_REQUIREMENTS_FILES])
            by_pip = f"pip install {requirements or self._editable_install_arguments(folder)}"
            return runnable_from_root(_PYTHON_INSTALLS.get(self._python_manager(folder) or "", by_pip), folder)
        return runnable_from_root(_OTHER_INSTALLS[ecosystem], folder) if ecosystem in _OTHER_INSTALLS else None

    def _editable_install_arguments(self, folder: str) -> str:
        """Return pip's arguments for installing the project itself, with extras such as `dev` and `test`."""
        project = table(self._files.parse_or_empty(join(folder, "pyproject.toml")), "project")
        extras = [name for name in table(project, "optional-dependencies") if name in _TOOL_EXTRAS]
        return f"-e '.[{','.join(extras)}]'" if extras else "-e ."

    def _compiled_path(self, manifest: Manifest) -> str:
        """Return the requirements .txt file that was compiled from a .in manifest, or else the manifest's own path."""
        compiled = re.sub(r"\.in$", ".txt", manifest.path)
        return compiled if compiled in self._files.repository else manifest.path

    def _python_manager(self, cwd: str) -> str | None:
        """Return uv, poetry, pdm or pipenv, by the nearest of their files at or above `cwd`, or None."""
        for folder in (cwd, *folders_above(cwd)):
            for name, manager in _PYTHON_MANAGERS.items():
                if posixpath.join(folder, name) in self._files.repository:
                    return manager
        return None

    @cached_property
    def _folders(self) -> set[str]:
        """Every folder of the repository."""
        return {
            above
            for folder in {path.rpartition("/")[0] for path in self._files.repository.paths}
            for above in (folder, *folders_above(folder))
        }

    @cached_property
    def _tests_by_ecosystem(self) -> dict[str | None, list[str]]:
        """The project's test files, grouped by ecosystem."""
        tests: dict[str | None, list[str]] = {}
        for path in filter(re.compile(r"(?i)test|spec").search, self._files.repository.paths):
            if kind_of(path) == "test" and not self._files.repository.classifier.is_foreign(path):
                tests.setdefault(ecosystem_of(path), []).append(path)
        return tests
