"""A large first index leaves its documents for later. No answer may depend on that."""

import sqlite3
from contextlib import closing

import pytest

from nodes.common.evidence.ledger import Ledger
from nodes.repository.index import contents
from nodes.repository.index.index import open_index
from nodes.repository.repository import Repository
from tests.support.cli import SHOP, brief_of
from tests.support.scouted import scouted

DOCUMENTS = {
    "docs/plans.md": "We thought of RateLimiting, and of\nGitLab.\n",
    "docs/refunds.md": "Call `list_products` first. Never say Rediscover.\n",
    "locale/de/shop.po": 'msgstr "Überweisung"\n',
}


@pytest.fixture
def large(git_repo, monkeypatch):
    monkeypatch.setattr(contents, "FILES_PER_WORKER", 3)
    (git_repo.path / "notes.txt").write_text("Ask about Klarna.\n", "utf-16")
    git_repo.commit(SHOP | DOCUMENTS)
    return git_repo


def opened(repo, **options):
    return open_index(Repository(repo.path), repo.path.parent / "state" / "scout", Ledger(), **options)


def absent(brief):
    return [term for absence in brief.scout.absences for term in absence.terms]


def test_a_word_that_only_a_postponed_document_has_is_not_absent(large):
    brief = scouted(large, "Refund an order through GitLab, Klarna, Redis or Adyen")

    assert absent(brief) == ["Redis", "Adyen"]
    assert brief.scout.absences[0].files_searched == len(SHOP) + 4
    with opened(large, may_postpone=True) as index:
        assert index.indexed_with("GitLab") == []
        assert index.in_postponed(["rate limit", "limit rate"]) == {"rate limit"}
        assert index.in_postponed(["überweisung", "GitLab"]) == {"überweisung", "GitLab"}


@pytest.mark.parametrize("is_postponed", [True, False])
def test_any_spelling_of_a_name_is_judged_as_the_index_would(large, monkeypatch, is_postponed):
    monkeypatch.setattr(contents, "FILES_PER_WORKER", 3 if is_postponed else 700)
    large.commit({"docs/hosts.md": "PayPal and R2, in Zürich.\n"})

    assert absent(scouted(large, "Refund an order through Paypal or through Zurich")) == ["Zurich"]
    assert absent(scouted(large, "Send each refund to R2 or else to B2")) == ["B2"]


def test_a_reading_is_not_counted_if_that_would_mean_waiting(large):
    scouted(large, "Refund through Adyen")
    file = large.path.parent / "state" / "scout" / "index-1.db"
    with opened(large, may_postpone=True) as index, closing(sqlite3.connect(file)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        index.count_reading()
        assert writer.execute("SELECT count(*) FROM readings").fetchone() == (1,)


def test_a_query_that_needs_them_indexes_them(large):
    scouted(large, "Refund through Adyen")
    brief = scouted(large, "Rename `list_products` to `products`")

    assert [match.path for match in brief.scout.matches] == ["shop/catalogue.py", "docs/refunds.md"]
    with opened(large, may_postpone=True) as index:
        assert (index.had_postponed, index.indexed_with("rate limit")) == (False, ["docs/plans.md"])


def test_they_are_indexed_once_reading_them_has_cost_as_much(large):
    postponed = []
    for _ in range(11):
        assert absent(scouted(large, "Refund through GitLab or Adyen")) == ["Adyen"]
        with opened(large, may_postpone=True) as index:
            postponed.append(index.had_postponed)

    assert postponed == [True] * 9 + [False] * 2


def test_no_absence_is_claimed_if_the_time_runs_out_while_they_are_read(large):
    scouted(large, "Refund through Adyen")
    with opened(large, may_postpone=True, deadline=0.001) as index:
        assert index.in_postponed(["Adyen"]) is None


def test_the_command_line_gives_the_same_on_two_cores(large):
    scouted(large, "Refund through Adyen")
    state = ("--state-dir", large.path.parent / "state")
    refund = brief_of("scout", "Refund through GitLab or Adyen", *state, cwd=large.path)["scout"]
    rename = brief_of("scout", "Rename `list_products` to `products`", *state, cwd=large.path)["scout"]

    assert [absence["terms"] for absence in refund["absences"]] == [["Adyen"]]
    assert [match["path"] for match in rename["matches"]] == ["shop/catalogue.py", "docs/refunds.md"]
