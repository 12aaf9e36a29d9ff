"""What every step does around its own work: getting the services, reporting progress, and recording the visit."""

import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from langgraph.config import get_stream_writer
from pydantic_core import to_jsonable_python

from nodes.common.evidence import Ledger
from nodes.common.request_parser import parse_request
from nodes.steps.services import Services, release_services, services_for
from state.metrics import ModelUsage, Progress
from state.run import Assignment, RunState, StepNotes, Visit, notes_key

Update = dict[str, Any]

logger = logging.getLogger("blueprint")


@dataclass
class Work:
    step: str
    services: Services
    part: object = ""
    """Tells this visit's notes from those of the step's other visits."""

    topic: str = ""
    ledger: Ledger = field(default_factory=Ledger)
    started: float = field(default_factory=time.time)

    def begin(self) -> None:
        self.started = time.time()
        announce(Progress(step=self.step, topic=self.topic, done=False))

    def finish(self, summary: str, *, failed: bool = False, **changes: Any) -> Update:
        """The step's update, as plain JSON."""
        announce(Progress(step=self.step, topic=self.topic, done=True, summary=summary, failed=failed))
        ledger = self.ledger
        notes = StepNotes(warnings=ledger.warnings, not_covered=ledger.not_covered, shortfalls=ledger.shortfalls)
        common = {
            "evidence": ledger.evidence,
            "notes": {notes_key(self.step, self.part): notes},
            "visits": [self.visit(self.services.judgement.take_usage())],
        }
        update: Update = to_jsonable_python({"step_summary": summary} | changes | common)
        return update

    def visit(self, usage: ModelUsage) -> Visit:
        elapsed, sent = round((time.time() - self.started) * 1000), list(self.services.http.sent)
        return Visit(
            step=self.step, topic=self.topic, started=self.started, duration_ms=elapsed, usage=usage, sent=sent
        )


@asynccontextmanager
async def working(step: str, state: RunState | Assignment, part: object = "", topic: str = "") -> AsyncIterator[Work]:
    """A topic's work begins when its turn comes; any other begins at once."""
    if not state.parsed.title:  # Runs of earlier versions stored only the request's text.
        state.parsed = parse_request(state.parsed.text)
    try:
        work = Work(step, await services_for(state.settings, state.parsed), part, topic)
        if not topic:
            work.begin()
        yield work
    except BaseException:
        await release_services(state.settings)  # The run ends here, and `report` will not come to do it.
        raise


def announce(progress: Progress) -> None:
    get_stream_writer()(progress.model_dump())
