"""The team's lessons that bear on a request."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from configs.parsing import FileProblem
from nodes.common.evidence import Ledger
from nodes.common.wording import one_line, sentences
from nodes.common.words import terms
from nodes.repository.repository import Repository
from nodes.team.documents import (
    ProseBlock,
    YamlDocument,
    distinctive_terms,
    prose_blocks,
    read_front_matter,
    strip_markup,
    title_of,
)
from nodes.team.toolbox import (
    GENERIC,
    AgentsFile,
    Preset,
    detect_stack,
    load_presets,
    load_skills,
    plugin_folders,
    read_agents_file,
    resolve_toolbox,
)
from state.project import Lesson, TeamContext
from state.ranked import FileEntry
from state.request import Request
from state.scout import ScoutReport

DEFAULT_FOLDERS = (".agents/lessons", ".claude/lessons", ".agents-os/lessons")
THRESHOLD, MOST_LESSONS, FILE_LIMIT = 30, 5, 2000
LEAST_RELEVANCE, MOST_RELEVANCE = 20, 65

_WEIGHT = {"critical": 15, "blocks_work": 12, "high": 10, "major_time_sink": 8, "medium": 5}
_ADVICE_HEADINGS = [
    re.compile(r"lesson|takeaway|rule|tl;?dr|prevent|next time|recommend", re.I),
    re.compile(r"solution|fix|resolution|instead|what to do", re.I),
    re.compile(r"problem|summary", re.I),
]


@dataclass(frozen=True)
class StackNames:
    ours: frozenset[str]
    others: frozenset[str]
    """Names of stacks that this project is known not to have."""


@dataclass(frozen=True)
class _Match:
    document: YamlDocument
    prose: list[ProseBlock]
    title: str
    points: int
    reasons: list[str]
    written: date | None


def find_lessons(
    request: Request,
    repository: Repository,
    folder: str | None,
    files: list[FileEntry],
    stack: StackNames,
    ledger: Ledger,
) -> list[Lesson]:
    asked = terms(request.searched)
    wanted = distinctive_terms(request.searched)
    matches = [
        match
        for document in _read(repository, DEFAULT_FOLDERS if folder is None else (folder,) if folder else (), ledger)
        if (match := _match(document, f" {' '.join(asked)} ", wanted, files, stack))
    ]
    # Age counts from the newest lesson and not from today, so that a brief can be made again.
    newest = max((match.written for match in matches if match.written), default=None)
    scored = [(min(match.points + _recency(match.written, newest), 100), match) for match in matches]
    scored.sort(key=lambda entry: (-entry[0], entry[1].document.name))
    return [_lesson(match, score, set(wanted)) for score, match in scored[:MOST_LESSONS] if score >= THRESHOLD]


def _read(repository: Repository, folders: tuple[str, ...], ledger: Ledger) -> Iterator[YamlDocument]:
    real = dict.fromkeys(os.path.realpath(repository.root / folder) for folder in folders)
    paths = [path for folder in real for path in _markdown_below(repository, folder)]
    if len(paths) > FILE_LIMIT:
        ledger.record_not_covered(f"{len(paths) - FILE_LIMIT:,} lessons past the limit of {FILE_LIMIT:,}")
    for path in paths[:FILE_LIMIT]:
        try:
            yield read_front_matter(path, repository.load(path), ledger)
        except FileProblem as problem:
            ledger.warn(problem)


def _markdown_below(repository: Repository, top: str) -> Iterator[str]:
    """From the disk, since a team may keep its lessons out of git."""
    if not os.path.join(top, "").startswith(os.path.join(repository.root, "")):
        return
    for folder, children, names in os.walk(top):
        children[:] = sorted(name for name in children if name != "patterns" and name not in repository.skip_dirs)
        for name in sorted(names):
            path = os.path.relpath(os.path.join(folder, name), repository.root).replace(os.sep, "/")
            if name.lower().endswith((".md", ".markdown")) and name.lower() != "readme.md" and path.isprintable():
                yield path


def _match(
    document: YamlDocument, asked: str, wanted: dict[str, str], files: list[FileEntry], stack: StackNames
) -> _Match | None:
    fields = document.fields
    phases, stacks = document.names(fields, "workflow_phase"), set(document.names(fields, "tech_stack"))
    if (phases and "planning" not in phases) or (stacks and stacks <= stack.others):
        return None
    prose = prose_blocks(document.text)
    title = title_of(prose) or document.string(fields, "title")
    relevance, reasons = _relevance(document, title, asked, wanted, files)
    if relevance < LEAST_RELEVANCE:
        return None
    fitting = sorted(stacks & stack.ours - {"generic"})
    marks = document.names(fields, "severity") + document.names(fields, "impact")
    weight = max((_WEIGHT.get(mark, 0) for mark in marks), default=0)
    reasons += [f"for {name}" for name in fitting[:1]]
    reasons += [f"severity {mark}" for mark in document.names(fields, "severity")]
    points = min(relevance, MOST_RELEVANCE) + (15 if fitting else 5) + weight
    return _Match(document, prose, title, points, reasons, _date(document.string(fields, "date")))


def _relevance(
    document: YamlDocument, title: str, asked: str, wanted: dict[str, str], files: list[FileEntry]
) -> tuple[int, list[str]]:
    """A keyword or a likely file is enough. Words of the title count for less, and those of the body for little."""
    labels = document.names(document.fields, "keywords") + document.names(document.fields, "tags")
    keywords = [label for label in dict.fromkeys(labels) if f" {' '.join(terms(label))} " in asked and terms(label)]
    telling = [label for label in keywords if distinctive_terms(label) or len(terms(label)) > 1]
    summary = " ".join([title, *labels, *(document.string(document.fields, key) for key in ("module", "symptoms"))])
    left = wanted.keys() - set(terms(" ".join(keywords)))
    in_summary = left & set(terms(summary))
    in_body = (left - in_summary) & set(terms(document.text))
    named = [entry.path for entry in files[:3] if "/" in entry.path and entry.path in document.text]
    points = 20 * len(telling) + 5 * bool(telling) + 8 * (len(keywords) - len(telling)) + 25 * bool(named)
    points += min(14 * len(in_summary), 40) + min(3 * len(in_body), 12)
    titled = distinctive_terms(title).keys()
    points += 11 * (bool(titled) and len(titled & wanted.keys()) * 2 >= len(titled))
    shared = keywords + sorted(wanted[term] for term in in_summary)
    return points, [f"about {', '.join(shared[:4])}"] * bool(shared) + [f"names {path}" for path in named[:1]]


def _date(written: str) -> date | None:
    try:
        return date.fromisoformat(written[:10])
    except ValueError:
        return None


def _recency(written: date | None, newest: date | None) -> int:
    return max(5 - (newest - written).days // 180, 0) if written and newest else 0


def _lesson(match: _Match, score: int, wanted: set[str]) -> Lesson:
    document = match.document
    advice = min(match.prose, key=lambda block: _advice_rank(block, wanted), default=None)
    title = match.title.removeprefix("Troubleshooting: ").rstrip(".")
    if advice:
        said = " ".join(sentences(strip_markup(advice.text))[:2]).rstrip(":")
        evidence = document.ledger.cite(document.name, document.text, advice.first, advice.last)
    else:
        said, evidence = "", document.ledger.cite(document.name, document.text, 1, 30)
    text = ": ".join(filter(None, (one_line(title, 100), one_line(said, 240)))) or document.name
    return Lesson(path=document.name, text=text, score=score, reason="; ".join(match.reasons), evidence=evidence)


def _advice_rank(block: ProseBlock, wanted: set[str]) -> tuple[bool, int, int]:
    """What to do comes before what went wrong; within that, what shares most words with the request."""
    below_title = " ".join(block.headings[1:])
    section = next((rank for rank, name in enumerate(_ADVICE_HEADINGS) if name.search(below_title)), 3)
    return len(block.text.split()) < 4, section, -len(wanted & set(terms(block.text)))


# The toolbox, lessons and skills for one request.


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
