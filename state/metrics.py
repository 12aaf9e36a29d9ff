"""How much work a run did, and the progress events that it reports while it runs."""

from pydantic import BaseModel, Field


class ScoutMetrics(BaseModel):
    """How long the search of the repository took, and how much it found."""

    duration_ms: int = 0
    files_scanned: int = 0
    patterns_detected: int = 0
    constraints_found: int = 0


class ResearcherMetrics(BaseModel):
    """How much research outside the repository was done, and how much came from the cache."""

    topics_researched: int = 0
    queries_executed: int = 0
    cache_hits: int = 0
    cache_misses: int = 0
    avg_query_time_ms: int = 0


class CacheMetrics(BaseModel):
    """The use and the size of the research cache."""

    hit_rate: float = 0
    entries_cached: int = 0
    size_mb: float = 0
    evictions: int = 0


class ModelUsage(BaseModel):
    """The calls to a language model, and the tokens that they used."""

    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0


class StepTime(BaseModel):
    """When one step of the run started, and how long it took."""

    step: str
    topic: str = ""
    started: float = Field(description="Seconds since the epoch.")
    duration_ms: int


class Metrics(BaseModel):
    """All the measurements of one run."""

    scout: ScoutMetrics = Field(default_factory=ScoutMetrics)
    researcher: ResearcherMetrics = Field(default_factory=ResearcherMetrics)
    cache: CacheMetrics = Field(default_factory=CacheMetrics)
    model: ModelUsage = Field(default_factory=ModelUsage)
    steps: list[StepTime] = Field([], description="The path that the run took, in order.")


class Progress(BaseModel):
    """An event that tells the user that a step has started or ended."""

    step: str
    """A node of the graph; or "run" for the run's id, and "warning"."""

    topic: str = ""
    done: bool = True
    summary: str = ""
    failed: bool = False
    """The step failed, or the brief that it wrote is partial."""
