"""A picture of how the files relate: callers on the left, tests on the right, and a line for each earlier commit."""

import re
from dataclasses import dataclass

from nodes.briefs.html_parts import Html, tag
from nodes.common.wording import counted, one_line
from state.ranked import Precedent
from state.scout import ScoutReport

_WIDTH, _TOP, _ROW, _BOX, _LANE = 960, 66, 48, 40, 20
_CHARACTER = 7.3
_FILES, _FROM_COMMITS, _COMMITS, _NEIGHBOURS, _NEIGHBOURS_EACH = 10, 4, 3, 10, 3


@dataclass(frozen=True)
class _Column:
    title: str
    kind: str
    left: int
    width: int
    rows: dict[str, float]
    """The height of each path's middle."""

    @property
    def right(self) -> int:
        return self.left + self.width


def draw_relations(report: ScoutReport) -> str:
    """It shows the files that have a caller, a test or a commit in common with another. Empty if none has."""
    entries = report.files[:_FILES]
    ranked = [entry.path for entry in entries]
    paths = ranked + [path for path in report.shared_files if path not in ranked][:_FROM_COMMITS]
    commits = [commit for commit in report.precedents if len(set(commit.files) & set(paths)) > 1][:_COMMITS]
    callers = {entry.path: [re.sub(r":\d+$", "", place) for place in entry.callers] for entry in entries}
    tests = {entry.path: entry.tests for entry in entries}
    together = {path for commit in commits for path in commit.files}
    paths = [path for path in paths if path in together or callers.get(path) or tests.get(path)]
    if not paths:
        return ""
    files = _Column("Files", "file", 325, 310, {path: _height_of(row) for row, path in enumerate(paths)})
    left = _beside(files, callers, "Called by", "caller", 1)
    right = _beside(files, tests, "Tested by", "test", _WIDTH - 251)
    parts = [
        tag("text", each.title, x=each.left, y=_TOP - 12, class_="title") for each in (left, files, right) if each.rows
    ]
    for path in paths:
        links = [*_links(files, path, left, callers), *_links(files, path, right, tests)]
        box = _box(files, path, len(commits) * _LANE, "file" if path in ranked else "file unranked")
        parts.append(tag("g", *links, box, class_="related"))
    parts += [_box(column, path, 0, column.kind) for column in (left, right) for path in column.rows]
    parts += [_commit(files, commit, lane) for lane, commit in enumerate(reversed(commits))]
    top = 0 if commits else _TOP - 30
    bottom = max(height for column in (left, files, right) for height in column.rows.values()) + _ROW / 2
    label = "How the files relate: their callers, their tests, and the commits that changed them together"
    picture = tag("svg", *parts, viewBox=f"0 {top} {_WIDTH} {bottom - top:g}", role="img", aria_label=label)
    hidden = sum(len(_all(related) - set(column.rows)) for related, column in ((callers, left), (tests, right)))
    caption = _caption(bool(commits), not set(paths) <= set(ranked), hidden)
    return tag("figure", tag("div", picture), tag("figcaption", caption), class_="relations")


def _height_of(row: int) -> float:
    return _TOP + row * _ROW + _BOX / 2


def _all(related: dict[str, list[str]]) -> set[str]:
    return {path for paths in related.values() for path in paths}


def _beside(files: _Column, related: dict[str, list[str]], title: str, kind: str, left: int) -> _Column:
    """Every file's first neighbour before any file's second; each as near as can be to the first file that has it."""
    by_turn = (paths[turn] for turn in range(_NEIGHBOURS_EACH) for paths in related.values() if paths[turn:])
    chosen = list(dict.fromkeys(by_turn))[:_NEIGHBOURS]
    wanted = {path: min(row for row, file in enumerate(files.rows) if path in related.get(file, ())) for path in chosen}
    rows, row, last = {}, -1, max(len(files.rows), len(chosen))
    for placed, path in enumerate(sorted(chosen, key=wanted.__getitem__)):
        row = max(row + 1, min(wanted[path], last - (len(chosen) - placed)))
        rows[path] = _height_of(row)
    return _Column(title, kind, left, 250, rows)


def _links(files: _Column, path: str, column: _Column, related: dict[str, list[str]]) -> list[Html]:
    start, end = (files.left, column.right) if column.left < files.left else (files.right, column.left)
    bend, here = (start + end) / 2, files.rows[path]
    heights = [column.rows[other] for other in dict.fromkeys(related.get(path, ())) if other in column.rows]
    curves = [f"M{start} {here:g}C{bend:g} {here:g} {bend:g} {there:g} {end} {there:g}" for there in heights]
    return [tag("path", d=curve, class_=f"link {column.kind}") for curve in curves]


def _box(column: _Column, path: str, reserved: int, kind: str) -> Html:
    folder, _, name = one_line(path).rpartition("/")
    middle, inset, room = column.rows[path], column.left + 10, int((column.width - 20 - reserved) / _CHARACTER)
    return tag(
        "g",
        tag("title", path),
        tag("rect", x=column.left, y=f"{middle - _BOX / 2:g}", width=column.width, height=_BOX, rx=6),
        tag("text", _tail(name, room), x=inset, y=f"{middle + (-2 if folder else 4):g}", class_="name"),
        tag("text", _tail(folder, room * 8 // 7), x=inset, y=f"{middle + 12:g}", class_="folder"),
        class_=f"box {kind}",
    )


def _tail(text: str, room: int) -> str:
    return text if len(text) <= room else f"…{text[1 - room :]}"


def _commit(files: _Column, commit: Precedent, lane: int) -> Html:
    across = files.right - 14 - lane * _LANE
    heights = [height for path, height in files.rows.items() if path in commit.files]
    return tag(
        "g",
        tag("title", f"{commit.commit[:8]} {one_line(commit.subject, 100)}"),
        tag("text", commit.commit[:8], transform=f"translate({across + 2} {_TOP - 10}) rotate(-55)"),
        tag("path", d=f"M{across} {_TOP - 6}V{max(heights):g}"),
        *(tag("circle", cx=across, cy=f"{height:g}", r=5) for height in heights),
        class_="commit",
    )


def _caption(has_commits: bool, has_unranked: bool, hidden: int) -> str:
    sentences = [
        "Point at a file to follow its links.",
        "Dots on one line are files that a commit changed together." if has_commits else "",
        "A dashed file is not in the table, but the earlier commits share it." if has_unranked else "",
        f"The JSON has {counted(hidden, 'more related file')}." if hidden else "",
    ]
    return " ".join(filter(None, sentences))
