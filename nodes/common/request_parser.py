"""Reading a request as people paste it: what an issue template adds, and what it rules out, is not searched for."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field

from configs.data_files import DATA
from nodes.common.markdown import pieces, split_front_matter
from state.request import Request

REQUEST_WORDS = tomllib.loads((DATA / "request_words.toml").read_text(encoding="utf-8"))

_LABEL, _MAIN, _ASIDE, _RULED_OUT, _FILLER = (
    re.compile(REQUEST_WORDS["template"][name], re.I) for name in ("label", "main", "aside", "ruled_out", "filler")
)
_COMMENT = re.compile(r"<!--.{0,3000}?-->", re.S)
_FRONT_TITLE = re.compile(r"^title:[ \t]*[\"']?(.*?)[\"']?[ \t]*$", re.I | re.M)
_HEADING = re.compile(r"(#{1,6}) +(.{1,100})|()(?:\*\*|__)(.{1,100}?)(?:\*\*|__):?|()(\w[\w ;'-]{1,60}):")
_INLINE_LABEL = re.compile(r"(?:\*\*|\[)?([\w ;]{2,30}?)(?:\]:?|:\*\*|\*\*:|:) +(?=\S)")
_LOG_LINE = re.compile(
    r"\s*(?:```|~~~|\[?\d{4}-\d\d-\d\d[ T]|\[?\d\d:\d\d:\d\d|\[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL)\b|\$ )"
)
_CONDITION = r" (?:when|if|unless|after|before|while|so|because|on|that)\b"
_IN_A_THING = rf"(?!{_CONDITION})(?:[^.,;!?\n()]|\.\w|, (?=(?:\S+, )*(?:\S+ )?or ))"
_THINGS = rf"((?>(?:{_IN_A_THING})+))"
_START, _END = r"(?:^|(?<=[.!?;] )|, (?:but |and )?| but | \()(?:[-*] )?(?:please )?", r"(?:\)?[.;!]|\)|$|,)"
_EXCLUSIONS = [
    re.compile(pattern, re.I | re.M)
    for pattern in (
        rf"{_START}(?:do not|don['’]?t|never|no need to) (?:touch|change|modify|edit|alter|refactor|use) "
        rf"{_THINGS}{_END}",
        rf",? without (?:touching|changing|modifying|editing|altering|using) {_THINGS}(?={_END})",
        rf"{_START}no changes? (?:to|in) {_THINGS}{_END}",
        rf"{_START}(?:leave|keep) ([^.,;\n]{{2,60}}?) (?:alone|untouched|unchanged|as (?:it )?is){_END}",
        rf"{_START}([\w `/.-]{{2,60}}?) (?:(?:is|are) out of scope"
        rf"|(?:must|should) (?:not (?:be touched|change)|(?:stay|remain) (?:untouched|unchanged))){_END}",
        rf"{_START}(?:out of scope|not in scope|non-goals?): {_THINGS}{_END}",
    )
]
_ALTERNATIVES = re.compile(r",? (?:and|or|nor) |, ")
_LONGEST_EXCLUSION = 80


@dataclass
class _Section:
    label: str
    lines: list[str] = field(default_factory=list)


def parse_request(text: str, searched: str | None = None) -> Request:
    """`searched` is the text without Blueprint's own phrases, if it had any."""
    searched = text if searched is None else searched
    matter, start = split_front_matter(searched)
    titled = _FRONT_TITLE.search(matter or "")
    body = _COMMENT.sub("", "\n".join(searched.split("\n")[start - 1 :])).strip("\n")
    sections = list(_sections(body.split("\n"), _code_lines(body)))
    listed = [line.lstrip("-* ") for each in sections if _RULED_OUT.fullmatch(each.label) for line in each.lines]
    kept = [each for each in sections if not _RULED_OUT.fullmatch(each.label) and not _ASIDE.fullmatch(each.label)]
    lines = [titled[1]] if titled and re.sub(r"\[.*?\]|\W", "", titled[1]) else []
    lines += [line for section in _request_first(kept) for line in section.lines]
    wanted, excluded = _without_exclusions("\n".join(_prose_first(lines)).strip("\n "))
    things = (thing for said in [*listed, *excluded] for thing in _ALTERNATIVES.split(said.strip(". ")))
    ruled_out = [thing for thing in dict.fromkeys(things) if 1 < len(thing) <= _LONGEST_EXCLUSION]
    return Request(text=text, searched=wanted, ruled_out=ruled_out) if wanted else Request(text=text, searched=searched)


def _code_lines(text: str) -> set[int]:
    return {line for piece in pieces(text) if piece.kind == "fence" for line in range(piece.first, piece.end)}


def _sections(lines: list[str], code: set[int]) -> Iterator[_Section]:
    """The text cut at the labels of a template. A form's labels may be any words, but they are all of one level."""
    headings = {
        n: found for n, line in enumerate(lines) if n not in code and (found := _HEADING.fullmatch(line.strip()))
    }
    marks = [found[1] for found in headings.values()]
    form_mark = marks[0] if 0 in headings and marks[0] not in (None, "#") and marks.count(marks[0]) > 2 else ""
    section = _Section("")
    for number, line in enumerate(lines):
        heading = headings.get(number)
        label = re.sub(r"^\W+|\W+$", "", heading[heading.lastindex or 0]) if heading else ""
        is_known = any(pattern.fullmatch(label) for pattern in (_LABEL, _ASIDE, _RULED_OUT))
        if heading and (is_known or heading[1] == form_mark):
            yield section
            section = _Section(label)
        elif number in code or not _FILLER.fullmatch(line.strip()):
            inline = None if number in code else _INLINE_LABEL.match(line)
            section.lines.append(line[inline.end() :] if inline and _LABEL.fullmatch(inline[1]) else line)
    yield section


def _request_first(sections: list[_Section]) -> list[_Section]:
    """What stands above every label is the title. Failing that, the description is."""
    filled = [section for section in sections if any(map(str.strip, section.lines))]
    return sorted(filled, key=lambda section: (bool(section.label), not _MAIN.match(section.label)))


def _prose_first(lines: list[str]) -> list[str]:
    """After a pasted log, the first line of the user's own words is the title."""
    if not _LOG_LINE.match(next(filter(str.strip, lines), "")):
        return lines
    code = _code_lines("\n".join(lines))
    own = (n for n, line in enumerate(lines) if n not in code and line[:1].isalpha() and not _LOG_LINE.match(line))
    return lines if (first := next(own, None)) is None else [lines[first], *lines[:first], *lines[first + 1 :]]


def _without_exclusions(text: str) -> tuple[str, list[str]]:
    """A request that is nothing but "Do not use X" asks for just that."""
    excluded: list[str] = []

    def taken(match: re.Match[str]) -> str:
        is_the_request = not match.start() and (" use " in match[0].lower() or not match.string[match.end() :].strip())
        if is_the_request or len(match[1]) > _LONGEST_EXCLUSION or match.string.count("```", 0, match.start()) % 2:
            return match[0]
        excluded.append(match[1])
        return "." if match[0][0] in ", " and match[0].endswith(".") else ""

    for pattern in _EXCLUSIONS:
        text = pattern.sub(taken, text)
    return text.strip(), excluded
