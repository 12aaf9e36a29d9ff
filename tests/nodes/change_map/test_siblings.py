"""What the map says of a sibling must be true, and it says nothing without exact evidence."""

import pytest

from nodes.change_map.change_map import SearchHints, map_change
from nodes.code.indexing import open_index
from nodes.common.evidence import EvidenceLog
from nodes.common.request_parser import parse_request
from nodes.repository.repository import Repository
from state.ranked import AgentChoices
from tests.support.cli import brief_of
from tests.support.scouted import in_words

INTEGRATIONS = {
    f"app/integration/{name}/{name}.py": "def send(entry):\n    pass\n"
    for name in ("pinboard", "wallabag", "apprise", "ntfy")
}
LOCALES = {f"app/locales/{code}.json": '{"save": "Save"}\n' for code in ("cs", "de", "en", "fr", "it", "nl")}
STORED = {
    "app/models.py": "class Bookmark(Model):\n    title = CharField()\n    unread = BooleanField()\n\n\n"
    'class Search:\n    SORT_ADDED_ASC = "added_asc"\n    SORT_TITLE_ASC = "title_asc"\n    title = ""\n',
    "app/migrations/0001_start.py": 'CreateModel("Bookmark", ["title", "unread"])\n',
}
LANGUAGE = {
    "app/settings.py": "class Settings:\n    language = ''\n    theme = ''\n    zone = ''\n",
    "app/middleware.py": "def localize(settings):\n    activate(settings.language)\n",
    ".gitattributes": "*.vue linguist-language=HTML\n",
    ".github/workflows/scan.yml": "jobs:\n  scan:\n    language: python\n",
}
SNIPPET = {"app/snippet.py": "class Snippet:\n    language = ''\n    source = ''\n"}


@pytest.fixture
def ask(git_repo, tmp_path):
    def asking(text, *like):
        repository, evidence_log = Repository(git_repo.path), EvidenceLog()
        with open_index(repository, tmp_path, evidence_log) as indexed:
            return in_words(
                map_change(parse_request(text), indexed, evidence_log, SearchHints(AgentChoices(like=list(like))))
            )

    return asking


def new_paths(found):
    return [file.path for file in found.new_files]


@pytest.mark.parametrize(
    "text", ["Add a Gotify integration", "add a gotify integration", "add an integration for gotify"]
)
def test_a_new_name_joins_the_family_that_the_request_names(ask, git_repo, text):
    git_repo.commit(INTEGRATIONS)
    assert new_paths(ask(text)) == ["app/integration/gotify/gotify.py"]


@pytest.mark.parametrize(
    ("text", "siblings"),
    [("Send an entry to gotify", 1), ("Send an unsaved entry", 0), ("Send an entry to Gotify, Kafka and Mqtt", 0)],
)
def test_a_new_name_joins_the_family_that_a_top_file_registers(ask, git_repo, text, siblings):
    sender = "def send_entry(entry):\n    return [pinboard, wallabag, apprise, ntfy]\n"
    git_repo.commit(INTEGRATIONS | {"app/send.py": sender})
    assert len(ask(text).siblings) == siblings


def test_a_new_name_joins_files_with_a_common_affix(ask, git_repo):
    names = ("Gator", "Huabao", "Meitrack", "Suntech")
    git_repo.commit({f"src/{name}Protocol.java": f"class {name}Protocol {{}}\n" for name in names})
    git_repo.commit({f"src/Tracker{name}.java": f"class Tracker{name} {{}}\n" for name in ("Client", "Server", "Pool")})
    assert new_paths(ask("Support Maxtrack trackers with the MaxPb protocol")) == ["src/MaxPbProtocol.java"]


def test_the_word_for_the_family_stays_in_the_new_files_name(ask, git_repo):
    stems = ("HuabaoFrame", "HuabaoProtocol", "MeitrackProtocol", "SuntechProtocol")
    git_repo.commit({f"protocol/{stem}Decoder.java": f"class {stem}Decoder {{}}\n" for stem in stems})
    assert "protocol/MaxPbProtocolDecoder.java" in new_paths(ask("Support the MaxPb protocol"))


@pytest.mark.parametrize("text", ["Preview AVIF pictures attached to an issue", "Preview an AVIF attachment"])
def test_a_new_name_does_not_join_files_with_ordinary_names(ask, git_repo, text):
    names = ("edit", "file", "image", "other", "show", "upload")
    git_repo.commit({f"views/attachments/{name}.html": "<p>Preview</p>\n" for name in names})

    assert ask(text).siblings == []


def test_a_new_locale_has_a_sibling_but_no_file_named_for_its_language(ask, git_repo):
    git_repo.commit(LOCALES | INTEGRATIONS)
    found = ask("Add a Russian locale")
    assert found.siblings[0].family.name == "app/locales/*.json"
    assert found.new_files == []


@pytest.mark.parametrize(
    "text",
    [
        "Upgrade Django to 5.1",
        "Fix the Gotify integration",
        "Is there a Gotify integration?",
        "Add a Pinboard integration",
        "Add a faster integration",
        "Add a weekly digest",
    ],
)
def test_other_requests_have_no_sibling_and_no_new_file(ask, git_repo, text):
    git_repo.commit(INTEGRATIONS | LOCALES | STORED | {"requirements.txt": "Django==5.0\n"})
    found = ask(text)
    assert found.siblings == []
    assert found.new_files == []


@pytest.mark.parametrize(
    ("text", "like", "expected"),
    [
        ("Add a rating", "Bookmark.unread", ["app/migrations/<name>.py"]),
        ("Sort by domain", "SORT_ADDED_ASC", []),
        ("Search by domain", "Search.title", []),
        ("Fix the rating", "Bookmark.unread", []),
    ],
)
def test_only_one_more_stored_field_needs_a_migration(ask, git_repo, text, like, expected):
    git_repo.commit(STORED)
    assert new_paths(ask(text, like)) == expected


def test_each_place_has_the_spelling_that_its_file_has(ask, git_repo):
    git_repo.commit({"app/keys.py": 'PREF_PAGE = "prefPage"\n', "res/prefs.xml": '<item key="prefPage"/>\n'})
    found = ask("Remember the zoom", "PREF_PAGE")
    assert {place.path: place.spelling for place in found.siblings[0].places} == {
        "app/keys.py": "PREF_PAGE",
        "res/prefs.xml": "prefPage",
    }
    assert [file.path for file in found.files if "`PREF_PAGE`" in file.why and file.path.endswith(".xml")] == []


def test_a_file_that_is_only_named_for_the_sibling_has_no_lines(ask, git_repo):
    git_repo.commit(INTEGRATIONS)
    [place] = ask("Add Gotify", "pinboard").siblings[0].places
    assert place.lines == []


def test_every_line_and_file_is_counted(ask, git_repo):
    users = {f"app/use_{number}.py": "print(PAGE_SIZE)\n" for number in range(160)}
    git_repo.commit(users | {"app/keys.py": "PAGE_SIZE = 1\n" + "print(PAGE_SIZE)\n" * 250})
    places = ask("Limit the depth", "PAGE_SIZE").siblings[0].places
    assert len(places) == 161
    assert len(places[0].lines) == 251


def test_a_field_named_with_a_plain_word_is_not_found_in_ci_files(ask, git_repo):
    git_repo.commit(LANGUAGE)
    [sibling] = ask("Activate a date format in the middleware", "language").siblings
    assert sibling.name == "Settings.language"
    assert [place.path for place in sibling.places] == ["app/settings.py", "app/middleware.py"]


@pytest.mark.parametrize(
    ("like", "expected"),
    [
        ("language", ["The places are those of `Settings.language`. Did `--like` mean `Snippet.language` instead?"]),
        ("Settings.language", []),
    ],
)
def test_a_name_that_several_owners_define_raises_a_question(git_repo, like, expected):
    git_repo.commit(LANGUAGE | SNIPPET)
    report = brief_of("scout", "Add a date format to the settings", "--like", like, "--repo", git_repo.path)["scout"]
    assert [question for question in report["open_questions"] if "--like" in question] == expected


@pytest.mark.parametrize("earlier", ["class Tool:\n    colour_code = 1\n", "class Food:\n    colour = 1\n"])
def test_a_commit_that_added_a_longer_name_or_a_namesake_did_not_add_the_sibling(ask, git_repo, earlier):
    git_repo.commit({"app/models.py": "import os\n"})
    wrong = git_repo.commit({"app/models.py": f"import os\n{earlier}"})
    git_repo.commit({"app/models.py": f"import os\n{earlier}class Pot:\n    colour = 1\n    size = 1\n"})
    assert ask("Add a weight", "Pot.colour").siblings[0].added_by != wrong


def test_a_commit_that_split_a_member_off_did_not_add_it(ask, git_repo):
    git_repo.commit(INTEGRATIONS | {"app/senders.py": "import os\nclass Zulip: ...\n"})
    git_repo.commit({"app/senders.py": "import os\n", "app/integration/zulip/zulip.py": "class Zulip: ...\n"}, "Zulip")
    assert ask("Add Gotify", "app/integration/zulip").siblings[0].added_by is None


def test_unmatched_phrases_in_a_script_without_spaces_are_the_requests_own(ask, git_repo):
    git_repo.commit({f"app/step_{number}.py": f"def stir_{number}(food): ...\n" for number in range(41)})
    assert ask("stir 赛车圈速，轮胎压力").unmatched == ["赛车圈速", "轮胎压力"]


@pytest.mark.parametrize(("like", "offered"), [("Bookmark.unread", True), ("SORT_ADDED_ASC", False)])
def test_the_command_for_a_migration_is_offered_only_for_a_stored_field(git_repo, like, offered):
    git_repo.commit(STORED | {"requirements.txt": "Django==5.0\n", "manage.py": "import django\n"})
    report = brief_of("scout", "Add a domain to bookmarks", "--like", like, "--repo", git_repo.path)["scout"]
    assert any("makemigrations" in each["command"] for each in report["commands"] if each["relevant"]) == offered
