"""What a command is for, judged by the tool that it runs or by the task that it calls."""

import posixpath
import re
from dataclasses import dataclass, replace
from functools import cache

from configs.catalogue import read_stack_table
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.inventory import Inventory
from nodes.project.tasks import Task, script_task, split_steps
from nodes.repository.paths import folders_above, is_within, join

_BY_NAME = {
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
_PRIORITY = ("test", "migrate", "generate", "typecheck", "lint", "build", "setup")
_PREFIX = re.compile(r"""(?>\w+=(?:"[^"]*"|'[^']*'|\S*) |(?:time|exec|xvfb-run(?: -a)?|cross-env|env) )*+""")
_CALL = re.compile(
    r"(?:^|\s)(npm|pnpm|yarn|bun|turbo|nx|lerna|run-[sp]|npm-run-all|composer|make|just|task|poe|pdm|pipenv) (.*)"
)
_ONLY_WORDS = {"run", "run-script", "run-many", "affected", "workspaces", "foreach", "turbo", "nx", "exec", "lerna"}
_TAKES_A_PLACE = re.compile(r"--(?:filter|workspace|prefix|cwd|dir|directory|scope)|-[FC]|workspace")


@dataclass(frozen=True)
class CommandInfo:
    purpose: str = ""
    """A `Purpose`, or setup or noise; empty if unknown."""

    ecosystems: frozenset[str] = frozenset()
    flags: frozenset[str] = frozenset()
    covers: str | None = None
    """The folder that it works on, if that is not where it runs."""

    runs: tuple[str, ...] = ()
    """The commands that it comes down to."""


class CommandClassifier:
    def __init__(self, files: ProjectFiles, inventory: Inventory, tasks: list[Task]) -> None:
        self._files = files
        self._folders = {manifest.name: manifest.folder for manifest in inventory.manifests if manifest.name}
        self._tasks: dict[tuple[str, str], list[Task]] = {}
        for task in tasks:
            self._tasks.setdefault((task.runner, task.name), []).append(task)
        self._known: dict[Task, CommandInfo] = {}
        self._depth = 0

    def classify_command(self, command: str, cwd: str) -> CommandInfo:
        bare = re.sub(r""""[^"]*\s[^"]*"|'[^']*\s[^']*'""", "…", _PREFIX.sub("", command, count=1))
        direct = _by_tool(bare)
        if direct.purpose in ("noise", "setup"):
            return direct
        if projects := re.fullmatch(r"\S*gradlew?(?: -\S+)* :([\w:-]+):\w+(?: -\S+)*", bare):
            return replace(direct, covers=join(cwd, projects[1].replace(":", "/")))
        called = self._of_call(bare, cwd) or self._of_script(bare, cwd)
        return called if called and (called.purpose or not direct.purpose) else direct

    def classify_task(self, task: Task) -> CommandInfo:
        if task not in self._known and self._depth < 8:
            self._known[task] = CommandInfo()  # A task may call itself.
            self._depth += 1
            self._known[task] = self._read(task)
            self._depth -= 1
        return self._known.get(task, CommandInfo())

    def _read(self, task: Task) -> CommandInfo:
        steps = list(split_steps(task.body, task.folder, task.path, task.line))[:60]
        parts = [(step.cwd, self.classify_command(step.command, step.cwd)) for step in steps]
        runs = tuple(dict.fromkeys(command for _, part in parts for command in part.runs))[:60]
        purposes = {part.purpose for _, part in parts}
        words = _hyphenated(task.name)
        purpose = purpose_by_name(task.name)
        if (purpose is None and not any(map(_NOT_A_CHECK.fullmatch, words.split("-")))) or (
            purpose == "test" and "test" not in purposes and "" not in purposes
        ):
            purpose = next((each for each in _PRIORITY if each in purposes), None)
        if not purpose or all(re.match(r"echo|exit|true", command) for command in runs):
            return CommandInfo(runs=runs)
        same = [(cwd, part) for cwd, part in parts if part.purpose == purpose]
        same = same or [(cwd, part) for cwd, part in parts if part.ecosystems]
        flags = _task_flags(words, [part for _, part in parts], [part for _, part in same], runs)
        ecosystems = frozenset(each for _, part in same for each in part.ecosystems)
        ecosystems = ecosystems or frozenset(filter(None, [task.ecosystem]))
        places = {cwd if part.covers is None else part.covers for cwd, part in same}
        return CommandInfo(purpose, ecosystems, flags, places.pop() if len(places) == 1 else task.folder, runs)

    def _of_call(self, command: str, cwd: str) -> CommandInfo | None:
        """`pnpm --filter web test`, `make -C api lint`, `turbo run build`."""
        if not (call := _CALL.search(command)) or re.match(r"(?:exec|dlx|x) (?!turbo|nx)", call[2]):
            return None
        runner = call[1] if call[1] in ("composer", "make", "just", "task", "poe", "pdm", "pipenv") else "npm"
        if runner == "npm" and call[1] == "bun" and call[2].startswith("test"):
            return None
        names, place = self._called(call[2], cwd, call[1])
        everywhere = bool(re.search(r"turbo|\bnx\b|lerna|workspaces|\s(?:-r|--recursive|--filter|-F)\b", command))
        meanings = []
        for name in names[: 1 if call[1] in ("npm", "pnpm", "yarn", "bun") and not everywhere else 6]:
            tasks = self._tasks.get((runner, name), [])
            above = [task for folder in (place, *folders_above(place)) for task in tasks if task.folder == folder][:1]
            below = [task for task in tasks if everywhere and is_within(task.folder, place)]
            spread = [replace(self.classify_task(task), covers=place) for task in below[:20]]
            meanings += [*map(self.classify_task, above), *spread]
        best = min(
            meanings,
            key=lambda each: (_PRIORITY.index(each.purpose) if each.purpose else 9, "heavy" in each.flags),
            default=None,
        )
        return best and replace(best, runs=tuple(dict.fromkeys(run for each in meanings for run in each.runs))[:60])

    def _called(self, arguments: str, cwd: str, program: str) -> tuple[list[str], str]:
        names, place = [], cwd
        words = iter(word.strip("\"'") for word in arguments.partition(" -- ")[0].replace("=", " ").split())
        for word in words:
            if _TAKES_A_PLACE.fullmatch(word) or (word == "-w" and program == "npm"):
                target = next(words, "").strip(".^") if word in ("--filter", "-F") else next(words, "")
                is_pattern = re.search(r"[*!@\[$]", target)
                place = self._folders.get(target, cwd if is_pattern else join(cwd, target.lstrip("/")))
            elif not word.startswith("-") and word not in _ONLY_WORDS:
                names.append(word)
        return names, place

    def _of_script(self, command: str, cwd: str) -> CommandInfo | None:
        for word in command.split()[:8]:
            if word.endswith(".sh") or ("/" in word and "." not in posixpath.basename(word)):
                path = join(cwd, word)
                # In a container the script's folder is not the step's, but its name is mostly enough.
                near = [
                    each
                    for each in self._files.repository.named(posixpath.basename(re.sub(r"[*?\[]", "", word)))
                    if each.endswith(word)
                ]
                path = path if path in self._files.repository or "docker" not in command or not near else near[0]
                if not re.search("mvnw|gradlew", word) and (task := script_task(self._files, path)):
                    return self.classify_task(replace(task, folder=cwd if path == join(cwd, word) else task.folder))
        return None


def purpose_by_name(name: str) -> str | None:
    """None if the name does not tell; empty if it tells of something else, such as a release."""
    words = _hyphenated(name)
    if re.search(r"migrat\w+-deploy", words):
        return "migrate"
    return next(
        (purpose for purpose, names in _BY_NAME.items() if re.search(rf"(?:^|-)(?:{names})(?:-|$)", words)), None
    )


def _hyphenated(name: str) -> str:
    return re.sub(r"[:_./]", "-", name.lower())


def _task_flags(words: str, parts: list[CommandInfo], same: list[CommandInfo], runs: tuple[str, ...]) -> frozenset[str]:
    """`same` are those of a task's `parts` that serve its purpose."""
    holds = {
        "heavy": SLOW_TESTS.search(words) or (same and all("heavy" in part.flags for part in same)),
        "minor": same and all("minor" in part.flags for part in same),
        "typechecks": any(part.purpose == "typecheck" or "typechecks" in part.flags for part in parts),
        "install": any("install" in part.flags for part in parts),
        "rewrites": any(re.search(r"--(?:fix|write)\b(?!=false)", command) for command in runs),
    }
    return frozenset(flag for flag, is_set in holds.items() if is_set)


@cache
def _tools() -> list[tuple[re.Pattern[str], CommandInfo]]:
    return [
        (
            re.compile(rf"(?<![^\s/])(?:{expression})(?:@\S+)?(?!\S)"),
            CommandInfo(purpose, frozenset({ecosystem} - {"-"}), frozenset(flags)),
        )
        for purpose, (ecosystem, expression, *flags) in read_stack_table("commands.txt", " :: ")
    ]


def _by_tool(command: str) -> CommandInfo:
    words = " ".join(command.split()[:24])
    meaning = next((meaning for pattern, meaning in _tools() if pattern.search(words)), CommandInfo())
    return replace(meaning, runs=(command,))
