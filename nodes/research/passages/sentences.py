"""The sentences of a section, without its code, markup and comment marks."""

import re

from nodes.code.line_kinds import is_comment_line
from nodes.common.sentences import sentences
from nodes.research.passages.sections.section import Section, indent_of

_COMMENT = re.compile(r"\s*(?:/\*+|\*+/|\*(?= |$)|//[/!]?|#:?(?= |$))")
_DOCSTRING = re.compile(r"[rRuU]?(\"\"\"|''')")
_STRING = r"\"[^\"\n]*\"|'[^'\n]*'"
_QUOTED_HELP = re.compile(rf"help=\(?((?:\s*f?(?:{_STRING}))+)")
_NOT_PROSE = re.compile(
    r"\.\. |>>> |\.\.\. |#{1,6} |<[/!a-z]|\[[^\]]{1,100}\]: |[-=~^|:*+ ]{3,}$|\[!\[|!!! |title:|:\w+:$"
)
_NEW_ENTRY = re.compile(r"[-*+] |\d{1,2}\. |\||@\w|:[a-z]+[ :](?!`)|\*{0,2}\w{1,40}(?: \([^()]{1,100}\))?:(?: |$)")
_ENTRY_MARK = re.compile(r"^(?:[-*+>] +|\d{1,2}\. |@(?:description|desc|summary) |description: )")
_PARAMETER_MARK = re.compile(
    r"^:param (?:[^:]{1,60} )?([\w*]{1,60}): "
    r"|^@(?:param|prop|property) (?:\{.{1,120}?\} )?\[?(?:\w{1,30}\.)?([\w$]{1,60})(?:=[^\]]{0,60})?\]?(?: -)? "
)
_LINK = re.compile(r"!?\[([^\[\]]{0,200})\](?:\((?:[^()]|\(\)){0,400}\)|\[[^\[\]]{0,100}\])|\{@link +([^{}]{1,200})\}")
_ROLE = re.compile(r"(?::\w{1,10}){1,2}:`[~.!]*([^`<]{1,200})(?:<[^<>`]{1,200}>)?`|`([^`<]{1,200}) <[^<>`]{1,300}>`_+")
_SOURCE_FILE = re.compile(r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|rb|php)$")
_FEWEST_WORDS = 3


def sentences_of(section: Section) -> list[str]:
    if _SOURCE_FILE.search(section.path) and "://" not in section.path:
        lines = _python_text(section) if section.path.endswith((".py", ".pyi")) else _comment_text(section)
    else:
        is_commented = section.kind == "option" and is_comment_line(section.text)
        lines = _comment_text(section) if is_commented else section.text.split("\n")
    pieces = (piece for paragraph in _paragraphs(lines) for piece in sentences(_plain(paragraph)))
    return [piece for piece in pieces if piece.count(" ") >= _FEWEST_WORDS - 1]


def _comment_text(section: Section) -> list[str]:
    marks = ((line, _COMMENT.match(line)) for line in section.text.split("\n"))
    return [line[mark.end() :].removesuffix("*/") if mark else "" for line, mark in marks]


def _python_text(section: Section) -> list[str]:
    if (help_text := _QUOTED_HELP.search(section.text)) and section.kind == "option":
        return ["".join(literal[1:-1] for literal in re.findall(_STRING, help_text[1]))]
    opens_with_code = re.match(r"\s*(?:@|def |async def |class |#|\w+ ?(?:=|: Annotated))", section.text)
    pieces = _DOCSTRING.split(section.text)
    if section.kind == "declaration" or (len(pieces) == 1 and opens_with_code):
        return _comment_text(section)
    inside = len(pieces) > 1 and (opens_with_code or len(pieces) > 3 or not pieces[0].strip() or pieces[2].strip())
    return pieces[2 if inside else 0].split("\n")


def _paragraphs(lines: list[str]) -> list[str]:
    paragraphs, in_fence, example_indent = [""], False, None
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        text = line.strip()
        if text and example_indent is not None and indent_of(line) <= example_indent:
            example_indent = None
        in_fence ^= text.startswith("```")
        is_heading = bool(re.fullmatch(r"([-=~^\"`])\1{2,}", following.rstrip())) and following[:4].rstrip() != "```"
        if in_fence or example_indent is not None or is_heading or not text or _NOT_PROSE.match(text) or "```" in text:
            paragraphs.append("")
        elif _NEW_ENTRY.match(text):
            paragraphs.append(text)
        else:
            paragraphs[-1] += f" {text}"
        if example_indent is None and (text.endswith("::") != text.startswith(".. ") and text.endswith("::")):
            example_indent = indent_of(line)
        elif text.startswith((".. code", ".. sourcecode", ".. toctree", "@example")):
            example_indent = indent_of(line) if text[0] == "." else -1
    return [paragraph for paragraph in paragraphs if paragraph]


def _plain(paragraph: str) -> str:
    text = _ENTRY_MARK.sub("", " ".join(paragraph.split()))
    text = _PARAMETER_MARK.sub(lambda mark: f"`{mark[1] or mark[2]}`: ", text)
    text = _LINK.sub(lambda link: link[1] or link[2] or "", text)
    text = _ROLE.sub(lambda role: f"`{role[1].strip()}`" if role[1] else role[2], text)
    return text.replace("``", "`").replace("**", "").strip("| ").removesuffix(":")
