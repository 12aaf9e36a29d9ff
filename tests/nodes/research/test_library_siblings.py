import pytest

from nodes.research.topics import LibraryTopics
from state.project import Dependency, Stack
from state.scout import ScoutReport


@pytest.mark.parametrize(
    ("held", "researched"),
    [("@tanstack/vue-query", "@tanstack/vue-query"), ("@tanstack/react-table", "@tanstack/react-query")],
)
def test_a_product_s_name_means_the_package_of_it_that_the_project_has(held, researched):
    request = "Cache the results with TanStack Query"
    report = ScoutReport(stack=Stack(dependencies=[Dependency(ecosystem="npm", name=held, version="5.0.0")]))

    assert [topic.package for topic in LibraryTopics(request, None, report).named(request)] == [researched]
