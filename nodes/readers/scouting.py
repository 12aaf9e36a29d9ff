"""A model's help to the scout: more words to search for."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel

from nodes.common.words import terms
from nodes.readers.models.prompts import as_data
from nodes.readers.models.shapes import many, record, text
from nodes.readers.panel import Panel
from nodes.readers.situation import request_of
from nodes.repository.kinds import language_of
from state.run import RunState

MOST_TERMS = 7
_FOLDERS_SHOWN = 50

_TERM = re.compile(r"[\w-]{2,40}(?: [\w-]{2,30})?")

logger = logging.getLogger("blueprint")


class _Terms(BaseModel):
    terms: list[str]


async def search_terms(panel: Panel, state: RunState, paths: Sequence[str]) -> list[str]:
    counts = Counter("/".join(path.split("/")[:-1][:2]) for path in paths if language_of(path))
    folders = " ".join(sorted(folder for folder, _ in counts.most_common(_FOLDERS_SHOWN)))
    prompt = panel.prompts.prompt(
        "search_terms", "", request=as_data(request_of(state)), folders=as_data(folders), most=str(MOST_TERMS)
    )
    reply = await panel.model.value(prompt, record(terms=many(text(40), MOST_TERMS)), _Terms)
    said = set(terms(state.parsed.searched))
    offered = (term.strip() for term in reply.terms if _TERM.fullmatch(term.strip()))
    added = list(dict.fromkeys(term for term in offered if not said.issuperset(terms(term))))[:MOST_TERMS]
    logger.debug("the model adds to the scout's terms: %s", ", ".join(added) or "nothing")
    return added
