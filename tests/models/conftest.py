import pytest

from assay.config.settings import Settings
from assay.models import retries
from assay.models.connect import connect
from tests.support.endpoint import Endpoint


@pytest.fixture
def endpoint():
    with Endpoint() as endpoint:
        yield endpoint
    assert not endpoint.refusals


@pytest.fixture(params=["anthropic", "openai"])
def provider(request):
    return request.param


@pytest.fixture
async def model_for(endpoint, monkeypatch):
    """Connects to the endpoint, with no waiting between retries."""
    monkeypatch.setattr(retries, "WAITS", (0, 0))
    models = []

    async def model_for(provider, **settings):
        for name, value in endpoint.env(provider).items():
            monkeypatch.setenv(name, value)
        chosen = {"model": "scripted", "base_url": endpoint.base_url(provider), **settings}
        models.append(await connect(Settings(provider=provider, **chosen)))
        return models[-1]

    yield model_for
    for model in models:
        await model.close()
