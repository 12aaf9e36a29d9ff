import pytest

from nodes.scout.questions.answering import ScoutProgress, confidence

EVERYTHING = ScoutProgress(components=5, documented=True, coverage_percent=80, unblocked=True, items=3, hops=5)


@pytest.mark.parametrize(
    ("mode", "progress", "points"),
    [
        ("scan", ScoutProgress(), 60),
        ("scan", EVERYTHING, 80),
        ("question", ScoutProgress(documented=True, critical_question=True), 60),
        ("audit", EVERYTHING, 65),
        ("audit", ScoutProgress(items=400), 100),
        ("trace", ScoutProgress(hops=2), 70),
        ("trace", EVERYTHING, 80),
        ("deep", ScoutProgress(components=2, coverage_percent=79), 70),
        ("deep", EVERYTHING, 100),
    ],
)
def test_points_by_mode(mode, progress, points):
    assert confidence(mode, progress)[0] == points
