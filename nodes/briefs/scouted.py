"""The scout alone, with no graph, checkpoint or network."""

from pathlib import Path

from configs.options import Options
from nodes.briefs.scout_part import brief_of_scout
from nodes.briefs.sentences import write_sentences
from nodes.common.embeddings import load_model
from nodes.common.evidence.ledger import Ledger
from nodes.scout.intake import repository_of, take_in
from nodes.scout.survey import survey
from state.brief import Brief
from state.research import Sent
from state.stores.layout import Layout


def scout_alone(text: str, flags: Options) -> Brief:
    intake = take_in(text, flags)
    options, scout = intake.settings.options, intake.settings.research.scout
    scout.enabled = True  # Asking for the scout outranks a config file.
    scout.timeout_seconds = min(scout.timeout_seconds, options.time_limit or scout.timeout_seconds)
    sent: list[Sent] = []
    if options.semantic:
        load_model(offline=options.offline, on_sent=sent.append)
    repository = repository_of(intake.settings)
    assert repository
    layout, ledger = Layout(Path(options.state_dir or ".")), Ledger(warnings=intake.warnings)
    report = survey(intake.request, repository, intake.settings, layout.scout, ledger)
    write_sentences(report)
    return brief_of_scout(intake, repository, report, layout, ledger, list({each.host: each for each in sent}.values()))
