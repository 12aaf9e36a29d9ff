import base64
import hashlib
import shutil
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodes.briefs.html import render_html
from state.brief import Brief, RepositoryState
from state.evidence import Evidence, Statement
from state.ranked import FileEntry, NewFile, Precedent, Sibling, SiblingUse
from state.scout import ScoutReport
from tests.support.cli import REQUEST, blueprint

PIECES = [
    "</samp></pre></figure>",
    "</title>",
    "</svg>",
    "</style>",
    "<!--",
    '"',
    "'",
    "<img src=x>",
    "<script>document.title='ran'</script>",
    "&lt;",
    " onclick=x ",
]
MARKUP = "".join(PIECES)


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(page)
        self.close()

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)

    @property
    def shape(self):
        return [(tag, list(attributes)) for tag, attributes in self.tags if tag != "wbr"]

    def files_with_stems(self, kind):
        return [attributes for _, attributes in self.tags if attributes.get("class") == kind]


def brief_with(text):
    """A brief with `text` in every place that comes from a repository, a page or a caller."""
    first, second = f"a{text}", f"b{text}"
    return Brief(
        run_id=text,
        request=f"x{text}\nmore",
        title=f"x{text}",
        created=text,
        repository=RepositoryState(commit=text),
        warnings=[text],
        decided=[text],
        answer=[Statement(text=text, evidence=[second])],
        scout=ScoutReport(
            root=text,
            files=[
                FileEntry(
                    path=first, role=f"a{text}", why=text, tests=[f"t{text}"], callers=[f"c{text}:3"], evidence=[first]
                ),
                FileEntry(path=second, role=f"b{text}", why=f"`x{text}`"),
            ],
            siblings=[
                Sibling(
                    name=text, path=first, line=1, places=[SiblingUse(path=first, line=1, role=f"a{text}")], given=True
                )
            ],
            precedents=[Precedent(commit=text, subject=text, files=[first, second])],
        ),
        evidence={
            first: Evidence(kind="file", path=first, lines=[7, 7], quote=text),
            second: Evidence(kind="web", url=f"javascript:{text}", retrieved=text, quote=text),
        },
    )


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join))
def test_no_text_adds_an_element_or_an_attribute(text):
    page = Parsed(render_html(brief_with(text)))

    assert page.shape == Parsed(render_html(brief_with("plain"))).shape
    assert f"{text}\n" in page.texts


def test_the_policy_allows_its_own_style_and_nothing_else():
    page = render_html(brief_with("plain"))

    style = page.partition("<style>")[2].partition("</style>")[0]
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    tags = Parsed(page).tags
    assert tags[3] == (
        "meta",
        {
            "http-equiv": "Content-Security-Policy",
            "content": f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'",
        },
    )
    assert not {"src", "href", "style"} & {name for _, attributes in tags for name in attributes}


def test_a_page_on_the_web_is_linked_and_hiding_characters_are_replaced():
    brief = brief_with("plain")
    brief.evidence["bplain"] = Evidence(kind="web", url="https://example.com/a?b=1&c=2", quote="safe\u202e\x1b[2J")

    page = Parsed(render_html(brief))

    assert ("a", {"href": "https://example.com/a?b=1&c=2", "rel": "noreferrer"}) in page.tags
    assert "safe\ufffd\ufffd[2J\n" in page.texts


def test_the_map_puts_the_siblings_places_beside_the_files_to_change():
    places = [
        SiblingUse(path="db/tool.py", line=4, role="model"),
        SiblingUse(path="ui/tools.vue", line=9, role="page", own=True),
    ]
    report = ScoutReport(
        files=[FileEntry(path="db/food.py", line=7, role="model", why="", sure=True)],
        siblings=[Sibling(name="Tool.on_hand", path="db/tool.py", line=4, places=places, given=True)],
        new_files=[NewFile(path="ui/foods.vue", like="ui/tools.vue")],
    )

    drawn = Parsed(render_html(Brief(run_id="1", request="x", scout=report)).partition('class="map"')[2])

    assert "model db/tool.py:4 db/food.py:7 page ui/tools.vue:9 ui/foods.vue" in " ".join("".join(drawn.texts).split())
    assert [len(drawn.files_with_stems(f"box {kind}")) for kind in ("place", "sure", "likely", "new")] == [2, 1, 0, 1]


@pytest.mark.parametrize("report", [None, ScoutReport(files=[FileEntry(path="a.py", role="", why="")])])
def test_with_no_sibling_there_is_no_map(report):
    assert 'class="map"' not in render_html(Brief(run_id="1", request="x", scout=report))


@pytest.fixture
def tab():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "Chromium is not on PATH; scripts/test-real installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program).new_page(viewport={"width": 1100, "height": 500})


@pytest.mark.slow
def test_in_chromium_a_citation_opens_its_quote(tab, shop, tmp_path):
    flags = ["--offline", "--format", "html", "--out", tmp_path / "brief.html"]
    done = blueprint(REQUEST, *flags, cwd=shop.path, process=True)  # Playwright runs an event loop in this one.
    assert done.returncode == 0, done.stderr
    complaints = []
    tab.on("console", complaints.append)
    tab.goto((tmp_path / "brief.html").as_uri())
    opened = tab.locator(":popover-open")
    assert opened.count() == 0

    tab.locator("tr", has_text="shop/refunds.py:4").first.get_by_role("button").click()

    assert "def refund(order):" in opened.inner_text()
    assert 0 < opened.bounding_box()["y"] < 400
    tab.keyboard.press("Escape")
    assert opened.count() == 0
    tab.set_viewport_size({"width": 360, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert complaints == []


@pytest.mark.slow
def test_in_chromium_markup_stays_text_and_the_policy_is_a_second_fence(tab, server):
    page = render_html(brief_with(MARKUP))
    server.routes["/brief"] = page
    server.routes["/unescaped"] = page.replace("<main>", "<main><img src=x><script>document.title='ran'</script>")

    tab.goto(f"{server.url}/brief")
    tab.locator("td").get_by_role("button").click()
    assert tab.locator(":popover-open samp").text_content() == f"{MARKUP}\n"
    assert tab.locator("script, img, [onclick]").count() == 0

    tab.goto(f"{server.url}/unescaped")
    assert tab.locator("script").count() == 1
    assert tab.title() != "ran"
    assert [path for path in server.paths if path != "/favicon.ico"] == ["/brief", "/unescaped"]
