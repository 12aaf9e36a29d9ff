"""Decide whether a written rule forbids a request outright.

A false blocker stops work that was allowed, so when in doubt the answer is no: the rule must have no condition, and the
request must explicitly ask for all that the rule forbids.
"""

import re

from nodes.common.words import STOP_WORDS, stem, terms, words
from nodes.team.documents import CROSS_MARK, ProseBlock

# "Do not use Redis": the groups are the verb and its object.
_ACTIVE_BAN = re.compile(
    r"(?:^|[:;,] |\b(?:we|you|i|please|and|so|agents|contributors|^the (?:app\w*|code|project|service|server)) )"
    r"(?:do not|don'?t|never|must not|mustn't|must never|shall not|may not|will not|won't|will never"
    r"|(?:are not|aren't|(?:it is|it's) not) (?:allowed|permitted) to|(?:are|it is|it's) (?:strictly )?forbidden to"
    r"|under no circumstances(?: (?:should|may|must) (?:you|we))?)(?: ever)? (\w+) (.+)",
    re.I,
)
# "Using Redis is forbidden for sessions": the groups are the verb, the thing and its qualifier.
_PASSIVE_BAN = re.compile(
    r"(?:(adding|using|introducing) |(?:the )?(?:use|usage) of )?(.{2,60}?)(?: usage)? "
    r"(?:(?:is|are|has been|have been) (?:(?:strictly|explicitly|absolutely|completely|expressly) )?"
    r"(?:forbidden|prohibited|banned|disallowed|off.limits|out of scope)"
    r"|(?:is|are)(?: not|n't| never) (?:allowed|permitted|accepted|to be used)"
    r"|(?:must|will|shall|may) (?:not|never) be (?:used|added|introduced|accepted|supported))"
    r"( (?:for|in|on) [^.,;:!(]+?)?(?=$|[.,;:!]| (?:because|since|due to) | [(—–-])",
    re.I,
)
_WHOLE_PROJECT_PHRASE = re.compile(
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
    rf"^(?:{CROSS_MARK}|(?:IMPORTANT|CRITICAL|NOTE|Important|Note|Warning):|Note that|:\w+:|[^\w`\"'(\[.@/~])+"
)
_CROSSED_OUT = re.compile(rf"(?:{CROSS_MARK}|bad:|wrong:) ?(?:(?:us|add|introduc|install)(?:e|ing)? )?(.+)", re.I)
_ABOUT_TESTS_OR_EXAMPLES = re.compile(r"\b(?:test|testing|tests|example|examples|bad|wrong)\b", re.I)
_LABEL = re.compile(r"([^:;]{2,30})[:;] ")
_WORK_THAT = r"(?:pull requests|prs|patches|contributions|changes) (?:that |which |to )?(?!that|which)(\w+) "
# "We do not accept pull requests that add telemetry", or "PRs adding telemetry will be closed".
_REFUSED_WORK = re.compile(
    rf"(?:^(?:we |i )?(?:do not|don't|will not|won't|never) (?:accept|merge|submit|open) {_WORK_THAT}([^.;:(]+))"
    rf"|(?:^{_WORK_THAT}(.{{2,80}}?) (?:will (?:not be (?:accepted|merged)|be (?:closed|rejected))|are not accepted))",
    re.I,
)
_ALL_FILES = re.compile(
    r"(?:(?:anything|any files?|(?:the )?(?:files|code)) (?:in|under|inside) |the )?`([^`]+)`(?: \w+)?"
)
_DESCRIBES_CURRENT_STATE = re.compile(r"\w (?:do not|don't) (?:support|implement|include)\b", re.I)
_ONE_AND_NOT_ANOTHER = re.compile(
    r"(?:always |only |we )?use [^,;]{2,60}?(?:[,;] (?:and )?(?:not|never)| instead of| rather than) (.+)", re.I
)
_DISCOURAGED = re.compile(
    r"\b(?:avoid(?: using)?|stay away from|moved away from"
    r"|(?:should not|shouldn't|no longer|stopped|stop|refrain from|can't|cannot|does not|doesn't) us(?:e|ing)"
    r"|prefer .{2,60}? (?:over|to)) (.+)"
    r"|^(.{2,40}?) (?:is|are) (?:deprecated|discouraged|not used)"
    rf"|^~~(.{{2,40}}?)~~|^(.{{2,40}}?) {CROSS_MARK}$",
    re.I,
)
# "No jQuery."
_BARE_BAN = re.compile(r"no ([^,;:.]{2,40})(?:$|[.;:!])", re.I)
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
_NOT_ASKING_FOR_IT = re.compile(
    r"\b(?:not|no|never|don't|without|stop\w*|prevent\w*|avoid\w*|remov\w+|drop\w*|forbid\w*|ban|disallow\w*|reject\w*"
    r"|fix\w*|document\w*|explain\w*|why|whether|should|detect\w*|warn\w*|lint\w*|tests?|docs?"
    r"|instead of|rather than)\b",
    re.I,
)
_ADOPT_VERBS = frozenset(
    map(stem, ["use", "add", "introduce", "install", "adopt", "accept", "support", "implement", "bring", "include"])
)
_EDIT_VERBS = frozenset(map(stem, ["edit", "modify", "change", "touch", "alter", "update", "rewrite"]))
_PREPOSITIONS_OF_USE = frozenset(["with", "in", "to", "via", "on", "into", "through"])
_DETERMINERS = ("a", "an", "the", "all", "new", "its", "their", "our")
_FILLER = frozenset(
    map(stem, ["new", "ever", "anywhere", "project", "repo", "repository", "codebase", "support", "additional"])
)


def forbids(sentence: str, block: ProseBlock, title: str) -> bool:
    """Return whether a rule's `sentence`, found in `block`, unconditionally forbids what the request's `title` asks."""
    prohibition = _parse_prohibition(sentence.replace("’", "'"), block)
    if not prohibition or _CONDITION.search(f"{block.lead_in} {block.text} {block.explanation}"):
        return False
    column_labels = [f"{name}: " for name in block.columns]
    if any(_has_narrowing_label(text, title) for text in (sentence, *column_labels)):
        return False
    verb, things = prohibition
    verb_stem = stem(verb.lower())
    # "Here" may mean only what the heading names.
    bans_a_product = verb_stem in _ADOPT_VERBS and things[:1].isupper() and "here" not in words(sentence)
    if not _section_covers_request(block, title, bans_a_product=bans_a_product):
        return False
    if verb_stem in _EDIT_VERBS and (protected := _ALL_FILES.fullmatch(things.strip())):
        return _asks_to_edit_path(protected[1].strip("/*"), title)
    return any(_asks_for(verb_stem, thing, title) for thing in _split_alternatives(things))


def _split_alternatives(things: str) -> list[str]:
    """Split a list of forbidden things, such as "Redis or Memcached for sessions", giving each the final qualifier."""
    first, *others = re.split(r",? (?:or|nor) |, ", things)
    # In "Redis for sessions or queues", what follows "or" is part of the qualifier.
    if not others or re.search(r" (?:for|in|on|to|from|with) ", first):
        return [first]
    *middle, last = others
    match = re.search(r" (?:for|in|on|to|from|with|inside|within) .*", last)
    qualifier = match[0] if match else ""
    return [first + qualifier, last, *(thing + qualifier for thing in middle)]


def discourages(sentence: str, block: ProseBlock, request_terms: set[str]) -> bool:
    """Return whether a rule's sentence forbids or advises against using something that the request mentions."""
    sentence = sentence.replace("’", "'")
    if prohibition := _parse_prohibition(sentence, block):
        verb, things = prohibition
        if stem(verb.lower()) not in _ADOPT_VERBS:
            return False
    elif advice := _CROSSED_OUT.match(sentence) or _DISCOURAGED.search(sentence):
        things = _CLAUSE_END.split(advice[advice.lastindex or 0])[0]
    else:
        return False
    for thing in re.split(r",? (?:or|nor|and) |, ", things):
        name = re.split(r" (?:for|in|on|to|from|with|as) ", thing)[0]
        if _PROPER_NAME.search(name) or name.isalnum():
            name_terms = set(terms(name)) - _FILLER
            if name_terms and name_terms <= request_terms:
                return True
    return False


def _parse_prohibition(sentence: str, block: ProseBlock) -> tuple[str, str] | None:
    """Return the verb and the object that a sentence forbids, such as ("use", "Redis"), or None."""
    if _DESCRIBES_CURRENT_STATE.search(sentence):
        return None
    is_crossed_out = bool(re.match(CROSS_MARK, sentence))
    sentence = _DECORATION.sub("", sentence)
    sentence = _WHOLE_PROJECT_PHRASE.sub(
        lambda scope: ", " if scope.start() and scope[0].endswith(", ") else "", sentence
    )
    if match := _REFUSED_WORK.match(sentence):
        return match[1] or match[3], match[2] or match[4]
    if (match := _ACTIVE_BAN.search(sentence)) and not re.match(r"(?:in|for|on|inside|within|during) ", sentence, re.I):
        return match[1], _CLAUSE_END.split(match[2])[0]
    if match := _PASSIVE_BAN.match(sentence):
        # "A and B are banned" bans each. "Using A and B is banned" may ban only the pair.
        bans_each = not match[1] and sentence[match.end(2) :].startswith((" are", " have"))
        return "use", (match[2].replace(" and ", " or ") if bans_each else match[2]) + (match[3] or "")
    if match := _LABELLED_BAN.fullmatch(sentence):
        return "use", _CLAUSE_END.split(match[1])[0] if match[1] else match[2]
    if match := _ONE_AND_NOT_ANOTHER.match(sentence):
        return "use", _CLAUSE_END.split(match[1])[0]
    # "❌ No rate limiting" may well name a fault, and the heading "No network" a situation.
    if not is_crossed_out and not block.is_heading and (match := _BARE_BAN.match(sentence)):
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


def _asks_to_edit_path(path: str, title: str) -> bool:
    """Return whether the request's title explicitly asks to edit `path` or something below it.

    That a file is ranked as likely to change is only a guess, and is not enough to block a request.
    """
    verbs = "edit|modify|change|update|rewrite|refactor|fix|patch"
    pattern = rf"(?:{verbs}) (?:[\w ]{{0,60}} in )?`?{re.escape(path)}(?:/|`|[,.]? |\.?$)"
    return bool(re.match(pattern, title, re.I))


def _has_narrowing_label(sentence: str, title: str) -> bool:
    """Return whether a label limits the rule to an area that the request does not mention.

    An example is "Tests: never use Redis". A table's first cell and a column's title count as labels.
    """
    label = _LABEL.match(sentence)
    if not label or set(terms(label[1])) & set(terms(title)) or _ACTIVE_BAN.search(label[1]):
        return False
    return bool(_ABOUT_TESTS_OR_EXAMPLES.search(label[1]) or _NARROWING_HEADING.search(label[1]))


def _section_covers_request(block: ProseBlock, title: str, *, bans_a_product: bool) -> bool:
    """Return whether the headings above a rule leave it general enough to apply to the request.

    Under "Testing", for example, "do not use Redis" is about tests only.
    """
    request_terms = set(terms(title))
    # A lone heading is the document's title only if it is in the first three lines.
    below_title = block.headings[1:] if len(block.headings) > 1 or block.heading_line <= 3 else block.headings
    if not block.has_title:  # The first of several sections, such as "Frontend", is no title.
        below_title += tuple(filter(_NARROWING_HEADING.search, block.headings[:1]))
    contexts = [*below_title, block.lead_in]
    is_about_tests_or_examples = _ABOUT_TESTS_OR_EXAMPLES.search(" ".join([*block.headings, block.lead_in]))
    unrelated_headings = [
        text for text in contexts if text and not _NEUTRAL_HEADING.search(text) and not request_terms & set(terms(text))
    ]
    # A heading that only sorts the rules by topic does not lift the ban of a product.
    return not is_about_tests_or_examples and not any(
        _NARROWING_HEADING.search(text) or not bans_a_product for text in unrelated_headings
    )


def _asks_for(verb: str, thing: str, title: str) -> bool:
    """Return whether the request's title asks to do `verb` (a stem) to `thing`, such as "Redis for sessions"."""
    name = re.split(r" (?:for|in|on|to|from|with|inside|within) ", thing)[0]
    name_stems = [term for term in terms(name) if term not in _FILLER]
    required_stems = {term for term in terms(thing) if term not in _FILLER}
    title_words = words(title)
    title_stems = [stem(word) for word in title_words]
    if not name_stems or not required_stems <= set(title_stems):
        return False
    if title.rstrip().endswith("?"):
        return False
    is_proper_name = bool(_PROPER_NAME.search(name))
    for start in range(len(title_stems)):
        end = start + len(name_stems)
        if title_stems[start:end] != name_stems:
            continue
        if _applies_verb(verb, title_words[:start], title_words[end:], is_proper_name):
            return True
    return False


def _applies_verb(verb: str, before: list[str], after: list[str], is_proper_name: bool) -> bool:
    """Return whether the request's words `before` and `after` a forbidden thing ask to do `verb` to it.

    `is_proper_name` says that the thing is a product or a path.
    """
    if _NOT_ASKING_FOR_IT.search(" ".join(before)):
        return False
    previous = next((word for word in reversed(before) if word not in _DETERMINERS), "")
    # In "log password resets", the password is not what is logged.
    ends_noun_phrase = not after or after[0] in STOP_WORDS or stem(after[0]) in _FILLER
    if verb not in _ADOPT_VERBS:
        return ends_noun_phrase and (stem(previous) == verb or {stem(previous), verb} <= _EDIT_VERBS)
    if stem(previous) in _ADOPT_VERBS or (previous == "for" and "support" in before):
        return ends_noun_phrase or is_proper_name
    if not before:  # The thing is itself the verb, as in "Rate-limit the login endpoint".
        return not is_proper_name and after[:1] in (["the"], ["all"], ["every"])
    # "Cache sessions in Redis" adopts Redis. "Move the sessions in Redis to Postgres" does not.
    return (
        is_proper_name
        and ends_noun_phrase
        and previous in _PREPOSITIONS_OF_USE
        and not {"to", "with"}.intersection(after)
    )
