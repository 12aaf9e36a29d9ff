"""Combining presets, plugin manifests and the team's own settings into one toolbox."""

from dataclasses import dataclass

from configs.data_files import DATA
from configs.reading import FileProblem
from nodes.common.evidence.ledger import Ledger
from nodes.team.agents_file import AgentsFile
from nodes.team.documents import Document, read_yaml
from nodes.team.hooks import Hook, fire, hooks_in
from nodes.team.plugins import Folder
from state.project import Stack
from state.team import Toolbox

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


def _manifests(plugins: dict[str, Folder], stacks: set[str], ledger: Ledger) -> list[Document]:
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


def _priority(manifest: Document) -> int:
    try:
        return int(manifest.string(manifest.fields, "priority") or DEFAULT_PRIORITY)
    except ValueError:
        manifest.complain("priority:", f"`priority` should be a whole number; {DEFAULT_PRIORITY} is used")
        return DEFAULT_PRIORITY
