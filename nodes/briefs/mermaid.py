"""The path that a run took, as Mermaid."""

import re
from itertools import groupby

from state.brief import Brief
from state.metrics import StepTime


def draw_path(brief: Brief) -> str:
    lines = ["flowchart TD"]
    previous: list[str] = []
    # Researchers that ran side by side are drawn side by side.
    numbered = enumerate(brief.research_metrics.steps)
    for _, stage in groupby(numbered, key=lambda pair: "parallel" if pair[1].topic else pair[0]):
        current = []
        for number, visit in stage:
            current.append(f"n{number}")
            lines.append(f'  n{number}["{_label(visit)}"]')
        if previous:
            lines.append(f"  {' & '.join(previous)} --> {' & '.join(current)}")
        previous = current
    return "\n".join(lines) + "\n"


def _label(visit: StepTime) -> str:
    parts = (visit.step, visit.topic, f"{visit.duration_ms / 1000:.2f} s")
    return "<br>".join(re.sub(r"[^\w .,:/@?-]", " ", part) for part in parts if part)
