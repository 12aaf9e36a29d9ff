import pytest

from tests.support.cli import REQUEST
from tests.support.model_server import PROVIDERS, ModelServer
from tests.support.running import run


@pytest.fixture
def model(start_server, monkeypatch):
    return ModelServer(start_server()).use(monkeypatch)


@pytest.fixture(params=PROVIDERS)
def each_model(request):
    return f"{request.param}:stand-in"


@pytest.fixture
def research(shop, archives, model):
    """A whole run on the shop, with one library asked for."""

    def research(reply, **options):
        model.reply = reply
        return run(REQUEST, shop, **{"model": "ollama:stand-in", "libraries": ["payclient"]} | options)

    return research
