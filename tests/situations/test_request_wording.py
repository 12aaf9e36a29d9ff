import pytest

from configs.options import Options
from configs.settings import Settings
from nodes.common.evidence import EvidenceLog
from nodes.common.request_parser import parse_request
from nodes.repository.repository import Repository
from nodes.research.decision import read_signals
from nodes.research.topics import LibraryTopics
from nodes.scout.survey import survey

NOTES = {
    "pyproject.toml": '[project]\nname = "notes"\nrequires-python = ">=3.11"\ndependencies = ["click==8.1.7"]\n',
    ".python-version": "3.11\n",
    "notes/cli.py": "import click\n\n\n@click.command()\ndef main():\n    pass\n",
    "notes/migrations.py": 'def migrate(db):\n    """Upgrade the tables."""\n\n\ndef upgrade(db):\n    migrate(db)\n',
    "package.json": '{"dependencies": {"vite": "5.0.0"}}\n',
    "web/package.json": '{"dependencies": {\n"vite": "5.0.0"}}\n',
    "web/package-lock.json": '{"packages": {"node_modules/vite": {\n"version": "5.0.0",\n"integrity": "sha512-a/qr+Zx"}}}\n',
}


@pytest.fixture
def scout(git_repo, tmp_path):
    git_repo.commit(NOTES)
    return lambda text: survey(parse_request(text), Repository(git_repo.path), Settings(), tmp_path, EvidenceLog())


@pytest.mark.parametrize(
    "text",
    [
        "Please upgrade click to 8.2",
        "migrate click to 8.2",
        "Could you update `click` from 8.1 to 8.2?",
        "chore(deps): bump Click to v8.2.",
    ],
)
def test_ranking_and_research_see_the_same_upgrade(scout, text):
    report = scout(text)
    topics = LibraryTopics(text, None, report).upgrades(parse_request(text))

    assert [(file.path, file.line) for file in report.files] == [("pyproject.toml", 4), ("notes/cli.py", 1)]
    assert [(topic.package, topic.version) for topic in topics] == [("click", "8.2")]


def test_an_upgrade_of_the_runtime_lists_the_files_that_state_its_version(scout):
    files = scout("Upgrade Python to 3.13").files

    assert [(file.path, file.line) for file in files] == [("pyproject.toml", 3), (".python-version", 1)]


def test_an_upgrade_starts_in_the_folder_that_it_names(scout):
    assert scout("Bump vite from 5.0.0 to 6.0.0 in /web").files[0].path == "web/package.json"


def test_an_upgrade_of_two_packages_lists_the_manifests_of_both(scout):
    paths = [file.path for file in scout("Upgrade click to 9 and vite to 6").files]

    assert paths == ["pyproject.toml", "package.json", "web/package.json", "notes/cli.py"]


@pytest.mark.parametrize(
    "text",
    [
        "Which library should I use to generate QR codes?",
        "What is the best library to migrate tables?",
        "Add QR codes",
        "Where are QR codes made?",
    ],
)
def test_neither_a_choice_of_library_nor_a_hash_in_a_lock_file_lists_files(scout, text):
    assert scout(text).files == []


@pytest.mark.parametrize("label", ["'Payment'", '"Payment"', "“Payment”", "`Payment`", "Payment"])
def test_the_text_of_a_label_is_no_risk(label):
    assert read_signals(parse_request(f"Align the label called {label} to the left"), Options()).topic_risk != "high"


def test_apostrophes_do_not_hide_a_risk():
    assert read_signals(parse_request("Don't log the user's password in admins' view"), Options()).topic_risk == "high"
