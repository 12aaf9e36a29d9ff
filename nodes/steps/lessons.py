"""The `lessons` step."""

import asyncio

from nodes.common.wording import counted
from nodes.steps.context import Update, step_context
from nodes.team.lessons import read_team
from state.run import RunState


async def lessons(state: RunState) -> Update:
    """Find the team's recorded lessons, and its preferred tools and skills, that are relevant to the request."""
    async with step_context("lessons", state) as context:
        options = state.settings.options
        if options.ask:
            return context.finish("off")
        repository = context.services.repository
        team = await asyncio.to_thread(
            read_team, state.parsed, repository, state.scout, options.tech_stack, context.evidence_log
        )
        summary = counted(len(team.lessons), "lesson")
        return context.finish(summary, toolbox=team.toolbox, lessons=team.lessons, skill_content=team.skill_content)
