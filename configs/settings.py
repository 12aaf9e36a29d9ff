"""The settings under `research` in a config file, and a run's resolved settings."""

from typing import Literal

from pydantic import BaseModel, Field

from configs.options import Options

ALWAYS_SKIPPED = (".git", "node_modules")
DEFAULT_SKIP_DIRS = ("node_modules", ".git", "dist", "build", ".next")

EvictionPolicy = Literal["lru", "fifo", "ttl"]


class ScoutSettings(BaseModel):
    enabled: bool = True
    timeout_seconds: float = Field(120, ge=60, le=300)
    max_files_analyzed: int = Field(1000, ge=1)
    depth_limit: int = Field(4, ge=1)
    skip_dirs: list[str] = list(DEFAULT_SKIP_DIRS)


class ResearcherSettings(BaseModel):
    enabled: bool = True
    timeout_seconds: float = Field(300, ge=180, le=600)
    max_researchers_parallel: int = Field(3, ge=1)
    max_queries_per_topic: int = Field(10, ge=1)
    search_tool_preference: list[str] = ["mcp__exa__get_code_context_exa", "WebSearch", "WebFetch"]


class CacheSettings(BaseModel):
    enabled: bool = True
    ttl_hours: float = Field(24, ge=1, le=168)
    max_entries: int = Field(50, ge=1)
    max_size_mb: float = Field(100, ge=1)
    eviction_policy: EvictionPolicy = "lru"


class SkipConditions(BaseModel):
    quick_mode_eligible: bool = True
    debug_mode: bool = True
    explicit_user_skip: bool = True
    all_tech_cached: bool = True


class ResearchSettings(BaseModel):
    enabled: bool = True
    scout: ScoutSettings = Field(default_factory=ScoutSettings)
    researcher: ResearcherSettings = Field(default_factory=ResearcherSettings)
    cache: CacheSettings = Field(default_factory=CacheSettings)
    skip_conditions: SkipConditions = Field(default_factory=SkipConditions)


class Settings(BaseModel):
    """Flags, phrases, environment, file and defaults, resolved. The paths in `options` are absolute."""

    research: ResearchSettings = Field(default_factory=ResearchSettings)
    options: Options = Field(default_factory=Options)
    origins: dict[str, str] = Field({}, description="Where each setting that is not a default came from.")

    @property
    def skips_the_run(self) -> bool:
        return not self.research.enabled or self.options.skip_research
