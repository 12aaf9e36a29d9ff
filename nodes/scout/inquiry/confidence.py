"""The number that says when to stop. It is counted in whole points, so that thresholds compare exactly."""

from typing import NamedTuple

from configs.options import Mode

ENOUGH, ENOUGH_IF_CLEAR = 70, 60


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
            "what was found covers 80% of the request's terms": 10 * (progress.coverage_percent >= 80),
            "an earlier blocker was resolved": 5 * progress.unblocked,
        }
    cap = 20 if mode in ("scan", "question") else 50
    gained, lost = min(sum(gains.values()), cap), 10 * progress.critical_question
    notes = [f"{base / 100:.2f} for the mode `{mode}`"]
    notes += [f"+{points / 100:.2f}: {what}" for what, points in gains.items() if points]
    notes += [f"the gains count up to +{cap / 100:.2f}"] if sum(gains.values()) > cap else []
    notes += ["-0.10: a critical question is open"] if lost else []
    return base + gained - lost, notes


def reason_to_stop(points: int, progress: Progress, has_wider_terms: bool) -> str | None:
    """Why not to go round again with wider terms; None if the scout should."""
    if progress.answered:
        return "the question is answered"
    if points >= ENOUGH:
        return "confidence is 0.70 or more"
    if points >= ENOUGH_IF_CLEAR and not progress.blocked and not progress.critical_question:
        return "confidence is 0.60 or more, with no blocker and no critical question"
    return None if has_wider_terms else "nothing is left to resolve"
