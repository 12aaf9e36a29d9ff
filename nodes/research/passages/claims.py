"""One line that says what a passage shows, in its own words."""

import re
from collections.abc import Sequence

from nodes.common.wording import one_line
from nodes.research.passages.sections.section import TRAIL, Section
from nodes.research.passages.sentences import sentences_of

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
