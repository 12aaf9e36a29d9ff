import json

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from nodes.briefs.citations import finalize_citations
from nodes.briefs.formats import FORMATS, render
from state.brief import Brief
from state.evidence import Evidence

HOSTILE = [
    "```\n# Heading\n```",
    "~~~~",
    "![x](http://example.com/a.png)",
    "[x](javascript:1)",
    "<img src=x>",
    "<!--",
    "\x1b]0;title\x07\x9b2J",
    "\u202e",
    "a | b",
    "`",
    "``",
    "\\",
    "\n",
    "# ",
    "1. ",
    "> ",
    "---",
    "===",
    "[E1]: http://example.com",
    "key: [",
    " ",
    "x",
]


def crowded(text, count):
    said = [{"text": text, "evidence": ["E1"]}] * count
    files = [
        {"path": text, "role": text, "code": text, "why": text, "tests": [text], "callers": [text], "evidence": ["E1"]}
    ] * min(count, 10)
    scout = {
        "files": files,
        "observations": said,
        "already_exists": said[0] | {"by_reader": True},
        "rules": said,
        "constraints": [each | {"relevant": True} for each in said],
        "precedents": [{"commit": "a" * 40, "subject": text, "files": [text]}] * 3,
        "absences": [{"terms": [f"{text}_name"], "files_searched": 3}],
        "matches": [{"path": text, "lines": [1]}] * count,
        "commands": [{"purpose": "test", "command": text, "cwd": text, "relevant": True}] * count,
    }
    research = [
        {
            "question": text,
            "kind": "docs",
            "package": package,
            "status": "answered",
            "findings": [{"text": f"{text} {package} {n}"} for n in range(5)],
        }
        for package in ("a", "b", None)
    ]
    return Brief(
        run_id="r",
        request=text,
        scout=scout,
        research=research,
        research_decision="RUN_EXTERNAL",
        answer=said,
        decided=[text] * count,
        lessons=[each | {"path": text} for each in said],
        spec_findings={"gaps": said, "questions": said[:5]},
        review={"open": [{"topic": "t", "check": "c", "text": text}] * count},
        warnings=[f"{text} {n}" for n in range(count)],
        not_ready_because=[text],
        coverage={"not_covered": [text]},
        evidence={"E1": {"kind": "file", "path": text, "lines": [1, 1], "quote": text}},
    )


def test_the_page_is_eighty_lines_at_most_and_says_what_it_left_out():
    page = render(crowded("Something", 30)).partition("## Evidence")[0]
    assert 75 <= page.count("\n") <= 80
    assert "## Warnings (" in page and " more in the JSON)" in page


def test_empty_sections_are_left_out():
    assert (
        render(
            Brief(
                run_id="r",
                request="Add export",
                ready_for_architecture=True,
                research_decision_reason="researchers are off",
            )
        )
        == "# Add export\nReady\n"
    )


def test_gaps_are_printed_as_they_were_written():
    gaps = ["tea (cannot be read; inspect by hand)", "the web shop (cannot be read; inspect by hand)"]
    page = render(Brief(run_id="r", request="Add tea", coverage={"not_covered": gaps}))
    assert "Not covered: tea (cannot be read; inspect by hand); the web shop (cannot be read; inspect by hand)." in page


def page_with(scout, evidence=None):
    return render(
        Brief(run_id="r", request="Add tea", ready_for_architecture=True, scout=scout, evidence=evidence or {})
    )


def suggested(path, score, **more):
    return {"path": path, "line": 3, "role": "logic", "code": "tea = 1", "why": "`tea = 1`", "score": score, **more}


def test_likely_files_get_their_line_of_code_and_the_others_one_line_together():
    files = [suggested("a.py", 0.6), suggested("b.py", 0.2), suggested("c.py", 0.1)]

    assert "## Suggested files\n- `a.py:3`: `tea = 1`\n- Less likely: `b.py:3`, `c.py:3`.\n" in page_with(
        {"files": files}
    )


@pytest.mark.parametrize(("score", "located"), [(0.3, True), (0.9, False)])
def test_a_weak_guess_is_only_named_as_near(score, located):
    page = page_with({"files": [suggested("a.py", score)], "located": located})

    assert "## Suggested files\n- No file stands out. The nearest are: `a.py:3`.\n\n" in page


def test_only_a_commit_that_is_a_checklist_is_shown():
    commits = [
        {"commit": "a" * 40, "subject": "Add coffee", "is_checklist": True},
        {"commit": "b" * 40, "subject": "Fix the kettle", "is_checklist": False},
    ]

    page = page_with({"precedents": commits})

    assert "Add coffee" in page
    assert "Fix the kettle" not in page


def test_a_siblings_translations_are_counted_together():
    places = [{"path": "app.py", "line": 2, "lines": [2, 9], "role": "logic"}]
    places += [{"path": f"{locale}.po", "line": 1, "role": "translation"} for locale in ("de", "fr", "it")]
    sibling = {"name": "coffee", "path": "app.py", "line": 2, "places": places, "given": True}

    page = page_with({"siblings": [sibling]})

    assert (
        "- `coffee` is at `app.py:2`. It was traced to 1 file and 3 translations.\n- In `app.py:2` (2 lines).\n" in page
    )


def test_the_repositorys_lines_are_cited_by_place_and_quoted_only_in_the_json_and_the_html():
    evidence = {"E1": {"kind": "file", "path": "ci.yml", "lines": [7, 7], "quote": "run: make check # all"}}
    command = {"purpose": "test", "command": "make check", "relevant": True, "evidence": ["E1"]}
    brief = Brief(run_id="r", request="Add tea", scout={"commands": [command]}, evidence=evidence)

    assert "- Test: `make check`. [E1 `ci.yml:7`]" in render(brief)
    assert "# all" not in render(brief)
    assert "# all" in render(brief, "json")
    assert "# all" in render(brief, "html")


def structure(markdown):
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown)
    inner = {child.type for token in tokens for child in token.children or []}
    return [token.type for token in tokens], inner - {"text", "code_inline", "softbreak", "strong_open", "strong_close"}


@given(st.lists(st.sampled_from(HOSTILE), min_size=1, max_size=6))
@example(HOSTILE)
@example(["```\n# Heading\n"])
@example(["![x](http://example.com/a.png)"])
def test_no_text_changes_the_structure_of_the_markdown(pieces):
    assert structure(render(crowded("".join(pieces) + "x", 1))) == structure(render(crowded("plain", 1)))


@pytest.mark.parametrize("format", FORMATS)
def test_no_format_passes_on_terminal_escapes(format):
    assert not set(render(crowded("".join(HOSTILE), 2), format)) & set("\x1b\x07\x9b\u202e")


def test_json_and_yaml_carry_text_unchanged():
    text = "".join(HOSTILE)
    assert json.loads(render(crowded(text, 1), "json"))["evidence"]["E1"]["quote"] == text
    assert (
        yaml.safe_load(render(crowded(text, 1), "research-result"))["research_result"]["spec_findings"]["gaps"][0][
            "text"
        ]
        == text
    )


def test_evidence_is_numbered_in_the_pages_order_and_a_claim_without_any_is_dropped():
    rule, question, unused = (Evidence(kind="web", url="https://example.com", quote=quote) for quote in "abc")
    questions = [{"text": "Why?", "evidence": [question.key]}, {"text": "Invented", "evidence": ["nowhere"]}]
    brief = Brief(
        run_id="r",
        request="x",
        spec_findings={"questions": questions},
        scout={"rules": [{"text": "Rule", "evidence": [rule.key]}]},
    )

    finalize_citations(brief, {item.key: item for item in (unused, question, rule)}, None)

    assert {name: item.quote for name, item in brief.evidence.items()} == {"E1": "a", "E2": "b"}
    assert [(each.text, each.evidence) for each in brief.spec_findings.questions] == [("Why?", ["E2"])]
