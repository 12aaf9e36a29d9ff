"""The toolbox, lessons and skills for one request."""

from nodes.common.evidence.ledger import Ledger
from nodes.repository.repository import Repository
from nodes.team.agents_file import AgentsFile, read_agents_file
from nodes.team.lessons import StackNames, find_lessons
from nodes.team.plugins import plugin_folders
from nodes.team.skills import load_skills
from nodes.team.toolbox import GENERIC, Preset, detect_stack, load_presets, resolve_toolbox
from state.request import Request
from state.scout import ScoutReport
from state.team import TeamContext


def read_team(
    request: Request, repository: Repository | None, report: ScoutReport | None, tech_stack: list[str], ledger: Ledger
) -> TeamContext:
    """The stack is `tech_stack` if given, or else the configured one, or else what the scout found."""
    own = read_agents_file(repository, ledger) if repository else AgentsFile()
    presets, plugins = load_presets(ledger), plugin_folders(repository)
    given = [part.strip() for name in tech_stack for part in name.lower().split(",") if part.strip()]
    detected = detect_stack(report.stack, presets) if report else []
    stack = list(dict.fromkeys(given or own.tech_stack or detected or [GENERIC]))
    toolbox = resolve_toolbox(request.searched, stack, presets, plugins, own, ledger)
    files, names = report.files if report else [], _stack_names(stack, presets)
    return TeamContext(
        toolbox=toolbox,
        lessons=find_lessons(request, repository, own.lessons_path, files, names, ledger) if repository else [],
        skill_content=load_skills(toolbox.coding_styles, own.styles_from, repository, plugins, ledger),
    )


def _stack_names(stack: list[str], presets: dict[str, Preset]) -> StackNames:
    known = {presets[name].name for name in stack if name in presets} - {GENERIC}
    ours = frozenset({*stack, *(name for name, preset in presets.items() if preset.name in known)})
    return StackNames(ours, frozenset(presets.keys() - ours - {GENERIC} if known else ()))
