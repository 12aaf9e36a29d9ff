import pytest

from nodes.common.versions import version_key
from nodes.passages.source import SourceFailure
from state.research import Sent
from tests.support.outside import Outside
from tests.support.server import Answer

RELEASE = {"ecosystem": "pypi", "package": "biscuit", "version": "2.9.1"}


@pytest.fixture
def outside(server, monkeypatch):
    monkeypatch.setenv("BLUEPRINT_OSV_URL", server.url)
    server.routes["/v1/query"] = {}
    return Outside(web=True)


def advisory(name, severity=None, fixed=(), **fields):
    ranges = [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": version}]} for version in fixed]
    affected = [
        {"package": {"name": "Biscuit"}, "ranges": ranges},
        {"package": {"name": "other"}, "ranges": [{"events": [{"fixed": "2.9.2"}]}]},
    ]
    return {
        "id": name,
        "summary": f"Flaw {name}",
        "affected": affected,
        "database_specific": {"severity": severity},
    } | fields


def test_every_page_is_read_and_the_gravest_come_first_once_each(outside, server):
    pages = {
        None: {
            "vulns": [
                advisory("A", "LOW", ["3.0"]),
                advisory("PYSEC-1", aliases=["CVE-2030-1"]),
                advisory("W", withdrawn="2030"),
            ],
            "next_page_token": "2",
        },
        "2": {"next_page_token": "3"},
        "3": {
            "vulns": [
                advisory("B", "MODERATE", ["2.9.4"]),
                advisory("C", "HIGH", ["1.8", "3.0.1", "2.10.0"], aliases=["CVE-2030-1"], details="Long story."),
            ]
        },
    }
    server.routes["/v1/query"] = lambda request: pages[request.json().get("page_token")]

    reply = outside.search("advisories", "How are sessions kept?", **RELEASE)

    assert [passage.claim for passage in reply.passages] == [
        "Advisory CVE-2030-1 (high) affects this version: Flaw C. Fixed in 2.10.0.",
        "Advisory B (moderate) affects this version: Flaw B. Fixed in 2.9.4. OSV lists 3 advisories for it, all fixed by 3.0.",
    ]
    assert (reply.passages[0].evidence.url, reply.passages[0].evidence.quote) == (
        "https://osv.dev/vulnerability/C",
        "Flaw C\n\nLong story.",
    )
    assert outside.http.sent == [Sent(host=server.host, what="package names and versions")]


@pytest.mark.parametrize(
    ("ecosystem", "package", "version", "osv_name"),
    [
        ("npm", "@acme/ui", "1.0.0", "npm"),
        ("go", "example.com/BurntToast/y", "v1.0.0", "Go"),
        ("maven", "org.acme:core", "1.0.0", "Maven"),
    ],
)
def test_only_the_name_and_version_are_sent(outside, server, ecosystem, package, version, osv_name):
    assert (
        outside.search("advisories", "Our secret plan", ecosystem=ecosystem, package=package, version=version).passages
        == []
    )
    assert server.received[0].json() == {"package": {"name": package, "ecosystem": osv_name}, "version": "1.0.0"}


@pytest.mark.parametrize("change", [{"public": False}, {"version": None}])
def test_a_private_or_unversioned_package_is_not_asked_about(outside, server, change):
    outside.search("advisories", "Anything?", **RELEASE | change)

    assert server.received == []


def test_an_odd_field_does_not_hide_an_advisory(outside, server):
    server.routes["/v1/query"] = {"vulns": [7, {"id": "X", "affected": "everything"}]}

    (passage,) = outside.search("advisories", "Anything?", **RELEASE).passages

    assert passage.claim == "Advisory X affects this version. No fixed release is listed."


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Answer({"code": 3}, 400), "answered 400"),
        ({"vulns": "many"}, "list of advisories"),
        ({"next_page_token": "again"}, "limit of 10 pages"),
    ],
)
def test_a_bad_reply_is_never_a_clean_bill(outside, server, answer, cause):
    server.routes["/v1/query"] = answer

    with pytest.raises(SourceFailure, match=cause):
        outside.search("advisories", "Anything?", **RELEASE)


def test_a_crate_is_asked_for_by_its_package_url(outside, server):
    server.routes["/v1/query"] = {}
    outside.search("advisories", "Is it safe?", ecosystem="cargo", package="rayon", version="1.0.0")
    assert server.received[0].json() == {"package": {"purl": "pkg:cargo/rayon"}, "version": "1.0.0"}


def test_versions_of_any_ecosystem_are_ordered():
    versions = ["1.9", "v1.10.0-canary.2", "1.10.0-canary.11", "1.10", "1.10.0.post1", "2.0rc1", "2.0.0"]

    assert sorted(versions[3:] + versions[2::-1], key=version_key) == versions
