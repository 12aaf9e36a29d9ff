"""The arithmetic of a fitted model, and of the signals that it is given."""

import math

import pytest

from nodes.ranking.model import FittedModel, relative, strongest


def test_a_score_is_the_weighted_sum_of_the_known_signals():
    model = FittedModel(["size", "age"], [2.0, 3.0], units=[])

    assert model.score({"size": 1.5, "unknown": 9.0}) == 3.0


@pytest.mark.parametrize(("size", "score"), [(0.5, 0.0), (3.0, 20.0)])
def test_a_hidden_unit_counts_only_above_its_threshold(size, score):
    model = FittedModel(["size"], [0.0], units=[[10.0, -1.0, 1.0]])

    assert model.score({"size": size}) == score


def test_shares_add_up_to_one_with_the_highest_first():
    shares = FittedModel(["size"], [1.0], units=[]).shares({"small.py": {}, "large.py": {"size": math.log(3)}})

    assert list(shares) == ["large.py", "small.py"]
    assert list(shares.values()) == pytest.approx([0.75, 0.25])


def test_a_very_low_score_is_a_probability_near_zero():
    assert FittedModel(["size"], [-1e6], units=[]).chance({"size": 1.0}) == pytest.approx(0)


def test_a_relative_signal_is_a_share_of_the_best_value():
    assert relative({"a.py": 4.0, "b.py": 1.0}) == {"a.py": 1.0, "b.py": 0.25}


def test_a_signal_of_zeros_has_no_relative_values():
    assert relative({"a.py": 0.0}) == {}


def test_equally_strong_files_are_in_the_order_of_their_paths():
    assert strongest({"c.py": 1.0, "b.py": 1.0, "z.py": 2.0}, 2) == ["z.py", "b.py"]
