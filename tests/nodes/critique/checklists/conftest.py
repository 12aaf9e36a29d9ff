from dataclasses import dataclass

import pytest

from configs.options import Options
from nodes.briefs.sentences import write_sentences
from nodes.code.indexing import open_index
from nodes.common.evidence import EvidenceLog
from nodes.common.request_parser import parse_request
from nodes.critique.checklists import find_request_omissions, package_questions
from nodes.repository.repository import Repository
from nodes.scout.intake import resolve_run_settings
from nodes.scout.survey import survey


@dataclass
class Reviewed:
    findings: object
    topics: list
    evidence_log: EvidenceLog

    @property
    def questions(self):
        return [item.text for item in self.findings.questions]

    @property
    def items(self):
        findings = self.findings
        return [*findings.questions, *findings.gaps, *findings.edge_cases]

    def places(self, item):
        return [
            self.evidence_log.evidence[key].place if key in self.evidence_log.evidence else key for key in item.evidence
        ]


@pytest.fixture
def reviewed(git_repo, tmp_path):
    """The scout and the spec review, on a real repository of these files."""

    def review(text, files, decided=(), research=lambda topics: []):
        git_repo.commit(files)
        request, repository, evidence_log, folder = (
            parse_request(text),
            Repository(git_repo.path),
            EvidenceLog(),
            tmp_path / "scout",
        )
        folder.mkdir(exist_ok=True)
        report = survey(request, repository, resolve_run_settings(Options(), {}, []), folder, evidence_log)
        write_sentences(report)
        with open_index(repository, folder, evidence_log) as indexed:
            topics = package_questions(request, indexed, report, list(decided))
            result = find_request_omissions(request, indexed, report, research(topics), list(decided), evidence_log)
        return Reviewed(result, topics, evidence_log)

    return review
