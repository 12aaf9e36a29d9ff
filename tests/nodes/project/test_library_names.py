import pytest

from nodes.project.libraries import libraries_named


@pytest.mark.parametrize(
    ("text", "packages"),
    [
        ("Print the tables with Rich", ["rich"]),
        ("Add a rich editor", []),
        ("Rich text in comments", []),
        ("Add A Rich Text Editor Here", []),
        ("On click, show the next page", []),
        ("Show an Up Next card in the player", []),
        ("Use click for the CLI", ["click"]),
        ("Rate-limit requests to the API", []),
        ("Swap the requests library for httpx", ["requests", "httpx"]),
        ("Upgrade Next.js to 15", ["next"]),
        ("bump next to 15", ["next"]),
        ("Fetch with TanStack Query", ["@tanstack/react-query"]),
        ("Move forms to react-hook-form", ["react-hook-form"]),
        ("Use React Hook Form", ["react-hook-form"]),
        ("Throttle with slowapi", ["slowapi"]),
        ("Fix the slow API", []),
        ("Fix django/db/models.py and redis_url", []),
        ("A Redis-backed cache", ["redis", "redis"]),
    ],
)
def test_only_what_the_text_treats_as_a_name_counts(text, packages):
    assert [library.package for library in libraries_named(text)] == packages
