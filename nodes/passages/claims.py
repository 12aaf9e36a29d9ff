"""One line that says what a passage shows, in its own words."""

import re
from collections.abc import Sequence

from nodes.code.line_kinds import is_comment_line
from nodes.common.wording import one_line, sentences
from nodes.passages.section import TRAIL, Section, indent_of

# The sentences of a section, without its code, markup and comment marks.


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


_LONGEST_CLAIM = 240
_DEFAULT = re.compile(r"\bdefaults?(?: to| is|:| value)", re.I)
_DEPRECATION = re.compile(r"(?:@deprecated|\.\. deprecated::|deprecated\(|[Dd]eprecated:|DEPRECATED)[\s\S]{0,400}")


def claim_of(section: Section, sentence: str = "", names: Sequence[str] = ()) -> str:
    """`sentence` is the one that bears most on the question, and `names` are the parts of the API that do."""
    subject = f"{_subject(section)} (deprecated)".lstrip() if section.deprecated else _subject(section)
    text = _gist(section, sentence) or _code(section)
    own_name = re.escape(section.name)
    if section.name and (opening := re.match(rf"`?{own_name}`? (?=[a-z]\w*s |is |can )", text)):
        return one_line(f"{subject} {text[opening.end() :]}", _LONGEST_CLAIM)
    if section.kind == "option":
        text = re.sub(rf"^(?:\{{[^{{}}]*\}} )?`?{own_name}`?(?: \([^()]*\))? ?(?:[:|-] ?|(?= ))", "", text).lstrip()
    claim = one_line(f"{subject}: {text}" if subject else text, _LONGEST_CLAIM)
    unsaid = [] if section.name or (names and names[0] in claim) else [name for name in names if name not in claim]
    return f"{claim} See {' and '.join(f'`{name}`' for name in unsaid)}." if unsaid else claim


def _gist(section: Section, sentence: str) -> str:
    """A named thing is introduced by its first sentence, and a setting ends with its default."""
    said = sentences_of(section)
    chosen = [said[0]] if said and (section.name or not sentence) else []
    chosen += [sentence] if sentence and sentence not in chosen else []
    if len(" ".join(chosen)) > _LONGEST_CLAIM:
        chosen = chosen[-1:]
    default = next((one for one in said if _DEFAULT.search(one) and one not in chosen), "")
    if section.kind == "option" and default and len(" ".join([*chosen, default])) <= _LONGEST_CLAIM:
        chosen.append(default)
    return " ".join(map(_ended, chosen))


def deprecation_note(text: str) -> str:
    """What a declaration says after its mark of deprecation, such as what to use instead."""
    note = _DEPRECATION.search(text) or re.search(r"warn\([\s\S]{0,400}", text)
    body = re.split(r"\*/|\n\s*\*?\s*(?:\n|@)|\"\"\"|,\s*(?:category|\w*Warning)|\)\s*\n", note[0])[0] if note else ""
    body = re.sub(r"^(?:\.\. )?\W?\w+\W*?[ (:\n]+(?:\d[\d.]*)?", "", body)
    return one_line(" ".join(re.sub(r"\n\s*(?:\*|//+)|[\"']\s*\n\s*f?[\"']", " ", body).split()).strip("\"' -"), 160)


def _subject(section: Section) -> str:
    trail = section.title.replace("`", "").split(TRAIL)
    if not section.name:
        is_declaration = section.kind == "declaration" and section.title
        return f"`{_short(trail[-1])}`" if is_declaration else trail[-1]
    if section.kind == "option" and len(trail) > 1 and re.fullmatch(r"[\w.$]+", trail[-2]) and "." in section.path[-4:]:
        is_source = not section.path.endswith((".md", ".rst", ".txt", ".mdx"))
        return f"`{section.name}` of `{_short(trail[-2])}`" if is_source else f"`{section.name}`"
    return f"`{_short(trail[-1])}`" if re.fullmatch(r"[\w.$#-]+", trail[-1]) else f"`{section.name}`"


def _short(qualified: str) -> str:
    return ".".join(qualified.split(".")[-2:])


def _code(section: Section) -> str:
    lines = [
        line
        for line in section.text.replace("`", "").split("\n")
        if not re.match(r"\s*(?:/?\*|#|@|\.\. |[-=~^]{3}|$)", line)
    ]
    return f"`{' '.join(' '.join(lines or [section.text.replace('`', '')]).split())}`"


def _ended(sentence: str) -> str:
    return sentence if sentence.endswith((".", "!", "?")) else f"{sentence.rstrip(':,;')}."
