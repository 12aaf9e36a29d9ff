"""One run's live objects, built from its settings in one place for every way of running the graph."""

import asyncio
import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from configs.agents import Agent, load_agents
from configs.settings import Settings
from nodes.agents.judgement import Judgement
from nodes.briefs.scout_brief import scout_partial_reasons, write_scout_log
from nodes.briefs.sentences import write_sentences
from nodes.code.indexing import open_index
from nodes.common.embeddings import load_model, similarities
from nodes.common.evidence import Ledger
from nodes.common.http import Http
from nodes.packages.source import PackageSource
from nodes.passages.source import Source
from nodes.repository.indexed import IndexedRepository
from nodes.research.outside import OutsideSources
from nodes.research.researcher import Budget, Inquiry
from nodes.scout.intake import check_server_limits, open_repository
from nodes.scout.survey import survey
from state.conclusion import Conclusion
from state.ranked import AgentChoices
from state.request import Request
from state.research import Sent, Topic
from state.scout import ScoutReport
from state.stores.cache import ResearchCache
from state.stores.layout import Layout


@dataclass(frozen=True, eq=False)
class Attempt:
    """What the runner knows of one start or resume. Under a server there is no runner, and the default holds."""

    overrides: dict[str, Any] = field(default_factory=dict)
    """Options that replace the stored ones this time, such as `offline`."""

    started: float | None = None
    sent_before: tuple[Sent, ...] = ()
    on_sent: Callable[[Sent], None] | None = None
    conclusion: Conclusion | None = None


attempt: ContextVar[Attempt | None] = ContextVar("attempt", default=None)


class Services:
    """Building one reads files, so it is done in a thread."""

    def __init__(self, stored: Settings, request: Request) -> None:
        this = attempt.get() or Attempt()
        options = stored.options.model_copy(update=this.overrides)
        self.settings = stored.model_copy(update={"options": options})
        self.request = request
        self.layout = Layout(Path(options.state_dir or "."))
        self.repository = open_repository(self.settings)
        self.agents = load_agents(options.agents)
        self.http = Http(offline=options.offline, allowed_hosts=options.allow_hosts, on_sent=this.on_sent)
        self.http.sent += this.sent_before
        self.deadline = (this.started or time.monotonic()) + options.time_limit if options.time_limit else None
        if options.semantic and not stored.skips_the_run:
            load_model(offline=options.offline, on_sent=lambda sent: self.http.record(sent.host, sent.what))
        self.judgement = self._judgement()
        self.researchers = asyncio.Semaphore(self.researchers_at_once)
        self._outside: OutsideSources | None = None
        self._sources: list[Source] | None = None
        self._opening = asyncio.Lock()

    @property
    def researchers_at_once(self) -> int:
        limit = self.settings.research.researcher.max_researchers_parallel
        return min(limit, self.agents.worker_count or limit) if self.agents.enable_parallel_workers else 1

    @property
    def has_model(self) -> bool:
        return type(self.judgement) is not Judgement

    def time_left(self, at_most: float) -> float:
        return at_most if self.deadline is None else max(0, min(at_most, self.deadline - time.monotonic()))

    def inquiry(self, topic: Topic, agent: Agent, sources: list[Source], ledger: Ledger) -> Inquiry:
        """An inquiry whose time starts now."""
        limits = self.settings.research.researcher
        seconds = self.time_left(limits.timeout_seconds)
        limit = "--time-limit" if seconds < limits.timeout_seconds else f"its {limits.timeout_seconds:g} s"
        return Inquiry(topic, agent, sources, Budget(limits.max_queries_per_topic, seconds, limit), ledger)

    def cache(self, ledger: Ledger) -> ResearchCache:
        return ResearchCache(self.layout.cache, self.settings.research.cache, ledger.warn)

    @contextmanager
    def indexed_repository(self) -> Iterator[IndexedRepository]:
        """Open the repository's index for the calling thread. Its warnings are dropped: the scout has given them."""
        assert self.repository
        deadline = time.monotonic() + self.time_left(self.settings.research.scout.timeout_seconds)
        with open_index(self.repository, self.layout.scout, Ledger(), deadline) as indexed:
            yield indexed

    def survey(self, ledger: Ledger, reading: AgentChoices) -> ScoutReport:
        """The scout, within the time that the run has left."""
        assert self.repository
        settings = self.settings.model_copy(deep=True)
        settings.research.scout.timeout_seconds = self.time_left(settings.research.scout.timeout_seconds)
        report = survey(self.request, self.repository, settings, self.layout.scout, ledger, reading=reading)
        write_sentences(report)
        for cause in scout_partial_reasons(report):
            ledger.mark_partial(cause)
        write_scout_log(self.layout, report, ledger)
        return report

    async def sources(self, report: ScoutReport | None) -> list[Source]:
        """The allowed sources, in the order in which they are tried. The first call starts them."""
        async with self._opening:
            if self._sources is None:
                packages, outside = await asyncio.to_thread(self._build_sources, report)
                self._outside = outside
                own: list[Source] = [packages] if "packages" in self.settings.options.allowed_sources else []
                self._sources = own + await outside.open()
        return self._sources

    def note_sources(self, ledger: Ledger) -> None:
        """Pass on what came up while the sources were opened."""
        if self._outside:
            for warning in self._outside.warnings:
                (ledger.mark_partial if warning in self._outside.failures else ledger.warn)(warning)
            for entry in self._outside.not_covered:
                ledger.record_not_covered(entry)

    @property
    def setup(self) -> str:
        """Stands for all that shapes an answer beside its topic. It is whole once the sources are open."""
        options = self.settings.options
        parts = [
            sorted(options.allowed_sources),
            self._outside and self._outside.fingerprint,
            self.agents.model_dump(exclude={"warnings", "origin"}),
            options.model if self.has_model else None,
            options.semantic,
            self.settings.research.researcher.search_tool_preference,
            self.settings.research.researcher.max_queries_per_topic,
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    async def close(self) -> None:
        if self._outside:
            await self._outside.close()
        await self.judgement.close()
        await self.http.close()

    def _build_sources(self, report: ScoutReport | None) -> tuple[PackageSource, OutsideSources]:
        packages = PackageSource(self.http, self.repository, report, self.settings.options.semantic)
        typed = "" if self.settings.options.relayed else self.request.text
        outside = OutsideSources(
            self.settings,
            self.http,
            self.has_model,
            request_text=typed,
            docs_url=packages.docs_url,
            rerank=similarities if self.settings.options.semantic else None,
        )
        return packages, outside

    def _judgement(self) -> Judgement:
        options = self.settings.options
        if not options.model or options.offline or self.settings.skips_the_run:
            return Judgement()
        from nodes.agents.model_judgement import judgement_by_model

        return judgement_by_model(self.settings, self.agents, self.http, self.deadline)


_open: dict[object, asyncio.Task[Services]] = {}


async def services_for(settings: Settings, request: Request) -> Services:
    """The run's services in this process. Its parallel researchers share them."""
    if not attempt.get():
        await asyncio.to_thread(check_server_limits, settings)
    if (key := _key(settings)) not in _open:
        _open[key] = asyncio.create_task(asyncio.to_thread(Services, settings, request))
    return await asyncio.shield(_open[key])


async def release_services(settings: Settings) -> None:
    await _release(_key(settings))


async def release_attempt(this: Attempt) -> None:
    await _release(this)


def _key(settings: Settings) -> object:
    return attempt.get() or (asyncio.get_running_loop(), settings.options.state_dir, settings.options.run_id)


async def _release(key: object) -> None:
    building = _open.pop(key, None)
    if building and building.done() and not building.cancelled() and not building.exception():
        await building.result().close()
