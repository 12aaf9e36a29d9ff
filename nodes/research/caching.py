"""What a topic's answer depends on, and moving answers in and out of the cache."""

import hashlib
import json
import re
from collections.abc import Mapping

from nodes.common.evidence.ledger import Ledger
from nodes.repository.quotes import verify_local
from nodes.repository.repository import Repository
from state.evidence import Evidence
from state.research import Topic, TopicResult
from state.scout import ScoutReport
from state.stores.cache import CachedTopic, ResearchCache


def cache_key(topic: Topic, setup: str, report: ScoutReport | None) -> str:
    """`setup` stands for the sources, tools, agents and models of the run."""
    question = re.sub(r"[\s.?!]+$", "", " ".join(topic.question.casefold().split()))
    about = topic.model_dump(exclude={"question", "reason", "subject"})
    project: list[object] = []
    if report and topic.package:
        project += [use.names for use in report.libraries if use.package == topic.package]
        if topic.purpose != "usage":
            project += [(runtime.name, runtime.version) for runtime in report.stack.runtimes]
            project += [(dependency.name, dependency.version) for dependency in report.stack.dependencies]
    return hashlib.sha256(json.dumps([question, about, setup, project]).encode()).hexdigest()


def recall(
    cache: ResearchCache, key: str, topic: Topic, repository: Repository | None, ledger: Ledger
) -> TopicResult | None:
    """A cached result, unless it quotes lines of the repository that have changed since."""
    entry = cache.get(key)
    if not entry:
        return None
    verdicts = verify_local(entry.topic.evidence, repository) if repository else {}
    if any(verdict.standing != "holds" for verdict in verdicts.values()):
        return None
    ledger.evidence |= entry.topic.evidence
    for warning in entry.topic.warnings:
        ledger.warn(warning)
    as_planned = {"question": topic.question, "reason": topic.reason, "subject": topic.subject}
    return entry.topic.result.model_copy(update=as_planned | {"cached": True, "cached_age_seconds": entry.age_seconds})


def packed(result: TopicResult, evidence: Mapping[str, Evidence], warnings: list[str]) -> CachedTopic:
    cited = {key: evidence[key] for finding in result.findings for key in finding.evidence}
    return CachedTopic(result=result, evidence=cited, warnings=warnings)
