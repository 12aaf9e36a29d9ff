"""Every check, in the order in which it is shown."""

from pathlib import Path

from configs.agents import load_agents
from configs.errors import BlueprintError
from configs.folders import user_cache_folder
from configs.options import Options
from graphs.blueprint.health.check import Check
from graphs.blueprint.health.machine import check_embeddings, check_folder, check_git, check_sqlite
from graphs.blueprint.health.sources import check_sources
from nodes.common.event_loop import run_coroutine
from nodes.common.masking import mask
from nodes.scout.intake import settings_for


def examine(flags: Options) -> list[Check]:
    warnings: list[str] = []
    options = settings_for(flags, {}, warnings).options
    agents = load_agents(options.agents)
    checks = [
        check_git(Path(options.repo) if options.repo else None),
        check_sqlite(),
        check_folder("state folder", Path(options.state_dir or "."), "choose another with --state-dir"),
        check_folder("cache folder", user_cache_folder(), "set XDG_CACHE_HOME"),
        *(Check("warning", "settings", warning) for warning in warnings),
        Check("ok", "agents", f"{agents.origin}: {', '.join(worker.name for worker in agents.workers)}"),
        *(Check("warning", "agents", warning) for warning in agents.warnings),
        *run_coroutine(check_sources(options)),
        check_embeddings(options),
        _check_model(options),
    ]
    return [check._replace(detail=mask(check.detail)) for check in checks]


def _check_model(options: Options) -> Check:
    if not options.model:
        return Check("off", "model", "the rules do every step; add --model PROVIDER:NAME, or set BLUEPRINT_MODEL")
    if options.offline:
        return Check("off", "model", "not asked, because of --offline")
    from nodes.readers.models.probe import probe

    try:
        return Check("ok", "model", probe(options.model))
    except BlueprintError as error:
        return Check("failed", "model", str(error))
