"""What a run says about itself as it goes."""

from pydantic import BaseModel


class Progress(BaseModel):
    step: str
    """A node of the graph; or "run" for the run's id, and "warning"."""

    topic: str = ""
    done: bool = True
    summary: str = ""
    failed: bool = False
    """The step failed, or the brief that it wrote is partial."""
