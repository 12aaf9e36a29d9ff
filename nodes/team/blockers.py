"""Whether a rule forbids a request outright.

A false blocker stops work that was allowed, so every doubt counts against it: the rule must have no condition, and
the request must ask, in so many words, for all that the rule forbids.
"""

import re

from nodes.common.words import STOP_WORDS, stem, terms, words
from nodes.team.documents import CROSS, ProseBlock

_ACTIVE = re.compile(
    r"(?:^|[:;,] |\b(?:we|you|i|please|and|so|agents|contributors|^the (?:app\w*|code|project|service|server)) )"
    r"(?:do not|don'?t|never|must not|mustn't|must never|shall not|may not|will not|won't|will never"
    r"|(?:are not|aren't|(?:it is|it's) not) (?:allowed|permitted) to|(?:are|it is|it's) (?:strictly )?forbidden to"
    r"|under no circumstances(?: (?:should|may|must) (?:you|we))?)(?: ever)? (\w+) (.+)",
    re.I,
)
_PASSIVE = re.compile(
    r"(?:(adding|using|introducing) |(?:the )?(?:use|usage) of )?(.{2,60}?)(?: usage)? "
    r"(?:(?:is|are|has been|have been) (?:(?:strictly|explicitly|absolutely|completely|expressly) )?"
    r"(?:forbidden|prohibited|banned|disallowed|off.limits|out of scope)"
    r"|(?:is|are)(?: not|n't| never) (?:allowed|permitted|accepted|to be used)"
    r"|(?:must|will|shall|may) (?:not|never) be (?:used|added|introduced|accepted|supported))"
    r"( (?:for|in|on) [^.,;:!(]+?)?(?=$|[.,;:!]| (?:because|since|due to) | [(—–-])",
    re.I,
)
_EVERYWHERE = re.compile(
    r"(?:^|,? )(?:(?:anywhere )?(?:in|for|on|within|across|throughout) (?:this|the|our) (?:whole |entire )?"
    r"(?:project|repo|repository|code ?base)|in this app(?:lication)?|here|anywhere|at all|under any circumstances"
    r"|for any (?:reason|purpose))(?:, |(?=$|[.;:!]| because| since| [(—–-]))",
    re.I,
)
_BANNED = r"(?:forbidden|banned|prohibited|not allowed|not permitted)"
_LABELLED_BAN = re.compile(
    rf"(?:{_BANNED}|(?:never|do not|don't) use): (.+)|([^:;]{{2,40}}?)(?:[:;]| [—–-]) {_BANNED}\.?", re.I
)
_DECORATION = re.compile(
    rf"^(?:{CROSS}|(?:IMPORTANT|CRITICAL|NOTE|Important|Note|Warning):|Note that|:\w+:|[^\w`\"'(\[.@/~])+"
)
_CROSSED_OUT = re.compile(rf"(?:{CROSS}|bad:|wrong:) ?(?:(?:us|add|introduc|install)(?:e|ing)? )?(.+)", re.I)
_ABOUT_TESTS_OR_EXAMPLES = re.compile(r"\b(?:test|testing|tests|example|examples|bad|wrong)\b", re.I)
_LABEL = re.compile(r"([^:;]{2,30})[:;] ")
_WORK_THAT = r"(?:pull requests|prs|patches|contributions|changes) (?:that |which |to )?(?!that|which)(\w+) "
_REFUSED_WORK = re.compile(
    rf"(?:^(?:we |i )?(?:do not|don't|will not|won't|never) (?:accept|merge|submit|open) {_WORK_THAT}([^.;:(]+))"
    rf"|(?:^{_WORK_THAT}(.{{2,80}}?) (?:will (?:not be (?:accepted|merged)|be (?:closed|rejected))|are not accepted))",
    re.I,
)
_ALL_FILES = re.compile(
    r"(?:(?:anything|any files?|(?:the )?(?:files|code)) (?:in|under|inside) |the )?`([^`]+)`(?: \w+)?"
)
_AS_THINGS_STAND = re.compile(r"\w (?:do not|don't) (?:support|implement|include)\b", re.I)
_ONE_AND_NOT_ANOTHER = re.compile(
    r"(?:always |only |we )?use [^,;]{2,60}?(?:[,;] (?:and )?(?:not|never)| instead of| rather than) (.+)", re.I
)
_DISCOURAGED = re.compile(
    r"\b(?:avoid(?: using)?|stay away from|moved away from"
    r"|(?:should not|shouldn't|no longer|stopped|stop|refrain from|can't|cannot|does not|doesn't) us(?:e|ing)"
    r"|prefer .{2,60}? (?:over|to)) (.+)"
    r"|^(.{2,40}?) (?:is|are) (?:deprecated|discouraged|not used)"
    rf"|^~~(.{{2,40}}?)~~|^(.{{2,40}}?) {CROSS}$",
    re.I,
)
_BARE = re.compile(r"no ([^,;:.]{2,40})(?:$|[.;:!])", re.I)
_CLAUSE_END = re.compile(r"[;:!(—–]|\.(?: |$)| - |, (?:use|prefer|it|we|they)\b|,? (?:because|since|as|so) ", re.I)
_CONDITION = re.compile(
    r"\b(?:unless|without|except\w*|if|when\w*|until|before|after|while|but|however|yet|directly|manually|by hand"
    r"|generally|usually|normally|typically|ideally|lightly|just|blindly|unnecessar\w+|approv\w+|ask|discuss\w*"
    r"|for now|currently|at the moment|other than|outside|okay|ok|fine|only (?:for|in|as))\b",
    re.I,
)
_NEUTRAL_HEADING = re.compile(
    r"rule|convention|guideline|guidance|constraint|polic|principle|decision|don'?t|do not|never|forbid|prohibit|avoid"
    r"|non.goal|scope|dependenc|architect|general|important|boundar|stack|security|contribut|agent|claude|instruction",
    re.I,
)
_NARROWING_HEADING = re.compile(
    r"^(?:when|if|for|in|inside|while|during|on)\b|[/`]|\b(?:front.?end|back.?end|client|server|browser"
    r"|mobile|ios|android"
    r"|desktop|cli|scripts?|ci|docs|legacy"
    r"|local\w*|develop\w*|staging|plugins?|workers?|edge|lambda|migrations?)\b",
    re.I,
)
_PROPER_NAME = re.compile(r"[A-Z`]")
_TURNS_AWAY = re.compile(
    r"\b(?:not|no|never|don't|without|stop\w*|prevent\w*|avoid\w*|remov\w+|drop\w*|forbid\w*|ban|disallow\w*|reject\w*"
    r"|fix\w*|document\w*|explain\w*|why|whether|should|detect\w*|warn\w*|lint\w*|tests?|docs?"
    r"|instead of|rather than)\b",
    re.I,
)
_ADOPTS = frozenset(
    map(stem, ["use", "add", "introduce", "install", "adopt", "accept", "support", "implement", "bring", "include"])
)
_EDITS = frozenset(map(stem, ["edit", "modify", "change", "touch", "alter", "update", "rewrite"]))
_LEADS_TO = frozenset(["with", "in", "to", "via", "on", "into", "through"])
_DETERMINERS = ("a", "an", "the", "all", "new", "its", "their", "our")
_FILLER = frozenset(
    map(stem, ["new", "ever", "anywhere", "project", "repo", "repository", "codebase", "support", "additional"])
)


def forbids(sentence: str, block: ProseBlock, title: str) -> bool:
    """Whether `sentence`, which stands in `block`, forbids the request whose first line is `title`."""
    prohibition = _prohibition(sentence.replace("’", "'"), block)
    if not prohibition or _CONDITION.search(f"{block.lead_in} {block.text} {block.explanation}"):
        return False
    if any(_is_labelled_for_a_part(said, title) for said in (sentence, *(f"{name}: " for name in block.columns))):
        return False
    verb, things = prohibition
    # "Here" may mean only what the heading names.
    bans_a_product = stem(verb.lower()) in _ADOPTS and things[:1].isupper() and "here" not in words(sentence)
    if not _holds_everywhere(block, title, bans_a_product=bans_a_product):
        return False
    if stem(verb.lower()) in _EDITS and (place := _ALL_FILES.fullmatch(things.strip())):
        return _edits_below(place[1].strip("/*"), title)
    first, *others = re.split(r",? (?:or|nor) |, ", things)
    # In "Redis or Memcached for sessions", the last one's qualifier holds for each.
    qualifier = re.search(r" (?:for|in|on|to|from|with|inside|within) .*", others[-1]) if others else None
    choices = [first + (qualifier[0] if qualifier else ""), *others[-1:]]
    choices += [thing + (qualifier[0] if qualifier else "") for thing in others[:-1]]
    if others and re.search(r" (?:for|in|on|to|from|with) ", first):
        choices = [first]
    return any(_asks_for(stem(verb.lower()), thing, title) for thing in choices)


def discourages(sentence: str, block: ProseBlock, asked: set[str]) -> bool:
    """Whether the sentence speaks against a named thing that is among the terms of the request, wherever in it."""
    sentence = sentence.replace("’", "'")
    soft = _CROSSED_OUT.match(sentence) or _DISCOURAGED.search(sentence)
    verb, things = _prohibition(sentence, block) or (
        "use",
        _CLAUSE_END.split(soft[soft.lastindex or 0])[0] if soft else "",
    )
    heads = (
        re.split(r" (?:for|in|on|to|from|with|as) ", thing)[0] for thing in re.split(r",? (?:or|nor|and) |, ", things)
    )
    named = [set(terms(head)) - _FILLER for head in heads if _PROPER_NAME.search(head) or head.isalnum()]
    return stem(verb.lower()) in _ADOPTS and any(thing and thing <= asked for thing in named)


def _prohibition(sentence: str, block: ProseBlock) -> tuple[str, str] | None:
    """The verb and the things that the sentence forbids, if it forbids any."""
    if _AS_THINGS_STAND.search(sentence):
        return None
    is_crossed_out = bool(re.match(CROSS, sentence))
    sentence = _DECORATION.sub("", sentence)
    sentence = _EVERYWHERE.sub(lambda scope: ", " if scope.start() and scope[0].endswith(", ") else "", sentence)
    if match := _REFUSED_WORK.match(sentence):
        return match[1] or match[3], match[2] or match[4]
    if (match := _ACTIVE.search(sentence)) and not re.match(r"(?:in|for|on|inside|within|during) ", sentence, re.I):
        return match[1], _CLAUSE_END.split(match[2])[0]
    if match := _PASSIVE.match(sentence):
        # "A and B are banned" bans each. "Using A and B is banned" may ban only the pair.
        bans_each = not match[1] and sentence[match.end(2) :].startswith((" are", " have"))
        return "use", (match[2].replace(" and ", " or ") if bans_each else match[2]) + (match[3] or "")
    if match := _LABELLED_BAN.fullmatch(sentence):
        return "use", _CLAUSE_END.split(match[1])[0] if match[1] else match[2]
    if match := _ONE_AND_NOT_ANOTHER.match(sentence):
        return "use", _CLAUSE_END.split(match[1])[0]
    # "❌ No rate limiting" may well name a fault, and the heading "No network" a situation.
    if not is_crossed_out and not block.is_heading and (match := _BARE.match(sentence)):
        return "use", match[1]
    if re.fullmatch(
        rf"\W*(?:{_BANNED}(?: \w+)?|the following (?:\w+ )?are {_BANNED}|(?:never|do not|don't) use)\W*",
        block.lead_in or block.heading,
        re.I,
    ):
        return "use", _CLAUSE_END.split(sentence)[0]
    if re.fullmatch(r"\W*(?:please )?(?:never|do not|don't)\W*", block.lead_in or block.heading, re.I):
        verb, _, things = sentence.partition(" ")
        return verb, _CLAUSE_END.split(things)[0]
    return None


def _edits_below(place: str, title: str) -> bool:
    """Only if the request itself names the path as what it changes: a likely file is no more than a guess."""
    verbs = "edit|modify|change|update|rewrite|refactor|fix|patch"
    pattern = rf"(?:{verbs}) (?:[\w ]{{0,60}} in )?`?{re.escape(place)}(?:/|`|[,.]? |\.?$)"
    return bool(re.match(pattern, title, re.I))


def _is_labelled_for_a_part(sentence: str, title: str) -> bool:
    """Whether a label, a table's first cell or a column's title narrows the rule, as in "Tests: never use Redis"."""
    label = _LABEL.match(sentence)
    if not label or set(terms(label[1])) & set(terms(title)) or _ACTIVE.search(label[1]):
        return False
    return bool(_ABOUT_TESTS_OR_EXAMPLES.search(label[1]) or _NARROWING_HEADING.search(label[1]))


def _holds_everywhere(block: ProseBlock, title: str, *, bans_a_product: bool) -> bool:
    """Under "Testing", "do not use Redis" is about tests only."""
    asked = set(terms(title))
    below_title = block.headings[1:] if len(block.headings) > 1 or block.heading_line <= 3 else block.headings
    if not block.has_title:  # The first of several sections, such as "Frontend", is no title.
        below_title += tuple(filter(_NARROWING_HEADING.search, block.headings[:1]))
    contexts = [*below_title, block.lead_in]
    narrowed = _ABOUT_TESTS_OR_EXAMPLES.search(" ".join([*block.headings, block.lead_in]))
    others = [text for text in contexts if text and not _NEUTRAL_HEADING.search(text) and not asked & set(terms(text))]
    # A heading that only sorts the rules by topic does not lift the ban of a product.
    return not narrowed and not any(_NARROWING_HEADING.search(text) or not bans_a_product for text in others)


def _asks_for(verb: str, thing: str, title: str) -> bool:
    head = re.split(r" (?:for|in|on|to|from|with|inside|within) ", thing)[0]
    needed = [term for term in terms(thing) if term not in _FILLER]
    named = [term for term in terms(head) if term not in _FILLER]
    said = words(title)
    stems = [stem(word) for word in said]
    if not named or not set(needed) <= set(stems):
        return False
    if title.rstrip().endswith("?"):
        return False
    places = (place for place in range(len(stems)) if stems[place : place + len(named)] == named)
    proper = bool(_PROPER_NAME.search(head))
    return any(_does(verb, said[:place], said[place + len(named) :], proper) for place in places)


def _does(verb: str, before: list[str], after: list[str], proper: bool) -> bool:
    """Whether the words around the forbidden thing do `verb` to it. `proper`: the thing is a product or a path."""
    if _TURNS_AWAY.search(" ".join(before)):
        return False
    previous = next((word for word in reversed(before) if word not in _DETERMINERS), "")
    # In "log password resets", the password is not what is logged.
    whole = not after or after[0] in STOP_WORDS or stem(after[0]) in _FILLER
    if verb not in _ADOPTS:
        return whole and (stem(previous) == verb or {stem(previous), verb} <= _EDITS)
    if stem(previous) in _ADOPTS or (previous == "for" and "support" in before):
        return whole or proper
    if not before:
        return not proper and after[:1] in (["the"], ["all"], ["every"])
    return proper and whole and previous in _LEADS_TO and not {"to", "with"}.intersection(after)
