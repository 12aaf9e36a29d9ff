"""Phrases in a request that steer the run, such as "fresh research"."""

import re

# Each phrase, and the option that it turns on.
PHRASES = {
    "skip research": "skip_research",
    "quick mode": "skip_research",
    "fresh research": "fresh",
    "deep research": "deep",
    "research only": "research_only",
}

_LOOKBEHIND_CHARS = 60  # How much of the text before a phrase is read to tell how it is meant.

_PHRASE = re.compile(rf"(?<![\w/-])(?:{'|'.join(PHRASES).replace(' ', ' +')})(?![\w/-]|\.\w)", re.I)
_QUOTED = re.compile(
    r"```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|`[^`\n]*`|\"[^\"\n]*\"|“[^“”\n]*”|‘[^‘’\n]*’|(?<!\w)'[^'\n]*'(?!\w)"
    r"|^(?: {4}|\t|> )[^\n]*",
    re.S | re.M,
)
_NEGATED = re.compile(r"(?:\b(?:not|no|never|without|avoid|dont|cannot)|n['’]t)\b(?: +\w+){0,3} *$", re.I)
# "Add a quick mode", "let users skip research": the phrase is the object of the request, not an order to Blueprint.
_AS_OBJECT = re.compile(
    r"\b(?:an?|the|our|its|their|new|of|for|to|can|may|when|while|called|named|users?|as|on|up|is|into|add|implement|build|create"
    r"|support|remove|rename|fix|enable|disable|document|test|make|introduce) +$",
    re.I,
)
# "Do some fresh research", "you can skip research": an order after all.
_AS_ORDER = re.compile(
    r"\b(?:(?:do|run|use|with|after) +(?:an?|some)|(?:want|need|like|ok|okay|fine|free) +to|(?:you|we) +can) +$", re.I
)
# "Quick mode button", "deep research fails": the phrase names a part of the product.
_AS_MODIFIER = re.compile(
    r" +(?:toggle|button|flag|option|setting|switch|feature|page|screen|tab|view|mode|command|endpoint|agent|step"
    r"|checkbox|menu|panel|support|report|tool|api|is|isn't|was|should|does|doesn't|has|fails|crashes|breaks)s?\b",
    re.I,
)
# "Quick mode" and "deep research" also name features, so they count only where they stand apart from the sentence.
_FEATURE_NAMES = ("quick mode", "deep research")
_APART_BEFORE = re.compile(r"(?:^|[^\w\s]|\n|\b(?:and|then|please|do|run|use|using|with|some|an?)\b)\s*$", re.I)
_APART_AFTER = re.compile(
    r" *(?:$|[^\w\s]|\n|(?:and|then|please|first|on|into|about|to|for|how|what|which|add|build|create|implement|make"
    r"|fix|change|update|upgrade|remove|rename|replace|handle|support|let)\b)",
    re.I,
)
# Connecting words and punctuation around a phrase, which are removed with it.
_LEAD_IN = re.compile(r"(?:\b(?:and|then|please|just|do|run|use|using|with|in|an?|some) +)+$", re.I)
_LEAD_OUT = re.compile(r"(?: +(?:please|first))?(?: *[,:;.!—-]+)?(?: +(?:and|then|on|into|about)\b)* *", re.I)


def extract_phrases(text: str) -> tuple[str, dict[str, str]]:
    """Find the phrases in a request that are orders to Blueprint, such as "skip research", and remove them.

    Returns the remaining text, and the phrase that turned on each option. A phrase does not count if it is quoted or
    negated, or names the feature that is asked for.
    """
    unquoted = _QUOTED.sub(lambda quoted: "\0" * len(quoted[0]), text)
    phrase_by_option: dict[str, str] = {}
    kept = []
    position = 0
    for match in _PHRASE.finditer(unquoted):
        before = unquoted[max(position, match.start() - _LOOKBEHIND_CHARS) : match.start()]
        is_object = _AS_OBJECT.search(before) and not _AS_ORDER.search(before)
        if is_object or _NEGATED.search(before) or _AS_MODIFIER.match(unquoted, match.end()):
            continue
        phrase = " ".join(match[0].lower().split())
        is_apart = _APART_AFTER.match(unquoted, match.end()) and (
            _APART_BEFORE.search(before) or _ends_a_request(before)
        )
        if phrase in _FEATURE_NAMES and not is_apart:
            continue
        phrase_by_option.setdefault(PHRASES[phrase], phrase)
        lead_in = _LEAD_IN.search(before)
        lead_out = _LEAD_OUT.match(unquoted, match.end())
        kept.append(text[position : match.start() - (len(lead_in[0]) if lead_in else 0)])
        position = lead_out.end() if lead_out else match.end()
    if not phrase_by_option:
        return text, phrase_by_option
    rest = "".join([*kept, text[position:]])
    # Remove the brackets and punctuation that the phrases leave behind.
    return re.sub(r" ?(?<!\w)(?:\(\)|\[\])", "", rest).strip(" \n,:;—-"), phrase_by_option


def _ends_a_request(before: str) -> bool:
    """Tell whether the text before a phrase is a request in itself (three words or more), or ends as in ", in"."""
    return bool(re.search(r"(?:^|[,;.:]) *in +$|(?:[\w-]+ +){2}(?!in )[\w-]+ +$", before, re.I))
