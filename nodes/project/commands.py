"""How a project tests, lints, builds, migrates and generates: from CI first, then task runners, then custom."""

import re
import shlex
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, cast, get_args

from configs.data_files import DATA
from nodes.common.markdown import parse_markdown
from nodes.common.masking import MASK, mask
from nodes.common.wording import sentences
from nodes.project.ci import Job, read_jobs
from nodes.project.command_purposes import SLOW_TESTS, CommandClassifier, CommandInfo, purpose_by_name
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.inventory import Inventory
from nodes.project.profile import CommandCandidate
from nodes.project.tasks import Step, Task
from nodes.project.toolchains import Toolchains, runnable_from_root
from nodes.repository.paths import join
from state.project import Command, Purpose

# The commands that a team tells its coding agents and contributors to run.


_RULE_FILES = tomllib.loads((DATA / "rule_files.toml").read_text(encoding="utf-8"))
_FOR_AGENTS = (*_RULE_FILES["in_any_folder"], *_RULE_FILES["at_the_root"])
_FOR_PEOPLE = (
    *("CONTRIBUTING.md", "CONTRIBUTING.rst", ".github/CONTRIBUTING.md", "docs/CONTRIBUTING.md"),
    *("TESTING.md", "DEVELOPMENT.md", "README.md", "README.rst"),
)
_ABOUT_TESTS = re.compile(r"\btest", re.I)
_REFUSAL = re.compile(r"\b(?:never|not|don['’]t|avoid|instead of|rather than)\b", re.I)
_FOR_ONE_TEST = re.compile(
    r"[<>\[\]{}]|\.\.\.|::|path/to|\b(?:single|specific|one)\b|\S/\S+\.(?:py|[jt]sx?|rb|php)\b|watch", re.I
)
_SCRIPT = re.compile(r"(?:(?:\w+ run )?(?:python3?|php|ruby|node|bash|sh) |\./)([\w-]+\.\w+)(?: |$)")
_CHANGE_OF_FOLDER = re.compile(r"cd ([\w./-]+)(?: && (.+))?")


class StatedCommand(NamedTuple):
    command: str
    folder: str
    path: str
    line: int
    is_for_agents: bool


def stated_commands(files: ProjectFiles) -> Iterator[StatedCommand]:
    """Those that stand in code, in a sentence or a section about tests. Some will be no commands at all."""
    for path in (*_FOR_AGENTS, *_FOR_PEOPLE):
        heading = ""
        for piece in parse_markdown(files.read(path)):
            if piece.kind == "heading":
                heading = piece.text
            elif _ABOUT_TESTS.search(f"{heading} {piece.text}"):
                is_block, folder = piece.kind in ("fence", "code"), ""
                found = _in_block(piece.text) if is_block else _in_prose(piece.text)
                for offset, command in found:
                    if moved := _CHANGE_OF_FOLDER.fullmatch(command):
                        folder, command = moved[1].strip("./"), moved[2] or ""
                    line = piece.first + 1 + offset + (piece.kind == "fence")
                    yield StatedCommand(
                        command, folder or _home_of_its_script(command, files), path, line, path in _FOR_AGENTS
                    )


def _home_of_its_script(command: str, files: ProjectFiles) -> str:
    """Teams write `python manage.py test` wherever that file is."""
    script = _SCRIPT.match(command)
    homes = files.repository.named(script[1]) if script and script[1] not in files.repository else []
    return homes[0].rpartition("/")[0] if len(homes) == 1 else ""


def _in_block(text: str) -> Iterator[tuple[int, str]]:
    for offset, line in enumerate(text.split("\n")[:50]):
        if not _FOR_ONE_TEST.search(line) and not _REFUSAL.search(line) and not line.endswith("\\"):
            yield offset, line.partition(" #")[0].strip().removeprefix("$ ")


def _in_prose(text: str) -> Iterator[tuple[int, str]]:
    for sentence in sentences(text[:2000]):
        for code in re.finditer(r"`([^`\n]{2,200})`", _REFUSAL.split(sentence)[0]):
            if not _FOR_ONE_TEST.search(sentence):
                yield text.count("\n", 0, text.find(code[0])), code[1]


_PURPOSES = get_args(Purpose)
_MAX_STEPS = 200
_MAX_BEFORE = 6
_RANK_FOR_AGENTS, _RANK_FOR_PEOPLE = -1, 26
_IN_A_CONTAINER = re.compile(r"^(?:docker|podman)(?:[ -]compose(?: -f \S+)?)? (?:run|exec)(?: -[eu] \S+| -\S+)* \S+ ")
_DEMOTIONS = {"heavy": 30, "narrowed": 30, "opaque": 10, "rewrites": 10, "gate": 8, "minor": 8}
_NARROWED = re.compile(
    r"go test.* -(?:run|bench|fuzz)\b|pytest.* -k |cargo .* (?:-p|--package|--doc|--bench\w*|--bin|--lib \w+)\b"
    r"|--selenium|--target\b| -Dtest=| test(?::(?!ci\b|unit\b)[\w-]+){2}(?!:ci)|mvnw? .* (?:-pl "
    r"|--projects (?!.?!))|dotnet test.*(?:proj\b|--filter(?!.*!))"
)
_ONLY_FOR_CI = re.compile(
    r"""\s(?:--shard|--partition)[ =]\S+|\s(?:--?[\w-]+[ =])?(?<=[ =])"[^"]*\$\{\{[^"]*"(?<!\s")"""
    r"""|\s(?:--python )?\S*\$\{\{[^{}]*\}\}\S*"""
)
_UNSET = re.compile(
    r"\s/(?:etc|usr|opt|home|var)/|\$\{\{|\$\{?(?:GITHUB|RUNNER|CI|CIRCLE|TRAVIS)_|<< ?(?:parameters"
    r"|pipeline)|\$\((?:Build|System|Agent)\.|\$\{?[a-z]|^[a-z_]+=\"?\$\("
)
_TELLING_VARIABLE = re.compile(
    r"(?!GITHUB_|GH_|UV_|PIP_|CARGO_|NX_|CODECOV|COVERALLS)(?:\w+_)?(?:DB|DATABASE|\w*SQL|PG\w*|POSTGRES|REDIS|MONGO\w*"
    r"|(?<!TOX_)ENV|SETTINGS|CONFIG\w*|SECRET|UR[LI]|HOST|PORT|KEY|PASSWORD|DRIVER|TZ|PYTHONPATH)(?:_\w+)?",
    re.A,
)
_SYSTEM_SERVICE = re.compile(r"sudo (?:systemctl start (\w+)|service (\w+) start|/etc/init\.d/(\w+) start)")
_SIDE_JOB = re.compile(
    r"(?i)release|deploy|publish|nightly|codeql|docs?\b|bench|docker|schedule|bump|label|translat|pages"
    r"|preview|copilot|scorecard"
)
_MAIN_JOB = re.compile(r"(?i)test|\bci\b|check|main|build|lint")


def find_commands(
    files: ProjectFiles, inventory: Inventory, tasks: list[Task], classifier: CommandClassifier
) -> list[CommandCandidate]:
    """Every command that was found, the likeliest to be the project's usual one first."""
    toolchains = Toolchains(files, inventory)
    found = [candidate for job in read_jobs(files) for candidate in _from_job(files, job, classifier, toolchains)]
    found += _from_tasks(files, tasks, classifier, toolchains)
    found += _from_documents(files, classifier, toolchains)
    found += [each.model_copy(update={"is_stated": False}) for each in toolchains.usual_commands(found)]
    unique: dict[tuple[str, str], CommandCandidate] = {}
    for candidate in sorted(found, key=lambda candidate: candidate.rank):
        plain = re.sub(r"^(?:\w+=\S+ )+|(?<=npm )run |(?<=yarn )run ", "", candidate.command.command)
        unique.setdefault((plain, candidate.command.cwd), candidate)
    return list(unique.values())


def _from_job(
    files: ProjectFiles, job: Job, classifier: CommandClassifier, toolchains: Toolchains
) -> Iterator[CommandCandidate]:
    earlier: list[tuple[Step, CommandInfo]] = []
    services = job.services + ["".join(found) for step in job.steps for found in _SYSTEM_SERVICE.findall(step.command)]
    label = f"{job.path.rpartition('/')[2]} {job.name}"
    is_side = _SIDE_JOB.search(job.name if re.search("test|lint|typecheck", job.name) and "doc" not in label else label)
    rank = 45 if not job.checks_changes or is_side else 0 if _MAIN_JOB.search(label) else 4
    rank += 12 * (not job.on_linux) + 4 * ("cover" in label)
    for step in job.steps[:_MAX_STEPS]:
        step = replace(step, command=_portable(files, step))
        if step.conditional or _UNSET.search(step.command) or not toolchains.is_folder(step.cwd):
            continue
        meaning = classifier.classify_command(step.command, step.cwd)
        if not _needed(earlier, meaning) and _reads_another_jobs_output(step, toolchains):
            continue
        if meaning.purpose == "test" and SLOW_TESTS.search(label):
            meaning = replace(meaning, flags=meaning.flags | {"heavy"})
        if meaning.purpose in _PURPOSES:
            command = _prepared(step, meaning, [] if "gate" in meaning.flags else _needed(earlier, meaning), toolchains)
            command.services = list(map(mask, services)) if meaning.purpose in ("test", "migrate") else []
            command.evidence = files.cite(step.path, step.line, step.line + step.span)
            yield _candidate(command, meaning, rank + min(len(command.before) + len(services), 3))
        earlier.append((step, meaning))


def _reads_another_jobs_output(step: Step, toolchains: Toolchains) -> bool:
    """Tell whether the step's input is a pattern of files in a folder that the repository does not have."""
    folders = re.findall(r"\s\./([\w.-]+)/\S*\*", step.command)
    return not all(toolchains.is_folder(join(step.cwd, folder)) for folder in folders)


def _prepared(
    step: Step, meaning: CommandInfo, needed: list[tuple[Step, CommandInfo]], toolchains: Toolchains
) -> Command:
    """Variables stand in the command, or are exported first if the steps before it need them too."""
    assignments, names = _variables(step, meaning)
    installed = {
        name for _, each in needed if "install" in each.flags for name in each.ecosystems or meaning.ecosystems
    }
    before = toolchains.installs(meaning.ecosystems - installed, step.cwd, step.command)
    before += [runnable_from_root(mask(each.command), each.cwd) for each, _ in needed]
    if assignments and any(each.purpose in ("migrate", "") and _variables(other, meaning)[0] for other, each in needed):
        before, assignments = [f"export {' '.join(assignments)}", *before], []
    return Command(
        purpose=cast(Purpose, meaning.purpose),
        command=mask(" ".join([*assignments, step.command])),
        cwd=step.cwd or ".",
        before=before,
        variables=names,
        origin="ci",
    )


def _from_tasks(
    files: ProjectFiles, tasks: list[Task], classifier: CommandClassifier, toolchains: Toolchains
) -> Iterator[CommandCandidate]:
    for task in tasks:
        if task.runner == "script" and (not purpose_by_name(task.name) or "docker" in task.name):
            continue
        meaning = classifier.classify_task(task)
        if meaning.purpose in _PURPOSES and not re.match(r"(?:pre|post)(?:test|build|lint|pack|install)|_", task.name):
            needs_environment = (
                task.runner in ("script", "poe") and meaning.ecosystems == {"pypi"} and " run " not in task.body
            )
            text = toolchains.in_environment("pypi", task.folder, task.command) if needs_environment else task.command
            is_script = task.runner == "script"
            command = Command(
                purpose=cast(Purpose, meaning.purpose),
                command=text,
                cwd=task.folder or ".",
                before=[] if "install" in meaning.flags else toolchains.installs(meaning.ecosystems, task.folder, text),
                origin=task.path.rpartition("/")[2] if not is_script else "script",
                evidence=files.cite(
                    task.path, task.line, task.line + (12 if is_script else task.runner in ("make", "just"))
                ),
            )
            plain_name = task.name.replace("-", "") == meaning.purpose
            depth = min(task.folder.count("/") + bool(task.folder), 3)
            yield _candidate(command, meaning, 20 + 4 * (not plain_name) + 2 * is_script + depth)


def _from_documents(
    files: ProjectFiles, classifier: CommandClassifier, toolchains: Toolchains
) -> Iterator[CommandCandidate]:
    """What a team tells its agents is how tests are run on a developer's machine, so it comes before CI."""
    for stated in islice(stated_commands(files), _MAX_STEPS):
        meaning = classifier.classify_command(_IN_A_CONTAINER.sub("", stated.command), stated.folder)
        if meaning.purpose == "test" and toolchains.is_folder(stated.folder) and not stated.command.startswith("#"):
            is_contained = bool(_IN_A_CONTAINER.match(stated.command))
            command = Command(
                purpose="test",
                command=stated.command,
                cwd=stated.folder or ".",
                before=[] if is_contained else toolchains.installs(meaning.ecosystems, stated.folder, stated.command),
                origin=stated.path.rpartition("/")[2],
                evidence=files.cite(stated.path, stated.line),
            )
            yield _candidate(command, meaning, _RANK_FOR_AGENTS if stated.is_for_agents else _RANK_FOR_PEOPLE)


def _candidate(command: Command, meaning: CommandInfo, rank: int) -> CommandCandidate:
    flags = {*meaning.flags}
    if _NARROWED.search(command.command):
        flags.add("narrowed")
    if not meaning.ecosystems and command.purpose == "test":
        flags.add("opaque")
    home = "" if command.cwd == "." else command.cwd
    return CommandCandidate(
        command=command,
        covers=home if meaning.covers is None else meaning.covers,
        ecosystems=sorted(meaning.ecosystems),
        gate="gate" in flags,
        typechecks="typechecks" in flags,
        rank=rank + sum(_DEMOTIONS.get(flag, 0) for flag in flags),
    )


def _portable(files: ProjectFiles, step: Step) -> str:
    """The command with CI's own variables filled in, and without what only CI has: arguments, and tools' folders."""
    command = re.sub(r"\$\{?(\w+)\}?", lambda match: step.variables.get(match[1], match[0]), step.command)
    program = command.partition(" ")[0]
    is_download = "go.mod" in files.repository and join(step.cwd, program) not in files.repository
    if is_download and re.match(r"(?:\./|~/|\$HOME/)?(?:go/)?bin/", program):
        command = program.rpartition("/")[2] + command.removeprefix(program)
    trimmed = _ONLY_FOR_CI.sub("", command)
    is_whole = not re.search(r"\s(?:run|-e|-s|-p|-f|--filter|--target|--features|--project)(?: -|$)", trimmed)
    return trimmed if trimmed != command and is_whole and "${{" not in program else command


def _needed(earlier: list[tuple[Step, CommandInfo]], meaning: CommandInfo) -> list[tuple[Step, CommandInfo]]:
    """The steps of the job that prepare for this one. Checks that merely came first are not among them."""
    prepares = {"setup", "generate", "migrate", "build", ""} if meaning.purpose == "test" else {"setup", "generate"}
    needed = list(
        {(step.cwd, step.command): (step, each) for step, each in earlier if each.purpose in prepares}.values()
    )
    if len(needed) > _MAX_BEFORE:
        needed = [pair for pair in needed if pair[1].purpose]
    return needed[: 2 * _MAX_BEFORE]


def _variables(step: Step, meaning: CommandInfo) -> tuple[list[str], list[str]]:
    """A few short variables go into the command. Of more, or of secret ones, only the names are given."""
    if meaning.purpose not in ("test", "migrate"):
        return [], []
    wanted = {name: value for name, value in step.variables.items() if _TELLING_VARIABLE.fullmatch(name[:80])}
    assignments = {
        name: f"{name}={shlex.quote(value)}" for name, value in wanted.items() if re.fullmatch(r"[^/$][^$]*", value)
    }
    inline = {
        name: text
        for name, text in assignments.items()
        if MASK not in text + mask(text) and not re.search("SECRET|KEY|PASS|PWD|TOKEN|AUTH", name)
    }
    inline = inline if len(" ".join(inline.values())) <= 140 else {}
    return list(inline.values()), [name for name, value in wanted.items() if value and name not in inline][:8]
