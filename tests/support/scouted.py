"""A small shop with a chain of calls, and the scout run on it in this process."""

from configs.options import Options
from configs.settings import ResearchSettings, ScoutSettings, Settings
from nodes.briefs.scout_brief import scout_alone
from nodes.briefs.sentences import write_sentences
from nodes.common.evidence import EvidenceLog
from nodes.common.request_parser import parse_request
from nodes.repository.repository import Repository
from nodes.scout.survey import survey
from state.scout import ScoutReport

CHECKOUT = {
    "requirements.txt": "fastapi==0.110.0\n",
    "shop/__init__.py": "",
    "shop/main.py": "from shop.routes import router\n\napp = router\n",
    "shop/routes.py": (
        "from shop import orders\n\nrouter = APIRouter()\n\n\n"
        '@router.post("/basket/checkout")\ndef checkout(basket):\n    return orders.place_order(basket)\n'
    ),
    "shop/orders.py": "from .pricing import total_price\n\n\ndef place_order(basket):\n    return total_price(basket)\n",
    "shop/pricing.py": "from shop.tax import round_vat\n\n\ndef total_price(basket):\n    return round_vat(sum(basket))\n",
    "shop/tax.py": "def round_vat(amount):\n    return round(amount * 1.2, 2)\n",
    "admin/reports.py": "from shop.tax import round_vat\n\n\ndef yearly(amounts):\n    return [round_vat(a) for a in amounts]\n",
    "tests/test_tax.py": "from shop.tax import round_vat\n\n\ndef test_rounding():\n    assert round_vat(1) == 1.2\n",
    "tests/helpers.py": 'def buy(client):\n    return client.post("/api/basket/checkout")\n',
}


def scouted(git_repo, text, **flags):
    """Run the scout alone on a repository with the request `text`, and return its brief."""
    return scout_alone(text, Options(repo=str(git_repo.path), state_dir=str(git_repo.path.parent / "state"), **flags))


def surveyed(git_repo, text, scout_settings, **flags):
    """Run the scout with settings that may be outside a config file's limits, and return its report and evidence_log."""
    evidence_log, folder = EvidenceLog(), git_repo.path.parent / "index"
    folder.mkdir(exist_ok=True)
    scout = ScoutSettings().model_copy(update=scout_settings)
    settings = Settings(research=ResearchSettings(scout=scout), options=Options(**flags))
    report = survey(parse_request(text), Repository(git_repo.path), settings, folder, evidence_log)
    write_sentences(report)
    return report, evidence_log


def in_words(found):
    """Write the sentences of the findings that one part of the scout gave, in place."""
    write_sentences(ScoutReport(**dict(found)))
    return found


def said(brief):
    """Return the text of each of the scout's observations in a brief."""
    return [statement.text for statement in brief.scout.observations]


def matched(brief):
    """Return the lines that the scout matched in a brief, by path."""
    return {match.path: match.lines for match in brief.scout.matches}
