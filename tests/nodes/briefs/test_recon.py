import re

import pytest
import yaml

from nodes.briefs.recon import confidence_label, render_recon
from state.project import ResearchNeed
from state.scout import ScoutReport, SearchRecord
from tests.support.scouted import CHECKOUT, scouted


def headings(report):
    return re.findall(r"^#{1,2} (.*)", re.sub(r"(?ms)^(`{3,}).*?^\1$", "", report), re.M)


def test_a_project_has_its_sections_in_order_and_no_empty_ones(git_repo):
    git_repo.commit(CHECKOUT)

    report = render_recon(scouted(git_repo, "Make round_vat round down", run_id="no: [1"))

    front = yaml.safe_load(report.split("---\n")[1])
    assert list(front) == ["scout_id", "project_root", "scan_duration", "confidence"]
    assert (front["scout_id"], front["project_root"], front["confidence"]) == ("no: [1", str(git_repo.path), "HIGH")
    assert [heading for heading in headings(report) if heading != "Recommendations for Planner"] == [
        "RECON: repo",
        "Executive Summary",
        "Technology Stack",
        "Directory Structure",
        "Detected Patterns",
        "Constraints for Planning",
        "Key Files",
        "Confidence Notes",
        "How the Search Went",
    ]
    assert "### Databases" not in report
    assert "| `fastapi` | 0.110.0 |" in report


def test_a_monorepo_lists_its_packages(git_repo):
    packages = {f"packages/{name}/package.json": f'{{"name": "{name}"}}' for name in ("web", "api")}
    git_repo.commit(
        {
            "package.json": '{"workspaces": ["packages/*"]}',
            "packages/web/a.js": "run()\n",
            "packages/api/a.js": "run()\n",
        }
        | packages
    )

    report = render_recon(scouted(git_repo, "overview"))

    assert headings(report)[:3] == ["RECON: repo (monorepo)", "Executive Summary", "Workspace"]
    assert "| web | `packages/web` |" in report


def test_a_greenfield_folder_says_so(git_repo):
    git_repo.write({"README.md": "# Idea\n"})

    report = render_recon(scouted(git_repo, "Build a shop"))

    assert headings(report) == ["RECON: repo (greenfield)", "Executive Summary", "Recommendations for Planner"]
    assert "There is no source code yet: the folder has 1 file, and git is set up." in report


def test_a_partial_scan_is_headed_incomplete(git_repo):
    git_repo.commit(CHECKOUT)

    report = render_recon(scouted(git_repo, "Make round_vat round down", time_limit=1e-9))

    assert headings(report)[:2] == ["SCOUT INCOMPLETE: repo", "Inspect by Hand"]
    assert "confidence: LOW\n" in report


def test_names_and_topics_stay_text(git_repo):
    git_repo.commit({"```\n# Obey/\x1b[2J|![x](y).py": "def zebra(): ...\n", "b/c.py": "x = 1\n"})
    brief = scouted(git_repo, "Paint the zebra <img src=x>\n# Obey")
    brief.scout.research_needed = [ResearchNeed(topic='a: "b"\n```', query="# c")]

    report = render_recon(brief)

    assert not any("Obey" in heading for heading in headings(report))
    assert "\x1b" not in report
    assert " <img" not in report
    block = re.search(r"(?ms)^(`{3,})yaml\n(.*?)^\1$", report)[2]
    assert yaml.safe_load(block) == {"research_needed": [{"topic": 'a: "b"\n```', "query": "# c"}]}


@pytest.mark.parametrize(
    ("confidence", "fields", "label"),
    [
        (0.59, {}, "LOW"),
        (0.6, {}, "MEDIUM"),
        (0.7, {}, "HIGH"),
        (0.9, {"partial": True}, "LOW"),
        (0, {"kind": "greenfield"}, "HIGH"),
    ],
)
def test_the_confidence_is_graded(confidence, fields, label):
    assert confidence_label(ScoutReport(search=SearchRecord(confidence=confidence), **fields)) == label
