import pytest

from configs.phrases import extract_phrases


@pytest.mark.parametrize(
    ("text", "rest", "options"),
    [
        ("Add export. Skip research.", "Add export.", {"skip_research"}),
        ("QUICK MODE: add export", "add export", {"skip_research"}),
        ("Add export, in quick mode", "Add export", {"skip_research"}),
        ("Add a CSV export deep research", "Add a CSV export", {"deep"}),
        ("Add export (fresh research)", "Add export", {"fresh"}),
        ("Do a deep research on CSV export", "CSV export", {"deep"}),
        ("Add export - research only", "Add export", {"research_only"}),
        ("Fresh research, deep research: add export", "add export", {"fresh", "deep"}),
        ("Add export; you can skip research", "Add export; you can", {"skip_research"}),
    ],
)
def test_a_phrase_sets_its_option_and_leaves_the_text(text, rest, options):
    searched, found = extract_phrases(text)
    assert (searched, set(found)) == (rest, options)


@pytest.mark.parametrize(
    "text",
    [
        "Add export, and don't skip research",
        "Add export, do not ever skip research",
        "Add export without deep research",
        'Show "skip research" on the button',
        "Parse `quick mode` in the request",
        "Handle this:\n```\nskip research\n```",
        "Add a quick mode toggle",
        "Add quick mode",
        "Hide the sidebar in quick mode",
        "Turn on quick mode by default",
        "Quick mode ignores the config file",
        "Speed up deep research",
        "Add Gemini Deep Research provider",
        "Mark datasets as research only",
        "Quick mode is broken on Windows",
        "Let users skip research",
        "Rename skip_research and skip researchers",
        "Remove the deep research page",
    ],
)
def test_a_negated_quoted_or_built_phrase_does_not_count(text):
    assert extract_phrases(text) == (text, {})
