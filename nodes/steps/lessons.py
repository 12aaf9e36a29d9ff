"""Resolve the toolbox, and find the team's lessons that bear on the request."""

import asyncio

from nodes.common.wording import counted
from nodes.steps.work import Update, working
from nodes.team.lessons import read_team
from state.run import RunState


async def lessons(state: RunState) -> Update:
    async with working("lessons", state) as work:
        options = state.settings.options
        if options.ask:
            return work.finish("off")
        repository = work.services.repository
        team = await asyncio.to_thread(
            read_team, state.parsed, repository, state.scout, options.tech_stack, work.ledger
        )
        summary = counted(len(team.lessons), "lesson")
        return work.finish(summary, toolbox=team.toolbox, lessons=team.lessons, skill_content=team.skill_content)
