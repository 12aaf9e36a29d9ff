"""The scout alone, with no graph, checkpoint or network."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from configs.options import Options
from nodes.common.evidence.ledger import Ledger
from nodes.repository.repository import Repository
from nodes.scout.intake import repository_of, take_in
from nodes.scout.survey import survey
from state.stores.layout import Layout

if TYPE_CHECKING:
    from state.brief import Brief


def scout_alone(text: str, flags: Options) -> "Brief":
    intake = take_in(text, flags)
    options, scout = intake.settings.options, intake.settings.research.scout
    scout.enabled = True  # Asking for the scout outranks a config file.
    scout.timeout_seconds = min(scout.timeout_seconds, options.time_limit or scout.timeout_seconds)
    if options.semantic:
        from nodes.common.embeddings import load_model

        load_model(offline=options.offline)
    repository = repository_of(intake.settings)
    assert repository
    layout, ledger = Layout(Path(options.state_dir or ".")), Ledger(warnings=intake.warnings)
    report = survey(
        intake.request, repository, intake.settings, layout.scout, ledger, meanwhile=lambda: _prepare(repository)
    )
    from nodes.briefs.scout_part import brief_of_scout

    return brief_of_scout(intake, repository, report, layout, ledger)


def _prepare(repository: Repository) -> None:
    """What only the end needs."""
    repository.ask_if_dirty()
    for module in ("scout_part", "recon", "markdown"):
        import_module(f"nodes.briefs.{module}")
