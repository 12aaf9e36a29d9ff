"""The number that says when to stop. It is counted in whole points, so that thresholds compare exactly."""

from typing import NamedTuple

from configs.options import Mode

ENOUGH = 70
ENOUGH_IF_CLEAR = 60


class Progress(NamedTuple):
    answered: bool = False
    components: int = 0
    documented: bool = False
    coverage_percent: int = 0
    items: int = 0
    hops: int = 0
    blocked: bool = False
    unblocked: bool = False
    critical_question: bool = False


def confidence(mode: Mode, progress: Progress) -> tuple[int, list[str]]:
    """Points out of 100, and each part of the sum in words."""
    base = 60 if mode in ("scan", "question") else 50
    if mode == "audit":
        gains = {"items in the inventory": 5 * progress.items}
    elif mode == "trace":
        gains = {"hops followed": min(10 * progress.hops, 30)}
    else:
        gains = {
            "major components or patterns": min(10 * progress.components, 30),
            "architecture or dependencies are documented": 10 * progress.documented,
            "the first files have 80% of the request's words": 10 * (progress.coverage_percent >= 80),
            "a second round found the answer": 5 * progress.unblocked,
        }
    cap = 20 if mode in ("scan", "question") else 50
    gained, lost = min(sum(gains.values()), cap), 10 * progress.critical_question
    notes = [f"{base / 100:.2f} for the mode `{mode}`"]
    notes += [f"+{points / 100:.2f}: {what}" for what, points in gains.items() if points]
    notes += [f"the gains count up to +{cap / 100:.2f}"] if sum(gains.values()) > cap else []
    notes += ["-0.10: a critical question is open"] if lost else []
    return base + gained - lost, notes


def reason_to_stop(points: int, progress: Progress, can_go_on: bool) -> str | None:
    """Say why a model that reads should not go round again with wider terms, or return None if it should."""
    if progress.answered:
        return "the question is answered"
    if points >= ENOUGH:
        return "confidence is 0.70 or more"
    if points >= ENOUGH_IF_CLEAR and not progress.blocked and not progress.critical_question:
        return "confidence is 0.60 or more, with no blocker and no critical question"
    return None if can_go_on else "no round is left"
