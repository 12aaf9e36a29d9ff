from state.diff_review import Measurement, Replay


def replay(changed, listed):
    return Replay(commit="1a2b3c4d", title="Add refunds", changed=changed, listed=listed, confident=False)


def test_the_first_hit_is_counted_from_one():
    assert replay(changed=["b.py"], listed=["a.py", "b.py"]).first_hit == 2


def test_measures_are_averaged_in_per_cent_and_one_with_no_samples_is_left_out():
    replays = [replay(changed=["a.py"], listed=["a.py"]), replay(changed=["b.py", "c.py"], listed=["a.py", "b.py"])]

    assert Measurement.of(replays).measures == {
        "hit@1": 50.0,
        "hit@5": 100.0,
        "all@10": 50.0,
        "recall@10": 75.0,
        "sure-recall": 0.0,
    }
