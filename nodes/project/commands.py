"""Finds the commands with which a project tests, lints, builds, migrates and generates code.

They come from CI, task runners, the team's documents and each toolchain's defaults. Each gets a rank: the lower it is,
the likelier the command is the one that developers usually run.
"""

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
from nodes.project.tasks import ShellCommand, Task
from nodes.project.toolchains import Toolchains, runnable_from_root
from nodes.repository.paths import join
from state.project import Command, Purpose

_RULE_FILES = tomllib.loads((DATA / "rule_files.toml").read_text(encoding="utf-8"))
_AGENT_DOCUMENTS = (*_RULE_FILES["in_any_folder"], *_RULE_FILES["at_the_root"])
_CONTRIBUTOR_DOCUMENTS = (
    *("CONTRIBUTING.md", "CONTRIBUTING.rst", ".github/CONTRIBUTING.md", "docs/CONTRIBUTING.md"),
    *("TESTING.md", "DEVELOPMENT.md", "README.md", "README.rst"),
)
_ABOUT_TESTS = re.compile(r"\btest", re.I)
_PROHIBITION = re.compile(r"\b(?:never|not|don['’]t|avoid|instead of|rather than)\b", re.I)
_FOR_ONE_TEST = re.compile(
    r"[<>\[\]{}]|\.\.\.|::|path/to|\b(?:single|specific|one)\b|\S/\S+\.(?:py|[jt]sx?|rb|php)\b|watch", re.I
)
_SCRIPT = re.compile(r"(?:(?:\w+ run )?(?:python3?|php|ruby|node|bash|sh) |\./)([\w-]+\.\w+)(?: |$)")
_CHANGE_OF_FOLDER = re.compile(r"cd ([\w./-]+)(?: && (.+))?")

_PURPOSES = get_args(Purpose)
_MAX_STEPS = 200
_MAX_SETUP_STEPS = 6
_MAX_BLOCK_LINES = 50
_MAX_PARAGRAPH_CHARS = 2000
_MAX_VARIABLE_NAME_CHARS = 80
_MAX_INLINE_VARIABLES_CHARS = 140
_MAX_VARIABLE_NAMES = 8
_SCRIPT_LINES_CITED = 12

# A command's rank starts from where it was found, and penalties are added. The lowest rank wins.
_RANK_AGENT_DOCUMENT = -1
_RANK_MAIN_JOB = 0
_RANK_OTHER_JOB = 4
_RANK_TASK = 20
_RANK_CONTRIBUTOR_DOCUMENT = 26
_RANK_SIDE_JOB = 45
_NOT_LINUX_PENALTY = 12
_COVERAGE_JOB_PENALTY = 4
_UNUSUAL_NAME_PENALTY = 4
_SHELL_SCRIPT_PENALTY = 2
_MAX_SETUP_PENALTY = 3
_MAX_DEPTH_PENALTY = 3

_IN_A_CONTAINER = re.compile(r"^(?:docker|podman)(?:[ -]compose(?: -f \S+)?)? (?:run|exec)(?: -[eu] \S+| -\S+)* \S+ ")
# Slow, runs only some tests, unknown tool, changes files, only checks a threshold, and a lesser check.
_PENALTY_BY_FLAG = {"heavy": 30, "narrowed": 30, "opaque": 10, "rewrites": 10, "gate": 8, "minor": 8}
_RUNS_SOME_TESTS_ONLY = re.compile(
    r"go test.* -(?:run|bench|fuzz)\b|pytest.* -k |cargo .* (?:-p|--package|--doc|--bench\w*|--bin|--lib \w+)\b"
    r"|--selenium|--target\b| -Dtest=| test(?::(?!ci\b|unit\b)[\w-]+){2}(?!:ci)|mvnw? .* (?:-pl "
    r"|--projects (?!.?!))|dotnet test.*(?:proj\b|--filter(?!.*!))"
)
_ONLY_FOR_CI = re.compile(
    r"""\s(?:--shard|--partition)[ =]\S+|\s(?:--?[\w-]+[ =])?(?<=[ =])"[^"]*\$\{\{[^"]*"(?<!\s")"""
    r"""|\s(?:--python )?\S*\$\{\{[^{}]*\}\}\S*"""
)
_TRAVIS_WRAPPER = re.compile(r"^travis_(?:retry|wait)(?: \d+)? ")
_NEEDS_CI_ENVIRONMENT = re.compile(
    r"\s/(?:etc|usr|opt|home|var)/|\$\{\{|\$\{?(?:GITHUB|RUNNER|CI|CIRCLE|TRAVIS)_|<< ?(?:parameters"
    r"|pipeline)|\$\((?:Build|System|Agent)\.|\$\{?[a-z]|^[a-z_]+=\"?\$\("
)
_CONFIG_VARIABLE = re.compile(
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


# Commands in the team's documents


class _DocumentedCommand(NamedTuple):
    """A command that one line of a document, such as AGENTS.md, tells its reader to run in `folder`."""

    command: str
    folder: str
    path: str
    line: int
    is_for_agents: bool


def _documented_commands(files: ProjectFiles) -> Iterator[_DocumentedCommand]:
    """Yield the code snippets about tests in files such as AGENTS.md and CONTRIBUTING.md. Some may not be commands."""
    for path in (*_AGENT_DOCUMENTS, *_CONTRIBUTOR_DOCUMENTS):
        heading = ""
        for piece in parse_markdown(files.read(path)):
            if piece.kind == "heading":
                heading = piece.text
            elif _ABOUT_TESTS.search(f"{heading} {piece.text}"):
                is_block = piece.kind in ("fence", "code")
                folder = ""
                snippets = _commands_in_block(piece.text) if is_block else _commands_in_prose(piece.text)
                for offset, command in snippets:
                    if cd := _CHANGE_OF_FOLDER.fullmatch(command):
                        folder = cd[1].strip("./")
                        command = cd[2] or ""
                    line = piece.first + 1 + offset + (piece.kind == "fence")
                    yield _DocumentedCommand(
                        command=command,
                        folder=folder or _script_folder(command, files),
                        path=path,
                        line=line,
                        is_for_agents=path in _AGENT_DOCUMENTS,
                    )


def _script_folder(command: str, files: ProjectFiles) -> str:
    """Return the folder of the script that a command runs, if the repository has just one of that name, or else "".

    Documents say `python manage.py test` wherever that file is.
    """
    script = _SCRIPT.match(command)
    paths = files.repository.named(script[1]) if script and script[1] not in files.repository else []
    return paths[0].rpartition("/")[0] if len(paths) == 1 else ""


def _commands_in_block(text: str) -> Iterator[tuple[int, str]]:
    """Yield the lines of a code block with their offsets, except for prohibitions and commands that run one test."""
    for offset, line in enumerate(text.split("\n")[:_MAX_BLOCK_LINES]):
        if not _FOR_ONE_TEST.search(line) and not _PROHIBITION.search(line) and not line.endswith("\\"):
            yield offset, line.partition(" #")[0].strip().removeprefix("$ ")


def _commands_in_prose(text: str) -> Iterator[tuple[int, str]]:
    """Yield a paragraph's inline code with line offsets, except for what it prohibits and commands that run
    one test.
    """
    for sentence in sentences(text[:_MAX_PARAGRAPH_CHARS]):
        for code in re.finditer(r"`([^`\n]{2,200})`", _PROHIBITION.split(sentence)[0]):
            if not _FOR_ONE_TEST.search(sentence):
                yield text.count("\n", 0, text.find(code[0])), code[1]


# Collecting and ranking commands


def find_commands(
    files: ProjectFiles, inventory: Inventory, tasks: list[Task], classifier: CommandClassifier
) -> list[CommandCandidate]:
    """Collect the project's commands from all sources, without duplicates, and with the likeliest to be usual first."""
    toolchains = Toolchains(files, inventory)
    candidates = [
        candidate for job in read_jobs(files) for candidate in _commands_from_job(files, job, classifier, toolchains)
    ]
    candidates += _commands_from_tasks(files, tasks, classifier, toolchains)
    candidates += _commands_from_documents(files, classifier, toolchains)
    candidates += [
        default.model_copy(update={"is_stated": False}) for default in toolchains.default_commands(candidates)
    ]
    unique: dict[tuple[str, str], CommandCandidate] = {}
    for candidate in sorted(candidates, key=lambda candidate: candidate.rank):
        normalised = re.sub(r"^(?:\w+=\S+ )+|(?<=npm )run |(?<=yarn )run ", "", candidate.command.command)
        unique.setdefault((normalised, candidate.command.cwd), candidate)
    return list(unique.values())


def _commands_from_job(
    files: ProjectFiles, job: Job, classifier: CommandClassifier, toolchains: Toolchains
) -> Iterator[CommandCandidate]:
    """Yield the commands of a CI job that a developer can run locally, each with the earlier steps that it needs."""
    earlier: list[tuple[ShellCommand, CommandInfo]] = []
    services = job.services + [
        "".join(groups) for step in job.steps for groups in _SYSTEM_SERVICE.findall(step.command)
    ]
    label = f"{job.path.rpartition('/')[2]} {job.name}"
    rank = _job_rank(job, label)
    for step in job.steps[:_MAX_STEPS]:
        step = replace(step, command=_without_ci_specifics(files, step))
        if step.conditional or _NEEDS_CI_ENVIRONMENT.search(step.command) or not toolchains.is_folder(step.cwd):
            continue
        info = classifier.classify_command(step.command, step.cwd)
        if not _setup_steps(earlier, info) and _reads_another_jobs_output(step, toolchains):
            continue
        if info.purpose == "test" and SLOW_TESTS.search(label):
            info = replace(info, flags=info.flags | {"heavy"})
        if info.purpose in _PURPOSES:
            command = _build_ci_command(
                step, info, [] if "gate" in info.flags else _setup_steps(earlier, info), toolchains
            )
            command.services = list(map(mask, services)) if info.purpose in ("test", "migrate") else []
            command.evidence = files.cite(step.path, step.line, step.line + step.span)
            setup_penalty = min(len(command.before) + len(services), _MAX_SETUP_PENALTY)
            yield _ranked_candidate(command, info, rank + setup_penalty)
        earlier.append((step, info))


def _job_rank(job: Job, label: str) -> int:
    """Rank a CI job by how likely it is to run the everyday checks; lower is likelier.

    `label` is the name of the job's file followed by its own. A side job is one for releases, docs and the like.
    """
    is_named_as_check = re.search("test|lint|typecheck", job.name) and "doc" not in label
    if not job.checks_changes or _SIDE_JOB.search(job.name if is_named_as_check else label):
        rank = _RANK_SIDE_JOB
    elif _MAIN_JOB.search(label):
        rank = _RANK_MAIN_JOB
    else:
        rank = _RANK_OTHER_JOB
    if not job.on_linux:
        rank += _NOT_LINUX_PENALTY
    if "cover" in label:
        rank += _COVERAGE_JOB_PENALTY
    return rank


def _reads_another_jobs_output(step: ShellCommand, toolchains: Toolchains) -> bool:
    """Tell whether the step's input is a pattern of files in a folder that the repository does not have."""
    folders = re.findall(r"\s\./([\w.-]+)/\S*\*", step.command)
    return not all(toolchains.is_folder(join(step.cwd, folder)) for folder in folders)


def _build_ci_command(
    step: ShellCommand, info: CommandInfo, setup_steps: list[tuple[ShellCommand, CommandInfo]], toolchains: Toolchains
) -> Command:
    """Turn a CI step into a command for a developer, with its variables and the commands to run before it.

    Variables are put in front of the command, or exported first if the setup steps need them too.
    """
    assignments, names = _command_variables(step, info)
    installed = {
        name
        for _, setup_info in setup_steps
        if "install" in setup_info.flags
        for name in setup_info.ecosystems or info.ecosystems
    }
    before = toolchains.install_commands(info.ecosystems - installed, step.cwd, step.command)
    before += [runnable_from_root(mask(setup.command), setup.cwd) for setup, _ in setup_steps]
    if assignments and any(
        setup_info.purpose in ("migrate", "") and _command_variables(other, info)[0]
        for other, setup_info in setup_steps
    ):
        before = [f"export {' '.join(assignments)}", *before]
        assignments = []
    return Command(
        purpose=cast(Purpose, info.purpose),
        command=mask(" ".join([*assignments, step.command])),
        cwd=step.cwd or ".",
        before=before,
        variables=names,
        origin="ci",
    )


def _commands_from_tasks(
    files: ProjectFiles, tasks: list[Task], classifier: CommandClassifier, toolchains: Toolchains
) -> Iterator[CommandCandidate]:
    """Yield a ranked command for each package script, Make target or shell script that tests, lints, builds
    and so on.
    """
    for task in tasks:
        if task.runner == "script" and (not purpose_by_name(task.name) or "docker" in task.name):
            continue
        info = classifier.classify_task(task)
        if info.purpose in _PURPOSES and not re.match(r"(?:pre|post)(?:test|build|lint|pack|install)|_", task.name):
            needs_environment = (
                task.runner in ("script", "poe") and info.ecosystems == {"pypi"} and " run " not in task.body
            )
            text = toolchains.in_environment("pypi", task.folder, task.command) if needs_environment else task.command
            is_script = task.runner == "script"
            # The evidence shows a script's start, or a target with the first line of its recipe.
            extra_lines = _SCRIPT_LINES_CITED if is_script else int(task.runner in ("make", "just"))
            command = Command(
                purpose=cast(Purpose, info.purpose),
                command=text,
                cwd=task.folder or ".",
                before=[]
                if "install" in info.flags
                else toolchains.install_commands(info.ecosystems, task.folder, text),
                origin=task.path.rpartition("/")[2] if not is_script else "script",
                evidence=files.cite(task.path, task.line, task.line + extra_lines),
            )
            rank = _RANK_TASK + min(task.folder.count("/") + bool(task.folder), _MAX_DEPTH_PENALTY)
            if task.name.replace("-", "") != info.purpose:
                rank += _UNUSUAL_NAME_PENALTY
            if is_script:
                rank += _SHELL_SCRIPT_PENALTY
            yield _ranked_candidate(command, info, rank)


def _commands_from_documents(
    files: ProjectFiles, classifier: CommandClassifier, toolchains: Toolchains
) -> Iterator[CommandCandidate]:
    """Yield the test commands that the team's documents give.

    Instructions for coding agents rank ahead of CI, since they say how tests are run on a developer's machine.
    """
    for documented in islice(_documented_commands(files), _MAX_STEPS):
        info = classifier.classify_command(_IN_A_CONTAINER.sub("", documented.command), documented.folder)
        if (
            info.purpose == "test"
            and toolchains.is_folder(documented.folder)
            and not documented.command.startswith("#")
        ):
            in_container = bool(_IN_A_CONTAINER.match(documented.command))
            command = Command(
                purpose="test",
                command=documented.command,
                cwd=documented.folder or ".",
                before=[]
                if in_container
                else toolchains.install_commands(info.ecosystems, documented.folder, documented.command),
                origin=documented.path.rpartition("/")[2],
                evidence=files.cite(documented.path, documented.line),
            )
            yield _ranked_candidate(
                command, info, _RANK_AGENT_DOCUMENT if documented.is_for_agents else _RANK_CONTRIBUTOR_DOCUMENT
            )


def _ranked_candidate(command: Command, info: CommandInfo, rank: int) -> CommandCandidate:
    """Wrap a command as a candidate, adding a penalty to `rank` for each drawback, such as being slow or partial."""
    flags = {*info.flags}
    if _RUNS_SOME_TESTS_ONLY.search(command.command):
        flags.add("narrowed")
    if not info.ecosystems and command.purpose == "test":
        flags.add("opaque")  # It is not known which test tool it runs.
    folder = "" if command.cwd == "." else command.cwd
    return CommandCandidate(
        command=command,
        covers=folder if info.covers is None else info.covers,
        ecosystems=sorted(info.ecosystems),
        gate="gate" in flags,
        typechecks="typechecks" in flags,
        rank=rank + sum(_PENALTY_BY_FLAG.get(flag, 0) for flag in flags),
    )


def _without_ci_specifics(files: ProjectFiles, step: ShellCommand) -> str:
    """Rewrite a CI step's command so that it runs locally.

    The job's variables are filled in. CI-only arguments, and the folder of a downloaded Go tool, are removed.
    """
    command = re.sub(r"\$\{?(\w+)\}?", lambda match: step.variables.get(match[1], match[0]), step.command)
    program = command.partition(" ")[0]
    is_download = "go.mod" in files.repository and join(step.cwd, program) not in files.repository
    if is_download and re.match(r"(?:\./|~/|\$HOME/)?(?:go/)?bin/", program):
        command = program.rpartition("/")[2] + command.removeprefix(program)
    command = _TRAVIS_WRAPPER.sub("", command)
    trimmed = _ONLY_FOR_CI.sub("", command)
    is_whole = not re.search(r"\s(?:run|-e|-s|-p|-f|--filter|--target|--features|--project)(?: -|$)", trimmed)
    return trimmed if trimmed != command and is_whole and "${{" not in program else command


def _setup_steps(
    earlier: list[tuple[ShellCommand, CommandInfo]], info: CommandInfo
) -> list[tuple[ShellCommand, CommandInfo]]:
    """Pick the earlier steps of a CI job that prepare for a command, such as installs and builds, but not
    other checks.
    """
    setup_purposes = {"setup", "generate", "migrate", "build", ""} if info.purpose == "test" else {"setup", "generate"}
    needed = list(
        {
            (step.cwd, step.command): (step, step_info)
            for step, step_info in earlier
            if step_info.purpose in setup_purposes
        }.values()
    )
    if len(needed) > _MAX_SETUP_STEPS:
        needed = [pair for pair in needed if pair[1].purpose]
    return needed[: 2 * _MAX_SETUP_STEPS]


def _command_variables(step: ShellCommand, info: CommandInfo) -> tuple[list[str], list[str]]:
    """Return the `NAME=value` assignments to put before a test or migration command, and the names of other variables.

    Only a few short values are shown. For secrets, or if there are too many, only the names are given.
    """
    if info.purpose not in ("test", "migrate"):
        return [], []
    relevant = {
        name: value
        for name, value in step.variables.items()
        if _CONFIG_VARIABLE.fullmatch(name[:_MAX_VARIABLE_NAME_CHARS])
    }
    assignments = {
        name: f"{name}={shlex.quote(value)}" for name, value in relevant.items() if re.fullmatch(r"[^/$][^$]*", value)
    }
    inline = {
        name: text
        for name, text in assignments.items()
        if MASK not in text + mask(text) and not re.search("SECRET|KEY|PASS|PWD|TOKEN|AUTH", name)
    }
    inline = inline if len(" ".join(inline.values())) <= _MAX_INLINE_VARIABLES_CHARS else {}
    return list(inline.values()), [name for name, value in relevant.items() if value and name not in inline][
        :_MAX_VARIABLE_NAMES
    ]
