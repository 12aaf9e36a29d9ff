"""A model's help to the scout: more words to search for, and a better order of the files found."""

import logging
import re

from pydantic import BaseModel

from nodes.common.evidence.ledger import Ledger
from nodes.common.words import terms, words
from nodes.readers.facts import Facts, Ids
from nodes.readers.models.prompts import as_data
from nodes.readers.models.shapes import many, one_of, record, text
from nodes.readers.panel import Panel
from nodes.readers.situation import request_of
from state.evidence import Statement
from state.run import RunState
from state.scout import ScoutReport

MOST_TERMS = 5
_LEADING_FILES = 3

_TERM = re.compile(r"[\w-]{2,30}(?: [\w-]{2,30})?")

logger = logging.getLogger("blueprint")


class _Terms(BaseModel):
    terms: list[str]


class _Order(BaseModel):
    files: Ids


async def search_terms(panel: Panel, state: RunState) -> list[str]:
    prompt = panel.prompts.prompt("search_terms", "", request=as_data(request_of(state)), most=str(MOST_TERMS))
    reply = await panel.model.value(prompt, record(terms=many(text(40), MOST_TERMS)), _Terms)
    said = set(terms(state.parsed.searched))
    # As plain words, since the scout takes an identifier for a name that the user means to the letter.
    offered = (" ".join(words(term)) for term in reply.terms if _TERM.fullmatch(term.strip()))
    added = list(dict.fromkeys(term for term in offered if not said.issuperset(terms(term))))[:MOST_TERMS]
    logger.debug("the model adds to the scout's terms: %s", ", ".join(added) or "nothing")
    return added


async def rerank(panel: Panel, state: RunState, report: ScoutReport, ledger: Ledger) -> ScoutReport:
    """The model's choices go first. No file is added or lost, and those that stand clearly on top stay there."""
    paths = {f"{file.path} ({file.role}): {file.why}": file.path for file in report.files}
    described = zip(paths, report.files, strict=True)
    facts = Facts("F", ledger.evidence, (Statement(text=line, evidence=file.evidence[:1]) for line, file in described))
    if len(facts) < 2:
        return report
    prompt = panel.prompts.prompt("rerank", "", request=as_data(request_of(state)), files=facts.shown(8000))
    reply = await panel.model.value(prompt, record(files=many(one_of(facts.by_id), len(facts))), _Order)
    order = [paths[facts.by_id[name].text] for name in reply.files if name in facts.by_id]
    order += [file.path for file in report.files]
    leading = report.files[:_LEADING_FILES] if report.confident else []
    files = sorted(report.files, key=lambda file: (file not in leading, order.index(file.path)))
    logger.debug("the model orders the files: %s", ", ".join(file.path for file in files))
    return report.model_copy(update={"files": files})
