"""Research one topic."""

import asyncio
from pathlib import Path

from nodes.common.wording import counted, one_line, printable
from nodes.research.researcher import Inquiry
from nodes.steps.work import Update, working
from state.run import Assignment
from state.stores.files import safe_name, timestamp, write_atomically


async def research(state: Assignment) -> Update:
    assignment = Assignment.model_validate(state)
    topic = assignment.topic
    label = one_line(": ".join(filter(None, [topic.package, topic.subject])) or topic.question, 60)
    async with working("research", assignment, topic.id, label) as work:
        services = work.services
        sources = await services.sources(assignment.scout)
        # LangGraph's own max_concurrency would hold finished branches back from the checkpoint.
        async with services.researchers:
            work.begin()
            inquiry = services.inquiry(topic, services.agents.worker_for(topic.worker), sources, work.ledger)
            inquiry.note(f"starts on: {topic.question}")
            log = await asyncio.to_thread(
                lambda: services.layout.logs / f"researcher_{safe_name(label)}_{timestamp()}.log"
            )
            await asyncio.to_thread(_write_log, log, inquiry)
            result = await inquiry.conclude(services.judgement.research(inquiry))
            await asyncio.to_thread(_write_log, log, inquiry)
        if (
            result.status == "deferred"
            and services.settings.options.offline
            and not assignment.settings.options.offline
        ):
            # Only this attempt is offline, so the topic stays open for the next.
            result.status = "failed"
            work.ledger.mark_partial(f"Research on {label} waits for a resume without --offline.")
        outcome = counted(len(result.findings), "finding") if result.findings else result.status
        summary = f"{outcome}: {result.cause}" if result.cause else outcome
        return work.finish(summary, failed=result.status == "failed", results={topic.id: result})


def _write_log(path: Path, inquiry: Inquiry) -> None:
    write_atomically(path, printable("\n".join(inquiry.trail)) + "\n", durable=False)
