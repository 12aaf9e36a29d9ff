"""Works out what a command is for (testing, linting and so on), from the tool that it runs or the task that
it calls.
"""

import posixpath
import re
from dataclasses import dataclass, replace
from functools import cache

from configs.catalogue import read_stack_table
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.inventory import Inventory
from nodes.project.tasks import Task, script_task, split_steps
from nodes.repository.paths import folders_above, is_within, join

_NAME_PATTERN_BY_PURPOSE = {
    "": (
        r"watch|ui|debug|fix|clean|update|release|deploy|publish|bump|open|help|down|rollback|revert|reset"
        r"|undo|drop|bench\w*|changelog|storybook|docs?|write"
    ),
    "typecheck": r"type-?checks?|check-?types?|types?-check|tsc|mypy|pyright|typing|test-types",
    "lint": (
        r"lint\w*|eslint|rubocop|clippy|vet|(?:format|fmt|prettier|style)-check|check-(?:format\w*|fmt|style)"
        r"|(?:check|validate|verify)-migrat\w+"
    ),
    "setup": r"(?:post|pre)?install|setup|bootstrap|seed|prepare|deps|pre(?:test|build)",
    "generate": r"gen|generate|codegen|typegen|makemigrations|create-migration|migrat\w+-(?:create|make|new)|protos?",
    "migrate": r"migrate|migrations?|db-push",
    "build": r"build|compile",
    "test": r"tests?|specs?|e2e|pytest|phpunit|jest|vitest|rspec|runtests",
}
_NOT_A_CHECK = re.compile(r"dev|start|serve|server|run|preview|docker|format|fmt|entrypoint|image")
SLOW_TESTS = re.compile(r"e2e|integration|acceptance|smoke|system|browser|playwright|cypress|selenium|visual|perf|fuzz")
_PURPOSE_PRIORITY = ("test", "migrate", "generate", "typecheck", "lint", "build", "setup")
_ENVIRONMENT_PREFIX = re.compile(
    r"""(?>\w+=(?:"[^"]*"|'[^']*'|\S*) |(?:time|exec|xvfb-run(?: -a)?|cross-env|env) )*+"""
)
_TASK_RUNNER_CALL = re.compile(
    r"(?:^|\s)(npm|pnpm|yarn|bun|turbo|nx|lerna|run-[sp]|npm-run-all|composer|make|just|task|poe|pdm|pipenv) (.*)"
)
_RUNNER_SUBCOMMANDS = {
    "run",
    "run-script",
    "run-many",
    "affected",
    "workspaces",
    "foreach",
    "turbo",
    "nx",
    "exec",
    "lerna",
}
_FOLDER_OPTION = re.compile(r"--(?:filter|workspace|prefix|cwd|dir|directory|scope)|-[FC]|workspace")
_MAX_TASK_DEPTH = 8
_MAX_COMMANDS_PER_TASK = 60
_MAX_TASKS_PER_CALL = 6
_MAX_WORKSPACE_TASKS = 20
_MAX_WORDS_BEFORE_SCRIPT = 8
_MAX_WORDS_MATCHED = 24


@dataclass(frozen=True)
class CommandInfo:
    """What a shell command or a task does: its purpose, its ecosystems and the folder that it works on."""

    purpose: str = ""
    """A `Purpose`, or setup or noise; empty if unknown."""

    ecosystems: frozenset[str] = frozenset()
    flags: frozenset[str] = frozenset()
    """Traits from commands.txt, such as `heavy` for a slow test suite and `install` for installing dependencies."""

    covers: str | None = None
    """The folder that it works on, if that is not where it runs."""

    runs: tuple[str, ...] = ()
    """The commands that it runs in the end, once calls to other tasks are followed."""


class CommandClassifier:
    """Tells what commands and tasks are for, following their calls to the project's other tasks and scripts."""

    def __init__(self, files: ProjectFiles, inventory: Inventory, tasks: list[Task]) -> None:
        self._files = files
        self._folders = {manifest.name: manifest.folder for manifest in inventory.manifests if manifest.name}
        self._tasks: dict[tuple[str, str], list[Task]] = {}
        for task in tasks:
            self._tasks.setdefault((task.runner, task.name), []).append(task)
        self._info_by_task: dict[Task, CommandInfo] = {}
        self._depth = 0

    def classify_command(self, command: str, cwd: str) -> CommandInfo:
        """Tell what a shell command run in `cwd` is for, by the task or script that it calls, or else by its tool."""
        bare = re.sub(r""""[^"]*\s[^"]*"|'[^']*\s[^']*'""", "…", _ENVIRONMENT_PREFIX.sub("", command, count=1))
        by_tool = _classify_by_tool(bare)
        if by_tool.purpose in ("noise", "setup"):
            return by_tool
        if gradle_project := re.fullmatch(r"\S*gradlew?(?: -\S+)* :([\w:-]+):\w+(?: -\S+)*", bare):
            return replace(by_tool, covers=join(cwd, gradle_project[1].replace(":", "/")))
        called = self._classify_runner_call(bare, cwd) or self._classify_script_call(bare, cwd)
        return called if called and (called.purpose or not by_tool.purpose) else by_tool

    def classify_task(self, task: Task) -> CommandInfo:
        """Tell what a task is for. The result is cached, and tasks that are nested too deeply count as unknown."""
        if task not in self._info_by_task and self._depth < _MAX_TASK_DEPTH:
            self._info_by_task[task] = CommandInfo()  # A task may call itself.
            self._depth += 1
            self._info_by_task[task] = self._analyse_task(task)
            self._depth -= 1
        return self._info_by_task.get(task, CommandInfo())

    def _analyse_task(self, task: Task) -> CommandInfo:
        """Work out a task's purpose, ecosystems and folder from its name and from the commands in its body."""
        steps = list(split_steps(task.body, task.folder, task.path, task.line))[:_MAX_COMMANDS_PER_TASK]
        parts = [(step.cwd, self.classify_command(step.command, step.cwd)) for step in steps]
        runs = tuple(dict.fromkeys(command for _, part in parts for command in part.runs))[:_MAX_COMMANDS_PER_TASK]
        purposes = {part.purpose for _, part in parts}
        words = _hyphenated(task.name)
        purpose = purpose_by_name(task.name)
        may_be_a_check = purpose is None and not any(map(_NOT_A_CHECK.fullmatch, words.split("-")))
        is_test_in_name_only = purpose == "test" and "test" not in purposes and "" not in purposes
        if may_be_a_check or is_test_in_name_only:
            purpose = next((name for name in _PURPOSE_PRIORITY if name in purposes), None)
        if not purpose or all(re.match(r"echo|exit|true", command) for command in runs):
            return CommandInfo(runs=runs)
        main_parts = [(cwd, part) for cwd, part in parts if part.purpose == purpose]
        main_parts = main_parts or [(cwd, part) for cwd, part in parts if part.ecosystems]
        flags = _task_flags(words, [part for _, part in parts], [part for _, part in main_parts], runs)
        ecosystems = frozenset(ecosystem for _, part in main_parts for ecosystem in part.ecosystems)
        ecosystems = ecosystems or frozenset(filter(None, [task.ecosystem]))
        folders = {cwd if part.covers is None else part.covers for cwd, part in main_parts}
        covers = folders.pop() if len(folders) == 1 else task.folder
        return CommandInfo(purpose=purpose, ecosystems=ecosystems, flags=flags, covers=covers, runs=runs)

    def _classify_runner_call(self, command: str, cwd: str) -> CommandInfo | None:
        """Classify a call such as `pnpm --filter web test` or `make -C api lint` by the tasks that it runs.

        Return None if the command calls no task of the project.
        """
        if not (call := _TASK_RUNNER_CALL.search(command)) or re.match(r"(?:exec|dlx|x) (?!turbo|nx)", call[2]):
            return None
        runner = call[1] if call[1] in ("composer", "make", "just", "task", "poe", "pdm", "pipenv") else "npm"
        if runner == "npm" and call[1] == "bun" and call[2].startswith("test"):
            return None
        names, target_folder = self._parse_runner_arguments(call[2], cwd, call[1])
        in_all_packages = bool(re.search(r"turbo|\bnx\b|lerna|workspaces|\s(?:-r|--recursive|--filter|-F)\b", command))
        infos = []
        # A package manager runs one script, and passes the other words to it as arguments.
        runs_one_task = call[1] in ("npm", "pnpm", "yarn", "bun") and not in_all_packages
        max_tasks = 1 if runs_one_task else _MAX_TASKS_PER_CALL
        for name in names[:max_tasks]:
            tasks = self._tasks.get((runner, name), [])
            nearest = [
                task
                for folder in (target_folder, *folders_above(target_folder))
                for task in tasks
                if task.folder == folder
            ][:1]
            below = [task for task in tasks if in_all_packages and is_within(task.folder, target_folder)]
            in_packages = [
                replace(self.classify_task(task), covers=target_folder) for task in below[:_MAX_WORKSPACE_TASKS]
            ]
            infos += [*map(self.classify_task, nearest), *in_packages]
        if not infos:
            return None

        def priority(info: CommandInfo) -> tuple[int, bool]:
            """Order tasks by purpose, with tests first and unknown ones last, and then quick ones before slow ones."""
            position = _PURPOSE_PRIORITY.index(info.purpose) if info.purpose else len(_PURPOSE_PRIORITY)
            return position, "heavy" in info.flags

        runs = tuple(dict.fromkeys(run for info in infos for run in info.runs))
        return replace(min(infos, key=priority), runs=runs[:_MAX_COMMANDS_PER_TASK])

    def _parse_runner_arguments(self, arguments: str, cwd: str, program: str) -> tuple[list[str], str]:
        """Return the task names in a task runner's arguments, and the folder that options such as `--filter` select."""
        names = []
        folder = cwd
        words = iter(word.strip("\"'") for word in arguments.partition(" -- ")[0].replace("=", " ").split())
        for word in words:
            if _FOLDER_OPTION.fullmatch(word) or (word == "-w" and program == "npm"):
                target = next(words, "").strip(".^") if word in ("--filter", "-F") else next(words, "")
                is_pattern = re.search(r"[*!@\[$]", target)
                folder = self._folders.get(target, cwd if is_pattern else join(cwd, target.lstrip("/")))
            elif not word.startswith("-") and word not in _RUNNER_SUBCOMMANDS:
                names.append(word)
        return names, folder

    def _classify_script_call(self, command: str, cwd: str) -> CommandInfo | None:
        """Classify a command by the repository's shell script that it runs. Return None if it runs none."""
        for word in command.split()[:_MAX_WORDS_BEFORE_SCRIPT]:
            if word.endswith(".sh") or ("/" in word and "." not in posixpath.basename(word)):
                path = join(cwd, word)
                # In a container the script's folder is not the step's, but its name is mostly enough.
                same_name = [
                    candidate
                    for candidate in self._files.repository.named(posixpath.basename(re.sub(r"[*?\[]", "", word)))
                    if candidate.endswith(word)
                ]
                if path not in self._files.repository and "docker" in command and same_name:
                    path = same_name[0]
                if not re.search("mvnw|gradlew", word) and (task := script_task(self._files, path)):
                    return self.classify_task(replace(task, folder=cwd if path == join(cwd, word) else task.folder))
        return None


def purpose_by_name(name: str) -> str | None:
    """Guess a task's purpose from its name. Return "" for an unrelated one such as `release`, and None if unknown."""
    words = _hyphenated(name)
    if re.search(r"migrat\w+-deploy", words):
        return "migrate"
    return next(
        (
            purpose
            for purpose, names in _NAME_PATTERN_BY_PURPOSE.items()
            if re.search(rf"(?:^|-)(?:{names})(?:-|$)", words)
        ),
        None,
    )


def _hyphenated(name: str) -> str:
    """Lower-case a task's name and turn its separators into hyphens: `Test:unit` gives `test-unit`."""
    return re.sub(r"[:_./]", "-", name.lower())


def _task_flags(
    task_name: str, parts: list[CommandInfo], main_parts: list[CommandInfo], runs: tuple[str, ...]
) -> frozenset[str]:
    """Derive a task's flags, such as `heavy` for slow tests, from its name and its commands.

    `parts` describe all its commands, and `main_parts` those that serve the task's own purpose.
    """
    conditions = {
        "heavy": SLOW_TESTS.search(task_name) or (main_parts and all("heavy" in part.flags for part in main_parts)),
        "minor": main_parts and all("minor" in part.flags for part in main_parts),
        "typechecks": any(part.purpose == "typecheck" or "typechecks" in part.flags for part in parts),
        "install": any("install" in part.flags for part in parts),
        "rewrites": any(re.search(r"--(?:fix|write)\b(?!=false)", command) for command in runs),
    }
    return frozenset(flag for flag, is_set in conditions.items() if is_set)


@cache
def _tool_patterns() -> list[tuple[re.Pattern[str], CommandInfo]]:
    """Load commands.txt: a pattern for each well-known tool's command line, with what that command does."""
    return [
        (
            re.compile(rf"(?<![^\s/])(?:{expression})(?:@\S+)?(?!\S)"),
            CommandInfo(purpose, frozenset({ecosystem} - {"-"}), frozenset(flags)),
        )
        for purpose, (ecosystem, expression, *flags) in read_stack_table("commands.txt", " :: ")
    ]


def _classify_by_tool(command: str) -> CommandInfo:
    """Classify a command by the first well-known tool that it matches, such as `pytest` or `eslint`."""
    words = " ".join(command.split()[:_MAX_WORDS_MATCHED])
    info = next((info for pattern, info in _tool_patterns() if pattern.search(words)), CommandInfo())
    return replace(info, runs=(command,))
