import pytest

from tests.support.package_index import PackageIndex


@pytest.fixture
def index(server, monkeypatch):
    return PackageIndex(server).use(monkeypatch)
