"""The last work on a brief's evidence: verifying the local quotes, and numbering what is cited."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from nodes.briefs.page import page_of
from nodes.common.wording import counted
from nodes.repository.freshness import verify_local
from nodes.repository.repository import Repository
from state.brief import Brief
from state.evidence import Evidence, Statement
from state.ranked import FileEntry


def finalize_citations(brief: Brief, gathered: Mapping[str, Evidence], repository: Repository | None) -> None:
    """Fill `brief.evidence` with what is cited and still stands, numbered in the page's order."""
    citing = list({id(value): value for value in _citing(brief)}.values())
    cited = {key: gathered[key] for value in citing for key in value.evidence if key in gathered}
    standing = _still_standing(cited, repository, brief.warnings) if repository else cited
    unsupported = set()
    for value in citing:
        kept = [key for key in dict.fromkeys(value.evidence) if key in standing]
        if value.evidence and not kept and isinstance(value, Statement):
            unsupported.add(id(value))
        if kept and isinstance(value, FileEntry):
            value.line += (standing[kept[0]].lines or [0])[0] - (cited[kept[0]].lines or [0])[0]
        value.evidence = kept
    if unsupported:
        _remove(brief, unsupported)
    order = dict.fromkeys([*page_of(brief).cited, *(key for value in citing for key in value.evidence)])
    names = {key: f"E{number}" for number, key in enumerate(order, 1)}
    for value in citing:
        value.evidence = [names[key] for key in value.evidence]
    brief.evidence = {name: standing[key] for key, name in names.items()}


def remove_statements_citing(brief: Brief, keys: set[str]) -> None:
    """What a reader dropped by its evidence. Its own sentences, files and blockers stay."""
    resting = (value for value in _citing(brief) if keys.intersection(value.evidence))
    kept = ("by_reader", "blocker", "chosen")
    _remove(
        brief,
        {
            id(value)
            for value in resting
            if not isinstance(value, FileEntry) and not any(getattr(value, name, False) for name in kept)
        },
    )


def _still_standing(cited: dict[str, Evidence], repository: Repository, warnings: list[str]) -> dict[str, Evidence]:
    verdicts = verify_local(cited, repository)
    tally = Counter(verdict.standing for verdict in verdicts.values())
    if tally["moved"]:
        warnings.append(f"{counted(tally['moved'], 'quote')} moved; the evidence list has the present lines.")
    if lost := [cited[key].place for key, verdict in verdicts.items() if not verdict.now]:
        warnings.append(f"Left out {counted(len(lost), 'quote')} no longer at the source: {', '.join(lost[:5])}.")
    present = {key: verdicts[key].now if key in verdicts else item for key, item in cited.items()}
    return {key: item for key, item in present.items() if item}


def _children(value: BaseModel) -> Iterator[BaseModel]:
    for child in vars(value).values():
        yield from (item for item in (child if isinstance(child, list) else [child]) if isinstance(item, BaseModel))


def _citing(value: BaseModel) -> Iterator[Any]:
    """Each value within that has a list of evidence."""
    if isinstance(vars(value).get("evidence"), list):
        yield value
    for child in _children(value):
        yield from _citing(child)


def _remove(value: BaseModel, identities: set[int]) -> None:
    for name, child in vars(value).items():
        if isinstance(child, list):
            child[:] = [item for item in child if id(item) not in identities]
        elif id(child) in identities:
            setattr(value, name, None)
    for child in _children(value):
        _remove(child, identities)
