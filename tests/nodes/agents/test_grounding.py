import pytest

from nodes.agents.verification import reason_to_reject, tidy_sentence

CITED = """From payclient 1.2.0, docs/retries.md:4-9:
Each retry waits longer: the `backoff`
doubles, up to 1,500 ms. See https://docs.example.test/retries/limits.
Client(max_retries=3).refund(charge)"""


@pytest.mark.parametrize(
    "sentence",
    [
        'It says that "the backoff doubles".',
        "`Client(max_retries=5)` sets the retry count, e.g. for read/write calls in Node.js.",
        "The client's retry waits 1500 ms at most, and it doesn't wait longer, as of 1.2.0.",
        "Retry limits are in `docs/retries.md:4`, and at https://docs.example.test/retries.",
        "A retry belongs in shop/refunds.py.",
        "每次重试的等待时间加倍。",
    ],
)
def test_a_sentence_that_keeps_to_its_evidence_passes(sentence):
    assert reason_to_reject(sentence, CITED, "Change shop/refunds.py") is None


@pytest.mark.parametrize(
    ("sentence", "invented"),
    [
        ('It says that "the backoff triples".', 'the quotation "the backoff triples"'),
        ("It says “retry for ever”.", "the quotation “retry for ever”"),
        ("It says 'retry for ever'.", "the quotation 'retry for ever'"),
        ("See https://docs.example.test/retry on the backoff.", "the address https://docs.example.test/retry"),
        ("See www.example.test on the backoff.", "the address www.example.test"),
        ("See backoff.test for more.", "the path backoff.test"),
        ("The backoff is in docs/backoff.md.", "the path docs/backoff.md"),
        ("The backoff is in tries.md.", "the path tries.md"),
        ("The backoff is in `docs/refund`.", "the path docs/refund"),
        ("The backoff is in /etc/backoff.", "the path /etc/backoff"),
        ("The backoff is in docs\\client\\retry.", "the path docs\\client\\retry"),
        ("Set `jitter` on the retry.", "the name jitter"),
        ("Set max_backoff on the retry.", "the name max_backoff"),
        ("A retry waits 150 ms.", "the figure 150"),
        ("Retry came in version 2.0.", "the figure 2.0"),
    ],
)
def test_what_the_evidence_does_not_hold_is_named(sentence, invented):
    assert reason_to_reject(sentence, CITED) == f"{invented} is not in its evidence"


def test_a_sentence_on_another_subject_or_of_no_use_is_refused():
    assert reason_to_reject("Paris is the capital of France.", CITED) == "it shares no word with its evidence"
    assert {reason_to_reject(text, CITED) for text in ("", "retry", "retry " * 100)} == {"it is not one sentence"}


def test_ids_line_ends_and_escapes_are_taken_out():
    assert tidy_sentence("It doubles [P1, P2]\n# (E3).\x1b") == "It doubles #.\ufffd"


def test_a_name_with_a_capital_is_checked_whole():
    assert reason_to_reject("ScheduleManager starts each task.", "class ScheduleManager: start(task)") is None
    assert (
        reason_to_reject("TaskManager starts each task.", "start(task)")
        == "the name TaskManager is not in its evidence"
    )
