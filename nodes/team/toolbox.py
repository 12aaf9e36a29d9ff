"""Combining presets, plugin manifests and the team's own settings into one toolbox."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from configs.data_files import DATA
from configs.parsing import MIB, FileProblem, as_list, read_text
from nodes.common.evidence import Ledger
from nodes.common.markdown import split_front_matter
from nodes.common.masking import mask
from nodes.repository.repository import Repository
from nodes.team.documents import YamlDocument, read_front_matter, read_yaml
from state.project import ResearchHook, Stack, Toolbox

# Where plugins are installed, and reading a file of the project's or of the user's.


@dataclass(frozen=True)
class Folder:
    """A folder in the repository, or without one in the user's home."""

    path: str
    repository: Repository | None = None

    @property
    def on_disk(self) -> Path:
        return (self.repository.root if self.repository else Path.home()) / self.path

    def below(self, path: str) -> "Folder":
        return Folder(f"{self.path}/{path}".lstrip("/"), self.repository)

    def read(self, file: str) -> tuple[str, str] | None:
        """The name for messages and the masked text, or None if there is no such file. Raises `FileProblem`."""
        target = self.below(file)
        try:
            if not target.on_disk.is_file():
                return None
        except OSError:
            return None
        if self.repository:
            return target.path, self.repository.load(target.path)
        return f"~/{target.path}", mask(read_text(target.on_disk, f"~/{target.path}"))

    def children(self) -> list["Folder"]:
        """In natural order, so that of several versions the newest is last."""
        try:
            names = [entry.name for entry in self.on_disk.iterdir() if entry.is_dir() and entry.name.isprintable()]
        except OSError:
            return []
        names.sort(key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(12), name))
        return [self.below(name) for name in names if not name.startswith(".")]


def plugin_folders(repository: Repository | None) -> dict[str, Folder]:
    """Each plugin by name: the installed ones, then those that the project holds, which replace them."""
    installed = Folder(".claude/plugins")
    plugins = {folder.on_disk.name: folder for folder in installed.children()}
    for marketplace in installed.below("cache").children():
        for plugin in marketplace.children():
            versioned = not any((plugin.on_disk / name).is_dir() for name in (".claude-plugin", "skills"))
            plugins[plugin.on_disk.name] = (plugin.children() or [plugin])[-1] if versioned else plugin
    if repository:
        plugins |= {folder.on_disk.name: folder for folder in Folder("plugins", repository).children()}
        plugins[""] = Folder("", repository)
    return plugins


# Research hooks, and whether a request sets them off.


REGEX_SECONDS = 2
SLOW_REGEX_LIMIT = 2

# A thread that runs a regular expression cannot be stopped, so other people's run in a process of their own.
_MATCHER = """
import json, re, signal, sys
getattr(signal, "alarm", int)(10)
text, patterns = json.load(sys.stdin)
for pattern in patterns:
    try:
        print("yes" if re.search(pattern, text, re.I) else "no", flush=True)
    except (re.error, OverflowError, RecursionError):
        print("invalid", flush=True)
"""
_PROBLEMS = {
    "invalid": "is not a valid regular expression",
    "slow": f"ran past the limit of {REGEX_SECONDS} seconds",
    "untried": "was not tried, since earlier ones ran out of time",
}


@dataclass(frozen=True)
class Hook:
    value: ResearchHook
    any_substring: list[str]
    all_substring: list[str]
    regex: list[str]
    document: YamlDocument


def hooks_in(document: YamlDocument, parent: dict[str, Any], origin: str) -> list[Hook]:
    hooks = []
    for entry in as_list(parent.get("research_hooks") or None):
        identity = isinstance(entry, dict) and (document.string(entry, "id") or document.string(entry, "agent"))
        if not identity:
            document.complain("research_hooks:", "a research hook should be a map with an `id`, so one is ignored")
            continue
        mode = document.string(entry, "mode").lower() or "auto"
        if mode not in ("auto", "manual"):
            document.complain(identity, f"the mode of the hook `{identity}` should be auto or manual; it will not run")
        agent, context = document.string(entry, "agent"), document.string(entry, "context")
        value = ResearchHook(id=identity, agent=agent, context=context, mode=mode, origin=origin)
        triggers = entry.get("triggers")
        triggers = triggers if isinstance(triggers, dict) else {"any_substring": triggers}
        any_of, all_of, regex = (document.strings(triggers, key) for key in ("any_substring", "all_substring", "regex"))
        hooks.append(Hook(value, any_of, all_of, regex, document))
    return hooks


def fire(hooks: list[Hook], request: str) -> list[ResearchHook]:
    """The hooks, each with `triggered` set."""
    patterns = [pattern for hook in hooks if hook.value.mode == "auto" for pattern in hook.regex]
    verdicts = _match_apart(list(dict.fromkeys(patterns)), request)
    text = f" {' '.join(request.casefold().split())} "
    return [hook.value.model_copy(update={"triggered": _fires(hook, text, verdicts)}) for hook in hooks]


def _fires(hook: Hook, text: str, verdicts: dict[str, str]) -> bool:
    if hook.value.mode != "auto":
        return False
    for pattern in hook.regex:
        if problem := _PROBLEMS.get(verdicts[pattern]):
            near = pattern if pattern in hook.document.text else hook.value.id
            hook.document.complain(near, f"the regex trigger of the hook `{hook.value.id}` {problem}, so it is ignored")
    return (
        any(part.casefold() in text for part in hook.any_substring)
        or (bool(hook.all_substring) and all(part.casefold() in text for part in hook.all_substring))
        or any(verdicts[pattern] == "yes" for pattern in hook.regex)
    )


def _match_apart(patterns: list[str], text: str) -> dict[str, str]:
    verdicts: list[str] = []
    while len(verdicts) < len(patterns) and verdicts.count("slow") < SLOW_REGEX_LIMIT:
        task = json.dumps([text, patterns[len(verdicts) :]]).encode()
        command = [sys.executable, "-I", "-S", "-c", _MATCHER]
        try:
            output = subprocess.run(command, input=task, capture_output=True, timeout=REGEX_SECONDS).stdout
        except subprocess.TimeoutExpired as stopped:
            output = stopped.stdout or b""
        verdicts += [*output.decode().split(), "slow"]
    return dict.fromkeys(patterns, "untried") | dict(zip(patterns, verdicts, strict=False))


# Loading the skills that the toolbox names as coding styles.


ROOTS = (".agents/skills", ".claude/skills")
CONTENT_LIMIT = MIB

_FOLDER_NAME = re.compile(r"\w[\w. -]{0,100}")


def load_skills(
    styles: list[str],
    named_in: YamlDocument | None,
    repository: Repository | None,
    plugins: dict[str, Folder],
    ledger: Ledger,
) -> str:
    """The instructions of each skill under its name."""
    parts: list[str] = []
    for style in styles:
        instructions = next(_instructions(style, repository, plugins, ledger), None)
        if instructions is None:
            problem = f"the coding style `{style}` is no usable skill in {', '.join(ROOTS)} or an installed plugin"
        elif sum(map(len, parts)) + len(instructions) > CONTENT_LIMIT:
            problem = f"the coding style `{style}` is left out, since the skills pass the limit of 1 MiB"
        else:
            parts.append(f"## Skill: {style}\n\n{instructions}")
            continue
        if named_in:
            named_in.complain(style, problem)
        else:
            ledger.warn(problem)
    return "\n\n".join(parts)


def _instructions(
    style: str, repository: Repository | None, plugins: dict[str, Folder], ledger: Ledger
) -> Iterator[str]:
    plugin, name = style.partition(":")[0].strip(), style.rpartition(":")[2].strip()
    if not _FOLDER_NAME.fullmatch(name):
        return
    roots = [plugins[plugin].below("skills")] if ":" in style and plugin in plugins else []
    roots += [Folder(root, repository) for root in ROOTS if repository] + [Folder(root) for root in ROOTS]
    for root in roots:
        try:
            if not (file := root.read(f"{name}/SKILL.md") or root.read(f"{name}/skill.md")):
                continue
            skill = read_front_matter(*file, ledger)
        except FileProblem as problem:
            ledger.warn(problem)
            continue
        if description := skill.string(skill.fields, "description"):
            body = skill.text.split("\n")[split_front_matter(skill.text)[1] - 1 :]
            yield "\n".join(body).strip() or description
        else:
            skill.complain("description:", "has no `description`, so this skill is skipped")


# The project's `.agents.yml`, with `.agents.local.yml` laid over it.


SHARED, LOCAL = ".agents.yml", ".agents.local.yml"


@dataclass
class AgentsFile:
    tech_stack: list[str] = field(default_factory=list)
    lessons_path: str | None = None
    """None if it is not set; empty if it is `false`."""

    hooks: list[Hook] = field(default_factory=list)
    coding_styles: list[str] | None = None
    styles_from: YamlDocument | None = None


def read_agents_file(repository: Repository, ledger: Ledger) -> AgentsFile:
    settings = AgentsFile()
    other = os.environ.get("AGENTS_CONFIG")
    for name in [other] if other else [SHARED, LOCAL]:
        if other or os.path.lexists(repository.root / name):
            try:
                _lay_over(settings, read_yaml(name, repository.load(name), ledger), repository)
            except FileProblem as problem:
                ledger.warn(problem)
    return settings


def _lay_over(settings: AgentsFile, document: YamlDocument, repository: Repository) -> None:
    """Maps merge key by key, a list replaces a list, `false` clears a value, and null or "" leaves it."""
    fields = document.fields
    if isinstance(stack := fields.get("tech_stack"), dict):
        settings.tech_stack = document.names(stack, "type") or settings.tech_stack
    elif stack not in (None, ""):
        settings.tech_stack = document.names(fields, "tech_stack")
    if fields.get("lessons_path") is False:
        settings.lessons_path = ""
    elif folder := _lessons_folder(document, repository):
        settings.lessons_path = folder

    toolbox = document.table(fields, "toolbox")
    task = document.table(toolbox, "build_task")
    if fields.get("toolbox") is False or toolbox.get("build_task") is False:
        settings.hooks, settings.coding_styles = [], None
    if task.get("research_hooks") not in (None, ""):
        settings.hooks = hooks_in(document, task, document.name)
    if task.get("coding_styles") not in (None, ""):
        settings.coding_styles, settings.styles_from = document.strings(task, "coding_styles"), document


def _lessons_folder(document: YamlDocument, repository: Repository) -> str | None:
    written = next(iter(document.strings(document.fields, "lessons_path")), "").strip().replace("\\", "/")
    if not written:
        return None
    if written.isprintable() and not written.startswith("~"):
        folder = os.path.relpath(os.path.realpath(repository.root / written), repository.root).replace(os.sep, "/")
        if folder.split("/")[0] != "..":
            return folder
    document.complain("lessons_path:", "`lessons_path` leads out of the repository, so it is ignored")
    return None


GENERIC = "generic"
DEFAULT_PRIORITY = 100


@dataclass(frozen=True)
class Preset:
    name: str
    aliases: list[str]
    hooks: list[Hook]


def load_presets(ledger: Ledger) -> dict[str, Preset]:
    """Each preset, under its name and under each of its aliases."""
    presets: dict[str, Preset] = {}
    for file in sorted((DATA / "presets").glob("*.yml")):
        document = read_yaml(file.name, file.read_text("utf-8"), ledger)
        aliases = document.names(document.fields, "aliases")
        preset = Preset(file.stem, aliases, hooks_in(document, document.fields, f"preset {file.stem}"))
        presets |= dict.fromkeys([file.stem, *aliases], preset)
    return presets


def detect_stack(stack: Stack, presets: dict[str, Preset]) -> list[str]:
    """The presets for the main languages and the frameworks. A few stray scripts make no stack."""
    total = sum(language.files for language in stack.languages)
    languages = [language.name for language in stack.languages if language.files * 10 >= total]
    names = [name.lower() for name in (*languages, *(framework.name for framework in stack.frameworks))]
    return list(dict.fromkeys(presets[name].name for name in names if name in presets))


def resolve_toolbox(
    request: str,
    tech_stack: list[str],
    presets: dict[str, Preset],
    plugins: dict[str, Folder],
    own: AgentsFile,
    ledger: Ledger,
) -> Toolbox:
    chosen = [presets[name] for name in tech_stack if name in presets]
    manifests = _manifests(plugins, {*tech_stack, *(preset.name for preset in chosen)}, ledger)
    layers = [preset.hooks for preset in chosen or ([] if manifests else [presets[GENERIC]])]
    styles: list[str] = []
    for manifest in manifests:
        task = manifest.table(manifest.fields, "build_task") or manifest.fields
        layers.append(hooks_in(manifest, task, f"plugin {manifest.string(manifest.fields, 'plugin') or manifest.name}"))
        styles = manifest.strings(task, "coding_styles") + styles
    hooks: dict[str, Hook] = {}
    for layer in reversed([*layers, own.hooks]):
        for hook in layer:
            hooks.setdefault(hook.value.id, hook)
    return Toolbox(
        tech_stack=tech_stack,
        research_hooks=fire(list(hooks.values()), request),
        coding_styles=list(dict.fromkeys(styles if own.coding_styles is None else own.coding_styles)),
    )


def _manifests(plugins: dict[str, Folder], stacks: set[str], ledger: Ledger) -> list[YamlDocument]:
    """Those for these stacks, the weakest first."""
    manifests = []
    for folder in plugins.values():
        try:
            if not (file := folder.read(".claude-plugin/toolbox.yml")):
                continue
            manifest = read_yaml(*file, ledger)
        except FileProblem as problem:
            ledger.warn(problem)
            continue
        if manifest.string(manifest.fields, "schema_version") not in ("", "1", "1.0"):
            manifest.complain("schema_version:", "only `schema_version: 1` is known, so this manifest is skipped")
        elif not (served := manifest.names(manifest.fields, "tech_stack")):
            manifest.complain("tech_stack:", "names no `tech_stack`, so this manifest is skipped")
        elif stacks.intersection(served):
            manifests.append(manifest)
    return sorted(manifests, key=_priority)


def _priority(manifest: YamlDocument) -> int:
    try:
        return int(manifest.string(manifest.fields, "priority") or DEFAULT_PRIORITY)
    except ValueError:
        manifest.complain("priority:", f"`priority` should be a whole number; {DEFAULT_PRIORITY} is used")
        return DEFAULT_PRIORITY
