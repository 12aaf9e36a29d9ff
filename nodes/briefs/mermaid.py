"""The path that a run took, as Mermaid."""

import re
from itertools import groupby

from state.brief import Brief
from state.metrics import StepTime


def draw_path(brief: Brief) -> str:
    """Draw the steps that a run took, with their durations, as a Mermaid flowchart."""
    lines = ["flowchart TD"]
    previous: list[str] = []
    # Steps that have a topic ran in parallel, so they share one stage and are drawn side by side.
    numbered = enumerate(brief.research_metrics.steps)
    for _, stage in groupby(numbered, key=lambda pair: "parallel" if pair[1].topic else pair[0]):
        current = []
        for number, step in stage:
            current.append(f"n{number}")
            lines.append(f'  n{number}["{_node_label(step)}"]')
        if previous:
            lines.append(f"  {' & '.join(previous)} --> {' & '.join(current)}")
        previous = current
    return "\n".join(lines) + "\n"


def _node_label(step: StepTime) -> str:
    """Label a flowchart node with the step's name, topic (one research question) and duration, without characters that
    Mermaid would parse.
    """
    parts = (step.step, step.topic, f"{step.duration_ms / 1000:.2f} s")
    return "<br>".join(re.sub(r"[^\w .,:/@?-]", " ", part) for part in parts if part)
