"""Gather the team's context for a request: its relevant lessons (notes on past mistakes), toolbox and skills."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from configs.parsing import FileProblem
from nodes.common.evidence import EvidenceLog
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
    GENERIC_STACK,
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

_DEFAULT_FOLDERS = (".agents/lessons", ".claude/lessons", ".agents-os/lessons")
_MAX_LESSONS = 5
_MAX_LESSON_FILES = 2000

# A lesson's score, out of 100, is its relevance plus bonuses for the stack, its severity and its recency.
_MIN_LESSON_SCORE = 30
_MIN_RELEVANCE = 20
_MAX_RELEVANCE = 65
_SAME_STACK_BONUS = 15
_ANY_STACK_BONUS = 5
_SEVERITY_BONUS = {"critical": 15, "blocks_work": 12, "high": 10, "major_time_sink": 8, "medium": 5}

# The headings under which a lesson gives its advice, best first.
_ADVICE_HEADINGS = [
    re.compile(r"lesson|takeaway|rule|tl;?dr|prevent|next time|recommend", re.I),
    re.compile(r"solution|fix|resolution|instead|what to do", re.I),
    re.compile(r"problem|summary", re.I),
]


@dataclass(frozen=True)
class _StackNames:
    """The names, aliases included, of the technology stacks that the project does and does not use."""

    used: frozenset[str]
    unused: frozenset[str]
    """Names of stacks that this project is known not to have."""


@dataclass(frozen=True)
class _MatchedLesson:
    """A lesson that is relevant to the request, with its score before the bonus for recency."""

    document: YamlDocument
    prose: list[ProseBlock]
    title: str
    score: int
    reasons: list[str]
    written: date | None


def read_team(
    request: Request,
    repository: Repository | None,
    report: ScoutReport | None,
    tech_stack: list[str],
    evidence_log: EvidenceLog,
) -> TeamContext:
    """Read the team's toolbox, the lessons that are relevant to a request, and the skills that it names.

    The technology stack is `tech_stack` if given, or else the configured one, or else what the scout detected.
    """
    settings = read_agents_file(repository, evidence_log) if repository else AgentsFile()
    presets = load_presets(evidence_log)
    plugins = plugin_folders(repository)
    given = [part.strip() for name in tech_stack for part in name.lower().split(",") if part.strip()]
    detected = detect_stack(report.stack, presets) if report else []
    stack = list(dict.fromkeys(given or settings.tech_stack or detected or [GENERIC_STACK]))
    toolbox = resolve_toolbox(request.searched, stack, presets, plugins, settings, evidence_log)
    files = report.files if report else []
    stack_names = _stack_names(stack, presets)
    return TeamContext(
        toolbox=toolbox,
        lessons=_find_lessons(request, repository, settings.lessons_path, files, stack_names, evidence_log)
        if repository
        else [],
        skill_content=load_skills(toolbox.coding_styles, settings.styles_from, repository, plugins, evidence_log),
    )


def _stack_names(stack: list[str], presets: dict[str, Preset]) -> _StackNames:
    """Sort the presets' names and aliases into those that the project's stack uses and those that it does not.

    If no preset knows the stack, none is ruled out.
    """
    preset_names = {presets[name].name for name in stack if name in presets} - {GENERIC_STACK}
    used = frozenset({*stack, *(name for name, preset in presets.items() if preset.name in preset_names)})
    unused = frozenset(presets.keys() - used - {GENERIC_STACK} if preset_names else ())
    return _StackNames(used, unused)


def _find_lessons(
    request: Request,
    repository: Repository,
    folder: str | None,
    files: list[FileEntry],
    stack: _StackNames,
    evidence_log: EvidenceLog,
) -> list[Lesson]:
    """Find the team's lessons (notes on past mistakes) that are most relevant to a request, best first.

    They are read from `folder`. None means the default folders, and "" turns lessons off.
    """
    if folder == "":
        return []
    folders = _DEFAULT_FOLDERS if folder is None else (folder,)
    request_stems = f" {' '.join(terms(request.searched))} "  # Padded, so that a phrase matches whole words only.
    request_terms = distinctive_terms(request.searched)
    matches = [
        match
        for document in _read_lesson_files(repository, folders, evidence_log)
        if (match := _match_lesson(document, request_stems, request_terms, files, stack))
    ]
    # Age counts from the newest lesson and not from today, so that a brief can be made again.
    newest = max((match.written for match in matches if match.written), default=None)
    scored = [(min(match.score + _recency_bonus(match.written, newest), 100), match) for match in matches]
    scored.sort(key=lambda entry: (-entry[0], entry[1].document.name))
    return [
        _cite_lesson(match, score, set(request_terms))
        for score, match in scored[:_MAX_LESSONS]
        if score >= _MIN_LESSON_SCORE
    ]


def _read_lesson_files(
    repository: Repository, folders: tuple[str, ...], evidence_log: EvidenceLog
) -> Iterator[YamlDocument]:
    """Yield each lesson file in the folders with its front matter parsed, warning of those that are malformed."""
    real_folders = dict.fromkeys(os.path.realpath(repository.root / folder) for folder in folders)
    paths = [path for folder in real_folders for path in _lesson_paths_below(repository, folder)]
    if len(paths) > _MAX_LESSON_FILES:
        evidence_log.record_not_covered(
            f"{len(paths) - _MAX_LESSON_FILES:,} lessons past the limit of {_MAX_LESSON_FILES:,}"
        )
    for path in paths[:_MAX_LESSON_FILES]:
        try:
            yield read_front_matter(path, repository.load(path), evidence_log)
        except FileProblem as problem:
            evidence_log.warn(problem)


def _lesson_paths_below(repository: Repository, top: str) -> Iterator[str]:
    """Yield the Markdown files below the absolute path `top`, except READMEs and `patterns` folders.

    The disk is walked, since a team may keep its lessons out of git. A folder outside the repository gives nothing.
    """
    if not os.path.join(top, "").startswith(os.path.join(repository.root, "")):
        return
    for folder, children, names in os.walk(top):
        children[:] = sorted(name for name in children if name != "patterns" and name not in repository.skip_dirs)
        for name in sorted(names):
            path = os.path.relpath(os.path.join(folder, name), repository.root).replace(os.sep, "/")
            if name.lower().endswith((".md", ".markdown")) and name.lower() != "readme.md" and path.isprintable():
                yield path


def _match_lesson(
    document: YamlDocument,
    request_stems: str,
    request_terms: dict[str, str],
    files: list[FileEntry],
    stack: _StackNames,
) -> _MatchedLesson | None:
    """Score one lesson for a request. Return None if it is irrelevant, or is for another stack or phase of work."""
    fields = document.fields
    phases = document.names(fields, "workflow_phase")
    stacks = set(document.names(fields, "tech_stack"))
    if (phases and "planning" not in phases) or (stacks and stacks <= stack.unused):
        return None
    prose = prose_blocks(document.text)
    title = title_of(prose) or document.string(fields, "title")
    relevance, reasons = _score_relevance(document, title, request_stems, request_terms, files)
    if relevance < _MIN_RELEVANCE:
        return None
    shared_stacks = sorted(stacks & stack.used - {GENERIC_STACK})
    severities = document.names(fields, "severity")
    levels = severities + document.names(fields, "impact")
    severity_bonus = max((_SEVERITY_BONUS.get(level, 0) for level in levels), default=0)
    stack_bonus = _SAME_STACK_BONUS if shared_stacks else _ANY_STACK_BONUS
    if shared_stacks:
        reasons.append(f"for {shared_stacks[0]}")
    reasons += [f"severity {severity}" for severity in severities]
    return _MatchedLesson(
        document=document,
        prose=prose,
        title=title,
        score=min(relevance, _MAX_RELEVANCE) + stack_bonus + severity_bonus,
        reasons=reasons,
        written=_parse_date(document.string(fields, "date")),
    )


def _score_relevance(
    document: YamlDocument, title: str, request_stems: str, request_terms: dict[str, str], files: list[FileEntry]
) -> tuple[int, list[str]]:
    """Score what a lesson shares with a request, and return the score with the reasons to show for it.

    One distinctive keyword is enough, and so is the path of a file that is likely to change. Words of the lesson's
    title count for less, and those of its body for little.
    """
    labels = document.names(document.fields, "keywords") + document.names(document.fields, "tags")
    keywords = [
        label for label in dict.fromkeys(labels) if f" {' '.join(terms(label))} " in request_stems and terms(label)
    ]
    distinctive_keywords = [label for label in keywords if distinctive_terms(label) or len(terms(label)) > 1]
    summary = " ".join([title, *labels, *(document.string(document.fields, key) for key in ("module", "symptoms"))])
    other_terms = request_terms.keys() - set(terms(" ".join(keywords)))
    in_summary = other_terms & set(terms(summary))
    in_body = (other_terms - in_summary) & set(terms(document.text))
    mentioned_paths = [entry.path for entry in files[:3] if "/" in entry.path and entry.path in document.text]
    title_terms = distinctive_terms(title).keys()

    score = 8 * (len(keywords) - len(distinctive_keywords))
    if distinctive_keywords:
        score += 5 + 20 * len(distinctive_keywords)
    if mentioned_paths:
        score += 25
    score += min(14 * len(in_summary), 40)
    score += min(3 * len(in_body), 12)
    if title_terms and len(title_terms & request_terms.keys()) * 2 >= len(title_terms):
        score += 11  # The request has at least half of the title's words.

    reasons = []
    shared_words = keywords + sorted(request_terms[term] for term in in_summary)
    if shared_words:
        reasons.append(f"about {', '.join(shared_words[:4])}")
    if mentioned_paths:
        reasons.append(f"names {mentioned_paths[0]}")
    return score, reasons


def _parse_date(written: str) -> date | None:
    """Return the date with which an ISO date or timestamp starts, or None if it is not one."""
    try:
        return date.fromisoformat(written[:10])
    except ValueError:
        return None


def _recency_bonus(written: date | None, newest: date | None) -> int:
    """Return a bonus of 5 for the newest lesson, which falls by 1 for each half year that a lesson is older."""
    return max(5 - (newest - written).days // 180, 0) if written and newest else 0


def _cite_lesson(match: _MatchedLesson, score: int, request_terms: set[str]) -> Lesson:
    """Turn a matched lesson into one for the brief: its title and best advice, with those lines as evidence."""
    document = match.document
    advice = min(match.prose, key=lambda block: _advice_rank(block, request_terms), default=None)
    title = match.title.removeprefix("Troubleshooting: ").rstrip(".")
    if advice:
        summary = " ".join(sentences(strip_markup(advice.text))[:2]).rstrip(":")
        evidence = document.evidence_log.cite(document.name, document.text, advice.first, advice.last)
    else:
        summary = ""
        evidence = document.evidence_log.cite(document.name, document.text, 1, 30)
    text = ": ".join(filter(None, (one_line(title, 100), one_line(summary, 240)))) or document.name
    return Lesson(path=document.name, text=text, score=score, reason="; ".join(match.reasons), evidence=evidence)


def _advice_rank(block: ProseBlock, request_terms: set[str]) -> tuple[bool, int, int]:
    """Return a sort key that puts a lesson's most useful paragraph first.

    Fragments of under four words come last. What to do comes before what went wrong, and within that, what shares most
    words with the request.
    """
    below_title = " ".join(block.headings[1:])
    section = next(
        (rank for rank, name in enumerate(_ADVICE_HEADINGS) if name.search(below_title)), len(_ADVICE_HEADINGS)
    )
    return len(block.text.split()) < 4, section, -len(request_terms & set(terms(block.text)))
