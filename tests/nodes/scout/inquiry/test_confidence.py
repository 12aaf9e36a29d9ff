import pytest

from nodes.scout.inquiry.confidence import Progress, confidence, reason_to_stop

EVERYTHING = Progress(components=5, documented=True, coverage_percent=80, unblocked=True, items=3, hops=5)


@pytest.mark.parametrize(
    ("mode", "progress", "points"),
    [
        ("scan", Progress(), 60),
        ("scan", EVERYTHING, 80),
        ("question", Progress(documented=True, critical_question=True), 60),
        ("audit", EVERYTHING, 65),
        ("audit", Progress(items=400), 100),
        ("trace", Progress(hops=2), 70),
        ("trace", EVERYTHING, 80),
        ("deep", Progress(components=2, coverage_percent=79), 70),
        ("deep", EVERYTHING, 100),
    ],
)
def test_points_by_mode(mode, progress, points):
    assert confidence(mode, progress)[0] == points


@pytest.mark.parametrize(
    ("points", "progress", "has_wider_terms", "goes_round"),
    [
        (40, Progress(answered=True), True, False),
        (70, Progress(blocked=True), True, False),
        (60, Progress(), True, False),
        (69, Progress(blocked=True), True, True),
        (60, Progress(critical_question=True), True, True),
        (59, Progress(), True, True),
        (40, Progress(), False, False),
    ],
)
def test_when_to_go_round_again(points, progress, has_wider_terms, goes_round):
    assert (reason_to_stop(points, progress, has_wider_terms) is None) == goes_round
