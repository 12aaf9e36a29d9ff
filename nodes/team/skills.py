"""Loading the skills that the toolbox names as coding styles."""

import re
from collections.abc import Iterator

from configs.reading import MIB, FileProblem
from nodes.common.evidence.ledger import Ledger
from nodes.common.markdown import split_front_matter
from nodes.repository.repository import Repository
from nodes.team.documents import Document, read_front_matter
from nodes.team.plugins import Folder

ROOTS = (".agents/skills", ".claude/skills")
CONTENT_LIMIT = MIB

_FOLDER_NAME = re.compile(r"\w[\w. -]{0,100}")


def load_skills(
    styles: list[str],
    named_in: Document | None,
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
