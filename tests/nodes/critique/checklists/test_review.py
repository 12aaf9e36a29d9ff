import pytest

from state.research import Finding, TopicResult

REQUEST = "Rate-limit the login endpoint"
LIMITER = "The project already depends on `slowapi` (`pyproject.toml:3`): can that library enforce this limit?"
ADDRESS = (
    "The project locks `uvicorn` 0.30.1, which can take a client's address from `X-Forwarded-For`: "
    "is the limit per address, and if so, which proxies are trusted?"
)
SHOP = {
    "pyproject.toml": '[project]\nname = "shop"\ndependencies = ["fastapi>=0.100", "slowapi"]\n',
    "uv.lock": 'version = 1\n[[package]]\nname = "fastapi"\nversion = "0.115.0"\n[[package]]\nname = "uvicorn"\nversion = "0.30.1"\n',
    "app/login.py": '@router.post("/login")\ndef login(form): ...\n',
}


def texts(result):
    return [item.text for item in result.items]


def test_an_item_asks_a_package_that_is_locked_indirectly_and_cites_its_answer(reviewed):
    def research(topics):
        return [
            TopicResult(**topics[0].model_dump(), status="answered", findings=[Finding(text="…", evidence=["answer"])])
        ]

    result = reviewed(REQUEST, SHOP, research=research)

    assert result.questions == [LIMITER, ADDRESS]
    assert [(topic.package, topic.version) for topic in result.topics] == [("uvicorn", "0.30.1")]
    assert result.places(result.items[0]) == ["pyproject.toml:3"]
    assert result.places(result.items[1])[-1] == "answer"


@pytest.mark.parametrize(
    ("decided", "left"),
    [
        ("Use the existing limiter", [ADDRESS]),
        ("Trust X-Forwarded-For", [LIMITER]),
        ("Five attempts a minute", [LIMITER, ADDRESS]),
    ],
)
def test_a_decision_settles_only_the_question_that_it_answers(reviewed, decided, left):
    assert reviewed(REQUEST, SHOP, [decided]).questions == left


def test_the_request_answers_by_stating_and_not_by_asking(reviewed):
    assert reviewed(f"{REQUEST}, per account", SHOP).questions == [LIMITER]
    assert reviewed(f"{REQUEST}. Is per account enough?", SHOP).questions == [LIMITER, ADDRESS]


@pytest.mark.parametrize("text", ["Show the author of each post", "Where is the login rate limited?"])
def test_another_kind_of_request_raises_nothing(reviewed, text):
    assert reviewed(text, SHOP).items == []


@pytest.mark.parametrize("text", ["How should we do rate limiting here?", "Let users upload a résumé"])
def test_a_word_in_the_code_or_in_a_deployment_file_establishes_nothing(reviewed, text):
    files = {
        "app/upload.ts": "export const emojiMaxFileSize = 1000\nexport function upload() { rateLimit() }\n",
        "compose.yml": "services:\n  proxy:\n    image: traefik:3\n",
    }

    assert reviewed(text, files).items == []


def test_what_recent_features_also_changed_is_a_gap(reviewed, git_repo):
    for number in range(4):
        catalogues = {f"i18n/{language}.json": f'{{"n": {number}}}' for language in ["en", "de", "fr"]}
        latest = git_repo.commit({"basket.py": f"def basket(): return {number}\n"} | catalogues, f"Add thing {number}")
    git_repo.commit({"basket.py": "def basket(): ...\n"}, "Add a thing with no text")

    result = reviewed("Add coupons to the basket", {})

    assert texts(result) == [
        "Translations: 4 of the last 5 feature commits to `basket.py` also changed files in `i18n/`."
    ]
    assert result.places(result.items[0]) == [f"commit {latest[:8]}"]
    git_repo.git("rm", "-r", "i18n")
    assert reviewed("Add coupons to the basket", {}).items == []


def test_a_file_is_counted_only_for_the_commits_that_changed_it(reviewed, git_repo):
    for number, page in enumerate(["other", "guide", "guide", "guide"]):
        git_repo.commit({"basket.py": f"def basket(): return {number}\n", f"docs/{page}.md": f"{number}\n"}, "Add one")

    assert texts(reviewed("Add coupons to the basket", {})) == [
        "Docs: 3 of the last 4 feature commits to `basket.py` also changed `docs/guide.md`."
    ]
